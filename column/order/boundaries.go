package order

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// Boundaries returns the first row of each run of rows with equal keys, so it
// begins with 0 unless there are no rows. NULLs equal each other.
func Boundaries(keys []*column.Vector, rows int) []uint32 {
	if rows == 0 {
		return nil
	}
	pooled := codeTables.Get().(*[]uint32)
	defer codeTables.Put(pooled)
	*pooled = column.Resize(*pooled, 2*rows)
	starts, changes := (*pooled)[:rows], (*pooled)[rows:]
	clear(starts)
	for _, v := range keys {
		if !v.HasNulls() {
			markValues(starts, v)
			continue
		}
		clear(changes)
		markValues(changes, v)
		for row, null := range v.Nulls[:rows] {
			starts[row] |= changes[row] &^ flag(null)
		}
		markChanges(starts, v.Nulls)
	}
	starts[0] = 1
	return append([]uint32(nil), kernel.Select(changes, starts)...)
}

// markValues sets the flag of each row that differs from the one before, ignoring NULLs.
func markValues(flags []uint32, v *column.Vector) {
	switch class := v.Type.Class(); {
	case v.Shape == column.Const:
	case v.HasOrderedCodes():
		markChanges(flags, v.Codes)
	case class == column.Ints:
		markChanges(flags, v.Ints)
	case class == column.Floats:
		for row := 1; row < len(flags); row++ {
			flags[row] |= flag(column.FloatKey(v.Floats[row]) != column.FloatKey(v.Floats[row-1]))
		}
	case class == column.Wides:
		markChanges(flags, v.Wides)
	default:
		markChanges(flags, v.Flatten(new(column.Vector)).Strings)
	}
}

func markChanges[T comparable](flags []uint32, values []T) {
	values = values[:len(flags)]
	for row := 1; row < len(values); row++ {
		flags[row] |= flag(values[row] != values[row-1])
	}
}
