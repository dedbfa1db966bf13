package table

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// Txn gathers inserts, deletes and catalog changes to commit together. It locks nothing:
// Commit checks that what they relied on is unchanged.
//
// What they rely on is the catalog that Snapshot or Catalog last returned, or the
// one at Begin. So a statement calls one of those once, at its start.
type Txn struct {
	store *Store
	// base is the committed catalog under catalog, which has the transaction's changes too.
	base, catalog *catalog.Snapshot
	changes       []alteration
	calls         atomic.Uint64
	savepoints    []*Savepoint
	// repeatable makes the next snapshot's commit the pinned one, which all later snapshots share.
	repeatable bool
	pinned     *Snapshot
	// keptApart is the tables whose rows may not collapse until the transaction ends.
	keptApart   []catalog.ID
	rowsApart   bool // see KeepRowsApart
	reservation *reservation
	materialize []derivedID
	settlements []settlement
	// follows says that the transaction has opened tails.
	follows bool
	// quorum, applies and once are for replicated tables: see the methods of those names.
	quorum        Quorum
	applies, once uint64
	// began is the shard's state at Begin, and stranger is set by ForbidJoining.
	began    *shardState
	stranger bool
	// adopted is a table from before the store joined its shard, which the transaction brings there.
	adopted *catalog.Table

	mu     sync.Mutex // for concurrent Inserts
	orders uint64
	// open is the positions that may still get blocks, ascending.
	open      []uint64
	writes    []*write
	heldBytes int
	blocks    map[catalog.ID]blockCount
	// err fails Commit: the transaction has ended, has lost rows, or has met a conflict.
	err error
}

var (
	errEnded   = sqlerr.New(sqlerr.NoActiveTransaction, "the transaction has ended")
	errNoTable = sqlerr.New(sqlerr.UndefinedTable, "the table no longer exists")
)

// Begin starts a transaction, which must end in Commit or Rollback.
func (s *Store) Begin() *Txn {
	l := s.current.Load()
	return &Txn{store: s, base: l.catalog, catalog: l.catalog, began: l.shard}
}

// rebase moves the transaction's changes onto a later catalog. If they no longer
// fit it, as when a new view's target is gone, the transaction has failed: it
// keeps its old catalog, which is at least whole, and can neither read nor write.
func (t *Txn) rebase(base *catalog.Snapshot) {
	if base == t.base {
		return
	}
	for _, a := range t.changes {
		if err := a.check(base); err != nil {
			t.err = cmp.Or(t.err, err)
			return
		}
	}
	t.base, t.catalog = base, base.Apply(t.catalogChanges()...)
}

func (t *Txn) catalogChanges() (changes []catalog.Change) {
	for _, a := range t.changes {
		changes = append(changes, a.Change)
	}
	return changes
}

// Catalog returns the latest committed catalog with the transaction's own changes.
func (t *Txn) Catalog() *catalog.Snapshot {
	t.rebase(t.store.Catalog())
	return t.catalog
}

// RepeatReads makes the next snapshot's commit the last whose rows the
// transaction sees. It goes on seeing the latest definitions.
func (t *Txn) RepeatReads() { t.repeatable = true }

// RepeatsReads reports whether RepeatReads was called.
func (t *Txn) RepeatsReads() bool { return t.repeatable }

// Snapshot returns the latest commit with the transaction's changes so far. The
// caller releases it, which it may do after the transaction has ended.
func (t *Txn) Snapshot() *Snapshot {
	var s *Snapshot
	if t.pinned != nil {
		s = t.pinned.share()
		s.committed = t.store.Catalog()
	} else if s = t.store.Snapshot(); t.repeatable && t.err != errEnded {
		t.pinned = s.share()
	}
	t.rebase(s.committed)
	if s.committed != t.base {
		s.err = t.err
	}
	for _, w := range t.writes {
		if moved, ok := w.deleted.movedTo(s.layout.tables[w.def.ID]); ok {
			w.deleted = moved // so that no trail is followed twice, nor kept for long
		}
	}
	s.catalog, s.own = t.catalog, t.copyWrites()
	return s
}

// Rely makes Commit fail if another commit has changed a table's rows since a snapshot.
func (t *Txn) Rely(s *Snapshot, id catalog.ID) error {
	w, err := t.writeByID(id)
	if err == nil && w.relied == nil {
		w.relied = new(s.sequence)
	}
	return err
}

// Alter changes the catalog. Drop must list all that goes, dependents too. A
// table whose keys cannot be bound is refused. So is a change of a table's engine,
// keys or types that its rows do not already fit, unless the transaction has just truncated it.
func (t *Txn) Alter(change catalog.Change) (err error) {
	defer sqlerr.Recover(&err)
	if t.err != nil || change.Empty() {
		return t.err
	}
	for _, table := range change.Tables {
		if err := t.checkStorage(table); err != nil {
			return err
		}
	}
	t.changes = append(t.changes, alteration{change, t.base})
	t.catalog = t.catalog.Apply(change)
	t.writes = slices.DeleteFunc(t.writes, func(w *write) bool {
		dropped := slices.Contains(change.Drop, w.def.ID)
		if dropped {
			t.discard(w)
		}
		return dropped
	})
	return nil
}

