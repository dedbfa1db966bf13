package engine

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// Client is the other end of a statement. Its methods are called one at a time,
// though not always on the goroutine that called Execute.
type Client interface {
	// Fields comes once, before any Rows, if the statement returns rows.
	Fields([]column.Field) error
	// Rows borrows a batch for the time of the call.
	Rows(*column.Batch) error
	// CopyIn returns the data of COPY FROM STDIN, which ends in io.EOF.
	CopyIn(binary bool, columns int) (io.Reader, error)
	// CopyOut starts COPY TO STDOUT. The function borrows a row for the time of a call.
	CopyOut(binary bool, columns int) (func(row []byte) error, error)
	// Deallocate drops a prepared statement, or all of them if name is empty.
	Deallocate(name string) error
}

// Cursor is a Client that takes its rows in several fetches. Each fetch has the
// whole of statement_timeout, and the time between them does not count.
type Cursor interface {
	Client
	// KeepTime hands over the running timer that cancels the statement.
	KeepTime(timer *time.Timer, timeout time.Duration)
}

// ErrAbandoned is for a Client to return when it wants no more rows. Execute
// then returns it too, and leaves the transaction as it is.
var ErrAbandoned = errors.New("the client abandoned the result")

// Session is one connection's settings and transaction.
//
// Outside BEGIN, statements share an implicit transaction until one is executed
// as the last, or until Sync. A method that fails aborts the transaction.
type Session struct {
	engine         *Engine
	user, database string
	notice         func(severity string, n *sqlerr.Error)

	settings *settings
	// initial is what RESET restores, and reported what the client has been told.
	initial, reported *settings

	transaction
	temporary temporary
	// values is kept from the last INSERT ... VALUES, since the next is usually like it.
	values *valuesReader
}

// transaction is the state of a session between two commits.
type transaction struct {
	status   status
	started  time.Time
	readOnly bool
	// txn is nil until something is written.
	txn *table.Txn
	// onCommit leaves out what SET LOCAL has changed.
	onCommit, onRollback *settings
}

type status uint8

const (
	idle     status = iota
	implicit        // some statement has run since the last Sync
	inBlock
	failedBlock
)

// NewSession starts a session for a user who has logged in. params are the
// startup message's, and notice receives notices and warnings.
func (e *Engine) NewSession(user, database string, params map[string]string, notice func(severity string, n *sqlerr.Error)) (*Session, error) {
	if database == "" {
		database = user
	}
	initial, err := startupSettings(e.defaults, user, params)
	if err != nil {
		return nil, err
	}
	if database != "postgres" && database != "default" {
		path, err := initial.pathUsing(e.store.Catalog(), database)
		if err != nil {
			return nil, err
		}
		if initial, err = initial.with("search_path", quotePath(path)); err != nil {
			return nil, err
		}
	}
	return &Session{engine: e, user: user, database: database, notice: notice, settings: initial, initial: initial, temporary: e.newTemporary()}, nil
}

// Close rolls back what is not committed, and drops what is temporary.
func (s *Session) Close() {
	s.rollback()
	s.endTemporary()
}

// TxStatus returns the status byte of ReadyForQuery.
func (s *Session) TxStatus() byte {
	switch s.status {
	case inBlock:
		return 'T'
	case failedBlock:
		return 'E'
	}
	return 'I'
}

// TextOptions says how the session reads and prints values.
func (s *Session) TextOptions() column.TextOptions {
	return column.TextOptions{Zone: s.settings.zone, Objects: sessionObjects{s}}
}

// ChangedSettings yields the settings that clients are told about and that have
// changed since the last call. The first call yields them all.
func (s *Session) ChangedSettings() iter.Seq2[string, string] {
	before := s.reported
	if before == s.settings {
		return func(func(string, string) bool) {}
	}
	s.reported = s.settings
	return s.settings.changedSince(before)
}

// Sync commits the implicit transaction, if there is one.
func (s *Session) Sync(ctx context.Context) (err error) {
	defer s.failOn(&err)
	defer sqlerr.Recover(&err)
	if s.status != implicit {
		return nil
	}
	return s.commit(ctx)
}

// Fail aborts the transaction, as a failed statement does.
func (s *Session) Fail() {
	block := s.status == inBlock || s.status == failedBlock
	if s.rollback(); block {
		s.status = failedBlock
	}
}

func (s *Session) failOn(err *error) {
	if *err != nil && !errors.Is(*err, ErrAbandoned) {
		s.Fail()
	}
}

func (s *Session) begin() {
	if s.status == idle {
		s.transaction = transaction{
			status: implicit, started: time.Now(), readOnly: s.settings.readOnly,
			onCommit: s.settings, onRollback: s.settings,
		}
	}
}

func (s *Session) commit(ctx context.Context) error {
	if s.txn != nil {
		err := s.beforeCommit()
		if err == nil {
			err = s.txn.Commit(ctx)
		}
		if err != nil {
			s.rollback()
			return err
		}
	}
	s.end(s.onCommit)
	return nil
}

func (s *Session) rollback() {
	if s.txn != nil {
		s.txn.Rollback()
	}
	s.end(s.onRollback)
}

func (s *Session) end(after *settings) {
	if after != nil {
		s.settings = after
	}
	s.transaction = transaction{}
}

// admit refuses a statement that a failed transaction block must not run.
func (s *Session) admit(tree sql.Statement) error {
	switch tree.(type) {
	case *sql.Commit, *sql.Rollback:
	default:
		if s.status == failedBlock {
			return sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
		}
	}
	return nil
}

func (x *execution) beginBlock(st *sql.Begin) (string, error) {
	if st.Isolation != "" {
		if _, err := isolationLevel(nil, st.Isolation); err != nil {
			return "", err
		}
	}
	if x.status == inBlock {
		x.warn(sqlerr.New(sqlerr.ActiveTransaction, "there is already a transaction in progress"))
	}
	x.status, x.readOnly = inBlock, x.readOnly || st.ReadOnly == "on"
	if st.Start {
		return "START TRANSACTION", nil
	}
	return "BEGIN", nil
}

func (x *execution) endBlock(commit bool) (string, error) {
	if x.status == implicit {
		x.warn(sqlerr.New(sqlerr.NoActiveTransaction, "there is no transaction in progress"))
	}
	if commit && x.status != failedBlock {
		return "COMMIT", x.commit(x.ctx)
	}
	x.rollback()
	return "ROLLBACK", nil
}
