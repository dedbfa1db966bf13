package engine

import (
	"context"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv/schedule"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// defineSchedule gives a view a schedule. An empty one starts without a refresh.
func (x *execution) defineSchedule(view *catalog.View, declared *sql.Schedule, empty bool) error {
	s := &catalog.Schedule{Kind: declared.Kind, Period: declared.Period, Offset: declared.Offset, Randomize: declared.Randomize, Append: declared.Append}
	if empty {
		s.Since = time.Now().UTC()
	}
	for _, option := range declared.Settings {
		s.Options = append(s.Options, catalog.TableSetting{Name: option.Name, Value: option.Value})
	}
	for _, name := range declared.DependsOn {
		dependency, err := x.findRefreshable(name)
		if err != nil {
			return err
		}
		if !slices.Contains(s.DependsOn, dependency.ID) {
			s.DependsOn = append(s.DependsOn, dependency.ID)
		}
	}
	view.Schedule = s
	return at(declared, schedule.Check(x.definitions(), view))
}

func (x *execution) findRefreshable(name sql.TableName) (*catalog.View, error) {
	cat := x.catalog()
	found, err := x.resolve(cat, name)
	if err != nil {
		return nil, err
	}
	view := cat.View(found.ID)
	if view == nil || view.Schedule == nil || found.Index != nil {
		return nil, at(name, errNotRefreshable(found.Name))
	}
	return view, nil
}

func errNotRefreshable(name string) error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not a refreshable materialized view", name)
}

func (x *execution) modifyRefresh(d draft, action *sql.ModifyRefresh) error {
	if _, name := d.name(); d.view == nil || d.view.Schedule == nil {
		return at(action, errNotRefreshable(name))
	}
	old := d.view.Schedule
	if action.Schedule.Append && !old.Append {
		return at(action, sqlerr.Unsupported("adding APPEND to a view's schedule").WithHint("Use CREATE OR REPLACE MATERIALIZED VIEW."))
	}
	if err := x.defineSchedule(d.view, &action.Schedule, false); err != nil {
		return err
	}
	d.view.Schedule.Append, d.view.Schedule.Since = old.Append, old.Since
	return x.apply(draft{view: d.view}.change())
}

// refresh runs REFRESH MATERIALIZED VIEW. Readers never wait for it, so CONCURRENTLY changes nothing.
func (x *execution) refresh(st *sql.Refresh) error {
	if run := x.scheduled; run != nil {
		view := x.definitions().View(run.View)
		if view == nil {
			return sqlerr.New(sqlerr.UndefinedTable, "the view no longer exists")
		}
		_, err := x.runRefresh(x.ctx, view, run)
		return err
	}
	found, _, err := x.find(st.Name, "relation", false)
	if err != nil {
		return err
	}
	if view := x.definitions().View(found.ID); view != nil && view.HasTarget() && (view.Kind == catalog.Trigger || st.NoData) {
		if err := x.definitions().CheckOwner(view, catalog.Truncate, view.Target); err != nil {
			return err
		}
	}
	switch view := x.definitions().View(found.ID); {
	case kindOf(x.definitions(), found) != sql.MaterializedViewObject:
		return sqlerr.New(sqlerr.FeatureNotSupported, "%q is not a materialized view", found.Name)
	case view.Kind == catalog.Trigger && st.NoData:
		return sqlerr.Unsupported("WITH NO DATA for a materialized view that inserts feed").WithHint("TRUNCATE empties it.")
	case view.Kind == catalog.Trigger:
		return x.rebuild(view)
	case view.Kind == catalog.Refreshable && !st.NoData:
		_, err := x.refreshNow(view)
		return err
	case view.Kind == catalog.Refreshable:
		if err := x.txn.Truncate(view.Target); err != nil {
			return err
		}
	}
	// That is all for an exact view, which never goes stale.
	if err := x.setUnpopulated(found.ID, st.NoData); err != nil || !st.NoData {
		return err
	}
	return x.checkTriggers(found.ID)
}

func (x *execution) setUnpopulated(id catalog.ID, unpopulated bool) error {
	if x.definitions().View(id).Unpopulated == unpopulated {
		return nil
	}
	d := draftOf(x.definitions(), id)
	d.view.Unpopulated = unpopulated
	return x.apply(d.change())
}

