package order

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func TestJoinMatchesAppend(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	want := column.NewBatch(columntest.Types)
	var batches []*column.Batch
	for range 4 {
		b := &column.Batch{Len: 1 + r.IntN(50)}
		for _, typ := range columntest.Types {
			b.Cols = append(b.Cols, columntest.Vector(r, typ, b.Len))
		}
		want.Append(b)
		batches = append(batches, b)
		got := Join(batches)
		if got.Len != want.Len {
			t.Fatalf("got %d rows, want %d", got.Len, want.Len)
		}
		for col := range want.Cols {
			if err := columntest.Diff(got.Cols[col], want.Cols[col]); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestSizeCountsEachDistinctStringOnce(t *testing.T) {
	const rows, length = 100, 1000
	for _, distinct := range []int{2, rows} {
		flat := new(column.Vector)
		for row := range flat.MakeStrings(column.TypeString, rows) {
			flat.Strings[row] = fmt.Sprintf("%0*d", length, row%distinct)
		}
		for v, copies := range map[*column.Vector]int{flat: rows, Encode(flat): distinct} {
			if got, want := Size(&column.Batch{Cols: []*column.Vector{v}, Len: rows}), 8*rows+copies*length; got != want {
				t.Errorf("%d distinct in shape %v: got %d, want %d", distinct, v.Shape, got, want)
			}
		}
	}
}
