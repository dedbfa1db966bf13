package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// lowering turns a logical plan into vexec's. Its methods return a node with its
// layout: the id of the column at each position.
type lowering struct {
	columns []column.Field
	// position maps an id to its place in the layout last given to read.
	position []int
	// wrap, if not nil, replaces what each node is lowered to.
	wrap func(node, vexec.Node) vexec.Node
}

func newLowering(columns []column.Field) *lowering {
	return &lowering{columns: columns, position: make([]int, len(columns))}
}

func lower(t *tree, columns []column.Field) vexec.Node {
	return newLowering(columns).exactly(t.root, t.outputs)
}

func (l *lowering) node(n node) (vexec.Node, []int) {
	lowered, layout := l.step(n)
	if l.wrap != nil {
		lowered = l.wrap(n, lowered)
	}
	return lowered, layout
}

func (l *lowering) step(n node) (vexec.Node, []int) {
	switch n := n.(type) {
	case *scan:
		return l.scan(n)
	case *values:
		return l.scan(&scan{from: vexec.Values{Rows: n.rows}, columns: n.columns, positions: firstPositions(len(n.columns))})
	case *filter:
		input, layout := l.node(n.input)
		l.read(layout)
		return &vexec.Filter{Input: input, Conditions: l.exprs(n.conditions)}, layout
	case *compute:
		return l.compute(n)
	case *aggregate:
		return l.aggregate(n)
	case *join:
		return l.join(n)
	case *sort:
		input, layout := l.narrowed(n.input, n.keep)
		return &vexec.Sort{Input: input, Keys: l.sortKeys(n.keys), Offset: n.offset, Limit: n.count}, layout
	case *limit:
		input, layout := l.node(n.input)
		return &vexec.Limit{Input: input, Offset: n.offset, Limit: n.count}, layout
	case *window:
		return l.window(n)
	case *expand:
		return l.expand(n)
	case *fill:
		return l.fill(n)
	case *remote:
		return l.remote(n)
	case *share:
		value := l.exactly(n.input, n.columns)
		body, layout := l.node(n.body)
		return &vexec.Let{ID: n.id, Value: value, Body: body}, layout
	case *recursion:
		lowered := &vexec.Recursive{ID: n.id, Anchor: l.exactly(n.input, n.columns), Step: l.exactly(n.step.input, n.step.columns)}
		l.read(n.outputs)
		lowered.Distinct = l.exprs(n.distinct)
		return lowered, n.outputs
	case *union:
		inputs := make([]vexec.Node, len(n.branches))
		for i, b := range n.branches {
			inputs[i] = l.exactly(b.input, b.columns)
		}
		if len(inputs) == 1 {
			return inputs[0], n.columns
		}
		return &vexec.Union{Inputs: inputs}, n.columns
	}
	panic("planner: unknown node")
}

func (l *lowering) scan(n *scan) (vexec.Node, []int) {
	// Columns that only the filters read go last.
	outputs := n.keep.kept(n.columns)
	layout := slices.Clone(outputs)
	for _, id := range n.columns {
		if n.keep != nil && !n.keep.has(id) {
			layout = append(layout, id)
		}
	}
	l.read(layout)
	positions := make([]int, len(layout))
	for i, id := range n.columns {
		positions[l.position[id]] = n.positions[i]
	}
	return &vexec.Scan{
		From: n.from, Columns: positions, Types: l.types(layout), Outputs: len(outputs), Filters: l.exprs(n.filters),
		Measured: pick(l.position, n.measured),
	}, outputs
}

func (l *lowering) compute(n *compute) (vexec.Node, []int) {
	input, layout := l.node(n.input)
	l.read(layout)
	layout = slices.Clone(n.keep.kept(layout))
	exprs := l.references(layout)
	for _, d := range n.definitions {
		layout = append(layout, d.id)
		exprs = append(exprs, l.expr(d.value))
	}
	return &vexec.Project{Input: input, Exprs: exprs}, layout
}

func (l *lowering) aggregate(n *aggregate) (vexec.Node, []int) {
	input, layout := l.node(n.input)
	l.read(layout)
	lowered := &vexec.Aggregate{Input: input, SkipEmpty: n.skipEmpty}
	layout = make([]int, 0, len(n.keys)+len(n.calls))
	for _, key := range n.keys {
		lowered.Keys = append(lowered.Keys, l.expr(key.value))
		layout = append(layout, key.id)
	}
	for _, call := range n.calls {
		lowered.Calls = append(lowered.Calls, vexec.AggregateCall{Func: call.function, Args: l.exprs(call.args)})
		layout = append(layout, call.id)
	}
	return lowered, layout
}

var subqueryJoins = [...]vexec.JoinKind{
	singleJoin: vexec.Single, semiJoin: vexec.Semi, antiJoin: vexec.Anti, markJoin: vexec.Mark, existsJoin: vexec.Exists,
}

