package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// claim reports whether a statement should go on to create a relation of this name.
func (x *execution) claim(name sql.TableName, ifNotExists bool) (bool, error) {
	if name.Schema == system.Schema {
		return false, at(name, errReadOnlySchema(name.Schema))
	}
	if !catalog.IsDefaultSchema(name.Schema) {
		return false, at(name, errNoSchema(name.Schema))
	}
	if _, taken := x.snapshot().Catalog().Lookup(catalog.DefaultSchema, name.Name); !taken {
		return true, nil
	}
	if !ifNotExists {
		return false, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name.Name)
	}
	x.notify(sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists, skipping", name.Name))
	return false, nil
}

func (x *execution) newTable(name string) *catalog.Table {
	return &catalog.Table{ID: x.engine.store.NewID(), Schema: catalog.DefaultSchema, Name: name, Settings: x.definitionSettings()}
}

func (x *execution) createTable(st *sql.CreateTable) (string, error) {
	const tag = "CREATE TABLE"
	if err := x.beginWriting(tag); err != nil {
		return "", err
	}
	if free, err := x.claim(st.Name, st.IfNotExists); !free {
		return tag, err
	}
	def := x.newTable(st.Name.Name)
	if st.Query != nil {
		rows, err := x.createTableAs(def, st)
		return countTag("SELECT ", rows), err
	}
	var err error
	if st.Like != nil {
		err = x.defineLike(def, *st.Like, st.Storage)
	} else {
		err = x.define(def, st.Columns, nil, st.Storage)
	}
	if err != nil {
		return "", err
	}
	return tag, x.txn.Alter(catalog.Change{Tables: []*catalog.Table{def}})
}

// define gives a table its declared columns or, if there are none, those of a query's result.
func (x *execution) define(def *catalog.Table, declared []sql.ColumnDef, result []column.Field, storage sql.Storage) (err error) {
	if len(declared) > 0 {
		def.Columns, err = x.declaredColumns(declared)
	} else {
		def.Columns, err = resultColumns(result, storage.Engine == nil && storage.OrderBy == nil && !x.env.ClickHouse)
	}
	if err != nil {
		return err
	}
	if err := x.defineStorage(def, storage); err != nil {
		return err
	}
	// Filling every column with its default finds the defaults that depend on each other.
	_, err = mv.NewFiller(&x.env, def, nil)
	return err
}

func (x *execution) defineLike(def *catalog.Table, model sql.TableName, storage sql.Storage) error {
	cat := x.snapshot().Catalog()
	id, err := x.resolveStored(cat, model)
	if err != nil {
		return err
	}
	other := cat.Storage(id)
	def.Columns = slices.Clone(other.Columns)
	def.Engine, def.OrderBy, def.PartitionBy = other.Engine, other.OrderBy, other.PartitionBy
	// A table has one dialect and zone, and what is copied must mean what it meant.
	if def.Settings != other.Settings {
		for _, key := range slices.Concat(storage.OrderBy, storage.PartitionBy, storage.PrimaryKey) {
			if _, plain := key.(*sql.ColumnRef); !plain {
				return at(key, sqlerr.Unsupported("a new key expression for a copy of a table of another dialect or time zone").
					WithHint("SET dialect = '%s' and SET TIME ZONE '%s' first, or list the columns.", other.Settings.Dialect, other.Settings.TimeZone))
			}
		}
		def.Settings = other.Settings
	}
	return x.defineStorage(def, storage)
}

