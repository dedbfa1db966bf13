package fn

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

type decimal = apd.Decimal

// PostgreSQL's limits on a numeric's scale, and the least number of significant
// digits that it gives a quotient.
const (
	maxNumericScale  = 16383
	maxQuotientScale = 1000
	quotientDigits   = 16
)

func isNaNumeric(d *decimal) bool { return d.Form == apd.NaN || d.Form == apd.NaNSignaling }

func numericOverflow() error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
}

// mapNumeric returns a call that changes each Numeric: by small if that fits, and otherwise by large, in place.
func mapNumeric(small func(fixedPoint) (fixedPoint, bool), large func(*decimal)) *Call {
	return map1(column.TypeNumeric, column.TypeNumeric, func(s string) (string, error) {
		var d decimal
		column.DecodeNumeric(&d, s)
		large(&d)
		return column.EncodeNumeric(&d), nil
	}).tryingFirst(onFixedPoints(func(dst *column.Vector, src []column.Scaled, _ []*column.Vector) error {
		out := dst.MakeScaled(column.TypeNumeric, len(src))
		for i, x := range src {
			z, fits := small(fixedPoint(x))
			if out[i] = column.Scaled(z); !fits {
				return errUnfit
			}
		}
		return nil
	}))
}

func numericArithmetic(op operator) *Call {
	t := column.TypeNumeric
	return writeAs(t, func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		return op.appendResult(text, args[0].Strings[row], args[1].Strings[row])
	}, t, t).tryingFirst(op.newFixedKernel)
}

// appendResult computes with Numerics of any size.
func (op operator) appendResult(text []byte, a, b string) ([]byte, error) {
	var x, y, z decimal
	column.DecodeNumeric(&x, a)
	column.DecodeNumeric(&y, b)
	if err := op.applyNumeric(&z, &x, &y); err != nil {
		return text, err
	}
	return append(text, column.EncodeNumeric(&z)...), nil
}

func (op operator) applyNumeric(z, x, y *decimal) (err error) {
	// With no precision apd does not round, and with no traps it gives NaN for Infinity - Infinity.
	exact := apd.Context{MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent, Traps: apd.Overflow | apd.Underflow}
	switch op {
	case opAdd:
		_, err = exact.Add(z, x, y)
	case opSubtract:
		_, err = exact.Sub(z, x, y)
	case opMultiply:
		if _, err = exact.Mul(z, x, y); err == nil && z.Form == apd.Finite && z.Exponent < -maxNumericScale {
			roundNumeric(z, maxNumericScale, halfAway)
		}
	default:
		return op.divideNumeric(z, x, y)
	}
	if err != nil {
		return numericOverflow()
	}
	return nil
}

func (op operator) divideNumeric(z, x, y *decimal) error {
	negative := x.Negative != y.Negative
	switch {
	case isNaNumeric(x) || isNaNumeric(y):
		z.Form = apd.NaN
	case y.IsZero():
		return divisionByZero()
	case x.Form == apd.Infinite && (y.Form == apd.Infinite || op == opModulo):
		z.Form = apd.NaN
	case x.Form == apd.Infinite:
		z.Form, z.Negative = apd.Infinite, negative
	case y.Form == apd.Infinite && op == opModulo:
		z.Set(x)
	case y.Form == apd.Infinite:
		z.SetInt64(0)
	case op == opDivide:
		setQuotient(z, x, y, quotientScale(numericOutline(x), numericOutline(y)), halfAway)
	case op == opQuotient:
		setQuotient(z, x, y, 0, towardZero)
	default:
		var whole, product decimal
		setQuotient(&whole, x, y, 0, towardZero)
		if err := opMultiply.applyNumeric(&product, &whole, y); err != nil {
			return err
		}
		return opSubtract.applyNumeric(z, x, &product)
	}
	if z.Form == apd.Finite && z.NumDigits()+int64(z.Exponent) > apd.MaxExponent {
		return numericOverflow()
	}
	return nil
}

// outline is what PostgreSQL looks at to pick a quotient's scale: the position
// and value of a number's first digit in base 10000, which it stores.
type outline struct {
	weight, scale int
	digit         int64
}

func quotientScale(x, y outline) int {
	weight := x.weight - y.weight - int(flag(x.digit <= y.digit))
	return min(max(quotientDigits-4*weight, x.scale, y.scale), maxQuotientScale)
}

func numericOutline(d *decimal) outline {
	o := outline{scale: -int(d.Exponent)}
	if !d.IsZero() {
		var first decimal
		o.weight = (int(d.NumDigits()) - o.scale - 1) >> 2
		setQuotient(&first, d, apd.New(1, 0), -4*o.weight, towardZero)
		o.digit = first.Coeff.Int64()
	}
	return o
}

// setQuotient sets z, which may be x, to x / y with the given scale. Both are finite.
func setQuotient(z, x, y *decimal, scale int, r rounding) {
	var dividend, divisor, rem apd.BigInt
	dividend.Set(&x.Coeff)
	divisor.Set(&y.Coeff)
	if shift := scale + int(x.Exponent-y.Exponent); shift >= 0 {
		shiftLeft(&dividend, shift)
	} else {
		shiftLeft(&divisor, -shift)
	}
	z.Form, z.Negative, z.Exponent = apd.Finite, x.Negative != y.Negative, int32(-scale)
	z.Coeff.QuoRem(&dividend, &divisor, &rem)
	away := r == downward && z.Negative || r == upward && !z.Negative || r == halfAway && rem.Lsh(&rem, 1).Cmp(&divisor) >= 0
	if r == halfEven {
		away = rem.Lsh(&rem, 1).Cmp(&divisor)+int(z.Coeff.Bit(0)) > 0
	}
	if away && rem.Sign() != 0 {
		z.Coeff.Add(&z.Coeff, rem.SetInt64(1))
	}
}

// shiftLeft multiplies x by 10^digits.
func shiftLeft(x *apd.BigInt, digits int) {
	var power apd.BigInt
	if digits <= column.MaxNarrowDigits {
		power.SetInt64(column.Pow10[digits])
	} else {
		power.Exp(apd.NewBigInt(10), apd.NewBigInt(int64(digits)), nil)
	}
	x.Mul(x, &power)
}

// roundNumeric gives d a scale, which if negative clears digits before the point.
func roundNumeric(d *decimal, scale int, r rounding) {
	if d.Form == apd.Finite {
		setQuotient(d, d, apd.New(1, 0), scale, r)
	}
}
