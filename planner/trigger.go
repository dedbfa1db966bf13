package planner

import (
	"math"
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// TriggerPlan is a view's query, planned to run on each inserted block.
type TriggerPlan struct {
	Plan
	// Sources are the stored tables whose inserts fire the view: the left-most of
	// each UNION ALL branch, each once, whichever source was planned for.
	Sources []uint64
	// Lookups are the stored tables that the query reads whole, in a join or a subquery.
	Lookups []uint64
	// Columns describes each of Fields.
	Columns []TriggerColumn
	Shape   Shape
	// Steers are the inserted columns that decide which rows are output, or into
	// which group they go: those that filters, joins and GROUP BY read.
	Steers []int
}

// Shape says how a trigger's output depends on where one block ends and the next begins.
type Shape uint8

const (
	// PerBlock promises nothing. The query has a LIMIT, DISTINCT, HAVING, window,
	// nested aggregate, or a function that is not immutable.
	PerBlock Shape = iota
	// PerRow outputs the same rows for two blocks as for one that holds both,
	// provided that Lookups do not change in between.
	PerRow
	// PerGroup is one aggregation, with or without keys, over a PerRow input, and
	// outputs every one of its keys.
	PerGroup
)

// Role is how a trigger computes a column.
type Role uint8

const (
	// Plain is computed from one row, with no aggregation.
	Plain Role = iota
	// Key is a key of GROUP BY or DISTINCT, or is computed from keys.
	Key
	// Count, Sum, Min and Max are directly that aggregate, also with -If or FILTER.
	// A function that keeps the order of values leaves a Min or Max one.
	Count
	Sum
	Min
	Max
	// State is directly a -State aggregate.
	State
	// Other is any other use of aggregates.
	Other
	// Mixed is fed by UNION ALL branches whose values merge in different ways.
	Mixed
)

// TriggerColumn describes an output column of a trigger.
type TriggerColumn struct {
	Role Role
	// Reads are the inserted columns that it is computed from, ascending.
	Reads []int
	// Copies is the inserted column that is, unchanged, its value or its
	// aggregate's first argument, or else -1.
	Copies int
	// Constant marks a value that reads no column and is not in GROUP BY. Beside
	// aggregates, its Role is Other.
	Constant bool
	// Conditional marks an aggregate that some group may give no row, by -If or FILTER.
	Conditional bool
}

// Trigger plans a view's query for inserts into the stored table source. The
// left-most table of each UNION ALL branch reads vexec.Inserted, which has all of
// that table's columns, and branches on other tables are dropped. Source 0 keeps
// every branch, to check and describe a view; that plan must not be run.
//
// Those of the outputs in extremes that are directly minIf or maxIf give NULL
// where no row meets their condition.
func Trigger(ctx *Context, q *sql.Query, source uint64, extremes ...int) (*TriggerPlan, error) {
	b := &binder{ctx: ctx, triggered: true}
	r, err := b.outermost(q, nil)
	if err != nil {
		return nil, err
	}
	t, trigger := b.treeOf(r), new(TriggerPlan)
	if fired, err := trigger.redirect(t.root, source); err != nil {
		return nil, at(q, err)
	} else if !fired {
		return nil, sqlerr.New(sqlerr.InternalError, "table %d is not a source of the view", source)
	}
	for _, s := range b.scans {
		if stored, ok := s.from.(vexec.Stored); ok {
			trigger.Lookups = appendNew(trigger.Lookups, stored.Table)
		}
	}

	a := analysis{origins: map[int]TriggerColumn{}}
	trigger.Shape = a.follow(t.root).shapeOf(t.outputs)
	if b.stability != fn.Immutable {
		trigger.Shape = PerBlock
	}
	trigger.Steers = ascending(a.steers)
	for _, id := range t.outputs {
		trigger.Columns = append(trigger.Columns, a.origin(id))
	}
	fields := r.fields()
	for _, i := range extremes {
		if t.outputs[i], err = b.nullIfUnmatched(t.root, t.outputs[i]); err != nil {
			return nil, err
		}
		if b.columns[t.outputs[i]].Type.Nullable {
			fields[i].Type = fields[i].Type.WithNullable(true)
		}
	}
	trigger.Plan = *b.plan(t, fields)
	return trigger, nil
}

// redirect makes the left-most tables of n read the inserted block, and reports
// whether source is among them.
func (t *TriggerPlan) redirect(n node, source uint64) (fired bool, err error) {
	switch n := n.(type) {
	case *scan:
		stored, ok := n.from.(vexec.Stored)
		if !ok {
			break
		}
		if n.inView {
			return false, sqlerr.Unsupported("a materialized view that starts from a plain view").WithHint("Name the view's table.")
		}
		if stored.Final {
			return false, sqlerr.Unsupported("FINAL on the table that fires a materialized view")
		}
		t.Sources = appendNew(t.Sources, stored.Table)
		// A block may be of any size, so it is the side that a join streams.
		n.from, n.name, n.rows = vexec.Inserted{}, "inserted "+n.name, math.MaxInt64
		return source == 0 || source == stored.Table, nil
	case *union:
		var kept []branch
		for _, b := range n.branches {
			if fired, err := t.redirect(b.input, source); err != nil {
				return false, err
			} else if fired {
				kept = append(kept, b)
			}
		}
		n.branches = kept
		return len(kept) > 0, nil
	case *aggregate:
		n.skipEmpty = true
	case *recursion:
		return false, sqlerr.Unsupported("a materialized view that starts from a recursive query")
	}
	if inputs := n.inputs(); len(inputs) > 0 {
		return t.redirect(*inputs[0], source)
	}
	return false, sqlerr.Unsupported("a materialized view that does not start from a table").
		WithHint("Inserts into the left-most table of the query, or of each UNION ALL branch, fire the view.")
}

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
	case *limit:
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
	origin := TriggerColumn{Reads: a.reads(e), Copies: -1, Constant: !readsColumns(e) && !isVolatile(e)}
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
		varying := slices.DeleteFunc(slices.Clone(e.Args), isConst)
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
