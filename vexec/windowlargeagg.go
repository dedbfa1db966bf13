package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/agg"
)

// largeAggregate is what an aggregate over a large partition keeps from chunk to chunk.
type largeAggregate struct {
	// tree returns an accumulator, built on first use, that has the state of chunk i in group chunks+i, and that of groups 2i and 2i+1 in group i.
	tree    func() (agg.Accumulator, error)
	running runningFrame
	// bytes is the memory of the running state, which has had unmeasured rows since.
	bytes, unmeasured int
}

// aggregate makes call.result its aggregate over some frames.
func (p *largePartition) aggregate(call *largeCall, frames []spans) error {
	if !byChaining(call.WindowCall) {
		return p.frameByFrame(p.r, &call.result, call.Aggregate, frames, &call.running, func(lo, hi uint32) error { return p.addRunning(call, lo, hi) })
	}
	totals := call.Aggregate.New()
	totals.Resize(p.current.Len)
	for _, piece := range frames {
		// However wide the frames are, their edges cut the rows into few stretches, and those are chained.
		cuts := numberEdges(piece)
		fill := func(states agg.Accumulator) error { return p.addStretches(call, states, cuts) }
		if err := p.byChains(totals, call.Aggregate, len(cuts)-1, fill, piece.starts, piece.ends); err != nil {
			return err
		}
	}
	return totals.Result(&call.result, 0, p.current.Len)
}

// numberEdges lists the distinct edges of some spans, and replaces each by its place in the list.
func numberEdges(s spans) []uint32 {
	cuts := make([]uint32, 0, 2*len(s.starts))
	for starts, ends := s.starts, s.ends; len(ends) > 0; {
		var next *uint32
		if len(starts) > 0 && starts[0] <= ends[0] {
			next, starts = &starts[0], starts[1:]
		} else {
			next, ends = &ends[0], ends[1:]
		}
		if len(cuts) == 0 || cuts[len(cuts)-1] != *next {
			cuts = append(cuts, *next)
		}
		*next = uint32(len(cuts) - 1)
	}
	return cuts
}

// addStretches folds the rows from cuts[i] to cuts[i+1] into group i.
func (p *largePartition) addStretches(call *largeCall, states agg.Accumulator, cuts []uint32) error {
	var groups []uint32
	for stretch, row, end := 0, cuts[0], cuts[len(cuts)-1]; row < end; {
		for cuts[stretch+1] <= row {
			stretch++
		}
		if lo, hi := p.chunkNumber(row), p.chunkNumber(cuts[stretch+1]); p.starts[lo] == row && hi > lo {
			if err := p.addChunks(call, states, uint32(stretch), lo, hi); err != nil {
				return err
			}
			row = p.starts[hi]
			continue
		}
		c := p.chunkOf(row)
		lo := int(row - c.first)
		for groups = slices.Grow(groups[:0], c.Len); row < end && c.has(row); row++ {
			stretch += int(flag(cuts[stretch+1] == row))
			groups = append(groups, uint32(stretch))
		}
		p.stretch.Borrow(&column.Batch{Cols: argumentsOf(call.WindowCall, c.Batch)}, lo, lo+len(groups))
		if err := states.Add(groups, p.stretch.Cols, len(groups)); err != nil {
			return err
		}
	}
	return nil
}

// addChunks folds whole chunks into a group, by merging a few nodes of the call's tree.
func (p *largePartition) addChunks(call *largeCall, states agg.Accumulator, group uint32, lo, hi int) error {
	tree, err := call.tree()
	if err != nil {
		return err
	}
	var nodes mergeList
	for lo, hi = lo+p.chunks(), hi+p.chunks(); lo < hi; lo, hi = (lo+1)/2, hi/2 {
		if lo%2 == 1 {
			nodes.add(group, uint32(lo))
		}
		if hi%2 == 1 {
			nodes.add(group, uint32(hi-1))
		}
	}
	return nodes.apply(states, tree)
}

func (p *largePartition) buildTree(call *WindowCall) (agg.Accumulator, error) {
	tree, chunks := call.Aggregate.New(), p.chunks()
	tree.Resize(2 * chunks)
	var leaves []uint32
	for i, first := range p.starts[:chunks] {
		c := p.chunkOf(first)
		leaves = column.Resize(leaves, c.Len)
		kernel.Affine(leaves, leaves, 0, uint32(chunks+i))
		if err := tree.Add(leaves, argumentsOf(call, c.Batch), c.Len); err != nil {
			return nil, err
		}
	}
	var links mergeList
	for node := uint32(2*chunks - 1); node > 1; node-- {
		links.add(node/2, node)
	}
	return tree, links.apply(tree, tree)
}

// addRunning folds rows lo to hi into the call's running state, which cannot be spilled.
func (p *largePartition) addRunning(call *largeCall, lo, hi uint32) error {
	for lo < hi {
		c := p.chunkOf(lo)
		end := min(hi, c.first+uint32(c.Len))
		p.stretch.Borrow(&column.Batch{Cols: argumentsOf(call.WindowCall, c.Batch)}, int(lo-c.first), int(end-c.first))
		if err := call.running.state.Add(nil, p.stretch.Cols, p.stretch.Len); err != nil {
			return err
		}
		lo = end
		if call.unmeasured += p.stretch.Len; call.unmeasured >= column.BlockRows {
			call.unmeasured = 0
			if err := p.quota.need(p.r, &call.bytes, footprint(call.running.state)); err != nil {
				return err
			}
		}
	}
	return nil
}
