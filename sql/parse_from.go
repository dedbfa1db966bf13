package sql

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

func (p *parser) from() TableExpr {
	outer := p.enter()
	from := p.joins()
	for at := p.pos(); p.accept(","); at = p.pos() {
		from = &Join{Pos: at, Kind: CrossJoin, Left: from, Right: p.joins()}
		p.deepen()
	}
	p.leave(outer)
	return from
}

// joins reads a table and those that are joined to it by keyword.
func (p *parser) joins() TableExpr {
	outer := p.enter()
	table := p.table()
	for p.atJoin() {
		table = p.join(table)
		p.deepen()
	}
	p.leave(outer)
	return table
}

func (p *parser) atJoin() bool {
	return p.isAny("join", "inner", "left", "right", "full", "cross", "natural",
		"global", "all", "any", "semi", "anti", "asof", "array") || p.isPhrase("paste", "join")
}

func (p *parser) join(left TableExpr) TableExpr {
	j := &Join{Pos: p.pos(), Left: left}
	p.accept("global")
	j.Natural = p.accept("natural")
	p.strictness(j)
	sided := p.isAny("inner", "left", "right", "full")
	switch {
	case !j.Natural && j.Strictness == AllMatches && p.accept("cross"):
		j.Kind = CrossJoin
	case p.accept("left"):
		j.Kind = LeftJoin
	case p.accept("right"):
		j.Kind = RightJoin
	case p.accept("full"):
		j.Kind = FullJoin
	default:
		p.accept("inner")
	}
	if at := p.pos(); j.Kind <= LeftJoin && j.Strictness == AllMatches && !j.Natural && p.acceptPhrase("array", "join") {
		j.Right = &ArrayList{Pos: at, Items: list(p, (*parser).joinedArray)}
		return j
	}
	outer := j.Kind != InnerJoin && j.Kind != CrossJoin
	if outer && p.accept("outer") {
		outer = false
	}
	if j.Kind != CrossJoin && j.Strictness == AllMatches {
		p.strictness(j)
	}
	if outer {
		p.accept("outer")
	}
	p.expect("join")
	if !sided && (j.Strictness == Semi || j.Strictness == Anti) {
		j.Kind = LeftJoin
	}
	if allowed := strictKinds[j.Strictness]; allowed != nil && (j.Natural || !slices.Contains(allowed, j.Kind)) {
		refuse(j.Pos, "this kind of "+strings.ToUpper(strictnesses[j.Strictness])+" JOIN")
	}
	if j.Kind == CrossJoin || j.Natural || j.Strictness == Paste {
		j.Right = p.table()
		return j
	}
	j.Right = p.joins()
	switch {
	case p.accept("on"):
		j.On = p.expr()
	case !p.accept("using"):
		p.unexpected("ON or USING")
	case p.is("("):
		j.Using = p.columnList()
		if p.accept("as") {
			j.UsingAlias = p.name().Name
		}
	default:
		j.Using = list(p, (*parser).name)
	}
	return j
}

var (
	strictnesses = [...]string{AllMatches: "all", AnyMatch: "any", Semi: "semi", Anti: "anti", AsOf: "asof", Paste: "paste"}
	strictKinds  = [...][]JoinKind{
		AnyMatch: {InnerJoin, LeftJoin, RightJoin}, Semi: {LeftJoin, RightJoin}, Anti: {LeftJoin, RightJoin},
		AsOf: {InnerJoin, LeftJoin}, Paste: {InnerJoin},
	}
)

// strictness reads the word that says which matches a join keeps, if it is there.
func (p *parser) strictness(j *Join) {
	if i := slices.Index(strictnesses[:], p.tok.key); i >= 0 {
		j.Strictness = Strictness(i)
		p.advance()
	}
}

func (p *parser) joinedArray() SelectItem {
	return SelectItem{Expr: p.expr(), Alias: p.aliasName()}
}

