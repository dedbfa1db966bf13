package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

func (k *block) in(e *sql.In) (result expr.Expr, err error) {
	if e.Query != nil {
		result, err = k.markJoin(e)
	} else {
		result, err = k.inList(e)
	}
	if err != nil || !e.Not {
		return result, err
	}
	return k.apply(e, "not", result)
}

func (k *block) inList(e *sql.In) (expr.Expr, error) {
	value, err := k.row(e.Expr)
	if err != nil {
		return nil, err
	}
	var rows [][]expr.Expr
	for _, item := range e.List {
		row, err := k.row(item)
		if err != nil {
			return nil, err
		}
		// ClickHouse's IN does not see a NULL in its list.
		if !k.clickHouse() || !slices.ContainsFunc(row, isNullConst) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return k.inNothing(e, value[0])
	}
	if len(value) == 1 && len(rows) > 1 {
		if set := k.inConstants(value[0], rows); set != nil {
			return set, nil
		}
	}

	for i := range value {
		if value[i], err = k.reusable(value[i], len(rows)-1); err != nil {
			return nil, err
		}
	}
	terms := make([]expr.Expr, len(rows))
	for i, row := range rows {
		if terms[i], err = k.compareRows(e, "=", value, row); err != nil {
			return nil, err
		}
	}
	return logic(true, terms), nil
}

// inNothing is false, or NULL for a NULL value.
func (k *block) inNothing(n sql.Node, value expr.Expr) (expr.Expr, error) {
	if !value.Type().Nullable {
		return boolConst(false), nil
	}
	isNull, err := k.apply(n, "isNull", value)
	if err != nil {
		return nil, err
	}
	return k.choice([]expr.Expr{isNull}, []expr.Expr{nullConst(column.TypeBool), boolConst(false)})
}

// inConstants returns a lookup in a set, or nil unless the rows are single
// constants that share a type with value. Comparing one by one then gives the
// answer, or the error.
func (k *block) inConstants(value expr.Expr, rows [][]expr.Expr) expr.Expr {
	all := append(make([]expr.Expr, 0, 1+len(rows)), value)
	for _, row := range rows {
		if len(row) != 1 || !isConst(row[0]) {
			return nil
		}
		all = append(all, row[0])
	}
	all, err := k.unify(all)
	if err != nil {
		return nil
	}
	set := &column.Vector{Type: typeOfAny(all[1:])}
	for _, e := range all[1:] {
		member, ok := expr.Fold(canonical(e)).(*expr.Const)
		if !ok {
			return nil
		}
		set.Append(member.Value)
	}
	return &expr.In{Value: canonical(all[0]), Set: set}
}

// members is the subquery of an IN.
type members struct {
	root node
	keys []expr.Expr
	used bool
}

func (m *members) join(kind joinKind, input node, keys []expr.Expr, mark int) (node, error) {
	if m.used {
		return nil, sqlerr.Unsupported("using the alias of an IN subquery both before and after grouping")
	}
	m.used = true
	return &join{kind: kind, left: input, right: m.root, leftKeys: keys, rightKeys: m.keys, nullsMatch: make([]bool, len(keys)), mark: mark}, nil
}

// membership binds the two sides of an IN subquery as keys of the same types.
func (k *block) membership(e *sql.In) (keys []expr.Expr, m *members, err error) {
	if k.selfContained {
		return nil, nil, sqlerr.Unsupported("IN with a subquery in %s", k.clause.name).At(e.Position())
	}
	if keys, err = k.row(e.Expr); err != nil {
		return nil, nil, err
	}
	r, err := k.subquery(e, e.Query)
	if err != nil {
		return nil, nil, err
	}
	if len(r.columns) > len(keys) {
		return nil, nil, errorAt(e, sqlerr.SyntaxError, "subquery has too many columns")
	} else if len(r.columns) < len(keys) {
		return nil, nil, errorAt(e, sqlerr.SyntaxError, "subquery has too few columns")
	}
	m = &members{root: r.root}
	for i, c := range r.columns {
		if k.clickHouse() && c.value.Type().Nullable {
			known, err := k.apply(e, "isNotNull", c.value)
			if err != nil {
				return nil, nil, err
			}
			m.root = filtered(m.root, []expr.Expr{known})
		}
		pair, err := k.comparable(e, keys[i], c.value)
		if err != nil {
			return nil, nil, err
		}
		keys[i], m.keys = canonical(pair[0]), append(m.keys, canonical(pair[1]))
	}
	return keys, m, k.spend(joinCost)
}

// comparable casts two values to one type, and fails as comparing them would.
func (b *binder) comparable(n sql.Node, left, right expr.Expr) ([]expr.Expr, error) {
	equal, err := b.apply(n, "=", left, right)
	if err != nil {
		return nil, err
	}
	pair := []expr.Expr{left, right}
	if call, ok := equal.(*expr.Call); ok {
		pair = call.Args
	}
	pair, err = b.unify(pair)
	return pair, at(n, err)
}

// semiJoin binds an IN subquery that is a whole term of WHERE.
func (k *block) semiJoin(input node, e *sql.In) (node, error) {
	keys, m, err := k.membership(e)
	if err != nil {
		return nil, err
	}
	if input, err = k.supply(input, keys...); err != nil {
		return nil, err
	}
	return m.join(semiJoin, input, keys, 0)
}

// markJoin binds any other IN subquery, as a deferred column.
func (k *block) markJoin(e *sql.In) (expr.Expr, error) {
	keys, m, err := k.membership(e)
	if err != nil {
		return nil, err
	}
	if len(keys) > 1 {
		return nil, sqlerr.Unsupported("this use of IN with a subquery of several columns").
			WithHint("It must be a whole term of WHERE, without NOT.")
	}
	t := column.TypeBool.WithNullable(keys[0].Type().Nullable || m.keys[0].Type().Nullable)
	return k.deferColumn("", t, &deferred{values: keys, members: m}), nil
}
