package sql

func (p *parser) typeName() *TypeName {
	outer := p.enter()
	t := &TypeName{Pos: p.pos()}
	p.acceptPhrase("pg_catalog", ".")
	key := p.tok.key
	switch {
	case p.acceptPhrase("double", "precision"):
		t.Name = "float8"
	case p.acceptPhrase("character", "varying"), p.acceptPhrase("char", "varying"):
		t.Name = "varchar"
	case p.tok.isName():
		t.Name = p.spelling()
	default:
		p.unexpected("a type")
	}
	if p.accept("(") {
		if key == "tuple" || key == "nested" || key == "json" {
			refuse(t.Pos, "type "+t.Name) // Their arguments have a grammar of their own.
		}
		if !p.is(")") {
			t.Args = list(p, (*parser).typeArg)
		}
		p.expect(")")
	}
	switch key {
	case "timestamp", "time":
		if p.acceptPhrase("with", "time", "zone") {
			t.Name = key + "tz"
		} else {
			p.acceptPhrase("without", "time", "zone")
		}
	case "interval":
		if p.isAny("year", "month", "day", "hour", "minute", "second") {
			refuse(p.pos(), "restricting an interval to some of its fields")
		}
	}
	if p.isAny("[", "array") {
		refuse(p.pos(), "an array type")
	}
	p.leave(outer)
	return t
}

func (p *parser) typeArg() TypeArg {
	arg := TypeArg{Value: p.signedLiteral()}
	switch {
	case arg.Value == nil:
		arg.Type = p.typeName()
	case arg.Value.Kind == String && p.accept("="):
		if !p.is("-") && p.tok.kind != integerToken {
			p.unexpected("an integer")
		}
		arg.Number = p.signedLiteral()
	}
	return arg
}

// moveTo positions a type that was read from a string at that string.
func (t *TypeName) moveTo(at Pos) {
	t.Pos = at
	for _, arg := range t.Args {
		if arg.Type != nil {
			arg.Type.moveTo(at)
		}
		for _, literal := range []*Literal{arg.Value, arg.Number} {
			if literal != nil {
				literal.Pos = at
			}
		}
	}
}
