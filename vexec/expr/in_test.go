package expr_test

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/vexec/expr"
)

func TestInMatchesASearch(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 3))
		v := columntest.Vector(r, columntest.Types[r.IntN(len(columntest.Types))], 100)
		e := &expr.In{Value: &expr.Column{Of: v.Type}, Set: v.Slice(0, 1+r.IntN(80))}
		b := &column.Batch{Cols: []*column.Vector{v}, Len: v.Len}
		want, _ := interpretAll(e, b)
		got, err := expr.NewEvaluator(e).Eval(b)
		if err == nil {
			err = columntest.Diff(got, want)
		}
		if err != nil {
			t.Fatalf("seed %d, %s: %v", seed, v.Type, err)
		}
	}
}

func TestNullIsNotInTheEmptySet(t *testing.T) {
	e := &expr.In{Value: &expr.Const{Value: column.ConstNull(column.TypeInt64)}, Set: &column.Vector{Type: column.TypeInt64}}
	if v := expr.Fold(e).(*expr.Const).Value; v.IsNull(0) || v.Int(0) != 0 {
		t.Errorf("got %+v, want false", v)
	}
}
