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
	from, to := nearOffset(frame.Start), nearOffset(frame.End)+1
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
	if whole.orderEdges(); frame.Exclude == ExcludeNone {
		return w.frames[:1]
	}
	w.peerSpans.resize(w.rows.Len)
	w.peerSpans.byGroups(w.peers, 0, 1)
	return exclude(&w.frames, frame.Exclude, 0, &w.peerSpans)
}

// nearOffset keeps an offset that is beyond any row so, yet makes it safe to add.
func nearOffset(offset int64) int64 { return min(max(offset, -math.MaxUint32), math.MaxUint32) }

// orderEdges empties the spans that end before they start.
func (s *spans) orderEdges() {
	for row, start := range s.starts {
		s.ends[row] = max(s.ends[row], start)
	}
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
// row if that stays, and what comes after. The frames are those of the rows from first on.
func exclude(frames *[3]spans, kind Exclusion, first uint32, peers *spans) []spans {
	before, own, after := &frames[0], &frames[1], &frames[2]
	own.resize(len(before.starts))
	after.resize(len(before.starts))
	for i, start := range before.starts {
		row, end := first+uint32(i), before.ends[i]
		within := func(at uint32) uint32 { return min(max(at, start), end) }
		lo, hi := peers.starts[i], peers.ends[i]
		if kind == ExcludeCurrentRow {
			lo, hi = row, row+1
		}
		before.ends[i] = within(lo)
		own.starts[i], own.ends[i] = within(row), within(row+flag(kind == ExcludeTies))
		after.starts[i], after.ends[i] = within(hi), end
	}
	return frames[:]
}
