// Package vexec runs query plans over batches of columns, on all cores.
//
// Operators push: a scan's workers carry each block through filters,
// projections and join probes until it reaches an operator that gathers its
// input, such as an aggregate or a sort. Workers fill private state there, which
// is combined at the end.
package vexec

import (
	"context"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/skip"
)

// Storage opens the tables of one snapshot.
type Storage interface {
	// Segments returns a table's rows, oldest part first, with the given columns
	// (positions in its definition) in that order.
	Segments(table uint64, final bool, columns []int) ([]column.SegmentOpener, error)
}

// FinalStorage is a Storage that can leave rows out of FINAL before it merges them.
type FinalStorage interface {
	// FinalSegments is Segments with final. wanted lists the blocks of a segment that the
	// filters may pass, going by its bounds and indexes, or returns nil for all of them. Rows
	// that fail the filters may then be missing, or have wrong totals. wanted may be nil.
	FinalSegments(table uint64, byPartition bool, columns []int, wanted func(column.Segment) ([]int, error)) ([]column.SegmentOpener, error)
}

// IndexedStorage is a Storage whose tables have skip indexes and partitions.
type IndexedStorage interface {
	// Indexes returns nil if the table has neither.
	Indexes(table uint64) *skip.Table
}

// Env is what one run of a program reads.
type Env struct {
	Storage Storage
	// Inserted holds the rows, of any number, that the relation Inserted stands for.
	Inserted *column.Batch
	// Workers is the most goroutines to use, the caller's among them. 0 means one per core.
	Workers int
	// Meter, if not nil, counts the rows that are read, and has the account that bounds memory.
	Meter *Meter
	// NoSkipIndexes keeps scans from consulting skip indexes.
	NoSkipIndexes bool
	// Joins, if not nil, has hash tables that earlier programs built.
	Joins *JoinCache
	// Spill is where operators write what does not fit.
	Spill Spilling
}

// Program is a plan ready to run. It may run again and again, though not
// concurrently or after a failure, and reuses its buffers: a run over a few rows
// starts no goroutine and allocates little.
type Program struct {
	root operator
}

// Compile prepares a plan to run.
func Compile(plan Node) *Program { return &Program{root: plan.compile()} }

// Run calls emit with each batch of the result, in order if the plan has one.
// Calls come one at a time, though not always on the caller's goroutine. A batch
// has 1 to column.BlockRows rows and is valid only during the call. A panic
// during the run, in emit too, is returned as an error.
func (p *Program) Run(ctx context.Context, env *Env, emit func(*column.Batch) error) (err error) {
	defer sqlerr.Recover(&err)
	return p.run(ctx, env, emit)
}
