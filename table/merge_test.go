package table

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func TestUnpinCopiesOnlySparseBlocksPastItsRoom(t *testing.T) {
	block := func(codes ...uint32) *column.Vector {
		v := new(column.Vector)
		copy(v.MakeDict(column.TypeString.WithNullable(true), len(codes), &column.StringList{Entries: []string{"aa", "bb", "cc"}}), codes)
		v.MakeNulls()[0] = true
		return v
	}
	want := []*column.Vector{block(0, 2), block(2, 1), block(0, 1, 2, 0, 1, 2, 0)}
	got := []*column.Vector{want[0], want[1], want[2]}
	unpin(got, 10)
	for i, shape := range []column.Shape{column.Dict, column.Flat, column.Dict} {
		if err := columntest.Diff(got[i], want[i]); err != nil || got[i].Shape != shape {
			t.Errorf("block %d has shape %v: %v", i, got[i].Shape, err)
		}
	}
}
