package parts

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func hasCode(err error, code sqlerr.Code) bool { return err != nil && sqlerr.From(err).Code == code }

// smallPart returns the bytes of a part, and a function that reads all of a file that should equal it.
func smallPart() (data []byte, verify func([]byte) error) {
	r, fs := rand.New(rand.NewPCG(3, 7)), vfs.NewMem()
	cols, groups := randomPart(r, 2, 40)
	must(writePart(fs, testPath, cols, -1, groups...))
	return must(io.ReadAll(must(fs.Open(testPath)))), func(data []byte) error {
		f := must(fs.Create(testPath, vfs.WriteCategoryUnspecified))
		must(f.Write(slices.Clone(data)))
		reader := Open(fs, testPath, NewCache(1<<20))
		defer reader.Close()
		return verifyPart(r, reader, cols, groups)
	}
}

func TestEveryDamagedByteIsReported(t *testing.T) {
	data, verify := smallPart()
	if err := verify(data); err != nil {
		t.Fatal(err)
	}
	for i := range data {
		data[i] ^= 1 << (i % 8)
		if err := verify(data); !hasCode(err, sqlerr.DataCorrupted) {
			t.Fatalf("byte %d of %d flipped: %v", i, len(data), err)
		}
		data[i] ^= 1 << (i % 8)
		if err := verify(data[:i]); !hasCode(err, sqlerr.DataCorrupted) {
			t.Fatalf("cut to %d bytes: %v", i, err)
		}
	}
	data[1]++
	if err, want := verify(data), `part file "part" is damaged: column 100, offset 0: checksum mismatch`; !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestLaterVersionIsRefused(t *testing.T) {
	data, verify := smallPart()
	end := len(data) - trailerSize
	data = appendTrailer(data[:end], int64(end), int(binary.LittleEndian.Uint32(data[end:])), formatVersion+1)
	if err := verify(data); !hasCode(err, sqlerr.FeatureNotSupported) {
		t.Error(err)
	}
}

func TestColumnsAreFoundByID(t *testing.T) {
	r, fs := rand.New(rand.NewPCG(1, 8)), vfs.NewMem()
	cols, groups := randomPart(r, 1, 10)
	must(writePart(fs, testPath, cols, -1, groups...))
	reader := Open(fs, testPath, NewCache(0))
	defer reader.Close()
	slices.Reverse(cols)
	slices.Reverse(groups[0].Cols)
	if err := verifyPart(r, reader, cols, groups); err != nil {
		t.Error(err)
	}
	if s := must(must(reader.allSegments(nil))[0].Open()); s.Blocks() != 1 || s.Rows(0) != groups[0].Len {
		t.Error("with no columns, the rows are miscounted")
	}
	if _, err := reader.Segments(nil, 1, len(groups)); !hasCode(err, sqlerr.DataCorrupted) {
		t.Errorf("a row group past the last gave %v", err)
	}
	if _, err := reader.allSegments([]Column{{ID: 5, Type: column.TypeInt64}}); !hasCode(err, sqlerr.UndefinedColumn) {
		t.Errorf("a missing column: %v", err)
	}
	if _, err := reader.allSegments([]Column{{ID: cols[0].ID, Type: column.TypeInt64}}); !hasCode(err, sqlerr.DatatypeMismatch) {
		t.Errorf("strings as integers: %v", err)
	}
}

func TestFailedReadIsReportedAndNotRemembered(t *testing.T) {
	r, mem := rand.New(rand.NewPCG(1, 9)), vfs.NewMem()
	cols, groups := randomPart(r, 2, 10)
	must(writePart(mem, testPath, cols, -1, groups...))
	for n := int32(0); ; n++ {
		reader := Open(errorfs.Wrap(mem, errorfs.ErrInjected.If(errorfs.OnIndex(n))), testPath, NewCache(1<<20))
		first := verifyPart(r, reader, cols, groups)
		second := verifyPart(r, reader, cols, groups)
		reader.Close()
		if first == nil && n > 0 {
			return
		}
		if !hasCode(first, sqlerr.IOError) || second != nil {
			t.Fatalf("operation %d failed: got %v, and then %v", n, first, second)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	ix := &index{offsets: []int64{0}, blocks: []blockInfo{{size: 60}}, pages: []pageInfo{{size: 40, entries: 1, key: "k"}}}
	f.Add(appendIndex(nil, ix, column.Strings))
	f.Add(appendDirectory(nil, &directory{columns: []storedColumn{{id: 1}}, rows: []int{5}, chunks: []chunkInfo{{10, 20, false, 40}}}))
	f.Fuzz(func(t *testing.T, payload []byte) {
		const end = 100
		for _, class := range []column.Class{column.Strings, column.Wides} {
			if ix, err := parseIndex(&cursor{rest: payload}, class, 5, end); err == nil && ix.offsets[1] > end {
				t.Error("a block lies outside its chunk")
			}
		}
		if dir, err := parseDirectory(&cursor{rest: payload}, end); err == nil {
			if slices.ContainsFunc(dir.chunks, func(c chunkInfo) bool { return c.indexOffset+int64(c.indexSize) > end }) {
				t.Error("an index lies outside the file")
			}
		}
	})
}
