package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// topN merges a limit into the sort below it, and leaves the columns that the
// sort does not need to be computed for the few rows that remain.
func topN(_ *binder, n node) node {
	top, ok := n.(*limit)
	if !ok {
		return n
	}
	var later [][]definition
	top.input, later = postpone(top.input, idSet{}, nil)
	if sorted, ok := top.input.(*sort); ok && sorted.span == allRows {
		var keys idSet
		for _, key := range sorted.keys {
			keys.add(key.Column)
		}
		sorted.span = top.span
		sorted.input, later = postpone(sorted.input, keys, later)
		n = sorted
	}
	for _, definitions := range slices.Backward(later) {
		n = computed(n, definitions)
	}
	return n
}

// postpone takes the definitions that are not needed out of the computes at the
// top of n, and appends them to later, outermost first.
func postpone(n node, needed idSet, later [][]definition) (node, [][]definition) {
	top, ok := n.(*compute)
	if !ok {
		return n, later
	}
	var stay, leave []definition
	for _, d := range top.definitions {
		if needed.has(d.id) {
			stay = append(stay, d)
			needed.addReads(d.value)
		} else {
			leave = append(leave, d)
		}
	}
	input, later := postpone(top.input, needed, append(later, leave))
	return computed(input, stay), later
}

// maxWindowTop is the most rows of each partition that are worth picking out before the sort.
const maxWindowTop = 1024

// topOfPartitions tells a window that numbers rows how many of each partition the filter above it wants.
func topOfPartitions(_ *binder, n node) node {
	f, ok := n.(*filter)
	if !ok {
		return n
	}
	w, ok := f.input.(*window)
	if !ok || len(w.partitionBy) == 0 || slices.ContainsFunc(w.calls, func(c windowCall) bool {
		return c.Func != vexec.RowNumber && (c.Func != vexec.Rank || len(w.orderBy) == 0)
	}) {
		return n
	}
	for _, condition := range f.conditions {
		if id, most := upperBound(condition); most > 0 && slices.ContainsFunc(w.calls, func(c windowCall) bool { return c.id == id }) {
			w.top = most
			break
		}
		if !movable(condition) { // It would see wrong numbers in the rows that the bound rejects.
			break
		}
	}
	return n
}

// upperBound returns a column and the most that a condition lets it be, or 0 unless that is from 1 to maxWindowTop.
func upperBound(condition expr.Expr) (id, most int) {
	call, ok := condition.(*expr.Call)
	if !ok || call.Func.Relation == 0 {
		return 0, 0
	}
	value, bound, relation := call.Args[0], call.Args[1], call.Func.Relation
	if expr.IsConst(value) {
		value, bound, relation = bound, value, relation.Swapped()
	}
	c, isColumn := value.(*expr.Column)
	limit, constant := bound.(*expr.Const)
	if !isColumn || !constant || relation&fn.Greater != 0 || !limit.Type().IsInteger() || limit.Type().Class() != column.Ints || limit.Value.IsNull(0) {
		return 0, 0
	}
	if most := limit.Value.Int(0); most > 0 && most <= maxWindowTop {
		return c.Index, int(most)
	}
	return 0, 0
}
