package engine

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// maxAttempts bounds the runs of a statement that keeps losing races with DDL.
const maxAttempts = 32

// maxLosses is how many races a statement loses before it makes others wait.
const maxLosses = 2

var errTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")

// execution is one run of a statement. A session may have several, since the
// query of a portal waits between fetches while other statements run.
type execution struct {
	*Session
	ctx       context.Context
	statement *Statement
	process   *process
	client    Client
	// portal, if set, takes the rows of a query to send later.
	portal *Portal
	// alone says that the statement is a whole transaction.
	alone bool
	// overtaken says that DDL has failed several runs, so that an insert should now make it wait.
	overtaken bool
	// spoke says that the client has seen part of this run, so there can be no other.
	spoke bool

	// options are the session's settings, under the statement's own SETTINGS.
	options  *settings.Values
	env      fn.Env
	planning planner.Context
	held     *table.Snapshot
	// storage is held, as plans read it.
	storage vexec.Storage
	// streaming says that a portal has taken over held.
	streaming    bool
	catalogs     catalogs
	dictionaries dictionaryCopies
	notices      []notice
	filling      filling
	// blankRows counts what the reading of files has passed over.
	blankRows *atomic.Int64
}

type notice struct {
	severity string
	*sqlerr.Error
}

// Execute runs a statement with one row for each parameter, and returns its
// command tag. With last, it also commits the implicit transaction.
func (s *Session) Execute(ctx context.Context, st *Statement, params []*column.Vector, client Client, last bool) (tag string, err error) {
	defer s.failOn(&err)
	ctx, stop := s.limitTime(ctx)
	defer stop(&err)
	return s.execute(ctx, st, params, client, nil, last)
}

// limitTime applies lock_timeout and statement_timeout. The function ends the latter, and names it in an error that it caused.
func (s *Session) limitTime(ctx context.Context) (context.Context, func(*error)) {
	if ctx = table.WithLockTimeout(ctx, s.settings.LockTimeout); s.settings.Timeout == 0 {
		return ctx, func(*error) {}
	}
	limited, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(s.settings.Timeout, func() { cancel(errTimeout) })
	return limited, func(err *error) {
		if *err != nil && context.Cause(limited) == errTimeout && sqlerr.From(*err).Code == sqlerr.QueryCanceled {
			*err = errTimeout
		}
		timer.Stop()
		cancel(nil)
	}
}

func (s *Session) execute(ctx context.Context, st *Statement, params []*column.Vector, client Client, portal *Portal, last bool) (tag string, err error) {
	if st, err = s.reread(st); err != nil {
		return "", err
	}
	if err := s.admit(st.tree); err != nil {
		return "", err
	}
	ctx, p := s.beginProcess(ctx, st)
	defer func() {
		if p.release != nil {
			p.release(nil)
		} else {
			err = p.end(ctx, tag, err)
		}
	}()
	whole := last && s.status == idle
	var lostOn []catalog.ID
	for attempt := 1; ; attempt++ {
		if s.begin(); len(lostOn) >= maxLosses {
			s.openTxn()
			if err := s.txn.Reserve(ctx, lostOn...); err != nil {
				return "", err
			}
		}
		if !whole || s.Isolation == settings.Serializable {
			s.isolate(st.tree)
		}
		s.showActive(st)
		x := s.newExecution(ctx, st, p)
		x.client, x.portal, x.planning.Params, x.alone = client, portal, params, whole || last && s.status == implicit && s.txn == nil
		x.overtaken = attempt > maxLosses && lostOn == nil
		if s.engine.replica == nil {
			tag, err = x.attempt(last)
		} else {
			tag, err = x.attemptOnReplica(last)
		}
		id, lost := table.Contested(err)
		if err != nil && whole && !x.spoke && ctx.Err() == nil && sqlerr.From(err).Code == sqlerr.SerializationFailure &&
			(attempt < maxAttempts || lost) {
			if s.rollback(); lost {
				lostOn = append(lostOn, id)
			}
			continue
		}
		x.noteBlankRows()
		for _, n := range x.notices {
			s.notice(n.severity, n.Error)
		}
		return tag, err
	}
}

func (s *Session) newExecution(ctx context.Context, st *Statement, p *process) *execution {
	x := &execution{Session: s, ctx: ctx, statement: st, process: p}
	x.env = fn.Env{ClickHouse: st.clickHouse, ServerZone: s.engine.zone, Now: s.started, User: s.currentUser(), Database: s.database, Setting: x.setting, Session: x, Objects: x, Dictionaries: x, TypeNamed: planner.TypeNamed, Macro: s.engine.macro}
	if s.started.IsZero() {
		x.env.Now = time.Now()
	} else if s.status != implicit {
		x.env.StatementStart = time.Now()
	}
	x.planning = planner.Context{Catalog: x, Env: &x.env, Run: x.run, Summaries: usableSummaries{x}}
	x.use(s.settings)
	return x
}

func (x *execution) use(options *settings.Values) {
	x.options, x.env.SessionZone = options, options.Zone
	x.planning.Settings, x.planning.Disabled = options, options.DisabledRewrites
}

func (x *execution) close() {
	if x.held != nil && !x.streaming {
		x.held.Release()
		x.held, x.storage = nil, nil
	}
}

func (x *execution) attempt(last bool) (tag string, err error) {
	defer sqlerr.Recover(&err)
	defer x.close()
	ctx := x.ctx // a cursor replaces it with its own
	if tag, err = x.dispatch(); err == nil && last && x.status == implicit {
		x.close()
		err = x.commit(ctx)
	}
	if err != nil {
		err = x.censored(err)
	}
	return tag, err
}

