package fn

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// digits is the size of an exact number, before and after its point.
type digits struct{ whole, scale int }

func (d digits) union(e digits) digits { return digits{max(d.whole, e.whole), max(d.scale, e.scale)} }
func (d digits) fits() bool            { return d.whole+d.scale <= column.MaxDigits }

// decimalType returns the Decimal with these digits, or as many whole ones as fit.
func (d digits) decimalType() *column.Type {
	return column.DecimalType(min(max(d.whole+d.scale, 1), column.MaxDigits), d.scale)
}

// isExact reports whether t is a boolean, an integer or a Decimal.
func isExact(t *column.Type) bool {
	return t.Kind == column.Bool || t.IsInteger() || t.Kind == column.Decimal
}

func typeDigits(t *column.Type) digits {
	if t.Kind == column.Decimal {
		return digits{t.Precision - t.Scale, t.Scale}
	}
	return digits{whole: len(typeSpan(t).hi.String())}
}

// digitsOf sizes an exact number, and a constant Numeric too: treating that as a
// Decimal keeps price * 1.1 in machine integers.
func digitsOf(arg Arg) (digits, bool) {
	switch t := arg.Type; {
	case arg.known() && t.Kind == column.Numeric:
		var d decimal
		column.DecodeNumeric(&d, arg.Const.Str(0))
		size := digits{max(int(d.NumDigits())+int(d.Exponent), 0), -int(d.Exponent)}
		return size, d.Form == apd.Finite && size.fits()
	case arg.known() && t.IsInteger():
		size, _ := exactAt(arg.Const, 0).Abs()
		return digits{whole: len(size.String())}, true
	case isExact(t):
		return typeDigits(t), true
	}
	return digits{}, false
}

// atScale returns the type as which an operand of that size has the given scale.
func atScale(t *column.Type, size digits, scale int) *column.Type {
	if isExact(t) && t.Scale == scale {
		return t
	}
	return digits{size.whole, scale}.decimalType()
}

// decimal binds operands counted as types x and y. It returns nil if the work
// needs a Numeric's unlimited digits.
func (f arithmetic) decimal(a, b Arg, x, y *column.Type, clickHouse bool) *Call {
	p, pFits := digitsOf(a)
	q, qFits := digitsOf(b)
	if !pFits || !qFits {
		return nil
	}
	result := p.union(q)
	xScale, yScale := result.scale, result.scale
	switch f.op {
	case opAdd, opSubtract:
		result.whole++
	case opMultiply:
		result, xScale, yScale = digits{p.whole + q.whole, p.scale + q.scale}, p.scale, q.scale
	case opQuotient:
		result = digits{whole: p.whole + q.scale}
	case opDivide:
		if !clickHouse {
			return nil
		}
		if result = (digits{p.whole + q.scale, p.scale}); x.IsInteger() {
			result.scale = q.scale
		}
		xScale, yScale = result.scale+q.scale, q.scale
	}
	// Cutting a Decimal's whole digits to fit is safe only while plenty are left.
	cramped := !result.fits() && result.scale > column.MaxNarrowDigits && !clickHouse
	if cramped || max(result.scale, xScale) > column.MaxDigits || !clickHouse && a.known() && b.known() {
		return nil
	}
	t := result.decimalType()
	if clickHouse {
		t = column.DecimalType(clickHousePrecision(max(result.scale, decimalPrecision(x, p), decimalPrecision(y, q))), result.scale)
	}
	return f.exact(atScale(x, p, xScale), atScale(y, q, yScale), t)
}

// decimalPrecision is what an operand contributes to the width of ClickHouse's result.
func decimalPrecision(t *column.Type, size digits) int {
	if t.IsInteger() && t.Kind != column.Int128 {
		return 0
	}
	return size.whole + size.scale
}

// clickHousePrecision rounds up to Decimal64 or Decimal128. ClickHouse stops at
// Decimal32 where it can, but there it holds as much in the same int64.
func clickHousePrecision(precision int) int {
	if precision <= column.MaxNarrowDigits {
		return column.MaxNarrowDigits
	}
	return column.MaxDigits
}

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

// mapNumeric returns a call that lets f change each Numeric in place.
func mapNumeric(f func(*decimal)) *Call {
	return map1(column.TypeNumeric, column.TypeNumeric, func(s string) (string, error) {
		var d decimal
		column.DecodeNumeric(&d, s)
		f(&d)
		return column.EncodeNumeric(&d), nil
	})
}

func numericArithmetic(op operator) *Call {
	t := column.TypeNumeric
	return newCall(t, func() Kernel {
		var scratch [2]column.Vector
		var x, y, z decimal
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			a, b, out := values[string](args[0], &scratch[0]), values[string](args[1], &scratch[1]), dst.MakeStrings(t, rows)
			for i := range out {
				column.DecodeNumeric(&x, a[i])
				column.DecodeNumeric(&y, b[i])
				if err := op.applyNumeric(&z, &x, &y); err != nil {
					return err
				}
				out[i] = column.EncodeNumeric(&z)
			}
			return nil
		}
	}, t, t)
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
		setQuotient(z, x, y, quotientScale(x, y), halfAway)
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
	return nil
}

// quotientScale is the scale that PostgreSQL picks for x / y. It estimates the
// quotient's size from the leading digits in base 10000, which it stores.
func quotientScale(x, y *decimal) int {
	xWeight, xDigit := leadingGroup(x)
	yWeight, yDigit := leadingGroup(y)
	weight := xWeight - yWeight - int(flag(xDigit <= yDigit))
	return min(max(quotientDigits-4*weight, -int(x.Exponent), -int(y.Exponent), 0), maxQuotientScale)
}

// leadingGroup returns the position and value of d's first digit in base 10000.
func leadingGroup(d *decimal) (weight int, digit int64) {
	if d.IsZero() {
		return 0, 0
	}
	weight = (int(d.NumDigits()) + int(d.Exponent) - 1) >> 2
	var group decimal
	setQuotient(&group, d, apd.New(1, 0), -4*weight, towardZero)
	return weight, group.Coeff.Int64()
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
