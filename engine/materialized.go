package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

var errTemporaryInView = sqlerr.New(sqlerr.FeatureNotSupported, "materialized views must not use temporary tables or views")

func (x *execution) createMaterializedView(st *sql.CreateMaterializedView, tag *string) error {
	schema, err := x.homeFor(st.Name, false)
	if err != nil {
		return err
	}
	var old *catalog.View
	if id, taken := x.definitions().Lookup(schema, st.Name.Name); taken && st.OrReplace {
		if old = x.definitions().View(id); old == nil || old.Kind == catalog.Plain || old.Detached {
			return at(st.Name, errNotMaterialized(st.Name.Name))
		}
		if err := x.check(catalog.Own, id); err != nil {
			return err
		}
	} else if free, err := x.claim(schema, st.Name.Name, st.IfNotExists); !free {
		return err
	}
	if catalog.IsTemporary(schema) {
		return errTemporaryInView
	}
	var view *catalog.View
	if st.Schedule != nil || st.To != nil || st.Storage.Engine != nil || st.Storage.OrderBy != nil || x.env.ClickHouse {
		view, err = x.createWithTarget(schema, st)
	} else {
		view, err = x.createWithoutTarget(schema, st, tag)
	}
	if err == nil && old != nil {
		err = x.supersede(old, view)
	}
	if err == nil {
		err = checkSoleReplacer(x.definitions(), view)
	}
	if err != nil {
		return err
	}
	switch view = x.definitions().View(view.ID); {
	case view.Populated:
		return x.populate(view)
	case view.Schedule != nil && view.Schedule.Kind == sql.RefreshManual && !st.NoData:
		rows, err := x.refreshNow(view)
		*tag = countTag("SELECT ", rows)
		return err
	}
	return nil
}

func errNotMaterialized(name string) error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not a materialized view", name)
}

// supersede drops a view whose name another has taken, and leaves to that one the views which used the name.
func (x *execution) supersede(old, view *catalog.View) error {
	cat := x.definitions()
	if slices.Contains(view.Needs(), old.ID) || view.HasTarget() && cat.Table(view.Target).Owner == old.ID {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "materialized view %q cannot use the view that it replaces", view.Name)
	}
	heirs := map[catalog.ID]catalog.ID{old.ID: view.ID}
	if target := cat.Table(old.Target); target != nil && target.Owner == old.ID {
		heirs[target.ID] = cmp.Or(view.Target, view.ID)
	}
	doomed := newRemoval(cat)
	doomed.add(old.ID)
	return x.passNames(heirs, catalog.Change{Drop: doomed.ids})
}