func (p *parser) table() TableExpr {
	at := p.pos()
	lateral := p.is("lateral") && (p.peek(1).key == "(" || p.peek(1).isBareAlias())
	if lateral {
		p.advance()
	}
	switch {
	case p.is("("):
		table := p.parenthesizedTable()
		if derived, ok := table.(*DerivedTable); ok {
			derived.Lateral = lateral
		} else if lateral {
			malformed(at, "LATERAL must be followed by a query or a function")
		}
		return table
	case p.isPhrase("view", "(", "select"), p.isPhrase("view", "(", "with"):
		p.advance()
		return p.parenthesizedTable()
	case p.acceptPhrase("rows", "from"):
		r := &RowsFrom{Pos: at, Functions: parenthesized(p, (*parser).listedFunction)}
		r.Ordinality, r.Alias = p.acceptPhrase("with", "ordinality"), p.tableAlias()
		return r
	case p.isAny("current_date", "current_timestamp", "localtimestamp", "localtime", "current_user", "session_user") && p.peek(1).key != "(":
		f := &TableFunction{Pos: at, Name: p.tok.key}
		p.advance()
		p.functionAlias(f)
		return f
	case lateral, p.tok.isName() && !p.is("only") && (p.peek(1).key == "(" || p.peek(1).key == "." && p.peek(3).key == "("):
		f := p.tableFunction()
		f.Ordinality = p.acceptPhrase("with", "ordinality")
		p.functionAlias(f)
		return f
	}
	ref := &TableRef{TableName: p.relation()}
	ref.Final = p.accept("final")
	ref.Alias = p.tableAlias()
	ref.Final = ref.Final || p.accept("final")
	if at := p.pos(); p.accept("sample") {
		ref.Sample = &Sample{Pos: at, Size: p.expr(), Offset: p.exprAfter("offset")}
	} else if p.accept("tablesample") {
		ref.Sample = p.sample()
	}
	return ref
}

func (p *parser) tableFunction() *TableFunction {
	f := &TableFunction{Pos: p.pos()}
	f.Schema = p.qualifier()
	if p.peek(1).key != "(" {
		p.unexpected("a function")
	}
	c := p.plainCall()
	f.Name, f.Args = c.Name, c.Args
	return f
}

// functionAlias reads an alias whose columns may have types, and which then needs no name.
func (p *parser) functionAlias(f *TableFunction) {
	if p.isPhrase("as", "(") {
		p.advance()
	} else if f.Alias.Name = p.aliasName(); f.Alias.Name == "" {
		return
	} else if next := p.peek(2).key; !p.is("(") || next == "," || next == ")" {
		f.Alias.Columns = p.columnList()
		return
	}
	f.Columns = parenthesized(p, (*parser).typedColumn)
}

func (p *parser) listedFunction() *TableFunction {
	f := p.tableFunction()
	if p.accept("as") {
		f.Columns = parenthesized(p, (*parser).typedColumn)
	}
	return f
}

func (p *parser) typedColumn() ColumnDef {
	name := p.name()
	return ColumnDef{Pos: name.Pos, Name: name.Name, Type: p.typeName()}
}

func (p *parser) sample() *Sample {
	s := &Sample{Pos: p.pos()}
	if s.Method = lower(p.name().Name); s.Method != "system" && s.Method != "bernoulli" {
		fail(s.Pos, sqlerr.New(sqlerr.UndefinedObject, "tablesample method %s does not exist", s.Method))
	}
	p.expect("(")
	s.Percent = p.expr()
	p.expect(")")
	if p.acceptPhrase("repeatable", "(") {
		s.Seed = p.expr()
		p.expect(")")
	}
	return s
}

// parenthesizedTable reads a query or a join in parentheses.
func (p *parser) parenthesizedTable() TableExpr {
	derived := &DerivedTable{Pos: p.pos()}
	p.expect("(")
	if p.atQuery() {
		derived.Query = p.query()
	} else {
		inner := p.joins()
		if join, ok := inner.(*Join); ok {
			p.expect(")")
			if join.Alias.Name == "" {
				join.Alias = p.tableAlias()
			}
			return join
		}
		first, ok := inner.(*DerivedTable)
		if !ok || first.Alias.Name != "" || first.Lateral {
			p.unexpected("JOIN")
		}
		derived.Query = p.queryFrom(first.Query)
	}
	p.expect(")")
	if p.is("final") && p.lexer.dialect == Postgres { // which can only be a name after a subquery
		derived.Alias = Alias{Name: p.name().Name, Columns: p.columnList()}
	} else {
		derived.Alias = p.tableAlias()
	}
	return derived
}

func (p *parser) tableAlias() Alias {
	if name := p.aliasName(); name != "" {
		return Alias{Name: name, Columns: p.columnList()}
	}
	return Alias{}
}

func (p *parser) aliasName() string {
	isKeyword := p.is("final") || p.atJoin() || p.is("sample") && p.peek(1).key == "" && p.peek(1).kind != endToken
	if p.accept("as") || !isKeyword && p.atBareAlias() {
		return p.name().Name
	}
	return ""
}
