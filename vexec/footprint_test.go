package vexec

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

func TestFootprintFollowsAnAccumulatorsMap(t *testing.T) {
	type bitmaps [2][]uint64
	type marks map[int]bitmaps
	if got := footprint(struct{ m marks }{marks{1: {make([]uint64, 100)}, 2: {nil, make([]uint64, 300)}}}); got != 3200 {
		t.Errorf("got %d bytes", got)
	}
}

func TestMeterFollowsWhatOperatorsHold(t *testing.T) {
	const rows = 100_000
	values := new(column.Vector)
	for i := range values.MakeInts(column.TypeInt64, rows) {
		values.Ints[i] = int64(i) * 1e12
	}
	scan := &Scan{From: Values{Rows: &column.Batch{Cols: []*column.Vector{values}, Len: rows}}, Columns: []int{0}, Types: []*column.Type{column.TypeInt64}, Outputs: 1}
	value := []expr.Expr{&expr.Column{Of: column.TypeInt64}}
	calling := func(name string) Node {
		return &Aggregate{Input: scan, Calls: []AggregateCall{{Func: aggregateOf(name, column.TypeInt64), Args: value}}}
	}
	for name, c := range map[string]struct {
		plan Node
		// The bounds are in bytes a row, and allow for any split of the rows between the workers.
		least, most int64
	}{
		"sum":        {calling("sum"), 0, 6},
		"uniqExact":  {calling("uniqExact"), 8, 100},
		"groupArray": {calling("groupArray"), 7, 40},
		"topK":       {calling("topK"), 1, 200},
		"GROUP BY":   {&Aggregate{Input: scan, Keys: value}, 8, 100},
		"ORDER BY":   {&Sort{Input: scan, Keys: []SortKey{{}}, Limit: NoLimit}, 8, 60},
	} {
		meter := new(Meter)
		if err := Compile(c.plan).Run(t.Context(), &Env{Meter: meter, Workers: 2}, func(*column.Batch) error { return nil }); err != nil {
			t.Fatal(err)
		}
		if got := meter.Memory(); got <= c.least*rows || got > c.most*rows || meter.Account.Held() != 0 {
			t.Errorf("%s held %d bytes, and %d at its end", name, got, meter.Account.Held())
		}
	}
}
