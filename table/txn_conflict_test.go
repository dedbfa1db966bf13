package table

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

func (h *harness) newView(name string, source, target *catalog.Table) *catalog.View {
	return &catalog.View{ID: h.NewID(), Name: name, Sources: []catalog.ID{source.ID}, Reads: []catalog.ID{source.ID}, Target: target.ID}
}

func TestConflicts(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	var a, b, c *catalog.Table
	var cToB *catalog.View
	insert := func(txn *Txn) { h.write(txn, a, count(0, 50)...) }
	insertC := func(txn *Txn) { h.write(txn, c, "1") }
	alter := func(change func() catalog.Change) func(*Txn) {
		return func(txn *Txn) { h.must(txn.Alter(change())) }
	}
	view := func(source, target **catalog.Table) func(*Txn) {
		return alter(func() catalog.Change {
			return catalog.Change{Views: []*catalog.View{h.newView((*source).Name+(*target).Name, *source, *target)}}
		})
	}
	dropA := alter(func() catalog.Change { return catalog.Change{Drop: []catalog.ID{a.ID}} })
	dropView := alter(func() catalog.Change { return catalog.Change{Drop: []catalog.ID{cToB.ID}} })
	takeName := alter(func() catalog.Change {
		def := h.newTable(catalog.MergeTree, "", "", a.Columns[0])
		def.Name = a.Name + "copy"
		return catalog.Change{Tables: []*catalog.Table{def}}
	})
	setRole := alter(func() catalog.Change { return catalog.Change{Roles: []*catalog.Role{{Name: "ann"}}} })

	for _, test := range []struct {
		name            string
		slow, meanwhile func(*Txn)
		conflicts       bool
	}{
		{"two inserts", insert, insert, false},
		{"insert, unrelated table", insert, takeName, false},
		{"insert, view into its table", insert, view(&b, &a), false},
		{"view, insert", view(&a, &b), insert, false},
		{"two views on one table", view(&a, &b), view(&a, &c), false},
		{"insert, table dropped", insert, dropA, true},
		{"insert, view created", insert, view(&a, &b), true},
		{"insert, view dropped", insertC, dropView, true},
		{"view, source dropped", view(&a, &b), dropA, true},
		{"view, target dropped", view(&b, &a), dropA, true},
		{"drop, view created", dropA, view(&b, &a), true},
		{"two drops", dropA, dropA, true},
		{"one name twice", takeName, takeName, true},
		{"one role twice", setRole, setRole, true},
		{"a cycle between them", view(&a, &c), view(&b, &a), true},
	} {
		t.Run(test.name, func(t *testing.T) {
			a, b, c = h.numbers(), h.numbers(), h.numbers()
			cToB = h.newView(c.Name+"feed", c, b)
			h.alter(catalog.Change{Views: []*catalog.View{cToB}})
			slow, quick := h.Begin(), h.Begin()
			test.slow(slow)
			test.meanwhile(quick)
			h.must(quick.Commit(t.Context()))
			slow.Catalog() // seeing the change later must not excuse what came before it
			err := slow.Commit(t.Context())
			if test.conflicts != errors.Is(err, ErrCatalogChanged) || err != nil && sqlerr.From(err).Code != sqlerr.SerializationFailure {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestViewCreatedBetweenPlanAndInsertConflicts(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	source, target := h.numbers(), h.numbers()
	txn := h.Begin()
	txn.Catalog()
	h.alter(catalog.Change{Views: []*catalog.View{h.newView("v", source, target)}})
	h.write(txn, source, count(0, 50)...)
	h.refused(txn.Commit(t.Context()), sqlerr.SerializationFailure)
	h.expectFiles(0)
}
