package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// local is a parameter of a lambda.
type local struct {
	name  string
	value expr.Expr
}

// local returns nil if no enclosing lambda has such a parameter.
func (k *block) local(name string) expr.Expr {
	for _, l := range slices.Backward(k.locals) {
		if l.name == name {
			return l.value
		}
	}
	return nil
}

func readsLambdaParam(e expr.Expr) bool {
	return contains(e, func(e expr.Expr) bool { _, ok := e.(*expr.Param); return ok })
}

// higherOrderCall binds a call whose first argument is a lambda.
func (k *block) higherOrderCall(e *sql.Call) (expr.Expr, error) {
	lambda := e.Args[0].(*sql.Lambda)
	args, err := k.exprs(e.Args[1:])
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		args[i] = k.refreshed(arg)
	}
	params, err := expr.LambdaParams(e.Name, lambda.Params, args)
	if err != nil {
		return nil, err
	}
	values := make([]expr.Expr, len(params))
	for i, param := range params {
		values[i] = param
	}
	columns := len(k.columns)
	body, err := k.lambdaBody(lambda, values)
	if err != nil {
		return nil, err
	}
	if len(k.columns) > columns && k.setsAside(values) {
		return nil, sqlerr.Unsupported("a lambda's parameter in an aggregate, window or set-returning function, or in a subquery").At(lambda.Position())
	}
	call, err := expr.ApplyLambda(k.ctx.Env, e.Name, params, body, args...)
	if err != nil {
		return nil, err
	}
	return k.applied(e, call), nil
}

func (k *block) lambdaBody(lambda *sql.Lambda, values []expr.Expr) (expr.Expr, error) {
	defer func(before []local) { k.locals = before }(k.locals)
	for i, name := range lambda.Params {
		k.locals = append(k.locals, local{name, values[i]})
	}
	return k.expr(lambda.Body)
}

// setsAside reports whether something that is computed ahead of the expression
// being bound reads one of params, which have no value there.
func (k *block) setsAside(params []expr.Expr) bool {
	var aside []expr.Expr
	for _, d := range k.deferred {
		aside = append(aside, d.values...)
	}
	for _, call := range k.aggregates {
		aside = append(aside, call.args...)
	}
	for _, set := range k.sets {
		aside = append(aside, set.args...)
	}
	for _, w := range k.windows {
		for _, place := range w.expressions() {
			aside = append(aside, *place)
		}
	}
	k.spent += len(aside)
	return slices.ContainsFunc(aside, func(e expr.Expr) bool {
		return contains(e, func(e expr.Expr) bool { return slices.Contains(params, e) })
	})
}
