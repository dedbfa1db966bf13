package jsonrows

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// scanner walks JSON text. Its first failure stays in err and moves it to the
// end, where every loop stops, so callers need check only once.
type scanner struct {
	text  string
	at    int
	err   error
	errAt int
	// unescaped holds the strings that are not a plain part of the text.
	unescaped strings.Builder
}

func (s *scanner) fail(err error) {
	if err != nil && s.err == nil {
		s.err, s.errAt, s.at = err, s.at, len(s.text)
	}
}

func (s *scanner) expected(what string) {
	if s.err != nil {
		return
	}
	found := "the end of the data"
	if rest, _, _ := strings.Cut(s.text[s.at:min(s.at+20, len(s.text))], "\n"); s.at < len(s.text) {
		found = "`" + column.Excerpt(rest) + "`"
	}
	s.fail(sqlerr.New(sqlerr.BadCopyFileFormat, "invalid JSON: expected %s, but found %s", what, found))
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// peek passes over spaces and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || !isSpace(c) {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// enter passes the bracket that the scanner is at, and reports whether a member follows.
func (s *scanner) enter(closer byte) bool {
	s.at++
	return !s.accept(closer)
}

// more passes what follows a member, and reports whether another does.
func (s *scanner) more(closer byte) bool {
	switch s.peek() {
	case ',':
		s.at++
		return true
	case closer:
		s.at++
	default:
		s.expected("a comma or " + string(closer))
	}
	return false
}

// quoted passes the string that the scanner is at, and returns what stands between its quotes.
func (s *scanner) quoted() (inner string, escaped bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	text, start := s.text, s.at+1
	at := start
	for at < len(text) {
		if at+8 <= len(text) {
			w := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
			// A borrow can mark a byte wrongly, but only after one that is marked rightly.
			special := ((w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) &^ w & highs
			if at += bits.TrailingZeros64(special) / 8; special == 0 {
				continue
			}
		}
		size := 1
		switch c := text[at]; {
		case c == '"':
			s.at = at + 1
			return text[start:at], escaped
		case c == '\\':
			size, escaped = escapeSize(text[at:]), true
		case c < ' ':
			size = 0
		}
		if at += size; size == 0 {
			break
		}
	}
	s.at = at
	s.expected("a character, a valid escape or a closing quote")
	return "", false
}

// escapes has the character that each letter stands for after a backslash.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escapeSize returns the length of the escape that s starts with, or 0.
func escapeSize(s string) int {
	switch {
	case len(s) >= 2 && escapes[s[1]] != 0:
		return 2
	case len(s) >= 6 && s[1] == 'u' && strings.Trim(s[2:6], "0123456789abcdefABCDEF") == "":
		return 6
	}
	return 0
}

// str passes the string that the scanner is at, and returns its characters.
func (s *scanner) str() string {
	inner, escaped := s.quoted()
	if !escaped {
		return inner
	}
	return s.unescape(inner)
}

// unescape is given what quoted returned. It allocates nothing for the escapes of one
// letter, which ClickHouse puts in every URL.
func (s *scanner) unescape(inner string) string {
	out := &s.unescaped
	if out.Cap()-out.Len() < len(inner) {
		out.Reset()
		out.Grow(max(len(inner), len(s.text)/16))
	}
	start := out.Len()
	for {
		plain, rest, escaped := strings.Cut(inner, `\`)
		switch out.WriteString(plain); {
		case !escaped:
			return out.String()[start:]
		case rest[0] == 'u':
			text, err := column.JSONText(`"\` + rest + `"`).Unquote()
			s.fail(err)
			out.WriteString(text)
			inner = ""
		default:
			out.WriteByte(escapes[rest[0]])
			inner = rest[1:]
		}
	}
}

// key passes a key and its colon.
func (s *scanner) key() (name string) {
	if s.peek() != '"' {
		s.expected("a key in quotes")
	} else if name = s.str(); !s.accept(':') {
		s.expected("a colon")
	}
	return name
}

// words are the values with no quotes that are not numbers. All after false are
// not JSON, but Python and DuckDB write them.
var words = [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"}

// bare passes the number or word that the scanner is at.
func (s *scanner) bare() string {
	rest := s.text[s.at:]
	size := numberSize(rest)
	for i := 0; size == 0; i++ {
		if i == len(words) {
			s.expected("a value")
			return ""
		}
		if strings.HasPrefix(rest, words[i]) {
			size = len(words[i])
		}
	}
	s.at += size
	return rest[:size]
}

// numberSize returns the length of the number that s starts with, or 0.
func numberSize(s string) int {
	start := 0
	if s != "" && s[0] == '-' {
		start++
	}
	at := digitsEnd(s, start)
	if at == start || s[start] == '0' && at > start+1 {
		return 0
	}
	if at < len(s) && s[at] == '.' {
		if start, at = at+1, digitsEnd(s, at+1); at == start {
			return 0
		}
	}
	if at < len(s) && s[at]|0x20 == 'e' {
		if start = at + 1; start < len(s) && (s[start] == '+' || s[start] == '-') {
			start++
		}
		if at = digitsEnd(s, start); at == start {
			return 0
		}
	}
	return at
}

func digitsEnd(s string, at int) int {
	for at < len(s) && s[at]-'0' <= 9 {
		at++
	}
	return at
}

// raw passes any value, and returns it as it was written.
func (s *scanner) raw() string {
	s.peek()
	start := s.at
	s.skip(0)
	return s.text[start:s.at]
}

func (s *scanner) skip(depth int) {
	switch c := s.peek(); {
	case c == '"':
		s.quoted()
	case c != '{' && c != '[':
		s.bare()
	case depth == column.MaxJSONDepth:
		s.fail(column.ErrJSONTooDeep())
	case c == '[':
		for more := s.enter(']'); more; more = s.more(']') {
			s.skip(depth + 1)
		}
	default:
		for more := s.enter('}'); more; more = s.more('}') {
			s.key()
			s.skip(depth + 1)
		}
	}
}

// nextRow moves to the next object at the top level, if there is one.
func (s *scanner) nextRow() bool {
	s.accept(',')
	if s.peek() == '{' {
		return true
	}
	if s.at < len(s.text) {
		s.expected("an object")
	}
	return false
}
