package engine

import (
	"context"
	"slices"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// Statement is a parsed statement of one session. It may be executed many times.
type Statement struct {
	// tree is nil if the statement was prepared from an empty text.
	tree sql.Statement
	// settings are those of a SETTINGS clause at the statement's end, which tree then lacks.
	settings []sql.Option
	// cluster is the statement's ON CLUSTER clause, which tree lacks too, or nil.
	cluster *sql.OnCluster
	// text is all that was parsed, which positions point into.
	text string
	// clickHouse is the dialect that the tree was read in.
	clickHouse bool
	// script is set if the statement is one of several, and index says which.
	script *script
	index  int
	// span is where in text such a statement starts and ends.
	span [2]int
	// params and described are what the client first learnt of the parameters and the result.
	params    []*column.Type
	paramOIDs []uint32
	described Columns
	// fromSQL marks a statement that PREPARE made, and preparedAt is when it got a name.
	fromSQL    bool
	preparedAt time.Time
	// paid, if not nil, holds the memory of a large text until the statement has run.
	paid *budget.Account
	// into is where an INSERT ... VALUES went when it was described.
	into destination
}

// script is a text of several statements, one of which may change the dialect for the rest.
type script struct {
	count int
	// reread is the text in the other dialect, once that is needed.
	reread []sql.Statement
}

// Parse reads any number of statements in the session's dialect.
func (s *Session) Parse(text string) (statements []*Statement, err error) {
	defer s.failOn(&err)
	defer sqlerr.Recover(&err)
	trees, paid, err := s.parse(text)
	if err != nil {
		return nil, err
	}
	var whole *script
	if len(trees) > 1 {
		whole = &script{count: len(trees)}
	}
	statements = make([]*Statement, len(trees))
	for i := range trees {
		statements[i] = newStatement(trees, i, text, s.settings.ClickHouse, whole)
	}
	leavePaid(statements, paid)
	return statements, nil
}

func newStatement(trees []sql.Statement, i int, text string, clickHouse bool, whole *script) *Statement {
	st := &Statement{tree: trees[i], text: text, clickHouse: clickHouse, script: whole, index: i, span: [2]int{0, len(text)}}
	if i > 0 {
		st.span[0] = trees[i].Position() - 1
	}
	if i+1 < len(trees) {
		st.span[1] = trees[i+1].Position() - 1
	}
	if on, ok := st.tree.(*sql.OnCluster); ok {
		st.tree, st.cluster = on.Statement, on
	}
	if with, ok := st.tree.(*sql.WithSettings); ok {
		st.tree, st.settings = with.Statement, with.Settings
	}
	return st
}

// reread returns a script's statement as it reads in the dialect that is now set.
// A statement on its own may be a prepared one, and keeps its dialect.
func (s *Session) reread(st *Statement) (_ *Statement, err error) {
	now := s.settings
	if st.script == nil || st.clickHouse == now.ClickHouse {
		return st, nil
	}
	if st.script.reread == nil {
		if st.script.reread, err = sql.ParseIn(st.text, now.Dialect(), s.database); err != nil {
			return nil, err
		}
	}
	if len(st.script.reread) != st.script.count {
		return nil, sqlerr.New(sqlerr.SyntaxError, "the two dialects divide this text into different statements").
			WithHint("Send SET dialect on its own.")
	}
	return newStatement(st.script.reread, st.index, st.text, now.ClickHouse, st.script), nil
}

// Describe returns the types of a statement's parameters, inferring those that
// are not declared, and its result's columns, which are nil if it has no result.
func (s *Session) Describe(ctx context.Context, st *Statement, declared []*column.Type) (params []*column.Type, fields []column.Field, err error) {
	defer s.failOn(&err)
	defer sqlerr.Recover(&err)
	if err := s.admit(st.tree); err != nil {
		return nil, nil, err
	}
	if s.status == inBlock {
		s.isolate(st.tree)
	}
	x := s.newExecution(ctx, st, new(process))
	defer x.close()
	x.planning.Describe, x.planning.ParamTypes = true, slices.Clone(declared)
	if fields, err = x.describe(); err != nil {
		return nil, nil, err
	}
	if st.params = x.planning.InferredParams(); st.described.Fields == nil {
		st.described.Fields = fields
	}
	return st.params, fields, st.checkResult(fields)
}

func (x *execution) describe() ([]column.Field, error) {
	if c := x.shardChangeOf(x.statement.tree); c != nil && c.target != nil {
		return x.describeModify(c.target, c.set)
	}
	switch tree := x.statement.tree.(type) {
	case *sql.Query:
		plan, err := x.plan(tree)
		if err == nil {
			x.statement.described.Origins = plan.Origins
		}
		return fieldsOf(plan, err)
	case *sql.Declare:
		_, err := x.plan(tree.Query)
		return nil, err
	case *sql.Execute:
		if prepared := x.prepared[tree.Name]; prepared != nil {
			_, err := x.arguments(tree, prepared)
			return nil, err
		}
	case *sql.ShowList, *sql.Describe, *sql.ShowCreate, *sql.ShowExists, *sql.ShowAccess:
		return fieldsOf(x.planInspection(tree))
	case *sql.CheckTable:
		return x.describeCheck(tree)
	case *sql.Backup:
		return x.describeBackup(tree)
	case *sql.Kill:
		return fieldsOf(x.planKill(tree))
	case *sql.Explain:
		_, err := x.plan(tree.Query)
		return explainResult(tree), err
	case *sql.Show:
		fields, _, err := x.shown(tree)
		return fields, err
	case *sql.Insert:
		return x.describeInsert(tree)
	case *sql.Update:
		return x.describeModify(&tree.Target, tree.Set)
	case *sql.Delete:
		return x.describeModify(&tree.Target, nil)
	case *sql.CreateTable:
		if tree.Query != nil {
			_, err := x.plan(tree.Query)
			return nil, err
		}
	}
	return nil, nil
}

func fieldsOf(plan *planner.Plan, err error) ([]column.Field, error) {
	if err != nil {
		return nil, err
	}
	if plan.Fields == nil {
		return []column.Field{}, nil // rows of no columns are still a result
	}
	return plan.Fields, nil
}

// checkResult refuses a result that the client would decode as other types.
func (st *Statement) checkResult(fields []column.Field) error {
	if st.described.Fields == nil || slices.EqualFunc(st.described.Fields, fields, func(before, now column.Field) bool {
		oidBefore, _, _ := before.Type.OID()
		oidNow, _, _ := now.Type.OID()
		return oidBefore == oidNow && before.Name == now.Name
	}) {
		return nil
	}
	return ErrResultChanged
}

// ErrResultChanged has the words by which drivers know to prepare a statement again.
var ErrResultChanged = sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
