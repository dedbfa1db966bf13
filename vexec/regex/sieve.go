package regex

import (
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/pgch/pgch/column/kernel"
)

// A candidate is a row that may match.
type candidate struct {
	// from is the offset of a character before which no match starts.
	row, from int32
	sure      bool
}

// candidates returns, in order, the rows that may match. They are valid until the next call.
func (m *Matcher) candidates(rows []string) []candidate {
	s := &m.screen
	if s.untilChoice -= len(rows); s.untilChoice < 0 && len(rows) >= minSifted {
		s.choose(m.Pattern, rows[:min(len(rows), sampleRows)])
	}
	if s.chosen != nil && len(rows) >= minSifted {
		return s.sift(s.chosen, rows)
	}
	s.found = s.found[:0]
	for row := range rows {
		s.found = append(s.found, candidate{row: int32(row)})
	}
	return s.found
}

const (
	// minSifted is the fewest rows that are worth a sieve.
	minSifted = 32
	// Only the data can tell which clue is rare, so up to maxSieves are tried on sampleRows, once in choiceRows.
	maxSieves, sampleRows, choiceRows = 4, 256, 1 << 15
	// Text is sifted siftBytes at a time. Rows that adjoin for less than copyBelow bytes are first copied together.
	siftBytes, copyBelow = 16 << 10, 1 << 10
)

// A screen keeps rows that lack a clue from the engines.
type screen struct {
	sieves      []*sieve
	chosen      *sieve
	untilChoice int

	found  []candidate
	marks  []uint64
	copied []byte
}

// choose takes the sieve that passes fewest rows, or none if each passes most and proves little.
func (s *screen) choose(p *Pattern, sample []string) {
	if s.marks == nil && p.tree != nil {
		s.marks = make([]uint64, siftBytes/64)
		for _, c := range cluesOf(p.tree) {
			// The engines need no search for what must start the text.
			if len(s.sieves) < maxSieves && (!p.anchored || c.lead > c.width()) {
				s.sieves = append(s.sieves, newSieve(c))
			}
		}
	}
	s.chosen, s.untilChoice = nil, choiceRows
	fewest := len(sample) * 3 / 4
	for _, v := range s.sieves {
		passed := s.sift(v, sample)
		if len(passed) < fewest || v.sure != 0 && countEarly(passed) < fewest {
			s.chosen, fewest = v, len(passed)
		}
	}
}

// countEarly counts the rows that the DFA would settle at a glance.
func countEarly(passed []candidate) (n int) {
	for _, c := range passed {
		n += int(flag(c.from < glanceBytes))
	}
	return n
}

func (s *screen) sift(v *sieve, rows []string) []candidate {
	s.found = s.found[:0]
	s.eachText(rows, func(text string, row int) { s.siftText(v, text, rows, row) })
	return s.found
}

// eachText visits texts that are some rows end to end, with the first of those rows.
func (s *screen) eachText(rows []string, visit func(text string, row int)) {
	for row := 0; row < len(rows); {
		text, count := kernel.FirstRun(rows[row:])
		if len(text) < copyBelow {
			s.copied = append(s.copied[:0], text...)
			for ; row+count < len(rows) && len(s.copied)+len(rows[row+count]) <= siftBytes; count++ {
				s.copied = append(s.copied, rows[row+count]...)
			}
			text = unsafe.String(unsafe.SliceData(s.copied), len(s.copied))
		}
		visit(text, row)
		row += count
	}
}

func (s *screen) siftText(v *sieve, text string, rows []string, row int) {
	end, resume := len(rows[row]), 0 // of the row, and the offset before which all is settled
	for base := 0; base < len(text); base = max(base+siftBytes, resume) {
		marks := s.marks[:min(len(s.marks), (len(text)-base+63)/64)]
		v.probes.Sift(marks, text[base:])
		for i, word := range marks {
			for first := base + 64*i; word != 0; word &= word - 1 {
				if word &= ^uint64(0) << max(resume-first, 0); word == 0 {
					break
				}
				at := first + bits.TrailingZeros64(word)
				for at >= end {
					row++
					end += len(rows[row])
				}
				if needles := v.startOf(text[at:end]); needles != 0 {
					from := startOfCharacter(rows[row], at-end+len(rows[row])-v.lead)
					s.found, resume = append(s.found, candidate{int32(row), int32(from), needles&v.sure != 0}), end
				}
			}
		}
	}
}

// startOfCharacter moves an offset into s, and back to where a character starts.
func startOfCharacter(s string, at int) int {
	for at = max(at, 0); at > 0 && !utf8.RuneStart(s[at]); {
		at--
	}
	return at
}

// A sieve finds the needles of a clue. Its probes say where one may start, and
// its steps, which have a bit for each needle, whether one does.
type sieve struct {
	probes kernel.Probes
	steps  []sieveStep
	// sure has the needles that prove a match.
	sure uint32
	lead int
}

type sieveStep struct {
	allows [256]uint32
	ends   uint32
}

func newSieve(c clue) *sieve {
	const shapes = 8
	v := &sieve{steps: make([]sieveStep, max(c.longest(), utf8.UTFMax)), lead: c.lead}
	if c.exact {
		v.sure = 1<<len(c.needles) - 1
	}
	// Bytes that lie far apart tell least about each other.
	offsets := &v.probes.Offsets
	for probe := range offsets {
		offsets[probe] = probe * (max(c.shortest(), len(offsets)) - 1) / (len(offsets) - 1)
	}
	for i, n := range slices.Concat(c.needles, c.strays) {
		v.add(i, i%shapes, n)
	}
	return v
}

func (v *sieve) add(number, shape int, n needle) {
	v.steps[len(n)-1].ends |= 1 << number
	for at := range n {
		for c := range n[at].all() {
			v.steps[at].allows[c] |= 1 << number
		}
	}
	for probe, at := range v.probes.Offsets {
		allowed := &everyByte
		if at < len(n) {
			allowed = &n[at]
		}
		for c := range allowed.all() {
			v.probes.Allow(shape, probe, c)
		}
	}
}

// startOf returns the shortest needles that start s.
func (v *sieve) startOf(s string) uint32 {
	alive := ^uint32(0)
	for i := range min(len(s), len(v.steps)) {
		step := &v.steps[i]
		if alive &= step.allows[s[i]]; alive == 0 || alive&step.ends != 0 {
			return alive & step.ends
		}
	}
	return 0
}
