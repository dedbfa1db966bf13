package planner

import (
	"fmt"
	"math"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// Measured is a copy of a plan that records what each step does as Root runs.
type Measured struct {
	Root vexec.Node
	// Scans are all of Root's.
	Scans []*vexec.Scan
	plan  *Plan
	steps map[node]*vexec.Measure
}

// Measured must not be called under Describe.
func (p *Plan) Measured() *Measured {
	m := &Measured{plan: p, steps: make(map[node]*vexec.Measure)}
	l := newLowering(p.columns)
	l.wrap = func(n node, lowered vexec.Node) vexec.Node {
		m.steps[n] = &vexec.Measure{Input: lowered}
		if scan, ok := lowered.(*vexec.Scan); ok {
			m.Scans = append(m.Scans, scan)
		}
		return m.steps[n]
	}
	m.Root = l.exactly(p.tree.root, p.tree.outputs)
	return m
}

// Explain returns the plan as lines. Each step is followed by what notes returns for it, and
// then by its inputs, indented. A join's first input is streamed past a hash table of its
// second. A column with no name is shown as # and a number.
func (m *Measured) Explain(notes func(*vexec.Measure) []string) []string {
	return m.plan.explain(func(n node) []string {
		if step := m.steps[n]; step != nil {
			return notes(step)
		}
		return nil
	})
}

func (p *Plan) explain(notes func(node) []string) []string {
	if p.tree == nil {
		return nil
	}
	x := explainer{columns: p.columns, notes: notes, veiled: p.Veiled}
	x.lines = append(x.lines, "Output "+list(p.tree.outputs, x.name))
	x.node(p.tree.root, 1)
	return x.lines
}

type explainer struct {
	columns []column.Field
	notes   func(node) []string
	veiled  bool
	lines   []string
}

func (x *explainer) node(n node, depth int) {
	x.lines = append(x.lines, strings.Repeat("  ", depth)+x.describe(n))
	for _, note := range x.notes(n) {
		x.lines = append(x.lines, strings.Repeat("  ", depth+2)+note)
	}
	inputs := n.inputs()
	if j, ok := n.(*join); ok && j.buildLeft {
		inputs[0], inputs[1] = inputs[1], inputs[0]
	}
	for _, input := range inputs {
		x.node(*input, depth+1)
	}
}

func (x *explainer) describe(n node) string {
	switch n := n.(type) {
	case interface{ describe(*explainer) string }:
		return n.describe(x)
	case *scan:
		return "Scan " + n.name + clause(":", list(n.keep.kept(n.columns), x.name)) + clause(" where", x.conditions(n.filters))
	case *values:
		return fmt.Sprintf("Values rows=%d", n.rows.Len) + clause(":", list(n.columns, x.name))
	case *filter:
		return "Filter " + x.conditions(n.conditions)
	case *compute:
		return "Compute " + list(n.definitions, x.definition)
	case *aggregate:
		return "Aggregate" + clause("", list(n.calls, x.aggregateCall)) + clause(" by", list(n.keys, x.definition))
	case *join:
		return x.join(n)
	case *sort:
		return "Sort by " + list(n.keys, x.sortKey) + n.span.String()
	case *limit:
		return "Take" + n.span.String()
	case *union:
		return "Union" + clause(":", list(n.columns, x.name))
	case *share:
		return "Share " + n.name + clause(":", list(n.columns, x.name))
	case *recursion:
		text := "Recurse " + n.name + ": " + list(n.outputs, x.name)
		return text + clause(" distinct by", x.conditions(n.distinct))
	case *expand:
		return "Expand " + list(n.calls, func(call setCall) string {
			return fmt.Sprintf("%s(%s) as %s", call.function.Name, list(call.args, x.expr), list(call.columns, x.name))
		})
	case *window:
		text := "Window " + list(n.calls, x.windowCall) +
			clause(" partition by", list(n.partitionBy, x.name)) + clause(" order by", list(n.orderBy, x.sortKey))
		if n.top > 0 {
			text += fmt.Sprint(" top ", n.top)
		}
		return text
	}
	panic("planner: unknown node")
}

func (x *explainer) join(n *join) string {
	kinds := [...]string{
		innerJoin: "inner", leftJoin: "left", rightJoin: "right", fullJoin: "full",
		singleJoin: "single", semiJoin: "semi", antiJoin: "anti", markJoin: "mark", existsJoin: "exists",
	}
	if n.buildLeft {
		kinds[leftJoin], kinds[rightJoin] = kinds[rightJoin], kinds[leftJoin]
	}
	text := "Join " + kinds[n.kind]
	if n.kind.marks() {
		text += " " + x.name(n.mark)
	}
	keys := make([]string, len(n.leftKeys))
	for i := range keys {
		operator := " = "
		if n.nullsMatch[i] {
			operator = " is "
		}
		keys[i] = x.expr(n.leftKeys[i]) + operator + x.expr(n.rightKeys[i])
	}
	return text + clause(" on", strings.Join(keys, ", ")) + clause(" where", x.conditions(n.conditions))
}

func (x *explainer) name(id int) string {
	if name := x.columns[id].Name; name != "" && name != noLabel {
		return name
	}
	return fmt.Sprintf("#%d", id)
}

func (x *explainer) expr(e expr.Expr) string {
	if x.veiled {
		e = veiled(e)
	}
	return expr.Format(e, x.name)
}

func (x *explainer) conditions(conditions []expr.Expr) string {
	return list(conditions, x.expr)
}

func (x *explainer) definition(d definition) string {
	if value := x.expr(d.value); value != x.name(d.id) {
		return value + " as " + x.name(d.id)
	}
	return x.name(d.id)
}

func (x *explainer) aggregateCall(call aggregateCall) string {
	args := list(call.args, x.expr)
	if call.function.Distinct {
		args = "distinct " + args
	}
	name := call.function.Name
	if params := call.function.Params; len(params) > 0 {
		name += "(" + list(params, column.ParamText) + ")"
	}
	return fmt.Sprintf("%s(%s) as %s", name, args, x.name(call.id))
}

func (x *explainer) windowCall(call windowCall) string {
	bound := func(offset int64) string {
		if offset == math.MinInt64 || offset == math.MaxInt64 {
			return ""
		}
		return fmt.Sprint(offset)
	}
	unit := [...]string{vexec.FrameRows: "rows", vexec.FrameGroups: "groups", vexec.FrameRange: "range"}[call.Frame.Unit]
	return fmt.Sprintf("%s(%s) %s[%s:%s] as %s",
		call.name, list(call.Args, x.name), unit, bound(call.Frame.Start), bound(call.Frame.End), x.name(call.id))
}

func (x *explainer) sortKey(key sortKey) string {
	text := x.name(key.Column)
	if key.Descending {
		text += " desc"
	}
	switch {
	case key.NullsFirst && !key.Descending:
		text += " nulls first"
	case !key.NullsFirst && key.Descending:
		text += " nulls last"
	}
	return text
}

func (s span) String() string {
	text := ""
	if s.count != vexec.NoLimit {
		text = fmt.Sprintf(" limit %d", s.count)
	}
	if s.offset > 0 {
		text += fmt.Sprintf(" offset %d", s.offset)
	}
	return text
}

func list[T any](items []T, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, ", ")
}

// clause returns text after its keyword, or nothing if there is no text.
func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return keyword + " " + text
}
