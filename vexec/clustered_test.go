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

// boundedTable is the storage of one table, whose first column has the bounds of each block.
type boundedTable struct{ *testTable }

func (t boundedTable) Segments(_ uint64, _ bool, columns []int) ([]column.SegmentOpener, error) {
	openers, err := t.testTable.Segments(nil, columns)
	for i, opener := range openers {
		if segment, key := must(opener.Open()), t.segments[i].Cols[0]; columns[0] == 0 {
			openers[i].Open = func() (column.Segment, error) { return boundedSegment{segment, key}, nil }
		}
	}
	return openers, err
}

type boundedSegment struct {
	column.Segment
	key *column.Vector
}

func (s boundedSegment) Bounds(col int) (*column.Bounds, error) {
	if col != 0 {
		return nil, nil
	}
	var least, greatest []uint32
	for block := range s.Blocks() {
		rows := slices.DeleteFunc(countUp(nil, block*column.BlockRows, s.Rows(block)), func(row uint32) bool { return s.key.IsNull(int(row)) })
		compare := func(a, b uint32) int { return column.CompareRows(s.key, int(a), s.key, int(b)) }
		least, greatest = append(least, slices.MinFunc(rows, compare)), append(greatest, slices.MaxFunc(rows, compare))
	}
	bounds := &column.Bounds{Min: new(column.Vector), Max: new(column.Vector)}
	bounds.Min.Gather(s.key, least)
	bounds.Max.Gather(s.key, greatest)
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
	for seed := range uint64(9) {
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
	if closed < 6 {
		t.Errorf("only %d of the tables were found to be clustered", closed)
	}
}
