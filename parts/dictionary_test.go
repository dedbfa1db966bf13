package parts

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func textRows(values ...string) *column.Vector {
	return &column.Vector{Type: column.TypeString, Len: len(values), Strings: values}
}

// numbered returns n ascending strings.
func numbered(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%s%06d", prefix, 2*i)
	}
	return values
}

func allEntries(dict column.Dictionary) []string {
	entries := make([]string, dict.Len())
	for code := range entries {
		entries[code] = dict.Entry(uint32(code))
	}
	return entries
}

func TestLeadingKeyHasOneDictionary(t *testing.T) {
	last := textRows("d", "e", "a value under a NULL")
	last.MakeNulls()[2] = true
	groups := []*column.Vector{textRows("a", "b", "b"), textRows("b", "b"), textRows("b", "c"), last}
	_, segments := storeColumn(t, NewCache(1<<20), groups...)
	dict := readBlock(segments[3], 0, 0).Dict
	if got := allEntries(dict); !dict.Sorted() || !slices.Equal(got, []string{"a", "b", "c", "d", "e"}) {
		t.Errorf("the dictionary is %q", got)
	}
	for i, s := range segments {
		got := readBlock(s, 0, 0)
		if err := columntest.Diff(got, groups[i]); err != nil || got.Dict != dict || must(s.Bounds(0)).Min.Dict != dict {
			t.Errorf("group %d has another dictionary, or %v", i, err)
		}
		if got.MinCode != slices.Min(got.Codes) || got.MaxCode != slices.Max(got.Codes) {
			t.Errorf("group %d: %d to %d are loose bounds on %v", i, got.MinCode, got.MaxCode, got.Codes)
		}
	}
}

func TestLeadingKeyOutOfOrderStartsAnotherDictionary(t *testing.T) {
	_, segments := storeColumn(t, NewCache(1<<20), textRows("z", "m"), textRows("m", "a"))
	for i, want := range [][]string{{"m", "z"}, {"a", "m"}} {
		if got := allEntries(readBlock(segments[i], 0, 0).Dict); !slices.Equal(got, want) {
			t.Errorf("group %d has dictionary %q", i, got)
		}
	}
}

func TestSearchAndGather(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for _, prefix := range []int{0, keyBytes - 6, keyBytes - 3, keyBytes, 400} {
		values := numbered(strings.Repeat("p", prefix), 5000)
		_, segments := storeColumn(t, NewCache(1<<30), textRows(values[:2100]...), textRows(values[2100:]...))
		dict := readBlock(segments[0], 0, 0).Dict
		for _, value := range append(values, "q") {
			for _, s := range []string{value, value + "0", value[:len(value)-1], value[:r.IntN(len(value))]} {
				code, found := dict.Search(s)
				if wantCode, want := slices.BinarySearch(values, s); code != wantCode || found != want {
					t.Fatalf("Search(%q) = %d, %t, want %d, %t", s, code, found, wantCode, want)
				}
			}
		}

		_, segments = storeColumn(t, NewCache(int64(r.IntN(2))<<30), textRows(values...))
		dict = readBlock(segments[0], 0, 0).Dict
		codes, got := make([]uint32, 500), make([]string, 500)
		for range 3 {
			for i := range codes {
				codes[i] = r.Uint32N(5000)
			}
			dict.Gather(got, codes)
			for i, code := range codes {
				if got[i] != values[code] {
					t.Fatalf("entry %d is %q", code, got[i])
				}
			}
		}
	}
}

func TestGatherFromManyPages(t *testing.T) {
	r, values := rand.New(rand.NewPCG(2, 3)), numbered("", (scatterStep+2)*pageEntries)
	_, segments := storeColumn(t, NewCache(1<<30), textRows(values...))
	dict := readBlock(segments[0], 0, 0).Dict
	for range 4 { // The first loads the pages.
		codes := make([]uint32, 300+r.IntN(scatterStep))
		for i := range codes {
			codes[i] = uint32(r.IntN(len(values)))
		}
		got := make([]string, len(codes))
		dict.Gather(got, codes)
		for i, code := range codes {
			if got[i] != values[code] {
				t.Fatalf("entry %d is %q", code, got[i])
			}
		}
	}
}

func TestScatteredEntriesKeepNoPageAlive(t *testing.T) {
	values := numbered("", 4*pageEntries)
	_, segments := storeColumn(t, NewCache(1<<30), textRows(values...))
	dict := readBlock(segments[0], 0, 0).Dict
	codes, got := []uint32{3 * pageEntries, 7, 7}, make([]string, 3)
	dict.Gather(got, codes)
	for i, code := range codes {
		if got[i] != values[code] || unsafe.StringData(got[i]) == unsafe.StringData(dict.Entry(code)) {
			t.Errorf("entry %d is %q, and must be a copy of %q", code, got[i], values[code])
		}
	}
}
