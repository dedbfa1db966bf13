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

// expr binds an expression. An error gets the position of the innermost one that failed.
func (k *block) expr(e sql.Expr) (expr.Expr, error) {
	if err := k.spend(1); err != nil {
		return nil, err
	}
	if k.exprDepth == maxExprDepth {
		return nil, tooComplex()
	}
	k.exprDepth++
	bound, err := k.exprByKind(e)
	k.exprDepth--
	return bound, at(e, err)
}

func (k *block) exprByKind(e sql.Expr) (expr.Expr, error) {
	switch e := e.(type) {
	case *sql.Literal:
		return k.literal(e)
	case *sql.Param:
		return k.param(e)
	case *sql.ColumnRef:
		return k.name(e)
	case *sql.Operator:
		return k.operator(e)
	case *sql.Logic:
		return k.logic(e.Or, e.Args)
	case *sql.Call:
		return k.call(e)
	case *sql.Cast:
		return k.explicitCast(e)
	case *sql.Case:
		return k.caseExpr(e)
	case *sql.In:
		return k.in(e)
	case *sql.Between:
		return k.between(e)
	case *sql.Subquery:
		return k.scalarSubquery(e)
	case *sql.Exists:
		return k.exists(e)
	case *sql.Row:
		return nil, sqlerr.Unsupported("a row value outside a comparison or IN")
	case *sql.Default:
		return nil, sqlerr.New(sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	}
	return nil, sqlerr.New(sqlerr.SyntaxError, "* is not allowed in this context")
}

func (k *block) exprs(syntax []sql.Expr) (bound []expr.Expr, err error) {
	bound = make([]expr.Expr, len(syntax))
	for i, e := range syntax {
		if bound[i], err = k.expr(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// condition binds a boolean, or an integer that is true unless it is 0.
func (k *block) condition(e sql.Expr, of string) (expr.Expr, error) {
	bound, err := k.expr(e)
	if err != nil {
		return nil, err
	}
	switch t := k.refreshed(bound).Type(); {
	case t.Kind == column.Bool || t.Kind == column.Unknown:
		bound, err = k.cast(bound, column.TypeBool, fn.Implicit)
		return bound, at(e, err)
	case t.IsInteger():
		return k.apply(e, "<>", bound, &expr.Const{Value: column.ConstInt(column.TypeInt32, 0), Literal: true})
	default:
		return nil, errorAt(e, sqlerr.DatatypeMismatch, "argument of %s must be type boolean, not type %s", of, t.PGName())
	}
}

func (k *block) logic(or bool, syntax []sql.Expr) (e expr.Expr, err error) {
	name := "AND"
	if or {
		name = "OR"
	}
	terms := make([]expr.Expr, len(syntax))
	for i, term := range syntax {
		if terms[i], err = k.condition(term, name); err != nil {
			return nil, err
		}
	}
	return logic(or, terms), nil
}

func (k *block) operator(e *sql.Operator) (expr.Expr, error) {
	if e.Name == "not" {
		operand, err := k.condition(e.Args[0], "NOT")
		if err != nil {
			return nil, err
		}
		return k.apply(e, "not", operand)
	}
	if _, isRow := e.Args[0].(*sql.Row); isRow && isComparison(e.Name) {
		left, err := k.row(e.Args[0])
		if err != nil {
			return nil, err
		}
		right, err := k.row(e.Args[1])
		if err != nil {
			return nil, err
		}
		return k.compareRows(e, e.Name, left, right)
	}
	args, err := k.exprs(e.Args)
	if err != nil {
		return nil, err
	}
	bound, err := k.apply(e, e.Name, args...)
	if err != nil {
		return nil, blameLiteral(e.Args, args, err)
	}
	return bound, nil
}

func isComparison(name string) bool {
	switch name {
	case "=", "<>", "<", "<=", ">", ">=":
		return true
	}
	return false
}

// blameLiteral points an error about a value at the one quoted literal among a
// call's arguments, which is what failed to convert.
func blameLiteral(syntax []sql.Expr, args []expr.Expr, err error) error {
	isQuoted := func(e expr.Expr) bool { return e.Type().Kind == column.Unknown && !isNullConst(e) }
	first, failure := slices.IndexFunc(args, isQuoted), *sqlerr.From(err)
	if first < 0 || slices.ContainsFunc(args[first+1:], isQuoted) || !strings.HasPrefix(string(failure.Code), "22") {
		return err
	}
	failure.Position = syntax[first].Position()
	return &failure
}

// row binds the items of a row value. Any other expression is a row of one.
func (k *block) row(e sql.Expr) ([]expr.Expr, error) {
	if row, ok := e.(*sql.Row); ok && len(row.Items) > 0 {
		return k.exprs(row.Items)
	}
	return k.exprs([]sql.Expr{e})
}

// compareRows compares rows item by item, from the left.
func (k *block) compareRows(n sql.Node, operator string, left, right []expr.Expr) (e expr.Expr, err error) {
	if len(left) != len(right) {
		return nil, errorAt(n, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	if len(left) > maxColumns {
		return nil, tooMany(n, "entries in a row")
	}
	if operator == "=" || operator == "<>" || len(left) == 1 {
		terms := make([]expr.Expr, len(left))
		for i := range terms {
			if terms[i], err = k.apply(n, operator, left[i], right[i]); err != nil {
				return nil, err
			}
		}
		return logic(operator == "<>", terms), nil
	}

	// The first pair that is not equal decides, and gives NULL if it holds one.
	first := [2]expr.Expr{left[0], right[0]}
	for i := range first {
		if first[i], err = k.reusable(first[i], 1); err != nil {
			return nil, err
		}
	}
	tied, err := k.apply(n, "=", first[:]...)
	if err != nil {
		return nil, err
	}
	decided, err := k.apply(n, operator[:1], first[:]...)
	if err != nil {
		return nil, err
	}
	rest, err := k.compareRows(n, operator, left[1:], right[1:])
	if err != nil {
		return nil, err
	}
	return k.choice([]expr.Expr{tied}, []expr.Expr{rest, decided})
}

func (k *block) between(e *sql.Between) (expr.Expr, error) {
	args, err := k.exprs([]sql.Expr{e.Expr, e.Low, e.High})
	if err != nil {
		return nil, err
	}
	value, err := k.reusable(args[0], 1)
	if err != nil {
		return nil, err
	}
	operators := [2]string{">=", "<="}
	if e.Not {
		operators = [2]string{"<", ">"}
	}
	terms := make([]expr.Expr, 2)
	for i, operator := range operators {
		if terms[i], err = k.apply(e, operator, value, args[1+i]); err != nil {
			return nil, err
		}
	}
	return logic(e.Not, terms), nil
}

func (k *block) explicitCast(e *sql.Cast) (expr.Expr, error) {
	to, err := ResolveType(e.Type)
	if err != nil {
		return nil, err
	}
	value, err := k.expr(e.Expr)
	if err != nil {
		return nil, err
	}
	result, err := k.cast(value, to, fn.Explicit)
	if err != nil {
		if value.Type().Kind == column.Unknown {
			return nil, at(e.Expr, err)
		}
		if !isConst(value) || !strings.HasPrefix(string(sqlerr.From(err).Code), "22") {
			return nil, err
		}
		// A value that does not fit matters only if its branch is taken.
		return &expr.Fail{Err: at(e, err), Of: to.WithNullable(false)}, nil
	}
	if c, ok := result.(*expr.Const); ok && c.Literal {
		result = &expr.Const{Value: c.Value}
	}
	if strings.EqualFold(e.Type.Name, "Nullable") {
		return k.apply(e, "toNullable", result)
	}
	return result, nil
}

func (k *block) call(e *sql.Call) (expr.Expr, error) {
	if e.Over != nil {
		return k.windowCall(e)
	}
	name := strings.ToLower(e.Name)
	form, isForm := specialForm(name)
	_, isScalar := fn.Lookup(name)
	if !isForm && !isScalar {
		if agg.Exists(e.Name) {
			return k.aggregateCall(e)
		}
		if _, ok := windowFunctions[name]; ok {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "window function %s requires an OVER clause", e.Name)
		}
	}
	if (isForm || isScalar) && (e.Star || e.Distinct || e.Filter != nil || e.Params != nil) {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not an aggregate function", e.Name).
			WithHint("Only aggregates take *, DISTINCT, FILTER or parameters.")
	}
	if isForm {
		return form(k, e)
	}
	args, err := k.exprs(e.Args)
	if err != nil {
		return nil, err
	}
	bound, err := k.apply(e, e.Name, args...)
	if err != nil && !isScalar {
		return nil, sqlerr.From(err).Suggest(e.Name, slices.Concat(agg.Names(), specialFormNames, fn.Names()))
	}
	return bound, err
}
