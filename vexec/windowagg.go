package vexec

import (
	"cmp"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
)

// frameAggregator computes an aggregate over each row's frame.
type frameAggregator struct {
	own            []uint32 // each row's own number
	forward, back  mergeList
	heads, tails   mergeList
	stretch        column.Batch
	value, results column.Vector
}

// mergeList is the arguments of one call of Accumulator.Merge.
type mergeList struct{ into, from []uint32 }

func (l *mergeList) add(into, from uint32) {
	l.into, l.from = append(l.into, into), append(l.from, from)
}

func (l *mergeList) apply(into, from agg.Accumulator) error {
	defer func() { l.into, l.from = l.into[:0], l.from[:0] }()
	if len(l.into) == 0 {
		return nil
	}
	return into.Merge(l.into, from, l.from)
}

func (f *frameAggregator) aggregate(r *run, dst *column.Vector, call *WindowCall, args []*column.Vector, frames []spans) error {
	wholePartition := call.Frame.Start == math.MinInt64 && call.Frame.End == math.MaxInt64 && len(frames) == 1
	if !call.Aggregate.Chainable || wholePartition {
		return f.frameByFrame(r, dst, call.Aggregate, args, frames)
	}
	rows := len(frames[0].starts)
	totals := call.Aggregate.New()
	totals.Resize(rows)
	for _, piece := range frames {
		if err := f.byChains(totals, call.Aggregate, args, piece.starts, piece.ends); err != nil {
			return err
		}
	}
	return totals.Result(dst, 0, rows)
}

// byChains adds each row's span to its group of totals, in linear time. It cuts each
// frame at a pivot that many frames share. The state from a row up to the pivot,
// and that from the pivot through a row, are each one merge away from their
// neighbour's, and a frame is one of the first merged with one of the second.
func (f *frameAggregator) byChains(totals agg.Accumulator, call *agg.Call, args []*column.Vector, starts, ends []uint32) error {
	var pivot, chained uint32
	for row, start := range starts {
		end := ends[row]
		if start > pivot {
			// A frame that starts where the last one ended, as a new partition's
			// does, is cut at its start and needs no head.
			if pivot = end; start >= chained {
				pivot = start
			}
			chained = pivot
			for at := pivot; at > start+1; at-- {
				f.back.add(at-2, at-1)
			}
		}
		for ; chained < end; chained++ {
			if chained > pivot {
				f.forward.add(chained, chained-1)
			}
		}
		if start < pivot {
			f.heads.add(uint32(row), start)
		}
		if end > pivot {
			f.tails.add(uint32(row), end-1)
		}
	}

	rows := len(starts)
	f.own = countUp(f.own, 0, rows)
	for _, side := range [][2]*mergeList{{&f.back, &f.heads}, {&f.forward, &f.tails}} {
		chain, uses := side[0], side[1]
		if len(uses.into) == 0 {
			continue
		}
		states := call.New()
		states.Resize(rows)
		if err := states.Add(f.own, args, rows); err != nil {
			return err
		}
		if err := chain.apply(states, states); err != nil {
			return err
		}
		if err := uses.apply(totals, states); err != nil {
			return err
		}
	}
	return nil
}

// frameByFrame keeps one state. It adds to it while frames only grow at their
// end, and otherwise starts again.
func (f *frameAggregator) frameByFrame(r *run, dst *column.Vector, call *agg.Call, args []*column.Vector, frames []spans) error {
	starts, ends := frames[0].starts, frames[0].ends
	state, all := call.New(), &column.Batch{Cols: args, Len: len(starts)}
	add := func(lo, hi uint32) error {
		if lo == hi {
			return nil
		}
		f.stretch.Borrow(all, int(lo), int(hi))
		return state.Add(nil, f.stretch.Cols, f.stretch.Len)
	}
	f.results.MakeZeros(call.Result, 0)
	f.own = column.Resize(f.own, len(starts))
	for row := range starts {
		err := r.ctx.Err()
		switch grows := row > 0 && len(frames) == 1 && starts[row] == starts[row-1]; {
		case grows && ends[row] == ends[row-1]:
			f.own[row] = f.own[row-1]
			continue
		case grows:
			err = cmp.Or(err, add(ends[row-1], ends[row]))
		default:
			state.Resize(0)
			state.Resize(1)
			for _, piece := range frames {
				err = cmp.Or(err, add(piece.starts[row], piece.ends[row]))
			}
		}
		if err = cmp.Or(err, state.Result(&f.value, 0, 1)); err != nil {
			return err
		}
		f.own[row] = uint32(f.results.Len)
		f.results.Append(&f.value)
	}
	dst.Gather(&f.results, f.own)
	return nil
}
