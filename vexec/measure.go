package vexec

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/column"
)

// Measure is a Node that outputs Input unchanged, and records in itself what that takes.
type Measure struct {
	Input Node
	// Rows counts the output of all Runs. Read counts the rows that a Scan looked at.
	Rows, Read atomic.Int64
	// Spilled counts the bytes that the step wrote to temporary files.
	Spilled atomic.Int64
	Runs    int
	// Time includes that of Input's own inputs, and not that of what consumes the rows.
	Time time.Duration
}

type measureOp struct {
	*Measure
	input operator
}

func (m *Measure) compile() operator {
	input := m.Input.compile()
	if scan, ok := input.(*scanOp); ok { // A top-N must still see that it reads a scan.
		scan.measure = m
		return scan
	}
	return measureOp{m, input}
}

func (op measureOp) run(r *run, want ordering, emit sink) error {
	outer, env := r.env, *r.env
	env.Spill.step, r.env = op.Measure, &env
	defer func() { r.env = outer }()
	return op.observe(r, want, emit, op.input.run)
}

func (m *Measure) observe(r *run, want ordering, emit sink, run func(*run, ordering, sink) error) error {
	start, consuming := time.Now(), make([]time.Duration, r.workers)
	err := run(r, want, func(worker int, b *column.Batch) error {
		m.Rows.Add(int64(b.Len))
		handed := time.Now()
		err := emit(worker, b)
		consuming[worker] += time.Since(handed)
		return err
	})
	m.Runs++
	m.Time += time.Since(start) - slices.Max(consuming)
	return err
}
