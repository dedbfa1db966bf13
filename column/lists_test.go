package column_test

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

// randomEnds cuts elements into lists, of which some are empty and some have a long shape.
func randomEnds(r *rand.Rand, elements int) (ends []uint32) {
	for end := 0; end < elements || ends == nil; ends = append(ends, uint32(end)) {
		end = min(end+[]int{0, 1, 2, 7, 300}[r.IntN(5)], elements)
	}
	return ends
}

func TestListsKeepTheirElementsEncodedOrNot(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		elem := columntest.Types[r.IntN(len(columntest.Types))]
		elements := columntest.Vector(r, elem, r.IntN(700)).Flatten(new(column.Vector))
		ends := randomEnds(r, elements.Len)
		var encoded, deferred, got column.Vector
		column.Implode(&encoded, column.ListOf(elem), elements, ends)
		deferred.MakeLists(column.ListOf(elem), elements, ends)
		for _, arrays := range []*column.Vector{&encoded, &deferred} {
			gotEnds := column.Explode(&got, nil, arrays)
			if err := columntest.Diff(&got, elements); err != nil || gotEnds[len(ends)/2] != ends[len(ends)/2] {
				t.Fatalf("%s of shape %d: %v, ends %v, want %v", elem, arrays.Shape, err, gotEnds, ends)
			}
		}
		var runs []column.Cells
		for _, array := range encoded.Strings {
			for i := range column.ArrayLen(array) {
				runs = append(runs, column.ArrayCells(array).Skip(i))
			}
		}
		got.MakeFirsts(elem, runs)
		if err := cmp.Or(columntest.Diff(&got, elements), columntest.Diff(&deferred, &encoded)); err != nil {
			t.Fatalf("%s: %v", elem, err)
		}
		if part, _ := deferred.Slice(1, deferred.Len).Lists(); part != nil {
			t.Fatal("some of the rows gave the elements of all")
		}
	}
}

func TestIntCellsHaveTheirDocumentedBytes(t *testing.T) {
	for x, want := range map[int64]string{
		0: "\x0c", 234: "\xf6", 235: "\xf7\xeb", 256: "\xf8\x01\x00", 1 << 32: "\xfb\x01\x00\x00\x00\x00",
		-1: "\x0b\xff", -256: "\x0b\x00", -257: "\x0a\xfe\xff", -1 << 63: "\x04\x80\x00\x00\x00\x00\x00\x00\x00",
	} {
		if got := column.AppendIntCell(nil, x); string(got) != want {
			t.Errorf("%d: got %q, want %q", x, got, want)
		}
	}
}
