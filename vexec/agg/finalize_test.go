package agg

import (
	"fmt"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func TestFinalizeAggregation(t *testing.T) {
	acc := sized(mustResolve(t, postgresEnv, "quantileState", []column.Param{1.0}, column.TypeInt32), 4)
	check(t, acc.Add([]uint32{0, 0, 1, 3}, ints(column.TypeInt32, []int64{1, 9, 4, 5}), 4))
	var states, got column.Vector
	check(t, acc.Result(&states, 0, 4))
	states.MakeNulls()[3] = true

	call, err := fn.Resolve(postgresEnv, "finalizeAggregation", []fn.Arg{{Type: states.Type.WithNullable(true)}})
	check(t, err)
	check(t, call.NewKernel()(&got, []*column.Vector{&states}, 4))
	if text := fmt.Sprint([]string{show(&got, 0), show(&got, 1), show(&got, 2), show(&got, 3)}); text != "[9 4 NaN NULL]" {
		t.Errorf("got %s", text)
	}
}
