package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// draft is a copy of a relation's definition, to be changed. It has a table, a
// view or, for a trigger view with a target of its own, both.
type draft struct {
	table *catalog.Table
	view  *catalog.View
}

func draftOf(cat *catalog.Snapshot, id catalog.ID) (d draft) {
	if t := cat.Storage(id); t != nil && cmp.Or(t.Owner, t.ID) == id {
		d.table = t.Clone()
	}
	if v := cat.View(id); v != nil {
		d.view = v.Clone()
	}
	return d
}

func (d draft) addTo(change *catalog.Change) {
	if d.table != nil {
		change.Tables = append(change.Tables, d.table)
	}
	if d.view != nil {
		change.Views = append(change.Views, d.view)
	}
}

func (d draft) change() (change catalog.Change) {
	d.addTo(&change)
	return change
}

func (d draft) name() (schema, name string) {
	if d.view != nil {
		return d.view.Schema, d.view.Name
	}
	return d.table.Schema, d.table.Name
}

func (d draft) move(schema, name string) {
	if d.table != nil {
		d.table.Schema, d.table.Name = schema, name
	}
	if d.view != nil {
		d.view.Schema, d.view.Name = schema, name
	}
}

func (d draft) indexes() *[]catalog.Index {
	if d.table != nil {
		return &d.table.Indexes
	}
	return &d.view.Indexes
}

// index returns the index of that name, or nil.
func (d draft) index(name string) *catalog.Index {
	indexes := *d.indexes()
	if i := slices.IndexFunc(indexes, func(index catalog.Index) bool { return index.Name == name }); i >= 0 {
		return &indexes[i]
	}
	return nil
}

func (d draft) dropIndex(name string) {
	*d.indexes() = slices.DeleteFunc(*d.indexes(), func(index catalog.Index) bool { return index.Name == name })
}

func (d draft) columns() []catalog.Column {
	if d.table != nil {
		return d.table.Columns
	}
	return d.view.Outputs
}

func (d draft) position(name sql.Name) (int, error) {
	_, relation := d.name()
	if d.table == nil && d.view.HasTarget() {
		return 0, sqlerr.New(sqlerr.WrongObjectType, "the columns of materialized view %q belong to its target", relation)
	}
	position, err := (&catalog.Table{Name: relation, Columns: d.columns()}).Position(name.Name)
	return position, at(name, err)
}

func (d draft) comment() *string {
	if d.view != nil {
		return &d.view.Comment
	}
	return &d.table.Comment
}

// constraint returns the check or the primary key of that name, if there is one.
func (d draft) constraint(name string) (*catalog.Check, *catalog.Index) {
	if d.table == nil {
		return nil, nil
	}
	if i := slices.IndexFunc(d.table.Checks, func(c catalog.Check) bool { return c.Name == name }); i >= 0 {
		return &d.table.Checks[i], nil
	}
	if key := d.table.PrimaryKey(); key != nil && key.Name == name {
		return nil, key
	}
	return nil, nil
}

func (d draft) hasConstraint(name string) bool {
	check, key := d.constraint(name)
	return check != nil || key != nil
}
