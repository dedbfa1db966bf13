package table

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// poison is a value that the summary cannot sum.
const poison = -1

// bindSums sums a table's second column by its first.
func bindSums(def *catalog.Table, summary *catalog.Summary) (*Derivation, error) {
	sum := func(_ context.Context, input []column.SegmentOpener, emit func(*column.Batch) error) error {
		sums := map[int64]int64{}
		if err := addSums(sums, input); err != nil {
			return err
		}
		rows := column.NewBatch(def.Types())
		for key, total := range sums {
			rows.Append(&column.Batch{Len: 1, Cols: []*column.Vector{column.ConstInt(column.TypeInt64, key), column.ConstInt(column.TypeInt64, total)}})
		}
		return emit(rows)
	}
	return &Derivation{Version: summary.Query, Columns: []int{0, 1}, Types: def.Types(), SortBy: []int{0}, Derive: sum, Merge: sum}, nil
}

func addSums(sums map[int64]int64, input []column.SegmentOpener) error {
	return readSegments(input, 2, func(b *column.Batch) error {
		for row := range b.Len {
			if b.Cols[1].Int(row) == poison {
				return sqlerr.New(sqlerr.DivisionByZero, "poison")
			}
			sums[b.Cols[0].Int(row)] += b.Cols[1].Int(row)
		}
		return nil
	})
}

// bindLast keeps the first column's last value in each block.
func bindLast(def *catalog.Table, _ *catalog.SkipIndex) (*Derivation, error) {
	return &Derivation{Columns: []int{0}, Types: def.Types()[:1], Derive: func(_ context.Context, input []column.SegmentOpener, emit func(*column.Batch) error) error {
		return readSegments(input, 1, func(b *column.Batch) error {
			var last column.Batch
			last.Borrow(b, b.Len-1, b.Len)
			return emit(&last)
		})
	}}, nil
}

func (h *harness) pairs(engine catalog.Engine) *catalog.Table {
	return h.create(engine, "k", "k % 2", col("k", column.TypeInt64), col("v", column.TypeInt64))
}

func (h *harness) redefine(def *catalog.Table, change func(*catalog.Table)) *catalog.Table {
	def = h.Catalog().Table(def.ID).Clone()
	change(def)
	h.alter(catalog.Change{Tables: []*catalog.Table{def}})
	return def
}

func (h *harness) summarize(def *catalog.Table) (*catalog.Table, catalog.ID) {
	id := h.NewID()
	return h.redefine(def, func(t *catalog.Table) { t.Summaries = append(t.Summaries, catalog.Summary{ID: id}) }), id
}

// checkSums makes sure that the summary and the parts that it leaves out add up to the table.
func (h *harness) checkSums(s *Snapshot, def *catalog.Table, id catalog.ID) Coverage {
	h.t.Helper()
	defer s.Release()
	got, want, both := map[int64]int64{}, map[int64]int64{}, []int{0, 1}
	add := func(sums map[int64]int64) func([]column.SegmentOpener, error) {
		return func(segments []column.SegmentOpener, err error) {
			h.must(err)
			h.must(addSums(sums, segments))
		}
	}
	add(got)(s.SummarySegments(uint64(def.ID), uint64(id), both))
	add(got)(s.UncoveredSegments(uint64(def.ID), uint64(id), both))
	if add(want)(s.Segments(uint64(def.ID), false, both)); !maps.Equal(got, want) {
		h.t.Fatalf("the summary gives %v, and the table %v", got, want)
	}
	return s.Coverage(def.ID, id)
}

// deleteWhere deletes the rows whose first column matches.
func (h *harness) deleteWhere(txn *Txn, def *catalog.Table, match func(int64) bool) {
	h.t.Helper()
	edit, err := txn.Edit(def.ID)
	h.must(err)
	defer edit.Close()
	segments, err := edit.Snapshot.Segments(uint64(def.ID), false, []int{0, column.RowID})
	h.must(err)
	h.must(readSegments(segments, 2, func(b *column.Batch) error {
		for row := range b.Len {
			if match(b.Cols[0].Int(row)) {
				edit.Delete(b.Cols[1].Slice(row, row+1), nil)
			}
		}
		return nil
	}))
	h.must(edit.Finish())
}

func randomPairs(random *rand.Rand, n int) (rows []string) {
	for range n {
		rows = append(rows, strconv.Itoa(random.IntN(20))+" "+strconv.Itoa(1+random.IntN(100)))
	}
	return rows
}

