package parts

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func TestReadRowsAgreesWithRead(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 17))
	for range 6 {
		want := distinctRows(r, 2*column.BlockRows+r.IntN(column.BlockRows))
		fs, cols := vfs.NewMem(), []Column{{ID: 1, Type: column.TypeString}}
		must(writePart(fs, testPath, cols, -1, &column.Batch{Cols: []*column.Vector{want}, Len: want.Len}))
		s := must(must(Open(fs, testPath, NewCache(0)).allSegments(cols))[0].Open())
		reader := must(s.Column(0)).(*blockReader)
		for range 20 {
			block := r.IntN(s.Blocks())
			lo := r.IntN(s.Rows(block))
			hi, first := lo+1+r.IntN(s.Rows(block)-lo), block*column.BlockRows
			var got column.Vector
			must(0, reader.ReadRows(&got, block, lo, hi))
			if err := columntest.Diff(got.Slice(lo, hi), want.Slice(first+lo, first+hi)); err != nil || reader.index.sorted {
				t.Fatalf("rows %d to %d of block %d: %v", lo, hi, block, err)
			}
		}
	}
}
