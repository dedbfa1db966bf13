package vexec

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
)

// driftingCodes returns a vector whose range now and then moves, changes its step, or has NULLs.
func driftingCodes(r *rand.Rand, t *column.Type, rows int, base *int64) *column.Vector {
	if r.IntN(4) == 0 {
		*base += 6 * (r.Int64N(9) - 3)
	}
	v, values := new(column.Vector), 1+r.Uint32N(6)
	for i := range v.MakePacked(t, rows, *base, []int64{6, 6, 6, 6, 3}[r.IntN(5)], values-1) {
		v.Codes[i] = r.Uint32N(values)
	}
	if r.IntN(12) == 0 {
		for i := range v.MakeNulls() {
			v.Nulls[i] = r.IntN(3) == 0
		}
	}
	if r.IntN(20) == 0 {
		return v.Flatten(new(column.Vector))
	}
	return v
}

func TestGridStatesMatchTheTable(t *testing.T) {
	gridded := 0
	for seed := range uint64(24) {
		r, number := rand.New(rand.NewPCG(seed, 3)), column.TypeInt64.WithNullable(true)
		table, bases := &testTable{types: []*column.Type{number, number, number}}, make([]int64, 3)
		for segment := range 30 {
			b := &column.Batch{Len: 1 + r.IntN(column.BlockRows)}
			if segment == 25 && seed%4 == 0 {
				bases[0] = 1 << 40 // too far for an array
			}
			for i := range bases {
				b.Cols = append(b.Cols, driftingCodes(r, number, b.Len, &bases[i]))
			}
			table.segments = append(table.segments, b)
		}
		node := &Aggregate{Input: table.scan(), Keys: table.columns(0, 1+int(seed%2)), Calls: []AggregateCall{{Func: aggregateOf("count")}}}
		for _, name := range []string{"count", "avg", "sum", "min", "var_pop"}[:seed%6] {
			node.Calls = append(node.Calls, AggregateCall{Func: aggregateOf(name, number), Args: table.columns(2, 3)})
		}
		plain, p := Compile(node), Compile(node)
		plain.root.(*aggregateOp).usesGrid = false
		want := runProgram(t, plain, 1)
		for _, env := range []*Env{crampedEnv(t, vfs.NewMem(), 2, 1<<20), {Workers: 3}, {Workers: 1}} {
			compareResults(t, env, runIn(t, p, env), want, false)
		}
		gridded += int(flag(len(p.root.(*aggregateOp).workers.of(0).grid.states) > 0))
	}
	if gridded < 12 {
		t.Errorf("only %d of the plans used a grid", gridded)
	}
}
