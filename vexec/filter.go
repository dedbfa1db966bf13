package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/expr"
)

// condition is a filter with the columns that it reads.
type condition struct {
	evaluator *expr.Evaluator
	columns   []int
}

func newCondition(e expr.Expr) *condition {
	return &condition{evaluator: expr.NewEvaluator(e), columns: expr.Columns(e)}
}

func newConditions(exprs []expr.Expr) []*condition {
	conditions := make([]*condition, len(exprs))
	for i, e := range exprs {
		conditions[i] = newCondition(e)
	}
	return conditions
}

// sieve narrows a batch by one condition after another. It fetches a column
// only when a condition or the output needs it, and then only the rows left.
type sieve struct {
	fetch    func(col int) (*column.Vector, error)
	whole    []*column.Vector // as fetched; nil until then
	narrowed []column.Vector
	left     column.Batch // the rows left; a column is nil until needed
	rows     []uint32     // their positions, if some have gone
	spare    []uint32
	all      bool
	out      column.Batch
}

func (s *sieve) start(columns, rows int) {
	if len(s.whole) != columns {
		s.whole, s.left.Cols = make([]*column.Vector, columns), make([]*column.Vector, columns)
		s.narrowed = make([]column.Vector, columns)
	}
	clear(s.whole)
	clear(s.left.Cols)
	s.left.Len, s.all = rows, true
}

func (s *sieve) need(col int) (err error) {
	if s.left.Cols[col] != nil {
		return nil
	}
	if s.whole[col] == nil {
		if s.whole[col], err = s.fetch(col); err != nil {
			return err
		}
	}
	s.left.Cols[col] = s.whole[col]
	if !s.all {
		s.narrowed[col].Gather(s.whole[col], s.rows)
		s.left.Cols[col] = &s.narrowed[col]
	}
	return nil
}

// apply keeps the rows for which c is true.
func (s *sieve) apply(c *condition) error {
	if s.left.Len == 0 {
		return nil
	}
	for _, col := range c.columns {
		if err := s.need(col); err != nil {
			return err
		}
	}
	passed, err := c.evaluator.Select(&s.left)
	if err != nil || len(passed) == s.left.Len {
		return err
	}
	s.spare = column.Resize(s.spare, len(passed))
	if s.all {
		copy(s.spare, passed)
	} else {
		kernel.Gather(s.spare, s.rows, passed)
	}
	s.rows, s.spare = s.spare, s.rows
	s.left.Len, s.all = len(passed), false
	clear(s.left.Cols)
	return nil
}

// emit pushes the first columns of the rows left, if there are any.
func (s *sieve) emit(worker, columns int, emit sink) error {
	if s.left.Len == 0 {
		return nil
	}
	for col := range columns {
		if err := s.need(col); err != nil {
			return err
		}
	}
	s.out = column.Batch{Cols: s.left.Cols[:columns], Len: s.left.Len}
	return emit(worker, &s.out)
}

type filterOp struct {
	input   operator
	workers perWorker[filterWorker]
}

type filterWorker struct {
	sieve
	conditions []*condition
}

func (n *Filter) compile() operator {
	op := &filterOp{input: n.Input.compile()}
	op.workers.create = func() *filterWorker { return &filterWorker{conditions: newConditions(n.Conditions)} }
	return op
}

func (op *filterOp) run(r *run, want ordering, emit sink) error {
	op.workers.reserve(r)
	return op.input.run(r, want, func(worker int, b *column.Batch) error {
		w := op.workers.of(worker)
		w.start(len(b.Cols), b.Len)
		copy(w.whole, b.Cols)
		for _, c := range w.conditions {
			if err := w.apply(c); err != nil {
				return err
			}
		}
		return w.emit(worker, len(b.Cols), emit)
	})
}
