package mv

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/fn"
)

// LoadOptions says where the rows of a Load go.
type LoadOptions struct {
	Env *fn.Env
	Txn *table.Txn
	// Snapshot is the one that Txn gave last. The caller holds it until Finish returns.
	Snapshot *table.Snapshot
	Table    *catalog.Table
	Inputs   []Input
	// Workers is how many blocks are in flight at most. 0 means one per core, and some to take over while others sync.
	Workers int
	// Silent stores the rows without firing the table's views.
	Silent bool
	// Keep holds on to the whole rows for Kept.
	Keep bool

	// replayed, if set, is the only view to run, over rows that are stored already and come with these columns.
	replayed catalog.ID
	columns  []int
}

// Load inserts a stream of rows, working on several blocks at once. They keep
// their order. Its methods are called one at a time, and Finish last.
type Load struct {
	LoadOptions
	ctx    context.Context
	writer *Writer
	// account pays for the blocks. gathered is what it holds for the one that is still coming in.
	account    *budget.Account
	gathered   int64
	blockBytes int
	// copiesKept is how many copies of each block stay in memory to the end of the statement.
	copiesKept int

	idle    chan *loadWorker
	running sync.WaitGroup
	pending order.Pile
	// filled, for a table with an identity, is closed once the latest block has drawn its values.
	filled chan struct{}

	mu       sync.Mutex
	rows     []int           // of each block
	kept     []*column.Batch // likewise
	err      error           // of the earliest block that has failed
	errBlock int
}

// loadWorker is the state that one block at a time works with. It is made on first use.
type loadWorker struct {
	filler   *Filler
	pipeline *pipeline
}

// Load starts a bulk insert. It fails at once if the inputs cannot fill the table.
func (w *Writer) Load(ctx context.Context, options LoadOptions) (*Load, error) {
	err := w.replayMissed(statement{ctx: ctx, caller: options.Env, txn: options.Txn, snapshot: options.Snapshot})
	var filler *Filler
	if err == nil && options.replayed == 0 {
		filler, err = w.NewFiller(options.Env, options.Table, options.Inputs)
	}
	if err != nil {
		return nil, err
	}
	if options.Workers == 0 {
		cores := runtime.GOMAXPROCS(0)
		options.Workers = cores + max(1, cores/4)
	}
	l := &Load{LoadOptions: options, ctx: ctx, writer: w, account: budget.From(ctx), blockBytes: blockBytes(ctx), idle: make(chan *loadWorker, options.Workers)}
	if options.Keep {
		l.copiesKept++
	}
	if options.Silent && options.Txn.Gathers(options.Table.ID) {
		l.copiesKept += 3
	}
	l.idle <- &loadWorker{filler: filler}
	for range options.Workers - 1 {
		l.idle <- new(loadWorker)
	}
	return l, nil
}

// Add takes a copy of a batch of the inputs. Its error is for Finish to explain.
func (l *Load) Add(b *column.Batch) error {
	if b.Len > 1 && order.Size(b) > l.blockBytes {
		var half column.Batch
		half.Borrow(b, 0, b.Len/2)
		if err := l.Add(&half); err != nil {
			return err
		}
		half.Borrow(b, b.Len/2, b.Len)
		return l.Add(&half)
	}
	before := l.pending.Bytes
	l.pending.Add(b)
	if err := l.gather(l.pending.Bytes - before); err != nil || !fillsBlock(l.ctx, &l.pending, loadRows) {
		return err
	}
	return l.flush()
}

func (l *Load) gather(bytes int) error {
	err := l.account.Grow(l.ctx, int64(bytes))
	if err == nil {
		l.gathered += int64(bytes)
	}
	return err
}

// Text returns a reader of the text that blocks for GoParsing are made of, which pays for what it
// reads, and the size at which to cut them.
func (l *Load) Text(source io.Reader) (_ io.Reader, cutAt int) {
	return paidReader{l, source}, l.blockBytes
}

// GoParsing is Go for a block of so many values, whose text came through Text.
// It calls release once it has no more use for what parse has returned.
func (l *Load) GoParsing(values int, parse func() (*column.Batch, error), release func()) error {
	const valueBytes = 4 // beside its text, before workFactor
	if err := l.gather(valueBytes * values); err != nil {
		return err
	}
	return l.start(parse, release)
}

type paidReader struct {
	load   *Load
	source io.Reader
}

func (r paidReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if refusal := r.load.gather(n); refusal != nil {
		return n, refusal
	}
	return n, err
}

// workFactor is about how many times its own size a block takes while it is parsed, sorted and encoded.
const workFactor = 5

// nextWorker waits for a free worker, and pays for the work on the block that has been
// gathered. With too little memory for that, it first waits for other blocks to end.
func (l *Load) nextWorker() (_ *loadWorker, paid int64, err error) {
	// The plan that feeds the load is waiting for work to end, and not for a client.
	l.account.Delivering(-1)
	defer l.account.Delivering(1)
	worker, more := <-l.idle, (workFactor-1)*l.gathered
	var waitedFor []*loadWorker
	for more > 0 && !l.account.TryGrow(l.ctx, more) {
		if len(waitedFor) == l.Workers-1 {
			err = l.account.Grow(l.ctx, more)
			break
		}
		waitedFor = append(waitedFor, <-l.idle)
	}
	for _, other := range waitedFor {
		l.idle <- other
	}
	if err != nil {
		l.idle <- worker
		return nil, 0, err
	}
	paid, l.gathered = l.gathered+more, 0
	return worker, paid, nil
}

