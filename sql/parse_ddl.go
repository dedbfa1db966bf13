package sql

import "cmp"

func (p *parser) create(at Pos, orReplace bool) Statement {
	unlogged, temporary := p.is("unlogged"), p.persistence()
	switch {
	case unlogged && p.isAny("view", "recursive"):
		malformed(at, "views cannot be unlogged because they do not have storage")
	case unlogged && p.is("materialized"):
		refuse(at, "an unlogged materialized view")
	case p.isAny("view", "recursive"):
		return p.createView(&CreateView{Pos: at, OrReplace: orReplace, Temporary: temporary})
	case p.accept("table"):
		return p.createTable(&CreateTable{Pos: at, OrReplace: orReplace, Temporary: temporary, Unlogged: unlogged})
	case temporary || unlogged:
	case p.acceptPhrase("materialized", "view"):
		return p.createMaterializedView(&CreateMaterializedView{Pos: at, OrReplace: orReplace})
	case p.accept("dictionary"):
		return p.createDictionary(&CreateDictionary{Pos: at, OrReplace: orReplace})
	case orReplace:
	case p.accept("schema"):
		s := &CreateSchema{Pos: at, IfNotExists: p.acceptPhrase("if", "not", "exists")}
		if !p.is("authorization") {
			s.Name = p.name()
		}
		if p.accept("authorization") {
			if s.Owner = p.role(); s.Name.Name == "" {
				s.Name = s.Owner
			}
		}
		if s.Name.Name == "" {
			refuse(at, "a schema named after the current role")
		}
		p.onCluster()
		p.refuseAny("CREATE SCHEMA with ", "create", "grant")
		return s
	case p.accept("database"):
		s := &CreateSchema{Pos: at, Database: true, IfNotExists: p.acceptPhrase("if", "not", "exists"), Name: p.name()}
		p.onCluster()
		if p.acceptPhrase("with", "owner") || p.accept("owner") {
			p.accept("=")
			s.Owner = p.role()
		}
		// Every schema is what ClickHouse calls Atomic.
		if p.acceptPhrase("engine", "=", "atomic"); p.tok.kind == wordToken {
			p.refuseAny("CREATE DATABASE with ", p.tok.key)
		}
		return s
	case p.accept("index"):
		return p.createIndex(at)
	}
	p.refuseConstraint()
	p.unknownObject("CREATE ")
	return nil
}

// persistence reads TEMPORARY and its kin, or UNLOGGED, and reports whether it was the former.
func (p *parser) persistence() bool {
	if p.accept("unlogged") {
		return false
	}
	if next := p.peek(1).key; next == "temp" || next == "temporary" {
		p.acceptAny("local", "global")
	}
	return p.acceptAny("temp", "temporary")
}

// unknownObject stops at a word after CREATE, ALTER or DROP that names nothing that pgch has.
func (p *parser) unknownObject(verb string) {
	p.refuseAny(verb, "aggregate", "cast", "collation", "database", "domain", "extension", "function",
		"large", "default", "system", "foreign", "text", "operator", "policy", "procedure", "publication", "quota", "row", "rule",
		"sequence", "server", "settings", "statistics", "subscription", "tablespace", "trigger", "type", "user",
		"access", "constraint", "conversion", "event", "language", "role", "routine", "transform")
	p.unexpected("TABLE, VIEW, MATERIALIZED VIEW, DICTIONARY, INDEX or SCHEMA")
}

// createdName reads what follows the kind of object in a CREATE.
func (p *parser) createdName() (ifNotExists bool, name TableName) {
	ifNotExists = p.acceptPhrase("if", "not", "exists")
	name = p.tableName()
	p.onCluster()
	return ifNotExists, name
}

var commitActions = []string{"PRESERVE ROWS", "DELETE ROWS", "DROP"}

