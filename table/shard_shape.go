package table

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// A shape is the part of a table's definition that its replicas share: all but its
// name, its ids and the summaries of views. Its columns' ids are the same everywhere.

// shapeOf leaves the ids of sequences as they are.
func shapeOf(table *catalog.Table) *catalog.Table {
	shape := table.Clone()
	situate(shape, new(catalog.Table))
	shape.Summaries = slices.DeleteFunc(shape.Summaries, servesView)
	eachID(shape, func(_ string, id *catalog.ID) { *id = 0 })
	for i := range shape.Indexes {
		if table.Indexes[i].Constraint != 0 {
			shape.Indexes[i].Constraint = 1
		}
	}
	return shape
}

func servesView(s catalog.Summary) bool { return s.View != 0 }

// situate gives a table the name and standing of another.
func situate(table, like *catalog.Table) {
	table.ID, table.Schema, table.Name, table.Owner = like.ID, like.Schema, like.Name, like.Owner
	table.Detached, table.Replication = like.Detached, like.Replication
}

// eachID visits the ids of a table's checks, indexes and projections, each under a name that no other has.
func eachID(table *catalog.Table, visit func(name string, id *catalog.ID)) {
	for i := range table.Checks {
		visit("check "+table.Checks[i].Name, &table.Checks[i].ID)
	}
	for i := range table.Indexes {
		index := &table.Indexes[i]
		if visit("index "+index.Name, &index.ID); index.Constraint != 0 {
			visit("constraint "+index.Name, &index.Constraint)
		}
	}
	for i := range table.SkipIndexes {
		visit("skip index "+table.SkipIndexes[i].Name, &table.SkipIndexes[i].ID)
	}
	for i := range table.Summaries {
		if s := &table.Summaries[i]; !servesView(*s) {
			visit("projection "+s.Name, &s.ID)
		}
	}
}

// renumberSequences gives each identity column of a table that may be changed another sequence.
func renumberSequences(table *catalog.Table, next func(c *catalog.Column) catalog.ID) {
	for i := range table.Columns {
		if c := &table.Columns[i]; c.Identity != nil {
			identity := *c.Identity
			identity.Sequence = next(c)
			c.Identity = &identity
		}
	}
}

// sequenceOf returns the sequence of the column with an id, or 0. table may be nil.
func sequenceOf(table *catalog.Table, column uint32) catalog.ID {
	if table != nil {
		if c := columnByID(table, column); c != nil && c.Identity != nil {
			return c.Identity.Sequence
		}
	}
	return 0
}

func sameDefinition(a, b *catalog.Table) bool {
	if a == b {
		return true
	}
	x, err := json.Marshal(a)
	y, _ := json.Marshal(b)
	return err == nil && bytes.Equal(x, y)
}

// hiddenTable is enough of a definition to keep rows under. Nothing is derived from them.
func hiddenTable(path string, id catalog.ID, shape *catalog.Table) *catalog.Table {
	table := shape.Clone()
	table.ID, table.Name, table.Replication = id, path, &catalog.Replication{Path: path}
	table.Indexes, table.SkipIndexes, table.Summaries = nil, nil, nil
	return table
}

// reshaped returns what a local table becomes under a shape.
func (s *Store) reshaped(local, shape *catalog.Table) *catalog.Table {
	ids := map[string]catalog.ID{}
	eachID(local, func(name string, id *catalog.ID) { ids[name] = *id })
	orNew := func(id catalog.ID) catalog.ID {
		if id == 0 {
			return s.NewID()
		}
		return id
	}
	next := shape.Clone()
	situate(next, local)
	eachID(next, func(name string, id *catalog.ID) { *id = orNew(ids[name]) })
	renumberSequences(next, func(c *catalog.Column) catalog.ID { return orNew(sequenceOf(local, c.ID)) })
	holds := func(id uint32) bool {
		before, after := columnByID(local, id), columnByID(next, id)
		return before != nil && after != nil && before.Type.Same(after.Type) && before.Type.Nullable == after.Type.Nullable &&
			before.Stored() == after.Stored() && (before.Stored() || before.Default == after.Default)
	}
	for _, summary := range local.Summaries {
		// An exact view that loses its summary reads the table.
		if r := summary.Recipe; servesView(summary) && readsOnly(slices.Concat(r.Filters, r.Keys, r.Measures), holds) {
			next.Summaries = append(next.Summaries, summary)
		}
	}
	return next
}

func readsOnly(formulas []catalog.Formula, allowed func(column uint32) bool) bool {
	return !slices.ContainsFunc(formulas, func(f catalog.Formula) bool {
		return f.Column != 0 && !allowed(f.Column) || !readsOnly(f.Args, allowed)
	})
}

// reshape gives a table in the catalog the shard's definition, unless it has it.
func (d *draft) reshape(id catalog.ID, shape *catalog.Table) {
	local := d.layout.catalog.Table(id)
	if next := d.store.reshaped(local, shape); !sameDefinition(shapeOf(local), shapeOf(next)) {
		d.alter(catalog.Change{Tables: []*catalog.Table{next}})
	}
}

// rebindByName is for a table that has just been created and is about to take a shape, whose columns
// may have other ids. It moves the views that were created with the table over to those.
func (d *draft) rebindByName(id catalog.ID, shape *catalog.Table) {
	local, moved := d.layout.catalog.Table(id), map[uint32]uint32{}
	for _, c := range local.Columns {
		if i := slices.IndexFunc(shape.Columns, func(s catalog.Column) bool { return s.Name == c.Name }); i >= 0 && shape.Columns[i].ID != c.ID {
			moved[c.ID] = shape.Columns[i].ID
		}
	}
	if len(moved) == 0 {
		return
	}
	move := func(column *uint32) {
		if to, ok := moved[*column]; ok {
			*column = to
		}
	}
	plain := local.Clone()
	plain.Summaries = slices.DeleteFunc(plain.Summaries, servesView)
	change := catalog.Change{Tables: []*catalog.Table{plain}}
	for _, view := range d.layout.catalog.Dependents(id) {
		view = view.Clone()
		view.Bindings, view.Columns = slices.Clone(view.Bindings), slices.Clone(view.Columns)
		for i := range view.Bindings {
			if b := &view.Bindings[i]; b.ID == id {
				b.Columns = slices.Clone(b.Columns)
				for j := range b.Columns {
					move(&b.Columns[j].ID)
				}
			}
		}
		for i := 0; view.Target == id && i < len(view.Columns); i++ {
			move(&view.Columns[i])
		}
		change.Views = append(change.Views, view)
	}
	d.alter(change)
}

// checkAlike makes sure that a new table is declared as the one that the shard has at its path.
func checkAlike(table, shape *catalog.Table) error {
	var differs string
	switch {
	case !slices.EqualFunc(table.Columns, shape.Columns, func(a, b catalog.Column) bool {
		return a.Name == b.Name && a.Type.Same(b.Type) && a.Type.Nullable == b.Type.Nullable
	}):
		differs = "columns"
	case table.Engine != shape.Engine:
		differs = "engine"
	case !slices.Equal(table.OrderBy, shape.OrderBy):
		differs = "ORDER BY"
	case !slices.Equal(table.PartitionBy, shape.PartitionBy):
		differs = "PARTITION BY"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.InvalidTableDefinition, "table %q differs in its %s from the replicated table at %q", table.Name, differs, table.Replication.Path).
		WithHint("SHOW CREATE TABLE on a replica that has the table gives its definition.")
}
