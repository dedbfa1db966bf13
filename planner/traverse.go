package planner

import (
	"math/bits"
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// transform replaces each node, inputs first, by what change makes of it.
func transform(n node, change func(node) node) node {
	for _, input := range n.inputs() {
		*input = transform(*input, change)
	}
	return change(n)
}

// anyNode reports whether test holds for n or a node below it.
func anyNode(n node, test func(node) bool) bool {
	return test(n) || slices.ContainsFunc(n.inputs(), func(input *node) bool { return anyNode(*input, test) })
}

// anyExpression reports whether test holds for an expression of n or of a node below it.
func anyExpression(n node, test func(expr.Expr) bool) bool {
	return anyNode(n, func(n node) bool {
		return slices.ContainsFunc(expressionsOf(n), func(place *expr.Expr) bool { return test(*place) })
	})
}

// expressionsOf returns where n itself holds expressions over its inputs.
func expressionsOf(n node) (places []*expr.Expr) {
	add := func(lists ...[]expr.Expr) {
		for _, list := range lists {
			for i := range list {
				places = append(places, &list[i])
			}
		}
	}
	define := func(definitions []definition) {
		for i := range definitions {
			places = append(places, &definitions[i].value)
		}
	}
	switch n := n.(type) {
	case *scan:
		add(n.filters)
	case *filter:
		add(n.conditions)
	case *compute:
		define(n.definitions)
	case *aggregate:
		define(n.keys)
		for _, call := range n.calls {
			add(call.args)
		}
	case *join:
		add(n.leftKeys, n.rightKeys, n.conditions)
	case *expand:
		for _, call := range n.calls {
			add(call.args)
		}
	}
	return places
}

// outputsOf returns the columns that n offers before any are pruned.
func outputsOf(n node) idSet {
	var set idSet
	addOutputs(&set, n)
	return set
}

func addOutputs(set *idSet, n node) {
	switch n := n.(type) {
	case *scan:
		set.add(n.columns...)
	case *values:
		set.add(n.columns...)
	case *union:
		set.add(n.columns...)
	case *recursion:
		set.add(n.outputs...)
	case *aggregate:
		for _, key := range n.keys {
			set.add(key.id)
		}
		for _, call := range n.calls {
			set.add(call.id)
		}
	case *join:
		addOutputs(set, n.left)
		if n.kind.marks() {
			set.add(n.mark)
		} else if n.kind.outputsRight() {
			addOutputs(set, n.right)
		}
	case *compute:
		addOutputs(set, n.input)
		for _, d := range n.definitions {
			set.add(d.id)
		}
	case *share:
		addOutputs(set, n.body)
	case *expand:
		addOutputs(set, n.input)
		set.add(n.added()...)
	case *window:
		addOutputs(set, n.input)
		for _, call := range n.calls {
			set.add(call.id)
		}
	default:
		addOutputs(set, *n.inputs()[0])
	}
}

// idSet is a set of column ids, one bit each.
type idSet []uint64

func idSetOf(ids ...int) (s idSet) {
	s.add(ids...)
	return s
}

func (s idSet) has(id int) bool { return id/64 < len(s) && s[id/64]&(1<<(id%64)) != 0 }

func (s *idSet) add(ids ...int) {
	for _, id := range ids {
		for id/64 >= len(*s) {
			*s = append(*s, 0)
		}
		(*s)[id/64] |= 1 << (id % 64)
	}
}

// addReads adds the columns that the expressions read.
func (s *idSet) addReads(exprs ...expr.Expr) {
	for _, e := range exprs {
		eachColumn(e, func(id int) { s.add(id) })
	}
}

// ids returns the members, ascending.
func (s idSet) ids() (ids []int) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, i*64+bits.TrailingZeros64(word))
		}
	}
	return ids
}

// covers reports whether e reads only columns of the set.
func (s idSet) covers(e expr.Expr) bool {
	covered := true
	eachColumn(e, func(id int) { covered = covered && s.has(id) })
	return covered
}

// clone never returns nil, which as a keep set would mean every column.
func (s idSet) clone() idSet { return append(make(idSet, 0, len(s)+1), s...) }

// kept returns the ids that s, as a keep set, lets through.
func (s idSet) kept(ids []int) []int {
	if s == nil {
		return ids
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return !s.has(id) })
}

// firstPositions returns 0 to n-1.
func firstPositions(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

func pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = items[position]
	}
	return picked
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
