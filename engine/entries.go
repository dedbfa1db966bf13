package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// entryRunner runs the statements of the cluster's log on this node. It is a ddl.Runner.
type entryRunner struct {
	engine *Engine
	// running is held while the catalog and the place in the log may disagree.
	running sync.Mutex
	// expected has, by an entry's ID, a channel for the session that issued it here.
	expected sync.Map
}

// entryResult is what an entry's issuer passes on to its client.
type entryResult struct {
	tag     string
	notices []notice
}

// entryMarks are what a session that runs an entry puts on its transaction.
type entryMarks struct {
	number uint64
	// once says that the transaction does the entry's work for the whole shard.
	once bool
}

func (m entryMarks) put(txn *table.Txn) {
	if m.number != 0 {
		txn.Applies(m.number)
	}
	if m.once {
		txn.Once(m.number)
	}
}

func (r *entryRunner) expect(id string) <-chan entryResult {
	result := make(chan entryResult, 1)
	r.expected.Store(id, result)
	return result
}

func (r *entryRunner) Applied() uint64                { return r.engine.store.Applied() }
func (r *entryRunner) Sync(ctx context.Context) error { return r.engine.syncReplica(ctx) }

// sessionFor returns an entry's statement, and a session with its issuer's rights and settings.
func (e *Engine) sessionFor(entry *ddl.Entry) (_ *Session, _ *Statement, err error) {
	role := e.store.Catalog().Role(entry.User)
	if role == nil {
		return nil, nil, sqlerr.New(sqlerr.InsufficientPrivilege, "role %q does not exist on %s", entry.User, e.name).WithHint("Create roles ON CLUSTER.")
	}
	s, err := e.serverSession(entry.User, "pgch cluster")
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	s.database = entry.Database
	issuers, err := s.settings.WithAll(entry.Settings)
	if err != nil {
		return nil, nil, err
	}
	s.settings = issuers
	statements, err := s.Parse(entry.Text)
	if err != nil {
		return nil, nil, err
	}
	if len(statements) != 1 {
		return nil, nil, sqlerr.New(sqlerr.ProtocolViolation, "another node sent %d statements in place of one", len(statements))
	}
	return s, statements[0], nil
}

// divide returns what is left of an entry's statement for a replica whose shard has done the rest, if there is any rest.
func (s *Session) divide(st *Statement) (left sql.Statement, shared bool, err error) {
	defer sqlerr.Recover(&err)
	x := s.newExecution(context.Background(), st, new(process))
	defer x.close()
	left, shared = x.localPart(st.tree)
	return left, shared, x.checkClusterWide(st.tree)
}

func (r *entryRunner) Shared(entry *ddl.Entry) (bool, error) {
	s, st, err := r.engine.sessionFor(entry)
	if err != nil {
		return false, err
	}
	defer s.Close()
	_, shared, err := s.divide(st)
	return shared && r.engine.store.Done() < entry.Number, err
}

func (r *entryRunner) Run(ctx context.Context, entry *ddl.Entry) error {
	r.running.Lock()
	defer r.running.Unlock()
	result, err := r.attempt(ctx, entry)
	if errors.Is(err, table.ErrDone) { // by another replica, meanwhile
		if err = r.Sync(ctx); err == nil {
			result, err = r.attempt(ctx, entry)
		}
	}
	if err != nil && !r.createAsNow(ctx, entry, err) {
		return err
	}
	if issuer, waits := r.expected.LoadAndDelete(entry.ID); waits {
		issuer.(chan entryResult) <- result
	}
	return r.Pass(ctx, entry.Number)
}

func (r *entryRunner) attempt(ctx context.Context, entry *ddl.Entry) (result entryResult, err error) {
	s, st, err := r.engine.sessionFor(entry)
	if err != nil {
		return result, err
	}
	defer s.Close()
	left, shared, err := s.divide(st)
	if s.marks = (entryMarks{entry.Number, shared}); shared && r.engine.store.Done() >= entry.Number {
		st.tree, s.marks.once = left, false
	}
	if err != nil || st.tree == nil {
		return result, err
	}
	s.notice = func(severity string, n *sqlerr.Error) { result.notices = append(result.notices, notice{severity, n}) }
	if result.tag, err = s.Execute(ctx, st, nil, noClient{}, true); err != nil || r.Applied() >= entry.Number {
		return result, err
	}
	// It wrote nothing, but the other replicas must not find something to write later.
	return result, r.engine.commitChange(ctx, s.marks, catalog.Change{})
}

func (r *entryRunner) Pass(ctx context.Context, n uint64) error {
	if r.Applied() >= n {
		return nil
	}
	return r.engine.commitChange(ctx, entryMarks{number: n}, catalog.Change{})
}
