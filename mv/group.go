package mv

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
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
// inserts into one table queue while another commits. One of them then
// leads: it runs the views once over all their rows, and commits once.
//
// It fails with SerializationFailure, having stored nothing, if it loses a race with DDL.
func (w *Writer) Commit(ctx context.Context, env *fn.Env, def *catalog.Table, block *column.Batch) error {
	// A follower waits for as long as its leader does, so it could not keep a timeout of its own.
	if block.Len <= maxGroupedRows && !table.HasLockTimeout(ctx) {
		if r := w.commitInGroup(ctx, env, def, block); r.verdict == settled {
			return r.err
		}
	}
	return w.commitTogether(ctx, env, def, block, nil).err
}

func (w *Writer) commitInGroup(ctx context.Context, env *fn.Env, def *catalog.Table, block *column.Batch) reply {
	home := w.currentHome(def.ID)
	if home.solitary.Load() {
		return reply{verdict: alone}
	}
	followers, r := home.queue.join(ctx, request{def: def, block: block})
	if r.verdict != lead {
		return r
	}
	began := time.Now()
	r = w.commitTogether(ctx, env, def, block, followers)
	passed := home.queue.leave(1+len(followers), time.Since(began))
	for _, follower := range followers {
		follower.reply <- r
	}
	if passed {
		runtime.Gosched() // the next group should start before this one's replies are sent
	}
	return r
}

func (w *Writer) currentHome(id catalog.ID) *pipelines {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pipelinesOf(w.store.Catalog(), id)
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
