package agg

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	register(Function{
		Name: "sum", postgres: []string{"sum"},
		Signature:   "sum(number or interval)",
		Description: "The sum. It is exact for integers and decimals, and never wraps.",
		Example:     "sum(x)", Answer: "12",
		bind: bindSum,
	})
}

// summer is a folder that adds numbers up. Its result can also be had as Float64
// and, unless the numbers are floats, as Numeric.
type summer interface {
	folder
	runFolder
}

func bindSum(r *request) (*binding, error) {
	if args := r.interval(); args != nil {
		return &binding{args: args, result: column.TypeInterval, chainable: true, newFolder: func() folder { return new(intervalSum) }}, nil
	}
	t := r.number()
	if t == nil {
		return nil, nil
	}
	b := &binding{args: []*column.Type{t}, result: t, chainable: true, newFolder: func() folder { return newSummer(t) }}
	switch t.Kind {
	case column.Int8, column.Int16, column.Int32:
		b.result = column.TypeInt64
	case column.Bool, column.UInt8, column.UInt16, column.UInt32:
		b.result = column.TypeUInt64
	case column.Int64:
		if !r.env.ClickHouse {
			b.result = column.DecimalType(column.MaxDigits, 0)
		}
	case column.UInt64:
		b.result = column.TypeInt128
	case column.Decimal:
		b.result = column.DecimalType(column.MaxDigits, t.Scale)
	case column.Float32:
		if r.clickHouse {
			b.result = column.TypeFloat64
		}
	}
	return b, nil
}

func newSummer(t *column.Type) summer {
	switch t.Class() {
	case column.Floats:
		return new(floatSum)
	case column.Strings:
		return new(numericSum)
	}
	return &intSum{scale: t.Scale}
}

func sumOutOfRange(t *column.Type) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "sum is out of range for type %s", t.PGName())
}

// floatSum adds floats. An empty group holds minus zero, which adding anything
// but minus zero replaces, so no row has to mark its group as used.
type floatSum struct {
	sums []float64
	flat column.Vector
}

const minusZeroBits = 1 << 63

func (s *floatSum) empty(group int) bool { return math.Float64bits(s.sums[group]) == minusZeroBits }

func (s *floatSum) resize(groups int) {
	before := len(s.sums)
	s.sums = grow(s.sums, groups)
	for g := before; g < groups; g++ {
		s.sums[g] = math.Float64frombits(minusZeroBits)
	}
}

func (s *floatSum) add(groups []uint32, args []*column.Vector) error {
	addFloats(s.sums, groups, args[0].Flatten(&s.flat).Floats)
	return nil
}

//go:noinline
func addFloats(sums []float64, groups []uint32, values []float64) {
	values = values[:len(groups)]
	// Adding zero turns -0 into 0.
	for ; len(groups) >= 4 && len(values) >= 4; groups, values = groups[4:], values[4:] {
		sums[groups[0]] += values[0] + 0
		sums[groups[1]] += values[1] + 0
		sums[groups[2]] += values[2] + 0
		sums[groups[3]] += values[3] + 0
	}
	for i, g := range groups {
		sums[g] += values[i] + 0
	}
}

func (s *floatSum) addRun(group uint32, args []*column.Vector, rows int) error {
	values := args[0].Flatten(&s.flat).Floats[:rows]
	var a, b, c, d float64
	// Four chains hide the latency of an addition. A few rows are added strictly
	// in order instead, so that they round as they do in PostgreSQL.
	for ; rows >= 256 && len(values) >= 4; values = values[4:] {
		a, b, c, d = a+values[0], b+values[1], c+values[2], d+values[3]
	}
	sum := s.sums[group] + ((a + b) + (c + d))
	for _, x := range values {
		sum += x
	}
	s.sums[group] = sum
	return nil
}

func (s *floatSum) merge(groups []uint32, from folder, fromGroups []uint32) error {
	sums := from.(*floatSum).sums
	for i, g := range groups {
		s.sums[g] += sums[fromGroups[i]]
	}
	return nil
}

func (s *floatSum) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	out := dst.MakeFloats(t, hi-lo)
	for i, sum := range s.sums[lo:hi] {
		if out[i] = sum; t.Kind == column.Float32 {
			if out[i] = float64(float32(sum)); math.IsInf(out[i], 0) && !math.IsInf(sum, 0) {
				return sumOutOfRange(t)
			}
		}
		if s.empty(lo + i) {
			setNull(dst, i)
		}
	}
	return nil
}

func (s *floatSum) appendState(dst []byte, group int) []byte {
	if s.empty(group) {
		return dst
	}
	return appendFloat(dst, s.sums[group])
}

func (s *floatSum) mergeState(group uint32, r *stateReader) error {
	s.sums[group] += r.float() + 0
	return nil
}
