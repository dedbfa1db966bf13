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
	o.weight = weightOf(size, x.Scale)
	shifted, unit := firstDigit(size, x.Scale+4*o.weight)
	o.digit = int64(shifted / unit)
	return o
}

// weightOf returns the weight of a number whose units are from 1 to 10^18.
func weightOf(size uint64, scale int) int {
	count := bits.Len64(size) * 1233 >> 12 // 1233 / 4096 is just under log10(2)
	return (count + int(flag(size >= uint64(column.Pow10[count]))) - scale - 1) >> 2
}

// firstDigit returns size without some digits as a fraction. Whether those are fewer than none is a coin toss.
func firstDigit(size uint64, dropped int) (numerator, denominator uint64) {
	added := -dropped & (dropped >> 63) // The compiler would branch for a max that is an index.
	return size * uint64(column.Pow10[added]), uint64(column.Pow10[dropped+added])
}

// maxSmallUnits leaves room in a word for the four digits that divideSmall adds.
const maxSmallUnits = 1e14

// divideSmall is over for units within maxSmallUnits. Its steps are loops of their own, so that many rows are under way at once.
func divideSmall(out []column.Scaled, xs, ys []int64, xScale, yScale int) error {
	xs, ys = xs[:len(out)], ys[:len(out)]
	// Meanwhile out holds the divisor's weight and first digit.
	for i, y := range ys {
		if y == 0 {
			return divisionByZero()
		}
		weight := weightOf(magnitudeOf(y), yScale)
		shifted, unit := firstDigit(magnitudeOf(y), yScale+4*weight)
		out[i].Scale, out[i].Units.Lo = weight, shifted/unit
	}
	for i, x := range xs {
		weight := weightOf(magnitudeOf(x)|uint64(flag(x == 0)), xScale)
		shifted, unit := firstDigit(magnitudeOf(x), xScale+4*weight)
		// Only which first digit is the greater counts, and that needs no division.
		greater := int64(flag(shifted >= (out[i].Units.Lo+1)*unit))
		out[i].Scale = quotientScale(outline{weight & -int(flag(x != 0)), xScale, greater}, outline{out[i].Scale, yScale, 0})
	}
	for i, x := range xs {
		a, b, sign, shift := magnitudeOf(x), magnitudeOf(ys[i]), uint64((x^ys[i])>>63), out[i].Scale+yScale-xScale
		if shift > column.MaxDigits {
			return errUnfit
		}
		power := column.WidePow10(shift)
		hi, lo := bits.Mul64(a, power.Lo)
		spill, cross := bits.Mul64(a, uint64(power.Hi))
		lo, carry := bits.Add64(lo, b/2, 0)
		if hi, carry = bits.Add64(hi, cross, carry); spill|carry|hi>>63 != 0 {
			return errUnfit
		}
		lo, _ = bits.Div64(hi%b, lo, b)
		lo, borrow := bits.Sub64(lo^sign, sign, 0)
		hi, _ = bits.Sub64(hi/b^sign, sign, borrow)
		out[i].Units = column.Wide{Lo: lo, Hi: int64(hi)}
	}
	return nil
}

// hasSmallUnits reports whether a vector suits divideSmall.
func hasSmallUnits(v *column.Vector) bool {
	if v.Type.Class() != column.Ints {
		return false
	}
	lo, hi := v.IntBounds()
	return hi <= maxSmallUnits && lo >= -maxSmallUnits && (lo >= 0 || v.Type.Kind != column.UInt64)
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
