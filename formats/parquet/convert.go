package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// converter makes dst a Flat vector, with rows of its own, of the values of a raw one.
type converter func(dst, raw *column.Vector) error

// interpreter is a converter that is told the type.
type interpreter func(dst *column.Vector, t *column.Type, raw *column.Vector) error

var integerTypes = map[integerType]*column.Type{
	{8, true}: column.TypeInt8, {16, true}: column.TypeInt16, {32, true}: column.TypeInt32, {64, true}: column.TypeInt64,
	{8, false}: column.TypeUInt8, {16, false}: column.TypeUInt16, {32, false}: column.TypeUInt32, {64, false}: column.TypeUInt64,
}

// interpret returns the type of a leaf and how to read it. An annotation that does not suit the physical type is ignored.
func interpret(e *schemaElement) (*column.Type, interpreter) {
	logical, physical := e.logical(), *e.Physical
	if d := logical.Decimal; d != nil && d.Scale >= 0 && d.Scale <= d.Precision && d.Precision > 0 && d.Precision <= column.MaxNumericScale {
		switch class := rawType(physical).Class(); {
		case class == column.Ints && d.Precision <= column.MaxNarrowDigits:
			return column.DecimalType(int(d.Precision), int(d.Scale)), readInts
		case class != column.Floats && d.Precision <= column.MaxDigits:
			return column.DecimalType(int(d.Precision), int(d.Scale)), readDecimals
		case class == column.Strings:
			return column.TypeNumeric, numericReader(int(d.Scale))
		}
	}
	switch physical {
	case boolean:
		return column.TypeBool, readInts
	case int32Type, int64Type:
		return interpretInteger(logical, physical)
	case int96Type:
		return instantType(9), readInt96
	case float32Type:
		return column.TypeFloat32, readFloats
	case float64Type:
		return column.TypeFloat64, readFloats
	case byteArray:
		if logical.JSON != nil {
			return column.TypeJSON, textReader(column.TextOptions{})
		}
		return column.TypeString, readStrings
	}
	switch width := e.width(); {
	case width == 16 && logical.UUID != nil:
		return column.TypeUUID, readWides
	case width == 12 && orZero(e.Converted) == convertedSpan:
		return column.TypeInterval, readIntervals
	case width == 2 && logical.Float16 != nil:
		return column.TypeFloat32, readHalfFloats
	case logical.String != nil:
		return column.TypeString, readStrings
	}
	return &column.Type{Kind: column.FixedString, Length: e.width()}, readStrings
}

func interpretInteger(logical logicalType, physical physicalType) (*column.Type, interpreter) {
	switch stamp := logical.Timestamp; {
	case logical.Date != nil && physical == int32Type:
		return column.TypeDate, readTimes
	case logical.Time != nil:
		return column.TypeTime, clockReader(logical.Time.Unit.digits())
	case stamp != nil && physical == int64Type:
		// A timestamp has no nanoseconds, so such a reading is kept as the instant that UTC shows it at.
		if digits := stamp.Unit.digits(); stamp.UTC || digits > column.TypeTimestamp.Scale {
			return instantType(digits), readTimes
		}
		return &column.Type{Kind: column.Timestamp, Scale: stamp.Unit.digits()}, readTimes
	}
	if t := integerTypes[orZero(logical.Integer)]; t != nil && (logical.Integer.Bits == 64) == (physical == int64Type) {
		return t, readInts
	}
	if physical == int32Type {
		return column.TypeInt32, readInts
	}
	return column.TypeInt64, readInts
}

func instantType(scale int) *column.Type {
	return &column.Type{Kind: column.Instant, Scale: scale, Zone: "UTC"}
}

