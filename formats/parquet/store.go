package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/pgch/pgch/column"
)

// Types are written as ClickHouse writes them. One that Parquet cannot hold exactly, such as numeric, is written as text.

// schemaOf returns the schema of a file of these columns.
func schemaOf(fields []column.Field) []schemaElement {
	schema := []schemaElement{{Name: "schema", Children: new(int32(len(fields)))}}
	for _, f := range fields {
		schema = appendElements(schema, f.Name, f.Type)
	}
	return schema
}

func appendElements(schema []schemaElement, name string, t *column.Type) []schemaElement {
	e := schemaElement{Name: name, Repetition: new(required)}
	if t.Nullable {
		*e.Repetition = optional
	}
	group := func(name string, children int32) schemaElement {
		return schemaElement{Name: name, Repetition: new(repeated), Children: &children}
	}
	switch {
	case t.Kind == column.Array:
		e.Children, e.Converted, e.Logical = new(int32(1)), new(convertedList), &logicalType{List: &marker{}}
		return appendElements(append(schema, e, group("list", 1)), "element", t.Elem)
	case t.Kind == column.Map:
		e.Children, e.Converted, e.Logical = new(int32(1)), new(convertedMap), &logicalType{Map: &marker{}}
		schema = appendElements(append(schema, e, group("key_value", 2)), "key", t.Fields[0].Type.WithNullable(false))
		return appendElements(schema, "value", t.Fields[1].Type)
	case t.Kind == column.Record && len(t.Fields) > 0:
		e.Children = new(int32(len(t.Fields)))
		schema = append(schema, e)
		named := t.HasFieldNames()
		for i, f := range t.Fields {
			if !named {
				f.Name = strconv.Itoa(i + 1)
			}
			schema = appendElements(schema, f.Name, f.Type)
		}
		return schema
	}
	describeLeaf(&e, t)
	return append(schema, e)
}

// storer returns the raw values of a vector that has no NULLs, valid until its next call. They may have any shape.
type storer func(v *column.Vector, opts column.TextOptions) (*column.Vector, error)

// describeLeaf gives e the physical type and annotations of t, and returns how to store its values.
func describeLeaf(e *schemaElement, t *column.Type) storer {
	annotate := func(physical physicalType, converted convertedType, logical logicalType) {
		e.Physical, e.Converted, e.Logical = &physical, &converted, &logical
	}
	fixed := func(length int) { e.Physical, e.Length = new(fixedBytes), new(int32(length)) }
	set := &marker{}
	for integer, own := range integerTypes {
		if own.Kind == t.Kind || own.Kind == column.UInt32 && t.Kind == column.IPv4 {
			physical, converted := int32Type, convertedUint8
			if integer.Bits == 64 {
				physical = int64Type
			}
			if integer.Signed {
				converted = convertedInt8
			}
			annotate(physical, converted+convertedType(bits.TrailingZeros8(uint8(integer.Bits/8))), logicalType{Integer: &integer})
			return storeAsIs
		}
	}
	switch t.Kind {
	case column.Bool:
		e.Physical = new(boolean)
	case column.Float32:
		e.Physical = new(float32Type)
	case column.Float64:
		e.Physical = new(float64Type)
	case column.Decimal:
		e.Scale, e.Precision = new(int32(t.Scale)), new(int32(t.Precision))
		annotate(int64Type, convertedDecimal, logicalType{Decimal: &decimalType{*e.Scale, *e.Precision}})
		if t.Class() == column.Wides {
			fixed(16)
			return wideStorer()
		}
		if t.Precision <= 9 {
			*e.Physical = int32Type
		}
	case column.Date:
		annotate(int32Type, convertedDate, logicalType{Date: set})
		return timeStorer(0)
	case column.Time:
		e.Physical, e.Logical = new(int64Type), &logicalType{Time: &timeType{Unit: timeUnit{Micros: set}}}
	case column.Instant, column.Timestamp:
		stamp, converted := &timeType{t.Kind == column.Instant, timeUnit{Millis: set}}, convertedTimestampMillis
		if t.Scale > 6 {
			stamp.Unit = timeUnit{Nanos: set}
		} else if t.Scale > 3 {
			stamp.Unit, converted = timeUnit{Micros: set}, convertedTimestampMicros
		}
		if annotate(int64Type, converted, logicalType{Timestamp: stamp}); t.Scale > 6 {
			e.Converted = nil
		}
		return timeStorer(stamp.Unit.digits() - t.Scale)
	case column.UUID, column.IPv6, column.Int128:
		if fixed(16); t.Kind == column.UUID {
			e.Logical = &logicalType{UUID: set}
		}
		return wideStorer()
	case column.FixedString:
		fixed(t.Length)
	case column.Bytea, column.State:
		e.Physical = new(byteArray)
	case column.String, column.VarChar, column.Name, column.Unknown:
		annotate(byteArray, convertedUTF8, logicalType{String: set})
	case column.JSON, column.JSONB:
		annotate(byteArray, convertedJSON, logicalType{JSON: set})
		return textStorer()
	default:
		annotate(byteArray, convertedUTF8, logicalType{String: set})
		return textStorer()
	}
	return storeAsIs
}

func storeAsIs(v *column.Vector, _ column.TextOptions) (*column.Vector, error) { return v, nil }

// timeStorer adds digits to dates or timestamps, and writes -infinity as DuckDB does.
func timeStorer(digits int) storer {
	var flat, raw column.Vector
	unit := column.Pow10[digits]
	return func(v *column.Vector, _ column.TextOptions) (*column.Vector, error) {
		if digits == 0 && v.Type.Infinity() == 0 {
			return v, nil
		}
		out, limit := raw.MakeInts(column.TypeInt64, v.Len), math.MaxInt64/unit
		for i, x := range v.Flatten(&flat).Ints[:v.Len] {
			switch {
			case v.Type.IsInfinite(x):
				out[i] = max(x, -v.Type.Infinity())
			case x > limit || x < -limit:
				return nil, errRange(instantType(v.Type.Scale + digits))
			default:
				out[i] = x * unit
			}
		}
		return &raw, nil
	}
}

func wideStorer() storer {
	var b column.Builder
	var raw column.Vector
	return func(v *column.Vector, _ column.TextOptions) (*column.Vector, error) {
		for row := range v.Len {
			switch w := v.Wide(row); v.Type.Kind {
			case column.Decimal:
				b.Bytes = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b.Bytes, uint64(w.Hi)), w.Lo)
			case column.Int128:
				b.Bytes = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b.Bytes, w.Lo), uint64(w.Hi))
			default:
				bytes := column.BytesOfUUID(w)
				b.Bytes = append(b.Bytes, bytes[:]...)
			}
			b.End()
		}
		b.Finish(&raw, column.TypeBytea)
		return &raw, nil
	}
}

func textStorer() storer {
	var b column.Builder
	var raw column.Vector
	var encode column.Encoder
	return func(v *column.Vector, opts column.TextOptions) (*column.Vector, error) {
		if encode == nil {
			encode = column.TextEncoder(v.Type, opts)
		}
		for row := range v.Len {
			b.Bytes = encode(b.Bytes, v, row)
			b.End()
		}
		b.Finish(&raw, column.TypeBytea)
		return &raw, nil
	}
}
