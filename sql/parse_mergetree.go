package sql

import "strings"

// This file reads the clauses of a ClickHouse table, and the ALTER actions on them.

func (p *parser) skipIndex() SkipIndex {
	name := p.name()
	index := SkipIndex{Pos: name.Pos, Name: name.Name, Exprs: p.key()}
	p.expect("type")
	index.Type, index.Granularity = p.plainCall(), p.granularity()
	return index
}

func (p *parser) granularity() int {
	if !p.accept("granularity") {
		return 0
	}
	return int(p.bounded("GRANULARITY", 1, 1<<30))
}

// bounded reads an integer from least to most.
func (p *parser) bounded(what string, least, most int64) int64 {
	at, n := p.pos(), p.integer()
	if n < least || n > most {
		malformed(at, "%s must be between %d and %d", what, least, most)
	}
	return n
}

func (p *parser) projection() Projection {
	name := p.name()
	p.expect("(")
	projection := Projection{Pos: name.Pos, Name: name.Name, Query: p.query()}
	p.expect(")")
	return projection
}

// ttlRules reads a TTL clause's list. In an ALTER, a comma may begin the next action instead.
func (p *parser) ttlRules() []TTLRule {
	rules := []TTLRule{p.ttlRule()}
	for p.continuesList() {
		rules = append(rules, p.ttlRule())
	}
	return rules
}

// continuesList consumes a comma, unless an ALTER action follows it.
func (p *parser) continuesList() bool {
	if !p.is(",") {
		return false
	}
	switch next := p.peek(2); p.peek(1).key {
	case "add", "drop", "modify", "materialize", "remove", "reset", "clear", "comment", "rename", "update", "delete", "alter":
		if next.kind == wordToken || next.kind == quotedNameToken {
			return false
		}
	}
	return p.accept(",")
}

func (p *parser) ttlRule() TTLRule {
	rule := TTLRule{Pos: p.pos(), Expr: p.expr()}
	p.refusePhrase("to", "disk")
	p.refusePhrase("to", "volume")
	p.refuseAny("a TTL with ", "recompress")
	deletes := p.accept("delete")
	rule.Where = p.exprAfter("where")
	if deletes || !p.acceptPhrase("group", "by") {
		return rule
	}
	for more := true; more; more = p.continuesList() {
		rule.GroupBy = appendFlat(rule.GroupBy, p.expr())
	}
	for more := p.accept("set"); more; more = p.is(",") && p.peek(2).key == "=" && p.accept(",") {
		column := p.name()
		p.expect("=")
		rule.Set = append(rule.Set, Assignment{Columns: []Name{column}, Value: p.expr()})
	}
	return rule
}

// partition reads PARTITION or PART and what it names.
func (p *parser) partition() Partition {
	named := Partition{Pos: p.pos()}
	if p.accept("part") {
		named.Kind, named.Name = SinglePart, p.stringLiteral().Text
		return named
	}
	p.expect("partition")
	return p.partitionKey(named.Pos)
}

// partitionKey reads what follows the word PARTITION.
func (p *parser) partitionKey(at Pos) Partition {
	named := Partition{Pos: at}
	switch {
	case p.is("id") && p.peek(1).kind == stringToken:
		p.advance()
		named.Kind, named.Name = PartitionID, p.stringLiteral().Text
	case p.accept("all"):
		named.Kind = PartitionAll
	default:
		named.Values = p.key()
	}
	return named
}

func (p *parser) inPartition() *Partition {
	if !p.isPhrase("in", "partition") {
		return nil
	}
	p.advance()
	return new(p.partition())
}

// mergeTreeAction reads an action that only ClickHouse has, and returns nil at any other.
func (p *parser) mergeTreeAction(at Pos) AlterAction {
	if action := p.partitionAction(at); action != nil {
		return action
	}
	if action := p.memberAction(at); action != nil {
		return action
	}
	switch {
	case p.accept("update"):
		a := &AlterRows{Pos: at}
		for more := true; more; more = p.accept(",") {
			a.Set = p.appendAssignments(a.Set)
		}
		return p.alteredRows(a)
	case p.accept("delete"):
		return p.alteredRows(&AlterRows{Pos: at})
	case p.accept("modify"):
		return p.modify(at)
	case p.acceptPhrase("comment", "column"):
		a := &ModifyColumn{Pos: at, IfExists: p.acceptPhrase("if", "exists")}
		name := p.name()
		a.Column = ColumnDef{Pos: name.Pos, Name: name.Name, Comment: p.stringLiteral()}
		return a
	case p.acceptPhrase("remove", "ttl"):
		return &ModifyTTL{Pos: at}
	case p.acceptPhrase("remove", "sample", "by"):
		return &ModifyKey{Pos: at, Sample: true}
	case p.acceptPhrase("materialize", "ttl"):
		return &MaterializeTTL{Pos: at, Partition: p.inPartition()}
	case p.acceptPhrase("apply", "deleted", "mask"):
		return &ApplyDeletedMask{Pos: at, Partition: p.inPartition()}
	case p.acceptPhrase("reset", "setting"):
		a := &ModifySettings{Pos: at, Reset: true}
		for more := true; more; more = p.continuesList() {
			a.Settings = append(a.Settings, Option{Pos: p.pos(), Name: p.settingName()})
		}
		return a
	}
	return nil
}

