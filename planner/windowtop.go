package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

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
	if isConst(value) {
		value, bound, relation = bound, value, relation.Swapped()
	}
	c, isColumn := value.(*expr.Column)
	limit, isConst := bound.(*expr.Const)
	if !isColumn || !isConst || relation&fn.Greater != 0 || !limit.Type().IsInteger() || limit.Type().Class() != column.Ints || limit.Value.IsNull(0) {
		return 0, 0
	}
	if most := limit.Value.Int(0); most > 0 && most <= maxWindowTop {
		return c.Index, int(most)
	}
	return 0, 0
}
