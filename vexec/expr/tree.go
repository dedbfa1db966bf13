package expr

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// Operands returns those of e: for a Case, the conditions, the results and then Else. The caller must not change the slice.
func Operands(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *Logic:
		return e.Terms
	case *Case:
		return slices.Concat(e.When, e.Then, []Expr{e.Else})
	case *Coalesce:
		return e.Args
	case *In:
		return []Expr{e.Value}
	}
	return nil
}

// withOperands is the inverse of Operands.
func withOperands(e Expr, operands []Expr) Expr {
	switch e := e.(type) {
	case *Call:
		return &Call{Func: e.Func, Args: operands}
	case *Logic:
		return &Logic{Or: e.Or, Terms: operands}
	case *Case:
		n := len(e.When)
		return &Case{When: operands[:n:n], Then: operands[n : 2*n : 2*n], Else: operands[2*n], Of: e.Of}
	case *Coalesce:
		return &Coalesce{Args: operands, Of: e.Of}
	case *In:
		return &In{Value: operands[0], Set: e.Set}
	}
	return e
}

// Walk calls visit for e and then, if that returns true, walks its operands.
func Walk(e Expr, visit func(Expr) bool) {
	if visit(e) {
		for _, child := range Operands(e) {
			Walk(child, visit)
		}
	}
}

// Contains reports whether match holds for e or anything under it.
func Contains(e Expr, match func(Expr) bool) bool {
	return match(e) || slices.ContainsFunc(Operands(e), func(child Expr) bool { return Contains(child, match) })
}

// IsVolatile reports whether an expression may differ between two rows that are alike.
func IsVolatile(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		call, ok := e.(*Call)
		return ok && call.Func.Stability == fn.Volatile
	})
}

// Rewrite replaces each node, operands first, with what change returns for it.
// It shares the parts that do not change.
func Rewrite(e Expr, change func(Expr) Expr) Expr {
	before := Operands(e)
	var after []Expr
	for i, child := range before {
		if changed := Rewrite(child, change); changed != child {
			if after == nil {
				after = slices.Clone(before)
			}
			after[i] = changed
		}
	}
	if after != nil {
		e = withOperands(e, after)
	}
	return change(e)
}

// Replace puts what change returns in the place of the outermost parts of e for
// which that is not nil.
func Replace(e Expr, change func(Expr) Expr) Expr {
	if changed := change(e); changed != nil {
		return changed
	}
	var operands []Expr
	for _, child := range Operands(e) {
		operands = append(operands, Replace(child, change))
	}
	return withOperands(e, operands)
}

// Columns returns the indexes of the columns that e reads, ascending.
func Columns(e Expr) []int {
	var cols []int
	Walk(e, func(e Expr) bool {
		if c, ok := e.(*Column); ok {
			cols = append(cols, c.Index)
		}
		return true
	})
	slices.Sort(cols)
	return slices.Compact(cols)
}

// Equal reports whether a and b are the same expression.
func Equal(a, b Expr) bool {
	return a == b || sameNode(a, b) && slices.EqualFunc(Operands(a), Operands(b), Equal)
}

func sameNode(a, b Expr) bool {
	switch a := a.(type) {
	case *Column:
		b, ok := b.(*Column)
		return ok && a.Index == b.Index
	case *Const:
		b, ok := b.(*Const)
		return ok && sameRows(a.Value, b.Value)
	case *Call:
		b, ok := b.(*Call)
		return ok && a.Func.Name == b.Func.Name && a.Func.Result.Same(b.Func.Result) && a.Func.Result.Rounds == b.Func.Result.Rounds &&
			sameLambda(a.Func.Lambda, b.Func.Lambda)
	case *Logic:
		b, ok := b.(*Logic)
		return ok && a.Or == b.Or
	case *Case:
		b, ok := b.(*Case)
		return ok && a.Of.Same(b.Of)
	case *Coalesce:
		b, ok := b.(*Coalesce)
		return ok && a.Of.Same(b.Of)
	case *In:
		b, ok := b.(*In)
		return ok && sameRows(a.Set, b.Set)
	case *Fail:
		b, ok := b.(*Fail)
		return ok && a.Of.Same(b.Of) && a.Err.Error() == b.Err.Error()
	}
	return false
}

func sameRows(a, b *column.Vector) bool {
	if a.Len != b.Len || !a.Type.Same(b.Type) {
		return false
	}
	for i := range a.Len {
		if a.IsNull(i) != b.IsNull(i) || !a.IsNull(i) && !sameValue(a, b, i) {
			return false
		}
	}
	return true
}

// sameValue tells 0 from -0, which compare equal, since a function can.
func sameValue(a, b *column.Vector, row int) bool {
	if a.Type.Class() == column.Floats {
		return math.Float64bits(a.Float(row)) == math.Float64bits(b.Float(row))
	}
	return column.CompareRows(a, row, b, row) == 0
}

// varies reports whether the node itself can differ from row to row.
func varies(e Expr) bool {
	switch e := e.(type) {
	case *Const, *Logic, *Case, *Coalesce, *In, *Fail:
		return false
	case *Call:
		return e.Func.Stability == fn.Volatile
	}
	return true
}

// IsConst reports whether e is a constant.
func IsConst(e Expr) bool {
	_, ok := e.(*Const)
	return ok
}

// IsNull reports whether e is the constant NULL.
func IsNull(e Expr) bool {
	c, ok := e.(*Const)
	return ok && c.Value.IsNull(0)
}
