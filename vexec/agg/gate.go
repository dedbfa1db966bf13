package agg

import (
	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
)

// gate keeps rare values from a tally that has more than it can hold, before they are decoded. It has
// a counter for each hash, and turns away the first few rows of each in an epoch. So no value loses more
// than those few, and the tally adds them to its floor.
type gate struct {
	counters []uint8
	// dict is the dictionary whose codes this epoch hashes, or nil for values.
	dict column.Dictionary
	// rowsLeft is how many the epoch has yet to take.
	rowsLeft int

	slots, passed []uint32
	flat          column.Vector
}

const (
	gateBits = 16
	// With two rows of an epoch for each counter, about one rare value in twenty gets through.
	gatedRows, epochRows = 4, 2 << gateBits
	// minGatedBatch keeps the error within a tally's own, even if each batch starts an epoch.
	minGatedBatch = gatedRows * minCounters
)

func canGate(v *column.Vector) bool {
	return v.Len >= minGatedBatch && v.Shape != column.Const && v.Type.Class() != column.Wides
}

// pass returns the rows that get through, and how many of each value a new epoch may turn away.
func (g *gate) pass(v *column.Vector) (rows []uint32, lost int64) {
	if g.rowsLeft <= 0 || g.dict != v.Dict {
		g.counters, g.dict, g.rowsLeft, lost = grow(g.counters[:0], 1<<gateBits), v.Dict, epochRows, gatedRows
	}
	g.rowsLeft -= v.Len
	g.slots, g.passed = column.Resize(g.slots, v.Len), column.Resize(g.passed, v.Len)
	slots := g.slots
	switch {
	case v.Shape == column.Dict:
		for row, code := range v.Codes[:len(slots)] {
			slots[row] = uint32(mix(int64(code)))
		}
	case v.Type.Class() == column.Strings:
		for row, text := range v.Strings[:len(slots)] {
			slots[row] = uint32(xxh3.HashString(text))
		}
	default:
		for row, word := range words(v, &g.flat) {
			slots[row] = uint32(mix(word))
		}
	}
	counters, passed, n := (*[1 << gateBits]uint8)(g.counters), g.passed, 0
	for row, slot := range slots {
		count := counters[uint16(slot)]
		open := count / gatedRows
		counters[uint16(slot)], passed[n] = count+1-open, uint32(row)
		n += int(open)
	}
	return passed[:n], lost
}
