// Package jsondoc reads JSON that is held in ordinary strings, and so may be invalid.
//
// One pass checks a document and notes where each value lies, in a list that is
// reused for the next. Nothing is copied or converted until it is asked for:
//
//	{"a": [1, 2], "b": null}    object "a" array 1 2 "b" null
//	                              |          '-------^       ^
//	                              '--------------------------'
//
// A container's node tells which node follows its members, so a search steps
// over values without looking into them.
package jsondoc

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
)

// maxDepth is how deep a valid document may nest, as in ClickHouse. It bounds recursion.
const maxDepth = 1024

// maxKeptNodes bounds the memory that one large document leaves behind.
const maxKeptNodes = 1 << 18

type node struct {
	start, end uint32 // in the text; a string's leave out its quotes
	next       uint32
	kind       Kind
	escaped    bool
}

// Parser holds one document at a time, of less than 4 GB. It is for one goroutine.
type Parser struct {
	text  string
	nodes []node

	unescaped   []byte
	float       column.Vector
	encodeFloat column.Encoder
}

// Parse returns the value in text, which is Missing unless text is JSON. The
// values of the document before become invalid.
func (p *Parser) Parse(text string) Value {
	if p.text, p.nodes = text, p.nodes[:0]; cap(p.nodes) > maxKeptNodes {
		p.nodes = nil
	}
	if end := p.value(skipSpaces(text, 0), 0); end == invalid || skipSpaces(text, end) < len(text) {
		return Value{}
	}
	return Value{p, 0}
}

// The scanning functions take the place where something starts, and return where it ends or invalid.
const invalid = -1

func skipSpaces(s string, at int) int {
	for at < len(s) && s[at] <= ' ' && (s[at] == ' ' || s[at] == '\n' || s[at] == '\t' || s[at] == '\r') {
		at++
	}
	return at
}

func isAt(s string, at int, c byte) bool { return uint(at) < uint(len(s)) && s[at] == c }

func (p *Parser) add(kind Kind, start, end int, escaped bool) {
	// Set in place: copying a node whose fields were just stored stalls the processor.
	p.nodes = append(p.nodes, node{})
	n := &p.nodes[len(p.nodes)-1]
	n.start, n.end, n.next, n.kind, n.escaped = uint32(start), uint32(end), uint32(len(p.nodes)), kind, escaped
}

func (p *Parser) value(at, depth int) int {
	if at == len(p.text) {
		return invalid
	}
	switch p.text[at] {
	case '"':
		return p.quoted(at)
	case '{':
		return p.container(Object, '}', at, depth+1)
	case '[':
		return p.container(Array, ']', at, depth+1)
	case 't':
		return p.word(Bool, "true", at)
	case 'f':
		return p.word(Bool, "false", at)
	case 'n':
		return p.word(Null, "null", at)
	}
	kind, end := scanNumber(p.text, at)
	p.add(kind, at, end, false)
	return end
}

func (p *Parser) word(kind Kind, word string, at int) int {
	if !strings.HasPrefix(p.text[at:], word) {
		return invalid
	}
	p.add(kind, at, at+len(word), false)
	return at + len(word)
}

func (p *Parser) container(kind Kind, closer byte, at, depth int) int {
	if depth > maxDepth {
		return invalid
	}
	s, own := p.text, len(p.nodes)
	p.add(kind, at, at, false)
	at = skipSpaces(s, at+1)
	for more := !isAt(s, at, closer); more; {
		if kind == Object {
			if !isAt(s, at, '"') {
				return invalid
			}
			if at = p.quoted(at); at == invalid {
				return invalid
			}
			if at = skipSpaces(s, at); !isAt(s, at, ':') {
				return invalid
			}
			at = skipSpaces(s, at+1)
		}
		if at = p.value(at, depth); at == invalid {
			return invalid
		}
		at = skipSpaces(s, at)
		if more = isAt(s, at, ','); more {
			at = skipSpaces(s, at+1)
		}
	}
	if !isAt(s, at, closer) {
		return invalid
	}
	p.nodes[own].end, p.nodes[own].next = uint32(at+1), uint32(len(p.nodes))
	return at + 1
}

// quoted scans a string. It passes over ordinary ASCII eight bytes at a time.
func (p *Parser) quoted(at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	s, start, escaped := p.text, at+1, false
	for at = start; at < len(s); {
		if b := s[at:]; len(b) >= 8 {
			w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
				uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
			// A borrow can mark a byte wrongly, but only after one that is marked rightly.
			special := (w | (w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) & highs
			if at += bits.TrailingZeros64(special) / 8; special == 0 {
				continue
			}
		}
		size := 1
		switch c := s[at]; {
		case c == '"':
			p.add(String, start, at, escaped)
			return at + 1
		case c == '\\':
			_, size = readEscape(s[at:])
			escaped = true
		case c < ' ':
			size = 0
		case c >= utf8.RuneSelf:
			if _, size = utf8.DecodeRuneInString(s[at:]); size == 1 {
				size = 0
			}
		}
		if at += size; size == 0 {
			break
		}
	}
	return invalid
}

// The characters that have an escape of one letter, and those letters.
const escapedCharacters, escapeLetters = "\"\\/\b\f\n\r\t", `"\/bfnrt`

// readEscape reads the escape that s starts with. Its size is 0 if it is invalid.
func readEscape(s string) (r rune, size int) {
	const unitSize = len(`\u0000`)
	unit := func(s string) (rune, bool) {
		if len(s) < unitSize || s[:2] != `\u` {
			return 0, false
		}
		code, err := strconv.ParseUint(s[2:unitSize], 16, 16)
		return rune(code), err == nil
	}
	if len(s) > 1 {
		if at := strings.IndexByte(escapeLetters, s[1]); at >= 0 {
			return rune(escapedCharacters[at]), 2
		}
	}
	r, ok := unit(s)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, unitSize
	}
	low, _ := unit(s[unitSize:])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return 0, 0
	}
	return r, 2 * unitSize
}

// skipDigits passes over one digit or more.
func skipDigits(s string, at int) int {
	start := at
	for at < len(s) && s[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return invalid
	}
	return at
}

func scanNumber(s string, at int) (Kind, int) {
	if isAt(s, at, '-') {
		at++
	}
	if isAt(s, at, '0') {
		at++
	} else {
		at = skipDigits(s, at)
	}
	kind := Integer
	if isAt(s, at, '.') {
		kind, at = Float, skipDigits(s, at+1)
	}
	if isAt(s, at, 'e') || isAt(s, at, 'E') {
		if at++; isAt(s, at, '+') || isAt(s, at, '-') {
			at++
		}
		kind, at = Float, skipDigits(s, at)
	}
	return kind, at
}
