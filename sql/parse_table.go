package sql

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// tableElements reads the list of columns and constraints, or of bare names, if it is there.
func (p *parser) tableElements(s *CreateTable) {
	at := p.pos()
	if p.atBareNames() {
		s.ColumnNames = p.columnList()
		return
	}
	if !p.accept("(") {
		return
	}
	for !p.accept(")") {
		if p.accept("like") {
			s.Copies = append(s.Copies, p.likeClause(len(s.Columns)))
		} else if !p.tableConstraint(s) {
			s.Columns = append(s.Columns, p.columnDef(s))
		}
		if !p.is(")") {
			p.expect(",")
		}
	}
	if s.Columns == nil && s.Copies == nil {
		refuse(at, "a table with no columns")
	}
}

func (p *parser) atBareNames() bool {
	return p.is("(") && p.peek(1).isName() && (p.peek(2).key == "," || p.peek(2).key == ")")
}

// likeOptions are the words after INCLUDING. The last four name what no table has.
var likeOptions = []string{"COMMENTS", "CONSTRAINTS", "DEFAULTS", "IDENTITY", "INDEXES", "ALL", "COMPRESSION", "GENERATED", "STATISTICS", "STORAGE"}

// flags lists the clause's fields in the order of likeOptions.
func (l *LikeClause) flags() []*bool {
	return []*bool{&l.Comments, &l.Constraints, &l.Defaults, &l.Identity, &l.Indexes}
}

func (p *parser) likeClause(after int) LikeClause {
	like := LikeClause{Table: p.tableName(), After: after}
	for p.isAny("including", "excluding") {
		include := p.is("including")
		p.advance()
		chosen := p.choose(likeOptions, "what to copy, such as DEFAULTS or ALL")
		for i, flag := range like.flags() {
			if i == chosen || likeOptions[chosen] == "ALL" {
				*flag = include
			}
		}
	}
	return like
}

// tableConstraint reads an item of the list of columns that is not a column, and reports whether it did.
func (p *parser) tableConstraint(s *CreateTable) bool {
	name := ""
	if p.is("constraint") && p.peek(2).role == contextual {
		p.advance()
		name = p.name().Name
	}
	switch {
	case p.isPhrase("primary", "key"):
		p.keyClause(&s.Storage.PrimaryKey, "primary", "key")
		s.Storage.PrimaryKeyName = name
		p.constraintAttributes()
		return true
	case p.is("check") && (name != "" || p.peek(1).key == "("):
		p.check(s, name)
		return true
	case name != "", p.isPhrase("foreign", "key"), p.isPhrase("exclude", "using"), p.isAny("unique", "exclude") && p.peek(1).key == "(":
		p.refuseConstraint()
		p.unexpected("a constraint")
	case p.atIndex():
		p.advance()
		s.Indexes = append(s.Indexes, p.skipIndex())
		return true
	case p.atProjection():
		p.advance()
		s.Projections = append(s.Projections, p.projection())
		return true
	}
	return false
}

func (p *parser) atProjection() bool {
	return p.is("projection") && p.peek(2).key == "(" && (p.peek(3).key == "select" || p.peek(3).key == "with")
}

func (p *parser) check(s *CreateTable, name string) {
	at := p.pos()
	p.expect("check")
	s.Checks = append(s.Checks, Check{Pos: at, Name: name, Expr: p.expr()})
	p.constraintAttributes()
}

// constraintAttributes accepts only those that say what holds anyway.
func (p *parser) constraintAttributes() {
	for p.acceptPhrase("no", "inherit") || p.acceptPhrase("not", "deferrable") || p.acceptPhrase("initially", "immediate") {
	}
	p.refusePhrase("not", "valid")
	p.refuseAny("a constraint with ", "deferrable", "initially", "include", "using")
}

