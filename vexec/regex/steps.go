package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

type opcode uint8

const (
	opFail          opcode = iota
	opLiteral              // read literal
	opClass                // read a character of class
	opChoice               // go to next, or failing that to other
	opLoop                 // read at least arg characters of class, as many as will do, and go to other
	opLazyLoop             // an opChoice whose other reads a character of class and comes back
	opCarefulChoice        // an opChoice that is made once at an offset; arg numbers it
	opSave                 // set bound arg of the groups
	opAssert               // check the syntax.EmptyOp in arg
	opConstraint           // check constraint arg
	opMatch
)

// step is an instruction of the program in the form that the backtracker runs.
type step struct {
	op opcode
	// keeps marks a loop that never gains by giving characters back.
	keeps       bool
	pc, arg     uint32
	next, other *step
	literal     string
	// word holds the literal in the bytes of mask.
	word, mask uint64
	class      *class
	// byNext and byOther tell which ways of a choice are worth taking.
	byNext, byOther *outlook
}

// maxLiteral bounds a step's literal, in characters. Any character of a long one
// may be jumped to, so each has a step, and together they would be quadratic.
const maxLiteral = 8

// A stepper turns a program into steps.
type stepper struct {
	*Pattern
	steps []step
	// classes shares one among the copies of a repeat.
	classes map[*rune]*class
}

// compileSteps returns a step for each instruction, at the same index. If careful, all choices are, and it counts them.
func compileSteps(p *Pattern, careful bool) (steps []step, choices int) {
	c := stepper{p, make([]step, len(p.prog.Inst)), map[*rune]*class{}}
	for pc := range c.steps {
		inst, st := &p.prog.Inst[pc], &c.steps[pc]
		*st = step{pc: uint32(pc), next: &c.steps[inst.Out], arg: inst.Arg}
		switch inst.Op {
		case syntax.InstAlt:
			if st.other = &c.steps[inst.Arg]; careful {
				st.op, st.arg = opCarefulChoice, uint32(choices)
				choices++
			} else {
				c.choice(st, inst)
			}
		case syntax.InstCapture:
			switch index := c.constraintOf(inst); {
			case index < 0:
				st.op = opSave
			case inst.Arg%2 == 0:
				st.op, st.arg = opConstraint, uint32(index)
			default:
				st.op, st.arg = opAssert, 0
			}
		case syntax.InstEmptyWidth, syntax.InstNop:
			st.op = opAssert
		case syntax.InstMatch:
			st.op = opMatch
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			c.reading(st, inst)
		}
	}
	for pc := range c.steps { // x+ is x and then a loop over it
		if loop := c.steps[pc]; loop.op == opLoop && loop.arg == 0 {
			body := loop.next
			loop.pc, loop.arg = body.pc, 1
			*body = loop
		}
	}
	return c.steps, choices
}

// constraintOf is negative for a capture that is a real group.
func (p *Pattern) constraintOf(capture *syntax.Inst) int { return int(capture.Arg/2) - p.groups - 1 }

func (c *stepper) reading(st *step, inst *syntax.Inst) {
	literal, next := c.literalAt(st.pc, maxLiteral)
	if literal == "" {
		st.op, st.class = opClass, c.classOf(inst)
		return
	}
	var word [8]byte
	size := copy(word[:], literal)
	st.op, st.literal, st.next = opLiteral, literal, &c.steps[next]
	st.word, st.mask = binary.LittleEndian.Uint64(word[:]), 1<<(8*size)-1
}

func (c *stepper) choice(st *step, inst *syntax.Inst) {
	st.op, st.arg, st.byNext, st.byOther = opChoice, 0, c.outlookFrom(inst.Out), c.outlookFrom(inst.Arg)
	if body := &c.prog.Inst[inst.Out]; len(body.Rune) > 0 && body.Out == st.pc {
		st.op, st.class = opLoop, c.classOf(body)
		// If the match may end with the loop, it may after the whole run, which is preferred.
		after := st.byOther
		st.keeps = !after.reads.meets(&st.class.firsts) && !after.unsure && (!after.ends || c.prefer != shortest && !c.endsBehind)
	} else if body := &c.prog.Inst[inst.Arg]; len(body.Rune) > 0 && body.Out == st.pc {
		st.op, st.class = opLazyLoop, c.classOf(body)
	}
}

