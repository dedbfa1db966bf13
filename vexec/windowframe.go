package vexec

import (
	"math"

	"github.com/pgch/pgch/column"
)

// spans gives each sorted row a range of rows, the end excluded. Neither the
// starts nor the ends ever fall.
type spans struct{ starts, ends []uint32 }

func (s *spans) resize(rows int) {
	s.starts, s.ends = column.Resize(s.starts, rows), column.Resize(s.ends, rows)
}

// findFrames returns each row's frame: one span or, with an exclusion, the pieces left, in order.
func (w *windowWorker) findFrames(frame Frame, orderBy []SortKey) []spans {
	whole := &w.frames[0]
	whole.resize(w.rows.Len)
	const far = math.MaxUint32 // beyond any row, yet safe to add
	from, to := min(max(frame.Start, -far), far), min(max(frame.End, -far), far)+1
	for peers := range w.eachPartition {
		if frame.Unit == FrameRows {
			whole.byRows(peers, from, to)
			continue
		}
		whole.byGroups(peers, from, to)
		if frame.Unit == FrameRange && isOffset(frame.Start) {
			w.byValue(whole.starts, peers, orderBy[0], frame.Key, frame.StartValue, 0)
		}
		if frame.Unit == FrameRange && isOffset(frame.End) {
			w.byValue(whole.ends, peers, orderBy[0], frame.Key, frame.EndValue, 1)
		}
	}
	for row, start := range whole.starts {
		whole.ends[row] = max(whole.ends[row], start)
	}
	if frame.Exclude == ExcludeNone {
		return w.frames[:1]
	}
	w.exclude(frame.Exclude)
	return w.frames[:]
}

func isOffset(bound int64) bool { return bound == -1 || bound == 1 }

func (s *spans) byRows(peers []uint32, from, to int64) {
	first, end := int64(peers[0]), int64(peers[len(peers)-1])
	for row := first; row < end; row++ {
		s.starts[row], s.ends[row] = uint32(min(max(row+from, first), end)), uint32(min(max(row+to, first), end))
	}
}

func (s *spans) byGroups(peers []uint32, from, to int64) {
	groups := int64(len(peers) - 1)
	for group := range groups {
		start, end := peers[min(max(group+from, 0), groups)], peers[min(max(group+to, 0), groups)]
		for row := peers[group]; row < peers[group+1]; row++ {
			s.starts[row], s.ends[row] = start, end
		}
	}
}

// byValue sets each row's edge to the first row whose key compares with its
// limit as at least past. A NULL limit, which a NULL key has, finds the other NULLs.
func (w *windowWorker) byValue(edges, peers []uint32, order SortKey, key, limit, past int) {
	keys, limits := w.rows.Cols[key], w.rows.Cols[limit]
	edge, end := peers[0], peers[len(peers)-1]
	for row := peers[0]; row < end; row++ {
		for edge < end && order.compare(keys, int(edge), limits, int(row)) < past {
			edge++
		}
		edges[row] = edge
	}
}

// exclude cuts each frame into what comes before the excluded rows, the current
// row if that stays, and what comes after.
func (w *windowWorker) exclude(kind Exclusion) {
	before, own, after := &w.frames[0], &w.frames[1], &w.frames[2]
	own.resize(w.rows.Len)
	after.resize(w.rows.Len)
	for group, first := range w.peers[:len(w.peers)-1] {
		for row := first; row < w.peers[group+1]; row++ {
			start, end := before.starts[row], before.ends[row]
			within := func(at uint32) uint32 { return min(max(at, start), end) }
			lo, hi := first, w.peers[group+1]
			if kind == ExcludeCurrentRow {
				lo, hi = row, row+1
			}
			before.ends[row] = within(lo)
			own.starts[row], own.ends[row] = within(row), within(row+flag(kind == ExcludeTies))
			after.starts[row], after.ends[row] = within(hi), end
		}
	}
}
