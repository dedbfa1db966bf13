// Package formatstest reads and writes files in memory, for the tests of formats.
package formatstest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// Stream is an Input that can be read once, from start to end.
type Stream struct{ io.Reader }

// File returns an Input that holds data.
func File[S string | []byte](data S) Stream { return Stream{strings.NewReader(string(data))} }

func (Stream) Name() string                                    { return "test" }
func (s Stream) Stream(context.Context) (io.ReadCloser, error) { return io.NopCloser(s), nil }
func (Stream) Random(context.Context) (formats.RandomReader, error) {
	return nil, errors.ErrUnsupported
}

// Null stands for a NULL among texts.
const Null = "NULL"

// textsOf returns the text of each row.
func textsOf(v *column.Vector) []string {
	encode, texts := column.TextEncoder(v.Type, column.TextOptions{}), make([]string, v.Len)
	for row := range texts {
		if texts[row] = Null; !v.IsNull(row) {
			texts[row] = string(encode(nil, v, row))
		}
	}
	return texts
}

// Parse is the inverse of textsOf.
func Parse(t *column.Type, texts ...string) (*column.Vector, error) {
	v, nulls := column.NewVector(t, 0), make([]bool, len(texts))
	for i, text := range texts {
		nulls[i] = text == Null
	}
	_, err := column.DecodeNullable(column.TextDecoder(t, column.TextOptions{}), v, texts, nulls)
	return v, err
}

// Show returns the rows with semicolons between them, and bars between their values.
func Show(b *column.Batch) string {
	rows := make([][]string, b.Len)
	for _, v := range b.Cols {
		for row, text := range textsOf(v) {
			rows[row] = append(rows[row], text)
		}
	}
	lines := make([]string, b.Len)
	for row := range rows {
		lines[row] = strings.Join(rows[row], "|")
	}
	return strings.Join(lines, "; ")
}

// Outcome is Show, or else the error's SQLSTATE and place.
func Outcome(b *column.Batch, err error) string {
	if err != nil {
		return strings.TrimSpace(fmt.Sprint(sqlerr.From(err).Code, " ", sqlerr.From(err).Where))
	}
	return Show(b)
}

// Describe returns the fields as a structure.
func Describe(fields []column.Field) string {
	var columns []string
	for _, field := range fields {
		columns = append(columns, field.Name+" "+field.Type.String())
	}
	return strings.Join(columns, ", ")
}

// Settings takes settings written as name=value. Its casts go through text.
func Settings(given ...string) formats.Settings {
	return formats.Settings{
		Lookup: func(name string) (string, bool) {
			for _, setting := range given {
				if value, ok := strings.CutPrefix(setting, name+"="); ok {
					return value, true
				}
			}
			return "", false
		},
		Cast: func(v *column.Vector, to *column.Type) (*column.Vector, error) { return Parse(to, textsOf(v)...) },
	}
}

// Read returns all the rows of a file. If the request's Columns are nil, it asks for all.
func Read(f *formats.FileFormat, in formats.Input, r formats.Request) (*column.Batch, error) {
	if r.Columns == nil {
		for i := range r.Fields {
			r.Columns = append(r.Columns, i)
		}
	}
	all := new(column.Batch)
	for _, col := range r.Columns {
		all.Cols = append(all.Cols, column.NewVector(r.Fields[col].Type, 0))
	}
	pieces, err := f.Read(context.Background(), in, r)
	if err != nil {
		return nil, err
	}
	defer pieces.Close()
	for {
		piece, err := pieces.Next()
		if err == io.EOF {
			return all, nil
		} else if err == nil {
			err = appendPiece(all, piece)
		}
		if err != nil {
			return nil, err
		}
	}
}

func appendPiece(all *column.Batch, piece column.SegmentOpener) error {
	segment, err := piece.Open()
	if err != nil {
		return err
	}
	for col, dst := range all.Cols {
		reader, err := segment.Column(col)
		if err != nil {
			return err
		}
		defer reader.Close()
		var v column.Vector
		for block := range segment.Blocks() {
			if err := reader.Read(&v, block); err != nil {
				return err
			}
			if !v.Type.Same(dst.Type) || v.Len != segment.Rows(block) || v.HasNulls() && !dst.Type.Nullable {
				panic(fmt.Sprintf("got %d rows of %s, with NULLs: %t; want %d of %s", v.Len, v.Type, v.HasNulls(), segment.Rows(block), dst.Type))
			}
			dst.Append(&v)
		}
	}
	for block := range segment.Blocks() {
		all.Len += segment.Rows(block)
	}
	return nil
}

// Write returns a file that holds the batches.
func Write(f *formats.FileFormat, fields []column.Field, s formats.Settings, batches ...*column.Batch) ([]byte, error) {
	var out bytes.Buffer
	w, err := f.Write(&out, fields, s)
	for i := 0; err == nil && i < len(batches); i++ {
		err = w.Write(batches[i])
	}
	if err == nil {
		err = w.Close()
	}
	return out.Bytes(), err
}

