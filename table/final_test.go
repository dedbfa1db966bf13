package table

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// countingStorage counts the rows that FINAL sets out to merge.
type countingStorage struct {
	*Snapshot
	rows int
}

func (s *countingStorage) FinalSegments(table uint64, byPartition bool, columns []int, wanted func(column.Segment) ([]int, error)) ([]column.SegmentOpener, error) {
	openers, err := s.Snapshot.FinalSegments(table, byPartition, columns, wanted)
	for _, opener := range openers {
		s.rows += opener.Rows
	}
	return openers, err
}

func TestFinalMergesOnlyTheBlocksOfAKey(t *testing.T) {
	const rows, inserts = 6 * column.BlockRows, 3
	h := start(t, vfs.NewMem(), defaultLimits)
	def := h.create(catalog.SummingMergeTree, "k", "", col("k", column.TypeInt64), col("n", column.TypeInt64))
	b := column.NewBatch(def.Types())
	b.Len = rows
	keys, values := b.Cols[0].MakeInts(column.TypeInt64, rows), b.Cols[1].MakeInts(column.TypeInt64, rows)
	for i := range keys {
		keys[i], values[i] = int64(i), int64(i+1)
	}
	for range inserts {
		txn := h.Begin()
		h.must(txn.Insert(def, b, txn.NextOrder()))
		h.must(txn.Commit(t.Context()))
	}
	h.delete(def, "19999")
	// The bounds of a summed column say nothing of its totals.
	for filtered, mostMerged := range []int{inserts * column.BlockRows, inserts * rows} {
		value := column.ConstInt(column.TypeInt64, []int64{20000, 60003}[filtered])
		filter, err := expr.Apply(new(fn.Env), "=", &expr.Column{Index: filtered, Of: column.TypeInt64}, &expr.Const{Value: value})
		h.must(err)
		storage, got := &countingStorage{Snapshot: h.Snapshot()}, column.NewBatch(def.Types())
		plan := &vexec.Scan{From: vexec.Stored{Table: uint64(def.ID), Final: true}, Columns: []int{0, 1}, Filters: []expr.Expr{filter}, Outputs: 2}
		h.must(vexec.Compile(plan).Run(t.Context(), &vexec.Env{Storage: storage}, func(b *column.Batch) error {
			got.Append(b)
			return nil
		}))
		storage.Release()
		if got.Len != 1 || got.Cols[0].Int(0) != 20000 || got.Cols[1].Int(0) != 60003 || storage.rows == 0 || storage.rows > mostMerged {
			t.Fatalf("got %v and %v from %d rows", got.Cols[0].Ints, got.Cols[1].Ints, storage.rows)
		}
	}
}
