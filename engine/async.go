package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sqlerr"
)

// Small inserts share commits in any case, so an asynchronous one that waits is an
// ordinary one. Only those that do not wait are queued.

const (
	defaultAsyncDelay = 200 * time.Millisecond
	// maxAsyncBytes bounds all the queued rows. The insert that passes it writes them.
	maxAsyncBytes = 10 << 20
)

// asyncQueue is rows that have been acknowledged but not yet written.
type asyncQueue struct {
	// flushing keeps a table's batches in order.
	flushing sync.Mutex

	mu      sync.Mutex
	batches []*asyncBatch
	bytes   int
	timer   *time.Timer
	due     time.Time
}

// asyncBatch is inserts that can share one run of a table's views.
type asyncBatch struct {
	def    *catalog.Table
	user   string
	blocks []*column.Batch
}

// commitValues stores the rows of an INSERT that is a whole transaction.
func (x *execution) commitValues(def *catalog.Table, block *column.Batch) error {
	e := x.engine
	if !x.options.On("async_insert") {
		return e.writer.Commit(x.ctx, &x.env, def, block)
	}
	if x.options.On("wait_for_async_insert") || catalog.IsTemporary(def.Schema) {
		started := time.Now()
		err := e.writer.Commit(x.ctx, &x.env, def, block)
		e.logFlush(def.Name, int64(block.Len), started, err)
		return err
	}
	delay := defaultAsyncDelay
	for _, name := range []string{"async_insert_busy_timeout_max_ms", "async_insert_busy_timeout_ms"} {
		if ms, err := strconv.ParseInt(x.options.Get(name), 10, 32); err == nil && ms > 0 {
			delay = time.Duration(ms) * time.Millisecond
		}
	}
	if e.async.add(def, x.user, block.Clone(), delay, e.flushAsyncInserts) {
		e.flushAsyncInserts()
	}
	return nil
}

// add queues a block, has flush called within delay, and reports whether the queue is full.
func (q *asyncQueue) add(def *catalog.Table, user string, block *column.Batch, delay time.Duration, flush func()) (full bool) {
	const vectorBytes = 200 // what a vector takes beside its values
	q.mu.Lock()
	defer q.mu.Unlock()
	var latest *asyncBatch
	for _, b := range slices.Backward(q.batches) {
		if b.def.ID == def.ID {
			latest = b
			break
		}
	}
	if latest == nil || latest.def != def || latest.user != user {
		latest = &asyncBatch{def: def, user: user}
		q.batches = append(q.batches, latest)
	}
	latest.blocks, q.bytes = append(latest.blocks, block), q.bytes+order.Size(block)+vectorBytes*len(block.Cols)
	if due := time.Now().Add(delay); q.timer == nil {
		q.timer, q.due = time.AfterFunc(delay, flush), due
	} else if due.Before(q.due) {
		q.timer.Reset(delay)
		q.due = due
	}
	return q.bytes >= maxAsyncBytes
}

func (q *asyncQueue) take() (batches []*asyncBatch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.timer != nil {
		q.timer.Stop()
	}
	batches, q.batches, q.bytes, q.timer = q.batches, nil, 0, nil
	return batches
}

// flushAsyncInserts returns once every insert queued so far is written, or its failure logged.
func (e *Engine) flushAsyncInserts() {
	e.async.flushing.Lock()
	defer e.async.flushing.Unlock()
	for _, batch := range e.async.take() {
		e.flushBlocks(batch, batch.blocks)
	}
}

// flushBlocks halves the blocks after a failure, so that one bad insert loses no other.
func (e *Engine) flushBlocks(batch *asyncBatch, blocks []*column.Batch) {
	started := time.Now()
	rows, err := e.loadBlocks(batch, blocks)
	for attempt := 1; err != nil && sqlerr.From(err).Code == sqlerr.SerializationFailure && attempt < maxAttempts; attempt++ {
		rows, err = e.loadBlocks(batch, blocks)
	}
	if errors.Is(err, kv.ErrInDoubt) { // they are in the table, and a second try would double them
		e.logFlush(batch.def.Name, rows, started, err)
		return
	}
	if half := len(blocks) / 2; err != nil && half > 0 && e.store.Catalog().Table(batch.def.ID) != nil {
		e.flushBlocks(batch, blocks[:half])
		e.flushBlocks(batch, blocks[half:])
		return
	}
	if e.logFlush(batch.def.Name, rows, started, err); err != nil {
		e.logger.Error("an asynchronous insert failed, and its rows are lost", "table", batch.def.Name, "error", err)
	}
}

// loadBlocks commits rows to their table, which may have been altered since.
func (e *Engine) loadBlocks(batch *asyncBatch, blocks []*column.Batch) (rows int64, err error) {
	defer sqlerr.Recover(&err)
	s, err := e.serverSession(batch.user, "pgch async insert") // the views may call what needs one, such as dictGet
	if err != nil {
		return 0, err
	}
	defer s.Close()
	ctx, txn := context.Background(), e.store.Begin()
	x := s.newExecution(ctx, new(Statement), new(process))
	defer x.close()
	defer txn.Rollback()
	snapshot := txn.Snapshot()
	defer snapshot.Release()
	to := destination{def: snapshot.Catalog().Table(batch.def.ID)}
	if to.def == nil {
		return 0, sqlerr.New(sqlerr.UndefinedTable, "table %q has been dropped", batch.def.Name)
	}
	to.positions = successorsOf(batch.def, to.def)
	load, err := e.writer.Load(ctx, mv.LoadOptions{Env: &x.env, Txn: txn, Snapshot: snapshot, Table: to.def, Inputs: to.inputs(batch.def.Fields()), Workers: 1})
	if err != nil {
		return 0, err
	}
	if rows, err = load.Finish(load.Go(func() (*column.Batch, error) { return order.Join(blocks), nil })); err != nil {
		return 0, err
	}
	return rows, txn.Commit(ctx)
}
