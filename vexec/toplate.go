package vexec

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

const (
	// minLateColumns is how many columns must be left unread to pay for coming back to them.
	minLateColumns = 4
	maxLateRows    = 1024
)

// lateTopOp is a top-N of a table that sorts only the keys and the places of rows,
// and then reads the other columns of the rows that won.
type lateTopOp struct {
	scan *scanOp
	top  *sortOp
	// keys are the scan's columns that top reads. The places follow them.
	keys  []int
	quota quota

	mu sync.Mutex
	// blocks are those that have had candidates. A place is a position here, times BlockRows, plus a row.
	blocks []storedBlock
}

type storedBlock struct {
	plan   *segmentPlan
	number int
}

// newLateTop returns nil unless n takes a few wide rows from a scan.
func newLateTop(n *Sort, input operator) *lateTopOp {
	scan, ok := input.(*scanOp)
	if !ok || !scan.readsParts() || n.Limit == NoLimit || n.Limit > maxLateRows || scan.Outputs < len(n.Keys)+minLateColumns {
		return nil
	}
	op, narrow := &lateTopOp{scan: scan}, *n
	narrow.Keys = slices.Clone(n.Keys)
	for i, key := range n.Keys {
		op.keys, narrow.Keys[i].Column = append(op.keys, key.Column), i
	}
	op.top = newSortOp(&narrow, operatorFunc(scan.run))
	op.top.shareCutoff(scan, op.keys[0])
	scan.late = op
	return op
}

// emitKeys takes the place of a scan worker's emit.
func (op *lateTopOp) emitKeys(w *scanWorker, worker int, emit sink) error {
	if w.narrow(); w.left.Len == 0 {
		return nil
	}
	out := &column.Batch{Len: w.left.Len}
	for _, col := range op.keys {
		if err := w.need(col); err != nil {
			return err
		}
		out.Cols = append(out.Cols, w.left.Cols[col])
	}
	op.mu.Lock()
	first := len(op.blocks) * column.BlockRows
	op.blocks = append(op.blocks, storedBlock{w.plan, w.block})
	op.mu.Unlock()
	if codes := w.places.MakePacked(column.TypeInt64, out.Len, int64(first), 1, column.BlockRows-1); w.all {
		countUp(codes, 0, out.Len)
	} else {
		copy(codes, w.rows)
	}
	out.Cols = append(out.Cols, &w.places)
	return emit(worker, out)
}

func (op *lateTopOp) run(r *run, want ordering, emit sink) error {
	op.quota.start(r, 0)
	defer op.quota.release(r)
	defer func() { op.blocks = nil }()
	places := column.NewBatch([]*column.Type{column.TypeInt64}).Cols[0]
	err := op.top.run(r, want, func(_ int, b *column.Batch) error {
		places.Append(b.Cols[len(op.keys)])
		return nil
	})
	if err != nil || places.Len == 0 {
		return err
	}
	stored := order.Sort([]order.Key{{Vector: places}}, places.Len)
	sorted, back := make([]int64, places.Len), make([]uint32, places.Len)
	for i, row := range stored {
		sorted[i], back[row] = places.Ints[row], uint32(i)
	}
	out := column.NewBatch(op.scan.Types[:op.scan.Outputs])
	out.Len = places.Len
	err = r.forEach(r.workersFor(len(op.blocks)*column.BlockRows), len(out.Cols), func(_, col int) error {
		values, err := op.fetch(r, col, sorted)
		if err == nil {
			out.Cols[col].Gather(values, back)
		}
		return err
	})
	if err != nil {
		return err
	}
	return emit(0, out)
}

// fetch reads a column at some ascending places.
func (op *lateTopOp) fetch(r *run, col int, places []int64) (*column.Vector, error) {
	var (
		values  = column.NewBatch(op.scan.Types[col : col+1])
		w       = newColumnReader(col)
		picked  column.Vector
		charged int
	)
	defer w.finish()
	for len(places) > 0 {
		at := places[0] / column.BlockRows
		for w.rows = w.rows[:0]; len(places) > 0 && places[0]/column.BlockRows == at; places = places[1:] {
			w.rows = append(w.rows, uint32(places[0]%column.BlockRows))
		}
		whole, err := w.readBlock(op.blocks[at].plan, op.blocks[at].number, col)
		if err != nil {
			return nil, err
		}
		op.scan.meter.read(0, meteredBytes(whole))
		picked.Gather(whole, w.rows)
		values.Append(&column.Batch{Cols: []*column.Vector{&picked}, Len: picked.Len})
		ownStrings(values, values.Len-picked.Len)
		if err := op.quota.need(r, &charged, order.Size(values)); err != nil {
			return nil, err
		}
	}
	return values.Cols[0], nil
}
