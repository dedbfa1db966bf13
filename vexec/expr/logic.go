package expr

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// guard evaluates a term or branch that only some rows reach. Gathering those
// rows costs more than most kernels do, so it first tries all the rows, and
// gathers only if that fails or the work is costly.
type guard struct {
	node
	expr   Expr
	costly bool
	// failed stays set, which keeps nested guards from each trying twice.
	failed bool

	cols     []int
	gathered column.Batch
	out      column.Vector
	subset
}

func (c compiler) guards(es ...Expr) []guard {
	guards := make([]guard, len(es))
	for i, e := range es {
		guards[i] = guard{node: c.compile(e), expr: e, costly: Contains(e, isCostly)}
	}
	return guards
}

func isCostly(e Expr) bool {
	call, ok := e.(*Call)
	if !ok || !needsEntries(e) {
		return false
	}
	isString := func(e Expr) bool { return e.Type().Class() == column.Strings }
	return call.Func.Costly || isString(call) || slices.ContainsFunc(call.Args, isString)
}

// evalFor returns a vector as long as b that is right for the rows flagged in
// reached, of which there are count, at least one.
func (g *guard) evalFor(b *column.Batch, reached []uint32, count int) (*column.Vector, error) {
	if count == b.Len {
		return g.eval(b)
	}
	if !g.failed && (!g.costly || count > b.Len/2) {
		if v, err := g.eval(b); err == nil {
			return v, nil
		}
		g.failed = true
	}
	if g.gathered.Cols == nil {
		g.cols, g.gathered.Cols = Columns(g.expr), make([]*column.Vector, len(b.Cols))
		for _, col := range g.cols {
			g.gathered.Cols[col] = new(column.Vector)
		}
	}
	rows := g.pick(reached)
	for _, col := range g.cols {
		g.gathered.Cols[col].Gather(b.Cols[col], rows)
	}
	g.gathered.Len = count
	v, err := g.eval(&g.gathered)
	if err != nil {
		return nil, err
	}
	g.spread(&g.out, v, reached)
	return &g.out, nil
}

type logicNode struct {
	or       bool
	terms    []guard
	truth    truth
	inverted []uint32
	out      column.Vector
}

func (n *logicNode) eval(b *column.Batch) (*column.Vector, error) { return n.combine(b, false) }

// combine evaluates the terms. A filter, to which NULL is as good as false,
// sets nullDecides.
func (n *logicNode) combine(b *column.Batch, nullDecides bool) (*column.Vector, error) {
	undecided, count := filled(n.out.MakeBools(b.Len), b.Len, 1), b.Len
	for i := 0; i < len(n.terms) && count > 0; i++ {
		v, err := n.terms[i].evalFor(b, undecided, count)
		if err != nil {
			return nil, err
		}
		passes := n.truth.of(v, !n.or && !nullDecides)
		if n.or {
			n.inverted = column.Resize(n.inverted, b.Len)
			invert(n.inverted, passes)
			passes = n.inverted
		}
		kernel.And(undecided, undecided, passes)
		if !nullDecides {
			n.out.AddNulls(v.Nulls)
		}
		if i+1 < len(n.terms) {
			count = int(kernel.Sum32(undecided))
		}
	}
	for i, null := range n.out.Nulls {
		n.out.Nulls[i] = flag(null)&undecided[i] != 0
	}
	if n.or {
		invert(undecided, undecided)
	}
	return &n.out, nil
}
