package table

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMasksAgainstFlags(t *testing.T) {
	const size = 3*pageRows + 100
	r := rand.New(rand.NewPCG(5, 6))
	random := func() (*mask, []bool) {
		m, flags := new(mask), make([]bool, size)
		for range r.IntN(4) {
			for row, left := r.IntN(size), r.IntN(9000); row < size && left > 0; row, left = row+1+r.IntN(2), left-1 {
				m.add(row)
				flags[row] = true
			}
		}
		return m, flags
	}
	for range 60 {
		a, inA := random()
		b, inB := random()
		lo := r.IntN(size)
		hi := lo + r.IntN(size-lo+1)
		var union, without []int
		var clear []uint32
		kept, overlaps := 0, false
		for row := range size {
			if inA[row] || inB[row] {
				union = append(union, row)
			}
			if inA[row] && !inB[row] {
				without = append(without, kept)
			}
			if !inA[row] && row >= lo && row < hi {
				clear = append(clear, uint32(row-lo))
			}
			if overlaps = overlaps || inA[row] && inB[row]; !inB[row] {
				kept++
			}
		}
		decoded := new(mask)
		for i, page := range a.pages {
			if page != nil && decoded.addPage(uint64(i), string(appendPage(nil, page)), 0, size) != nil {
				t.Fatal("a page does not decode")
			}
		}
		for name, ok := range map[string]bool{
			"union":     slices.Equal(slices.Collect(a.union(b).all()), union) && a.union(b).len() == len(union),
			"without":   slices.Equal(slices.Collect(a.without(b).all()), without),
			"clearRows": slices.Equal(a.clearRows(nil, lo, hi), clear),
			"count":     a.count(lo, hi) == hi-lo-len(clear),
			"covers":    a.covers(lo, hi) == (len(clear) == 0),
			"overlaps":  a.overlaps(b) == overlaps,
			"encoding":  slices.Equal(slices.Collect(decoded.all()), slices.Collect(a.all())),
		} {
			if !ok {
				t.Fatalf("%s is wrong for rows %d to %d", name, lo, hi)
			}
		}
	}
}

func FuzzMaskPage(f *testing.F) {
	f.Add(uint64(1), string(appendPage(nil, &maskPage{words: [pageWords]uint64{3: 9}})))
	f.Fuzz(func(t *testing.T, page uint64, encoded string) {
		const limit = 20_000
		m := new(mask)
		if m.addPage(page, encoded, 5, limit) == nil && m.count(5, limit) != m.len() {
			t.Fatal("a row is out of bounds")
		}
	})
}

func FuzzImageMask(f *testing.F) {
	f.Add(appendMask(nil, fullMask(2*pageRows+5)), uint16(2*pageRows+5))
	f.Add(appendMask(nil, fullMask(70)), uint16(69))
	f.Fuzz(func(t *testing.T, encoded []byte, rows uint16) {
		m, err := parseMask(string(encoded), 0, int(rows))
		if err != nil {
			return
		}
		set := slices.Collect(m.all())
		again, err := parseMask(string(appendMask(nil, m)), 0, int(rows))
		if err != nil || len(set) != m.len() || !slices.Equal(set, slices.Collect(again.all())) || len(set) > 0 && slices.Max(set) >= int(rows) {
			t.Fatalf("a mask of %d rows has %v, and encoding it again gives %v", rows, set, err)
		}
	})
}
