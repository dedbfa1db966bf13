package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// In PostgreSQL, coalesce(price, 0) prints as 1.50 or as 0. Only Numeric has a
// scale for each value, so the binder makes such an expression one. It is over ten
// times slower than Decimal, so a rewrite goes back to that where no answer changes.

// unifyValues casts expressions to a common type in which each prints as it did before.
func (b *binder) unifyValues(exprs []expr.Expr) ([]expr.Expr, error) {
	exprs, err := b.keepScales(exprs)
	if err != nil {
		return nil, err
	}
	return b.unify(exprs)
}

// keepScales casts decimals and integers to Numeric unless they share a scale.
// ClickHouse's dialect and trigger views keep its rule: the largest scale.
func (b *binder) keepScales(exprs []expr.Expr) ([]expr.Expr, error) {
	first := slices.IndexFunc(exprs, func(e expr.Expr) bool { return e.Type().Kind == column.Decimal || e.Type().Kind == column.Numeric })
	if first < 0 || b.clickHouse() || b.triggered {
		return exprs, nil
	}
	scale, mixed := exprs[first].Type().Scale, false
	for _, e := range exprs {
		switch t := e.Type(); {
		case t.IsFloat() || !t.IsNumber() && t.Kind != column.Unknown:
			return exprs, nil
		case !expr.IsNull(e):
			mixed = mixed || t.Scale != scale || t.Kind == column.Unknown || t.Kind == column.Numeric
		}
	}
	if !mixed {
		return exprs, nil
	}
	return b.castAll(exprs, slices.Repeat([]*column.Type{column.TypeNumeric}, len(exprs)))
}

// fixScales computes on Decimals where a choice among them is only compared, cast or summed.
func fixScales(b *binder, n node) node {
	fixAll := func(exprs []expr.Expr) {
		for i, e := range exprs {
			exprs[i] = expr.Rewrite(e, b.fixOperands)
		}
	}
	switch n := n.(type) {
	case *filter:
		fixAll(n.conditions)
	case *join:
		fixAll(n.conditions)
	case *compute:
		for i, d := range n.definitions {
			n.definitions[i].value = expr.Rewrite(d.value, b.fixOperands)
		}
	case *aggregate:
		var calls []aggregateCall
		var results []definition
		for _, call := range n.calls {
			fixAll(call.args)
			s := splitSum{binder: b, original: call}
			if result := s.restate(n.input); result != nil && s.err == nil {
				calls, results = append(calls, s.calls...), append(results, definition{call.id, result})
			} else {
				calls = append(calls, call)
			}
		}
		n.calls = calls
		return computed(n, results)
	}
	return n
}

func isChoiceOfNumerics(e expr.Expr) bool {
	switch e.(type) {
	case *expr.Case, *expr.Coalesce:
		return e.Type().Kind == column.Numeric
	}
	return false
}

// fixOperands restates a comparison, or a cast to a type that has its own scale.
func (b *binder) fixOperands(e expr.Expr) expr.Expr {
	call, ok := e.(*expr.Call)
	if !ok || len(call.Args) == 0 || call.Args[0].Type().Kind != column.Numeric {
		return e
	}
	isCast := call.Func.Name == fn.CastName && (call.Type().Kind == column.Decimal || call.Type().IsInteger())
	if !isCast && !isComparison(call.Func.Name) || !expr.Contains(e, isChoiceOfNumerics) {
		return e
	}
	args := b.fixedAll(call.Args)
	if args == nil {
		return e
	}
	var fixed expr.Expr
	var err error
	if isCast {
		fixed, err = expr.Cast(b.ctx.Env, args[0], call.Type().WithNullable(false), fn.Explicit)
	} else {
		fixed, err = expr.Apply(b.ctx.Env, call.Func.Name, args...)
	}
	if err != nil {
		return e
	}
	return fixed
}

