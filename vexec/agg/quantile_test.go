package agg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestQuantileIsExactThenClose(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"normal":   rng.NormFloat64,
		"wide":     func() float64 { return math.Exp(20 * rng.NormFloat64()) },
		"constant": func() float64 { return 100.3 },
		"zeros":    func() float64 { return max(rng.NormFloat64(), 0) },
		"integers": func() float64 { return float64(rng.IntN(200) - 100) },
	} {
		for _, n := range []int{2, 101, maxListed, maxListed + 1, 30_000} {
			v := new(column.Vector)
			for i := range v.MakeFloats(column.TypeFloat64, n) {
				v.Floats[i] = draw()
			}
			sorted := slices.Sorted(slices.Values(v.Floats))
			if name == "integers" {
				v.Type = column.TypeInt32
				for _, x := range v.Floats {
					v.Ints = append(v.Ints, int64(x))
				}
			}
			for _, level := range []float64{0, 0.01, 0.3, 0.95, 1} {
				call := mustResolve(t, postgresEnv, "quantile", []column.Param{level}, v.Type)
				parts, total, cuts := sized(call, 1), sized(call, 1), []int{0, n / 10, n / 2, n}
				for i := range 3 {
					parts.Resize(0)
					parts.Resize(1)
					check(t, parts.Add(nil, []*column.Vector{v.Slice(cuts[i], cuts[i+1])}, cuts[i+1]-cuts[i]))
					if i == 1 {
						check(t, total.Merge([]uint32{0}, parts, []uint32{0}))
					} else {
						check(t, total.MergeState(0, string(parts.AppendState(nil, 0))))
					}
				}
				var got column.Vector
				check(t, total.Result(&got, 0, 1))
				rank, share := math.Modf(level * float64(n-1))
				want, tolerance := sorted[int(rank)]*(1-share)+sorted[min(int(rank)+1, n-1)]*share, 1e-12
				if n > maxListed && name != "integers" && name != "constant" {
					tolerance = 0.01
				}
				if !(math.Abs(got.Floats[0]-want) <= tolerance*math.Abs(want)) {
					t.Errorf("level %v of %d %s values is %v, want %v", level, n, name, got.Floats[0], want)
				}
			}
		}
	}
}

func TestQuantileOfTimesStaysExact(t *testing.T) {
	const start, n = 1_700_000_000, 3*maxListed + 1
	acc := sized(mustResolve(t, postgresEnv, "median", nil, column.TypeDateTime), 1)
	check(t, acc.Add(nil, ints(column.TypeDateTime, sequence(start, start+n)), n))
	var got column.Vector
	if check(t, acc.Result(&got, 0, 1)); got.Ints[0] != start+n/2 {
		t.Errorf("got %d, want %d", got.Ints[0], start+n/2)
	}
}
