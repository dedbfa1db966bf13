package expr_test

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

// Each batch repeats half of the one before, until the memo is full and past that.
func TestNumericsOfRisingIntegers(t *testing.T) {
	const rows = 50_000
	a := new(column.Vector)
	a.MakeInts(column.TypeInt32, rows)
	b := &column.Batch{Cols: []*column.Vector{a}, Len: rows}
	ev := expr.NewEvaluator(bind(t, "floor(a / 8.0)::int4", b))
	for first := int64(-rows); first < 3*rows; first += rows / 2 {
		for i := range a.Ints {
			a.Ints[i] = first + int64(i)
		}
		got, err := ev.Eval(b)
		if err != nil {
			t.Fatal(err)
		}
		for i, x := range a.Ints {
			if got.Int(i) != x>>3 {
				t.Fatalf("floor(%d / 8.0) is %d", x, got.Int(i))
			}
		}
	}
}
