package fn_test

import (
	"math"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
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
		var args []fn.Arg
		var inputs []*column.Vector
		for _, p := range c.parameters {
			v := new(column.Vector)
			v.MakeConst(column.ConstFloat(column.TypeFloat64, p), 0, draws)
			args, inputs = append(args, fn.Arg{Type: v.Type}), append(inputs, v)
		}
		call, err := fn.Resolve(new(fn.Env), c.name, args)
		if err != nil {
			t.Fatal(err)
		}
		var out column.Vector
		if err := call.NewKernel()(&out, inputs, draws); err != nil {
			t.Fatal(err)
		}
		var offset, variance float64
		for row := range draws {
			var x float64
			if call.Result.IsFloat() {
				x = out.Floats[row]
			} else {
				x = float64(out.Int(row))
			}
			offset, variance = offset+(x-c.mean)/draws, variance+(x-c.mean)*(x-c.mean)/draws
		}
		// The draws have no seed, so the bounds lie seven standard errors out, or more.
		if math.Abs(offset) > 7*math.Sqrt(c.variance/draws) || math.Abs(variance/c.variance-1) > 0.25 {
			t.Errorf("%s%v has mean %g and variance %g, want %g and %g", c.name, c.parameters, c.mean+offset, variance, c.mean, c.variance)
		}
	}
}
