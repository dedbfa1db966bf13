package engine

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// process is a statement as system.processes shows it, over all its attempts.
type process struct {
	system.Process
	queries *system.Queries
	cancel  context.CancelCauseFunc
	// deadline enforces max_execution_time.
	deadline *time.Timer
	logged   bool
	// text is the statement's account for its tree, or nil.
	text *budget.Account
	// release, if set, says that a portal will end the process, and ends the context that it began under.
	release context.CancelCauseFunc
}

func (s *Session) beginProcess(ctx context.Context, st *Statement) (context.Context, *process) {
	if _, ok := st.tree.(*sql.Prepare); ok && !s.takesSecrets {
		s.takesSecrets = sql.TakesSecrets(st.text, st.dialect())
	}
	p := &process{queries: &s.engine.queries, logged: s.settings.Logged, text: st.paid}
	p.Query = system.Query{
		Session: s.ID(), User: s.user, Database: system.Database(s.resolverOf(s.engine.store.Catalog()).Current()), Application: s.settings.Application,
		Kind: queryKind(s.meant(st.tree)), Text: s.loggedText(st), Comment: s.settings.Comment, Mutation: s.mutation(st), Start: time.Now(),
	}
	p.Meter.Account.Open(s.engine.pool)
	p.Meter.Account.SetLimit(s.settings.MaxMemory)
	ctx, p.cancel = context.WithCancelCause(budget.With(ctx, &p.Meter.Account))
	p.queries.Begin(&p.Process, p.cancel)
	p.limit(s.settings.MaxTime)
	return ctx, p
}

// adopt applies what a SETTINGS clause says about the process.
func (p *process) adopt(options *settings.Values) {
	p.logged = options.Logged
	p.Meter.Account.SetLimit(options.MaxMemory)
	p.limit(options.MaxTime)
	p.queries.Amend(&p.Process, options.Comment, nil)
}

// handOver leaves the process to a portal, which cancel stops.
func (p *process) handOver(cancel context.CancelCauseFunc, options *settings.Values) {
	p.release, p.cancel = p.cancel, cancel
	p.limit(options.MaxTime)
	p.queries.Amend(&p.Process, options.Comment, cancel)
}

// limit cancels the statement once it has run for some time, unless that is 0.
func (p *process) limit(timeout time.Duration) {
	if p.deadline != nil {
		p.deadline.Stop()
	}
	if cancel := p.cancel; timeout > 0 {
		p.deadline = time.AfterFunc(timeout-time.Since(p.Start), func() { cancel(errTimeout) })
	}
}

// end logs the statement, and returns its error with the cause of a cancellation named.
func (p *process) end(ctx context.Context, tag string, err error) error {
	if cause, ok := context.Cause(ctx).(*sqlerr.Error); ok && err != nil && sqlerr.From(err).Code == sqlerr.QueryCanceled {
		err = cause
	}
	p.limit(0)
	p.cancel(nil)
	p.Meter.Account.Close()
	p.text.Close()
	var written, returned int64
	if rows := countIn(tag); p.Kind == kindSelect {
		returned = rows
	} else if p.Kind != "" {
		written = rows
	}
	p.queries.End(&p.Process, p.logged, written, returned, err)
	return err
}

// countIn returns the number at the end of a command tag, or 0 if it has none.
func countIn(tag string) int64 {
	rows, _ := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64)
	return rows
}

// logFlush records that a batch of asynchronous inserts into a table has been written.
func (e *Engine) logFlush(table string, rows int64, started time.Time, err error) {
	p := &system.Process{Query: system.Query{User: Administrator, Kind: "AsyncInsertFlush", Text: "INSERT INTO " + table + " VALUES", Start: started}}
	e.queries.Begin(p, func(error) {})
	e.queries.End(p, true, rows, 0, err)
}

const kindSelect = "Select"

// queryKind returns ClickHouse's word for a statement, or "" for those that it lacks.
func queryKind(tree sql.Statement) string {
	switch st := tree.(type) {
	case *sql.Query, *sql.Declare:
		return kindSelect
	case *sql.Copy:
		if !st.From {
			return kindSelect
		}
		return "Insert"
	case *sql.Insert:
		return "Insert"
	case *sql.Update:
		return "Update"
	case *sql.Delete:
		return "Delete"
	case *sql.CreateTable, *sql.CreateView, *sql.CreateMaterializedView, *sql.CreateSchema, *sql.CreateDictionary, *sql.CreateIndex, *sql.DefineRole:
		return "Create"
	case *sql.Drop, *sql.DropRole, *sql.Truncate, *sql.Detach:
		return "Drop"
	case *sql.RenameTables:
		return "Rename"
	case *sql.Alter, *sql.Comment, *sql.AlterRole:
		return "Alter"
	case *sql.Grant, *sql.GrantRole:
		return "Grant"
	case *sql.Optimize:
		return "Optimize"
	case *sql.System, *sql.Refresh:
		return "System"
	case *sql.Explain:
		return "Explain"
	case *sql.Show, *sql.ShowList, *sql.ShowCreate, *sql.ShowAccess:
		return "Show"
	case *sql.Describe:
		return "Describe"
	case *sql.ShowExists:
		return "Exists"
	case *sql.Kill:
		return "KillQuery"
	case *sql.Set, *sql.Reset:
		return "Set"
	case *sql.Use:
		return "Use"
	}
	return ""
}

