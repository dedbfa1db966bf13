package vexec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func wordBatch(values ...int64) *column.Batch {
	return &column.Batch{Cols: []*column.Vector{{Type: column.TypeInt64, Len: len(values), Ints: values}}, Len: len(values)}
}

// collidingKeys searches for two keys with one tag and one slot in the smallest table.
func collidingKeys(t *testing.T) (a, b int64) {
	values, r := make([]int64, 1<<20), rand.New(rand.NewPCG(1, 1))
	for i := range values {
		values[i] = r.Int64()
	}
	seen := make(map[uint64]int64, len(values))
	for key, hash := range hashWords(nil, wordBatch(values...), 0, len(values)) {
		hash &= tagMask | uint64(slotsFor(1)-1)
		if other, ok := seen[hash]; ok {
			return other, values[key]
		}
		seen[hash] = values[key]
	}
	t.Fatal("found no collision")
	return 0, 0
}

func TestKeysThatShareATagStayApart(t *testing.T) {
	a, b := collidingKeys(t)
	var index keyIndex
	var scratch keyScratch
	index.reset(1, 0)
	must(index.insert(&scratch, wordBatch(a)))
	index.seal(&scratch)
	if got := index.find(&scratch, wordBatch(b, a)); !slices.Equal(got, []uint32{noGroup, 0}) {
		t.Errorf("found groups %v", got)
	}
	if got := must(index.insert(&scratch, wordBatch(b, a, b))); !slices.Equal(got, []uint32{1, 0, 1}) {
		t.Errorf("inserted into groups %v", got)
	}
}
