package planner

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/expr"
)

// varyingPercentile binds a percentile whose fraction differs from group to
// group, as a subscript of the group's sorted values. It returns nil for any other call.
func (k *block) varyingPercentile(e *sql.Call) (expr.Expr, error) {
	interpolates := strings.EqualFold(e.Name, "percentile_cont")
	if !interpolates && !strings.EqualFold(e.Name, "percentile_disc") ||
		!e.WithinGroup || e.Distinct || e.Params != nil || len(e.Args) != 1 || len(e.OrderBy) != 1 || !namesColumn(e.Args[0]) {
		return nil, nil
	}
	fraction, err := k.expr(e.Args[0])
	if err != nil || fraction.Type().Kind == column.Array || !readsColumns(fraction) && !expr.Contains(fraction, isOuterValue) {
		return nil, err
	}
	value := e.OrderBy[0].Expr
	var counted sql.Expr = &sql.Operator{Pos: e.Pos, Name: "isDistinctFrom", Args: []sql.Expr{value, &sql.Literal{Pos: e.Pos}}}
	if e.Filter != nil {
		counted = &sql.Case{Pos: e.Pos, Whens: []sql.When{{Cond: e.Filter, Result: counted}}}
	}
	sorted, err := k.aggregateCall(&sql.Call{Pos: e.Pos, Name: "array_agg", Args: []sql.Expr{value}, OrderBy: e.OrderBy, Filter: counted})
	if err != nil {
		return nil, err
	}
	apply := func(name string, args ...expr.Expr) (result expr.Expr) {
		if err == nil {
			result, err = k.apply(e, name, args...)
		}
		return result
	}
	place := apply("percentilePlace", fraction, apply("cardinality", sorted), boolConst(interpolates))
	valueAt := func(rounding string) expr.Expr {
		found := apply("subscript", sorted, apply("+", apply(rounding, place), int64Const(1)))
		if err == nil && interpolates && found.Type().IsNumber() {
			found = apply("toFloat64", found)
		}
		return found
	}
	result := valueAt("floor")
	if interpolates {
		way := apply("-", place, apply("floor", place))
		between := apply("+", result, apply("*", apply("-", valueAt("ceil"), result), way))
		// Interpolating would turn an infinity into NaN.
		if exact := apply("=", way, int64Const(0)); err == nil {
			result = &expr.Case{When: []expr.Expr{exact}, Then: []expr.Expr{result}, Else: between, Of: between.Type()}
		}
	}
	return result, err
}

func namesColumn(e sql.Expr) (found bool) {
	sql.Inspect(e, func(n sql.Node) bool {
		_, isColumn := n.(*sql.ColumnRef)
		found = found || isColumn
		return !found
	})
	return found
}