// createWithoutTarget makes an exact view, to which POPULATE adds nothing.
func (x *execution) createWithoutTarget(schema string, st *sql.CreateMaterializedView, tag *string) (*catalog.View, error) {
	if st.Columns != nil || ownsStorage(st) {
		return nil, sqlerr.Unsupported("a materialized view with types or keys but neither TO nor ENGINE")
	}
	view, err := x.defineView(catalog.Exact, st.Name.Name, st.ColumnNames, st.Query)
	if err != nil {
		return nil, err
	}
	if readsTemporary(view) {
		return nil, errTemporaryInView
	}
	if view.Schema, view.Comment, view.Unpopulated = schema, st.Comment, st.NoData; !st.NoData {
		// Clients are told the number of rows, and a query that cannot run makes no view.
		var rows int64
		query, err := x.adoptForView(st.Query)
		if err != nil {
			return nil, err
		}
		plan, err := planner.Query(x.definitionPlanning(), query)
		if err == nil {
			err = x.run(plan.Root, func(b *column.Batch) error {
				rows += int64(b.Len)
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
		*tag = countTag("SELECT ", rows)
	}
	return view, x.createExact(view)
}

func hasStorage(s sql.Storage) bool {
	return s.Engine != nil || s.OrderBy != nil || s.PartitionBy != nil || s.PrimaryKey != nil || s.Settings != nil || s.SampleBy != nil || s.TTL != nil
}

func ownsStorage(st *sql.CreateMaterializedView) bool {
	return hasStorage(st.Storage) || st.Indexes != nil || st.Projections != nil
}

// createWithTarget makes a trigger view or a refreshable one, and its own target if it names none.
func (x *execution) createWithTarget(schema string, st *sql.CreateMaterializedView) (*catalog.View, error) {
	kind := catalog.Trigger
	if st.Schedule != nil {
		kind = catalog.Refreshable
	}
	recorder := x.newView(kind, st.Name.Name)
	view := recorder.View
	view.Schema, view.Comment, view.Populated = schema, st.Comment, st.Populate
	plan, err := x.recordQuery(recorder, st.Query)
	if err != nil {
		return nil, err
	}
	if plan.Fields, err = renamed(toldApart(plan.Fields, st.Query), st.ColumnNames); err != nil {
		return nil, err
	}
	if st.Schedule != nil {
		view.Unpopulated = st.NoData && !st.Empty
		if err := x.defineSchedule(view, st.Schedule, st.NoData); err != nil {
			return nil, err
		}
	}
	var target *catalog.Table
	if st.To != nil {
		target, err = x.namedTarget(st, plan.Fields)
	} else {
		target = x.newTable(schema, view.Name)
		target.Owner = view.ID
		err = x.define(target, &sql.CreateTable{Columns: st.Columns, Indexes: st.Indexes, Projections: st.Projections, Storage: st.Storage}, plan.Fields)
	}
	if err != nil {
		return nil, err
	}
	return view, x.connect(view, plan, target)
}

// recordQuery gives a view with a target its query.
func (x *execution) recordQuery(recorder mv.Recorder, q *sql.Query) (*planner.TriggerPlan, error) {
	query, err := x.adoptForView(q)
	if err != nil {
		return nil, err
	}
	planning := &planner.Context{Catalog: recorder, Env: &x.env}
	var plan *planner.TriggerPlan
	if recorder.View.Kind == catalog.Trigger {
		if plan, err = planner.Trigger(planning, query, 0); err != nil {
			return nil, err
		}
	} else {
		whole, err := planner.Query(planning, query)
		if err != nil {
			return nil, err
		}
		plan = &planner.TriggerPlan{Plan: *whole}
		// A query that could be a trigger's tells the target how its columns merge, as a trigger's does.
		if traced, err := planner.Backfill(planning, query); err == nil {
			plan.Columns = traced.Columns
		}
	}
	recorder.Finish(query, &plan.Plan)
	x.pinInView(recorder.View)
	return plan, nil
}

// connect sends a view's outputs to a table, which may be new, and puts both in the catalog.
func (x *execution) connect(view *catalog.View, plan *planner.TriggerPlan, target *catalog.Table) (err error) {
	if readsTemporary(view) || catalog.IsTemporary(target.Schema) {
		return errTemporaryInView
	}
	cat := x.definitions()
	if view.Kind == catalog.Trigger {
		target, err = mv.Define(cat, &x.env, view, plan, target)
	} else {
		target, err = mv.DefineRefreshable(&x.env, view, plan, target)
	}
	if err != nil {
		return err
	}
	if err := x.checkConnection(view, target != cat.Table(target.ID)); err != nil {
		return err
	}
	if target == cat.Table(target.ID) {
		target = nil
	}
	if err := x.apply(draft{table: target, view: view}.change()); err != nil {
		return err
	}
	return x.checkReplicatedViews(view)
}

// modifyQuery changes what a view writes from now on, and leaves its target's rows.
func (x *execution) modifyQuery(d draft, action *sql.ModifyQuery) error {
	if _, name := d.name(); d.view == nil || !d.view.HasTarget() {
		return at(action, sqlerr.New(sqlerr.WrongObjectType, "%q is not a materialized view with a target", name).
			WithHint("CREATE OR REPLACE gives any other view a new query."))
	}
	recorder, view := x.newView(d.view.Kind, d.view.Name), d.view
	view.Settings, view.Bindings, recorder.View = recorder.View.Settings, nil, view
	plan, err := x.recordQuery(recorder, action.Query)
	if err != nil {
		return err
	}
	if slices.Contains(view.Reads, view.ID) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "materialized view %q cannot read itself", view.Name)
	}
	if err := x.connect(view, plan, x.definitions().Table(view.Target)); err != nil {
		return err
	}
	return x.replanDependents(view.ID)
}

// detachView hides a view, which then does not run, or shows it again.
func (x *execution) detachView(view *catalog.View, detached bool) error {
	view = view.Clone()
	if view.Detached = detached; !detached && view.Kind == catalog.Trigger {
		if err := mv.CheckAcyclic(x.definitions(), view); err != nil {
			return err
		}
	}
	return x.apply(draft{view: view}.change())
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
	if ownsStorage(st) {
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
