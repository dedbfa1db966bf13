package vexec

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func compareModel(keys []SortKey, a, b row) int {
	for _, key := range keys {
		x, y := a[key.Column], b[key.Column]
		c := 0
		if x == nil || y == nil {
			if c = cmp.Compare(flag(x == nil), flag(y == nil)); key.NullsFirst {
				c = -c
			}
		} else {
			switch x := x.(type) {
			case int64:
				c = cmp.Compare(x, y.(int64))
			case uint64:
				c = cmp.Compare(x, y.(uint64))
			case floatKey:
				c = cmp.Compare(x, y.(floatKey))
			case column.Wide:
				c = x.Compare(y.(column.Wide))
			case string:
				c = cmp.Compare(x, y.(string))
			}
			if key.Descending {
				c = -c
			}
		}
		if c != 0 {
			return c
		}
	}
	return 0
}

func randomSortKeys(r *rand.Rand, columns []int) (keys []SortKey) {
	for _, col := range columns {
		keys = append(keys, SortKey{Column: col, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	return keys
}

func TestSortMatchesModel(t *testing.T) {
	forSeeds(t, 300, 40000, func(t *testing.T, r *rand.Rand, maxRows int) {
		table := randomTable(r, randomTypes(r, 1+r.IntN(2)), maxRows)
		node := &Sort{
			Input: table.scan(), Keys: randomSortKeys(r, firstN(len(table.types))),
			Offset: []int64{0, 0, 3, 8200}[r.IntN(4)], Limit: []int64{NoLimit, 0, 1, 10, 10, 500}[r.IntN(6)],
		}
		want := slices.SortedFunc(slices.Values(table.rows), func(a, b row) int { return compareModel(node.Keys, a, b) })
		want = want[min(len(want), int(node.Offset)):]
		if node.Limit != NoLimit {
			want = want[:min(len(want), int(node.Limit))]
		}
		expectRows(t, Compile(node), want, true)
	})
}
