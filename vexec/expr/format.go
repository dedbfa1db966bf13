package expr

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// maxShownMembers keeps a long IN list from swamping a plan.
const maxShownMembers = 10

// Format returns e as text for a person to read, as in EXPLAIN.
func Format(e Expr, name func(col int) string) string {
	p := printer{name: name}
	p.expr(e)
	return p.String()
}

type printer struct {
	strings.Builder
	name func(col int) string
}

func (p *printer) expr(e Expr) {
	switch e := e.(type) {
	case *Column:
		p.WriteString(p.name(e.Index))
	case *Param:
		p.WriteString(e.Name)
	case *Const:
		p.value(e.Value, 0)
	case *Call:
		p.call(e)
	case *Logic:
		if e.Or {
			p.list(e.Terms, " OR ", p.operand)
		} else {
			p.list(e.Terms, " AND ", p.operand)
		}
	case *Case:
		p.WriteString("CASE")
		for i, when := range e.When {
			p.WriteString(" WHEN ")
			p.list([]Expr{when, e.Then[i]}, " THEN ", p.expr)
		}
		p.WriteString(" ELSE ")
		p.expr(e.Else)
		p.WriteString(" END")
	case *Coalesce:
		p.WriteString("coalesce(")
		p.list(e.Args, ", ", p.expr)
		p.WriteString(")")
	case *In:
		p.in(e)
	case *Fail:
		fmt.Fprint(p, cmp.Or(e.Label, "error("+quote(e.Err.Error())+")"))
	default:
		fmt.Fprint(p, e)
	}
}

func (p *printer) call(e *Call) {
	switch {
	case e.Func.Name == fn.CastName:
		p.operand(e.Args[0])
		p.WriteString("::" + e.Type().WithNullable(false).String())
	case e.Func.Lambda != nil:
		p.higherOrder(e)
	case isInfix(e):
		p.list(e.Args, " "+e.Func.Name+" ", p.operand)
	default:
		p.WriteString(e.Func.Name + "(")
		p.list(e.Args, ", ", p.expr)
		p.WriteByte(')')
	}
}

func (p *printer) in(e *In) {
	p.operand(e.Value)
	p.WriteString(" IN (")
	for i := range min(e.Set.Len, maxShownMembers) {
		if i > 0 {
			p.WriteString(", ")
		}
		p.value(e.Set, i)
	}
	if hidden := e.Set.Len - maxShownMembers; hidden > 0 {
		fmt.Fprintf(p, " and %d more", hidden)
	}
	p.WriteByte(')')
}

func isInfix(e Expr) bool {
	switch e := e.(type) {
	case *Logic, *In:
		return true
	case *Call:
		return len(e.Args) == 2 && fn.IsOperator(e.Func.Name)
	}
	return false
}

func (p *printer) operand(e Expr) {
	if isInfix(e) {
		p.WriteByte('(')
		defer p.WriteByte(')')
	}
	p.expr(e)
}

func (p *printer) list(es []Expr, separator string, print func(Expr)) {
	for i, e := range es {
		if i > 0 {
			p.WriteString(separator)
		}
		print(e)
	}
}

func (p *printer) value(v *column.Vector, row int) {
	switch {
	case v.IsNull(row):
		p.WriteString("NULL")
	case v.Type.Kind == column.Bool:
		fmt.Fprint(p, v.Int(row) != 0)
	default:
		text := string(column.TextEncoder(v.Type, column.TextOptions{Zone: time.UTC})(nil, v, row))
		if !v.Type.IsNumber() {
			text = quote(text)
		}
		p.WriteString(text)
	}
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
