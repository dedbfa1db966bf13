package planner

import (
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

const derivativeName = "nonnegativederivative"

// derivative binds nonNegativeDerivative(value, time [, interval]) OVER (...) by way of lag.
func (k *block) derivative(e *sql.Call) (expr.Expr, error) {
	bare := *e
	if bare.Over = nil; len(e.Args) < 2 || len(e.Args) > 3 || hasAggregateClause(&bare) {
		return nil, wrongArguments(e, "(value, time [, interval])")
	}
	rise, err := k.sinceLastRow(e, e.Args[0], "a number", func(t *column.Type) *column.Type {
		if t.IsInteger() {
			return column.TypeInt128
		} else if t.IsNumber() {
			return column.TypeFloat64
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	elapsed, err := k.sinceLastRow(e, e.Args[1], "a timestamp", func(t *column.Type) *column.Type {
		if t.Kind == column.Instant || t.Kind == column.Timestamp {
			return column.DecimalType(column.MaxDigits, t.Scale)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	unit := 1.0
	if len(e.Args) == 3 {
		if unit, err = k.secondsOf(e.Args[2]); err != nil {
			return nil, err
		}
	}
	float := func(x float64) expr.Expr { return &expr.Const{Value: column.ConstFloat(column.TypeFloat64, x)} }
	rate, zero := k.builtIn("*", k.builtIn("/", rise, elapsed), float(unit)), float(0)
	flat := []expr.Expr{k.builtIn("<=", elapsed, zero), k.builtIn("<=", rise, zero)}
	return &expr.Case{When: flat, Then: []expr.Expr{zero, zero}, Else: rate, Of: rate.Type()}, nil
}

// sinceLastRow returns, as a Float64, how much an argument has grown since the window's row before.
// subtractedAs gives the type in which that is worked out, or nil if the argument is not what is wanted.
func (k *block) sinceLastRow(e *sql.Call, arg sql.Expr, wanted string, subtractedAs func(*column.Type) *column.Type) (expr.Expr, error) {
	one := &sql.Literal{Pos: e.Pos, Kind: sql.Integer, Text: "1"}
	before, err := k.windowCall(&sql.Call{Pos: e.Pos, Name: "lag", Args: []sql.Expr{arg, one, arg}, Over: e.Over})
	if err != nil {
		return nil, err
	}
	now, err := k.expr(arg)
	if err != nil {
		return nil, err
	}
	t := subtractedAs(before.Type())
	if t == nil {
		return nil, errorAt(arg, sqlerr.DatatypeMismatch, "this argument of %s must be %s, not type %s", e.Name, wanted, before.Type().PGName())
	}
	both, err := k.castAll([]expr.Expr{now, before}, []*column.Type{t, t})
	if err != nil {
		return nil, at(arg, err)
	}
	return k.cast(k.builtIn("-", both...), column.TypeFloat64, fn.Explicit)
}

// secondsOf returns the length of a constant interval.
func (k *block) secondsOf(e sql.Expr) (float64, error) {
	bound, err := k.expr(e)
	if err == nil {
		bound, err = k.cast(bound, column.TypeInterval, fn.Implicit)
	}
	if err != nil {
		return 0, at(e, err)
	}
	value, err := k.constant(e, bound, "the interval")
	if err != nil || value.IsNull(0) && !k.runsSubqueries() {
		return 1, err
	}
	months, days, micros := column.SplitInterval(value.Wide(0))
	seconds := float64(days)*(24*time.Hour).Seconds() + float64(micros)/float64(time.Second.Microseconds())
	if value.IsNull(0) || months != 0 || seconds <= 0 {
		return 0, errorAt(e, sqlerr.InvalidParameterValue, "the interval must be positive, and have no months or years")
	}
	return seconds, nil
}
