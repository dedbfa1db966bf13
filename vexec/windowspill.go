package vexec

import (
	"math"

	"github.com/pgch/pgch/column"
)

// partitionStream computes a window over rows that come sorted, from a merge of runs.
// Partitions that fit are computed in memory, about a batch of rows at a time.
type partitionStream struct {
	*windowOp
	sorter *sorter
	emit   sink
	// last is the latest row. Its partition is open, in either memory or large.
	last   *column.Batch
	memory chargedStore
	large  *largePartition
	view   column.Batch
}

func (op *windowOp) finishSpilled(r *run, sorted *sorter, emit sink) error {
	s := &partitionStream{windowOp: op, sorter: sorted, emit: emit}
	if err := sorted.merge(r, 0, math.MaxInt, func(b *column.Batch) error { return s.add(r, b) }); err != nil {
		return err
	}
	return s.closePartition(r, nil)
}

func (s *partitionStream) add(r *run, b *column.Batch) error {
	starts := runStarts(s.keys[:len(s.PartitionBy)], s.last, b)
	if s.last = lastRow(b); len(starts) == 0 {
		return s.extend(r, b, 0, b.Len)
	}
	first, last := int(starts[0]), int(starts[len(starts)-1])
	if err := s.extend(r, b, 0, first); err != nil {
		return err
	}
	s.view.Borrow(b, first, last)
	if err := s.closePartition(r, &s.view); err != nil {
		return err
	}
	return s.extend(r, b, last, b.Len)
}

// runStarts lists the rows of b whose keys differ from those of the row before. That of
// the first is the only row of previous, which is nil at the start.
func runStarts(keys []SortKey, previous, b *column.Batch) []uint32 {
	starts := boundaries(keys, b)
	if previous != nil && compareRows(keys, previous, 0, b, 0) == 0 {
		starts = starts[1:]
	}
	return starts[:len(starts)-1]
}

func lastRow(b *column.Batch) *column.Batch {
	last := new(column.Batch)
	last.Gather(b, []uint32{uint32(b.Len - 1)})
	return last
}

// extend adds rows lo to hi of b to the open partition.
func (s *partitionStream) extend(r *run, b *column.Batch, lo, hi int) error {
	if lo == hi {
		return nil
	}
	if s.view.Borrow(b, lo, hi); s.large != nil {
		return s.large.add(&s.view)
	}
	kept := s.view.Clone()
	s.memory.keep(kept)
	bytes := s.memory.bytes + s.sorter.cost(kept) + kept.Len*s.rowBytes()
	if fits, err := s.quota.hold(r, &s.memory.bytes, bytes); fits || err != nil {
		return err
	}
	s.large = newLargePartition(r, s.windowOp)
	for _, held := range s.memory.batches {
		if err := s.large.add(held); err != nil {
			return err
		}
	}
	s.memory.rowStore = rowStore{}
	s.workers.states[0] = nil // Its buffers are as long as the longest partition so far.
	return s.quota.need(r, &s.memory.bytes, 0)
}

// closePartition outputs the open partition and then some whole ones, which may be nil.
func (s *partitionStream) closePartition(r *run, whole *column.Batch) error {
	if large := s.large; large != nil {
		s.large = nil
		if err := large.compute(s.emit); err != nil {
			return err
		}
	}
	if whole != nil && whole.Len > 0 {
		s.memory.keep(whole)
	}
	rows, err := s.memory.drain(r, 1)
	if err != nil || rows == nil {
		return err
	}
	s.workers.of(0).rows.Borrow(rows, 0, rows.Len)
	if err := s.computeSorted(r, 0, s.emit); err != nil {
		return err
	}
	return s.quota.need(r, &s.memory.bytes, 0)
}
