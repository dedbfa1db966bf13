package sql

import (
	"strings"
)

// precedence orders operators as PostgreSQL does, loosest first.
type precedence uint8

const (
	precNone precedence = iota
	precConditional
	precOr
	precAnd
	precNot
	precIs
	precCompare
	precMatch // BETWEEN, IN and LIKE
	precOther
	precAdd
	precMultiply
	precPower
	precAtZone
	precSign
	precPostfix
)

// symbolPrecedence is the precedence of an infix symbol, or precNone.
func symbolPrecedence(symbol string) precedence {
	switch symbol {
	case "?":
		return precConditional
	case "=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>":
		return precCompare
	case "||", "~", "~*", "!~", "!~*", "&", "|", "#", "<<", ">>", "~~", "~~*", "!~~", "!~~*", "^@",
		"->", "->>", "#>", "#>>", "@>", "<@", "&&", "@@", "?|", "?&", "<<=", ">>=":
		return precOther
	case "+", "-":
		return precAdd
	case "*", "/", "%":
		return precMultiply
	case "^":
		return precPower
	case "::", "[", ".":
		return precPostfix
	}
	return precNone
}

// infixPrecedence is the precedence of the current token after an operand, or precNone.
func (p *parser) infixPrecedence() precedence {
	switch p.tok.key {
	case "or":
		return precOr
	case "and":
		return precAnd
	case "is", "isnull", "notnull":
		return precIs
	case "between", "in", "like", "ilike", "similar":
		return precMatch
	case "not", "global":
		switch p.peek(1).key {
		case "between", "in", "like", "ilike", "similar", "not":
			return precMatch
		}
	case "regexp":
		if p.operandFollows() {
			return precMatch
		}
	case "overlaps":
		if p.operandFollows() {
			return precOther
		}
	case "div", "mod":
		if p.operandFollows() {
			return precMultiply
		}
	case "at":
		if p.peek(1).key == "time" {
			return precAtZone
		}
	case "collate":
		return precPostfix
	}
	return symbolPrecedence(p.tok.key)
}

// operandFollows tells a word that is an operator from an alias of that name.
func (p *parser) operandFollows() bool {
	next := p.peek(1)
	if next.kind == symbolToken {
		return next.key == "(" || next.key == "-"
	}
	return next.kind != endToken && next.role < connective
}

func (p *parser) expr() Expr {
	if literal := p.listedLiteral(); literal != nil {
		return literal
	}
	return p.exprAbove(precNone)
}

// listedLiteral reads a literal that a comma or parenthesis directly follows,
// or returns nil. Long VALUES and IN lists hold little else.
func (p *parser) listedLiteral() *Literal {
	if next := p.lexer.at(p.tok.end); next != ',' && next != ')' {
		return nil
	}
	return p.literal()
}

// exprAbove reads an expression whose operators all bind tighter than floor.
func (p *parser) exprAbove(floor precedence) Expr {
	outer := p.enter()
	e := p.prefixed()
	for prec := p.infixPrecedence(); prec > floor; prec = p.infixPrecedence() {
		e = p.infix(e, prec)
		p.deepen()
	}
	if p.tok.kind == decimalToken && p.tok.text[0] == '.' {
		refuse(p.pos(), "access to a tuple's element")
	}
	p.leave(outer)
	return e
}

func (p *parser) prefixed() Expr {
	at := p.pos()
	switch {
	case p.accept("-"):
		return negated(at, p.exprAbove(precSign))
	case p.accept("+"):
		return operator(at, "unaryPlus", p.exprAbove(precSign))
	case p.accept("not"):
		return operator(at, "not", p.exprAbove(precNot))
	case p.accept("~"):
		return operator(at, "bitNot", p.exprAbove(precOther))
	case p.accept("@"):
		return call(at, "abs", p.exprAbove(precOther))
	case p.accept("|/"):
		return call(at, "sqrt", p.exprAbove(precOther))
	case p.accept("||/"):
		return call(at, "cbrt", p.exprAbove(precOther))
	}
	return p.primary()
}

// negated folds the sign into a number, without which -9223372036854775808 would not be a bigint.
func negated(at Pos, e Expr) Expr {
	number, ok := e.(*Literal)
	if !ok || number.Kind != Integer && number.Kind != Decimal {
		return operator(at, "negate", e)
	}
	text, wasNegative := strings.CutPrefix(number.Text, "-")
	if !wasNegative {
		text = "-" + text
	}
	number.Pos, number.Text = at, text
	return number
}

func operator(at Pos, name string, args ...Expr) Expr {
	return &Operator{Pos: at, Name: name, Args: args}
}

func call(at Pos, name string, args ...Expr) Expr { return &Call{Pos: at, Name: name, Args: args} }

func (p *parser) notIf(not bool, at Pos, e Expr) Expr {
	if !not {
		return e
	}
	p.deepen()
	return operator(at, "not", e)
}

