package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func (k *block) call(e *sql.Call) (expr.Expr, error) {
	e = quotingDictionary(e)
	name := strings.ToLower(e.Name)
	if e.Schema != "" && (e.Schema != "information_schema" || !strings.HasPrefix(name, "_pg_")) {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s.%s does not exist", e.Schema, e.Name).
			WithHint("Functions are in the schema pg_catalog.")
	}
	if e.Over != nil {
		return k.windowCall(e)
	}
	if value, err := k.namedLambdaCall(e); value != nil || err != nil {
		return value, err
	}
	form, isForm := specialForm(name)
	if len(e.Args) > 0 {
		if _, ok := e.Args[0].(*sql.Lambda); ok {
			form, isForm = (*block).higherOrderCall, true
		}
	}
	_, isScalar := fn.Lookup(name)
	if !isForm && !isScalar && !fn.IsSet(name) {
		return k.otherCall(e, name)
	}
	if e.Star && k.clickHouse() {
		e = k.overAllColumns(e)
	}
	if hasAggregateClause(e) {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not an aggregate function", e.Name).
			WithHint("Only aggregates take *, DISTINCT, FILTER, ORDER BY or parameters.")
	}
	if isForm && e.Variadic {
		return nil, sqlerr.Unsupported("VARIADIC in %s", e.Name)
	} else if isForm {
		return form(k, e)
	}
	if !isScalar {
		return k.setValue(e)
	}
	args, err := k.callArguments(e)
	if err == nil && len(args) > 0 && (name == "greatest" || name == "least") {
		args, err = k.keepScales(args)
	}
	if err != nil {
		return nil, err
	}
	if name == "getmacro" {
		if value, err := k.macroOfRow(e, args); value != nil || err != nil {
			return value, err
		}
	}
	return k.apply(e, e.Name, args...)
}

// hasAggregateClause reports whether a call says something that only an aggregate or a window function heeds.
func hasAggregateClause(e *sql.Call) bool {
	return e.Star || e.Distinct || e.Filter != nil || e.Params != nil || e.OrderBy != nil || e.Nulls != sql.UsualNulls || e.Over != nil
}

// otherCall binds a call of what is no scalar function.
func (k *block) otherCall(e *sql.Call, name string) (expr.Expr, error) {
	if picker := pickers[name]; picker != "" && (e.Nulls != sql.UsualNulls || !agg.Exists(name) && k.clickHouse()) {
		return k.pick(e, picker)
	}
	if agg.Exists(e.Name) {
		if value, err := k.varyingPercentile(e); value != nil || err != nil {
			return value, err
		}
		return k.aggregateCall(e)
	}
	if _, ok := windowFunctions[name]; ok && e.WithinGroup {
		return k.hypotheticalRank(e, windowFunctions[name].function)
	} else if ok || name == derivativeName {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "window function %s requires an OVER clause", e.Name)
	}
	// A type's own name serves as a cast to it, as in float8(x).
	if t := column.PGTypeNamed(name); t != nil && t.Name == name && len(e.Args) == 1 && !hasAggregateClause(e) {
		return k.explicitCast(&sql.Cast{Pos: e.Pos, Expr: e.Args[0], Type: &sql.TypeName{Pos: e.Pos, Name: name}})
	}
	args, err := k.exprs(e.Args)
	if err != nil {
		return nil, err
	}
	_, err = k.apply(e, e.Name, args...)
	return nil, sqlerr.From(err).Suggest(e.Name, slices.Concat(agg.Names(), specialFormNames, fn.Names(), fn.SetNames()))
}

// callArguments binds the arguments of a scalar or set-returning function, each in its place.
func (k *block) callArguments(e *sql.Call) ([]expr.Expr, error) {
	syntax, err := positional(e)
	if err != nil {
		return nil, err
	}
	args, err := k.exprs(syntax)
	if err != nil || !e.Variadic {
		return args, err
	}
	last := len(args) - 1
	array := args[last]
	if array.Type().Kind != column.Array {
		return nil, errorAt(syntax[last], sqlerr.DatatypeMismatch, "VARIADIC argument must be an array")
	}
	if strings.Contains(strings.ToLower(e.Name), "_extract_path") {
		return args, nil // these take their path as an array too
	}
	if call, ok := array.(*expr.Call); ok && call.Func.Name == "array" && call.Args[0].Type().Kind != column.Array {
		return append(args[:last], call.Args...), nil
	}
	if !expr.IsConst(array) || expr.IsNull(array) {
		return nil, sqlerr.Unsupported("VARIADIC with an array of unknown length in %s", e.Name).At(syntax[last].Position())
	}
	return append(args[:last], elementsOf(array.(*expr.Const))...), nil
}

// positional puts named arguments in their places. Those that make_interval leaves out are 0.
func positional(e *sql.Call) ([]sql.Expr, error) {
	first := slices.IndexFunc(e.Args, func(arg sql.Expr) bool { _, named := arg.(*sql.NamedArg); return named })
	if first < 0 {
		return e.Args, nil
	}
	parameters, args := fn.Parameters(e.Name), slices.Clone(e.Args[:first])
	if len(parameters) == 0 {
		return nil, sqlerr.Unsupported("a named argument of %s", e.Name).At(e.Args[first].Position())
	}
	args = append(args, make([]sql.Expr, max(0, len(parameters)-first))...)
	for _, arg := range e.Args[first:] {
		named := arg.(*sql.NamedArg)
		switch place := slices.Index(parameters, named.Name); {
		case place < first:
			return nil, errorAt(named, sqlerr.UndefinedFunction, "function %s does not take an argument named %s here", e.Name, named.Name).
				WithHint("Its arguments are %s.", strings.Join(parameters, ", "))
		case args[place] != nil:
			return nil, errorAt(named, sqlerr.SyntaxError, "argument name %q used more than once", named.Name)
		default:
			args[place] = named.Expr
		}
	}
	for args[len(args)-1] == nil {
		args = args[:len(args)-1]
	}
	for i := range args {
		if args[i] != nil {
			continue
		}
		if !strings.EqualFold(e.Name, "make_interval") {
			return nil, errorAt(e, sqlerr.UndefinedFunction, "function %s needs its argument %s here", e.Name, parameters[i])
		}
		args[i] = &sql.Literal{Pos: e.Pos, Kind: sql.Integer, Text: "0"}
	}
	return args, nil
}

// castAll casts each argument to the type that a function asks for.
func (b *binder) castAll(args []expr.Expr, types []*column.Type) (cast []expr.Expr, err error) {
	cast = make([]expr.Expr, len(args))
	for i, arg := range args {
		if cast[i], err = b.cast(arg, types[i], fn.Explicit); err != nil {
			return nil, err
		}
	}
	return cast, nil
}
