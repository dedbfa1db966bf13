package sql

import "strings"

// adminStatement reads the statements that inspect or steer the server, and returns nil at any other.
func (p *parser) adminStatement() Statement {
	at := p.pos()
	switch {
	case p.accept("system"):
		return p.system(at)
	case p.acceptAny("describe", "desc"):
		return p.describe(at)
	case p.acceptPhrase("check", "all", "tables"):
		return &CheckTable{Pos: at}
	case p.accept("check"):
		p.refuseAny("CHECK ", "grant", "database")
		p.expect("table")
		s := &CheckTable{Pos: at, Table: new(p.tableName())}
		if p.isAny("partition", "part") {
			s.Partition = new(p.partition())
		}
		return s
	case p.accept("exists"):
		kind := p.optionalKind()
		return &ShowExists{Pos: at, Kind: kind, Name: p.objectName(kind)}
	case p.acceptPhrase("show", "create"):
		p.refuseAny("SHOW CREATE ", "quota", "policy", "profile")
		kind := p.optionalKind()
		return &ShowCreate{Pos: at, Schema: kind == SchemaObject, Name: p.objectName(kind)}
	case p.accept("kill"):
		s := &Kill{Pos: at, Mutation: p.choose([]string{"query", "mutation"}, "QUERY or MUTATION") == 1}
		p.onCluster()
		p.expect("where")
		s.Where, s.Sync, s.Test = p.expr(), p.is("sync"), p.is("test")
		p.acceptAny("sync", "async", "test")
		return s
	}
	return nil
}

// optionalKind reads the word that may stand before an object's name.
func (p *parser) optionalKind() ObjectKind {
	p.acceptPhrase("temporary", "table")
	switch {
	case !p.peek(1).isName():
	case p.acceptAny("database", "schema"):
		return SchemaObject
	case p.isAny("table", "view", "materialized", "dictionary"):
		return p.objectKind("", DictionaryObject)
	}
	return TableObject
}

var (
	commandsWithObject = []SystemCommand{RefreshView, WaitView, StopView, StartView, CancelView, PauseView, ReloadDictionary, FlushDistributed}
	commandsForAny     = []SystemCommand{StopMerges, StartMerges, StopTTLMerges, StartTTLMerges, FlushLogs, FlushAsyncInserts}
	commandsForAll     = []SystemCommand{StopViews, StartViews, PauseViews, ReloadDictionaries, DropQueryCache}
)

func (p *parser) system(at Pos) Statement {
	s := &System{Pos: at}
	among := func(commands []SystemCommand) bool {
		for _, command := range commands {
			if p.acceptPhrase(strings.Fields(lower(string(command)))...) {
				s.Command = command
				p.onCluster()
				return true
			}
		}
		return false
	}
	switch {
	case among(commandsWithObject):
		s.Name = new(p.namedByText())
	case among(commandsForAny):
		if p.tok.isBareAlias() {
			s.Name = new(p.tableName())
		}
	case among(commandsForAll):
	case among([]SystemCommand{SyncReplica}):
		s.Name = new(p.tableName())
		p.acceptAny("strict", "lightweight", "pull") // Each asks for no more than a whole sync gives.
	case among([]SystemCommand{DropReplica}):
		p.dropReplica(s)
	case p.tok.kind == wordToken:
		refuse(p.pos(), strings.ToUpper(strings.TrimSpace("SYSTEM "+p.tok.key+" "+p.peek(1).key)))
	default:
		p.unexpected("a command, such as REFRESH VIEW")
	}
	p.onCluster()
	return s
}

// namedByText reads a table's name, which may be written as a string.
func (p *parser) namedByText() TableName {
	if p.tok.kind != stringToken {
		return p.tableName()
	}
	text := p.stringLiteral()
	if schema, name, ok := strings.Cut(text.Text, "."); ok && schema != "" && name != "" {
		return TableName{Pos: text.Pos, Schema: schema, Name: name}
	}
	if text.Text == "" {
		malformed(text.Pos, "a name cannot be empty")
	}
	return TableName{Pos: text.Pos, Name: text.Text}
}

