package sql

import (
	"strings"

	"github.com/pgch/pgch/sqlerr"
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
	case "", ",", ")", "=>":
		return precNone
	case "=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>":
		return precCompare
	case "+", "-":
		return precAdd
	case "*", "/", "%":
		return precMultiply
	case "^":
		return precPower
	case "::", "[", ".":
		return precPostfix
	}
	if isOperatorPart(symbol[0]) {
		return precOther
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
	case "between", "like", "ilike":
		return precMatch
	case "in":
		if p.peek(1).key != "partition" { // which ends the condition of a mutation
			return precMatch
		}
	case "":
		if p.atElement() {
			return precPostfix
		}
	case "similar":
		if p.peek(1).key == "to" {
			return precMatch
		}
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
	case "operator":
		if p.peek(1).key == "(" {
			return precOther
		}
	case "?":
		if p.question != p.pos() {
			p.question, p.conditional = p.pos(), p.colonFollows()
		}
		if p.conditional {
			return precConditional
		}
	}
	return symbolPrecedence(p.tok.key)
}

// colonFollows tells ClickHouse's "c ? a : b" from jsonb's "?". It looks only
// so far, to keep a long list of the latter linear.
func (p *parser) colonFollows() bool {
	const maxTokens = 1000
	ahead := *p
	open, waiting := 0, 0
	for range maxTokens {
		switch {
		case ahead.isAny("(", "["):
			open++
		case ahead.atStatementEnd(), open == 0 && ahead.isAny(",", ")", "]"):
			return false
		case ahead.isAny(")", "]"):
			open--
		case open == 0 && ahead.is("?"):
			waiting++
		case open == 0 && ahead.is(":"):
			if waiting--; waiting == 0 {
				return true
			}
		}
		ahead.advance()
	}
	return false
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
	case symbolPrecedence(p.tok.key) == precOther:
		symbol := p.tok.key
		p.advance()
		p.exprAbove(precOther)
		fail(at, sqlerr.New(sqlerr.UndefinedFunction, "prefix operator does not exist: %s", symbol))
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
	case precPostfix:
		return p.postfix(left)
	case precConditional:
		p.advance()
		then := p.expr()
		p.expect(":")
		return call(at, "if", left, then, p.expr())
	}
	p.advance()
	switch key {
	case "at":
		p.expect("time")
		p.expect("zone")
		return call(at, "timezone", p.exprAbove(prec), left)
	case "div":
		return call(at, "intDiv", left, p.exprAbove(prec))
	case "overlaps":
		return call(at, "overlaps", append(period(left), period(p.exprAbove(prec))...)...)
	case "mod":
		key = "%"
	case "operator":
		key = p.qualifiedOperator()
	}
	return p.binary(at, key, left, prec)
}

// binary reads what stands to the right of an operator's symbol.
func (p *parser) binary(at Pos, symbol string, left Expr, prec precedence) Expr {
	not := false
	switch symbol {
	case "^@":
		return call(at, "starts_with", left, p.exprAbove(prec))
	case "<=>":
		return p.notIf(true, at, operator(at, "isDistinctFrom", left, p.exprAbove(prec)))
	case "~~", "!~~":
		symbol, not = "like", symbol[0] == '!'
	case "~~*", "!~~*":
		symbol, not = "ilike", symbol[0] == '!'
	case "==":
		symbol = "="
	case "!=":
		symbol = "<>"
	}
	// After the others, any(x) can only be ClickHouse's aggregate.
	if prec <= precOther && p.isQuantifier() {
		return p.quantified(at, symbol, not, left)
	}
	return p.notIf(not, at, operator(at, symbol, left, p.exprAbove(prec)))
}

