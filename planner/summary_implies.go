package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// maxImplied bounds the values of an IN, and the size of the conditions, that are reasoned about.
const maxImplied = 256

// impliesAll reports whether every row that passes facts is known to pass claims.
func (b *binder) impliesAll(facts, claims []expr.Expr) bool {
	return !slices.ContainsFunc(claims, func(claim expr.Expr) bool {
		return !slices.ContainsFunc(facts, func(fact expr.Expr) bool {
			return sameValues(fact, claim) || sizeOf(fact)+sizeOf(claim) <= maxImplied && b.implies(fact, claim)
		})
	})
}

func (b *binder) implies(fact, claim expr.Expr) bool {
	if sameValues(fact, claim) {
		return true
	}
	// Only one side is taken apart at each step, which keeps the work within the product of their sizes.
	if l, ok := fact.(*expr.Logic); ok && l.Or {
		return !slices.ContainsFunc(l.Terms, func(term expr.Expr) bool { return !b.implies(term, claim) })
	}
	if l, ok := claim.(*expr.Logic); ok {
		return l.Or == slices.ContainsFunc(l.Terms, func(term expr.Expr) bool { return b.implies(fact, term) == l.Or })
	}
	if l, ok := fact.(*expr.Logic); ok {
		return slices.ContainsFunc(l.Terms, func(term expr.Expr) bool { return b.implies(term, claim) })
	}
	if call, ok := claim.(*expr.Call); ok && call.Func.Name == "isNotNull" {
		if c, ok := call.Args[0].(*expr.Column); ok {
			return nullIfNull(fact, idSetOf(c.Index))
		}
	}
	if in, ok := fact.(*expr.In); ok {
		return in.Set.Len <= maxImplied && holdsAt(claim, in.Value, in.Set)
	}
	value, constant, relation := comparedWithConstant(fact)
	bound, ok := constant.(*expr.Const)
	if !ok || expr.IsNull(bound) {
		return false
	}
	if relation == fn.Equal {
		// A constant that the cast changes equals no row, which implies anything.
		exact, err := expr.Cast(b.ctx.Env, bound, value.Type().WithNullable(false), fn.Explicit)
		return err == nil && comparesAlike(value.Type(), bound.Type()) && holdsAt(claim, value, exact.(*expr.Const).Value)
	}
	return b.boundImplies(value, bound, relation, claim)
}

// comparesAlike reports whether values of two types compare with no rounding and in no zone.
func comparesAlike(a, b *column.Type) bool {
	if a.IsNumber() && b.IsNumber() {
		return !a.IsFloat() && !b.IsFloat() || a.Kind == b.Kind
	}
	return a.Kind == b.Kind || a.Kind == column.VarChar && b.Kind == column.String
}

// holdsAt reports whether claim is true wherever value is one of the constants.
func holdsAt(claim, value expr.Expr, constants *column.Vector) bool {
	if canonical(value) != value || value.Type().IsFloat() || !isTimeless(claim) {
		return false // equal values may differ
	}
	for row := range constants.Len {
		one := new(column.Vector)
		one.MakeConst(constants, row, 1)
		known := expr.Replace(claim, func(e expr.Expr) expr.Expr {
			if sameValues(e, value) {
				return &expr.Const{Value: one}
			}
			return nil
		})
		if !constants.IsNull(row) && !isTrue(expr.Fold(known)) {
			return false
		}
	}
	return true
}

// boundImplies reports whether a claim follows from a bound on one side of a value, as x > 3 from x >= 5.
func (b *binder) boundImplies(value expr.Expr, bound *expr.Const, relation fn.Relation, claim expr.Expr) bool {
	other, constant, claimed := comparedWithConstant(claim)
	side := relation &^ fn.Equal
	if other == nil || !sameValues(value, other) || side == fn.Less|fn.Greater || claimed&side == 0 || !expr.IsConst(constant) {
		return false
	}
	if !comparesAlike(bound.Type(), constant.Type()) || !comparesAlike(value.Type(), bound.Type()) && !bound.Type().Same(constant.Type()) {
		return false
	}
	op := ">"
	if side == fn.Less {
		op = "<"
	}
	if relation&fn.Equal == 0 || claimed&fn.Equal != 0 {
		op += "="
	}
	further, err := expr.Apply(b.ctx.Env, op, &expr.Const{Value: bound.Value}, constant)
	return err == nil && isTrue(further)
}
