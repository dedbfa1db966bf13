package vexec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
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
	const rows, partitions = minSplitWindowRows + 5, 1000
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
