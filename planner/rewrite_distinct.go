package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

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
		if !countsDistinct(call) || value != nil && !expr.Equal(value, call.args[0]) {
			return n
		}
		value = call.args[0]
	}
	if value.Type().IsText() && marksCodes(outer, value) {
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

// marksCodes reports whether the groups are that few, and the strings repeat enough to be stored with dictionaries.
func marksCodes(n *aggregate, text expr.Expr) bool {
	e := newEstimator(n)
	e.rows(n.input)
	if s := e.spreadOf(text); 4*s.values() > 3*s.rows {
		return false
	}
	groups, known := e.groups(n.keys)
	return known && groups <= fewGroups
}

func countsDistinct(call aggregateCall) bool {
	f := call.function
	return len(call.args) == 1 && !f.State && !f.Merges && f.Conditions == 0 &&
		(f.Base == "uniqExact" || f.Base == "count" && f.Distinct)
}
