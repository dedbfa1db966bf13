package sql

import "strings"

func (p *parser) alter(at Pos) Statement {
	s := &Alter{Pos: at, Kind: p.objectKind("ALTER ", SchemaObject)}
	if s.IfExists = p.acceptPhrase("if", "exists"); s.Kind == TableObject {
		s.Name = p.relation()
	} else {
		s.Name = p.objectName(s.Kind)
	}
	p.refusePhrase("on", "cluster")
	switch at := p.pos(); {
	case p.acceptPhrase("rename", "to"):
		s.Actions = []AlterAction{&Rename{Pos: at, To: p.name()}}
	case s.Kind == SchemaObject || s.Kind == IndexObject:
		p.unknownAction("")
	case p.acceptPhrase("rename", "constraint"):
		from, to := p.renaming()
		s.Actions = []AlterAction{&RenameConstraint{Pos: at, From: from, To: to}}
	case p.accept("rename"):
		p.columnWord()
		from, to := p.renaming()
		s.Actions = []AlterAction{&RenameColumn{Pos: at, From: from, To: to}}
	case p.acceptPhrase("set", "schema"):
		s.Actions = []AlterAction{&SetSchema{Pos: at, Schema: p.name()}}
	default:
		for more := true; more; more = p.accept(",") {
			s.Actions = append(s.Actions, p.alterActions()...)
		}
	}
	return s
}

// role reads a role's name, which is empty for the current one.
func (p *parser) role() Name {
	if p.isAny("current_user", "current_role", "session_user") {
		p.advance()
		return Name{}
	}
	return p.name()
}

// columnWord reads the optional word COLUMN, unless it is a column's name.
func (p *parser) columnWord() bool {
	return p.is("column") && p.peek(1).isName() && p.accept("column")
}

func (p *parser) renaming() (from, to Name) {
	from = p.name()
	p.expect("to")
	return from, p.name()
}

// unknownAction stops at a word that begins nothing that ALTER does in pgch.
func (p *parser) unknownAction(prefix string) {
	p.refuseAny("ALTER with "+prefix, strings.Fields(`add attach clear cluster comment delete depends detach disable drop
		enable fetch force freeze inherit materialize modify move no not of options owner remove replace replica reset
		restart set update validate`)...)
	p.unexpected("")
}

// alterActions reads one action, and any constraints that are written on a new column.
func (p *parser) alterActions() []AlterAction {
	at := p.pos()
	switch {
	case p.accept("add"):
		return p.add(at)
	case p.acceptPhrase("owner", "to"):
		return []AlterAction{&SetOwner{Pos: at, Role: p.role()}}
	case p.acceptPhrase("drop", "constraint"):
		drop := &DropConstraint{Pos: at, IfExists: p.acceptPhrase("if", "exists"), Name: p.name()}
		p.cascade()
		return []AlterAction{drop}
	case p.accept("drop"):
		if next := p.peek(1); !p.columnWord() && next.kind != endToken && next.key != "," && next.key != ";" {
			p.refuseAny("ALTER with DROP ", "index", "projection", "partition", "part", "detached", "statistics")
		}
		return []AlterAction{&DropColumn{Pos: at, IfExists: p.acceptPhrase("if", "exists"), Column: p.name(), Cascade: p.cascade()}}
	case p.accept("alter"):
		p.columnWord()
		return []AlterAction{p.alterColumn(at, p.name())}
	case p.acceptPhrase("modify", "column"):
		const others = "default materialized alias comment codec ttl remove modify reset first after settings null not"
		column := p.name()
		p.refuseAny("MODIFY COLUMN with ", strings.Fields(others)...)
		s := &SetType{Pos: at, Column: column, Type: p.typeName()}
		p.refuseAny("MODIFY COLUMN with ", strings.Fields(others)...)
		return []AlterAction{s}
	}
	p.unknownAction("")
	return nil
}

func (p *parser) add(at Pos) (actions []AlterAction) {
	var added CreateTable
	if p.columnWord() || !p.tableConstraint(&added) {
		actions = append(actions, &AddColumn{Pos: at, IfNotExists: p.acceptPhrase("if", "not", "exists"), Column: p.columnDef(&added)})
	}
	for _, check := range added.Checks {
		actions = append(actions, &AddCheck{check})
	}
	if key := added.Storage.PrimaryKey; key != nil {
		actions = append(actions, &AddPrimaryKey{Pos: at, Name: added.Storage.PrimaryKeyName, Key: key})
	}
	return actions
}

func (p *parser) alterColumn(at Pos, column Name) AlterAction {
	switch {
	case p.acceptPhrase("set", "default"):
		return &SetDefault{Pos: at, Column: column, Default: p.expr()}
	case p.acceptPhrase("drop", "default"):
		return &SetDefault{Pos: at, Column: column}
	case p.acceptPhrase("set", "not", "null"):
		return &SetNotNull{Pos: at, Column: column, NotNull: true}
	case p.acceptPhrase("drop", "not", "null"):
		return &SetNotNull{Pos: at, Column: column}
	case p.acceptPhrase("add", "generated"):
		return &SetIdentity{Pos: at, Column: column, Identity: p.identity()}
	case p.acceptPhrase("drop", "identity"):
		return &SetIdentity{Pos: at, Column: column, IfExists: p.acceptPhrase("if", "exists")}
	case p.acceptPhrase("set", "generated"):
		return &SetGenerated{Pos: at, Column: column, Always: p.generatedWhen()}
	case p.accept("restart"):
		s := &RestartIdentity{Pos: at, Column: column}
		if p.accept("with") || p.tok.kind != endToken && !p.is(",") && !p.is(";") {
			s.With = p.integerLiteral()
		}
		return s
	case p.accept("type"), p.acceptPhrase("set", "data", "type"):
		s := &SetType{Pos: at, Column: column, Type: p.typeName()}
		if p.accept("collate") {
			p.collation()
		}
		if p.accept("using") {
			s.Using = p.expr()
		}
		return s
	}
	p.unknownAction("this form of ")
	return nil
}
