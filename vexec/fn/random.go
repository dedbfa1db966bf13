package fn

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	float := column.TypeFloat64
	registerFamily(randomCategory,
		Function{Name: "randConstant", Signature: "randConstant([anything])", Description: "A random UInt32 that is the same for all rows.",
			Example: "randConstant() >= 0", Answer: "t", Bind: randomly(func() *Call { return stable(column.ConstInt(column.TypeUInt32, int64(rand.Uint32()))) })},
		randomText("randomString", "bytes", appendRandomBytes),
		randomText("randomPrintableASCII", "printable ASCII characters", appendRandomRunes(' ', '~')),
		randomText("randomStringUTF8", "Unicode characters", appendRandomRunes(1, utf8.MaxRune)),
		Function{Name: "randomFixedString", Signature: "randomFixedString(length)", Description: "A FixedString of random bytes.",
			Example: "toTypeName(randomFixedString(3))", Answer: "FixedString(3)", Bind: bindRandomFixedString})

	for _, d := range []distribution{
		{"randUniform", "least, greatest", "uniform", "1, 2", float, "least <= greatest",
			func(a, b float64) bool { return a <= b }, func(a, b float64) float64 { return a + rand.Float64()*(b-a) }},
		{"randNormal", "mean, deviation", "normal", "100, 1", float, "deviation >= 0",
			func(_, b float64) bool { return b >= 0 }, func(a, b float64) float64 { return a + b*rand.NormFloat64() }},
		{"randLogNormal", "mean, deviation", "log-normal", "0, 1", float, "deviation >= 0",
			func(_, b float64) bool { return b >= 0 }, func(a, b float64) float64 { return math.Exp(a + b*rand.NormFloat64()) }},
		{"randExponential", "rate", "exponential", "2", float, "rate > 0",
			func(a, _ float64) bool { return a > 0 }, func(a, _ float64) float64 { return rand.ExpFloat64() / a }},
		{"randChiSquared", "freedom", "chi-squared", "3", float, "freedom > 0",
			func(a, _ float64) bool { return a > 0 }, func(a, _ float64) float64 { return 2 * drawGamma(a/2) }},
		{"randStudentT", "freedom", "Student's t", "3", float, "freedom > 0",
			func(a, _ float64) bool { return a > 0 }, func(a, _ float64) float64 { return rand.NormFloat64() / math.Sqrt(2*drawGamma(a/2)/a) }},
		{"randFisherF", "freedom, freedom", "F", "3, 4", float, "freedom > 0",
			func(a, b float64) bool { return a > 0 && b > 0 }, func(a, b float64) float64 { return drawGamma(a/2) / a / (drawGamma(b/2) / b) }},
		{"randBernoulli", "probability", "Bernoulli", "0.5", column.TypeUInt8, "0 <= probability <= 1",
			func(a, _ float64) bool { return a >= 0 && a <= 1 }, func(a, _ float64) float64 { return drawBinomial(1, a) }},
		{"randBinomial", "trials, probability", "binomial", "10, 0.5", column.TypeUInt64, "whole trials >= 0, and 0 <= probability <= 1",
			func(a, b float64) bool { return a >= 0 && a == math.Trunc(a) && b >= 0 && b <= 1 }, drawBinomial},
		{"randNegativeBinomial", "successes, probability", "negative binomial", "10, 0.5", column.TypeUInt64, "successes > 0, and 0 < probability <= 1",
			func(a, b float64) bool { return a > 0 && b > 0 && b <= 1 }, func(a, b float64) float64 { return drawPoisson(drawGamma(a) * (1 - b) / b) }},
		{"randPoisson", "mean", "Poisson", "10", column.TypeUInt64, "mean >= 0",
			func(a, _ float64) bool { return a >= 0 }, func(a, _ float64) float64 { return drawPoisson(a) }},
	} {
		registerFamily(randomCategory, Function{Name: d.name, Signature: d.name + "(" + d.parameters + ")",
			Description: "A random " + d.result.String() + " from the " + d.law + " distribution.",
			Example:     "isNull(" + d.name + "(" + d.example + "))", Answer: "f", Bind: d.bind})
	}
	registerFamily(randomCategory,
		Function{Name: "random", Aliases: []string{"randCanonical"}, Signature: "random()", Description: "A random double precision from 0 up to 1.",
			Example: "random() < 1", Answer: "t", Bind: randomly(func() *Call { return volatile(column.TypeFloat64, rand.Float64) })},
		Function{Name: "rand", Aliases: []string{"rand32"}, Signature: "rand([anything])", Description: "A random UInt32.",
			Example: "rand() >= 0", Answer: "t", Bind: randomly(func() *Call { return randomWords(column.TypeUInt32) })},
		Function{Name: "rand64", Signature: "rand64([anything])", Description: "A random UInt64.",
			Example: "rand64() >= 0", Answer: "t", Bind: randomly(func() *Call { return randomWords(column.TypeUInt64) })})
}

// randomly allows the argument with which ClickHouse keeps two calls apart.
func randomly(build func() *Call) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) > 1 {
			return nil, nil
		}
		return build().ignoring(args...).handlingNulls(), nil
	}
}

