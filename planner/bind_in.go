package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/expr"
)

func (k *block) in(e *sql.In) (result expr.Expr, err error) {
	if e.Query != nil {
		result, err = k.inSubquery(e, e.Expr, e.Query, false)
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
