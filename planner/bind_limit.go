package planner

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// No query has this many rows, and a limit and an offset can be added safely.
const maxRows = math.MaxInt64 / 4

// limit applies q's LIMIT and OFFSET to input.
func (b *binder) limit(env environment, input node, q *sql.Query) (node, error) {
	count, offset, err := b.rowCounts(env, q.Limit, q.Offset)
	if err != nil {
		return nil, err
	}
	if expr.IsConst(count) && expr.IsConst(offset) && !q.WithTies {
		return &limit{input: input, span: spanOf(count, offset)}, nil
	}

	order := orderOf(input)
	input, number := b.numbered(unsorted(input), nil, order)
	place := number
	if q.WithTies {
		place = b.addNumber(input.(*window), "rank")
	}
	input = filtered(input, []expr.Expr{
		b.builtIn(">", count, int64Const(0)), b.builtIn(">", number, offset), b.builtIn("<=", place, b.builtIn("+", offset, count)),
	})
	return &sort{input: input, keys: []sortKey{{Column: number.Index}}, span: allRows}, nil
}

func (b *binder) rowCounts(env environment, limit, skip sql.Expr) (count, offset expr.Expr, err error) {
	if count, err = b.standalone(env, "LIMIT").rowCount(limit, maxRows, sqlerr.InvalidRowCountInLimit); err == nil {
		offset, err = b.standalone(env, "OFFSET").rowCount(skip, 0, sqlerr.InvalidRowCountInOffset)
	}
	return count, offset, err
}

// spanOf takes constants.
func spanOf(count, offset expr.Expr) span {
	rows := span{offset.(*expr.Const).Value.Int(0), count.(*expr.Const).Value.Int(0)}
	if rows.count == maxRows {
		rows.count = vexec.NoLimit
	}
	return rows
}

// rowCount binds a number from 0 to maxRows, which is constant unless it reads an enclosing query.
func (k *block) rowCount(e sql.Expr, absent int64, code sqlerr.Code) (expr.Expr, error) {
	if e == nil {
		return int64Const(absent), nil
	}
	what := "argument of " + k.clause.name
	rows, err := k.number(e, column.TypeInt64, what)
	if err != nil {
		return nil, err
	}
	negative := errorAt(e, code, "%s must not be negative", k.clause.name)
	if expr.Contains(rows, isOuterValue) && !expr.IsVolatile(rows) {
		return &expr.Case{
			When: []expr.Expr{k.builtIn("<", rows, int64Const(0)), k.builtIn("isNull", rows), k.builtIn(">", rows, int64Const(maxRows))},
			Then: []expr.Expr{&expr.Fail{Err: negative, Of: column.TypeInt64}, int64Const(absent), int64Const(maxRows)},
			Else: rows, Of: rows.Type(),
		}, nil
	}
	switch value, err := k.constant(e, rows, what); {
	case err != nil || value.IsNull(0):
		return int64Const(absent), err
	case value.Int(0) < 0:
		return nil, negative
	default:
		return int64Const(min(value.Int(0), maxRows)), nil
	}
}
