package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// node is a step of a logical plan. A plan is a tree, which rewrites change in
// place. In its expressions, expr.Column.Index is a column's id.
//
// A node passes on all the columns of its inputs, unless it is an aggregate, a
// union or a recursion. Where it has a keep set, columns outside that set are dropped; nil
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
	// distinct is Relation.Distinct.
	distinct func(position int) int64
	// inView marks a table that is read through a plain view.
	inView bool
	// columns are ids, and positions their places in the relation.
	columns, positions []int
	filters            []expr.Expr
	keep               idSet
	// measured are the ids of the strings of which only the sizes are used.
	measured []int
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
	singleJoin // as leftJoin, but a second match is an error
	semiJoin   // left rows that have a match
	antiJoin   // left rows that have none
	markJoin   // left rows, and in column mark the value of "left key IN (right keys)"
	existsJoin // left rows, and in column mark whether they have a match
)

// keepsLeft and keepsRight report whether rows of that side survive without a match.
func (k joinKind) keepsLeft() bool  { return k != innerJoin && k != rightJoin && k != semiJoin }
func (k joinKind) keepsRight() bool { return k == rightJoin || k == fullJoin }

func (k joinKind) outputsRight() bool { return k <= singleJoin }
func (k joinKind) marks() bool        { return k >= markJoin }

type join struct {
	kind                joinKind
	left, right         node
	leftKeys, rightKeys []expr.Expr
	// nullsMatch tells for each key whether NULL equals NULL.
	nullsMatch []bool
	// conditions apply in order to the pairs whose keys are equal.
	conditions []expr.Expr
	// bindings make the join dependent: its right side is a plan for each left row.
	bindings []binding
	// guard, if not nil, is false in left rows that must cause no error. It is also
	// the first of conditions, but for a mark join.
	guard *expr.Column
	// lazy makes the join dependent too: its right side must not run unless some row passes the guard.
	lazy bool
	// gate pins the right side as the one that is built. If that is empty, the left does not run.
	gate bool
	// first makes a single join take the first of several matches, and nearest says which that is.
	// Its Probe and Build are the ids of a left and a right column.
	first     bool
	nearest   *vexec.Nearest
	mark      int
	buildLeft bool
	keep      idSet
}

func (j *join) dependent() bool { return len(j.bindings) > 0 || j.lazy }

func (j *join) addKey(left, right expr.Expr, nullsMatch bool) {
	j.leftKeys, j.rightKeys, j.nullsMatch = append(j.leftKeys, left), append(j.rightKeys, right), append(j.nullsMatch, nullsMatch)
}

// matchIdentical adds keys that match only the very same values, NULL included.
func (j *join) matchIdentical(left, right []*expr.Column) {
	for i := range left {
		j.addKey(left[i], right[i], left[i].Of.Nullable || right[i].Of.Nullable)
	}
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
	// barrier marks one that is there only to guard the rows that a view hides.
	barrier bool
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
	// top is vexec.Window.Top.
	top int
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
	// width is how many columns it had before decorrelation last added some.
	width int
}

// recursion outputs its buffer's branch, and then step for as long as that gives
// rows. The buffer holds those of the round before.
type recursion struct {
	buffer
	step    branch
	outputs []int
	// distinct, unless empty, are the keys over outputs by which repeated rows are dropped.
	distinct []expr.Expr
}

// share outputs body, whose scans may read the buffer. That is filled once.
type share struct {
	buffer
	body node
}

func (n *recursion) inputs() []*node { return []*node{&n.input, &n.step.input} }
func (n *expand) inputs() []*node    { return []*node{&n.input} }
func (n *share) inputs() []*node     { return []*node{&n.input, &n.body} }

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

func isOneRow(n node) bool {
	v, ok := n.(*values)
	return ok && v.rows.Len == 1 && len(v.columns) == 0
}

func belowComputes(n node) node {
	if c, ok := n.(*compute); ok {
		return belowComputes(c.input)
	}
	return n
}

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

// rangeColumns returns where the call holds the columns that bound a RANGE frame.
func (c *windowCall) rangeColumns() (places []*int) {
	f := &c.Frame
	if f.Unit != vexec.FrameRange {
		return nil
	}
	places = append(places, &f.Key)
	if f.Start == -1 || f.Start == 1 {
		places = append(places, &f.StartValue)
	}
	if f.End == -1 || f.End == 1 {
		places = append(places, &f.EndValue)
	}
	return places
}
