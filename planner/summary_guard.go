package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// evaluates reports whether the match can compute its values for all the rows of its
// sources. It computes them ahead of the joins and conditions that would have kept some
// rows away, so a failure may be none of the query's, which must then read the table.
func (m *match) evaluates(sources []*scan) bool {
	if !m.runsSubqueries() || !m.thinned && !m.unguarded {
		return true
	}
	var ofStored, ofRows []expr.Expr
	for _, v := range m.values {
		ofStored, ofRows = append(ofStored, v.ofStored), append(ofRows, v.ofRow)
	}
	for _, p := range m.pieces {
		ofRows = append(ofRows, p.args...)
	}
	return m.computes(sources[0], ofStored) && !slices.ContainsFunc(sources[1:], func(n *scan) bool { return !m.computes(n, ofRows) })
}

// computes tries those of some expressions that can fail on all the rows of a scan.
func (b *binder) computes(n *scan, exprs []expr.Expr) bool {
	exprs = slices.DeleteFunc(slices.Clone(exprs), func(e expr.Expr) bool {
		_, hasGrain := grainOf(e)
		return hasGrain || !canFail(e)
	})
	if len(exprs) == 0 || n.rows == 0 {
		return true
	}
	if !needsOf(n).none() {
		return false
	}
	l := newLowering(b.columns)
	rows, layout := l.scan(n)
	l.read(layout)
	return b.ctx.Run(&vexec.Project{Input: rows, Exprs: l.exprs(exprs)}, func(*column.Batch) error { return nil }) == nil
}
