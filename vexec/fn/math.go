package fn

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// realFunction is a function of one real number.
type realFunction struct {
	apply func(float64) float64
	// check gives PostgreSQL's error for a result that is zero, infinite or NaN, if it has one. A zero for a zero has none.
	check func(x, result float64) error
	// numeric, if set, is used for a numeric argument.
	numeric numericFunction
	// applyAll, if set, is a faster apply.
	applyAll func(dst, src []float64)
}

var (
	naturalLog = realFunction{apply: ln, check: checkLogarithm, numeric: numericLn}
	commonLog  = realFunction{apply: log10, check: checkLogarithm, numeric: numericLog10}
)

// describedReal has an example's argument and answer.
type describedReal struct {
	name, description, argument, answer string
	realFunction
}

func registerReal(functions []describedReal) {
	for _, f := range functions {
		registerFamily(mathCategory, Function{Name: f.name, Signature: f.name + "(number)", Description: f.description,
			Example: f.name + "(" + f.argument + ")", Answer: f.answer, Bind: f.bind})
	}
}

func init() {
	registerReal([]describedReal{
		{"sqrt", "The square root.", "9", "3", realFunction{math.Sqrt, checkRoot, numericSqrt, kernel.Sqrt}},
		{"cbrt", "The cube root.", "27", "3", realFunction{apply: math.Cbrt}},
		{"exp", "e to the power of x.", "0", "1", realFunction{apply: math.Exp, check: checkSize, numeric: numericExp}},
		{"exp2", "2 to the power of x.", "3", "8", realFunction{apply: math.Exp2}},
		{"exp10", "10 to the power of x.", "3", "1000", realFunction{apply: func(x float64) float64 { return pow(10, x) }}},
		{"ln", "The natural logarithm.", "1", "0", naturalLog},
		{"log10", "The logarithm to base 10.", "1000", "3", commonLog},
		{"log2", "The logarithm to base 2.", "8", "3", realFunction{apply: math.Log2}},
		{"sin", "The sine of an angle in radians.", "0", "0", realFunction{apply: math.Sin, check: checkDomain}},
		{"cos", "The cosine of an angle in radians.", "0", "1", realFunction{apply: math.Cos, check: checkDomain}},
		{"tan", "The tangent of an angle in radians.", "0", "0", realFunction{apply: math.Tan, check: checkDomain}},
		{"asin", "The inverse sine, in radians.", "0", "0", realFunction{apply: math.Asin, check: checkDomain}},
		{"acos", "The inverse cosine, in radians.", "1", "0", realFunction{apply: math.Acos, check: checkDomain}},
		{"atan", "The inverse tangent, in radians.", "0", "0", realFunction{apply: math.Atan}},
		{"degrees", "Radians as degrees.", "pi()", "180", realFunction{apply: func(x float64) float64 { return x / radiansPerDegree }, check: checkScaled}},
		{"radians", "Degrees as radians.", "180", "3.141592653589793", realFunction{apply: func(x float64) float64 { return x * radiansPerDegree }, check: checkScaled}},
	})
	for _, f := range []struct {
		name, what, answer string
		test               func(float64) bool
	}{
		{"isNaN", "NaN", "0", math.IsNaN},
		{"isInfinite", "infinite", "0", func(x float64) bool { return math.IsInf(x, 0) }},
	} {
		registerFamily(arithmeticCategory, Function{Name: f.name, Signature: f.name + "(number)", Description: "1 if the number is " + f.what + ", else 0.",
			Example: f.name + "(1)", Answer: f.answer, Bind: fixed(test1(column.TypeFloat64, f.test).asUInt8())})
	}
	registerFamily(arithmeticCategory, Function{Name: "isFinite", Signature: "isFinite(number, date, time or interval)",
		Description: "1 if the number is neither infinite nor NaN, else 0. Of a date, time or interval, a boolean.",
		Example:     "isFinite(1)", Answer: "1", Bind: bindIsFinite(fixed(test1(column.TypeFloat64, isFinite).asUInt8()))})
	registerFamily(mathCategory,
		Function{Name: "log", Signature: "log([base,] number)",
			Description: "The logarithm to the given base, else to 10 or, in the clickhouse dialect, to e.",
			Example:     "log(100)", Answer: "2", Bind: bindLog},
		Function{Name: "^", Aliases: []string{"pow", "power"}, Signature: "x ^ y, or power(x, y)",
			Description: "x to the power of y.", Example: "2 ^ 10", Answer: "1024", Bind: bindPower},
		Function{Name: "atan2", Signature: "atan2(y, x)", Description: "The angle of the point (x, y), in radians.",
			Example: "atan2(0, 1)", Answer: "0",
			Bind: fixed(map2(column.TypeFloat64, column.TypeFloat64, column.TypeFloat64,
				func(y, x float64) (float64, error) { return math.Atan2(y, x), nil }).costly())},
		Function{Name: "pi", Signature: "pi()", Description: "The ratio of a circle's circumference to its diameter.",
			Example: "pi()", Answer: "3.141592653589793", Bind: fixed(constantCall(column.ConstFloat(column.TypeFloat64, math.Pi)))})
	registerFamily(arithmeticCategory, Function{Name: "unaryPlus", Signature: "+number", Description: "The number itself.", Example: "unaryPlus(1)", Answer: "1",
		Bind: func(_ *Env, args []Arg) (*Call, error) {
			if t := soleNumber(args); t != nil {
				return relabel(t, t), nil
			}
			return nil, nil
		}})
}

