package native

import (
	"context"
	"io"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// maxColumns bounds what a block's header can make a reader hold.
const maxColumns = 1 << 14

// blocks reads a file a block at a time.
type blocks struct {
	io.Closer
	cutter
	parse typeParser
	// columns are those of the latest block.
	columns []header
	rows    int // so far
}

type header struct {
	name, typeName string
	*layout
}

func openBlocks(ctx context.Context, in formats.Input, s formats.Settings) (*blocks, error) {
	src, err := in.Stream(ctx)
	return &blocks{Closer: src, cutter: cutter{src: src}, parse: s.ParseType}, err
}

// next returns a part for each of b.columns, or io.EOF.
func (b *blocks) next() ([]*part, error) {
	if b.blockBytes = 0; !b.fill(1) {
		b.fail(io.EOF)
		return nil, b.err
	}
	columns, rows := b.varint(), b.varint()
	if columns == 0 || columns > maxColumns || rows > maxBlockBytes {
		b.fail(damaged("a block claims %d columns and %d rows", columns, rows))
	}
	if b.err != nil {
		return nil, sqlerr.From(b.err).WithWhere("block at row %d", b.rows+1)
	}
	b.columns = slices.Grow(b.columns[:min(len(b.columns), int(columns))], int(columns))[:columns]
	parts := make([]*part, columns)
	for i := range parts {
		h := &b.columns[i]
		h.name = b.name()
		if typeName := b.name(); b.err == nil && (h.layout == nil || typeName != h.typeName) {
			h.typeName = typeName
			b.fail(column.CheckText(h.name + " " + typeName))
			if b.err == nil {
				h.layout, b.err = b.parse.layout(typeName, 0)
			}
		}
		if b.err == nil {
			parts[i] = b.column(h.layout, rows)
		}
		if b.err != nil {
			return nil, sqlerr.From(b.err).WithWhere("block at row %d, column %s", b.rows+1, column.Excerpt(h.name))
		}
	}
	b.rows += int(rows)
	return parts, nil
}

func infer(ctx context.Context, in formats.Input, s formats.Settings) ([]column.Field, error) {
	b, err := openBlocks(ctx, in, s)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	if _, err := b.next(); err == io.EOF {
		return nil, sqlerr.New(sqlerr.BadCopyFileFormat, "cannot tell the columns of an empty file").WithHint("Give the structure.")
	} else if err != nil {
		return nil, err
	}
	fields := make([]column.Field, len(b.columns))
	for i, h := range b.columns {
		if h.unsupported != nil {
			return nil, sqlerr.From(h.unsupported).WithWhere("column %s", h.name)
		}
		fields[i] = column.Field{Name: h.name, Type: h.shownType()}
	}
	return fields, nil
}

// pieces makes a piece of each block.
type pieces struct {
	*blocks
	request formats.Request
	// sources has, for each of the request's fields, its place among the names or -1.
	names   []string
	sources []int
}

func read(ctx context.Context, in formats.Input, r formats.Request) (_ formats.Pieces, err error) {
	if r.Settings, err = r.Resolve(); err != nil {
		return nil, err
	}
	b, err := openBlocks(ctx, in, r.Settings)
	if err != nil {
		return nil, err
	}
	return &pieces{blocks: b, request: r}, nil
}

func (p *pieces) Next() (column.SegmentOpener, error) {
	before := p.rows
	parts, err := p.next()
	if err == nil && !slices.EqualFunc(p.columns, p.names, func(h header, name string) bool { return h.name == name }) {
		err = p.match()
	}
	if err != nil {
		return column.SegmentOpener{}, err
	}
	s := &segment{pieces: p, before: before, rows: p.rows - before, parts: make([]*part, len(p.request.Columns))}
	sparse := formats.Sparse{Segment: s, Gaps: make([]formats.Gap, len(s.parts))}
	for i, field := range p.request.Columns {
		if source := p.sources[field]; source >= 0 {
			s.parts[i] = parts[source]
		} else {
			sparse.Gaps[i].All = true
		}
	}
	return column.SegmentOpener{Rows: s.rows, Open: func() (column.Segment, error) { return sparse, nil }}, nil
}

// match finds the fields among the latest block's columns.
func (p *pieces) match() error {
	fields := p.request.Fields
	p.names, p.sources = nil, slices.Repeat([]int{-1}, len(fields))
	for i, h := range p.columns {
		p.names = append(p.names, h.name)
		switch field := formats.FieldNamed(fields, h.name); {
		case field < 0:
			if err := p.request.CheckUnknown(h.name); err != nil {
				return err
			}
		case p.sources[field] < 0 || fields[field].Name == h.name:
			p.sources[field] = i
		}
	}
	if len(fields) > 0 && slices.Max(p.sources) < 0 {
		return sqlerr.New(sqlerr.UndefinedColumn, "the file has none of the structure's columns").
			WithDetail("Columns are matched by name, and the file's first is %q.", column.Excerpt(p.names[0]))
	}
	return nil
}

// segment is one of the file's blocks, which may be many of a scan's.
type segment struct {
	pieces       *pieces
	before, rows int
	parts        []*part // nil for a column that the file lacks
}

func (s *segment) Blocks() int                        { return (s.rows + column.BlockRows - 1) / column.BlockRows }
func (s *segment) Rows(block int) int                 { return min(column.BlockRows, s.rows-block*column.BlockRows) }
func (s *segment) Bounds(int) (*column.Bounds, error) { return nil, nil }

func (s *segment) Column(col int) (column.BlockReader, error) {
	request := &s.pieces.request
	r := &columnReader{segment: s, field: request.Fields[request.Columns[col]]}
	if p := s.parts[col]; p != nil {
		if p.unsupported != nil {
			return nil, sqlerr.From(p.unsupported).WithWhere("column %s", r.field.Name)
		}
		r.decoder = s.pieces.newDecoder(p, r.field.Type)
	}
	return r, nil
}

type columnReader struct {
	*segment
	field   column.Field
	decoder *decoder
}

func (r *columnReader) Close() {}

func (r *columnReader) Read(dst *column.Vector, block int) error {
	if r.decoder == nil {
		dst.MakeConst(column.DefaultValue(r.field.Type), 0, r.Rows(block))
		return nil
	}
	lo := block * column.BlockRows
	hi := lo + r.Rows(block)
	err := r.decoder.decode(dst, lo, hi)
	if err == nil {
		return nil
	}
	// Decoding does not track rows, so the one at fault is sought now.
	for ; lo < hi-1; lo++ {
		if first := r.decoder.decode(dst, lo, lo+1); first != nil {
			err = first
			break
		}
	}
	return sqlerr.From(err).WithWhere("row %d, column %s", r.before+lo+1, r.field.Name)
}
