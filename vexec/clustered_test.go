package vexec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

// boundedTable is the storage of one table, whose blocks have bounds.
type boundedTable struct{ *testTable }

func (t boundedTable) Segments(_ uint64, _ bool, columns []int) ([]column.SegmentOpener, error) {
	openers, err := t.testTable.Segments(nil, columns)
	for i, opener := range openers {
		bounded := boundedSegment{Segment: must(opener.Open())}
		for _, col := range columns {
			bounded.columns = append(bounded.columns, t.segments[i].Cols[col])
		}
		openers[i].Open = func() (column.Segment, error) { return bounded, nil }
	}
	return openers, err
}

type boundedSegment struct {
	column.Segment
	columns []*column.Vector
}

func (s boundedSegment) Bounds(col int) (*column.Bounds, error) {
	v, bounds := s.columns[col], &column.Bounds{Min: new(column.Vector), Max: new(column.Vector)}
	var least, greatest []uint32
	for block := range s.Blocks() {
		rows := slices.DeleteFunc(countUp(nil, block*column.BlockRows, s.Rows(block)), func(row uint32) bool { return v.IsNull(int(row)) })
		if len(rows) == 0 {
			return nil, nil
		}
		compare := func(a, b uint32) int { return column.CompareRows(v, int(a), v, int(b)) }
		least, greatest = append(least, slices.MinFunc(rows, compare)), append(greatest, slices.MaxFunc(rows, compare))
		bounds.HasNulls = append(bounds.HasNulls, len(rows) < s.Rows(block))
	}
	bounds.Min.Gather(v, least)
	bounds.Max.Gather(v, greatest)
	return bounds, nil
}

// risingKey returns rows that go on from *last, mostly in order.
func risingKey(r *rand.Rand, t *column.Type, rows int, last *int64) *column.Vector {
	v, run := column.NewVector(t, 0), 1+r.IntN(12)
	if r.IntN(8) == 0 {
		*last -= 50 // into the range of the segment before
	}
	for range rows {
		if *last += int64(flag(r.IntN(run) == 0)); t.Class() == column.Strings {
			v.PushString(fmt.Sprintf("%08d", *last))
		} else {
			v.PushInt(*last)
		}
	}
	switch {
	case t.Class() == column.Strings:
		v = order.Encode(v)
	case r.IntN(8) == 0:
		v.Ints[0], v.Ints[rows/2] = v.Ints[rows/2], v.Ints[0]
	}
	if r.IntN(8) == 0 {
		v.MakeNulls()[rows/2] = true
	}
	return v
}

func TestClusteredGroupsMatchHashedOnes(t *testing.T) {
	closed := 0
	for seed := range effort.Choose[uint64](3, 9) {
		r := rand.New(rand.NewPCG(seed, 2))
		key := []*column.Type{column.TypeInt64, column.TypeUInt64, column.TypeString}[seed%3].WithNullable(true)
		table, last := &testTable{types: []*column.Type{key, column.TypeInt64, column.TypeInt64}}, int64(1000)
		if key.Kind == column.UInt64 {
			last = 1<<63 - 9000
		}
		for range 24 {
			b := smallIntegers(r, 1, 3000, 1, []int64{3, 1 << 40}[seed/3%2], 4).segments[0]
			if b.Len >= 3 {
				b.Cols[0] = risingKey(r, key, b.Len, &last)
				table.segments = append(table.segments, b)
			}
		}
		distinct := must(agg.Resolve(testEnv, "count", nil, table.types[2:], agg.Options{Distinct: true}))
		node := &Aggregate{Input: table.scan(), Keys: table.columns(0, 1+int(flag(seed < 6))), Calls: []AggregateCall{
			{Func: aggregateOf("count")}, {Func: distinct, Args: table.columns(2, 3)},
			{Func: aggregateOf("sum", column.TypeInt64), Args: table.columns(2, 3)},
		}}
		want := runProgram(t, Compile(node), 1)
		node.Input.(*Scan).From = Stored{}
		p := Compile(node)
		for _, env := range []*Env{crampedEnv(t, vfs.NewMem(), 1, 2<<20), {Workers: 2}, {Workers: 1}} {
			env.Storage = boundedTable{table}
			compareResults(t, env, runIn(t, p, env), want, false)
		}
		closed += int(flag(p.root.(*aggregateOp).workers.of(0).closed.table != nil))
	}
	if closed < effort.Choose(2, 6) {
		t.Errorf("only %d of the tables were found to be clustered", closed)
	}
}

func TestFilterOnLeadingKeyClustersTheNext(t *testing.T) {
	for seed := range uint64(4) {
		r := rand.New(rand.NewPCG(seed, 3))
		table := &testTable{types: []*column.Type{column.TypeInt64, column.TypeInt64}}
		rows := column.NewBatch(table.types)
		for month, size := range []int{5000, 17*column.BlockRows + r.IntN(9000), 3000} {
			key := int64(0)
			for range size {
				key += int64(r.IntN(1 + 20*column.BlockRows/size))
				rows.Cols[0].PushInt(key)
				rows.Cols[1].PushInt(int64(month))
			}
			rows.Len += size
		}
		table.segments = []*column.Batch{rows}
		// With >=, the last month's rows belong to groups of every block.
		operator := []string{"=", ">="}[seed%2]
		scan := table.scan()
		scan.Filters = []expr.Expr{must(expr.Apply(testEnv, operator, table.columns(1, 2)[0], &expr.Const{Value: column.ConstInt(column.TypeInt64, 1)}))}
		node := &Aggregate{Input: scan, Keys: table.columns(0, 1), Calls: []AggregateCall{{Func: aggregateOf("count")}}}
		want := runProgram(t, Compile(node), 1)
		scan.From = Stored{}
		p, env := Compile(node), &Env{Workers: 1, Storage: boundedTable{table}}
		compareResults(t, env, runIn(t, p, env), want, false)
		if closed := p.root.(*aggregateOp).workers.of(0).closed.table != nil; closed != (operator == "=") {
			t.Errorf("seed %d: clustered is %v under %s", seed, closed, operator)
		}
	}
}
