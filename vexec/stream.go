package vexec

import (
	"errors"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The operators in this file hold no rows: each batch passes straight through.

type projectOp struct {
	*Project
	input   operator
	workers perWorker[projectWorker]
}

type projectWorker struct {
	*projection
	// rows is the most to compute at once, which shrinks when their results do not fit in memory.
	rows  int
	piece column.Batch
}

func (n *Project) compile() operator {
	op := &projectOp{Project: n, input: n.Input.compile()}
	op.workers.create = func() *projectWorker {
		return &projectWorker{projection: newProjection(n.Exprs), rows: column.BlockRows}
	}
	return op
}

func (op *projectOp) run(r *run, want ordering, emit sink) error {
	op.workers.reserve(r)
	return op.input.run(r, want, func(worker int, b *column.Batch) error {
		w := op.workers.of(worker)
		for lo := 0; lo < b.Len; {
			in := b
			if b.Len > w.rows {
				in = &w.piece
				in.Borrow(b, lo, min(b.Len, lo+w.rows))
			}
			out, err := w.during(r).eval(in)
			if err == nil {
				lo, err = lo+in.Len, emit(worker, out)
			} else if in.Len > 1 && sqlerr.From(err).Code == sqlerr.OutOfMemory {
				w.rows, err = max(1, in.Len/16), nil
			}
			if err == nil && in != b {
				err = r.proceed()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

type unionOp []operator

func (n *Union) compile() operator {
	var op unionOp
	for _, input := range n.Inputs {
		op = append(op, input.compile())
	}
	return op
}

func (op unionOp) run(r *run, want ordering, emit sink) error {
	for _, input := range op {
		if err := input.run(r, want, emit); err != nil {
			return err
		}
	}
	return nil
}

type limitOp struct {
	*Limit
	input operator
	view  column.Batch
	// enough is this operator's own error, so that nested limits tell theirs apart.
	enough error
}

func (n *Limit) compile() operator {
	return &limitOp{Limit: n, input: n.Input.compile(), enough: errors.New("limit reached")}
}

func (op *limitOp) run(r *run, _ ordering, emit sink) error {
	skip, left := op.Offset, op.Limit.Limit
	if left == 0 {
		return nil
	}
	var mu sync.Mutex
	err := op.input.run(r, storedOrder, func(worker int, b *column.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		lo := min(skip, int64(b.Len))
		skip -= lo
		n := int64(b.Len) - lo
		if left != NoLimit {
			n = min(n, left)
			left -= n
		}
		if n > 0 {
			op.view.Borrow(b, int(lo), int(lo+n))
			if err := emit(worker, &op.view); err != nil {
				return err
			}
		}
		if left == 0 {
			return op.enough
		}
		return nil
	})
	if err == op.enough {
		return nil
	}
	return err
}
