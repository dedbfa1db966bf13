package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// quantification is a row compared with each row of a subquery.
type quantification struct {
	outer  *enclosing
	syntax sql.Node
	root   node
	// left is the row as the subquery sees it, and right the subquery's columns.
	left, right []expr.Expr
}

func (k *block) quantify(n sql.Node, row []expr.Expr, q *sql.Query) (*quantification, error) {
	if slices.ContainsFunc(row, readsLambdaParam) {
		return nil, sqlerr.Unsupported("comparing a lambda's parameter with a subquery, other than by IN")
	}
	o, r, err := k.subquery(n, q)
	if err == nil && k.clickHouse() {
		r.columns, err = k.shapedLike(n, row, r.columns)
	}
	if err == nil {
		err = checkWidth(n, r, len(row))
	}
	if err != nil {
		return nil, err
	}
	root, columns := k.stored(r)
	c := &quantification{outer: o, syntax: n, root: root, right: asExprs(columns)}
	for _, e := range row {
		c.left = append(c.left, o.refer(e))
	}
	return c, nil
}

// shapedLike spreads a subquery's one tuple, or gathers its columns into one, to match row.
func (b *binder) shapedLike(n sql.Node, row []expr.Expr, columns []output) ([]output, error) {
	switch {
	case len(row) > 1 && len(columns) == 1 && columns[0].value.Type().Kind == column.Record:
		whole := columns[0]
		fields := make([]output, len(whole.value.Type().Fields))
		for i := range fields {
			value, err := b.fieldAt(n, whole.value, i)
			if err != nil {
				return nil, err
			}
			fields[i] = output{value: value, pos: whole.pos}
		}
		return fields, nil
	case len(row) == 1 && len(columns) > 1 && row[0].Type().Kind == column.Record:
		values := make([]expr.Expr, len(columns))
		for i, c := range columns {
			values[i] = c.value
		}
		whole, err := b.apply(n, "row", values...)
		return []output{{value: whole, pos: columns[0].pos}}, err
	}
	return columns, nil
}

// quantifiedSubquery binds op ANY (query) and op ALL (query).
func (k *block) quantifiedSubquery(e *sql.Quantified) (expr.Expr, error) {
	row, err := k.row(e.Expr)
	if err != nil {
		return nil, err
	}
	c, err := k.quantify(e, row, e.Query)
	if err != nil {
		return nil, err
	}
	if len(row) == 1 && isComparison(e.Op) {
		if value, err := c.byExtremes(e.Op, e.All); value != nil || err != nil {
			return value, err
		}
	}
	return c.byEachRow(e.Op, e.All)
}

// byEachRow compares with every row, for each distinct value of the left side.
func (c *quantification) byEachRow(operator string, all bool) (expr.Expr, error) {
	decides, err := c.outer.compareRows(c.syntax, operator, c.left, c.right)
	if err == nil {
		decides, err = c.outer.cast(decides, column.TypeBool, fn.Implicit)
	}
	if err != nil {
		return nil, err
	}
	if all {
		decides = c.outer.builtIn("not", decides)
	}
	const unknown, decided = 1, 2
	total := &aggregate{input: c.root}
	outcome, err := c.outer.addCall(total, "max", agg.Options{}, &expr.Case{
		When: []expr.Expr{decides, c.outer.builtIn("isNull", decides)},
		Then: []expr.Expr{int64Const(decided), int64Const(unknown)}, Else: int64Const(0), Of: column.TypeInt64,
	})
	if err != nil {
		return nil, err
	}
	value := threeValued(c.outer.builtIn("=", outcome, int64Const(decided)), c.outer.builtIn("=", outcome, int64Const(unknown)), all)
	return c.outer.single(c.syntax, c.outer, total, value)
}

// threeValued is the value of ANY or of ALL, given whether some row decides it and
// whether some comparison is NULL.
func threeValued(decided, unknown expr.Expr, all bool) expr.Expr {
	return &expr.Case{
		When: []expr.Expr{decided, unknown}, Then: []expr.Expr{boolConst(!all), nullConst(column.TypeBool)},
		Else: boolConst(all), Of: column.TypeBool.WithNullable(true),
	}
}

// byExtremes compares with only the least and the greatest value, which decide any
// comparison but = ANY and <> ALL. It returns nil if the type has no min and max.
func (c *quantification) byExtremes(operator string, all bool) (expr.Expr, error) {
	pair, err := c.outer.comparable(c.syntax, operator, c.left[0], c.right[0])
	if err != nil {
		return nil, err
	}
	total := &aggregate{input: c.root}
	var decides []expr.Expr
	for _, name := range []string{"min", "max"} {
		extreme, err := c.outer.addCall(total, name, agg.Options{}, pair[1])
		if err != nil || !extreme.Of.Same(pair[1].Type()) {
			return nil, nil
		}
		comparison, err := c.outer.apply(c.syntax, operator, pair[0], extreme)
		if err != nil {
			return nil, err
		}
		if all {
			comparison = c.outer.builtIn("not", comparison)
		}
		decides = append(decides, comparison)
	}
	// This is NULL if there are no rows, so that not even a NULL on the left counts.
	hasNull, err := c.outer.addCall(total, "bool_or", agg.Options{}, c.outer.builtIn("isNull", pair[1]))
	if err != nil {
		return nil, err
	}
	unknown := logic(false, []expr.Expr{c.outer.builtIn("isNotNull", hasNull), logic(true, []expr.Expr{hasNull, c.outer.builtIn("isNull", pair[0])})})
	return c.outer.single(c.syntax, c.outer, total, threeValued(logic(true, decides), unknown, all))
}

