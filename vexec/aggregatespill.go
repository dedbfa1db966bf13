package vexec

import (
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/spill"
)

// An aggregation that outgrows its quota stops all its workers, writes every group to disk as
// its keys' values and its calls' states, and starts afresh. That frees the interned strings too,
// which no single worker could. In the end each tape is aggregated by itself, and may spill in turn.

// evictedGroups is what an aggregation has written.
type evictedGroups struct {
	states *scatter
	// rows takes the keys and arguments of the rest of the input, once grouping has proved to shrink it little.
	rows *scatter
	// sets has an element for each call, which is nil unless that keeps a set of distinct values.
	sets []*evictedSet
}

// evictedSet has keys and one member in each row, and is dealt by both, since a single group's set may not fit.
type evictedSet struct {
	members *scatter
	over    *agg.Call
}

const (
	// firstMeasureBytes of input go into a worker's table before it is first measured.
	firstMeasureBytes = 1 << 20
	// exportedBytes of states are written at a time.
	exportedBytes = 1 << 20
	// guessedEntryBytes stands for a dictionary's entry, which it might take a page read to look at.
	guessedEntryBytes = 64
)

// guessBytes is about how much memory some rows could add to the groups.
func guessBytes(b *column.Batch) int {
	bytes := 8 * b.Len
	for _, v := range b.Cols {
		if bytes += meteredBytes(v); v.Shape == column.Dict {
			bytes += guessedEntryBytes * v.Len
		}
	}
	return bytes
}

// room is about the most bytes that the groups can take before they are evicted.
func (op *aggregateOp) room(r *run) int {
	if op.quota.limit > 0 {
		return min(op.quota.available(r), op.quota.limit)
	}
	return op.quota.available(r)
}

// measure tells the quota what a worker holds, and chooses when to look again: before the
// input has doubled, and before the table can have grown by much of the room.
func (op *aggregateOp) measure(r *run, w *aggregateWorker) (fits bool, err error) {
	room := op.room(r)
	op.schema.limit(room / 2)
	piled := footprint(w.spread)
	if w.spread != nil && piled > room/4/r.workers && len(w.spread.piles) > 0 {
		w.spread.pileUp(op.packing().words)
		if err := op.groupPiles(r, w); err != nil {
			return false, err
		}
		piled = footprint(w.spread)
	}
	bytes := footprint(w.table, &w.grid) + piled
	growth := max(1, (bytes-w.bytes)/max(1, w.fed-w.measuredAt))
	w.measuredAt, w.measureAt = w.fed, w.fed+min(w.fed, room/8/r.workers/growth)
	if _, err := op.quota.hold(r, &op.sharedBytes, op.schema.bytes()+op.recodersBytes()+int(op.partitions.bytes.Load())); err != nil {
		return false, err
	}
	return op.quota.hold(r, &w.bytes, bytes)
}

// measureLast accounts for the last rows, unless there were too few in all to be worth the time.
func (op *aggregateOp) measureLast(r *run) error {
	for w := range op.workers.each {
		if r.account != nil && (w.rows >= minMeasuredRows || w.rows > 0 && op.quota.room > 0) {
			if _, err := op.measure(r, w); err != nil {
				return err
			}
		}
	}
	return op.makeRoom(r)
}

// keptBytes is the most memory that an operator keeps for its next run, when no account pays for it.
const keptBytes = 32 << 20

func (op *aggregateOp) release(r *run) {
	if bytes, _ := op.quota.usage(); bytes > keptBytes || op.held != nil || op.recoders != nil {
		op.dropMemory(r)
	}
	op.quota.release(r)
	if op.held != nil {
		op.held.release(r)
	}
	op.evicted, op.recoders, op.held = nil, nil, nil
}

// dropMemory leaves the workers as they were before their first batch. No worker may be folding.
func (op *aggregateOp) dropMemory(r *run) {
	op.tables, op.recoders = nil, nil
	op.schema.free(r.workers)
	op.partitions.reset()
	op.sharedBytes = 0
	clear(op.workers.states)
}

