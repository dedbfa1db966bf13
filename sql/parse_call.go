package sql

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// call reads name(args), with the clauses of an aggregate or window function.
func (p *parser) call(at Pos, schema string) Expr {
	c := &Call{Pos: at, Schema: schema, Name: p.spelling()}
	p.arguments(c)
	p.quoteUnit(c)
	if p.tok.kind == stringToken || p.isAny("with", "without") && p.peek(1).key == "time" {
		return p.sizedLiteral(c)
	}
	if p.is("(") && len(c.Args) > 0 && !c.Distinct && !c.Variadic && c.OrderBy == nil {
		c.Params, c.Args = c.Args, nil
		p.arguments(c)
	}
	if at := p.pos(); p.acceptPhrase("within", "group") {
		if c.OrderBy != nil || c.Distinct || c.Variadic {
			malformed(at, "cannot use ORDER BY, DISTINCT or VARIADIC with WITHIN GROUP")
		}
		p.expect("(")
		if c.OrderBy, c.WithinGroup = p.orderBy(), true; c.OrderBy == nil {
			p.unexpected("ORDER BY")
		}
		p.expect(")")
	}
	if p.acceptPhrase("ignore", "nulls") {
		c.Nulls = IgnoreNulls
	} else if p.acceptPhrase("respect", "nulls") {
		c.Nulls = RespectNulls
	}
	if p.acceptPhrase("filter", "(") {
		p.expect("where")
		c.Filter = p.expr()
		p.expect(")")
	}
	if p.accept("over") {
		if p.is("(") {
			c.Over = p.window()
		} else {
			base := p.name()
			c.Over = &Window{Pos: base.Pos, Base: base.Name, Bare: true}
		}
	}
	return c
}

// quoteUnit makes a string of the bare unit in dateAdd(DAY, 1, d) and its like.
func (p *parser) quoteUnit(c *Call) {
	if len(c.Args) < 3 {
		return
	}
	word, ok := c.Args[0].(*ColumnRef)
	if !ok || word.Table != "" {
		return
	}
	switch strings.Replace(lower(c.Name), "_", "", 1) {
	case "dateadd", "datesub", "datediff", "timestampadd", "timestampsub", "timestampdiff":
		unit := strings.TrimPrefix(lower(word.Name), "sql_tsi_")
		if intervalUnit(unit) != "" || slices.Contains(strings.Fields("nanosecond nanoseconds ns ms ss mi hh dd wk ww mm qq yy yyyy"), unit) {
			c.Args[0] = p.newLiteral(word.Pos, String, unit)
		}
	}
}

// sizedLiteral finishes a literal such as varchar(3) 'abc', whose type has been read as a call.
func (p *parser) sizedLiteral(c *Call) Expr {
	t := &TypeName{Pos: c.Pos, Schema: c.Schema, Name: c.Name}
	for _, arg := range c.Args {
		size, ok := arg.(*Literal)
		if !ok {
			p.unexpected("")
		}
		t.Args = append(t.Args, TypeArg{Value: size})
	}
	if t.Args == nil {
		p.unexpected("")
	}
	p.typeSuffix(t, lower(c.Name))
	return &Cast{Pos: c.Pos, Type: t, Expr: p.stringLiteral()}
}

func (p *parser) arguments(c *Call) {
	p.expect("(")
	switch {
	case p.is(")"):
	case p.accept("*"):
		c.Star = true
	case takesLambda(c.Name) && p.atLambda():
		for c.Args = []Expr{p.lambda()}; p.accept(","); {
			c.Args = append(c.Args, p.listItem())
		}
	default:
		c.Distinct = p.distinct()
		for more := true; more; more = !c.Variadic && p.accept(",") {
			if c.Variadic = p.is("variadic") && p.operandFollows(); c.Variadic {
				p.advance()
			}
			c.Args = p.appendArgument(c.Args)
		}
		c.OrderBy = p.orderBy()
	}
	p.expect(")")
}

func (p *parser) appendArgument(args []Expr) []Expr {
	if p.tok.isName() {
		if next := p.peek(1).key; next == "=>" || next == ":=" {
			name := p.name()
			p.advance()
			return append(args, &NamedArg{Pos: name.Pos, Name: name.Name, Expr: p.expr()})
		}
	}
	if len(args) > 0 {
		if _, named := args[len(args)-1].(*NamedArg); named {
			malformed(p.pos(), "positional argument cannot follow named argument")
		}
	}
	return append(args, p.listItem())
}

