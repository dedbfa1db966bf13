package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// node is a step of a logical plan. A plan is a tree, which rewrites change in
// place. In its expressions, expr.Column.Index is a column's id.
//
// A node passes on all the columns of its inputs, unless it is an aggregate or
// a union. Where it has a keep set, columns outside that set are dropped; nil
// keeps them all.
type node interface {
	// inputs returns where the node holds its inputs, left-most first.
	inputs() []*node
}

// definition gives a new column its value.
type definition struct {
	id    int
	value expr.Expr
}

type scan struct {
	name string
	from vexec.Relation
	rows float64
	// columns are ids, and positions their places in the relation.
	columns, positions []int
	filters            []expr.Expr
	keep               idSet
}

type values struct {
	columns []int
	rows    *column.Batch
}

// filter applies its conditions in order, so each guards those after it.
type filter struct {
	input      node
	conditions []expr.Expr
}

// compute adds columns, which read only its input and not one another.
type compute struct {
	input       node
	definitions []definition
	keep        idSet
}

type aggregate struct {
	input node
	keys  []definition
	calls []aggregateCall
	// distinct marks SELECT DISTINCT and UNION.
	distinct  bool
	skipEmpty bool
}

type aggregateCall struct {
	id       int
	function *agg.Call
	args     []expr.Expr
	// showsKey marks the call that keeps a key's value as written, where the key
	// itself is in canonical form.
	showsKey bool
}

type joinKind uint8

const (
	innerJoin joinKind = iota
	leftJoin
	rightJoin
	fullJoin
	semiJoin // left rows that have a match
	markJoin // left rows, and in column mark whether they have one
)

// keepsLeft and keepsRight report whether rows of that side survive without a match.
func (k joinKind) keepsLeft() bool  { return k == leftJoin || k == fullJoin || k == markJoin }
func (k joinKind) keepsRight() bool { return k == rightJoin || k == fullJoin }

// testsMembership reports whether the join outputs no column of its right side.
func (k joinKind) testsMembership() bool { return k == semiJoin || k == markJoin }

type join struct {
	kind                joinKind
	left, right         node
	leftKeys, rightKeys []expr.Expr
	// conditions apply in order to the pairs whose keys are equal.
	conditions []expr.Expr
	mark       int
	buildLeft  bool
	keep       idSet
}

// sortKey is a vexec.SortKey whose Column is an id.
type sortKey = vexec.SortKey

// span is the rows that LIMIT and OFFSET select.
type span struct{ offset, count int64 }

var allRows = span{count: vexec.NoLimit}

type sort struct {
	input node
	keys  []sortKey
	span
	keep idSet
}

type limit struct {
	input node
	span
}

type union struct {
	columns  []int
	branches []branch
}

// branch is an input of a union, with the ids that feed each of its columns.
type branch struct {
	input   node
	columns []int
}

type window struct {
	input       node
	partitionBy []int
	orderBy     []sortKey
	calls       []windowCall
	// keep applies to the input's columns.
	keep idSet
}

// windowCall is a vexec.WindowCall whose Args are ids.
type windowCall struct {
	id   int
	name string
	vexec.WindowCall
}

// expand adds the rows of set-returning calls, side by side, to each input row.
type expand struct {
	input node
	calls []setCall
	// ordinality, if not nil, numbers each input row's results from 1.
	ordinality *expr.Column
	keepEmpty  bool
	// keep applies to the input's columns.
	keep idSet
}

// setCall has a column for each field of its function.
type setCall struct {
	function *fn.SetCall
	args     []expr.Expr
	columns  []int
}

// buffer is rows that scans read after one plan has computed them.
type buffer struct {
	id   int
	name string
	branch
}

// share outputs body, whose scans may read the buffer. That is filled once.
type share struct {
	buffer
	body node
}

func (n *expand) inputs() []*node { return []*node{&n.input} }
func (n *share) inputs() []*node  { return []*node{&n.input, &n.body} }

func (*scan) inputs() []*node        { return nil }
func (*values) inputs() []*node      { return nil }
func (n *filter) inputs() []*node    { return []*node{&n.input} }
func (n *compute) inputs() []*node   { return []*node{&n.input} }
func (n *aggregate) inputs() []*node { return []*node{&n.input} }
func (n *join) inputs() []*node      { return []*node{&n.left, &n.right} }
func (n *sort) inputs() []*node      { return []*node{&n.input} }
func (n *limit) inputs() []*node     { return []*node{&n.input} }
func (n *window) inputs() []*node    { return []*node{&n.input} }

func (n *union) inputs() []*node {
	inputs := make([]*node, len(n.branches))
	for i := range n.branches {
		inputs[i] = &n.branches[i].input
	}
	return inputs
}

// added returns the columns that n adds to its input's, in order.
func (n *expand) added() (ids []int) {
	for _, call := range n.calls {
		ids = append(ids, call.columns...)
	}
	if n.ordinality != nil {
		ids = append(ids, n.ordinality.Index)
	}
	return ids
}

// oneRow is the input of a SELECT without FROM.
func oneRow() node { return &values{rows: &column.Batch{Len: 1}} }

func filtered(input node, conditions []expr.Expr) node {
	if len(conditions) == 0 {
		return input
	}
	return &filter{input: input, conditions: conditions}
}

func computed(input node, definitions []definition) node {
	if len(definitions) == 0 {
		return input
	}
	return &compute{input: input, definitions: definitions}
}

// transform replaces each node, inputs first, by what change makes of it.
func transform(n node, change func(node) node) node {
	for _, input := range n.inputs() {
		*input = transform(*input, change)
	}
	return change(n)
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
	case *aggregate:
		for _, key := range n.keys {
			set.add(key.id)
		}
		for _, call := range n.calls {
			set.add(call.id)
		}
	case *join:
		addOutputs(set, n.left)
		if n.kind == markJoin {
			set.add(n.mark)
		} else if n.kind != semiJoin {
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
