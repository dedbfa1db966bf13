package vexec

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

const (
	// minBandedRows is the mean size of a key's rows from which searching them beats trying them all.
	minBandedRows = 32
	maxBands      = 4
)

// band is an inequality between the two sides of a join. The rows of each key are sorted by the first
// band, so that those which can satisfy a probe row lie together. The residual still tests each pair.
type band struct {
	probe, build expr.Expr // each over its own side's columns
	// below means that the build value must not exceed the probe's, and otherwise must not fall short of it.
	below bool
}

func (n *Join) bands() (bands []band) {
	if n.Residual == nil || n.Kind == First {
		return nil
	}
	terms := []expr.Expr{n.Residual}
	if and, ok := n.Residual.(*expr.Logic); ok && !and.Or {
		terms = and.Terms
	}
	first := len(n.ProbeTypes)
	for _, term := range terms {
		call, ok := term.(*expr.Call)
		if !ok || !slices.Contains([]string{"<", "<=", ">", ">="}, call.Func.Name) || expr.IsVolatile(call) || !shareOrdinals(call.Args[0].Type(), call.Args[1].Type()) {
			continue
		}
		for side, build := range call.Args {
			probe := call.Args[1-side]
			if b, p := expr.Columns(build), expr.Columns(probe); len(b) > 0 && len(p) > 0 && b[0] >= first && p[len(p)-1] < first {
				bands = append(bands, band{probe, renumbered(build, func(col int) int { return col - first }), (call.Func.Name[0] == '<') == (side == 0)})
			}
		}
	}
	return bands[:min(len(bands), maxBands)]
}

// shareOrdinals reports whether values of two types compare as their ordinals do.
func shareOrdinals(a, b *column.Type) bool {
	if a.Class() == column.Ints && b.Class() == column.Ints && a.IsInteger() && b.IsInteger() {
		return true
	}
	return a.Same(b) && fn.Canonical(a) == nil && (a.Class() != column.Strings || a.IsText())
}

func (b band) buildsAs(other band) bool {
	return b.below == other.below && alwaysEqual([]expr.Expr{b.build}, []expr.Expr{other.build})
}

// sortBands orders the rows of each key and makes the table's limits, if keys have many rows.
// An expression that fails leaves it without, as no pair may ever reach it.
func (t *joinTable) sortBands(r *run, groups int) error {
	if len(t.bands) == 0 || t.unique || t.rows.Len < minBandedRows*groups {
		return nil
	}
	var block column.Batch
	var scratch column.Vector
	values := make([][]int64, len(t.bands))
	for i, b := range t.bands {
		values[i] = make([]int64, t.rows.Len)
		evaluator := expr.NewEvaluator(b.build)
		for lo := 0; lo < t.rows.Len; lo += column.BlockRows {
			block.Borrow(t.rows, lo, min(t.rows.Len, lo+column.BlockRows))
			v, err := evaluator.Eval(&block)
			if err != nil {
				return r.proceed()
			}
			ordinals(values[i][lo:], v, &scratch)
		}
	}
	for range t.bands {
		t.limits = append(t.limits, make([]int64, t.rows.Len))
	}
	return r.forEach(r.workersFor(t.rows.Len), len(t.byGroup.starts)-2, func(_, group int) error {
		rows := t.byGroup.of(group)
		slices.SortFunc(rows, func(a, b uint32) int { return cmp.Or(cmp.Compare(values[0][a], values[0][b]), cmp.Compare(a, b)) })
		for i, b := range t.bands {
			limits := t.limits[i][t.byGroup.starts[group]:][:len(rows)]
			for at, row := range rows {
				limits[at] = values[i][row]
			}
			for at := 1; at < len(limits); at++ {
				if back := len(limits) - at; b.below {
					limits[back-1] = min(limits[back-1], limits[back])
				} else {
					limits[at] = max(limits[at], limits[at-1])
				}
			}
		}
		return nil
	})
}

// bandProbe is one worker's ordinals of the probe side of each band.
type bandProbe struct {
	values   *projection
	ordinals [][]int64
	scratch  column.Vector
}

func newBandProbe(bands []band) *bandProbe {
	exprs := make([]expr.Expr, len(bands))
	for i, b := range bands {
		exprs[i] = b.probe
	}
	return &bandProbe{values: newProjection(exprs), ordinals: make([][]int64, len(bands))}
}

// read reports whether the ordinals of a batch could be computed.
func (p *bandProbe) read(b *column.Batch) bool {
	values, err := p.values.eval(b)
	if err != nil {
		return false
	}
	for i, v := range values.Cols {
		p.ordinals[i] = ordinals(p.ordinals[i], v, &p.scratch)
	}
	return true
}

// within narrows a group's places in byGroup to those that may satisfy the bands for a probe row.
func (t *joinTable) within(lo, hi uint32, p *bandProbe, row uint32) (_, _ uint32) {
	for i, b := range t.bands {
		if x := p.ordinals[i][row]; !b.below {
			lo += countBelow(t.limits[i][lo:hi], x)
		} else if x+1 > x {
			hi = lo + countBelow(t.limits[i][lo:hi], x+1)
		}
	}
	return lo, hi
}

// countBelow is a binary search without a branch on the values.
func countBelow(sorted []int64, x int64) (count uint32) {
	for n := uint32(len(sorted)); n > 0; n /= 2 {
		count += (n + 1) / 2 & -flag(sorted[count+(n-1)/2] < x)
	}
	return count
}