// distinct reads DISTINCT, or the ALL that is its opposite unless it is a column.
func (p *parser) distinct() bool {
	if p.is("all") && (p.operandFollows() || p.peek(1).key == "*") {
		p.advance()
		return false
	}
	return p.accept("distinct")
}

// plainCall reads a name and perhaps arguments: an engine, a codec or a table function.
func (p *parser) plainCall() *Call {
	c := &Call{Pos: p.pos()}
	c.Name = p.spelling()
	if p.accept("(") {
		for more := !p.is(")"); more; more = p.accept(",") {
			c.Args = p.appendArgument(c.Args)
		}
		p.expect(")")
	}
	return c
}

func (p *parser) optionalItems() []Expr {
	if p.is(")") {
		return nil
	}
	return list(p, (*parser).listItem)
}

// specialForm returns the rule for what stands between the parentheses after
// word, or nil if that is an ordinary list of arguments.
func specialForm(word string) func(*parser, Pos) Expr {
	switch word {
	case "cast":
		return (*parser).cast
	case "exists":
		return func(p *parser, at Pos) Expr { return &Exists{Pos: at, Query: p.query()} }
	case "row":
		return func(p *parser, at Pos) Expr { return &Row{Pos: at, Items: p.optionalItems()} }
	case "array":
		return (*parser).arrayOfQuery
	case "grouping":
		return func(p *parser, at Pos) Expr { return &Grouping{Pos: at, Args: list(p, (*parser).expr)} }
	case "normalize":
		return (*parser).normalize
	case "extract":
		return (*parser).extract
	case "substring":
		return (*parser).substring
	case "position":
		return (*parser).position
	case "overlay":
		return (*parser).overlay
	case "trim":
		return (*parser).trim
	}
	return nil
}

func (p *parser) arrayOfQuery(at Pos) Expr {
	ahead := *p
	for open := 0; open < MaxDepth && ahead.accept("("); {
		open++
	}
	if !ahead.atQuery() {
		return &Array{Pos: at, Items: p.optionalItems(), Bare: true}
	}
	return &Array{Pos: at, Query: p.query()}
}

func (p *parser) normalize(at Pos) Expr {
	text := p.expr()
	if !p.accept(",") {
		return call(at, "normalize", text)
	}
	form := p.normalForm()
	if form == nil {
		p.unexpected("NFC, NFD, NFKC or NFKD")
	}
	return call(at, "normalize", text, form)
}

// normalForm reads the name of a Unicode normal form as a string, or returns nil.
func (p *parser) normalForm() *Literal {
	at, key := p.pos(), p.tok.key
	if !p.acceptAny("nfc", "nfd", "nfkc", "nfkd") {
		return nil
	}
	return p.newLiteral(at, String, strings.ToUpper(key))
}

func (p *parser) cast(at Pos) Expr {
	c := &Cast{Pos: at, Expr: p.expr()}
	if !p.accept(",") {
		p.expect("as")
		c.Type = p.typeName()
		return c
	}
	text := p.stringLiteral()
	t, err := parseAll(text.Text, ClickHouse, func(inner *parser) *TypeName {
		inner.depth = p.depth
		return inner.typeName()
	})
	if err != nil {
		inside := *sqlerr.From(err)
		inside.Position = 0
		fail(text.Pos, &inside)
	}
	t.moveTo(text.Pos)
	c.Type = t
	return c
}

// restOfCall finishes a special form that turned out to use commas.
func (p *parser) restOfCall(at Pos, name string, args ...Expr) Expr {
	if p.accept(",") {
		args = append(args, list(p, (*parser).listItem)...)
	}
	return call(at, name, args...)
}

func (p *parser) extract(at Pos) Expr {
	if p.peek(1).key != "from" {
		return call(at, "extract", p.optionalItems()...)
	}
	var field *Literal
	if p.tok.kind == stringToken {
		field = p.stringLiteral()
	} else {
		word := p.name()
		field = p.newLiteral(word.Pos, String, lower(word.Name))
	}
	p.expect("from")
	return call(at, "extract", field, p.expr())
}

