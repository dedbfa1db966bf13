package vexec

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

type windowOp struct {
	*Window
	input operator
	// keys are those of PartitionBy and then OrderBy.
	keys    []SortKey
	quota   quota
	workers perWorker[windowWorker]
}

// windowWorker computes a window's calls over whole partitions.
type windowWorker struct {
	picks []uint32
	piece column.Batch
	rows  column.Batch // sorted
	// partitions and peers hold the first row of each, and then the number of rows.
	partitions, peers []uint32
	frames            [3]spans
	peerSpans         spans
	results           []column.Vector
	frameAggregator
	out column.Batch
}

func (n *Window) compile() operator {
	op := &windowOp{Window: n, input: n.Input.compile()}
	for _, col := range n.PartitionBy {
		op.keys = append(op.keys, SortKey{Column: col})
	}
	op.keys = append(op.keys, n.OrderBy...)
	op.workers.create = func() *windowWorker { return &windowWorker{results: make([]column.Vector, len(n.Calls))} }
	return op
}

func (op *windowOp) run(r *run, want ordering, emit sink) error {
	inputOrder := anyOrder
	if len(op.OrderBy) == 0 {
		inputOrder = naturalOrder // row_number() OVER () numbers rows as they come
	}
	op.quota.start(r, r.env.Spill.SortBytes)
	defer op.release(r)
	op.workers.reserve(r)
	// Only a few pieces of a partitioned window are computed at once, and those are charged when they are known.
	sorted := newSorter(r, &op.quota, op.keys, math.MaxInt, op.rowBytes()*int(flag(len(op.PartitionBy) == 0)))
	var all *column.Batch
	var err error
	if op.Top > 0 && len(op.PartitionBy) > 0 {
		all, err = op.gatherLeaders(r, &sorted.gatherer, inputOrder)
	} else {
		all, err = sorted.gather(r, op.input, inputOrder)
	}
	if err == nil && sorted.overflowed.Load() {
		return op.finishSpilled(r, sorted, emit)
	}
	if err != nil || all == nil {
		return err
	}
	r.sourceRows = all.Len
	switch {
	case all.Len < minDealtRows:
	case len(op.PartitionBy) > 0:
		return op.computePieces(r, sorted, all, want, emit)
	case op.sharesWhole():
		return op.computeWhole(r, all, want, emit)
	}
	return op.compute(r, 0, all, emit)
}

// computePieces shares the partitions among workers. If that does not fit, it gives the rows back to sorted to spill.
func (op *windowOp) computePieces(r *run, sorted *sorter, all *column.Batch, want ordering, emit sink) error {
	if op.onlyTotals() {
		if done, err := op.emitTotals(r, all, want, emit); done || err != nil {
			return err
		}
	}
	dealt, err := deal(r, all, op.choosers(r, all))
	if err != nil {
		return err
	}
	workers, largest := outputWorkers(r, want, all.Len), 0
	for piece := range partitionCount {
		largest = max(largest, dealt.size(piece))
	}
	fits, err := op.quota.hold(r, new(int), min(all.Len, workers*largest)*(op.rowBytes()+16*len(all.Cols)))
	if err != nil {
		return err
	}
	if !fits {
		sorted.stores[0].keep(all)
		if err := sorted.spill(r, 0); err != nil {
			return err
		}
		return op.finishSpilled(r, sorted, emit)
	}
	return r.forEach(workers, partitionCount, func(worker, piece int) error {
		w := op.workers.of(worker)
		if w.picks = dealt.rows(w.picks, piece); len(w.picks) == 0 {
			return nil
		}
		w.piece.Gather(all, w.picks)
		return op.compute(r, worker, &w.piece, emit)
	})
}

// rowBytes is about the memory that computing the calls takes for a row.
func (op *windowOp) rowBytes() int {
	const resultBytes, frameBytes = 16, 80
	bytes := resultBytes * len(op.Calls)
	if slices.ContainsFunc(op.Calls, func(c WindowCall) bool { return c.Func == OverAggregate }) {
		bytes += frameBytes
	}
	return bytes
}

func (op *windowOp) release(r *run) {
	if bytes, _ := op.quota.usage(); bytes > keptBytes {
		clear(op.workers.states)
	}
	op.quota.release(r)
}

// choosers deal whole partitions into pieces, by the hash of their keys.
func (op *windowOp) choosers(r *run, all *column.Batch) func() pieceChooser {
	var types []*column.Type
	for _, col := range op.PartitionBy {
		types = append(types, all.Cols[col].Type.WithNullable(len(all.Cols[col].Nulls) > 0))
	}
	schema := newKeySchema(types)
	schema.reset(r.workers)
	return func() pieceChooser {
		coder, keys := newKeyCoder(schema), make([]*column.Vector, len(types))
		var scratch keyScratch
		return func(pieces []uint32, rows *column.Batch) error {
			for i, col := range op.PartitionBy {
				keys[i] = rows.Cols[col]
			}
			words, err := coder.encode(keys, rows.Len, true)
			if err == nil {
				scratch.hashes = hashWords(scratch.hashes, scratch.flatten(words), 0, rows.Len)
				partitionsOf(pieces, scratch.hashes)
			}
			return err
		}
	}
}

func (op *windowOp) compute(r *run, worker int, unsorted *column.Batch, emit sink) error {
	w := op.workers.of(worker)
	if len(op.keys) > 0 {
		w.rows.Gather(unsorted, order.Sort(orderKeys(op.keys, unsorted), unsorted.Len))
	} else {
		w.rows.Borrow(unsorted, 0, unsorted.Len)
	}
	return op.computeSorted(r, worker, emit)
}

// computeSorted outputs the calls over the worker's rows.
func (op *windowOp) computeSorted(r *run, worker int, emit sink) error {
	w := op.workers.of(worker)
	w.partitions, w.peers = boundaries(op.keys[:len(op.PartitionBy)], &w.rows), boundaries(op.keys, &w.rows)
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

// boundaries lists the first row of each run of equal keys, and then the number of rows.
func boundaries(keys []SortKey, b *column.Batch) []uint32 {
	if len(keys) == 0 {
		return []uint32{0, uint32(b.Len)}
	}
	vectors := make([]*column.Vector, len(keys))
	for i, key := range keys {
		vectors[i] = b.Cols[key.Column]
	}
	return append(order.Boundaries(vectors, b.Len), uint32(b.Len))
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