// qualifiedOperator reads the parentheses of OPERATOR(schema.symbol).
func (p *parser) qualifiedOperator() string {
	p.expect("(")
	at, schema := p.pos(), p.qualifier()
	symbol := p.tok.key
	if prec := symbolPrecedence(symbol); prec == precNone || prec == precPostfix {
		p.unexpected("an operator")
	}
	if schema != "" {
		fail(at, sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s.%s", schema, symbol))
	}
	p.advance()
	p.expect(")")
	return symbol
}

// period returns the two ends of an operand of OVERLAPS.
func period(e Expr) []Expr {
	row, ok := e.(*Row)
	if !ok || len(row.Items) != 2 {
		malformed(Pos(e.Position()), "each side of OVERLAPS must be a pair of values")
	}
	return row.Items
}

// isQuantifier reports whether ANY (...) or ALL (...) comes next.
func (p *parser) isQuantifier() bool { return p.isAny("any", "some", "all") && p.peek(1).key == "(" }

// quantified reads ANY (...) or ALL (...) after the operator op or, with not, its negation.
func (p *parser) quantified(at Pos, op string, not bool, left Expr) Expr {
	q := &Quantified{Pos: at, Op: op, All: p.is("all") != not, Expr: left}
	p.advance()
	items, query := p.listOrQuery()
	switch {
	case len(items) > 1:
		malformed(Pos(items[1].Position()), "ANY and ALL take one array or one query")
	case query == nil:
		q.Array = items[0]
	case q.All && op == "<>", !q.All && op == "=":
		return &In{Pos: at, Not: q.All, Expr: left, Query: query}
	}
	q.Query = query
	return p.notIf(not, at, q)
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
	if p.accept("normalized") {
		return p.notIf(not, at, call(at, "is_normalized", left))
	}
	if form := p.normalForm(); form != nil {
		p.expect("normalized")
		return p.notIf(not, at, call(at, "is_normalized", left, form))
	}
	p.refuseAny("IS ", "document", "json")
	if !p.acceptPhrase("distinct", "from") {
		p.unexpected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")
	}
	return p.notIf(not, at, operator(at, "isDistinctFrom", left, p.exprAbove(precIs)))
}

// match reads [NOT] BETWEEN, IN, LIKE and their kin.
func (p *parser) match(left Expr) Expr {
	at := p.pos()
	p.accept("global") // Every subquery is global.
	not := p.accept("not")
	switch key := p.tok.key; {
	case p.accept("in"):
		return p.in(&In{Pos: at, Not: not, Expr: left})
	case p.accept("between"):
		symmetric := p.is("symmetric")
		p.acceptAny("symmetric", "asymmetric")
		low := p.exprAbove(precNot)
		p.expect("and")
		return &Between{Pos: at, Not: not, Symmetric: symmetric, Expr: left, Low: low, High: p.exprAbove(precMatch)}
	case p.accept("regexp"):
		return p.notIf(not, at, call(at, "match", left, p.exprAbove(precMatch)))
	case p.acceptAny("like", "ilike"):
		if p.isQuantifier() {
			return p.quantified(at, key, not, left)
		}
		return p.notIf(not, at, operator(at, key, p.appendPattern(left)...))
	case p.acceptPhrase("similar", "to"):
		pattern := call(at, "similar_to_escape", p.appendPattern()...)
		p.deepen()
		return p.notIf(not, at, operator(at, "~", left, pattern))
	}
	p.unexpected("")
	return nil
}

// appendPattern reads a pattern and its ESCAPE, if it has one.
func (p *parser) appendPattern(args ...Expr) []Expr {
	args = append(args, p.exprAbove(precMatch))
	if p.accept("escape") {
		args = append(args, p.exprAbove(precMatch))
	}
	return args
}

func (p *parser) in(in *In) Expr {
	if at := p.pos(); p.lexer.dialect == ClickHouse && p.acceptPhrase("(", ")") {
		in.List, in.Bare = []Expr{&Array{Pos: at, Bare: true}}, true
		return in
	}
	if p.is("(") {
		in.List, in.Query = p.listOrQuery()
		return in
	}
	if p.lexer.dialect == Postgres && p.tok.kind != stringToken && !p.tok.isName() && !p.isAny("[", "{") {
		p.unexpected(`"("`)
	}
	at := p.pos()
	in.List = []Expr{p.exprAbove(precSign)}
	switch in.List[0].(type) {
	case *Literal:
	case *ColumnRef, *Array, *Call, *Cast, *Placeholder:
		in.Bare = true
	default:
		malformed(at, "this operand of IN must be in parentheses")
	}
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
func (p *parser) listItem() Expr { return p.maybeAliased(p.expr()) }

func (p *parser) maybeAliased(e Expr) Expr {
	if !p.is("as") {
		return e
	}
	p.deepen()
	return p.aliased(e)
}

// aliased reads the AS and the name after e.
func (p *parser) aliased(e Expr) *Aliased {
	p.expect("as")
	return &Aliased{Pos: Pos(e.Position()), Expr: e, Name: p.label().Name}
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
