package table

import (
	"slices"

	"github.com/pgch/pgch/catalog"
)

// Savepoint is a state that a transaction can return to. It keeps that state's
// files until it ends.
type Savepoint struct {
	base, catalog *catalog.Snapshot
	changes       []alteration
	writes        []write
	err           error
}

// Savepoint notes the transaction's state. No Insert or Edit may be running, here
// or in RollbackTo.
func (t *Txn) Savepoint() *Savepoint {
	sp := &Savepoint{base: t.base, catalog: t.catalog, changes: t.changes, writes: t.copyWrites(), err: t.err}
	t.savepoints = append(t.savepoints, sp)
	return sp
}

// RollbackTo undoes all that was done since sp, failures included, and ends the
// savepoints after it. It does nothing if sp has ended.
func (t *Txn) RollbackTo(sp *Savepoint) {
	at := slices.Index(t.savepoints, sp)
	if at < 0 {
		return
	}
	for _, w := range t.writes {
		t.discard(w)
	}
	t.base, t.catalog, t.changes, t.err = sp.base, sp.catalog, slices.Clip(sp.changes), sp.err
	t.writes, t.open = nil, nil
	for _, w := range sp.writes {
		// Snapshots may still read what was appended since.
		w.written, w.held = slices.Clip(w.written), slices.Clip(w.held)
		w.retain()
		t.writes, t.heldBytes = append(t.writes, &w), t.heldBytes+w.heldBytes
	}
	t.endSavepoints(at + 1)
}

// Release ends sp and the savepoints after it, keeping what was done since.
func (t *Txn) Release(sp *Savepoint) {
	if at := slices.Index(t.savepoints, sp); at >= 0 {
		t.endSavepoints(at)
	}
}

func (t *Txn) endSavepoints(from int) {
	for _, sp := range t.savepoints[from:] {
		releaseWrites(sp.writes)
	}
	t.savepoints = slices.Delete(t.savepoints, from, len(t.savepoints))
}

// copyWrites returns the writes as they are now, and keeps their files until releaseWrites.
func (t *Txn) copyWrites() (copies []write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.writes {
		w.retain()
		copies = append(copies, *w)
	}
	return copies
}

func releaseWrites(writes []write) {
	for i := range writes {
		writes[i].release()
	}
}

func (w *write) retain() {
	retainFiles(partsOf(w.detached))
	for _, written := range w.written {
		retainFiles(written.parts)
	}
}

func (w *write) release() {
	releaseFiles(partsOf(w.detached))
	for _, written := range w.written {
		releaseFiles(written.parts)
	}
}
