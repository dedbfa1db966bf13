package table

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

// A view that is filled from a snapshot must also see the rows that commit between
// that snapshot and its own commit, and those of transactions that began before
// it and commit after. A Tail has the first, and Txn.Missed the second.

// origins says how rows came into a write.
type origins uint8

const (
	inserted origins = 1 << iota // past the table's views
	placed                       // by an update, a rewrite or a move, which fire none
)

func (t *Txn) note(w *write, how origins) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w.origins |= how; w.def.Replication != nil {
		count := t.blocks[w.def.ID]
		count.all++
		t.blocks = withEntry(t.blocks, w.def.ID, count)
	}
}

// Place is Insert for rows that fire no view.
func (t *Txn) Place(table *catalog.Table, block *column.Batch, position uint64) error {
	return t.insert(table, block, position, placed)
}

// Arrivals are rows that were inserted into a table, as they were then stored.
// They keep their files until Release.
type Arrivals struct {
	def    *definition
	writes []write
}

// Segments returns the rows in order, with some of their columns.
func (a Arrivals) Segments(columns []int) (segments []column.SegmentOpener, err error) {
	reader := newPartReader(a.def, columns, 0, nil)
	for i := range a.writes {
		list, err := a.writes[i].asParts(a.def)
		if err != nil {
			return nil, err
		}
		for _, p := range list {
			if segments, err = reader.appendSegments(segments, p, 0); err != nil {
				return nil, err
			}
		}
	}
	return segments, nil
}

// Empty reports whether there are no rows.
func (a Arrivals) Empty() bool {
	return !slices.ContainsFunc(a.writes, func(w write) bool { return len(w.held)+len(w.written) > 0 })
}

// Release ends the rows, and the segments that came from them.
func (a Arrivals) Release() { releaseWrites(a.writes) }

// ErrUnseenRows refuses a commit whose transaction has not taken all that its tails hold.
var ErrUnseenRows = errors.New("rows were inserted that a view has not seen")

// Tail gathers what other transactions insert into a table after a snapshot. Its
// methods belong to its transaction's goroutine.
type Tail struct {
	store *Store
	def   *definition
	base  *catalog.Snapshot
	// spilled are earlier than latest, and hold nothing in memory.
	spilled []write

	mu     sync.Mutex
	latest write
	places uint64
	err    error
}

// Follow returns a snapshot, and for each table a tail that starts exactly where
// the snapshot ends. Until a tail is closed, the transaction can commit only while it is empty.
func (t *Txn) Follow(tables []catalog.ID) (*Snapshot, []*Tail) {
	q := &t.store.sequencer
	q.applying.Lock()
	defer q.applying.Unlock()
	snapshot := t.Snapshot()
	var tails []*Tail
	for _, id := range tables {
		state := t.store.current.Load().tables[id]
		if _, own := snapshot.rowsOf(id); state == nil || t.catalog.Table(id) == nil || own != nil && own.truncated {
			continue // the transaction will leave no rows but its own
		}
		tail := &Tail{store: t.store, def: t.store.define(t.catalog.Table(id)), base: t.base}
		if state.changedSince(snapshot.sequence) { // under RepeatReads
			tail.err = rowsChanged(state.Table)
		}
		tails = append(tails, tail)
		q.tails, t.follows = append(q.tails, follower{t, tail}), true
	}
	return snapshot, tails
}

// follower is an open tail, and the transaction that it serves.
type follower struct {
	txn  *Txn
	tail *Tail
}

// Table returns the table that is followed.
func (l *Tail) Table() *catalog.Table { return l.def.Table }

// checkTails makes sure that the transaction's tails are empty.
func (t *Txn) checkTails(l *layout) error {
	for _, f := range t.store.sequencer.tails {
		if f.txn == t {
			if err := f.tail.check(l.catalog); err != nil {
				return err
			}
		}
	}
	return nil
}

// feedTails gives what a commit inserts to the tails of other transactions than its own, which may be nil.
func (q *sequencer) feedTails(own *Txn, w *write) {
	for _, f := range q.tails {
		if f.txn != own && w.def.ID == f.tail.def.ID && w.origins&inserted != 0 {
			f.tail.add(w)
		}
	}
}

func (l *Tail) check(latest *catalog.Snapshot) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch id := l.def.ID; {
	case l.base.Table(id) != latest.Table(id):
		return conflict("Table %q was changed or dropped.", l.def.Name)
	case l.err == nil && len(l.latest.held)+len(l.latest.written)+len(l.spilled) > 0:
		return ErrUnseenRows
	}
	return l.err
}

