package sql

import "github.com/pgch/pgch/sqlerr"

func (p *parser) selectBody() *Select {
	s := &Select{Pos: p.pos()}
	p.expect("select")
	if p.acceptPhrase("distinct", "on") {
		s.DistinctOn = parenthesized(p, (*parser).expr)
	} else {
		s.Distinct = p.distinct()
	}
	if p.is("top") && p.peek(1).kind == integerToken {
		refuse(p.pos(), "SELECT TOP")
	}
	intoDepth := p.intoDepth
	if p.intoDepth == p.depth {
		p.intoDepth = 0
	}
	if s.Distinct || s.DistinctOn != nil || !p.atEmptyList() {
		s.Items = list(p, (*parser).selectItem)
	}
	p.refusePhrase("into", "outfile")
	if at := p.pos(); p.accept("into") {
		if intoDepth != p.depth {
			malformed(at, "SELECT ... INTO is not allowed here")
		}
		p.into = &CreateTable{Temporary: p.peek(1).isBareAlias() && p.persistence()}
		p.accept("table")
		p.into.Name = p.tableName()
	}
	if p.accept("from") {
		s.From = p.from()
	}
	s.Where = p.where()
	if p.accept("group") {
		p.groupBy(s)
	}
	if p.accept("having") {
		s.Having = p.expr()
	}
	if p.accept("window") {
		s.Windows = list(p, (*parser).namedWindow)
	}
	p.refuseAny("", "qualify")
	return s
}

func (p *parser) atEmptyList() bool {
	return p.atStatementEnd() || p.isAny(")", "from", "into", "where", "group", "having", "order", "limit", "fetch", "union", "intersect", "except", "with")
}

func (p *parser) selectItem() SelectItem {
	var item SelectItem
	if at := p.pos(); p.accept("*") {
		item.Expr = &Star{Pos: at}
	} else {
		item.Expr = p.expr()
	}
	if _, ok := item.Expr.(*Star); ok {
		p.refuseAny("* ", "replace", "apply")
		if p.isPhrase("except", "(") && p.peek(2).isName() {
			refuse(p.pos(), "* EXCEPT")
		}
	} else if p.accept("as") || p.atBareAlias() {
		item.Alias = p.label().Name
	}
	return item
}

// atBareAlias reports whether an alias with no AS comes next. SETTINGS and
// FORMAT are aliases in PostgreSQL, so they are keywords only before a name.
func (p *parser) atBareAlias() bool {
	if p.isAny("settings", "format") {
		next := p.peek(1)
		return !next.isBareAlias() && next.key != "null"
	}
	return p.tok.isBareAlias()
}

func (p *parser) where() Expr {
	var early Expr
	if p.accept("prewhere") {
		early = p.expr()
	}
	at := p.pos()
	switch {
	case !p.accept("where"):
		return early
	case early == nil:
		return p.expr()
	}
	return &Logic{Pos: at, Args: []Expr{early, p.expr()}}
}

func (p *parser) groupBy(s *Select) {
	p.expect("by")
	if p.is("all") && !p.operandFollows() {
		refuse(p.pos(), "GROUP BY ALL")
	}
	s.GroupDistinct = p.distinct()
	for _, item := range list(p, (*parser).groupingItem) {
		if row, ok := item.(*Row); ok && row.Items == nil {
			item = &GroupingSet{Pos: row.Pos, Items: []Expr{row}}
		}
		s.GroupBy = appendFlat(s.GroupBy, item)
	}
	for _, modifier := range []string{"rollup", "cube", "totals"} {
		p.refusePhrase("with", modifier)
	}
}

func (p *parser) groupingItem() Expr {
	const maxCube = 12
	g := &GroupingSet{Pos: p.pos()}
	switch {
	case p.acceptPhrase("(", ")"):
		return &Row{Pos: g.Pos}
	case p.acceptPhrase("grouping", "sets"):
		outer := p.enter()
		g.Items = parenthesized(p, (*parser).groupingItem)
		p.leave(outer)
		return g
	case p.isPhrase("rollup", "("):
		g.Kind = Rollup
	case p.isPhrase("cube", "("):
		g.Kind = Cube
	default:
		return p.expr()
	}
	p.advance()
	if g.Items = parenthesized(p, (*parser).expr); g.Kind == Cube && len(g.Items) > maxCube {
		fail(g.Pos, sqlerr.New(sqlerr.TooManyColumns, "CUBE is limited to %d elements", maxCube))
	}
	return g
}

// appendFlat appends e or, if it is a row value, its items.
func appendFlat(keys []Expr, e Expr) []Expr {
	row, ok := e.(*Row)
	if !ok || row.Items == nil {
		return append(keys, e)
	}
	for _, item := range row.Items {
		keys = appendFlat(keys, item)
	}
	return keys
}

func (p *parser) namedWindow() NamedWindow {
	name := p.name()
	p.expect("as")
	return NamedWindow{Pos: name.Pos, Name: name.Name, Window: p.window()}
}
