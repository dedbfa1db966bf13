package sql

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// escapes is what a backslash means between quotes.
type escapes uint8

const (
	noEscapes escapes = iota
	postgresEscapes
	clickHouseEscapes
)

// plainEscapes is the rule for '...' and "...".
func (l *lexer) plainEscapes() escapes {
	if l.dialect == ClickHouse {
		return clickHouseEscapes
	}
	return noEscapes
}

func (l *lexer) scanQuotedName(t *token, rule escapes) {
	t.kind, t.text = quotedNameToken, l.scanQuoted(rule, "unterminated quoted identifier")
	if t.text == "" {
		l.fail(t.start, "zero-length delimited identifier")
	}
}

// scanString reads a string and, as SQL asks, any that follow it on new lines.
func (l *lexer) scanString(rule escapes) string {
	const unterminated = "unterminated quoted string"
	first := l.scanQuoted(rule, unterminated)
	if !l.skipToContinuation() {
		return first
	}
	pieces := []string{first}
	for more := true; more; more = l.skipToContinuation() {
		pieces = append(pieces, l.scanQuoted(rule, unterminated))
	}
	return strings.Join(pieces, "")
}

func (l *lexer) skipToContinuation() bool {
	next, newline := l.offset, false
	for ; isSpace(l.at(next)); next++ {
		newline = newline || l.src[next] == '\n'
	}
	if !newline || l.at(next) != '\'' {
		return false
	}
	l.offset = next
	return true
}

// scanQuoted reads from the quote at the offset to its partner.
func (l *lexer) scanQuoted(rule escapes, unterminated string) string {
	start, quote := l.offset, l.src[l.offset]
	body := l.src[start+1:]
	if n := strings.IndexByte(body, quote); n >= 0 && l.at(start+n+2) != quote {
		if rule == noEscapes || strings.IndexByte(body[:n], '\\') < 0 {
			l.offset = start + n + 2
			return body[:n]
		}
	}
	var value []byte
	for l.offset++; l.offset < len(l.src); {
		c := l.src[l.offset]
		l.offset++
		switch {
		case c == quote && l.at(l.offset) == quote:
			value = append(value, quote)
			l.offset++
		case c == quote:
			return l.checkedText(string(value), start)
		case c != '\\' || rule == noEscapes || l.offset == len(l.src):
			value = append(value, c)
		case rule == postgresEscapes:
			value = l.appendPostgresEscape(value)
		default:
			value = l.appendClickHouseEscape(value)
		}
	}
	l.fail(start, unterminated)
	return ""
}

// scanUnicodeQuoted reads U&'...' or U&"..." from the ampersand on, with its UESCAPE.
func (l *lexer) scanUnicodeQuoted(t *token) {
	*t = token{kind: stringToken, start: t.start}
	if l.offset++; l.src[l.offset] == '"' {
		l.scanQuotedName(t, noEscapes)
	} else {
		t.text = l.scanString(noEscapes)
	}
	escape := l.scanEscapeClause()
	var units []rune
	for body := (lexer{src: t.text}); body.offset < len(body.src); {
		r, size := utf8.DecodeRuneInString(body.src[body.offset:])
		switch body.offset += size; {
		case r != rune(escape):
		case body.at(body.offset) == escape:
			body.offset++
		default:
			want := 4
			if body.at(body.offset) == '+' {
				body.offset, want = body.offset+1, 6
			}
			code, digits := body.scanCode(16, want)
			if r = rune(code); digits < want {
				l.fail(t.start, "invalid Unicode escape")
			}
		}
		if last := len(units) - 1; last >= 0 && utf16.DecodeRune(units[last], r) != utf8.RuneError {
			units, r = units[:last], utf16.DecodeRune(units[last], r)
		}
		units = append(units, r)
	}
	if slices.ContainsFunc(units, func(r rune) bool { return r == 0 || !utf8.ValidRune(r) }) {
		l.fail(t.start, "invalid Unicode escape value")
	}
	t.text = string(units)
}

