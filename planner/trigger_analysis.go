package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// analysis follows the inserted rows up through a trigger's plan.
type analysis struct {
	origins map[int]TriggerColumn
	steers  []int
}

// flow is what has happened to the inserted rows on their way to a node.
type flow struct {
	shape      Shape
	aggregated bool
	// keys are the columns that a PerGroup flow is grouped by.
	keys []int
}

// shapeOf returns the flow's shape if only outputs are kept.
func (f flow) shapeOf(outputs []int) Shape {
	if slices.ContainsFunc(f.keys, func(id int) bool { return !slices.Contains(outputs, id) }) {
		return PerBlock
	}
	return f.shape
}

func (a *analysis) follow(n node) flow {
	switch n := n.(type) {
	case *scan:
		for i, id := range n.columns {
			a.origins[id] = TriggerColumn{Reads: []int{n.positions[i]}, Copies: n.positions[i]}
		}
		return flow{shape: PerRow}
	case *union:
		return a.followUnion(n)
	}
	f := a.follow(*n.inputs()[0])
	switch n := n.(type) {
	case *compute:
		for _, d := range n.definitions {
			a.origins[d.id] = a.originOf(d.value, f.aggregated)
		}
	case *filter:
		a.steer(&f, n.conditions)
	case *join:
		a.steer(&f, slices.Concat(n.leftKeys, n.conditions))
		for _, b := range n.bindings {
			a.steer(&f, []expr.Expr{b.column})
		}
		if n.kind.keepsRight() {
			f.shape = PerBlock
		}
	case *expand:
		for _, call := range n.calls {
			a.steer(&f, call.args)
			for _, id := range call.columns {
				a.origins[id] = TriggerColumn{Reads: a.reads(call.args...), Copies: -1}
			}
		}
	case *aggregate:
		return a.followAggregate(n, f)
	case *window:
		for _, call := range n.calls {
			a.origins[call.id] = TriggerColumn{Role: Other, Copies: -1}
		}
		f.shape = PerBlock
	case *sort, *share:
	default:
		f.shape = PerBlock
	}
	return f
}

// steer notes conditions that decide which rows go on.
func (a *analysis) steer(f *flow, conditions []expr.Expr) {
	a.steers = append(a.steers, a.reads(conditions...)...)
	if f.aggregated {
		f.shape = PerBlock
	}
}

func (a *analysis) followAggregate(n *aggregate, input flow) flow {
	f := flow{aggregated: input.aggregated || !n.distinct}
	if input.shape == PerRow && !n.distinct {
		f.shape = PerGroup
	}
	for _, key := range n.keys {
		origin := a.originOf(key.value, input.aggregated)
		if !n.distinct {
			origin.Role, origin.Constant = Key, false
		} else {
			origin = distinguished(origin)
		}
		a.origins[key.id] = origin
		a.steers = append(a.steers, origin.Reads...)
		f.keys = append(f.keys, key.id)
	}
	for _, call := range n.calls {
		origin := TriggerColumn{Role: roleOf(call), Reads: a.reads(call.args...), Copies: -1, Conditional: call.function.Conditions > 0}
		if len(call.args) > call.function.Conditions {
			origin.Copies = a.originOf(call.args[0], false).Copies
			// A condition picks the rows that count, as a filter does.
			a.steers = append(a.steers, a.reads(call.args[len(call.args)-call.function.Conditions:]...)...)
		}
		if call.showsKey && n.distinct {
			origin = distinguished(a.originOf(call.args[0], input.aggregated))
		}
		a.origins[call.id] = origin
	}
	return f
}

// distinguished describes a column above DISTINCT, where it tells rows apart as a key does.
func distinguished(origin TriggerColumn) TriggerColumn {
	if origin.Role == Plain && !origin.Constant {
		origin.Role = Key
	}
	return origin
}

