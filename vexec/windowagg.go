package vexec

import (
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

func (f *frameAggregator) aggregate(r *run, dst *column.Vector, call *WindowCall, args []*column.Vector, starts, ends []uint32) error {
	wholePartition := call.Frame.Start == math.MinInt64 && call.Frame.End == math.MaxInt64
	if call.Aggregate.Chainable && !wholePartition {
		return f.byChains(dst, call.Aggregate, args, starts, ends)
	}
	return f.frameByFrame(r, dst, call.Aggregate, args, starts, ends)
}

// byChains takes time linear in the rows, however wide the frames. It cuts each
// frame at a pivot that many frames share. The state from a row up to the pivot,
// and that from the pivot through a row, are each one merge away from their
// neighbour's, and a frame is one of the first merged with one of the second.
func (f *frameAggregator) byChains(dst *column.Vector, call *agg.Call, args []*column.Vector, starts, ends []uint32) error {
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
	frames := call.New()
	frames.Resize(rows)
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
		if err := uses.apply(frames, states); err != nil {
			return err
		}
	}
	return frames.Result(dst, 0, rows)
}

// frameByFrame keeps one state. It adds to it while frames only grow, and
// starts again when their start moves.
func (f *frameAggregator) frameByFrame(r *run, dst *column.Vector, call *agg.Call, args []*column.Vector, starts, ends []uint32) error {
	state, all := call.New(), &column.Batch{Cols: args, Len: len(starts)}
	f.results.MakeZeros(call.Result, 0)
	f.own = column.Resize(f.own, len(starts))
	var added uint32
	for row, start := range starts {
		moved := row == 0 || start != starts[row-1]
		if moved {
			state.Resize(0)
			state.Resize(1)
			added = start
		}
		if moved || added < ends[row] {
			if err := r.ctx.Err(); err != nil {
				return err
			}
			if added < ends[row] {
				f.stretch.Borrow(all, int(added), int(ends[row]))
				if err := state.Add(nil, f.stretch.Cols, f.stretch.Len); err != nil {
					return err
				}
				added = ends[row]
			}
			if err := state.Result(&f.value, 0, 1); err != nil {
				return err
			}
			f.results.Append(&f.value)
		}
		f.own[row] = uint32(f.results.Len - 1)
	}
	dst.Gather(&f.results, f.own)
	return nil
}
