package vexec

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

// maxLocalGroups is where a worker's hash table has outgrown the caches, so
// that partitioning the rest of its rows first is cheaper than probing it.
const maxLocalGroups = 1 << 17

type aggregateOp struct {
	*Aggregate
	input      operator
	inputOrder ordering
	schema     *keySchema
	// packing is how piles and the tables of partitions hold keys.
	packing func() *keyPacking
	// args are the arguments of all calls, end to end.
	args       []expr.Expr
	workers    perWorker[aggregateWorker]
	partitions partitionedGroups
	tables     []*groupTable
	// These are maxLocalGroups, maxPiledValues and minUnitedEntries, except in tests.
	maxLocal, maxPiled, minUnited int
	// usesGrid means that all calls suit gridStates, and collects that the states of some grow with their rows.
	usesGrid, collects bool
	// These belong to the current run.
	clustered []*clusteredKey
	emit      sink
	recoders  []*recoder
	held      *heldInput

	// mu is held for reading to fold a batch in, and for writing to evict the groups.
	mu          sync.RWMutex
	quota       quota
	sharedBytes int
	evicted     *evictedGroups // nil while all fits
	// depth is how many times the input has been scattered.
	depth int
}

type aggregateWorker struct {
	keys, args *projection
	coder      *keyCoder
	scratch    keyScratch
	table      *groupTable
	grid       gridStates
	closed     closedGroups
	started    bool
	progress
	// spread is set once the worker partitions its rows instead of grouping them.
	spread *partitioner
	stage  *column.Batch

	recoded []column.Vector
	states  column.Batch
	view    column.Batch
	ends    [2]column.Batch // the keys and arguments of the rows that closed groups leave
	numbers []uint32
	out     *column.Batch
}

// progress is how far a worker has come since its table was empty.
type progress struct {
	rows int
	// fed guesses how many bytes the rows could have added. It decides when the true bytes are measured.
	fed, measuredAt, measureAt int
	bytes, internedBytes       int
}

func (n *Aggregate) compile() operator {
	op := newAggregateOp(n, 0)
	op.input = n.Input.compile()
	return op
}

func newAggregateOp(n *Aggregate, depth int) *aggregateOp {
	op := &aggregateOp{Aggregate: n, schema: newKeySchema(typesOf(n.Keys)), depth: depth, minUnited: minUnitedEntries}
	op.packing = sync.OnceValue(func() *keyPacking { return newKeyPacking(op.schema) })
	op.usesGrid = len(n.Keys) > 0 && suitsGrid(n.Calls)
	if op.maxLocal, op.maxPiled = maxLocalGroups, maxPiledValues; depth > 0 {
		op.maxLocal = math.MaxInt // a tape is a partition already, and piles cannot hold states
		for _, key := range op.schema.keys {
			if key.interner != nil {
				key.interner.steady = true
			}
		}
	}
	outputs := typesOf(n.Keys)
	for _, call := range n.Calls {
		if call.Func.KeepsOrder {
			op.inputOrder = naturalOrder
		}
		op.collects = op.collects || call.Func.Collects()
		op.args = append(op.args, call.Args...)
		outputs = append(outputs, call.Func.Result)
	}
	op.workers.create = func() *aggregateWorker {
		return &aggregateWorker{
			keys: newProjection(n.Keys), args: newProjection(op.args), coder: newKeyCoder(op.schema),
			table: op.newTable(), out: column.NewBatch(outputs),
		}
	}
	return op
}

func (op *aggregateOp) newTable() *groupTable { return op.newTableOf(op.schema.words) }

func (op *aggregateOp) newTableOf(words int) *groupTable {
	t := &groupTable{calls: op.Calls}
	for _, call := range op.Calls {
		t.states = append(t.states, call.Func.New())
	}
	t.empty(words, 0)
	return t
}

