package engine

import (
	"context"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// Portal is a statement with its parameters, whose rows can be read a few at a
// time. The protocol's Bind makes one, and so does DECLARE, which calls it a cursor.
type Portal struct {
	// Formats is kept for the client that bound the portal.
	Formats []int16

	name      string
	statement *Statement
	params    []*column.Vector
	columns   Columns
	created   time.Time
	// hold lets the portal outlive a commit.
	hold bool
	// forwardOnly refuses to go back even to rows that are still kept.
	forwardOnly bool
	// depth is how many savepoints it was made under, or pastCommit.
	depth int

	started bool
	// failed says that the portal has met an error, and active that it is running now.
	failed, active bool
	// rows is nil unless the portal was started with a limit.
	rows *result
	// position is the row last read. It is 0 before the first, and one more than their number after the last.
	position int64
	// tag is the statement's own, if that has run to its end.
	tag string
}

// pastCommit is the depth of a portal that has outlived its transaction.
const pastCommit = -1

// Bind makes a portal of a prepared statement and one row for each of its parameters.
func (s *Session) Bind(name string, st *Statement, params []*column.Vector) (*Portal, error) {
	if err := s.admit(st.tree); err != nil {
		return nil, err
	}
	if name == "" {
		s.ClosePortal("")
	}
	p := &Portal{name: name, statement: st, params: params, columns: s.ResultOf(st), forwardOnly: true}
	return p, s.addPortal(p)
}

func (s *Session) addPortal(p *Portal) error {
	if s.portals[p.name] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", p.name)
	}
	if s.portals[p.name], p.depth = p, len(s.savepoints); p.name != "" {
		p.created = time.Now()
	}
	return nil
}

// Portal finds a portal or cursor.
func (s *Session) Portal(name string) (*Portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name)
}

// Columns describes the portal's rows.
func (p *Portal) Columns() Columns { return p.columns }

// Statement returns what the portal runs.
func (p *Portal) Statement() *Statement { return p.statement }

// Empty reports whether the statement was prepared from a text with none.
func (st *Statement) Empty() bool { return st.tree == nil }

// Run sends a portal's next rows, up to limit if that is positive, and returns the
// command tag, or "" if it stopped at the limit. last is as for Execute. Each
// call has the whole of statement_timeout.
func (s *Session) Run(ctx context.Context, p *Portal, limit int64, client Client, last bool) (tag string, err error) {
	defer s.failOn(&err)
	defer sqlerr.Recover(&err)
	ctx, stop := s.limitTime(ctx)
	defer stop(&err)
	if err := s.admit(p.statement.tree); err != nil {
		return "", err
	}
	if !p.started && (limit <= 0 || p.columns.Fields == nil) {
		p.started, p.active = true, true
		tag, err = s.execute(ctx, p.statement, p.params, client, nil, last)
		p.tag, p.failed, p.active = tag, err != nil, false
		return tag, err
	}
	if limit <= 0 {
		limit = sql.FetchAll
	}
	rows, err := s.read(ctx, p, &sql.Fetch{Count: limit}, client, last && changesRows(p.statement.tree))
	switch {
	case err != nil || rows == limit:
		return "", err
	case p.tag == "":
		return countTag("SELECT ", rows), nil
	}
	// A tag counts the rows of one call.
	if i := strings.LastIndexByte(p.tag, ' '); i >= 0 {
		return countTag(p.tag[:i+1], rows), nil
	}
	return p.tag, nil
}

// changesRows finds the statements that run to their end, and so can commit, however few of their rows are fetched.
func changesRows(tree sql.Statement) bool {
	switch tree.(type) {
	case *sql.Insert, *sql.Update, *sql.Delete:
		return true
	}
	return false
}

// read starts a portal if need be, with last as for Execute, moves through it, and returns the number of rows.
func (s *Session) read(ctx context.Context, p *Portal, how *sql.Fetch, client Client, last bool) (rows int64, err error) {
	if p.failed || p.active || p.columns.Fields == nil {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "portal %q cannot be run", p.name)
	}
	p.active, p.failed = true, true // until it is known to have gone well
	defer func() { p.active = false }()
	if p.rows == nil {
		p.rows = s.newResult()
	}
	if !p.started {
		p.started = true
		if p.tag, err = s.execute(ctx, p.statement, p.params, collector{ctx: ctx, rows: p.rows}, p, last); err != nil {
			return 0, err
		}
	}
	emit := func(*column.Batch) error { return nil }
	if !how.Move {
		if err := client.Columns(p.columns); err != nil {
			return 0, err
		}
		emit = client.Rows
	}
	rows, err = p.move(ctx, how, emit)
	p.failed = err != nil
	return rows, err
}

// ClosePortal closes a portal, if there is one.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		delete(s.portals, name)
		p.rows.close()
	}
}

func anyPortal(*Portal) bool { return true }

func (s *Session) closePortals(doomed func(*Portal) bool) {
	for name, p := range s.portals {
		if doomed(p) {
			s.ClosePortal(name)
		}
	}
}

// fillHeld runs the cursors that are about to outlive their transaction, so that
// their errors fail it and they need no snapshot. One with many rows goes on streaming.
func (s *Session) fillHeld(ctx context.Context) error {
	for _, p := range s.portals {
		if p.hold && p.depth != pastCommit && !p.failed {
			if err := p.rows.fill(ctx); err != nil {
				return unplaced(err)
			}
		}
	}
	return nil
}

// endPortals closes those that end with the transaction.
func (s *Session) endPortals(committed bool) {
	for name, p := range s.portals {
		if p.hold && committed && !p.failed {
			p.depth = pastCommit
		} else if p.depth != pastCommit {
			s.ClosePortal(name)
		}
	}
}