// makeRoom answers a refusal, unless another worker has.
func (op *aggregateOp) makeRoom(r *run) error {
	op.mu.Lock()
	defer op.mu.Unlock()
	if _, refused := op.quota.usage(); !refused {
		return nil
	}
	if op.evicted == nil {
		sets := make([]*evictedSet, len(op.Calls))
		for i, call := range op.Calls {
			if over := call.Func.OverMembers(); over != nil {
				sets[i] = &evictedSet{over: over}
			}
		}
		if op.depth == maxScatterDepth || op.hasOneGroup() && !hasSets(sets) {
			return op.quota.insist(r)
		}
		op.evicted = &evictedGroups{states: newScatter(r, &op.quota, firstN(len(op.Keys)), op.depth), sets: sets}
		for _, set := range sets {
			if set != nil {
				set.members = newScatter(r, &op.quota, firstN(len(op.Keys)+1), op.depth)
			}
		}
	}
	return op.evict(r)
}

func hasSets(sets []*evictedSet) bool {
	return slices.ContainsFunc(sets, func(s *evictedSet) bool { return s != nil })
}

func (op *aggregateOp) hasOneGroup() bool {
	for w := range op.workers.each {
		if w.started && (w.table.len() > 1 || w.spread != nil || len(w.grid.tally) > 0) {
			return false
		}
	}
	return true
}

// evict moves all groups to disk. No worker may be folding.
func (op *aggregateOp) evict(r *run) (err error) {
	defer op.dropMemory(r)
	var groups atomic.Int64
	write := func(worker int, t *groupTable, lo, hi int) error {
		groups.Add(int64(hi - lo))
		// The stored states are copies, so large ones are made a few at a time.
		for step := 1 + exportedBytes/(1+footprint(t.states)/t.len()); lo < hi; lo += step {
			if err := op.writeGroups(worker, t, lo, min(hi, lo+step)); err != nil {
				return err
			}
		}
		return nil
	}
	rows, partitioned, err := op.seal(r)
	if err != nil {
		return err
	}
	if partitioned {
		err = op.finishPartitions(r, r.workers, write)
	} else {
		err = r.forEach(r.workers, len(op.tables), func(worker, i int) error {
			return r.forBlocks(1, op.tables[i].len(), func(_, lo, hi int) error { return write(worker, op.tables[i], lo, hi) })
		})
	}
	if err != nil {
		return err
	}
	e := op.evicted
	if err := e.flush(r); err != nil {
		return err
	}
	if e.rows == nil && 2*int(groups.Load()) > rows && !hasSets(e.sets) {
		e.rows = newScatter(r, &op.quota, e.states.keys, op.depth)
	}
	return op.quota.settle(r, 0)
}

func (e *evictedGroups) flush(r *run) error {
	for _, set := range e.sets {
		if set != nil {
			if err := set.members.flush(r); err != nil {
				return err
			}
		}
	}
	if e.rows != nil {
		if err := e.rows.flush(r); err != nil {
			return err
		}
	}
	return e.states.flush(r)
}

var emptyState = column.ConstString(column.TypeBytea, "")

func (op *aggregateOp) writeGroups(worker int, t *groupTable, lo, hi int) error {
	keys := op.workers.of(worker).out.Cols[:len(op.Keys):len(op.Keys)]
	states := make([]*column.Vector, len(t.states))
	for i, state := range t.states {
		set := op.evicted.sets[i]
		if states[i] = new(column.Vector); set == nil {
			agg.States(states[i], state, lo, hi)
			continue
		}
		states[i].MakeConst(emptyState, 0, hi-lo)
		var words column.Batch
		for groups, members := range agg.Members(state, lo, hi) {
			words.Gather(t.keys, groups)
			for key, v := range keys {
				op.schema.decode(v, key, words.Cols, 0, words.Len)
			}
			if err := set.members.add(worker, &column.Batch{Cols: append(keys, members), Len: words.Len}); err != nil {
				return err
			}
		}
	}
	for key, v := range keys {
		op.schema.decode(v, key, t.keys.Cols, lo, hi)
	}
	return op.evicted.states.add(worker, &column.Batch{Cols: append(keys, states...), Len: hi - lo})
}

