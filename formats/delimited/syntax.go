package delimited

import (
	"strings"

	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// maxFields is as many as a spreadsheet has columns, and far more than a table can.
const maxFields = 1 << 14

// syntax finds records and their fields. A record ends at LF, CRLF or CR. A quote
// is special only at the start of a field, so 5" is a value like any other.
type syntax struct {
	delimiter     byte
	escaped, trim bool
}

// cell is where a field's value lies in its text.
type cell struct {
	start, end int32
	quoted     bool
	doubled    bool // it holds quotes, each written twice
}

func (c cell) empty() bool { return c.start == c.end && !c.quoted }

func (c cell) in(text string) string {
	if c.doubled {
		return strings.ReplaceAll(text[c.start:c.end], `""`, `"`)
	}
	return text[c.start:c.end]
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func (s syntax) isPadding(c byte) bool { return (c == ' ' || c == '\t') && c != s.delimiter }

func (s syntax) skipPadding(text string, pos int) int {
	for pos < len(text) && s.isPadding(text[pos]) {
		pos++
	}
	return pos
}

// afterLineEnd returns where the next line starts, given where this one ends.
func afterLineEnd(text string, end int) int {
	if end+1 < len(text) && text[end] == '\r' && text[end+1] == '\n' {
		end++
	}
	return min(end+1, len(text))
}

// split appends the cells of the record at text[pos:], and returns where the next starts.
func (s syntax) split(cells []cell, text string, pos int) (_ []cell, next int, err error) {
	delimiters := formats.EachByte * uint64(s.delimiter)
	for range maxFields {
		var c cell
		if first := s.skipPadding(text, pos); first < len(text) && text[first] == '"' && !s.escaped {
			end, doubled := closingQuote(text, first+1)
			if end < 0 {
				return cells, len(text), malformed("a quote is never closed").WithHint("The file may have been cut short.")
			}
			c = cell{start: int32(first + 1), end: int32(end), quoted: true, doubled: doubled}
			if pos = s.skipPadding(text, end+1); pos < len(text) && text[pos] != s.delimiter && !isLineEnd(text[pos]) {
				return cells, pos, malformed("text follows a closing quote").WithHint("Write a quote inside quotes twice.")
			}
		} else {
			c.start = int32(pos)
			for pos = first; pos < len(text); pos++ {
				if found := formats.FindSpecial(text, pos, delimiters, delimiters); found < len(text) {
					pos = found
				} else {
					pos = max(pos, len(text)-8) // it left the last word unread
				}
				if text[pos] == s.delimiter || isLineEnd(text[pos]) {
					break
				}
			}
			end := pos
			if s.trim {
				for c.start = int32(first); end > first && s.isPadding(text[end-1]); {
					end--
				}
			}
			c.end = int32(end)
		}
		cells = append(cells, c)
		if pos == len(text) || text[pos] != s.delimiter {
			return cells, afterLineEnd(text, pos), nil
		}
		pos++
	}
	return cells, pos, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row has more than %d fields", maxFields)
}

// closingQuote returns the end of the quoted value that starts at pos, or -1.
func closingQuote(text string, pos int) (end int, doubled bool) {
	for ; ; pos, doubled = pos+2, true {
		size := strings.IndexByte(text[pos:], '"')
		if size < 0 {
			return -1, false
		}
		if pos += size; pos+1 == len(text) || text[pos+1] != '"' {
			return pos, doubled
		}
	}
}

// wholeRecords returns the length of the complete records that text starts with.
// It reads little more than the last of them.
func (s syntax) wholeRecords(text string) int {
	text = strings.TrimSuffix(text, "\r") // half of a CRLF, perhaps
	for {
		text = text[:strings.LastIndexAny(text, "\r\n")+1]
		if s.escaped || strings.IndexByte(text, '"') < 0 {
			return len(text)
		}
		from := s.lastUnquoted(text)
		if whole := s.lastRecordEnd(text, from); whole > 0 || from == 0 {
			return whole
		}
		text = text[:from]
	}
}

// lastUnquoted returns a late position that is outside quotes whatever precedes it: one
// after a lone quote that cannot open a field, and so either closes one or is plain text.
func (s syntax) lastUnquoted(text string) int {
	for at := len(text) - 2; at > 0; at-- {
		if text[at] == '"' && text[at-1] != '"' && text[at+1] != '"' && !s.startsField(text, at) {
			return at + 1
		}
	}
	return 0
}

func (s syntax) startsField(text string, at int) bool {
	for at > 0 && s.isPadding(text[at-1]) {
		at--
	}
	return at == 0 || text[at-1] == s.delimiter || isLineEnd(text[at-1])
}

// lastRecordEnd reads on from a position outside quotes. It returns 0 if no record ends.
func (s syntax) lastRecordEnd(text string, pos int) (whole int) {
	for ; pos < len(text); pos++ {
		if isLineEnd(text[pos]) {
			whole = pos + 1
		} else if text[pos] == '"' && s.startsField(text, pos) {
			if pos, _ = closingQuote(text, pos+1); pos < 0 {
				break
			}
		}
	}
	return whole
}

// unescape reads TSV's backslashes. One that starts no escape stands for itself.
func unescape(s string) string {
	const letters, meanings = `abfnrtv0\'"`, "\a\b\f\n\r\t\v\x00\\'\""
	at := strings.IndexByte(s, '\\')
	if at < 0 {
		return s
	}
	out := append(make([]byte, 0, len(s)), s[:at]...)
	for ; at < len(s); at++ {
		c := s[at]
		if c == '\\' && at+1 < len(s) {
			if i := strings.IndexByte(letters, s[at+1]); i >= 0 {
				c, at = meanings[i], at+1
			}
		}
		out = append(out, c)
	}
	return string(out)
}