func (p *parser) alteredRows(a *AlterRows) AlterAction {
	a.Partition = p.inPartition()
	p.expect("where")
	a.Where = p.expr()
	return a
}

// endsAction reports whether the nth token from here follows a whole action, as after a column named index.
func (p *parser) endsAction(n int) bool {
	next := p.peek(n)
	return next.kind == endToken || next.key == "," || next.key == ";" || next.key == "cascade" || next.key == "restrict"
}

func (p *parser) partitionAction(at Pos) AlterAction {
	for verb, phrase := range partitionVerbs {
		words := strings.Fields(lower(phrase))
		if next := p.peek(len(words)).key; next != "partition" && next != "part" || p.endsAction(len(words)+1) || !p.acceptPhrase(words...) {
			continue
		}
		a := &AlterPartition{Pos: at, Verb: PartitionVerb(verb), Partition: p.partition()}
		switch {
		case a.Verb == MovePartition:
			p.expect("to")
			p.refuseAny("MOVE TO ", "disk", "volume", "shard")
			p.expect("table")
			a.Other = new(p.tableName())
		case a.Verb == ReplacePartition, a.Verb == AttachPartition && p.is("from"):
			p.expect("from")
			a.Other = new(p.tableName())
		}
		return a
	}
	return nil
}

func (p *parser) memberAction(at Pos) AlterAction {
	for verb, verbWord := range memberVerbs {
		for kind, kindWord := range memberKinds {
			a := AlterMember{Pos: at, Verb: MemberVerb(verb), Kind: MemberKind(kind)}
			if a.Verb == DropMember && (a.Kind == ColumnMember || p.endsAction(2)) || !p.acceptPhrase(lower(verbWord), lower(kindWord)) {
				continue
			}
			if a.IfExists, a.Name = p.acceptPhrase("if", "exists"), p.name(); a.Verb != DropMember {
				a.Partition = p.inPartition()
			}
			return &a
		}
	}
	return nil
}

func (p *parser) modify(at Pos) AlterAction {
	switch {
	case p.accept("column"):
		return p.modifyColumn(at)
	case p.accept("ttl"):
		return &ModifyTTL{Pos: at, Rules: p.ttlRules()}
	case p.acceptPhrase("order", "by"):
		return &ModifyKey{Pos: at, Key: p.key()}
	case p.acceptPhrase("sample", "by"):
		return &ModifyKey{Pos: at, Sample: true, Key: p.key()}
	case p.accept("setting"):
		a := &ModifySettings{Pos: at}
		for more := true; more; more = p.continuesList() {
			a.Settings = append(a.Settings, p.setting())
		}
		return a
	case p.accept("comment"):
		return &ModifyComment{Pos: at, Text: p.stringLiteral().Text}
	case p.accept("query"):
		return &ModifyQuery{Pos: at, Query: p.query()}
	case p.accept("refresh"):
		return &ModifyRefresh{Pos: at, Schedule: p.schedule()}
	}
	p.refuseAny("ALTER with MODIFY ", "statistics", "sql", "definer")
	p.unexpected("COLUMN, TTL, ORDER BY, SETTING, COMMENT, QUERY or REFRESH")
	return nil
}

