package fn

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

// PostgreSQL gives these functions' results about 16 significant digits, from
// an estimate of their size, and never a smaller scale than an argument has.
// The estimates here are the same, so that results print alike.

// numericFunction sets z to a function of finite x and, if it takes two, y.
type numericFunction func(z, x, y *decimal) error

func (f numericFunction) call(onFloats func(x, y float64) (float64, error)) *Call {
	t := column.TypeNumeric
	return map2(t, t, t, func(x, y string) (string, error) { return f.apply(onFloats, x, y) }).costly()
}

// apply leaves NaN and the infinities to onFloats.
func (f numericFunction) apply(onFloats func(x, y float64) (float64, error), a, b string) (string, error) {
	var x, y, z decimal
	column.DecodeNumeric(&x, a)
	column.DecodeNumeric(&y, b)
	if x.Form != apd.Finite || y.Form != apd.Finite {
		result, err := onFloats(roughly(&x), roughly(&y))
		return column.EncodeNumeric(decimalOfFloat(result, -1, 64)), err
	}
	if err := f(&z, &x, &y); err != nil {
		return "", err
	}
	return column.EncodeNumeric(&z), nil
}

func roughly(x *decimal) float64 {
	f, _ := x.Float64() // Beyond a float's range this is an infinity, which serves as an estimate.
	return f
}

// magnitude returns the power of ten of x's first digit.
func magnitude(x *decimal) int { return int(x.NumDigits()) + int(x.Exponent) - 1 }

// roughLn estimates the logarithm of |x|, which is not zero, whatever its size.
func roughLn(x *decimal) float64 {
	power := magnitude(x)
	var leading decimal
	leading.Abs(x).Exponent -= int32(power)
	return math.Log(roughly(&leading)) + float64(power)*math.Ln10
}

// lnMagnitude estimates the power of ten of the first digit of ln(x).
func lnMagnitude(x *decimal) int {
	if near := roughly(x); near < 0.9 || near > 1.1 {
		return int(math.Log10(math.Abs(roughLn(x))))
	}
	var excess decimal
	if _, err := apd.BaseContext.Sub(&excess, x, apd.New(1, 0)); err != nil || excess.IsZero() {
		return 0
	}
	return magnitude(&excess)
}

// resultScale returns the scale for a result whose first digit has about the given power of ten.
func resultScale(power int, args ...*decimal) int {
	scale := max(quotientDigits-power, 0)
	for _, arg := range args {
		scale = max(scale, -int(arg.Exponent))
	}
	return min(scale, maxQuotientScale)
}

// maxComputedDigits keeps one result from taking minutes.
const maxComputedDigits = 4000

// computeTo runs op with digits to spare, and rounds z to scale.
func computeTo(z *decimal, power, scale int, op func(*apd.Context) (apd.Condition, error)) error {
	const spare = 12
	digits := max(power+scale, 0) + spare
	if digits > maxComputedDigits {
		return numericOverflow()
	}
	if _, err := op(apd.BaseContext.WithPrecision(uint32(digits))); err != nil {
		return numericOverflow()
	}
	roundNumeric(z, scale, halfAway)
	return nil
}

func numericSqrt(z, x, _ *decimal) error {
	if err := checkRoot(float64(x.Sign()), 0); err != nil {
		return err
	}
	power := 2*numericOutline(x).weight + 1
	return computeTo(z, power, resultScale(power, x), func(c *apd.Context) (apd.Condition, error) { return c.Sqrt(z, x) })
}

// powerOfExp estimates the power of ten of e^x, held to a size that is safe as an int.
func powerOfExp(x float64) int { return int(min(max(x*math.Log10E, -1e6), 1e6)) }

// computeOrZero is computeTo for a result that may be too small to show.
func computeOrZero(z *decimal, power, scale int, op func(*apd.Context) (apd.Condition, error)) error {
	if power < -scale-2 {
		z.SetFinite(0, int32(-scale))
		return nil
	}
	return computeTo(z, power, scale, op)
}

func numericExp(z, x, _ *decimal) error {
	power := powerOfExp(roughly(x))
	return computeOrZero(z, power, resultScale(power, x), func(c *apd.Context) (apd.Condition, error) { return c.Exp(z, x) })
}

func numericLn(z, x, _ *decimal) error {
	if err := checkLogarithm(float64(x.Sign()), 0); err != nil {
		return err
	}
	power := lnMagnitude(x)
	return computeTo(z, power, resultScale(power, x), func(c *apd.Context) (apd.Condition, error) { return c.Ln(z, x) })
}

func numericLog10(z, x, _ *decimal) error { return numericLog(z, apd.New(10, 0), x) }

func numericLog(z, base, x *decimal) error {
	if err := checkLogarithm(float64(min(base.Sign(), x.Sign())), 0); err != nil {
		return err
	}
	if base.Cmp(apd.New(1, 0)) == 0 {
		return divisionByZero()
	}
	power := lnMagnitude(x) - lnMagnitude(base)
	return computeTo(z, power, resultScale(power, base, x), func(c *apd.Context) (apd.Condition, error) {
		var lnBase decimal
		steps := apd.MakeErrDecimal(c)
		steps.Quo(z, steps.Ln(z, x), steps.Ln(&lnBase, base))
		return steps.Flags, steps.Err()
	})
}

func numericPower(z, x, y *decimal) error {
	var whole, fraction decimal
	y.Modf(&whole, &fraction)
	switch {
	case x.IsZero() || y.IsZero():
		result, err := checkedPow(float64(x.Sign()), float64(y.Sign()))
		z.SetInt64(int64(result))
		roundNumeric(z, resultScale(0, x), halfAway)
		return err
	case x.Sign() < 0 && !fraction.IsZero():
		return errComplexPower
	}
	power := 0
	if ln := roughLn(x); ln != 0 {
		power = powerOfExp(roughly(y) * ln)
	}
	scale := resultScale(power, x, y)
	if fraction.IsZero() && math.Abs(roughly(y)) <= math.MaxInt32 {
		scale = resultScale(0, x)
	}
	return computeOrZero(z, power, scale, func(c *apd.Context) (apd.Condition, error) { return c.Pow(z, x, y) })
}
