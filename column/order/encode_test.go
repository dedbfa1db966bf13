package order

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func TestCompactKeepsRowsAndListsEachValueOnce(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 3))
		v := columntest.Vector(r, column.TypeBytea, 1+randomRows(r))
		got := Compact(v)
		if err := columntest.Diff(got, v); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		want := slices.Compact(slices.Sorted(slices.Values(v.Flatten(new(column.Vector)).Strings)))
		if list := got.Dict.(*column.StringList); !list.Ascending || !slices.Equal(list.Entries, want) {
			t.Fatalf("seed %d: the dictionary is not the distinct values in order", seed)
		}
		if Encode(got) != got || Compact(got) != got {
			t.Fatalf("seed %d: a compact vector was encoded again", seed)
		}
	}
}
