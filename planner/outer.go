package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// enclosing is a query as a subquery or a LATERAL item inside it sees it.
type enclosing struct {
	*block
	parent *enclosing
	// values are those that have been referred to, each once.
	values []*outerValue
}

// outerValue is a value of an enclosing query. To the plan that holds it, it is
// neither a column nor a constant. Decorrelation replaces it by a column.
type outerValue struct {
	owner *enclosing
	value expr.Expr
}

func (v *outerValue) Type() *column.Type { return v.value.Type() }

// refer returns what stands, inside the subquery, for an expression of the enclosing query.
func (o *enclosing) refer(e expr.Expr) expr.Expr {
	volatile := expr.IsVolatile(e)
	if !readsColumns(e) && !volatile {
		return e
	}
	if i := slices.IndexFunc(o.values, func(v *outerValue) bool { return expr.Equal(v.value, e) }); i >= 0 && !volatile {
		return o.values[i]
	}
	v := &outerValue{o, e}
	o.values = append(o.values, v)
	return v
}

// binding gives an outer value in a join's right side a column of its left.
type binding struct {
	outer  *outerValue
	column *expr.Column
}

func isOuterValue(e expr.Expr) bool {
	_, ok := e.(*outerValue)
	return ok
}

// substitute replaces the outer values of e for which valueOf does not return nil.
func substitute(e expr.Expr, valueOf func(*outerValue) expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if v, ok := e.(*outerValue); ok {
			if value := valueOf(v); value != nil {
				return value
			}
		}
		return e
	})
}

// needs is what a plan takes from the plan around it.
type needs struct {
	values  map[*outerValue]bool
	buffers map[int]bool
}

// none reports whether the plan can run alone.
func (s needs) none() bool { return len(s.values)+len(s.buffers) == 0 }

func (s needs) addValues(exprs ...expr.Expr) {
	for _, e := range exprs {
		expr.Walk(e, func(e expr.Expr) bool {
			if v, ok := e.(*outerValue); ok {
				s.values[v] = true
			}
			return true
		})
	}
}

func needsOf(root node) needs {
	s := needs{map[*outerValue]bool{}, map[int]bool{}}
	transform(root, func(n node) node {
		for _, place := range expressionsOf(n) {
			s.addValues(*place)
		}
		switch n := n.(type) {
		case *scan:
			if from, ok := n.from.(vexec.Buffered); ok {
				s.buffers[from.ID] = true
			}
		case *join:
			for _, b := range n.bindings {
				delete(s.values, b.outer)
			}
		case *share:
			delete(s.buffers, n.id)
		case *recursion:
			delete(s.buffers, n.id)
		}
		return n
	})
	return s
}
