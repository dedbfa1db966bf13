package planner

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// parameterizedView returns the view that a function in FROM names, if it is one.
func (b *binder) parameterizedView(f *sql.TableFunction) *Relation {
	if b.ctx.Catalog == nil || len(f.Args) == 0 || f.Ordinality || f.Columns != nil {
		return nil
	}
	if name, _ := namedValue(f.Args[0]); name == "" {
		return nil
	}
	relation, err := b.ctx.Catalog.Relation(f.Schema, f.Name)
	if err != nil || relation.View == nil {
		return nil
	}
	return relation
}

// namedValue takes apart name = value or name => value. It returns no name for anything else.
func namedValue(e sql.Expr) (name string, value sql.Expr) {
	switch e := e.(type) {
	case *sql.NamedArg:
		return e.Name, e.Expr
	case *sql.Operator:
		if ref, ok := e.Args[0].(*sql.ColumnRef); ok && e.Name == "=" && ref.Table == "" {
			return ref.Name, e.Args[1]
		}
	}
	return "", nil
}

func (b *binder) viewWithArguments(env environment, f *sql.TableFunction, view *Relation) (node, scope, error) {
	// wanted holds the name of each parameter in lower case.
	wanted := map[string]bool{}
	sql.Inspect(view.View.Query, func(n sql.Node) bool {
		if p, ok := n.(*sql.Placeholder); ok {
			wanted[strings.ToLower(p.Name)] = true
		}
		return true
	})
	k, arguments := b.standalone(env, "the arguments of a view"), map[string]expr.Expr{}
	for _, arg := range f.Args {
		name, syntax := namedValue(arg)
		if name = strings.ToLower(name); !wanted[name] || arguments[name] != nil {
			return nil, scope{}, errorAt(arg, sqlerr.UndefinedParameter, "view %q takes each of its parameters once, as name = value", f.Name)
		}
		value, err := k.expr(syntax)
		if err == nil {
			_, err = k.constant(syntax, value, "an argument of a view")
		}
		if err != nil {
			return nil, scope{}, err
		}
		arguments[name] = value
	}
	return b.view(&sql.TableRef{TableName: sql.TableName{Pos: f.Pos, Schema: f.Schema, Name: f.Name}}, view, arguments)
}

// placeholder binds {name:Type}. While a view is being defined, it is a constant that is not known.
func (k *block) placeholder(e *sql.Placeholder) (expr.Expr, error) {
	t, err := ResolveType(e.Type)
	if err != nil {
		return nil, err
	}
	missing := sqlerr.New(sqlerr.UndefinedParameter, "there is no value for the parameter %q", e.Name).
		WithHint("Read a view that has parameters as view(%s = value).", sql.QuoteName(e.Name))
	value := k.env.arguments[strings.ToLower(e.Name)]
	switch {
	case value == nil && k.ctx.Describe && k.views == 0:
		return &expr.Fail{Err: subqueryFailure{missing}, Of: t}, nil
	case value == nil:
		return nil, missing
	case expr.IsNull(value) && !t.Nullable:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the parameter %q must not be null", e.Name)
	}
	if value, err = k.cast(value, t, fn.Explicit); err != nil {
		return nil, err
	}
	if c, ok := value.(*expr.Const); ok {
		typed := new(column.Vector)
		typed.MakeConst(c.Value, 0, 1)
		typed.Type = t
		return &expr.Const{Value: typed}, nil
	}
	return value, nil
}
