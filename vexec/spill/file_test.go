package spill

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/sqlerr"
)

func writeColumn(t *testing.T, fs vfs.FS, v *column.Vector) (*File, []Chunk) {
	t.Helper()
	folder, err := OpenFolder(fs, "data")
	if err != nil {
		t.Fatal(err)
	}
	f, w := folder.NewFile(func(int) {}), new(Writer)
	t.Cleanup(f.Close)
	if _, err := w.Add(f, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len}); err != nil {
		t.Fatal(err)
	}
	chunks, err := w.Flush(f)
	if err != nil {
		t.Fatal(err)
	}
	return f, chunks
}

func TestRowsComeBackInChunksOfBoundedSize(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	long := new(column.Vector)
	for row := range long.MakeStrings(column.TypeString, 100) {
		long.Strings[row] = strings.Repeat("x", r.IntN(chunkBytes/4))
	}
	vectors := []*column.Vector{long}
	for range 8 {
		for _, typ := range columntest.Types {
			vectors = append(vectors, columntest.Vector(r, typ.WithNullable(true), 1+r.IntN(1+r.IntN(2*column.BlockRows))))
		}
	}
	for _, v := range vectors {
		f, chunks := writeColumn(t, vfs.NewMem(), v)
		b, at := column.NewBatch([]*column.Type{v.Type}), 0
		for _, c := range chunks {
			if err := new(Reader).Read(b, f, c); err != nil || c.Bytes > chunkBytes || b.Len > column.BlockRows {
				t.Fatalf("%s: chunk %+v: %v", v.Type, c, err)
			}
			for row := range b.Len {
				if got := b.Cols[0]; got.IsNull(row) != v.IsNull(at) || !v.IsNull(at) && column.CompareRows(got, row, v, at) != 0 {
					t.Fatalf("%s: row %d differs", v.Type, at)
				}
				at++
			}
		}
		if at != v.Len {
			t.Fatalf("%s: %d rows, want %d", v.Type, at, v.Len)
		}
	}
}

func TestDamageIsFoundAndLeftoversAreRemoved(t *testing.T) {
	fs, v := vfs.NewMem(), column.ConstInt(column.TypeInt64, 7)
	f, chunks := writeColumn(t, fs, v)
	if _, err := f.file.WriteAt([]byte{0xff}, 3); err != nil {
		t.Fatal(err)
	}
	if err := new(Reader).Read(column.NewBatch([]*column.Type{v.Type}), f, chunks[0]); err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted {
		t.Errorf("reading a damaged chunk: %v", err)
	}
	if _, err := OpenFolder(fs, "data"); err != nil {
		t.Fatal(err)
	}
	if _, err := fs.Stat(f.path); err == nil {
		t.Error("the file outlived a restart")
	}
}
