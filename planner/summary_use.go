package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// fewRows are read so fast that it does not pay to find out whether another way reads fewer.
const fewRows = 1 << 16

// summariesOf returns those that a scan could use.
func (b *binder) summariesOf(n *scan) []*Summary {
	if table := tableOf(n); table != 0 && b.ctx.Summaries != nil {
		return b.ctx.Summaries.Of(table)
	}
	return nil
}

// mayUseSummaries is false for most plans. A summary fits only a plan that is rid of the columns it does not need.
func (b *binder) mayUseSummaries() bool {
	return !slices.Contains(b.ctx.Disabled, pruneColumnsName) &&
		slices.ContainsFunc(b.scans, func(n *scan) bool { return len(b.summariesOf(n)) > 0 })
}

// rowsRead asks storage how many rows a scan would read.
func (b *binder) rowsRead(n *scan) int64 {
	lowered, _ := newLowering(b.columns).scan(n)
	return b.ctx.Summaries.RowsRead(lowered.(*vexec.Scan))
}

// readSummaries answers each aggregate from the summary that spares it the most rows.
func readSummaries(b *binder, t *tree) {
	if !b.mayUseSummaries() {
		return
	}
	pruneColumns(b, t)
	transform(t.root, func(n node) node {
		if top, ok := n.(*aggregate); ok && !b.readKeptJoin(top) {
			b.readBestSummary(top)
		}
		return n
	})
}

func (b *binder) readBestSummary(top *aggregate) {
	var best *match
	var bestSources []*scan
	var mostSaved float64
	for _, f := range feedsOf(top, func(table uint64) bool { return len(b.ctx.Summaries.Of(table)) > 0 }) {
		for _, s := range b.summariesOf(f.source) {
			m := b.matchSummary(f, s)
			if m == nil {
				continue
			}
			sources, rows := m.sources(), int64(0)
			for _, source := range sources {
				read := b.rowsRead(source)
				source.rows, rows = float64(read), rows+read
			}
			// A summary's row has more to merge than a table's has to add.
			pays := rows <= fewRows || rows+rows/4 < b.rowsRead(f.source)
			if saved := f.source.rows - float64(rows); pays && (best == nil || saved > mostSaved) && m.evaluates(sources) {
				best, bestSources, mostSaved = m, sources, saved
			}
		}
	}
	if best != nil {
		best.apply(bestSources)
	}
}

// readProjections reads a table through a copy of its rows that has fewer of them,
// or whose order lets filters or a top-N skip more.
func readProjections(b *binder, t *tree) {
	if !b.mayUseSummaries() {
		return
	}
	var visit func(n node, topBy int)
	visit = func(n node, topBy int) {
		switch n := n.(type) {
		case *scan:
			b.readBestProjection(n, topBy)
		case *sort:
			if topBy = -1; n.count != vexec.NoLimit && len(n.keys) > 0 {
				topBy = n.keys[0].Column
			}
		case *compute, *filter:
		default:
			topBy = -1
		}
		for _, input := range n.inputs() {
			visit(*input, topBy)
		}
	}
	visit(t.root, -1)
}

// readBestProjection takes the column by which a top-N sorts the scan's rows, or -1.
func (b *binder) readBestProjection(n *scan, topBy int) {
	best, fewest := *n, int64(-1)
	for _, s := range b.summariesOf(n) {
		from, ok := b.projected(n, s)
		if !ok {
			continue
		}
		leads := func(id int) bool {
			return len(s.sortBy) > 0 && from.Positions[n.positions[slices.Index(n.columns, id)]] == s.sortBy[0]
		}
		servesTop := slices.Contains(n.columns, topBy) && leads(topBy)
		if len(n.filters) == 0 && !servesTop {
			continue
		}
		if fewest < 0 {
			fewest = b.rowsRead(n)
		}
		through := *n
		through.name, through.from = s.Title, from
		var filtered idSet
		filtered.addReads(n.filters...)
		fits := len(s.filters) > 0 || slices.ContainsFunc(filtered.ids(), leads)
		if rows := b.rowsRead(&through); rows < fewest || rows == fewest && (servesTop || fits && rows <= fewRows) {
			best, fewest = through, rows
		}
	}
	*n = best
}

// projected returns the relation through which a scan would read a summary, if that holds all that it needs.
func (b *binder) projected(n *scan, s *Summary) (from vexec.Projected, ok bool) {
	if s.Groups() || !b.impliesAll(mapExprs(n.filters, n.onTable), s.filters) {
		return from, false
	}
	from = vexec.Projected{Summarized: vexec.Summarized{Table: tableOf(n), Summary: s.ID}, Positions: map[int]int{}}
	for _, position := range n.positions {
		if from.Positions[position] = indexOfExpr(s.keys, &expr.Column{Index: position}); from.Positions[position] < 0 {
			return from, false
		}
	}
	return from, true
}
