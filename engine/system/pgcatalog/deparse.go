package pgcatalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/fn"
)

// deparser prints a stored expression as PostgreSQL does: a quoted literal with
// its type and, unless pretty, every operation in parentheses. Tools compare
// that text with what they expect, and pick defaults apart by it.
type deparser struct {
	columns []catalog.Column
	pretty  bool
}

func parseStored(text string, settings catalog.Settings) (sql.Expr, error) {
	return sql.ParseExpr(text, either(settings.Dialect == catalog.DialectClickHouse, sql.ClickHouse, sql.Postgres))
}

// deparse prints an expression over some columns. wanted is the type that it is assigned to, or nil.
func deparse(text string, settings catalog.Settings, columns []catalog.Column, wanted *column.Type, pretty bool) string {
	tree, err := parseStored(text, settings)
	if err != nil {
		return text
	}
	return deparser{columns, pretty}.expr(tree, wanted)
}

// typeOf returns nil for a quoted literal, and for what it cannot bind.
func (d deparser) typeOf(e sql.Expr) *column.Type {
	if l, ok := e.(*sql.Literal); ok && (l.Kind == sql.String || l.Kind == sql.Null) {
		return nil
	}
	scalar, err := planner.Expr(&planner.Context{Env: new(fn.Env), Describe: true}, e, catalog.Fields(d.columns), nil)
	if err != nil {
		return nil
	}
	return scalar.Expr.Type()
}

// bareFunctions are called with no parentheses.
var bareFunctions = []string{
	"current_catalog", "current_date", "current_role", "current_time", "current_timestamp", "current_user", "localtime", "localtimestamp", "session_user",
}

func (d deparser) expr(e sql.Expr, wanted *column.Type) string {
	switch e := e.(type) {
	case *sql.ColumnRef:
		return quote(e.Name)
	case *sql.Literal:
		return literal(e, wanted)
	case *sql.Cast:
		t, err := planner.ResolveType(e.Type)
		if err != nil {
			break
		}
		_, _, modifier := t.OID()
		if l, ok := e.Expr.(*sql.Literal); ok && l.Kind == sql.String {
			return fn.QuoteLiteral(l.Text) + "::" + formatType(t.PG(), modifier)
		}
		return d.cast(e.Expr, formatType(t.PG(), modifier))
	case *sql.Call:
		if len(e.Args) == 0 && slices.Contains(bareFunctions, strings.ToLower(e.Name)) {
			return strings.ToUpper(e.Name)
		}
		if e.Params == nil && !e.Variadic {
			return e.Name + "(" + d.list(e.Args, nil) + ")"
		}
	case *sql.Array:
		if e.Query == nil && len(e.Items) > 0 {
			return "ARRAY[" + d.list(e.Items, column.TypeString) + "]"
		}
	case *sql.Logic:
		conditions := mapped(e.Args, func(arg sql.Expr) string { return d.operand(e, arg, nil) })
		return d.enclose(strings.Join(conditions, either(e.Or, " OR ", " AND ")))
	case *sql.Between:
		if !e.Symmetric {
			return d.expr(&sql.Logic{Or: e.Not, Args: []sql.Expr{
				&sql.Operator{Name: either(e.Not, "<", ">="), Args: []sql.Expr{e.Expr, e.Low}},
				&sql.Operator{Name: either(e.Not, ">", "<="), Args: []sql.Expr{e.Expr, e.High}},
			}}, nil)
		}
	case *sql.In:
		if e.Query == nil {
			return d.enclose(d.operand(e, e.Expr, nil) + either(e.Not, " <> ALL", " = ANY") + " (ARRAY[" + d.list(e.List, d.typeOf(e.Expr)) + "])")
		}
	case *sql.Operator:
		if text, ok := d.operator(e); ok {
			return d.enclose(text)
		}
	}
	return sql.Format(e)
}

func (d deparser) list(items []sql.Expr, wanted *column.Type) string {
	return strings.Join(mapped(items, func(item sql.Expr) string { return d.expr(item, wanted) }), ", ")
}