func (l *Tail) add(w *write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w.origins&placed != 0 { // its inserted rows cannot be told from the others
		l.err = cmp.Or(l.err, rowsChanged(l.def.Table))
		return
	}
	next := func() place { l.places++; return place{order: l.places} }
	for _, stretch := range w.stretches() {
		for _, held := range stretch.held {
			l.latest.held = append(l.latest.held, heldChunk{next(), held.chunk})
			l.latest.heldBytes += len(held.data) + heldChunkBytes
		}
		if len(stretch.parts) > 0 {
			retainFiles(stretch.parts)
			l.latest.written = append(l.latest.written, writtenBlock{next(), stretch.parts})
		}
	}
}

// cut takes the latest rows if they hold at least so much memory.
func (l *Tail) cut(bytes int) (w write, ok bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ok = l.latest.heldBytes >= bytes; ok {
		w, l.latest = l.latest, write{}
		w.def = l.def
	}
	return w, ok, l.err
}

// Spill moves the rows to the disk if they have come to hold much memory.
func (l *Tail) Spill() error {
	w, ok, err := l.cut(l.store.limits.spillBytes)
	if ok {
		err = cmp.Or(err, (&Txn{store: l.store, catalog: l.base}).spill(&w))
		l.spilled = append(l.spilled, w)
	}
	return err
}

// Take empties the tail. The caller releases the rows, even after an error.
func (l *Tail) Take() (Arrivals, error) {
	w, _, err := l.cut(0)
	rows := Arrivals{l.def, append(l.spilled, w)}
	l.spilled = nil
	return rows, err
}

// Close ends the tail, and drops what it holds.
func (l *Tail) Close() {
	q := &l.store.sequencer
	q.applying.Lock()
	q.tails = slices.DeleteFunc(q.tails, func(f follower) bool { return f.tail == l })
	q.applying.Unlock()
	rows, _ := l.Take()
	rows.Release()
}

// Missed is what a transaction inserted into a table before another gave it some views.
type Missed struct {
	Arrivals
	Table *catalog.Table
	Views []*catalog.View
}

// HasMissed reports whether Missed would return anything.
func (t *Txn) HasMissed() bool {
	return slices.ContainsFunc(t.writes, func(w *write) bool { return len(t.missedBy(w)) > 0 })
}

// Missed returns the rows that new views have not seen. The caller must run
// those views over them, since the transaction then no longer conflicts with them.
func (t *Txn) Missed() (list []Missed) {
	for _, w := range t.writes {
		if views := t.missedBy(w); len(views) > 0 {
			w.base = t.base
			missed := Missed{Table: t.catalog.Table(w.def.ID), Views: views}
			if missed.def = t.store.define(missed.Table); w.origins == inserted {
				w.retain()
				missed.writes = []write{*w}
			}
			list = append(list, missed)
		}
	}
	return list
}

// missedBy returns the views that a table has gained since it was written to, or
// nothing if running them now would not settle the difference.
func (t *Txn) missedBy(w *write) []*catalog.View {
	if w.base == t.base || t.err != nil || w.origins == inserted|placed || w.truncated {
		return nil
	}
	return gainedViews(w.def.Table, w.base, t.base)
}

// gainedViews is missedBy for rows that were inserted under one catalog and commit under another.
func gainedViews(table *catalog.Table, old, next *catalog.Snapshot) []*catalog.View {
	id := table.ID
	before, now := old.Triggers(id), next.Triggers(id)
	gained := slices.DeleteFunc(slices.Clone(now), func(v *catalog.View) bool { return slices.Contains(before, v) })
	if len(gained) != len(now)-len(before) || tightens(old.Table(id), next.Table(id)) {
		return nil
	}
	// Some engines do not store rows as they came. That is all the same to a view that began with stored rows.
	if table.Engine == catalog.Null || table.Engine.MergesRows() && slices.ContainsFunc(gained, func(v *catalog.View) bool { return !v.Populated }) {
		return nil
	}
	return gained
}

// Disturbs returns a test of whether the transaction's changes to views would fail the
// commit of rows that another has inserted into a table. It is nil if the catalog is unchanged.
func (t *Txn) Disturbs() func(catalog.ID) bool {
	if len(t.changes) == 0 {
		return nil
	}
	old, next := t.base, t.catalog
	return func(id catalog.ID) bool {
		for reached, i := []catalog.ID{id}, 0; i < len(reached); i++ {
			views := old.Triggers(reached[i])
			if table := old.Table(reached[i]); table != nil && !slices.Equal(views, next.Triggers(table.ID)) && len(gainedViews(table, old, next)) == 0 {
				return true
			}
			for _, view := range views {
				if !slices.Contains(reached, view.Target) {
					reached = append(reached, view.Target)
				}
			}
		}
		return false
	}
}
