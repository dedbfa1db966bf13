package sql

import "github.com/pgch/pgch/sqlerr"

func (p *parser) create(at Pos) Statement {
	switch {
	case p.accept("table"):
		return p.createTable(at)
	case p.acceptPhrase("materialized", "view"):
		return p.createMaterializedView(at)
	case p.isPhrase("or", "replace"):
		refuse(p.pos(), "CREATE OR REPLACE")
	}
	p.refuseAny("CREATE ", "view", "temp", "temporary", "unlogged", "global", "local", "unique", "recursive", "foreign")
	p.unknownObject("CREATE ")
	return nil
}

// unknownObject stops at a word after CREATE or DROP that names nothing that pgch has.
func (p *parser) unknownObject(verb string) {
	p.refuseAny(verb, "aggregate", "cast", "collation", "database", "dictionary", "domain", "extension", "function",
		"group", "index", "operator", "owned", "policy", "procedure", "publication", "quota", "role", "row", "rule",
		"schema", "sequence", "server", "settings", "statistics", "subscription", "tablespace", "trigger", "type", "user")
	p.unexpected("TABLE or MATERIALIZED VIEW")
}

// createdName reads what follows the kind of object in a CREATE.
func (p *parser) createdName() (ifNotExists bool, name TableName) {
	ifNotExists = p.acceptPhrase("if", "not", "exists")
	name = p.tableName()
	p.refusePhrase("on", "cluster")
	return ifNotExists, name
}

func (p *parser) createTable(at Pos) Statement {
	s := &CreateTable{Pos: at}
	s.IfNotExists, s.Name = p.createdName()
	s.Columns = p.columnDefs(&s.Storage)
	p.storage(&s.Storage)
	p.refuseAny("CREATE TABLE with ", "empty", "clone", "inherits", "with", "tablespace", "using", "partition")
	switch {
	case !p.accept("as"):
		if s.Columns == nil {
			p.unexpected("a list of columns, or AS")
		}
	case s.Columns != nil || p.atQueryStatement():
		s.Query = p.definingQuery()
	default:
		like := p.tableName()
		if p.is("(") {
			refuse(like.Pos, "CREATE TABLE AS a table function")
		}
		s.Like = &like
		p.storage(&s.Storage)
	}
	return s
}

func (p *parser) createMaterializedView(at Pos) Statement {
	s := &CreateMaterializedView{Pos: at}
	s.IfNotExists, s.Name = p.createdName()
	p.refuseAny("a materialized view with ", "refresh", "populate")
	if p.accept("to") {
		to := p.tableName()
		s.To = &to
	}
	s.Columns = p.columnDefs(&s.Storage)
	if s.To == nil {
		p.storage(&s.Storage)
	} else if p.is("engine") || s.Storage.PrimaryKey != nil {
		malformed(p.pos(), "a materialized view with TO has no storage of its own to describe")
	}
	p.refuseAny("a materialized view with ", "refresh", "populate", "empty", "definer", "sql", "with")
	p.expect("as")
	s.Query = p.definingQuery()
	return s
}

func (p *parser) definingQuery() *Query {
	q := p.query()
	p.refusePhrase("with", "no", "data")
	p.acceptPhrase("with", "data")
	p.refuseAny("", "comment")
	return q
}

// columnDefs reads the list of columns and constraints, if it is there.
func (p *parser) columnDefs(storage *Storage) []ColumnDef {
	at := p.pos()
	if !p.accept("(") {
		return nil
	}
	var columns []ColumnDef
	for !p.accept(")") {
		if !p.tableConstraint(storage) {
			columns = append(columns, p.columnDef(storage))
		}
		if !p.is(")") {
			p.expect(",")
		}
	}
	if columns == nil {
		refuse(at, "a table with no columns")
	}
	return columns
}

// tableConstraint reads an item of the list of columns that is not a column, and reports whether it did.
func (p *parser) tableConstraint(storage *Storage) bool {
	named := p.is("constraint") && p.peek(2).role == contextual
	if named {
		p.advance()
		p.name()
	}
	switch {
	case p.isPhrase("primary", "key"):
		p.keyClause(&storage.PrimaryKey, "primary", "key")
		return true
	case named, p.isPhrase("foreign", "key"), p.isAny("unique", "check", "exclude") && p.peek(1).key == "(":
		p.refuseConstraint()
		p.unexpected("a constraint")
	case p.is("like"), p.is("index") && p.atIndex(), p.is("projection") && p.peek(3).key == "select":
		p.refuseAny("CREATE TABLE with ", p.tok.key)
	}
	return false
}

// atIndex tells "INDEX name expression TYPE kind" from a column named index.
func (p *parser) atIndex() bool {
	ahead := *p
	for open := 0; ahead.tok.kind != endToken; ahead.advance() {
		switch {
		case ahead.is("("):
			open++
		case open == 0 && ahead.isAny(",", ")", "type"):
			return ahead.is("type")
		case ahead.is(")"):
			open--
		}
	}
	return false
}

func (p *parser) refuseConstraint() {
	switch p.tok.key {
	case "unique":
		fail(p.pos(), sqlerr.Unsupported("UNIQUE").WithHint(notUniqueHint))
	case "foreign", "references":
		refuse(p.pos(), "FOREIGN KEY")
	}
	p.refuseAny("", "check", "exclude")
}

