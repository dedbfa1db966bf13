package planner

import (
	"slices"
	"strings"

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
	return expr.Contains(e, func(e expr.Expr) bool { _, ok := e.(*expr.Param); return ok })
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

// applyLambda binds a lambda's body over one value for each parameter.
func (k *block) applyLambda(lambda *sql.Lambda, syntax ...sql.Expr) (expr.Expr, error) {
	args, err := k.exprs(syntax)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		if args[i], err = k.reusable(arg, 1); err != nil {
			return nil, err
		}
		if sizeOf(args[i]) > maxCopiedAlias && !k.selfContained && !readsLambdaParam(arg) {
			args[i] = k.deferColumn("", arg.Type(), &deferred{values: []expr.Expr{args[i]}})
		}
	}
	body, err := k.lambdaBody(lambda, args)
	if err != nil {
		return nil, err
	}
	return body, k.spend(sizeOf(body) * copyCost)
}

// namedLambda finds a lambda that a WITH clause names, or returns nil.
func (k *block) namedLambda(name string) (*withAlias, *sql.Lambda) {
	for a := k.env.aliases; a != nil; a = a.previous {
		if lambda, ok := a.Expr.(*sql.Lambda); ok && !a.binding && strings.EqualFold(a.Name, name) {
			return a, lambda
		}
	}
	return nil, nil
}

// namedLambdaCall binds f(x) or arrayMap(f, a), where WITH names f. It returns nil for any other call.
func (k *block) namedLambdaCall(e *sql.Call) (expr.Expr, error) {
	if k.env.aliases == nil || len(e.Args) == 0 || hasAggregateClause(e) {
		return nil, nil
	}
	if alias, lambda := k.namedLambda(e.Name); alias != nil {
		if len(e.Args) != len(lambda.Params) {
			return nil, errorAt(e, sqlerr.UndefinedFunction, "lambda %s takes %d arguments", e.Name, len(lambda.Params))
		}
		return k.applyLambda(alias.unrepeatable(lambda), e.Args...)
	}
	if ref, ok := e.Args[0].(*sql.ColumnRef); ok && ref.Table == "" && !ref.Local {
		if alias, lambda := k.namedLambda(ref.Name); alias != nil {
			call := *e
			call.Args = append([]sql.Expr{alias.unrepeatable(lambda)}, e.Args[1:]...)
			return k.higherOrderCall(&call)
		}
	}
	return nil, nil
}

// namedBody is the syntax of a named lambda's body, from which the name is hidden.
type namedBody struct {
	sql.Expr
	alias *withAlias
}

// unrepeatable returns the alias's lambda in a form that cannot call itself.
func (a *withAlias) unrepeatable(lambda *sql.Lambda) *sql.Lambda {
	return &sql.Lambda{Pos: lambda.Pos, Params: lambda.Params, Body: &namedBody{lambda.Body, a}}
}

func (k *block) lambdaBody(lambda *sql.Lambda, values []expr.Expr) (expr.Expr, error) {
	defer func(before []local) { k.locals = before }(k.locals)
	for i, name := range lambda.Params {
		k.locals = append(k.locals, local{name, values[i]})
	}
	if named, ok := lambda.Body.(*namedBody); ok {
		named.alias.binding = true
		defer func() { named.alias.binding = false }()
		return k.expr(named.Expr)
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
		return expr.Contains(e, func(e expr.Expr) bool { return slices.Contains(params, e) })
	})
}
