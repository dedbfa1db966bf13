package vexec

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestDeepOffsetMatchesWholeSort(t *testing.T) {
	forSeeds(t, 12, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := &testTable{}
		for types := randomTypes(r, 1); len(table.rows) < minCutRows; {
			more := randomTable(r, types, 2*column.BlockRows)
			table.types, table.segments, table.rows = more.types, append(table.segments, more.segments...), append(table.rows, more.rows...)
		}
		first := r.IntN(2)
		keys := []SortKey{{Column: first, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}, {Column: 1 - first}}
		offset, limit := r.Int64N(int64(len(table.rows))), 1+r.Int64N(300)
		want := runProgram(t, Compile(&Limit{Input: &Sort{Input: table.scan(), Keys: keys, Limit: NoLimit}, Offset: offset, Limit: limit}), 1)
		got := runProgram(t, Compile(&Sort{Input: table.scan(), Keys: keys, Offset: offset, Limit: limit}), 3)
		compareResults(t, &Env{Workers: 3}, got, want, true)
	})
}
