package sql

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// maxParams is how many parameters the protocol's Bind message can carry.
const maxParams = 1<<16 - 1

func (p *parser) primary() Expr {
	if literal := p.literal(); literal != nil {
		return literal
	}
	switch {
	case p.tok.kind == paramToken:
		return p.param()
	case p.is("("):
		return p.parenthesizedExpr()
	case p.is("case"):
		return p.caseExpr()
	case p.is("["):
		return p.bareArray()
	case p.is("{"):
		return p.braces()
	case p.lexer.dialect == ClickHouse && p.isAny("and", "or", "in") && p.peek(1).key == "(":
		return p.call(p.pos(), "")
	case !p.tok.isName():
		p.unexpected("an expression")
	}
	next := p.peek(1)
	if e := p.keywordOperand(next); e != nil {
		return e
	}
	if next.kind == stringToken {
		return p.typedLiteral()
	}
	if next.key == "(" {
		return p.call(p.pos(), "")
	}
	return p.columnRef()
}

// literal reads the current token if it is a literal, or returns nil.
func (p *parser) literal() *Literal {
	kind, text := Null, p.tok.text
	switch {
	case p.tok.kind == integerToken:
		kind = Integer
	case p.tok.kind == stringToken:
		kind = String
	case p.tok.kind == decimalToken:
		kind = Decimal
	case p.is("null"):
		text = ""
	case p.is("true") || p.is("false"):
		kind, text = Bool, p.tok.key
	default:
		return nil
	}
	literal := p.newLiteral(p.pos(), kind, text)
	p.advance()
	return literal
}

// signedLiteral is like literal, and also reads a minus sign and a number.
func (p *parser) signedLiteral() *Literal {
	if !p.is("-") {
		return p.literal()
	}
	sign := p.tok
	p.advance()
	number := p.tok
	if number.kind != integerToken && number.kind != decimalToken {
		p.unexpected("a number")
	}
	literal := p.literal()
	literal.Pos, literal.Text = sign.pos(), p.lexer.src[sign.start:number.end]
	if literal.Text[1:] != number.text {
		literal.Text = "-" + number.text
	}
	return literal
}

func (p *parser) newLiteral(at Pos, kind LiteralKind, text string) *Literal {
	literal := &p.literals.cut(1)[0]
	literal.Pos, literal.Kind, literal.Text = at, kind, text
	return literal
}

func (p *parser) stringLiteral() *Literal {
	at := p.pos()
	return p.newLiteral(at, String, p.take(stringToken, "a string"))
}

