package vexec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/vexec/agg"
)

// textSegment has strings from first on, a few of them NULL, and then small integers.
func textSegment(r *rand.Rand, rows, first int) *column.Batch {
	b := column.NewBatch([]*column.Type{column.TypeString.WithNullable(true), column.TypeInt64})
	for range rows {
		b.Cols[0].PushString(fmt.Sprintf("%07d", first+r.IntN(12000)))
		b.Cols[1].PushInt(r.Int64N(3))
	}
	b.Len, b.Cols[0].MakeNulls()[r.IntN(rows)] = rows, true
	return b
}

func TestUnitedDictionariesMatchInternedOnes(t *testing.T) {
	forSeeds(t, 12, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := new(testTable)
		for range 2 + r.IntN(3) {
			b := textSegment(r, column.BlockRows+r.IntN(2000), 7000*r.IntN(4))
			b.Cols[0] = order.Encode(b.Cols[0])
			table.types, table.segments = typesOfBatch(b), append(table.segments, b)
		}
		if r.IntN(2) == 0 {
			table.segments = slices.Insert(table.segments, r.IntN(2), textSegment(r, 1+r.IntN(500), 5000))
		}
		scan := table.scan()
		node := &Aggregate{Input: scan, Calls: []AggregateCall{{Func: aggregateOf("count")}}}
		if r.IntN(2) == 0 { // strings that no dictionary has
			others := &testTable{types: table.types, segments: []*column.Batch{textSegment(r, 700, 9000)}}
			node.Input = &Union{Inputs: []Node{scan, others.scan()}}
		}
		if r.IntN(2) == 0 {
			node.Keys = table.columns(0, 1+r.IntN(2))
		} else {
			distinct := must(agg.Resolve(testEnv, "count", nil, table.types[:1], agg.Options{Distinct: true}))
			node.Keys, node.Calls = table.columns(1, 1+r.IntN(2)), append(node.Calls, AggregateCall{Func: distinct, Args: table.columns(0, 1)})
		}
		want := runProgram(t, Compile(node), 1)

		scan.From = Stored{}
		p := Compile(node)
		op := p.root.(*aggregateOp)
		op.minUnited = 1
		for _, env := range []*Env{crampedEnv(t, vfs.NewMem(), 2, 1<<20), {Workers: 3}, {Workers: 1}} {
			env.Storage = storedTable{table}
			compareResults(t, env, runIn(t, p, env), want, false)
		}
		if node.Input == Node(scan) && len(node.Calls) == 1 && !outputsUnited(t, p, table) {
			t.Error("no dictionaries were united")
		}
	})
}

func TestNumbererFindsRepeats(t *testing.T) {
	var n numberer
	forSeeds(t, 40, 20000, func(t *testing.T, r *rand.Rand, maxRows int) {
		texts := make([]string, 1+r.IntN(maxRows))
		for i := range texts {
			texts[i] = fmt.Sprint(r.IntN(len(texts)))
		}
		n.number(texts)
		model := map[string]uint32{}
		for i, text := range texts {
			if _, met := model[text]; !met {
				if model[text] = uint32(len(model)); n.firsts[model[text]] != uint32(i) {
					t.Fatalf("%q comes first in row %d, not %d", text, i, n.firsts[model[text]])
				}
			}
			if n.numbers[i] != model[text] {
				t.Fatalf("row %d has number %d, want %d", i, n.numbers[i], model[text])
			}
		}
	})
}
