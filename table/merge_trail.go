package table

import (
	"bytes"
	"slices"

	"github.com/pgch/pgch/column/kernel"
)

// maxTrailRuns is the most parts that one merge can leave a trail for.
const maxTrailRuns = 256

// trail records where a merge that collapses nothing puts each row, so that a
// mask over its inputs can be moved to its output. That is why a merge neither
// waits for a delete nor conflicts with one. It takes a byte a row, and lasts as
// long as anything refers to an input.
type trail struct {
	// sources holds the run that each row of the output came from.
	sources []uint8
	// arrivals lists, for a run that was not sorted, its rows in the order of the output.
	arrivals [][]uint32
}

// note adds a range, made of rows from[i] to to[i] of each run and put in the
// order of sorted. nil means that they stayed as they were.
func (t *trail) note(runs []run, from, to []int, sorted []uint32) {
	var sources []uint8
	starts := make([]int, len(runs))
	for i := range runs {
		starts[i] = len(sources)
		sources = append(sources, bytes.Repeat([]byte{uint8(i)}, to[i]-from[i])...)
	}
	first := len(t.sources)
	if t.sources = append(t.sources, sources...); sorted == nil {
		return
	}
	kernel.Gather(t.sources[first:], sources, sorted)
	if !slices.ContainsFunc(runs, func(r run) bool { return r.inMemory }) {
		return
	}
	for _, at := range sorted {
		if i := sources[at]; runs[i].inMemory {
			row := uint32(from[i] + int(at) - starts[i])
			if runs[i].presorted != nil {
				row = runs[i].presorted[row]
			}
			t.arrivals[i] = append(t.arrivals[i], row)
		}
	}
}

// successor tells what a merge made of a part.
type successor struct {
	*trail
	run int
	// dropped is the part's mask when the merge began.
	dropped *mask
	// part is nil if no row was left.
	part *part
}

// forward returns where the merge put those of some rows that it did not drop.
func (s *successor) forward(rows *mask) *mask {
	wanted, moved, arrivals := rows.without(s.dropped), new(mask), s.arrivals[s.run]
	for at, seen := 0, 0; moved.rows < wanted.rows; at++ {
		if s.sources[at] != uint8(s.run) {
			continue
		}
		row := seen
		if seen++; arrivals != nil {
			row = int(arrivals[row])
		}
		if wanted.has(row) {
			moved.add(at)
		}
	}
	return moved
}

// movedTo returns a transaction's masks over the parts that now hold their rows.
// It reports false if any of those rows is gone from state, which may be nil.
func (m masks) movedTo(state *tableState) (masks, bool) {
	if len(m) == 0 {
		return nil, true
	}
	var present map[*part]bool
	if state != nil {
		present = setOf(state.parts)
	}
	moved := make(masks, len(m))
	for p, rows := range m {
		for p.committed() && !present[p] {
			next := p.successor.Load()
			if next == nil || rows.overlaps(next.dropped) {
				return nil, false
			}
			p, rows = next.part, next.forward(rows)
		}
		if p.committed() && rows.overlaps(state.deleted[p]) {
			return nil, false
		}
		moved[p] = moved[p].union(rows)
	}
	return moved, true
}