func (op *aggregateOp) run(r *run, want ordering, emit sink) error {
	if want != storedOrder {
		op.clustered, op.emit = op.clusteredKeys(r), emit
		defer func() { op.clustered, op.emit = nil, nil }()
	}
	return op.group(r, want, emit, func() error { return op.feed(r) })
}

// feed runs the input, whose first batch shows how its strings are best numbered.
func (op *aggregateOp) feed(r *run) error {
	var first sync.Once
	consume := func(worker int, b *column.Batch) error { return op.consume(r, worker, b, false) }
	err := op.input.run(r, op.inputOrder, func(worker int, b *column.Batch) error {
		first.Do(func() {
			op.findRecoders(r, worker, b)
			op.held = op.holdsBack(r, b, consume)
		})
		if op.held != nil {
			return op.held.add(r, worker, b)
		}
		return consume(worker, b)
	})
	if err != nil || op.held == nil {
		return err
	}
	return op.held.replay(r, op.minUnited, consume)
}

// group outputs the groups of all that feed passes to consume.
func (op *aggregateOp) group(r *run, want ordering, emit sink, feed func() error) error {
	op.workers.reserve(r)
	op.quota.start(r, r.env.Spill.GroupBytes)
	defer op.release(r)
	op.restart(r)
	if err := feed(); err != nil {
		return err
	}
	if err := op.measureLast(r); err != nil {
		return err
	}
	if op.evicted != nil {
		return op.finishEvicted(r, want, emit)
	}
	visit := func(worker int, t *groupTable, lo, hi int) error { return op.emitGroups(worker, t, lo, hi, emit) }
	rows, partitioned, err := op.seal(r)
	if err != nil {
		return err
	}
	if partitioned {
		return op.finishPartitions(r, outputWorkers(r, want, r.sourceRows), visit)
	}
	return op.finishTables(r, want, rows, visit)
}

// finishTables visits the groups of the workers' tables, which were made from so many rows.
func (op *aggregateOp) finishTables(r *run, want ordering, rows int, visit groupVisitor) error {
	tables, err := op.mergeTables(r)
	if err != nil || len(tables) == 0 {
		return err
	}
	t := tables[0]
	if len(tables) == 2 {
		other := tables[1]
		if workers := outputWorkers(r, want, t.len()); op.usesGrid && workers > 1 {
			r.sourceRows = t.len() + other.len()
			return op.finishPair(r, workers, other, t, visit)
		}
		workers := r.workersFor(other.len())
		if op.collects && rows >= minSharedRows {
			workers = r.workers
		}
		if err := t.mergeByCall(r, workers, op.workers.of(0), other); err != nil {
			return err
		}
	}
	r.sourceRows = t.len()
	step := (t.len() + resultTasks - 1) / resultTasks
	if op.collects && rows >= minSharedRows && step < column.BlockRows && want != storedOrder && !op.keepsSets() {
		return r.forEach(r.workers, (t.len()+step-1)/step, func(worker, task int) error {
			return visit(worker, t, task*step, min(t.len(), (task+1)*step))
		})
	}
	return r.forBlocks(outputWorkers(r, want, t.len()), t.len(), func(worker, lo, hi int) error { return visit(worker, t, lo, hi) })
}

// After minSharedRows rows, even a few groups that collect them are worth sharing among workers, in resultTasks pieces.
const minSharedRows, resultTasks = 1 << 20, 256

// keepsSets reports whether some call has sets, whose results cost less the more groups are asked for at once.
func (op *aggregateOp) keepsSets() bool {
	return slices.ContainsFunc(op.Calls, func(call AggregateCall) bool { return call.Func.KeepsSet() })
}

// restart forgets all groups.
func (op *aggregateOp) restart(r *run) {
	op.schema.reset(r.workers)
	op.partitions.reset()
	op.sharedBytes = 0
	for w := range op.workers.each {
		w.started, w.spread, w.progress = false, nil, progress{}
		w.grid.reset()
	}
}

