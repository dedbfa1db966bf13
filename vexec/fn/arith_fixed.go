package fn

import (
	"math/bits"

	"github.com/pgch/pgch/column"
)

// fixedPoint is the number units / 10^scale. Nearly every Numeric fits one, and
// is computed without the allocations of a decimal.
type fixedPoint struct {
	units column.Wide
	scale int
}

func fixedOf(numeric string) (fixedPoint, bool) {
	units, scale, ok := column.SplitNumeric(numeric)
	return fixedPoint{units, scale}, ok
}

func (x fixedPoint) appendNumeric(text []byte) []byte {
	return column.AppendNumeric(text, x.units, x.scale)
}

// applyFixed leaves to applyNumeric whatever overflows or is an error.
func (op operator) applyFixed(x, y fixedPoint) (z fixedPoint, ok bool) {
	switch {
	case op == opMultiply:
		z.units, ok = x.units.Mul(y.units)
		z.scale = x.scale + y.scale
		return z, ok && z.scale <= maxNumericScale
	case op >= opDivide && y.units == column.Wide{}:
		return z, false
	case op == opDivide:
		return x.over(y, y.outline())
	}
	z.scale = max(x.scale, y.scale)
	a, aFits := x.unitsAt(z.scale)
	b, bFits := y.unitsAt(z.scale)
	switch {
	case !aFits || !bFits:
	case op == opModulo:
		z.units, ok = remainder.divide(a, b)
	case op == opQuotient:
		z.units, ok = towardZero.divide(a, b)
		z.scale = 0
	default:
		z.units, ok = op.apply(a, b)
	}
	return z, ok
}

// These three cannot overflow on the 38 digits that fixedOf gives.

func (x fixedPoint) negated() fixedPoint {
	x.units, _ = x.units.Neg()
	return x
}

func (x fixedPoint) size() fixedPoint {
	x.units, _ = x.units.Abs()
	return x
}

func (x fixedPoint) sign() fixedPoint { return fixedPoint{units: column.WideOf(int64(x.units.Sign()))} }

// unitsAt takes a scale that is not below x's.
func (x fixedPoint) unitsAt(scale int) (column.Wide, bool) {
	if scale == x.scale {
		return x.units, true
	}
	return x.units.Rescale(scale-x.scale, true)
}

// over is PostgreSQL's division by y, which is not zero and has the given outline.
func (x fixedPoint) over(y fixedPoint, divisor outline) (fixedPoint, bool) {
	scale := quotientScale(x.outline(), divisor)
	shifted, ok := x.units.Rescale(scale+y.scale-x.scale, true)
	quotient, fits := halfAway.divide(shifted, y.units)
	return fixedPoint{quotient, scale}, ok && fits
}

func (x fixedPoint) outline() outline {
	o := outline{scale: x.scale}
	narrow, fits := x.units.Int64()
	if narrow == 0 && fits {
		return o
	}
	size := magnitudeOf(narrow)
	if !fits || size >= 1e18 {
		count := column.MaxNarrowDigits
		for count <= column.MaxDigits && !x.units.FitsDigits(count) {
			count++
		}
		o.weight = (count - x.scale - 1) >> 2
		first, _ := x.units.Rescale(-x.scale-4*o.weight, true)
		o.digit = int64(magnitudeOf(int64(first.Lo)))
		return o
	}
	count := bits.Len64(size) * 1233 >> 12 // 1233 / 4096 is just under log10(2)
	count += int(flag(size >= uint64(column.Pow10[count])))
	o.weight = (count - x.scale - 1) >> 2
	if dropped := x.scale + 4*o.weight; dropped > 0 {
		o.digit = int64(size / uint64(column.Pow10[dropped]))
	} else {
		o.digit = int64(size) * column.Pow10[-dropped]
	}
	return o
}

// rounded gives x a scale, which if negative clears digits before the point.
func (x fixedPoint) rounded(scale int, r rounding) (z fixedPoint, ok bool) {
	switch dropped := x.scale - scale; {
	case dropped <= 0:
		z.units, ok = x.unitsAt(scale)
	case dropped <= column.MaxDigits:
		z.units, ok = r.divide(x.units, column.WidePow10(dropped))
	}
	if z.scale = scale; ok && scale < 0 {
		z.units, ok = z.unitsAt(0)
		z.scale = 0
	}
	return z, ok
}

// fixedReader takes a Numeric apart once for each run of equal values, as a constant is.
type fixedReader struct {
	numeric string
	value   fixedPoint
	fits    bool
}

func (r *fixedReader) read(numeric string) (fixedPoint, bool) {
	if !r.fits || numeric != r.numeric {
		r.numeric = numeric
		r.value, r.fits = fixedOf(numeric)
	}
	return r.value, r.fits
}
