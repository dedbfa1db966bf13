package order

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func TestPileKeepsItsRowsHoweverTheyRepeat(t *testing.T) {
	types := []*column.Type{column.TypeString.WithNullable(true)}
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 1))
		var pile Pile
		want, lent := column.NewBatch(types), column.NewBatch(types)
		for range 5 {
			lent.Reset()
			values := []int{3, 40, 1 << 30}[r.IntN(3)]
			for lent.Len = r.IntN(3 * minEncodedRows); lent.Cols[0].Len < lent.Len; {
				if r.IntN(500) == 0 {
					lent.Cols[0].PushNull()
				} else {
					lent.Cols[0].PushString(strconv.Itoa(r.IntN(values)))
				}
			}
			want.Append(lent)
			pile.Add(lent)
		}
		if err := columntest.Diff(pile.Take().Cols[0], want.Cols[0]); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
