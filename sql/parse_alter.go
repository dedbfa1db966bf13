package sql

import "strings"

func (p *parser) alter(at Pos) Statement {
	s := &Alter{Pos: at, Kind: p.objectKind("ALTER ", SchemaObject)}
	if s.IfExists = p.acceptPhrase("if", "exists"); s.Kind == TableObject {
		s.Name = p.relation()
	} else {
		s.Name = p.objectName(s.Kind)
	}
	p.onCluster()
	switch at := p.pos(); {
	case p.acceptPhrase("rename", "to"):
		s.Actions = []AlterAction{&Rename{Pos: at, To: p.name()}}
	case (s.Kind == SchemaObject || s.Kind == DictionaryObject) && p.acceptPhrase("owner", "to"):
		s.Actions = []AlterAction{&SetOwner{Pos: at, Role: p.role()}}
	case s.Kind == SchemaObject || s.Kind == IndexObject || s.Kind == DictionaryObject:
		p.unknownAction("")
	case p.acceptPhrase("rename", "constraint"):
		from, to := p.renaming()
		s.Actions = []AlterAction{&RenameConstraint{Pos: at, From: from, To: to}}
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
	if action := p.mergeTreeAction(at); action != nil {
		return []AlterAction{action}
	}
	switch {
	case p.accept("("): // ClickHouse prints each action so.
		outer := p.enter()
		actions := p.alterActions()
		p.leave(outer)
		p.expect(")")
		return actions
	case p.accept("add"):
		return p.add(at)
	case p.acceptPhrase("owner", "to"):
		return []AlterAction{&SetOwner{Pos: at, Role: p.role()}}
	case p.acceptPhrase("drop", "constraint"):
		drop := &DropConstraint{Pos: at, IfExists: p.acceptPhrase("if", "exists"), Name: p.name()}
		p.cascade()
		return []AlterAction{drop}
	case p.accept("drop"):
		if !p.columnWord() && !p.endsAction(1) {
			p.refuseAny("ALTER with DROP ", "statistics")
		}
		return []AlterAction{&DropColumn{Pos: at, IfExists: p.acceptPhrase("if", "exists"), Column: p.name(), Cascade: p.cascade()}}
	case p.isPhrase("alter", "constraint"):
		refuse(at, "ALTER CONSTRAINT")
	case p.accept("alter"):
		p.columnWord()
		return []AlterAction{p.alterColumn(at, p.name())}
	case p.accept("rename"):
		p.columnWord()
		a := &RenameColumn{Pos: at, IfExists: p.acceptPhrase("if", "exists")}
		a.From, a.To = p.renaming()
		return []AlterAction{a}
	}
	p.unknownAction("")
	return nil
}

func (p *parser) add(at Pos) (actions []AlterAction) {
	var added CreateTable
	switch {
	case p.atIndex():
		p.advance()
		a := &AddIndex{Pos: at, IfNotExists: p.acceptPhrase("if", "not", "exists"), Index: p.skipIndex()}
		p.placement()
		return []AlterAction{a}
	case p.atProjection(), p.isPhrase("projection", "if"):
		p.advance()
		a := &AddProjection{Pos: at, IfNotExists: p.acceptPhrase("if", "not", "exists"), Projection: p.projection()}
		p.placement()
		return []AlterAction{a}
	case p.acceptPhrase("constraint", "if", "not", "exists"):
		p.check(&added, p.name().Name)
		return []AlterAction{&AddCheck{Check: added.Checks[0], IfNotExists: true}}
	case p.columnWord() || !p.tableConstraint(&added):
		ifNotExists := p.acceptPhrase("if", "not", "exists")
		actions = append(actions, &AddColumn{Pos: at, IfNotExists: ifNotExists, Column: p.columnDef(&added), Placement: p.placement()})
	}
	for _, check := range added.Checks {
		actions = append(actions, &AddCheck{Check: check})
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
		s.Using = p.exprAfter("using")
		return s
	}
	p.unknownAction("this form of ")
	return nil
}
