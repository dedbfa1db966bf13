package fn_test

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
)

var numericCalls = []string{"a / b", "a / b + a / 7", "round(b::numeric / c, 2)", "(a / b * c)::float8"}

// overPrices binds text over a price, a, and two quantities, b and c.
func overPrices(t testing.TB, text string) func() {
	r := rand.New(rand.NewPCG(1, 2))
	b := exprtest.Binder{Batch: column.Batch{Len: column.BlockRows}}
	for i, typ := range []*column.Type{column.DecimalType(12, 2), column.TypeInt32, column.TypeInt32} {
		b.Batch.Cols = append(b.Batch.Cols, packedTimes(r, typ, column.BlockRows, 1, 1, []uint32{1e7, 1e3, 1e3}[i]))
	}
	e, err := b.Bind(text)
	if err != nil {
		t.Fatal(err)
	}
	evaluator := expr.NewEvaluator(e)
	return func() {
		if _, err := evaluator.Eval(&b.Batch); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNumericsAllocateByTheBatch(t *testing.T) {
	for _, text := range numericCalls {
		if allocations := testing.AllocsPerRun(3, overPrices(t, text)); allocations > 50 {
			t.Errorf("%s allocates %v times for a batch", text, allocations)
		}
	}
}

func BenchmarkNumerics(b *testing.B) {
	for _, text := range numericCalls {
		b.Run(text, func(b *testing.B) {
			run := overPrices(b, text)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*column.BlockRows), "ns/row")
		})
	}
}
