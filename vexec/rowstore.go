package vexec

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// rowStore keeps batches in their encoded form, for an operator that needs its
// whole input. It belongs to one worker.
type rowStore struct {
	batches []*column.Batch
	rows    int
}

// keep takes ownership of b.
func (s *rowStore) keep(b *column.Batch) {
	s.batches = append(s.batches, b)
	s.rows += b.Len
}

// absorb moves the rows of other into s.
func (s *rowStore) absorb(other *rowStore) {
	s.batches = append(s.batches, other.batches...)
	s.rows += other.rows
	*other = rowStore{}
}

// drain empties the store into one batch, which is nil if there are no rows.
func (s *rowStore) drain(r *run, workers int) (*column.Batch, error) {
	batches, rows := s.batches, s.rows
	*s = rowStore{}
	switch {
	case rows == 0:
		return nil, nil
	case rows >= math.MaxUint32:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a sort, window or join cannot hold %d rows", rows)
	case len(batches) == 1:
		return batches[0], nil
	}
	all := &column.Batch{Cols: make([]*column.Vector, len(batches[0].Cols)), Len: rows}
	return all, r.forEach(min(workers, r.workersFor(rows)), len(all.Cols), func(_, col int) error {
		all.Cols[col] = order.JoinColumn(batches, col)
		return nil
	})
}

// collect runs an operator and returns its output as one batch, or nil if it has none.
func collect(r *run, input operator, want ordering) (*column.Batch, error) {
	stores := make([]rowStore, r.workers)
	err := input.run(r, want, func(worker int, b *column.Batch) error {
		stores[worker].keep(b.Clone())
		return nil
	})
	if err != nil {
		return nil, err
	}
	var all rowStore
	for i := range stores {
		all.absorb(&stores[i])
	}
	return all.drain(r, r.workers)
}
