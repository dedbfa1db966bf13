package regex

import (
	"encoding/binary"
	"math"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/pgch/pgch/sqlerr"
)

// backtracker finds a match and its groups by trying each choice in turn.
//
// It looks a byte ahead, and so neither takes nor stacks a way that must fail at
// once. Most patterns then never stack anything.
//
// It starts out keeping no record of what it has tried, which is fastest for
// ordinary patterns. If one text uses up a budget linear in its length, it turns
// careful for good: it marks each choice that it meets at each offset, and
// never makes one twice. Both ways find the same match.
type backtracker struct {
	*Pattern
	steps []step
	// start is the first step, and opening tells which bytes can begin a match.
	start   *step
	opening *outlook
	// firstRun, if not nil, is a class whose loop begins every match. A search that fails has tried all of its run.
	firstRun     *class
	stack        []frame
	bounds, best []int
	budget       int
	// lookers run the constraints that look around. One that looks behind sets mustEnd, else -1.
	lookers []*backtracker
	mustEnd int
	// loop is the latest that the search has entered, at loopStart.
	loop      *step
	loopStart int
	retreated bool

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
	pc uint32 // of the choice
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
	b.steps, _ = compileSteps(p, false)
	b.start, b.lookers, b.mustEnd = &b.steps[p.prog.Start], make([]*backtracker, len(p.constraints)), -1
	b.opening = (&stepper{p, b.steps, map[*rune]*class{}}).outlookFrom(b.start.pc)
	st := b.start
	for st.op == opSave {
		st = st.next
	}
	if st.op == opLoop && !p.refersBack {
		b.firstRun = st.class
	}
	return b
}

func (b *backtracker) find(s string, from int) ([]int, error) {
	for len(s) <= math.MaxInt32 {
		b.budget, b.tried, b.origin = 256+16*(len(s)-from), b.tried[:0], from
		b.loop, b.retreated = nil, false
		if b.refersBack {
			b.budget += maxReferenceSteps
		}
		if at, result := b.search(s, from); result != exhausted {
			return at, nil
		}
		if b.careful || b.refersBack {
			break
		}
		b.turnCareful()
	}
	return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a string of %d bytes is too long for this regular expression", len(s))
}

// search tries each offset from start on where a match may begin.
func (b *backtracker) search(s string, start int) ([]int, outcome) {
	for bounds := b.bounds; ; {
		if !b.anchored {
			start = b.nextStart(s, start)
		}
		for i := 2; i < len(bounds); i++ {
			bounds[i] = -1
		}
		b.stack, bounds[0] = b.stack[:0], start
		switch b.advance(s, b.start, start) {
		case exhausted:
			return nil, exhausted
		case found:
			if b.prefer == first || len(b.stack) == 0 {
				return bounds, found
			}
			return b.improve(s)
		}
		if b.anchored || start == len(s) || b.mustEnd >= 0 && start >= b.mustEnd {
			return nil, noMatch
		}
		next := start + sizeOfCharacter(s, start)
		if b.firstRun != nil {
			next = max(next, b.firstRun.skip(s, start))
		}
		start = next
	}
}

// nextStart returns the first offset from pos on where a match may begin, or the end of s.
func (b *backtracker) nextStart(s string, pos int) int {
	if b.prefix != "" && pos < len(s) && s[pos] != b.prefix[0] {
		return pos + int(min(uint(strings.Index(s[pos:], b.prefix)), uint(len(s)-pos)))
	}
	for opens := &b.opening.opens; uint(pos) < uint(len(s)) && !opens[s[pos]]; {
		pos++
	}
	return pos
}

// sizeOfCharacter is 0 at the end of s.
func sizeOfCharacter(s string, pos int) int {
	_, size := utf8.DecodeRuneInString(s[pos:])
	return size
}

// improve goes on from a match, to the longest or the shortest that starts there.
func (b *backtracker) improve(s string) ([]int, outcome) {
	copy(b.best, b.bounds)
	for b.prefer == shortest || b.best[1] < len(s) {
		st, pos := b.retreat(s)
		if st == nil {
			break
		}
		switch result, best := b.advance(s, st, pos), b.best[1]; {
		case result == exhausted:
			return nil, exhausted
		case result == found && (b.prefer == longest && b.bounds[1] > best || b.prefer == shortest && b.bounds[1] < best):
			copy(b.best, b.bounds)
		}
	}
	return b.best, found
}

