package vexec

import (
	"math"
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
	// starts and ends hold each row's frame, the end excluded. Neither ever falls.
	starts, ends []uint32
	results      []column.Vector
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
	schema := newKeySchema(types, true)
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
		if err := w.evaluate(r, &w.results[i], &op.Calls[i]); err != nil {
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

// findFrames fills starts and ends.
func (w *windowWorker) findFrames(frame Frame) {
	w.starts, w.ends = column.Resize(w.starts, w.rows.Len), column.Resize(w.ends, w.rows.Len)
	const far = math.MaxUint32 // beyond any row, yet safe to add
	from, to := min(max(frame.Start, -far), far), min(max(frame.End, -far), far)+1
	for peers := range w.eachPartition {
		groups := int64(len(peers) - 1)
		first, end := int64(peers[0]), int64(peers[groups])
		if frame.Unit == FrameRows {
			for row := first; row < end; row++ {
				w.starts[row] = uint32(min(max(row+from, first), end))
				w.ends[row] = max(uint32(min(max(row+to, first), end)), w.starts[row])
			}
			continue
		}
		for group := range groups {
			start := peers[min(max(group+from, 0), groups)]
			stop := max(peers[min(max(group+to, 0), groups)], start)
			for row := peers[group]; row < peers[group+1]; row++ {
				w.starts[row], w.ends[row] = start, stop
			}
		}
	}
}
