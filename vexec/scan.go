package vexec

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

type scanOp struct {
	*Scan
	// cutoff, if not nil, belongs to a top-N that reads this scan directly.
	cutoff  *cutoff
	workers perWorker[scanWorker]
	meter   *Meter // of the current run, or nil
}

type scanWorker struct {
	sieve
	conditions []*condition
	pruners    []*expr.Pruner // made when a segment first has bounds
	cutoff     cutoffFilter

	plan    *segmentPlan
	block   int
	skipped bool // the cutoff ruled the block out
	bytes   int  // decoded from the block
	readers []column.BlockReader
	vectors []*column.Vector // from blockVectors, for the time of a run
}

// segmentPlan is what bounds have told about a segment.
type segmentPlan struct {
	segment column.Segment
	// blocks lists those worth reading, in the order to read them. nil means all.
	blocks []int
	// verdicts has, for each filter, nil or a verdict on every block.
	verdicts [][]expr.Verdict
	// keyBounds are the bounds of the cutoff's column.
	keyBounds *column.Bounds
}

func (n *Scan) compile() operator {
	op := &scanOp{Scan: n}
	op.workers.create = func() *scanWorker {
		w := &scanWorker{
			conditions: newConditions(n.Filters),
			readers:    make([]column.BlockReader, len(n.Columns)),
			vectors:    make([]*column.Vector, len(n.Columns)),
		}
		w.fetch = w.read
		return w
	}
	return op
}

func (op *scanOp) run(r *run, want ordering, emit sink) error {
	op.workers.reserve(r)
	if _, ok := op.From.(Inserted); ok && r.env.Inserted.Len <= column.BlockRows {
		return op.runInserted(r, emit)
	}
	openers, err := op.segments(r)
	if err != nil {
		return err
	}
	r.sourceRows = 0
	for _, opener := range openers {
		r.sourceRows += opener.Rows
	}
	if op.meter = r.env.Meter; op.readsBuffer() {
		op.meter = nil
	}
	op.meter.expect(r.sourceRows)
	if op.cutoff != nil && op.cutoff.key.Descending {
		// Later parts tend to hold later times and larger ids.
		openers = slices.Clone(openers)
		slices.Reverse(openers)
	}
	workers := r.workersFor(r.sourceRows)
	if !op.mayReorder(want) {
		workers = 1
	}
	var planned []*segmentPlan
	if stored, ok := op.From.(Stored); ok && !stored.Final && workers > 1 && len(op.Filters) > 0 {
		var rows int
		if planned, rows, err = op.survey(openers); err != nil {
			return err
		}
		if openers = openers[len(planned):]; len(openers) == 0 {
			workers = r.workersFor(rows)
		}
	}
	queue := newBlockQueue(planned, openers, workers)
	return parallel(workers, queue.stop, func(worker int) error {
		w := op.workers.of(worker)
		defer w.finish()
		plan := func(segment column.Segment) (*segmentPlan, error) { return op.plan(w, segment) }
		for {
			if err := r.ctx.Err(); err != nil {
				return err
			}
			p, block, err := queue.next(worker, plan)
			if p == nil {
				return err
			}
			if err := op.scanBlock(w, p, block); err != nil {
				return err
			}
			err = w.emit(worker, op.Outputs, emit)
			if w.skipped {
				op.meter.expect(-p.segment.Rows(block))
			} else {
				op.meter.read(p.segment.Rows(block), w.bytes)
			}
			if err != nil {
				return err
			}
		}
	})
}

// survey plans the first segments and counts the rows that bounds leave in them,
// so that a lookup by key wakes no other core. It stops once one is worth waking.
func (op *scanOp) survey(openers []column.SegmentOpener) (planned []*segmentPlan, rows int, err error) {
	const maxSurveyed = 64 // judging more takes longer than waking a core
	for _, opener := range openers[:min(len(openers), maxSurveyed)] {
		segment, err := opener.Open()
		if err != nil {
			return nil, 0, err
		}
		p, err := op.plan(op.workers.of(0), segment)
		if err != nil {
			return nil, 0, err
		}
		if planned, rows = append(planned, p), rows+min(opener.Rows, p.count()*column.BlockRows); rows >= minParallelRows {
			break
		}
	}
	return planned, rows, nil
}

func (op *scanOp) segments(r *run) ([]column.SegmentOpener, error) {
	stored, _ := op.From.(Stored)
	storage, ok := r.env.Storage.(FinalStorage)
	if !stored.Final || !ok || len(op.Filters) == 0 {
		return r.segments(op.From, op.Columns)
	}
	return storage.FinalSegments(stored.Table, op.Columns, func(segment column.Segment) ([]int, error) {
		p, err := op.plan(op.workers.of(0), segment)
		if err != nil {
			return nil, err
		}
		return p.blocks, nil
	})
}

