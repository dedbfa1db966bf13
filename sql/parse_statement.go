package sql

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

func (p *parser) statements() []Statement {
	var statements []Statement
	for p.tok.kind != endToken {
		if p.accept(";") {
			continue
		}
		at := p.pos()
		p.onCluster()
		s := p.statement()
		if _, isQuery := s.(*Query); !isQuery && p.is("settings") {
			s = &WithSettings{Statement: s, Settings: p.settings()}
		}
		if p.cluster != nil {
			s, p.cluster = &OnCluster{Pos: at, Cluster: p.cluster.Cluster, Statement: s}, nil
		}
		statements = append(statements, s)
		if !p.atStatementEnd() {
			p.unexpected("")
		}
	}
	return statements
}

func (p *parser) statement() Statement {
	if s := p.accessStatement(); s != nil {
		return s
	}
	at := p.pos()
	switch {
	case p.atQueryStatement(), p.isAny("insert", "update", "delete"):
		p.intoDepth, p.into = p.depth+1, nil
		s := p.preparable()
		if p.intoDepth = 0; p.into != nil {
			p.into.Pos, p.into.Query = at, s.(*Query)
			return p.into
		}
		return s
	case p.accept("alter"):
		return p.alter(at)
	case p.acceptPhrase("comment", "on"):
		return p.comment(at)
	case p.acceptPhrase("refresh", "materialized", "view"):
		concurrently := p.accept("concurrently")
		s := &Refresh{Pos: at, Name: p.tableName(), NoData: p.noData()}
		if concurrently && s.NoData {
			malformed(at, "CONCURRENTLY and WITH NO DATA options cannot be used together")
		}
		return s
	case p.isAny("analyze", "analyse", "vacuum"):
		return p.analyze(at)
	case p.accept("copy"):
		return p.copyStatement(at)
	case p.accept("create"):
		return p.create(at, p.acceptPhrase("or", "replace"))
	case p.accept("replace"):
		return p.create(at, true)
	case p.accept("rename"):
		return p.renameTables(at, false)
	case p.accept("exchange"):
		return p.renameTables(at, true)
	case p.accept("attach"):
		return p.detach(at, true)
	case p.accept("detach"):
		return p.detach(at, false)
	case p.accept("drop"):
		return p.drop(at)
	case p.accept("truncate"):
		return p.truncate(at)
	case p.accept("optimize"):
		return p.optimize(at)
	case p.accept("backup"):
		return p.backup(at, false)
	case p.accept("restore"):
		return p.backup(at, true)
	case p.accept("explain"):
		return p.explain(at)
	}
	if s := p.adminStatement(); s != nil {
		return s
	}
	return p.sessionStatement()
}

func (p *parser) atQueryStatement() bool { return p.isAny("select", "with", "values", "table", "(") }

// unknownStatement stops at a first word that starts nothing that pgch runs.
func (p *parser) unknownStatement() {
	if p.is("lock") { // also where pg_dump stops
		fail(p.pos(), sqlerr.Unsupported("LOCK").
			WithHint("Readers see a snapshot and need no lock. In place of pg_dump, use pgch backup, or COPY ... TO STDOUT for a table's rows."))
	}
	p.refuseAny("", "call", "checkpoint", "cluster", "do", "import", "listen", "load", "merge", "notify", "reindex", "security", "undrop")
	p.unexpected("a statement")
}

// settings reads a SETTINGS clause, if it is there.
func (p *parser) settings() []Option {
	if !p.accept("settings") {
		return nil
	}
	return list(p, (*parser).setting)
}

func (p *parser) setting() Option {
	o := Option{Pos: p.pos(), Name: p.settingName(), HasValue: true}
	p.expect("=")
	o.Value = p.optionValue()
	return o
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
	p.onCluster()
	if p.is("partition") {
		s.Partition = new(p.partition())
	}
	s.Final, s.Cleanup = p.acceptAny("final", "force"), p.accept("cleanup")
	if s.Deduplicate = p.accept("deduplicate"); s.Deduplicate && p.accept("by") {
		s.By = list(p, (*parser).selectItem)
	}
	return s
}

// vacuumOptions only tune how PostgreSQL frees space.
var vacuumOptions = []string{"analyze", "analyse", "disable_page_skipping", "freeze", "full", "index_cleanup", "parallel", "process_toast", "truncate"}

func (p *parser) analyze(at Pos) Statement {
	s := &Analyze{Pos: at, Vacuum: p.is("vacuum")}
	if p.advance(); p.is("(") {
		for _, o := range parenthesized(p, (*parser).copyOption) {
			if o.Name != "verbose" && o.Name != "skip_locked" && !(s.Vacuum && slices.Contains(vacuumOptions, o.Name)) {
				malformed(o.Pos, "unrecognized option %q", o.Name)
			}
		}
	}
	for p.is("verbose") || s.Vacuum && p.isAny("full", "freeze", "analyze", "analyse") {
		p.advance()
	}
	for more := !p.atStatementEnd(); more; more = p.accept(",") {
		s.Tables = append(s.Tables, p.tableName())
		p.columnList()
	}
	return s
}
