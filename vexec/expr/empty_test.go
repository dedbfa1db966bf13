package expr_test

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// A merge computes keys over a part whose rows have all been deleted.
func TestNoRowsGiveNoRows(t *testing.T) {
	e, err := expr.Apply(new(fn.Env), "%", &expr.Column{Of: column.TypeInt64}, &expr.Const{Value: column.ConstInt(column.TypeInt64, 2)})
	if err != nil {
		t.Fatal(err)
	}
	got, err := expr.NewEvaluator(e).Eval(column.NewBatch([]*column.Type{column.TypeInt64}))
	if err != nil || got.Len != 0 || !got.Type.Same(e.Type()) {
		t.Errorf("got %+v, error %v", got, err)
	}
}