var columnProperties = []string{"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "CODEC", "COMMENT", "TTL"}

func (p *parser) modifyColumn(at Pos) AlterAction {
	a := &ModifyColumn{Pos: at, IfExists: p.acceptPhrase("if", "exists")}
	name := p.name()
	a.Column = ColumnDef{Pos: name.Pos, Name: name.Name}
	if p.accept("remove") {
		a.Remove = columnProperties[p.choose(columnProperties, "DEFAULT, MATERIALIZED, ALIAS, CODEC, COMMENT or TTL")]
		return a
	}
	p.refuseAny("MODIFY COLUMN with ", "modify", "reset", "settings")
	if !p.atColumnProperty() && !p.isAny("first", "after", "null", "not") {
		a.Column.Type = p.typeName()
	}
	var constraints CreateTable
	if p.columnProperties(&a.Column, &constraints); constraints.Checks != nil || constraints.Storage.PrimaryKey != nil || a.Column.Identity != nil {
		refuse(at, "MODIFY COLUMN with a constraint")
	}
	a.Placement = p.placement()
	return a
}

func (p *parser) atColumnProperty() bool {
	return p.isAny("default", "materialized", "alias", "ephemeral", "codec", "comment", "ttl")
}

func (p *parser) placement() Placement {
	if p.accept("after") {
		return Placement{After: p.name()}
	}
	return Placement{First: p.accept("first")}
}

// schedule reads what follows a view's REFRESH.
func (p *parser) schedule() Schedule {
	s, timed := Schedule{Pos: p.pos(), Kind: RefreshAfter}, !p.is("depends")
	if timed {
		s.Kind = ScheduleKind(p.choose(scheduleKinds, "EVERY, AFTER, MANUAL or DEPENDS ON"))
	}
	if at := p.pos(); timed && s.Kind != RefreshManual {
		if s.Period = p.span(); s.Period == (Span{}) {
			malformed(at, "a refresh period cannot be zero")
		}
		if s.Kind == RefreshEvery && p.accept("offset") {
			s.Offset = p.span()
		}
		if p.acceptPhrase("randomize", "for") {
			s.Randomize = p.span()
		}
	}
	if p.acceptPhrase("depends", "on") {
		s.DependsOn = list(p, (*parser).tableName)
	}
	s.Settings, s.Append = p.settings(), p.accept("append")
	return s
}

var spanUnits = map[string]Span{
	"second": {Seconds: 1}, "minute": {Seconds: 60}, "hour": {Seconds: 3600}, "day": {Seconds: 86400}, "week": {Seconds: 7 * 86400},
	"month": {Months: 1}, "quarter": {Months: 3}, "year": {Months: 12},
}

// maxSpan is 200 years of each part, which a time.Duration still holds.
var maxSpan = Span{Months: 200 * 12, Seconds: 200 * 365 * 86400}

func (p *parser) span() (total Span) {
	at := p.pos()
	for more := true; more; more = p.tok.kind == integerToken {
		n := p.bounded("a length of time", 0, maxSpan.Seconds)
		unit, ok := spanUnits[strings.TrimSuffix(p.tok.key, "s")]
		if !ok {
			p.unexpected("a unit from SECOND to YEAR")
		}
		p.advance()
		total.Months += n * unit.Months
		if total.Seconds += n * unit.Seconds; total.Months > maxSpan.Months || total.Seconds > maxSpan.Seconds {
			malformed(at, "a length of time cannot pass 200 years")
		}
	}
	return total
}

func (p *parser) renameTables(at Pos, exchange bool) Statement {
	s := &RenameTables{Pos: at, Exchange: exchange}
	switch {
	case !exchange && p.accept("database"):
		a := &Alter{Pos: at, Kind: SchemaObject, Name: p.objectName(SchemaObject)}
		p.expect("to")
		a.Actions = []AlterAction{&Rename{Pos: at, To: p.name()}}
		return a
	case p.acceptAny("dictionary", "dictionaries"):
		s.Kind = DictionaryObject
	case !p.acceptAny("table", "tables"):
		p.unexpected("TABLE")
	}
	s.Pairs = list(p, func(p *parser) NamePair {
		from := p.tableName()
		if exchange {
			p.expect("and")
		} else {
			p.expect("to")
		}
		return NamePair{from, p.tableName()}
	})
	p.onCluster()
	return s
}

func (p *parser) detach(at Pos, attach bool) Statement {
	s := &Detach{Pos: at, Attach: attach, Kind: p.objectKind("DETACH or ATTACH of a ", DictionaryObject)}
	s.IfNeeded = attach && p.acceptPhrase("if", "not", "exists") || !attach && p.acceptPhrase("if", "exists")
	s.Name = p.tableName()
	p.onCluster()
	if attach && p.isAny("(", "from", "uuid", "as", "engine", "to") {
		refuse(p.pos(), "ATTACH with a definition")
	}
	if !attach {
		p.accept("permanently")
		p.sync()
	}
	return s
}
