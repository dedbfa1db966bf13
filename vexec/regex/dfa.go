package regex

import (
	"encoding/binary"
	"maps"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// dfa builds its states as texts lead to them. A state is the set of
// instructions that the text so far has reached, and a stand-in for its last character.
type dfa struct {
	*Pattern
	// bounds cuts the characters into runs that the pattern cannot tell apart:
	// run i starts at bounds[i], and is column firstRun+i of the table.
	bounds   []rune
	columnOf [256]uint8
	// table has a row for each state. A state is named by the offset of its row,
	// so a step is one load. The first rows are unbuilt, matched and failed, which lead only to themselves.
	table                         []int32
	width, matched, failed, start int32

	states []dfaState
	known  map[string]int32
	// size counts the words in table and states, and budget limits it.
	size, budget int
	seen         []bool
	lanes        *lanes
}

type dfaState struct {
	pcs  []uint32
	last rune
}

// unbuilt is where the table leads until it is known better.
const unbuilt int32 = 0

// The columns before those for runs of characters.
const (
	multibyte = iota // unbuilt, which sends the loop off to decode the character
	endOfText
	firstRun
)

// dfaBudget is 4 MB. Past it the states are dropped and built again.
const dfaBudget = 1 << 20

func newDFA(p *Pattern) *dfa {
	d := &dfa{Pattern: p, budget: dfaBudget, bounds: runBounds(p), seen: make([]bool, len(p.prog.Inst))}
	d.width = int32(firstRun + len(d.bounds))
	for c := range rune(utf8.RuneSelf) {
		d.columnOf[c] = uint8(d.column(c))
	}
	d.reset()
	return d
}

func runBounds(p *Pattern) []rune {
	bounds := map[rune]bool{0: true, '\n': true, '\n' + 1: true}
	add := func(pairs ...rune) {
		for i, r := range pairs {
			bounds[r+rune(i%2)] = true
		}
	}
	add(p.word...)
	added := map[*rune]bool{} // Copies of a repeated class share their ranges.
	for _, inst := range p.prog.Inst {
		switch {
		case len(inst.Rune) == 1:
			add(rangesOf(inst.Rune[0], inst.Op == syntax.InstRune)...)
		case len(inst.Rune) > 1 && !added[&inst.Rune[0]]:
			added[&inst.Rune[0]] = true
			add(inst.Rune...)
		}
	}
	return slices.Sorted(maps.Keys(bounds))
}

func (d *dfa) column(r rune) int32 {
	run, starts := slices.BinarySearch(d.bounds, r)
	if !starts {
		run--
	}
	return int32(firstRun + run)
}

func (d *dfa) reset() {
	d.matched, d.failed = d.width, 2*d.width
	d.table, d.states, d.known, d.size = make([]int32, 3*d.width), make([]dfaState, 3), map[string]int32{}, 0
	for column := range d.width {
		d.table[d.matched+column], d.table[d.failed+column] = d.matched, d.failed
	}
	d.start = d.intern(dfaState{pcs: []uint32{uint32(d.prog.Start)}, last: edge})
}

func (d *dfa) match(s string) bool {
	state, table := d.start, d.table
	for i := 0; i < len(s); i++ {
		next := table[state+int32(d.columnOf[s[i]])]
		if next == state {
			continue // A predicted branch lets the next load start before this one ends.
		}
		if next == unbuilt {
			r, size := utf8.DecodeRuneInString(s[i:])
			i += size - 1
			next = d.step(state, d.column(r), r)
			table = d.table
		}
		if next < d.start {
			return next == d.matched
		}
		state = next
	}
	return d.step(state, endOfText, edge) == d.matched
}

func (d *dfa) step(state, column int32, r rune) int32 {
	if next := d.table[state+column]; next != unbuilt {
		return next
	}
	return d.build(state, column, r)
}

// build works out where r leads from state, and records it.
func (d *dfa) build(state, column int32, r rune) int32 {
	from := d.states[state/d.width]
	if d.size > d.budget {
		d.reset()
		state = d.intern(from)
	}
	to, found := dfaState{last: d.standIn(r)}, false
	d.reach(slices.Clone(from.pcs), syntax.EmptyOpContext(from.last, to.last), d.seen, func(inst *syntax.Inst) {
		if inst.Op == syntax.InstMatch {
			found = true
		} else if r != edge && inst.MatchRune(r) {
			to.pcs = append(to.pcs, inst.Out)
			found = found || d.prog.Inst[inst.Out].Op == syntax.InstMatch
		}
	})
	if !d.anchored && r != edge {
		to.pcs = append(to.pcs, uint32(d.prog.Start))
	}
	next := d.failed
	if found {
		next = d.matched
	} else if to.pcs != nil {
		slices.Sort(to.pcs)
		to.pcs = slices.Compact(to.pcs)
		next = d.intern(to)
	}
	d.table[state+column] = next
	return next
}

func (d *dfa) intern(s dfaState) int32 {
	key := []byte{byte(s.last)}
	for _, pc := range s.pcs {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	state, ok := d.known[string(key)]
	if !ok {
		state = int32(len(d.table))
		d.table = append(d.table, make([]int32, d.width)...)
		d.states = append(d.states, s)
		d.known[string(key)] = state
		d.size += int(d.width) + 2*len(s.pcs)
	}
	return state
}
