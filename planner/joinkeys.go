package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// equality returns the two sides of a condition that equates a value of the left
// columns with one of the right.
func equality(condition expr.Expr, left, right idSet) (l, r expr.Expr, ok bool) {
	call, ok := condition.(*expr.Call)
	if !ok || call.Func.Name != "=" {
		return nil, nil, false
	}
	if l, r = call.Args[0], call.Args[1]; !left.covers(l) {
		l, r = r, l
	}
	return l, r, left.covers(l) && right.covers(r) && readsColumns(l) && readsColumns(r) && !isVolatile(call)
}

// findJoinKeys turns a join's equalities into keys of its hash table.
func findJoinKeys(b *binder, n node) node {
	j, ok := n.(*join)
	if !ok || len(j.conditions) == 0 {
		return n
	}
	left, right := outputsOf(j.left), outputsOf(j.right)
	var residual []expr.Expr
	for i, condition := range j.conditions {
		// A key is computed for every row, so one that can fail must have had no guard.
		if l, r, ok := equality(condition, left, right); ok && (i == 0 || !canFail(condition)) {
			if keys, err := b.unify([]expr.Expr{l, r}); err == nil && comparesExactly(condition, keys[0]) {
				j.leftKeys = append(j.leftKeys, canonical(keys[0]))
				j.rightKeys = append(j.rightKeys, canonical(keys[1]))
				continue
			}
		}
		residual = append(residual, condition)
	}
	j.conditions = residual
	return j
}

// comparesExactly reports whether equal keys of key's type mean what the equality
// does. They may not if its sides were rounded to a float that it did not ask for.
func comparesExactly(condition, key expr.Expr) bool {
	args := condition.(*expr.Call).Args
	return !key.Type().IsFloat() || args[0].Type().IsFloat() && args[1].Type().IsFloat()
}

// orderJoins reorders the tables of "FROM a, b, c WHERE ..." so that each is tied
// by an equality to one before it, where the written order would pair every row
// with every other. where is the filter directly above n.
func orderJoins(n node, where []expr.Expr) node {
	if isCrossJoin(n) && len(where) > 0 {
		return joinConnected(crossJoined(nil, n), where)
	}
	where = nil
	if f, ok := n.(*filter); ok {
		where = f.conditions
	}
	for _, input := range n.inputs() {
		*input = orderJoins(*input, where)
	}
	return n
}

func isCrossJoin(n node) bool {
	j, ok := n.(*join)
	return ok && j.kind == innerJoin && len(j.conditions) == 0
}

// crossJoined appends the inputs of a tree of cross joins.
func crossJoined(tables []node, n node) []node {
	if !isCrossJoin(n) {
		return append(tables, orderJoins(n, nil))
	}
	return crossJoined(crossJoined(tables, n.(*join).left), n.(*join).right)
}

// maxReordered keeps the search below, which is cubic, from taking noticeable time.
const maxReordered = 32

func joinConnected(tables []node, where []expr.Expr) node {
	joined, rest := tables[0], tables[1:]
	for len(rest) > 0 {
		next := 0
		if len(rest) > 1 && len(tables) <= maxReordered {
			left := outputsOf(joined)
			next = max(0, slices.IndexFunc(rest, func(table node) bool {
				right := outputsOf(table)
				return slices.ContainsFunc(where, func(condition expr.Expr) bool {
					_, _, ok := equality(condition, left, right)
					return ok
				})
			}))
		}
		joined = &join{left: joined, right: rest[next]}
		rest = slices.Delete(rest, next, next+1)
	}
	return joined
}
