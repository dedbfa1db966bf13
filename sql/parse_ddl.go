package sql

func (p *parser) create(at Pos) Statement {
	orReplace := p.acceptPhrase("or", "replace")
	unlogged, temporary := p.is("unlogged"), p.persistence()
	switch {
	case p.isAny("view", "recursive"):
		return p.createView(&CreateView{Pos: at, OrReplace: orReplace, Temporary: temporary})
	case orReplace:
		refuse(at, "CREATE OR REPLACE of anything but a plain view")
	case p.accept("table"):
		return p.createTable(&CreateTable{Pos: at, Temporary: temporary, Unlogged: unlogged})
	case temporary || unlogged:
	case p.acceptPhrase("materialized", "view"):
		return p.createMaterializedView(at)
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
		p.refuseAny("CREATE SCHEMA with ", "create", "grant")
		return s
	case p.accept("database"):
		s := &CreateSchema{Pos: at, Database: true, IfNotExists: p.acceptPhrase("if", "not", "exists"), Name: p.name()}
		if p.tok.kind == wordToken {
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
	p.refuseAny(verb, "aggregate", "cast", "collation", "database", "dictionary", "domain", "extension", "function",
		"group", "large", "default", "system", "foreign", "text", "operator", "owned", "policy", "procedure", "publication", "quota", "role", "row", "rule",
		"sequence", "server", "settings", "statistics", "subscription", "tablespace", "trigger", "type", "user")
	p.unexpected("TABLE, VIEW, MATERIALIZED VIEW, INDEX or SCHEMA")
}

// createdName reads what follows the kind of object in a CREATE.
func (p *parser) createdName() (ifNotExists bool, name TableName) {
	ifNotExists = p.acceptPhrase("if", "not", "exists")
	name = p.tableName()
	p.refusePhrase("on", "cluster")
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
	p.refuseAny("CREATE TABLE with ", "empty", "clone", "inherits", "with", "tablespace", "using", "partition")
	switch {
	case !p.accept("as"):
		if s.Columns == nil && s.Copies == nil {
			p.unexpected("a list of columns, or AS")
		}
	case p.is("execute") && p.peek(1).isName():
		refuse(p.pos(), "CREATE TABLE AS EXECUTE")
	case s.Columns != nil || s.Copies != nil || s.ColumnNames != nil || p.atQueryStatement():
		s.Query, s.NoData = p.definingQuery()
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
	var elements CreateTable
	if p.tableElements(&elements); elements.Checks != nil || elements.Copies != nil {
		refuse(s.Pos, "a materialized view with CHECK or LIKE")
	}
	s.Columns, s.ColumnNames, s.Storage = elements.Columns, elements.ColumnNames, elements.Storage
	if s.To == nil {
		p.storage(&s.Storage)
	} else if p.is("engine") || s.Storage.PrimaryKey != nil {
		malformed(p.pos(), "a materialized view with TO has no storage of its own to describe")
	}
	p.refuseAny("a materialized view with ", "refresh", "populate", "empty", "definer", "sql", "with")
	p.expect("as")
	s.Query, s.NoData = p.definingQuery()
	return s
}

func (p *parser) definingQuery() (q *Query, noData bool) {
	q, noData = p.query(), p.noData()
	p.refuseAny("", "comment")
	return q, noData
}

func (p *parser) noData() bool {
	return !p.acceptPhrase("with", "data") && p.acceptPhrase("with", "no", "data")
}

func (p *parser) createView(s *CreateView) Statement {
	recursive := p.accept("recursive")
	p.expect("view")
	s.IfNotExists, s.Name = p.createdName()
	if s.ColumnNames = p.columnList(); recursive && s.ColumnNames == nil {
		p.unexpected("a list of columns")
	}
	p.refuseAny("a view with options after ", "with")
	p.expect("as")
	s.Query = p.query()
	if p.is("with") {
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
	p.refuseAny("CREATE INDEX with ", "tablespace", "nulls", "type", "granularity")
	if p.accept("where") {
		s.Where = p.expr()
	}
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
	if !s.Database {
		s.Kind = p.objectKind("DROP ", SchemaObject)
	}
	if s.Kind == IndexObject {
		p.accept("concurrently")
	}
	s.IfExists = p.acceptPhrase("if", "exists")
	s.Names = list(p, func(p *parser) TableName { return p.objectName(s.Kind) })
	p.refusePhrase("on", "cluster")
	s.Cascade = s.Database || p.cascade()
	p.sync()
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
	p.refusePhrase("on", "cluster")
	s.RestartIdentity = p.is("restart")
	if p.acceptAny("restart", "continue") {
		p.expect("identity")
	}
	p.cascade() // There are no foreign keys for it to follow.
	p.sync()
	return s
}
