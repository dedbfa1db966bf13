package sql

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	integerToken
	decimalToken
	stringToken
	paramToken
	symbolToken
)

type token struct {
	kind tokenKind
	role role
	// text is a word as written, or the value of a quoted name, number, string or parameter.
	text string
	// key is what the grammar matches: a symbol, or a word in lower case.
	// It is empty for anything else, so a quoted name is never a keyword.
	key        string
	start, end int
}

func (t *token) pos() Pos { return Pos(t.start + 1) }

// lexer cuts tokens on demand. It allocates only for text with escapes and for
// names with capitals. Copying one is how the parser looks ahead.
type lexer struct {
	src     string
	offset  int
	dialect Dialect
}

func (l *lexer) scan(t *token) {
	l.skipSpace()
	*t = token{start: l.offset}
	switch c := l.at(l.offset); {
	case l.offset == len(l.src):
	case c == ',' || c == '(' || c == ')' || c == ';':
		t.kind, t.key = symbolToken, l.src[l.offset:l.offset+1]
		l.offset++
	case isDigit(c) || c == '.' && isDigit(l.at(l.offset+1)):
		l.scanNumber(t)
	case c == '\'':
		t.kind, t.text = stringToken, l.scanString(l.plainEscapes())
	case isWordStart(c):
		l.scanWord(t)
	case c == '"':
		l.scanQuotedName(t, l.plainEscapes())
	case c == '`':
		l.scanQuotedName(t, clickHouseEscapes)
	case c == '$':
		l.scanDollar(t)
	default:
		l.scanSymbol(t)
	}
	t.end = l.offset
}

// at returns the byte at offset, or 0 past the end.
func (l *lexer) at(offset int) byte {
	if offset < len(l.src) {
		return l.src[offset]
	}
	return 0
}

// skip advances over the bytes that belong.
func (l *lexer) skip(belongs func(byte) bool) {
	for l.offset < len(l.src) && belongs(l.src[l.offset]) {
		l.offset++
	}
}

func (l *lexer) skipSpace() {
	for {
		switch c := l.at(l.offset); {
		case isSpace(c):
			l.offset++
		case (c == '-' || c == '/' && l.dialect == ClickHouse) && l.at(l.offset+1) == c, c == '#' && l.atHashComment():
			l.skip(func(c byte) bool { return c != '\n' && c != '\r' })
		case c == '/' && l.at(l.offset+1) == '*':
			l.skipBlockComment()
		default:
			return
		}
	}
}

// atHashComment tells ClickHouse's comments from the operators that begin with #.
func (l *lexer) atHashComment() bool {
	next := l.at(l.offset + 1)
	return l.dialect == ClickHouse && (isSpace(next) || next == '!' || l.offset+1 == len(l.src))
}

func (l *lexer) skipBlockComment() {
	start := l.offset
	for open := 0; l.offset+1 < len(l.src); {
		switch l.src[l.offset : l.offset+2] {
		case "/*":
			open++
			l.offset += 2
		case "*/":
			open--
			l.offset += 2
			if open == 0 {
				return
			}
		default:
			l.offset++
		}
	}
	l.fail(start, "unterminated /* comment")
}

func (l *lexer) scanWord(t *token) {
	l.skip(isWordPart)
	t.kind, t.text = wordToken, l.src[t.start:l.offset]
	t.key, t.role = lookupWord(t.text)
	switch next := l.at(l.offset); {
	case next == '\'' && t.key == "e":
		*t = token{kind: stringToken, start: t.start, text: l.scanString(postgresEscapes)}
	case next == '\'' && t.key == "n":
		*t = token{kind: stringToken, start: t.start, text: l.scanString(l.plainEscapes())}
	case next == '\'' && (t.key == "b" || t.key == "x"):
		refuse(t.pos(), "a bit string literal")
	case next == '&' && t.key == "u" && (l.at(l.offset+1) == '\'' || l.at(l.offset+1) == '"'):
		l.scanUnicodeQuoted(t)
	}
}

