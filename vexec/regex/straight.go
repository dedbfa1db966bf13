package regex

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// straighten returns the program as a list if it never gains by backtracking: it
// has no choices but loops, and nothing that follows a loop can use what that gives back.
func (b *backtracker) straighten() (list []step) {
	const maxSteps = 64 // each loop is compared with what follows it
	for pc := uint32(b.prog.Start); len(list) < maxSteps; {
		st := b.steps[pc]
		switch pc = st.next; st.op {
		case opMatch:
			for i, loop := range list {
				if loop.op == opLoop && !keepsAll(loop.class, list[i+1:]) {
					return nil
				}
			}
			return list
		case opLoop:
			pc = st.other
		case opLiteral, opClass, opSave, opAssert:
		default:
			return nil
		}
		list = append(list, st)
	}
	return nil
}

// keepsAll reports whether steps that fail after a run of a class also fail on any character of it.
func keepsAll(c *class, steps []step) bool {
	for _, st := range steps {
		switch st.op {
		case opLiteral:
			return c.sizeAt(st.literal, 0) == 0
		case opClass:
			return c.isDisjoint(st.class)
		case opLoop:
			if !c.isDisjoint(st.class) {
				return false
			}
		case opAssert:
			if st.arg != 0 {
				return syntax.EmptyOp(st.arg) == syntax.EmptyEndText
			}
		}
	}
	return true
}

// isDisjoint may say no for classes that both reach beyond ASCII.
func (c *class) isDisjoint(other *class) bool {
	for r := range utf8.RuneSelf {
		if c.ascii[r] && other.ascii[r] {
			return false
		}
	}
	return c.isASCII() || other.isASCII()
}

func (c *class) isASCII() bool {
	runes := c.inst.Rune
	return len(runes) > 1 && runes[len(runes)-1] < utf8.RuneSelf // a lone one may fold to another
}

// searchStraight is search for a straight program, which needs no stack.
func (b *backtracker) searchStraight(s string, from int) outcome {
	budget, best := 256+16*(len(s)-from), b.best
next:
	for start := from; start <= len(s) && (start == from || !b.anchored); start += sizeOfCharacter(s, start) {
		if !b.anchored {
			start = b.nextStart(s, start)
		}
		pos := start
		for i := range b.straight {
			switch st := &b.straight[i]; st.op {
			case opLiteral:
				if pos == len(s) || s[pos] != st.literal[0] || len(st.literal) > 1 && !strings.HasPrefix(s[pos:], st.literal) {
					continue next
				}
				pos += len(st.literal)
			case opClass:
				if pos < len(s) && st.class.ascii[s[pos]] {
					pos++
				} else if size := st.class.sizeAt(s, pos); size > 0 {
					pos += size
				} else {
					continue next
				}
			case opLoop:
				last := st.class.skip(s, pos)
				if budget, pos = budget-(last-pos), last; budget < 0 {
					return exhausted
				}
			case opSave:
				best[st.arg] = pos
			case opAssert:
				if !b.holds(syntax.EmptyOp(st.arg), s, pos) {
					continue next
				}
			}
		}
		best[0], best[1] = start, pos
		return found
	}
	return noMatch
}

// sizeOfCharacter is 1 at the end of s.
func sizeOfCharacter(s string, pos int) int {
	if pos == len(s) || s[pos] < utf8.RuneSelf {
		return 1
	}
	_, size := utf8.DecodeRuneInString(s[pos:])
	return size
}
