package regex

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

type byteSet [4]uint64

var everyByte = byteSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}

func (s *byteSet) add(c byte)      { s[c/64] |= 1 << (c % 64) }
func (s *byteSet) has(c byte) bool { return s[c/64]>>(c%64)&1 != 0 }

func (s *byteSet) addAll(other *byteSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *byteSet) meets(other *byteSet) bool {
	return s[0]&other[0]|s[1]&other[1]|s[2]&other[2]|s[3]&other[3] != 0
}

func (s *byteSet) size() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

func (s *byteSet) all() iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(byte(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// A needle is the bytes that may stand at each of some successive offsets.
type needle []byteSet

const (
	maxNeedles     = 32
	maxNeedleBytes = 32
	// anywhere is the lead of a clue that has no bound.
	anywhere = math.MaxInt32
)

// A clue is needles of which every match of some piece of a pattern contains one.
type clue struct {
	needles []needle
	// strays stand for the characters that are longer than the others of their class,
	// such as the Kelvin sign in (?i)k. A match that has one need have no needle.
	strays []needle
	// exact says that whatever fits a needle matches the piece.
	exact bool
	// lead bounds the bytes of a match that come before the piece.
	lead int
}

// nothing is the clue of the empty string.
func nothing() clue { return clue{needles: []needle{nil}, exact: true} }

func (c clue) shortest() int { return len(slices.MinFunc(c.needles, bySize)) }
func (c clue) longest() int  { return len(slices.MaxFunc(c.needles, bySize)) }
func bySize(a, b needle) int { return len(a) - len(b) }

// width bounds the bytes of a piece that c spells.
func (c clue) width() int {
	if len(c.strays) > 0 {
		return utf8.UTFMax * c.longest()
	}
	return c.longest()
}

func (c clue) fits() bool {
	return len(c.needles)+len(c.strays) <= maxNeedles && c.longest() <= maxNeedleBytes
}

// chance guesses how often a needle stands at an offset of a text.
func (c clue) chance() (sum float64) {
	const usualBytes = 32
	for _, n := range c.needles {
		chance := 1.0
		for i := range n {
			chance *= min(1, float64(n[i].size())/usualBytes)
		}
		sum += chance
	}
	return sum
}

func union(a, b []needle) []needle {
	for _, n := range b {
		if !slices.ContainsFunc(a, func(known needle) bool { return slices.Equal(known, n) }) {
			a = append(slices.Clip(a), n)
		}
	}
	return a
}

func (c clue) or(other clue) (clue, bool) {
	c = clue{union(c.needles, other.needles), union(c.strays, other.strays), c.exact && other.exact, max(c.lead, other.lead)}
	return c, c.fits()
}

func (c clue) then(next clue) (clue, bool) {
	joined := clue{strays: union(c.strays, next.strays), exact: c.exact && next.exact, lead: c.lead}
	for _, head := range c.needles {
		for _, tail := range next.needles {
			joined.needles = append(joined.needles, slices.Concat(head, tail))
		}
	}
	return joined, joined.fits()
}

// spell returns needles that cover each match of re from end to end, if a few short ones do.
func spell(re *syntax.Regexp) (c clue, ok bool) {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return nothing(), true
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return clue{needles: []needle{nil}}, true
	case syntax.OpCharClass:
		return spellClass(re.Rune)
	case syntax.OpQuest:
		if c, ok = spell(re.Sub[0]); ok {
			return c.or(nothing())
		}
	case syntax.OpAlternate:
		return combine(clue{exact: true}, re.Sub, spell, clue.or)
	case syntax.OpCapture, syntax.OpConcat, syntax.OpLiteral:
		if pieces := appendPieces(nil, re); pieces[0] != re {
			return combine(nothing(), pieces, spell, clue.then)
		}
	}
	return c, false
}

func combine(sum clue, pieces []*syntax.Regexp, of func(*syntax.Regexp) (clue, bool), join func(clue, clue) (clue, bool)) (clue, bool) {
	for _, piece := range pieces {
		c, ok := of(piece)
		if ok {
			sum, ok = join(sum, c)
		}
		if !ok {
			return sum, false
		}
	}
	return sum, true
}

// appendPieces takes a sequence apart. Each character of a literal becomes a class.
func appendPieces(pieces []*syntax.Regexp, re *syntax.Regexp) []*syntax.Regexp {
	switch {
	case re.Op == syntax.OpLiteral:
		for _, r := range re.Rune {
			pieces = append(pieces, &syntax.Regexp{Op: syntax.OpCharClass, Rune: rangesOf(r, re.Flags&syntax.FoldCase != 0)})
		}
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture && !isConstraint(re):
		for _, sub := range re.Sub {
			pieces = appendPieces(pieces, sub)
		}
	default:
		pieces = append(pieces, re)
	}
	return pieces
}

func isConstraint(capture *syntax.Regexp) bool {
	return capture.Name != "" && capture.Sub[0].Op == syntax.OpEmptyMatch
}

// spellClass takes pairs of bounds.
func spellClass(ranges []rune) (c clue, ok bool) {
	const maxMembers = 256
	var ofSize [utf8.UTFMax + 1]needle
	var members [utf8.UTFMax + 1]int
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			encoded := string(r)
			size := len(encoded)
			if members[size]++; members[size] > maxMembers || encoded == string(utf8.RuneError) {
				return c, false
			}
			if ofSize[size] == nil {
				ofSize[size] = make(needle, size)
			}
			for at := range size {
				ofSize[size][at].add(encoded[at])
			}
		}
	}
	for size, n := range ofSize {
		switch {
		case n == nil:
		case c.needles == nil:
			spellings := 1
			for i := range n {
				spellings *= n[i].size()
			}
			c.needles, c.exact = []needle{n}, spellings == members[size]
		default:
			c.strays = append(c.strays, n)
		}
	}
	return c, c.needles != nil
}

