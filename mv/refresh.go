package mv

import (
	"context"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// Job is a statement that runs a view's query over whole tables.
type Job struct {
	Env  *fn.Env
	Txn  *table.Txn
	View *catalog.View
	// Workers is as in LoadOptions. Meter counts what is read.
	Workers int
	Meter   *vexec.Meter
	Spill   vexec.Spilling
}

// runFunc runs a plan, and lends emit each batch of its result.
type runFunc = func(plan vexec.Node, emit func(*column.Batch) error) error

// runner returns what runs the job's plans over some tables.
func (j Job) runner(ctx context.Context, storage vexec.Storage) runFunc {
	return func(plan vexec.Node, emit func(*column.Batch) error) error {
		return vexec.Compile(plan).Run(ctx, &vexec.Env{Storage: storage, Workers: j.Workers, Meter: j.Meter, Spill: j.Spill}, emit)
	}
}

// Refresh puts a refreshable view's result in its target, and counts the rows.
// relations describe the transaction's latest snapshot, which storage reads.
func (w *Writer) Refresh(ctx context.Context, job Job, relations Relations, storage vexec.Storage) (rows int64, err error) {
	view, run := job.View, job.runner(ctx, storage)
	defer w.measure(job, time.Now(), &rows, &err)
	env, plan, err := planRefresh(relations, job.Env, view, run)
	if err != nil {
		return 0, err
	}
	if !view.Schedule.Append {
		if err := job.Txn.Truncate(view.Target); err != nil {
			return 0, err
		}
	}
	return w.fill(ctx, LoadOptions{
		Env: env, Txn: job.Txn, Snapshot: relations.Sizes, Table: relations.Catalog.Table(view.Target), Workers: job.Workers,
		Inputs: viewInputs(plan.Fields, relations.Catalog.Filled(view)), Silent: !view.Schedule.Append,
	}, plan.Root, run)
}

// measure is deferred by a job that runs its query once.
func (w *Writer) measure(job Job, started time.Time, rows *int64, err *error) {
	if *err != nil {
		*err = blame(job.View, *err)
	}
	stats := w.Stats(job.View.ID)
	stats.ran(started, job.Meter.Rows.Load(), *err)
	stats.RowsOut.Add(*rows)
}

// fill loads the rows of a plan.
func (w *Writer) fill(ctx context.Context, options LoadOptions, plan vexec.Node, run runFunc) (int64, error) {
	load, err := w.Load(ctx, options)
	if err != nil {
		return 0, err
	}
	// Even after a panic the workers must have ended before the transaction does.
	return load.Finish(func() (err error) {
		defer sqlerr.Recover(&err)
		return run(plan, load.Add)
	}())
}

// planRefresh plans a refreshable view's query under the settings that it was written in.
func planRefresh(relations Relations, caller *fn.Env, view *catalog.View, run runFunc) (*fn.Env, *planner.Plan, error) {
	env, query, err := openView(caller, view)
	if err != nil {
		return nil, nil, err
	}
	plan, err := planner.Query(&planner.Context{Catalog: relations.inside(view), Env: env, Run: run}, query)
	return env, plan, err
}

// DefineRefreshable completes and checks a refreshable view, which a Recorder
// has finished, as Define does a trigger. The plan need not describe its Columns.
func DefineRefreshable(env *fn.Env, view *catalog.View, plan *planner.TriggerPlan, target *catalog.Table) (*catalog.Table, error) {
	positions, err := connect(env, view, plan.Fields, target)
	if err != nil || plan.Columns == nil {
		return target, err
	}
	return withRules(target, plan, positions)
}

// CheckRefreshable makes sure that a view still works after a change to what it needs.
func CheckRefreshable(relations Relations, caller *fn.Env, view *catalog.View) error {
	relations.Unread = true
	env, plan, err := planRefresh(relations, caller, view, nil)
	if err != nil {
		return err
	}
	return checkFilling(env, plan.Fields, relations.Catalog.Table(view.Target), relations.Catalog.Filled(view))
}