// infix reads the operator at the current token and whatever it takes on its right.
func (p *parser) infix(left Expr, prec precedence) Expr {
	at, key := p.pos(), p.tok.key
	switch prec {
	case precOr, precAnd:
		logic := &Logic{Pos: at, Or: prec == precOr, Args: []Expr{left}}
		for p.accept(key) {
			logic.Args = append(logic.Args, p.exprAbove(prec))
		}
		return logic
	case precIs:
		return p.isTest(left)
	case precMatch:
		return p.match(left)
	}
	p.advance()
	switch key {
	case "::":
		return &Cast{Pos: at, Expr: left, Type: p.typeName()}
	case "?":
		then := p.expr()
		if !p.accept(":") {
			refuse(at, "operator ?")
		}
		return call(at, "if", left, then, p.expr())
	case "at":
		p.expect("time")
		p.expect("zone")
		return call(at, "timezone", p.exprAbove(prec), left)
	case "div":
		return call(at, "intDiv", left, p.exprAbove(prec))
	case "^@":
		return call(at, "starts_with", left, p.exprAbove(prec))
	case "<=>":
		return p.notIf(true, at, operator(at, "isDistinctFrom", left, p.exprAbove(prec)))
	case "~~", "!~~":
		return p.notIf(key[0] == '!', at, operator(at, "like", left, p.exprAbove(prec)))
	case "~~*", "!~~*":
		return p.notIf(key[0] == '!', at, operator(at, "ilike", left, p.exprAbove(prec)))
	case "[":
		refuse(at, "a subscript")
	case ".":
		refuse(at, "access to a field of a value")
	case "collate":
		refuse(at, "COLLATE")
	case "->", "->>", "#>", "#>>", "@>", "<@", "&&", "@@", "?|", "?&", "<<=", ">>=", "overlaps":
		refuse(at, "operator "+key)
	case "==":
		key = "="
	case "!=":
		key = "<>"
	case "mod":
		key = "%"
	}
	if prec == precCompare && p.isQuantifier() {
		return p.quantified(at, key, left)
	}
	return operator(at, key, left, p.exprAbove(prec))
}

// isQuantifier reports whether ANY (...) or ALL (...) comes next.
func (p *parser) isQuantifier() bool { return p.isAny("any", "some", "all") && p.peek(1).key == "(" }

// quantified reads the two quantified comparisons that mean IN and NOT IN.
func (p *parser) quantified(at Pos, comparison string, left Expr) Expr {
	all, feature := p.is("all"), comparison+" "+strings.ToUpper(p.tok.key)
	p.advance()
	subquery, ok := p.parenthesizedExpr().(*Subquery)
	if !ok {
		refuse(at, feature+" over an array")
	}
	if all && comparison != "<>" || !all && comparison != "=" {
		refuse(at, feature)
	}
	return &In{Pos: at, Not: all, Expr: left, Query: subquery.Query}
}

// isTest reads IS ... The tests of truth go through NOT, which makes their operand a condition.
func (p *parser) isTest(left Expr) Expr {
	at, key := p.pos(), p.tok.key
	p.advance()
	not := key == "notnull" || key == "is" && p.accept("not")
	nullTest := "isNull"
	if not {
		nullTest = "isNotNull"
	}
	switch {
	case key != "is" || p.accept("null"):
		return operator(at, nullTest, left)
	case p.accept("unknown"):
		return operator(at, nullTest, p.notIf(true, at, left))
	case p.isAny("true", "false"):
		opposite := p.newLiteral(at, Bool, "true")
		if p.is("true") {
			opposite.Text = "false"
		}
		p.advance()
		return p.notIf(!not, at, operator(at, "isDistinctFrom", p.notIf(true, at, left), opposite))
	}
	p.refuseAny("IS ", "document", "normalized", "json")
	if !p.acceptPhrase("distinct", "from") {
		p.unexpected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")
	}
	return p.notIf(not, at, operator(at, "isDistinctFrom", left, p.exprAbove(precIs)))
}

// match reads [NOT] BETWEEN, IN, LIKE and their kin.
func (p *parser) match(left Expr) Expr {
	at := p.pos()
	p.accept("global") // It says where a subquery runs, and there is one place.
	not := p.accept("not")
	switch key := p.tok.key; {
	case p.accept("in"):
		return p.in(&In{Pos: at, Not: not, Expr: left})
	case p.accept("between"):
		p.refuseAny("BETWEEN ", "symmetric")
		p.accept("asymmetric")
		low := p.exprAbove(precNot)
		p.expect("and")
		return &Between{Pos: at, Not: not, Expr: left, Low: low, High: p.exprAbove(precMatch)}
	case p.accept("regexp"):
		return p.notIf(not, at, call(at, "match", left, p.exprAbove(precMatch)))
	case p.acceptAny("like", "ilike"):
		if p.isQuantifier() {
			refuse(at, "LIKE over an array")
		}
		args := []Expr{left, p.exprAbove(precMatch)}
		if p.accept("escape") {
			args = append(args, p.exprAbove(precMatch))
		}
		return p.notIf(not, at, operator(at, key, args...))
	}
	p.refusePhrase("similar", "to")
	p.unexpected("")
	return nil
}

func (p *parser) in(in *In) Expr {
	if p.tok.isName() || p.is("[") {
		refuse(p.pos(), "IN with no parentheses")
	}
	in.List, in.Query = p.listOrQuery()
	return in
}

// listOrQuery reads parentheses that hold expressions or a query. In
// ((SELECT 1) UNION ...) that is known only after the first item.
func (p *parser) listOrQuery() ([]Expr, *Query) {
	p.expect("(")
	if p.atQuery() {
		q := p.query()
		p.expect(")")
		return nil, q
	}
	items := list(p, (*parser).listItem)
	if first, ok := items[0].(*Subquery); ok && len(items) == 1 {
		q := p.queryFrom(first.Query)
		p.expect(")")
		return nil, q
	}
	p.expect(")")
	return items, nil
}

// listItem reads an expression between parentheses.
func (p *parser) listItem() Expr {
	e := p.expr()
	if p.is("as") {
		refuse(p.pos(), "an alias inside an expression")
	}
	if p.is("=>") {
		refuse(p.pos(), "a named argument")
	}
	return e
}

func (p *parser) parenthesizedExpr() Expr {
	at := p.pos()
	switch items, q := p.listOrQuery(); {
	case q != nil:
		return &Subquery{Pos: at, Query: q}
	case len(items) == 1:
		return items[0]
	default:
		return &Row{Pos: at, Items: items}
	}
}