// fixed returns a Decimal with the value of the Numeric e, or nil.
func (b *binder) fixed(e expr.Expr) (result expr.Expr) {
	switch e := e.(type) {
	case *expr.Const:
		if result = nullConst(column.DecimalType(1, 0)); !e.Value.IsNull(0) {
			result = &expr.Const{Value: narrowest(e.Value)}
		}
	case *expr.Call:
		switch t := e.Func.Args; e.Func.Name {
		case fn.CastName:
			if result = e.Args[0]; t[0].IsInteger() && t[0].Class() == column.Ints {
				result, _ = expr.Cast(b.ctx.Env, result, column.DecimalType(digitsIn(t[0]), 0), fn.Explicit)
			}
		case "+", "-", "*", "negate":
			if args := b.fixedAll(e.Args); args != nil {
				result, _ = expr.Apply(b.ctx.Env, e.Func.Name, args...)
			}
		}
	case *expr.Case:
		if values := b.alike(b.fixedAll(append(slices.Clone(e.Then), e.Else))); values != nil {
			n := len(e.When)
			result = &expr.Case{When: e.When, Then: values[:n:n], Else: values[n], Of: values[0].Type().WithNullable(e.Of.Nullable)}
		}
	case *expr.Coalesce:
		if values := b.alike(b.fixedAll(e.Args)); values != nil {
			result = &expr.Coalesce{Args: values, Of: values[0].Type().WithNullable(e.Of.Nullable)}
		}
	}
	if result == nil || result.Type().Kind != column.Decimal {
		return nil
	}
	return result
}

func digitsIn(integer *column.Type) int {
	if integer.Kind == column.Int64 || integer.Kind == column.UInt64 {
		return 20
	}
	return 10
}

// fixedAll returns nil unless all of exprs can be fixed.
func (b *binder) fixedAll(exprs []expr.Expr) []expr.Expr {
	fixed := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		if e.Type().Kind != column.Numeric {
			return nil
		}
		if fixed[i] = b.fixed(e); fixed[i] == nil {
			return nil
		}
	}
	return fixed
}

// alike casts Decimals to one that holds them all. It returns nil if there is none.
func (b *binder) alike(decimals []expr.Expr) []expr.Expr {
	whole, scale := 0, 0
	for _, e := range decimals {
		whole, scale = max(whole, e.Type().Precision-e.Type().Scale), max(scale, e.Type().Scale)
	}
	if decimals == nil || whole+scale > column.MaxDigits {
		return nil
	}
	cast, _ := b.castAll(decimals, slices.Repeat([]*column.Type{column.DecimalType(whole+scale, scale)}, len(decimals)))
	return cast
}

// splitSum restates a sum or average of Numerics as aggregates of Decimals. Once
// err is set, its methods return stand-ins.
type splitSum struct {
	binder   *binder
	original aggregateCall
	calls    []aggregateCall
	err      error
}

// restate returns the call's result over s.calls, or nil if it must stay as it is.
func (s *splitSum) restate(input node) expr.Expr {
	f := s.original.function
	if f.Name != "sum" && f.Name != "avg" || len(f.OrderBy) > 0 || f.Args[0].Kind != column.Numeric || f.Result.Kind != column.Numeric {
		return nil
	}
	value := definedBy(input, s.original.args[0])
	if !expr.Contains(value, isChoiceOfNumerics) || expr.IsVolatile(value) || sizeOf(value) > maxInlined {
		return nil
	}
	fixed := s.binder.fixed(value)
	if fixed == nil {
		return nil
	}
	sum := s.sumOfTwo(value)
	if sum == nil {
		// A sum has the largest scale among its terms.
		scale := s.aggregate("max", s.scaleOf(value), s.function("isNotNull", fixed))
		sum = s.function("round", s.numeric(s.aggregate("sum", fixed)), scale)
	}
	if f.Name == "avg" {
		return s.function("/", sum, s.function("greatest", s.aggregate("count", fixed), int64Const(1)))
	}
	return sum
}

// definedBy returns e with the Numeric columns that are computed just below replaced by their values.
func definedBy(input node, e expr.Expr) expr.Expr {
	switch n := input.(type) {
	case *filter:
		return definedBy(n.input, e)
	case *compute:
		numerics := slices.DeleteFunc(slices.Clone(n.definitions), func(d definition) bool { return d.value.Type().Kind != column.Numeric })
		if inlined := inline(e, numerics); inlined != nil {
			return definedBy(n.input, inlined)
		}
	}
	return e
}

