package agg

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

// Fold returns an aggregate's value for each run of the arguments' rows. runs
// holds each run's first row, and then the end of the last. None is empty.
func Fold(call *Call, args []*column.Vector, runs []uint32) (*column.Vector, error) {
	var results []*column.Vector
	accumulator, views := call.New(), make([]*column.Vector, len(args))
	var slots []uint32
	for window := 0; window < len(runs)-1; window += column.BlockRows {
		starts := runs[window : min(window+column.BlockRows, len(runs)-1)+1]
		accumulator.Resize(0)
		accumulator.Resize(len(starts) - 1)
		slot := uint32(0)
		for lo, end := starts[0], starts[len(starts)-1]; lo < end; lo += column.BlockRows {
			slots = column.Resize(slots, int(min(column.BlockRows, end-lo)))
			for i := range slots {
				if lo+uint32(i) == starts[slot+1] {
					slot++
				}
				slots[i] = slot
			}
			for i, v := range args {
				views[i] = v.Slice(int(lo), int(lo)+len(slots))
			}
			if err := accumulator.Add(slots, views, len(slots)); err != nil {
				return nil, err
			}
		}
		result := new(column.Vector)
		if err := accumulator.Result(result, 0, len(starts)-1); err != nil {
			return nil, err
		}
		results = append(results, result.Clone())
	}
	return order.Concat(call.Result, results), nil
}

// IsZero reports whether a row of a numeric column is zero.
func IsZero(v *column.Vector, row int) bool {
	switch v.Type.Class() {
	case column.Ints:
		return v.Int(row) == 0
	case column.Floats:
		return v.Float(row) == 0
	case column.Wides:
		return v.Wide(row) == column.Wide{}
	}
	var x apd.Decimal
	column.DecodeNumeric(&x, v.Str(row))
	return x.IsZero()
}
