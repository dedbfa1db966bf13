package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// newView starts a view, and returns the catalog through which to plan its query.
func (x *execution) newView(kind catalog.ViewKind, name string) mv.Recorder {
	view := &catalog.View{ID: x.engine.store.NewID(), Name: name, Kind: kind, Settings: x.definitionSettings()}
	recorder := mv.Recorder{Relations: x.relations(), Names: x.resolverOf(x.definitions()), View: view}
	if recorder.Unread = true; kind == catalog.Trigger {
		recorder.Virtual, recorder.Unread = nil, false
	}
	return recorder
}

// defineView makes a plain or exact view, all but its schema.
func (x *execution) defineView(kind catalog.ViewKind, name string, columnNames []sql.Name, q *sql.Query) (*catalog.View, error) {
	query, err := x.adopt(q)
	if err != nil {
		return nil, err
	}
	recorder := x.newView(kind, name)
	planning := planner.Context{Catalog: recorder, Env: &x.env, Describe: true}
	plan, err := planner.Query(&planning, query)
	if err != nil {
		return nil, err
	}
	if len(planning.ParamTypes) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(planning.ParamTypes)).WithHint("A view cannot have parameters.")
	}
	recorder.Finish(query, plan)
	fields, err := renamed(plan.Fields, columnNames)
	if err != nil {
		return nil, err
	}
	recorder.View.Outputs, err = resultColumns(fields, !x.env.ClickHouse)
	return recorder.View, err
}

// renamed gives a result's first columns the names that a statement lists.
func renamed(fields []column.Field, names []sql.Name) ([]column.Field, error) {
	if len(names) > len(fields) {
		return nil, at(names[len(fields)], sqlerr.New(sqlerr.SyntaxError, "too many column names were specified"))
	}
	fields = slices.Clone(fields)
	for i, name := range names {
		fields[i].Name = name.Name
	}
	return fields, nil
}

func readsTemporary(view *catalog.View) bool {
	return slices.ContainsFunc(view.Bindings, func(b catalog.Binding) bool { return catalog.IsTemporary(b.In) })
}

func (x *execution) createView(st *sql.CreateView) error {
	schema, err := x.homeFor(st.Name, st.Temporary)
	if err != nil {
		return err
	}
	view, err := x.defineView(catalog.Plain, st.Name.Name, st.ColumnNames, st.Query)
	if err != nil {
		return err
	}
	if view.Schema = schema; !catalog.IsTemporary(schema) && readsTemporary(view) {
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "view %q will be a temporary view", view.Name))
		if view.Schema, err = x.homeFor(st.Name, true); err != nil {
			return err
		}
	}
	if id := x.definitions().Holder(view.Schema, view.Name); id != 0 && st.OrReplace {
		return x.replaceView(x.definitions().View(id), view)
	}
	if free, err := x.claim(view.Schema, view.Name, st.IfNotExists); !free {
		return err
	}
	return x.apply(draft{view: view}.change())
}

// replaceView puts a view in the place of one whose columns it starts with, so that what reads those still works.
func (x *execution) replaceView(old, view *catalog.View) error {
	if old == nil || old.Kind != catalog.Plain {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a view", view.Name)
	}
	view.ID, view.Comment = old.ID, old.Comment
	// ClickHouse lets a view become anything, which is safe while nothing reads it.
	if x.env.ClickHouse && len(x.definitions().Dependents(old.ID)) == 0 {
		return x.apply(draft{view: view}.change())
	}
	if len(view.Outputs) < len(old.Outputs) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, before := range old.Outputs {
		after := &view.Outputs[i]
		if after.Name != before.Name {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change name of view column %q to %q", before.Name, after.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.")
		}
		if !sameDeclaredType(before, *after) {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change data type of view column %q from %s to %s",
				before.Name, before.Type.PGName(), after.Type.PGName())
		}
		after.Comment = before.Comment
	}
	if err := x.apply(draft{view: view}.change()); err != nil {
		return err
	}
	return x.checkTriggers(view.ID)
}

// sameDeclaredType lets two computed numerics differ in their digits, which PostgreSQL does not know.
func sameDeclaredType(a, b catalog.Column) bool {
	oidA, _, modifierA := a.Type.OID()
	oidB, _, modifierB := b.Type.OID()
	return a.Type.Same(b.Type) || a.Postgres && b.Postgres && oidA == oidB && modifierA == modifierB
}

// checkTriggers refuses the change just made to a relation if it breaks a
// trigger view, since inserts into other tables would then fail.
func (x *execution) checkTriggers(id catalog.ID) error {
	cat := x.definitions()
	affected := newRemoval(cat)
	affected.add(id)
	affected.cascade()
	for _, f := range affected.followers {
		if view := cat.View(f.id); view.Kind == catalog.Trigger {
			if err := mv.CheckTrigger(x.snapshot(), &x.env, view); err != nil {
				return sqlerr.New(sqlerr.DependentObjectsStillExist, "this change to %q would break materialized view %s", cat.Name(id), view.Name).
					WithDetail("The view would fail with: %s.", err).WithHint("Drop the view first.")
			}
		}
	}
	return nil
}