func (l *lowering) join(n *join) (vexec.Node, []int) {
	probe, build, probeKeys, buildKeys := n.left, n.right, n.leftKeys, n.rightKeys
	keepsProbe, keepsBuild := n.kind.keepsLeft(), n.kind.keepsRight()
	if n.buildLeft {
		probe, build, probeKeys, buildKeys = build, probe, buildKeys, probeKeys
		keepsProbe, keepsBuild = keepsBuild, keepsProbe
	}
	lowered := &vexec.Join{Lasting: lasts(probe, build)}
	if slices.Contains(n.nullsMatch, true) {
		lowered.NullsMatch = n.nullsMatch
	}
	switch {
	case n.first:
		lowered.Kind = vexec.First
	case n.kind >= singleJoin:
		lowered.Kind = subqueryJoins[n.kind]
	case keepsProbe && keepsBuild:
		lowered.Kind = vexec.FullOuter
	case keepsProbe:
		lowered.Kind = vexec.ProbeOuter
	case keepsBuild:
		lowered.Kind = vexec.BuildOuter
	}

	var probeLayout, buildLayout []int
	lowered.Probe, probeLayout = l.node(probe)
	lowered.Build, buildLayout = l.node(build)
	lowered.ProbeTypes, lowered.BuildTypes = l.types(probeLayout), l.types(buildLayout)
	l.read(buildLayout)
	lowered.BuildKeys = l.exprs(buildKeys)

	layout := slices.Concat(probeLayout, buildLayout)
	l.read(layout)
	lowered.ProbeKeys = l.exprs(probeKeys)
	if c := n.nearest; c != nil {
		lowered.Nearest = &vexec.Nearest{Probe: l.position[c.Probe], Build: l.position[c.Build] - len(probeLayout), Relation: c.Relation}
	}
	if len(n.conditions) > 0 {
		lowered.Residual = logic(false, l.exprs(n.conditions))
	}
	if !n.kind.outputsRight() {
		layout = layout[:len(probeLayout)]
	}
	layout = n.keep.kept(layout)
	lowered.Outputs = l.positions(layout)
	if n.kind.marks() {
		layout = append(layout, n.mark)
	}
	return lowered, layout
}

func (l *lowering) expand(n *expand) (vexec.Node, []int) {
	input, layout := l.node(n.input)
	l.read(layout)
	layout = n.keep.kept(layout)
	lowered := &vexec.Expand{Input: input, Outputs: l.positions(layout), Ordinality: n.ordinality != nil, KeepEmpty: n.keepEmpty}
	for _, call := range n.calls {
		lowered.Calls = append(lowered.Calls, vexec.SetCall{Func: call.function, Args: l.exprs(call.args)})
	}
	return lowered, slices.Concat(layout, n.added())
}

func (l *lowering) window(n *window) (vexec.Node, []int) {
	input, layout := l.narrowed(n.input, n.keep)
	lowered := &vexec.Window{Input: input, PartitionBy: l.positions(n.partitionBy), OrderBy: l.sortKeys(n.orderBy), Top: n.top}
	layout = slices.Clone(layout)
	for _, call := range n.calls {
		call.Args = l.positions(call.Args)
		for _, id := range call.rangeColumns() {
			*id = l.position[*id]
		}
		lowered.Calls = append(lowered.Calls, call.WindowCall)
		layout = append(layout, call.id)
	}
	return lowered, layout
}

// narrowed lowers the input of a node that stores its rows, and reads its layout.
func (l *lowering) narrowed(n node, keep idSet) (vexec.Node, []int) {
	lowered, layout := l.node(n)
	kept := keep.kept(layout)
	lowered = l.arrange(lowered, layout, kept)
	l.read(kept)
	return lowered, kept
}

// exactly lowers n so that it outputs the given columns, in order.
func (l *lowering) exactly(n node, want []int) vexec.Node {
	lowered, layout := l.node(n)
	return l.arrange(lowered, layout, want)
}

// arrange adds a Project only if n cannot be made to output want by itself.
func (l *lowering) arrange(n vexec.Node, layout, want []int) vexec.Node {
	if slices.Equal(layout, want) {
		return n
	}
	l.read(layout)
	if repeats := len(slices.Compact(slices.Sorted(slices.Values(want)))) < len(want); !repeats {
		switch n := n.(type) {
		case *vexec.Project:
			n.Exprs = pick(n.Exprs, l.positions(want))
			return n
		case *vexec.Join:
			if n.Kind != vexec.Mark && n.Kind != vexec.Exists {
				n.Outputs = pick(n.Outputs, l.positions(want))
				return n
			}
		}
	}
	return &vexec.Project{Input: n, Exprs: l.references(want)}
}

// read makes layout the input that the methods below refer to.
func (l *lowering) read(layout []int) {
	for position, id := range layout {
		l.position[id] = position
	}
}

func (l *lowering) positions(ids []int) []int { return pick(l.position, ids) }

func (l *lowering) types(ids []int) []*column.Type {
	types := make([]*column.Type, len(ids))
	for i, id := range ids {
		types[i] = l.columns[id].Type
	}
	return types
}

func (l *lowering) references(ids []int) []expr.Expr {
	exprs := make([]expr.Expr, len(ids))
	for i, id := range ids {
		exprs[i] = &expr.Column{Index: l.position[id], Of: l.columns[id].Type}
	}
	return exprs
}

func (l *lowering) expr(e expr.Expr) expr.Expr {
	return replaceColumns(e, func(c *expr.Column) expr.Expr {
		return &expr.Column{Index: l.position[c.Index], Of: c.Of}
	})
}

func (l *lowering) exprs(exprs []expr.Expr) []expr.Expr {
	return mapExprs(exprs, l.expr)
}

func (l *lowering) sortKeys(keys []sortKey) []vexec.SortKey {
	lowered := slices.Clone(keys)
	for i, key := range keys {
		lowered[i].Column = l.position[key.Column]
	}
	return lowered
}
