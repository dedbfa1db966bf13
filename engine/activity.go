package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/system/pgcatalog"
	"github.com/pgch/pgch/sqlerr"
)

// sessions numbers the open sessions, limits how many there are, and knows what each is doing.
type sessions struct {
	limit int
	mu    sync.Mutex
	byID  map[uint32]*activity
	last  uint32
	// clients counts those that the limit applies to.
	clients int
	gate    insertGate
}

// activity is the part of a session that others may read.
type activity struct {
	mu      sync.Mutex
	backend pgcatalog.Backend
	// client is false for a session of the server's own.
	client bool
	role   catalog.RoleID
	// terminate, if set, ends the connection.
	terminate func()
}

func (all *sessions) open(role *catalog.Role, database string, client bool) (*activity, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if client && all.clients >= all.limit {
		return nil, sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithHint("The server takes %d at once. Its flag --max-connections sets that.", all.limit)
	}
	if client && role.ConnectionLimit != nil && !role.Superuser && all.countOf(role.ID) >= *role.ConnectionLimit {
		return nil, sqlerr.New(sqlerr.TooManyConnections, "too many connections for role %q", role.Name)
	}
	if all.byID == nil {
		all.byID = map[uint32]*activity{}
	}
	for taken := true; taken; taken = all.byID[all.last] != nil {
		all.last = all.last%(1<<31-1) + 1 // clients read it as signed
	}
	a := &activity{client: client, role: role.ID, backend: pgcatalog.Backend{PID: all.last, User: role.Name, Database: database, State: idleStates[idle], Started: time.Now()}}
	if all.byID[all.last] = a; client {
		all.clients++
	}
	return a, nil
}

// countOf needs the lock.
func (all *sessions) countOf(role catalog.RoleID) (n int) {
	for _, a := range all.byID {
		if a.client && a.role == role {
			n++
		}
	}
	return n
}

func (all *sessions) count() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.clients
}

func (all *sessions) close(id uint32) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if a := all.byID[id]; a != nil && a.client {
		all.clients--
	}
	delete(all.byID, id)
}

func (s *Session) showActive(st *Statement) {
	text := st.text
	const maxShown = 1023 // as in PostgreSQL, and so that a large INSERT is not kept
	if len(text) > maxShown {
		text = strings.Clone(strings.ToValidUTF8(text[:maxShown], ""))
	}
	a := s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	a.backend.State, a.backend.Query, a.backend.Application = "active", s.shownText(st, text), s.settings.Application
	if a.backend.Transaction, a.backend.QueryStart = s.started, s.started; s.status != implicit {
		a.backend.QueryStart = time.Now()
	}
}

var idleStates = [...]string{idle: "idle", implicit: "active", inBlock: "idle in transaction", failedBlock: "idle in transaction (aborted)"}

func (s *Session) showIdle() {
	a := s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	a.backend.State, a.backend.Transaction, a.backend.Application = idleStates[s.status], s.started, s.settings.Application
}

func (state sessionState) Backends() (backends []pgcatalog.Backend) {
	queued := state.x.engine.queries.Queued()
	all := &state.x.engine.sessions
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(all.byID)) {
		a := all.byID[id]
		a.mu.Lock()
		a.backend.Queued = queued[id]
		backends = append(backends, a.backend)
		a.mu.Unlock()
		if b := &backends[len(backends)-1]; !state.x.mayWatch(state.as, b.User) {
			*b = pgcatalog.Backend{PID: b.PID, User: b.User, Database: b.Database, Application: b.Application, Query: "<insufficient privilege>"}
		}
	}
	return backends
}

func (state sessionState) PreparedStatements() (all []pgcatalog.PreparedStatement) {
	for _, name := range slices.Sorted(maps.Keys(state.x.prepared)) {
		if st := state.x.prepared[name]; name != "" {
			all = append(all, pgcatalog.PreparedStatement{Name: name, Text: state.x.shownText(st, st.text), Prepared: st.preparedAt, Parameters: st.params, FromSQL: st.fromSQL})
		}
	}
	return all
}

func (state sessionState) Cursors() (all []pgcatalog.Cursor) {
	for _, name := range slices.Sorted(maps.Keys(state.x.portals)) {
		if p := state.x.portals[name]; name != "" {
			all = append(all, pgcatalog.Cursor{
				Name: name, Text: state.x.shownText(p.statement, p.statement.text), Created: p.created,
				Hold: p.hold, Binary: p.columns.Binary, Scroll: p.rows != nil && p.rows.keeps != keepNone,
			})
		}
	}
	return all
}
