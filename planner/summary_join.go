package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// JoinSummary is a view's aggregate over a join, as groups that can be computed for each
// part of one table, the large one, from that part's Summary and the whole of the others.
// It is immutable.
type JoinSummary struct {
	// groups is over the join's wideTable. Its ID is that of the large table's summary.
	groups Summary
	shapes []tableShape
	large  int
}

// KeptJoin is a JoinSummary with a way to its rows.
type KeptJoin struct {
	*JoinSummary
	Title string
	// Rows returns the groups of all the parts that the large table's summary covers, or nil.
	// It is told how many of that table's rows the query would otherwise read.
	Rows func(otherwise int64) *JoinedRows
}

// JoinedRows is Len rows of a JoinSummary, which leave out Uncovered rows of the large table.
type JoinedRows struct {
	From           vexec.Relation
	Len, Uncovered int64
}

// Large returns the large table and its summary.
func (j *JoinSummary) Large() vexec.Summarized {
	return vexec.Summarized{Table: j.shapes[j.large].from.Table, Summary: j.groups.ID}
}

// Others returns the other tables of the join.
func (j *JoinSummary) Others() (tables []uint64) {
	for i, shape := range j.shapes {
		if i != j.large {
			tables = append(tables, shape.from.Table)
		}
	}
	return tables
}

// Types returns the types of the groups' columns.
func (j *JoinSummary) Types() []*column.Type { return j.groups.Types() }

// Same reports whether two summaries, of tables with the same columns, have the same rows.
func (j *JoinSummary) Same(other *JoinSummary) bool {
	a, b := &j.groups, &other.groups
	for i, m := range a.measures {
		if b.measure(m) != i {
			return false
		}
	}
	return j.large == other.large && a.ID == b.ID && len(a.measures) == len(b.measures) &&
		slices.EqualFunc(j.shapes, other.shapes, sameShape) && sameSet(a.filters, b.filters) && slices.EqualFunc(a.keys, b.keys, sameValues)
}

// BoundJoin is a JoinSummary with the statement that bound it.
type BoundJoin struct {
	*JoinSummary
	// match answers the groups from the large table's summary.
	match *match
}

// BindJoins finds the aggregates over joins, in a view's query, that the summaries of their large tables cover.
func BindJoins(ctx *Context, q *sql.Query, summaries func(table uint64) []*Summary) (joins []BoundJoin, err error) {
	b, t, err := bindForSummaries(*ctx, q)
	if err != nil {
		return nil, err
	}
	transform(t.root, func(n node) node {
		top, ok := n.(*aggregate)
		if !ok || anyExpression(top, func(e expr.Expr) bool { return !isTimeless(e) }) {
			return n
		}
		if f := b.joinFormOf(top.input); f != nil {
			for large, table := range f.tables {
				if j, ok := b.bindJoin(top, f, large, summaries(table.stored().Table)); ok {
					joins = append(joins, j)
					break
				}
			}
		}
		return n
	})
	return joins, nil
}

func (b *binder) bindJoin(top *aggregate, f *joinForm, large int, summaries []*Summary) (_ BoundJoin, ok bool) {
	if len(summaries) == 0 || f.tables[large].kind != innerJoin {
		return BoundJoin{}, false
	}
	w := b.widen(top, f, large, nil)
	if w == nil {
		return BoundJoin{}, false
	}
	groups := b.summaryFor(&w.feed)
	if groups == nil {
		return BoundJoin{}, false
	}
	partial := &aggregate{input: top.input, skipEmpty: true}
	for _, key := range renamed(groups.keys, w.source.positions, w.joined) {
		partial.keys = append(partial.keys, definition{b.newColumn("", key.Type()).Index, key})
	}
	for _, m := range groups.measures {
		partial.calls = append(partial.calls, aggregateCall{
			id: b.newColumn("", m.Func.Result).Index, function: m.Func, args: renamed(m.Args, w.source.positions, w.joined),
		})
	}
	for _, feed := range feedsOf(partial, func(uint64) bool { return true }) {
		for _, s := range summaries {
			if feed.source != f.tables[large].scan {
				break
			}
			if m := b.matchSummary(feed, s); m != nil && m.window.time == nil {
				groups.ID = s.ID
				return BoundJoin{&JoinSummary{groups: *groups, shapes: w.shapes, large: large}, m}, true
			}
		}
	}
	return BoundJoin{}, false
}

