package skip

import (
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// maxGram is ClickHouse's longest n-gram.
const maxGram = 8

// textBloom keeps a filter of the tokens of strings or, if gram is not 0, of each run of that many
// bytes. ASCII letters are put in lower case, so that it serves searches that ignore case too.
type textBloom struct{ gram int }

// fragment is text that a string must contain.
type fragment struct {
	text string
	// startsToken and endsToken say that no token runs across that end of it.
	startsToken, endsToken bool
}

func wholeText(s string) fragment { return fragment{s, true, true} }

func (m textBloom) appendEntry(dst []byte, values *column.Vector, s *scratch) []byte {
	members := s.members(values)
	s.seen.reset()
	for row, text := range members.Strings[:members.Len] {
		if members.IsNull(row) {
			continue
		}
		m.add(s, wholeText(text))
		if !isASCII(text) { // Some other letters have an ASCII one as their lower case.
			m.add(s, wholeText(strings.ToLower(text)))
		}
	}
	return appendFilter(dst, s.seen.list, defaultFalseRate)
}

// add puts in s.seen the hashes that every string with the fragment has.
func (m textBloom) add(s *scratch, f fragment) {
	s.lowered = append(s.lowered[:0], f.text...)
	text := s.lowered
	for i, c := range text {
		if c-'A' <= 'Z'-'A' {
			text[i] = c + 'a' - 'A'
		}
	}
	if m.gram > 0 {
		var window uint64
		for i, c := range text {
			if window = window<<8 | uint64(c); i+1 >= m.gram {
				s.seen.add(mix(window << (8 * (maxGram - m.gram))))
			}
		}
		return
	}
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && fn.InToken(text[end]); {
			end++
		}
		if end > start && (start > 0 || f.startsToken) && (end < len(text) || f.endsToken) {
			s.seen.add(xxh3.Hash(text[start:end]))
		}
	}
}

func (m textBloom) hashes(fragments ...fragment) []uint64 {
	var s scratch
	for _, f := range fragments {
		m.add(&s, f)
	}
	return s.seen.list
}

func (m textBloom) test(key, condition expr.Expr) entryTest {
	if sought := soughtIn(key, condition); sought != nil {
		return sought.test(func(values *column.Vector, row int) []uint64 { return m.hashes(wholeText(values.Str(row))) })
	}
	var alternatives [][]uint64
	for _, fragments := range searchedIn(key, condition) {
		alternatives = append(alternatives, m.hashes(fragments...))
	}
	return needsOneOf(alternatives)
}

// searchedIn returns lists of fragments. A string passes the condition only if it has all those of one list.
func searchedIn(key, condition expr.Expr) (alternatives [][]fragment) {
	call, ok := predicate(condition).(*expr.Call)
	if !ok || len(call.Args) != 2 || !standsFor(call.Args[0], key) {
		return nil
	}
	needles := constantMembers(call.Args[1])
	if needles == nil || needles.HasNulls() || !isPlainText(needles.Type) || !isPlainText(key.Type()) {
		return nil
	}
	for row := range needles.Len {
		var fragments []fragment
		switch text := needles.Str(row); call.Func.Name {
		case "like":
			fragments = likeFragments(text)
		case "ilike":
			if isASCII(text) {
				fragments = likeFragments(text)
			}
		case "hasToken", "hasTokenOrNull", "hasTokenCaseInsensitive", "hasTokenCaseInsensitiveOrNull":
			fragments = []fragment{wholeText(text)}
		case "startsWith", "starts_with":
			fragments = []fragment{{text: text, startsToken: true}}
		case "endsWith":
			fragments = []fragment{{text: text, endsToken: true}}
		case "position", "strpos", "multiSearchAny":
			fragments = []fragment{{text: text}}
		}
		alternatives = append(alternatives, fragments)
	}
	return alternatives
}

// likeFragments cuts a pattern at its wildcards. An escape counts as one, since the dialects
// differ on what it matches.
func likeFragments(pattern string) (fragments []fragment) {
	for first := true; ; first = false {
		at := strings.IndexAny(pattern, `%_\`)
		if at < 0 {
			return append(fragments, fragment{pattern, first, true})
		}
		fragments = append(fragments, fragment{pattern[:at], first, false})
		if pattern[at] == '\\' && at+1 < len(pattern) {
			at++
		}
		pattern = pattern[at+1:]
	}
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
