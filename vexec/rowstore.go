package vexec

import (
	"math"
	"strings"
	"sync/atomic"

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
		return nil, tooManyRows(rows)
	case len(batches) == 1:
		return batches[0], nil
	}
	all := &column.Batch{Cols: make([]*column.Vector, len(batches[0].Cols)), Len: rows}
	return all, r.forEach(min(workers, r.workersFor(rows)), len(all.Cols), func(_, col int) error {
		all.Cols[col] = order.JoinColumn(batches, col)
		return nil
	})
}

func tooManyRows(rows int) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a sort, window or join cannot hold %d rows", rows)
}

// sparseRows is where a batch has probably been cut out of a larger one.
const sparseRows = column.BlockRows / 2

// maxOwnedString spares the copying of long strings, many rows of which may be one and the same.
const maxOwnedString = 4 << 10

// ownStrings copies the Flat strings of b's rows from first on, so that they no longer keep
// alive the pages that they lie in. b's vectors must not be borrowed.
func ownStrings(b *column.Batch, first int) {
	for _, v := range b.Cols {
		if v.Type.Class() != column.Strings || v.Shape != column.Flat {
			continue
		}
		texts, size := v.Strings[first:v.Len], 0
		for _, text := range texts {
			size += len(text) * int(flag(len(text) <= maxOwnedString))
		}
		var all strings.Builder
		all.Grow(size)
		for i, text := range texts {
			if start := all.Len(); len(text) <= maxOwnedString {
				all.WriteString(text)
				texts[i] = all.String()[start:]
			}
		}
	}
}

// gatherer keeps an operator's whole input for as long as its quota allows.
type gatherer struct {
	*quota
	stores []chargedStore // by worker
	// rowBytes is the memory that the operator will need for each row, besides its values.
	rowBytes int
	// overflow empties a worker's store into a file. If it is nil, the rows must fit.
	overflow   func(worker int, s *rowStore) error
	overflowed atomic.Bool
	// eager means that after the first overflow nothing is gained by holding rows.
	eager bool
}

type chargedStore struct {
	rowStore
	bytes int
}

func (g *gatherer) add(r *run, worker int, b *column.Batch) error {
	s, kept := &g.stores[worker], b.Clone()
	if s.keep(kept); r.account == nil {
		return nil
	}
	if g.eager && g.overflowed.Load() {
		return g.spill(r, worker)
	}
	if b.Len < sparseRows && len(s.batches) > 1 {
		ownStrings(kept, 0)
	}
	return g.charge(r, worker, s.bytes+g.cost(kept))
}

// cost counts the batch, its copy among all the rows, and what the operator makes of it.
func (g *gatherer) cost(b *column.Batch) int {
	const vectorBytes = 256
	rowBytes := g.rowBytes
	for _, v := range b.Cols {
		if rowBytes += 8; v.Type.Class() >= column.Wides {
			rowBytes += 16
		}
	}
	return order.Size(b) + rowBytes*b.Len + vectorBytes*len(b.Cols)
}

// charge sets the size of a worker's store, and spills it if need be.
func (g *gatherer) charge(r *run, worker, bytes int) error {
	s := &g.stores[worker]
	if g.overflow == nil {
		return g.need(r, &s.bytes, bytes)
	}
	if fits, err := g.hold(r, &s.bytes, bytes); fits || err != nil {
		return err
	}
	if all, _ := g.usage(); 2*bytes*len(g.stores) < all {
		return nil // It is for a worker that holds more to spill.
	}
	return g.spill(r, worker)
}

func (g *gatherer) spill(r *run, worker int) error {
	s := &g.stores[worker]
	if s.rows == 0 {
		return nil
	}
	g.overflowed.Store(true)
	if err := g.overflow(worker, &s.rowStore); err != nil {
		return err
	}
	_, err := g.hold(r, &s.bytes, 0)
	return err
}

// finish returns all the rows, or nil if there are none or they have overflowed.
func (g *gatherer) finish(r *run) (*column.Batch, error) {
	if _, refused := g.usage(); refused || g.overflowed.Load() {
		return nil, r.forEach(r.workers, len(g.stores), func(_, worker int) error { return g.spill(r, worker) })
	}
	var all rowStore
	for i := range g.stores {
		all.absorb(&g.stores[i].rowStore)
	}
	return all.drain(r, r.workers)
}

// gather runs an operator, and is then finish.
func (g *gatherer) gather(r *run, input operator, want ordering) (*column.Batch, error) {
	if err := input.run(r, want, func(worker int, b *column.Batch) error { return g.add(r, worker, b) }); err != nil {
		return nil, err
	}
	return g.finish(r)
}

// collect runs an operator and returns its output as one batch, or nil if it has none.
func collect(r *run, input operator, want ordering) (*column.Batch, error) {
	g := gatherer{quota: new(quota), stores: make([]chargedStore, r.workers)}
	defer g.release(r)
	return g.gather(r, input, want)
}