// scanEscapeClause returns the character that UESCAPE names, or else a backslash.
func (l *lexer) scanEscapeClause() byte {
	const word = "uescape"
	ahead := *l
	ahead.skipSpace()
	start := ahead.offset
	if ahead.skip(isWordPart); !strings.EqualFold(l.src[start:ahead.offset], word) {
		return '\\'
	}
	escape := ""
	if ahead.skipSpace(); ahead.at(ahead.offset) == '\'' {
		escape = ahead.scanString(noEscapes)
	}
	if len(escape) != 1 || isSpace(escape[0]) || strings.Contains(`0123456789abcdefABCDEF+'"`, escape) {
		l.fail(start, "invalid Unicode escape character")
	}
	*l = ahead
	return escape[0]
}

// checkedText keeps escapes from making text that no client could have sent.
func (l *lexer) checkedText(text string, start int) string {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		fail(Pos(start+1), sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`))
	}
	return text
}

// appendPostgresEscape reads what follows a backslash in E'...'.
func (l *lexer) appendPostgresEscape(value []byte) []byte {
	if n, digits := l.scanCode(8, 3); digits > 0 {
		return append(value, byte(n))
	}
	c := l.src[l.offset]
	if c == 'u' || c == 'U' {
		return utf8.AppendRune(value, l.scanUnicodeEscape())
	}
	l.offset++
	if c == 'x' {
		if n, digits := l.scanCode(16, 2); digits > 0 {
			return append(value, byte(n))
		}
	}
	if i := strings.IndexByte("bfnrt", c); i >= 0 {
		c = "\b\f\n\r\t"[i]
	}
	return append(value, c)
}

// scanUnicodeEscape reads uXXXX or UXXXXXXXX, and the second half of a surrogate pair.
func (l *lexer) scanUnicodeEscape() rune {
	backslash := l.offset - 1
	r := l.scanCodePoint()
	if utf16.IsSurrogate(r) && l.at(l.offset) == '\\' && l.at(l.offset+1)|0x20 == 'u' {
		l.offset++
		if pair := utf16.DecodeRune(r, l.scanCodePoint()); pair != utf8.RuneError {
			r = pair
		}
	}
	if r == 0 || !utf8.ValidRune(r) {
		l.fail(backslash, "invalid Unicode escape value")
	}
	return r
}

func (l *lexer) scanCodePoint() rune {
	backslash, want := Pos(l.offset), 4
	if l.src[l.offset] == 'U' {
		want = 8
	}
	l.offset++
	n, digits := l.scanCode(16, want)
	if digits < want {
		fail(backslash, sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid Unicode escape").
			WithHint(`Unicode escapes must be \uXXXX or \UXXXXXXXX.`))
	}
	return rune(n)
}

// appendClickHouseEscape keeps the backslash of an escape that it does not
// know, so that '\d' and '\%' reach a pattern intact.
func (l *lexer) appendClickHouseEscape(value []byte) []byte {
	const names, meanings = "abefnrtv0\\'\"`/=", "\a\b\x1b\f\n\r\t\v\x00\\'\"`/="
	c := l.src[l.offset]
	l.offset++
	switch i := strings.IndexByte(names, c); {
	case i >= 0:
		return append(value, meanings[i])
	case c == 'N':
		return value
	case c == 'x':
		n, digits := l.scanCode(16, 2)
		if digits < 2 {
			fail(Pos(l.offset-digits-1), sqlerr.New(sqlerr.InvalidEscapeSequence, `\x must be followed by two hexadecimal digits`))
		}
		return append(value, byte(n))
	}
	return append(value, '\\', c)
}

// scanCode reads up to limit digits in the given base.
func (l *lexer) scanCode(base, limit int) (n uint32, digits int) {
	for ; digits < limit && l.offset < len(l.src); digits++ {
		digit, err := strconv.ParseUint(l.src[l.offset:l.offset+1], base, 8)
		if err != nil {
			break
		}
		n = n*uint32(base) + uint32(digit)
		l.offset++
	}
	return n, digits
}
