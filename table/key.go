package table

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// key is expressions to sort or partition by, in canonical form.
type key struct {
	exprs   []expr.Expr
	columns []int // those that exprs read
}

func newKey(exprs []expr.Expr) key {
	var k key
	for _, e := range exprs {
		if canonical := fn.Canonical(e.Type()); canonical != nil {
			e = &expr.Call{Func: canonical, Args: []expr.Expr{e}}
		}
		k.exprs = append(k.exprs, e)
		expr.Walk(e, func(e expr.Expr) bool {
			if c, ok := e.(*expr.Column); ok && !slices.Contains(k.columns, c.Index) {
				k.columns = append(k.columns, c.Index)
			}
			return true
		})
	}
	return k
}

func (k key) types() []*column.Type {
	types := make([]*column.Type, len(k.exprs))
	for i, e := range k.exprs {
		types[i] = e.Type()
	}
	return types
}

// keyEvaluator computes a key. Its result is valid until the next call.
type keyEvaluator struct {
	exprs      []expr.Expr
	evaluators []*expr.Evaluator
	values     []*column.Vector
}

func (k key) evaluator() *keyEvaluator {
	return &keyEvaluator{k.exprs, make([]*expr.Evaluator, len(k.exprs)), make([]*column.Vector, len(k.exprs))}
}

func (k *keyEvaluator) eval(b *column.Batch) (_ []*column.Vector, err error) {
	for i, e := range k.exprs {
		if c, ok := e.(*expr.Column); ok {
			k.values[i] = b.Cols[c.Index]
			continue
		}
		if k.evaluators[i] == nil {
			k.evaluators[i] = expr.NewEvaluator(e)
		}
		if k.values[i], err = k.evaluators[i].Eval(b); err != nil {
			return nil, err
		}
	}
	return k.values, nil
}

// sortRows returns the stable order of parts: ascending, with NULLs last.
func sortRows(values []*column.Vector, rows int) []uint32 {
	keys := make([]order.Key, len(values))
	for i, v := range values {
		keys[i].Vector = v
	}
	return order.Sort(keys, rows)
}

// compareKeys orders row i of a against row j of b as sortRows does.
func compareKeys(a []*column.Vector, i int, b []*column.Vector, j int) int {
	for k := range a {
		switch aNull, bNull := a[k].IsNull(i), b[k].IsNull(j); {
		case aNull && bNull:
		case aNull:
			return 1
		case bNull:
			return -1
		default:
			if c := column.CompareRows(a[k], i, b[k], j); c != 0 {
				return c
			}
		}
	}
	return 0
}
