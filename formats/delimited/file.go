package delimited

import (
	"context"
	"io"
	"strings"

	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// pieceBytes is the size of the sample and of a piece: about a block of typical rows.
const pieceBytes = 1 << 20

// piece is some whole records.
type piece struct {
	text      string
	firstLine int
	// terminator is the byte that lines are counted by.
	terminator string
}

func (p piece) lineAt(offset int) int {
	return p.firstLine + strings.Count(p.text[:offset], p.terminator)
}

// from returns the rest of the piece.
func (p piece) from(offset int) piece { return piece{p.text[offset:], p.lineAt(offset), p.terminator} }

// file cuts a stream into pieces. Strings that are decoded from a piece point
// into its buffer, which is therefore never reused.
type file struct {
	io.ReadCloser
	unread piece // whose last record may be incomplete
	ended  bool
}

// open reads the start of a file, past the lines that the options skip.
func open(ctx context.Context, in formats.Input, o *options) (*file, error) {
	stream, err := formats.OpenText(ctx, in, o.Settings)
	if err != nil {
		return nil, err
	}
	f := &file{ReadCloser: stream, unread: piece{firstLine: 1, terminator: "\n"}}
	if err = f.fill(); !strings.Contains(f.unread.text, "\n") && strings.Contains(f.unread.text, "\r") {
		f.unread.terminator = "\r"
	}
	for err == nil && f.unread.firstLine <= o.skipLines && (f.unread.text != "" || !f.ended) {
		if end := strings.Index(f.unread.text, f.unread.terminator); end >= 0 {
			f.unread = f.unread.from(end + 1)
		} else {
			f.unread.text = ""
			err = f.fill()
		}
	}
	if err == nil && o.skipLines > 0 {
		err = f.fill()
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	return f, nil
}

// fill adds to the unread text.
func (f *file) fill() (err error) {
	if f.ended {
		return nil
	}
	if len(f.unread.text) >= formats.MaxRecordBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than %d MiB", formats.MaxRecordBytes>>20).
			WithHint("Look for a quote that is never closed.").WithWhere("line %d", f.unread.firstLine)
	}
	buf := make([]byte, min(max(pieceBytes, 2*len(f.unread.text)), formats.MaxRecordBytes))
	f.unread.text, f.ended, err = formats.Fill(buf, f.unread.text, f.ReadCloser)
	if f.ended && len(f.unread.text) < len(buf)/2 { // the values of many small files must not each keep a whole buffer alive
		f.unread.text = strings.Clone(f.unread.text)
	}
	return err
}

// whole returns the complete records of the unread text.
func (f *file) whole(s syntax) piece {
	p := f.unread
	if !f.ended {
		p.text = p.text[:s.wholeRecords(p.text)]
	}
	return p
}

// peek returns the next piece, which is empty only at the end of the file.
func (f *file) peek(s syntax) (piece, error) {
	for {
		if p := f.whole(s); p.text != "" || f.ended {
			return p, nil
		}
		if err := f.fill(); err != nil {
			return piece{}, err
		}
	}
}

func (f *file) pass(bytes int) { f.unread = f.unread.from(bytes) }
