package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// match is an attempt to answer a feed from a summary. The scan gives way to a union
// of groups: the summary's own, and those made now from the rows that it leaves out.
// The aggregate then combines their pieces. The plan is not changed before apply.
type match struct {
	*binder
	*feed
	summary *Summary
	// stored are the summary's columns, and storedFilters the scan's filters over them.
	stored        []*expr.Column
	storedFilters []expr.Expr
	window        timeWindow

	values []groupValue
	pieces []groupPiece
	// edits and finals are what becomes of the feed's sites and calls.
	edits  []site
	finals []aggregateCall
	failed bool
	// unguarded says that a value is now computed for rows that a FILTER or CASE kept from it.
	unguarded bool
}

// groupValue is a column of the union that all of a group's rows agree on.
type groupValue struct {
	id              int
	ofRow, ofStored expr.Expr
}

// groupPiece is a column of the union that holds a measure.
type groupPiece struct {
	id, measure int
	args        []expr.Expr
}

// matchSummary returns nil unless the summary covers the feed.
func (b *binder) matchSummary(f *feed, s *Summary) *match {
	filters := mapExprs(f.source.filters, f.source.onTable)
	if !s.Groups() || !b.impliesAll(filters, s.filters) {
		return nil
	}
	m := &match{binder: b, feed: f, summary: s}
	for i, t := range s.Types() {
		m.stored = append(m.stored, b.newColumn(m.storedName(i), t))
	}
	for _, condition := range filters {
		if b.impliesAll(s.filters, []expr.Expr{condition}) || m.keyOf(condition) < 0 && m.narrowWindow(condition) {
			continue
		}
		restated := m.restate(condition)
		if restated == nil {
			return nil
		}
		m.storedFilters = append(m.storedFilters, restated)
	}
	for _, at := range f.sites {
		m.edits = append(m.edits, site{at.place, m.overGroups(at.value)})
	}
	for _, call := range f.calls {
		m.finals = append(m.finals, m.final(call))
	}
	if m.failed || !m.window.align() {
		return nil
	}
	return m
}

// storedName labels a column of the summary for EXPLAIN.
func (m *match) storedName(i int) string {
	if keys := m.summary.keys; i >= len(keys) {
		return m.summary.measures[i-len(keys)].Func.Name
	}
	return expr.Format(m.summary.keys[i], func(position int) string {
		if i := slices.Index(m.source.positions, position); i >= 0 {
			return m.columns[m.source.columns[i]].Name
		}
		return "_"
	})
}

// restate returns an expression over the table as one over the summary's keys, or nil.
func (m *match) restate(whole expr.Expr) expr.Expr {
	ok, window := true, m.window
	restated := expr.Replace(whole, func(e expr.Expr) expr.Expr {
		if i := m.keyOf(e); i >= 0 {
			// 0 and -0 are one key, which only a comparison takes for one value.
			call, _ := whole.(*expr.Call)
			ok = ok && (!e.Type().IsFloat() || e == whole || call != nil && call.Func.Relation != 0 && slices.Contains(call.Args, e))
			return m.stored[i]
		}
		if c, isColumn := e.(*expr.Column); isColumn {
			ok = ok && isPlaceholder(c)
		}
		if restated := m.fromEdge(e); restated != nil {
			return restated
		}
		return m.fromFinerGrain(e)
	})
	if !ok {
		m.window = window
		return nil
	}
	return restated
}

func (m *match) keyOf(e expr.Expr) int {
	return slices.IndexFunc(m.summary.keys, func(key expr.Expr) bool { return sameValues(e, key) })
}

// overGroups returns an expression above the scan as one above the union.
func (m *match) overGroups(e expr.Expr) expr.Expr {
	return m.hoist(e, func(e expr.Expr) expr.Expr {
		i := slices.IndexFunc(m.values, func(v groupValue) bool { return sameValues(v.ofRow, e) })
		if i < 0 {
			restated := m.restate(m.source.onTable(e))
			if restated == nil {
				m.failed = true
				return e
			}
			i, m.values = len(m.values), append(m.values, groupValue{m.newColumn(m.nameOf(e), e.Type()).Index, e, restated})
		}
		return &expr.Column{Index: m.values[i].id, Of: e.Type().WithNullable(e.Type().Nullable || m.padded)}
	})
}

// sources returns a scan of the summary, and then scans of the rows that it leaves out.
func (m *match) sources() []*scan {
	from := vexec.Summarized{Table: tableOf(m.source), Summary: m.summary.ID}
	stored, inside, outside := m.windowFilters()
	raw := func(name string, from vexec.Relation, filters []expr.Expr) *scan {
		n := *m.source
		n.name, n.from, n.filters = n.name+name, from, slices.Concat(filters, n.filters)
		return &n
	}
	scans := []*scan{
		{
			name: m.summary.Title, from: from, columns: idsOf(m.stored), positions: firstPositions(len(m.stored)),
			filters: slices.Concat(stored, m.storedFilters),
		},
		raw(" (parts not summarized)", vexec.Uncovered(from), inside),
	}
	if outside != nil {
		scans = append(scans, raw(" (ends of the time range)", m.source.from, []expr.Expr{outside}))
	}
	return scans
}

// apply changes the plan to read the scans from sources.
func (m *match) apply(sources []*scan) {
	groups, first := new(union), branch{}
	var restated []definition
	for _, v := range m.values {
		groups.columns, first.columns = append(groups.columns, v.id), append(first.columns, m.store(&restated, "", v.ofStored).Index)
	}
	for _, p := range m.pieces {
		groups.columns, first.columns = append(groups.columns, p.id), append(first.columns, m.stored[len(m.summary.keys)+p.measure].Index)
	}
	first.input = computed(sources[0], restated)
	groups.branches = []branch{first}
	for _, source := range sources[1:] {
		partial := &aggregate{input: source, skipEmpty: true}
		for _, v := range m.values {
			partial.keys = append(partial.keys, definition{v.id, v.ofRow})
		}
		for _, p := range m.pieces {
			partial.calls = append(partial.calls, aggregateCall{id: p.id, function: m.summary.measures[p.measure].Func, args: slices.Clone(p.args)})
		}
		groups.branches = append(groups.branches, branch{partial, slices.Clone(groups.columns)})
	}

	*m.place, m.top.calls = groups, m.finals
	for _, edit := range m.edits {
		*edit.place = edit.value
	}
	for _, step := range m.steps {
		if n, ok := step.(*compute); ok {
			n.definitions = slices.DeleteFunc(n.definitions, func(d definition) bool {
				return slices.ContainsFunc(m.locals, func(local definition) bool { return local.id == d.id })
			})
		}
	}
}
