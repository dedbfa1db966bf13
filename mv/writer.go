// Package mv is the way rows get into tables: it fills in their defaults, checks
// and stores them, and runs each materialized view over them as an insert trigger.
//
// A block goes to its table and then through the table's views, in order of
// name and depth first, into their targets. All of it happens in one
// transaction, so a source and its views commit together or not at all. A view
// reads every other table from the statement's snapshot.
//
// There are three ways in. Insert adds one block to a transaction, on the
// caller's goroutine. Load spreads many blocks over the cores. Commit stores one
// block on its own, and lets concurrent callers share a run of the views and a sync.
//
// Populate and Rebuild run a view over the rows that its sources have already,
// and Refresh runs a refreshable view, at the times that package schedule picks.
package mv

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/fn"
)

// maxIdlePipelines bounds what a burst of connections leaves compiled for a table.
const maxIdlePipelines = 16

// Writer inserts into the tables of a store. It is safe for concurrent use.
type Writer struct {
	store *table.Store

	mu sync.Mutex
	// compiled holds pipelines for the catalog that was last used.
	catalog  *catalog.Snapshot
	compiled map[catalog.ID]*pipelines
	// joinBytes is that of all their idle ones, for which no statement pays. It stays within joinRoom.
	joinBytes, joinRoom int
	stats               map[catalog.ID]*Stats
}

// pipelines are the idle pipelines of one table under one catalog.
type pipelines struct {
	catalog *catalog.Snapshot
	table   catalog.ID
	idle    []*pipeline // guarded by Writer.mu
	// solitary is set, once a pipeline has been compiled, if inserts must not share a run of the views.
	solitary atomic.Bool
	queue    queue
}

// NewWriter returns a writer for store.
func NewWriter(store *table.Store) *Writer {
	return &Writer{
		store: store, stats: make(map[catalog.ID]*Stats),
		joinRoom: int(min(budget.ProcessLimit()/16, math.MaxInt)),
	}
}

// Insert adds a non-empty block of whole rows, as a Filler makes them, to a
// transaction. env gives the statement's time and user. After a failure the
// transaction must be rolled back.
func (w *Writer) Insert(ctx context.Context, env *fn.Env, txn *table.Txn, def *catalog.Table, block *column.Batch) error {
	p, err := w.open(ctx, env, txn, def)
	if err != nil {
		return err
	}
	return w.finish(p, block)
}

// open readies a pipeline for one block. Most views read no table, and are spared the snapshot.
func (w *Writer) open(ctx context.Context, env *fn.Env, txn *table.Txn, def *catalog.Table) (*pipeline, error) {
	st := statement{ctx: ctx, caller: env, txn: txn}
	cat := txn.Catalog()
	for txn.HasMissed() {
		var err error
		if cat, err = w.meetNewViews(ctx, env, txn); err != nil {
			return nil, err
		}
	}
	p, err := w.acquire(cat, def, env)
	if err != nil {
		return nil, err
	}
	if p.readsTables {
		if st.snapshot = txn.Snapshot(); st.snapshot.Catalog() != p.home.catalog {
			if p, err = w.acquire(st.snapshot.Catalog(), def, env); err != nil {
				st.snapshot.Release()
				return nil, err
			}
		}
	}
	p.begin(st)
	return p, nil
}

// finish runs a block through a pipeline that came from open, and gives the pipeline up.
func (w *Writer) finish(p *pipeline, block *column.Batch) (err error) {
	defer sqlerr.Recover(&err)
	if p.snapshot != nil {
		defer p.snapshot.Release()
	}
	order := p.txn.NextOrder()
	defer p.txn.EndOrder(order)
	if err = p.insert(block, order); err == nil {
		w.release(p)
	}
	return err
}

// acquire returns an idle or a new pipeline for rows that were made to fit def.
func (w *Writer) acquire(cat *catalog.Snapshot, def *catalog.Table, env *fn.Env) (*pipeline, error) {
	if !sameColumns(cat.Table(def.ID), def) {
		return nil, sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to %w", table.ErrCatalogChanged).
			WithDetail("Table %q was changed or dropped during the insert.", def.Name)
	}
	w.mu.Lock()
	home := w.pipelinesOf(cat, def.ID)
	if n := len(home.idle); n > 0 {
		p := home.idle[n-1]
		home.idle[n-1], home.idle = nil, home.idle[:n-1]
		w.joinBytes -= p.joinBytes
		w.mu.Unlock()
		return p, nil
	}
	w.mu.Unlock()

	sizes := w.store.Snapshot()
	defer sizes.Release()
	p, err := w.compile(home, env, sizes)
	if err != nil {
		return nil, err
	}
	home.solitary.Store(!p.root.canGroup(nil))
	return p, nil
}

// pipelinesOf needs w.mu.
func (w *Writer) pipelinesOf(cat *catalog.Snapshot, id catalog.ID) *pipelines {
	if w.catalog != cat {
		w.catalog, w.compiled, w.joinBytes = cat, make(map[catalog.ID]*pipelines), 0
	}
	home := w.compiled[id]
	if home == nil {
		home = &pipelines{catalog: cat, table: id}
		w.compiled[id] = home
	}
	return home
}

// release takes back a pipeline that has not failed.
func (w *Writer) release(p *pipeline) {
	if p.stretched {
		return
	}
	p.statement = statement{}
	p.measureJoins()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.compiled[p.home.table] != p.home || len(p.home.idle) == maxIdlePipelines || p.joinBytes > w.joinRoom {
		return
	}
	if w.joinBytes+p.joinBytes > w.joinRoom {
		for _, home := range w.compiled {
			home.idle = slices.DeleteFunc(home.idle, func(other *pipeline) bool { return other.joinBytes > 0 })
		}
		w.joinBytes = 0
	}
	p.home.idle, w.joinBytes = append(p.home.idle, p), w.joinBytes+p.joinBytes
}

func sameColumns(current, def *catalog.Table) bool {
	return current == def || current != nil && sameChecks(current, def) && slices.EqualFunc(current.Columns, def.Columns, func(a, b catalog.Column) bool {
		return a.ID == b.ID && a.Type.Same(b.Type) && a.Type.Nullable == b.Type.Nullable
	})
}