// comparable casts two values to one type, and fails as comparing them would.
func (b *binder) comparable(n sql.Node, operator string, left, right expr.Expr) ([]expr.Expr, error) {
	comparison, err := b.apply(n, operator, left, right)
	if err != nil {
		return nil, err
	}
	pair := []expr.Expr{left, right}
	if call, ok := comparison.(*expr.Call); ok && len(call.Args) == 2 {
		pair = call.Args
	}
	pair, err = b.unify(pair)
	return pair, at(n, err)
}

// inSubquery binds IN (query). With onlyTruth it may give false in place of NULL.
func (k *block) inSubquery(n sql.Node, left sql.Expr, q *sql.Query, onlyTruth bool) (expr.Expr, error) {
	row, err := k.row(left)
	if err != nil {
		return nil, err
	}
	c, err := k.members(n, row, q)
	if err != nil {
		return nil, err
	}
	s := &subplan{join: join{kind: existsJoin, right: c.root}}
	for i := range row {
		pair, err := k.comparable(n, "=", c.left[i], c.right[i])
		if err != nil {
			return nil, err
		}
		// The left value is cast first, as part of what a guard protects.
		key := c.outer.refer(substitute(canonical(pair[0]), func(v *outerValue) expr.Expr {
			if v.owner != c.outer {
				return nil
			}
			return v.value
		}))
		s.addKey(key, canonical(pair[1]), false)
	}

	leftNulls, rightNulls := k.anyNull(c.left), k.anyNull(c.right)
	if k.clickHouse() {
		// Its tuples are never NULL, and one that holds a NULL is in no set.
		rightNulls, onlyTruth = nil, onlyTruth || len(row) > 1
	}
	switch {
	case onlyTruth || leftNulls == nil && rightNulls == nil:
		return k.valueOf(n, c.outer, s, column.TypeBool)
	case len(row) == 1 && needsOf(c.root).none():
		s.kind = markJoin
		return k.valueOf(n, c.outer, s, column.TypeBool.WithNullable(true))
	case slices.ContainsFunc(row, expr.IsVolatile) || anyExpression(c.root, expr.IsVolatile):
		return c.byEachRow("=", false)
	}

	// No hash table finds the rows that might be equal but for a NULL, so they are sought apart.
	found, err := k.valueOf(n, c.outer, s, column.TypeBool)
	if err != nil {
		return nil, err
	}
	var unknown []expr.Expr
	for side, nulls := range []expr.Expr{leftNulls, rightNulls} {
		if nulls != nil {
			exists, err := k.unknownMatch(n, row, q, side == 0)
			if err != nil {
				return nil, err
			}
			unknown = append(unknown, exists)
		}
	}
	return threeValued(found, logic(true, unknown), false), nil
}

// members binds the subquery of an IN. ClickHouse's does not see rows with a NULL.
func (k *block) members(n sql.Node, row []expr.Expr, q *sql.Query) (*quantification, error) {
	c, err := k.quantify(n, row, q)
	if err != nil {
		return nil, err
	}
	if nulls := k.anyNull(c.right); nulls != nil && k.clickHouse() {
		c.root = filtered(c.root, []expr.Expr{k.builtIn("not", nulls)})
	}
	return c, nil
}

// unknownMatch returns whether the subquery has a row whose comparison with row is
// NULL on account of a NULL on the given side.
func (k *block) unknownMatch(n sql.Node, row []expr.Expr, q *sql.Query, onLeft bool) (expr.Expr, error) {
	c, err := k.members(n, row, q)
	if err != nil {
		return nil, err
	}
	s := &subplan{join: join{kind: existsJoin, right: c.root}}
	if !onLeft {
		s.right = filtered(c.root, []expr.Expr{k.anyNull(c.right)})
	}
	if len(row) > 1 {
		equal, err := k.compareRows(n, "=", c.left, c.right)
		if err != nil {
			return nil, err
		}
		if s.conditions = []expr.Expr{k.builtIn("isNull", equal)}; onLeft {
			s.addKey(k.anyNull(c.left), boolConst(true), false) // so that other rows try no pair
		}
	}
	exists, err := k.valueOf(n, c.outer, s, column.TypeBool)
	if err != nil || !onLeft || len(row) > 1 {
		return exists, err
	}
	return logic(false, []expr.Expr{k.anyNull(row), exists}), k.spend(sizeOf(row[0]) * copyCost)
}

// anyNull returns whether one of the values is NULL, or nil if none can be.
func (b *binder) anyNull(values []expr.Expr) expr.Expr {
	var tests []expr.Expr
	for _, value := range values {
		if value.Type().Nullable {
			tests = append(tests, b.builtIn("isNull", value))
		}
	}
	if len(tests) == 0 {
		return nil
	}
	return logic(true, tests)
}
