package table

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
)

// ledger inserts batches of rows into a source, and their counts into a rollup, as a view would.
type ledger struct{ source, rollup *catalog.Table }

func (h *harness) newLedger() ledger {
	batch, n := col("batch", column.TypeInt64), col("n", column.TypeInt64)
	return ledger{
		h.create(catalog.MergeTree, "batch", "n % 2", batch, n),
		h.create(catalog.SummingMergeTree, "batch", "", batch, n),
	}
}

func batchSize(batch int) int { return []int{1, 3, 2, 70, 9}[batch%5] }

func (l ledger) insert(h *harness, batch int) error {
	var rows []string
	for n := range batchSize(batch) {
		rows = append(rows, fmt.Sprint(batch, " ", n))
	}
	txn := h.Begin()
	return errors.Join(
		txn.Insert(l.source, block(l.source, rows...), txn.NextOrder()),
		txn.Insert(l.rollup, block(l.rollup, fmt.Sprint(batch, " ", len(rows))), txn.NextOrder()),
		txn.Commit(h.t.Context()))
}

// check returns the batches that are stored, each of which must be whole, once, in both tables.
func (l ledger) check(h *harness) map[int]bool {
	h.t.Helper()
	s := h.Snapshot()
	defer s.Release()
	source, err := scan(s, l.source, false, 0)
	h.must(err)
	rollup, err := scan(s, l.rollup, true)
	h.must(err)
	stored := map[int]bool{}
	var want []string
	for _, row := range rollup {
		batch, size, _ := strings.Cut(row, " ")
		if stored[atoi(batch)] = true; atoi(size) != batchSize(atoi(batch)) {
			h.t.Fatalf("the rollup has %q", row)
		}
		want = append(want, slices.Repeat([]string{batch}, atoi(size))...)
	}
	h.same(slices.Sorted(slices.Values(source)), slices.Sorted(slices.Values(want))...)
	return stored
}

func TestPowerCutsUnderConcurrentWriters(t *testing.T) {
	const writers, batches = 4, 400
	type crash struct {
		fs           *vfs.MemFS
		acknowledged []int
	}
	var mu sync.Mutex
	var acknowledged []int
	var crashes []crash
	var armed atomic.Bool
	r, mem := rand.New(rand.NewPCG(1, 0)), vfs.NewCrashableMem()
	h := start(t, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if armed.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && r.IntN(25) == 0 {
			cut := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * r.IntN(3), RNG: r}
			crashes = append(crashes, crash{mem.CrashClone(cut), slices.Clone(acknowledged)})
		}
		return nil
	})), tinyLimits)
	l := h.newLedger()
	armed.Store(true)

	var running sync.WaitGroup
	for w := range writers {
		running.Go(func() {
			for batch := w; batch < batches; batch += writers {
				err := l.insert(h, batch)
				if batch%97 == 0 {
					err = errors.Join(err, h.Optimize(t.Context(), l.source.ID, true))
				}
				if err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, batch)
				mu.Unlock()
			}
		})
	}
	for range 20 {
		l.check(h)
	}
	running.Wait()
	if got := len(l.check(h)); got != batches {
		t.Fatalf("%d batches are stored", got)
	}
	h.must(h.Close())

	if len(crashes) < 10 {
		t.Fatalf("only %d power cuts were tried", len(crashes))
	}
	for i, c := range crashes {
		after := start(t, c.fs, tinyLimits)
		stored := l.check(after)
		for _, batch := range c.acknowledged {
			if !stored[batch] {
				t.Fatalf("power cut %d lost batch %d", i, batch)
			}
		}
		after.alter(catalog.Change{Drop: []catalog.ID{l.source.ID, l.rollup.ID}})
		after.expectFiles(0)
		after.must(after.Close())
	}
}

func TestEveryFailedFileOperationLeavesTheTablesWhole(t *testing.T) {
	for nth, failed := int64(1), true; failed; nth++ {
		var countdown atomic.Int64
		h := start(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if strings.Contains(op.Path, "parts") && op.Kind != errorfs.OpRemove && countdown.Add(-1) == 0 {
				return errorfs.ErrInjected
			}
			return nil
		})), tinyLimits)
		l := h.newLedger()
		countdown.Store(nth)
		succeeded := map[int]bool{}
		for _, batch := range []int{1, 3, 8} {
			succeeded[batch] = l.insert(h, batch) == nil
		}
		_ = h.Optimize(t.Context(), l.source.ID, true) // it may be what fails
		failed = countdown.Swap(-1) <= 0
		h.optimize(l.source)
		stored := l.check(h)
		for batch, want := range succeeded {
			if stored[batch] != want {
				t.Fatalf("operation %d: batch %d succeeded: %t, is stored: %t", nth, batch, want, stored[batch])
			}
		}
		h.alter(catalog.Change{Drop: []catalog.ID{l.source.ID, l.rollup.ID}})
		h.expectFiles(0)
		h.must(h.Close())
	}
}

func TestLogIsTrimmedOnceEveryTableIsFlushed(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	l := h.newLedger()
	h.must(l.insert(h, 1))
	records := func() (n int) {
		h.must(h.db.Scan(kv.Log, func(kv.Key, []byte) error { n++; return nil }))
		return n
	}
	for i, def := range []*catalog.Table{l.source, l.rollup} {
		h.optimize(def)
		h.restart()
		if len(l.check(h)) != 1 || records() != 1-i {
			t.Fatalf("after flush %d the log has %d records", i, records())
		}
	}
}

func TestPartsWithoutMetadataAreNotDeleted(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	h.insert(h.numbers(), count(0, 50)...)
	h.must(h.Close())
	h.must(h.fs.RemoveAll("data/meta"))
	for range 2 {
		if _, err := Open(Options{FS: h.fs, Dir: "data", Keys: bindKeys}); err == nil {
			t.Fatal("opened")
		}
	}
	h.expectFiles(1)
}
