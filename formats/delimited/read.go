package delimited

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// blockCells are split and then decoded while their text is still in cache.
const blockCells = 8000

// reader is a file's formats.Pieces. All but file is immutable.
type reader struct {
	*file
	*options
	syntax syntax
	// names has an entry for each field of a row.
	names   []string
	sources []source
	// joined is the requested columns, if tuples among them must be made from several sources.
	joined []column.Field
	gaps   []formats.Gap
	// keepsBlanks is for files in which a row of values can look empty.
	keepsBlanks bool
}

// source is where in a row a requested column is, and how it is written.
type source struct {
	column.Field
	place    int // -1 if the file lacks it
	notation notation
}

func (f format) read(ctx context.Context, in formats.Input, request formats.Request) (formats.Pieces, error) {
	o, err := f.options(request)
	if err != nil {
		return nil, err
	}
	file, err := open(ctx, in, o)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, options: o}
	if err := r.prepare(request); err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) prepare(request formats.Request) error {
	l, err := r.survey(r.file, request.Fields, request.Inferred || request.Examined)
	if err != nil {
		return err
	}
	fields, spread := request.Fields, l.spreadsTuples(request.Fields)
	if spread {
		fields = spreadFields(fields...)
	}
	var places []int
	if l.names != nil && r.useHeader {
		r.names = l.columnNames()
		places = Match(fields, r.names)
		if err := r.checkHeader(fields, places, request.Defaulted); err != nil {
			return sqlerr.From(err).WithWhere("line %d", l.headerLine)
		}
	} else {
		for place, field := range fields {
			places, r.names = append(places, place), append(r.names, field.Name)
		}
	}
	notations := l.notations(len(r.names))
	for _, col := range request.Columns {
		end := col + 1
		if spread {
			r.joined = append(r.joined, request.Fields[col])
			col, end = len(spreadFields(request.Fields[:col]...)), len(spreadFields(request.Fields[:end]...))
		}
		r.gaps = append(r.gaps, formats.Gap{All: end == col+1 && places[col] < 0})
		for ; col < end; col++ {
			s := source{Field: fields[col], place: places[col]}
			if s.place >= 0 {
				s.notation = notations[s.place]
			}
			r.sources = append(r.sources, s)
		}
	}
	r.syntax = l.syntax
	allText := !slices.ContainsFunc(request.Fields, func(f column.Field) bool { return !f.Type.IsText() })
	r.keepsBlanks = !r.skipEmpty || len(r.names) == 1 || r.escaped && allText
	return nil
}

// checkHeader lets a column be absent only if it can be NULL or has a default, and none of the file's could be a misspelling of it.
func (r *reader) checkHeader(fields []column.Field, places []int, defaulted []string) error {
	var unknown []string
	for place, name := range r.names {
		if !slices.Contains(places, place) {
			unknown = append(unknown, name)
		}
	}
	for i, field := range fields {
		if places[i] < 0 && (unknown != nil || !field.Type.Nullable && !r.NullAsDefault && !slices.Contains(defaulted, field.Name)) {
			return sqlerr.New(sqlerr.UndefinedColumn, "the header has no column %q", field.Name).
				WithDetail("It has %s.", column.Excerpt(strings.Join(r.names, ", "))).
				WithHint("To take columns by position, turn off %s.", formats.Remedy(useHeaderSetting, "--by-position"))
		}
	}
	if unknown != nil {
		return r.CheckUnknown(unknown[0])
	}
	return nil
}

func (r *reader) Next() (column.SegmentOpener, error) {
	p, err := r.peek(r.syntax)
	if err != nil {
		return column.SegmentOpener{}, err
	}
	if p.text == "" {
		return column.SegmentOpener{}, io.EOF
	}
	r.pass(len(p.text))
	// Lines overcount rows when they are blank, or values hold line ends.
	rows := min(r.unread.firstLine-p.firstLine, len(p.text)/max(1, len(r.names))) + 1
	return column.SegmentOpener{Rows: rows, Open: func() (column.Segment, error) {
		batch, err := r.parse(p, rows)
		if err != nil {
			return nil, err
		}
		segment, err := batch.Opener().Open()
		return formats.Sparse{Segment: segment, Gaps: r.gaps}, err
	}}, nil
}

