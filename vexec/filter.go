package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/expr"
)

// condition is a filter with the columns that it reads.
type condition struct {
	evaluator *expr.Evaluator
	columns   []int
	// light means that it only compares, which cannot fail and takes less time than gathering rows does.
	light bool
	used  bool
}

func isLight(e expr.Expr) bool {
	switch e := e.(type) {
	case *expr.Column:
		return e.Of.Class() == column.Ints || e.Of.IsText()
	case *expr.Const:
		return true
	case *expr.Logic:
		return !slices.ContainsFunc(e.Terms, func(term expr.Expr) bool { return !isLight(term) })
	case *expr.Call:
		if e.Func.Relation == 0 {
			return false
		}
		_, ofColumn := e.Args[0].(*expr.Column)
		_, withConstant := e.Args[1].(*expr.Const)
		return ofColumn && withConstant && isLight(e.Args[0])
	}
	return false
}

func newCondition(e expr.Expr) *condition {
	return &condition{evaluator: expr.NewEvaluator(e), columns: expr.Columns(e), light: isLight(e)}
}

func newConditions(exprs []expr.Expr) []*condition {
	conditions := make([]*condition, len(exprs))
	for i, e := range exprs {
		conditions[i] = newCondition(e)
	}
	return conditions
}

func (r *run) enlistAll(conditions []*condition) {
	for _, c := range conditions {
		r.enlist(c.evaluator)
	}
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
	// mask, unless nil, flags those of the rows left that light conditions have passed.
	mask, ownMask, masked []uint32
	out                   column.Batch
}

func (s *sieve) start(columns, rows int) {
	if len(s.whole) != columns {
		s.whole, s.left.Cols = make([]*column.Vector, columns), make([]*column.Vector, columns)
		s.narrowed = make([]column.Vector, columns)
	}
	clear(s.whole)
	clear(s.left.Cols)
	s.left.Len, s.all, s.mask = rows, true, nil
}

func (s *sieve) fetchOnce(col int) (err error) {
	if s.whole[col] == nil {
		s.whole[col], err = s.fetch(col)
	}
	return err
}

func (s *sieve) need(col int) error {
	if s.left.Cols[col] != nil {
		return nil
	}
	if err := s.fetchOnce(col); err != nil {
		return err
	}
	s.left.Cols[col] = s.whole[col]
	if !s.all {
		s.narrowed[col].Gather(s.whole[col], s.rows)
		s.left.Cols[col] = &s.narrowed[col]
	}
	return nil
}

// minMaskedShare is the inverse of the share of rows below which gathering them beats testing all.
const minMaskedShare = 8

// apply keeps the rows for which c is true.
func (s *sieve) apply(c *condition) error {
	if s.mask != nil && (!c.light || minMaskedShare*int(kernel.Sum32(s.mask)) < s.left.Len || !s.comparesCodes(c)) {
		s.narrow()
	}
	if s.left.Len == 0 {
		return nil
	}
	for _, col := range c.columns {
		if err := s.need(col); err != nil {
			return err
		}
	}
	if !c.used { // Select spares a scan of one block the memory for flags.
		if c.used = true; s.mask == nil {
			passed, err := c.evaluator.Select(&s.left)
			if err == nil {
				s.retain(passed)
			}
			return err
		}
	}
	flags, err := c.evaluator.Flags(&s.left)
	if err == nil && s.mask != nil {
		s.ownMask = column.Resize(s.ownMask, len(flags))
		kernel.And(s.ownMask, s.mask, flags)
		flags = s.ownMask
	}
	s.mask = flags
	return err
}

// comparesCodes reports whether the strings that c reads have sorted dictionaries. It leaves an error for need to meet again.
func (s *sieve) comparesCodes(c *condition) bool {
	for _, col := range c.columns {
		if s.fetchOnce(col) != nil {
			return false
		}
		if v := s.whole[col]; v.Type.Class() == column.Strings && (v.Shape != column.Dict || !v.Dict.Sorted()) {
			return false
		}
	}
	return true
}

// narrow drops the rows that the mask does not flag.
func (s *sieve) narrow() {
	if s.mask != nil {
		s.masked = column.Resize(s.masked, len(s.mask))
		s.retain(kernel.Select(s.masked, s.mask))
		s.mask = nil
	}
}

// retain keeps some of the rows left.
func (s *sieve) retain(passed []uint32) {
	if len(passed) == s.left.Len {
		return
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
}

// emit pushes the first columns of the rows left, if there are any.
func (s *sieve) emit(worker, columns int, emit sink) error {
	if s.narrow(); s.left.Len == 0 {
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
	*Filter
	input   operator
	workers perWorker[filterWorker]
}

type filterWorker struct {
	sieve
	conditions []*condition
}

func (n *Filter) compile() operator {
	op := &filterOp{Filter: n, input: n.Input.compile()}
	op.workers.create = func() *filterWorker { return &filterWorker{conditions: newConditions(n.Conditions)} }
	return op
}

func (op *filterOp) run(r *run, want ordering, emit sink) error {
	op.workers.reserve(r)
	return op.input.run(r, want, func(worker int, b *column.Batch) error {
		w := op.workers.of(worker)
		w.start(len(b.Cols), b.Len)
		copy(w.whole, b.Cols)
		r.enlistAll(w.conditions)
		for _, c := range w.conditions {
			if err := w.apply(c); err != nil {
				return err
			}
		}
		return w.emit(worker, len(b.Cols), emit)
	})
}
