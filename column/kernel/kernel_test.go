package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDivideIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		divisor := max(uint32(1)<<r.IntN(32)+r.Uint32N(3)-1+r.Uint32N(2)*(r.Uint32()>>r.IntN(32)), 1)
		top := math.MaxInt32 / divisor * divisor
		codes := []uint32{0, top, max(top, 1) - 1, math.MaxInt32, r.Uint32() / 2, r.Uint32() / 2, min(divisor-1, top), 1, top}
		got := make([]uint32, len(codes))
		Divide(got, codes, 1, 0, divisor)
		for i, code := range codes {
			if got[i] != code/divisor {
				t.Fatalf("%d / %d = %d", code, divisor, got[i])
			}
		}
	}
}

func TestGather(t *testing.T) {
	got := make([]string, 5)
	Gather(got, []string{"a", "b", "c"}, []uint32{2, 0, 0, 1, 2})
	if !slices.Equal(got, []string{"c", "a", "a", "b", "c"}) {
		t.Errorf("got %q", got)
	}
	defer func() {
		if recover() == nil {
			t.Error("a row out of range did not panic")
		}
	}()
	Gather(make([]uint32, 8), make([]uint32, 3, 8), []uint32{0, 0, 0, 3, 0, 0, 0, 0})
}
