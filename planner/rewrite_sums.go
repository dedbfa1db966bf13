package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// shiftSums computes sum(x + c) as sum(x) + c * count(x), so that sums which differ by
// constants share one pass. It takes integers so narrow that no step of it can overflow.
func shiftSums(b *binder, n node) node {
	grouped, ok := n.(*aggregate)
	if !ok {
		return n
	}
	shifted := 0
	for _, call := range grouped.calls {
		if x, _ := b.shiftOf(call); x != nil {
			shifted++
		}
	}
	if shifted < 2 {
		return n
	}
	var calls []aggregateCall
	var results []definition
	total := func(name string, x expr.Expr) expr.Expr {
		f, err := agg.Resolve(b.ctx.Env, name, nil, []*column.Type{x.Type()}, agg.Options{})
		if err != nil {
			panic(err) // both take any integer
		}
		i := slices.IndexFunc(calls, func(c aggregateCall) bool {
			return c.function.Same(f) && slices.EqualFunc(c.args, []expr.Expr{x}, expr.Equal)
		})
		if i < 0 {
			i, calls = len(calls), append(calls, aggregateCall{id: b.newColumn("", f.Result).Index, function: f, args: []expr.Expr{x}})
		}
		return b.castTo(&expr.Column{Index: calls[i].id, Of: f.Result}, column.TypeInt64)
	}
	for _, call := range grouped.calls {
		if x, shift := b.shiftOf(call); x == nil {
			calls = append(calls, call)
		} else {
			sum := b.builtIn("+", total("sum", x), b.builtIn("*", total("count", x), int64Const(shift)))
			results = append(results, definition{call.id, b.castTo(sum, call.function.Result)})
		}
	}
	grouped.calls = calls
	return computed(grouped, results)
}

// castTo makes a cast that exists. The result is NULL where e is.
func (b *binder) castTo(e expr.Expr, t *column.Type) expr.Expr {
	cast, err := expr.Cast(b.ctx.Env, e, t.WithNullable(e.Type().Nullable), fn.Explicit)
	if err != nil {
		panic(err)
	}
	return cast
}

// shiftOf returns x and c of a sum(x + c) in which no row overflows, or else nil.
func (b *binder) shiftOf(call aggregateCall) (x expr.Expr, c int64) {
	if f := call.function; f.Name != "sum" || f.Distinct || len(f.OrderBy) > 0 || len(call.args) != 1 || !f.Result.IsInteger() {
		return nil, 0
	}
	sum, ok := call.args[0].(*expr.Call)
	if !ok || len(sum.Args) != 2 || sum.Func.Name != "+" && sum.Func.Name != "-" || expr.IsVolatile(sum) {
		return nil, 0
	}
	x, other := sum.Args[0], sum.Args[1]
	if expr.IsConst(x) && sum.Func.Name == "+" {
		x, other = other, x
	}
	if cast, ok := x.(*expr.Call); ok && cast.Func.Name == fn.CastName && widens(cast.Args[0].Type(), cast.Type()) {
		x = cast.Args[0]
	}
	shift, ok := other.(*expr.Const)
	if !ok || shift.Value.IsNull(0) || !shift.Type().IsInteger() || shift.Type().Class() != column.Ints || !isNarrow(x.Type()) || !sum.Type().IsInteger() || sum.Type().Class() != column.Ints {
		return nil, 0
	}
	const maxShift = 1 << 20
	if c = shift.Value.Int(0); c < 0 || c > maxShift {
		return nil, 0
	}
	if sum.Func.Name == "-" {
		c = -c
	}
	lo, hi := x.Type().IntRange()
	if least, most := sum.Type().IntRange(); lo+c < least || hi+c > most {
		return nil, 0
	}
	// A view's call may be of the other dialect, where the sum of no rows differs.
	if f, err := agg.Resolve(b.ctx.Env, "sum", nil, []*column.Type{x.Type()}, agg.Options{}); err != nil || f.Result.Nullable != call.function.Result.Nullable {
		return nil, 0
	}
	return x, c
}

func isNarrow(t *column.Type) bool {
	return t.IsInteger() && (t.Kind == column.UInt32 || widens(t, column.TypeInt32))
}
