package fn

import (
	"math"
	"math/big"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerReal([]describedReal{
		{"log1p", "The natural logarithm of 1 + x, accurate for a small x.", "0", "0", realFunction{apply: math.Log1p}},
		{"erf", "The error function.", "0", "0", realFunction{apply: math.Erf}},
		{"erfc", "1 - erf(x), accurate for a large x.", "0", "1", realFunction{apply: math.Erfc}},
		{"tgamma", "The gamma function.", "5", "24", realFunction{apply: math.Gamma}},
		{"lgamma", "The logarithm of the size of the gamma function.", "1", "0", realFunction{apply: func(x float64) float64 { y, _ := math.Lgamma(x); return y }}},
		{"sigmoid", "The logistic function, 1 / (1 + exp(-x)).", "0", "0.5", realFunction{apply: func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }}},
	})
	float := column.TypeFloat64
	registerFamily(mathCategory,
		Function{Name: "e", Signature: "e()", Description: "The base of the natural logarithm.",
			Example: "e()", Answer: "2.718281828459045", Bind: fixed(constantCall(column.ConstFloat(float, math.E)))},
		Function{Name: "hypot", Signature: "hypot(x, y)", Description: "The distance of the point (x, y) from the origin.", Example: "hypot(3, 4)", Answer: "5",
			Bind: fixed(map2(float, float, float, func(x, y float64) (float64, error) { return math.Hypot(x, y), nil }))},
		Function{Name: "intExp2", Signature: "intExp2(integer)", Description: "2 to a power, as a UInt64.", Example: "intExp2(10)", Answer: "1024", Bind: fixed(wholePowers(2))},
		Function{Name: "intExp10", Signature: "intExp10(integer)", Description: "10 to a power, as a UInt64.", Example: "intExp10(3)", Answer: "1000", Bind: fixed(wholePowers(10))},
		Function{Name: "isPrime", Aliases: []string{"isProbablePrime"}, Signature: "isPrime(integer)", Description: "1 if the number is prime, else 0.",
			Example: "isPrime(97)", Answer: "1", Bind: bindIsPrime},
		Function{Name: "proportionsZTest", Signature: "proportionsZTest(successes, successes, trials, trials, confidence, 'pooled' or 'unpooled')",
			Description: "Tests whether two proportions are equal. It gives the z statistic, the p-value, and the confidence interval of their difference.",
			Example:     "tupleElement(proportionsZTest(10, 10, 100, 100, 0.95, 'pooled'), 'p_value')", Answer: "1", Bind: bindProportionsTest})
}

// wholePowers gives 0 for a negative exponent.
func wholePowers(base uint64) *Call {
	powers := []uint64{1}
	for last := uint64(1); last <= math.MaxUint64/base; powers = append(powers, last) {
		last *= base
	}
	return map1(column.TypeInt64, column.TypeUInt64, func(n int64) (int64, error) {
		switch {
		case n < 0:
			return 0, nil
		case n >= int64(len(powers)):
			return 0, outOfRange(column.TypeUInt64)
		}
		return int64(powers[n]), nil
	})
}

func bindIsPrime(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 1 || !isWord(args[0]) {
		return nil, nil
	}
	return test1(column.TypeUInt64, func(x int64) bool {
		const maxTrial = 1 << 10
		n := uint64(x)
		for d := uint64(2); d*d <= n; d += 1 + d&1 {
			if n%d == 0 {
				return false
			}
			if d > maxTrial {
				return new(big.Int).SetUint64(n).ProbablyPrime(0) // which is certain below 2^64
			}
		}
		return n > 1
	}).costly().asUInt8(), nil
}

func bindProportionsTest(_ *Env, args []Arg) (*Call, error) {
	float := column.TypeFloat64
	types := []*column.Type{float, float, float, float, float, column.TypeString}
	if !accepts(args, types...) {
		return nil, nil
	}
	result := column.TupleOf(float, float, float, float)
	for i, name := range []string{"z_statistic", "p_value", "confidence_interval_low", "confidence_interval_high"} {
		result.Fields[i].Name = name
	}
	return writeValues(result, func() rowWriter {
		var fields column.Vector
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			usage, confidence := args[5].Strings[row], args[4].Floats[row]
			if usage != "pooled" && usage != "unpooled" {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the last argument of proportionsZTest must be 'pooled' or 'unpooled'")
			}
			x, y, m, n := args[0].Floats[row], args[1].Floats[row], args[2].Floats[row], args[3].Floats[row]
			p, q := x/m, y/n
			difference, deviation := p-q, math.Sqrt(p*(1-p)/m+q*(1-q)/n)
			if !(x > 0 && y > 0 && x <= m && y <= n && confidence >= 0 && confidence <= 1) {
				difference = math.NaN()
			}
			z, margin := difference/deviation, math.Sqrt2*math.Erfinv(confidence)*deviation
			if both := (x + y) / (m + n); usage == "pooled" {
				z = difference / math.Sqrt(both*(1-both)*(1/m+1/n))
			}
			copy(fields.MakeFloats(float, 4), []float64{z, math.Erfc(math.Abs(z) / math.Sqrt2), difference - margin, difference + margin})
			return column.AppendCells(dst, &fields, 0, fields.Len), nil
		}
	}, types...), nil
}
