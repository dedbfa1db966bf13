// Package exprtest builds expressions from text, for the tests of packages that
// lie below the planner. It knows only columns, literals, calls, lambdas, casts,
// AND, OR, searched CASE and IN lists.
package exprtest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Binder binds expressions over the columns of Batch, which are named a, b, c and so on.
type Binder struct {
	Env   fn.Env
	Batch column.Batch
	// Spill turns each cast of a literal into a new column of one row, so that
	// functions cannot treat it as a constant. ClickHouse's intervals are spared,
	// because the type of a sum depends on their value.
	Spill bool

	params []*expr.Param
}

// Bind parses and binds text.
func (b *Binder) Bind(text string) (e expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	return b.bind(must(sql.ParseExpr(text, sql.Postgres))), nil
}

func must[T any](x T, err error) T {
	if err != nil {
		sqlerr.Raise(err)
	}
	return x
}

func (b *Binder) bind(node sql.Expr) expr.Expr {
	switch n := node.(type) {
	case nil:
		return &expr.Const{Value: column.ConstNull(column.TypeUnknown)}
	case *sql.ColumnRef:
		for _, param := range slices.Backward(b.params) {
			if param.Name == n.Name {
				return param
			}
		}
		return b.column(int(n.Name[0] - 'a'))
	case *sql.Literal:
		return b.literal(n)
	case *sql.Operator:
		return must(expr.Apply(&b.Env, n.Name, b.each(n.Args)...))
	case *sql.Call:
		if n.Name == "coalesce" {
			args := b.unify(b.each(n.Args))
			return &expr.Coalesce{Args: args, Of: args[0].Type().WithNullable(true)}
		}
		if len(n.Args) > 0 {
			if lambda, ok := n.Args[0].(*sql.Lambda); ok {
				return b.higherOrder(n.Name, lambda, b.each(n.Args[1:]))
			}
		}
		return must(expr.Apply(&b.Env, n.Name, b.each(n.Args)...))
	case *sql.Row:
		return must(expr.Apply(&b.Env, "row", b.each(n.Items)...))
	case *sql.Array:
		if n.Bare {
			return must(expr.Apply(&b.Env, "arrayOf", b.each(n.Items)...))
		}
		return must(expr.Apply(&b.Env, "array", b.each(n.Items)...))
	case *sql.Logic:
		return &expr.Logic{Or: n.Or, Terms: b.unify(b.each(n.Args))}
	case *sql.Cast:
		e := must(expr.Cast(&b.Env, b.bind(n.Expr), typeOf(n.Type), fn.Explicit))
		if c, ok := e.(*expr.Const); ok && b.Spill && !(b.Env.ClickHouse && e.Type().Kind == column.Interval) {
			b.Batch.Cols = append(b.Batch.Cols, c.Value.Flatten(new(column.Vector)))
			return b.column(len(b.Batch.Cols) - 1)
		}
		return e
	case *sql.Case:
		var when, then []expr.Expr
		for _, w := range n.Whens {
			when, then = append(when, b.bind(w.Cond)), append(then, b.bind(w.Result))
		}
		then = b.unify(append(then, b.bind(n.Else)))
		return &expr.Case{When: when, Then: then[:len(when)], Else: then[len(when)], Of: then[0].Type().WithNullable(true)}
	case *sql.In:
		all := b.unify(b.each(slices.Insert(slices.Clone(n.List), 0, n.Expr)))
		set := &column.Vector{Type: all[0].Type()}
		for _, member := range all[1:] {
			set.Append(member.(*expr.Const).Value)
		}
		return &expr.In{Value: all[0], Set: set}
	}
	sqlerr.Raise(sqlerr.Unsupported("%T in a test", node))
	return nil
}

func (b *Binder) higherOrder(name string, lambda *sql.Lambda, args []expr.Expr) expr.Expr {
	outer, params := b.params, must(expr.LambdaParams(name, lambda.Params, args))
	b.params = slices.Concat(outer, params)
	defer func() { b.params = outer }()
	return must(expr.ApplyLambda(&b.Env, name, params, b.bind(lambda.Body), args...))
}

func (b *Binder) column(index int) expr.Expr {
	return &expr.Column{Index: index, Of: b.Batch.Cols[index].Type}
}

func (b *Binder) each(nodes []sql.Expr) (es []expr.Expr) {
	for _, node := range nodes {
		es = append(es, b.bind(node))
	}
	return es
}

func (b *Binder) unify(es []expr.Expr) []expr.Expr {
	var args []fn.Arg
	for _, e := range es {
		args = append(args, expr.ArgOf(e))
	}
	t := must(fn.CommonType(&b.Env, args))
	for i, e := range es {
		es[i] = must(expr.Cast(&b.Env, e, t, fn.Implicit))
	}
	return es
}

func (b *Binder) literal(n *sql.Literal) expr.Expr {
	types := []*column.Type{column.TypeNumeric}
	switch {
	case n.Kind == sql.Null:
		return b.bind(nil)
	case n.Kind == sql.String:
		return &expr.Const{Value: column.ConstString(column.TypeUnknown, n.Text)}
	case n.Kind == sql.Bool:
		types[0] = column.TypeBool
	case n.Kind == sql.Integer:
		types = []*column.Type{column.TypeInt32, column.TypeInt64, column.TypeNumeric}
	case b.Env.ClickHouse:
		types[0] = column.TypeFloat64
	}
	for i := 0; ; i++ {
		if v, err := column.ParseConst(types[i], n.Text, column.TextOptions{}); err == nil || i == len(types)-1 {
			return &expr.Const{Value: must(v, err), Literal: n.Kind != sql.Bool}
		}
	}
}

func typeOf(name *sql.TypeName) *column.Type {
	size := func(i int) int { return must(strconv.Atoi(name.Args[i].Value.Text)) }
	switch key := strings.ToLower(name.Name); {
	case name.Array:
		elem := *name
		elem.Array = false
		return column.ArrayOf(typeOf(&elem).WithNullable(true))
	case key == "time" && len(name.Args) == 1:
		return &column.Type{Kind: column.Time, Scale: size(0)}
	case key == "numeric" && len(name.Args) == 2:
		return column.DecimalType(size(0), size(1))
	case key == "varchar":
		return &column.Type{Kind: column.VarChar, Length: size(0)}
	case key == "bpchar":
		return &column.Type{Kind: column.Char, Length: size(0)}
	case key == "datetime64":
		return &column.Type{Kind: column.Instant, Scale: size(0)}
	case key == "level":
		return &column.Type{Kind: column.Enum, Labels: []column.EnumLabel{{Name: "off", Value: -1}, {Name: "low", Value: 1}, {Name: "high", Value: 2}}}
	default:
		if builtIn := column.PGTypeNamed(key); builtIn != nil {
			return builtIn.Type
		}
		return map[string]*column.Type{
			"uint8": column.TypeUInt8, "uint16": column.TypeUInt16, "uint32": column.TypeUInt32, "uint64": column.TypeUInt64,
			"int128": column.TypeInt128, "date16": column.TypeDate16, "datetime": column.TypeDateTime,
		}[key]
	}
}

// Text returns a row as PostgreSQL prints it, or NULL.
func Text(v *column.Vector, row int, options column.TextOptions) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(column.TextEncoder(v.Type, options)(nil, v, row))
}
