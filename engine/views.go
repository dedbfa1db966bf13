package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// newView starts a view, and returns the catalog through which to plan its query.
func (x *execution) newView(kind catalog.ViewKind, name string) mv.Recorder {
	view := &catalog.View{ID: x.engine.store.NewID(), Name: name, Kind: kind, Settings: x.definitionSettings()}
	recorder := mv.Recorder{Relations: x.relations(), Names: x.resolverOf(x.definitions()), View: view, Check: x.checkReadable}
	if recorder.Unread = true; kind == catalog.Trigger {
		recorder.Virtual, recorder.Dictionary, recorder.Unread = nil, nil, false
	}
	if kind == catalog.Trigger || kind == catalog.Exact {
		recorder.Files = nil
	}
	return recorder
}

// adoptForView is adopt for a query that will be stored. That keeps the settings which shape its result.
func (x *execution) adoptForView(q *sql.Query) (*sql.Query, error) {
	stored, err := x.adopt(q)
	if err != nil {
		return nil, err
	}
	for _, option := range q.Settings {
		if p, _ := settings.Find(option.Name); p.ShapesResult {
			stored.Settings = append(stored.Settings, option)
		}
	}
	return stored, nil
}

// defineView makes a plain or exact view, all but its schema.
func (x *execution) defineView(kind catalog.ViewKind, name string, columnNames []sql.Name, q *sql.Query) (*catalog.View, error) {
	query, err := x.adoptForView(q)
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
	x.pinInView(recorder.View)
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
	if view.Schema, view.Comment = schema, st.Comment; !catalog.IsTemporary(schema) && readsTemporary(view) {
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
	if old == nil || old.Kind != catalog.Plain || old.Dictionary != nil {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a view", view.Name)
	}
	if err := x.check(catalog.Own, old.ID); err != nil {
		return err
	}
	view.ID, view.Comment = old.ID, cmp.Or(view.Comment, old.Comment)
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
	if err := x.checkTriggers(view.ID); err != nil {
		return err
	}
	for _, above := range viewsAbove(x.definitions(), view.ID) {
		if above.Kind == catalog.Exact {
			if err := x.summarizeAgain(above); err != nil {
				return err
			}
		}
	}
	return nil
}

// viewsAbove returns the views that need a relation, directly or not.
func viewsAbove(cat *catalog.Snapshot, id catalog.ID) (views []*catalog.View) {
	affected := newRemoval(cat)
	affected.add(id)
	affected.cascade()
	for _, f := range affected.followers {
		views = append(views, cat.View(f.id))
	}
	return views
}

// sameDeclaredType lets two computed numerics differ in their digits, which PostgreSQL does not know.
func sameDeclaredType(a, b catalog.Column) bool {
	oidA, _, modifierA := a.Type.OID()
	oidB, _, modifierB := b.Type.OID()
	return a.Type.Same(b.Type) || a.Postgres && b.Postgres && oidA == oidB && modifierA == modifierB
}

// checkTriggers refuses the change just made to a relation if it breaks a
// view with a target, since inserts into other tables, or refreshes, would then fail.
func (x *execution) checkTriggers(id catalog.ID) error {
	cat := x.definitions()
	for _, view := range viewsAbove(cat, id) {
		if err := x.checkFills(view, cat.Name(id)); err != nil {
			return err
		}
	}
	return nil
}

// checkFills makes sure that a view can fill any target that it has, after a change to a relation.
func (x *execution) checkFills(view *catalog.View, changed string) (err error) {
	switch view.Kind {
	case catalog.Trigger:
		err = mv.CheckTrigger(x.snapshot(), &x.env, view)
	case catalog.Refreshable:
		err = mv.CheckRefreshable(x.relations(), &x.env, view)
	}
	if err != nil {
		return errBreaksView(changed, view, err)
	}
	return nil
}