func (l *lexer) scanNumber(t *token) {
	if base := l.basePrefix(); base != 0 {
		l.offset += 2
		l.skip(isWordPart)
		n, err := strconv.ParseUint(l.src[t.start+2:l.offset], base, 64)
		if err != nil {
			l.fail(t.start, "invalid base-"+strconv.Itoa(base)+" integer")
		}
		t.kind, t.text = integerToken, strconv.FormatUint(n, 10)
		return
	}
	t.kind = integerToken
	grouped := l.skipDigits()
	if l.at(l.offset) == '.' {
		t.kind = decimalToken
		l.offset++
		grouped = l.skipDigits() || grouped
	}
	if l.at(l.offset)|0x20 == 'e' {
		exponent := l.offset + 1
		if c := l.at(exponent); c == '+' || c == '-' {
			exponent++
		}
		if isDigit(l.at(exponent)) {
			t.kind, l.offset = decimalToken, exponent
			l.skip(isDigit)
		}
	}
	if isWordStart(l.at(l.offset)) {
		l.fail(t.start, "trailing junk after numeric literal")
	}
	t.text = l.src[t.start:l.offset]
	if grouped {
		t.text = strings.ReplaceAll(t.text, "_", "")
	}
}

// basePrefix returns the base that a leading 0x or 0b asks for, or 0.
func (l *lexer) basePrefix() int {
	if l.src[l.offset] == '0' {
		switch l.at(l.offset + 1) {
		case 'x', 'X':
			return 16
		case 'b', 'B':
			return 2
		}
	}
	return 0
}

// skipDigits reports whether the digits were grouped with underscores.
func (l *lexer) skipDigits() (grouped bool) {
	for {
		l.skip(isDigit)
		if l.at(l.offset) != '_' || !isDigit(l.at(l.offset+1)) {
			return grouped
		}
		l.offset++
		grouped = true
	}
}

// scanDollar reads a parameter or a dollar-quoted string.
func (l *lexer) scanDollar(t *token) {
	l.offset++
	if isDigit(l.at(l.offset)) {
		l.skip(isDigit)
		if isWordStart(l.at(l.offset)) {
			l.fail(t.start, "trailing junk after parameter")
		}
		t.kind, t.text = paramToken, l.src[t.start+1:l.offset]
		return
	}
	l.skip(func(c byte) bool { return c != '$' && isWordPart(c) })
	if l.at(l.offset) != '$' {
		l.fail(t.start, "syntax error")
	}
	l.offset++
	tag := l.src[t.start:l.offset]
	body, _, closed := strings.Cut(l.src[l.offset:], tag)
	if !closed {
		l.fail(t.start, "unterminated dollar-quoted string")
	}
	t.kind, t.text = stringToken, body
	l.offset += len(body) + len(tag)
}

func (l *lexer) scanSymbol(t *token) {
	rest, n := l.src[l.offset:], 1
	switch {
	case isOperatorPart(rest[0]):
		n = operatorLength(rest)
	case strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, ":="):
		n = 2
	case strings.IndexByte(":.[]{}", rest[0]) < 0:
		l.fail(t.start, "syntax error")
	}
	t.kind, t.key = symbolToken, rest[:n]
	l.offset += n
}

// operatorLength cuts an operator as PostgreSQL does, except that a sign ends
// only an operator that exists: 5%-2 is valid in ClickHouse. None holds //, which is a comment there.
func operatorLength(s string) int {
	const longest = 63
	n := 1
	for n < min(len(s), longest) && isOperatorPart(s[n]) && !strings.HasPrefix(s[n:], "--") && !strings.HasPrefix(s[n:], "/*") && s[n-1:n+1] != "//" {
		n++
	}
	for n > 1 && (s[n-1] == '+' || s[n-1] == '-') && s[:n] != "#-" && s[:n] != "-|-" {
		n--
	}
	return n
}

// fail reports a problem with the text that begins at start.
func (l *lexer) fail(start int, problem string) {
	near, _, _ := strings.Cut(l.src[start:], "\n")
	fail(Pos(start+1), syntaxErrorNear(problem, near))
}

func syntaxErrorNear(problem, near string) *sqlerr.Error {
	return sqlerr.New(sqlerr.SyntaxError, `%s at or near "%.60s"`, problem, near)
}

func isSpace(c byte) bool     { return c == ' ' || c-'\t' <= '\r'-'\t' }
func isDigit(c byte) bool     { return c-'0' <= 9 }
func isWordStart(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 }
func isWordPart(c byte) bool  { return isWordStart(c) || isDigit(c) || c == '$' }

func isOperatorPart(c byte) bool { return strings.IndexByte("+-*/<>=~!@#%^&|?", c) >= 0 }