func roleOf(call aggregateCall) Role {
	switch f := call.function; {
	case call.showsKey:
		return Key
	case f.State:
		return State
	case f.Merges || f.Distinct:
		return Other
	case f.Base == "count":
		return Count
	case f.Base == "sum":
		return Sum
	case f.Base == "min":
		return Min
	case f.Base == "max":
		return Max
	}
	return Other
}

func (a *analysis) followUnion(n *union) flow {
	var f flow
	for i, b := range n.branches {
		input := a.follow(b.input)
		if shape := input.shapeOf(b.columns); i == 0 {
			f.shape = shape
		} else if shape != f.shape {
			f.shape = PerBlock
		}
		f.aggregated = f.aggregated || input.aggregated
		for j, id := range n.columns {
			origin := a.origin(b.columns[j])
			if i > 0 {
				before := a.origins[id]
				if before.merging() != origin.merging() && !before.Constant && !origin.Constant {
					f.shape = PerBlock
				}
				origin = eitherOrigin(before, origin)
			}
			a.origins[id] = origin
		}
	}
	for _, id := range n.columns {
		if f.shape == PerGroup && a.origins[id].Role == Key {
			f.keys = append(f.keys, id)
		}
	}
	return f
}

// merging returns the role that says how the column's values merge, or Other if none does.
func (c TriggerColumn) merging() Role {
	switch {
	case c.Role == Plain || c.Constant:
		return Other
	case c.Role == Count:
		return Sum
	}
	return c.Role
}

// eitherOrigin lets a branch that says how values merge decide for one that does
// not, just as one of two views into a table does.
func eitherOrigin(x, y TriggerColumn) TriggerColumn {
	switch a, b := x.merging(), y.merging(); {
	case x.Role == y.Role:
	case a == b || b == Other:
		x.Role = a
	case a == Other:
		x.Role = b
	default:
		x.Role = Mixed
	}
	if x.Copies != y.Copies {
		x.Copies = -1
	}
	x.Conditional = x.Conditional || y.Conditional
	x.Reads, x.Constant = ascending(slices.Concat(x.Reads, y.Reads)), x.Constant && y.Constant
	return x
}

// origin describes a column, which is Plain if it comes from another table.
func (a *analysis) origin(id int) TriggerColumn {
	if origin, ok := a.origins[id]; ok {
		return origin
	}
	return TriggerColumn{Copies: -1}
}

func (a *analysis) originOf(e expr.Expr, aggregated bool) TriggerColumn {
	if c, ok := e.(*expr.Column); ok {
		return a.origin(c.Index)
	}
	origin := TriggerColumn{Reads: a.reads(e), Copies: -1, Constant: !readsColumns(e) && !expr.IsVolatile(e)}
	isKey := readsColumns(e)
	eachColumn(e, func(id int) { isKey = isKey && a.origin(id).Role == Key })
	switch extreme := a.extremeOf(e); {
	case isKey:
		origin.Role = Key
	case extreme != nil:
		origin.Role, origin.Conditional = extreme.Role, extreme.Conditional
	case aggregated:
		origin.Role = Other
	}
	return origin
}

// extremeOf returns the origin of the minimum or maximum that e is, under functions
// that keep its order, or else nil.
func (a *analysis) extremeOf(e expr.Expr) *TriggerColumn {
	switch e := e.(type) {
	case *expr.Column:
		if origin := a.origin(e.Index); origin.Role == Min || origin.Role == Max || origin.Role == Mixed {
			return &origin
		}
	case *expr.Call:
		varying := slices.DeleteFunc(slices.Clone(e.Args), expr.IsConst)
		if len(varying) == 1 && (e.Func.Monotonic || e.Func.Name == "toNullable") {
			return a.extremeOf(varying[0])
		}
	}
	return nil
}

// reads returns the inserted columns that the expressions depend on.
func (a *analysis) reads(exprs ...expr.Expr) []int {
	var positions []int
	for _, e := range exprs {
		for _, id := range expr.Columns(e) {
			positions = append(positions, a.origins[id].Reads...)
		}
	}
	return ascending(positions)
}

func ascending(positions []int) []int {
	slices.Sort(positions)
	return slices.Compact(positions)
}
