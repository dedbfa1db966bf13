package fn

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestDistributionsHaveTheirMoments(t *testing.T) {
	const draws = 20000
	for _, c := range []struct {
		name           string
		parameters     []float64
		mean, variance float64
	}{
		{"randUniform", []float64{2, 8}, 5, 3},
		{"randNormal", []float64{10, 3}, 10, 9},
		{"randExponential", []float64{4}, 0.25, 1.0 / 16},
		{"randChiSquared", []float64{1}, 1, 2},
		{"randStudentT", []float64{12}, 0, 1.2},
		{"randFisherF", []float64{10, 30}, 30.0 / 28, 0.3356},
		{"randBernoulli", []float64{0.25}, 0.25, 0.1875},
		{"randBinomial", []float64{1e9, 0.25}, 2.5e8, 1.875e8},
		{"randBinomial", []float64{40, 0.5}, 20, 10},
		{"randNegativeBinomial", []float64{10, 0.25}, 30, 120},
		{"randPoisson", []float64{20}, 20, 20},
		{"randPoisson", []float64{1e7}, 1e7, 1e7},
	} {
		var args []Arg
		var inputs []*column.Vector
		for _, p := range c.parameters {
			v := new(column.Vector)
			v.MakeConst(column.ConstFloat(column.TypeFloat64, p), 0, draws)
			args, inputs = append(args, Arg{Type: v.Type}), append(inputs, v)
		}
		call, err := Resolve(new(Env), c.name, args)
		if err != nil {
			t.Fatal(err)
		}
		if !call.Result.IsFloat() {
			call = call.then(exactToFloat(call.Result))
		}
		var out column.Vector
		if err := call.NewKernel()(&out, inputs, draws); err != nil {
			t.Fatal(err)
		}
		var offset, variance float64
		for _, x := range out.Floats[:draws] {
			offset, variance = offset+(x-c.mean)/draws, variance+(x-c.mean)*(x-c.mean)/draws
		}
		// The draws have no seed, so the bounds lie seven standard errors out, or more.
		if math.Abs(offset) > 7*math.Sqrt(c.variance/draws) || math.Abs(variance/c.variance-1) > 0.25 {
			t.Errorf("%s%v has mean %g and variance %g, want %g and %g", c.name, c.parameters, c.mean+offset, variance, c.mean, c.variance)
		}
	}
}

func TestPlacesAgreeWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		// Thousandths lie near a half, and 64ths on it.
		x, places := float64(r.Int64N(1<<r.IntN(36)))/[]float64{1000, 64}[r.IntN(2)], r.IntN(5)
		if got, want := string(appendPlaces(nil, x, places)), new(big.Rat).SetFloat64(x).FloatString(places); got != want {
			t.Fatalf("%v to %d places is %s, want %s", x, places, got, want)
		}
	}
}

func FuzzLenientReaders(f *testing.F) {
	for _, s := range []string{"", "-", "+7", "-9223372036854775808", "18446744073709551616", "1_0", "1.e+3", ".e1", "1.5 KiB", "1h 30min"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := strconv.ParseInt(s, 10, 64)
		if got, failed := readIntegerWithin(s, 1<<63, math.MaxInt64); failed != (err != nil) || !failed && got != want {
			t.Errorf("%q reads as %d, failed: %t", s, got, failed)
		}
		x, err := strconv.ParseFloat(s, 64)
		if plain := strings.Trim(s, "0123456789+-.eE") == ""; isNumeral(s) != (plain && (err == nil || math.IsInf(x, 0))) {
			t.Errorf("isNumeral(%q) is %t", s, isNumeral(s))
		}
		if _, ok := readableSize(s); ok && !strings.HasSuffix(strings.ToUpper(s), "B") {
			t.Errorf("%q is a size without a unit", s)
		}
		if seconds, err := readTimeDelta(s); err == nil && !(seconds >= 0) {
			t.Errorf("%q lasts %v seconds", s, seconds)
		}
	})
}