const radiansPerDegree = math.Pi / 180

// wantsNumeric reports whether PostgreSQL would pick a function's numeric form.
func wantsNumeric(env *Env, args []Arg) bool {
	return !env.ClickHouse &&
		(hasKind(args, column.Numeric) || hasKind(args, column.Decimal)) &&
		!slices.ContainsFunc(args, func(a Arg) bool { return a.Type.IsFloat() || a.Type.IsUnsigned() })
}

func (f realFunction) bind(env *Env, args []Arg) (*Call, error) {
	t := column.TypeFloat64
	if !accepts(args, t) {
		return nil, nil
	}
	if f.numeric != nil && wantsNumeric(env, args) {
		return map1(column.TypeNumeric, column.TypeNumeric, func(x string) (string, error) {
			return f.numeric.apply(func(x, _ float64) (float64, error) { return f.checked(x) }, x, "")
		}).costly(), nil
	}
	strict := !env.ClickHouse && f.check != nil
	call := mapSlice(t, t, func(dst, src []float64) error {
		if f.applyAll != nil {
			f.applyAll(dst, src)
		} else {
			for i, x := range src {
				dst[i] = f.apply(x)
			}
		}
		if strict {
			return f.checkAll(src, dst)
		}
		return nil
	})
	call.Costly = f.applyAll == nil
	return call, nil
}

func (f realFunction) checkAll(xs, results []float64) error {
	if notFinite, vanished := kernel.OutOfRange(results, xs, xs); !notFinite && !vanished {
		return nil
	}
	for i, result := range results {
		if err := f.checkOne(xs[i], result); err != nil {
			return err
		}
	}
	return nil
}

func (f realFunction) checkOne(x, result float64) error {
	if result == 0 || !isFinite(result) {
		return f.check(x, result)
	}
	return nil
}

func (f realFunction) checked(x float64) (float64, error) {
	result := f.apply(x)
	return result, f.checkOne(x, result)
}

func checkRoot(x, _ float64) error {
	if x < 0 {
		return sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	}
	return nil
}

func checkLogarithm(x, _ float64) error {
	switch {
	case x == 0:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	case x < 0:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	}
	return nil
}

func checkSize(x, result float64) error {
	if isFinite(x) {
		return floatOutOfRange(result)
	}
	return nil
}

func checkScaled(x, result float64) error {
	if x == 0 {
		return nil
	}
	return checkSize(x, result)
}

func checkDomain(x, result float64) error {
	if math.IsNaN(result) && !math.IsNaN(x) {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
	}
	return nil
}

// log10 is exact at powers of ten, where rounding would leave log10(1000) short of 3.
func log10(x float64) float64 {
	result := math.Log(x) * math.Log10E
	if whole := math.RoundToEven(result); math.Abs(result-whole) < 1e-6 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func checkedPow(x, y float64) (float64, error) {
	switch result := pow(x, y); {
	case result != 0 && isFinite(result):
		return result, nil
	case x == 0 && y < 0:
		return 0, sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	case x < 0 && y != math.Trunc(y) && !math.IsNaN(y):
		return 0, errComplexPower
	case x != 0 && isFinite(x) && isFinite(y):
		return 0, floatOutOfRange(result)
	default:
		return result, nil
	}
}

var errComplexPower = sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")

func bindPower(env *Env, args []Arg) (*Call, error) {
	t := column.TypeFloat64
	switch {
	case !accepts(args, t, t):
		return nil, nil
	case wantsNumeric(env, args):
		return numericFunction(numericPower).call(checkedPow), nil
	case env.ClickHouse:
		return map2(t, t, t, func(x, y float64) (float64, error) { return pow(x, y), nil }).costly(), nil
	}
	return map2(t, t, t, checkedPow).costly(), nil
}

func bindLog(env *Env, args []Arg) (*Call, error) {
	switch {
	case accepts(args, column.TypeNumeric, column.TypeNumeric):
		return numericFunction(numericLog).call(func(base, x float64) (float64, error) {
			return math.Log(x) / math.Log(base), cmp.Or(checkLogarithm(base, 0), checkLogarithm(x, 0))
		}), nil
	case env.ClickHouse:
		return naturalLog.bind(env, args)
	}
	return commonLog.bind(env, args)
}
