package planner

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

const (
	// maxInlined bounds a condition into which definitions have been substituted,
	// which could otherwise double in size at each level of subquery, and the
	// conditions that are copied into each branch of a union.
	maxInlined = 256
	// maxCopied bounds the keys and conditions considered for copying across a join.
	maxCopied = 32

	pushFiltersName = "push_filters"
)

// pushedFilters moves n's filters down, unless that rewrite is switched off.
func (b *binder) pushedFilters(n node) node {
	if slices.Contains(b.ctx.Disabled, pushFiltersName) {
		return n
	}
	return pushFilters(n, nil)
}

// pushFilters applies conditions to the output of n, in order, and moves them
// and n's own as near to the scans as they may go.
func pushFilters(n node, conditions []expr.Expr) node {
	var below, above []expr.Expr
	switch n := n.(type) {
	case *scan:
		n.filters = append(n.filters, conditions...)
		return n
	case *filter:
		return pushFilters(n.input, slices.Concat(n.conditions, conditions))
	case *join:
		return pushIntoJoin(n, conditions)
	case *union:
		size := 0
		below, above = divideBy(conditions, func(e expr.Expr) bool {
			size += sizeOf(e)
			return size <= maxInlined
		})
		for i, branch := range n.branches {
			n.branches[i].input = pushFilters(branch.input, renamed(below, n.columns, branch.columns))
		}
		return filtered(n, above)
	case *share:
		n.input, n.body = pushFilters(n.input, nil), pushFilters(n.body, conditions)
		return n
	case *expand:
		// A call may give no rows, which guards what can fail.
		inputs := outputsOf(n.input)
		below, above = divideBy(conditions, func(e expr.Expr) bool { return inputs.covers(e) && movable(e) })
	case *limit:
		below, above = n.admits(conditions)
	case *sort:
		if below = conditions; n.span != allRows {
			below, above = nil, conditions
		}
	case *compute:
		below, above = divide(conditions, func(e expr.Expr) expr.Expr { return inline(e, n.definitions) })
		// A constant that labels one branch of a union may rule the branch out.
		if slices.ContainsFunc(below, neverHolds) {
			return &limit{input: pushFilters(n, nil)}
		}
	case *aggregate:
		var keys idSet
		for _, key := range n.keys {
			keys.add(key.id)
		}
		below, above = divide(conditions, func(e expr.Expr) expr.Expr {
			if !keepsGroupsWhole(e, keys) {
				return nil
			}
			return inline(e, n.keys)
		})
	case *window:
		keys := idSetOf(n.partitionBy...)
		below, above = divideBy(conditions, func(e expr.Expr) bool { return keepsGroupsWhole(e, keys) })
	default:
		above = conditions
	}
	for _, input := range n.inputs() {
		*input = pushFilters(*input, below)
	}
	return filtered(n, above)
}

func neverHolds(condition expr.Expr) bool {
	if readsColumns(condition) {
		return false
	}
	value := expr.Fold(condition)
	return expr.IsConst(value) && !isTrue(value)
}

// divide sends below a node the conditions that translate can express there. One
// that can fail stays above if an earlier one does, since that may be its guard.
func divide(conditions []expr.Expr, translate func(expr.Expr) expr.Expr) (below, above []expr.Expr) {
	for _, condition := range conditions {
		if len(above) == 0 || !canFail(condition) {
			if translated := translate(condition); translated != nil {
				below = appendConjuncts(below, translated)
				continue
			}
		}
		above = append(above, condition)
	}
	return below, above
}

// divideBy is divide for conditions that go below as they are.
func divideBy(conditions []expr.Expr, passes func(expr.Expr) bool) (below, above []expr.Expr) {
	return divide(conditions, func(e expr.Expr) expr.Expr {
		if !passes(e) {
			return nil
		}
		return e
	})
}

// keepsGroupsWhole reports whether e has one value for all rows with equal keys.
// Floats are left out because 0 and -0 are one key, yet can be told apart.
func keepsGroupsWhole(e expr.Expr, keys idSet) bool {
	return readsColumns(e) && keys.covers(e) && !expr.IsVolatile(e) && !expr.Contains(e, func(e expr.Expr) bool {
		c, ok := e.(*expr.Column)
		return ok && c.Of.IsFloat()
	})
}

// inline substitutes definitions into e. It returns nil if that would run a
// volatile call again or make e too large.
func inline(e expr.Expr, definitions []definition) expr.Expr {
	added, ok := 0, true
	e = replaceColumns(e, func(c *expr.Column) expr.Expr {
		i := slices.IndexFunc(definitions, func(d definition) bool { return d.id == c.Index })
		if i < 0 || !ok {
			return nil
		}
		value := definitions[i].value
		added += sizeOf(value) - 1
		ok = added <= maxInlined && !expr.IsVolatile(value)
		return value
	})
	if !ok || added > 0 && sizeOf(e) > maxInlined {
		return nil
	}
	return e
}

// renamed returns conditions with each column of from replaced by its match in to.
func renamed(conditions []expr.Expr, from, to []int) []expr.Expr {
	return replaceColumnsIn(conditions, func(c *expr.Column) expr.Expr {
		return &expr.Column{Index: to[slices.Index(from, c.Index)], Of: c.Of}
	})
}

