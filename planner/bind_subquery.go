package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// subqueryFailure is an error that counts only if a row needs the subquery's value.
type subqueryFailure struct{ error }

func (f subqueryFailure) Unwrap() error { return f.error }

func (b *binder) runsSubqueries() bool { return !b.ctx.Describe && !b.checking && b.ctx.Run != nil }

// subquery binds a query inside an expression.
func (k *block) subquery(n sql.Node, q *sql.Query) (result, error) {
	if k.refusesSubqueries {
		return result{}, sqlerr.Unsupported("a subquery in %s", k.clause.name).At(n.Position())
	}
	r, err := k.query(environment{ctes: k.env.ctes, outer: k}, q, nil)
	if err != nil {
		return result{}, err
	}
	return r, k.settleAll(r)
}

func (k *block) scalarSubquery(e *sql.Subquery) (expr.Expr, error) {
	r, err := k.subquery(e, e.Query)
	if err != nil {
		return nil, err
	}
	if len(r.columns) != 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "subquery must return only one column")
	}
	t := r.columns[0].value.Type().WithNullable(true)
	value := column.ConstNull(t)
	rows, err := k.firstRows(r, 2, func(batch *column.Batch) {
		value.MakeConst(batch.Cols[0], 0, 1)
		value.Type = t
	})
	if err == nil && rows > 1 {
		err = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
	}
	return subqueryValue(e, value, err)
}

func (k *block) exists(e *sql.Exists) (expr.Expr, error) {
	r, err := k.subquery(e, e.Query)
	if err != nil {
		return nil, err
	}
	rows, err := k.firstRows(result{root: r.root}, 1, func(*column.Batch) {})
	return subqueryValue(e, column.ConstInt(column.TypeBool, int64(rows)), err)
}

// firstRows runs a query until it has given count rows, and returns how many it gave.
func (b *binder) firstRows(r result, count int64, see func(*column.Batch)) (rows int, err error) {
	b.singleUse = true
	if !b.runsSubqueries() {
		return 0, sqlerr.New(sqlerr.InternalError, "the subquery was not run")
	}
	r.root = &limit{input: r.root, span: span{count: count}}
	t := b.treeOf(r)
	b.rewrite(t)
	err = b.ctx.Run(lower(t, b.columns), func(batch *column.Batch) error {
		rows += batch.Len
		see(batch)
		return nil
	})
	return rows, err
}

func subqueryValue(n sql.Node, value *column.Vector, err error) (expr.Expr, error) {
	switch {
	case err == nil:
		return &expr.Const{Value: value}, nil
	case sqlerr.From(err).Code == sqlerr.QueryCanceled:
		return nil, err
	}
	return &expr.Fail{Err: subqueryFailure{at(n, err)}, Of: value.Type}, nil
}
