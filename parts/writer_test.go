package parts

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestFailedWriteLeavesNoFile(t *testing.T) {
	cols, groups := randomPart(rand.New(rand.NewPCG(1, 10)), 3, 20000)
	for n := int32(0); ; n++ {
		mem := vfs.NewMem()
		_, err := writePart(errorfs.Wrap(mem, errorfs.ErrInjected.If(errorfs.OnIndex(n))), testPath, cols, -1, groups...)
		if err == nil && n > 2 {
			return
		}
		if files := must(mem.List("")); !hasCode(err, sqlerr.IOError) || len(files) > 0 {
			t.Fatalf("operation %d failed: got %v and files %q", n, err, files)
		}
	}
}

func TestFinishedPartSurvivesPowerLoss(t *testing.T) {
	r, fs := rand.New(rand.NewPCG(1, 11)), vfs.NewCrashableMem()
	cols, groups := randomPart(r, 2, 100)
	must(writePart(fs, testPath, cols, -1, groups...))
	if err := must(fs.OpenDir("")).Sync(); err != nil {
		t.Fatal(err)
	}
	reader := Open(fs.CrashClone(vfs.CrashCloneCfg{}), testPath, NewCache(1<<20))
	defer reader.Close()
	if err := verifyPart(r, reader, cols, groups); err != nil {
		t.Error(err)
	}
}

func TestMethods(t *testing.T) {
	r, values := rand.New(rand.NewPCG(1, 12)), numbered("", 4000)
	for i := range values {
		for range 12 {
			values[i] += []string{"north/", "south/", "east/", "west/"}[r.IntN(4)]
		}
	}
	size := func(method string, v *column.Vector) int64 {
		cols := []Column{{Type: v.Type, Method: method, Level: 3}}
		return must(writePart(vfs.NewMem(), testPath, cols, -1, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})).Bytes
	}
	text := textRows(values...)
	if none, lz4, zstd := size("NONE", text), size("", text), size("ZSTD", text); none <= lz4 || lz4 <= zstd {
		t.Errorf("NONE, LZ4 and ZSTD take %d, %d and %d bytes", none, lz4, zstd)
	}
	periodic := intRows(column.TypeInt64, column.BlockRows, func(row int64) int64 { return row % 16 * 0x1e3779b97f4a7c15 })
	if none, lz4 := size("NONE", periodic), size("", periodic); lz4 > none/10 {
		t.Errorf("periodic numbers take %d bytes, and %d with LZ4", none, lz4)
	}
	if _, err := NewWriter(vfs.NewMem(), testPath, []Column{{Type: text.Type, Method: "RAR"}}, -1); !hasCode(err, sqlerr.FeatureNotSupported) {
		t.Errorf("an unknown method: %v", err)
	}
}

func TestWhatIsWorthSorting(t *testing.T) {
	large := numbered(strings.Repeat("x", largeValue), 50)
	states := textRows("a", "a")
	states.Type = &column.Type{Kind: column.State}
	if worthSorting(states) || worthSorting(textRows(large...)) {
		t.Error("states or large distinct values would be sorted")
	}
	if !worthSorting(textRows(numbered("", 50)...)) || !worthSorting(textRows(append(large, large...)...)) {
		t.Error("small or repeated values would not be sorted")
	}
}

func TestRawBytes(t *testing.T) {
	text := textRows("ab", "not counted", "ab", "cde")
	text.MakeNulls()[1] = true
	three := func(t *column.Type) *column.Vector { return intRows(t, 3, func(int64) int64 { return 1 }) }
	for v, want := range map[*column.Vector]int64{text: 7, three(column.TypeInt16): 6, three(column.TypeDateTime): 12, three(column.TypeUInt64): 24} {
		if info, _ := storeColumn(t, NewCache(0), v); info.RawBytes != want || info.Rows != int64(v.Len) {
			t.Errorf("%v: %+v, want %d raw bytes", v.Type, info, want)
		}
	}
}
