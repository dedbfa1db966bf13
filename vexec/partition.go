package vexec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/column"
)

// When an aggregate has too many groups for the caches, its workers split their
// rows by the key's hash, and each partition is then grouped by itself in a
// table that does fit.
const (
	partitionBits  = 8
	partitionCount = 1 << partitionBits
	// pileRows is how many rows are split at a time: few enough to be shuffled
	// within the L2 cache, and enough to give each partition a long stretch.
	pileRows = 8 * column.BlockRows
	// maxPiledValues bounds the values, about 8 bytes each, that all workers hold
	// ungrouped. Past it they group what they have, so that memory follows the
	// number of groups and not of rows.
	maxPiledValues = 64 << 20
)

// pile is some rows, as words and then arguments, ordered by partition.
type pile struct {
	rows   column.Batch
	starts [partitionCount + 1]uint32
}

// pilePool spares each query the page faults of hundreds of fresh megabytes.
var pilePool = sync.Pool{New: func() any { return new(pile) }}

// partitioner splits one worker's rows.
type partitioner struct {
	staged   *column.Batch
	piles    []*pile
	splitter hashSplitter
	packer   packer
	joined   column.Batch
}

// hashSplitter lists rows by the partition of their words.
type hashSplitter struct {
	buckets
	hashes     []uint64
	partitions []uint32
}

// note records the partitions of Flat words, after those noted before.
func (s *hashSplitter) note(words *column.Batch) {
	for lo := 0; lo < words.Len; lo += column.BlockRows {
		s.hashes = hashWords(s.hashes, words, lo, min(words.Len, lo+column.BlockRows))
		noted := len(s.partitions)
		s.partitions = slices.Grow(s.partitions, len(s.hashes))[:noted+len(s.hashes)]
		partitionsOf(s.partitions[noted:], s.hashes)
	}
}

func partitionsOf(partitions []uint32, hashes []uint64) {
	for i, hash := range hashes[:len(partitions)] {
		partitions[i] = uint32(hash >> (64 - partitionBits))
	}
}

// split fills the buckets with the rows noted, and forgets those.
func (s *hashSplitter) split() {
	s.fill(s.partitions, partitionCount)
	s.partitions = s.partitions[:0]
}

// partitionedGroups holds the groups of piles that could not wait for the end.
type partitionedGroups struct {
	once   sync.Once
	tables []lockedTable
	bytes  atomic.Int64
}

type lockedTable struct {
	mu    sync.Mutex
	table *groupTable
	bytes int
}

func (p *partitionedGroups) reset() { *p = partitionedGroups{} }

func (op *aggregateOp) pileTypes() []*column.Type {
	return slices.Concat(wordTypes(op.packing().words), typesOf(op.args))
}

func newPartitioner(op *aggregateOp) *partitioner {
	return &partitioner{staged: column.NewBatch(op.pileTypes())}
}

func (op *aggregateOp) partitionRows(r *run, w *aggregateWorker, words, args *column.Batch) error {
	p := w.spread
	if len(op.Calls) == 0 {
		words = w.scratch.runHeads(words)
	}
	words, err := op.packing().pack(&p.packer, words)
	if err != nil {
		return err
	}
	p.joined.Cols = append(append(p.joined.Cols[:0], words.Cols...), args.Cols...)
	p.joined.Len = words.Len
	if p.staged.Append(&p.joined); p.staged.Len+column.BlockRows <= pileRows {
		return nil
	}
	if p.pileUp(op.packing().words); len(p.piles)*pileRows*len(p.staged.Cols)*r.workers < op.maxPiled {
		return nil
	}
	return op.groupPiles(r, w)
}

// pileUp turns the staged rows into a pile.
func (p *partitioner) pileUp(words int) {
	p.splitter.note(&column.Batch{Cols: p.staged.Cols[:words], Len: p.staged.Len})
	p.splitter.split()
	made := pilePool.Get().(*pile)
	made.rows.Gather(p.staged, p.splitter.rows)
	copy(made.starts[:], p.splitter.starts)
	p.piles = append(p.piles, made)
	p.staged.Reset()
}

func (p *partitioner) release() {
	for _, used := range p.piles {
		for _, v := range used.rows.Cols {
			v.Strings = nil
		}
		pilePool.Put(used)
	}
	p.piles = nil
}

