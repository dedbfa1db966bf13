package sql

import (
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

func (p *parser) statements() []Statement {
	var statements []Statement
	for p.tok.kind != endToken {
		if p.accept(";") {
			continue
		}
		statements = append(statements, p.statement())
		if !p.atStatementEnd() {
			p.unexpected("")
		}
	}
	return statements
}

func (p *parser) statement() Statement {
	at := p.pos()
	switch {
	case p.atQueryStatement():
		return p.query()
	case p.accept("insert"):
		return p.insert(at)
	case p.accept("copy"):
		return p.copyStatement(at)
	case p.accept("create"):
		return p.create(at)
	case p.accept("drop"):
		return p.drop(at)
	case p.accept("truncate"):
		return p.truncate(at)
	case p.accept("optimize"):
		return p.optimize(at)
	case p.accept("explain"):
		return p.explain(at)
	}
	return p.sessionStatement()
}

func (p *parser) atQueryStatement() bool { return p.isAny("select", "with", "values", "table", "(") }

// unknownStatement stops at a first word that starts nothing that pgch runs.
func (p *parser) unknownStatement() {
	p.refuseAny("", "alter", "analyze", "attach", "backup", "call", "check", "checkpoint", "close", "cluster",
		"comment", "declare", "delete", "desc", "describe", "detach", "discard", "do", "exchange", "execute",
		"exists", "fetch", "grant", "import", "kill", "listen", "load", "lock", "merge", "move", "notify",
		"prepare", "reassign", "refresh", "reindex", "release", "rename", "replace", "restore", "revoke",
		"savepoint", "security", "system", "undrop", "unlisten", "update", "use", "vacuum")
	p.unexpected("a statement")
}

func (p *parser) insert(at Pos) Statement {
	p.expect("into")
	if p.isAny("table", "function") && p.peek(1).isName() && p.peek(1).key != "values" {
		p.refuseAny("INSERT INTO ", "function")
		p.advance()
	}
	s := &Insert{Pos: at, Table: p.tableName()}
	p.refuseAny("INSERT with ", "as")
	if p.is("(") && p.peek(1).isName() && !p.isPhrase("(", "values", "(") {
		s.Columns = p.columnList()
	}
	s.Settings = p.settings()
	p.refuseAny("INSERT with ", "format", "overriding", "from")
	switch source := p.pos(); {
	case p.acceptPhrase("default", "values"):
		s.Values = &Values{Pos: source, Rows: [][]Expr{nil}}
	case p.is("values"):
		s.setSource(p.insertedValues())
	default:
		s.setSource(p.query())
	}
	if p.isPhrase("on", "conflict") {
		fail(p.pos(), sqlerr.Unsupported("ON CONFLICT").WithHint(notUniqueHint))
	}
	p.refuseAny("", "returning")
	return s
}

const notUniqueHint = "A key sorts rows and does not make them unique. ReplacingMergeTree is the engine that keeps one row for each key."

func (s *Insert) setSource(q *Query) {
	if values, ok := q.Body.(*Values); ok && q.With == nil && !q.hasTail() {
		s.Values = values
	} else {
		s.Query = q
	}
}

// insertedValues reads a query that begins with VALUES. If that is all of it, it may use DEFAULT.
func (p *parser) insertedValues() *Query {
	at, defaultAt := p.pos(), Pos(0)
	values := p.values(func(p *parser) Expr {
		if !p.is("default") {
			return p.expr()
		}
		defaultAt = p.pos()
		p.advance()
		return &Default{Pos: defaultAt}
	})
	q := p.unions(&Query{Pos: at, Body: values}, false)
	if defaultAt != 0 && (q.Body != values || q.hasTail()) {
		malformed(defaultAt, "DEFAULT is not allowed in this context")
	}
	return q
}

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

// settings reads a SETTINGS clause, if it is there.
func (p *parser) settings() []Option {
	if !p.accept("settings") {
		return nil
	}
	return list(p, func(p *parser) Option {
		o := Option{Pos: p.pos(), HasValue: true}
		o.Name = p.settingName()
		p.expect("=")
		o.Value = p.optionValue()
		return o
	})
}

func (p *parser) settingName() string {
	parts := []string{p.spelling()}
	for p.accept(".") {
		parts = append(parts, p.spelling())
	}
	return lower(strings.Join(parts, "."))
}

// optionValue reads a word, number or string.
func (p *parser) optionValue() string {
	if p.tok.kind == wordToken || p.tok.kind == quotedNameToken {
		return p.label().Name
	}
	p.accept("+")
	literal := p.signedLiteral()
	if literal == nil {
		p.unexpected("a value")
	}
	return literal.Text
}

func (p *parser) optimize(at Pos) Statement {
	p.expect("table")
	s := &Optimize{Pos: at, Table: p.tableName()}
	p.refusePhrase("on", "cluster")
	s.Final = p.accept("final")
	p.refuseAny("OPTIMIZE with ", "partition", "deduplicate", "cleanup", "settings")
	return s
}

func (p *parser) explain(at Pos) Statement {
	if p.is("(") && p.peek(1).isName() && p.peek(1).key != "values" {
		p.advance()
		p.explainOptions()
		p.expect(")")
	}
	p.accept("plan")
	if p.tok.kind == wordToken && !p.atQueryStatement() {
		refuse(p.pos(), "EXPLAIN "+strings.ToUpper(p.tok.key))
	}
	return &Explain{Pos: at, Query: p.query()}
}

// explainOptions accepts only the options that ask for what EXPLAIN does anyway.
func (p *parser) explainOptions() {
	for _, o := range list(p, (*parser).copyOption) {
		isOff := o.Value == "off" || o.Value == "false" || o.Value == "0"
		if !isOff && (o.Name != "format" || o.Value != "text") {
			refuse(o.Pos, "EXPLAIN option "+strings.ToUpper(o.Name))
		}
	}
}
