package regex

import (
	"math/bits"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/pgch/pgch/column/kernel"
)

// Each calls visit with the bounds, as Find gives them, of each match in each row from an
// offset on, until visit returns false for that row. It fails as Find does.
func (m *Matcher) Each(rows []string, from int, visit func(row int, at []int) bool) error {
	if from == 0 && len(rows) >= minSifted {
		if m.runs == nil {
			m.runs = newRunFinder(m.Pattern)
		}
		if m.runs.applies {
			m.screen.eachText(rows, func(text string, row int) { m.runs.each(text, rows, row, visit) })
			return nil
		}
	}
	m.resume = 0
	for _, c := range m.candidates(rows) {
		if int(c.row) < m.resume {
			continue
		}
		for s, from := rows[c.row], max(from, int(c.from)); from <= len(s); {
			at, err := m.Find(s, from)
			if err != nil {
				return err
			}
			if at == nil || !visit(int(c.row), at) || m.anchored {
				break
			}
			if from = at[1]; at[0] == at[1] { // The next match starts a character further.
				from += max(sizeOfCharacter(s, from), 1)
			}
		}
	}
	return nil
}

// A runFinder serves a pattern that is one class repeated, such as [0-9]+. Its
// matches are the runs of a bitmap, which takes no branch for each byte.
type runFinder struct {
	applies bool
	// probes find the ASCII that is in the class or, if outside is all ones, that is not.
	probes  kernel.Probes
	outside uint64
	marks   []uint64
	at      []int
}

func newRunFinder(p *Pattern) *runFinder {
	tree := p.tree
	for tree != nil && tree.Op == syntax.OpCapture {
		tree = tree.Sub[0]
	}
	if tree == nil || tree.Op != syntax.OpPlus || tree.Flags&syntax.NonGreedy != 0 || p.prefer == shortest {
		return new(runFinder)
	}
	body := tree.Sub[0]
	if isOne := body.Op == syntax.OpLiteral && len(body.Rune) == 1; !isOne && body.Op != syntax.OpCharClass {
		return new(runFinder)
	}
	c := newClass(&syntax.Inst{Rune: appendPieces(nil, body)[0].Rune})
	beyondASCII := c.runs[utf8.RuneSelf]
	// Bytes tell only if the class has all other characters or none. A group under {0} is never set.
	f := &runFinder{applies: beyondASCII == c.firsts.has(utf8.RuneSelf) && p.tree.MaxCap() == p.groups}
	f.outside, f.marks, f.at = -uint64(flag(beyondASCII)), make([]uint64, siftBytes/64), make([]int, 2*p.groups+2)
	for b := range byte(utf8.RuneSelf) {
		for probe := 0; probe < len(f.probes.Offsets) && c.runs[b] != beyondASCII; probe++ {
			f.probes.Allow(int(b>>4), probe, b) // a shape for each high half leaves no doubt
		}
	}
	return f
}

// each looks through a text that is some rows end to end.
func (f *runFinder) each(text string, rows []string, row int, visit func(row int, at []int) bool) {
	end, stopped := len(rows[row]), -1
	report := func(lo, hi int) {
		for ; lo < hi; lo = end {
			for lo >= end {
				row++
				end += len(rows[row])
			}
			for i, start := 0, end-len(rows[row]); i+1 < len(f.at); i += 2 {
				f.at[i], f.at[i+1] = lo-start, min(hi, end)-start
			}
			if row != stopped && !visit(row, f.at) {
				stopped = row
			}
		}
	}
	lo, before := -1, uint64(0) // where the open run began, and the mark of the byte before a word
	for base := 0; base < len(text); base += siftBytes {
		marks := f.marks[:min(len(f.marks), (len(text)-base+63)/64)]
		f.probes.Sift(marks, text[base:])
		for i, word := range marks {
			word ^= f.outside
			for edges := word ^ (word<<1 | before); edges != 0; edges &= edges - 1 {
				if at := min(base+64*i+bits.TrailingZeros64(edges), len(text)); lo < 0 {
					lo = at
				} else {
					report(lo, at)
					lo = -1
				}
			}
			before = word >> 63
		}
	}
	if lo >= 0 {
		report(lo, len(text))
	}
}
