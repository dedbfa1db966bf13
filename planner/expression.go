package planner

import (
	"slices"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// The names of the calls that fn.Canonical and fn.Row return.
const (
	canonicalName = "canonical"
	rowName       = "row"
)

// eachColumn calls visit for each place where e reads a column.
func eachColumn(e expr.Expr, visit func(id int)) {
	expr.Walk(e, func(e expr.Expr) bool {
		if c, ok := e.(*expr.Column); ok && !isPlaceholder(c) {
			visit(c.Index)
		}
		return true
	})
}

func sizeOf(e expr.Expr) int {
	size := 0
	expr.Walk(e, func(expr.Expr) bool { size++; return true })
	return size
}

func isTrue(e expr.Expr) bool {
	c, ok := e.(*expr.Const)
	return ok && !c.Value.IsNull(0) && c.Value.Int(0) != 0
}

func readsColumns(e expr.Expr) bool {
	return expr.Contains(e, func(e expr.Expr) bool {
		c, ok := e.(*expr.Column)
		return ok && !isPlaceholder(c)
	})
}

func indexOfExpr(list []expr.Expr, e expr.Expr) int {
	return slices.IndexFunc(list, func(other expr.Expr) bool { return expr.Equal(e, other) })
}

// canFail reports whether some row could make e raise an error.
func canFail(e expr.Expr) bool {
	return expr.Contains(e, func(e expr.Expr) bool {
		switch e := e.(type) {
		case *expr.Fail:
			return true
		case *expr.Call:
			return !neverFails(e)
		}
		return false
	})
}

// movable reports whether e may run on more rows than the query asks for.
func movable(e expr.Expr) bool { return !canFail(e) && !expr.IsVolatile(e) }

func neverFails(call *expr.Call) bool {
	switch call.Func.Name {
	case "=", "<>", "<", "<=", ">", ">=", "not", "isNull", "isNotNull", "isDistinctFrom", "isNotDistinctFrom",
		"length", "lower", "upper", "startsWith", "endsWith", "empty", "notEmpty", "cityHash64":
		return true
	case "like", "ilike", "match", "~", "~*", "!~", "!~*":
		// A constant pattern is checked when the call is bound.
		return expr.AllConst(call.Args[1:])
	case "%", "/":
		divisor, ok := call.Args[1].(*expr.Const)
		return ok && divisor.Type().IsInteger() && divisor.Type().Class() == column.Ints && divisor.Value.Int(0) > 0
	case "toDate", "toYear", "toMonth", "toYYYYMM", "toDayOfMonth", "toDayOfWeek", "toHour", "toMinute":
		return len(call.Args) == 1 && call.Args[0].Type().Kind == column.Instant && call.Args[0].Type().Narrow
	case fn.CastName:
		return widens(call.Args[0].Type(), call.Type())
	}
	return false
}

// widens reports whether every value of one type converts to another.
func widens(from, to *column.Type) bool {
	switch {
	case to.Kind == column.String:
		return from.IsText() || from.IsNumber() || from.Kind == column.Enum
	case to.Kind == column.Numeric:
		return from.IsNumber()
	case to.Kind == column.Float64:
		return from.IsNumber() && from.Kind != column.Numeric
	case to.Kind == column.Int128:
		return from.IsInteger()
	case to.Kind == column.Decimal && from.Kind == column.Decimal:
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case to.Kind == column.Decimal && from.IsInteger() && from.Class() == column.Ints:
		_, largest := from.IntRange()
		digits := len(strconv.FormatInt(largest, 10))
		if from.Kind == column.UInt64 {
			digits++ // IntRange gives only the lower half
		}
		return to.Precision-to.Scale >= digits
	case to.IsInteger() && (from.Kind == column.Bool || from.IsInteger() && from.Kind < column.UInt64):
		fromLo, fromHi := from.IntRange()
		toLo, toHi := to.IntRange()
		return toLo <= fromLo && fromHi <= toHi
	case from.Kind == column.Date || from.Kind == column.Instant:
		return from.Narrow && !to.Narrow && to.Scale <= 6 &&
			(to.Kind == column.Date || to.Kind == column.Instant || to.Kind == column.Timestamp)
	}
	return false
}

// nullIfNull reports whether e is NULL whenever all of columns are.
func nullIfNull(e expr.Expr, columns idSet) bool {
	switch e := e.(type) {
	case *expr.Column:
		return columns.has(e.Index)
	case *expr.In:
		return nullIfNull(e.Value, columns)
	case *expr.Call:
		return !e.Func.HandlesNulls && slices.ContainsFunc(e.Args, func(arg expr.Expr) bool { return nullIfNull(arg, columns) })
	}
	return false
}

// replaceColumns returns e with each column replaced by its value, unless that is nil.
func replaceColumns(e expr.Expr, valueOf func(*expr.Column) expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Column); ok {
			if value := valueOf(c); value != nil {
				return value
			}
		}
		return e
	})
}

func mapExprs(exprs []expr.Expr, change func(expr.Expr) expr.Expr) []expr.Expr {
	changed := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		changed[i] = change(e)
	}
	return changed
}

func replaceColumnsIn(exprs []expr.Expr, valueOf func(*expr.Column) expr.Expr) []expr.Expr {
	return mapExprs(exprs, func(e expr.Expr) expr.Expr { return replaceColumns(e, valueOf) })
}

func typesOf(exprs []expr.Expr) []*column.Type {
	types := make([]*column.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type()
	}
	return types
}

// appendConjuncts appends the terms that AND joins in e.
func appendConjuncts(dst []expr.Expr, e expr.Expr) []expr.Expr {
	and, ok := e.(*expr.Logic)
	if !ok || and.Or {
		return append(dst, e)
	}
	for _, term := range and.Terms {
		dst = appendConjuncts(dst, term)
	}
	return dst
}

// logic joins one or more terms by AND or OR.
func logic(or bool, terms []expr.Expr) expr.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return &expr.Logic{Or: or, Terms: terms}
}

// canonical returns e in the form in which equal values have one representation.
func canonical(e expr.Expr) expr.Expr {
	if call := fn.Canonical(e.Type()); call != nil {
		return &expr.Call{Func: call, Args: []expr.Expr{e}}
	}
	return e
}

// nullable returns c as it is above a join that may find no row for it.
func nullable(c *expr.Column) *expr.Column {
	return &expr.Column{Index: c.Index, Of: c.Of.WithNullable(true)}
}

func asExprs(columns []*expr.Column) []expr.Expr {
	exprs := make([]expr.Expr, len(columns))
	for i, c := range columns {
		exprs[i] = c
	}
	return exprs
}

func boolConst(value bool) expr.Expr {
	return &expr.Const{Value: column.ConstInt(column.TypeBool, bit(value))}
}

func int32Const(value int64) expr.Expr {
	return &expr.Const{Value: column.ConstInt(column.TypeInt32, value)}
}

func textConst(text string) expr.Expr {
	return &expr.Const{Value: column.ConstString(column.TypeString, text)}
}

func int64Const(value int64) expr.Expr {
	return &expr.Const{Value: column.ConstInt(column.TypeInt64, value)}
}

func nullConst(t *column.Type) expr.Expr { return &expr.Const{Value: column.ConstNull(t)} }

func defaultConst(t *column.Type) expr.Expr { return &expr.Const{Value: column.DefaultValue(t)} }

// guarded computes e only where condition holds, and is a default elsewhere.
func guarded(e, condition expr.Expr) expr.Expr {
	return &expr.Case{When: []expr.Expr{condition}, Then: []expr.Expr{e}, Else: defaultConst(e.Type()), Of: e.Type()}
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