func (l *Load) flush() error {
	rows := l.pending
	if rows.Rows == 0 {
		return nil
	}
	l.pending = order.Pile{}
	return l.Go(func() (*column.Batch, error) { return rows.Take(), nil })
}

// Go waits for a free worker, which then calls produce for the next block of the
// inputs and inserts it. Its error is for Finish to explain.
func (l *Load) Go(produce func() (*column.Batch, error)) error { return l.start(produce, func() {}) }

func (l *Load) start(produce func() (*column.Batch, error), release func()) error {
	if err := cmp.Or(l.ctx.Err(), l.account.Proceed()); err != nil {
		return err
	}
	worker, paid, err := l.nextWorker()
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		l.account.Shrink(paid)
		l.idle <- worker
		return l.err
	}
	block, place := len(l.rows), l.Txn.NextOrder()
	l.rows, l.kept = append(l.rows, 0), append(l.kept, nil)
	turn := l.nextTurn()
	l.running.Go(func() {
		l.account.Working(1)
		whole, err := l.insert(worker, produce, place, turn)
		l.account.Working(-1)
		l.Txn.EndOrder(place)
		if l.account.Shrink(paid); err == nil && whole != nil && l.copiesKept > 0 {
			err = l.account.Grow(l.ctx, int64(l.copiesKept*order.Size(whole)))
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if whole != nil {
			if l.rows[block] = whole.Len; l.Keep {
				l.kept[block] = whole.Clone()
			}
		}
		if err != nil && (l.err == nil || block < l.errBlock) {
			l.err, l.errBlock = err, block
		}
		release()
		l.idle <- worker
	})
	return nil
}

// turn lets blocks draw identities in their order, though they are read and stored in parallel.
type turn struct{ after, done chan struct{} }

func (l *Load) nextTurn() (t turn) {
	if hasIdentity(l.Table) && l.replayed == 0 {
		t = turn{l.filled, make(chan struct{})}
		l.filled = t.done
	}
	return t
}

func (t *turn) wait() {
	if t.after != nil {
		<-t.after
	}
}

func (t *turn) end() {
	if t.done != nil {
		t.wait()
		close(t.done)
		t.done = nil
	}
}

// insert returns the whole rows, if there are any, valid until the worker's next block.
func (l *Load) insert(worker *loadWorker, produce func() (*column.Batch, error), place uint64, turn turn) (_ *column.Batch, err error) {
	defer sqlerr.Recover(&err)
	defer turn.end()
	given, err := produce()
	if err != nil || given.Len == 0 {
		return nil, err
	}
	if err := l.account.Proceed(); err != nil {
		return nil, err
	}
	if l.replayed != 0 {
		if err := l.ready(worker); err != nil {
			return nil, err
		}
		return given, worker.pipeline.replay(l.replayed, widen(l.Table, l.columns, given), place)
	}
	if worker.filler == nil {
		if worker.filler, err = l.writer.NewFiller(l.Env, l.Table, l.Inputs); err != nil {
			return nil, err
		}
	}
	turn.wait()
	block, err := worker.filler.Fill(given)
	if turn.end(); err != nil {
		return nil, err
	}
	if l.Silent {
		return block, l.Txn.Place(l.Table, block, place)
	}
	if err := l.ready(worker); err != nil {
		return nil, err
	}
	return block, worker.pipeline.insert(block, place)
}

// ready gives a worker its pipeline.
func (l *Load) ready(worker *loadWorker) (err error) {
	if worker.pipeline != nil {
		return nil
	}
	if worker.pipeline, err = l.writer.acquire(l.Snapshot.Catalog(), l.Table, l.Env); err == nil {
		worker.pipeline.begin(statement{ctx: l.ctx, caller: l.Env, txn: l.Txn, snapshot: l.Snapshot})
	}
	return err
}

// Kept returns, after Finish, the blocks of whole rows that Keep has held on to.
func (l *Load) Kept() []*column.Batch {
	return slices.DeleteFunc(l.kept, func(b *column.Batch) bool { return b == nil })
}

// Finish waits for all blocks and counts their rows. cause is what stopped the
// stream early, if anything did. The error returned is the one that comes first
// in the stream, and a *RowError counts rows from the stream's start.
func (l *Load) Finish(cause error) (rows int64, err error) {
	if cause == nil {
		cause = l.flush()
	}
	l.running.Wait()
	l.account.Shrink(l.gathered)
	if l.err != nil {
		if bad, ok := errors.AsType[*RowError](l.err); ok {
			bad.Row += sum(l.rows[:l.errBlock])
		}
		return 0, l.err
	}
	if cause != nil {
		return 0, cause
	}
	for range l.Workers {
		if worker := <-l.idle; worker.pipeline != nil {
			l.writer.release(worker.pipeline)
		}
	}
	return sum(l.rows), nil
}

func sum(counts []int) (total int64) {
	for _, n := range counts {
		total += int64(n)
	}
	return total
}
