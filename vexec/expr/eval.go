package expr

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

// Evaluator computes one expression for batch after batch, reusing its memory.
type Evaluator struct {
	root   node
	of     *column.Type
	truth  truth
	rows   []uint32
	used   bool
	ctx    *context.Context // nil unless the expression swells
	sweeps *Sweeps
}

// node is a compiled expression. Its result is valid until its next eval.
type node interface {
	eval(b *column.Batch) (*column.Vector, error)
}

// NewEvaluator compiles e.
func NewEvaluator(e Expr) *Evaluator {
	ev := &Evaluator{of: e.Type()}
	if Contains(e, swells) {
		ctx := context.Background()
		ev.ctx = &ctx
	}
	ev.root = compiler{dictionaries: true, ctx: ev.ctx, sweeps: &ev.sweeps}.compile(e)
	return ev
}

// Eval returns the expression's value for each row of b. The result is valid
// until the next call and may be one of b's vectors. Only the columns that the
// expression names are touched.
func (ev *Evaluator) Eval(b *column.Batch) (*column.Vector, error) {
	if b.Len == 0 { // kernels count on at least one row
		return &column.Vector{Type: ev.of}, nil
	}
	return ev.root.eval(b)
}

// Select returns the rows of b for which a boolean expression is true,
// ascending. They are valid until the next call.
func (ev *Evaluator) Select(b *column.Batch) ([]uint32, error) {
	if b.Len == 0 {
		return nil, nil
	}
	comparison, _ := ev.root.(*callNode)
	if ev.used || comparison == nil || comparison.call.Relate == nil {
		return ev.selectRows(b)
	}
	// The first block of a lookup by key is its last, and clearing new memory
	// for it would take longer than the comparison. So the memory is borrowed.
	loan := selectionLoans.Get().(*selectionLoan)
	ev.used, ev.rows, comparison.out = true, loan.rows[:], column.Vector{Codes: loan.flags[:0]}
	rows, err := ev.selectRows(b)
	ev.rows, comparison.out = slices.Clone(rows), column.Vector{}
	selectionLoans.Put(loan)
	return ev.rows, err
}

type selectionLoan struct{ flags, rows [column.BlockRows]uint32 }

var selectionLoans = sync.Pool{New: func() any { return new(selectionLoan) }}

func (ev *Evaluator) selectRows(b *column.Batch) ([]uint32, error) {
	flags, err := ev.Flags(b)
	if err != nil {
		return nil, err
	}
	ev.rows = column.Resize(ev.rows, b.Len)
	return kernel.Select(ev.rows, flags), nil
}

// Flags is Select as a flag for each row of b, which has some. They may be one of b's vectors' codes.
func (ev *Evaluator) Flags(b *column.Batch) ([]uint32, error) {
	var v *column.Vector
	var err error
	if and, ok := ev.root.(*logicNode); ok && !and.or {
		v, err = and.combine(b, true)
	} else {
		v, err = ev.root.eval(b)
	}
	if err != nil {
		return nil, err
	}
	return ev.truth.of(v, false), nil
}

type compiler struct {
	// dictionaries is false under a dictNode, whose subtree needs no other.
	dictionaries bool
	// ctx is what a pacedNode heeds. It is nil where none is needed.
	ctx *context.Context
	// sweeps is where the evaluator keeps those that it shares.
	sweeps **Sweeps
}

func (c compiler) compile(e Expr) node {
	switch e := e.(type) {
	case *Column:
		return columnNode(e.Index)
	case *Const:
		return newConstNode(e.Value)
	case *Fail:
		return failNode{e.Err}
	}
	if c.dictionaries {
		if source := soleColumn(e, column.Strings); source != nil {
			return c.newDictNode(e, source)
		}
		if source := soleColumnOfNumerics(e); source != nil {
			return &memoNode{dictNode: c.newDictNode(e, source)}
		}
	}
	if c.ctx != nil && e.Type().Class() != column.Strings && Contains(e, swells) {
		return c.newPacedNode(e)
	}
	switch e := e.(type) {
	case *Call:
		n := &callNode{call: e.Func, kernel: e.Func.NewKernel(), args: make([]*column.Vector, len(e.Args))}
		if isCostly(e) && !varies(e) {
			n.kernel = fn.OncePerValue(n.kernel)
		}
		for _, arg := range e.Args {
			n.operands = append(n.operands, c.compile(arg))
		}
		return n
	case *Logic:
		return &logicNode{or: e.Or, terms: c.guards(e.Terms...)}
	case *Case:
		return c.withOverlay(e, c.newCaseNode(e))
	case *Coalesce:
		return &coalesceNode{caseNode{of: e.Of, then: c.guards(e.Args...)}}
	case *In:
		return newInNode(c.compile(e.Value), e.Set)
	}
	return failNode{fmt.Errorf("expr: cannot evaluate %T", e)}
}

