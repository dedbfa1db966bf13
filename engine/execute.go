package engine

import (
	"context"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/fn"
)

// maxAttempts bounds the runs of a statement that keeps losing races with DDL.
const maxAttempts = 32

var errTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")

// execution is one run of a statement. A session may have several, since a
// client can leave one waiting in Rows while it runs another.
type execution struct {
	*Session
	ctx       context.Context
	statement *Statement
	client    Client
	// alone says that the statement is a whole transaction.
	alone bool
	// spoke says that the client has seen part of this run, so there can be no other.
	spoke bool

	// options are the session's settings, under the statement's own SETTINGS.
	options  *settings
	env      fn.Env
	planning planner.Context
	held     *table.Snapshot
	catalogs catalogs
	notices  []notice
}

type notice struct {
	severity string
	*sqlerr.Error
}

// Execute runs a statement with one row for each parameter, and returns its
// command tag. With last, it also commits the implicit transaction.
func (s *Session) Execute(ctx context.Context, st *Statement, params []*column.Vector, client Client, last bool) (tag string, err error) {
	defer s.failOn(&err)
	if st, err = st.under(s.settings); err != nil {
		return "", err
	}
	if err := s.admit(st.tree); err != nil {
		return "", err
	}
	if timeout := s.settings.timeout; timeout > 0 {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		timer := time.AfterFunc(timeout, func() { cancel(errTimeout) })
		defer timer.Stop()
		if cursor, ok := client.(Cursor); ok {
			cursor.KeepTime(timer, timeout)
		}
	}
	first := s.status == idle
	for attempt := 1; ; attempt++ {
		s.begin()
		x := s.newExecution(ctx, st)
		x.client, x.planning.Params, x.alone = client, params, last && s.status == implicit && s.txn == nil
		if tag, err = x.attempt(last); err != nil {
			switch code := sqlerr.From(err).Code; {
			case code == sqlerr.SerializationFailure && first && last && !x.spoke && attempt < maxAttempts:
				s.rollback()
				continue
			case code == sqlerr.QueryCanceled && context.Cause(ctx) == errTimeout:
				err = errTimeout
			}
		}
		for _, n := range x.notices {
			s.notice(n.severity, n.Error)
		}
		return tag, err
	}
}

func (s *Session) newExecution(ctx context.Context, st *Statement) *execution {
	x := &execution{Session: s, ctx: ctx, statement: st}
	x.env = fn.Env{ClickHouse: st.clickHouse, ServerZone: s.engine.zone, Now: s.started, User: s.user, Database: s.database, Setting: x.setting, Objects: x}
	if s.started.IsZero() {
		x.env.Now = time.Now()
	}
	x.planning = planner.Context{Catalog: x, Env: &x.env, Run: x.run}
	x.use(s.settings)
	return x
}

func (x *execution) use(options *settings) {
	x.options, x.env.SessionZone, x.planning.Disabled = options, options.zone, options.disabledRewrites
}

func (x *execution) close() {
	if x.held != nil {
		x.held.Release()
		x.held = nil
	}
}

func (x *execution) attempt(last bool) (tag string, err error) {
	defer sqlerr.Recover(&err)
	defer x.close()
	if tag, err = x.dispatch(); err == nil && last && x.status == implicit {
		x.close()
		err = x.commit(x.ctx)
	}
	return tag, err
}

func (x *execution) dispatch() (string, error) {
	switch tree := x.statement.tree.(type) {
	case *sql.Query:
		return x.query(tree)
	case *sql.Explain:
		return "EXPLAIN", x.explain(tree)
	case *sql.Insert:
		return x.insert(tree)
	case *sql.Copy:
		return x.copy(tree)
	case *sql.Analyze:
		return x.analyze(tree)
	case *sql.Use:
		return "USE", x.useDatabase(tree)
	case *sql.ShowDatabases:
		return "SHOW", x.showDatabases()
	case *sql.Truncate:
		return "TRUNCATE TABLE", x.truncate(tree)
	case *sql.Optimize:
		return "OPTIMIZE", x.optimize(tree)
	case *sql.ShowTables:
		return "SHOW", x.showTables(tree)
	case *sql.Show:
		return "SHOW", x.show(tree)
	case *sql.Set:
		return "SET", x.set(tree)
	case *sql.Reset:
		return "RESET", x.reset(tree)
	case *sql.Begin:
		return x.beginBlock(tree)
	case *sql.Commit:
		return x.endBlock(true)
	case *sql.Rollback:
		return x.endBlock(false)
	case *sql.Deallocate:
		if tree.Name == "" {
			return "DEALLOCATE ALL", x.client.Deallocate("")
		}
		return "DEALLOCATE", x.client.Deallocate(tree.Name)
	}
	return x.runDDL(x.statement.tree)
}

// snapshot returns what the statement reads, which is fixed by the first call.
func (x *execution) snapshot() *table.Snapshot {
	switch {
	case x.held != nil:
	case x.txn != nil:
		x.held = x.txn.Snapshot()
	default:
		x.held = x.engine.store.Snapshot()
	}
	return x.held
}

// catalog returns the snapshot's definitions, or the latest if the statement has read nothing.
func (x *execution) catalog() *catalog.Snapshot {
	switch {
	case x.held != nil:
		return x.held.Catalog()
	case x.txn != nil:
		return x.txn.Catalog()
	}
	return x.engine.store.Catalog()
}

func (x *execution) checkWritable(command string) error {
	if x.readOnly {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}

// beginWriting opens the storage transaction. It comes before the statement's
// snapshot, against whose catalog the transaction then checks what is written.
func (x *execution) beginWriting(command string) error {
	if err := x.checkWritable(command); err != nil {
		return err
	}
	if x.txn == nil {
		x.txn = x.engine.store.Begin()
	}
	return nil
}

// definitionSettings records what the statement's text means, for a definition to keep.
func (x *execution) definitionSettings() catalog.Settings {
	settings := catalog.Settings{Dialect: catalog.DialectPostgres, TimeZone: x.env.SessionZone.String(), ServerZone: x.env.ServerZone.String()}
	if x.env.ClickHouse {
		settings.Dialect = catalog.DialectClickHouse
	}
	return settings
}

func (x *execution) notify(n *sqlerr.Error) { x.queueNotice("NOTICE", n) }
func (x *execution) warn(n *sqlerr.Error)   { x.queueNotice("WARNING", n) }

// queueNotice holds a notice until the run ends, since one that is retried must say nothing.
func (x *execution) queueNotice(severity string, n *sqlerr.Error) {
	if x.options.wants(strings.ToLower(severity)) {
		x.notices = append(x.notices, notice{severity, n})
	}
}

// at positions an error at a node of the statement.
func at(node sql.Node, err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.From(err).At(node.Position())
}