func (p *parser) createTable(s *CreateTable) Statement {
	s.IfNotExists, s.Name = p.createdName()
	p.tableElements(s)
	p.acceptPhrase("without", "oids")
	p.heapOptions()
	if p.acceptPhrase("on", "commit") {
		s.OnCommit = PreserveRows + OnCommit(p.choose(commitActions, "PRESERVE ROWS, DELETE ROWS or DROP"))
	}
	p.storage(&s.Storage)
	s.Comment = p.commentClause()
	empty := p.isPhrase("empty", "as") && p.accept("empty")
	s.Clone = p.isPhrase("clone", "as") && p.accept("clone")
	p.refuseAny("CREATE TABLE with ", "inherits", "with", "tablespace", "using", "partition", "of")
	switch {
	case !p.accept("as"):
		if s.Columns == nil && s.Copies == nil && (s.Storage.Engine == nil || lower(s.Storage.Engine.Name) != "distributed") {
			p.unexpected("a list of columns, or AS")
		}
	case p.is("execute") && p.peek(1).isName():
		refuse(p.pos(), "CREATE TABLE AS EXECUTE")
	case !s.Clone && p.tok.isName() && p.peek(1).key == "(" && !p.atQueryStatement():
		s.Query, s.NoData = p.selectAllFrom(p.pos()), empty
	case !s.Clone && (empty || s.Columns != nil || s.Copies != nil || s.ColumnNames != nil || p.atQueryStatement()):
		s.Query, s.NoData = p.query(), p.noData() || empty
	default:
		like := p.tableName()
		s.Like = &like
		p.storage(&s.Storage)
	}
	s.Comment = cmp.Or(s.Comment, p.commentClause())
	return s
}

// commentClause reads COMMENT 'text', if it is there.
func (p *parser) commentClause() string {
	if !p.accept("comment") {
		return ""
	}
	return p.stringLiteral().Text
}

func (p *parser) createMaterializedView(s *CreateMaterializedView) Statement {
	s.IfNotExists, s.Name = p.createdName()
	var elements CreateTable
	if p.atBareNames() {
		p.tableElements(&elements)
	}
	if p.accept("refresh") {
		s.Schedule = new(p.schedule())
	}
	s.Populate = p.accept("populate")
	if p.accept("to") {
		s.To = new(p.tableName())
	}
	if elements.ColumnNames == nil {
		p.tableElements(&elements)
	}
	if elements.Checks != nil || elements.Copies != nil {
		refuse(s.Pos, "a materialized view with CHECK or LIKE")
	}
	s.Columns, s.ColumnNames, s.Storage = elements.Columns, elements.ColumnNames, elements.Storage
	s.Indexes, s.Projections = elements.Indexes, elements.Projections
	if s.To == nil {
		p.storage(&s.Storage)
	} else if p.is("engine") || s.Storage.PrimaryKey != nil || s.Indexes != nil || s.Projections != nil {
		malformed(p.pos(), "a materialized view with TO has no storage of its own to describe")
	}
	s.Populate = s.Populate || p.accept("populate")
	s.Empty = p.accept("empty")
	p.security()
	s.Comment = p.commentClause()
	p.refuseAny("a materialized view with ", "with")
	p.expect("as")
	if s.Query = p.query(); p.acceptPhrase("with", "data") {
		s.Populate = s.Populate || s.Schedule == nil
	} else {
		s.NoData = p.noData()
	}
	s.NoData = s.NoData || s.Empty
	if s.Comment = cmp.Or(s.Comment, p.commentClause()); s.Populate && (s.NoData || s.Schedule != nil) {
		malformed(s.Pos, "POPULATE cannot go with REFRESH, EMPTY or WITH NO DATA")
	}
	return s
}

// security reads the clauses that say what holds anyway: a view runs with the rights of the role that made it.
func (p *parser) security() {
	for p.acceptPhrase("definer", "=", "current_user") || p.acceptPhrase("sql", "security", "definer") {
	}
	p.refuseAny("a view with this form of ", "definer", "sql")
}

func (p *parser) noData() bool {
	return !p.acceptPhrase("with", "data") && p.acceptPhrase("with", "no", "data")
}

func (p *parser) createView(s *CreateView) Statement {
	recursive := p.accept("recursive")
	p.expect("view")
	s.IfNotExists, s.Name = p.createdName()
	if p.is("(") && !p.atBareNames() && p.peek(1).isName() && p.peek(2).isName() {
		refuse(p.pos(), "a plain view with types for its columns")
	}
	if s.ColumnNames = p.columnList(); recursive && s.ColumnNames == nil {
		p.unexpected("a list of columns")
	}
	// A view is always a barrier to those from whom it can hide anything.
	if !p.acceptPhrase("with", "(", "security_barrier", ")") && !p.acceptPhrase("with", "(", "security_barrier", "=", "true", ")") {
		p.refuseAny("a view with options after ", "with")
	}
	p.security()
	s.Comment = p.commentClause()
	p.expect("as")
	s.Query = p.query()
	if s.Comment = cmp.Or(s.Comment, p.commentClause()); p.is("with") {
		refuse(p.pos(), "WITH CHECK OPTION")
	}
	if recursive {
		self := TableName{Pos: s.Name.Pos, Name: s.Name.Name}
		s.Query = &Query{
			Pos: s.Query.Pos, Recursive: true, Body: selectAll(self),
			With: []CTE{{Pos: self.Pos, Name: self.Name, Columns: s.ColumnNames, Query: s.Query}},
		}
	}
	return s
}

