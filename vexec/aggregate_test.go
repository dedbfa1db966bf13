package vexec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestAggregateMatchesModel(t *testing.T) {
	forSeeds(t, 240, 30000, func(t *testing.T, r *rand.Rand, maxRows int) {
		keys := r.IntN(4)
		table := randomTable(r, randomTypes(r, keys), maxRows)
		node := &Aggregate{Input: table.scan(), Keys: table.columns(0, keys), SkipEmpty: true}
		if keys == 0 || r.IntN(4) > 0 {
			node.Calls = []AggregateCall{
				{Func: aggregateOf("count")},
				{Func: aggregateOf("sum", column.TypeInt32), Args: table.columns(keys, keys+1)},
			}
		}
		groups := map[string]row{}
		for _, in := range table.rows {
			key := in[:keys].String()
			if groups[key] == nil {
				groups[key] = append(slices.Clone(in[:keys]), int64(0), int64(0))
			}
			group := groups[key]
			group[keys], group[keys+1] = group[keys].(int64)+1, group[keys+1].(int64)+in[keys].(int64)
		}
		var want []row
		for _, group := range groups {
			want = append(want, group[:keys+len(node.Calls)])
		}

		p := Compile(node)
		if r.IntN(2) == 0 && keys > 0 {
			p.root.(*aggregateOp).maxLocal = 2
		}
		expectRows(t, p, want, false)
	})
}

func TestAggregateGroupsPilesThatOutgrowTheirBudget(t *testing.T) {
	const rows, groups = 5 * pileRows, 50021
	keys := new(column.Vector)
	counts := map[int64]int64{}
	for i := range keys.MakeInts(column.TypeInt64, rows) {
		keys.Ints[i] = int64(i%groups) * 1e12
		counts[keys.Ints[i]]++
	}
	table := &testTable{types: []*column.Type{column.TypeInt64}, segments: []*column.Batch{{Cols: []*column.Vector{keys}, Len: rows}}}
	p := Compile(&Aggregate{Input: table.scan(), Keys: table.columns(0, 1), Calls: []AggregateCall{{Func: aggregateOf("count")}}})
	op := p.root.(*aggregateOp)
	op.maxLocal, op.maxPiled = 100, 1
	var want []row
	for key, count := range counts {
		want = append(want, row{key, count})
	}
	expectRows(t, p, want, false)
	if op.partitions.tables == nil {
		t.Error("no pile was grouped early")
	}
}

func TestAggregateOfNothingIsOneRow(t *testing.T) {
	table := &testTable{types: []*column.Type{column.TypeInt32}}
	calls := []AggregateCall{{Func: aggregateOf("count")}, {Func: aggregateOf("max", column.TypeInt32), Args: table.columns(0, 1)}}
	expectRows(t, Compile(&Aggregate{Input: table.scan(), Calls: calls}), []row{{int64(0), nil}}, true)
}
