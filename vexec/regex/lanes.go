package regex

// A step of the DFA waits for the one before, so several strings are stepped side by side.
const (
	laneCount = 4
	laneBytes = 256
	// laneStride is how many steps are taken between looks at whether all lanes are decided.
	laneStride = 8
	// glanceBytes of each string are tried first, which for many patterns is all it takes.
	glanceBytes = 3
)

// lanes holds a piece of each string, and its state after each byte. A lane that
// has ended runs on over stale bytes, since stopping it would cost a branch.
type lanes struct {
	text   [laneCount][laneBytes]byte
	states [laneCount][laneBytes + 1]int32
}

// matchAll sets the flag of each of the chosen rows that matches.
func (d *dfa) matchAll(flags []uint32, rows []string, chosen []candidate) {
	chosen = d.glance(flags, rows, chosen)
	if d.lanes == nil && len(chosen) >= laneCount {
		d.lanes = new(lanes)
	}
	for ; len(chosen) >= laneCount; chosen = chosen[laneCount:] {
		var texts [laneCount]string
		for lane := range texts {
			texts[lane] = rows[chosen[lane].row]
		}
		for lane, verdict := range d.race(&texts) {
			flags[chosen[lane].row] = flag(verdict == d.matched)
			if verdict == unbuilt {
				flags[chosen[lane].row] = flag(d.match(rows[chosen[lane].row]))
			}
		}
	}
	for _, c := range chosen {
		flags[c.row] = flag(d.match(rows[c.row]))
	}
}

// glance settles the rows that their first bytes decide, and returns the others in the memory of chosen.
func (d *dfa) glance(flags []uint32, rows []string, chosen []candidate) []candidate {
	left, table := 0, d.table
	for _, c := range chosen {
		state := d.start
		if s := rows[c.row]; len(s) >= glanceBytes {
			for i := range glanceBytes {
				state = table[state+int32(d.columnOf[s[i]])]
			}
		}
		flags[c.row], chosen[left] = flag(state == d.matched), c
		left += int(flag(state == unbuilt) | flag(state >= d.start))
	}
	return chosen[:left]
}

// race uses up the texts. It gives matched or failed for each, or unbuilt where the table cannot tell.
func (d *dfa) race(texts *[laneCount]string) (states [laneCount]int32) {
	l := d.lanes
	for lane := range states {
		states[lane] = d.start
	}
	for more := true; more; {
		var sizes [laneCount]int
		longest := 0
		for lane, text := range texts {
			sizes[lane], l.states[lane][0] = copy(l.text[lane][:], text), states[lane]
			texts[lane], longest = text[sizes[lane]:], max(longest, sizes[lane])
		}
		steps := d.run(longest)
		more = false
		for lane, size := range sizes {
			states[lane] = l.states[lane][min(size, steps)]
			more = more || texts[lane] != "" && states[lane] >= d.start
		}
	}
	for lane, state := range states {
		states[lane] = d.table[state+endOfText]
	}
	return states
}

// run takes at least so many steps in every lane, unless all are decided sooner, and returns how many.
func (d *dfa) run(steps int) (taken int) {
	l, table := d.lanes, d.table
	s0, s1, s2, s3 := l.states[0][0], l.states[1][0], l.states[2][0], l.states[3][0]
	for taken < steps {
		i := int(uint8(taken))
		s0 = table[uint32(s0)+uint32(d.columnOf[l.text[0][i]])]
		s1 = table[uint32(s1)+uint32(d.columnOf[l.text[1][i]])]
		s2 = table[uint32(s2)+uint32(d.columnOf[l.text[2][i]])]
		s3 = table[uint32(s3)+uint32(d.columnOf[l.text[3][i]])]
		l.states[0][i+1], l.states[1][i+1], l.states[2][i+1], l.states[3][i+1] = s0, s1, s2, s3
		if taken++; taken%laneStride == 0 && max(s0, s1, s2, s3) < d.start {
			break
		}
	}
	return taken
}

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
