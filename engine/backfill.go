package engine

import (
	"context"
	"sync"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// progressInterval is the time between the notices of a statement that fills a view.
const progressInterval = 2 * time.Second

func (x *execution) job(view *catalog.View) mv.Job {
	return mv.Job{Env: &x.env, Txn: x.txn, View: view, Workers: x.options.Threads, Meter: &x.process.Meter, Spill: x.spilling()}
}

func (x *execution) populate(view *catalog.View) error {
	defer x.reportProgress(view)()
	backfill, err := x.engine.writer.Populate(x.ctx, x.job(view))
	x.backfills = append(x.backfills, backfill)
	return err
}

func (x *execution) rebuild(view *catalog.View) error {
	defer x.reportProgress(view)()
	backfill, err := x.engine.writer.Rebuild(x.ctx, x.job(view), x.definitions())
	x.backfills = append(x.backfills, backfill)
	return err
}

// reportProgress tells the client how far a view has got, until stop. The statement must send nothing meanwhile.
func (x *execution) reportProgress(view *catalog.View) (stop func()) {
	x.engine.queries.Fill(&x.process.Process, view.Name)
	filled := func() { x.engine.queries.Fill(&x.process.Process, "") }
	if !x.options.Wants("notice") {
		return filled
	}
	stopped := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for meter := &x.process.Meter; ; {
			select {
			case <-stopped:
				return
			case <-time.After(progressInterval):
			}
			rows := meter.Rows.Load()
			x.notice("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "filling materialized view %q: read %d of %d rows",
				view.Name, rows, max(rows, meter.ExpectedRows.Load())))
		}
	})
	return func() {
		close(stopped)
		reporter.Wait()
		filled()
	}
}

// endBackfills closes all of the transaction's backfills but the first few.
func (s *Session) endBackfills(kept int) {
	for _, backfill := range s.backfills[kept:] {
		backfill.Close()
	}
	s.backfills = s.backfills[:kept]
}

// commitWithViews commits the storage transaction, which may first have to run some views.
func (s *Session) commitWithViews(ctx context.Context) error {
	if err := s.shutGate(ctx); err != nil {
		return err
	}
	var x *execution
	err := s.engine.writer.CommitAll(ctx, func() *fn.Env {
		if x == nil {
			x = s.newExecution(ctx, new(Statement), new(process))
		}
		return &x.env
	}, s.txn, s.backfills)
	if x != nil {
		x.close()
	}
	if len(s.refreshed) > 0 {
		s.engine.scheduler.Reload()
	} else {
		s.engine.scheduler.Sync()
	}
	return err
}