// groupPiles moves one worker's own table, which has its earliest rows, and then its piles into the shared tables.
func (op *aggregateOp) groupPiles(r *run, w *aggregateWorker) error {
	shared := &op.partitions
	shared.once.Do(func() { shared.tables = make([]lockedTable, partitionCount) })
	defer w.spread.release()
	early, err := op.splitTable(w.table)
	if err != nil {
		return err
	}
	w.table = op.newTable()
	return r.forEach(1, partitionCount, func(_, partition int) error {
		locked := &shared.tables[partition]
		locked.mu.Lock()
		defer locked.mu.Unlock()
		if locked.table == nil {
			locked.table = op.newTableOf(op.packing().words)
		}
		if err := w.mergeGroups(locked.table, early, partition); err != nil {
			return err
		}
		err := op.addPartition(w, locked.table, w.spread.piles, partition)
		if r.account != nil {
			bytes := footprint(locked.table)
			shared.bytes.Add(int64(bytes - locked.bytes))
			locked.bytes = bytes
		}
		return err
	})
}

// splitTable is a table that a worker filled before it began to pile, with its groups listed by partition.
type splitTable struct {
	*groupTable
	packed *column.Batch
	groups hashSplitter
}

func (op *aggregateOp) splitTable(t *groupTable) (*splitTable, error) {
	packed, err := op.packing().pack(new(packer), t.keys)
	if err != nil {
		return nil, err
	}
	split := &splitTable{groupTable: t, packed: packed}
	split.groups.note(packed)
	split.groups.split()
	return split, nil
}

func (w *aggregateWorker) mergeGroups(into *groupTable, from *splitTable, partition int) error {
	for groups := range slices.Chunk(from.groups.of(partition), column.BlockRows) {
		w.view.Gather(from.packed, groups)
		if err := into.merge(&w.scratch, &w.view, from.groupTable, groups); err != nil {
			return err
		}
	}
	return nil
}

func (w *aggregateWorker) partitionStage(op *aggregateOp) *column.Batch {
	if w.stage == nil {
		w.stage = column.NewBatch(op.pileTypes())
	}
	return w.stage
}

// addPartition folds one partition of some piles into t.
func (op *aggregateOp) addPartition(w *aggregateWorker, t *groupTable, piles []*pile, partition int) error {
	stage, words := w.partitionStage(op), op.packing().words
	for i, from := range piles {
		w.view.Borrow(&from.rows, int(from.starts[partition]), int(from.starts[partition+1]))
		if stage.Append(&w.view); stage.Len >= column.BlockRows/2 || i == len(piles)-1 && stage.Len > 0 {
			if err := t.add(&w.scratch, &column.Batch{Cols: stage.Cols[:words], Len: stage.Len}, stage.Cols[words:]); err != nil {
				return err
			}
			stage.Reset()
		}
	}
	return nil
}

// finishPartitions groups and visits one partition after another, each from
// the piles and from the tables that workers filled before they began to pile.
func (op *aggregateOp) finishPartitions(r *run, workers int, visit groupVisitor) error {
	early := make([]*splitTable, len(op.tables))
	err := r.forEach(r.workers, len(op.tables), func(_, i int) (err error) {
		early[i], err = op.splitTable(op.tables[i])
		return err
	})
	if err != nil {
		return err
	}
	var piles []*pile
	for w := range op.workers.each {
		if w.spread != nil {
			w.spread.pileUp(op.packing().words)
			piles = append(piles, w.spread.piles...)
			defer w.spread.release()
		}
	}

	reused, unpackers := make([]*groupTable, r.workers), make([]packer, r.workers)
	return r.forEach(workers, partitionCount, func(worker, partition int) error {
		w := op.workers.of(worker)
		t := op.partitionTable(&reused[worker], partition)
		for _, from := range early {
			if err := w.mergeGroups(t, from, partition); err != nil {
				return err
			}
		}
		if err := op.addPartition(w, t, piles, partition); err != nil {
			return err
		}
		t = &groupTable{keyIndex: keyIndex{keys: op.packing().unpack(&unpackers[worker], t.keys)}, states: t.states}
		return r.forBlocks(1, t.len(), func(_, lo, hi int) error { return visit(worker, t, lo, hi) })
	})
}

// partitionTable returns the table to finish a partition in: its shared one, or
// else the worker's, emptied and still warm in the cache.
func (op *aggregateOp) partitionTable(reused **groupTable, partition int) *groupTable {
	if shared := op.partitions.tables; shared != nil {
		t := shared[partition].table
		shared[partition].table = nil
		return t
	}
	if *reused == nil {
		*reused = op.newTableOf(op.packing().words)
	}
	t := *reused
	slots := t.table.slots // partitions are much the same size, so keep the room
	t.empty(op.packing().words, 0)
	clear(slots)
	t.table.slots = slots
	return t
}
