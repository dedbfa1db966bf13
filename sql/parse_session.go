package sql

// sessionStatement reads the statements about settings, transactions, cursors and prepared statements.
func (p *parser) sessionStatement() Statement {
	at := p.pos()
	switch {
	case p.accept("set"):
		return p.set(at)
	case p.accept("reset"):
		return &Reset{Pos: at, Name: p.settingPhrase()}
	case p.accept("show"):
		return p.show(at)
	case p.accept("use"):
		return &Use{Pos: at, Name: p.name().Name}
	case p.accept("begin"):
		p.acceptAny("work", "transaction")
		return &Begin{Pos: at, TransactionModes: p.transactionModes()}
	case p.acceptPhrase("start", "transaction"):
		return &Begin{Pos: at, Start: true, TransactionModes: p.transactionModes()}
	case p.acceptAny("commit", "end"):
		p.acceptAny("work", "transaction")
		return &Commit{Pos: at, Chain: p.chain()}
	case p.acceptAny("rollback", "abort"):
		if p.acceptAny("work", "transaction"); p.accept("to") {
			return &RollbackTo{Pos: at, Name: p.savepointName()}
		}
		return &Rollback{Pos: at, Chain: p.chain()}
	case p.accept("savepoint"):
		return &Savepoint{Pos: at, Name: p.name().Name}
	case p.accept("release"):
		return &Release{Pos: at, Name: p.savepointName()}
	case p.accept("declare"):
		return p.declare(at)
	case p.isAny("fetch", "move"):
		return p.fetch(at)
	case p.acceptPhrase("close", "all"):
		return &Close{Pos: at}
	case p.accept("close"):
		return &Close{Pos: at, Name: p.name().Name}
	case p.accept("prepare"):
		return p.prepare(at)
	case p.accept("execute"):
		s := &Execute{Pos: at, Name: p.name().Name}
		if p.is("(") {
			s.Args = parenthesized(p, (*parser).expr)
		}
		return s
	case p.accept("discard"):
		kinds := []string{"all", "plans", "sequences", "temp", "temporary"}
		return &Discard{Pos: at, What: kinds[min(p.choose(kinds, "ALL, PLANS, SEQUENCES or TEMP"), len(kinds)-2)]}
	case p.accept("unlisten"):
		if !p.accept("*") {
			p.name()
		}
		return &Unlisten{Pos: at}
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
	if p.acceptPhrase("session", "characteristics", "as", "transaction") {
		return p.setTransaction(at, true)
	}
	s := &Set{Pos: at}
	if s.Local = p.accept("local"); !s.Local && !p.isPhrase("session", "authorization") {
		p.accept("session")
	}
	switch {
	case p.accept("transaction"):
		return p.setTransaction(at, false)
	case p.accept("constraints"):
		if !p.accept("all") {
			refuse(p.pos(), "a deferrable constraint")
		}
		p.choose([]string{"deferred", "immediate"}, "DEFERRED or IMMEDIATE")
		return &SetConstraints{Pos: at}
	case p.acceptPhrase("session", "authorization"):
		s.Name = "session_authorization"
	case p.accept("role"):
		s.Name = "role"
		p.acceptAny("to", "=")
	case p.acceptPhrase("time", "zone"):
		s.Name = "timezone"
		if p.accept("interval") {
			s.Values = []string{"INTERVAL '" + p.stringLiteral().Text + "'"}
			if !p.acceptPhrase("hour", "to", "minute") {
				p.accept("hour")
			}
			return s
		}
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
		for more := true; more; more = p.is(",") && p.peek(2).key != "=" && p.accept(",") {
			s.Values = append(s.Values, p.optionValue())
		}
		if p.accept(",") {
			s.More = list(p, (*parser).setting)
		}
	}
	return s
}

func (p *parser) setTransaction(at Pos, session bool) Statement {
	p.refuseAny("SET TRANSACTION ", "snapshot")
	if p.atStatementEnd() {
		p.unexpected("a transaction mode")
	}
	return &SetTransaction{Pos: at, Session: session, TransactionModes: p.transactionModes()}
}

var isolationLevels = []string{"read committed", "read uncommitted", "repeatable read", "serializable"}

func (p *parser) transactionModes() (modes TransactionModes) {
	for more := !p.atStatementEnd(); more; more = p.accept(",") || !p.atStatementEnd() {
		switch {
		case p.acceptPhrase("read", "only"):
			modes.ReadOnly = "on"
		case p.acceptPhrase("read", "write"):
			modes.ReadOnly = "off"
		case p.accept("deferrable"):
			modes.Deferrable = "on"
		case p.acceptPhrase("not", "deferrable"):
			modes.Deferrable = "off"
		default:
			p.expect("isolation")
			p.expect("level")
			modes.Isolation = isolationLevels[p.choose(isolationLevels, "an isolation level")]
		}
	}
	return modes
}

func (p *parser) chain() bool {
	p.refuseAny("a transaction that is ", "prepared")
	return !p.acceptPhrase("and", "no", "chain") && p.acceptPhrase("and", "chain")
}

func (p *parser) savepointName() string {
	if p.is("savepoint") && p.peek(1).isName() {
		p.advance()
	}
	return p.name().Name
}

func (p *parser) prepare(at Pos) Statement {
	if p.is("transaction") && p.peek(1).kind == stringToken {
		refuse(at, "PREPARE TRANSACTION")
	}
	s := &Prepare{Pos: at, Name: p.name().Name}
	if p.is("(") {
		s.Types = parenthesized(p, (*parser).typeName)
	}
	p.expect("as")
	s.Statement = p.preparable()
	return s
}

func (p *parser) show(at Pos) Statement {
	if s := p.showList(at); s != nil {
		return s
	}
	p.accept("setting")
	return &Show{Pos: at, Name: p.settingPhrase()}
}
