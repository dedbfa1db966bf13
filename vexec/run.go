package vexec

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// operator is a compiled Node.
type operator interface {
	// run pushes the operator's whole output into emit. It is called by one
	// goroutine at a time, and returns after every call of emit has.
	run(r *run, want ordering, emit sink) error
}

// sink takes a batch of 1 to BlockRows rows, which it may neither change nor
// keep. Different workers, numbered from 0, call it at the same time.
type sink func(worker int, b *column.Batch) error

// ordering is how much a consumer cares about the order of rows. A Sort always
// keeps its own.
type ordering uint8

const (
	anyOrder ordering = iota
	// naturalOrder keeps the order of sources that users expect to have one,
	// such as numbers() and VALUES, and lets tables be read in parallel.
	naturalOrder
	// storedOrder reads tables serially as well, so that pages of an unsorted
	// result fit together.
	storedOrder
)

// minParallelRows is the least work worth waking another core for.
const minParallelRows = 4 * column.BlockRows

// run is the state of one execution of a program.
type run struct {
	ctx     context.Context
	env     *Env
	workers int
	// account is the meter's, or else the context's. It may be nil.
	account *budget.Account
	// sourceRows is about how many rows the source that is now pushing holds.
	// Consumers size their tables by it.
	sourceRows int

	// sweeps is nil if there is one worker.
	sweeps *expr.Sweeps

	buffers     map[int]*buffer
	bufferReads int
	// recursion is the buffer of the innermost Recursive that is running.
	recursion *buffer
}

func (p *Program) run(ctx context.Context, env *Env, emit func(*column.Batch) error) error {
	r := &run{ctx: ctx, env: env, workers: env.Workers}
	if r.workers <= 0 {
		r.workers = runtime.GOMAXPROCS(0)
	}
	if r.workers > 1 {
		r.sweeps = new(expr.Sweeps)
	}
	if env.Meter != nil {
		r.account = &env.Meter.Account
	} else {
		r.account = budget.From(ctx)
	}
	r.account.Working(1)
	defer r.account.Working(-1)
	var mu sync.Mutex
	return p.root.run(r, naturalOrder, func(_ int, b *column.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		// A run with no meter, such as a trigger's, has no client.
		if env.Meter != nil {
			r.account.Delivering(1)
			defer r.account.Delivering(-1)
		}
		return emit(b)
	})
}

// proceed comes before each batch of a long loop. It lets other statements have the core, and
// fails if this one has been cancelled, or has to make room.
func (r *run) proceed() error {
	if err := r.account.Proceed(); err != nil {
		return err
	}
	return r.ctx.Err()
}

// enlist makes an evaluator stop within a slow batch if r is cancelled, and share its work on dictionaries.
func (r *run) enlist(evaluator *expr.Evaluator) {
	evaluator.Heed(r.ctx)
	evaluator.Share(r.sweeps)
}

// workersFor returns how many workers should share a job over some rows.
func (r *run) workersFor(rows int) int { return min(r.workers, 1+rows/minParallelRows) }

// parallel runs work on each of some workers, the first on this goroutine, and
// returns the first failure. It calls stop at a failure, to end the others early.
// A worker must end only when no work is left to begin: one that has not woken by then is not waited for.
func (r *run) parallel(workers int, stop func(), work func(worker int) error) error {
	if workers <= 1 {
		return work(0)
	}
	var (
		group sync.WaitGroup
		once  sync.Once
		first error
	)
	r.account.Working(workers - 1)
	defer r.account.Working(1)
	guarded := func(worker int) {
		var err error
		defer func() {
			r.account.Working(-1)
			if err != nil {
				once.Do(func() { first = err; stop() })
			}
		}()
		defer sqlerr.Recover(&err)
		err = work(worker)
	}
	var woken atomic.Int32
	group.Add(workers - 1)
	for range workers - 1 {
		go func() {
			if worker := int(woken.Add(1)); worker < workers {
				defer group.Done()
				guarded(worker)
			}
		}()
	}
	guarded(0)
	asleep := workers - 1 - int(woken.Swap(int32(workers)))
	group.Add(-asleep)
	r.account.Working(-asleep)
	group.Wait()
	return first
}

// forEach shares numbered tasks among workers. One worker takes them in order.
func (r *run) forEach(workers, tasks int, do func(worker, task int) error) error {
	var next atomic.Int64
	stop := func() { next.Store(int64(tasks)) }
	return r.parallel(min(workers, tasks), stop, func(worker int) error {
		for {
			task := int(next.Add(1)) - 1
			if task >= tasks {
				return nil
			}
			if err := r.proceed(); err != nil {
				return err
			}
			if err := do(worker, task); err != nil {
				return err
			}
		}
	})
}

// forBlocks is forEach over rows cut into batches.
func (r *run) forBlocks(workers, rows int, do func(worker, lo, hi int) error) error {
	if rows > 0 && rows <= column.BlockRows {
		return do(0, 0, rows)
	}
	return r.forEach(workers, (rows+column.BlockRows-1)/column.BlockRows, func(worker, block int) error {
		return do(worker, block*column.BlockRows, min(rows, (block+1)*column.BlockRows))
	})
}

// perWorker holds an operator's private state for each worker, made on first
// use and kept from run to run.
type perWorker[T any] struct {
	states []*T
	create func() *T
}

// reserve must be called before the workers start.
func (p *perWorker[T]) reserve(r *run) {
	for len(p.states) < r.workers {
		p.states = append(p.states, nil)
	}
}

func (p *perWorker[T]) of(worker int) *T {
	if p.states[worker] == nil {
		if p.create != nil {
			p.states[worker] = p.create()
		} else {
			p.states[worker] = new(T)
		}
	}
	return p.states[worker]
}

// each yields the states that exist.
func (p *perWorker[T]) each(yield func(*T) bool) {
	for _, state := range p.states {
		if state != nil && !yield(state) {
			return
		}
	}
}

// projection evaluates a list of expressions into a batch.
type projection struct {
	evaluators []*expr.Evaluator
	out        column.Batch
}

func newProjection(exprs []expr.Expr) *projection {
	p := &projection{out: column.Batch{Cols: make([]*column.Vector, len(exprs))}}
	for _, e := range exprs {
		p.evaluators = append(p.evaluators, expr.NewEvaluator(e))
	}
	return p
}

// during returns p, enlisted in r. It must come before every eval, or none.
func (p *projection) during(r *run) *projection {
	for _, evaluator := range p.evaluators {
		r.enlist(evaluator)
	}
	return p
}

func (p *projection) eval(b *column.Batch) (_ *column.Batch, err error) {
	for i, evaluator := range p.evaluators {
		if p.out.Cols[i], err = evaluator.Eval(b); err != nil {
			return nil, err
		}
	}
	p.out.Len = b.Len
	return &p.out, nil
}

func typesOf(exprs []expr.Expr) []*column.Type {
	types := make([]*column.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type()
	}
	return types
}

// countUp returns buf resized to hold first, first+1, and so on.
func countUp(buf []uint32, first, n int) []uint32 {
	buf = column.Resize(buf, n)
	for i := range buf {
		buf[i] = uint32(first + i)
	}
	return buf
}

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
