package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// equated returns the two sides of an equality, and whether it holds of two NULLs.
func equated(condition expr.Expr) (l, r expr.Expr, nullsMatch, ok bool) {
	call, ok := condition.(*expr.Call)
	if !ok {
		return nil, nil, false, false
	}
	name := call.Func.Name
	if name == "not" {
		if call, ok = call.Args[0].(*expr.Call); ok && call.Func.Name == "isDistinctFrom" {
			name = "isNotDistinctFrom"
		}
	}
	if name != "=" && name != "isNotDistinctFrom" {
		return nil, nil, false, false
	}
	return call.Args[0], call.Args[1], name != "=", true
}

// equality returns the two sides of a condition that equates a value of the left
// columns with one of the right.
func equality(condition expr.Expr, left, right idSet) (l, r expr.Expr, ok bool) {
	if l, r, _, ok = equated(condition); !ok {
		return nil, nil, false
	}
	if !left.covers(l) {
		l, r = r, l
	}
	return l, r, left.covers(l) && right.covers(r) && readsColumns(l) && readsColumns(r) && !expr.IsVolatile(condition)
}

// findJoinKeys turns a join's equalities into keys of its hash table.
func findJoinKeys(b *binder, n node) node {
	j, ok := n.(*join)
	if !ok || len(j.conditions) == 0 || j.kind == markJoin {
		return n
	}
	left, right := outputsOf(j.left), outputsOf(j.right)
	take := func(condition expr.Expr) bool {
		l, r, ok := equality(condition, left, right)
		if !ok {
			return false
		}
		keys, err := b.unify([]expr.Expr{l, r})
		if err != nil || !comparesExactly(l, r, keys[0]) {
			return false
		}
		_, _, nullsMatch, _ := equated(condition)
		j.addKey(canonical(keys[0]), canonical(keys[1]), nullsMatch)
		return true
	}
	var residual []expr.Expr
	for i, condition := range j.conditions {
		// A key is computed for every row, so one that can fail must have had no guard.
		if canFail(condition) && (i > 0 || len(j.leftKeys) > 0) || !take(condition) {
			residual = append(residual, condition)
		}
	}
	// Rather than try every pair, one may overtake conditions on pairs, as in PostgreSQL.
	for i := 0; i < len(residual) && len(j.leftKeys) == 0 && !left.covers(residual[i]) && !right.covers(residual[i]); i++ {
		if take(residual[i]) {
			residual = slices.Delete(residual, i, i+1)
		}
	}
	j.conditions = residual
	return j
}

// comparesExactly reports whether equal keys of key's type mean what the equality
// does. They may not if its sides were rounded to a float that it did not ask for.
func comparesExactly(l, r, key expr.Expr) bool {
	return !key.Type().IsFloat() || l.Type().IsFloat() && r.Type().IsFloat()
}

// maxFactored bounds the size of an OR whose terms are compared pair by pair.
const maxFactored = 1024

// factorConditions turns (a AND b) OR (a AND c) into a AND (b OR c), so that a can
// be a join's key or move towards a scan.
func factorConditions(_ *binder, n node) node {
	switch n := n.(type) {
	case *filter:
		n.conditions = factored(n.conditions)
	case *join:
		n.conditions = factored(n.conditions)
	}
	return n
}

func factored(conditions []expr.Expr) []expr.Expr {
	for i := len(conditions) - 1; i >= 0; i-- {
		if or, ok := conditions[i].(*expr.Logic); ok && or.Or && sizeOf(or) <= maxFactored {
			conditions = slices.Replace(conditions, i, i+1, factorOr(or)...)
		}
	}
	return conditions
}

func factorOr(or *expr.Logic) []expr.Expr {
	branches := make([][]expr.Expr, len(or.Terms))
	for i, term := range or.Terms {
		branches[i] = appendConjuncts(nil, term)
	}
	common := slices.DeleteFunc(slices.Clone(branches[0]), func(e expr.Expr) bool {
		return !movable(e) || slices.ContainsFunc(branches, func(branch []expr.Expr) bool { return indexOfExpr(branch, e) < 0 })
	})
	if len(common) == 0 {
		return []expr.Expr{or}
	}
	rest := make([]expr.Expr, len(branches))
	for i, branch := range branches {
		if branch = slices.DeleteFunc(branch, func(e expr.Expr) bool { return indexOfExpr(common, e) >= 0 }); len(branch) == 0 {
			return common
		}
		rest[i] = logic(false, branch)
	}
	return append(common, logic(true, rest))
}

// implyFilters adds to (a AND x) OR (b AND y), where a and b read one table of a join,
// the condition a OR b, which can move to that table.
func implyFilters(_ *binder, n node) node {
	switch n := n.(type) {
	case *filter:
		n.conditions = withImplied(n.conditions, n.input)
	case *join:
		if n.kind <= fullJoin {
			n.conditions = withImplied(n.conditions, n)
		}
	}
	return n
}

func withImplied(conditions []expr.Expr, input node) []expr.Expr {
	if _, ok := input.(*join); !ok {
		return conditions
	}
	for _, condition := range conditions {
		or, ok := condition.(*expr.Logic)
		if !ok || !or.Or || sizeOf(or) > maxFactored {
			continue
		}
		eachJoined(input, func(table node) {
			if columns := outputsOf(table); !columns.covers(or) {
				if implied := impliedBy(or, columns); implied != nil {
					conditions = append(slices.Clip(conditions), implied)
				}
			}
		})
	}
	return conditions
}

func eachJoined(n node, visit func(node)) {
	if j, ok := n.(*join); !ok {
		visit(n)
	} else if eachJoined(j.left, visit); j.kind.outputsRight() {
		eachJoined(j.right, visit)
	}
}

// impliedBy returns a condition on just some columns that is true wherever e is, or nil.
func impliedBy(e expr.Expr, columns idSet) expr.Expr {
	if columns.covers(e) && readsColumns(e) && movable(e) && !expr.Contains(e, isOuterValue) {
		return e
	}
	whole, ok := e.(*expr.Logic)
	if !ok {
		return nil
	}
	var terms []expr.Expr
	for _, term := range whole.Terms {
		if implied := impliedBy(term, columns); implied != nil {
			terms = append(terms, implied)
		} else if whole.Or {
			return nil
		}
	}
	if len(terms) == 0 {
		return nil
	}
	return logic(whole.Or, terms)
}