type columnNode int

func (n columnNode) eval(b *column.Batch) (*column.Vector, error) { return b.Cols[n], nil }

type failNode struct{ err error }

func (n failNode) eval(*column.Batch) (*column.Vector, error) { return nil, n.err }

type constNode struct {
	out   column.Vector
	nulls []bool // all true, and empty unless the constant is NULL
}

func newConstNode(v *column.Vector) *constNode {
	n := new(constNode)
	n.out.MakeConst(v, 0, 1)
	n.nulls = n.out.Nulls
	return n
}

func (n *constNode) eval(b *column.Batch) (*column.Vector, error) {
	n.out.Len = b.Len
	if len(n.nulls) > 0 {
		for len(n.nulls) < b.Len {
			n.nulls = append(n.nulls, true)
		}
		n.out.Nulls = n.nulls[:b.Len]
	}
	return &n.out, nil
}

// callNode runs a kernel, and deals with constants and NULLs on its behalf.
type callNode struct {
	call     *fn.Call
	kernel   fn.Kernel
	operands []node
	args     []*column.Vector
	out      column.Vector
	partial  *partialCall
}

// partialCall is the memory for running a kernel on some of the rows.
type partialCall struct {
	args    column.Batch
	out     column.Vector
	present []uint32
	subset
}

func (n *callNode) eval(b *column.Batch) (*column.Vector, error) {
	uniform := b.Len > 1 && n.call.Stability != fn.Volatile
	masked := false
	for i, operand := range n.operands {
		v, err := operand.eval(b)
		if err != nil {
			return nil, err
		}
		n.args[i] = v
		uniform = uniform && v.Shape == column.Const
		masked = masked || len(v.Nulls) > 0
	}
	var err error
	if uniform && !(masked && n.call.HandlesNulls) {
		err = n.runOnce(b.Len)
	} else {
		err = n.kernel(&n.out, n.args, b.Len)
	}
	if masked && !n.call.HandlesNulls {
		if err != nil {
			err = n.runWithoutNulls(b.Len)
		}
		if err == nil {
			for _, arg := range n.args {
				n.out.AddNulls(arg.Nulls)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	n.out.Type = n.call.Result
	return &n.out, nil
}

func (n *callNode) scratch() *partialCall {
	if n.partial == nil {
		n.partial = new(partialCall)
	}
	return n.partial
}

// runOnce computes one row of constant arguments and repeats it.
func (n *callNode) runOnce(rows int) error {
	p := n.scratch()
	p.args.Borrow(&column.Batch{Cols: n.args}, 0, 1)
	for _, arg := range p.args.Cols {
		arg.Nulls = nil
	}
	if err := n.kernel(&p.out, p.args.Cols, 1); err != nil {
		return err
	}
	n.out.MakeConst(&p.out, 0, rows)
	return nil
}

// runWithoutNulls tells an error in a row that counts from one caused by
// whatever lies under a NULL.
func (n *callNode) runWithoutNulls(rows int) error {
	p := n.scratch()
	p.present = filled(p.present, rows, 1)
	for _, arg := range n.args {
		for i, null := range arg.Nulls {
			p.present[i] &^= flag(null)
		}
	}
	kept := p.pick(p.present)
	if len(kept) == 0 {
		n.out.MakeZeros(n.call.Result, rows)
		return nil
	}
	p.args.Gather(&column.Batch{Cols: n.args}, kept)
	if err := n.kernel(&p.out, p.args.Cols, len(kept)); err != nil {
		return err
	}
	p.spread(&n.out, &p.out, p.present)
	return nil
}
