package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSift(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	for range 2000 {
		const alphabet = "ab\x00\xe1"
		var p Probes
		shapes := make([]string, 1+r.IntN(8))
		for probe := 1; probe < len(p.Offsets); probe++ {
			p.Offsets[probe] = p.Offsets[probe-1] + r.IntN(9)
		}
		for i := range shapes {
			shapes[i] = randomText(r, alphabet, len(p.Offsets))
			for probe, c := range []byte(shapes[i]) {
				p.Allow(i, probe, c)
			}
		}
		text, marks := randomText(r, alphabet, r.IntN(300)), slices.Repeat([]uint64{r.Uint64()}, r.IntN(6))
		p.Sift(marks, text)
		for i := range 64 * len(marks) {
			want := i < len(text) && slices.ContainsFunc(shapes, func(shape string) bool {
				for probe, offset := range p.Offsets {
					if i+offset < len(text) && text[i+offset] != shape[probe] {
						return false
					}
				}
				return true
			})
			if got := marks[i/64]>>(i%64)&1 == 1; got != want {
				t.Fatalf("%q at %v in %q: bit %d is %t", shapes, p.Offsets, text, i, got)
			}
		}
	}
}
