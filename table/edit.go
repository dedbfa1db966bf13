package table

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// maxLooseChunks is how many small blocks an edit leaves unjoined. Each later
// statement of the transaction decodes them all, and a block costs more than a row.
const maxLooseChunks = 32

// Edit is one statement's deletions from a table. An UPDATE is an Edit during
// which the new rows are inserted, in the order that Delete found the old ones.
// The transaction must do nothing else until Close.
type Edit struct {
	// Snapshot is where the ids of the rows must come from.
	Snapshot *Snapshot

	// Within is the parts whose rows Delete takes. It passes over the others.
	Within Selection

	txn   *Txn
	write *write
	view  *tableView
	// held is the write's small blocks from before the edit. They are set aside so
	// that no insert makes a part of them, and lose their rows by being encoded again.
	held []heldChunk

	mu      sync.Mutex
	deleted []*mask // by the part's place in view
}

// Edit begins to delete from a table. It takes the statement's snapshot.
func (t *Txn) Edit(id catalog.ID) (_ *Edit, err error) {
	defer sqlerr.Recover(&err)
	w, err := t.writeByID(id)
	if err != nil {
		return nil, err
	}
	if err := t.store.catchUp(w.def.Table); err != nil {
		return nil, err
	}
	if w.heldBytes > t.store.limits.logBytes {
		if err := t.spill(w); err != nil {
			return nil, err
		}
	}
	if (w.def.Engine.HasFinal() || w.def.RollsUp()) && !slices.Contains(t.keptApart, id) {
		t.keptApart = append(t.keptApart, id)
		t.store.keepApart(id)
	}
	e := &Edit{Snapshot: t.Snapshot(), txn: t, write: w, held: w.held}
	if e.view, err = e.Snapshot.table(id); err != nil {
		e.Snapshot.Release()
		return nil, err
	}
	if s, err := e.view.schema(); err == nil && s.ordered {
		w.replacing = new(replacement)
	}
	e.deleted = make([]*mask, len(e.view.parts))
	t.setHeld(w, nil)
	return e, nil
}

// Delete marks rows by their column.RowID, and appends to fresh the positions in
// ids of those that it had not been given before. It is safe for concurrent use.
func (e *Edit) Delete(ids *column.Vector, fresh []uint32) []uint32 {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range ids.Len {
		id := ids.Int(i)
		if !e.Within.has(e.view.parts[id>>rowBits]) {
			continue
		}
		rows := &e.deleted[id>>rowBits]
		if *rows == nil {
			*rows = new(mask)
		}
		if (*rows).add(int(id & (1<<rowBits - 1))) {
			if fresh = append(fresh, uint32(i)); e.write.replacing != nil {
				e.write.replacing.ids = append(e.write.replacing.ids, id)
			}
		}
	}
	return fresh
}

// Finish makes the deletions the transaction's. It fails with ErrRowsChanged if
// another commit has changed one of the rows since the snapshot.
func (e *Edit) Finish() (err error) {
	defer sqlerr.Recover(&err)
	if err := e.storeReplacements(); err != nil {
		return err
	}
	masked, unlogged := masks{}, masks{}
	for i, rows := range e.deleted {
		switch p := e.view.parts[i]; {
		case rows == nil:
		case p.memory != nil && !p.committed():
			unlogged[p] = rows
		default:
			masked[p] = rows
		}
	}
	if _, ok := masked.movedTo(e.txn.store.current.Load().tables[e.view.ID]); !ok {
		return rowsChanged(e.view.Table)
	}
	if len(masked) > 0 {
		all := e.write.deleted.clone()
		for p, rows := range masked {
			all[p] = all[p].union(rows)
		}
		e.write.deleted = all
	}
	if len(unlogged) > 0 || len(e.held) > maxLooseChunks {
		e.held = e.heldWithout(unlogged)
	}
	return nil
}

// heldWithout encodes again the small blocks that view made parts of.
func (e *Edit) heldWithout(deleted masks) (held []heldChunk) {
	for _, p := range e.view.parts {
		if p.memory == nil || p.committed() {
			continue
		}
		var rows column.Batch
		rows.Gather(p.memory.batch, deleted[p].clearRows(nil, 0, p.memory.batch.Len))
		if rows.Len > 0 {
			c, _ := e.view.chunkOf(slices.Clone(p.Partition), &rows, 0, rows.Len)
			held = append(held, heldChunk{p.memory.first, c})
		}
	}
	return held
}

// Close ends the edit, finished or not, and releases its snapshot.
func (e *Edit) Close() {
	e.txn.setHeld(e.write, slices.Concat(e.held, e.write.held))
	e.held, e.write.replacing = nil, nil
	e.Snapshot.Release()
}

// keepApart stops merges from collapsing a table's rows until letCollapse, since
// a mask cannot follow a row into a sum. They still run, and only sort.
func (s *Store) keepApart(id catalog.ID) {
	// A merge that has passed its check must be published before the caller takes a snapshot.
	s.sequencer.applying.Lock()
	defer s.sequencer.applying.Unlock()
	s.editors.add(id, 1)
}

func (s *Store) letCollapse(id catalog.ID) { s.editors.add(id, -1) }

// editors counts the open transactions that delete from each table whose rows collapse.
type editors struct {
	mu     sync.Mutex
	counts map[catalog.ID]int
}

func (e *editors) add(id catalog.ID, n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.counts[id] += n; e.counts[id] == 0 {
		delete(e.counts, id)
	}
}

func (e *editors) any(id catalog.ID) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.counts[id] > 0
}

// Gathers reports whether blocks for a table stay in memory until an edit of it ends, which then copies them twice.
func (t *Txn) Gathers(table catalog.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.writes, func(w *write) bool { return w.def.ID == table && w.replacing != nil })
}
