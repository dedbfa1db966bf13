package mv

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// maxAliasNodes bounds an ALIAS with all that it reads written out, which could otherwise double with each column.
const maxAliasNodes = 10_000

// Aliases returns, by position, the expression of each ALIAS column of a table.
// It has the column's type and reads only stored columns, by their positions.
func Aliases(caller *fn.Env, def *catalog.Table) (map[int]planner.Scalar, error) {
	a := aliases{caller: caller, def: def}
	for position := range def.Columns {
		if def.Columns[position].Computed == catalog.Alias {
			if _, err := a.bind(position); err != nil {
				return nil, err
			}
		}
	}
	return a.bound, nil
}

// bindStored binds an expression of a table's definition over its columns. Each
// ALIAS column in it is replaced by what it stands for.
func bindStored(env *fn.Env, def *catalog.Table, text string, target *column.Field) (planner.Scalar, error) {
	scalar, err := bindText(env, def, text, target)
	if err != nil {
		return scalar, err
	}
	return (&aliases{caller: env, def: def}).expand(scalar)
}

// aliases binds the ALIAS columns of a table, each once.
type aliases struct {
	caller *fn.Env
	def    *catalog.Table
	// bound holds an empty Scalar for a column that is being bound.
	bound map[int]planner.Scalar
}

func (a *aliases) expand(scalar planner.Scalar) (_ planner.Scalar, err error) {
	scalar.Expr = expr.Rewrite(scalar.Expr, func(e expr.Expr) expr.Expr {
		c, ok := e.(*expr.Column)
		if !ok || err != nil || a.def.Columns[c.Index].Computed != catalog.Alias {
			return e
		}
		var value planner.Scalar
		if value, err = a.bind(c.Index); err != nil {
			return e
		}
		scalar.Stability = max(scalar.Stability, value.Stability)
		return value.Expr
	})
	return scalar, err
}

func (a *aliases) bind(position int) (planner.Scalar, error) {
	c := &a.def.Columns[position]
	value, seen := a.bound[position]
	switch {
	case seen && value.Expr == nil:
		return value, errCircularDefault(c)
	case seen:
		return value, nil
	case a.bound == nil:
		a.bound = make(map[int]planner.Scalar)
	}
	a.bound[position] = value
	env, err := ownersEnv(a.caller, a.def.ID, a.def.DefaultSettings(c))
	if err == nil {
		value, err = bindDefault(env, a.def, c)
	}
	if err == nil {
		value, err = a.expand(value)
	}
	if err == nil && value.Expr.Type().Nullable != c.Type.Nullable {
		value.Expr, err = expr.Cast(env, value.Expr, c.Type, fn.Explicit)
	}
	if err != nil {
		return value, err
	}
	a.bound[position] = value
	return value, a.check(c, value.Expr)
}

func (a *aliases) check(c *catalog.Column, value expr.Expr) (err error) {
	nodes := 0
	expr.Walk(value, func(e expr.Expr) bool {
		if read, ok := e.(*expr.Column); ok && !a.def.Columns[read.Index].Stored() {
			err = sqlerr.New(sqlerr.InvalidObjectDefinition, "ALIAS column %q cannot read EPHEMERAL column %q", c.Name, a.def.Columns[read.Index].Name)
		}
		if nodes++; nodes > maxAliasNodes {
			err = cmp.Or[error](err, sqlerr.New(sqlerr.StatementTooComplex, "the expression of ALIAS column %q is too large", c.Name))
		}
		return err == nil
	})
	return err
}

// bindDefault binds a column's own expression, and leaves ALIAS columns as they are.
func bindDefault(env *fn.Env, def *catalog.Table, c *catalog.Column) (planner.Scalar, error) {
	return bindText(env, def, c.Default, &column.Field{Name: c.Name, Type: c.Type})
}

func errCircularDefault(c *catalog.Column) error {
	return sqlerr.New(sqlerr.InvalidObjectDefinition, "the default of column %q depends on itself", c.Name)
}

func hasAliases(def *catalog.Table) bool {
	return slices.ContainsFunc(def.Columns, func(c catalog.Column) bool { return c.Computed == catalog.Alias })
}