// seal lists the tables after the last row, and returns how many rows there were.
func (op *aggregateOp) seal(r *run) (rows int, partitioned bool, err error) {
	op.schema.seal()
	op.tables = op.tables[:0]
	var gridded []*aggregateWorker
	for w := range op.workers.each {
		if w.started {
			op.tables = append(op.tables, w.table)
			partitioned, rows = partitioned || w.spread != nil, rows+w.rows
		}
		if len(w.grid.tally) > 0 {
			gridded = append(gridded, w)
		}
	}
	if len(gridded) > 0 {
		err = r.forEach(r.workersFor(len(gridded[0].grid.tally)), len(gridded), func(_, i int) error {
			return gridded[i].grid.flush(&gridded[i].scratch, gridded[i].table)
		})
	}
	return rows, partitioned, err
}

// outputWorkers returns how many workers may share an operator's output.
func outputWorkers(r *run, want ordering, rows int) int {
	if want == storedOrder {
		return 1
	}
	return r.workersFor(rows)
}

// consume takes input rows or, with ofStates, keys and then a state for each call.
func (op *aggregateOp) consume(r *run, worker int, b *column.Batch, ofStates bool) error {
	closed, fits, err := op.fold(r, worker, b, ofStates)
	if err == nil && closed != nil {
		err = op.emit(worker, closed)
	}
	if err != nil || fits {
		return err
	}
	return op.makeRoom(r)
}

// fold returns the groups that b completes, if any.
func (op *aggregateOp) fold(r *run, worker int, b *column.Batch, ofStates bool) (closed *column.Batch, fits bool, err error) {
	op.mu.RLock()
	defer op.mu.RUnlock()
	w := op.workers.of(worker)
	keys, err := w.keys.during(r).eval(b)
	if err != nil {
		return nil, false, err
	}
	for i, key := range keys.Cols {
		if !op.schema.keys[i].typ.Nullable && key.HasNulls() {
			return nil, false, fmt.Errorf("grouping key %d was planned as NOT NULL but has a NULL", i+1)
		}
	}
	args := &w.states
	if ofStates {
		args.Cols, args.Len = b.Cols[len(op.Keys):], b.Len
	} else if args, err = w.args.during(r).eval(b); err != nil {
		return nil, false, err
	}
	if e := op.evicted; e != nil && e.rows != nil {
		if ofStates {
			return nil, true, e.states.add(worker, b)
		}
		return nil, true, e.rows.add(worker, &column.Batch{Cols: slices.Concat(keys.Cols, args.Cols), Len: b.Len})
	}

	if !w.started {
		op.start(r, w)
	}
	op.recode(w, keys, args)
	if key, lo, hi := w.closed.find(op.clustered, keys, w.rows); lo < hi {
		if closed, err = op.closeGroups(w, keys, args, key, lo, hi); err != nil {
			return nil, false, err
		}
		keys, args = w.keepEnds(keys, args, lo, hi)
	}
	words, err := w.coder.encode(keys.Cols, keys.Len, true)
	if err != nil {
		return nil, false, err
	}
	gridded := len(w.grid.tally)
	if ofStates {
		err = w.table.addStates(&w.scratch, words, args.Cols)
	} else {
		err = op.addRows(r, w, words, args)
	}
	if w.rows += words.Len; err != nil || r.account == nil {
		return closed, true, err
	}
	interned := op.schema.bytes()
	w.fed += guessBytes(words) + guessBytes(args) + interned - w.internedBytes + 8*(1+len(op.Calls))*max(0, len(w.grid.tally)-gridded)
	if w.internedBytes = interned; w.fed < w.measureAt {
		return closed, true, nil
	}
	fits, err = op.measure(r, w)
	return closed, fits, err
}