// cluesOf returns clues to the matches of a simplified tree, the rarest first. Only one that spells all of it is exact.
func cluesOf(re *syntax.Regexp) (clues []clue) {
	keep := func(c clue) {
		if len(c.strays) > 0 {
			c.lead = min(c.lead+c.width(), anywhere)
		}
		if c.shortest() > 0 {
			clues = append(clues, c)
		}
	}
	if c, ok := spell(re); ok {
		if keep(c); c.exact {
			return clues
		}
		clues = nil
	}
	run := clue{needles: []needle{nil}}
	restart := func(c clue, lead int) {
		keep(run)
		run, run.exact, run.lead = c, false, min(lead, anywhere)
	}
	for _, piece := range appendPieces(nil, re) {
		repeats := piece.Op == syntax.OpPlus
		if repeats {
			piece = piece.Sub[0]
		}
		after := run.lead + run.width()
		c, ok := spell(piece)
		if !ok {
			if c, ok = clueWithin(piece, repeats); ok {
				c.exact, c.lead = false, min(after+c.lead, anywhere)
				clues = append(clues, c)
			}
			restart(nothing(), anywhere)
			continue
		}
		if longer, ok := run.then(c); ok {
			run = longer
		} else {
			restart(c, after)
		}
		if repeats { // What follows comes after the last repeat.
			restart(c, anywhere)
		}
	}
	keep(run)
	slices.SortStableFunc(clues, func(a, b clue) int { return cmp.Compare(a.chance(), b.chance()) })
	return clues
}

// clueWithin returns the best clue to a piece that cannot be spelled.
func clueWithin(piece *syntax.Regexp, repeats bool) (clue, bool) {
	best := func(re *syntax.Regexp) (clue, bool) {
		if clues := cluesOf(re); len(clues) > 0 {
			return clues[0], true
		}
		return clue{}, false
	}
	switch {
	case piece.Op == syntax.OpAlternate:
		return combine(clue{}, piece.Sub, best, clue.or)
	case repeats:
		return best(piece)
	}
	return clue{}, false
}
