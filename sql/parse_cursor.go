package sql

import (
	"strconv"

	"github.com/pgch/pgch/sqlerr"
)

func (p *parser) declare(at Pos) Statement {
	s := &Declare{Pos: at, Name: p.name().Name}
	for !p.accept("cursor") {
		switch {
		case p.accept("binary"):
			s.Binary = true
		case p.accept("scroll"):
			s.Scroll = true
		case p.acceptPhrase("no", "scroll"):
			s.NoScroll = true
		case !p.acceptAny("insensitive", "asensitive"): // No cursor sees later changes.
			p.unexpected("CURSOR")
		}
	}
	if s.Scroll && s.NoScroll {
		fail(at, sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL"))
	}
	s.Hold = !p.acceptPhrase("without", "hold") && p.acceptPhrase("with", "hold")
	p.expect("for")
	s.Query = p.query()
	return s
}

func (p *parser) fetch(at Pos) Statement {
	s := &Fetch{Pos: at, Move: p.is("move"), Count: 1}
	p.advance()
	switch next := p.peek(1); {
	case next.kind == endToken || next.key == ";", p.accept("next"): // A last word is the cursor's name.
	case p.accept("prior"):
		s.Count = -1
	case p.accept("first"):
		s.Direction = Absolute
	case p.accept("last"):
		s.Direction, s.Count = Absolute, -1
	case p.accept("absolute"):
		s.Direction, s.Count = Absolute, p.integer()
	case p.accept("relative"):
		s.Direction, s.Count = Relative, p.integer()
	default:
		backward := p.is("backward")
		p.acceptAny("forward", "backward")
		if p.accept("all") {
			s.Count = FetchAll
		} else if p.tok.kind == integerToken || p.isAny("-", "+") {
			s.Count = p.integer()
		}
		if backward {
			s.Count = -s.Count
		}
	}
	p.acceptAny("from", "in")
	s.Cursor = p.name().Name
	return s
}

// integer reads a count, whose negation also fits.
func (p *parser) integer() int64 {
	negative := p.is("-")
	p.acceptAny("-", "+")
	n, err := strconv.ParseInt(p.tok.text, 10, 64)
	if p.tok.kind != integerToken || err != nil {
		p.unexpected("an integer")
	}
	if p.advance(); negative {
		return -n
	}
	return n
}