func (p *parser) createIndex(at Pos) Statement {
	p.accept("concurrently")
	s := &CreateIndex{Pos: at, IfNotExists: p.acceptPhrase("if", "not", "exists")}
	if s.IfNotExists || !p.is("on") {
		s.Name = p.name().Name
	}
	p.expect("on")
	s.Table = p.relation()
	if p.accept("using") {
		s.Method = lower(p.name().Name)
	}
	s.Keys = parenthesized(p, func(p *parser) OrderItem {
		key := p.orderItem()
		if p.tok.isBareAlias() {
			refuse(p.pos(), "an operator class")
		}
		return key
	})
	if p.accept("include") {
		s.Include = parenthesized(p, (*parser).name)
	}
	p.heapOptions()
	p.refuseAny("CREATE INDEX with ", "tablespace", "nulls")
	if p.accept("type") {
		s.Type = p.plainCall()
	}
	s.Granularity = p.granularity()
	s.Where = p.exprAfter("where")
	return s
}

// objectKind reads the words that name a kind of object, up to last.
func (p *parser) objectKind(verb string, last ObjectKind) ObjectKind {
	if p.acceptPhrase("materialized", "view") {
		return MaterializedViewObject
	}
	for kind := range last + 1 {
		if p.accept(lower(kind.String())) {
			return kind
		}
	}
	p.refuseAny(verb, "temporary")
	p.unknownObject(verb)
	return 0
}

func (p *parser) objectName(kind ObjectKind) TableName {
	if kind != SchemaObject {
		return p.tableName()
	}
	name := p.name()
	return TableName{Pos: name.Pos, Name: name.Name}
}

func (p *parser) comment(at Pos) Statement {
	s := &Comment{Pos: at, Kind: p.objectKind("COMMENT ON ", ConstraintObject)}
	switch s.Kind {
	case ColumnObject:
		ref, ok := p.columnRef().(*ColumnRef)
		if !ok || ref.Table == "" {
			malformed(at, "column name must be qualified")
		}
		s.Name, s.Member = TableName{Pos: ref.Pos, Schema: ref.Schema, Name: ref.Table}, Name{Pos: ref.Pos, Name: ref.Name}
	case ConstraintObject:
		s.Member = p.name()
		p.expect("on")
		s.Name = p.tableName()
	default:
		s.Name = p.objectName(s.Kind)
	}
	if p.expect("is"); !p.accept("null") {
		s.Text = p.stringLiteral().Text
	}
	return s
}

func (p *parser) drop(at Pos) Statement {
	s := &Drop{Pos: at, Kind: SchemaObject, Database: p.accept("database")}
	if p.isPhrase("temporary", "table") {
		p.advance()
		return p.dropTemporary(at)
	}
	if !s.Database {
		s.Kind = p.objectKind("DROP ", SchemaObject)
	}
	if s.Kind == IndexObject {
		p.accept("concurrently")
	}
	s.IfExists = p.acceptPhrase("if", "exists")
	s.Names = list(p, func(p *parser) TableName { return p.objectName(s.Kind) })
	if p.onCluster(); s.Kind == IndexObject && p.accept("on") {
		s.Table = new(p.tableName())
	}
	if s.Database && p.isAny("with", "(") {
		refuse(p.pos(), "DROP DATABASE with options")
	}
	s.Cascade = s.Database || p.cascade()
	p.sync()
	return s
}

func (p *parser) dropTemporary(at Pos) Statement {
	s := p.drop(at).(*Drop)
	for i := range s.Names {
		s.Names[i].Schema = cmp.Or(s.Names[i].Schema, "pg_temp")
	}
	return s
}

func (p *parser) cascade() bool { return !p.accept("restrict") && p.accept("cascade") }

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
	s.Tables = list(p, (*parser).relation)
	p.onCluster()
	s.RestartIdentity = p.is("restart")
	if p.acceptAny("restart", "continue") {
		p.expect("identity")
	}
	p.cascade() // There are no foreign keys for it to follow.
	p.sync()
	return s
}