// Declared marks a container as one of ClickHouse's.
func Declared(t *column.Type) *column.Type {
	t.Declared = true
	return t
}

// EveryType returns a column of each kind of type, with values from its edges.
func EveryType(t testing.TB) ([]column.Field, *column.Batch) {
	text, number := column.TypeString, column.TypeInt32.WithNullable(true)
	enum := &column.Type{Kind: column.Enum, Narrow: true, Labels: []column.EnumLabel{{Name: "a,b", Value: -1}, {Name: `it's\`, Value: 4}}}
	var fields []column.Field
	b := &column.Batch{Len: 3}
	add := func(typ *column.Type, texts ...string) {
		if len(texts) < b.Len {
			typ, texts = typ.WithNullable(true), append(texts, Null)
		}
		v, err := Parse(typ, texts...)
		if err != nil {
			t.Fatal(typ, err)
		}
		fields, b.Cols = append(fields, column.Field{Name: fmt.Sprint("c", len(fields)), Type: typ}), append(b.Cols, v)
	}
	add(column.TypeBool, "t", "f")
	add(column.TypeInt8, "-128", "127", "0")
	add(column.TypeInt16, "-32768", "32767")
	add(column.TypeInt32, "-2147483648", "2147483647")
	add(column.TypeInt64, "-9223372036854775808", "9223372036854775807")
	add(column.TypeInt128, "-170141183460469231731687303715884105728", "1")
	add(column.TypeUInt8, "0", "255")
	add(column.TypeUInt16, "0", "65535")
	add(column.TypeUInt32, "0", "4294967295")
	add(column.TypeUInt64, "0", "18446744073709551615")
	add(column.TypeFloat32, "0.1", "NaN", "-Infinity")
	add(column.TypeFloat64, "-0", "1e300")
	add(column.DecimalType(9, 2), "-9999999.99", "0.01")
	add(column.DecimalType(18, 0), "999999999999999999", "-1")
	add(column.DecimalType(38, 20), "-999999999999999999.99999999999999999999", "1")
	add(column.TypeNumeric, "1.500", "NaN")
	add(text, "", "é\"\\/\n\x01"+strings.Repeat("long", 100))
	add(&column.Type{Kind: column.VarChar, Length: 3}, "a ", "ééé")
	add(&column.Type{Kind: column.Char, Length: 3}, "a", "abc")
	add(&column.Type{Kind: column.FixedString, Length: 3}, "a", "abc")
	add(column.TypeBytea, `\x00ff`, "")
	add(&column.Type{Kind: column.State, Function: "count"}, `\x00ff`, `\x01`, `\x02`)
	add(enum, "a,b", `it's\`)
	add(column.TypeDate16, "1970-01-01", "2149-06-06")
	add(column.TypeDate, "0044-03-15 BC", "infinity")
	add(column.TypeDateTime, "1970-01-01 00:00:00", "2106-02-07 06:28:15")
	add(&column.Type{Kind: column.Instant, Scale: 9, Zone: "Asia/Tokyo"}, "1900-01-01 00:00:00.000000001", "2262-01-01 00:00:00")
	add(column.TypeTimestampTZ, "2024-01-01 10:00:00.123456+05", "-infinity")
	add(column.TypeTimestamp, "2024-01-01 10:00:00.123456", "infinity")
	add(column.TypeTime, "24:00:00", "01:02:03.5")
	add(column.TypeInterval, "1 year -2 days 03:00:00", "0")
	add(column.TypeUUID, "f1234567-89ab-cdef-0123-456789abcdef", "00000000-0000-0000-0000-000000000001")
	add(column.TypeIPv4, "255.2.3.4", "0.0.0.0")
	add(column.TypeIPv6, "ff01:db8::1", "::")
	add(column.TypeInet, "10.0.0.1/8", "::1")
	add(column.TypeJSON, `{"a": [1, null]}`, `"s"`)
	add(column.TypeJSONB, `{"a": 1.50}`, `true`)
	add(column.ArrayOf(number), "{1,NULL}", "{}", "{3}")
	add(Declared(column.ListOf(Declared(column.ListOf(text)))), "[['a'],[],['b','c']]", "[]", "[[]]")
	add(column.ArrayOf(column.TypeInterval), "{1 day}", "{}", "{1 year,2 days}")
	add(Declared(column.TupleOf(number, enum)), "(1,'a,b')", "(NULL,4)", "(3,'a,b')")
	add(Declared(column.RecordOf([]column.Field{{Name: "x `y", Type: number}, {Name: "z", Type: column.TypeDate}})),
		"(1,'2024-01-01')", "(NULL,'2024-01-02')", "(3,'2024-01-03')")
	add(column.MapOf(column.TypeInt32, Declared(column.ListOf(number))), "{1:[2,NULL],3:[]}", "{}", "{4:[5]}")
	return fields, b
}
