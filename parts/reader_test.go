package parts

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/sqlerr"
)

const testPath = "part"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writePart(fs vfs.FS, path string, cols []Column, leadingKey int, groups ...*column.Batch) (Info, error) {
	w, err := NewWriter(fs, path, cols, leadingKey)
	if err != nil {
		return Info{}, err
	}
	defer w.Abort()
	for _, group := range groups {
		if err := w.WriteGroup(group); err != nil {
			return Info{}, err
		}
	}
	return w.Finish()
}

// storeColumn writes a part whose only column is its leading key, and opens it.
func storeColumn(t testing.TB, cache *Cache, groups ...*column.Vector) (Info, []column.Segment) {
	fs, cols := vfs.NewMem(), []Column{{ID: 1, Type: groups[0].Type}}
	var batches []*column.Batch
	for _, v := range groups {
		batches = append(batches, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
	}
	info := must(writePart(fs, testPath, cols, 0, batches...))
	r := Open(fs, testPath, cache)
	t.Cleanup(r.Close)
	var segments []column.Segment
	for _, opener := range must(r.allSegments(cols)) {
		segments = append(segments, must(opener.Open()))
	}
	return info, segments
}

func readBlock(s column.Segment, col, block int) *column.Vector {
	blocks, v := must(s.Column(col)), new(column.Vector)
	defer blocks.Close()
	return must(v, blocks.Read(v, block))
}

func randomPart(r *rand.Rand, groups, maxRows int) (cols []Column, batches []*column.Batch) {
	for i, t := range append([]*column.Type{{Kind: column.State}}, columntest.Types...) {
		cols = append(cols, Column{ID: uint32(100 - 3*i), Type: t, Method: []string{"", "", "ZSTD", "NONE"}[r.IntN(4)]})
	}
	for range groups {
		b := &column.Batch{Len: 1 + r.IntN(maxRows)}
		for _, c := range cols {
			b.Cols = append(b.Cols, columntest.Vector(r, c.Type, b.Len))
		}
		batches = append(batches, b)
	}
	return cols, batches
}

// verifyPart reads every block and bound of a part, in random order, and compares them with groups.
func verifyPart(r *rand.Rand, reader *Reader, cols []Column, groups []*column.Batch) (err error) {
	defer sqlerr.Recover(&err)
	openers, err := reader.allSegments(cols)
	if err != nil {
		return err
	}
	if len(openers) != len(groups) {
		return fmt.Errorf("%d groups, want %d", len(openers), len(groups))
	}
	for g, opener := range openers {
		for col, want := range groups[g].Cols {
			if err := verifyChunk(r, must(opener.Open()), col, want); err != nil {
				return fmt.Errorf("group %d, column %d: %w", g, col, err)
			}
		}
	}
	return nil
}

func verifyChunk(r *rand.Rand, s column.Segment, col int, want *column.Vector) error {
	bounds, err := s.Bounds(col)
	if err != nil {
		return err
	}
	blocks, err := s.Column(col)
	if err != nil {
		return err
	}
	defer blocks.Close()
	var got column.Vector
	for _, block := range r.Perm(blockCount(want.Len)) {
		rows := want.Slice(block*column.BlockRows, min((block+1)*column.BlockRows, want.Len))
		if err := blocks.Read(&got, block); err != nil {
			return err
		}
		if err := columntest.Diff(got.Flatten(new(column.Vector)), rows); err != nil {
			return err
		}
		if err := columntest.Diff(&got, rows); err != nil {
			return err
		}
		if bounds != nil && !boundsAreTight(bounds, block, rows) {
			return fmt.Errorf("wrong bounds on block %d", block)
		}
	}
	return nil
}

func boundsAreTight(b *column.Bounds, block int, rows *column.Vector) bool {
	lo, hi := -1, -1
	for row := range rows.Len {
		if rows.IsNull(row) {
			continue
		}
		if lo < 0 || column.CompareRows(rows, row, rows, lo) < 0 {
			lo = row
		}
		if hi < 0 || column.CompareRows(rows, row, rows, hi) > 0 {
			hi = row
		}
	}
	if (len(b.HasNulls) > 0 && b.HasNulls[block]) != rows.HasNulls() || b.Min.IsNull(block) != (lo < 0) || b.Max.IsNull(block) != (lo < 0) {
		return false
	}
	return lo < 0 || column.CompareRows(b.Min, block, rows, lo) == 0 && column.CompareRows(b.Max, block, rows, hi) == 0
}

func TestPartsReadBackAsWritten(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		cols, groups := randomPart(r, r.IntN(4), []int{3, 100, 1000, 20000}[r.IntN(4)])
		fs := vfs.NewMem()
		info := must(writePart(fs, testPath, cols, r.IntN(len(cols)+1)-1, groups...))
		if size := must(fs.Stat(testPath)).Size(); info.Bytes != size {
			t.Fatalf("seed %d: Info says %d bytes of %d", seed, info.Bytes, size)
		}
		reader := Open(fs, testPath, NewCache(64<<20))
		if err := verifyPart(r, reader, cols, groups); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		reader.Close()
	}
}

func (r *Reader) allSegments(cols []Column) ([]column.SegmentOpener, error) {
	c, err := r.load()
	if err != nil {
		return nil, err
	}
	return r.Segments(cols, 0, len(c.rows))
}
