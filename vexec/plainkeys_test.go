package vexec

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

func TestHeldPlainKeysMatchInternedOnes(t *testing.T) {
	forSeeds(t, 8, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := new(testTable)
		for i := range 2 + r.IntN(4) {
			b := textSegment(r, 1+r.IntN(2*column.BlockRows), 7000*r.IntN(4))
			if i > 1 && r.IntN(3) == 0 {
				b.Cols[0] = order.Encode(b.Cols[0])
			}
			table.types, table.segments = typesOfBatch(b), append(table.segments, b)
		}
		scan := table.scan()
		node := &Aggregate{Input: scan, Keys: table.columns(0, 1+r.IntN(2)), Calls: []AggregateCall{
			{Func: aggregateOf("count")}, {Func: aggregateOf("max", table.types[0]), Args: table.columns(0, 1)},
		}}
		want := runProgram(t, Compile(node), 1)

		scan.From = Stored{}
		p := Compile(node)
		p.root.(*aggregateOp).minUnited = 1
		for _, env := range []*Env{crampedEnv(t, vfs.NewMem(), 2, 1<<(19+r.IntN(5))), {Workers: 3}} {
			env.Storage = storedTable{table}
			compareResults(t, env, runIn(t, p, env), want, false)
		}
		if !outputsUnited(t, p, table) {
			t.Error("the strings were interned")
		}
	})
}

func TestFewPlainRowsDoNotHoldBackATable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	plain, coded := textSegment(r, 100, 0), textSegment(r, column.BlockRows, 0)
	coded.Cols[0] = order.Encode(coded.Cols[0])
	table := &testTable{types: typesOfBatch(plain), segments: []*column.Batch{plain}}
	for range maxCodedLead/column.BlockRows + 2 {
		table.segments = append(table.segments, coded)
	}
	scan := table.scan()
	node := &Aggregate{Input: scan, Keys: table.columns(0, 1), Calls: []AggregateCall{{Func: aggregateOf("count")}}}
	want := runProgram(t, Compile(node), 1)

	scan.From = Stored{}
	p, env := Compile(node), &Env{Workers: 3, Storage: storedTable{table}}
	compareResults(t, env, runIn(t, p, env), want, false)
	if outputsUnited(t, p, table) {
		t.Error("all the rows were held back")
	}
}

// outputsUnited reports whether the first column of a program's rows is over a united dictionary.
func outputsUnited(t *testing.T, p *Program, table *testTable) (united bool) {
	err := p.Run(t.Context(), &Env{Workers: 1, Storage: storedTable{table}}, func(b *column.Batch) error {
		_, united = b.Cols[0].Dict.(*unitedDictionary)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return united
}