func (d deparser) enclose(text string) string { return either(d.pretty, text, "("+text+")") }

func (d deparser) cast(e sql.Expr, to string) string {
	text := d.expr(e, nil)
	return either(d.pretty && binding(e) == bindsTightest, text, "("+text+")") + "::" + to
}

func (d deparser) operator(o *sql.Operator) (string, bool) {
	switch name := o.Name; {
	case name == "not":
		return "NOT " + d.operand(o, o.Args[0], nil), true
	case name == "negate":
		return "- " + d.operand(o, o.Args[0], nil), true
	case name == "isNull" || name == "isNotNull":
		return d.operand(o, o.Args[0], nil) + either(name == "isNull", " IS NULL", " IS NOT NULL"), true
	case len(o.Args) == 2:
		symbol := cmp.Or(map[string]string{"like": "~~", "ilike": "~~*", "isDistinctFrom": "IS DISTINCT FROM"}[name], name)
		left, right := d.typeOf(o.Args[0]), d.typeOf(o.Args[1])
		side := func(e sql.Expr, own, other *column.Type) string {
			if own != nil && own.Kind == column.VarChar { // it has no operators of its own
				return d.cast(e, "text")
			}
			if other != nil && (other.Kind == column.VarChar || other.Kind == column.JSONB && strings.HasPrefix(name, "->")) {
				other = nil
			}
			if l, ok := e.(*sql.Literal); ok && l.Kind == sql.Integer && other != nil && other.IsNumber() && other.PG().Size != 2 && !other.IsInteger() {
				return d.cast(e, either(other.IsFloat(), "double precision", "numeric"))
			}
			return d.operand(o, e, other)
		}
		return side(o.Args[0], left, right) + " " + symbol + " " + side(o.Args[1], right, left), true
	}
	return "", false
}

// operand is expr, with the parentheses that PostgreSQL keeps in pretty text.
func (d deparser) operand(parent, e sql.Expr, wanted *column.Type) string {
	text := d.expr(e, wanted)
	inner, outer := binding(e), binding(parent)
	_, isList := e.(*sql.In)
	needed := isList || inner < outer
	if o, ok := parent.(*sql.Operator); ok && outer >= bindsOther && inner != bindsTightest {
		needed = needed || outer == bindsOther || inner == outer && o.Args[0] != e
	}
	return either(d.pretty && needed, "("+text+")", text)
}

// How tightly an expression holds together. Operators other than arithmetic count as one.
const (
	bindsOr = iota
	bindsAnd
	bindsNot
	bindsOther
	bindsSum
	bindsProduct
	bindsTightest
)

func binding(e sql.Expr) int {
	switch e := e.(type) {
	case *sql.Logic:
		return either(e.Or, bindsOr, bindsAnd)
	case *sql.Between:
		return either(e.Not, bindsOr, bindsAnd)
	case *sql.In, *sql.Quantified:
		return bindsOther
	case *sql.Operator:
		switch e.Name {
		case "not":
			return bindsNot
		case "+", "-":
			return bindsSum
		case "*", "/", "%":
			return bindsProduct
		}
		return bindsOther
	}
	return bindsTightest
}

func literal(l *sql.Literal, wanted *column.Type) string {
	switch {
	case l.Kind == sql.String:
		t := cmp.Or(wanted, column.TypeString).PG()
		return fn.QuoteLiteral(l.Text) + "::" + either(t.Name == "bpchar", t.Name, t.SQLName)
	case l.Kind == sql.Integer:
		if n, err := strconv.ParseInt(l.Text, 10, 32); err != nil {
			_, err := strconv.ParseInt(l.Text, 10, 64)
			return "'" + l.Text + "'::" + either(err == nil, "bigint", "numeric")
		} else if n < 0 {
			return "'" + l.Text + "'::integer"
		}
	case l.Kind == sql.Decimal && strings.HasPrefix(l.Text, "-"):
		return "'" + l.Text + "'::numeric"
	}
	return sql.Format(l)
}
