package planner

import (
	"strings"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/expr"
)

// A view may hide rows from a reader who cannot read what it reads. An error quotes the value
// that caused it, so nothing of the reader's that can fail may run on such rows. Conditions on
// one input keep their order wherever they go, which is enough for a WHERE. But the inputs of
// joins are filtered ahead of the join, and are joined in any order. So the joins of such a
// view go behind a barrier: a limit that takes all rows, and is gone once joins are in order.

// fenced puts barriers over the outermost joins of n, and the filters on those.
func fenced(n node) node {
	below := n
	for f, ok := below.(*filter); ok; f, ok = below.(*filter) {
		below = f.input
	}
	if _, ok := below.(*join); ok {
		return &limit{input: n, span: allRows, barrier: true}
	}
	for _, input := range n.inputs() {
		*input = fenced(*input)
	}
	return n
}

// admits divides conditions into those that may be applied to the limit's input, and the rest.
func (n *limit) admits(conditions []expr.Expr) (below, above []expr.Expr) {
	return divideBy(conditions, func(e expr.Expr) bool { return n.barrier && movable(e) })
}

func dropBarriers(keepsJoined bool) func(*binder, *tree) {
	return func(b *binder, t *tree) {
		if b.veiled {
			t.root = unfenced(t.root, keepsJoined, false)
		}
	}
}

// unfenced takes out barriers. With keepsJoined it leaves those whose rows go on to a join, as joined says those of n do.
func unfenced(n node, keepsJoined, joined bool) node {
	switch n := n.(type) {
	case *limit:
		if n.barrier && !joined {
			return unfenced(n.input, keepsJoined, false)
		}
		joined = false
	case *join:
		joined = keepsJoined
	case *filter, *compute:
	default:
		joined = false
	}
	for _, input := range n.inputs() {
		*input = unfenced(*input, keepsJoined, joined)
	}
	return n
}

// ReadsOutside reports whether a query reads something that it does not name as a relation: a dictionary or a file.
func ReadsOutside(q *sql.Query) (found bool) {
	sql.Inspect(q, func(n sql.Node) bool {
		switch n := n.(type) {
		case *sql.Call:
			_, named := DictionaryNamed(n)
			found = found || named
		case *sql.TableFunction:
			found = found || isFileFunction(strings.ToLower(n.Name))
		}
		return !found
	})
	return found
}

// veiled returns e with no constant, since one may have come from a subquery or a dictionary.
func veiled(e expr.Expr) expr.Expr {
	unknown := func(e expr.Expr) expr.Expr { return &expr.Fail{Label: "?", Err: errNotPrecomputed, Of: e.Type()} }
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		switch e := e.(type) {
		case *expr.Const, *expr.Fail, *expr.In:
			return unknown(e)
		case *expr.Call:
			if e.Func.Lambda != nil { // its body has constants of its own
				return unknown(e)
			}
		}
		return e
	})
}
