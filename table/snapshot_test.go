package table

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestSnapshotKeepsItsRowsAndFiles(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.numbers()
	h.insert(def, count(0, 50)...)
	h.insert(def, "50")
	s := h.Snapshot()
	h.insert(def, "51")
	h.optimize(def)
	h.alter(catalog.Change{Drop: []catalog.ID{def.ID}})
	h.expectFiles(1)
	h.same(h.read(s, def, false), count(0, 51)...)
	h.expectFiles(0)
}

func TestParts(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	describe := func(def *catalog.Table) (lines []string) {
		for _, p := range h.parts(def) {
			lines = append(lines, fmt.Sprintln(p.Name, p.Partition, p.Rows, p.InMemory, p.Bytes > 0))
		}
		return lines
	}
	plain := h.numbers()
	h.insert(plain, "1")
	h.insert(plain, "2")
	h.insert(plain, count(0, 50)...)
	h.insert(plain, "3")
	h.restart()
	h.same(describe(plain), "all_1_2_0 tuple() 2 true true\n", "all_3_3_0 tuple() 50 false true\n", "all_4_4_0 tuple() 1 true true\n")
	for range 2 { // the second has nothing to do
		h.optimize(plain)
		h.same(describe(plain), "all_1_4_1 tuple() 53 false true\n")
	}

	pair := h.create(catalog.MergeTree, "", "d,x", col("d", column.TypeDate), col("x", column.TypeFloat64.WithNullable(true)))
	h.insert(pair, "2024-03-01 -0", "2024-03-01 NULL", "2024-03-01 0")
	h.same(describe(pair), "7d375a19ec4bee154eff96f35a9c52e9_5_5_0 ('2024-03-01',0) 2 true true\n",
		"eaf4d6127e6d3f73d2e1f41ce85f3026_5_5_0 ('2024-03-01',NULL) 1 true true\n")
}
