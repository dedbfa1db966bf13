package vexec

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// partitionIndex numbers a window's partitions for one worker, without sorting.
type partitionIndex struct {
	columns []int
	coder   *keyCoder
	index   keyIndex
	scratch keyScratch
	keys    []*column.Vector
	charged int
}

func (op *windowOp) newPartitionIndex(r *run, b *column.Batch) *partitionIndex {
	var types []*column.Type
	for _, col := range op.PartitionBy {
		types = append(types, b.Cols[col].Type.WithNullable(b.Cols[col].HasNulls()))
	}
	p := &partitionIndex{columns: op.PartitionBy, coder: newKeyCoder(newKeySchema(types))}
	room := op.quota.available(r) / 8 / r.workers
	p.coder.keySchema.reset(1)
	p.coder.limit(room)
	p.index.reset(p.coder.words, 64+min(r.sourceRows, room/4))
	return p
}

// partitionsOf returns nil if a key has a NULL, and had none in the batch that p was made for.
func (p *partitionIndex) partitionsOf(b *column.Batch) ([]uint32, error) {
	p.keys = p.keys[:0]
	for i, col := range p.columns {
		if p.keys = append(p.keys, b.Cols[col]); !p.coder.keys[i].typ.Nullable && b.Cols[col].HasNulls() {
			return nil, nil
		}
	}
	words, err := p.coder.encode(p.keys, b.Len, true)
	if err != nil {
		return nil, err
	}
	return p.index.insert(&p.scratch, words)
}

// hold charges the index, with so many bytes besides for each partition, and reports whether that fits.
func (p *partitionIndex) hold(r *run, q *quota, bytesEach int) (fits bool, err error) {
	const slotBytes = 32
	return q.hold(r, &p.charged, p.coder.bytes()+p.index.len()*(slotBytes+16*p.coder.words+2*bytesEach))
}

// leaders drops most of one worker's rows that cannot be among the first Top of their partition.
type leaders struct {
	// The index is nil once it has proved too large to pay.
	*partitionIndex
	started bool
	// best has for each partition the Top least ordinals of the first sort key: a heap, the greatest first.
	best []int64
	rows int

	ordinals     []int64
	flags, picks []uint32
	flat         column.Vector
	out          column.Batch
}

// gatherLeaders is gather for a window with a Top.
func (op *windowOp) gatherLeaders(r *run, g *gatherer, want ordering) (*column.Batch, error) {
	var workers perWorker[leaders]
	workers.reserve(r)
	err := op.input.run(r, want, func(worker int, b *column.Batch) error {
		b, err := op.admit(r, workers.of(worker), b)
		if err != nil || b.Len == 0 {
			return err
		}
		return g.add(r, worker, b)
	})
	if err != nil {
		return nil, err
	}
	// Where the best rows come last, as the latest do, it shows only now which were not.
	err = r.forEach(r.workersFor(r.sourceRows), r.workers, func(_, worker int) error {
		l, store := workers.of(worker), &g.stores[worker].rowStore
		if l.partitionIndex == nil {
			return nil
		}
		if len(op.OrderBy) > 0 && store.rows > 2*len(l.best) {
			if err := op.review(r, l, store); err != nil {
				return err
			}
		}
		return l.retire(r, &op.quota)
	})
	if err != nil {
		return nil, err
	}
	return g.finish(r)
}

// admit notes the rows of b, and returns those that may lead so far.
func (op *windowOp) admit(r *run, l *leaders, b *column.Batch) (*column.Batch, error) {
	if !l.started && r.sourceRows > column.BlockRows {
		l.started, l.partitionIndex = true, op.newPartitionIndex(r, b)
	}
	if l.partitionIndex == nil {
		return b, nil
	}
	partitions, err := l.partitionsOf(b)
	if err != nil {
		return nil, err
	}
	if partitions == nil { // The first NULL: start again, with room for it.
		l.started = false
		return b, l.retire(r, &op.quota)
	}
	fits, err := l.hold(r, &op.quota, 8*op.Top)
	if err != nil {
		return nil, err
	}
	if size := l.index.len() * op.Top; !fits || 4*size > r.sourceRows {
		return b, l.retire(r, &op.quota)
	} else if known := len(l.best); size > known {
		l.best = slices.Grow(l.best, max(size-known, int(flag(size > cap(l.best)))*known))[:size]
		for i := known; i < size; i++ {
			l.best[i] = math.MaxInt64
		}
	}
	op.readOrdinals(l, b)
	best, top := l.best, op.Top
	for row, x := range l.ordinals {
		if at := int(partitions[row]) * top; x < best[at] {
			replaceGreatest(best[at:at+top], x)
		}
	}
	return l.sift(b, partitions, top), nil
}

// review drops the stored rows that later ones have overtaken.
func (op *windowOp) review(r *run, l *leaders, store *rowStore) error {
	batches := store.batches
	*store = rowStore{}
	for i, b := range batches {
		partitions, err := l.partitionsOf(b)
		if err != nil {
			return err
		}
		// Rows from before the index was made may have partitions that it has not met.
		if partitions != nil && l.index.len()*op.Top == len(l.best) {
			op.readOrdinals(l, b)
			if few := l.sift(b, partitions, op.Top); few != b {
				b = few.Clone()
			}
		}
		if batches[i] = nil; b.Len > 0 {
			store.keep(b)
		}
		if err := r.proceed(); err != nil {
			return err
		}
	}
	return nil
}

func (l *leaders) retire(r *run, q *quota) error {
	_, err := q.hold(r, &l.charged, 0)
	l.partitionIndex, l.best = nil, nil
	return err
}

// readOrdinals places b's rows by the first sort key, or else by their arrival.
func (op *windowOp) readOrdinals(l *leaders, b *column.Batch) {
	if len(op.OrderBy) == 0 {
		l.ordinals = column.Resize(l.ordinals, b.Len)
		for row := range l.ordinals {
			l.ordinals[row] = int64(l.rows + row)
		}
		l.rows += b.Len
		return
	}
	l.ordinals = op.OrderBy[0].ordinals(l.ordinals, b.Cols[op.OrderBy[0].Column], &l.flat)
}

// sift returns the rows of b that fewer than top of those noted are known to come before.
func (l *leaders) sift(b *column.Batch, partitions []uint32, top int) *column.Batch {
	l.flags, l.picks = column.Resize(l.flags, b.Len), column.Resize(l.picks, b.Len)
	flags, best := l.flags, l.best
	for row, x := range l.ordinals {
		flags[row] = flag(x <= best[int(partitions[row])*top])
	}
	picks := kernel.Select(l.picks, flags)
	if len(picks) == b.Len {
		return b
	}
	l.out.Gather(b, picks)
	return &l.out
}

func replaceGreatest(heap []int64, x int64) {
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= x {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = x
}
