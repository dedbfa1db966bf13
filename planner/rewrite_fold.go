package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// foldConstants simplifies what the binder, which computes only wholly constant
// expressions, has left: AND, OR and CASE with some constant parts.
func foldConstants(_ *binder, n node) node {
	switch n := n.(type) {
	case *filter:
		conditions := foldConditions(n.conditions)
		if slices.ContainsFunc(conditions, expr.IsConst) {
			return &limit{input: n.input}
		}
		return filtered(n.input, conditions)
	case *join:
		n.conditions = foldConditions(n.conditions)
	case *compute:
		foldDefinitions(n.definitions)
	case *aggregate:
		foldDefinitions(n.keys)
		for _, call := range n.calls {
			for i, arg := range call.args {
				call.args[i] = expr.Fold(arg)
			}
		}
	}
	return n
}

func foldDefinitions(definitions []definition) {
	for i, d := range definitions {
		definitions[i].value = expr.Fold(d.value)
	}
}

// foldConditions drops those that are true, so a constant that remains is false or NULL.
func foldConditions(conditions []expr.Expr) []expr.Expr {
	var folded []expr.Expr
	for _, condition := range conditions {
		folded = appendConjuncts(folded, expr.Fold(condition))
	}
	return slices.DeleteFunc(folded, isTrue)
}
