package formats

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

func (s *lineSyntax) parse(p *parser, piece piece) error {
	text := piece.text
	lineAt := func(offset int) int { return piece.firstLine + s.countLines(piece.text[:offset]) }
	bad := column.BadTextIndex(text)
	if bad >= 0 {
		text = text[:s.wholeRecords(text[:bad])]
	}
	p.marks = marks{places: p.marks.places[:0]}
	for pos := 0; pos < len(text); {
		var end fault
		pos, end = s.split(p, text, pos)
		if err := p.decode(end, func(row int) int { return lineAt(p.starts[row]) }); err != nil {
			return err
		}
	}
	if bad >= 0 {
		return atLine(column.CheckText(piece.text[bad:]), lineAt(bad))
	}
	return nil
}

const (
	// EachByte times a byte repeats it through a word.
	EachByte = 0x0101010101010101
	eachTop  = 0x80 * EachByte
)

// FindSpecial returns the index of the first byte from i on that is a control
// character up to CR, or one of two ASCII characters, each repeated through a
// word. It reads a word at a time, and gives up, returning len(text), near the end.
func FindSpecial(text string, i int, a, b uint64) int {
	for ; i+8 <= len(text); i += 8 {
		if found := specialBytes(binary.LittleEndian.Uint64([]byte(text[i:i+8])), a, b); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	return len(text)
}

// specialBytes is zero if a word has none of the bytes that FindSpecial looks
// for. Otherwise its lowest set bit lies in the first.
func specialBytes(word, a, b uint64) uint64 {
	borrows := ((word ^ a) - EachByte) | ((word ^ b) - EachByte) | (word - ('\r'+1)*EachByte)
	return borrows &^ word & eachTop
}

// split fills the block from text[pos:], and returns where it stopped.
func (s *lineSyntax) split(p *parser, text string, pos int) (next int, end fault) {
	row := 0
	for ; row < p.capacity && pos < len(text); row++ {
		p.starts[row] = pos
		for col := 0; col < len(s.fields); col++ {
			if pos, col = s.splitSimple(p, text, pos, row, col); col == len(s.fields) {
				break
			}
			if pos, end = s.splitField(p, text, pos, row, col); end.err != nil {
				return pos, end
			}
		}
	}
	return pos, fault{row: row}
}

// splitSimple puts a row's fields in the block from col on, for as long as they
// need no unescaping, and returns the position and column at which it stopped.
func (s *lineSyntax) splitSimple(p *parser, text string, pos, row, col int) (int, int) {
	places, next, last := p.marks.places, p.marks.next, len(s.fields)-1
	for at := col*p.capacity + row; col <= last && pos < len(text); col, at = col+1, at+p.capacity {
		if next+fieldMarks > len(places) || int(places[next]) < pos {
			places, next = s.seek(&p.marks, text, pos, next)
		}
		start, end, marks := pos, int(places[next]), 1
		stop := end
		if int(text[pos]) == s.simpleQuote {
			if start, end, marks = pos+1, int(places[next+1]), fieldMarks; end < len(text) && text[end] != s.Quote {
				if end = start + strings.IndexByte(text[start:], s.Quote); end < start {
					break
				}
			}
			stop = end + 1
		}
		if stop >= len(text) {
			break
		}
		if col < last {
			if text[stop] != s.Delimiter {
				break
			}
			pos = stop + 1
		} else {
			if !s.endsLine(text, stop) {
				break
			}
			pos, marks = stop+len(s.lineEnd), marks+len(s.lineEnd)-1
		}
		value := text[start:end]
		p.fields[at], next = value, next+marks
		if value == s.Null && s.meansNull(col, stop > end) {
			p.setNull(row, col)
		}
	}
	p.marks.next = next
	return pos, col
}

// marks lists, a stretch of a piece at a time, where the bytes are that may end a
// field or call for unescaping. Finding them all at once takes no branch on a field's length.
type marks struct {
	places []uint32
	// next is at or before the first place that is still to come.
	next    int
	scanned int
}

const (
	// fieldMarks is how many a simple field has at most: two quotes, and what ends it.
	fieldMarks = 3
	// stretchBytes and their marks fit the L1 cache.
	stretchBytes = 8 << 10
)

// seek returns the marks and the index of the first from pos on, which has
// fieldMarks to itself. The end of the text stands for those that it lacks.
func (s *lineSyntax) seek(m *marks, text string, pos, next int) (places []uint32, _ int) {
	for next < len(m.places) && int(m.places[next]) < pos {
		next++
	}
	if next+fieldMarks <= len(m.places) {
		return m.places, next
	}
	m.places, m.scanned = append(m.places[:0], m.places[min(next, len(m.places)):]...), max(m.scanned, pos)
	for len(m.places) < fieldMarks {
		if stretch := text[m.scanned:min(m.scanned+stretchBytes, len(text))]; stretch == "" {
			m.places = append(m.places, uint32(len(text)))
		} else {
			m.places = kernel.FindBytes(m.places, stretch, uint32(m.scanned), s.Delimiter, s.mark, '\r')
			m.scanned += len(stretch)
		}
	}
	return m.places, 0
}

// meansNull reports whether a field whose value is the option Null is NULL.
func (s *lineSyntax) meansNull(col int, quotedOrEscaped bool) bool {
	if quotedOrEscaped {
		return forced(s.ForceNull, col)
	}
	return !forced(s.ForceNotNull, col)
}

func (s *lineSyntax) endsLine(text string, at int) bool {
	return at+len(s.lineEnd) <= len(text) && text[at] == s.lineEnd[0] && (len(s.lineEnd) == 1 || text[at+1] == '\n')
}

const strictHint = "COPY takes one field for each column on every line. Its option FILE, like pgch load, " +
	"finds the separator, matches columns by the header, and passes over titles and empty lines."

// splitField puts any one field in the block.
func (s *lineSyntax) splitField(p *parser, text string, pos, row, col int) (next int, end fault) {
	field, err := s.scanField(text, pos, &p.unescaped)
	if err != nil {
		return pos, fault{err: err, row: row}
	}
	p.fields[col*p.capacity+row] = field.value
	if field.value == s.Null && s.meansNull(col, !field.null) {
		p.setNull(row, col)
	}
	switch last := col == len(s.fields)-1; {
	case last && !field.endsRecord:
		return pos, fault{err: malformed("extra data after last expected column").WithHint(strictHint), row: row}
	case !last && field.endsRecord:
		return pos, fault{err: malformed("missing data for column %q", s.fields[col+1].Name).WithHint(strictHint), row: row, split: col + 1}
	}
	return field.next, fault{}
}

// token is one field of a record.
type token struct {
	value      string
	null       bool // it is spelled exactly as the option Null is
	next       int  // where the next field or record starts
	endsRecord bool
}

// scanField reads the field at text[pos:]. If that has quotes or escapes, its
// value is added to unescaped and points there.
func (s *lineSyntax) scanField(text string, pos int, unescaped *strings.Builder) (field token, err error) {
	var stop int
	if s.Format == CSV {
		field.value, stop, err = s.scanCSV(text, pos, unescaped)
	} else {
		field.value, stop, err = s.scanText(text, pos, unescaped)
	}
	field.null = text[pos:stop] == s.Null
	switch {
	case err != nil:
	case stop == len(text):
		field.next, field.endsRecord = stop, true
	case text[stop] == s.Delimiter:
		field.next = stop + 1
	case s.endsLine(text, stop):
		field.next, field.endsRecord = stop+len(s.lineEnd), true
	default:
		err = s.strayLineEnd(text[stop])
	}
	return field, err
}

func (s *lineSyntax) strayLineEnd(c byte) error {
	name, escape := "newline", `\n`
	if c == '\r' {
		name, escape = "carriage return", `\r`
	}
	if s.Format == CSV {
		return malformed("unquoted %s found in data", name).WithHint("Use a quoted CSV field to represent a %s.", name)
	}
	return malformed("literal %s found in data", name).WithHint(`Use "%s" to represent a %s.`, escape, name)
}

func (s *lineSyntax) endsField(c byte) bool { return c == s.Delimiter || isLineEnd(c) }

// scanCSV reads a field in which quotes may open and close anywhere.
func (s *lineSyntax) scanCSV(text string, pos int, unescaped *strings.Builder) (value string, stop int, err error) {
	start, copied, quoted := unescaped.Len(), pos, false
	for stop = pos; stop < len(text) && (quoted || !s.endsField(text[stop])); stop++ {
		if escapes := quoted && s.escapes(text, stop); escapes || text[stop] == s.Quote {
			unescaped.WriteString(text[copied:stop])
			copied = stop + 1
			if escapes {
				stop++
			} else {
				quoted = !quoted
			}
		}
	}
	if quoted {
		return "", stop, malformed("unterminated CSV quoted field")
	}
	unescaped.WriteString(text[copied:stop])
	return unescaped.String()[start:], stop, nil
}

// The control characters that the text format writes as a backslash and a letter.
const (
	controls       = "\b\f\n\r\t\v"
	controlLetters = "bfnrtv"
)

// scanText reads a field with backslash escapes.
func (s *lineSyntax) scanText(text string, pos int, unescaped *strings.Builder) (value string, stop int, err error) {
	for stop = pos; stop < len(text) && !s.endsField(text[stop]); stop++ {
		if text[stop] == '\\' && stop+1 < len(text) {
			stop++
		}
	}
	raw := text[pos:stop]
	if raw == s.Null {
		return raw, stop, nil
	}
	start := unescaped.Len()
	for raw != "" {
		var plain string
		plain, raw, _ = strings.Cut(raw, `\`)
		unescaped.WriteString(plain)
		if raw == "" {
			break
		}
		if raw[0] == '.' {
			return "", stop, malformed("end-of-copy marker corrupt")
		}
		c, size := unescape(raw)
		unescaped.WriteByte(c)
		raw = raw[size:]
	}
	value = unescaped.String()[start:]
	return value, stop, column.CheckText(value)
}

// unescape returns the byte that the text after a backslash stands for, and how much text that takes.
func unescape(s string) (c byte, size int) {
	if i := strings.IndexByte(controlLetters, s[0]); i >= 0 {
		return controls[i], 1
	}
	s = s[:min(len(s), 3)]
	digits, base, prefix := "01234567", 8, 0
	if s[0] == 'x' {
		digits, base, prefix = "0123456789abcdefABCDEF", 16, 1
	}
	if size = len(s) - len(strings.TrimLeft(s[prefix:], digits)); size == prefix {
		return s[0], 1
	}
	code, _ := strconv.ParseUint(s[prefix:size], base, 16)
	return byte(code), size
}
