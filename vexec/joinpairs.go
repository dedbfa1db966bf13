package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// pairAll outputs each of the found probe rows with every row of its group.
func (op *joinOp) pairAll(r *run, w *joinWorker, b *column.Batch, groups, found []uint32, emit func(*column.Batch) error) error {
	t := op.table
	if w.bands == nil && len(t.limits) > 0 {
		w.bands = newBandProbe(op.bands())
	}
	banded := len(t.limits) > 0 && w.bands.read(b)
	// The groups' starts are fetched in a loop of their own, so that the cache misses overlap.
	w.starts, w.ends = column.Resize(w.starts, len(found)), column.Resize(w.ends, len(found))
	starts, ends, total := w.starts, w.ends, 0
	for i, row := range found {
		starts[i], ends[i] = t.byGroup.starts[groups[row]], t.byGroup.starts[groups[row]+1]
		if banded {
			starts[i], ends[i] = t.within(starts[i], ends[i], w.bands, row)
		}
		total += int(ends[i] - starts[i])
	}
	for next := 0; total > 0; total -= column.BlockRows {
		pairs := min(total, column.BlockRows)
		w.probeRows, w.places = column.Resize(w.probeRows, pairs+pairStride), column.Resize(w.places, pairs+pairStride)
		w.buildRows = column.Resize(w.buildRows, pairs)
		next += listPairs(w.probeRows, w.places, found[next:], starts[next:], ends[next:])
		kernel.Gather(w.buildRows, t.byGroup.rows, w.places)
		if err := op.flushPairs(w, b, w.probeRows[:pairs], w.buildRows, emit); err != nil {
			return err
		}
		if err := r.proceed(); err != nil {
			return err
		}
	}
	return nil
}

// pairStride is how many pairs listPairs writes at a time, wanted or not, so that small groups cost no branch.
const pairStride = 4

// listPairs fills all but the last pairStride of probeRows and places with each row and the places from
// its start to its end. It advances the start of a row that does not fit, and returns how many did.
func listPairs(probeRows, places, rows, starts, ends []uint32) (done int) {
	at, size := uint32(0), uint32(len(places)-pairStride)
	for i, row := range rows {
		start := starts[i]
		count := min(ends[i]-start, size-at)
		for k := uint32(0); ; {
			p, q := (*[pairStride]uint32)(probeRows[at+k:]), (*[pairStride]uint32)(places[at+k:])
			p[0], p[1], p[2], p[3] = row, row, row, row
			q[0], q[1], q[2], q[3] = start+k, start+k+1, start+k+2, start+k+3
			if k += pairStride; k >= count {
				break
			}
		}
		if at += count; start+count < ends[i] {
			starts[i] += count
			return i
		}
	}
	return len(rows)
}
