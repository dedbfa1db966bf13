package formats

import (
	"io"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// MaxRecordBytes bounds a record, so that an unclosed quote cannot take all memory.
const MaxRecordBytes = 64 << 20

// limits are the sizes by which input is cut up.
type limits struct {
	firstPiece, piece, record int // in bytes
	chunkLines, chunkBytes    int
	// bulkRows is the least for which a chunk's memory is reused.
	bulkRows int
}

func defaultLimits() limits {
	return limits{
		// A small COPY allocates little. A large one goes by buffers that stay in
		// the L2 cache from when they are filled until they have been cut.
		firstPiece: 4 << 10, piece: 256 << 10, record: MaxRecordBytes,
		// A chunk becomes a part, and parts are cheapest to build at this many rows.
		chunkLines: 256 << 10, chunkBytes: 48 << 20, bulkRows: column.BlockRows,
	}
}

// syntax is what differs between formats on input. Each text that it is given
// starts at a record, and atEOF says that no more follows.
type syntax interface {
	// header measures what precedes the first record, once.
	header(text string, atEOF bool) (span, error)
	// cut measures the whole records in text. An error belongs to the record after them.
	cut(text string, atEOF bool) (span, error)
	// parse adds a piece's records to p. It is called from many goroutines.
	parse(p *parser, piece piece) error
}

// span is a run of whole records. A binary record counts as one line.
type span struct {
	bytes, lines int
	incomplete   bool // the header needs more text
	last         bool // an end marker follows
	trailing     bool // and so does data that must not be there
}

// piece is the whole records of one buffer.
type piece struct {
	text      string
	firstLine int
	buffer    *[]byte
}

// Reader cuts COPY data into chunks. It is for one goroutine.
type Reader struct {
	src    io.Reader
	fields []column.Field
	opts   Options
	syntax syntax
	limits limits

	// buffers and parsers are what parsed chunks have given back. A parser
	// takes long to grow, so there are never more than were in use at once.
	buffers sync.Pool
	mu      sync.Mutex
	parsers []*parser

	buffer       *[]byte // the last
	unread       string  // the start of a record, left over from it
	bufferSize   int
	lines        int // before unread
	begun, ended bool
}

// NewReader reads records that hold the given fields, by options that are valid.
func NewReader(src io.Reader, fields []column.Field, opts Options) *Reader {
	r := &Reader{src: src, fields: fields, opts: opts, limits: defaultLimits()}
	if opts.Format == Binary {
		r.syntax = binarySyntax{columns: len(fields)}
	} else {
		r.syntax = newLineSyntax(fields, opts)
	}
	return r
}

// CutAt makes chunks end once they have some bytes, or so many values that these would take twice that.
func (r *Reader) CutAt(bytes int) {
	r.limits.chunkBytes = min(r.limits.chunkBytes, bytes)
	r.limits.chunkLines = min(r.limits.chunkLines, 1+bytes/4/max(1, len(r.fields)))
}

// Next returns the next chunk, or io.EOF once the source has been read to its
// end. Its other errors are the source's. A fault in the data is left for Parse
// to report, after any on the lines before it, and may end the chunks early.
func (r *Reader) Next() (*Chunk, error) {
	if len(r.fields) == 0 {
		return nil, sqlerr.Unsupported("COPY FROM with no columns")
	}
	c := &Chunk{reader: r}
	for !r.ended && c.lines < r.limits.chunkLines && c.bytes < r.limits.chunkBytes {
		text, atEOF, err := r.fill()
		if err != nil {
			return nil, err
		}
		records, fault := r.cut(c, text, atEOF)
		if records.last && !atEOF && fault == nil {
			// Only the source's end tells whether the client meant the data to count.
			extra, err := io.Copy(io.Discard, r.src)
			if err != nil {
				return nil, err
			}
			records.trailing = records.trailing || extra > 0 && r.opts.Format == Binary
		}
		if records.trailing {
			fault = malformed("received copy data after EOF marker")
		}
		if fault != nil {
			c.fault = atLine(fault, r.lines+1)
		}
		r.ended = atEOF || records.last || fault != nil
	}
	if len(c.pieces) == 0 && c.fault == nil {
		return nil, io.EOF
	}
	return c, nil
}

// fill reads into another buffer, after the bytes left over from the last.
func (r *Reader) fill() (text string, atEOF bool, err error) {
	r.bufferSize = min(max(4*r.bufferSize, r.limits.firstPiece), r.limits.piece)
	r.buffer = r.newBuffer(min(max(r.bufferSize, 2*len(r.unread)), r.limits.record))
	return Fill(*r.buffer, r.unread, r.src)
}

func (r *Reader) newBuffer(size int) *[]byte {
	if size == r.limits.piece {
		if buffer, ok := r.buffers.Get().(*[]byte); ok {
			return buffer
		}
	}
	return new(make([]byte, size))
}

// cut moves the whole records of text to c, and keeps the rest as unread.
func (r *Reader) cut(c *Chunk, text string, atEOF bool) (records span, fault error) {
	r.unread = text
	if !r.begun {
		header, fault := r.syntax.header(text, atEOF)
		if fault != nil {
			return span{}, fault
		}
		r.begun = !header.incomplete
		r.pass(header)
	}
	if r.begun {
		if records, fault = r.syntax.cut(r.unread, atEOF); records.bytes > 0 {
			c.pieces = append(c.pieces, piece{r.unread[:records.bytes], r.lines + 1, r.buffer})
			c.bytes, c.lines = c.bytes+records.bytes, c.lines+records.lines
			r.pass(records)
		}
	}
	if fault == nil && !records.last && len(r.unread) >= r.limits.record {
		tooLong := sqlerr.New(sqlerr.ProgramLimitExceeded, "COPY record is longer than %d MiB", r.limits.record>>20)
		if r.opts.Format == CSV {
			tooLong = tooLong.WithHint("Look for a quote that is never closed.")
		}
		fault = tooLong
	}
	return records, fault
}

func (r *Reader) pass(s span) { r.unread, r.lines = r.unread[s.bytes:], r.lines+s.lines }

func atLine(err error, line int) error { return sqlerr.From(err).WithWhere("line %d", line) }
