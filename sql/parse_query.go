package sql

import (
	"slices"

	"github.com/pgch/pgch/sqlerr"
)

// atQuery reports whether a query with no parentheses around it comes next.
func (p *parser) atQuery() bool {
	return p.isAny("select", "with") || p.isPhrase("values", "(") || p.is("table") && p.peek(1).isBareAlias()
}

func (p *parser) query() *Query {
	outer := p.enter()
	q := p.queryAfter(p.with())
	p.leave(outer)
	return q
}

// withClause is a WITH that has been read. It is empty if it was absent.
type withClause struct {
	Pos
	queries   []CTE
	aliases   []*Aliased
	recursive bool
}

func (with withClause) before(q *Query) *Query {
	if with.queries == nil && with.aliases == nil {
		return q
	}
	if q.hasWith() {
		q = &Query{Body: q}
	}
	q.Pos, q.With, q.Aliases, q.Recursive = with.Pos, with.queries, with.aliases, with.recursive
	return q
}

func (p *parser) queryAfter(with withClause) *Query {
	p.refuseAny("a query that holds ", "insert", "update", "delete", "merge")
	return with.before(p.unions(p.branch()))
}

// queryFrom reads the rest of a query whose first branch, in parentheses, has been read.
func (p *parser) queryFrom(first *Query) *Query { return p.unions(first, true) }

func (p *parser) with() withClause {
	with := withClause{Pos: p.pos()}
	if p.accept("with") {
		if with.recursive = p.is("recursive") && p.peek(1).isName(); with.recursive {
			p.advance()
		}
		for more := true; more; more = p.accept(",") {
			if p.atCTE() {
				with.queries = append(with.queries, p.cte())
			} else {
				with.aliases = append(with.aliases, p.aliased(p.lambdaOrExpr()))
			}
		}
		if with.aliases != nil && p.isAny("update", "delete") {
			refuse(with.Pos, "WITH expression AS name before UPDATE or DELETE")
		}
	}
	return with
}

func (p *parser) cte() CTE {
	name := p.name()
	cte := CTE{Pos: name.Pos, Name: name.Name, Columns: p.columnList()}
	p.expect("as")
	if cte.NotMaterialized = p.acceptPhrase("not", "materialized"); !cte.NotMaterialized {
		cte.Materialized = p.accept("materialized")
	}
	p.expect("(")
	cte.Query = p.query()
	p.expect(")")
	p.traversalClauses(&cte)
	return cte
}

// atCTE tells "name [(columns)] AS (" from ClickHouse's "expression AS name".
func (p *parser) atCTE() bool {
	if !p.tok.isName() {
		return false
	}
	ahead := *p
	ahead.advance()
	if ahead.accept("(") {
		for ahead.tok.isName() || ahead.is(",") {
			ahead.advance()
		}
		ahead.accept(")")
	}
	return ahead.accept("as") && ahead.isAny("(", "not", "materialized")
}

// branch reads a query up to its ORDER BY or UNION.
func (p *parser) branch() (q *Query, inParentheses bool) {
	at := p.pos()
	switch {
	case p.accept("("):
		q = p.query()
		p.expect(")")
		return q, true
	case p.is("values"):
		return &Query{Pos: at, Body: p.values((*parser).expr)}, false
	case p.accept("table"):
		return &Query{Pos: at, Body: selectAll(p.relation())}, false
	}
	return &Query{Pos: at, Body: p.selectBody()}, false
}

func selectAll(table TableName) *Select {
	return &Select{Pos: table.Pos, Items: []SelectItem{{Expr: &Star{Pos: table.Pos}}}, From: &TableRef{TableName: table}}
}

// intersections reads the INTERSECTs after a branch, which bind tighter than UNION and EXCEPT.
func (p *parser) intersections(first *Query, inParentheses bool) (*Query, bool) {
	var union *Union
	for at := p.pos(); p.accept("intersect"); at = p.pos() {
		if all := p.setQuantifier(false); union == nil || union.All != all {
			union = &Union{Pos: at, Op: IntersectOp, All: all, Branches: []*Query{first}}
			first = &Query{Pos: first.Pos, Body: union}
			p.deepen()
		}
		next, _ := p.branch()
		union.Branches = append(union.Branches, next)
	}
	return first, inParentheses || union != nil
}