// block is some rows of a piece, split into cells.
type block struct {
	piece
	width  int
	cells  []cell // row by row
	starts []int
	// valid says that the piece is good text, so that values need no check of their own.
	valid bool
}

// parse decodes a piece. Of several faults it reports the one on the first line.
func (r *reader) parse(p piece, rows int) (*column.Batch, error) {
	b := &block{piece: p, width: len(r.names), valid: column.BadTextIndex(p.text) < 0}
	batch, decoders := new(column.Batch), make([]*decoder, len(r.sources))
	for i, s := range r.sources {
		batch.Cols, decoders[i] = append(batch.Cols, column.NewVector(s.Type, rows)), r.newDecoder(s)
	}
	var scratch values
	for pos := 0; pos < len(p.text); batch.Len += len(b.starts) {
		var fault error
		pos, fault = r.split(b, pos)
		for i, d := range decoders {
			if row, err := d.decode(batch.Cols[i], b, &scratch); err != nil {
				fault = atValue(err, b.lineAt(b.starts[row]), d.Name, r.valueHint(d.Name, b.lineAt(b.starts[row])))
				b.starts = b.starts[:row]
			}
		}
		if fault != nil {
			return nil, fault
		}
	}
	if r.joined != nil {
		batch.Cols, _ = joinVectors(r.joined, batch.Cols)
	}
	return batch, nil
}

func (r *reader) valueHint(name string, line int) string {
	if line == 1 {
		return "If this line is a header with other names than the columns', use a format WithNames and turn off " + formats.Remedy(useHeaderSetting, "--header --by-position") + "."
	}
	return "Correct the value, or make it NULL with " + formats.Remedy(r.setting(nullSetting), "--null") + ". If the type was inferred, " + typeHint(name) + "."
}

// split fills b with rows from pos on, up to any fault, and returns where it stopped.
func (r *reader) split(b *block, pos int) (next int, err error) {
	b.cells, b.starts = b.cells[:0], b.starts[:0]
	for ; pos < len(b.text) && len(b.cells) < blockCells; pos = next {
		first := len(b.cells)
		if b.cells, next, err = r.syntax.split(b.cells, b.text, pos); err != nil {
			return next, sqlerr.From(err).WithWhere("line %d", b.lineAt(pos))
		}
		row := b.cells[first:]
		if c := row[0]; (c.empty() || b.text[c.start] == ' ') && isBlank(row, b.text) && (!r.keepsBlanks || len(row) < b.width) {
			if b.cells = b.cells[:first]; len(row) >= b.width && r.Blank != nil {
				r.Blank.Add(1) // it could have been a row of NULLs
			}
			continue
		}
		if len(row) != b.width {
			if len(row) < b.width || !isBlank(row[b.width:], b.text) {
				return next, r.wrongWidth(len(row)).WithWhere(`line %d: "%s"`, b.lineAt(pos), column.Excerpt(strings.TrimSpace(b.text[pos:next])))
			}
			b.cells = b.cells[:first+b.width]
		}
		b.starts = append(b.starts, pos)
	}
	return pos, nil
}

func (r *reader) wrongWidth(fields int) *sqlerr.Error {
	if fields > len(r.names) {
		err := malformed("the row has %d fields, not %d", fields, len(r.names))
		if r.escaped {
			return err.WithHint(`Write a tab within a value as \t.`)
		}
		return err.WithHint("Put quotes around values that hold %q, or name another separator with %s.", r.syntax.delimiter, formats.Remedy(delimiterSetting, "--delimiter"))
	}
	return malformed("missing data for column %q: the row has %d of %d fields", r.names[fields], fields, len(r.names)).
		WithHint("The file may have been cut short. Remove lines that are not rows, or pass over those at the top with %s.", formats.Remedy(r.setting(skipLinesSetting), "--skip-lines"))
}
