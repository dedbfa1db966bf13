package sql

import "github.com/pgch/pgch/sqlerr"

// preparable reads a query, INSERT, UPDATE or DELETE.
func (p *parser) preparable() (s Statement) {
	outer := p.enter()
	with := p.with()
	if p.isAny("insert", "update", "delete") {
		p.intoDepth = 0
	}
	switch {
	case p.accept("insert"):
		s = p.insert(with)
	case p.accept("update"):
		s = p.update(with)
	case p.acceptPhrase("delete", "from"):
		d := &Delete{Pos: with.Pos, Target: p.target(with)}
		p.chosenRows(&d.Target, "using")
		s = d
	case p.accept("delete"):
		p.unexpected("FROM")
	default:
		s = p.queryAfter(with)
	}
	p.leave(outer)
	return s
}

func (p *parser) insert(with withClause) Statement {
	p.expect("into")
	beforeName := func(word string) bool { return p.is(word) && p.peek(1).isName() && p.peek(1).key != "values" }
	if beforeName("table") {
		p.advance()
	}
	if beforeName("function") && p.peek(2).key == "(" {
		return p.insertIntoFunction(with)
	}
	s := &Insert{Pos: with.Pos, Table: p.tableName()}
	if p.accept("as") {
		s.Alias = p.name().Name
	}
	s.Columns = p.insertedColumns()
	if s.OverridingSystem = p.acceptPhrase("overriding", "system", "value"); !s.OverridingSystem {
		s.OverridingUser = p.acceptPhrase("overriding", "user", "value")
	}
	s.Settings = p.settings()
	if p.isPhrase("format", "values") {
		p.advance()
	}
	if p.isAny("format", "from") {
		fail(p.pos(), sqlerr.Unsupported("INSERT with %s", upper(p.tok.key)).WithHint("Send a file with pgch load, or with COPY ... FROM STDIN."))
	}
	switch source := p.pos(); {
	case p.acceptPhrase("default", "values"):
		s.Values = &Values{Pos: source, Rows: [][]Expr{nil}}
	case p.is("values"):
		s.setSource(p.insertedValues(with))
	default:
		s.setSource(with.before(p.query()))
	}
	if p.isPhrase("on", "conflict") {
		fail(p.pos(), sqlerr.Unsupported("ON CONFLICT").WithHint(notUniqueHint))
	}
	s.Returning = p.returning()
	return s
}

func (p *parser) insertIntoFunction(with withClause) Statement {
	p.expect("function")
	s := &Insert{Pos: with.Pos, Function: p.plainCall()}
	p.refuseAny("INSERT INTO FUNCTION with ", "partition")
	s.Columns = p.insertedColumns()
	s.Settings = p.settings()
	s.setSource(with.before(p.query()))
	return s
}

// insertedColumns reads a list of columns, unless the parenthesis begins the rows.
func (p *parser) insertedColumns() []Name {
	if !p.is("(") || !p.peek(1).isName() || p.isPhrase("(", "values", "(") {
		return nil
	}
	return p.columnList()
}

const notUniqueHint = "A key sorts rows and does not make them unique. ReplacingMergeTree is the engine that keeps one row for each key."

func (s *Insert) setSource(q *Query) {
	if values, ok := q.Body.(*Values); ok && !q.hasWith() && !q.hasTail() {
		s.Values = values
	} else {
		s.Query = q
	}
}

// insertedValues reads a query that begins with VALUES. If that is all of it, it may use DEFAULT.
func (p *parser) insertedValues(with withClause) *Query {
	at, defaultAt := p.pos(), Pos(0)
	values := p.values(func(p *parser) Expr {
		if p.is("default") {
			defaultAt = p.pos()
		}
		return p.valueOrDefault()
	})
	q := p.unions(&Query{Pos: at, Body: values}, false)
	if defaultAt != 0 && (q.Body != values || q.hasTail()) {
		malformed(defaultAt, "DEFAULT is not allowed in this context")
	}
	if defaultAt != 0 && (with.queries != nil || with.aliases != nil) {
		refuse(defaultAt, "DEFAULT in an INSERT that follows WITH")
	}
	return with.before(q)
}

func (p *parser) returning() []SelectItem {
	if !p.accept("returning") {
		return nil
	}
	return list(p, (*parser).selectItem)
}

func (p *parser) target(with withClause) Target {
	t := Target{With: with.queries, Recursive: with.recursive, Table: p.relation()}
	p.onCluster()
	if p.accept("as") || p.tok.isBareAlias() && !p.is("set") {
		t.Alias = p.name().Name
	}
	return t
}

// chosenRows reads the end of an UPDATE or DELETE, whose other tables follow the word from.
func (p *parser) chosenRows(t *Target, from string) {
	if p.accept(from) {
		t.From = p.from()
	}
	t.Partition = p.inPartition()
	p.refusePhrase("where", "current", "of")
	t.Where = p.exprAfter("where")
	t.Returning = p.returning()
}

func (p *parser) update(with withClause) Statement {
	s := &Update{Pos: with.Pos, Target: p.target(with)}
	p.expect("set")
	for more := true; more; more = p.accept(",") {
		s.Set = p.appendAssignments(s.Set)
	}
	p.chosenRows(&s.Target, "from")
	return s
}

func (p *parser) appendAssignments(set []Assignment) []Assignment {
	columns := p.columnList()
	if columns == nil {
		columns = []Name{p.name()}
		if p.isAny("[", ".") {
			refuse(p.pos(), "assignment to a part of a column")
		}
		p.expect("=")
		return append(set, Assignment{Columns: columns, Value: p.valueOrDefault()})
	}
	p.expect("=")
	at := p.pos()
	p.accept("row")
	if p.is("(") && (p.peek(1).key == "select" || p.peek(1).key == "with") {
		return append(set, Assignment{Columns: columns, Value: p.parenthesizedExpr()})
	}
	values := parenthesized(p, (*parser).valueOrDefault)
	if len(values) != len(columns) {
		malformed(at, "number of columns does not match number of values")
	}
	for i, value := range values {
		set = append(set, Assignment{Columns: columns[i : i+1], Value: value})
	}
	return set
}

func (p *parser) valueOrDefault() Expr {
	if at := p.pos(); p.accept("default") {
		return &Default{Pos: at}
	}
	return p.expr()
}
