package vexec

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/column/order"
)

func TestSortOfPiecesMatchesOneSort(t *testing.T) {
	forSeeds(t, 32, 0, func(t *testing.T, r *rand.Rand, _ int) {
		types, rows := randomTypes(r, 1+r.IntN(3)), minDealtRows+r.IntN(1000)
		picks, all := make([]uint32, rows), &column.Batch{Len: rows}
		for _, typ := range types {
			values, v := columntest.Vector(r, typ, 1+r.IntN(1<<r.IntN(12))), new(column.Vector)
			for row := range picks {
				picks[row] = uint32(r.IntN(values.Len))
			}
			v.Gather(values, picks)
			all.Cols = append(all.Cols, v)
		}
		keys := randomSortKeys(r, firstN(len(types)))
		want := order.Sort(orderKeys(keys, all), rows)

		places := new(column.Vector)
		countUp(places.MakePacked(column.TypeInt64, rows, 0, 1, uint32(rows)), 0, rows)
		all.Cols = append(all.Cols, places)
		lo, hi := r.IntN(100), rows-r.IntN(100)
		got := must(sortRows(&run{ctx: t.Context(), workers: 3}, keys, all, lo, hi))
		for i, row := range want[lo:hi] {
			if places.Codes[got[i]] != row {
				t.Fatalf("%v by %v: position %d has row %d, want %d", types, keys, lo+i, places.Codes[got[i]], row)
			}
		}
	})
}