// sumOfTwo sums each branch of a plain two-way choice by itself, which is faster
// than choosing. It returns nil for any other value.
func (s *splitSum) sumOfTwo(value expr.Expr) expr.Expr {
	var branches []expr.Expr
	var first expr.Expr
	if e, ok := value.(*expr.Case); ok && len(e.When) == 1 {
		branches, first = []expr.Expr{e.Then[0], e.Else}, e.When[0]
	} else if e, ok := value.(*expr.Coalesce); ok && len(e.Args) == 2 {
		branches, first = e.Args, s.function("isNotNull", s.binder.fixed(e.Args[0]))
	}
	if branches == nil || expr.Contains(branches[0], isChoiceOfNumerics) || expr.Contains(branches[1], isChoiceOfNumerics) {
		return nil
	}
	if first.Type().Nullable {
		first = &expr.Coalesce{Args: []expr.Expr{first, boolConst(false)}, Of: column.TypeBool}
	}
	sums := s.binder.fixedAll(branches)
	for i, taken := range []expr.Expr{first, s.function("not", first)} {
		if canFail(sums[i]) {
			sums[i] = guarded(sums[i], taken)
		}
		sums[i] = s.aggregate("sum", sums[i], taken)
	}
	a, b := s.numeric(sums[0]), s.numeric(sums[1])
	return &expr.Case{
		When: []expr.Expr{s.function("isNull", sums[0]), s.function("isNull", sums[1])},
		Then: []expr.Expr{b, a}, Else: s.numeric(s.function("+", sums...)), Of: a.Type(),
	}
}

// scaleOf returns the scale that e, which can be fixed, has where it is not NULL.
func (s *splitSum) scaleOf(e expr.Expr) expr.Expr {
	if !expr.Contains(e, isChoiceOfNumerics) {
		return int32Const(int64(s.binder.fixed(e).Type().Scale))
	}
	scalesOf := func(exprs []expr.Expr) (scales []expr.Expr) {
		for _, e := range exprs {
			scales = append(scales, s.scaleOf(e))
		}
		return scales
	}
	switch e := e.(type) {
	case *expr.Case:
		return &expr.Case{When: e.When, Then: scalesOf(e.Then), Else: s.scaleOf(e.Else), Of: column.TypeInt32}
	case *expr.Coalesce:
		last, scales := len(e.Args)-1, scalesOf(e.Args)
		choice := &expr.Case{Then: scales[:last:last], Else: scales[last], Of: column.TypeInt32}
		for _, arg := range e.Args[:last] {
			choice.When = append(choice.When, s.function("isNotNull", s.binder.fixed(arg)))
		}
		return choice
	}
	switch call := e.(*expr.Call); call.Func.Name {
	case "*":
		return s.function("+", scalesOf(call.Args)...)
	case fn.CastName:
		return int32Const(int64(call.Args[0].Type().Scale))
	default:
		return s.function("greatest", scalesOf(call.Args)...)
	}
}

// aggregate adds a call over the rows that pass the original's filter and the given conditions.
func (s *splitSum) aggregate(name string, value expr.Expr, conditions ...expr.Expr) expr.Expr {
	args := []expr.Expr{value}
	if conditions = slices.Concat(s.original.args[1:], conditions); len(conditions) > 0 {
		args = append(args, logic(false, conditions))
	}
	function, err := agg.Resolve(s.binder.ctx.Env, name, nil, typesOf(args), agg.Options{Filter: len(args) > 1})
	if err == nil {
		args, err = s.binder.castAll(args, function.Args)
	}
	if err != nil {
		return s.checked(nil, err)
	}
	c := s.binder.newColumn("", function.Result)
	s.calls = append(s.calls, aggregateCall{id: c.Index, function: function, args: args})
	return c
}

func (s *splitSum) function(name string, args ...expr.Expr) expr.Expr {
	return s.checked(expr.Apply(s.binder.ctx.Env, name, args...))
}

func (s *splitSum) numeric(e expr.Expr) expr.Expr {
	return s.checked(expr.Cast(s.binder.ctx.Env, e, column.TypeNumeric, fn.Explicit))
}

func (s *splitSum) checked(e expr.Expr, err error) expr.Expr {
	if err != nil {
		s.err = err
		return nullConst(column.TypeUnknown)
	}
	return e
}