// An outlook is what may come next on the way from some instruction.
type outlook struct {
	// reads has the first bytes of the characters that may be read.
	reads byteSet
	// ends says that the match can end here whatever the text is, and unsure that anything may happen.
	ends, unsure bool
	// opens tells which bytes do not rule the way out.
	opens [256]bool
}

// admits reports whether the way may lead to a match from pos.
func (o *outlook) admits(s string, pos int) bool { return uint(pos) >= uint(len(s)) || o.opens[s[pos]] }

func (c *stepper) outlookFrom(pc uint32) *outlook {
	const maxVisits = 64 // keeps compiling linear
	type way struct {
		pc       uint32
		asserted bool
	}
	o, ways := new(outlook), []way{{pc: pc}}
	add := func(w way) {
		if !slices.Contains(ways, w) {
			ways = append(ways, w)
		}
	}
	for i := 0; i < len(ways) && !o.unsure; i++ {
		switch inst, asserted := &c.prog.Inst[ways[i].pc], ways[i].asserted; {
		case i == maxVisits, inst.Op == syntax.InstCapture && c.constraintOf(inst) >= 0:
			o.unsure = true
		case inst.Op == syntax.InstMatch:
			o.ends, o.unsure = true, asserted
		case inst.Op == syntax.InstAlt:
			add(way{inst.Out, asserted})
			add(way{inst.Arg, asserted})
		case len(inst.Rune) > 0:
			o.reads.addAll(&c.classOf(inst).firsts)
		case inst.Op == syntax.InstFail, inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg) == syntax.EmptyEndText:
		default:
			add(way{inst.Out, asserted || inst.Op == syntax.InstEmptyWidth})
		}
	}
	opens := &o.reads
	if o.ends || o.unsure {
		opens = &everyByte
	}
	for b := range opens.all() {
		o.opens[b] = true
	}
	return o
}

// class is a set of characters.
type class struct {
	// runs has the bytes that a run of the class can pass without decoding: its
	// ASCII, and all others if it has every character beyond that.
	runs [256]bool
	// firsts has the bytes that its characters may start with.
	firsts byteSet
	inst   *syntax.Inst
}

func (c *stepper) classOf(inst *syntax.Inst) *class {
	if len(inst.Rune) == 0 {
		return newClass(inst)
	}
	if c.classes[&inst.Rune[0]] == nil {
		c.classes[&inst.Rune[0]] = newClass(inst)
	}
	return c.classes[&inst.Rune[0]]
}

// rangesOf returns the class of one character, as pairs of bounds.
func rangesOf(r rune, anyCase bool) []rune {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); anyCase && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	return ranges
}

func newClass(inst *syntax.Inst) *class {
	c, ranges := &class{inst: inst}, inst.Rune
	if len(ranges) == 1 {
		ranges = rangesOf(ranges[0], syntax.Flags(inst.Arg)&syntax.FoldCase != 0)
	}
	for i := 0; i < len(ranges); i += 2 {
		lo, hi := ranges[i], ranges[i+1]
		for r := lo; r <= min(hi, utf8.RuneSelf-1); r++ {
			c.runs[r] = true
			c.firsts.add(byte(r))
		}
		if hi >= utf8.RuneSelf {
			c.firsts[2], c.firsts[3] = everyByte[2], everyByte[3]
		}
		for b := utf8.RuneSelf; b < len(c.runs) && lo <= utf8.RuneSelf && hi == unicode.MaxRune; b++ {
			c.runs[b] = true
		}
	}
	return c
}

// sizeAt returns the size of the character at pos if it is in the class, and otherwise 0.
func (c *class) sizeAt(s string, pos int) int {
	switch {
	case pos == len(s) || !c.firsts.has(s[pos]):
		return 0
	case s[pos] < utf8.RuneSelf:
		return 1
	}
	r, size := utf8.DecodeRuneInString(s[pos:])
	if !c.inst.MatchRune(r) {
		return 0
	}
	return size
}

// skip returns the offset of the first character from pos on that is not in the class.
func (c *class) skip(s string, pos int) int {
	if c.inst.Op == syntax.InstRuneAny {
		return len(s)
	}
	for {
		for uint(pos) < uint(len(s)) && c.runs[s[pos]] {
			pos++
		}
		if pos == len(s) || s[pos] < utf8.RuneSelf {
			return pos
		}
		size := c.sizeAt(s, pos)
		if size == 0 {
			return pos
		}
		pos += size
	}
}
