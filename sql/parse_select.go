package sql

func (p *parser) selectBody() *Select {
	s := &Select{Pos: p.pos()}
	p.expect("select")
	p.refusePhrase("distinct", "on")
	s.Distinct = p.distinct()
	if p.is("top") && p.peek(1).kind == integerToken {
		refuse(p.pos(), "SELECT TOP")
	}
	if s.Distinct || !p.is("from") && !p.atStatementEnd() {
		s.Items = list(p, (*parser).selectItem)
	}
	p.refuseAny("SELECT ", "into")
	if p.accept("from") {
		s.From = p.from()
	}
	if s.Items == nil {
		refuse(s.Pos, "a SELECT with no columns")
	}
	s.Where = p.where()
	if p.accept("group") {
		s.GroupBy = p.groupBy()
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

func (p *parser) selectItem() SelectItem {
	if star := p.star(); star != nil {
		p.refuseAny("* ", "replace", "apply")
		return SelectItem{Expr: star}
	}
	item := SelectItem{Expr: p.expr()}
	if p.accept("as") || p.atBareAlias() {
		item.Alias = p.label().Name
	}
	return item
}

// star reads *, t.* or s.t.*, or returns nil.
func (p *parser) star() *Star {
	at := p.pos()
	var schema, table string
	for n := 0; n <= 4; n += 2 {
		t := p.peek(n)
		if t.key == "*" {
			for range n / 2 {
				schema, table = table, p.label().Name
				p.advance()
			}
			p.advance()
			return &Star{Pos: at, Schema: schema, Table: table}
		}
		if !t.isName() || p.peek(n+1).key != "." {
			break
		}
	}
	return nil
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

func (p *parser) groupBy() []Expr {
	p.expect("by")
	p.refuseAny("GROUP BY ", "all", "distinct")
	var keys []Expr
	for more := true; more; more = p.accept(",") {
		if p.isPhrase("rollup", "(") || p.isPhrase("cube", "(") || p.isPhrase("grouping", "sets") || p.isPhrase("(", ")") {
			refuse(p.pos(), "GROUP BY with grouping sets, ROLLUP or CUBE")
		}
		keys = appendFlat(keys, p.expr())
	}
	for _, modifier := range []string{"rollup", "cube", "totals"} {
		p.refusePhrase("with", modifier)
	}
	return keys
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
	p.strictness()
	switch {
	case p.accept("cross"):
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
	p.strictness()
	if j.Kind != InnerJoin && j.Kind != CrossJoin {
		p.accept("outer")
	}
	p.expect("join")
	if j.Kind == CrossJoin {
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
		p.refuseAny("USING with ", "as")
	default:
		j.Using = list(p, (*parser).name)
	}
	return j
}

// strictness reads the word that says how many matches a join keeps. ALL is the usual join.
func (p *parser) strictness() {
	p.refuseAny("a join with ", "any", "semi", "anti", "asof", "array", "paste", "natural")
	p.accept("all")
}

func (p *parser) table() TableExpr {
	if p.is("(") {
		return p.parenthesizedTable()
	}
	if p.isAny("lateral", "only") && (p.peek(1).key == "(" || p.peek(1).isBareAlias()) {
		p.refuseAny("", "lateral")
		p.advance() // No table inherits from another, so ONLY is always so.
	}
	if p.tok.isName() && p.peek(1).key == "(" || p.isPhrase("pg_catalog", ".") && p.peek(3).key == "(" {
		p.acceptPhrase("pg_catalog", ".")
		c := p.plainCall()
		p.refusePhrase("with", "ordinality")
		return &TableFunction{Pos: c.Pos, Name: c.Name, Args: c.Args, Alias: p.tableAlias()}
	}
	ref := &TableRef{TableName: p.tableName()}
	ref.Final = p.accept("final")
	ref.Alias = p.tableAlias()
	ref.Final = ref.Final || p.accept("final")
	p.refuseAny("", "sample", "tablesample")
	return ref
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
			if at := p.pos(); p.tableAlias().Name != "" {
				refuse(at, "an alias for a join")
			}
			return join
		}
		first, ok := inner.(*DerivedTable)
		if !ok || first.Alias.Name != "" {
			p.unexpected("JOIN")
		}
		derived.Query = p.queryFrom(first.Query)
	}
	p.expect(")")
	derived.Alias = p.tableAlias()
	return derived
}

func (p *parser) tableAlias() Alias {
	isKeyword := p.is("final") || p.atJoin() || p.is("sample") && p.peek(1).key == "" && p.peek(1).kind != endToken
	if p.accept("as") || !isKeyword && p.atBareAlias() {
		return Alias{Name: p.name().Name, Columns: p.columnList()}
	}
	return Alias{}
}
