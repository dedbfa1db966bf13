package agg

import (
	"math"

	"github.com/pgch/pgch/column"
)

// shiftedSums finds the pairSums of a batch's groups with no division for each row. It measures
// a group's values from one of them, which lies near enough to the mean for little to cancel.
type shiftedSums struct {
	origins [][2]float64
	sums    []pairSums
}

// of returns nil if the rows are too few for the groups, or a sum is not finite.
func (s *shiftedSums) of(count int, groups []uint32, xs, ys []float64) []pairSums {
	const minRows, minRowsEach = 1024, 4
	if len(groups) < max(minRows, minRowsEach*count) {
		return nil
	}
	s.origins, s.sums = column.Resize(s.origins, count), grow(s.sums[:0], count)
	if g, isRun := soleGroup(groups); isRun {
		s.origins[g], s.sums[g] = [2]float64{xs[0], ys[0]}, sumShiftedRun(xs[:len(groups)], ys)
	} else {
		sumShifted(s.sums, s.origins, groups, xs, ys)
	}
	for g := range s.sums {
		m := &s.sums[g]
		if m.n == 0 {
			continue
		}
		if math.IsNaN(0 * (m.xx + m.yy)) {
			return nil
		}
		n, origin := float64(m.n), s.origins[g]
		m.xx, m.yy, m.xy = max(0, m.xx-m.x/n*m.x), max(0, m.yy-m.y/n*m.y), m.xy-m.x/n*m.y
		m.x, m.y = m.x+n*origin[0], m.y+n*origin[1]
	}
	return s.sums
}

// sumShiftedRun is sumShifted for one group, whose sums can stay in registers.
func sumShiftedRun(xs, ys []float64) pairSums {
	var sumX, sumY, xx, yy, xy float64
	firstX, firstY := xs[0], ys[0]
	for i, y := range ys[:len(xs)] {
		x, y := xs[i]-firstX, y-firstY
		sumX, sumY, xx, yy, xy = sumX+x, sumY+y, xx+x*x, yy+y*y, xy+x*y
	}
	return pairSums{int64(len(xs)), sumX, sumY, xx, yy, xy}
}

//go:noinline
func sumShifted(sums []pairSums, origins [][2]float64, groups []uint32, xs, ys []float64) {
	xs, ys, origins = xs[:len(groups)], ys[:len(groups)], origins[:len(sums)]
	for i, g := range groups {
		m, origin := &sums[g], &origins[g]
		if m.n == 0 {
			*origin = [2]float64{xs[i], ys[i]}
		}
		x, y := xs[i]-origin[0], ys[i]-origin[1]
		m.n++
		m.x += x
		m.y += y
		m.xx += x * x
		m.yy += y * y
		m.xy += x * y
	}
}
