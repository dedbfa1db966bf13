package sql

import (
	"cmp"
	"slices"
	"strings"
)

// takesLambda reports whether "->" in a function's first argument makes a lambda
// and is not jsonb's operator. ClickHouse's higher-order functions are all named
// like arrayMap or mapFilter, and none of PostgreSQL's functions is.
func takesLambda(function string) bool {
	name := lower(function)
	rest, ok := strings.CutPrefix(name, "array")
	if !ok {
		rest, ok = strings.CutPrefix(name, "map")
	}
	return ok && rest != "" && rest[0] != '_'
}

func (p *parser) atLambda() bool {
	ahead := *p
	enclosed := ahead.accept("(")
	for more := true; more; more = enclosed && ahead.accept(",") {
		if !ahead.tok.isName() {
			return false
		}
		ahead.advance()
	}
	return (!enclosed || ahead.accept(")")) && ahead.is("->")
}

// lambdaOrExpr reads what WITH gives a name to. A lambda may be in parentheses.
func (p *parser) lambdaOrExpr() Expr {
	if p.atLambda() {
		return p.lambda()
	}
	if ahead := *p; !ahead.accept("(") || !ahead.atLambda() {
		return p.expr()
	}
	p.advance()
	l := p.lambda()
	p.expect(")")
	return l
}

func (p *parser) lambda() *Lambda {
	l := &Lambda{Pos: p.pos()}
	names := p.columnList()
	if names == nil {
		names = []Name{p.name()}
	}
	const maxParams = 64
	for i, name := range names {
		if slices.Contains(l.Params, name.Name) || i == maxParams {
			malformed(name.Pos, "a lambda takes up to %d parameters, with different names", maxParams)
		}
		l.Params = append(l.Params, name.Name)
	}
	p.expect("->")
	l.Body = p.exprAbove(precNone)
	Inspect(l.Body, func(n Node) bool {
		if ref, ok := n.(*ColumnRef); ok {
			ref.Local = slices.Contains(l.Params, cmp.Or(ref.Schema, ref.Table, ref.Name))
		}
		_, isQuery := n.(*Query)
		return !isQuery
	})
	return l
}
