//go:build long

package fn

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRowsThatAdjoinAreStillApart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	letters := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "aabc"[r.IntN(4)]
		}
		return string(text)
	}
	for range 2000 {
		var rows []string
		for text := letters(r.IntN(600)); text != ""; {
			size := min(r.IntN(1<<r.IntN(7)), len(text))
			if rows, text = append(rows, text[:size]), text[size:]; r.IntN(10) == 0 {
				rows = append(rows, letters(r.IntN(5)))
			}
		}
		needle, want, flipped := letters(1+r.IntN(5)), map[int]int{}, make([]string, len(rows))
		if _, _, err := flipRows(flipped, rows, 'a', 'a', 'a'^'_'); err != nil {
			t.Fatal(err)
		}
		for row, s := range rows {
			if at := strings.Index(s, needle); at >= 0 {
				want[row] = at
			}
			if flipped[row] != strings.ReplaceAll(s, "a", "_") {
				t.Fatalf("%q became %q", s, flipped[row])
			}
		}
		got, search := map[int]int{}, newFinder(needle)
		search.eachOccurrence(rows, func(row, offset int) { got[row] = offset })
		if !maps.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", needle, rows, got, want)
		}
	}
}
