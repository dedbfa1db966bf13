package jsonrows

import (
	"io"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// flushBytes is how much a writer gathers before it writes.
const flushBytes = 256 << 10

type writer struct {
	dst      io.Writer
	fields   []column.Field
	keys     [][]byte
	encoders []column.Encoder
	inArray  bool

	rows    int
	out     []byte
	scratch []column.Vector
	flat    []*column.Vector
}

func write(dst io.Writer, fields []column.Field, s formats.Settings) (formats.FileWriter, error) {
	var inArray bool
	if err := s.Switches(map[string]*bool{arrayOfRows: &inArray}); err != nil {
		return nil, err
	}
	w := &writer{
		dst: dst, fields: fields, keys: keysOf(fields), inArray: inArray,
		scratch: make([]column.Vector, len(fields)), flat: make([]*column.Vector, len(fields)),
	}
	for _, field := range fields {
		w.encoders = append(w.encoders, newEncoder(field.Type, s.Text))
	}
	if inArray {
		w.out = []byte("[\n")
	}
	return w, nil
}

// keysOf returns what precedes each value of an object.
func keysOf(fields []column.Field) [][]byte {
	keys := make([][]byte, len(fields))
	for i, field := range fields {
		if i > 0 {
			keys[i] = []byte{','}
		}
		keys[i] = append(column.AppendJSONString(keys[i], field.Name), ':')
	}
	return keys
}

func (w *writer) Write(b *column.Batch) error {
	for i, v := range b.Cols {
		w.flat[i] = v.Flatten(&w.scratch[i])
	}
	for row := range b.Len {
		out := w.out
		if w.rows++; w.inArray && w.rows > 1 {
			out = append(out, ",\n"...)
		}
		out = append(out, '{')
		for i, v := range w.flat {
			if out = append(out, w.keys[i]...); v.IsNull(row) {
				out = append(out, "null"...)
				continue
			}
			start := len(out)
			if out = w.encoders[i](out, v, row); v.Type.Class() == column.Strings && !utf8.Valid(out[start:]) {
				return sqlerr.New(sqlerr.CharacterNotInRepertoire, "JSON cannot hold text that is not UTF-8").
					WithHint("Use toValidUTF8 or hex.").WithWhere("row %d, column %s", w.rows, w.fields[i].Name)
			}
		}
		if w.out = append(out, '}'); !w.inArray {
			w.out = append(w.out, '\n')
		}
		if len(w.out) >= flushBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) flush() error {
	_, err := w.dst.Write(w.out)
	w.out = w.out[:0]
	return err
}

func (w *writer) Close() error {
	if w.inArray {
		w.out = append(w.out, "\n]\n"...)
	}
	return w.flush()
}

// newEncoder differs from to_json's in that a tuple without names is an array, as in ClickHouse, and no value takes two lines.
func newEncoder(t *column.Type, opts column.TextOptions) column.Encoder {
	switch {
	case t.Kind == column.String:
		return func(dst []byte, v *column.Vector, row int) []byte { return column.AppendJSONString(dst, v.Str(row)) }
	case t.IsInteger():
		return column.TextEncoder(t, opts)
	case t.Kind == column.JSON:
		return func(dst []byte, v *column.Vector, row int) []byte {
			start := len(dst)
			dst = column.JSONText(v.Str(row)).AppendText(dst)
			for i, c := range dst[start:] {
				if isSpace(c) {
					dst[start+i] = ' '
				}
			}
			return dst
		}
	case t.Kind == column.Array && t.Elem.Class() != column.Strings, !t.IsContainer():
		return column.JSONEncoder(t, opts)
	}
	return containerEncoder(t, opts)
}

func containerEncoder(t *column.Type, opts column.TextOptions) column.Encoder {
	var members []column.CellEncoder
	for _, member := range t.Members() {
		members = append(members, newEncoder(member, opts).OfCells(member))
	}
	brackets, plain := "[]", column.JSONEncoder(t, opts)
	var keys [][]byte
	var text []byte
	if t.Kind == column.Map {
		key := column.TextEncoder(t.Fields[0].Type, opts).OfCells(t.Fields[0].Type)
		brackets, members[0] = "{}", func(dst []byte, cell string) []byte {
			text = key(text[:0], cell)
			return append(column.AppendJSONString(dst, text), ':')
		}
	} else if t.Kind == column.Record && t.HasFieldNames() {
		brackets, keys = "{}", keysOf(t.Fields)
	}
	return func(dst []byte, v *column.Vector, row int) []byte {
		s := v.Str(row)
		if t.Kind == column.Array && column.ShapeOf(s).Dims > 1 {
			return plain(dst, v, row)
		}
		dst = append(dst, brackets[0])
		for i, cells := 0, t.CellsOf(s); cells != ""; i++ {
			if keys != nil {
				dst = append(dst, keys[i]...)
			} else if i > 0 && (t.Kind != column.Map || i%2 == 0) {
				dst = append(dst, ',')
			}
			if cell := cells.Next(); cell == column.NullCell {
				dst = append(dst, "null"...)
			} else {
				dst = members[i%len(members)](dst, cell)
			}
		}
		return append(dst, brackets[1])
	}
}
