package mv

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

const (
	// smallBacklog is how many rows a backfill may leave for the moment when inserts wait.
	smallBacklog = 64 << 10
	// maxGroups is about as many groups as a backfill holds at once, if their parts may be stored apart.
	maxGroups = 2 << 20
	// spillInterval is how often a backfill looks at the memory that its tails hold.
	spillInterval = 100 * time.Millisecond
)

// Backfill gives a trigger view the rows that its sources have, each exactly
// once. It reads a snapshot, and follows what others commit after it. All of its
// work is its transaction's, so a failure or a crash leaves nothing.
type Backfill struct {
	writer *Writer
	job    Job
	tails  []*table.Tail
	// emptied are the tables that it fills anew.
	emptied []catalog.ID
}

// Populate adds what a view makes of its sources' rows to its target. The
// transaction must end by Writer.CommitAll, and the backfill be closed, even after an error.
func (w *Writer) Populate(ctx context.Context, job Job) (*Backfill, error) {
	b := &Backfill{writer: w, job: job}
	return b, b.run(ctx)
}

// Rebuild is Populate into an emptied target, and the emptied targets of all the
// views below. It refuses to empty a table whose rows it could not make again.
func (w *Writer) Rebuild(ctx context.Context, job Job, cat *catalog.Snapshot) (*Backfill, error) {
	b := &Backfill{writer: w, job: job}
	views := []*catalog.View{job.View}
	for i := 0; i < len(views); i++ {
		if target := views[i].Target; !slices.Contains(b.emptied, target) {
			b.emptied = append(b.emptied, target)
			for _, below := range cat.Triggers(target) {
				if !slices.Contains(views, below) {
					views = append(views, below)
				}
			}
		}
	}
	if reason := obstacle(cat, views, b.emptied); reason != nil {
		return b, reason.WithHint("Make a new view with POPULATE, or fill the target by INSERT ... SELECT.")
	}
	now := time.Now()
	for _, view := range views {
		if err := job.Txn.Truncate(view.Target); err != nil {
			return b, err
		}
		if err := job.Txn.Refreshed(view, table.Refresh{Started: now, Ended: now}); err != nil {
			return b, err
		}
	}
	return b, b.run(ctx)
}

// obstacle tells why running the first of some views again would not restore the tables that they fill.
func obstacle(cat *catalog.Snapshot, views []*catalog.View, emptied []catalog.ID) *sqlerr.Error {
	refuse := func(format string, args ...any) *sqlerr.Error {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot refresh materialized view %q: "+format, append([]any{views[0].Name}, args...)...)
	}
	for _, id := range views[0].Sources {
		if source := cat.Table(id); source.Engine == catalog.Null {
			return refuse("its source %q is a Null table, which keeps no rows", source.Name)
		} else if source.HasTTL() {
			return refuse("its source %q has a TTL, so the view may hold rows that the source has forgotten", source.Name)
		}
	}
	for i, view := range views {
		for _, other := range cat.Dependents(view.Target) {
			if other.Target == view.Target && !slices.Contains(views, other) {
				return refuse("view %q also fills %q", other.Name, cat.Name(view.Target))
			}
		}
		for _, id := range view.Sources {
			if i > 0 && !slices.Contains(emptied, id) {
				return refuse("view %q, which it feeds, also takes rows from %q", view.Name, cat.Name(id))
			}
		}
	}
	return nil
}

// Close stops following the sources.
func (b *Backfill) Close() {
	for _, tail := range b.tails {
		tail.Close()
	}
	b.tails = nil
}

func (b *Backfill) run(ctx context.Context) error {
	var snapshot *table.Snapshot
	snapshot, b.tails = b.job.Txn.Follow(b.job.View.Sources)
	defer snapshot.Release()
	if snapshot.Catalog().View(b.job.View.ID) != b.job.View {
		return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to %w", table.ErrCatalogChanged)
	}
	if err := b.whileSpilling(ctx, func(ctx context.Context) error { return b.scan(ctx, snapshot) }); err != nil {
		return err
	}
	return b.narrowGap(ctx, b.job.Env)
}

// whileSpilling does some work, and meanwhile keeps the tails' rows out of memory.
func (b *Backfill) whileSpilling(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		var err error
		defer func() { ended <- err }()
		defer sqlerr.Recover(&err)
		err = work(ctx)
	}()
	ticker := time.NewTicker(spillInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-ended:
			return err
		case <-ticker.C:
		}
		if err := b.spill(); err != nil {
			cancel()
			<-ended
			return err
		}
	}
}

func (b *Backfill) spill() (err error) {
	defer sqlerr.Recover(&err)
	for i := 0; i < len(b.tails) && err == nil; i++ {
		err = b.tails[i].Spill()
	}
	return err
}

// scan runs the view over a snapshot. It goes block by block, in bounded memory,
// unless the result would tell that from one run over all the rows, and that run can be afforded.
func (b *Backfill) scan(ctx context.Context, snapshot *table.Snapshot) error {
	st := statement{ctx: ctx, caller: b.job.Env, txn: b.job.Txn, snapshot: snapshot}
	cat, view := snapshot.Catalog(), b.job.View
	for _, id := range view.Sources {
		p, err := b.writer.acquire(cat, cat.Table(id), st.caller)
		if err != nil {
			return err
		}
		t := p.root.trigger(view.ID)
		divisible := t.plan.Shape == planner.PerRow || t.canGroup(nil, p.root.def) || t.mustDivide(snapshot)
		if b.writer.release(p); !divisible {
			return b.scanWhole(st)
		}
	}
	for _, id := range view.Sources {
		if _, err := b.writer.replay(st, b.job, cat.Table(id), vexec.Stored{Table: uint64(id)}, view.ID); err != nil {
			return err
		}
	}
	return nil
}

