package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
)

// An insert that loses a race with a change to its table's views is run again, which
// cannot be done for a COPY, for RETURNING, or for one of a batch of statements. The
// change waits for those instead, as it would for their locks in PostgreSQL, and for
// an insert that has lost twice. It never waits for a transaction block.

// insertGate orders such inserts and such changes. Nobody who waits is inside, so there is no deadlock.
type insertGate struct {
	mu sync.Mutex
	// inside has the tables that each session's transaction inserts into.
	inside map[*Session][]catalog.ID
	// closers tell, for each change that waits or commits, which tables it keeps shut.
	closers map[*Session]func(catalog.ID) bool
	// moved, if anybody waits, is closed once somebody has left.
	moved chan struct{}
}

// await returns with the lock held, once ready holds or the wait has failed.
func (g *insertGate) await(ctx context.Context, ready func() bool) (err error) {
	var wait table.LockWait
	for g.mu.Lock(); err == nil && !ready(); g.mu.Lock() {
		if g.moved == nil {
			g.moved = make(chan struct{})
		}
		moved := g.moved
		g.mu.Unlock()
		err = wait.Await(ctx, moved)
	}
	return err
}

func (g *insertGate) enter(ctx context.Context, s *Session, table catalog.ID) error {
	err := g.await(ctx, func() bool {
		for _, shuts := range g.closers {
			if g.inside[s] == nil && shuts(table) {
				return false
			}
		}
		return true
	})
	defer g.mu.Unlock()
	if g.inside == nil {
		g.inside = map[*Session][]catalog.ID{}
	}
	if err == nil && !slices.Contains(g.inside[s], table) {
		g.inside[s] = append(g.inside[s], table)
	}
	return err
}

// shut keeps new inserts from some tables until the session leaves, and waits for those under way.
func (g *insertGate) shut(ctx context.Context, s *Session, shuts func(catalog.ID) bool) error {
	g.leave(s)
	err := g.await(ctx, func() bool {
		if g.closers == nil {
			g.closers = map[*Session]func(catalog.ID) bool{}
		}
		g.closers[s] = shuts
		for _, tables := range g.inside {
			if slices.ContainsFunc(tables, shuts) {
				return false
			}
		}
		return true
	})
	g.mu.Unlock()
	return err
}

func (g *insertGate) leave(s *Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.inside, s)
	if delete(g.closers, s); g.moved != nil {
		close(g.moved)
		g.moved = nil
	}
}

// enterGate comes before an insert reads the catalog. repeatable says that the statement, if it stands alone, can be run again.
func (x *execution) enterGate(table sql.TableName, repeatable bool) error {
	if x.status != implicit || repeatable && !x.queried && !x.overtaken { // only a statement that is not the whole transaction sets queried
		return nil
	}
	cat := x.catalog()
	id, err := x.resolveStored(cat, table)
	if err != nil {
		return err
	}
	if x.gated = true; x.txn != nil {
		x.txn.Unreserve() // those inside may be waiting for it
	}
	return x.engine.sessions.gate.enter(x.ctx, x.Session, cat.Storage(id).ID)
}

// shutGate waits for the inserts that the transaction's commit would fail.
func (s *Session) shutGate(ctx context.Context) error {
	disturbs := s.txn.Disturbs()
	if disturbs == nil {
		return nil
	}
	s.gated = true
	s.txn.Unreserve()
	return s.engine.sessions.gate.shut(ctx, s, disturbs)
}

func (s *Session) leaveGate() {
	if s.gated {
		s.gated = false
		s.engine.sessions.gate.leave(s)
	}
}
