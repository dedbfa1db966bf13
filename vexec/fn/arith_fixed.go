package fn

import (
	"errors"
	"math/bits"

	"github.com/pgch/pgch/column"
)

// fixedPoint holds nearly every Numeric, and is computed without the allocations of a decimal.
type fixedPoint column.Scaled

func fixedOf(numeric string) (fixedPoint, bool) {
	units, scale, ok := column.SplitNumeric(numeric)
	return fixedPoint{units, scale}, ok
}

// errUnfit says that some row of a batch does not fit a fixedPoint.
var errUnfit = errors.New("a number needs more than 128 bits")

// tryingFirst runs each batch through a kernel of fast, and leaves to c those for which that gives errUnfit.
func (c *Call) tryingFirst(fast func() Kernel) *Call {
	both := *c
	both.NewKernel = func() Kernel {
		first, second := fast(), Kernel(nil)
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := first(dst, args, rows); err != errUnfit {
				return err
			}
			if second == nil {
				second = c.NewKernel()
			}
			return second(dst, args, rows)
		}
	}
	return &both
}

// onFixedPoints makes kernels that hand f the rows of their first argument, a Numeric.
func onFixedPoints(f func(dst *column.Vector, src []column.Scaled, args []*column.Vector) error) func() Kernel {
	return func() Kernel {
		var scratch []column.Scaled
		return func(dst *column.Vector, args []*column.Vector, _ int) error {
			if src := args[0].ScaledRows(&scratch); src != nil {
				return f(dst, src, args)
			}
			return errUnfit
		}
	}
}

func (op operator) newFixedKernel() Kernel {
	var scratch []column.Scaled
	return onFixedPoints(func(dst *column.Vector, left []column.Scaled, args []*column.Vector) error {
		right := args[1].ScaledRows(&scratch)
		if right == nil {
			return errUnfit
		}
		out := dst.MakeScaled(column.TypeNumeric, len(left))
		for i, y := range right {
			if op >= opDivide && y.Units == (column.Wide{}) {
				return divisionByZero()
			}
			z, fits := op.applyFixed(fixedPoint(left[i]), fixedPoint(y))
			if out[i] = column.Scaled(z); !fits {
				return errUnfit
			}
		}
		return nil
	})()
}

func (x fixedPoint) appendNumeric(text []byte) []byte {
	return column.AppendNumeric(text, x.Units, x.Scale)
}

// applyFixed reports whether its result fits. A divisor must not be zero.
func (op operator) applyFixed(x, y fixedPoint) (z fixedPoint, ok bool) {
	switch {
	case op == opMultiply:
		z.Units, ok = x.Units.Mul(y.Units)
		z.Scale = x.Scale + y.Scale
		return z, ok && z.Scale <= maxNumericScale
	case op == opDivide:
		return x.over(y, y.outline())
	}
	z.Scale = max(x.Scale, y.Scale)
	a, aFits := x.unitsAt(z.Scale)
	b, bFits := y.unitsAt(z.Scale)
	switch {
	case !aFits || !bFits:
	case op == opModulo:
		z.Units, ok = remainder.divide(a, b)
	case op == opQuotient:
		z.Units, ok = towardZero.divide(a, b)
		z.Scale = 0
	default:
		z.Units, ok = op.apply(a, b)
	}
	return z, ok
}

func (x fixedPoint) negated() (_ fixedPoint, fits bool) {
	x.Units, fits = x.Units.Neg()
	return x, fits
}

func (x fixedPoint) size() (_ fixedPoint, fits bool) {
	x.Units, fits = x.Units.Abs()
	return x, fits
}

func (x fixedPoint) sign() (fixedPoint, bool) {
	return fixedPoint{Units: column.WideOf(int64(x.Units.Sign()))}, true
}

// unitsAt takes a scale that is not below x's.
func (x fixedPoint) unitsAt(scale int) (column.Wide, bool) {
	if scale == x.Scale {
		return x.Units, true
	}
	return x.Units.Rescale(scale-x.Scale, true)
}

// over is PostgreSQL's division by y, which is not zero and has the given outline.
func (x fixedPoint) over(y fixedPoint, divisor outline) (fixedPoint, bool) {
	scale := quotientScale(x.outline(), divisor)
	shifted, ok := x.Units.Rescale(scale+y.Scale-x.Scale, true)
	quotient, fits := halfAway.divide(shifted, y.Units)
	return fixedPoint{quotient, scale}, ok && fits
}

func (x fixedPoint) outline() outline {
	o := outline{scale: x.Scale}
	narrow, fits := x.Units.Int64()
	if narrow == 0 && fits {
		return o
	}
	size := magnitudeOf(narrow)
	if !fits || size >= 1e18 {
		count := column.MaxNarrowDigits
		for count <= column.MaxDigits && !x.Units.FitsDigits(count) {
			count++
		}
		o.weight = (count - x.Scale - 1) >> 2
		first, _ := x.Units.Rescale(-x.Scale-4*o.weight, true)
		o.digit = int64(magnitudeOf(int64(first.Lo)))
		return o
	}
	count := bits.Len64(size) * 1233 >> 12 // 1233 / 4096 is just under log10(2)
	count += int(flag(size >= uint64(column.Pow10[count])))
	o.weight = (count - x.Scale - 1) >> 2
	dropped := x.Scale + 4*o.weight // whose sign is a coin toss
	o.digit = int64(size * uint64(column.Pow10[max(0, -dropped)]) / uint64(column.Pow10[max(0, dropped)]))
	return o
}

// rounded gives x a scale, which if negative clears digits before the point.
func (x fixedPoint) rounded(scale int, r rounding) (z fixedPoint, ok bool) {
	switch dropped := x.Scale - scale; {
	case dropped <= 0:
		z.Units, ok = x.unitsAt(scale)
	case dropped <= column.MaxDigits:
		z.Units, ok = r.divide(x.Units, column.WidePow10(dropped))
	}
	if z.Scale = scale; ok && scale < 0 {
		z.Units, ok = z.unitsAt(0)
		z.Scale = 0
	}
	return z, ok
}
