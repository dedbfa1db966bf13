package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// hypotheticalRank binds rank(x) WITHIN GROUP (ORDER BY key) and its kin: where
// a row of the arguments would stand in the group. It counts the rows before it.
func (k *block) hypotheticalRank(e *sql.Call, function vexec.WindowFunc) (expr.Expr, error) {
	if len(e.Args) != len(e.OrderBy) {
		return nil, wrongArguments(e, "(value, ...) WITHIN GROUP (ORDER BY key, ...), with a value for each key")
	}
	operator := func(name string, args ...sql.Expr) sql.Expr { return &sql.Operator{Pos: e.Pos, Name: name, Args: args} }
	and := func(terms ...sql.Expr) sql.Expr { return &sql.Logic{Pos: e.Pos, Args: terms} }
	one := &sql.Literal{Pos: e.Pos, Kind: sql.Integer, Text: "1"}

	// Only cume_dist counts the rows that tie.
	var before sql.Expr = &sql.Literal{Pos: e.Pos, Kind: sql.Bool, Text: "false"}
	if function == vexec.CumeDist {
		before = operator("not", before)
	}
	keys := &sql.Row{Pos: e.Pos}
	for i, item := range slices.Backward(e.OrderBy) {
		key, value, less, keyTest, valueTest := item.Expr, e.Args[i], "<", "isNotNull", "isNull"
		if item.Descending {
			less = ">"
		}
		if k.ordering(item, nil).nullsFirst {
			keyTest, valueTest = valueTest, keyTest
		}
		before = &sql.Logic{Pos: e.Pos, Or: true, Args: []sql.Expr{
			operator(less, key, value),
			and(operator(keyTest, key), operator(valueTest, value)),
			and(operator("not", operator("isDistinctFrom", key, value)), before),
		}}
		keys.Items = append(keys.Items, key)
	}
	if e.Filter != nil {
		before = and(e.Filter, before)
	}

	count := &sql.Call{Pos: e.Pos, Name: "count", Star: true, Filter: before}
	all := &sql.Cast{Pos: e.Pos, Expr: &sql.Call{Pos: e.Pos, Name: "count", Star: true, Filter: e.Filter}, Type: &sql.TypeName{Name: "float8"}}
	switch function {
	case vexec.Rank:
		return k.expr(operator("+", count, one))
	case vexec.DenseRank:
		return k.expr(operator("+", &sql.Call{Pos: e.Pos, Name: "count", Args: []sql.Expr{keys}, Distinct: true, Filter: before}, one))
	case vexec.PercentRank:
		return k.expr(operator("/", count, &sql.Call{Pos: e.Pos, Name: "greatest", Args: []sql.Expr{all, one}}))
	case vexec.CumeDist:
		return k.expr(operator("/", operator("+", count, one), operator("+", all, one)))
	}
	return nil, sqlerr.New(sqlerr.WrongObjectType, "window function %s cannot have WITHIN GROUP", e.Name)
}
