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
		// ClickHouse allows a comma after the last item.
		for more := true; more; more = p.accept(",") && (p.lexer.dialect == Postgres || !p.is("from")) {
			s.Items = append(s.Items, p.selectItem())
		}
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
	s.Prewhere = p.exprAfter("prewhere")
	s.Where = p.exprAfter("where")
	if p.accept("group") {
		p.groupBy(s)
	}
	s.Having = p.exprAfter("having")
	if p.accept("window") {
		s.Windows = list(p, (*parser).namedWindow)
	}
	s.Qualify = p.exprAfter("qualify")
	return s
}

func (p *parser) atEmptyList() bool {
	return p.atStatementEnd() || p.isAny(")", "from", "into", "where", "group", "having", "order", "limit", "fetch", "union", "intersect", "except", "with")
}

func (p *parser) selectItem() SelectItem {
	var item SelectItem
	if at := p.pos(); p.accept("*") {
		item.Expr = &Star{Pos: at}
	} else if p.atColumns() {
		p.advance()
		item.Expr = &Star{Pos: at, Columns: p.columnSet()}
	} else {
		item.Expr = p.expr()
	}
	if star, ok := item.Expr.(*Star); ok {
		outer := p.enter()
		star.Transforms = p.transforms()
		p.leave(outer)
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

func (p *parser) groupBy(s *Select) {
	p.expect("by")
	if s.GroupByAll = p.is("all") && !p.operandFollows(); s.GroupByAll {
		p.advance()
	} else {
		p.groupingKeys(s)
	}
	if at, rollup := p.pos(), p.isPhrase("with", "rollup"); rollup || p.isPhrase("with", "cube") {
		if s.GroupByAll || s.hasGroupingSet() {
			refuse(at, "WITH ROLLUP or WITH CUBE after anything but a list of keys")
		}
		p.advance()
		p.advance()
		g := &GroupingSet{Pos: at, Kind: Cube, Items: s.GroupBy}
		if rollup {
			g.Kind = Rollup
		}
		s.GroupBy = []Expr{checkedCube(g)}
	}
	if p.isPhrase("with", "totals") {
		fail(p.pos(), sqlerr.Unsupported("WITH TOTALS").
			WithHint("PostgreSQL's protocol has no place for a row of totals. GROUP BY GROUPING SETS ((keys), ()) adds one to the result."))
	}
}

func (p *parser) groupingKeys(s *Select) {
	s.GroupDistinct = p.distinct()
	for _, item := range list(p, (*parser).groupingItem) {
		if row, ok := item.(*Row); ok && row.Items == nil {
			item = &GroupingSet{Pos: row.Pos, Items: []Expr{row}}
		}
		s.GroupBy = appendFlat(s.GroupBy, item)
	}
}

func (p *parser) groupingItem() Expr {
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
		return p.listItem()
	}
	p.advance()
	g.Items = parenthesized(p, (*parser).expr)
	return checkedCube(g)
}

func checkedCube(g *GroupingSet) *GroupingSet {
	const maxCube = 12
	if g.Kind == Cube && len(g.Items) > maxCube {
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
