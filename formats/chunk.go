package formats

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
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
	reader *Reader

	pieces       []piece
	bytes, lines int
	fault        error // found by the Reader just after the pieces
	parser       *parser
}

// Values returns about how many the chunk has.
func (c *Chunk) Values() int { return min(c.lines*len(c.reader.fields), c.bytes) }

// Parse returns the records, which are valid until Release. Of several faults it
// reports the first, with its line. Chunks may be parsed in parallel, each once.
func (c *Chunk) Parse() (*column.Batch, error) {
	r := c.reader
	// Lines overcount rows when values hold newlines, or the data is nonsense.
	rows := min(c.lines, c.bytes/len(r.fields), 2*defaultLimits().chunkLines) + 1
	p := r.parserFor(rows)
	for _, piece := range c.pieces {
		if err := r.syntax.parse(p, piece); err != nil {
			return nil, err
		}
		if p.builders != nil && len(*piece.buffer) == r.limits.piece {
			r.buffers.Put(piece.buffer)
		}
	}
	if c.fault != nil {
		return nil, c.fault
	}
	if p.builders == nil {
		return p.batch, nil
	}
	c.pieces, c.parser = nil, p
	return p.built(), nil
}

// Release gives the memory of the parsed records to a later chunk.
func (c *Chunk) Release() {
	if r := c.reader; c.parser != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.parsers, c.parser = append(r.parsers, c.parser), nil
	}
}

func (r *Reader) releasedParser() (p *parser) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.parsers) - 1; last >= 0 {
		p, r.parsers = r.parsers[last], r.parsers[:last]
	}
	return p
}

// parser decodes records into a batch, a block at a time. A syntax splits the
// records into the block's fields, and the parser runs each column's decoder.
type parser struct {
	columns  []column.Field
	decoders []column.Decoder
	binary   bool
	nullHint string
	batch    *column.Batch
	room     int // for rows in the batch
	// builders, in a bulk load, take each block's strings out of the batch, so that
	// the input can be reused. A column of another class has none.
	builders []*order.Builder

	// Field col of a row is at index col*capacity + row of fields and nulls.
	capacity  int
	fields    []string
	nulls     []bool
	hasNulls  []bool // by column
	starts    []int  // where each row starts in its piece
	marks     marks
	unescaped strings.Builder // holds the fields that are not a plain substring of the input
}

func (r *Reader) parserFor(rows int) *parser {
	if rows < r.limits.bulkRows {
		return r.newParser(rows)
	}
	p := r.releasedParser()
	if p == nil {
		p = r.newParser(blockRows)
		p.builders = make([]*order.Builder, len(r.fields))
		for col, field := range r.fields {
			if field.Type.Class() == column.Strings {
				p.builders[col] = order.NewBuilder(field.Type)
			}
		}
	}
	grows := p.room < rows
	if p.batch.Reset(); grows {
		p.room = rows + rows/16 // the next may be a little longer
	}
	for col, builder := range p.builders {
		if builder != nil {
			builder.Reset(rows)
		} else if grows {
			p.batch.Cols[col] = column.NewVector(r.fields[col].Type, p.room)
		}
	}
	return p
}

func (r *Reader) newParser(rows int) *parser {
	columns := len(r.fields)
	capacity := min(rows, blockRows, blockFields/columns+1)
	p := &parser{
		columns: r.fields, binary: r.opts.Format == Binary, batch: new(column.Batch), room: rows, capacity: capacity,
		fields: make([]string, columns*capacity), nulls: make([]bool, columns*capacity),
		hasNulls: make([]bool, columns), starts: make([]int, capacity),
	}
	if r.opts.Format == CSV && r.opts.Null == "" {
		p.nullHint = "An empty CSV field is NULL. Make the column nullable or, to read empty text, name it in FORCE_NOT_NULL."
	}
	for _, field := range r.fields {
		p.batch.Cols = append(p.batch.Cols, column.NewVector(field.Type, rows))
		if p.binary {
			p.decoders = append(p.decoders, column.BinaryDecoder(field.Type))
		} else {
			p.decoders = append(p.decoders, column.TextDecoder(field.Type, r.opts.Text))
		}
	}
	return p
}

// built returns the batch with the builders' vectors in their places.
func (p *parser) built() *column.Batch {
	b := &column.Batch{Cols: slices.Clone(p.batch.Cols), Len: p.batch.Len}
	for col, builder := range p.builders {
		if builder != nil {
			b.Cols[col] = builder.Vector()
		}
	}
	return b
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
		if first.col >= 0 && first.row == end.row { // a value of a row that lacks some is seldom the cause
			first.err = sqlerr.From(first.err).WithHint(strictHint)
		}
		return p.locate(first, lineOf(first.row))
	}
	for col := range p.columns {
		_, nulls := p.column(col, end.row)
		clear(nulls)
	}
	for col, builder := range p.builders {
		if v := p.batch.Cols[col]; builder != nil {
			builder.Add(v)
			v.MakeZeros(v.Type, 0)
		}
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
