package sql

func (p *parser) createDictionary(s *CreateDictionary) Statement {
	s.IfNotExists, s.Name = p.createdName()
	s.Attributes = parenthesized(p, (*parser).attribute)
	for p.dictionaryClause(s) {
	}
	switch {
	case s.PrimaryKey == nil:
		p.unexpected("PRIMARY KEY")
	case s.Source.Name == "":
		p.unexpected("SOURCE")
	case s.Layout.Name == "":
		p.unexpected("LAYOUT")
	}
	return s
}

func (p *parser) attribute() Attribute {
	name := p.name()
	a := Attribute{Pos: name.Pos, Name: name.Name, Type: p.typeName()}
	for {
		switch {
		case a.Default == nil && p.accept("default"):
			a.Default = p.expr()
		case a.Expression == nil && p.accept("expression"):
			a.Expression = p.expr()
		case p.accept("hierarchical"):
			a.Hierarchical = true
		case !p.acceptAny("injective", "bidirectional"): // These only permit shortcuts.
			return a
		}
	}
}

// dictionaryClause reads one of the clauses after the attributes, and reports whether there was one.
func (p *parser) dictionaryClause(s *CreateDictionary) bool {
	switch {
	case s.PrimaryKey == nil && p.acceptPhrase("primary", "key"):
		if s.PrimaryKey = p.columnList(); s.PrimaryKey == nil {
			s.PrimaryKey = list(p, (*parser).name)
		}
		return true
	case p.is("comment"):
		s.Comment = p.commentClause()
		return true
	case s.Source.Name == "" && p.acceptPhrase("source", "("):
		s.Source = p.method()
	case s.Layout.Name == "" && p.acceptPhrase("layout", "("):
		s.Layout = p.method()
	case p.acceptPhrase("lifetime", "("):
		p.lifetime(s)
	case s.Range == nil && p.acceptPhrase("range", "(", "min"):
		least := p.name()
		p.expect("max")
		s.Range = []Name{least, p.name()}
	case s.Settings == nil && p.acceptPhrase("settings", "("):
		s.Settings = list(p, (*parser).setting)
	default:
		return false
	}
	p.expect(")")
	return true
}

func (p *parser) lifetime(s *CreateDictionary) {
	if !p.accept("min") {
		s.MaxLifetime = p.bounded("LIFETIME", 0, maxSpan.Seconds)
		s.MinLifetime = s.MaxLifetime
		return
	}
	s.MinLifetime = p.bounded("LIFETIME", 0, maxSpan.Seconds)
	p.expect("max")
	s.MaxLifetime = p.bounded("the MAX of this LIFETIME", s.MinLifetime, maxSpan.Seconds)
}

func (p *parser) method() Method {
	m := Method{Pos: p.pos(), Name: lower(p.take(wordToken, "a name"))}
	if !p.accept("(") {
		return m
	}
	for !p.accept(")") {
		o := Option{Pos: p.pos(), Name: lower(p.spelling()), HasValue: true}
		if p.is("(") {
			refuse(o.Pos, "a dictionary's option "+o.Name)
		}
		if o.Value = p.optionValue(); o.Name == "port" && p.accept("(") { // as in tcpPort()
			p.expect(")")
		}
		m.Options = append(m.Options, o)
		p.accept(",")
	}
	return m
}
