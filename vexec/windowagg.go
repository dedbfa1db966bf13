package vexec

import (
	"cmp"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
)

// frameAggregator computes an aggregate over each row's frame.
type frameAggregator struct {
	own           []uint32 // each row's own number
	forward, back mergeList
	heads, tails  mergeList
	stretch       column.Batch
	results       column.Vector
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

// byChaining reports whether a call is computed by chains, and not frame by frame.
func byChaining(call *WindowCall) bool {
	f := call.Frame
	return call.Aggregate.Chainable && (f.Start != math.MinInt64 || f.End != math.MaxInt64 || f.Exclude != ExcludeNone)
}

func (f *frameAggregator) aggregate(r *run, dst *column.Vector, call *WindowCall, args []*column.Vector, frames []spans) error {
	rows := len(frames[0].starts)
	if name := call.Aggregate.Name; len(args) == 1 && (name == "any" || name == "anyLast") {
		frames = []spans{pickedRows(args[0], frames, name == "anyLast")}
	}
	if !byChaining(call) {
		running, all := new(runningFrame), &column.Batch{Cols: args, Len: rows}
		return f.frameByFrame(r, dst, call.Aggregate, frames, running, func(lo, hi uint32) error {
			f.stretch.Borrow(all, int(lo), int(hi))
			return running.state.Add(nil, f.stretch.Cols, f.stretch.Len)
		})
	}
	totals := call.Aggregate.New()
	totals.Resize(rows)
	f.own = countUp(f.own, 0, rows)
	fill := func(states agg.Accumulator) error { return states.Add(f.own, args, rows) }
	for _, piece := range frames {
		if err := f.byChains(totals, call.Aggregate, rows, fill, piece.starts, piece.ends); err != nil {
			return err
		}
	}
	return totals.Result(dst, 0, rows)
}

// pickedRows narrows each frame to its first or last row that is not NULL, so that filling gaps takes linear time.
func pickedRows(v *column.Vector, frames []spans, last bool) spans {
	// present lists the rows that are not NULL, and before counts those ahead of each place.
	present, before := make([]uint32, 0, v.Len), make([]uint32, v.Len+1)
	for row := range v.Len {
		if !v.IsNull(row) {
			present = append(present, uint32(row))
		}
		before[row+1] = uint32(len(present))
	}
	rows := len(frames[0].starts)
	picked := spans{starts: make([]uint32, rows), ends: make([]uint32, rows)}
	for row := range rows {
		start, end := uint32(v.Len), uint32(v.Len)
		for _, piece := range frames {
			switch lo, hi := before[piece.starts[row]], before[piece.ends[row]]; {
			case lo >= hi:
			case last:
				start, end = present[hi-1], present[hi-1]+1
			case start == end:
				start, end = present[lo], present[lo]+1
			}
		}
		picked.starts[row], picked.ends[row] = start, end
	}
	return picked
}

// byChains adds each row's span to its group of totals, in linear time. It cuts each
// frame at a pivot that many frames share. The state from a row up to the pivot,
// and that from the pivot through a row, are each one merge away from their
// neighbour's, and a frame is one of the first merged with one of the second.
// The spans may count larger units than rows. fill folds each unit into the group of its number.
func (f *frameAggregator) byChains(totals agg.Accumulator, call *agg.Call, units int, fill func(agg.Accumulator) error, starts, ends []uint32) error {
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

	for _, side := range [][2]*mergeList{{&f.back, &f.heads}, {&f.forward, &f.tails}} {
		chain, uses := side[0], side[1]
		if len(uses.into) == 0 {
			continue
		}
		states := call.New()
		states.Resize(units)
		if err := fill(states); err != nil {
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

// runningFrame is the state of the latest frame, from start to end, and its value.
type runningFrame struct {
	state      agg.Accumulator
	start, end uint32
	value      column.Vector
}

// frameByFrame keeps one state, into which add folds a span of rows. It adds to
// it while frames only grow at their end, and otherwise starts again.
func (f *frameAggregator) frameByFrame(r *run, dst *column.Vector, call *agg.Call, frames []spans, last *runningFrame, add func(lo, hi uint32) error) error {
	starts, ends := frames[0].starts, frames[0].ends
	f.results.MakeZeros(call.Result, 0)
	if last.state != nil {
		f.results.Append(&last.value)
	}
	f.own = column.Resize(f.own, len(starts))
	for row, start := range starts {
		var err error
		switch grows := last.state != nil && len(frames) == 1 && start == last.start; {
		case grows && ends[row] == last.end:
			f.own[row] = uint32(f.results.Len - 1)
			continue
		case grows:
			err = add(last.end, ends[row])
		default:
			if last.state == nil {
				last.state = call.New()
			}
			last.state.Resize(0)
			last.state.Resize(1)
			for _, piece := range frames {
				if lo, hi := piece.starts[row], piece.ends[row]; lo < hi {
					err = cmp.Or(err, add(lo, hi))
				}
			}
		}
		if err = cmp.Or(err, r.proceed(), last.state.Result(&last.value, 0, 1)); err != nil {
			return err
		}
		last.start, last.end, f.own[row] = start, ends[row], uint32(f.results.Len)
		f.results.Append(&last.value)
	}
	dst.Gather(&f.results, f.own)
	return nil
}
