package regex

import (
	"regexp/syntax"
	"unicode/utf8"
)

type opcode uint8

const (
	opFail          opcode = iota
	opLiteral              // read literal
	opClass                // read a character of class
	opChoice               // go to next, or failing that to other
	opLoop                 // an opChoice whose next reads a character of class and comes back
	opCarefulChoice        // an opChoice that is made once at an offset; arg numbers it
	opSave                 // set bound arg of the groups
	opAssert               // check the syntax.EmptyOp in arg
	opConstraint           // check constraint arg
	opMatch
)

// step is an instruction of the program in the form that the backtracker runs.
type step struct {
	op               opcode
	next, other, arg uint32
	literal          string
	class            *class
}

// maxLiteral bounds a step's literal. Any character of a long one may be
// jumped to, so each has a step, and together they would be quadratic.
const maxLiteral = 16

// compileSteps returns a step for each instruction, at the same index.
func compileSteps(p *Pattern) []step {
	steps := make([]step, len(p.prog.Inst))
	for pc := range steps {
		inst := &p.prog.Inst[pc]
		st := step{next: inst.Out, arg: inst.Arg}
		switch inst.Op {
		case syntax.InstAlt:
			st.op, st.other = opChoice, inst.Arg
			if body := &p.prog.Inst[inst.Out]; len(body.Rune) > 0 && body.Out == uint32(pc) {
				st.op, st.class = opLoop, newClass(body)
			}
		case syntax.InstCapture:
			switch index := int(inst.Arg/2) - p.groups - 1; {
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
			if literal, next := p.literalAt(uint32(pc), maxLiteral); literal != "" {
				st.op, st.literal, st.next = opLiteral, literal, next
			} else {
				st.op, st.class = opClass, newClass(inst)
			}
		}
		steps[pc] = st
	}
	return steps
}

// class is a set of characters.
type class struct {
	ascii [256]bool // false for every byte that is not ASCII
	inst  *syntax.Inst
}

func newClass(inst *syntax.Inst) *class {
	c := &class{inst: inst}
	for r := range rune(utf8.RuneSelf) {
		c.ascii[r] = inst.MatchRune(r)
	}
	return c
}

// sizeAt returns the size of the character at pos if it is in the class, and otherwise 0.
func (c *class) sizeAt(s string, pos int) int {
	switch {
	case pos == len(s):
		return 0
	case c.ascii[s[pos]]:
		return 1
	case s[pos] < utf8.RuneSelf:
		return 0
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
		for pos < len(s) && c.ascii[s[pos]] {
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
