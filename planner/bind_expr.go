package planner

import (
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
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
	if err == nil && k.nullsKeys() && !isPlaceholder(bound) {
		bound = orNull(bound)
	}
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
	case *sql.Aliased:
		return k.inlineAlias(e)
	case *sql.Placeholder:
		return k.placeholder(e)
	case *starColumn:
		return k.read(e.owner, e, e.column), nil
	case *sql.Lambda:
		return nil, sqlerr.New(sqlerr.SyntaxError, "a lambda is not a value").WithHint("Call it, or pass it to a function such as arrayMap.")
	case *appliedLambda:
		return k.applyLambda(e.Lambda, e.argument)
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
		return k.rowValue(e)
	case *sql.Field:
		return k.field(e)
	case *sql.Array:
		if e.Query != nil {
			return k.arraySubquery(e)
		}
		return k.array(e)
	case *sql.Subscript:
		return k.subscript(e)
	case *sql.Quantified:
		if e.Query != nil {
			return k.quantifiedSubquery(e)
		}
		return k.quantifiedArray(e)
	case *sql.Star:
		if e.Table != "" {
			return k.starValue(e)
		}
	case *sql.Collate:
		return k.collate(e)
	case *sql.Grouping:
		return k.groupingCall(e)
	case *sql.NamedArg:
		return nil, sqlerr.Unsupported("a named argument in this call")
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
	if (isComparison(e.Name) || e.Name == "isDistinctFrom") && isRow(e.Args[0]) && isRow(e.Args[1]) {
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
	if query, ok := e.Args[len(e.Args)-1].(*sql.Subquery); ok && isComparison(e.Name) && isRow(e.Args[0]) {
		return k.compareWithRowSubquery(e, query)
	}
	args, err := k.exprs(e.Args)
	if err != nil {
		return nil, err
	}
	if (e.Name == "isNull" || e.Name == "isNotNull") && args[0].Type().Kind == column.Record {
		return k.testFields(e, args[0])
	}
	bound, err := k.apply(e, e.Name, args...)
	if err != nil {
		return nil, blameLiteral(e.Args, args, err)
	}
	switch {
	case !k.clickHouse():
	case e.Name == ">" || e.Name == ">=":
		return k.unlessNaN(e, bound, args[0])
	case e.Name == "<" || e.Name == "<=":
		return k.unlessNaN(e, bound, args[1])
	}
	return bound, nil
}

// unlessNaN makes an inequality false where its greater side is NaN, which ClickHouse
// does not order. The test is a bound, so that scans can still skip by both.
func (k *block) unlessNaN(n sql.Node, inequality, greater expr.Expr) (expr.Expr, error) {
	if !greater.Type().IsFloat() || expr.IsVolatile(greater) {
		return inequality, nil
	}
	isNumber, err := k.apply(n, "<=", greater, &expr.Const{Value: column.ConstFloat(greater.Type().WithNullable(false), math.Inf(1))})
	if err != nil || expr.Equal(isNumber, boolConst(true)) {
		return inequality, err
	}
	return logic(false, []expr.Expr{inequality, isNumber}), k.spend(sizeOf(greater) * copyCost)
}

func isRow(e sql.Expr) bool {
	_, ok := e.(*sql.Row)
	return ok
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
	isQuoted := func(e expr.Expr) bool { return e.Type().Kind == column.Unknown && !expr.IsNull(e) }
	first, failure := slices.IndexFunc(args, isQuoted), *sqlerr.From(err)
	if first < 0 || slices.ContainsFunc(args[first+1:], isQuoted) || !strings.HasPrefix(string(failure.Code), "22") {
		return err
	}
	failure.Position = syntax[first].Position()
	return &failure
}

func (k *block) between(e *sql.Between) (expr.Expr, error) {
	args, err := k.exprs([]sql.Expr{e.Expr, e.Low, e.High})
	if err != nil {
		return nil, err
	}
	if !e.Symmetric {
		return k.inRange(e, args[0], args[1], args[2])
	}
	for i, arg := range args {
		if args[i], err = k.reusable(arg, 1); err != nil {
			return nil, err
		}
	}
	terms := make([]expr.Expr, 2)
	for i := range terms {
		if terms[i], err = k.inRange(e, args[0], args[1+i], args[2-i]); err != nil {
			return nil, err
		}
	}
	return logic(!e.Not, terms), nil
}

func (k *block) inRange(e *sql.Between, value expr.Expr, bounds ...expr.Expr) (expr.Expr, error) {
	value, err := k.reusable(value, 1)
	if err != nil {
		return nil, err
	}
	operators := [2]string{">=", "<="}
	if e.Not {
		operators = [2]string{"<", ">"}
	}
	terms := make([]expr.Expr, 2)
	for i, operator := range operators {
		if terms[i], err = k.apply(e, operator, value, bounds[i]); err != nil {
			return nil, err
		}
	}
	return logic(e.Not, terms), nil
}

func (k *block) explicitCast(e *sql.Cast) (expr.Expr, error) {
	if (e.Type.Fields != "" || strings.EqualFold(e.Type.Name, "interval") && e.Type.Args != nil) && !e.Type.Array {
		return k.intervalCast(e)
	}
	to, err := k.castTarget(e.Type)
	if err != nil {
		return nil, err
	}
	if array, ok := e.Expr.(*sql.Array); ok && array.Query == nil && !array.Bare && to.Kind == column.Array {
		return k.arrayAs(array, to)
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
		if !expr.IsConst(value) || !strings.HasPrefix(string(sqlerr.From(err).Code), "22") {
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

// intervalCast binds a cast to an interval of some fields or digits, as in INTERVAL '1 2:30' DAY TO MINUTE.
func (k *block) intervalCast(e *sql.Cast) (expr.Expr, error) {
	fields := strings.Fields("second " + e.Type.Fields)
	least := fields[len(fields)-1]
	plain := &sql.Cast{Pos: e.Pos, Expr: e.Expr, Type: &sql.TypeName{Pos: e.Type.Pos, Name: e.Type.Name}}
	if text, ok := e.Expr.(*sql.Literal); ok && text.Kind == sql.String && e.Type.Fields != "" {
		plain.Expr = &sql.Literal{Pos: text.Pos, Kind: sql.String, Text: withUnits(text.Text, e.Type.Fields, least)}
	}
	value, err := k.explicitCast(plain)
	if err != nil || least == "second" && e.Type.Args == nil {
		return value, err
	}
	if least == "second" {
		digits, ok := integerArgs(e.Type.Args, 1, 1)
		if !ok || digits[0] < 0 {
			return nil, badType(e.Type, "a precision from 0 to 6")
		}
		return k.apply(e, "roundInterval", value, int64Const(int64(digits[0])))
	}
	return k.apply(e, "date_trunc", textConst(least), value)
}

// withUnits spells out what an interval's fields imply for the end of its text.
func withUnits(text, fields, least string) string {
	isNumber := func(word string) bool { return strings.Trim(strings.TrimLeft(word, "+-"), "0123456789.") == "" }
	words := strings.Fields(text)
	switch last := len(words) - 1; {
	case last < 0:
	case isNumber(words[last]):
		if words[last] += " " + least; last > 0 && least == "hour" && isNumber(words[last-1]) {
			words[last-1] += " day"
		}
	case fields == "minute to second" && strings.Count(words[last], ":") == 1:
		clock := strings.TrimLeft(words[last], "+-")
		words[last] = strings.TrimSuffix(words[last], clock) + "0:" + clock
	}
	return strings.Join(words, " ")
}

// collate accepts a collation of text. All that the parser admits order it by its bytes.
func (k *block) collate(e *sql.Collate) (expr.Expr, error) {
	value, err := k.expr(e.Expr)
	if err != nil {
		return nil, err
	}
	t := k.refreshed(value).Type()
	if t.Kind == column.Array {
		t = t.Elem
	}
	if !t.IsText() && t.Kind != column.Unknown {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "collations are not supported by type %s", value.Type().PGName())
	}
	return value, nil
}
