package fn

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// betweenNumbers also takes a boolean, and as a source any other exact type with no scale.
func (c caster) betweenNumbers(from, to *column.Type) *Call {
	truncate := c.env.ClickHouse
	switch {
	case from.Same(to):
		return relabel(from, to)
	case to.Kind == column.Bool:
		return isNonZero(from)
	case from.IsFloat():
		return c.fromFloat(from, to)
	case from.Kind == column.Numeric && to.IsFloat():
		return numericToFloat(to)
	case from.Kind == column.Numeric:
		return toExact(from, to, func(s string) (column.Wide, bool) { return column.WideOfNumeric(s, to.Scale, truncate) }).monotonic(true)
	case to.Kind == column.Numeric:
		return exactToNumeric(from).monotonic(true)
	case to.Kind == column.Float32:
		return exactToFloat(from).then(toFloat32())
	case to.Kind == column.Float64:
		return exactToFloat(from)
	case truncate:
		return rescale(from, to, to.Scale-from.Scale, towardZero)
	}
	return rescale(from, to, to.Scale-from.Scale, halfAway)
}

func isNonZero(t *column.Type) *Call {
	zero := column.DefaultValue(t)
	return comparisonOf(t, t).call(Less | Greater).with(zero)
}

func (c caster) fromFloat(from, to *column.Type) *Call {
	switch {
	case to.Kind == column.Float64:
		return relabel(from, to)
	case to.Kind == column.Float32:
		return toFloat32()
	case to.IsInteger():
		return floatToExact(from, to, c.env.ClickHouse)
	case to.Kind == column.Decimal && c.env.ClickHouse && c.mode == Explicit:
		return floatToExact(from, to, true)
	}
	// PostgreSQL keeps the digits that the type is good for. The shortest form
	// lets ClickHouse's literal 19.99, a float, be stored as it was written.
	size, precision := 64, 15
	if from.Kind == column.Float32 {
		size, precision = 32, 6
	}
	if c.env.ClickHouse {
		precision = -1
	}
	toNumeric := map1(from, column.TypeNumeric, func(x float64) (string, error) {
		return column.EncodeNumeric(decimalOfFloat(x, precision, size)), nil
	}).tryingFirst(func() Kernel {
		var scratch column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out, fits := dst.MakeScaled(column.TypeNumeric, rows), true
			for i, x := range values[float64](args[0], &scratch) {
				if out[i], fits = scaledOfFloat(x, precision, size); !fits {
					return errUnfit
				}
			}
			return nil
		}
	})
	return toNumeric.monotonic(true).then(c.betweenNumbers(column.TypeNumeric, to))
}

// scaledOfFloat is decimalOfFloat for what fits.
func scaledOfFloat(x float64, precision, size int) (_ column.Scaled, fits bool) {
	if !isFinite(x) {
		return column.Scaled{}, false
	}
	var buf [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buf[:0], math.Abs(x), 'e', max(precision-1, -1), size), []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	units, scale := int64(0), -power-1
	for _, c := range bytes.TrimRight(digits, "0") {
		if c != '.' {
			units, scale = 10*units+int64(c-'0'), scale+1
		}
	}
	whole, fits := column.WideOf(units*(1-2*int64(flag(x < 0)))).Rescale(max(-scale, 0), true)
	return column.Scaled{Units: whole, Scale: max(scale, 0)}, fits
}

func decimalOfFloat(x float64, precision, size int) *decimal {
	d := new(decimal)
	_, _, _ = d.SetString(strconv.FormatFloat(x, 'g', precision, size)) // it reads every float
	return d
}

func toFloat32() *Call {
	return mapSlice(column.TypeFloat64, column.TypeFloat32, func(dst, src []float64) error {
		for i, x := range src {
			dst[i] = float64(float32(x))
			if isFinite(x) != isFinite(dst[i]) || (x == 0) != (dst[i] == 0) {
				return floatOutOfRange(dst[i])
			}
		}
		return nil
	}).monotonic(true)
}