func (p *parser) describe(at Pos) Statement {
	p.accept("table")
	if p.atQueryStatement() {
		return &Describe{Pos: at, Query: p.query()}
	}
	if p.peek(1).key == "(" {
		return &Describe{Pos: at, Query: p.selectAllFrom(at)}
	}
	return &Describe{Pos: at, Name: p.tableName()}
}

// selectAllFrom reads what could follow FROM, and returns the query for all of it.
func (p *parser) selectAllFrom(at Pos) *Query {
	return &Query{Pos: at, Body: &Select{Pos: at, Items: []SelectItem{{Expr: &Star{Pos: at}}}, From: p.from()}}
}

var listings = []string{"TABLES", "DATABASES", "DICTIONARIES", "COLUMNS", "INDEXES", "PROCESSLIST", "MERGES", "SETTINGS", "CHANGED SETTINGS", "FUNCTIONS", "ENGINES", "CLUSTERS"}

// listingWords are the other spellings of listings.
var listingWords = map[string]Listing{"fields": ListColumns, "index": ListIndexes, "indices": ListIndexes, "keys": ListIndexes}

// showList reads what follows SHOW, and returns nil if that is a setting.
func (p *parser) showList(at Pos) Statement {
	p.refuseAny("SHOW ", "full", "extended", "temporary")
	s := &ShowList{Pos: at}
	var found bool
	if s.What, found = listingWords[p.tok.key]; found {
		p.advance()
	}
	for i := 0; i < len(listings) && !found; i++ {
		s.What, found = Listing(i), p.acceptPhrase(strings.Fields(lower(listings[i]))...)
	}
	if !found {
		return nil
	}
	if s.What.ofTable() {
		p.choose([]string{"from", "in"}, "FROM")
		s.Of = p.tableName()
	}
	if (s.What.ofTable() || s.What == ListTables || s.What == ListDictionaries) && p.acceptAny("from", "in") {
		s.Of.Schema = p.name().Name
	}
	if s.Not = p.accept("not"); s.Not || p.isAny("like", "ilike") {
		if s.IgnoreCase = p.accept("ilike"); !s.IgnoreCase {
			p.expect("like")
		}
		s.Like = p.stringLiteral()
	} else if p.accept("where") {
		s.Where = p.expr()
	}
	s.Limit = p.exprAfter("limit")
	p.refuseAny("SHOW with ", "format")
	return s
}

func (p *parser) explain(at Pos) Statement {
	s := &Explain{Pos: at}
	if p.is("(") && p.peek(1).isName() && p.peek(1).key != "values" {
		for _, o := range parenthesized(p, (*parser).copyOption) {
			s.option(o)
		}
	}
	s.Analyze = p.acceptAny("analyze", "analyse") || s.Analyze
	s.Estimate = !s.Analyze && p.accept("estimate")
	p.acceptAny("plan", "verbose")
	for p.tok.kind == wordToken && p.peek(1).key == "=" {
		o := Option{Pos: p.pos(), Name: lower(p.spelling())}
		p.advance()
		o.Value = p.optionValue()
		s.option(o)
		p.accept(",")
	}
	if p.tok.kind == wordToken && !p.atQueryStatement() {
		refuse(p.pos(), "EXPLAIN "+strings.ToUpper(p.tok.key))
	}
	s.Query = p.query()
	return s
}

// option accepts ANALYZE, and the options that only ask for detail, of which EXPLAIN gives all that it has.
func (s *Explain) option(o Option) {
	on := o.Value != "off" && o.Value != "false" && o.Value != "0"
	switch o.Name {
	case "analyze", "analyse":
		s.Analyze = on
	case "verbose", "costs", "timing", "summary", "buffers", "indexes", "projections", "actions", "description":
	default:
		if on && (o.Name != "format" || o.Value != "text") {
			refuse(o.Pos, "EXPLAIN option "+strings.ToUpper(o.Name))
		}
	}
}
