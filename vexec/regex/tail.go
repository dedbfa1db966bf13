package regex

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// A pattern such as ^https://([^/]+)/.*$ is settled by the start of a text. A
// dictionary's entries are sorted, so long runs of them share that start.

// SkipAlike is for a visitor of Each. It counts the rows straight after this one
// that are sure to match as a whole, as it has, and with the same text in each
// group. Each then passes over them.
func (m *Matcher) SkipAlike(rows []string, row int) (count int) {
	if !m.anchored {
		return 0
	}
	head := m.backtracker.decidingHead(rows[row])
	if head == "" {
		return 0
	}
	for _, s := range rows[row+1:] {
		if !strings.HasPrefix(s, head) {
			break
		}
		count++
	}
	m.resume = row + 1 + count
	return count
}

// decidingHead returns all of s that the match just found has looked at, if it took the rest unseen.
func (b *backtracker) decidingHead(s string) string {
	// A search that never turned back has looked at most a character beyond where it stood.
	end := b.loopStart + utf8.UTFMax
	if b.retreated || b.careful || len(b.constraints) > 0 || b.prefer == shortest || b.loop == nil || end > len(s) || !b.loop.takesTheRest() {
		return ""
	}
	return s[:end]
}

// takesTheRest reports whether a loop is a .* that ends the pattern, outside all groups.
func (st *step) takesTheRest() bool {
	after := st.other
	if after.op == opAssert && syntax.EmptyOp(after.arg) == syntax.EmptyEndText {
		after = after.next
	}
	return st.class.inst.Op == syntax.InstRuneAny && after.op == opMatch
}