// advance goes on from a step to the next match, whose end it puts in bounds. It stacks the choices that it passes up.
func (b *backtracker) advance(s string, st *step, pos int) outcome {
	for {
		switch st.op {
		case opLiteral:
			if rest := s[pos:]; len(rest) >= 8 && len(st.literal) <= 8 {
				if binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(rest), 8))&st.mask != st.word {
					break
				}
			} else if !strings.HasPrefix(rest, st.literal) {
				break
			}
			st, pos = st.next, pos+len(st.literal)
			continue
		case opClass:
			if pos < len(s) && s[pos] < utf8.RuneSelf && st.class.runs[s[pos]] {
				st, pos = st.next, pos+1
				continue
			}
			if size := st.class.sizeAt(s, pos); size > 0 {
				st, pos = st.next, pos+size
				continue
			}
		case opLoop:
			b.loop, b.loopStart = st, pos
			last := st.class.skip(s, pos)
			if last-pos < int(st.arg) {
				break
			}
			if !b.spend(1 + last - pos) {
				return exhausted
			}
			if !st.keeps {
				if st.arg > 0 {
					pos += sizeOfCharacter(s, pos)
				}
				if last > pos {
					b.stack = append(b.stack, frame{pc: st.pc, pos: int32(last), floor: int32(pos)})
				}
			}
			st, pos = st.other, last
			continue
		case opLazyLoop:
			from := pos
			for pos < len(s) && s[pos] < utf8.RuneSelf && st.class.runs[s[pos]] && !st.byNext.opens[s[pos]] {
				pos++
			}
			b.budget -= pos - from
			fallthrough
		case opChoice:
			if !b.spend(1) {
				return exhausted
			}
			if !st.byNext.admits(s, pos) {
				st = st.other
				continue
			}
			if st.byOther.admits(s, pos) {
				b.stack = append(b.stack, frame{pc: st.pc, pos: int32(pos), floor: int32(pos)})
			}
			st = st.next
			continue
		case opCarefulChoice:
			bit := (pos-b.origin)*b.choices + int(st.arg)
			if bit >= maxTried || len(b.stack) > maxFrames {
				return exhausted
			}
			if b.mark(bit) {
				b.stack = append(b.stack, frame{pc: st.pc, pos: int32(pos), floor: int32(pos)})
				st = st.next
				continue
			}
		case opSave:
			if len(b.stack) > 0 {
				b.stack = append(b.stack, frame{slot: int32(st.arg), pos: int32(b.bounds[st.arg])})
			}
			b.bounds[st.arg], st = pos, st.next
			continue
		case opAssert:
			if assertion := syntax.EmptyOp(st.arg); assertion == syntax.EmptyBeginText && pos == 0 ||
				assertion == syntax.EmptyEndText && pos == len(s) || b.holds(assertion, s, pos) {
				st = st.next
				continue
			}
		case opConstraint:
			end, result := b.satisfy(st.arg, s, pos)
			if result == exhausted {
				return exhausted
			}
			if result == found {
				st, pos = st.next, end
				continue
			}
		case opMatch:
			if b.mustEnd < 0 || pos == b.mustEnd {
				b.bounds[1] = pos
				return found
			}
		}
		if st, pos = b.retreat(s); st == nil {
			return noMatch
		}
	}
}

// retreat returns the other way of the latest choice that is still open, or nil, and undoes the groups set since.
func (b *backtracker) retreat(s string) (_ *step, pos int) {
	b.retreated = true
	for top := len(b.stack) - 1; top >= 0; top-- {
		f := &b.stack[top]
		if f.slot != 0 {
			b.bounds[f.slot] = int(f.pos)
			continue
		}
		st := &b.steps[f.pc]
		for f.pos > f.floor {
			size := 1
			if s[f.pos-1] >= utf8.RuneSelf {
				_, size = utf8.DecodeLastRuneInString(s[f.floor:f.pos])
			}
			if f.pos -= int32(size); st.byOther.opens[s[f.pos]] {
				break
			}
		}
		if b.stack = b.stack[:top]; f.pos > f.floor {
			b.stack = b.stack[:top+1]
		}
		return st.other, int(f.pos)
	}
	b.stack = b.stack[:0]
	return nil, 0
}

// spend reports whether the search may go on without turning careful.
func (b *backtracker) spend(work int) bool {
	b.budget -= work
	return b.budget >= 0 && len(b.stack) <= maxFrames
}

func (b *backtracker) turnCareful() {
	b.steps, b.choices = compileSteps(b.Pattern, true)
	b.careful, b.start = true, &b.steps[b.prog.Start]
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
	if assertion == 0 {
		return true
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
