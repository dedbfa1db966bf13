package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// pruneColumns stops each column at the last node that needs it, and neither
// reads nor computes one that none does.
func pruneColumns(_ *binder, t *tree) {
	var needed idSet
	needed.add(t.outputs...)
	t.root = prune(t.root, needed)
}

// prune narrows n to the needed columns. It may change the set.
func prune(n node, needed idSet) node {
	unneeded := func(id int) bool { return !needed.has(id) }
	switch n := n.(type) {
	case *scan:
		n.keep = needed.clone()
		needed.addReads(n.filters...)
		n.positions = atNeeded(n.positions, n.columns, needed)
		n.columns = atNeeded(n.columns, n.columns, needed)
	case *values:
		n.rows = &column.Batch{Cols: atNeeded(n.rows.Cols, n.columns, needed), Len: n.rows.Len}
		n.columns = atNeeded(n.columns, n.columns, needed)
	case *filter:
		needed.addReads(n.conditions...)
	case *compute:
		n.definitions = slices.DeleteFunc(n.definitions, func(d definition) bool { return unneeded(d.id) })
		if len(n.definitions) == 0 {
			return prune(n.input, needed)
		}
		n.keep = needed.clone()
		for _, d := range n.definitions {
			needed.addReads(d.value)
		}
	case *aggregate:
		n.calls = slices.DeleteFunc(n.calls, func(call aggregateCall) bool { return unneeded(call.id) })
		for _, key := range n.keys {
			needed.addReads(key.value)
		}
		for _, call := range n.calls {
			needed.addReads(call.args...)
		}
	case *join:
		n.keep = needed.clone()
		needed.addReads(slices.Concat(n.leftKeys, n.rightKeys, n.conditions)...)
		n.left, n.right = prune(n.left, needed.clone()), prune(n.right, needed)
		return n
	case *sort:
		for _, key := range n.keys {
			needed.add(key.Column)
		}
		n.keep = needed.clone()
	case *window:
		n.calls = slices.DeleteFunc(n.calls, func(call windowCall) bool { return unneeded(call.id) })
		if len(n.calls) == 0 {
			return prune(n.input, needed)
		}
		needed.add(n.partitionBy...)
		for _, key := range n.orderBy {
			needed.add(key.Column)
		}
		for _, call := range n.calls {
			needed.add(call.Args...)
		}
		n.keep = needed.clone()
	case *union:
		for i, b := range n.branches {
			columns := atNeeded(b.columns, n.columns, needed)
			var inner idSet
			inner.add(columns...)
			n.branches[i] = branch{prune(b.input, inner), columns}
		}
		n.columns = atNeeded(n.columns, n.columns, needed)
		return n
	}
	for _, input := range n.inputs() {
		*input = prune(*input, needed)
	}
	return n
}

// atNeeded returns the items at the places where ids holds a needed column.
func atNeeded[T any](items []T, ids []int, needed idSet) []T {
	var kept []T
	for i, id := range ids {
		if needed.has(id) {
			kept = append(kept, items[i])
		}
	}
	return kept
}
