package mv

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// DeferredDefault binds a column's default for the rows that were stored without it, as
// table.Options asks. It refuses one that might not give those rows the same values for good.
func DeferredDefault(def *catalog.Table, position int) (expr.Expr, error) {
	c := &def.Columns[position]
	env, err := storedEnv(new(fn.Env), def.DefaultSettings(c))
	if err != nil {
		return nil, err
	}
	scalar, err := bindText(env, def, c.Default, &column.Field{Name: c.Name, Type: c.Type})
	if err != nil {
		return nil, err
	}
	unsteady := func(col int) bool { return col == position || !def.Columns[col].Stored() }
	if scalar.Stability != fn.Immutable || c.Type.Kind == column.State || scalar.Expr.Type().Nullable && !c.Type.Nullable ||
		slices.ContainsFunc(expr.Columns(scalar.Expr), unsteady) {
		return nil, sqlerr.Unsupported("deferring the default of column %q", c.Name)
	}
	return scalar.Expr, nil
}