func (x *execution) dispatch() (string, error) {
	if err := x.applySettings(x.statement.settings); err != nil {
		return "", err
	}
	if err := x.authorize(); err != nil {
		return "", err
	}
	if tag, done, err := x.changeShards(); done {
		return tag, err
	}
	if on := x.statement.cluster; on != nil {
		if tag, done, err := x.onCluster(on); done {
			return tag, err
		}
	}
	switch tree := x.statement.tree.(type) {
	case *sql.Query:
		return x.query(tree)
	case *sql.Explain:
		return "EXPLAIN", x.explainQuery(tree)
	case *sql.Insert:
		return x.insert(tree)
	case *sql.Update:
		return x.modify("UPDATE", &tree.Target, tree.Set)
	case *sql.Delete:
		return x.modify("DELETE", &tree.Target, nil)
	case *sql.Copy:
		return x.copy(tree)
	case *sql.Analyze:
		return x.analyze(tree)
	case *sql.Use:
		return "USE", x.useDatabase(tree)
	case *sql.Truncate:
		return "TRUNCATE TABLE", x.truncate(tree)
	case *sql.Optimize:
		return "OPTIMIZE", x.runOptimize(tree)
	case *sql.ShowList, *sql.Describe, *sql.ShowCreate, *sql.ShowExists, *sql.ShowAccess:
		_, err := x.send(x.planInspection(tree))
		return "SHOW", err
	case *sql.CheckTable:
		_, err := x.send(x.planCheck(tree))
		return "CHECK TABLE", err
	case *sql.System:
		return "SYSTEM", x.systemCommand(tree)
	case *sql.Backup:
		return x.runBackup(tree)
	case *sql.Kill:
		return "KILL", x.kill(tree)
	case *sql.Show:
		return "SHOW", x.show(tree)
	case *sql.Set:
		return "SET", x.set(tree)
	case *sql.Reset:
		return "RESET", x.reset(tree)
	case *sql.Begin:
		return x.beginBlock(tree)
	case *sql.Commit:
		return x.endBlock("COMMIT", tree.Chain)
	case *sql.Rollback:
		return x.endBlock("ROLLBACK", tree.Chain)
	case *sql.SetTransaction:
		return "SET", x.setTransaction(tree)
	case *sql.SetConstraints:
		x.warnOutsideBlock("SET CONSTRAINTS")
		return "SET CONSTRAINTS", nil
	case *sql.Savepoint:
		return "SAVEPOINT", x.setSavepoint(tree.Name)
	case *sql.Release:
		return "RELEASE", x.releaseSavepoint(tree.Name)
	case *sql.RollbackTo:
		return "ROLLBACK", x.rollbackToSavepoint(tree.Name)
	case *sql.Declare:
		return "DECLARE CURSOR", x.declareCursor(tree)
	case *sql.Fetch:
		return x.fetch(tree)
	case *sql.Close:
		return x.closeCursor(tree.Name)
	case *sql.Prepare:
		return "PREPARE", x.prepare(tree)
	case *sql.Execute:
		return x.executePrepared(tree)
	case *sql.Deallocate:
		return x.deallocate(tree.Name)
	case *sql.Discard:
		return "DISCARD " + strings.ToUpper(tree.What), x.discard(tree.What)
	case *sql.Unlisten:
		return "UNLISTEN", nil
	}
	return x.runDDL(x.statement.tree)
}

// snapshot returns what the statement reads, which is fixed by the first call.
func (x *execution) snapshot() *table.Snapshot {
	switch {
	case x.held != nil:
		return x.held
	case x.txn != nil:
		x.held = x.txn.Snapshot()
	default:
		x.held = x.engine.store.Snapshot()
	}
	x.storage = x.serial.storage(x.held)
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

// checkWritable refuses a change in a read-only transaction, unless it is to the
// rows of a temporary table. rowsOf is nil for any other change.
func (x *execution) checkWritable(command string, rowsOf *catalog.Table) error {
	if x.ReadOnly && (rowsOf == nil || !catalog.IsTemporary(rowsOf.Schema)) {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", command)
	}
	if x.serial != nil {
		x.serial.wrote = true
	}
	return nil
}

// beginWriting opens the storage transaction. It comes before the statement's
// snapshot, against whose catalog the transaction then checks what is written.
func (x *execution) beginWriting(command string) error {
	if err := x.checkWritable(command, nil); err != nil {
		return err
	}
	x.openTxn()
	return nil
}

// definitionSettings records what the statement's text means, for a definition to keep.
func (x *execution) definitionSettings() catalog.Settings {
	meaning := catalog.Settings{Dialect: catalog.DialectPostgres, TimeZone: x.env.SessionZone.String(), ServerZone: x.env.ServerZone.String()}
	if x.env.ClickHouse {
		meaning.Dialect = catalog.DialectClickHouse
	}
	return meaning
}

func (x *execution) notify(n *sqlerr.Error) { x.queueNotice("NOTICE", n) }
func (x *execution) warn(n *sqlerr.Error)   { x.queueNotice("WARNING", n) }

// queueNotice holds a notice until the run ends, since one that is retried must say nothing.
func (x *execution) queueNotice(severity string, n *sqlerr.Error) {
	if x.options.Wants(strings.ToLower(severity)) {
		x.notices = append(x.notices, notice{severity, n})
	}
}

// Sleep implements fn.Session.
func (x *execution) Sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-x.ctx.Done():
		return x.ctx.Err()
	}
}

// at positions an error at a node of the statement.
func at(node sql.Node, err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.From(err).At(node.Position())
}
