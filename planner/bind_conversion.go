package planner

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// namedType returns the type that a constant string names.
func (k *block) namedType(e sql.Expr) (*column.Type, error) {
	bound, err := k.expr(e)
	if err != nil {
		return nil, err
	}
	c, ok := bound.(*expr.Const)
	if !ok || expr.IsNull(c) || !c.Type().IsText() && c.Type().Kind != column.Unknown {
		return nil, errorAt(e, sqlerr.InvalidParameterValue, "the name of a type must be a constant string")
	}
	t, err := TypeNamed(c.Value.Str(0))
	return t, at(e, err)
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
		call, err = fn.Reinterpret(k.ctx.Env, expr.ArgOf(value), to)
	} else {
		call, err = fn.AccurateCast(k.ctx.Env, expr.ArgOf(value), to, name != "accuratecast")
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