// mustDivide reports whether a view may make too many groups of its source's rows, and has
// a target that loses nothing if a group comes in several rows, as later inserts' will.
func (t *trigger) mustDivide(sizes *table.Snapshot) bool {
	if engine := t.target.def.Engine; t.plan.Shape != planner.PerGroup || engine.HasFinal() && !engine.MergesRows() {
		return false
	}
	rows, groups := float64(sizes.Rows(t.source)), 1.0
	for _, output := range t.plan.Columns {
		for _, position := range output.Reads {
			if output.Role == planner.Key {
				groups *= cmp.Or(float64(sizes.Distinct(t.source, position)), rows)
			}
		}
	}
	return min(rows, groups) > maxGroups
}

func (b *Backfill) scanWhole(st statement) (err error) {
	var rows int64
	defer b.writer.measure(b.job, time.Now(), &rows, &err)
	cat, view, run := st.snapshot.Catalog(), b.job.View, b.job.runner(st.ctx, st.snapshot)
	env, query, err := openView(st.caller, view)
	if err != nil {
		return err
	}
	target, positions := cat.Table(view.Target), cat.Filled(view)
	extremes := extremeOutputs(target, positions)
	plan, err := planner.Backfill(&planner.Context{Catalog: Relations{Catalog: cat, Sizes: st.snapshot}.inside(view), Env: env, Run: run}, query, extremes...)
	if err != nil {
		return err
	}
	rows, err = b.writer.fill(st.ctx, LoadOptions{
		Env: env, Txn: st.txn, Snapshot: st.snapshot, Table: target, Inputs: triggerInputs(plan, positions, extremes), Workers: b.job.Workers,
	}, plan.Root, run)
	return err
}

// narrowGap catches up, while inserts go on, until little is left or it no longer gains on them.
func (b *Backfill) narrowGap(ctx context.Context, env *fn.Env) error {
	for before := int64(math.MaxInt64); ; {
		rows, err := b.catchUp(ctx, env)
		if err != nil || rows <= smallBacklog || rows >= before {
			return err
		}
		before = rows
	}
}

// catchUp runs the view over what the tails hold, and counts those rows.
func (b *Backfill) catchUp(ctx context.Context, env *fn.Env) (total int64, err error) {
	for _, tail := range b.tails {
		rows, err := b.replayTail(ctx, env, tail)
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

func (b *Backfill) replayTail(ctx context.Context, env *fn.Env, tail *table.Tail) (int64, error) {
	rows, err := tail.Take()
	defer rows.Release()
	if err != nil || rows.Empty() {
		return 0, err
	}
	snapshot := b.job.Txn.Snapshot()
	defer snapshot.Release()
	st := statement{ctx: ctx, caller: env, txn: b.job.Txn, snapshot: snapshot}
	return b.writer.replay(st, b.job, tail.Table(), arrivals{rows}, b.job.View.ID)
}

// arrivals lets a scan read inserted rows.
type arrivals struct{ rows table.Arrivals }

func (a arrivals) Segments(_ *vexec.Env, columns []int) ([]column.SegmentOpener, error) {
	return a.rows.Segments(columns)
}

// replay runs a view, if it still reads a table, over rows of that table which are stored already.
func (w *Writer) replay(st statement, job Job, source *catalog.Table, rows vexec.Relation, view catalog.ID) (int64, error) {
	cat := st.snapshot.Catalog()
	if !slices.Contains(cat.Triggers(source.ID), cat.View(view)) {
		return 0, nil
	}
	p, err := w.acquire(cat, source, st.caller)
	if err != nil {
		return 0, err
	}
	scan := &vexec.Scan{From: rows, Columns: p.root.trigger(view).plan.Inputs}
	w.release(p)
	for _, position := range scan.Columns {
		scan.Types, scan.Outputs = append(scan.Types, source.Columns[position].Type), scan.Outputs+1
	}
	options := LoadOptions{Env: st.caller, Txn: st.txn, Snapshot: st.snapshot, Table: source, Workers: job.Workers, replayed: view, columns: scan.Columns}
	job.Workers = 1 // one reader keeps the rows in order, and the view is the greater part of the work
	return w.fill(st.ctx, options, scan, job.runner(st.ctx, st.snapshot))
}

// widen puts some columns of a table in their places. The others, which nothing reads, hold NULL.
func widen(def *catalog.Table, columns []int, given *column.Batch) *column.Batch {
	whole := &column.Batch{Cols: make([]*column.Vector, len(def.Columns)), Len: given.Len}
	for position, c := range def.Columns {
		if i := slices.Index(columns, position); i >= 0 {
			whole.Cols[position] = given.Cols[i]
		} else {
			whole.Cols[position] = new(column.Vector)
			whole.Cols[position].MakeConst(column.ConstNull(c.Type), 0, given.Len)
		}
	}
	return whole
}
