package vexec

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/skip"
)

type scanOp struct {
	*Scan
	// cutoff, if not nil, belongs to a top-N that this scan's rows stream into.
	cutoff       *cutoff
	cutoffColumn int
	workers      perWorker[scanWorker]
	// late, if not nil, is such a top-N that wants only keys at first.
	late *lateTopOp
	// measure, if not nil, is told what the scan does.
	measure *Measure

	// These belong to the current run, and may be nil.
	meter   *Meter
	openers []column.SegmentOpener
	indexes []*skip.Index
	sought  []*soughtKeys
}

type scanWorker struct {
	sieve
	conditions []*condition
	pruners    []*expr.Pruner // made when a segment first has bounds
	judge      *skip.Judge    // made when a segment first has indexes
	cutoff     cutoffFilter
	keyTests   []*keyTest

	plan    *segmentPlan
	block   int
	skipped bool          // the cutoff ruled the block out
	bytes   int           // decoded from the block
	places  column.Vector // see lateTopOp
	readers []column.BlockReader
	vectors []*column.Vector // from blockVectors, for the time of a run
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
	if op.measure != nil {
		return op.measure.observe(r, want, emit, op.scan)
	}
	return op.scan(r, want, emit)
}

func (op *scanOp) scan(r *run, want ordering, emit sink) error {
	op.workers.reserve(r)
	if _, ok := op.From.(Inserted); ok && r.env.Inserted.Len <= column.BlockRows {
		return op.runInserted(r, emit)
	}
	if from, ok := op.From.(*Streamed); ok {
		return op.scanStream(r, from, want, emit)
	}
	openers, err := op.segments(r)
	if err != nil {
		return err
	}
	op.openers, r.sourceRows = openers, 0
	defer func() { op.openers = nil }()
	for _, opener := range openers {
		r.sourceRows += opener.Rows
	}
	if op.meter = r.env.Meter; op.readsBuffer() {
		op.meter = nil
	}
	op.meter.expect(r.sourceRows)
	if err := op.readySought(r.sourceRows); err != nil {
		return err
	}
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
	if op.readsParts() && workers > 1 && len(op.Filters) > 0 {
		var rows int
		if planned, rows, err = op.survey(openers); err != nil {
			return err
		}
		if openers = openers[len(planned):]; len(openers) == 0 {
			workers = r.workersFor(rows)
		}
	}
	if bytes := op.workerBytes(r, openers); bytes >= minPaidBytes {
		var held holding
		defer held.release(r)
		if workers, err = held.affordWorkers(r, workers, bytes); err != nil {
			return err
		}
	}
	queue := newBlockQueue(planned, openers, workers)
	return r.parallel(workers, queue.stop, func(worker int) error { return op.drain(r, worker, queue, emit) })
}

// drain has one worker take blocks until none is left.
func (op *scanOp) drain(r *run, worker int, queue *blockQueue, emit sink) error {
	w := op.workers.of(worker)
	defer w.finish()
	r.enlistAll(w.conditions)
	w.keyTests = newKeyTests(op.sought)
	plan := func(segment column.Segment) (*segmentPlan, error) { return op.planToRead(w, segment) }
	for {
		if err := r.proceed(); err != nil {
			return err
		}
		p, block, err := queue.next(worker, plan)
		if p == nil {
			return err
		}
		if err := op.scanBlock(w, p, block); err != nil {
			return err
		}
		if op.late != nil {
			err = op.late.emitKeys(w, worker, emit)
		} else {
			err = w.emit(worker, op.Outputs, emit)
		}
		if op.count(w, p.segment.Rows(block)); err != nil {
			return err
		}
	}
}

// planToRead is plan, and takes the rows that it rules out off the meter's forecast.
func (op *scanOp) planToRead(w *scanWorker, segment column.Segment) (*segmentPlan, error) {
	p, err := op.plan(w, segment)
	if err == nil && op.meter != nil && p.count() < segment.Blocks() {
		op.meter.expect(p.rows() - (&segmentPlan{segment: segment}).rows())
	}
	return p, err
}

// count records the block that a worker is done with.
func (op *scanOp) count(w *scanWorker, rows int) {
	if w.skipped {
		op.meter.expect(-rows)
		return
	}
	if op.meter.read(rows, w.bytes); op.measure != nil {
		op.measure.Read.Add(int64(rows))
	}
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
		p, err := op.planToRead(op.workers.of(0), segment)
		if err != nil {
			return nil, 0, err
		}
		if planned, rows = append(planned, p), rows+min(opener.Rows, p.count()*column.BlockRows); rows >= minParallelRows {
			break
		}
	}
	return planned, rows, nil
}

// runInserted spares a trigger on a few rows the cost of segments and the queue.
func (op *scanOp) runInserted(r *run, emit sink) error {
	w, rows := op.workers.of(0), r.env.Inserted
	r.sourceRows = rows.Len
	r.enlistAll(w.conditions)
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

// scanBlock leaves in w's sieve the rows of a block that pass.
func (op *scanOp) scanBlock(w *scanWorker, p *segmentPlan, block int) error {
	w.use(p)
	w.block, w.skipped, w.bytes = block, false, 0
	w.start(len(op.Columns), p.segment.Rows(block))
	if op.cutoff != nil {
		if p.keyBounds != nil && op.cutoff.excludes(p.keyBounds, block) {
			w.left.Len, w.skipped = 0, true
		} else if c := w.cutoff.current(op.cutoff, op.cutoffColumn); c != nil {
			if err := w.apply(c); err != nil {
				return err
			}
		}
	}
	tests := w.keyTests // They come before the first condition that costs more.
	for i, c := range w.conditions {
		if p.verdicts != nil && p.verdicts[i] != nil && p.verdicts[i][block] == expr.Always {
			continue
		}
		if len(tests) > 0 && !c.light {
			if err := w.applyKeyTests(tests); err != nil {
				return err
			}
			tests = nil
		}
		if err := w.apply(c); err != nil {
			return err
		}
	}
	return w.applyKeyTests(tests)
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

// newColumnReader returns a worker that only reads one column.
func newColumnReader(col int) *scanWorker {
	return &scanWorker{readers: make([]column.BlockReader, col+1), vectors: make([]*column.Vector, col+1)}
}

func (w *scanWorker) readBlock(p *segmentPlan, block, col int) (*column.Vector, error) {
	w.use(p)
	w.block = block
	return w.read(col)
}

// blockVectors spares a scan of one block the clearing of new memory, which takes longer than decoding.
var blockVectors = sync.Pool{New: func() any { return new(column.Vector) }}

// finish gives back what the worker holds during a run.
func (w *scanWorker) finish() {
	w.use(nil)
	w.keyTests = nil
	for col, v := range w.vectors {
		if v != nil {
			v.Dict, w.vectors[col] = nil, nil
			blockVectors.Put(v)
		}
	}
}
