package table

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// maxSlotsPerRow is how sparse keys may be for counting them to beat a radix sort.
const maxSlotsPerRow = 4

// sortIntoRuns returns the stable order of some rows, and where in it each run of equal keys starts, then the end.
func sortIntoRuns(keys []*column.Vector, rows int) (sorted, starts []uint32) {
	slots, count := denseSlots(keys, rows)
	if slots == nil {
		sorted = sortRows(keys, rows)
		return sorted, runsOf(keys, sorted)
	}
	// A merge's rows are a few ascending runs, so each pass goes through memory in order.
	next := make([]uint32, count)
	for _, slot := range slots {
		next[slot]++
	}
	starts = make([]uint32, min(count, rows)+1)
	runs, position := 0, uint32(0)
	for slot, n := range next {
		next[slot], starts[runs] = position, position
		if position += n; n > 0 {
			runs++
		}
	}
	starts[runs] = position
	sorted = make([]uint32, rows)
	for row, slot := range slots {
		sorted[next[slot]] = uint32(row)
		next[slot]++
	}
	return sorted, starts[:runs+1]
}

// denseSlots numbers the keys of the rows in order, from 0 to count. It returns
// nil unless they are all codes that lie close together, as ids in a key range do.
func denseSlots(keys []*column.Vector, rows int) (slots []uint32, count int) {
	if len(keys) == 0 || rows <= fewRows {
		return nil, 0
	}
	least, widths := make([]uint32, len(keys)), make([]uint32, len(keys))
	count = 1
	for i, v := range keys {
		if v.Shape != column.Packed || v.HasNulls() {
			return nil, 0
		}
		lo, hi := kernel.MinMax32(v.Codes[:rows])
		if count *= int(hi-lo) + 1; count > maxSlotsPerRow*rows {
			return nil, 0
		}
		least[i], widths[i] = lo, hi-lo+1
	}
	slots = make([]uint32, rows)
	stride := uint32(count)
	for i, v := range keys {
		stride /= widths[i]
		kernel.AddAffine(slots, v.Codes[:rows], stride, -least[i]*stride)
	}
	return slots, count
}
