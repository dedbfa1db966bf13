package order

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func randomRows(r *rand.Rand) int { return r.IntN([]int{6, 40, 300, 7000}[r.IntN(4)]) }

func randomKeys(r *rand.Rand, rows int) []Key {
	keys := make([]Key, r.IntN(5))
	for i := range keys {
		t := columntest.Types[r.IntN(len(columntest.Types))]
		keys[i] = Key{columntest.Vector(r, t, rows), r.IntN(3) == 0, r.IntN(2) == 0}
	}
	return keys
}

func TestSortAndTopMatchAComparisonSort(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := randomRows(r)
		keys := randomKeys(r, rows)
		want := sortFew(keys, rows)
		if got := Sort(keys, rows); !slices.Equal(got, want) {
			t.Fatalf("seed %d: Sort of %d rows differs", seed, rows)
		}
		lo := r.IntN(2) * r.IntN(rows+1)
		hi := lo + r.IntN([]int{3, 50, rows + 9}[r.IntN(3)])
		if got := Top(keys, rows, lo, hi); !slices.Equal(got, want[lo:min(hi, rows)]) {
			t.Fatalf("seed %d: Top %d to %d of %d rows differs", seed, lo, hi, rows)
		}
	}
}

func TestNullsAndUnsigned(t *testing.T) {
	v := new(column.Vector)
	copy(v.MakeInts(column.TypeUInt64, 4), []int64{-1, 7, 0, 3})
	v.MakeNulls()[1] = true
	for _, c := range []struct {
		key  Key
		want []uint32
	}{
		{Key{v, false, false}, []uint32{2, 3, 0, 1}},
		{Key{v, false, true}, []uint32{1, 2, 3, 0}},
		{Key{v, true, false}, []uint32{0, 3, 2, 1}},
		{Key{v, true, true}, []uint32{1, 0, 3, 2}},
	} {
		if got := Sort([]Key{c.key}, 4); !slices.Equal(got, c.want) {
			t.Errorf("descending %t, NULLs first %t: got %v, want %v", c.key.Descending, c.key.NullsFirst, got, c.want)
		}
	}
}

func TestBoundaries(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		rows := r.IntN(200)
		keys := randomKeys(r, rows)
		var vectors []*column.Vector
		for _, key := range keys {
			vectors = append(vectors, key.Vector)
		}
		var want []uint32
		for row := range rows {
			if row == 0 || slices.ContainsFunc(keys, func(k Key) bool { return k.compare(row-1, row) != 0 }) {
				want = append(want, uint32(row))
			}
		}
		if got := Boundaries(vectors, rows); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func BenchmarkSort(b *testing.B) {
	for _, rows := range []int{4, 1000, 1 << 18} {
		r := rand.New(rand.NewPCG(1, 1))
		names, ids := new(column.Vector), new(column.Vector)
		names.MakeStrings(column.TypeString, rows)
		for i := range ids.MakeInts(column.TypeInt64, rows) {
			names.Strings[i], ids.Ints[i] = fmt.Sprint("name", r.IntN(20)), r.Int64N(1<<40)
		}
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			for b.Loop() {
				Sort([]Key{{Vector: Encode(names)}, {Vector: ids}}, rows)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