func TestSummariesFollowAnyHistory(t *testing.T) {
	for seed, engine := range []catalog.Engine{catalog.MergeTree, catalog.SummingMergeTree, catalog.MergeTree} {
		random, fs := rand.New(rand.NewPCG(uint64(seed), 0)), vfs.NewCrashableMem()
		h := start(t, fs, tinyLimits)
		def, id := h.summarize(h.pairs(engine))
		for range 150 {
			switch def = h.Catalog().Table(def.ID); random.IntN(10) {
			case 0:
				h.optimize(def)
			case 1:
				txn, key := h.Begin(), random.Int64N(20)
				h.write(txn, def, randomPairs(random, 90)...)
				h.deleteWhere(txn, def, func(k int64) bool { return k == key })
				h.checkSums(txn.Snapshot(), def, id)
				h.must(txn.Commit(t.Context()))
			case 2:
				crashed := fs.CrashClone(vfs.CrashCloneCfg{})
				h.must(h.Close())
				fs, h = crashed, start(t, crashed, tinyLimits)
			case 3:
				h.must(h.Materialize(t.Context(), def.ID, id))
			default:
				h.insert(def, randomPairs(random, 1+random.IntN(120))...)
			}
			h.checkSums(h.Snapshot(), def, id)
		}
		h.optimize(def)
		h.must(h.Materialize(t.Context(), def.ID, id))
		h.restart()
		// A summary that was made from its part's rows has the 20 keys once for each piece of them.
		if c := h.checkSums(h.Snapshot(), def, id); c.Parts != 2 || c.CoveredParts != 2 || c.UncoveredRows != 0 || c.Rows > 400 {
			t.Errorf("seed %d: %+v", seed, c)
		}
		h.alter(catalog.Change{Drop: []catalog.ID{def.ID}})
		h.expectFiles(0)
	}
}

func TestSummaryIsBuiltInTheBackgroundAndDroppedWithItsDefinition(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.pairs(catalog.MergeTree)
	h.insert(def, randomPairs(rand.New(rand.NewPCG(1, 1)), 140)...)
	before, err := h.dir.list()
	h.must(err)
	def, id := h.summarize(def)
	covered := func() bool { return h.checkSums(h.Snapshot(), def, id).UncoveredRows == 0 }
	h.eventually("the builder", covered)

	txn := h.Begin()
	h.deleteWhere(txn, def, func(k int64) bool { return k == 3 })
	h.must(txn.Commit(t.Context()))
	h.eventually("a rebuild", covered)

	old := h.Snapshot()
	old.Coverage(def.ID, id)
	h.redefine(def, func(t *catalog.Table) { t.Summaries = nil })
	if c := h.checkSums(old, def, id); c.CoveredParts != 2 {
		t.Errorf("an open snapshot lost its summary: %+v", c)
	}
	h.expectFiles(len(before))
}

func TestFailingSummaryFailsNothingElse(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def, id := h.summarize(h.pairs(catalog.MergeTree))
	rows := randomPairs(rand.New(rand.NewPCG(2, 2)), 100)
	h.insert(def, append(rows, "0 "+strconv.Itoa(poison))...)
	h.insert(def, rows...)
	h.optimize(def)
	h.refused(h.Materialize(t.Context(), def.ID, id), sqlerr.DivisionByZero)
	s := h.Snapshot()
	defer s.Release()
	if c := s.Coverage(def.ID, id); c.Parts != 2 || c.CoveredParts != 1 || s.Rows(def.ID) != 201 {
		t.Errorf("%+v, with %d rows", c, s.Rows(def.ID))
	}
}

func TestIndexEntriesStayWithTheirBlocks(t *testing.T) {
	limits := defaultLimits
	limits.groupRows, limits.reserveBytes = 3*column.BlockRows, 0
	h, id := start(t, vfs.NewMem(), limits), catalog.ID(1000)
	def := h.redefine(h.numbers(), func(t *catalog.Table) { t.SkipIndexes = []catalog.SkipIndex{{ID: id}} })
	check := func() {
		t.Helper()
		s := h.Snapshot()
		defer s.Release()
		openers, err := s.Segments(uint64(def.ID), false, []int{0})
		h.must(err)
		for _, opener := range openers {
			segment, err := opener.Open()
			h.must(err)
			entries, err := segment.(column.IndexedSegment).Index(uint64(id))
			h.must(err)
			var got, want []int64
			for row := range entries.Len {
				got = append(got, entries.Cols[0].Int(row))
			}
			h.must(readSegments([]column.SegmentOpener{opener}, 1, func(b *column.Batch) error { want = append(want, b.Cols[0].Int(b.Len-1)); return nil }))
			if !slices.Equal(got, want) {
				t.Errorf("got entries %v, want %v", got, want)
			}
		}
	}
	h.insert(def, count(0, 50000)...)
	txn := h.Begin()
	h.deleteWhere(txn, def, func(n int64) bool { return n/column.BlockRows == 1 || n == 0 })
	h.must(txn.Commit(t.Context()))
	check()
	h.optimize(def)
	h.restart()
	check()
}
