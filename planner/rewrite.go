package planner

import "slices"

// tree is a logical plan with the ids of its result, in order.
type tree struct {
	root    node
	outputs []int
}

// rewrite is a pass over a plan.
type rewrite struct {
	name  string
	apply func(*binder, *tree)
	// always marks one without which the plan cannot run. If it has a name, it does less when that is disabled.
	always bool
}

const (
	readSummariesName = "read_summaries"
	pruneColumnsName  = "prune_columns"
)

// rewrites run in this order. None may change an answer, though one may spare a
// row the expression that would have failed on it.
var rewrites []rewrite

// An initializer would refer to itself, since distribute plans a fragment.
func init() {
	rewrites = []rewrite{
		{name: "fold_constants", apply: everywhere(foldConstants)},
		{name: "fix_scales", apply: everywhere(fixScales)},
		{name: "factor_conditions", apply: everywhere(factorConditions)},
		{name: "imply_filters", apply: everywhere(implyFilters)},
		{name: pushFiltersName, apply: func(_ *binder, t *tree) { t.root = pushFilters(t.root, nil) }},
		// Filters first narrow the rows that subqueries are computed for.
		{apply: decorrelateAll, always: true},
		// A barrier would keep a summary from its aggregate, so each goes as soon as it can.
		{apply: dropBarriers(true), always: true},
		{name: readSummariesName, apply: readSummaries},
		{name: "order_joins", apply: orderJoins},
		{apply: dropBarriers(false), always: true},
		{name: "order_filters", apply: everywhere(orderFilters)},
		{name: "find_join_keys", apply: everywhere(findJoinKeys)},
		{name: "compare_with_extreme", apply: everywhere(compareWithExtreme)},
		{name: "shrink_subqueries", apply: shrinkSubqueries},
		{name: "derive_keys", apply: everywhere(deriveKeys)},
		{name: "group_before_join", apply: groupBeforeJoin},
		{name: "choose_build_side", apply: chooseBuildSides},
		{name: "group_for_count_distinct", apply: everywhere(groupForCountDistinct)},
		{name: "shift_sums", apply: everywhere(shiftSums)},
		{name: "top_n", apply: everywhere(topN)},
		{name: "top_of_partitions", apply: everywhere(topOfPartitions)},
		{name: pruneColumnsName, apply: pruneColumns},
		{name: "read_projections", apply: readProjections},
		{name: "read_sizes", apply: everywhere(readSizes)},
		{name: "limit_splits", apply: everywhere(limitSplits)},
		{name: pushToShardsName, apply: distribute, always: true},
	}
}

// Rewrites returns the names of the rewrites that can be switched off, in the order in which they run.
func Rewrites() (names []string) {
	for _, r := range rewrites {
		if r.name != "" {
			names = append(names, r.name)
		}
	}
	return names
}

// placeOf returns that of a named rewrite among rewrites.
func placeOf(name string) int {
	return slices.IndexFunc(rewrites, func(r rewrite) bool { return r.name == name })
}

func (b *binder) rewrite(t *tree) { b.applyRewrites(t, rewrites) }

func (b *binder) applyRewrites(t *tree, passes []rewrite) {
	for _, r := range passes {
		if r.always || !slices.Contains(b.ctx.Disabled, r.name) {
			r.apply(b, t)
		}
	}
}

// everywhere makes a rewrite of a change to one node.
func everywhere(change func(*binder, node) node) func(*binder, *tree) {
	return func(b *binder, t *tree) {
		t.root = transform(t.root, func(n node) node { return change(b, n) })
	}
}
