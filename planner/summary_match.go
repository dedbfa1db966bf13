package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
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
		if b.impliesAll(s.filters, []expr.Expr{condition}) {
			continue
		}
		if restated := m.restate(condition); restated != nil {
			m.storedFilters = append(m.storedFilters, restated)
		} else if !m.narrowWindow(condition) {
			return nil
		}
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

// final returns a call as it is made over the union.
func (m *match) final(call aggregateCall) aggregateCall {
	f := call.function
	pieces := m.storedPieces(f, call.args)
	if pieces == nil && ignoresRepeats(f) {
		trial := *m
		if args := mapExprs(call.args, trial.overGroups); !trial.failed {
			*m, call.args = trial, args
			return call
		}
	}
	if pieces == nil {
		pieces = m.conditionalPieces(call)
	}
	if m.failed = m.failed || pieces == nil; !m.failed {
		call.function, call.args = f.FromPieces(), pieces
	}
	return call
}

// storedPieces returns the union's columns for the pieces of a call, or nil unless all are measures.
func (m *match) storedPieces(f *agg.Call, args []expr.Expr) (columns []expr.Expr) {
	if !m.aggregatesEarly(f, args) {
		return nil
	}
	for _, piece := range m.piecesOf(f, args) {
		i := m.summary.measure(vexec.AggregateCall{Func: piece.Func, Args: mapExprs(piece.Args, m.source.onTable)})
		if i < 0 {
			return nil
		}
		columns = append(columns, m.piece(i, piece.Args))
	}
	return columns
}

func (m *match) piece(measure int, args []expr.Expr) expr.Expr {
	f := m.summary.measures[measure].Func
	i := slices.IndexFunc(m.pieces, func(p groupPiece) bool { return p.measure == measure })
	if i < 0 {
		i, m.pieces = len(m.pieces), append(m.pieces, groupPiece{m.newColumn(f.Name, f.Result).Index, measure, args})
	}
	return &expr.Column{Index: m.pieces[i].id, Of: f.Result.WithNullable(f.Result.Nullable || m.padded)}
}

// conditionalPieces returns the pieces of a call whose conditions hold for whole groups.
func (m *match) conditionalPieces(call aggregateCall) []expr.Expr {
	f, split := call.function, len(call.args)-call.function.Conditions
	if f = m.unconditional(f, split); f == nil {
		return nil
	}
	pieces := m.storedPieces(f, call.args[:split])
	if pieces == nil {
		pieces = m.weightedPieces(f, call.args[:split])
	}
	for _, condition := range call.args[split:] {
		if condition.Type().Kind != column.Bool {
			condition = m.builtIn("<>", condition, int64Const(0))
		}
		condition = m.overGroups(condition)
		for i, piece := range pieces {
			if pieces[i] = guarded(piece, condition); f.HasPlainPieces() {
				pieces[i] = onlyIf(condition, piece)
			}
		}
	}
	return pieces
}

// unconditional returns a call with the pieces that f would have without its conditions, or nil.
func (b *binder) unconditional(f *agg.Call, values int) *agg.Call {
	if f.Conditions == 0 || f.Pieces() == nil {
		return f
	}
	bare, err := agg.Resolve(b.ctx.Env, f.Unadorned(), f.Params, f.Args[:values], agg.Options{})
	if err != nil {
		return nil
	}
	return bare
}

func onlyIf(condition, e expr.Expr) expr.Expr {
	return &expr.Case{When: []expr.Expr{condition}, Then: []expr.Expr{e}, Else: nullConst(e.Type()), Of: e.Type().WithNullable(true)}
}

// weightedPieces makes the counts and sums of a value that all of a group's rows share from the group's size.
func (m *match) weightedPieces(f *agg.Call, args []expr.Expr) (pieces []expr.Expr) {
	if !isWeighable(f, args) {
		return nil
	}
	size := m.piece(0, nil)
	if m.padded {
		size = &expr.Coalesce{Args: []expr.Expr{size, int64Const(1)}, Of: column.TypeInt64}
	}
	args = mapExprs(args, m.overGroups)
	for _, piece := range f.Pieces() {
		switch {
		case len(args) == 0:
			pieces = append(pieces, size)
		case piece.Base == "count":
			pieces = append(pieces, onlyIf(m.builtIn("isNotNull", args[0]), size))
		default:
			term, err := expr.Cast(m.ctx.Env, args[0], piece.Result.WithNullable(false), fn.Explicit)
			if err == nil {
				term, err = expr.Apply(m.ctx.Env, "*", term, size)
			}
			if err != nil || term.Type().Class() != piece.Result.Class() || term.Type().Scale != piece.Result.Scale {
				return nil
			}
			pieces = append(pieces, term)
		}
	}
	return pieces
}

// isWeighable reports whether a call over equal rows can be had from one of them and their number.
func isWeighable(f *agg.Call, values []expr.Expr) bool {
	if !f.HasPlainPieces() || ignoresRepeats(f) || len(f.OrderBy) > 0 || len(values) > 1 {
		return false
	}
	return f.Base == "count" || values[0].Type().IsNumber()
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
