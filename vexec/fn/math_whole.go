package fn

import (
	"math"
	"math/big"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the functions of divisors and digits.

func init() {
	numeric := column.TypeNumeric
	registerFamily(arithmeticCategory,
		Function{Name: "gcd", Signature: "gcd(number, number)", Description: "The greatest common divisor of two integers or numerics.",
			Example: "gcd(12, 18)", Answer: "6", Bind: bindCommonFactor(false)},
		Function{Name: "lcm", Signature: "lcm(number, number)", Description: "The least common multiple of two integers or numerics.",
			Example: "lcm(12, 18)", Answer: "36", Bind: bindCommonFactor(true)},
		Function{Name: "div", Signature: "div(number, number)", Description: "Divides and drops the fraction, giving a numeric.",
			Example: "div(9, 4)", Answer: "2", Bind: bindDiv})
	registerFamily(mathCategory,
		Function{Name: "factorial", Signature: "factorial(integer)", Description: "The product of the integers from 1 to n, as a numeric.",
			Example: "factorial(5)", Answer: "120", Bind: fixed(map1(column.TypeInt64, numeric, factorial).costly())},
		Function{Name: "scale", Signature: "scale(numeric)", Description: "How many digits the number shows after its point.",
			Example: "scale(8.4100)", Answer: "4", Bind: fixed(scaleOf(func(s string) string { return s }))},
		Function{Name: "min_scale", Signature: "min_scale(numeric)", Description: "How many digits the number needs after its point.",
			Example: "min_scale(8.4100)", Answer: "2", Bind: fixed(scaleOf(column.NumericKey))},
		Function{Name: "trim_scale", Signature: "trim_scale(numeric)", Description: "The number without the zeros that end its fraction.",
			Example: "trim_scale(8.4100)", Answer: "8.41",
			Bind: fixed(map1(numeric, numeric, func(s string) (string, error) { return column.NumericKey(s), nil }))})
}

func bindCommonFactor(multiple bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if !accepts(args, column.TypeNumeric, column.TypeNumeric) {
			return nil, nil
		}
		x, y, _ := operandTypes(env, args[0], args[1])
		if !x.IsInteger() || !y.IsInteger() {
			t := column.TypeNumeric
			return map2(t, t, t, func(a, b string) (string, error) { return commonFactor(a, b, multiple), nil }).costly(), nil
		}
		t := integerType(min(max(sizeOf(x)<<flag(x.IsUnsigned()), sizeOf(y)<<flag(y.IsUnsigned()), 4), 8), true)
		limits := typeSpan(t)
		return map2(t, t, t, func(a, b int64) (int64, error) {
			p, q := magnitudeOf(a), magnitudeOf(b)
			factor := kernel.GCD(p, q)
			result, ok := column.WideOfUint(factor), true
			if multiple && factor != 0 {
				result, ok = column.WideOfUint(p / factor).Mul(column.WideOfUint(q))
			}
			if !ok || !limits.holds(result) {
				return 0, outOfRange(t)
			}
			return int64(result.Lo), nil
		}).costly(), nil
	}
}

func magnitudeOf(x int64) uint64 { return uint64(max(x, -x)) }

func commonFactor(a, b string, multiple bool) string {
	var x, y, z decimal
	column.DecodeNumeric(&x, a)
	column.DecodeNumeric(&y, b)
	if x.Form != apd.Finite || y.Form != apd.Finite {
		return column.EncodeNumeric(&decimal{Form: apd.NaN})
	}
	z.Exponent = min(x.Exponent, y.Exponent)
	shiftLeft(&x.Coeff, int(x.Exponent-z.Exponent))
	shiftLeft(&y.Coeff, int(y.Exponent-z.Exponent))
	if z.Coeff.GCD(nil, nil, &x.Coeff, &y.Coeff); multiple && !z.IsZero() {
		z.Coeff.Mul(x.Coeff.Quo(&x.Coeff, &z.Coeff), &y.Coeff)
	}
	return column.EncodeNumeric(&z)
}

// bindDiv takes an integer for a Decimal, so that the result is a numeric.
func bindDiv(env *Env, args []Arg) (*Call, error) {
	args = slices.Clone(args)
	if len(args) == 2 && args[0].Type.IsInteger() && !typedByClickHouse(env, args[0].Type) {
		args[0] = Arg{Type: typeDigits(args[0].Type).decimalType()}
	}
	return arithmetic{op: opQuotient}.bind(env, args)
}

// maxFactorial is the last whose digits fit a Numeric.
const maxFactorial = 32177

func factorial(n int64) (string, error) {
	switch {
	case n < 0:
		return "", sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > maxFactorial:
		return "", numericOverflow()
	}
	var d decimal
	d.Coeff.SetMathBigInt(new(big.Int).MulRange(1, n))
	return column.EncodeNumeric(&d), nil
}

// scaleOf gives the scale of a form of each Numeric, and NULL for one that is not finite.
func scaleOf(form func(string) string) *Call {
	const none = math.MinInt64
	return map1(column.TypeNumeric, column.TypeInt32, func(s string) (int64, error) {
		if _, scale, ok := column.SplitNumeric(form(s)); ok {
			return int64(scale), nil
		}
		var d decimal
		if column.DecodeNumeric(&d, form(s)); d.Form != apd.Finite {
			return none, nil
		}
		return int64(-d.Exponent), nil
	}).nullIf(none)
}