// setQuantifier reads ALL or DISTINCT, and reports whether duplicates are kept.
func (p *parser) setQuantifier(unstated bool) bool {
	return p.accept("all") || !p.accept("distinct") && unstated
}

// unions reads what follows a query's first branch. PostgreSQL gives a final
// ORDER BY or LIMIT to the whole union and ClickHouse to the last branch. Only
// ClickHouse lets an earlier branch have one, so such a text is read its way.
func (p *parser) unions(last *Query, inParentheses bool) *Query {
	var union *Union
	perBranch := false
	for {
		last, inParentheses = p.intersections(last, inParentheses)
		var tail Query
		p.tail(&tail)
		at, op := p.pos(), UnionOp
		if p.is("except") {
			op = ExceptOp
		}
		if !p.acceptAny("union", "except") {
			if union == nil {
				return p.withTail(last, &tail)
			}
			if !inParentheses && (perBranch || union.All && union.Op == UnionOp && p.lexer.dialect == ClickHouse) {
				last, tail = p.withTail(last, &tail), Query{Settings: tail.Settings}
				last.Settings = nil
			}
			union.Branches = append(union.Branches, last)
			return p.withTail(&Query{Pos: union.Branches[0].Pos, Body: union}, &tail)
		}
		perBranch = perBranch || tail.hasTail()
		last = p.withTail(last, &tail)
		all := p.setQuantifier(op == ExceptOp && p.lexer.dialect == ClickHouse)
		if union != nil && (union.All != all || union.Op != op) {
			union.Branches = append(union.Branches, last)
			last, union = &Query{Pos: union.Branches[0].Pos, Body: union}, nil
			p.deepen()
		}
		if union == nil {
			union = &Union{Pos: at, Op: op, All: all}
		}
		union.Branches = append(union.Branches, last)
		last, inParentheses = p.branch()
	}
}

func (q *Query) hasWith() bool  { return q.With != nil || q.Aliases != nil }
func (q *Query) hasLimit() bool { return q.Limit != nil || q.Offset != nil || q.LimitBy != nil }
func (q *Query) hasTail() bool  { return q.OrderBy != nil || q.hasLimit() || q.Settings != nil }

// withTail gives q the clauses of tail, in a new query around it if it has some already.
func (p *parser) withTail(q, tail *Query) *Query {
	if !tail.hasTail() {
		return q
	}
	if q.hasLimit() || q.Settings != nil || q.OrderBy != nil && tail.OrderBy != nil {
		q = &Query{Pos: q.Pos, Body: q}
		p.deepen()
	}
	if tail.OrderBy != nil {
		q.OrderBy, q.Interpolate = tail.OrderBy, tail.Interpolate
	}
	q.LimitBy = tail.LimitBy
	q.Limit, q.Offset, q.Settings = tail.Limit, tail.Offset, tail.Settings
	if q.WithTies = tail.WithTies; q.WithTies && q.OrderBy == nil {
		malformed(Pos(q.Limit.Position()), "WITH TIES cannot be specified without ORDER BY clause")
	}
	return q
}

// tail reads the clauses from ORDER BY on.
func (p *parser) tail(q *Query) {
	p.resultOrder(q)
	if p.limits(q); q.Limit != nil && !q.WithTies && p.accept("by") {
		q.LimitBy = &LimitBy{Limit: q.Limit, Offset: q.Offset}
		if !p.accept("all") {
			q.LimitBy.Keys = list(p, (*parser).expr)
		}
		q.Limit, q.Offset = nil, nil
		p.limits(q)
	}
	q.WithTies = q.WithTies || q.Limit != nil && p.acceptPhrase("with", "ties")
	if !p.acceptPhrase("for", "read", "only") && p.is("for") {
		refuse(p.pos(), "locking rows with FOR UPDATE or FOR SHARE")
	}
	q.Settings = p.settings()
	if p.is("format") {
		fail(p.pos(), sqlerr.Unsupported("FORMAT").WithHint("The client formats rows. For CSV or TSV, write COPY (query) TO STDOUT."))
	}
	p.refusePhrase("into", "outfile")
}

// limits reads LIMIT and OFFSET, in either order.
func (p *parser) limits(q *Query) {
	limited := p.limit(q)
	if q.Offset == nil && p.accept("offset") {
		q.Offset = p.expr()
		p.acceptAny("row", "rows")
		if !limited {
			p.limit(q)
		}
	}
}

