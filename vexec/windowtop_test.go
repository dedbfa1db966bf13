package vexec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

func TestTopOfPartitionsKeepsAnswers(t *testing.T) {
	forSeeds(t, 40, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table, top := randomTable(r, randomTypes(r, 2), 2*column.BlockRows), 1+r.IntN(5)
		window := Window{
			Input: table.scan(), PartitionBy: [][]int{{2}, {0}, {2, 0}}[r.IntN(3)],
			Calls: []WindowCall{{Func: RowNumber, Result: column.TypeInt64}},
		}
		if r.IntN(4) > 0 {
			window.OrderBy = []SortKey{{Column: 1, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}, {Column: 0}, {Column: 2}}
			window.Calls[0].Func += WindowFunc(r.IntN(2))
		}
		leading := func(window Window) *Program {
			place, most := &expr.Column{Index: 3, Of: column.TypeInt64}, &expr.Const{Value: column.ConstInt(column.TypeInt64, int64(top))}
			return Compile(&Filter{Input: &window, Conditions: []expr.Expr{must(expr.Apply(testEnv, "<=", place, most))}})
		}
		want := runProgram(t, leading(window), 1)
		window.Top = top
		expectRows(t, leading(window), want, false)
	})
}

func TestLargeWindowsMatchTotals(t *testing.T) {
	forSeeds(t, 8, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := &testTable{}
		for types := randomTypes(r, 1); len(table.rows) < minDealtRows; {
			more := randomTable(r, types, minDealtRows/8)
			table.types, table.segments, table.rows = more.types, append(table.segments, more.segments...), append(table.rows, more.rows...)
		}
		sum := aggregateOf("sum", column.TypeInt32)
		node := &Window{
			Input: table.scan(), PartitionBy: []int{0},
			Calls: []WindowCall{{Aggregate: sum, Args: []int{1}, Result: sum.Result, Frame: Frame{Start: math.MinInt64, End: math.MaxInt64}}},
		}
		if r.IntN(2) == 0 { // which has the rows split and sorted
			node.OrderBy = []SortKey{{Column: 1}}
		}
		totals, sizes := map[any]int64{}, map[[3]any]int{}
		for _, in := range table.rows {
			totals[in[0]] += in[1].(int64)
		}
		for _, in := range table.rows {
			sizes[[3]any{in[0], in[1], totals[in[0]]}]++
		}
		for _, out := range runProgram(t, Compile(node), 3) {
			sizes[[3]any(out)]--
		}
		for out, missing := range sizes {
			if missing != 0 {
				t.Fatalf("%d too few of the row %v", missing, out)
			}
		}
	})
}
