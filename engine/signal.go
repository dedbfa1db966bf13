package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// actsFor reports whether the session, with some rights, counts a user's statements as its own.
func (s *Session) actsFor(rights catalog.Rights, user string) bool {
	role := rights.Catalog.Role(user)
	return rights.Superuser() || role != nil && (rights.Has(role.ID) || role.ID == s.login && rights.Role == s.rights().Role)
}

// mayWatch reports whether it may see a user's statements.
func (s *Session) mayWatch(rights catalog.Rights, user string) bool {
	return rights.Has(catalog.ReadAllStats) || s.actsFor(rights, user)
}

// maySignal reports whether it may cancel them.
func (s *Session) maySignal(rights catalog.Rights, user string) bool {
	if role := rights.Catalog.Role(user); role != nil && role.Superuser && role.ID != s.login {
		return rights.Superuser()
	}
	return rights.Has(catalog.SignalBackend) || s.actsFor(rights, user)
}

var (
	errCancelled = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request")
	// ErrTerminated ends a connection that pg_terminate_backend has named.
	ErrTerminated = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")
)

// OnTerminate says how pg_terminate_backend ends the session's connection. Any goroutine may call end.
func (s *Session) OnTerminate(end func()) {
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	s.activity.terminate = end
}

// Signal implements pgcatalog.Session.
func (state sessionState) Signal(pid uint32, terminate bool) (found bool, err error) {
	all := &state.x.engine.sessions
	all.mu.Lock()
	a := all.byID[pid]
	all.mu.Unlock()
	if a == nil {
		return false, nil
	}
	a.mu.Lock()
	user, end := a.backend.User, a.terminate
	a.mu.Unlock()
	if !state.x.maySignal(state.as, user) {
		return false, denied("must be a member of the role whose query is being canceled or member of pg_signal_backend")
	}
	if terminate && end != nil {
		end()
	}
	state.x.engine.queries.Cancel(pid, errCancelled)
	return true, nil
}
