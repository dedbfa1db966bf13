package table

import (
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func altered(def *catalog.Table, change func(*catalog.Table)) catalog.Change {
	next := *def
	next.Columns = slices.Clone(def.Columns)
	change(&next)
	return catalog.Change{Tables: []*catalog.Table{&next}}
}

func TestWriterUnderAnOlderDefinition(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	text := column.TypeString.WithNullable(true)
	add := func(c catalog.Column) func(*catalog.Table) {
		c.ID, c.Name = 3, "c"
		return func(def *catalog.Table) { def.Columns = append(def.Columns, c) }
	}
	for _, test := range []struct {
		change func(*catalog.Table)
		want   string // empty if the writer must fail
	}{
		{add(catalog.Column{Type: text}), "1 NULL NULL"},
		{add(catalog.Column{Type: column.TypeString, Default: "'x'", Added: &catalog.Value{Bytes: []byte("x")}}), "1 NULL x"},
		{func(def *catalog.Table) { def.Columns = def.Columns[:1] }, "1"},
		{func(def *catalog.Table) { def.Columns[1].Name = "other" }, "1 NULL"},
		{add(catalog.Column{Type: column.TypeString, Postgres: true}), ""},
		{add(catalog.Column{Type: text, Default: "random()"}), ""},
		{func(def *catalog.Table) { def.Columns[1].Type = column.TypeString }, ""},
		{func(def *catalog.Table) { def.Columns[1].ID = 3 }, ""},
		{func(def *catalog.Table) { def.Checks = []catalog.Check{{Expr: "n > 1"}} }, ""},
	} {
		def := h.create(catalog.MergeTree, "n", "", col("n", column.TypeInt64), col("s", text))
		txn, change := h.Begin(), altered(def, test.change)
		h.write(txn, def, "1 NULL")
		h.alter(change)
		if err := txn.Commit(t.Context()); test.want == "" {
			h.refused(err, sqlerr.SerializationFailure)
			continue
		} else {
			h.must(err)
		}
		h.same(h.rows(change.Tables[0]), test.want)
		h.restart()
		h.same(h.rows(change.Tables[0]), test.want)
	}
}

func TestTypesAndKeysChangeOnlyAfterTruncate(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.numbers()
	h.insert(def, "1")
	retyped := altered(def, func(def *catalog.Table) { def.Columns[0].Type = column.TypeString })
	txn := h.Begin()
	h.refused(txn.Alter(retyped), sqlerr.FeatureNotSupported)
	h.refused(txn.Alter(altered(def, func(def *catalog.Table) { def.OrderBy = nil })), sqlerr.FeatureNotSupported)
	start := txn.Savepoint()
	h.must(txn.Truncate(def.ID))
	h.must(txn.Alter(retyped))
	h.write(txn, retyped.Tables[0], "a")
	h.same(h.read(txn.Snapshot(), retyped.Tables[0], false), "a")
	txn.RollbackTo(start)
	h.same(h.read(txn.Snapshot(), def, false), "1")
	if txn.Catalog().Table(def.ID) != def {
		t.Fatal("the definition did not roll back")
	}
	txn.Rollback()
}

func TestDeletedNullsAfterSetNotNull(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.MergeTree, "n", "", col("n", column.TypeInt64.WithNullable(true)))
	h.insert(def, append(count(0, 50), "NULL")...)
	h.insert(def, "NULL", "50")
	h.delete(def, "NULL")
	change := altered(def, func(def *catalog.Table) { def.Columns[0].Type = column.TypeInt64 })
	h.alter(change)
	h.restart()
	h.same(h.rows(def), count(0, 51)...)
	h.optimize(def)
	h.same(h.rows(def), count(0, 51)...)
}
