package regex

import (
	"math"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// backtracker finds a match and its groups by trying each choice in turn.
//
// It starts out keeping no record of what it has tried, which is fastest for
// ordinary patterns. If one text uses up a budget linear in its length, it turns
// careful for good: it marks each choice that it meets at each offset, and
// never makes one twice. Both ways find the same match.
type backtracker struct {
	*Pattern
	steps []step
	// straight, if not nil, is the steps in order, for a pattern that needs no backtracking.
	straight []step
	// starts tells which bytes can begin a match.
	starts       [256]bool
	stack        []frame
	bounds, best []int
	budget       int
	// lookers run the constraints that look around. One that looks behind sets mustEnd, else -1.
	lookers []*backtracker
	mustEnd int

	careful bool
	choices int
	// tried has a bit for each choice at each offset from origin.
	tried  []uint64
	origin int
}

// Limits on the memory of one search: 32 MB of marks and 64 MB of stack.
const (
	maxTried  = 1 << 28
	maxFrames = 1 << 22
)

// frame is a way to go on if the current path fails.
type frame struct {
	pc uint32
	// pos is where to resume. A loop gives back characters from there down to floor.
	pos, floor int32
	// slot, if not 0, makes this a note to restore bounds[slot] to pos.
	slot int32
}

type outcome uint8

const (
	noMatch outcome = iota
	found
	exhausted
)

func newBacktracker(p *Pattern) *backtracker {
	b := &backtracker{Pattern: p, bounds: make([]int, 2*p.groups+2), best: make([]int, 2*p.groups+2)}
	b.steps, b.lookers, b.mustEnd = compileSteps(p), make([]*backtracker, len(p.constraints)), -1
	const anyContext = ^syntax.EmptyOp(0)
	p.reach([]uint32{uint32(p.prog.Start)}, anyContext, make([]bool, len(b.steps)), func(inst *syntax.Inst) {
		for c := range b.starts {
			b.starts[c] = b.starts[c] || c >= utf8.RuneSelf || inst.Op == syntax.InstMatch || inst.MatchRune(rune(c))
		}
	})
	b.straight = b.straighten()
	for i := range b.best {
		b.best[i] = -1 // a group under {0} is never set
	}
	return b
}

func (b *backtracker) find(s string, from int) ([]int, error) {
	for len(s) <= math.MaxInt32 {
		switch b.search(s, from) {
		case found:
			return b.best, nil
		case noMatch:
			return nil, nil
		}
		if b.careful || b.refersBack {
			break
		}
		b.turnCareful()
	}
	return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a string of %d bytes is too long for this regular expression", len(s))
}

func (b *backtracker) search(s string, from int) outcome {
	if b.straight != nil && b.prefer != shortest && b.mustEnd < 0 {
		return b.searchStraight(s, from)
	}
	b.budget, b.tried, b.origin = 256+16*(len(s)-from), b.tried[:0], from
	if b.refersBack {
		b.budget += maxReferenceSteps
	}
	for i := range b.bounds {
		b.bounds[i] = -1
	}
	if b.anchored {
		return b.try(s, from)
	}
	for pos := from; ; {
		pos = b.nextStart(s, pos)
		if result := b.try(s, pos); result != noMatch || pos == len(s) || b.mustEnd >= 0 && pos >= b.mustEnd {
			return result
		}
		pos += sizeOfCharacter(s, pos)
	}
}

// nextStart returns the first offset from pos on where a match may begin, or the end of s.
func (b *backtracker) nextStart(s string, pos int) int {
	for starts := &b.starts; uint(pos) < uint(len(s)) && !starts[s[pos]]; {
		pos++
	}
	return pos
}

// try looks for a match that starts at start.
func (b *backtracker) try(s string, start int) outcome {
	result := noMatch
	b.stack, b.bounds[0] = b.stack[:0], start
	for pc, pos, more := uint32(b.prog.Start), start, true; more; pc, pos, more = b.retreat(s) {
		end, state := b.advance(s, pc, pos)
		switch {
		case state == exhausted:
			return exhausted
		case state == noMatch:
			continue
		case result == noMatch, b.prefer == longest && end > b.best[1], b.prefer == shortest && end < b.best[1]:
			result, b.bounds[1] = found, end
			copy(b.best, b.bounds)
		}
		if b.prefer == first || b.prefer == longest && end == len(s) {
			break
		}
	}
	return result
}

// advance follows one path to its end, and stacks the choices that it passes up.
func (b *backtracker) advance(s string, pc uint32, pos int) (end int, result outcome) {
	for {
		switch st := &b.steps[pc]; st.op {
		case opLiteral:
			if !strings.HasPrefix(s[pos:], st.literal) {
				return 0, noMatch
			}
			pc, pos = st.next, pos+len(st.literal)
		case opClass:
			size := st.class.sizeAt(s, pos)
			if size == 0 {
				return 0, noMatch
			}
			pc, pos = st.next, pos+size
		case opLoop:
			last := st.class.skip(s, pos)
			if last > pos {
				b.stack = append(b.stack, frame{pc: st.other, pos: int32(last), floor: int32(pos)})
			}
			if !b.spend(1 + last - pos) {
				return 0, exhausted
			}
			pc, pos = st.other, last
		case opChoice:
			if !b.spend(1) {
				return 0, exhausted
			}
			b.stack = append(b.stack, frame{pc: st.other, pos: int32(pos), floor: int32(pos)})
			pc = st.next
		case opCarefulChoice:
			bit := (pos-b.origin)*b.choices + int(st.arg)
			if bit >= maxTried || len(b.stack) > maxFrames {
				return 0, exhausted
			}
			if !b.mark(bit) {
				return 0, noMatch
			}
			b.stack = append(b.stack, frame{pc: st.other, pos: int32(pos), floor: int32(pos)})
			pc = st.next
		case opSave:
			b.stack = append(b.stack, frame{slot: int32(st.arg), pos: int32(b.bounds[st.arg])})
			b.bounds[st.arg], pc = pos, st.next
		case opAssert:
			if !b.holds(syntax.EmptyOp(st.arg), s, pos) {
				return 0, noMatch
			}
			pc = st.next
		case opConstraint:
			if pos, result = b.satisfy(st.arg, s, pos); result != found {
				return 0, result
			}
			pc = st.next
		case opMatch:
			if b.mustEnd >= 0 && pos != b.mustEnd {
				return 0, noMatch
			}
			return pos, found
		default:
			return 0, noMatch
		}
	}
}

// retreat returns the latest choice that is still open, undoing the groups set since.
func (b *backtracker) retreat(s string) (pc uint32, pos int, ok bool) {
	for top := len(b.stack) - 1; top >= 0; top-- {
		f := &b.stack[top]
		if f.slot != 0 {
			b.bounds[f.slot] = int(f.pos)
			continue
		}
		if f.pos > f.floor {
			_, size := utf8.DecodeLastRuneInString(s[f.floor:f.pos])
			f.pos -= int32(size)
		}
		if b.stack = b.stack[:top]; f.pos > f.floor {
			b.stack = b.stack[:top+1]
		}
		return f.pc, int(f.pos), true
	}
	return 0, 0, false
}

// spend reports whether the search may go on without turning careful.
func (b *backtracker) spend(work int) bool {
	b.budget -= work
	return b.budget >= 0 && len(b.stack) <= maxFrames
}

func (b *backtracker) turnCareful() {
	b.careful, b.straight = true, nil
	for pc := range b.steps {
		if st := &b.steps[pc]; st.op == opChoice || st.op == opLoop {
			st.op, st.arg = opCarefulChoice, uint32(b.choices)
			b.choices++
		}
	}
}

// mark sets a bit of tried, and reports whether it was clear.
func (b *backtracker) mark(bit int) (fresh bool) {
	for len(b.tried) <= bit/64 {
		b.tried = append(b.tried, 0)
	}
	word, mask := &b.tried[bit/64], uint64(1)<<(bit%64)
	fresh = *word&mask == 0
	*word |= mask
	return fresh
}

func (b *backtracker) holds(assertion syntax.EmptyOp, s string, pos int) bool {
	switch assertion {
	case 0:
		return true
	case syntax.EmptyBeginText:
		return pos == 0
	case syntax.EmptyEndText:
		return pos == len(s)
	}
	before, after := edge, edge
	if pos > 0 {
		before, _ = utf8.DecodeLastRuneInString(s[:pos])
	}
	if pos < len(s) {
		after, _ = utf8.DecodeRuneInString(s[pos:])
	}
	return assertion&^syntax.EmptyOpContext(b.standIn(before), b.standIn(after)) == 0
}
