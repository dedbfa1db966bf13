package jsonrows

import (
	"io"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// A small file allocates little. A large one goes by pieces that stay in the L2 cache while they are decoded.
	firstPiece, fullPiece = 16 << 10, 1 << 20
	// maxPieceValues bounds a piece of short rows for a wide structure, which has a value for each key that they lack.
	maxPieceValues = 1 << 20

	spaces = " \t\r\n"
)

// piece is some whole rows, unless the file is damaged.
type piece struct {
	text      string
	firstLine int
	// unclosed says that the file's array should have ended with the piece, and did not.
	unclosed bool
}

// scan calls row with the scanner at each object, until the first failure, which it leaves in s.
func (p piece) scan(s *scanner, row func()) {
	*s = scanner{text: p.text}
	if bad := column.BadTextIndex(p.text); bad >= 0 {
		s.at = bad
		s.fail(formats.CheckText(p.text[bad:]))
	}
	for s.nextRow() {
		row()
	}
	if p.unclosed {
		s.expected("the ] that ends the file")
	}
}

func (p piece) lineAt(at int) int { return p.firstLine + strings.Count(p.text[:at], "\n") }

// cutter cuts a stream between objects.
type cutter struct {
	src io.Reader
	// maxObjects is about the most in a piece.
	maxObjects int

	rest                    string // read and not yet cut
	size                    int    // to read next
	lines                   int
	begun, inArray, drained bool
}

// next returns io.EOF after the last piece.
func (c *cutter) next() (piece, error) {
	for {
		if !c.begun {
			c.begin()
		}
		if end := c.boundary(); end > 0 {
			return c.take(end), nil
		}
		switch {
		case c.drained && c.rest == "" && !c.inArray:
			return piece{}, io.EOF
		case c.drained:
			return c.last(), nil
		case len(c.rest) > formats.MaxRecordBytes:
			return piece{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than %d bytes", formats.MaxRecordBytes).
				WithHint("A quote or a bracket may not be closed.").WithWhere("line %d", c.lines+1)
		}
		if err := c.fill(); err != nil {
			return piece{}, err
		}
	}
}

func (c *cutter) fill() (err error) {
	c.size = min(max(4*c.size, firstPiece), fullPiece)
	c.rest, c.drained, err = formats.Fill(make([]byte, len(c.rest)+max(c.size, len(c.rest))), c.rest, c.src)
	return err
}

// begin passes what precedes the first object, once something else has been read.
func (c *cutter) begin() {
	text := strings.TrimLeft(c.rest, spaces)
	c.begun = text != ""
	text, c.inArray = strings.CutPrefix(text, "[")
	c.take(len(c.rest) - len(text))
}

func (c *cutter) take(n int) piece {
	p := piece{text: c.rest[:n], firstLine: c.lines + 1}
	c.rest, c.lines = c.rest[n:], c.lines+strings.Count(p.text, "\n")
	return p
}

func (c *cutter) last() piece {
	p := c.take(len(c.rest))
	if c.inArray {
		text, closed := strings.CutSuffix(strings.TrimRight(p.text, spaces+";"), "]")
		p.text, p.unclosed, c.inArray = text, !closed, false
	}
	return p
}

// boundary returns a place in c.rest at which an object ends, or 0.
func (c *cutter) boundary() int {
	window := len(c.rest)
	for strings.Count(c.rest[:window], "{") > c.maxObjects {
		window /= 2
	}
	for {
		end := 0
		if !c.inArray {
			end = betweenLines(c.rest[:window])
		}
		if end == 0 {
			end = lastObjectEnd(c.rest[:window])
		}
		if end > 0 || window == len(c.rest) {
			return end
		}
		window = min(2*window+1, len(c.rest))
	}
}

// betweenLines finds the last } that ends a line before one that starts with {. No string
// holds a newline, and inside a value a comma would part the two, so a row ends there.
func betweenLines(text string) int {
	for {
		at := strings.LastIndexByte(text, '\n')
		if at < 0 {
			return 0
		}
		opens := strings.HasPrefix(text[at+1:], "{")
		if text = strings.TrimRight(text[:at], spaces); opens && strings.HasSuffix(text, "}") {
			return len(text)
		}
	}
}

// lastObjectEnd follows strings and braces from the start of text to the end of its last whole row.
func lastObjectEnd(text string) (end int) {
	for at, depth := 0, 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{':
			depth++
		case '}':
			if depth = max(depth-1, 0); depth == 0 {
				end = at + 1
			}
		}
	}
	return end
}