// atIndex tells "INDEX name expression TYPE kind" from a column named index.
func (p *parser) atIndex() bool {
	ahead := *p
	for open := 0; p.is("index") && ahead.tok.kind != endToken; ahead.advance() {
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

// heapOptions reads WITH (fillfactor = 100) and its kin, which tune PostgreSQL's
// pages and vacuum and cannot change an answer.
func (p *parser) heapOptions() {
	if !p.acceptPhrase("with", "(") {
		return
	}
	for more := true; more; more = p.accept(",") {
		name := p.label()
		if name.Name != "fillfactor" && name.Name != "parallel_workers" && !strings.HasPrefix(name.Name, "autovacuum_") {
			refuse(name.Pos, "the storage parameter "+name.Name)
		}
		if p.accept("=") {
			p.optionValue()
		}
	}
	p.expect(")")
}

func (p *parser) refuseConstraint() {
	switch p.tok.key {
	case "unique":
		fail(p.pos(), sqlerr.Unsupported("UNIQUE").WithHint(notUniqueHint))
	case "foreign", "references":
		fail(p.pos(), sqlerr.Unsupported("FOREIGN KEY").WithHint(notUniqueHint))
	}
	p.refuseAny("", "exclude")
}

func (p *parser) columnDef(s *CreateTable) ColumnDef {
	name := p.name()
	c := ColumnDef{Pos: name.Pos, Name: name.Name}
	if !p.isAny("default", "materialized", "alias", "ephemeral") {
		c.Type = p.typeName()
	}
	if p.columnProperties(&c, s); c.Type == nil && c.Default == nil {
		malformed(c.Pos, "column %q needs a type", c.Name)
	}
	return c
}

// columnProperties reads what follows a column's type. Its constraints go to s.
func (p *parser) columnProperties(c *ColumnDef, s *CreateTable) {
	for {
		constraint := ""
		if p.accept("constraint") {
			constraint = p.name().Name
		}
		switch at := p.pos(); {
		case p.accept("null"):
			c.setNull(at, Nullable)
		case p.acceptPhrase("not", "null"):
			c.setNull(at, NotNull)
		case c.Default == nil && c.Computed == "" && p.isAny("default", "materialized", "alias", "ephemeral"):
			if !p.is("default") {
				c.Computed = upper(p.tok.key)
			}
			if p.advance(); c.Computed != "EPHEMERAL" || !p.endsAction(0) && !p.isAny(")", "first", "after", "not") && !p.atColumnProperty() {
				c.Default = p.expr()
			}
		case c.TTL == nil && p.accept("ttl"):
			c.TTL = p.expr()
		case c.Comment == nil && p.accept("comment"):
			c.Comment = p.stringLiteral()
		case c.Identity == nil && p.accept("generated"):
			c.Identity = p.identity()
		case p.is("check"):
			p.check(s, constraint)
		case p.accept("collate"):
			p.collation()
		case c.Codecs == nil && p.accept("codec"):
			c.Codecs = parenthesized(p, (*parser).plainCall)
		case p.acceptPhrase("primary", "key"):
			if s.Storage.PrimaryKey != nil {
				fail(at, errTwoPrimaryKeys)
			}
			s.Storage.PrimaryKey, s.Storage.PrimaryKeyName = []Expr{&ColumnRef{Pos: c.Pos, Name: c.Name}}, constraint
			p.constraintAttributes()
		default:
			p.refuseConstraint()
			p.refuseAny("a column with ", "statistics", "compression")
			if p.isPhrase("settings", "(") {
				refuse(at, "a column with SETTINGS")
			}
			return
		}
	}
}

// identity reads what follows GENERATED.
func (p *parser) identity() *Identity {
	id := &Identity{Always: p.generatedWhen()}
	if p.expect("as"); p.is("(") {
		refuse(p.pos(), "a generated column")
	}
	if p.expect("identity"); !p.accept("(") {
		return id
	}
	for !p.accept(")") {
		switch {
		case p.accept("start"):
			p.accept("with")
			id.Start = p.integerLiteral()
		case p.accept("increment"):
			p.accept("by")
			id.Increment = p.integerLiteral()
		case p.accept("cache"): // It only permits gaps.
			p.integer()
		case p.accept("no"):
			p.choose([]string{"minvalue", "maxvalue", "cycle"}, "MINVALUE, MAXVALUE or CYCLE")
		default:
			p.refuseAny("an identity with ", "minvalue", "maxvalue", "cycle", "sequence", "as", "owned", "restart")
			p.unexpected("START or INCREMENT")
		}
	}
	return id
}

func (p *parser) integerLiteral() *Literal {
	at := p.pos()
	return p.newLiteral(at, Integer, strconv.FormatInt(p.integer(), 10))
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
		case p.isPhrase("sample", "by"):
			p.keyClause(&s.SampleBy, "sample", "by")
		case s.TTL == nil && p.accept("ttl"):
			s.TTL = p.ttlRules()
		default:
			return
		}
	}
}

// keyClause reads two words and a key.
func (p *parser) keyClause(key *[]Expr, first, second string) {
	if *key != nil {
		if first == "primary" {
			fail(p.pos(), errTwoPrimaryKeys)
		}
		p.unexpected("")
	}
	p.expect(first)
	p.expect(second)
	*key = p.key()
}

// key reads one expression, a list in parentheses, or tuple(...). The result is flat, and not nil.
func (p *parser) key() []Expr {
	key := []Expr{}
	if p.isPhrase("tuple", "(") {
		p.advance()
	} else if !p.is("(") || !p.atKeyList() {
		return appendFlat(key, p.keyItem())
	}
	p.expect("(")
	if !p.is(")") {
		for _, item := range list(p, (*parser).keyItem) {
			key = appendFlat(key, item)
		}
	}
	p.expect(")")
	return key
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

func (p *parser) generatedWhen() (always bool) {
	return p.choose([]string{"always", "by default"}, "ALWAYS or BY DEFAULT") == 0
}
