package expr_test

import (
	"context"
	"errors"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec/expr"
)

var swellingForms = []string{
	"arraySum(range(a + 3))", "length(repeat(c, b + 3)) > 2", "length(repeat(d, 300))",
	"case when a > 0 then length(arrayWithConstant(a, d)) else b end", "length(space(b + 3))::text",
}

func TestPiecesGiveWhatRowsDo(t *testing.T) {
	for seed := range effort.Choose[uint64](5, 20) {
		g := newGenerator(seed)
		for _, text := range swellingForms {
			e := bind(t, text, g.batch(1))
			ev := expr.NewEvaluator(e)
			for range 2 {
				b := g.batch(1 + g.IntN(700))
				got, err := ev.Eval(b)
				if err != nil {
					t.Fatalf("seed %d, %s: %v", seed, text, err)
				}
				for row := range b.Len {
					want, err := interpret(e, b, row)
					if err != nil || got.IsNull(row) != want.IsNull(0) || !want.IsNull(0) && column.CompareRows(got, row, want, 0) != 0 {
						t.Fatalf("seed %d, %s: row %d differs, %v", seed, text, row, err)
					}
				}
			}
		}
	}
}

// fuse is a context that is cancelled once it has been asked some times.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	if f.left--; f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestSwellingStopsWithinABatch(t *testing.T) {
	a := new(column.Vector)
	for i := range a.MakeInts(column.TypeInt32, column.BlockRows) {
		a.Ints[i] = int64(i % 10)
	}
	b := &column.Batch{Cols: []*column.Vector{a}, Len: a.Len}
	for _, text := range []string{"arraySum(range(a))", "length(repeat('x', a))::text", "arraySum(x -> length(range(x)), range(3 + a))"} {
		ev := expr.NewEvaluator(bind(t, text, b))
		ev.Heed(&fuse{t.Context(), 3})
		if _, err := ev.Eval(b); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
