package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

// minSplitWindowRows is where a window's input is worth splitting by partition,
// to sort the pieces in cache and on all cores.
const minSplitWindowRows = 16 * column.BlockRows

type windowOp struct {
	*Window
	input   operator
	workers perWorker[windowWorker]
}

// windowWorker computes a window's calls over whole partitions.
type windowWorker struct {
	piece column.Batch
	rows  column.Batch // sorted
	// partitions and peers hold the first row of each, and then the number of rows.
	partitions, peers []uint32
	frames            [3]spans
	results           []column.Vector
	frameAggregator
	out column.Batch
}

func (n *Window) compile() operator {
	op := &windowOp{Window: n, input: n.Input.compile()}
	op.workers.create = func() *windowWorker { return &windowWorker{results: make([]column.Vector, len(n.Calls))} }
	return op
}

func (op *windowOp) run(r *run, want ordering, emit sink) error {
	inputOrder := anyOrder
	if len(op.OrderBy) == 0 {
		inputOrder = naturalOrder // row_number() OVER () numbers rows as they come
	}
	all, err := collect(r, op.input, inputOrder)
	if err != nil || all == nil {
		return err
	}
	var held holding
	held.measure(r.env.Meter, all.Len, all)
	defer held.set(r.env.Meter, 0)
	op.workers.reserve(r)
	r.sourceRows = all.Len
	if len(op.PartitionBy) == 0 || all.Len < minSplitWindowRows {
		return op.compute(r, 0, all, emit)
	}
	pieces, err := op.split(r, all)
	if err != nil {
		return err
	}
	return r.forEach(outputWorkers(r, want, all.Len), partitionCount, func(worker, piece int) error {
		rows := pieces.of(piece)
		if len(rows) == 0 {
			return nil
		}
		w := op.workers.of(worker)
		w.piece.Gather(all, rows)
		return op.compute(r, worker, &w.piece, emit)
	})
}

// split deals the rows into pieces of whole partitions.
func (op *windowOp) split(r *run, all *column.Batch) (*buckets, error) {
	keys := &column.Batch{Len: all.Len}
	var types []*column.Type
	for _, col := range op.PartitionBy {
		keys.Cols = append(keys.Cols, all.Cols[col])
		types = append(types, all.Cols[col].Type.WithNullable(len(all.Cols[col].Nulls) > 0))
	}
	schema := newKeySchema(types)
	schema.reset(1)
	var (
		coder    = newKeyCoder(schema)
		splitter = hashSplitter{partitions: make([]uint32, 0, all.Len)}
		scratch  keyScratch
		block    column.Batch
	)
	err := r.forBlocks(1, all.Len, func(_, lo, hi int) error {
		block.Borrow(keys, lo, hi)
		words, err := coder.encode(block.Cols, block.Len, true)
		if err == nil {
			splitter.note(scratch.flatten(words))
		}
		return err
	})
	splitter.split()
	return &splitter.buckets, err
}

func (op *windowOp) compute(r *run, worker int, unsorted *column.Batch, emit sink) error {
	w := op.workers.of(worker)
	var keys []SortKey
	for _, col := range op.PartitionBy {
		keys = append(keys, SortKey{Column: col})
	}
	keys = append(keys, op.OrderBy...)
	if len(keys) > 0 {
		w.rows.Gather(unsorted, order.Sort(orderKeys(keys, unsorted), unsorted.Len))
	} else {
		w.rows.Borrow(unsorted, 0, unsorted.Len)
	}
	w.partitions, w.peers = w.boundaries(keys[:len(op.PartitionBy)]), w.boundaries(keys)

	whole := column.Batch{Cols: slices.Clone(w.rows.Cols), Len: w.rows.Len}
	for i := range op.Calls {
		if err := w.evaluate(r, &w.results[i], &op.Calls[i], op.OrderBy); err != nil {
			return err
		}
		whole.Cols = append(whole.Cols, &w.results[i])
	}
	return r.forBlocks(1, whole.Len, func(_, lo, hi int) error {
		w.out.Borrow(&whole, lo, hi)
		return emit(worker, &w.out)
	})
}

func (w *windowWorker) boundaries(keys []SortKey) []uint32 {
	if len(keys) == 0 {
		return []uint32{0, uint32(w.rows.Len)}
	}
	vectors := make([]*column.Vector, len(keys))
	for i, key := range keys {
		vectors[i] = w.rows.Cols[key.Column]
	}
	return append(order.Boundaries(vectors, w.rows.Len), uint32(w.rows.Len))
}

// eachPartition yields the peer boundaries of each partition: the first row of
// every peer group in it, and then the partition's end.
func (w *windowWorker) eachPartition(yield func(peers []uint32) bool) {
	first := 0
	for _, end := range w.partitions[1:] {
		last := first
		for w.peers[last] != end {
			last++
		}
		if !yield(w.peers[first : last+1]) {
			return
		}
		first = last
	}
}
