package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
)

// onlyTotals reports whether each call is an aggregate, with a small state, of a whole partition.
func (n *Window) onlyTotals() bool {
	return len(n.OrderBy) == 0 && !slices.ContainsFunc(n.Calls, func(c WindowCall) bool {
		return c.Func != OverAggregate || !c.Aggregate.Chainable || byChaining(&c)
	})
}

// emitTotals computes such calls by grouping, and outputs the rows unsorted. It does
// nothing, and reports so, if the groups do not fit in memory.
func (op *windowOp) emitTotals(r *run, all *column.Batch, want ordering, emit sink) (done bool, err error) {
	totals, partitionOf, err := op.totals(r, all)
	if totals == nil {
		return false, err
	}
	workers := 1
	if want == anyOrder {
		workers = r.workersFor(all.Len)
	}
	return true, r.forBlocks(workers, all.Len, func(worker, lo, hi int) error {
		w := op.workers.of(worker)
		w.piece.Borrow(all, lo, hi)
		out := column.Batch{Cols: slices.Clip(w.piece.Cols), Len: hi - lo}
		for i := range totals {
			w.results[i].Gather(&totals[i], partitionOf[lo:hi])
			out.Cols = append(out.Cols, &w.results[i])
		}
		return emit(worker, &out)
	})
}

// totals returns each call's value for each partition, and the partition of each row.
func (op *windowOp) totals(r *run, all *column.Batch) (totals []column.Vector, partitionOf []uint32, _ error) {
	const stateBytes = 48
	p, states := op.newPartitionIndex(r, all), make([]agg.Accumulator, len(op.Calls))
	for i, call := range op.Calls {
		states[i] = call.Aggregate.New()
	}
	partitionOf = make([]uint32, all.Len)
	var block column.Batch
	for lo := 0; lo < all.Len; lo += column.BlockRows {
		block.Borrow(all, lo, min(all.Len, lo+column.BlockRows))
		partitions, err := p.partitionsOf(&block)
		if err != nil {
			return nil, nil, err
		}
		if fits, err := p.hold(r, &op.quota, stateBytes*len(states)); !fits || err != nil {
			if err == nil {
				_, err = op.quota.hold(r, &p.charged, 0)
			}
			return nil, nil, err
		}
		copy(partitionOf[lo:], partitions)
		for i, state := range states {
			state.Resize(p.index.len())
			if err := state.Add(partitions, argumentsOf(&op.Calls[i], &block), block.Len); err != nil {
				return nil, nil, err
			}
		}
		if err := r.proceed(); err != nil {
			return nil, nil, err
		}
	}
	totals = make([]column.Vector, len(states))
	for i, state := range states {
		if err := state.Result(&totals[i], 0, p.index.len()); err != nil {
			return nil, nil, err
		}
	}
	return totals, partitionOf, nil
}
