package sql

// atColumns reports whether COLUMNS(...) comes next.
func (p *parser) atColumns() bool { return p.is("columns") && p.peek(1).key == "(" }

// transforms reads the EXCEPT, REPLACE and APPLY after a star.
func (p *parser) transforms() (all []Transform) {
	for {
		var t Transform
		switch {
		case p.atExceptColumns():
			p.advance()
			t.Strict, t.Except = p.strict(), p.columnSet()
		case p.accept("replace"):
			replacement := func(p *parser) *Aliased { return p.aliased(p.expr()) }
			if t.Strict = p.strict(); p.is("(") {
				t.Replace = parenthesized(p, replacement)
			} else {
				t.Replace = []*Aliased{replacement(p)}
			}
		case p.accept("apply"):
			t.Apply = p.applied()
			p.deepen()
		default:
			return all
		}
		all = append(all, t)
	}
}

// atExceptColumns tells * EXCEPT from the set operation.
func (p *parser) atExceptColumns() bool {
	if !p.is("except") {
		return false
	}
	ahead := *p
	ahead.advance()
	ahead.accept("(")
	return ahead.tok.kind == stringToken || ahead.tok.isName() && !ahead.is("all") && !ahead.atQuery()
}

func (p *parser) strict() bool { return p.is("strict") && p.operandFollows() && p.accept("strict") }

func (p *parser) columnSet() *ColumnSet {
	set := &ColumnSet{Pos: p.pos()}
	enclosed := p.accept("(")
	switch {
	case p.tok.kind == stringToken:
		set.Pattern = p.stringLiteral().Text
	case enclosed:
		set.Names = list(p, (*parser).name)
	default:
		set.Names = []Name{p.name()}
	}
	if enclosed {
		p.expect(")")
	}
	return set
}

// applied reads a function's name, perhaps with parameters, or a lambda.
func (p *parser) applied() (function Expr) {
	enclosed := !p.atLambda() && p.accept("(")
	if p.atLambda() {
		l := p.lambda()
		if function = l; len(l.Params) > 1 {
			malformed(l.Pos, "the lambda of APPLY takes one parameter")
		}
	} else {
		c := p.plainCall()
		c.Params, c.Args, function = c.Args, nil, c
	}
	if enclosed {
		p.expect(")")
	}
	return function
}