// finishEvicted outputs the groups of an aggregation that has spilled.
func (op *aggregateOp) finishEvicted(r *run, want ordering, emit sink) error {
	if err := op.evict(r); err != nil {
		return err
	}
	e, columns := op.evicted, columnsOf(typesOf(slices.Concat(op.Keys, op.args)))
	final := &Aggregate{Keys: columns[:len(op.Keys)]}
	args := columns[len(op.Keys):]
	for i, call := range op.Calls {
		call.Args, args = args[:len(call.Args)], args[len(call.Args):]
		if set := e.sets[i]; set != nil {
			if err := op.foldMembers(r, i, set); err != nil {
				return err
			}
			call = AggregateCall{Func: set.over}
		}
		final.Calls = append(final.Calls, call)
	}
	if err := e.states.flush(r); err != nil {
		return err
	}
	return (&regrouping{node: final, quota: &op.quota, states: e.states, rows: e.rows}).run(r, want, emit)
}

// foldMembers drops the repeats among one call's members, and adds the states that the rest make to those on disk.
func (op *aggregateOp) foldMembers(r *run, call int, set *evictedSet) error {
	defer set.members.file.Close()
	keys := len(op.Keys)
	columns := columnsOf(append(typesOf(op.Keys), set.over.Args...))
	partial, _ := set.over.Split()
	node := &Aggregate{
		Input: &regrouping{node: &Aggregate{Keys: columns}, quota: &op.quota, rows: set.members},
		Keys:  columns[:keys], Calls: []AggregateCall{{Func: partial, Args: columns[keys:]}}, SkipEmpty: true,
	}
	return node.compile().run(r, anyOrder, func(worker int, b *column.Batch) error {
		var empty column.Vector
		empty.MakeConst(emptyState, 0, b.Len)
		states := slices.Repeat([]*column.Vector{&empty}, len(op.Calls))
		states[call] = b.Cols[keys]
		return op.evicted.states.add(worker, &column.Batch{Cols: slices.Concat(b.Cols[:keys], states), Len: b.Len})
	})
}

// regrouping is an Aggregate over scattered states and then rows, either of which may be nil.
type regrouping struct {
	node         *Aggregate
	quota        *quota
	states, rows *scatter
}

func (g *regrouping) compile() operator { return g }

func (g *regrouping) run(r *run, want ordering, emit sink) error {
	inputs := slices.DeleteFunc([]*scatter{g.states, g.rows}, func(s *scatter) bool { return s == nil })
	r.sourceRows = g.states.rows() + g.rows.rows()
	ops, readers := make([]*aggregateOp, r.workers), make([]spill.Reader, r.workers)
	return r.forEach(outputWorkers(r, want, r.sourceRows), len(inputs[0].tapes), func(worker, number int) error {
		rows := 0
		for _, s := range inputs {
			rows += s.tapes[number].rows
		}
		if rows == 0 {
			return nil
		}
		if ops[worker] == nil {
			ops[worker] = newAggregateOp(g.node, inputs[0].depth+1)
		}
		op, serial := ops[worker], g.quota.serial(r, rows)
		return op.group(serial, want, func(_ int, b *column.Batch) error { return emit(worker, b) }, func() error {
			for _, s := range inputs {
				err := s.tapes[number].play(r, &readers[worker], func(b *column.Batch) error { return op.consume(serial, 0, b, s == g.states) })
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// columnsOf returns a reference to each column of a batch.
func columnsOf(types []*column.Type) []expr.Expr {
	columns := make([]expr.Expr, len(types))
	for i, t := range types {
		columns[i] = &expr.Column{Index: i, Of: t}
	}
	return columns
}

func firstN(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
