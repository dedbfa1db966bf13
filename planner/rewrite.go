package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// tree is a logical plan with the ids of its result, in order.
type tree struct {
	root    node
	outputs []int
}

// rewrite is a named pass over a plan.
type rewrite struct {
	name  string
	apply func(*binder, *tree)
}

const (
	readSummariesName = "read_summaries"
	orderJoinsName    = "order_joins"
	pruneColumnsName  = "prune_columns"
)

// rewrites run in this order. None may change an answer, though one may spare a
// row the expression that would have failed on it.
var rewrites = []rewrite{
	{"fold_constants", everywhere(foldConstants)},
	{"fix_scales", everywhere(fixScales)},
	{"factor_conditions", everywhere(factorConditions)},
	{"imply_filters", everywhere(implyFilters)},
	{pushFiltersName, func(_ *binder, t *tree) { t.root = pushFilters(t.root, nil) }},
	{readSummariesName, readSummaries},
	{orderJoinsName, orderJoins},
	{"order_filters", everywhere(orderFilters)},
	{"find_join_keys", everywhere(findJoinKeys)},
	{"compare_with_extreme", everywhere(compareWithExtreme)},
	{"shrink_subqueries", shrinkSubqueries},
	{"group_before_join", groupBeforeJoin},
	{"choose_build_side", chooseBuildSides},
	{"group_for_count_distinct", everywhere(groupForCountDistinct)},
	{"shift_sums", everywhere(shiftSums)},
	{"top_n", everywhere(topN)},
	{"top_of_partitions", everywhere(topOfPartitions)},
	{pruneColumnsName, pruneColumns},
	{"read_projections", readProjections},
	{"read_sizes", everywhere(readSizes)},
	{"limit_splits", everywhere(limitSplits)},
	{pushToShardsName, nil}, // see applyRewrites
}

// Rewrites returns the names of the rewrites in the order in which they run.
func Rewrites() []string {
	names := make([]string, len(rewrites))
	for i, r := range rewrites {
		names[i] = r.name
	}
	return names
}

func (b *binder) rewrite(t *tree) { b.applyRewrites(t, rewrites) }

func (b *binder) applyRewrites(t *tree, passes []rewrite) {
	for _, r := range passes {
		if r.name == pushToShardsName {
			distribute(b, t)
		} else if !slices.Contains(b.ctx.Disabled, r.name) {
			r.apply(b, t)
		}
		// Filters first narrow the rows that subqueries are computed for.
		if r.name == pushFiltersName && b.correlates {
			t.root = b.pushedFilters(b.decorrelate(t.root))
		}
		// A barrier would keep a summary from its aggregate, so each goes as soon as it can.
		if b.veiled && (r.name == pushFiltersName || r.name == orderJoinsName) {
			t.root = unfenced(t.root, r.name == pushFiltersName, false)
		}
	}
}

// everywhere makes a rewrite of a change to one node.
func everywhere(change func(*binder, node) node) func(*binder, *tree) {
	return func(b *binder, t *tree) {
		t.root = transform(t.root, func(n node) node { return change(b, n) })
	}
}

// foldConstants simplifies what the binder, which computes only wholly constant
// expressions, has left: AND, OR and CASE with some constant parts.
func foldConstants(_ *binder, n node) node {
	switch n := n.(type) {
	case *filter:
		conditions := foldConditions(n.conditions)
		if slices.ContainsFunc(conditions, isConst) {
			return &limit{input: n.input}
		}
		return filtered(n.input, conditions)
	case *join:
		n.conditions = foldConditions(n.conditions)
	case *compute:
		foldDefinitions(n.definitions)
	case *aggregate:
		foldDefinitions(n.keys)
		for _, call := range n.calls {
			for i, arg := range call.args {
				call.args[i] = expr.Fold(arg)
			}
		}
	}
	return n
}

func foldDefinitions(definitions []definition) {
	for i, d := range definitions {
		definitions[i].value = expr.Fold(d.value)
	}
}

