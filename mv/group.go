package mv

import (
	"context"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// maxGroupedRows is the largest insert that joins a group. Above it the views'
// fixed costs no longer matter, and using the caller's own core does.
const maxGroupedRows = 128

// request is an insert that waits for a leader.
type request struct {
	def   *catalog.Table
	block *column.Batch
	reply chan reply
}

type reply struct {
	verdict verdict
	err     error
}

type verdict uint8

const (
	settled verdict = iota // err is the insert's outcome
	alone                  // nothing was stored: try again without the others
	lead                   // take the queue
)

// Commit stores a block, as Insert does, in a transaction of its own. Small
// inserts into one table queue while another commits. The first of them then
// leads: it runs the views once over all their rows, and commits once.
//
// It fails with SerializationFailure, having stored nothing, if it loses a race with DDL.
func (w *Writer) Commit(ctx context.Context, env *fn.Env, def *catalog.Table, block *column.Batch) error {
	if block.Len <= maxGroupedRows {
		if r := w.commitInGroup(ctx, env, def, block); r.verdict == settled {
			return r.err
		}
	}
	return w.commitTogether(ctx, env, def, block, nil).err
}

func (w *Writer) commitInGroup(ctx context.Context, env *fn.Env, def *catalog.Table, block *column.Batch) (r reply) {
	var queued *request
	w.mu.Lock()
	if home := w.compiled[def.ID]; home != nil && home.solitary.Load() && home.catalog == w.store.Catalog() {
		w.mu.Unlock()
		return reply{verdict: alone}
	}
	queue, led := w.queues[def.ID]
	if led {
		queued = &request{def: def, block: block, reply: make(chan reply, 1)}
		queue = append(queue, queued)
	}
	w.queues[def.ID] = queue
	w.mu.Unlock()

	var followers []*request
	if led {
		if r = w.await(ctx, queued); r.verdict != lead {
			return r
		}
		w.mu.Lock()
		followers, w.queues[def.ID] = w.queues[def.ID], nil
		w.mu.Unlock()
	}
	r = w.commitTogether(ctx, env, def, block, followers)
	// The scheduler runs the goroutine woken last first, and the next group should start soonest.
	for _, follower := range followers {
		follower.reply <- r
	}
	w.passLead(def.ID)
	return r
}

// await waits for a reply. A cancelled request leaves the queue, unless a leader has taken it already.
func (w *Writer) await(ctx context.Context, r *request) reply {
	select {
	case answer := <-r.reply:
		return answer
	case <-ctx.Done():
	}
	w.mu.Lock()
	queue := w.queues[r.def.ID]
	i := slices.Index(queue, r)
	if i >= 0 {
		w.queues[r.def.ID] = slices.Delete(queue, i, i+1)
	}
	w.mu.Unlock()
	if i >= 0 {
		return reply{err: ctx.Err()}
	}
	return <-r.reply
}

func (w *Writer) passLead(id catalog.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if queue := w.queues[id]; len(queue) > 0 {
		queue[0].reply <- reply{verdict: lead}
		w.queues[id] = queue[1:]
	} else {
		delete(w.queues, id)
	}
}

// commitTogether commits a block and those of its followers. A failure that may
// be one member's fault, or the leader's cancellation, sends each to try alone.
func (w *Writer) commitTogether(ctx context.Context, env *fn.Env, def *catalog.Table, block *column.Batch, followers []*request) (r reply) {
	defer sqlerr.Recover(&r.err)
	failed := func(err error) reply {
		if len(followers) > 0 {
			return reply{verdict: alone}
		}
		return reply{err: err}
	}
	txn := w.store.Begin()
	defer txn.Rollback()
	p, err := w.open(ctx, env, txn, def)
	if err != nil {
		return failed(err)
	}
	if len(followers) > 0 {
		if p.home.solitary.Load() || slices.ContainsFunc(followers, func(f *request) bool { return f.def != def }) {
			w.abandon(p)
			return reply{verdict: alone}
		}
		block = p.join(block, followers)
	}
	if err := w.finish(p, block); err != nil {
		return failed(err)
	}
	if err = txn.Commit(ctx); err != nil && ctx.Err() != nil && sqlerr.From(err).Code == sqlerr.QueryCanceled {
		return failed(err)
	}
	return reply{err: err}
}

// abandon gives up a pipeline that came from open, without using it.
func (w *Writer) abandon(p *pipeline) {
	if p.snapshot != nil {
		p.snapshot.Release()
	}
	w.release(p)
}

// join returns a group's rows as one block, valid until the next join.
func (p *pipeline) join(first *column.Batch, followers []*request) *column.Batch {
	if p.group == nil {
		p.group = column.NewBatch(p.root.def.Types())
	}
	p.group.Reset()
	p.group.Append(first)
	for _, follower := range followers {
		p.group.Append(follower.block)
	}
	return p.group
}
