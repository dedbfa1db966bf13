package table

import (
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestTinyPartitionsShareFiles(t *testing.T) {
	limits := defaultLimits
	limits.directRows = 1000
	h := start(t, vfs.NewMem(), limits)
	def := h.create(catalog.MergeTree, "s", "s", col("s", column.TypeString))
	rows := count(0, 2*maxSharedParts)
	h.insert(def, rows...)
	h.expectFiles(2)
	h.insert(def, rows...)
	h.optimize(def)
	h.expectFiles(2)
	h.restart()
	if got := len(h.parts(def)); got != len(rows) {
		t.Fatalf("%d parts", got)
	}
	h.same(slices.Sorted(slices.Values(h.rows(def))), slices.Sorted(slices.Values(slices.Repeat(rows, 2)))...)
}
