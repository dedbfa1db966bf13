package regex

import (
	"math"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

// constraint is a back reference or a look ahead or behind, which RE2 lacks. It
// passes through regexp/syntax as an empty group named by its index, and only
// the backtracker runs it.
type constraint struct {
	// group is the one that a back reference repeats, and otherwise 0.
	group int

	text            string // in RE2's syntax
	pattern         *Pattern
	behind, negated bool
	constraints     []constraint // those inside text
}

// maxReferenceSteps bounds a search with back references, whose failures depend
// on the path taken and so cannot be remembered.
const maxReferenceSteps = 1 << 24

// numberGroups counts the real groups and numbers the constraints after them.
func numberGroups(tree *syntax.Regexp) (groups int) {
	var markers []*syntax.Regexp
	walk(tree, func(re *syntax.Regexp) {
		switch {
		case re.Op != syntax.OpCapture:
		case re.Name != "":
			markers = append(markers, re)
		default:
			groups++
			re.Cap = groups
		}
	})
	for _, re := range markers {
		index, _ := strconv.Atoi(re.Name)
		re.Cap = groups + 1 + index
	}
	return groups
}

func walk(re *syntax.Regexp, visit func(*syntax.Regexp)) {
	visit(re)
	for _, sub := range re.Sub {
		walk(sub, visit)
	}
}

// widthOf bounds the bytes of a match of a simplified tree, compiled to so many instructions.
func widthOf(tree *syntax.Regexp, instructions int) int {
	width := utf8.UTFMax * instructions
	walk(tree, func(re *syntax.Regexp) {
		if re.Op == syntax.OpStar || re.Op == syntax.OpPlus {
			width = math.MaxInt32
		}
	})
	return width
}

// satisfy returns the offset after constraint index, if it holds at pos.
func (b *backtracker) satisfy(index uint32, s string, pos int) (int, outcome) {
	c := &b.constraints[index]
	if c.group > 0 {
		start, end := b.bounds[2*c.group], b.bounds[2*c.group+1]
		if start < 0 || end < start || end-start > len(s)-pos {
			return 0, noMatch
		}
		if !b.spend(1 + (end-start)/16) {
			return 0, exhausted
		}
		if next := s[pos : pos+end-start]; next == s[start:end] || b.ignoreCase && strings.EqualFold(next, s[start:end]) {
			return pos + len(next), found
		}
		return 0, noMatch
	}
	if b.lookers[index] == nil {
		b.lookers[index] = newBacktracker(c.pattern)
	}
	looker, from := b.lookers[index], pos
	if c.behind {
		for from = max(pos-looker.width, 0); from > 0 && !utf8.RuneStart(s[from]); {
			from--
		}
		looker.mustEnd = pos
	}
	switch at, err := looker.find(s, from); {
	case err != nil:
		return 0, exhausted
	case (at != nil) == c.negated:
		return 0, noMatch
	}
	return pos, found
}