// runInserted spares a trigger on a few rows the cost of segments and the queue.
func (op *scanOp) runInserted(r *run, emit sink) error {
	w, rows := op.workers.of(0), r.env.Inserted
	r.sourceRows = rows.Len
	w.start(len(op.Columns), rows.Len)
	for i, col := range op.Columns {
		w.whole[i] = rows.Cols[col]
	}
	for _, c := range w.conditions {
		if err := w.apply(c); err != nil {
			return err
		}
	}
	return w.emit(0, op.Outputs, emit)
}

// readsBuffer reports whether the rows were made by the plan itself.
func (op *scanOp) readsBuffer() bool {
	_, ok := op.From.(Buffered)
	return ok
}

func (op *scanOp) mayReorder(want ordering) bool {
	switch op.From.(type) {
	case Stored, *Stored:
		// A filter may pass so little that a serial search would be the slow part.
		return want != storedOrder || len(op.Filters) > 0
	}
	return want == anyOrder
}

// plan judges a segment's blocks by their bounds.
func (op *scanOp) plan(w *scanWorker, segment column.Segment) (*segmentPlan, error) {
	p := &segmentPlan{segment: segment}
	if segment.Blocks() == 0 {
		return p, nil
	}
	for i, c := range w.conditions {
		if len(c.columns) == 0 {
			continue
		}
		if bounds, err := segment.Bounds(c.columns[0]); err != nil {
			return nil, err
		} else if bounds == nil {
			continue
		}
		if err := op.judge(w, p, i); err != nil {
			return nil, err
		}
		if p.blocks != nil && len(p.blocks) == 0 {
			return p, nil
		}
	}
	if op.cutoff != nil {
		var err error
		if p.keyBounds, err = segment.Bounds(op.cutoff.key.Column); err != nil {
			return nil, err
		}
		if p.keyBounds != nil {
			p.listBlocks()
			op.cutoff.sortBestFirst(p.blocks, p.keyBounds)
		}
	}
	return p, nil
}

func (op *scanOp) judge(w *scanWorker, p *segmentPlan, filter int) error {
	if w.pruners == nil {
		for _, e := range op.Filters {
			w.pruners = append(w.pruners, expr.NewPruner(e))
		}
	}
	if w.pruners[filter] == nil {
		return nil
	}
	verdicts := make([]expr.Verdict, p.segment.Blocks())
	if err := w.pruners[filter].Judge(verdicts, p.segment.Bounds); err != nil {
		return err
	}
	if p.verdicts == nil {
		p.verdicts = make([][]expr.Verdict, len(op.Filters))
	}
	p.verdicts[filter] = verdicts
	p.listBlocks()
	p.blocks = slices.DeleteFunc(p.blocks, func(block int) bool { return verdicts[block] == expr.Never })
	return nil
}

// count returns how many blocks are worth reading.
func (p *segmentPlan) count() int {
	if p.blocks == nil {
		return p.segment.Blocks()
	}
	return len(p.blocks)
}

func (p *segmentPlan) listBlocks() {
	if p.blocks == nil {
		p.blocks = make([]int, p.segment.Blocks())
		for i := range p.blocks {
			p.blocks[i] = i
		}
	}
}

// scanBlock leaves in w's sieve the rows of a block that pass.
func (op *scanOp) scanBlock(w *scanWorker, p *segmentPlan, block int) error {
	w.use(p)
	w.block, w.skipped, w.bytes = block, false, 0
	w.start(len(op.Columns), p.segment.Rows(block))
	if op.cutoff != nil {
		if p.keyBounds != nil && op.cutoff.excludes(p.keyBounds, block) {
			w.left.Len, w.skipped = 0, true
		} else if c := w.cutoff.current(op.cutoff); c != nil {
			if err := w.apply(c); err != nil {
				return err
			}
		}
	}
	for i, c := range w.conditions {
		if p.verdicts != nil && p.verdicts[i] != nil && p.verdicts[i][block] == expr.Always {
			continue
		}
		if err := w.apply(c); err != nil {
			return err
		}
	}
	return nil
}

// use turns the worker to a segment, closing its readers of any other.
func (w *scanWorker) use(p *segmentPlan) {
	if w.plan == p {
		return
	}
	for i, reader := range w.readers {
		if reader != nil {
			reader.Close()
			w.readers[i] = nil
		}
	}
	w.plan = p
}

func (w *scanWorker) read(col int) (*column.Vector, error) {
	if w.readers[col] == nil {
		reader, err := w.plan.segment.Column(col)
		if err != nil {
			return nil, err
		}
		w.readers[col] = reader
	}
	if w.vectors[col] == nil {
		w.vectors[col] = blockVectors.Get().(*column.Vector)
	}
	if err := w.readers[col].Read(w.vectors[col], w.block); err != nil {
		return nil, err
	}
	w.bytes += meteredBytes(w.vectors[col])
	return w.vectors[col], nil
}

// blockVectors spares a scan of one block the clearing of new memory, which takes longer than decoding.
var blockVectors = sync.Pool{New: func() any { return new(column.Vector) }}

// finish gives back what the worker holds during a run.
func (w *scanWorker) finish() {
	w.use(nil)
	for col, v := range w.vectors {
		if v != nil {
			v.Dict, w.vectors[col] = nil, nil
			blockVectors.Put(v)
		}
	}
}
