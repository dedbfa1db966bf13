package table

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestDistinctEstimates(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, rows := range []int{900, 300_000} {
		h := start(t, vfs.NewMem(), defaultLimits)
		number := column.TypeInt64
		def := h.create(catalog.MergeTree, "id", "", col("id", number), col("runs", number), col("few", number), col("many", column.TypeString))
		b := column.NewBatch(def.Types())
		b.Len = rows
		ids, runs, few := b.Cols[0].MakeInts(number, rows), b.Cols[1].MakeInts(number, rows), b.Cols[2].MakeInts(number, rows)
		many := b.Cols[3].MakeStrings(column.TypeString, rows)
		for i := range rows {
			ids[i], runs[i], few[i], many[i] = int64(i), int64(i/10), r.Int64N(25), strconv.Itoa(r.IntN(rows/6))
		}
		txn := h.Begin()
		h.must(txn.Insert(def, b, txn.NextOrder()))
		h.must(txn.Commit(t.Context()))
		s := h.Snapshot()
		for position, want := range []int{rows, rows / 10, 25, rows / 6} {
			if got := int(s.Distinct(def.ID, position)); got < want*2/3 || got > want*3/2 {
				t.Errorf("%s of %d rows has about %d values, not %d", def.Columns[position].Name, rows, want, got)
			}
		}
		s.Release()
	}
}
