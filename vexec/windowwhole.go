package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// sharesWhole reports whether workers can share the chunks of one sorted partition with no large state each.
func (n *Window) sharesWhole() bool {
	return len(n.OrderBy) > 0 && !slices.ContainsFunc(n.Calls, func(c WindowCall) bool { return c.Func == OverAggregate && !byChaining(&c) })
}

// computeWhole treats all the rows as a large partition whose chunks are in memory, so that any worker can take any.
func (op *windowOp) computeWhole(r *run, all *column.Batch, want ordering, emit sink) error {
	chunks, err := op.sortIntoChunks(r, all)
	if err != nil {
		return err
	}
	whole := largePartition{windowOp: op, r: r, resident: chunks, types: typesOfBatch(all)}
	for _, c := range chunks {
		whole.starts = append(whole.starts, c.first)
	}
	whole.starts = append(whole.starts, uint32(all.Len))
	calls := whole.newCalls()
	workers := perWorker[largePartition]{create: func() *largePartition {
		own := whole
		own.calls = slices.Clone(calls)
		return &own
	}}
	workers.reserve(r)
	count := 1
	if want == anyOrder {
		count = r.workers
	}
	return r.forEach(count, len(chunks), func(worker, i int) error {
		out, err := workers.of(worker).computeChunk(chunks[i])
		if err != nil {
			return err
		}
		return emit(worker, out)
	})
}

func (op *windowOp) sortIntoChunks(r *run, all *column.Batch) ([]*partitionChunk, error) {
	sorted, err := sortRows(r, op.keys, all, 0, all.Len)
	if err != nil {
		return nil, err
	}
	chunks := make([]*partitionChunk, (all.Len+column.BlockRows-1)/column.BlockRows)
	err = r.forBlocks(r.workers, all.Len, func(_, lo, hi int) error {
		c := &partitionChunk{Batch: new(column.Batch), first: uint32(lo), groups: make([]int64, hi-lo)}
		c.Gather(all, sorted[lo:hi])
		var previous *column.Batch
		if lo > 0 {
			previous = new(column.Batch)
			previous.Gather(all, sorted[lo-1:lo])
		}
		for _, row := range runStarts(op.keys, previous, c.Batch) {
			c.groups[row] = 1
		}
		chunks[lo/column.BlockRows] = c
		return nil
	})
	if err != nil {
		return nil, err
	}
	group := int64(0)
	for _, c := range chunks {
		for row, starts := range c.groups {
			group += starts
			c.groups[row] = group
		}
	}
	return chunks, nil
}
