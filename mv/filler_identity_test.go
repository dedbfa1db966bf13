package mv

import (
	"math"
	"slices"
	"testing"

	"github.com/pgch/pgch/catalog"
)

func TestIdentityValues(t *testing.T) {
	const lo, hi = math.MinInt64, math.MaxInt64
	for _, test := range []struct {
		identity catalog.Identity
		want     []int64 // if fewer than five, the sequence ends there
	}{
		{catalog.Identity{Start: 10, Increment: 5, Min: 1, Max: 24}, []int64{10, 15, 20}},
		{catalog.Identity{Start: 3, Increment: 2, Min: 0, Max: 5, Cycle: true}, []int64{3, 5, 0, 2, 4, 0, 2}},
		{catalog.Identity{Start: 1, Increment: -3, Min: -2, Max: 2, Cycle: true}, []int64{1, -2, 2, -1, 2}},
		{catalog.Identity{Start: lo, Increment: hi, Min: lo, Max: hi}, []int64{lo, -1, hi - 1}},
		{catalog.Identity{Start: hi, Increment: lo, Min: lo, Max: hi}, []int64{hi, -1}},
		{catalog.Identity{Start: hi, Increment: 1, Min: lo, Max: hi, Cycle: true}, []int64{hi, lo, lo + 1, lo + 2, lo + 3}},
	} {
		for skipped := range test.want {
			got := make([]int64, max(5, len(test.want))-skipped)
			bad, err := identityValues(got, &test.identity, uint64(skipped))
			if err != nil {
				got = got[:bad]
			}
			if !slices.Equal(got, test.want[skipped:]) {
				t.Errorf("%+v after %d: got %v, %v", test.identity, skipped, got, err)
			}
		}
	}
}
