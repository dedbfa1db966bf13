package vexec

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

// The keys are dense or scattered, and unique or not, so that each index and each form of payload serves.
func TestLargeBuildSidesMatchModel(t *testing.T) {
	const rows = maxEncodedBuildRows + 100
	forSeeds(t, 4, 0, func(t *testing.T, r *rand.Rand, _ int) {
		for _, spread := range []int64{1, 1 << 40} {
			keys, small, copies := new(column.Vector), new(column.Vector), int64(1+r.IntN(2)*r.IntN(6))
			keys.MakeInts(column.TypeInt64, rows)
			small.MakeInts(column.TypeInt64, rows)
			for row, number := range r.Perm(rows) {
				keys.Ints[row], small.Ints[row] = int64(number)/copies*spread+int64(number)/copies%2*(spread/3), int64(number%200)
			}
			texts := columntest.Vector(r, column.TypeBytea, rows).Flatten(new(column.Vector))
			build := &testTable{types: []*column.Type{column.TypeInt64, column.TypeInt64, texts.Type}}
			build.add(&column.Batch{Cols: []*column.Vector{keys, small, texts}, Len: rows})
			probe, byKey := sampleOf(r, build, 3000), map[any][]row{}
			for _, in := range build.rows {
				byKey[in[0]] = append(byKey[in[0]], in)
			}
			var want []row
			for _, in := range probe.rows {
				want = append(want, byKey[in[0]]...)
			}
			p := Compile(&Join{
				Probe: probe.scan(), Build: build.scan(), ProbeTypes: probe.types, BuildTypes: build.types,
				ProbeKeys: probe.columns(0, 1), BuildKeys: build.columns(0, 1), Outputs: []int{0, 4, 5},
			})
			compareResults(t, &Env{Workers: 3}, runProgram(t, p, 3), want, false)
		}
	})
}
