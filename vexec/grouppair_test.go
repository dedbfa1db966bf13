package vexec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestPairedTablesMatchOneTable(t *testing.T) {
	forSeeds(t, 9, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := smallIntegers(r, 2, 1, 1, 1)
		spread := []int64{1, 3, 1 << 40}[r.IntN(3)] // the keys are found in an array, or else hashed
		// The tables share most keys, a few, or none.
		apart := []int64{0, 59_980, 60_000}[r.IntN(3)]
		for i, b := range table.segments {
			for b.Len < 12*column.BlockRows {
				b.Cols[0].PushInt(spread * (int64(i)*apart + r.Int64N(60_000)))
				b.Cols[1].PushInt(r.Int64N(1000))
				b.Len++
			}
		}
		node := &Aggregate{Input: table.scan(), Keys: table.columns(0, 1), Calls: []AggregateCall{
			{Func: aggregateOf("count")}, {Func: aggregateOf("min", column.TypeInt64), Args: table.columns(1, 2)},
		}}
		want := rowHashes(t, node, 1)

		// Each worker gets one segment, whichever goroutine is quicker.
		node.Input = &segmentsByWorker{table}
		if got := rowHashes(t, node, 2); !slices.Equal(got, want) {
			t.Errorf("%d groups differ from the %d of one table", len(got), len(want))
		}
	})
}

type segmentsByWorker struct{ *testTable }

func (s *segmentsByWorker) compile() operator { return s }

func (s *segmentsByWorker) run(r *run, _ ordering, emit sink) error {
	r.sourceRows = 1 << 17
	var block column.Batch
	for worker, b := range s.segments {
		err := r.forBlocks(1, b.Len, func(_, lo, hi int) error {
			block.Borrow(b, lo, hi)
			return emit(worker, &block)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
