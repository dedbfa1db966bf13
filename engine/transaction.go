package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster/shards"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// transaction is the state of a session between two commits.
type transaction struct {
	status  status
	started time.Time
	settings.Modes
	// queried says that a statement has needed a snapshot, which fixes the modes.
	queried bool
	// txn is nil until something is written, or needs a savepoint or repeatable reads.
	txn *table.Txn
	// serial is set under SERIALIZABLE.
	serial *footprint
	// onCommit leaves out what SET LOCAL has changed.
	onCommit, onRollback *settings.Values
	savepoints           []savepoint
	// backfills follow other transactions' inserts until this one ends.
	backfills []*mv.Backfill
	// refreshed are the views of whose refreshes the scheduler must hear after the commit.
	refreshed []catalog.ID
	// summarized are the new exact views, whose joined groups are built after the commit.
	summarized []catalog.ID
	// outbox, if not nil, has rows for other shards.
	outbox atomic.Pointer[shards.Outbox]
	// insertsInto is the table that a running insert with a deduplication token names, or 0.
	insertsInto catalog.ID
}

type status uint8

const (
	idle     status = iota
	implicit        // some statement has run since the last Sync
	inBlock
	failedBlock
)

// Sync commits the implicit transaction, if there is one.
func (s *Session) Sync(ctx context.Context) (err error) {
	defer s.failOn(&err)
	defer sqlerr.Recover(&err)
	if s.status >= inBlock {
		return nil
	}
	return s.commit(table.WithLockTimeout(ctx, s.settings.LockTimeout))
}

// Fail aborts the transaction, as a failed statement does.
func (s *Session) Fail() {
	defer s.showIdle()
	switch {
	case s.status < inBlock:
		s.rollback()
		return
	case len(s.savepoints) > 0:
		s.undoTo(&s.savepoints[len(s.savepoints)-1])
	default:
		s.dropWrites()
		s.settings = s.onRollback
	}
	s.status = failedBlock
}

// failOn is deferred by every method that does work for the client.
func (s *Session) failOn(err *error) {
	if *err != nil {
		s.Fail()
	} else {
		s.showIdle()
	}
}

func (s *Session) begin() {
	if s.status == idle {
		s.transaction = transaction{
			status: implicit, started: time.Now(), Modes: s.settings.Modes,
			onCommit: s.settings, onRollback: s.settings,
		}
	}
}

func (s *Session) openTxn() {
	if s.txn == nil {
		s.txn = s.engine.store.Begin()
		s.marks.put(s.txn)
	}
}

func (s *Session) commit(ctx context.Context) error {
	err := s.fillHeld(ctx)
	if err == nil && s.txn != nil {
		err = s.commitWrites(ctx)
	}
	if err != nil {
		s.rollback()
		return err
	}
	for _, view := range s.summarized {
		s.engine.joins.Build(ctx, view)
	}
	s.end(s.onCommit, true)
	return nil
}

func (s *Session) commitWrites(ctx context.Context) error {
	if err := s.beforeCommit(); err != nil {
		return err
	}
	if err := s.serial.protect(s.txn); err != nil {
		return err
	}
	if _, _, err := s.outbox.Load().Settle(ctx, 0); err != nil {
		return err
	}
	if err := s.commitWithViews(ctx); err != nil {
		return err
	}
	return s.commitForwarded(ctx)
}

func (s *Session) rollback() {
	s.dropWrites()
	s.end(s.onRollback, false)
}

func (s *Session) dropWrites() {
	s.dropForwarded()
	s.endBackfills(0)
	if s.txn != nil {
		s.txn.Rollback()
		s.txn = nil
	}
}

func (s *Session) end(after *settings.Values, committed bool) {
	s.dropForwarded()
	s.leaveGate()
	if after != nil {
		s.settings = after
	}
	s.endPortals(committed)
	s.endBackfills(0)
	s.transaction = transaction{}
}

var errAborted = sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// admit refuses a statement that a failed transaction block must not run.
func (s *Session) admit(tree sql.Statement) error {
	switch tree.(type) {
	case *sql.Commit, *sql.Rollback, *sql.RollbackTo:
	default:
		if s.status == failedBlock {
			return errAborted
		}
	}
	return nil
}

func errNoBlock(command string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NoActiveTransaction, "%s can only be used in transaction blocks", command)
}

// standsAlone reports whether the statement is outside any block, even the one that a text of several statements makes.
func (x *execution) standsAlone() bool { return x.status == implicit && x.statement.script == nil }

func (x *execution) warnOutsideBlock(command string) {
	if x.standsAlone() {
		x.warn(errNoBlock(command))
	}
}

func (x *execution) beginBlock(st *sql.Begin) (string, error) {
	if x.status == inBlock {
		x.warn(sqlerr.New(sqlerr.ActiveTransaction, "there is already a transaction in progress"))
	}
	if err := x.setModes("", st.TransactionModes); err != nil {
		return "", err
	}
	x.leaveGate()
	if x.status = inBlock; st.Start {
		return "START TRANSACTION", nil
	}
	return "BEGIN", nil
}

// endBlock runs COMMIT or ROLLBACK. With chain, another block follows in the same modes.
func (x *execution) endBlock(tag string, chain bool) (_ string, err error) {
	if x.status == implicit {
		if chain {
			return "", errNoBlock(tag + " AND CHAIN")
		}
		x.warn(sqlerr.New(sqlerr.NoActiveTransaction, "there is no transaction in progress"))
	}
	modes := x.Modes
	if tag == "COMMIT" && x.status != failedBlock {
		err = x.commit(x.ctx)
	} else {
		tag = "ROLLBACK"
		x.rollback()
	}
	if chain && err == nil {
		x.begin()
		x.status, x.Modes = inBlock, modes
	}
	return tag, err
}
