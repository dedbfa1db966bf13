package vexec

import (
	"fmt"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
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
	// args are the arguments of all calls, end to end.
	args       []expr.Expr
	workers    perWorker[aggregateWorker]
	partitions partitionedGroups
	tables     []*groupTable
	// maxLocal and maxPiled are maxLocalGroups and maxPiledValues, except in tests.
	maxLocal, maxPiled int
}

type aggregateWorker struct {
	keys, args *projection
	coder      *keyCoder
	scratch    keyScratch
	table      *groupTable
	started    bool
	// The table is measured each time the rows that it has been given double.
	rows, measureAt int
	held            holding
	// spread is set once the worker partitions its rows instead of grouping them.
	spread *partitioner

	view    column.Batch
	numbers []uint32
	out     *column.Batch
}

// groupTable is some groups: their keys, and each call's state.
type groupTable struct {
	keyIndex
	calls  []AggregateCall
	states []agg.Accumulator
}

func (n *Aggregate) compile() operator {
	op := &aggregateOp{Aggregate: n, input: n.Input.compile(), schema: newKeySchema(typesOf(n.Keys))}
	op.maxLocal, op.maxPiled = maxLocalGroups, maxPiledValues
	outputs := typesOf(n.Keys)
	for _, call := range n.Calls {
		if call.Func.KeepsOrder {
			op.inputOrder = naturalOrder
		}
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

func (op *aggregateOp) newTable() *groupTable {
	t := &groupTable{calls: op.Calls}
	for _, call := range op.Calls {
		t.states = append(t.states, call.Func.New())
	}
	t.empty(op.schema.words, 0)
	return t
}

func (t *groupTable) empty(words, arrayLimit int) {
	t.reset(words, arrayLimit)
	for _, state := range t.states {
		state.Resize(0)
	}
}

// groupsOf returns the group of each row of words, adding empty ones as needed.
func (t *groupTable) groupsOf(s *keyScratch, words *column.Batch) (groups []uint32, err error) {
	before := t.len()
	if len(words.Cols) == 0 {
		t.keys.Len = 1
	} else if groups, err = t.insert(s, words); err != nil {
		return nil, err
	}
	if t.len() > before {
		for _, state := range t.states {
			state.Resize(t.len())
		}
	}
	return groups, nil
}

// add folds in rows, given as their keys' words and all calls' arguments.
func (t *groupTable) add(s *keyScratch, words *column.Batch, args []*column.Vector) error {
	groups, err := t.groupsOf(s, words)
	if err != nil {
		return err
	}
	for i, call := range t.calls {
		if err := t.states[i].Add(groups, args[:len(call.Args)], words.Len); err != nil {
			return err
		}
		args = args[len(call.Args):]
	}
	return nil
}

// merge folds in some groups of another table, whose keys are words.
func (t *groupTable) merge(s *keyScratch, words *column.Batch, from *groupTable, fromGroups []uint32) error {
	groups, err := t.groupsOf(s, words)
	if err != nil {
		return err
	}
	if groups == nil {
		groups = []uint32{0}
	}
	for i, state := range t.states {
		if err := state.Merge(groups, from.states[i], fromGroups); err != nil {
			return err
		}
	}
	return nil
}

func (op *aggregateOp) run(r *run, want ordering, emit sink) error {
	op.workers.reserve(r)
	op.schema.reset(r.workers)
	op.partitions.reset()
	for w := range op.workers.each {
		w.started, w.spread, w.rows, w.measureAt = false, nil, 0, minParallelRows
	}
	var shared holding
	defer func() {
		shared.set(r.env.Meter, 0)
		for w := range op.workers.each {
			w.held.set(r.env.Meter, 0)
		}
	}()
	err := op.input.run(r, op.inputOrder, func(worker int, b *column.Batch) error {
		return op.consume(r, op.workers.of(worker), b)
	})
	if err != nil {
		return err
	}
	op.schema.seal()

	op.tables = op.tables[:0]
	partitioned, rows := false, 0
	for w := range op.workers.each {
		if w.started {
			op.tables = append(op.tables, w.table)
			partitioned, rows = partitioned || w.spread != nil, rows+w.rows
			w.measure(r)
		}
	}
	shared.measure(r.env.Meter, rows, op.schema, op.partitions.tables)
	if partitioned {
		return op.finishPartitions(r, want, emit)
	}
	t, err := op.mergeTables(r)
	if err != nil || t == nil {
		return err
	}
	r.sourceRows = t.len()
	return r.forBlocks(outputWorkers(r, want, t.len()), t.len(), func(worker, lo, hi int) error {
		return op.emitGroups(worker, t, lo, hi, emit)
	})
}

// outputWorkers returns how many workers may share an operator's output.
func outputWorkers(r *run, want ordering, rows int) int {
	if want == storedOrder {
		return 1
	}
	return r.workersFor(rows)
}

func (op *aggregateOp) consume(r *run, w *aggregateWorker, b *column.Batch) error {
	if !w.started {
		w.started = true
		w.coder.reset()
		// Filling the array must cost little beside reading the rows.
		w.table.empty(op.schema.words, 64+2*(min(r.sourceRows, 1<<40)/r.workers))
	}
	if w.rows += b.Len; w.rows > w.measureAt {
		w.measure(r)
	}
	keys, err := w.keys.eval(b)
	if err != nil {
		return err
	}
	for i, key := range keys.Cols {
		if !op.schema.keys[i].typ.Nullable && key.HasNulls() {
			return fmt.Errorf("grouping key %d was planned as NOT NULL but has a NULL", i+1)
		}
	}
	words, err := w.coder.encode(keys.Cols, b.Len, true)
	if err != nil {
		return err
	}
	args, err := w.args.eval(b)
	if err != nil {
		return err
	}
	if w.spread == nil && w.table.len() >= op.maxLocal && !w.table.staysArray(words) {
		w.spread = newPartitioner(op)
	}
	if w.spread != nil {
		return op.partitionRows(r, w, words, args)
	}
	return w.table.add(&w.scratch, words, args.Cols)
}

func (w *aggregateWorker) measure(r *run) {
	w.held.measure(r.env.Meter, w.rows, w.table, w.spread)
	w.measureAt = 2 * w.rows
}

// mergeTables folds the workers' tables into one, by pairs. It returns nil if
// there is nothing to output.
func (op *aggregateOp) mergeTables(r *run) (*groupTable, error) {
	tables := op.tables
	if len(tables) == 0 {
		if len(op.Keys) > 0 || op.SkipEmpty {
			return nil, nil
		}
		t := op.newTable()
		_, err := t.groupsOf(nil, &column.Batch{})
		return t, err
	}
	if len(tables) == 1 {
		return tables[0], nil
	}
	slices.SortStableFunc(tables, func(a, b *groupTable) int { return b.len() - a.len() })
	for len(tables) > 1 {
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
	return tables[0], nil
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
