package agg

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	for _, f := range []struct {
		Function
		spread
	}{
		{Function{Name: "varPop", Aliases: []string{"var_pop"}, Description: "The variance of a population.",
			Example: "varPop(x)", Answer: "5.5"}, spread{}},
		{Function{Name: "varSamp", Aliases: []string{"var_samp", "variance"}, Description: "The variance estimated from a sample.",
			Example: "var_samp(x)", Answer: "7.3333333333333333"}, spread{sample: true}},
		{Function{Name: "stddevPop", Aliases: []string{"stddev_pop"}, Description: "The standard deviation of a population.",
			Example: "stddev_pop(x)", Answer: "2.3452078799117148"}, spread{root: true}},
		{Function{Name: "stddevSamp", Aliases: []string{"stddev_samp", "stddev"}, Description: "The standard deviation estimated from a sample.",
			Example: "stddev(x)", Answer: "2.7080128015453201"}, spread{sample: true, root: true}},
	} {
		f.Signature, f.postgres, f.Function.bind = f.Name+"(number)", f.Aliases, f.spread.bind
		// Every one of them is stable.
		if f.Aliases = slices.Concat(f.Aliases, []string{f.Name + "Stable"}); f.spread == (spread{root: true}) {
			f.Aliases = append(f.Aliases, "std")
		}
		register(f.Function)
	}
}

// spread says which measure of spread is wanted.
type spread struct {
	sample, root bool
	// nanForOne makes a sample of one row NaN and not NULL.
	nanForOne bool
}

func (s spread) bind(r *request) (*binding, error) {
	t := r.number()
	if t == nil {
		return nil, nil
	}
	s.nanForOne = r.clickHouse
	b := &binding{args: []*column.Type{t}, result: column.TypeFloat64, sometimesNull: s.sample, chainable: true}
	if t.Kind == column.Float32 && r.clickHouse {
		b.result = column.TypeFloat32
	}
	b.ifEmpty = nan(b.result)
	if t.IsFloat() {
		b.newFolder = func() folder { return &floatSpread{spread: s} }
		return b, nil
	}
	if !r.clickHouseTypes(t) {
		b.result = column.TypeNumeric
	}
	if t.Class() == column.Wides {
		b.args[0] = column.TypeNumeric.WithNullable(t.Nullable)
	}
	divide, err := division(r.env, column.TypeNumeric, column.TypeNumeric)
	b.newFolder = func() folder { return newExactSpread(s, b.args[0], divide) }
	return b, err
}

// divisor returns what the squared deviations of n rows are divided by. Where
// that is not positive, it sets a row of dst to the result instead.
func (s spread) divisor(n int64, dst *column.Vector, row int) int64 {
	d := n - int64(flag(s.sample))
	if d <= 0 {
		if n == 1 && s.nanForOne {
			dst.Floats[row] = math.NaN()
		} else {
			setNull(dst, row)
		}
	}
	return d
}

func (s spread) finish(variance float64, t *column.Type) float64 {
	if s.root {
		variance = math.Sqrt(variance)
	}
	if t.Kind == column.Float32 {
		return float64(float32(variance))
	}
	return variance
}

// floatSpread follows Youngs and Cramer: it keeps the squared deviations from
// the mean, since the difference of two large sums would cancel to noise.
type floatSpread struct {
	spread
	groups  []moments
	shifted shiftedSums
	flat    column.Vector
}

type moments struct {
	n               int64
	sum, deviations float64
}

func (m *moments) add(x float64) {
	m.n++
	m.sum += x
	if n := float64(m.n); m.n > 1 {
		d := float64(x*n) - m.sum
		m.deviations += d * d / (n * (n - 1))
	} else {
		m.deviations = x * 0 * x // NaN unless x is finite
	}
}

func (m *moments) merge(other moments) error {
	if m.n > 0 && other.n > 0 {
		a, b := float64(m.n), float64(other.n)
		d := m.sum/a - other.sum/b
		m.deviations += a * b * d * d / (a + b)
	}
	m.sum += other.sum
	m.deviations += other.deviations
	return addCount(&m.n, other.n)
}

func (f *floatSpread) resize(groups int) { f.groups = grow(f.groups, groups) }

func (f *floatSpread) add(groups []uint32, args []*column.Vector) error {
	values := args[0].Flatten(&f.flat).Floats[:len(groups)]
	if sums := f.shifted.of(len(f.groups), groups, values, values); sums != nil {
		for g, m := range sums {
			if err := f.groups[g].merge(moments{m.n, m.x, m.xx}); err != nil {
				return err
			}
		}
		return nil
	}
	for i, x := range values {
		f.groups[groups[i]].add(x)
	}
	return nil
}

func (f *floatSpread) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*floatSpread)
	for i, g := range groups {
		if err := f.groups[g].merge(other.groups[fromGroups[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (f *floatSpread) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	dst.MakeZeros(t, hi-lo)
	for i, m := range f.groups[lo:hi] {
		if d := f.divisor(m.n, dst, i); d > 0 {
			dst.Floats[i] = f.finish(m.deviations/float64(d), t)
		}
	}
	return nil
}

func (f *floatSpread) appendState(dst []byte, group int) []byte {
	m := f.groups[group]
	if m.n == 0 {
		return dst
	}
	return appendFloat(appendFloat(binary.AppendUvarint(dst, uint64(m.n)), m.sum), m.deviations)
}

func (f *floatSpread) mergeState(group uint32, r *stateReader) error {
	m := moments{r.count(), r.float(), r.float()}
	r.require(!(m.deviations < 0))
	return f.groups[group].merge(m)
}
