package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPackedLayout(t *testing.T) {
	got := make([]byte, PackedSize(10, 4))
	Pack(got, []uint32{11, 12, 13, 14, 15, 16, 17, 18, 19, 20}, 4, 10)
	want := []byte{0x91, 0, 0, 0, 0xa2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 5, 0, 0, 0, 6, 0, 0, 0, 7, 0, 0, 0, 8, 0, 0, 0}
	if !slices.Equal(got, want) {
		t.Errorf("got % x", got)
	}
}

func TestEncodingsRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for width := range uint(33) {
		for _, n := range []int{1, 7, 8, 9, 255, 256, 257, 1000} {
			base, codes, got := r.Uint32(), make([]uint32, n), make([]uint32, n)
			for i := range codes {
				codes[i] = base + uint32(r.Uint64N(1<<width))
			}
			check := func(name string) {
				if !slices.Equal(got, codes) {
					t.Fatalf("%s changed %d codes of width %d", name, n, width)
				}
				clear(got)
			}

			packed := make([]byte, PackedSize(n, width))
			Pack(packed, codes, width, base)
			Unpack(got, packed, width, base)
			check("packing")

			Deltas(got[1:], codes, base)
			got[0] = base
			PrefixSum(got, codes[0], base)
			check("deltas")

			ends := make([]byte, (n+7)/8)
			runs := FindRuns(make([]uint32, n), ends, codes)
			if used := ExpandRuns(got, runs, ends); used != len(runs) || !slices.Equal(runs, slices.Compact(slices.Clone(codes))) {
				t.Fatalf("found %d runs and used %d", len(runs), used)
			}
			check("runs")
		}
	}
}