// Derive returns a plan of the groups of some parts, given the rows of their summaries. A last
// column has the place in parts. It may be called once, for one of the joins that were bound together.
func (j BoundJoin) Derive(parts []Relation) vexec.Node {
	m := j.match
	stored := m.sources()[0]
	m.apply([]*scan{stored})
	groups, number := (*m.place).(*union), m.newColumn("", column.TypeInt64)
	first := groups.branches[0]
	groups.columns, groups.branches = append(groups.columns, number.Index), nil
	for i, part := range parts {
		source := *stored
		source.from, source.rows = part.From, float64(part.Rows)
		numbered := computed(copyJoin(first.input, stored, source), []definition{{number.Index, int64Const(int64(i))}})
		groups.branches = append(groups.branches, branch{numbered, append(slices.Clone(first.columns), number.Index)})
	}

	t := &tree{root: m.top}
	for _, key := range m.top.keys {
		t.outputs = append(t.outputs, key.id)
	}
	for _, call := range m.top.calls {
		t.outputs = append(t.outputs, call.id)
	}
	t.outputs = append(t.outputs, m.newColumn("", number.Of).Index)
	m.top.keys = append(m.top.keys, definition{t.outputs[len(t.outputs)-1], number})
	m.applyRewrites(t, rewrites[placeOf(readSummariesName)+1:])
	return lower(t, m.columns)
}

// readKeptJoin answers an aggregate over a join from the view with the fewest keys that covers it, if there is one.
func (b *binder) readKeptJoin(top *aggregate) bool {
	f := b.joinFormOf(top.input)
	if f == nil {
		return false
	}
	var candidates []KeptJoin
	for i, t := range f.tables {
		if len(b.summariesOf(t.scan)) == 0 || t.kind != innerJoin {
			continue
		}
		for _, j := range b.ctx.Summaries.Joins(t.stored().Table) {
			if j.large == i && slices.EqualFunc(f.tables, j.shapes, func(t joinedTable, s tableShape) bool { return t.stored() == s.from }) {
				candidates = append(candidates, j)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b KeptJoin) int { return len(a.groups.keys) - len(b.groups.keys) })
	return slices.ContainsFunc(candidates, func(j KeptJoin) bool { return b.tryKeptJoin(top, f, j) })
}

func (b *binder) tryKeptJoin(top *aggregate, f *joinForm, j KeptJoin) bool {
	w := b.widen(top, f, j.large, j.shapes)
	if w == nil || !slices.EqualFunc(w.shapes, j.shapes, sameShape) {
		return false
	}
	m := b.matchSummary(&w.feed, &j.groups)
	if m == nil || slices.ContainsFunc(w.calls, m.dropsGuard) {
		return false
	}
	large := f.tables[j.large].scan
	otherwise := max(b.rowsRead(large), fewRows)
	kept := j.Rows(otherwise)
	if kept == nil || kept.Len > otherwise {
		return false
	}
	b.singleUse = true

	sources := m.sources()
	sources[0].name, sources[0].from, sources[0].rows = j.Title+" (joined)", kept.From, float64(kept.Len)
	m.apply(sources)
	groups := w.top.input.(*union)
	// The other branches group rows of the wide table, which the join has to make.
	join := func(branch int, source scan, conditions ...expr.Expr) *aggregate {
		partial := groups.branches[branch].input.(*aggregate)
		for _, place := range expressionsOf(partial) {
			*place = w.overJoin(*place)[0]
		}
		partial.input = pushFilters(copyJoin(top.input, large, source), w.overJoin(conditions...))
		return partial
	}
	_, inside, outside := m.windowFilters()
	if outside != nil {
		b.readBestSummary(join(2, *large, outside))
	}
	if kept.Uncovered == 0 {
		groups.branches = slices.Delete(groups.branches, 1, 2)
	} else {
		rest := *large
		rest.name, rest.from, rest.rows = rest.name+" (parts not summarized)", vexec.Uncovered(j.Large()), float64(kept.Uncovered)
		join(1, rest, inside...)
	}
	if *top = *w.top; len(groups.branches) == 1 {
		top.input = m.withoutUnion(groups)
	}
	return true
}

// withoutUnion returns the only branch of a union, under the union's ids.
func (b *binder) withoutUnion(n *union) node {
	var definitions []definition
	for i, id := range n.branches[0].columns {
		definitions = append(definitions, definition{n.columns[i], b.columnOf(id)})
	}
	return computed(n.branches[0].input, definitions)
}

// dropsGuard reports whether a call's argument can fail, and would be computed for rows that its FILTER leaves out.
func (m *match) dropsGuard(call aggregateCall) bool {
	values := call.args[:len(call.args)-call.function.Conditions]
	return call.function.Conditions > 0 && slices.ContainsFunc(values, canFail) && m.storedPieces(call.function, call.args) == nil
}