// newConverter returns what reads a leaf as type want.
func newConverter(e *schemaElement, want *column.Type, s formats.Settings) converter {
	t, read := interpret(e)
	isBytes := t.Kind == column.String || t.Kind == column.FixedString || t.Kind == column.JSON
	switch {
	case isBytes && (want.Kind == column.String || want.Kind == column.Bytea || want.Kind == column.State):
		t, read = want, readStrings
	case isBytes && want.Kind == column.FixedString && !want.Same(t):
		t, read = column.TypeString, readStrings
	case t.Kind == column.FixedString && t.Length == 16 && (want.Kind == column.UUID || want.Kind == column.IPv6 || want.Kind == column.Int128):
		t, read = want, readWides
	case isBytes && t.Kind != column.FixedString && !want.IsContainer():
		t, read = want, textReader(s.Text)
	case *e.Physical == int32Type && (t.Kind == column.UInt32 || t.Kind == column.Int32) && want.Kind == column.IPv4:
		t = want
	case t.Kind == column.Date && want.Kind == column.Date:
		t = want
	case t.Kind == column.Instant && want.Kind == column.Instant && t.Scale == want.Scale && !want.Narrow:
		t = want
	case t.Kind == column.Instant && want.Kind == column.Instant && *e.Physical == int64Type && t.Scale > want.Scale && !want.Rounds:
		t, read = want, truncatingReader(t, t.Scale-want.Scale, s.Exact)
	case *e.Physical == int96Type && want.Kind != column.String && want.Scale < 9:
		t = instantType(6) // which reaches the years 1 and 9999 that writers of this type use as markers
	}
	if t.Same(want) {
		return func(dst, raw *column.Vector) error { return read(dst, want, raw) }
	}
	var own column.Vector
	return func(dst, raw *column.Vector) error {
		if err := read(&own, t, raw); err != nil {
			return err
		}
		return castInto(dst, &own, want, s)
	}
}

func castInto(dst, v *column.Vector, want *column.Type, s formats.Settings) error {
	if dst.MakeZeros(want, 0); v.Len == 0 {
		return nil
	}
	cast, err := s.Cast(v, want)
	if err == nil {
		dst.Append(cast)
	}
	return err
}

func errRange(t *column.Type) error {
	code := sqlerr.NumericValueOutOfRange
	if !t.IsNumber() {
		code = sqlerr.DatetimeFieldOverflow
	}
	return sqlerr.New(code, "a value is out of range for type %s", t.WithNullable(false))
}

// checkRange fails unless a type of class Ints holds all the values.
func checkRange(t *column.Type, values []int64) error {
	if len(values) == 0 || t.Kind == column.Int64 || t.Kind == column.UInt64 {
		return nil
	}
	lo, hi := t.IntRange()
	if least, greatest := kernel.MinMax64(values); least < lo || greatest > hi {
		return errRange(t)
	}
	return nil
}

func readInts(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	out := dst.MakeInts(t, raw.Len)
	if copy(out, raw.Ints); t.Kind == column.UInt32 || t.Kind == column.IPv4 {
		for i, x := range out {
			out[i] = int64(uint32(x))
		}
	}
	return checkRange(t, out)
}

func readFloats(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	copy(dst.MakeFloats(t, raw.Len), raw.Floats)
	return nil
}

func readStrings(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	copy(dst.MakeStrings(t, raw.Len), raw.Strings)
	return nil
}

// textReader parses strings as the text form of a type.
func textReader(opts column.TextOptions) interpreter {
	var decode column.Decoder
	return func(dst *column.Vector, t *column.Type, raw *column.Vector) error {
		fields := raw.Strings[:raw.Len]
		if bad := slices.IndexFunc(fields, isNotText); bad >= 0 {
			return column.CheckText(fields[bad])
		}
		if dst.MakeZeros(t, 0); decode == nil {
			decode = column.TextDecoder(t, opts)
		}
		_, err := decode(dst, fields)
		return err
	}
}

func isNotText(s string) bool { return column.BadTextIndex(s) >= 0 }

// readWides reads 16 bytes: an Int128 from its low byte up, as ClickHouse writes one, and the others in their order.
func readWides(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	out := dst.MakeWides(t, raw.Len)
	for i, s := range raw.Strings[:raw.Len] {
		if b := []byte(s[:16]); t.Kind == column.Int128 {
			out[i] = column.Wide{Lo: binary.LittleEndian.Uint64(b), Hi: int64(binary.LittleEndian.Uint64(b[8:]))}
		} else {
			out[i] = column.UUIDOfBytes([16]byte(b))
		}
	}
	return nil
}

func readHalfFloats(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	out := dst.MakeFloats(t, raw.Len)
	for i, s := range raw.Strings[:raw.Len] {
		exponent, fraction := int(s[1]>>2&31), float64(int(s[1]&3)<<8|int(s[0]))
		switch {
		case exponent == 0:
			out[i] = math.Ldexp(fraction, -24)
		case exponent < 31:
			out[i] = math.Ldexp(1024+fraction, exponent-25)
		case fraction == 0:
			out[i] = math.Inf(1)
		default:
			out[i] = math.NaN()
		}
		if s[1]&0x80 != 0 {
			out[i] = -out[i]
		}
	}
	return nil
}
