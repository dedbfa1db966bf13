package table

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestSelectorBoundsRewritesAndParts(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, test := range []struct {
		name     string
		interval time.Duration
		size     func(i int) int64
	}{
		{"bulk", time.Second, func(int) int64 { return 5 << 20 }},
		{"trickle", 10 * time.Second, func(int) int64 { return 200 << 10 }},
		{"hourly", time.Hour, func(int) int64 { return 5 << 20 }},
		{"mixed", time.Second, func(int) int64 { return int64(math.Exp2(10 + 16*r.Float64())) }},
		{"alternating", time.Second, func(i int) int64 { return 1 << (10 + 14*(i%2)) }},
		{"shrinking", time.Second, func(i int) int64 { return 1 << (28 - i%20) }},
	} {
		var list []candidate
		var inserted, rewritten int64
		most := 0
		settle := func(elapsed time.Duration) {
			for i := range list {
				list[i].age += elapsed
			}
			for s := selectMerge(list, len(list), maxMergeBytes); s.lo < s.hi; s = selectMerge(list, len(list), maxMergeBytes) {
				list, rewritten = slices.Replace(list, s.lo, s.hi, candidate{bytes: s.bytes}), rewritten+s.bytes
			}
		}
		for i := range 2000 {
			size := test.size(i)
			settle(test.interval)
			list, inserted = append(list, candidate{bytes: size}), inserted+size
			most = max(most, len(list))
		}
		for range 10 {
			settle(24 * time.Hour)
		}
		rewrites := float64(rewritten) / float64(inserted)
		t.Logf("%s: %.1f rewrites, at most %d parts, %d at rest", test.name, rewrites, most, len(list))
		// At rest, parts may shrink by a factor of three from one to the next.
		atRest := 1 + math.Log(float64(inserted)/partOverhead)/math.Log(3)
		if rewrites > 10 || most > crowdedParts/2 || float64(len(list)) > atRest {
			t.Errorf("%s: out of bounds", test.name)
		}
	}
}

func TestSelectorKeepsToItsLimit(t *testing.T) {
	list := slices.Repeat([]candidate{{bytes: 100 << 20}}, 20)
	if s := selectMerge(list, len(list), 650<<20); s.hi-s.lo != 6 {
		t.Fatalf("chose %+v", s)
	}
}

func TestAMergeTakesOnlyThePartsThatItHasMemoryFor(t *testing.T) {
	for weight, want := range map[float64]int{0: 40, 1.0 / 16: 16, 3: 6} {
		list := slices.Repeat([]candidate{{bytes: 100 << 20, weight: weight}}, 40)
		if s := selectMerge(list, len(list), maxMergeBytes); s.hi-s.lo != want {
			t.Errorf("%d parts of weight %v, want %d", s.hi-s.lo, weight, want)
		}
	}
}
