package sql

import (
	"slices"
	"strings"
)

// integerBits has the sizes of the integers that SIGNED or UNSIGNED may follow.
var integerBits = map[string]string{"tinyint": "8", "int1": "8", "smallint": "16", "mediumint": "32", "int": "32", "integer": "32", "bigint": "64"}

func (p *parser) typeName() *TypeName { return p.typeBefore(false) }

// typeBefore reads a type. If an alias may follow it, as in x::int signed, that word is one.
func (p *parser) typeBefore(alias bool) *TypeName {
	outer := p.enter()
	t := &TypeName{Pos: p.pos()}
	qualified := p.peek(1).key == "."
	t.Schema = p.qualifier()
	key := p.tok.key
	if p.isPhrase("national", "character") || p.isPhrase("national", "char") {
		p.advance()
	}
	switch {
	case p.acceptPhrase("double", "precision"):
		t.Name = "float8"
	case p.acceptPhrase("character", "varying"), p.acceptPhrase("char", "varying"), p.acceptPhrase("nchar", "varying"):
		t.Name = "varchar"
	case p.acceptPhrase("bit", "varying"):
		t.Name = "varbit"
	case p.tok.kind == quotedNameToken && p.tok.text == "char", qualified && key == "char":
		p.advance()
		t.Name = quotedChar
	case !alias && !qualified && integerBits[key] != "" && (p.peek(1).key == "signed" || p.peek(1).key == "unsigned"):
		p.advance()
		if t.Name = "Int" + integerBits[key]; p.is("unsigned") {
			t.Name = "U" + t.Name
		}
		p.advance()
	case p.tok.isName():
		t.Name = p.spelling()
	default:
		p.unexpected("a type")
	}
	if p.accept("(") {
		switch {
		case key == "json":
			refuse(t.Pos, "type "+t.Name+" with arguments")
		case p.is(")"):
		case key == "tuple" || key == "nested":
			t.Args = list(p, (*parser).fieldType)
		default:
			t.Args = list(p, (*parser).typeArg)
		}
		p.expect(")")
	}
	p.typeSuffix(t, key)
	if p.is("array") && p.peek(1).key != "join" {
		p.advance()
		t.Array = true
	}
	for p.accept("[") {
		if p.tok.kind == integerToken {
			p.advance()
		}
		p.expect("]")
		t.Array = true
	}
	p.leave(outer)
	return t
}

// typeSuffix reads the words that follow the precision of a type of time.
func (p *parser) typeSuffix(t *TypeName, key string) {
	switch key {
	case "timestamp", "time":
		if p.acceptPhrase("with", "time", "zone") {
			t.Name = key + "tz"
		} else {
			p.acceptPhrase("without", "time", "zone")
		}
	case "interval":
		if t.Args == nil && slices.Contains(intervalFields, p.tok.key) {
			p.intervalFields(t)
		}
	}
}

var intervalFields = []string{"year", "month", "day", "hour", "minute", "second"}

// intervalFields reads DAY, YEAR TO MONTH, HOUR TO SECOND(3) and their kin.
func (p *parser) intervalFields(t *TypeName) {
	first := slices.Index(intervalFields, p.tok.key)
	if first < 0 {
		p.unexpected("a field such as DAY")
	}
	t.Fields = p.tok.key
	if p.advance(); p.accept("to") {
		const day = 2 // No range spans months and days.
		last := slices.Index(intervalFields, p.tok.key)
		if last <= first || first < day && last >= day {
			p.unexpected("")
		}
		t.Fields += " to " + p.tok.key
		p.advance()
	}
	if strings.HasSuffix(t.Fields, "second") && p.is("(") {
		t.Args = parenthesized(p, (*parser).typeArg)
	}
}

// fieldType reads a type that may follow a name.
func (p *parser) fieldType() (arg TypeArg) {
	if next := p.peek(1); next.isName() && !slices.Contains([]string{"precision", "varying", "with", "without", "signed", "unsigned"}, next.key) {
		arg.Name = p.spelling()
	}
	arg.Type = p.typeName()
	return arg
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
