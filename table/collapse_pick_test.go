package table

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// pickingTable has columns k, part, version, mark and n, and is ordered by k.
func (h *harness) pickingTable(engine catalog.Engine, partitionBy string, version, sign, isDeleted uint32) *catalog.Table {
	def := h.newTable(engine, "k", partitionBy, col("k", column.TypeInt64), col("part", column.TypeInt64),
		col("version", column.TypeInt64), col("mark", column.TypeInt8), col("n", column.TypeInt64))
	def.Version, def.Sign, def.IsDeleted = version, sign, isDeleted
	h.alter(catalog.Change{Tables: []*catalog.Table{def}})
	return def
}

func (h *harness) final(def *catalog.Table) []string {
	s := h.Snapshot()
	defer s.Release()
	return slices.Sorted(slices.Values(h.read(s, def, true)))
}

func TestReplacingKeepsTheLatestVersionAcrossPartitions(t *testing.T) {
	type row struct{ k, part, version, mark, n int }
	text := func(r row) string { return fmt.Sprint(r.k, r.part, r.version, r.mark, r.n) }
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 0))
		h := start(t, vfs.NewMem(), tinyLimits)
		def := h.pickingTable(catalog.ReplacingMergeTree, "part", 3, 0, 4)
		latest := map[int]row{}
		for step := range 25 {
			var rows []string
			first, width := rng.IntN(8)*100, 1+rng.IntN(200) // so that only some parts overlap
			for range 1 + rng.IntN(120) {
				r := row{first + rng.IntN(width), rng.IntN(2) * int(seed%2), rng.IntN(3), rng.IntN(5) / 4, rng.Int()}
				if old, ok := latest[r.k]; !ok || cmp.Or(r.version-old.version, r.part-old.part) >= 0 {
					latest[r.k] = r
				}
				rows = append(rows, text(r))
			}
			if h.insert(def, rows...); step%9 == 8 {
				h.optimize(def)
			}
			var want []string
			for r := range maps.Values(latest) {
				if r.mark == 0 {
					want = append(want, text(r))
				}
			}
			h.same(h.final(def), slices.Sorted(slices.Values(want))...)
		}
	}
}

func TestCancellingRules(t *testing.T) {
	for _, test := range []struct {
		signs                 []int64
		uncancelled, unpaired []uint32
	}{
		{[]int64{1, -1}, nil, nil},
		{[]int64{-1, 1}, []uint32{0, 1}, nil},
		{[]int64{1, 1, -1}, []uint32{1}, []uint32{0}},
		{[]int64{-1, -1, 1}, []uint32{0}, []uint32{0}},
		{[]int64{1, -1, -1, 1}, []uint32{1, 3}, nil},
		{[]int64{1, 1}, []uint32{1}, []uint32{0, 1}},
	} {
		run := []uint32{0, 1, 2, 3}[:len(test.signs)]
		if got := appendUncancelled(nil, run, test.signs); !slices.Equal(got, test.uncancelled) {
			t.Errorf("Collapsing keeps rows %v of %v, want %v", got, test.signs, test.uncancelled)
		}
		if got := appendUnpaired(nil, run, test.signs); !slices.Equal(got, test.unpaired) {
			t.Errorf("VersionedCollapsing keeps rows %v of %v, want %v", got, test.signs, test.unpaired)
		}
	}
}

func TestBadMarksAreRefused(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	for row, def := range map[string]*catalog.Table{
		"1 0 0 0 0":  h.pickingTable(catalog.CollapsingMergeTree, "", 0, 4, 0),
		"1 0 0 -1 0": h.pickingTable(catalog.ReplacingMergeTree, "", 3, 0, 4),
	} {
		txn := h.Begin()
		h.refused(txn.Insert(def, block(def, row), txn.NextOrder()), sqlerr.CheckViolation)
		txn.Rollback()
	}
}

func TestFinalDoesNotMergePartsThatDoNotOverlap(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.ReplacingMergeTree, "n", "", col("n", column.TypeInt64))
	h.PauseMerges(def.ID, false, true)
	for _, first := range []int{200, 0, 100, 30} {
		h.insert(def, count(first, first+60)...)
	}
	s := h.Snapshot()
	defer s.Release()
	view, err := s.table(def.ID)
	h.must(err)
	schema, err := view.schema()
	h.must(err)
	sets, err := s.overlapping(view, schema, false)
	h.must(err)
	p := view.parts
	if want := [][]*part{{p[1], p[3]}, {p[2]}, {p[0]}}; !slices.EqualFunc(sets, want, slices.Equal) {
		t.Errorf("got sets %v, want %v", sets, want)
	}
}

// BenchmarkFinal reads one column of 4M rows, in ten parts that share their keys.
func BenchmarkFinal(b *testing.B) {
	for _, engine := range []catalog.Engine{catalog.ReplacingMergeTree, catalog.SummingMergeTree} {
		b.Run(string(engine), func(b *testing.B) {
			const keys, parts = 400_000, 10
			h := start(b, vfs.NewMem(), defaultLimits)
			def := h.create(engine, "k", "", col("k", column.TypeInt64), col("n", column.TypeInt64))
			h.PauseMerges(def.ID, false, true)
			for part := range int64(parts) {
				rows := column.NewBatch(def.Types())
				for ; rows.Len < keys; rows.Len++ {
					rows.Cols[0].PushInt(3*int64(rows.Len) + part%3)
					rows.Cols[1].PushInt(int64(rows.Len)%1000 + part)
				}
				txn := h.Begin()
				h.must(txn.Insert(def, rows, txn.NextOrder()))
				h.must(txn.Commit(b.Context()))
			}
			for b.Loop() {
				s := h.Snapshot()
				openers, err := s.Segments(uint64(def.ID), true, []int{1})
				for i := 0; i < len(openers) && err == nil; i++ {
					_, err = openers[i].Open()
				}
				s.Release()
				h.must(err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*keys*parts), "ns/row")
		})
	}
}