func (p *parser) substring(at Pos) Expr {
	text := p.expr()
	if p.accept("similar") {
		pattern := p.expr()
		p.expect("escape")
		return call(at, "substring", text, pattern, p.expr())
	}
	var from, length Expr
	for range 2 {
		if from == nil && p.accept("from") {
			from = p.expr()
		} else if length == nil && p.accept("for") {
			length = p.expr()
		}
	}
	switch {
	case from == nil && length == nil:
		return p.restOfCall(at, "substring", text)
	case length == nil:
		return call(at, "substring", text, from)
	case from == nil:
		from = p.newLiteral(at, Integer, "1")
	}
	return call(at, "substring", text, from, length)
}

func (p *parser) position(at Pos) Expr {
	first := p.exprAbove(precMatch)
	if p.accept("in") {
		return call(at, "position", p.expr(), first)
	}
	return p.restOfCall(at, "position", first)
}

func (p *parser) overlay(at Pos) Expr {
	args := []Expr{p.expr()}
	if !p.accept("placing") {
		return p.restOfCall(at, "overlay", args...)
	}
	args = append(args, p.expr())
	p.expect("from")
	args = append(args, p.expr())
	if p.accept("for") {
		args = append(args, p.expr())
	}
	return call(at, "overlay", args...)
}

func (p *parser) trim(at Pos) Expr {
	name := "btrim"
	switch {
	case p.accept("leading"):
		name = "ltrim"
	case p.accept("trailing"):
		name = "rtrim"
	default:
		p.accept("both")
	}
	if p.accept("from") {
		return p.restOfCall(at, name, p.expr())
	}
	first := p.expr()
	if p.accept("from") {
		return call(at, name, p.expr(), first)
	}
	return p.restOfCall(at, name, first)
}

// window reads a definition in parentheses.
func (p *parser) window() *Window {
	w := &Window{Pos: p.pos()}
	p.expect("(")
	if p.tok.isName() && !p.isAny("partition", "rows", "range", "groups") {
		w.Base = p.name().Name
	}
	if p.accept("partition") {
		p.expect("by")
		w.PartitionBy = list(p, (*parser).expr)
	}
	w.OrderBy = p.orderBy()
	w.Frame = p.frame()
	p.expect(")")
	return w
}

func (p *parser) frame() *Frame {
	f := &Frame{Pos: p.pos(), End: FrameBound{Kind: CurrentRow}}
	switch {
	case p.accept("range"):
	case p.accept("rows"):
		f.Mode = Rows
	case p.accept("groups"):
		f.Mode = Groups
	default:
		return nil
	}
	between := p.accept("between")
	f.Start = p.frameBound()
	if between {
		p.expect("and")
		f.End = p.frameBound()
	}
	if p.accept("exclude") {
		f.Exclude = p.exclusion()
	}
	switch {
	case f.Start.Kind == UnboundedFollowing:
		fail(f.Pos, sqlerr.New(sqlerr.WindowingError, "frame start cannot be UNBOUNDED FOLLOWING"))
	case f.End.Kind == UnboundedPreceding:
		fail(f.Pos, sqlerr.New(sqlerr.WindowingError, "frame end cannot be UNBOUNDED PRECEDING"))
	case f.End.Kind < f.Start.Kind:
		fail(f.Pos, sqlerr.New(sqlerr.WindowingError, "frame cannot end before it starts"))
	}
	return f
}

var exclusions = [...]string{ExcludeNoOthers: "no others", ExcludeCurrentRow: "current row", ExcludeGroup: "group", ExcludeTies: "ties"}

func (p *parser) exclusion() Exclusion {
	return Exclusion(p.choose(exclusions[:], "CURRENT ROW, GROUP, TIES or NO OTHERS"))
}

func (p *parser) frameBound() FrameBound {
	switch {
	case p.acceptPhrase("unbounded", "preceding"):
		return FrameBound{Kind: UnboundedPreceding}
	case p.acceptPhrase("unbounded", "following"):
		return FrameBound{Kind: UnboundedFollowing}
	case p.acceptPhrase("current", "row"):
		return FrameBound{Kind: CurrentRow}
	}
	offset := p.expr()
	if p.accept("preceding") {
		return FrameBound{Kind: Preceding, Offset: offset}
	}
	if !p.accept("following") {
		p.unexpected("PRECEDING or FOLLOWING")
	}
	return FrameBound{Kind: Following, Offset: offset}
}
