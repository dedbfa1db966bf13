package vexec

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

type sortOp struct {
	*Sort
	input operator
	// end is Offset + Limit: how many rows from the front can matter.
	end     int
	cutoff  cutoff
	workers perWorker[topWorker]
	out     column.Batch
	quota   quota
	sorter  *sorter // of the current run
}

// topWorker holds the rows that one worker has not been able to rule out.
type topWorker struct {
	sieve
	cutoff cutoffFilter
	// last, if not nil, ends with a row that end rows do not come after.
	last   *column.Batch
	before []uint32
	picked column.Batch
}

func (n *Sort) compile() operator {
	if len(n.Keys) == 0 {
		return (&Limit{Input: n.Input, Offset: n.Offset, Limit: n.Limit}).compile()
	}
	input := n.Input.compile()
	if late := newLateTop(n, input); late != nil {
		return late
	}
	return newSortOp(n, input)
}

func newSortOp(n *Sort, input operator) *sortOp {
	op := &sortOp{Sort: n, input: input, end: math.MaxInt}
	if n.Limit != NoLimit && n.Limit < math.MaxInt32 && n.Offset < math.MaxInt32 {
		op.end = int(n.Offset + n.Limit)
		op.cutoff.key = n.Keys[0]
		origins(input, n.Keys[0].Column, false, op.shareCutoff)
	}
	return op
}

// shareCutoff lets a scan use the cutoff on one of its columns, if that tightens often.
func (op *sortOp) shareCutoff(scan *scanOp, col int) {
	if op.end <= column.BlockRows {
		scan.cutoff, scan.cutoffColumn = &op.cutoff, col
	}
}

func orderKeys(keys []SortKey, b *column.Batch) []order.Key {
	bound := make([]order.Key, len(keys))
	for i, key := range keys {
		bound[i] = order.Key{Vector: b.Cols[key.Column], Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return bound
}

func (op *sortOp) run(r *run, _ ordering, emit sink) error {
	if op.Limit == 0 {
		return nil
	}
	op.quota.start(r, r.env.Spill.SortBytes)
	defer op.quota.release(r)
	op.sorter = newSorter(r, &op.quota, op.Keys, op.end, 0)
	defer func() { op.sorter, op.out = nil, column.Batch{} }()
	all, dropped, err := op.candidates(r)
	if err == nil && op.sorter.overflowed.Load() {
		lo, hi := int(op.Offset), math.MaxInt
		if op.Limit != NoLimit {
			hi = lo + min(int(op.Limit), hi-lo)
		}
		return op.sorter.merge(r, lo, hi, func(b *column.Batch) error { return emit(0, b) })
	}
	if err != nil || all == nil || op.Offset >= int64(dropped+all.Len) {
		return err
	}
	lo, hi := int(op.Offset)-dropped, all.Len
	if op.Limit != NoLimit {
		hi = lo + int(min(op.Limit, int64(hi-lo)))
	}
	rows, err := sortRows(r, op.Keys, all, lo, hi)
	if err != nil {
		return err
	}
	if err := op.quota.settleFor(r, all.Len, all, rows); err != nil {
		return err
	}
	r.sourceRows = len(rows)
	return r.forBlocks(1, len(rows), func(_, lo, hi int) error {
		op.out.Gather(all, rows[lo:hi])
		return emit(0, &op.out)
	})
}

// candidates returns the input rows that may be in the result, and how many it has dropped from before those.
func (op *sortOp) candidates(r *run) (all *column.Batch, dropped int, err error) {
	if op.end == math.MaxInt {
		all, err = op.sorter.gather(r, op.input, anyOrder)
		return all, 0, err
	}
	op.cutoff.value.Store(nil)
	op.workers.reserve(r)
	err = op.input.run(r, anyOrder, func(worker int, b *column.Batch) error {
		w := op.workers.of(worker)
		w.start(len(b.Cols), b.Len)
		copy(w.whole, b.Cols)
		if c := w.cutoff.current(&op.cutoff, op.Keys[0].Column); c != nil {
			if err := w.apply(c); err != nil {
				return err
			}
		}
		return w.emit(worker, len(b.Cols), func(_ int, b *column.Batch) error { return op.offer(r, worker, b) })
	})
	for w := range op.workers.each {
		w.last = nil
	}
	if err == nil && op.end > column.BlockRows {
		dropped, err = op.sorter.cutAround(r, int(op.Offset), op.end)
	}
	if err == nil {
		all, err = op.sorter.finish(r)
	}
	return all, dropped, err
}

// offer keeps those rows of b that may be in the result.
func (op *sortOp) offer(r *run, worker int, b *column.Batch) error {
	w, store := op.workers.of(worker), &op.sorter.stores[worker].rowStore
	if op.end > column.BlockRows || op.isWide(r, b) {
		// Trimming sorts what it keeps, so a deep top-N does it rarely.
		if err := op.sorter.add(r, worker, b); err != nil || store.rows < 8*op.end {
			return err
		}
		if err := op.trim(r, w, store); err != nil || r.account == nil {
			return err
		}
		return op.sorter.charge(r, worker, op.sorter.cost(w.last))
	}

	if w.last != nil {
		if w.before = op.rowsBefore(w.before[:0], b, w.last); len(w.before) == 0 {
			return nil
		}
		w.picked.Gather(b, w.before)
		b = &w.picked
	}
	if b.Len > op.end {
		var best column.Batch
		best.Gather(b, order.Top(orderKeys(op.Keys, b), b.Len, 0, op.end))
		b = &best
	}
	store.keep(decoded(b))
	if store.rows >= 2*op.end || w.last == nil && store.rows >= op.end {
		return op.trim(r, w, store)
	}
	return nil
}

// isWide reports whether even a shallow top-N of rows like these takes memory worth charging.
func (op *sortOp) isWide(r *run, b *column.Batch) bool {
	const minRows = 64
	return r.account != nil && op.end >= minRows && op.end*(order.Size(b)/b.Len) > leastRoom
}

// rowsBefore appends the rows of b that sort before the last row of limit. The
// cutoff knows the first key only, and a great many rows may tie on that.
func (op *sortOp) rowsBefore(rows []uint32, b, limit *column.Batch) []uint32 {
	for row := range b.Len {
		if compareRows(op.Keys, b, row, limit, limit.Len-1) < 0 {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// trim cuts a worker's rows down to the first end of them.
func (op *sortOp) trim(r *run, w *topWorker, store *rowStore) error {
	all, err := store.drain(r, 1)
	if err != nil {
		return err
	}
	w.last = new(column.Batch)
	w.last.Gather(all, order.Top(orderKeys(op.Keys, all), all.Len, 0, op.end))
	ownStrings(w.last, 0)
	store.keep(&column.Batch{Cols: append([]*column.Vector(nil), w.last.Cols...), Len: w.last.Len})
	op.cutoff.tighten(w.last.Cols[op.Keys[0].Column], op.end-1)
	return nil
}

// decoded returns a Flat copy of a few rows, which is cheaper to combine with
// others than vectors over different large dictionaries are.
func decoded(b *column.Batch) *column.Batch {
	flat := column.NewBatch(typesOfBatch(b))
	flat.Append(b)
	return flat
}
