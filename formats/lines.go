package formats

import (
	"strings"

	"github.com/pgch/pgch/column"
)

const (
	byteOrderMark = "\uFEFF"
	endMarker     = `\.`
)

// lineSyntax reads the text and CSV formats. This file finds where their
// records end, and split.go takes the records apart.
type lineSyntax struct {
	Options
	fields []column.Field
	// lineEnd is "\n", "\r\n" or "\r": whichever ends the first record must end all.
	lineEnd string

	// mark is the quote or, in the text format, a backslash.
	mark byte
	// simpleQuote is the quote if nothing but another can escape it, and else -1.
	simpleQuote int
}

func newLineSyntax(fields []column.Field, opts Options) *lineSyntax {
	opts.Escape = opts.escape()
	s := &lineSyntax{Options: opts, fields: fields, mark: '\\', simpleQuote: -1}
	if opts.Format == CSV {
		s.mark = opts.Quote
		if opts.Escape == opts.Quote {
			s.simpleQuote = int(opts.Quote)
		}
	}
	return s
}

// terminator is the last byte of a line.
func (s *lineSyntax) terminator() string { return s.lineEnd[len(s.lineEnd)-1:] }

func (s *lineSyntax) countLines(text string) int { return strings.Count(text, s.terminator()) }

func (s *lineSyntax) header(text string, atEOF bool) (span, error) {
	rest := strings.TrimPrefix(text, byteOrderMark)
	end := s.findLineEnd(rest)
	switch after := rest[end:]; {
	case !atEOF && (after == "" || after == "\r"):
		return span{incomplete: true}, nil
	case strings.HasPrefix(after, "\r\n"):
		s.lineEnd = "\r\n"
	case strings.HasPrefix(after, "\r"):
		s.lineEnd = "\r"
	default:
		s.lineEnd = "\n"
	}
	header := span{bytes: len(text) - len(rest)}
	if s.Header == HeaderNone || s.Header == HeaderSkip && rest[:end] == endMarker {
		return header, nil
	}
	line := rest[:min(end+len(s.lineEnd), len(rest))]
	header.bytes, header.lines = header.bytes+len(line), s.countLines(line)
	return header, s.checkNames(line)
}

func (s *lineSyntax) checkNames(line string) error {
	if err := column.CheckText(line); err != nil {
		return err
	}
	var unescaped strings.Builder
	var names []token
	for name := (token{}); !name.endsRecord; names = append(names, name) {
		var err error
		if name, err = s.scanField(line, name.next, &unescaped); err != nil {
			return err
		}
	}
	if s.Header != HeaderMatch {
		return nil
	}
	if len(names) != len(s.fields) {
		return malformed("wrong number of fields in header line: got %d, expected %d", len(names), len(s.fields))
	}
	for i, name := range names {
		if name.null || name.value != s.fields[i].Name {
			return malformed(`column name mismatch in header line field %d: got "%s", expected "%s"`,
				i+1, column.Excerpt(name.value), s.fields[i].Name)
		}
	}
	return nil
}

func (s *lineSyntax) cut(text string, atEOF bool) (span, error) {
	records := span{bytes: s.findEndMarker(text)}
	switch {
	case records.bytes >= 0:
		records.last = true
	case atEOF:
		records.bytes = len(text)
	default:
		records.bytes = s.wholeRecords(text)
	}
	records.lines = s.countLines(text[:records.bytes])
	return records, nil
}

// findLineEnd returns the index of the first CR or LF that is neither quoted
// nor escaped, or len(text).
func (s *lineSyntax) findLineEnd(text string) int {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isLineEnd(c) && !quoted:
			return i
		case s.Format == Text:
			if c == '\\' {
				i++
			}
		case quoted && s.escapes(text, i):
			i++
		case c == s.Quote:
			quoted = !quoted
		}
	}
	return len(text)
}

// escapes reports whether, inside CSV quotes, byte i makes the next one literal.
func (s *lineSyntax) escapes(text string, i int) bool {
	return text[i] == s.Escape && i+1 < len(text) && (text[i+1] == s.Quote || text[i+1] == s.Escape)
}

// wholeRecords returns the length of the complete records that text starts with.
func (s *lineSyntax) wholeRecords(text string) int {
	terminator := s.terminator()[0]
	if s.Escape != s.Quote {
		// Whether a quote counts depends on all that came before it.
		whole := 0
		for at := s.findLineEnd(text); at < len(text); at += 1 + s.findLineEnd(text[at+1:]) {
			if text[at] == terminator {
				whole = at + 1
			}
		}
		return whole
	}
	// A line ends a record if it leaves an even number of quotes behind it, or in
	// the text format has an even number of backslashes just before its end.
	quote, marks := string(rune(s.Quote)), 0
	if s.Format == CSV {
		marks = strings.Count(text, quote)
	}
	for {
		at := strings.LastIndexByte(text, terminator)
		if at < 0 {
			return 0
		}
		if s.Format == CSV {
			marks -= strings.Count(text[at:], quote)
		} else {
			marks = trailingBackslashes(text[:at])
		}
		if marks%2 == 0 {
			return at + 1
		}
		text = text[:at]
	}
}

func trailingBackslashes(s string) int { return len(s) - len(strings.TrimRight(s, `\`)) }

// findEndMarker returns the index of the \. that ends the data, or -1. In CSV
// it is a line of its own; in the text format it may follow the last record.
func (s *lineSyntax) findEndMarker(text string) int {
	if !strings.Contains(text, endMarker+s.lineEnd) {
		return -1
	}
	for start := 0; start < len(text); {
		end := start + s.findLineEnd(text[start:])
		before, marked := strings.CutSuffix(text[start:end], endMarker)
		if marked && strings.HasPrefix(text[end:], s.lineEnd) &&
			(before == "" || s.Format == Text && trailingBackslashes(before)%2 == 0) {
			return start + len(before)
		}
		start = end + 1
	}
	return -1
}
