package table

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestTxnReadsItsOwnWritesAndRollsBack(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	old := h.numbers()
	h.insert(old, "0")
	txn := h.Begin()
	fresh := h.newTable(catalog.SummingMergeTree, "k", "", col("k", column.TypeInt64), col("n", column.TypeInt64))
	h.must(txn.Alter(catalog.Change{Tables: []*catalog.Table{fresh}}))
	h.write(txn, fresh, "1 2")
	h.write(txn, fresh, "1 3")
	h.write(txn, old, "1")
	h.write(txn, old, count(2, 100)...)
	earlier := txn.Snapshot()
	h.write(txn, old, "100")

	h.same(h.read(txn.Snapshot(), old, false), count(0, 101)...)
	h.same(h.read(txn.Snapshot(), fresh, true), "1 5")
	h.same(h.rows(old), "0")
	txn.Rollback()
	h.same(h.read(earlier, old, false), count(0, 100)...)
	h.same(h.rows(old), "0")
	h.expectFiles(0)
	if h.Catalog().Table(fresh.ID) != nil {
		t.Fatal("the table outlived its transaction")
	}
}

func TestBlocksTakeTheirOrder(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.MergeTree, "", "", col("n", column.TypeInt64))
	txn := h.Begin()
	for _, b := range []struct{ order, lo, hi int }{{4, 110, 115}, {2, 5, 10}, {2, 10, 60}, {1, 0, 5}, {3, 60, 110}} {
		h.must(txn.Insert(def, block(def, count(b.lo, b.hi)...), uint64(b.order)))
	}
	h.same(h.read(txn.Snapshot(), def, false), count(0, 115)...)
	h.must(txn.Commit(t.Context()))
	h.optimize(def)
	h.same(h.rows(def), count(0, 115)...)
}

func TestLateBlockFallsBetweenSpilledOnes(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.MergeTree, "", "", col("n", column.TypeInt64))
	txn := h.Begin()
	h.write(txn, def, count(0, 30)...)
	late := txn.NextOrder()
	h.write(txn, def, count(35, 70)...) // spills
	h.must(txn.Insert(def, block(def, count(30, 35)...), late))
	h.must(txn.Commit(t.Context()))
	h.same(h.rows(def), count(0, 70)...)
}

func TestConcurrentBlocksKeepTheirOrder(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	defs := []*catalog.Table{h.create(catalog.MergeTree, "", "", col("n", column.TypeInt64)), h.create(catalog.MergeTree, "", "", col("n", column.TypeInt64))}
	r, txn, rows := rand.New(rand.NewPCG(1, 1)), h.Begin(), 0
	var workers errgroup.Group
	workers.SetLimit(6)
	for range 400 {
		position, lo := txn.NextOrder(), rows
		rows += 2 + r.IntN(r.IntN(100)+1)
		halves := [][]string{count(lo, (lo+rows)/2), count((lo+rows)/2, rows)}
		workers.Go(func() (err error) {
			defer txn.EndOrder(position)
			for _, half := range halves {
				for _, def := range defs {
					runtime.Gosched()
					err = errors.Join(err, txn.Insert(def, block(def, half...), position))
				}
			}
			return err
		})
	}
	h.must(workers.Wait())
	h.must(txn.Commit(t.Context()))
	for _, def := range defs {
		h.same(h.rows(def), count(0, rows)...)
	}
}

func TestFewWideRowsBecomeAPartAtOnce(t *testing.T) {
	h := start(t, vfs.NewMem(), defaultLimits)
	def := h.create(catalog.MergeTree, "", "", col("s", column.TypeString))
	txn := h.Begin()
	defer txn.Rollback()
	h.write(txn, def, strings.Repeat("x", defaultLimits.directBytes))
	h.expectFiles(1)
}

func TestTxnHoldsBoundedMemory(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	defs := []*catalog.Table{h.numbers(), h.numbers(), h.numbers()}
	txn := h.Begin()
	for n := range 600 {
		h.write(txn, defs[n%3], count(n/3, n/3+1)...)
		if txn.heldBytes > tinyLimits.spillBytes {
			t.Fatalf("holds %d bytes", txn.heldBytes)
		}
	}
	h.must(txn.Commit(t.Context()))
	for _, def := range defs {
		h.same(h.rows(def), count(0, 200)...)
	}
}

func TestTruncate(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def, other := h.numbers(), h.numbers()
	h.insert(other, "1") // keeps the log from being trimmed
	h.insert(def, count(0, 50)...)
	txn := h.Begin()
	h.write(txn, def, count(50, 100)...)
	h.must(txn.Truncate(def.ID))
	h.write(txn, def, "7")
	h.insert(def, "8")
	h.same(h.read(txn.Snapshot(), def, false), "7")
	h.must(txn.Commit(t.Context()))
	h.expectFiles(0)
	h.restart()
	h.same(h.rows(def), "7")
}

func TestNullTableStoresNothing(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.Null, "", "", col("n", column.TypeInt64))
	h.insert(def, count(0, 100)...)
	h.optimize(def)
	h.same(h.rows(def))
}

func TestBadKeyFailsEarly(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	txn := h.Begin()
	h.refused(txn.Alter(catalog.Change{Tables: []*catalog.Table{h.newTable(catalog.MergeTree, "nope", "")}}), sqlerr.UndefinedColumn)

	def := h.create(catalog.MergeTree, "10 / n", "", col("n", column.TypeInt64))
	for _, rows := range [][]string{count(0, 2), count(0, 100)} {
		txn = h.Begin()
		h.write(txn, def, "5")
		h.refused(txn.Insert(def, block(def, rows...), txn.NextOrder()), sqlerr.DivisionByZero)
		h.refused(txn.Commit(t.Context()), sqlerr.DivisionByZero)
	}
	h.same(h.rows(def))
}

func TestInsertOnlyBorrowsItsBlock(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.MergeTree, "", "", col("s", column.TypeString))
	txn, b := h.Begin(), block(def, "a", "b")
	h.must(txn.Insert(def, b, txn.NextOrder()))
	slices.Reverse(b.Cols[0].Strings)
	h.must(txn.Commit(t.Context()))
	h.same(h.rows(def), "a", "b")
}

// BenchmarkSmallCommit is the store's share of a few single-row inserts through five views.
func BenchmarkSmallCommit(b *testing.B) {
	h := start(b, vfs.NewMem(), defaultLimits)
	var defs []*catalog.Table
	for i := range 6 {
		engine, partitionBy := catalog.SummingMergeTree, ""
		if i == 0 {
			engine, partitionBy = catalog.MergeTree, "day / 30"
		}
		defs = append(defs, h.create(engine, "day,url", partitionBy,
			col("day", column.TypeInt64), col("url", column.TypeString), col("n", column.TypeUInt64), col("x", column.TypeFloat64)))
	}
	rows := block(defs[0], "1 /about 1 0.5", "1 /shop/lamp 2 1.5", "2 /about 1 3", "2 /help 1 9")
	b.ReportAllocs()
	for b.Loop() {
		txn := h.Begin()
		for _, def := range defs {
			if err := txn.Insert(def, rows, txn.NextOrder()); err != nil {
				b.Fatal(err)
			}
		}
		if err := txn.Commit(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
