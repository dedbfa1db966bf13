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
	var last nearestFound
	for _, row := range found {
		matches := groups[row : row+1]
		if !op.table.unique {
			matches = op.table.byGroup.of(int(groups[row]))
		}
		if n := op.Nearest; n != nil {
			guess := -1
			if last.group == groups[row] {
				guess = last.place
			}
			last = nearestFound{groups[row], n.search(b.Cols[n.Probe], int(row), op.table.rows.Cols[n.Build], matches, guess)}
			matches = matches[last.place:]
		}
		if len(matches) > 0 {
			w.probeRows, w.buildRows = append(w.probeRows, row), append(w.buildRows, matches[0])
		}
	}
}

type nearestFound struct {
	group uint32
	place int
}

// search returns how many of the sorted matches do not satisfy a probe row.
// It first looks around a guess, unless that is negative, since probe rows often come in order.
func (n *Nearest) search(probe *column.Vector, row int, build *column.Vector, matches []uint32, guess int) int {
	if probe.IsNull(row) {
		return len(matches)
	}
	lo, hi := 0, len(matches)
	narrow := func(at int) {
		if at < lo || at >= hi {
			return
		}
		if match := int(matches[at]); !build.IsNull(match) && n.Relation&(fn.Less<<(1+column.CompareRows(probe, row, build, match))) != 0 {
			hi = at
		} else {
			lo = at + 1
		}
	}
	if guess >= 0 {
		for _, step := range [...]int{0, -1, 1, -2} {
			narrow(guess + step)
		}
	}
	for lo < hi {
		narrow((lo + hi) / 2)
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