// floatToExact rounds a half to even, unless it truncates.
func floatToExact(from, to *column.Type, truncate bool) *Call {
	unit := math.Pow10(to.Scale)
	whole := func(x float64) float64 {
		if truncate {
			return math.Trunc(x * unit)
		}
		return math.RoundToEven(x * unit)
	}
	general := toExact(from, to, func(x float64) (column.Wide, bool) { return column.WideOfFloat(whole(x)) })
	if to.Class() == column.Wides {
		return general.monotonic(true)
	}
	limits := typeSpan(to)
	return newCall(to, func() Kernel {
		var scratch column.Vector
		fallback := general.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out, small := dst.MakeInts(to, rows), uint32(1)
			for i, x := range values[float64](args[0], &scratch) {
				x = whole(x)
				out[i] = int64(x)
				small &= flag(math.Abs(x) < 1<<63)
			}
			if small == 1 && limits.covers(spanOf(kernel.MinMax64(out))) {
				return nil
			}
			return fallback(dst, args, rows)
		}
	}, from).monotonic(true)
}

// Up to these limits a float64 holds an integer and a power of ten exactly, so
// that their quotient is rounded once.
const (
	maxExactInteger = 1 << 53
	maxExactPower   = 22
)

func exactToFloat(from *column.Type) *Call {
	unit, exact := math.Pow10(from.Scale), spanOf(-maxExactInteger/2, maxExactInteger/2)
	general := fromExact(from, column.TypeFloat64, func(x column.Wide) float64 {
		if from.Scale == 0 || from.Scale <= maxExactPower && exact.holds(x) {
			return x.Float64() / unit
		}
		nearest, _ := strconv.ParseFloat(x.String()+"e-"+strconv.Itoa(from.Scale), 64)
		return nearest
	})
	if from.Class() == column.Wides {
		return general.monotonic(true)
	}
	return newCall(column.TypeFloat64, func() Kernel {
		var in operand
		fallback := general.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			v, out := args[0], dst.MakeFloats(column.TypeFloat64, rows)
			switch small := exact.covers(vectorSpan(v)); {
			case small && v.Shape == column.Packed && exact.holds(column.WideOf(v.Base)):
				kernel.ToFloat(out, v.Codes, float64(v.Base), float64(v.Step), unit)
			case from.Kind == column.UInt64 && !small:
				for i, x := range in.ints(v) {
					out[i] = float64(uint64(x))
				}
			case from.Scale == 0:
				for i, x := range in.ints(v) {
					out[i] = float64(x)
				}
			case small:
				for i, x := range in.ints(v) {
					out[i] = float64(x) / unit
				}
			default:
				return fallback(dst, args, rows)
			}
			return nil
		}
	}, from).monotonic(true)
}

func exactToNumeric(from *column.Type) *Call {
	return newCall(column.TypeNumeric, func() Kernel {
		var in operand
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out := dst.MakeScaled(column.TypeNumeric, rows)
			for i, x := range in.wides(args[0]) {
				out[i] = column.Scaled{Units: x, Scale: from.Scale}
			}
			return nil
		}
	}, from)
}

func numericToFloat(to *column.Type) *Call {
	size := 64 >> flag(to.Kind == column.Float32)
	return map1(column.TypeNumeric, to, func(s string) (float64, error) {
		var d decimal
		column.DecodeNumeric(&d, s)
		x, err := strconv.ParseFloat(d.String(), size)
		if err != nil || x == 0 && !d.IsZero() {
			return 0, floatOutOfRange(x)
		}
		return x, nil
	}).monotonic(true).tryingFirst(onFixedPoints(func(dst *column.Vector, src []column.Scaled, _ []*column.Vector) error {
		out, fits := dst.MakeFloats(to, len(src)), true
		for i, x := range src {
			if out[i], fits = x.Float(size); !fits {
				return errUnfit
			}
		}
		return nil
	}))
}