func (x *execution) createTableAs(def *catalog.Table, st *sql.CreateTable) (int64, error) {
	query, err := x.adopt(st.Query)
	if err != nil {
		return 0, err
	}
	var plan *planner.Plan
	if len(st.Columns) > 0 {
		if err = x.define(def, st.Columns, nil, st.Storage); err == nil {
			plan, err = planner.Insert(&x.planning, query, def.Fields())
		}
	} else if plan, err = planner.Query(&x.planning, query); err == nil {
		err = x.define(def, nil, plan.Fields, st.Storage)
	}
	if err != nil {
		return 0, err
	}
	if err := x.txn.Alter(catalog.Change{Tables: []*catalog.Table{def}}); err != nil {
		return 0, err
	}
	// The load needs a snapshot that has the new table, and the plan may hold on to the old one.
	defer x.held.Release()
	x.held = nil
	return x.insertPlan(destination{name: def.Name, def: def, positions: x.snapshot().Catalog().Positions(def.ID)}, plan)
}

func (x *execution) createView(st *sql.CreateMaterializedView) error {
	if err := x.beginWriting("CREATE MATERIALIZED VIEW"); err != nil {
		return err
	}
	if free, err := x.claim(st.Name, st.IfNotExists); !free {
		return err
	}
	if st.To == nil && st.Storage.Engine == nil && st.Storage.OrderBy == nil && !x.env.ClickHouse {
		return sqlerr.Unsupported("a materialized view with neither TO nor ENGINE").
			WithHint("Add TO and a table, or ENGINE and ORDER BY, to make a view that each insert into its source feeds.")
	}
	query, err := x.adopt(st.Query)
	if err != nil {
		return err
	}
	plan, err := planner.Trigger(&planner.Context{Catalog: storedRelations{x}, Env: &x.env}, query, 0)
	if err != nil {
		return err
	}
	view := &catalog.View{
		ID: x.engine.store.NewID(), Schema: catalog.DefaultSchema, Name: st.Name.Name,
		Query: sql.Format(query), Settings: x.definitionSettings(),
	}
	cat := x.snapshot().Catalog()
	var target *catalog.Table
	if st.To != nil {
		target, err = x.namedTarget(st, plan.Fields)
	} else {
		target = x.newTable(view.Name)
		target.Owner = view.ID
		err = x.define(target, st.Columns, plan.Fields, st.Storage)
	}
	if err != nil {
		return err
	}
	if target, err = mv.Define(cat, &x.env, view, plan, target); err != nil {
		return err
	}
	change := catalog.Change{Views: []*catalog.View{view}}
	if target != cat.Table(target.ID) {
		change.Tables = []*catalog.Table{target}
	}
	return x.txn.Alter(change)
}

// namedTarget finds the table after TO. ClickHouse prints such a view with a list
// of columns, which is accepted if it only repeats what is so already.
func (x *execution) namedTarget(st *sql.CreateMaterializedView, result []column.Field) (*catalog.Table, error) {
	cat := x.snapshot().Catalog()
	id, err := x.resolveStored(cat, *st.To)
	if err != nil {
		return nil, err
	}
	target := cat.Storage(id)
	if s := st.Storage; s.Engine != nil || s.OrderBy != nil || s.PartitionBy != nil || s.PrimaryKey != nil || s.Settings != nil {
		return nil, at(st.To, sqlerr.New(sqlerr.SyntaxError, "a materialized view with TO cannot have an engine or keys of its own"))
	}
	if len(st.Columns) == 0 {
		return target, nil
	}
	listed, err := x.declaredColumns(st.Columns)
	if err != nil {
		return nil, err
	}
	known := slices.Concat(result, target.Fields())
	for i, c := range listed {
		if c.Default != "" || !slices.ContainsFunc(known, func(f column.Field) bool { return f.Name == c.Name && f.Type.Same(c.Type) }) {
			return nil, at(st.Columns[i], sqlerr.Unsupported("a view's column that differs from both its query's and its target's"))
		}
	}
	return target, nil
}

// storedRelations are those that a view may read.
type storedRelations struct{ *execution }

func (r storedRelations) Relation(schema, name string) (*planner.Relation, error) {
	if schema == system.Schema {
		return nil, sqlerr.Unsupported("reading a system table in a materialized view")
	}
	return r.execution.Relation(schema, name)
}
