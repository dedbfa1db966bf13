package table

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestWritersSlowDownWhileMergesLag(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def, other := h.numbers(), h.numbers()
	h.stop() // no background merges
	h.background.Wait()
	lag := func(want time.Duration) {
		t.Helper()
		if got := h.mergeLag([]*part{{partMeta: partMeta{Table: other.ID}}, {partMeta: partMeta{Table: def.ID}}}); got != want {
			t.Fatalf("with %d parts the delay is %v, want %v", len(h.parts(def)), got, want)
		}
	}
	large := count(0, tinyLimits.directRows)
	for range slowParts {
		h.insert(def, large...)
	}
	lag(0)
	h.insert(def, slices.Repeat(large, 10)...) // three parts
	lag(3 * slowStep)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	delayed, small, elsewhere := h.Begin(), h.Begin(), h.Begin()
	h.write(delayed, def, large...)
	h.write(small, def, "1")
	h.write(elsewhere, other, large...)
	if err := delayed.Commit(ended); !errors.Is(err, context.Canceled) {
		t.Fatalf("a commit that should have waited gave %v", err)
	}
	h.must(small.Commit(ended))
	h.must(elsewhere.Commit(ended))

	h.optimize(def)
	lag(0)
	if got, want := len(h.rows(def)), (slowParts+10)*len(large)+1; got != want {
		t.Fatalf("got %d rows, want %d", got, want)
	}
}

func TestOptimizeLeavesTheDisksReserve(t *testing.T) {
	fs, limits := vfs.NewMem(), tinyLimits
	limits.reserveBytes = 1 << 20
	fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1<<20 + 1, TotalBytes: 1 << 40})
	h := start(t, fs, limits)
	def := h.numbers()
	h.insert(def, count(0, 50)...)
	h.insert(def, count(50, 100)...)
	h.refused(h.Optimize(t.Context(), def.ID, true), sqlerr.DiskFull)
	h.same(h.rows(def), count(0, 100)...)
}

func TestTinyMemoryPartsCountTowardsTheBuffer(t *testing.T) {
	h := start(t, vfs.NewMem(), defaultLimits)
	def := h.create(catalog.MergeTree, "", "n", col("n", column.TypeInt64))
	const partitions = 1000
	h.insert(def, count(0, partitions)...)
	if got := h.sequencer.buffered.Load(); got < partitions*int64(unsafe.Sizeof(part{})) {
		t.Fatalf("%d parts count as %d bytes", partitions, got)
	}
}
