package planner

import "github.com/pgch/pgch/vexec/expr"

// unifyValues casts expressions to a common type in which each prints as it did before.
func (b *binder) unifyValues(exprs []expr.Expr) ([]expr.Expr, error) {
	exprs, err := b.keepScales(exprs)
	if err != nil {
		return nil, err
	}
	return b.unify(exprs)
}

func (b *binder) keepScales(exprs []expr.Expr) ([]expr.Expr, error) { return exprs, nil }
