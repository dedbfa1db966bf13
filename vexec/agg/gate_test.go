package agg

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

func TestGatedTopKBoundsItsCounts(t *testing.T) {
	const batches = 48
	rng, counts := rand.New(rand.NewPCG(1, 4)), map[string]int64{}
	zipf := rand.NewZipf(rng, 1.05, 2, 1<<30)
	top := sized(mustResolve(t, clickHouseEnv, "topK", nil, column.TypeString), 1)
	for range batches {
		v := column.NewVector(column.TypeString, 0)
		for range column.BlockRows {
			text := fmt.Sprint(zipf.Uint64())
			v.PushString(text)
			counts[string(column.AppendStringCell(nil, text))]++
		}
		if rng.IntN(8) == 0 {
			v = order.Encode(v)
		}
		check(t, top.Add(nil, []*column.Vector{v}, v.Len))
	}
	tally := top.(*accumulator).folder.(*tally)
	if tally.gate.counters == nil {
		t.Fatal("no row met the gate")
	}
	entries, floor := tally.entries(nil, 0)
	for _, e := range entries {
		if counts[e.cell] > e.count || counts[e.cell] < e.count-e.doubt {
			t.Fatalf("%q occurs %d times, not %d less up to %d", e.cell, counts[e.cell], e.count, e.doubt)
		}
		delete(counts, e.cell)
	}
	for cell, count := range counts {
		if count > floor || floor > batches*column.BlockRows/minCounters {
			t.Fatalf("%q occurs %d times, and was dropped under a floor of %d", cell, count, floor)
		}
	}
}
