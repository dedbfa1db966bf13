package vexec

import (
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestFlatKeysKeepAGridCoarseWhileTheyFitIt(t *testing.T) {
	const hour = 3600
	var x keyIndex
	var s keyScratch
	x.reset(1, maxArraySlots)
	words := column.NewBatch(wordTypes(1))
	insert := func(want ...uint32) {
		t.Helper()
		if words.Len = len(want); !slices.Equal(must(x.insert(&s, words)), want) {
			t.Fatalf("got the groups %v, want %v", s.groups, want)
		}
	}
	copy(words.Cols[0].MakePacked(column.TypeInt64, 3, -hour, hour, 100), []uint32{0, 100, 1})
	insert(0, 1, 2)
	copy(words.Cols[0].MakeInts(column.TypeInt64, 4), []int64{99 * hour, -5 * hour, 0, 150 * hour})
	if insert(1, 3, 2, 4); len(x.array.slots) > 1000 {
		t.Errorf("156 hours take %d slots", len(x.array.slots))
	}
	copy(words.Cols[0].MakeInts(column.TypeInt64, 3), []int64{1, -5 * hour, 150 * hour})
	insert(5, 3, 4)
}