// limit reads LIMIT or FETCH, and reports whether one was there.
func (p *parser) limit(q *Query) bool {
	switch at := p.pos(); {
	case p.acceptPhrase("limit", "all"):
	case p.accept("limit"):
		q.Limit = p.expr()
		if q.Offset == nil && p.accept(",") {
			q.Offset, q.Limit = q.Limit, p.expr()
		}
	case p.accept("fetch"):
		if !p.accept("next") {
			p.expect("first")
		}
		q.Limit = p.newLiteral(at, Integer, "1")
		if !p.isAny("row", "rows") {
			q.Limit = p.expr()
		}
		if !p.accept("row") {
			p.expect("rows")
		}
		if q.WithTies = p.acceptPhrase("with", "ties"); !q.WithTies {
			p.expect("only")
		}
	default:
		return false
	}
	return true
}

func (p *parser) orderBy() []OrderItem {
	if !p.accept("order") {
		return nil
	}
	p.expect("by")
	return list(p, (*parser).orderItem)
}

// resultOrder reads a query's ORDER BY, which may say more than a window's or an aggregate's.
func (p *parser) resultOrder(q *Query) {
	if !p.accept("order") {
		return
	}
	p.expect("by")
	if at := p.pos(); p.accept("all") {
		q.OrderBy = []OrderItem{p.direction(&Star{Pos: at})}
		return
	}
	q.OrderBy = list(p, func(p *parser) OrderItem {
		item := p.direction(p.listItem())
		item.Fill = p.fill()
		return item
	})
	if !slices.ContainsFunc(q.OrderBy, func(item OrderItem) bool { return item.Fill != nil }) || !p.accept("interpolate") {
		return
	}
	if q.Interpolate = []Interpolation{}; p.is("(") {
		q.Interpolate = parenthesized(p, func(p *parser) Interpolation { return Interpolation{p.name(), p.exprAfter("as")} })
	}
}

func (p *parser) fill() *Fill {
	at := p.pos()
	if !p.acceptPhrase("with", "fill") {
		return nil
	}
	return &Fill{Pos: at, From: p.exprAfter("from"), To: p.exprAfter("to"), Step: p.exprAfter("step"), Staleness: p.exprAfter("staleness")}
}

// exprAfter reads a keyword and an expression, or returns nil if the keyword is not there.
func (p *parser) exprAfter(key string) Expr {
	if !p.accept(key) {
		return nil
	}
	return p.expr()
}

func (p *parser) orderItem() OrderItem { return p.direction(p.expr()) }

// direction reads what follows a sort key.
func (p *parser) direction(key Expr) OrderItem {
	item := OrderItem{Expr: key}
	item.Descending = p.acceptAny("desc", "descending") || p.acceptPhrase("using", ">")
	if !item.Descending && !p.acceptPhrase("using", "<") {
		p.acceptAny("asc", "ascending")
	}
	if p.acceptPhrase("nulls", "first") {
		item.Nulls = NullsFirst
	} else if p.acceptPhrase("nulls", "last") {
		item.Nulls = NullsLast
	}
	p.refuseAny("ORDER BY with ", "using", "collate")
	return item
}

// values reads VALUES and its rows. This is the hot path of small inserts.
func (p *parser) values(item func(*parser) Expr) *Values {
	v := &Values{Pos: p.pos()}
	p.expect("values")
	var cells slab[Expr]
	var row []Expr
	// ClickHouse lets the commas between rows be left out.
	for more := true; more; more = p.accept(",") || p.is("(") {
		at := p.pos()
		p.expect("(")
		row = row[:0]
		for more := true; more; more = p.accept(",") {
			if p.atListedNegative() {
				row = append(row, p.signedLiteral())
			} else {
				row = append(row, item(p))
			}
		}
		p.expect(")")
		if len(v.Rows) > 0 && len(row) != len(v.Rows[0]) {
			malformed(at, "VALUES lists must all be the same length")
		}
		v.Rows = append(v.Rows, append(cells.cut(len(row))[:0], row...))
	}
	return v
}

// atListedNegative reports whether a negative number comes next, directly
// followed by a comma or parenthesis.
func (p *parser) atListedNegative() bool {
	if !p.is("-") || !isDigit(p.lexer.at(p.tok.end)) {
		return false
	}
	after := p.lexer.at(p.peek(1).end)
	return after == ',' || after == ')'
}