var errTemporaryInView = sqlerr.New(sqlerr.FeatureNotSupported, "materialized views must not use temporary tables or views")

func (x *execution) createMaterializedView(st *sql.CreateMaterializedView, tag *string) error {
	schema, err := x.homeFor(st.Name, false)
	if err != nil {
		return err
	}
	if free, err := x.claim(schema, st.Name.Name, st.IfNotExists); !free {
		return err
	}
	if catalog.IsTemporary(schema) {
		return errTemporaryInView
	}
	if st.To != nil || st.Storage.Engine != nil || st.Storage.OrderBy != nil || x.env.ClickHouse {
		return x.createTrigger(schema, st)
	}
	if st.Columns != nil || hasStorage(st.Storage) {
		return sqlerr.Unsupported("a materialized view with types or keys but neither TO nor ENGINE")
	}
	view, err := x.defineView(catalog.Exact, st.Name.Name, st.ColumnNames, st.Query)
	if err != nil {
		return err
	}
	if readsTemporary(view) {
		return errTemporaryInView
	}
	if view.Schema, view.Unpopulated = schema, st.NoData; !st.NoData {
		// Clients are told the number of rows, and a query that cannot run makes no view.
		var rows int64
		plan, err := x.plan(st.Query)
		if err == nil {
			err = x.run(plan.Root, func(b *column.Batch) error {
				rows += int64(b.Len)
				return nil
			})
		}
		if err != nil {
			return err
		}
		*tag = countTag("SELECT ", rows)
	}
	return x.apply(draft{view: view}.change())
}

func hasStorage(s sql.Storage) bool {
	return s.Engine != nil || s.OrderBy != nil || s.PartitionBy != nil || s.PrimaryKey != nil || s.Settings != nil
}

// refresh only says whether an exact view may be read, since it never goes stale.
func (x *execution) refresh(st *sql.Refresh) error {
	found, _, err := x.find(st.Name, "relation", false)
	if err != nil {
		return err
	}
	switch view := x.definitions().View(found.ID); {
	case kindOf(x.definitions(), found) != sql.MaterializedViewObject:
		return sqlerr.New(sqlerr.FeatureNotSupported, "%q is not a materialized view", found.Name)
	case view.Kind == catalog.Trigger:
		return sqlerr.Unsupported("refreshing a materialized view that inserts feed")
	case view.Unpopulated == st.NoData:
		return nil
	}
	d := draftOf(x.definitions(), found.ID)
	d.view.Unpopulated = st.NoData
	if err := x.apply(d.change()); err != nil {
		return err
	}
	return x.checkTriggers(found.ID)
}

func (x *execution) createTrigger(schema string, st *sql.CreateMaterializedView) error {
	query, err := x.adopt(st.Query)
	if err != nil {
		return err
	}
	recorder := x.newView(catalog.Trigger, st.Name.Name)
	plan, err := planner.Trigger(&planner.Context{Catalog: recorder, Env: &x.env}, query, 0)
	if err != nil {
		return err
	}
	recorder.Finish(query, &plan.Plan)
	if plan.Fields, err = renamed(plan.Fields, st.ColumnNames); err != nil {
		return err
	}
	cat, view := x.definitions(), recorder.View
	view.Schema = schema
	var target *catalog.Table
	if st.To != nil {
		target, err = x.namedTarget(st, plan.Fields)
	} else {
		target = x.newTable(schema, view.Name)
		target.Owner = view.ID
		err = x.define(target, &sql.CreateTable{Columns: st.Columns, Storage: st.Storage}, plan.Fields)
	}
	if err != nil {
		return err
	}
	if readsTemporary(view) || catalog.IsTemporary(target.Schema) {
		return errTemporaryInView
	}
	if target, err = mv.Define(cat, &x.env, view, plan, target); err != nil {
		return err
	}
	if target == cat.Table(target.ID) {
		target = nil
	}
	return x.apply(draft{table: target, view: view}.change())
}

// namedTarget finds the table after TO. ClickHouse prints such a view with a list
// of columns, which is accepted if it only repeats what is so already.
func (x *execution) namedTarget(st *sql.CreateMaterializedView, result []column.Field) (*catalog.Table, error) {
	cat := x.definitions()
	id, err := x.resolveStored(cat, *st.To)
	if err != nil {
		return nil, err
	}
	target := cat.Storage(id)
	if hasStorage(st.Storage) {
		return nil, at(st.To, sqlerr.New(sqlerr.SyntaxError, "a materialized view with TO cannot have an engine or keys of its own"))
	}
	if len(st.Columns) == 0 {
		return target, nil
	}
	listed := &catalog.Table{Settings: x.definitionSettings()}
	if err := x.declareColumns(listed, &sql.CreateTable{Columns: st.Columns}); err != nil {
		return nil, err
	}
	known := slices.Concat(result, target.Fields())
	for i, c := range listed.Columns {
		if c.Default != "" || c.Identity != nil || !slices.ContainsFunc(known, func(f column.Field) bool { return f.Name == c.Name && f.Type.Same(c.Type) }) {
			return nil, at(st.Columns[i], sqlerr.Unsupported("a view's column that differs from both its query's and its target's"))
		}
	}
	return target, nil
}
