package sql

import "github.com/pgch/pgch/sqlerr"

func (p *parser) copyStatement(at Pos) Statement {
	s := &Copy{Pos: at}
	if p.accept("(") {
		s.Query = p.query()
		p.expect(")")
	} else {
		if p.is("binary") && p.peek(1).isBareAlias() {
			s.Options = append(s.Options, p.oldCopyOption())
		}
		s.Table, s.Columns = p.tableName(), p.columnList()
		s.From = p.accept("from")
	}
	if !s.From {
		p.expect("to")
	}
	if p.tok.kind == stringToken || p.is("program") {
		fail(p.pos(), sqlerr.Unsupported("COPY with a file or program on the server").
			WithHint(`Use STDIN or STDOUT. psql's \copy does that for a file on the client.`))
	}
	if !p.acceptAny("stdin", "stdout") {
		p.unexpected("STDIN or STDOUT")
	}
	p.accept("with")
	if p.is("(") {
		s.Options = append(s.Options, parenthesized(p, (*parser).copyOption)...)
	} else {
		for p.tok.kind == wordToken && !p.is("where") {
			s.Options = append(s.Options, p.oldCopyOption())
		}
	}
	p.refuseAny("COPY with ", "where")
	return s
}

func (p *parser) copyOption() Option {
	o := Option{Pos: p.pos()}
	o.Name = lower(p.spelling())
	switch {
	case p.accept("*"):
		o.Star = true
	case p.is("("):
		o.Columns = p.columnList()
	case p.tok.kind == wordToken:
		o.Value, o.HasValue = lower(p.spelling()), true
	case !p.isAny(",", ")"):
		o.Value, o.HasValue = p.optionValue(), true
	}
	return o
}

// oldCopyOption reads an option in the syntax from before PostgreSQL 9.0, which psql and drivers still send.
func (p *parser) oldCopyOption() Option {
	o := Option{Pos: p.pos(), Name: p.tok.key}
	switch {
	case p.acceptAny("csv", "binary"):
		o.Name, o.Value, o.HasValue = "format", o.Name, true
	case p.acceptAny("header", "freeze"):
	case p.acceptAny("delimiter", "null", "quote", "escape", "encoding"):
		p.accept("as")
		o.Value, o.HasValue = p.stringLiteral().Text, true
	case p.acceptPhrase("force", "quote", "*"):
		o.Name, o.Star = "force_quote", true
	case p.acceptPhrase("force", "quote"):
		o.Name, o.Columns = "force_quote", list(p, (*parser).name)
	case p.acceptPhrase("force", "not", "null"):
		o.Name, o.Columns = "force_not_null", list(p, (*parser).name)
	case p.acceptPhrase("force", "null"):
		o.Name, o.Columns = "force_null", list(p, (*parser).name)
	default:
		p.unexpected("a COPY option")
	}
	return o
}
