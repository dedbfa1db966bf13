package vexec

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func numbers(count uint64) *Scan {
	return &Scan{From: Numbers{Count: count}, Columns: []int{0}, Types: []*column.Type{column.TypeUInt64}, Outputs: 1}
}

func discard(*column.Batch) error { return nil }

func TestLimitStopsAnEndlessSourceAndKeepsItsOrder(t *testing.T) {
	inner := &Limit{Input: numbers(math.MaxUint64), Offset: column.BlockRows - 1, Limit: 2}
	outer := &Limit{Input: &Union{Inputs: []Node{inner, numbers(math.MaxUint64)}}, Limit: 3}
	expectRows(t, Compile(outer), []row{{uint64(column.BlockRows - 1)}, {uint64(column.BlockRows)}, {uint64(0)}}, true)
}

func TestCancelStopsAllWorkers(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	endless := &Aggregate{Input: numbers(math.MaxUint64), Calls: []AggregateCall{{Func: aggregateOf("count")}}}
	if err := Compile(endless).Run(ctx, &Env{Workers: 4}, discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPanicInAWorkerIsAnError(t *testing.T) {
	faulty := &fn.Call{Result: column.TypeInt64, Stability: fn.Volatile, NewKernel: func() fn.Kernel {
		return func(*column.Vector, []*column.Vector, int) error { panic("a bug") }
	}}
	for _, workers := range []int{1, 4} {
		plan := &Aggregate{Input: numbers(1 << 30), Keys: []expr.Expr{&expr.Call{Func: faulty}}}
		err := Compile(plan).Run(t.Context(), &Env{Workers: workers}, discard)
		if err == nil || sqlerr.From(err).Code != sqlerr.InternalError || sqlerr.From(err).Stack == nil {
			t.Errorf("%d workers: got %v", workers, err)
		}
	}
}
