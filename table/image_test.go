package table

import (
	"slices"
	"testing"
)

// FuzzImageMask wants an accepted mask to stay within its part, and to survive being encoded again.
func FuzzImageMask(f *testing.F) {
	f.Add(appendMask(nil, fullMask(2*pageRows+5)), uint16(2*pageRows+5))
	f.Add(appendMask(nil, fullMask(70)), uint16(69))
	f.Fuzz(func(t *testing.T, encoded []byte, rows uint16) {
		m, err := parseMask(encoded, int(rows))
		if err != nil {
			return
		}
		set := slices.Collect(m.all())
		again, err := parseMask(appendMask(nil, m), int(rows))
		if err != nil || len(set) != m.len() || !slices.Equal(set, slices.Collect(again.all())) || len(set) > 0 && slices.Max(set) >= int(rows) {
			t.Fatalf("a mask of %d rows has %v, and encoding it again gives %v", rows, set, err)
		}
	})
}
