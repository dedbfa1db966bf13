package planner

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

// limitSplits stops a split at the last field that the node takes from it by a
// constant subscript. Equal splits get the same limit, and so are still computed once.
func limitSplits(b *binder, n node) node {
	if _, ok := n.(*scan); ok { // Its filters must stay equal to the expressions of skip indexes.
		return n
	}
	type use struct {
		split *expr.Call
		field int64
	}
	var uses []use
	places := expressionsOf(n)
	for _, place := range places {
		expr.Walk(*place, func(e expr.Expr) bool {
			if split, field := subscriptedSplit(e); split != nil {
				uses = append(uses, use{split, field})
			}
			return true
		})
	}
	const mostUses = 64 // each is compared with the others
	if len(uses) == 0 || len(uses) > mostUses {
		return n
	}
	for _, place := range places {
		*place = expr.Rewrite(*place, func(e expr.Expr) expr.Expr {
			split, last := subscriptedSplit(e)
			if split == nil {
				return e
			}
			alone := true
			for _, u := range uses {
				if expr.Equal(u.split, split) {
					last, alone = max(last, u.field), alone && u.field == last
				}
			}
			if alone {
				if field := soleField(b, e.(*expr.Call), split, last); field != nil {
					return field
				}
			}
			limit := int64Const(last)
			limited, err := expr.Apply(b.ctx.Env, split.Func.Name, split.Args[0], split.Args[1], limit)
			if err != nil {
				return e
			}
			subscript := *e.(*expr.Call)
			subscript.Args = []expr.Expr{limited, subscript.Args[1]}
			return &subscript
		})
	}
	return n
}

// soleField returns a subscript of a split as a call that builds no array, or nil. Its missing
// field is empty, so it stands for a subscript that may give NULL only if that is the first.
func soleField(b *binder, subscript, split *expr.Call, field int64) expr.Expr {
	separator, constant := split.Args[0].(*expr.Const)
	if !constant || separator.Value.IsNull(0) || separator.Value.Str(0) == "" || split.Func.Name == "splitByRegexp" ||
		field > math.MaxInt32 || field > 1 && subscript.Type().Nullable {
		return nil
	}
	e, err := expr.Apply(b.ctx.Env, "split_part", split.Args[1], separator, &expr.Const{Value: column.ConstInt(column.TypeInt32, field)})
	if err == nil && subscript.Type().Nullable {
		e, err = expr.Apply(b.ctx.Env, "toNullable", e)
	}
	if err != nil || !e.Type().Same(subscript.Type()) {
		return nil
	}
	return e
}

// subscriptedSplit returns the split, without a limit, of which e takes a field that it counts from the start, or nil.
func subscriptedSplit(e expr.Expr) (_ *expr.Call, field int64) {
	call, ok := e.(*expr.Call)
	if !ok || len(call.Args) != 2 || call.Func.Name != "subscript" && call.Func.Name != "arrayElement" {
		return nil, 0
	}
	split, isCall := call.Args[0].(*expr.Call)
	index, constant := call.Args[1].(*expr.Const)
	if !isCall || !constant || len(split.Args) != 2 || !index.Type().IsInteger() || index.Value.IsNull(0) || index.Value.Int(0) <= 0 ||
		!slices.Contains([]string{"splitByChar", "splitByString", "splitByRegexp"}, split.Func.Name) {
		return nil, 0
	}
	return split, index.Value.Int(0)
}
