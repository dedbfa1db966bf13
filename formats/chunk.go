package formats

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// blockRows records are split and then decoded while their text is still in
	// cache. A power of two would put a row's fields all in one cache set.
	blockRows = 1000
	// blockFields keeps the block of a very wide table in cache too.
	blockFields = 32 << 10
)

// Chunk is some consecutive records, not yet parsed.
type Chunk struct {
	fields []column.Field
	opts   Options
	syntax syntax

	pieces       []piece
	bytes, lines int
	fault        error // found by the Reader just after the pieces
}

// Parse returns the records as Flat vectors that the caller owns. Of several
// faults it reports the first, with its line. Chunks may be parsed in parallel.
func (c *Chunk) Parse() (*column.Batch, error) {
	p := newParser(c)
	for _, piece := range c.pieces {
		if err := c.syntax.parse(p, piece); err != nil {
			return nil, err
		}
	}
	if c.fault != nil {
		return nil, c.fault
	}
	return p.batch, nil
}

// parser decodes records into a batch, a block at a time. A syntax splits the
// records into the block's fields, and the parser runs each column's decoder.
type parser struct {
	columns  []column.Field
	decoders []column.Decoder
	binary   bool
	nullHint string
	batch    *column.Batch

	// Field col of a row is at index col*capacity + row of fields and nulls.
	capacity  int
	fields    []string
	nulls     []bool
	hasNulls  []bool          // by column
	starts    []int           // where each row starts in its piece
	unescaped strings.Builder // holds the fields that are not a plain substring of the input
}

func newParser(c *Chunk) *parser {
	columns := len(c.fields)
	// Lines overcount rows when values hold newlines, or the data is nonsense.
	rows := min(c.lines, c.bytes/columns, 2*defaultLimits().chunkLines) + 1
	capacity := min(rows, blockRows, blockFields/columns+1)
	p := &parser{
		columns: c.fields, binary: c.opts.Format == Binary, batch: new(column.Batch), capacity: capacity,
		fields: make([]string, columns*capacity), nulls: make([]bool, columns*capacity),
		hasNulls: make([]bool, columns), starts: make([]int, capacity),
	}
	if c.opts.Format == CSV && c.opts.Null == "" {
		p.nullHint = "An empty CSV field is NULL. Make the column nullable or, to read empty text, name it in FORCE_NOT_NULL."
	}
	for _, field := range c.fields {
		p.batch.Cols = append(p.batch.Cols, column.NewVector(field.Type, rows))
		if p.binary {
			p.decoders = append(p.decoders, column.BinaryDecoder(field.Type))
		} else {
			p.decoders = append(p.decoders, column.TextDecoder(field.Type, c.opts.Text))
		}
	}
	return p
}

func (p *parser) setNull(row, col int) { p.nulls[col*p.capacity+row], p.hasNulls[col] = true, true }

// fault is an error in a row of the block.
type fault struct {
	err error
	row int
	// split is how many fields of the row are in the block, though it is broken.
	split int
	col   int // -1 if the fault is not in one value
}

// decode empties the block into the batch. The block ends at end.row, where the
// syntax may have met an error. Of all the faults it returns the one that
// PostgreSQL, going a row at a time, would meet first.
func (p *parser) decode(end fault, lineOf func(row int) int) error {
	first := end
	first.col = -1
	for col, decoder := range p.decoders {
		rows := first.row
		if col < first.split {
			rows++
		}
		fields, nulls := p.column(col, rows)
		if bad, err := column.DecodeNullable(decoder, p.batch.Cols[col], fields, nulls); err != nil {
			first = fault{err: err, row: bad, col: col}
		}
	}
	for col, field := range p.columns {
		_, nulls := p.column(col, first.row)
		if !field.Type.Nullable && len(nulls) > 0 {
			if row := slices.Index(nulls, true); row >= 0 {
				err := sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", field.Name).
					WithHint("%s", p.nullHint).About(sqlerr.Subject{Column: field.Name})
				first = fault{err: err, row: row, col: col}
			}
		}
	}
	if first.err != nil {
		return p.locate(first, lineOf(first.row))
	}
	for col := range p.columns {
		_, nulls := p.column(col, end.row)
		clear(nulls)
	}
	clear(p.hasNulls)
	p.unescaped.Reset()
	p.batch.Len += end.row
	return nil
}

// column returns a column's first rows in the block, with no mask if it needs none.
func (p *parser) column(col, rows int) (fields []string, nulls []bool) {
	at := col * p.capacity
	if p.hasNulls[col] {
		nulls = p.nulls[at : at+rows]
	}
	return p.fields[at : at+rows], nulls
}

func (p *parser) locate(f fault, line int) error {
	if f.col < 0 {
		return atLine(f.err, line)
	}
	err, name, at := sqlerr.From(f.err), p.columns[f.col].Name, f.col*p.capacity+f.row
	if p.binary || p.nulls[at] {
		return err.WithWhere("line %d, column %s", line, name)
	}
	return err.WithWhere(`line %d, column %s: "%s"`, line, name, column.Excerpt(p.fields[at]))
}