// refreshNow refreshes a view in the statement's transaction, once no other run of it is under way.
func (x *execution) refreshNow(view *catalog.View) (rows int64, err error) {
	x.close()
	ctx, run, end, err := x.engine.scheduler.Claim(x.ctx, view.ID)
	if err != nil {
		return 0, err
	}
	defer func() { end(err) }()
	defer sqlerr.Recover(&err)
	if x.definitions().View(view.ID) != view {
		return 0, sqlerr.New(sqlerr.SerializationFailure, "materialized view %q was changed while its refresh waited", view.Name)
	}
	defer x.reportProgress(view)()
	return x.runRefresh(ctx, view, run)
}

func (x *execution) runRefresh(ctx context.Context, view *catalog.View, run *schedule.Run) (int64, error) {
	run.Meter.Store(&x.process.Meter)
	relations := x.relations()
	rows, err := x.engine.writer.Refresh(ctx, x.job(view), relations, x.storage)
	if err != nil {
		return 0, err
	}
	run.Written.Store(rows)
	x.refreshed = append(x.refreshed, view.ID)
	if err := x.txn.Refreshed(view, table.Refresh{Started: run.Started, Ended: time.Now(), Due: run.Due}); err != nil {
		return 0, err
	}
	return rows, x.setUnpopulated(view.ID, false)
}

// checkSoleReplacer refuses a view whose refreshes would erase another's.
func checkSoleReplacer(cat *catalog.Snapshot, view *catalog.View) error {
	replaces := func(v *catalog.View) bool { return v.Target == view.Target && v.Schedule != nil && !v.Schedule.Append }
	for _, other := range cat.Dependents(view.Target) {
		if other.ID != view.ID && replaces(other) && replaces(view) {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "materialized view %q already replaces the rows of %q", other.Name, cat.Name(view.Target)).
				WithHint("Use APPEND, or one view with UNION ALL.")
		}
	}
	return nil
}

// refreshOnSchedule does a run in a session of its own, where it can be seen and killed as any statement can.
func (e *Engine) refreshOnSchedule(ctx context.Context, run *schedule.Run) error {
	needed, end, err := e.takeTurn(ctx, run)
	if !needed {
		return err
	}
	defer end()
	cat := e.store.Catalog()
	s, err := e.serverSession(cat.RoleName(cat.Access(run.View).Owner), "pgch refresh")
	if err != nil {
		return err
	}
	defer s.Close()
	s.scheduled = run
	tree := &sql.Refresh{Name: sql.TableName{Schema: cat.SchemaOf(run.View), Name: cat.Name(run.View)}}
	_, err = s.Execute(ctx, newStatement([]sql.Statement{tree}, 0, sql.Format(tree), false, nil), nil, noClient{}, true)
	return err
}

// controlViews runs the SYSTEM statements about refreshable views.
func (x *execution) controlViews(st *sql.System) error {
	scheduler := x.engine.scheduler
	act := map[sql.SystemCommand]func(catalog.ID) error{
		sql.RefreshView: scheduler.Request, sql.CancelView: scheduler.Cancel,
		sql.StopView: scheduler.Stop, sql.StopViews: scheduler.Stop,
		sql.PauseView: scheduler.Pause, sql.PauseViews: scheduler.Pause,
		sql.StartView: scheduler.Start, sql.StartViews: scheduler.Start,
		sql.WaitView: func(id catalog.ID) error { return scheduler.Wait(x.ctx, id) },
	}[st.Command]
	if st.Name == nil {
		for id := range scheduler.Statuses() {
			_ = act(id) // it fails only for a view that has just been dropped
		}
		return nil
	}
	view, err := x.findRefreshable(*st.Name)
	if err != nil {
		return err
	}
	// The scheduler cannot see what a transaction has written, so that refreshes for itself.
	switch {
	case x.txn != nil && st.Command == sql.RefreshView:
		_, err := x.refreshNow(view)
		return err
	case st.Command == sql.WaitView && (x.isNew(view) || slices.Contains(x.refreshed, view.ID)):
		return x.refreshFirst(view)
	}
	return act(view.ID)
}

func (x *execution) isNew(view *catalog.View) bool {
	return x.txn != nil && x.engine.store.Catalog().View(view.ID) == nil
}

// refreshFirst does the refresh that a view which the transaction has created would get at its commit.
func (x *execution) refreshFirst(view *catalog.View) error {
	if !x.isNew(view) || slices.Contains(x.refreshed, view.ID) || !view.Schedule.Since.IsZero() {
		return nil
	}
	for _, id := range view.Schedule.DependsOn {
		if err := x.refreshFirst(x.definitions().View(id)); err != nil {
			return err
		}
	}
	_, err := x.refreshNow(view)
	return err
}
