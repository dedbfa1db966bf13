package native

import (
	"encoding/binary"
	"io"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// writer gathers small batches into blocks, each of which repeats the names and types.
type writer struct {
	dst      io.Writer
	fields   []column.Field
	encoders []*encoder
	pending  *column.Batch
	// block is the latest, and empty until there has been one.
	block []byte
}

func write(dst io.Writer, fields []column.Field, s formats.Settings) (formats.FileWriter, error) {
	if len(fields) == 0 {
		return nil, sqlerr.Unsupported("a Native file with no columns")
	}
	w := &writer{dst: dst, fields: fields, pending: column.NewBatch(column.FieldTypes(fields))}
	for _, field := range fields {
		w.encoders = append(w.encoders, newEncoder(field.Type, s.Text))
	}
	return w, nil
}

func (w *writer) Write(b *column.Batch) error {
	if w.pending.Append(b); w.pending.Len < column.BlockRows {
		return nil
	}
	return w.flush()
}

// Close writes a block even for no rows, so that the file tells its columns.
func (w *writer) Close() error {
	if w.pending.Len == 0 && len(w.block) > 0 {
		return nil
	}
	return w.flush()
}

func (w *writer) flush() (err error) {
	w.block = binary.AppendUvarint(binary.AppendUvarint(w.block[:0], uint64(len(w.fields))), uint64(w.pending.Len))
	for i, e := range w.encoders {
		name := w.fields[i].Name
		if w.block, err = e.append(appendString(appendString(w.block, name), e.typeName), w.pending.Cols[i]); err != nil {
			return sqlerr.From(err).WithWhere("column %s", name)
		}
	}
	w.pending.Reset()
	_, err = w.dst.Write(w.block)
	return err
}

func appendString[S string | []byte](dst []byte, s S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// encoder writes the values of one type, as the nearest that ClickHouse has.
type encoder struct {
	typeName string
	nullable bool
	width    int
	format   column.Encoder // for a type that is written as its text
	members  []*encoder

	fields []*column.Vector
	text   []byte
}

func newEncoder(t *column.Type, opts column.TextOptions) *encoder {
	e := &encoder{typeName: "String", nullable: (t.Nullable || t.Kind == column.Unknown) && !t.IsContainer()}
	if t.Kind == column.Timestamp {
		t = &column.Type{Kind: column.Instant, Scale: t.Scale, Zone: "UTC"}
	}
	switch e.width = widthOf(t); {
	case t.IsContainer():
		var args []string
		for i, member := range t.Members() {
			if t.Kind == column.Map && i == 0 {
				member = member.WithNullable(false)
			}
			m := newEncoder(member, opts)
			e.members, e.fields, args = append(e.members, m), append(e.fields, &column.Vector{Type: member}), append(args, m.typeName)
			if t.Kind == column.Record && t.HasFieldNames() {
				args[i] = "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(t.Fields[i].Name) + "` " + args[i]
			}
		}
		family, _, _ := strings.Cut(t.WithNullable(false).String(), "(")
		if t.Kind == column.Array {
			family = "Array"
		}
		e.typeName = family + "(" + strings.Join(args, ", ") + ")"
	case e.width > 0:
		e.typeName = strings.ReplaceAll(t.WithNullable(false).String(), `\`, `\\`)
	case t.Kind != column.String && t.Kind != column.Bytea && t.Kind != column.State:
		e.format = column.TextEncoder(t, opts)
	}
	if e.nullable {
		e.typeName = "Nullable(" + e.typeName + ")"
	}
	return e
}

// append writes a Flat vector.
func (e *encoder) append(dst []byte, v *column.Vector) ([]byte, error) {
	if e.nullable {
		start := len(dst)
		dst = append(dst, make([]byte, v.Len)...)
		for row, null := range v.Nulls {
			if null {
				dst[start+row] = 1
			}
		}
	} else if v.HasNulls() {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the Native format has no NULL of type %s", column.Excerpt(e.typeName)).
			WithHint("Replace it with coalesce, or use Parquet.")
	}
	switch {
	case v.Type.IsContainer():
		return e.appendContainers(dst, v)
	case e.width > 0:
		return appendFixed(dst, v, e.width), nil
	}
	for row := range v.Len {
		switch {
		case v.IsNull(row):
			dst = append(dst, 0)
		case e.format == nil:
			dst = appendString(dst, v.Strings[row])
		default:
			e.text = e.format(e.text[:0], v, row)
			dst = appendString(dst, e.text)
		}
	}
	return dst, nil
}

func (e *encoder) appendContainers(dst []byte, v *column.Vector) (_ []byte, err error) {
	for _, field := range e.fields {
		field.MakeZeros(field.Type, 0)
	}
	for _, s := range v.Strings[:v.Len] {
		switch cells := v.Type.CellsOf(s); v.Type.Kind {
		case column.Array:
			if shape := column.ShapeOf(s); s != "" && shape != column.ListShape(shape.Count()) && v.Type.Flavor == 0 {
				return nil, sqlerr.Unsupported("an array of several dimensions, or not counted from 1, in the Native format").
					WithHint("Cast it to Array(Array(T)) or to text.")
			}
			e.fields[0].PushCells(cells)
		default:
			for more := cells != "" || v.Type.Kind == column.Record; more; more = cells != "" {
				for _, field := range e.fields {
					field.PushCell(cells.Next())
				}
			}
		}
		if v.Type.Kind != column.Record {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(e.fields[0].Len))
		}
	}
	for i, member := range e.members {
		if dst, err = member.append(dst, e.fields[i]); err != nil {
			return nil, err
		}
	}
	return dst, nil
}
