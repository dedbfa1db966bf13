package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
)

// pruneColumns stops each column at the last node that needs it, and neither
// reads nor computes one that none does.
func pruneColumns(_ *binder, t *tree) {
	t.root = pruner{}.prune(t.root, idSetOf(t.outputs...))
}

// pruner holds the scans of each buffer that have been pruned.
type pruner map[int][]*scan

// prune narrows n to the needed columns. It may change the set.
func (p pruner) prune(n node, needed idSet) node {
	unneeded := func(id int) bool { return !needed.has(id) }
	switch n := n.(type) {
	case *scan:
		n.keep = needed.clone()
		needed.addReads(n.filters...)
		n.positions = atNeeded(n.positions, n.columns, needed)
		n.columns = atNeeded(n.columns, n.columns, needed)
		if from, ok := n.from.(vexec.Buffered); ok {
			p[from.ID] = append(p[from.ID], n)
		}
	case *share:
		return p.pruneShare(n, needed)
	case *recursion:
		n.branch, n.step = p.pruneBranch(n.input, n.columns), p.pruneBranch(n.step.input, n.step.columns)
		return n
	case *expand:
		n.keep = needed.clone()
		for _, call := range n.calls {
			needed.addReads(call.args...)
		}
	case *values:
		n.rows = &column.Batch{Cols: atNeeded(n.rows.Cols, n.columns, needed), Len: n.rows.Len}
		n.columns = atNeeded(n.columns, n.columns, needed)
	case *filter:
		needed.addReads(n.conditions...)
	case *compute:
		n.definitions = slices.DeleteFunc(n.definitions, func(d definition) bool { return unneeded(d.id) })
		if len(n.definitions) == 0 {
			return p.prune(n.input, needed)
		}
		n.keep = needed.clone()
		for _, d := range n.definitions {
			needed.addReads(d.value)
		}
	case *aggregate:
		n.calls = slices.DeleteFunc(n.calls, func(call aggregateCall) bool { return unneeded(call.id) })
		needed = nil
		for _, key := range n.keys {
			needed.addReads(key.value)
		}
		for _, call := range n.calls {
			needed.addReads(call.args...)
		}
	case *join:
		if n.kind.marks() && unneeded(n.mark) || n.kind == singleJoin && !slices.ContainsFunc(outputsOf(n.right).ids(), needed.has) {
			return p.prune(n.left, needed)
		}
		n.keep = needed.clone()
		var fromRight idSet
		if n.kind.outputsRight() {
			fromRight = needed.clone()
		}
		needed.addReads(slices.Concat(n.leftKeys, n.conditions)...)
		fromRight.addReads(slices.Concat(n.rightKeys, n.conditions)...)
		if n.nearest != nil {
			needed.add(n.nearest.Probe)
			fromRight.add(n.nearest.Build)
		}
		n.left, n.right = p.prune(n.left, needed), p.prune(n.right, fromRight)
		return n
	case *fill:
		needed.add(n.columns...)
	case *sort:
		for _, key := range n.keys {
			needed.add(key.Column)
		}
		n.keep = needed.clone()
	case *window:
		n.calls = slices.DeleteFunc(n.calls, func(call windowCall) bool { return unneeded(call.id) })
		if len(n.calls) == 0 {
			return p.prune(n.input, needed)
		}
		needed.add(n.partitionBy...)
		for _, key := range n.orderBy {
			needed.add(key.Column)
		}
		for _, call := range n.calls {
			needed.add(call.Args...)
			for _, id := range call.rangeColumns() {
				needed.add(*id)
			}
		}
		n.keep = needed.clone()
	case *union:
		for i, b := range n.branches {
			n.branches[i] = p.pruneBranch(b.input, atNeeded(b.columns, n.columns, needed))
		}
		n.columns = atNeeded(n.columns, n.columns, needed)
		return n
	}
	for _, input := range n.inputs() {
		*input = p.prune(*input, needed)
	}
	return n
}

func (p pruner) pruneBranch(input node, columns []int) branch {
	return branch{p.prune(input, idSetOf(columns...)), columns}
}

// pruneShare keeps in the buffer only the columns that some scan reads.
func (p pruner) pruneShare(n *share, needed idSet) node {
	if n.body = p.prune(n.body, needed); len(p[n.id]) == 0 {
		return n.body
	}
	var read idSet
	for _, s := range p[n.id] {
		read.add(s.positions...)
	}
	positions := read.ids()
	for _, s := range p[n.id] {
		for i, position := range s.positions {
			s.positions[i], _ = slices.BinarySearch(positions, position)
		}
	}
	n.branch = p.pruneBranch(n.input, pick(n.columns, positions))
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
