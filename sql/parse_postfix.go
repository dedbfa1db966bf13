package sql

import (
	"regexp"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// atElement reports whether the token, which looks like a fraction, is the end of t.1.
func (p *parser) atElement() bool { return p.tok.kind == decimalToken && p.tok.text[0] == '.' }

// postfix reads a cast, subscripts, a field, a tuple's element or a collation.
func (p *parser) postfix(left Expr) Expr {
	switch at := p.pos(); {
	case p.atElement():
		if strings.Trim(p.tok.text[1:], "0123456789") != "" {
			p.unexpected("")
		}
		return call(at, "tupleElement", left, p.newLiteral(at, Integer, p.take(decimalToken, "")[1:]))
	case p.accept("::"):
		return &Cast{Pos: at, Expr: left, Type: p.typeBefore(p.lexer.dialect != ClickHouse)}
	case p.accept("collate"):
		return &Collate{Pos: at, Expr: left, Name: p.collation()}
	case p.acceptPhrase(".", "*"):
		return &Field{Pos: at, Expr: left}
	case p.accept("."):
		return &Field{Pos: at, Expr: left, Name: p.label().Name}
	default:
		s := &Subscript{Pos: at, Expr: left}
		for p.accept("[") {
			s.Indexes = append(s.Indexes, p.index())
			p.expect("]")
		}
		return s
	}
}

func (p *parser) index() Index {
	var first Expr
	if !p.is(":") {
		first = p.expr()
	}
	switch {
	case !p.accept(":"):
		return Index{High: first}
	case p.is("]"):
		return Index{Slice: true, Low: first}
	}
	return Index{Slice: true, Low: first, High: p.expr()}
}

var localeName = regexp.MustCompile(`^[a-z]{2,3}([-_.]|$)`)

// collation reads the name of a collation that orders text by its bytes.
func (p *parser) collation() string {
	at := p.pos()
	if p.tok.kind != stringToken {
		schema, name := p.qualifier(), p.label().Name
		switch name {
		case "default", "C", "POSIX", "ucs_basic", "C.utf8", "C.UTF-8":
			if schema == "" {
				return name
			}
		}
		if !localeName.MatchString(name) {
			fail(at, sqlerr.New(sqlerr.UndefinedObject, `collation %q for encoding "UTF8" does not exist`, name))
		}
	}
	fail(at, sqlerr.Unsupported("the collation of a language").WithHint(`Text sorts by its bytes, as with COLLATE "C".`))
	return ""
}
