package regex

import (
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// AppendSimilar appends, in PostgreSQL's syntax, the regular expression for a
// pattern of SIMILAR TO. What lies between two escaped double quotes becomes its
// only group, and what comes before them matches as little as it can.
func AppendSimilar(dst []byte, pattern, escape string) ([]byte, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return dst, sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("It must be empty or one character.")
	}
	dst = append(dst, "^(?:"...)
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	escaped, depth, opened := false, 0, 0
	for at, r := range pattern {
		c := string(r)
		switch {
		case escaped && r == '"' && depth == 0:
			if len(separators) == 0 {
				return dst, sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			c, separators = separators[0], separators[1:]
		case escaped, r == '\\' && c != escape, depth == 0 && c != escape && strings.ContainsRune(".^$", r):
			dst = append(dst, '\\')
		case c == escape:
			escaped = true
			continue
		case r == '[':
			if depth++; depth == 1 {
				opened = at + 1
			}
		case depth > 0:
			if r == ']' && at > opened && pattern[opened:at] != "^" { // A bracket that comes first is a member.
				depth--
			}
		case r == '%':
			c = ".*"
		case r == '_':
			c = "."
		case r == '(':
			c = "(?:"
		}
		dst, escaped = append(dst, c...), false
	}
	return append(dst, ")$"...), nil
}