func appendRandomBytes(text []byte, n int) []byte {
	end := len(text) + n
	for len(text) < end {
		text = binary.LittleEndian.AppendUint64(text, rand.Uint64())
	}
	return text[:end]
}

func appendRandomRunes(least, greatest rune) func([]byte, int) []byte {
	return func(text []byte, n int) []byte {
		for n > 0 {
			if r := least + rand.Int32N(greatest-least+1); utf8.ValidRune(r) {
				text, n = utf8.AppendRune(text, r), n-1
			}
		}
		return text
	}
}

func writingRandom(result *column.Type, draw func([]byte, int) []byte) *Call {
	return writeAs(result, func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		n := args[0].Ints[row]
		if n < 0 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the length must not be negative")
		}
		if err := checkRoom(text, n, utf8.UTFMax); err != nil {
			return nil, err
		}
		return draw(text, int(n)), nil
	}, column.TypeInt64).asVolatile()
}

func randomText(name, of string, draw func([]byte, int) []byte) Function {
	return Function{Name: name, Signature: name + "(length[, anything])", Description: "So many random " + of + ".", Example: name + "(3) <> ''", Answer: "t",
		Bind: func(_ *Env, args []Arg) (*Call, error) {
			if len(args) == 0 || len(args) > 2 || !accepts(args[:1], column.TypeInt64) {
				return nil, nil
			}
			return writingRandom(column.TypeString, draw).ignoring(args[1:]...), nil
		}}
}

func bindRandomFixedString(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 1 {
		return nil, nil
	}
	length, err := constantSize(args[0], "length", 1, maxFixedString)
	if err != nil {
		return nil, err
	}
	return writingRandom(&column.Type{Kind: column.FixedString, Length: length}, appendRandomBytes), nil
}

// distribution has one or two parameters, which must be finite and meet a rule.
type distribution struct {
	name, parameters, law, example string
	result                         *column.Type
	rule                           string
	allows                         func(a, b float64) bool
	draw                           func(a, b float64) float64
}

func (d distribution) bind(_ *Env, args []Arg) (*Call, error) {
	count := strings.Count(d.parameters, ",") + 1
	types := slices.Repeat([]*column.Type{column.TypeFloat64}, count)
	if len(args) < count || len(args) > count+1 || !accepts(args[:count], types...) {
		return nil, nil
	}
	call := mapRows(column.TypeFloat64, func(args []*column.Vector, row int) (float64, error) {
		a, b := args[0].Floats[row], args[count-1].Floats[row]
		if !isFinite(a) || !isFinite(b) || !d.allows(a, b) {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s needs finite parameters with %s", d.name, d.rule)
		}
		return d.draw(a, b), nil
	}, types...)
	if !d.result.IsFloat() {
		call = call.then(floatToExact(column.TypeFloat64, d.result, true))
	}
	return call.ignoring(args[count:]...).asVolatile(), nil
}

// drawGamma is Marsaglia and Tsang's method.
func drawGamma(shape float64) float64 {
	if shape < 1 {
		return drawGamma(shape+1) * math.Pow(1-rand.Float64(), 1/shape)
	}
	d := shape - 1.0/3
	for {
		x := rand.NormFloat64()
		root := 1 + x/(3*math.Sqrt(d))
		if v := root * root * root; v > 0 && -rand.ExpFloat64() < x*x/2+d*(1-v+math.Log(v)) {
			return d * v
		}
	}
}

// fewTrials is as many as are cheaper to draw one by one.
const fewTrials = 16

// drawBinomial halves the trials at each step, by drawing the median of their uniform numbers.
func drawBinomial(trials, p float64) (successes float64) {
	for trials > fewTrials {
		rank := math.Floor(trials/2) + 1
		below, above := drawGamma(rank), drawGamma(trials+1-rank)
		if median := below / (below + above); median >= p {
			trials, p = rank-1, p/median
		} else {
			successes, trials, p = successes+rank, trials-rank, (p-median)/(1-median)
		}
	}
	for range int(trials) {
		successes += float64(flag(rand.Float64() < p))
	}
	return successes
}

// drawPoisson counts arrivals before the time mean, and leaps over most of them by drawing the time of a late one.
func drawPoisson(mean float64) (arrivals float64) {
	for mean > fewTrials {
		if mean >= 1<<64 { // which fits no result
			return mean
		}
		leap := math.Floor(mean * 7 / 8)
		at := drawGamma(leap)
		if at >= mean {
			return arrivals + drawBinomial(leap-1, mean/at)
		}
		arrivals, mean = arrivals+leap, mean-at
	}
	for at := rand.ExpFloat64(); at < mean; at += rand.ExpFloat64() {
		arrivals++
	}
	return arrivals
}

func randomWords(t *column.Type) *Call {
	return newCall(t, func() Kernel {
		source, mask := rand.NewPCG(rand.Uint64(), rand.Uint64()), wordMask(t)
		return func(dst *column.Vector, _ []*column.Vector, rows int) error {
			out := dst.MakeInts(t, rows)
			for i := range out {
				out[i] = int64(source.Uint64() & mask)
			}
			return nil
		}
	}).asVolatile()
}