// foldConditions drops those that are true, so a constant that remains is false or NULL.
func foldConditions(conditions []expr.Expr) []expr.Expr {
	var folded []expr.Expr
	for _, condition := range conditions {
		folded = appendConjuncts(folded, expr.Fold(condition))
	}
	return slices.DeleteFunc(folded, isTrue)
}

// groupForCountDistinct counts distinct values by grouping on them first. One
// partitioned hash table then does the work of a set for each group, and does it
// on all cores even when the groups are few.
func groupForCountDistinct(b *binder, n node) node {
	outer, ok := n.(*aggregate)
	if !ok || len(outer.calls) == 0 {
		return n
	}
	var value expr.Expr
	for _, call := range outer.calls {
		if !countsDistinct(call) || value != nil && !sameExpr(value, call.args[0]) {
			return n
		}
		value = call.args[0]
	}
	if value.Type().IsText() && hasFewGroups(outer) {
		return n
	}
	count, err := agg.Resolve(b.ctx.Env, "count", nil, []*column.Type{value.Type()}, agg.Options{})
	if err != nil {
		return n
	}

	inner := &aggregate{input: outer.input}
	counting := &aggregate{input: inner, skipEmpty: outer.skipEmpty}
	for _, key := range outer.keys {
		grouped := b.newColumn(b.columns[key.id].Name, key.value.Type())
		inner.keys = append(inner.keys, definition{grouped.Index, key.value})
		counting.keys = append(counting.keys, definition{key.id, grouped})
	}
	distinct := b.newColumn(b.nameOf(value), value.Type())
	inner.keys = append(inner.keys, definition{distinct.Index, canonical(value)})

	if len(outer.calls) == 1 && outer.calls[0].function.Result.Same(count.Result) {
		counting.calls = []aggregateCall{{id: outer.calls[0].id, function: count, args: []expr.Expr{distinct}}}
		return counting
	}
	counted := b.newColumn("", count.Result)
	counting.calls = []aggregateCall{{id: counted.Index, function: count, args: []expr.Expr{distinct}}}
	results := make([]definition, len(outer.calls))
	for i, call := range outer.calls {
		result, err := expr.Cast(b.ctx.Env, counted, call.function.Result, fn.Explicit)
		if err != nil {
			return n
		}
		results[i] = definition{call.id, result}
	}
	return computed(counting, results)
}

// fewGroups is up to how many groups package agg counts strings by marking their
// dictionary codes, which is several times faster than grouping on them.
const fewGroups = 64

func hasFewGroups(n *aggregate) bool {
	if len(n.keys) == 0 {
		return true
	}
	e := newEstimator(n)
	e.rows(n.input)
	groups, known := e.groups(n.keys)
	return known && groups <= fewGroups
}

func countsDistinct(call aggregateCall) bool {
	f := call.function
	return len(call.args) == 1 && !f.State && !f.Merges && f.Conditions == 0 &&
		(f.Base == "uniqExact" || f.Base == "count" && f.Distinct)
}

// topN merges a limit into the sort below it, and leaves the columns that the
// sort does not need to be computed for the few rows that remain.
func topN(_ *binder, n node) node {
	top, ok := n.(*limit)
	if !ok {
		return n
	}
	var later [][]definition
	top.input, later = postpone(top.input, idSet{}, nil)
	if sorted, ok := top.input.(*sort); ok && sorted.span == allRows {
		var keys idSet
		for _, key := range sorted.keys {
			keys.add(key.Column)
		}
		sorted.span = top.span
		sorted.input, later = postpone(sorted.input, keys, later)
		n = sorted
	}
	for _, definitions := range slices.Backward(later) {
		n = computed(n, definitions)
	}
	return n
}

// postpone takes the definitions that are not needed out of the computes at the
// top of n, and appends them to later, outermost first.
func postpone(n node, needed idSet, later [][]definition) (node, [][]definition) {
	top, ok := n.(*compute)
	if !ok {
		return n, later
	}
	var stay, leave []definition
	for _, d := range top.definitions {
		if needed.has(d.id) {
			stay = append(stay, d)
			needed.addReads(d.value)
		} else {
			leave = append(leave, d)
		}
	}
	input, later := postpone(top.input, needed, append(later, leave))
	return computed(input, stay), later
}