func (p *parser) columnDef(storage *Storage) ColumnDef {
	name := p.name()
	c := ColumnDef{Pos: name.Pos, Name: name.Name}
	if p.isAny(",", ")") && p.onlyNamesRemain() {
		refuse(c.Pos, "a list of column names with no types")
	}
	if !p.isAny("default", "materialized", "alias", "ephemeral") {
		c.Type = p.typeName()
	}
	for {
		if p.accept("constraint") {
			p.name()
		}
		switch at := p.pos(); {
		case p.accept("null"):
			c.setNull(at, Nullable)
		case p.acceptPhrase("not", "null"):
			c.setNull(at, NotNull)
		case c.Default == nil && p.accept("default"):
			c.Default = p.expr()
		case c.Codecs == nil && p.accept("codec"):
			c.Codecs = parenthesized(p, (*parser).plainCall)
		case p.acceptPhrase("primary", "key"):
			if storage.PrimaryKey != nil {
				fail(at, errTwoPrimaryKeys)
			}
			storage.PrimaryKey = []Expr{&ColumnRef{Pos: c.Pos, Name: c.Name}}
		default:
			p.refuseConstraint()
			p.refuseAny("a column with ", "materialized", "alias", "ephemeral", "generated", "ttl", "comment",
				"collate", "statistics", "settings")
			return c
		}
	}
}

// onlyNamesRemain reports whether the list goes on with bare names up to ") AS".
func (p *parser) onlyNamesRemain() bool {
	ahead := *p
	for ahead.is(",") || ahead.tok.isName() {
		ahead.advance()
	}
	return ahead.isPhrase(")", "as")
}

var errTwoPrimaryKeys = sqlerr.New(sqlerr.InvalidTableDefinition, "a table cannot have more than one primary key")

func (c *ColumnDef) setNull(at Pos, null Nullability) {
	if c.Null != NullUnstated && c.Null != null {
		malformed(at, "conflicting NULL and NOT NULL declarations for column %q", c.Name)
	}
	c.Null = null
}

// storage reads ENGINE and the clauses that go with it, in any order.
func (p *parser) storage(s *Storage) {
	for {
		switch {
		case s.Engine == nil && p.accept("engine"):
			p.accept("=")
			s.Engine = p.plainCall()
		case s.Settings == nil && p.is("settings"):
			s.Settings = p.settings()
		case p.isPhrase("partition", "by"):
			if kind := p.peek(2).key; (kind == "range" || kind == "list" || kind == "hash") && p.peek(3).key == "(" {
				fail(p.pos(), sqlerr.Unsupported("PARTITION BY RANGE, LIST or HASH").
					WithHint("Partition by an expression, such as toYYYYMM(day). Partitions are made as rows arrive."))
			}
			p.keyClause(&s.PartitionBy, "partition", "by")
		case p.is("order"):
			p.keyClause(&s.OrderBy, "order", "by")
		case p.is("primary"):
			p.keyClause(&s.PrimaryKey, "primary", "key")
		default:
			p.refusePhrase("sample", "by")
			p.refuseAny("a table with ", "ttl", "comment")
			return
		}
	}
}

// keyClause reads two words and a key: one expression, a list in parentheses, or tuple(...).
func (p *parser) keyClause(key *[]Expr, first, second string) {
	if *key != nil {
		if first == "primary" {
			fail(p.pos(), errTwoPrimaryKeys)
		}
		p.unexpected("")
	}
	p.expect(first)
	p.expect(second)
	*key = []Expr{}
	if p.isPhrase("tuple", "(") {
		p.advance()
	} else if !p.is("(") || !p.atKeyList() {
		*key = appendFlat(*key, p.keyItem())
		return
	}
	p.expect("(")
	if !p.is(")") {
		for _, item := range list(p, (*parser).keyItem) {
			*key = appendFlat(*key, item)
		}
	}
	p.expect(")")
}

// atKeyList tells the key (a, b) from the key (a + b) % 4.
func (p *parser) atKeyList() bool {
	ahead := *p
	for open := 0; ; {
		if ahead.is("(") {
			open++
		} else if ahead.is(")") {
			open--
		}
		if ahead.advance(); open == 0 || ahead.tok.kind == endToken {
			return ahead.infixPrecedence() == precNone
		}
	}
}

func (p *parser) keyItem() Expr {
	e := p.expr()
	p.refuseAny("a key with ", "desc")
	p.accept("asc")
	return e
}

func (p *parser) drop(at Pos) Statement {
	s := &Drop{Pos: at}
	switch {
	case p.accept("table"):
	case p.accept("view"):
		s.Kind = ViewObject
	case p.acceptPhrase("materialized", "view"):
		s.Kind = MaterializedViewObject
	default:
		p.refuseAny("DROP ", "temporary")
		p.unknownObject("DROP ")
	}
	s.IfExists = p.acceptPhrase("if", "exists")
	s.Names = list(p, (*parser).tableName)
	p.refusePhrase("on", "cluster")
	if s.Cascade = p.accept("cascade"); !s.Cascade {
		p.accept("restrict")
	}
	p.sync()
	return s
}

// sync reads ClickHouse's request to wait for a statement, which pgch always does.
func (p *parser) sync() {
	if !p.acceptPhrase("no", "delay") {
		p.accept("sync")
	}
}

func (p *parser) truncate(at Pos) Statement {
	if p.isAny("database", "all") && p.peek(1).isBareAlias() {
		p.refuseAny("TRUNCATE ", p.tok.key)
	}
	p.accept("table")
	s := &Truncate{Pos: at, IfExists: p.acceptPhrase("if", "exists")}
	s.Tables = list(p, (*parser).tableName)
	p.refusePhrase("on", "cluster")
	// There are no sequences or foreign keys for these to act on.
	if p.acceptAny("restart", "continue") {
		p.expect("identity")
	}
	p.acceptAny("cascade", "restrict")
	p.sync()
	return s
}
