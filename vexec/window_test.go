package vexec

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

func TestWindowFramesMatchModel(t *testing.T) {
	forSeeds(t, 300, 200, func(t *testing.T, r *rand.Rand, maxRows int) {
		table := randomTable(r, randomTypes(r, 1), maxRows)
		bounds := []int64{math.MinInt64, -7, -2, -1, 0, 0, 1, 3, math.MaxInt64}
		frame := Frame{Unit: FrameUnit(r.IntN(2)), Start: bounds[r.IntN(len(bounds)-1)], End: bounds[1+r.IntN(len(bounds)-1)]}
		frame.Exclude = Exclusion(r.IntN(4) * r.IntN(2))
		sum, distinct := aggregateOf("sum", column.TypeInt32), aggregateOf("uniqExact", column.TypeInt32)
		node := &Window{
			Input: table.scan(), PartitionBy: firstN(r.IntN(2)), OrderBy: randomSortKeys(r, []int{1, 0}),
			Calls: []WindowCall{
				{Aggregate: sum, Args: []int{1}, Result: sum.Result, Frame: frame},
				{Aggregate: distinct, Args: []int{1}, Result: distinct.Result, Frame: frame},
				{Func: LastValue, Args: []int{1}, Result: column.TypeInt32, Frame: frame},
				{Func: DenseRank, Result: column.TypeInt64},
			},
		}
		expectRows(t, Compile(node), windowModel(node, frame, table.rows), false)
	})
}

func windowModel(n *Window, frame Frame, rows []row) (out []row) {
	partitions := map[string][]row{}
	for _, in := range rows {
		key := in[:len(n.PartitionBy)].String()
		partitions[key] = append(partitions[key], in)
	}
	for _, partition := range partitions {
		slices.SortFunc(partition, func(a, b row) int { return compareModel(n.OrderBy, a, b) })
		ranks := make([]int64, len(partition))
		for i := 1; i < len(partition); i++ {
			ranks[i] = ranks[i-1] + int64(flag(compareModel(n.OrderBy, partition[i-1], partition[i]) != 0))
		}
		for i, in := range partition {
			var sum, last any
			total, seen := int64(0), map[any]bool{}
			for j, other := range partition {
				distance := int64(j - i)
				if frame.Unit == FrameGroups {
					distance = ranks[j] - ranks[i]
				}
				excluded := [...]bool{ExcludeCurrentRow: i == j, ExcludeGroup: ranks[i] == ranks[j], ExcludeTies: ranks[i] == ranks[j] && i != j}
				if distance >= frame.Start && distance <= frame.End && !excluded[frame.Exclude] {
					total += other[1].(int64)
					sum, last, seen[other[1]] = total, other[1], true
				}
			}
			out = append(out, slices.Concat(in, row{sum, uint64(len(seen)), last, ranks[i] + 1}))
		}
	}
	return out
}

func TestLargeWindowIsSplitByWholePartitions(t *testing.T) {
	const rows, partitions = minDealtRows + 5, 1000
	keys := new(column.Vector)
	var want []row
	for i := range keys.MakeInts(column.TypeInt64, rows) {
		keys.Ints[i] = int64(i % partitions)
		want = append(want, row{keys.Ints[i], int64(i/partitions + 1)})
	}
	table := &testTable{types: []*column.Type{column.TypeInt64}, segments: []*column.Batch{{Cols: []*column.Vector{keys}, Len: rows}}}
	calls := []WindowCall{{Func: RowNumber, Result: column.TypeInt64}}
	expectRows(t, Compile(&Window{Input: table.scan(), PartitionBy: []int{0}, Calls: calls}), want, false)
}

// windowOfAllFunctions takes a table of four integers: a partition, a sort key, a value and an offset.
func windowOfAllFunctions(r *rand.Rand, table *testTable, aggregates ...string) *Window {
	plus := func(col int, n int64) expr.Expr {
		return must(expr.Apply(testEnv, "+", table.columns(col, col+1)[0], &expr.Const{Value: column.ConstInt(column.TypeInt64, n)}))
	}
	input := &Project{Input: table.scan(), Exprs: append(table.columns(0, 4), plus(1, -r.Int64N(50)), plus(1, r.Int64N(50)), plus(3, 1))}
	bounds := []int64{math.MinInt64, -90, -2, -1, -1, 0, 1, 1, 70, math.MaxInt64}
	frame := Frame{Unit: FrameUnit(r.IntN(3)), Start: bounds[r.IntN(9)], End: bounds[1+r.IntN(9)], Key: 1, StartValue: 4, EndValue: 5}
	whole := frame
	frame.Exclude = Exclusion(r.IntN(4) * r.IntN(2))
	node := &Window{Input: input, PartitionBy: firstN(r.IntN(2)), OrderBy: []SortKey{{Column: 1}}}
	for _, name := range aggregates {
		f := aggregateOf(name, column.TypeInt64)
		node.Calls = append(node.Calls, WindowCall{Aggregate: f, Args: []int{2}, Result: f.Result, Frame: frame})
	}
	for f := RowNumber; f <= NthValue; f++ {
		call := WindowCall{Func: f, Args: []int{2, 6, 0}, Result: column.TypeInt64, Frame: frame}
		switch f {
		case PercentRank, CumeDist:
			call.Result = column.TypeFloat64
		case Ntile:
			call.Args = []int{6}
		case LagInFrame, LeadInFrame:
			call.Frame = whole
		}
		node.Calls = append(node.Calls, call)
	}
	return node
}

func TestWholeWindowOnAllCoresMatchesOnePartition(t *testing.T) {
	forSeeds(t, 4, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := smallIntegers(r, 0, 0, 1, 1, 1, 1)
		b := &column.Batch{Len: minDealtRows + r.IntN(column.BlockRows)}
		for _, bound := range []int64{1, []int64{5, 3000, 1 << 20}[r.IntN(3)], 100, 5} {
			v := new(column.Vector)
			for row := range v.MakeInts(column.TypeInt64, b.Len) {
				v.Ints[row] = r.Int64N(bound)
			}
			b.Cols = append(b.Cols, v)
		}
		table.segments = append(table.segments, b)
		node := windowOfAllFunctions(r, table, "sum", "max")
		// A limit keeps the input in order, so that ties fall alike.
		node.Input = &Limit{Input: node.Input, Limit: NoLimit}
		node.PartitionBy = []int{0}
		want := rowHashes(t, node, 1)
		if node.PartitionBy = nil; !slices.Equal(rowHashes(t, node, 3), want) {
			t.Errorf("the rows differ with frame %+v", node.Calls[0].Frame)
		}
	})
}

// rowHashes lets a plan output its rows in any order, and returns their hashes, sorted.
func rowHashes(t *testing.T, plan Node, workers int) (all []uint64) {
	var mu sync.Mutex
	err := plan.compile().run(&run{ctx: t.Context(), env: new(Env), workers: workers}, anyOrder, func(_ int, b *column.Batch) error {
		hashes := make([]uint64, b.Len)
		for _, v := range b.Cols {
			hashValues(hashes, v.Flatten(new(column.Vector)))
		}
		mu.Lock()
		defer mu.Unlock()
		all = append(all, hashes...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(all)
	return all
}
