// Package pgcatalog serves the schemas pg_catalog and information_schema as
// virtual tables, and registers the functions that describe what is in them.
//
// relations.txt declares each table's columns, and a call of provide says where
// its rows and values come from. A scan computes only the columns that it reads.
// Those that depend on nothing but the definitions are kept until these change.
//
// A Server is safe for concurrent use. A Reader's Relation belongs to its
// session's goroutine, and everything else of it is safe for concurrent use.
package pgcatalog

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/table"
)

// Server is what all sessions share.
type Server struct {
	Started time.Time

	// recent holds several, since a transaction that has changed definitions has its own.
	recent [4]atomic.Pointer[model]
	built  atomic.Uint32
}

func (s *Server) model(cat *catalog.Snapshot) *model {
	for i := range s.recent {
		if m := s.recent[i].Load(); m != nil && m.catalog == cat {
			return m
		}
	}
	m := newModel(cat)
	s.recent[s.built.Add(1)%uint32(len(s.recent))].Store(m)
	return m
}

// Session is the state of one connection, and a view of the others.
type Session interface {
	Settings() []Setting
	PreparedStatements() []PreparedStatement
	Cursors() []Cursor
	Backends() []Backend
	// Signal cancels what a session is running, or ends the session. It reports whether there is one.
	Signal(pid uint32, terminate bool) (bool, error)
}

// Setting is a row of pg_settings.
type Setting struct {
	Name, Value, Description string
	// Boot is the server's default, and Reset what RESET restores.
	Boot, Reset string
	// Unit is what a number counts, if it is a length of time.
	Unit     string
	ReadOnly bool
}

// PreparedStatement is a row of pg_prepared_statements.
type PreparedStatement struct {
	Name, Text string
	Prepared   time.Time
	Parameters []*column.Type
	FromSQL    bool
}

// Cursor is a row of pg_cursors.
type Cursor struct {
	Name, Text           string
	Hold, Binary, Scroll bool
	Created              time.Time
}

// Backend is a row of pg_stat_activity. A zero time is NULL.
type Backend struct {
	PID                              uint32
	User, Database, Application      string
	State, Query                     string
	Started, Transaction, QueryStart time.Time
	// Queued says that the statement waits for memory.
	Queued bool
}

// Reader is the catalogs as one statement sees them. It implements column.Objects.
type Reader struct {
	Server *Server
	Names  catalog.Resolver
	// The other fields may be left out of a Reader that only names objects.
	Rights   catalog.Rights
	Snapshot func() *table.Snapshot
	Database string
	PID      uint32
	Session  Session

	once sync.Once
	held *model
	path []string
}

// Source is an fn.Env's Objects that lets this package's functions reach a Reader.
type Source interface {
	column.Objects
	Catalogs() *Reader
}

func (r *Reader) model() *model {
	r.once.Do(func() { r.held, r.path = r.Server.model(r.Names.Catalog), r.Names.Schemas(true) })
	return r.held
}

// size returns the rows and bytes that a relation stores.
func (r *Reader) size(c *relation) (rows, bytes int64) {
	if c.table == nil {
		return 0, 0
	}
	snapshot := r.Snapshot()
	for _, part := range snapshot.Parts(c.table.ID) {
		bytes += part.Bytes
	}
	return snapshot.Rows(c.table.ID), bytes
}
