package agg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/tests/effort"
)

// randomRuns returns values of some range and sign, which come in runs.
func randomRuns(rng *rand.Rand, typ *column.Type, rows int) *column.Vector {
	v, least, x := column.NewVector(typ, 0), []int64{0, -300, 1 << 33}[rng.IntN(3)], int64(0)
	for range rows {
		if rng.IntN(3) == 0 {
			x = rng.Int64N(1 + rng.Int64N(900))
		}
		switch typ.Class() {
		case column.Ints:
			v.PushInt(least + x)
		case column.Floats:
			v.PushFloat(float64(least+x) / 8)
		case column.Wides:
			v.Wides, v.Len = append(v.Wides, column.WideOf(least+x)), v.Len+1
		default:
			v.PushString(strconv.Itoa(int(x % 200))[1:])
		}
	}
	return v
}

// Long batches take shortcuts that those of a few rows do not.
func TestLongBatchesMatchShortOnes(t *testing.T) {
	const rows = 6000
	numbers := []string{"sum", "avg", "var_pop", "quantile", "quantileExact", "corr"}
	for seed := range effort.Choose[uint64](4, 12) {
		rng := rand.New(rand.NewPCG(seed, 5))
		typ := []*column.Type{column.TypeInt64, column.TypeFloat64, column.DecimalType(38, 1), column.TypeString}[seed%4].WithNullable(true)
		count, names := 1+int(seed/4%3), []string{"count", "min", "max", "uniq", "uniqExact", "entropy"}
		if typ.Class() != column.Strings {
			names = append(names, numbers...)
		}
		var batches []*column.Vector
		var groups [][]uint32
		for range 5 {
			v, some := randomRuns(rng, typ, rows), make([]uint32, rows)
			for i := 1; i < rows; i++ {
				some[i] = (some[i-1] + flag(rng.IntN(4) == 0)) % uint32(count)
			}
			if rng.IntN(3) == 0 {
				v.MakeNulls()[rng.IntN(rows)] = true
			}
			batches, groups = append(batches, v), append(groups, some)
		}
		for _, name := range names {
			types := slices.Repeat([]*column.Type{typ}, 1+int(flag(name == "corr")))
			call, err := Resolve(postgresEnv, name, nil, types, Options{})
			if err != nil || !call.Args[0].Same(typ) {
				continue // it wants a cast
			}
			long, short := sized(call, count), sized(call, count)
			for i, v := range batches {
				args := []*column.Vector{v, batches[0]}[:len(types)]
				for lo := 0; lo < rows; lo += 2 {
					check(t, short.Add(groups[i][lo:], []*column.Vector{v.Slice(lo, lo+2), batches[0].Slice(lo, lo+2)}[:len(types)], 2))
				}
				args[0] = reshape(rng, v)
				check(t, long.Add(groups[i], args, rows))
			}
			for g, want := range results(t, short, count) {
				if got := results(t, long, count)[g]; got != want && !(call.Result.IsFloat() && nearly(got, want)) {
					t.Errorf("seed %d: %s of %s is %s, want %s", seed, name, typ.PGName(), got, want)
				}
			}
		}
	}
}

func nearly(a, b string) bool {
	var x, y float64
	fmt.Sscan(a+" "+b, &x, &y)
	return math.Abs(x-y) < 1e-6*math.Abs(y)
}

func TestSelectWordAmongMany(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 6))
	for range 60 {
		words, values := make([]int64, 1+rng.IntN(20000)), []int64{1, 3, 1 << 40}[rng.IntN(3)]
		for i := range words {
			words[i] = math.MaxInt64 - rng.Int64N(values)
		}
		sorted, rank := slices.Sorted(slices.Values(words)), []int{0, len(words) - 1, rng.IntN(len(words))}[rng.IntN(3)]
		if got := selectWord(words, rank, 0); got != sorted[rank] || slices.Min(words[rank:]) != got {
			t.Fatalf("rank %d of %d is %d, want %d and none less after it", rank, len(words), got, sorted[rank])
		}
	}
}
