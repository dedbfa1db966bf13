package sql

import "strings"

// sessionStatement reads the statements about settings, transactions and prepared statements.
func (p *parser) sessionStatement() Statement {
	at := p.pos()
	switch {
	case p.accept("set"):
		return p.set(at)
	case p.accept("reset"):
		return &Reset{Pos: at, Name: p.settingPhrase()}
	case p.accept("show"):
		return p.show(at)
	case p.accept("begin"):
		p.acceptAny("work", "transaction")
		return p.transactionModes(&Begin{Pos: at})
	case p.acceptPhrase("start", "transaction"):
		return p.transactionModes(&Begin{Pos: at, Start: true})
	case p.acceptAny("commit", "end"):
		p.transactionEnd()
		return &Commit{Pos: at}
	case p.acceptAny("rollback", "abort"):
		p.transactionEnd()
		return &Rollback{Pos: at}
	case p.accept("deallocate"):
		p.accept("prepare")
		if p.accept("all") {
			return &Deallocate{Pos: at}
		}
		return &Deallocate{Pos: at, Name: p.name().Name}
	}
	p.unknownStatement()
	return nil
}

// settingPhrase reads a setting's name, or the words that SQL has for it.
func (p *parser) settingPhrase() string {
	switch {
	case p.acceptPhrase("time", "zone"):
		return "timezone"
	case p.acceptPhrase("transaction", "isolation", "level"):
		return "transaction_isolation"
	case p.acceptPhrase("session", "authorization"):
		return "session_authorization"
	}
	return p.settingName()
}

func (p *parser) set(at Pos) Statement {
	s := &Set{Pos: at}
	if p.acceptPhrase("session", "characteristics", "as", "transaction") {
		return p.setTransaction(s, "default_transaction_")
	}
	p.refusePhrase("session", "authorization")
	if s.Local = p.accept("local"); !s.Local {
		p.accept("session")
	}
	p.refuseAny("SET ", "role", "constraints")
	switch {
	case p.accept("transaction"):
		s.Local = true
		return p.setTransaction(s, "transaction_")
	case p.acceptPhrase("time", "zone"):
		s.Name = "timezone"
		p.refuseAny("SET TIME ZONE ", "interval")
		if p.accept("local") {
			return s
		}
	case p.accept("names"):
		s.Name = "client_encoding"
	case p.accept("schema"):
		s.Name = "search_path"
	default:
		s.Name = p.settingName()
		if !p.accept("to") {
			p.expect("=")
		}
	}
	if !p.accept("default") {
		s.Values = list(p, (*parser).optionValue)
	}
	if p.is("=") && len(s.Values) > 1 {
		refuse(at, "more than one setting in a SET")
	}
	return s
}

// setTransaction turns a transaction mode into the setting that holds it.
func (p *parser) setTransaction(s *Set, prefix string) Statement {
	p.refuseAny("SET TRANSACTION ", "snapshot")
	switch {
	case p.acceptPhrase("read", "only"):
		s.Name, s.Values = prefix+"read_only", []string{"on"}
	case p.acceptPhrase("read", "write"):
		s.Name, s.Values = prefix+"read_only", []string{"off"}
	default:
		s.Name, s.Values = prefix+"isolation", []string{p.isolationLevel()}
	}
	if p.isAny(",", "read", "isolation", "deferrable", "not") {
		refuse(p.pos(), "more than one mode in a SET TRANSACTION")
	}
	return s
}

func (p *parser) isolationLevel() string {
	p.expect("isolation")
	p.expect("level")
	for _, level := range []string{"read committed", "read uncommitted", "repeatable read", "serializable"} {
		if p.acceptPhrase(strings.Fields(level)...) {
			return level
		}
	}
	p.unexpected("an isolation level")
	return ""
}

func (p *parser) transactionModes(s *Begin) Statement {
	for more := !p.atStatementEnd(); more; more = p.accept(",") || !p.atStatementEnd() {
		switch {
		case p.acceptPhrase("read", "only"):
			s.ReadOnly = "on"
		case p.acceptPhrase("read", "write"):
			s.ReadOnly = "off"
		case p.accept("deferrable"), p.acceptPhrase("not", "deferrable"): // They matter only to SERIALIZABLE.
		default:
			s.Isolation = p.isolationLevel()
		}
	}
	return s
}

func (p *parser) transactionEnd() {
	p.acceptAny("work", "transaction")
	if p.is("to") {
		refuse(p.pos(), "ROLLBACK TO SAVEPOINT")
	}
	p.refuseAny("a transaction that is ", "prepared")
	p.refusePhrase("and", "chain")
	p.acceptPhrase("and", "no", "chain")
}

func (p *parser) show(at Pos) Statement {
	p.refuseAny("SHOW ", "create", "databases", "columns", "dictionaries", "processlist", "grants", "users",
		"roles", "settings", "functions", "engines", "clusters", "index", "indexes", "merges", "full", "temporary")
	if !p.accept("tables") {
		return &Show{Pos: at, Name: p.settingPhrase()}
	}
	s := &ShowTables{Pos: at}
	if p.acceptAny("from", "in") {
		s.Schema = p.name().Name
	}
	if s.Not = p.accept("not"); s.Not || p.isAny("like", "ilike") {
		if s.IgnoreCase = p.accept("ilike"); !s.IgnoreCase {
			p.expect("like")
		}
		s.Like = p.stringLiteral()
	}
	p.refuseAny("SHOW TABLES with ", "where", "limit", "format")
	return s
}
