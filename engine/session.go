package engine

import (
	"cmp"
	"context"
	"io"
	"iter"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/mv/schedule"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// Client is the other end of a statement. Its methods are called one at a time,
// though not always on the goroutine that called Execute.
type Client interface {
	// Columns comes once, before any Rows, if the statement returns rows.
	Columns(Columns) error
	// Rows borrows a batch for the time of the call.
	Rows(*column.Batch) error
	// CopyIn returns the data of COPY FROM STDIN, which ends in io.EOF. Reading it fails once ctx ends.
	CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error)
	// CopyOut starts COPY TO STDOUT. The function borrows a row for the time of a call.
	CopyOut(binary bool, columns int) (func(row []byte) error, error)
}

// Columns describes a result.
type Columns struct {
	// Fields is nil if the statement returns no rows.
	Fields []column.Field
	// Origins is nil, or says which column of a table each field shows.
	Origins []planner.Origin
	// Binary marks the rows of a BINARY cursor.
	Binary bool
}

// Session is one connection's settings, transaction, prepared statements and portals.
//
// Outside BEGIN, statements share an implicit transaction until one is executed
// as the last, or until Sync. A method that fails aborts the transaction.
type Session struct {
	engine   *Engine
	activity *activity
	// user is who logged in, and login that role. See rights for the current one.
	user, database string
	login          catalog.RoleID
	// defining is the last transaction in which the session changed a definition.
	defining *table.Txn
	notice   func(severity string, n *sqlerr.Error)
	// takesSecrets says that some statement has been prepared whose parameters may be keys.
	takesSecrets bool

	settings *settings.Values
	// initial is what RESET restores, and reported what the client has been told.
	initial, reported *settings.Values
	// custom holds the application's own settings that were ever set. Undoing that leaves them empty.
	custom map[string]bool

	// prepared and portals are shared by SQL and the protocol, which alone uses the empty name.
	prepared map[string]*Statement
	portals  map[string]*Portal

	transaction
	temporary temporary
	// values is kept from the last INSERT ... VALUES, since the next is usually like it.
	values *valuesReader
	// scheduled is set in a session that exists to refresh a view.
	scheduled *schedule.Run
	// marks are set in a session that exists to run a statement ON CLUSTER.
	marks entryMarks
	// gated says that the transaction has come to the insertGate.
	gated bool
}

// NewSession starts a session for a user who has logged in. params are the
// startup message's, and notice receives notices and warnings.
func (e *Engine) NewSession(user, database string, params map[string]string, notice func(severity string, n *sqlerr.Error)) (*Session, error) {
	if database == "" {
		database = user
	}
	cat := e.store.Catalog()
	role := cat.Role(user)
	if role == nil {
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q does not exist", user)
	}
	if err := checkLogin(cat, role, database); err != nil {
		return nil, err
	}
	initial, err := e.defaults.AtLogin(cat, role, params)
	if err != nil {
		return nil, err
	}
	if database != "postgres" && database != "default" {
		path, err := pathUsing(initial, cat, database)
		if err != nil {
			return nil, err
		}
		if initial, err = initial.With("search_path", settings.QuotePath(path)); err != nil {
			return nil, err
		}
	}
	if initial, err = (&Session{engine: e, user: user, login: role.ID}).assuming(initial); err != nil {
		return nil, err
	}
	return e.openSession(role, database, initial, notice, true)
}

// serverSession starts a session for the server's own work. It takes no client's
// place, and has none of the role's settings, such as a timeout meant for queries.
func (e *Engine) serverSession(user, application string) (*Session, error) {
	// One that has been dropped has no rights, but its queued inserts are still written.
	role := cmp.Or(e.store.Catalog().Role(user), &catalog.Role{Name: user})
	initial, err := e.defaults.AsUser(user).With("application_name", application)
	if err != nil {
		return nil, err
	}
	return e.openSession(role, "postgres", initial, func(string, *sqlerr.Error) {}, false)
}

func (e *Engine) openSession(role *catalog.Role, database string, initial *settings.Values, notice func(string, *sqlerr.Error), client bool) (*Session, error) {
	activity, err := e.sessions.open(role, database, client)
	if err != nil {
		return nil, err
	}
	return &Session{
		engine: e, activity: activity, user: role.Name, login: role.ID, database: database, notice: notice, settings: initial, initial: initial, temporary: e.newTemporary(),
		custom: map[string]bool{}, prepared: map[string]*Statement{}, portals: map[string]*Portal{},
	}, nil
}

// Close rolls back what is not committed, and drops what is temporary.
func (s *Session) Close() {
	s.closePortals(anyPortal)
	s.rollback()
	s.endTemporary()
	s.engine.sessions.close(s.ID())
}

// ID is the session's process id, which no other open session has.
func (s *Session) ID() uint32 { return s.activity.backend.PID }

// IdleLimit returns how long the client may now stay silent, or 0, and the error that ends the session after that.
func (s *Session) IdleLimit() (time.Duration, error) {
	if s.status >= inBlock {
		return s.settings.IdleInTransaction, errIdleInTransaction
	}
	return s.settings.Idle, errIdle
}

var (
	errIdle              = sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	errIdleInTransaction = sqlerr.New(sqlerr.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout")
)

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
	return column.TextOptions{Zone: s.settings.Zone, Objects: sessionObjects{s}}
}

// ChangedSettings yields the settings that clients are told about and that have
// changed since the last call. The first call yields them all.
func (s *Session) ChangedSettings() iter.Seq2[string, string] {
	before := s.reported
	if before == s.settings {
		return func(func(string, string) bool) {}
	}
	s.reported = s.settings
	return s.settings.ReportedSince(before)
}