// keepEnds returns the rows outside lo to hi, whose groups have been closed.
func (w *aggregateWorker) keepEnds(keys, args *column.Batch, lo, hi int) (_, _ *column.Batch) {
	w.rows += hi - lo
	w.table.leaveArray() // the keys at the ends of blocks lie far apart
	w.numbers = countUp(w.numbers, 0, lo)
	for row := hi; row < keys.Len; row++ {
		w.numbers = append(w.numbers, uint32(row))
	}
	w.ends[0].Gather(keys, w.numbers)
	w.ends[1].Gather(args, w.numbers)
	return &w.ends[0], &w.ends[1]
}

// addRows sends rows to the worker's grid, its table or its partitions.
func (op *aggregateOp) addRows(r *run, w *aggregateWorker, words, args *column.Batch) error {
	if w.spread != nil {
		return op.partitionRows(r, w, words, args)
	}
	if op.usesGrid {
		if added, err := w.grid.add(&w.scratch, w.table, words, args.Cols, w.rows); added || err != nil {
			return err
		}
	}
	if w.table.arrayLimit == 0 {
		if err := w.grid.flush(&w.scratch, w.table); err != nil {
			return err
		}
	}
	if !op.outgrowsCache(r, w, words) {
		return w.table.add(&w.scratch, words, args.Cols)
	}
	w.spread = newPartitioner(op)
	return op.partitionRows(r, w, words, args)
}

// outgrowsCache reports whether a worker had better partition its rows from now on.
func (op *aggregateOp) outgrowsCache(r *run, w *aggregateWorker, words *column.Batch) bool {
	switch groups := w.table.len(); {
	case groups < op.maxLocal/4, groups < op.maxLocal && r.sourceRows/r.workers < op.maxLocal:
		return false
	case op.collects: // then even a group that an array finds is several cache misses away
		return true
	case groups < op.maxLocal && 10*groups < 9*w.rows: // or else there are many more to come
		return false
	}
	return !w.table.staysArray(words)
}

func (op *aggregateOp) start(r *run, w *aggregateWorker) {
	w.started, w.measureAt = true, firstMeasureBytes
	w.coder.reset()
	// Filling the array must cost little beside reading the rows.
	slots := 64 + 3*(min(r.sourceRows, 1<<40)/r.workers)
	if r.account != nil && slots > column.BlockRows {
		room := op.room(r)
		op.schema.limit(room / 2)
		slots, w.measureAt = min(slots, 64+room/16/r.workers), min(w.measureAt, room/8)
	}
	w.table.empty(op.schema.words, slots)
}

// mergeTables folds the workers' tables, by pairs, until two at most are left.
func (op *aggregateOp) mergeTables(r *run) ([]*groupTable, error) {
	tables := op.tables
	if len(tables) == 0 && len(op.Keys) == 0 && !op.SkipEmpty {
		t := op.newTable()
		_, err := t.groupsOf(nil, &column.Batch{})
		return []*groupTable{t}, err
	}
	slices.SortStableFunc(tables, func(a, b *groupTable) int { return b.len() - a.len() })
	for len(tables) > 2 {
		kept := (len(tables) + 1) / 2
		err := r.forEach(r.workersFor(tables[0].len()), len(tables)-kept, func(worker, pair int) error {
			w, into, from := op.workers.of(worker), tables[pair], tables[kept+pair]
			return r.forBlocks(1, from.len(), func(_, lo, hi int) error {
				w.view.Borrow(from.keys, lo, hi)
				w.numbers = countUp(w.numbers, lo, hi-lo)
				return into.merge(&w.scratch, &w.view, from, w.numbers)
			})
		})
		if err != nil {
			return nil, err
		}
		tables = tables[:kept]
	}
	return tables, nil
}

func (op *aggregateOp) emitGroups(worker int, t *groupTable, lo, hi int, emit sink) error {
	out := op.workers.of(worker).out
	for key := range op.Keys {
		op.schema.decode(out.Cols[key], key, t.keys.Cols, lo, hi)
	}
	for i, state := range t.states {
		if err := state.Result(out.Cols[len(op.Keys)+i], lo, hi); err != nil {
			return err
		}
	}
	out.Len = hi - lo
	return emit(worker, out)
}