func (p *parser) param() Expr {
	at, digits := p.pos(), p.tok.text
	number, err := strconv.Atoi(digits)
	if err != nil || number < 1 || number > maxParams {
		fail(at, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%.20s", digits))
	}
	p.advance()
	return &Param{Pos: at, Number: number}
}

// keywordOperand reads an operand that begins with a word of its own, or
// returns nil if the word is only a name here.
func (p *parser) keywordOperand(next token) Expr {
	at, key := p.pos(), p.tok.key
	switch key {
	case "current_date", "current_timestamp", "localtimestamp", "localtime",
		"current_user", "current_role", "session_user", "current_schema", "current_catalog":
		if next.key != "(" {
			p.advance()
			return call(at, key)
		}
	case "current_time":
		fail(at, sqlerr.Unsupported("a time of day with a zone").WithHint("Use LOCALTIME or CURRENT_TIMESTAMP."))
	case "interval":
		if p.startsInterval(next) {
			return p.interval()
		}
	case "timestamp", "time", "double", "character", "char":
		if next.key == "precision" || next.key == "varying" ||
			(next.key == "with" || next.key == "without") && p.peek(2).key == "time" {
			return p.typedLiteral()
		}
	case "array":
		if next.key == "[" {
			p.advance()
			return p.array(at)
		}
	}
	if rule := specialForm(key); rule != nil && next.key == "(" {
		p.advance()
		p.advance()
		e := rule(p, at)
		p.expect(")")
		return e
	}
	return nil
}

// array reads the brackets of ARRAY[...].
func (p *parser) array(at Pos) Expr {
	outer := p.enter()
	a := &Array{Pos: at}
	p.expect("[")
	if p.is("[") {
		a.Items = list(p, func(p *parser) Expr { return p.array(p.pos()) })
	} else if !p.is("]") {
		a.Items = list(p, (*parser).expr)
	}
	p.expect("]")
	p.leave(outer)
	return a
}

func (p *parser) bareArray() Expr {
	a := &Array{Pos: p.pos(), Bare: true}
	p.expect("[")
	for more := true; more && !p.is("]"); more = p.accept(",") {
		a.Items = append(a.Items, p.listItem())
	}
	p.expect("]")
	return a
}

// braces reads {name:Type} or a map.
func (p *parser) braces() Expr {
	at := p.pos()
	p.expect("{")
	if p.tok.isName() && p.peek(1).key == ":" {
		placeholder := &Placeholder{Pos: at, Name: p.name().Name}
		p.advance()
		placeholder.Type = p.typeName()
		p.expect("}")
		return placeholder
	}
	var args []Expr
	for more := !p.is("}"); more; more = p.accept(",") {
		key := p.expr()
		p.expect(":")
		args = append(args, key, p.expr())
	}
	p.expect("}")
	return call(at, "map", args...)
}

func (p *parser) typedLiteral() Expr {
	t := p.typeName()
	return &Cast{Pos: t.Pos, Type: t, Expr: p.stringLiteral()}
}

// columnRef reads a name with its qualifiers, which may turn out to be a function's or a type's.
func (p *parser) columnRef() Expr {
	first := p.name()
	ref := &ColumnRef{Pos: first.Pos, Name: first.Name}
	for parts := 1; p.accept("."); parts++ {
		if parts == 3 {
			p.checkDatabase(first)
		} else if parts > 3 {
			malformed(ref.Pos, "improper qualified name (too many dotted names)")
		}
		if p.accept("*") {
			return &Star{Pos: ref.Pos, Schema: ref.Table, Table: ref.Name}
		}
		if next := p.peek(1); parts == 1 && next.key == "(" {
			return p.call(ref.Pos, unlessBuiltIn(ref.Name))
		} else if parts == 1 && next.kind == stringToken && unlessBuiltIn(ref.Name) == "" {
			return p.typedLiteral()
		}
		ref.Schema, ref.Table, ref.Name = ref.Table, ref.Name, p.label().Name
	}
	return ref
}

func (p *parser) caseExpr() Expr {
	c := &Case{Pos: p.pos()}
	p.expect("case")
	if !p.is("when") {
		c.Operand = p.expr()
	}
	for c.Whens == nil || p.is("when") {
		p.expect("when")
		cond := p.expr()
		p.expect("then")
		c.Whens = append(c.Whens, When{Cond: cond, Result: p.expr()})
	}
	c.Else = p.exprAfter("else")
	p.expect("end")
	return c
}

// intervalUnit returns the unit that a word names, as toIntervalDay spells it, or "".
func intervalUnit(word string) string {
	switch unit := strings.TrimSuffix(word, "s"); unit {
	case "nanosecond", "microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year":
		return strings.ToUpper(unit[:1]) + unit[1:]
	}
	return ""
}

// startsInterval tells the keyword INTERVAL from a column of that name.
func (p *parser) startsInterval(next token) bool {
	switch {
	case next.key == "-":
		return intervalUnit(p.peek(3).key) != ""
	case next.isName():
		after := p.peek(2)
		return next.isBareAlias() && (intervalUnit(after.key) != "" || after.key == "(" || symbolPrecedence(after.key) >= precAdd)
	}
	return next.key == "(" || next.key == "" && next.kind != endToken
}

// interval reads INTERVAL '1 day', INTERVAL '1' DAY and INTERVAL n DAY.
func (p *parser) interval() Expr {
	at := p.pos()
	p.expect("interval")
	t := &TypeName{Pos: at, Name: "interval"}
	if p.is("(") && p.peek(2).key == ")" && p.peek(3).kind == stringToken {
		t.Args = parenthesized(p, (*parser).typeArg)
	}
	if p.tok.kind != stringToken {
		count := p.exprAbove(precOther)
		unit := intervalUnit(p.tok.key)
		if unit == "" {
			p.unexpected("a unit such as DAY")
		}
		p.advance()
		return call(at, "toInterval"+unit, count)
	}
	text := p.stringLiteral()
	_, err := strconv.Atoi(text.Text)
	counted := err == nil
	// After '3 days', a plural such as "days" can only be an alias.
	if unit := intervalUnit(p.tok.key); unit != "" && t.Args == nil && (counted || !strings.HasSuffix(p.tok.key, "s")) {
		if next := p.peek(1).key; !counted || next == "to" || next == "(" {
			p.intervalFields(t)
			return &Cast{Pos: at, Expr: text, Type: t}
		}
		p.advance()
		if unit == "Quarter" || unit == "Nanosecond" { // PostgreSQL's text has no such unit.
			return call(at, "toInterval"+unit, &Cast{Pos: at, Expr: text, Type: &TypeName{Pos: at, Name: "bigint"}})
		}
		text.Text += " " + lower(unit)
	}
	return &Cast{Pos: at, Expr: text, Type: t}
}
