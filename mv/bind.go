package mv

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// storedEnv returns the caller's time and identity with the dialect and zones
// that a definition was created under.
func storedEnv(caller *fn.Env, settings catalog.Settings) (*fn.Env, error) {
	env := *caller
	env.ClickHouse = settings.Dialect == catalog.DialectClickHouse
	var err error
	if env.SessionZone, err = column.LoadZone(cmp.Or(settings.TimeZone, "UTC")); err != nil {
		return nil, err
	}
	env.ServerZone, err = column.LoadZone(cmp.Or(settings.ServerZone, "UTC"))
	return &env, err
}

// Delegate is a session's dictionaries, which a definition calls with the rights of its owner.
type Delegate interface {
	AsOwnerOf(catalog.ID) fn.Dictionaries
}

func actAsOwner(env *fn.Env, definition catalog.ID) {
	if session, ok := env.Dictionaries.(Delegate); ok {
		env.Dictionaries = session.AsOwnerOf(definition)
	}
}

// ownersEnv is storedEnv for a table or view that may call dictionaries.
func ownersEnv(caller *fn.Env, definition catalog.ID, settings catalog.Settings) (*fn.Env, error) {
	env, err := storedEnv(caller, settings)
	if err == nil {
		actAsOwner(env, definition)
	}
	return env, err
}

// openView returns a view's query, and the environment that it is planned in.
func openView(caller *fn.Env, view *catalog.View) (*fn.Env, *sql.Query, error) {
	env, err := ownersEnv(caller, view.ID, view.Settings)
	if err != nil {
		return nil, nil, err
	}
	query, err := view.Parse()
	return env, query, err
}

func dialectOf(env *fn.Env) sql.Dialect {
	if env.ClickHouse {
		return sql.ClickHouse
	}
	return sql.Postgres
}

// unpositioned drops a position that points into stored SQL, and not into the client's statement.
func unpositioned(err error) *sqlerr.Error {
	e := *sqlerr.From(err)
	e.Position = 0
	return &e
}

// bindText binds an expression of a table's definition over its columns, and leaves ALIAS columns as they are.
func bindText(env *fn.Env, def *catalog.Table, text string, target *column.Field) (planner.Scalar, error) {
	tree, err := sql.ParseExpr(text, dialectOf(env))
	if err != nil {
		return planner.Scalar{}, unpositioned(err)
	}
	scalar, err := planner.Expr(&planner.Context{Env: env}, tree, def.Fields(), target)
	if err != nil {
		return planner.Scalar{}, unpositioned(err)
	}
	return scalar, nil
}

// bindKey binds one of the expressions that follow the settings of the table itself.
func bindKey(caller *fn.Env, def *catalog.Table, text string) (planner.Scalar, error) {
	env, err := storedEnv(caller, def.Settings)
	if err != nil {
		return planner.Scalar{}, err
	}
	return bindStored(env, def, text, nil)
}

// Keys binds a table's sorting and partition keys, as table.Options asks.
func Keys(def *catalog.Table) (orderBy, partitionBy []expr.Expr, err error) {
	var keys []expr.Expr
	for _, text := range slices.Concat(def.OrderBy, def.PartitionBy) {
		key, err := bindKey(new(fn.Env), def, text)
		if err != nil {
			return nil, nil, err
		}
		keys = append(keys, key.Expr)
	}
	n := len(def.OrderBy)
	return keys[:n:n], keys[n:], nil
}

// DeferredDefault binds a column's default for the rows that were stored without it, as
// table.Options asks. It refuses one that might not give those rows the same values for good.
func DeferredDefault(def *catalog.Table, position int) (expr.Expr, error) {
	c := &def.Columns[position]
	env, err := storedEnv(new(fn.Env), def.DefaultSettings(c))
	if err != nil {
		return nil, err
	}
	scalar, err := bindDefault(env, def, c)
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
