package agg

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
)

// A trigger view and a window frame reuse one accumulator for a few rows at a time.
func TestReuseDoesNotAllocate(t *testing.T) {
	args, groups := ints(column.TypeUInt32, []int64{4, 8, 15, 16}), []uint32{0, 1, 0, 1}
	for _, name := range []string{"count", "sum", "avg", "max", "any", "uniq", "uniqExact", "quantile"} {
		acc := mustResolve(t, postgresEnv, name, nil, column.TypeUInt32).New()
		var out column.Vector
		var state []byte
		if allocs := testing.AllocsPerRun(10, func() {
			acc.Resize(0)
			acc.Resize(2)
			check(t, acc.Add(groups, args, 4))
			check(t, acc.Result(&out, 0, 2))
			state = acc.AppendState(state[:0], 0)
		}); allocs > 0 {
			t.Errorf("%s allocates %v times", name, allocs)
		}
	}
}

func TestWorstValueIsNotTakenForNoValue(t *testing.T) {
	acc := sized(mustResolve(t, postgresEnv, "min", nil, column.TypeFloat64), 3)
	check(t, acc.Add([]uint32{0, 1}, []*column.Vector{parse(t, column.TypeFloat64, "NaN", "1")}, 2))
	if got := fmt.Sprint(results(t, acc, 3)); got != "[NaN 1 NULL]" {
		t.Errorf("got %s", got)
	}
}

func TestChainsGiveRunningTotals(t *testing.T) {
	for _, name := range []string{"count", "sum", "avg", "min", "max", "var_pop"} {
		for _, d := range domains {
			call, err := Resolve(postgresEnv, name, nil, []*column.Type{d.typ}, Options{})
			if err != nil {
				continue // not a function of this type
			}
			v, groups := parse(t, call.Args[0], d.values[:4]...), []uint32{0, 1, 2, 3}
			chain, running := sized(call, 4), sized(call, 1)
			check(t, chain.Add(groups, []*column.Vector{v}, 4))
			check(t, chain.Merge(groups[1:], chain, groups[:3]))
			for row, got := range results(t, chain, 4) {
				check(t, running.Add(nil, []*column.Vector{v.Slice(row, row+1)}, 1))
				if want := results(t, running, 1)[0]; !call.Chainable || !(model{inexact: true}).agrees(got, want) {
					t.Errorf("%s of %s up to row %d is %s, want %s", name, d.typ, row, got, want)
				}
			}
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	const batches = 128
	rng := rand.New(rand.NewPCG(1, 1))
	args := make([][]*column.Vector, batches)
	for i := range args {
		v := new(column.Vector)
		for row := range v.MakePacked(column.TypeUInt32, column.BlockRows, 1, 1, 1<<20) {
			v.Codes[row] = rng.Uint32N(1 << 20)
		}
		args[i] = []*column.Vector{v}
	}
	for _, name := range []string{"count", "sum", "avg", "max", "any", "varPop", "uniq", "uniqExact", "quantile"} {
		for _, count := range []int{1, 20} {
			groups := make([]uint32, column.BlockRows)
			for i := range groups {
				groups[i] = rng.Uint32N(uint32(count))
			}
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				call := mustResolve(b, postgresEnv, name, nil, column.TypeUInt32)
				for b.Loop() {
					acc := sized(call, count)
					for _, batch := range args {
						check(b, acc.Add(groups, batch, len(groups)))
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batches*len(groups)), "ns/row")
			})
		}
	}
}
