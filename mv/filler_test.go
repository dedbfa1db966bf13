package mv

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestFillerFindsTheFirstBadRow(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (ratio Int64 DEFAULT intDiv(100, n), n UInt8) ENGINE = Null")
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		values := make([]int64, 1+r.IntN(60))
		for i := range values {
			values[i] = r.Int64N(262)
		}
		filler := must(NewFiller(f.env, f.table("t"), []Input{{Position: 1, Type: column.TypeInt64}}))
		block, err := filler.Fill(&column.Batch{Len: len(values), Cols: []*column.Vector{{Type: column.TypeInt64, Len: len(values), Ints: values}}})

		row, name := slices.IndexFunc(values, func(n int64) bool { return n > 255 }), "n"
		if row < 0 {
			row, name = slices.Index(values, 0), "ratio"
		}
		if row >= 0 {
			if bad, ok := errors.AsType[*RowError](err); !ok || bad.Row != int64(row) || bad.Column != name {
				t.Fatalf("%v: got %#v, want row %d of %s", values, err, row, name)
			}
			continue
		}
		for i, n := range values {
			if err != nil || block.Cols[0].Int(i) != 100/n || block.Cols[1].Int(i) != n {
				t.Fatalf("%v: row %d is wrong, or %v", values, i, err)
			}
		}
	}
}
