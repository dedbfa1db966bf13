package parts

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

// distinctRows has a few empty strings, and may have NULLs, a block of only NULLs, and values longer than a page.
func distinctRows(r *rand.Rand, n int) *column.Vector {
	v, long := textRows(make([]string, n)...), r.IntN(3) == 0
	for row := range v.Strings {
		if r.IntN(20) > 0 {
			v.Strings[row] = fmt.Sprintf("%x/%s", r.Uint64(), strings.Repeat("x", r.IntN(40)))
		}
		if long && r.IntN(3000) == 0 {
			v.Strings[row] += strings.Repeat("y", r.IntN(2*pageBytes))
		}
	}
	if r.IntN(2) == 0 {
		for row := range v.MakeNulls() {
			v.Nulls[row] = r.IntN(10) == 0 || row >= 3*column.BlockRows
		}
	}
	return v
}

func TestDistinctStringsAreStoredPlain(t *testing.T) {
	for seed := range uint64(12) {
		r, fs := rand.New(rand.NewPCG(seed, 13)), vfs.NewMem()
		cols := []Column{{ID: 1, Type: column.TypeString, Method: []string{"", "ZSTD", "NONE"}[r.IntN(3)]}, {ID: 2, Type: column.TypeString, Key: true}}
		distinct := distinctRows(r, column.BlockRows+r.IntN(5*column.BlockRows/2))
		var groups, plain []*column.Batch
		for _, v := range []*column.Vector{distinct, textRows("a", "a"), order.Encode(distinct)} {
			plain = append(plain, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
			groups = append(groups, &column.Batch{Cols: []*column.Vector{v, v}, Len: v.Len})
		}
		must(writePart(fs, testPath, cols, -1, groups...))
		reader := Open(fs, testPath, NewCache(int64(r.IntN(2))<<30))
		if err := verifyPart(r, reader, cols[:1], plain); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		s := must(must(reader.allSegments(cols))[0].Open())
		if other, key := readBlock(s, 0, 0), readBlock(s, 1, 0); other.Shape != column.Flat || key.Shape != column.Dict {
			t.Errorf("seed %d: shapes %d and %d", seed, other.Shape, key.Shape)
		}
		sizes, got := must(s.Column(0)), new(column.Vector)
		sizes.(column.SizeReader).SkipText()
		for row, text := range must(got, sizes.Read(got, 0)).Strings {
			if got.IsNull(row) != distinct.IsNull(row) || !got.IsNull(row) && len(text) != len(distinct.Strings[row]) {
				t.Fatalf("seed %d: row %d has the wrong size", seed, row)
			}
		}
		sizes.Close()
		reader.Close()
	}
}

func TestPlainChunkHasBoundsUnlessTheyAreLong(t *testing.T) {
	for _, prefix := range []int{0, boundBytes} {
		fs, cols := vfs.NewMem(), []Column{{ID: 1, Type: column.TypeString}}
		v := textRows(numbered(strings.Repeat("p", prefix), column.BlockRows)...)
		must(writePart(fs, testPath, cols, -1, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len}))
		reader := Open(fs, testPath, NewCache(0))
		if bounds := must(must(must(reader.allSegments(cols))[0].Open()).Bounds(0)); (bounds != nil) != (prefix == 0) {
			t.Errorf("after a prefix of %d bytes the bounds are %v", prefix, bounds)
		}
		reader.Close()
	}
}

func TestScanLargerThanTheCacheStillHits(t *testing.T) {
	fs, cols := &countingFS{FS: vfs.NewMem()}, []Column{{ID: 1, Type: column.TypeString}}
	v := textRows(numbered("", 20*column.BlockRows)...)
	info := must(writePart(fs, testPath, cols, -1, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len}))
	reader := Open(fs, testPath, NewCache(info.RawBytes/2))
	defer reader.Close()
	s := must(must(reader.allSegments(cols))[0].Open())
	scan := func() int64 {
		for block := range s.Blocks() {
			readBlock(s, 0, block)
		}
		return fs.read.Swap(0)
	}
	if first, second := scan(), scan(); second > first*2/3 {
		t.Errorf("the scans read %d and %d bytes", first, second)
	}
}

func FuzzPlainBlock(f *testing.F) {
	const text = "onetwothree"
	f.Add(new(encoder).appendCodes([]byte{0}, []uint32{3, 3, 5}), uint8(2))
	pages := newDictionary(nil, 0, nil, []*index{{pages: []pageInfo{{entries: 3}}}})
	pages.slots[0].page.Store(&page{text: text})
	f.Fuzz(func(t *testing.T, payload []byte, lastRow uint8) {
		var got column.Vector
		err := (&decoder{cursor: cursor{rest: payload}}).plainBlock(&got, column.TypeString, 0, int(lastRow)%3+1, pages, false)
		if err == nil && strings.Join(got.Strings, "") != text {
			t.Errorf("the rows are %q", got.Strings)
		}
	})
}