// pushIntoJoin applies where to the output of n.
func pushIntoJoin(n *join, where []expr.Expr) node {
	left, right := outputsOf(n.left), outputsOf(n.right)
	n.kind = withoutRejectedRows(n.kind, where, left, right)
	on := n.conditions
	if n.kind == innerJoin {
		on, where = slices.Concat(on, where), nil
	}

	var toLeft, toRight, above []expr.Expr
	n.conditions = nil
	for _, condition := range on {
		// What is written before every condition on pairs has no guard in the join.
		free := !expr.IsVolatile(condition) && (len(n.conditions)+len(n.leftKeys) == 0 || !canFail(condition))
		switch {
		case free && !n.kind.keepsLeft() && left.covers(condition):
			toLeft = append(toLeft, condition)
		case free && !n.kind.keepsRight() && !n.dependent() && right.covers(condition):
			toRight = append(toRight, condition)
		default:
			n.conditions = append(n.conditions, condition)
		}
	}
	for _, condition := range where {
		// A semi-join or anti-join removes rows. An outer join removes none from the side that it keeps.
		free := !expr.IsVolatile(condition) && (len(above) == 0 && n.kind != semiJoin && n.kind != antiJoin || !canFail(condition))
		switch {
		case free && !n.kind.keepsRight() && left.covers(condition):
			toLeft = append(toLeft, condition)
		case free && n.kind == rightJoin && right.covers(condition):
			toRight = append(toRight, condition)
		default:
			above = append(above, condition)
		}
	}

	if n.dependent() {
		// The right side has its turn once it is decorrelated.
		n.left = pushFilters(n.left, toLeft)
		return filtered(n, above)
	}
	for _, pair := range equalColumns(n, left, right) {
		if !n.kind.keepsRight() && n.kind != markJoin {
			toRight = copyAcross(toRight, toLeft, pair[1], pair[0])
		}
		if !n.kind.keepsLeft() {
			toLeft = copyAcross(toLeft, toRight, pair[0], pair[1])
		}
	}
	n.left, n.right = pushFilters(n.left, toLeft), pushFilters(n.right, toRight)
	return filtered(n, above)
}

// withoutRejectedRows returns the kind of join that leaves out the unmatched rows
// which where would discard for their NULLs.
func withoutRejectedRows(kind joinKind, where []expr.Expr, left, right idSet) joinKind {
	if kind > fullJoin {
		return kind
	}
	rejects := func(side idSet) bool {
		return slices.ContainsFunc(where, func(e expr.Expr) bool { return nullIfNull(e, side) })
	}
	keepsLeft, keepsRight := kind.keepsLeft() && !rejects(right), kind.keepsRight() && !rejects(left)
	switch {
	case keepsLeft && keepsRight:
		return fullJoin
	case keepsLeft:
		return leftJoin
	case keepsRight:
		return rightJoin
	}
	return innerJoin
}

// equalColumns returns the pairs of a left and a right column that hold the very
// same value in rows that match.
func equalColumns(n *join, left, right idSet) (pairs [][2]*expr.Column) {
	add := func(l, r expr.Expr) {
		a, aIsColumn := l.(*expr.Column)
		b, bIsColumn := r.(*expr.Column)
		if len(pairs) < maxCopied && aIsColumn && bIsColumn && interchangeable(a, b) {
			pairs = append(pairs, [2]*expr.Column{a, b})
		}
	}
	for i := range n.leftKeys {
		add(n.leftKeys[i], n.rightKeys[i])
	}
	for _, condition := range n.conditions {
		if l, r, ok := equality(condition, left, right); ok {
			add(l, r)
		}
	}
	return pairs
}

// copyAcross appends to dst each condition of src that reads only from, as a condition on to.
func copyAcross(dst, src []expr.Expr, to, from *expr.Column) []expr.Expr {
	if len(dst) > maxCopied || len(src) > maxCopied {
		return dst
	}
	only := idSetOf(from.Index)
	for _, condition := range src {
		if readsColumns(condition) && only.covers(condition) && movable(condition) {
			copied := replaceColumns(condition, func(*expr.Column) expr.Expr { return to })
			if indexOfExpr(dst, copied) < 0 {
				dst = append(dst, copied)
			}
		}
	}
	return dst
}

// orderFilters runs cheap conditions first, so that costly ones see fewer rows.
func orderFilters(_ *binder, n node) node {
	switch n := n.(type) {
	case *scan:
		sortByCost(n.filters)
	case *filter:
		sortByCost(n.conditions)
	}
	return n
}

func sortByCost(conditions []expr.Expr) {
	if len(conditions) < 2 {
		return
	}
	type ranked struct {
		condition expr.Expr
		cost      int
	}
	order, highest := make([]ranked, len(conditions)), 0
	for i, condition := range conditions {
		cost := costOf(condition)
		if highest = max(highest, cost); !movable(condition) {
			cost = highest // stays behind all that it was behind
		}
		order[i] = ranked{condition, cost}
	}
	slices.SortStableFunc(order, func(a, b ranked) int { return cmp.Compare(a.cost, b.cost) })
	for i := range order {
		conditions[i] = order[i].condition
	}
}

// costOf is 0 for a condition on numbers, 1 for one that compares strings, which
// a sorted dictionary turns into comparing codes, and 2 for one that reads them.
func costOf(condition expr.Expr) int {
	isString := func(e expr.Expr) bool { return e.Type().Class() == column.Strings && !expr.IsConst(e) }
	readsStrings := func(e expr.Expr) bool {
		call, ok := e.(*expr.Call)
		return ok && call.Func.Relation == 0 && slices.ContainsFunc(call.Args, isString)
	}
	switch {
	case expr.Contains(condition, readsStrings):
		return 2
	case expr.Contains(condition, isString):
		return 1
	}
	return 0
}