func (t *Txn) checkStorage(table *catalog.Table) error {
	next, err := t.store.define(table).schema()
	old := t.catalog.Table(table.ID)
	if err != nil || old == nil || slices.ContainsFunc(t.writes, func(w *write) bool {
		return w.def.ID == table.ID && w.truncated && len(w.written)+len(w.held) == 0
	}) {
		return err
	}
	before, err := t.store.define(old).schema()
	committed := t.base.Table(table.ID)
	uniform := func(id uint32) bool {
		c := columnByID(table, id)
		return c != nil && !c.Deferred && (committed == nil || columnByID(committed, id) == nil) && !t.HasWritten(table.ID)
	}
	if err == nil && !before.readableAs(next, uniform) {
		return sqlerr.Unsupported("changing a table's engine, keys or types")
	}
	return err
}

// Truncate removes what the transaction has written to a table, and every row
// that others commit to it before this transaction does.
func (t *Txn) Truncate(id catalog.ID) error {
	w, err := t.writeByID(id)
	if err != nil {
		return err
	}
	detached := w.detached
	retainFiles(partsOf(detached))
	t.discard(w)
	w.truncated, w.dropped, w.tokens, w.detached = true, nil, nil, detached
	return nil
}

func (t *Txn) discard(w *write) {
	w.release()
	t.setHeld(w, nil)
	w.written, w.deleted, w.detached = nil, nil, nil
}

// Rollback ends the transaction and deletes what it wrote. After Commit it does
// nothing. No Insert may be running.
func (t *Txn) Rollback() {
	for _, w := range t.writes {
		t.discard(w)
	}
	t.endSavepoints(0)
	t.Unreserve()
	if t.pinned != nil {
		t.pinned.Release()
	}
	for _, id := range t.keptApart {
		t.store.letCollapse(id)
	}
	t.writes, t.changes, t.pinned, t.keptApart, t.err = nil, nil, nil, nil, errEnded
}

// Commit ends the transaction, and returns nil once all of it is on the disk and
// visible. It may first wait, until ctx ends, for a reservation, or for
// flushes or merges that lag.
func (t *Txn) Commit(ctx context.Context) error {
	defer t.Rollback() // the commit has taken references of its own
	return t.TryCommit(ctx)
}

// TryCommit is Commit, but leaves the transaction for Rollback to end. After
// ErrCatalogChanged or ErrUnseenRows it may write more and try again.
func (t *Txn) TryCommit(ctx context.Context) (err error) {
	defer func() {
		if err == nil && len(t.materialize) > 0 {
			t.Unreserve() // others need not wait for this
			t.store.materializeAll(ctx, t.materialize)
		}
	}()
	defer sqlerr.Recover(&err)
	if t.err != nil || len(t.writes) == 0 && len(t.changes) == 0 && t.applies == 0 && t.once == 0 {
		return t.err
	}
	if err := t.checkSettlements(); err != nil {
		return err
	}
	r := &request{record: record{changes: t.catalogChanges(), applies: t.applies}, check: t.check}
	r.rows = make([]chunk, 0, len(t.writes))
	for _, w := range t.writes {
		if err := t.addToRecord(&r.record, w); err != nil {
			return err
		}
	}
	if len(r.add)+len(r.detached) > 0 {
		if err := t.store.dir.sync(); err != nil {
			return err
		}
	}
	if err := t.store.admit(ctx, &r.record); err != nil {
		return err
	}
	if t.isShared() {
		return t.commitShared(ctx, r)
	}
	if t.quorum > 1 && t.writesReplicated() {
		return sqlerr.New(sqlerr.CannotConnectNow, "insert_quorum asks for %d replicas, and this server is a cluster of one", t.quorum)
	}
	return t.commitInTurn(ctx, r)
}

// addToRecord adds a table's rows either as parts or to the log, never both, as
// one commit's log record has no place between its parts.
func (t *Txn) addToRecord(r *record, w *write) error {
	if w.truncated {
		r.truncate = append(r.truncate, w.def.ID)
	}
	if w.forgetsTokens() {
		r.drop = append(r.drop, partsDrop{table: w.def.ID})
	}
	for _, which := range w.dropped {
		r.drop = append(r.drop, partsDrop{w.def.ID, which})
	}
	r.detached, r.undetached, r.tokens = append(r.detached, w.detached...), append(r.undetached, w.undetached...), append(r.tokens, w.tokens...)
	if len(w.written) == 0 && w.heldBytes <= t.store.limits.logBytes {
		for _, held := range inOrder(w.held) {
			r.rows = append(r.rows, held.chunk)
		}
		return nil
	}
	if err := t.spill(w); err != nil {
		return err
	}
	for _, written := range inOrder(w.written) {
		r.add = append(r.add, written.parts...)
	}
	return nil
}

// Latest is Catalog for a look that leaves what the transaction relies on as it is. If
// another commit has overtaken its changes, they can never hold, and are left out.
func (t *Txn) Latest() *catalog.Snapshot {
	latest := t.store.Catalog()
	if latest == t.base {
		return t.catalog
	}
	for _, a := range t.changes {
		if a.check(latest) != nil {
			return latest
		}
	}
	return latest.Apply(t.catalogChanges()...)
}

// Replaces reports whether the transaction's rows for a table take the place of those that it had.
func (t *Txn) Replaces(id catalog.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.writes, func(w *write) bool { return w.def.ID == id && (w.truncated || w.replacing != nil) })
}

// HasWritten reports whether the transaction has given a table any rows.
func (t *Txn) HasWritten(id catalog.ID) bool {
	return slices.ContainsFunc(t.writes, func(w *write) bool { return w.def.ID == id && len(w.written)+len(w.held) > 0 })
}
