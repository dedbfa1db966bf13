package table

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestSequencesNeverRepeat(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	h := start(t, vfs.NewCrashableMem(), tinyLimits)
	sequence := h.NewID()
	h.create(catalog.MergeTree, "", "", catalog.Column{Name: "id", Type: column.TypeInt64, Identity: &catalog.Identity{Sequence: sequence}})
	var next, mostSkipped uint64
	for range 300 {
		n := 1 + r.IntN(50)
		before, err := h.Draw(sequence, n)
		if h.must(err); before < next || before > next+mostSkipped {
			t.Fatalf("drew after %d, where %d were used and %d may be skipped", before, next, mostSkipped)
		}
		switch next, mostSkipped = before+uint64(n), 0; r.IntN(20) {
		case 0:
			h.restart()
		case 1:
			h, mostSkipped = h.crash(r), max(minReserve, next/reserveShare)
		}
	}
}

func TestSequenceOfNoColumnIsForgotten(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	for range 2 { // the id of a table that was rolled back may be given out again
		if before, err := h.Draw(99, 5); err != nil || before != 0 {
			t.Fatal(before, err)
		}
		h.restart()
	}
}
