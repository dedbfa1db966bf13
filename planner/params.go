package planner

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Under Describe, $n is a placeholder: a column with the id -n, of Unknown type
// until its first use settles one. Placeholders never leave the binder.

func isPlaceholder(e expr.Expr) bool {
	c, ok := e.(*expr.Column)
	return ok && c.Index < 0
}

func (b *binder) param(p *sql.Param) (expr.Expr, error) {
	b.singleUse = true
	switch {
	case p.Number >= 1 && p.Number <= math.MaxUint16 && b.ctx.Describe:
		for len(b.ctx.ParamTypes) < p.Number {
			b.ctx.ParamTypes = append(b.ctx.ParamTypes, nil)
		}
		return b.placeholder(p.Number), nil
	case p.Number >= 1 && p.Number <= len(b.ctx.Params):
		value := new(column.Vector)
		value.MakeConst(b.ctx.Params[p.Number-1], 0, 1)
		value.Type = value.Type.WithNullable(value.IsNull(0))
		return &expr.Const{Value: value}, nil
	}
	return nil, errorAt(p, sqlerr.UndefinedParameter, "there is no parameter $%d", p.Number)
}

func (b *binder) placeholder(number int) expr.Expr {
	t := b.ctx.ParamTypes[number-1]
	if t == nil {
		t = column.TypeUnknown
	}
	// Not nullable, since that can change the type of a result: a value is the usual case.
	return &expr.Column{Index: -number, Of: t.WithNullable(false)}
}

// refreshed returns e, with the type it has been given since if it is a placeholder.
func (b *binder) refreshed(e expr.Expr) expr.Expr {
	if c, ok := e.(*expr.Column); ok && isPlaceholder(c) {
		return b.placeholder(-c.Index)
	}
	return e
}

func isUnsettled(e expr.Expr) bool { return isPlaceholder(e) && e.Type().Kind == column.Unknown }

// infer gives e the type t if it is a parameter that has none yet.
func (b *binder) infer(e expr.Expr, t *column.Type) expr.Expr {
	if e = b.refreshed(e); isUnsettled(e) {
		b.ctx.ParamTypes[-e.(*expr.Column).Index-1] = t.WithNullable(false)
	}
	return b.refreshed(e)
}

// inferFromCall gives parameters the types that a function wants for them, so
// that the call is then bound just as it will be when they have values.
func (b *binder) inferFromCall(name string, args []expr.Expr) []expr.Expr {
	args = slices.Clone(args)
	described := make([]fn.Arg, len(args))
	for i, arg := range args {
		args[i] = b.refreshed(arg)
		described[i] = expr.ArgOf(args[i])
	}
	// A test for NULL says nothing about a type, as in "$1 IS NULL OR k = $1".
	if !slices.ContainsFunc(args, isPlaceholder) || name == "isNull" || name == "isNotNull" {
		return args
	}
	call, err := fn.Resolve(b.ctx.Env, name, described)
	if last := len(args) - 1; err != nil && isPlaceholder(args[last]) && args[last].Type().Class() == column.Strings {
		// A time zone comes last and must be constant. Any zone gives the same types on the wire.
		zone := textConst("UTC")
		described[last] = expr.ArgOf(zone)
		if call, err = fn.Resolve(b.ctx.Env, name, described); err == nil {
			b.infer(args[last], column.TypeString)
			args[last] = zone
		}
	}
	if err == nil {
		for i, arg := range args {
			wanted := call.Args[i]
			if wanted.Kind == column.VarChar { // PostgreSQL has no operator on varchar, and uses text's
				wanted = column.TypeString
			}
			args[i] = b.infer(arg, unrestricted(wanted))
		}
	}
	return args
}

// unrestricted returns t without the length, scale or range that would change a
// parameter on its way in. In "price > $1", 1.005 must not be rounded to cents.
func unrestricted(t *column.Type) *column.Type {
	switch t.Kind {
	case column.Decimal:
		return column.TypeNumeric
	case column.VarChar, column.Char:
		return &column.Type{Kind: t.Kind}
	case column.Array:
		if t.Flavor == 0 {
			return column.ArrayOf(unrestricted(t.Elem).WithNullable(true))
		}
	case column.Time:
		return column.TypeTime
	case column.Date:
		return column.TypeDate
	case column.Instant, column.Timestamp:
		return &column.Type{Kind: t.Kind, Scale: max(t.Scale, 6), Zone: t.Zone, Rounds: t.Rounds}
	}
	return t
}