const maxLoggedBytes = 16 << 10

// loggedText is the statement's own text, without the rows of a large INSERT.
func (s *Session) loggedText(st *Statement) string {
	const smallInsert = 256
	start, end := 0, len(st.text)
	if st.script != nil {
		start, end = st.span[0], st.span[1]
	}
	if insert, ok := st.tree.(*sql.Insert); ok && insert.Values != nil && end-start > smallInsert {
		end = min(end, max(start, insert.Values.Position()-1+len("VALUES")))
	}
	return s.shownText(st, excerpt(st.text, start, end))
}

// shownText returns some of a statement's text as others may see it.
func (s *Session) shownText(st *Statement, text string) string {
	if s.takesSecrets {
		return sql.HideSecretsAndArguments(text, st.dialect())
	}
	return sql.HideSecrets(text, st.dialect())
}

func (st *Statement) dialect() sql.Dialect {
	if st.clickHouse {
		return sql.ClickHouse
	}
	return sql.Postgres
}

// excerpt returns a bounded part of a text, which does not keep the rest alive.
func excerpt(text string, start, end int) string {
	if end = min(end, start+maxLoggedBytes); end-start == len(text) {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(strings.TrimRight(text[start:end], "; \t\r\n"), ""))
}

// mutation describes an ALTER that changes rows, and returns nil for any other statement.
func (s *Session) mutation(st *Statement) *system.Mutation {
	alter, ok := st.tree.(*sql.Alter)
	if !ok || st.cluster != nil && s.engine.node != nil { // which another session runs
		return nil
	}
	var commands []string
	for _, action := range alter.Actions {
		switch action.(type) {
		case *sql.AlterRows, *sql.AlterMember, *sql.MaterializeTTL, *sql.ApplyDeletedMask:
			commands = append(commands, sql.Format(action))
		}
	}
	found, err := s.resolverOf(s.engine.store.Catalog()).Resolve(alter.Name.Schema, alter.Name.Name)
	if commands == nil || err != nil {
		return nil
	}
	command := strings.Join(commands, ", ")
	return &system.Mutation{Database: system.Database(found.Schema), Table: found.Name, Command: sql.HideSecrets(excerpt(command, 0, len(command)), sql.Postgres)}
}

// planKill plans the query that finds what a KILL cancels. Its second column is the query_id.
func (x *execution) planKill(st *sql.Kill) (*planner.Plan, error) {
	status := "waiting"
	if st.Test {
		status = "unknown_status"
	} else if st.Sync {
		status = "finished"
	}
	from := `"user", query FROM system.processes`
	if st.Mutation {
		from = `database, "table", mutation_id, command FROM system.mutations WHERE is_done = 0`
	}
	others := &sql.Operator{Name: "not", Args: []sql.Expr{equals("query_id", x.engine.queries.ID(&x.process.Process))}}
	q, err := narrowed("SELECT '"+status+"' AS kill_status, query_id, "+from, others, st.Where)
	if err != nil {
		return nil, err
	}
	return x.plan(q)
}

func (x *execution) kill(st *sql.Kill) error {
	plan, err := x.planKill(st)
	if err == nil {
		err = x.sendFields(plan.Fields)
	}
	if err != nil {
		return err
	}
	return x.run(plan.Root, func(b *column.Batch) error {
		var ids []string
		for row := 0; row < b.Len && !st.Test; row++ {
			ids = append(ids, b.Cols[1].Str(row))
		}
		for _, ended := range x.engine.queries.Kill(ids) {
			if st.Sync {
				select {
				case <-ended:
				case <-x.ctx.Done():
					return x.ctx.Err()
				}
			}
		}
		return x.client.Rows(b)
	})
}

// noteRelations records what a statement reads, for the log.
func (x *execution) noteRelations(ids []uint64) {
	cat := x.catalog()
	for _, id := range ids {
		if r := (system.Name{Database: system.Database(cat.SchemaOf(catalog.ID(id))), Table: cat.Name(catalog.ID(id))}); !slices.Contains(x.process.Relations, r) {
			x.process.Relations = append(x.process.Relations, r)
		}
	}
}
