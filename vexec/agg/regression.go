package agg

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/pgch/pgch/column"
)

// pairSums are the sums behind the statistics of pairs. xx, yy and xy are taken
// about the means, which keeps them accurate far from zero.
type pairSums struct {
	n                int64
	x, y, xx, yy, xy float64
}

// statistic computes a result from at least one pair, if there is one.
type statistic func(m pairSums, n float64) (value float64, defined bool)

func init() {
	for _, f := range []struct {
		name, alias, description, answer string
		statistic
	}{
		{"corr", "corr", "The correlation coefficient", "1",
			func(m pairSums, _ float64) (float64, bool) {
				return m.xy / math.Sqrt(m.xx*m.yy), m.xx != 0 && m.yy != 0
			}},
		{"covarPop", "covar_pop", "The covariance of a population", "11",
			func(m pairSums, n float64) (float64, bool) { return m.xy / n, true }},
		{"covarSamp", "covar_samp", "The covariance estimated from a sample", "14.666666666666666",
			func(m pairSums, n float64) (float64, bool) { return m.xy / (n - 1), n > 1 }},
		{"regr_slope", "regr_slope", "The slope of the least-squares line", "2",
			func(m pairSums, _ float64) (float64, bool) { return m.xy / m.xx, m.xx != 0 }},
		{"regr_intercept", "regr_intercept", "Where the least-squares line meets the y axis", "0",
			func(m pairSums, n float64) (float64, bool) { return (m.y - m.x*m.xy/m.xx) / n, m.xx != 0 }},
		{"regr_r2", "regr_r2", "The square of the correlation coefficient", "1", rSquared},
		{"regr_avgx", "regr_avgx", "The mean of x", "3", func(m pairSums, n float64) (float64, bool) { return m.x / n, true }},
		{"regr_avgy", "regr_avgy", "The mean of y", "6", func(m pairSums, n float64) (float64, bool) { return m.y / n, true }},
		{"regr_sxx", "regr_sxx", "The sum of squared deviations of x", "22", func(m pairSums, _ float64) (float64, bool) { return m.xx, true }},
		{"regr_syy", "regr_syy", "The sum of squared deviations of y", "88", func(m pairSums, _ float64) (float64, bool) { return m.yy, true }},
		{"regr_sxy", "regr_sxy", "The sum of products of deviations", "44", func(m pairSums, _ float64) (float64, bool) { return m.xy, true }},
		{"regr_count", "regr_count", "The number of pairs", "4", nil},
	} {
		entry := Function{
			Name: f.name, postgres: []string{f.alias}, Signature: f.alias + "(y, x)",
			Description: f.description + ", over the rows where neither number is NULL.",
			Example:     f.alias + "(2 * x, x)", Answer: f.answer, bind: f.statistic.bind,
		}
		if f.alias != f.name {
			entry.Aliases = entry.postgres
		}
		if !strings.HasPrefix(f.name, "regr_") {
			entry.Aliases = append([]string{f.name + "Stable"}, entry.Aliases...)
		}
		register(entry)
	}
}

func rSquared(m pairSums, _ float64) (float64, bool) {
	if m.yy == 0 {
		return 1, m.xx != 0
	}
	return m.xy * m.xy / (m.xx * m.yy), m.xx != 0
}

// bind counts the pairs if s is nil.
func (s statistic) bind(r *request) (*binding, error) {
	b := &binding{args: r.floats(2)}
	if b.args == nil {
		return nil, nil
	}
	if b.chainable = true; s == nil {
		b.result, b.neverNull, b.newFolder = column.TypeInt64, true, func() folder { return new(counter) }
		return b, nil
	}
	b.result, b.sometimesNull, b.ifEmpty = column.TypeFloat64, true, nan(column.TypeFloat64)
	b.newFolder = func() folder { return &regression{statistic: s} }
	return b, nil
}

type regression struct {
	statistic statistic
	groups    []pairSums
	shifted   shiftedSums
	ys, xs    column.Vector
}

func (m *pairSums) merge(other pairSums) {
	switch {
	case other.n == 0:
	case m.n == 0:
		*m = other
	default:
		// Each side's sums are scaled by the other's count. Dividing only once, at
		// the end, leaves a constant column's deviations exactly zero.
		a, b := float64(m.n), float64(other.n)
		dx, dy, scale := other.x*a-m.x*b, other.y*a-m.y*b, 1/(a*b*(a+b))
		*m = pairSums{
			n: m.n + other.n, x: m.x + other.x, y: m.y + other.y,
			xx: m.xx + other.xx + dx*dx*scale, yy: m.yy + other.yy + dy*dy*scale, xy: m.xy + other.xy + dx*dy*scale,
		}
	}
}

func (f *regression) resize(groups int) { f.groups = grow(f.groups, groups) }

func (f *regression) add(groups []uint32, args []*column.Vector) error {
	ys, xs := args[0].Flatten(&f.ys).Floats, args[1].Flatten(&f.xs).Floats
	if sums := f.shifted.of(len(f.groups), groups, xs, ys); sums != nil {
		for g, m := range sums {
			f.groups[g].merge(m)
		}
		return nil
	}
	for i, g := range groups {
		x, y := xs[i], ys[i]
		// A value that is not finite makes its deviation NaN, and any other zero.
		f.groups[g].merge(pairSums{n: 1, x: x, y: y, xx: math.Abs(0 * x), yy: math.Abs(0 * y), xy: math.Abs(0*x + 0*y)})
	}
	return nil
}

func (f *regression) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*regression)
	for i, g := range groups {
		if err := f.absorb(g, other.groups[fromGroups[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (f *regression) absorb(group uint32, m pairSums) error {
	total := f.groups[group].n
	if err := addCount(&total, m.n); err != nil {
		return err
	}
	f.groups[group].merge(m)
	return nil
}

func (f *regression) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	values := dst.MakeFloats(t, hi-lo)
	for i, m := range f.groups[lo:hi] {
		var defined bool
		if values[i], defined = f.statistic(m, float64(m.n)); !defined || m.n == 0 {
			setNull(dst, i)
		}
	}
	return nil
}

func (f *regression) appendState(dst []byte, group int) []byte {
	m := f.groups[group]
	if m.n == 0 {
		return dst
	}
	dst = binary.AppendUvarint(dst, uint64(m.n))
	for _, sum := range [...]float64{m.x, m.y, m.xx, m.yy, m.xy} {
		dst = appendFloat(dst, sum)
	}
	return dst
}

func (f *regression) mergeState(group uint32, r *stateReader) error {
	return f.absorb(group, pairSums{n: r.count(), x: r.float(), y: r.float(), xx: r.float(), yy: r.float(), xy: r.float()})
}
