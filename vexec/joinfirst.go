package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// order sorts build rows so that those which satisfy a probe row come last, the
// nearest of them first.
func (n *Nearest) order() SortKey {
	return SortKey{Column: n.Build, Descending: n.Relation&fn.Greater != 0, NullsFirst: true}
}

// pairOnce pairs each of the found probe rows with at most one row of its group.
func (op *joinOp) pairOnce(w *joinWorker, b *column.Batch, groups, found []uint32) {
	w.probeRows, w.buildRows = w.probeRows[:0], w.buildRows[:0]
	for _, row := range found {
		matches := groups[row : row+1]
		if !op.table.unique {
			matches = op.table.byGroup.of(int(groups[row]))
		}
		if n := op.Nearest; n != nil {
			matches = matches[n.search(b.Cols[n.Probe], int(row), op.table.rows.Cols[n.Build], matches):]
		}
		if len(matches) > 0 {
			w.probeRows, w.buildRows = append(w.probeRows, row), append(w.buildRows, matches[0])
		}
	}
}

// search returns how many of the sorted matches do not satisfy a probe row.
func (n *Nearest) search(probe *column.Vector, row int, build *column.Vector, matches []uint32) int {
	if probe.IsNull(row) {
		return len(matches)
	}
	lo, hi := 0, len(matches)
	for lo < hi {
		middle := (lo + hi) / 2
		match := int(matches[middle])
		if !build.IsNull(match) && n.Relation&(fn.Less<<(1+column.CompareRows(probe, row, build, match))) != 0 {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

// firstPairs drops the pairs whose probe row has had one.
func (w *joinWorker) firstPairs(probeRows, buildRows []uint32) (_, _ []uint32) {
	kept := uint32(0)
	for i, row := range probeRows {
		probeRows[kept], buildRows[kept] = row, buildRows[i]
		kept += 1 - w.hasMatch[row]
		w.hasMatch[row] = 1
	}
	return probeRows[:kept], buildRows[:kept]
}
