package planner

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// This file binds ClickHouse's functions that stand for IN, and those that take the name of a type.

func (k *block) inCall(e *sql.Call) (expr.Expr, error) {
	if len(e.Args) != 2 {
		return nil, wrongArguments(e, "(value, set)")
	}
	name := strings.ToLower(e.Name)
	in := &sql.In{Pos: e.Pos, Expr: e.Args[0], Not: strings.Contains(name, "not")}
	call := func(name string, args ...sql.Expr) sql.Expr { return &sql.Call{Pos: e.Pos, Name: name, Args: args} }
	switch set := e.Args[1].(type) {
	case *sql.Subquery:
		in.Query = set.Query
	case *sql.Row:
		in.List = set.Items
	default:
		in.List, in.Bare = e.Args[1:], true
	}
	if !strings.Contains(name, "null") {
		return k.in(in)
	}
	if list, ok := e.Args[1].(*sql.Array); ok && list.Query == nil {
		in.List = list.Items
	} else if _, isLiteral := e.Args[1].(*sql.Literal); in.Query != nil || in.Bare && !isLiteral {
		return nil, sqlerr.Unsupported("%s with a set that is not written out", e.Name)
	}
	// NULL is a value like any other here.
	matches := make([]expr.Expr, len(in.List))
	for i, item := range in.List {
		var err error
		if matches[i], err = k.expr(call("isNotDistinctFrom", in.Expr, item)); err != nil {
			return nil, err
		}
	}
	found := logic(true, append(matches, boolConst(false)))
	if in.Not {
		return k.apply(e, "not", found)
	}
	return found, nil
}

// namedType returns the type that a constant string names.
func (k *block) namedType(e sql.Expr) (*column.Type, error) {
	bound, err := k.expr(e)
	if err != nil {
		return nil, err
	}
	c, ok := bound.(*expr.Const)
	if !ok || isNullConst(c) || !c.Type().IsText() && c.Type().Kind != column.Unknown {
		return nil, errorAt(e, sqlerr.InvalidParameterValue, "the name of a type must be a constant string")
	}
	name, err := sql.ParseType(c.Value.Str(0), sql.ClickHouse)
	var t *column.Type
	if err == nil {
		t, err = ResolveType(name)
	}
	if err != nil { // whose position is within the string
		return nil, errorAt(e, sqlerr.From(err).Code, "%s", sqlerr.From(err).Message)
	}
	return t, nil
}

func (k *block) defaultOfTypeCall(e *sql.Call) (expr.Expr, error) {
	if len(e.Args) != 1 {
		return nil, wrongArguments(e, "('type')")
	}
	t, err := k.namedType(e.Args[0])
	if err != nil {
		return nil, err
	}
	return &expr.Const{Value: column.DefaultValue(t)}, nil
}

// conversionCall binds reinterpret, and accurateCast with its variants.
func (k *block) conversionCall(e *sql.Call) (expr.Expr, error) {
	name := strings.ToLower(e.Name)
	orDefault := name == "accuratecastordefault"
	if len(e.Args) != 2 && (len(e.Args) != 3 || !orDefault) {
		return nil, wrongArguments(e, "(value, 'type')")
	}
	to, err := k.namedType(e.Args[1])
	if err != nil {
		return nil, err
	}
	value, err := k.expr(e.Args[0])
	if err != nil {
		return nil, err
	}
	var call *fn.Call
	if name == "reinterpret" {
		call, err = fn.Reinterpret(k.ctx.Env, fn.Arg{Type: value.Type()}, to)
	} else {
		call, err = fn.AccurateCast(k.ctx.Env, value.Type(), to, name != "accuratecast")
	}
	if err != nil {
		return nil, err
	}
	args, err := k.castAll([]expr.Expr{value}, call.Args)
	if err != nil {
		return nil, err
	}
	call.Result = call.Result.WithNullable(call.Result.Nullable || to.Nullable)
	converted := k.applied(e, &expr.Call{Func: call, Args: args})
	if !orDefault {
		return converted, nil
	}
	var fallback expr.Expr = &expr.Const{Value: column.DefaultValue(to)}
	if len(e.Args) == 3 {
		if fallback, err = k.expr(e.Args[2]); err == nil {
			fallback, err = k.cast(fallback, to, fn.Explicit)
		}
		if err != nil {
			return nil, err
		}
	}
	return k.coalesce(converted, fallback)
}
