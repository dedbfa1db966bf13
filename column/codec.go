package column

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// TextOptions are the settings that the text form of a value depends on.
type TextOptions struct {
	// Zone is the session's, or nil for UTC. Instants are printed in it, and text
	// with no offset is read in it unless the type has a zone of its own.
	Zone *time.Location
	// Now is the time that 'now' and 'today' are read at. If it is zero, they are read at the present.
	Now time.Time
	// ClickHouse gives the text of ClickHouse's toString, which is not for the
	// wire: instants in the type's own zone and with no offset, true and false,
	// nan and inf, decimals without trailing zeros. Reading then cuts off the
	// digits that do not fit, instead of rounding.
	ClickHouse bool
	// Objects gives the text of the reg* types. If it is nil, only the built-in types have names.
	Objects Objects
}

// Objects turns the OIDs of a reg* type t into names and back. It is safe for concurrent use.
type Objects interface {
	// ObjectName returns the name as SQL would spell it, or false if there is no such object.
	ObjectName(t *Type, oid uint32) (string, bool)
	// ObjectOID is given a name as SQL spells it, never a number.
	ObjectOID(t *Type, name string) (uint32, error)
}

// Encoder appends the form of a row that is not NULL. v may have any shape,
// though Flat is fastest. An Encoder is for one goroutine.
type Encoder func(dst []byte, v *Vector, row int) []byte

// Decoder appends a row for each field to dst, which is Flat and owns its rows.
// It does not touch the NULL mask. On an error, bad is the index of the field
// at fault and the rows before it have been appended. Strings in dst may share
// memory with the fields, but nothing else may keep them: COPY reuses that memory.
// A Decoder is for one goroutine.
type Decoder func(dst *Vector, fields []string) (bad int, err error)

// TextEncoder returns the encoder of PostgreSQL's text form of a type.
func TextEncoder(t *Type, opts TextOptions) Encoder {
	switch t.Kind {
	case Bool:
		return boolEncoder(opts)
	case Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32:
		return encodeInt
	case UInt64:
		return encodeUint
	case Int128, Decimal:
		return decimalEncoder(t, opts)
	case Float32, Float64:
		return floatEncoder(t, opts)
	case Numeric:
		return encodeNumeric
	case Char:
		return charEncoder(t)
	case FixedString:
		return encodeFixedString
	case Bytea, State:
		return encodeBytea
	case Enum:
		return enumEncoder(t)
	case Date:
		return encodeDate
	case Instant, Timestamp:
		return timeEncoder(t, opts)
	case Interval:
		return encodeInterval
	case UUID:
		return encodeUUID
	case Array:
		return arrayEncoder(t, opts)
	case Record:
		return recordEncoder(t, opts)
	case Map:
		return mapEncoder(t, opts)
	case JSON:
		return encodeJSON
	case JSONB:
		return encodeJSONB
	case Time:
		return encodeClock
	case OID:
		return objectEncoder(t, opts)
	case Inet:
		return inetEncoder(t)
	case IPv4, IPv6:
		return encodeIP
	}
	return encodeString
}

// TextDecoder returns the decoder of a type's text form. The fields must have
// passed CheckText.
func TextDecoder(t *Type, opts TextOptions) Decoder {
	switch t.Kind {
	case Bool:
		return intsDecoder(parseBool)
	case Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64:
		return intsDecoder(intParser(t))
	case Int128:
		return widesDecoder(parseInt128)
	case Float32, Float64:
		return floatsDecoder(floatParser(t))
	case Decimal:
		return decimalDecoder(t, opts)
	case Numeric:
		return stringsDecoder(parseNumeric)
	case VarChar, Char, FixedString:
		return stringsDecoder(t.fitString)
	case Bytea, State:
		return stringsDecoder(parseBytea)
	case Enum:
		return intsDecoder(enumParser(t))
	case Date:
		return intsDecoder(newTimeParser(t, opts).parseDate)
	case Instant, Timestamp:
		return intsDecoder(newTimeParser(t, opts).parseTime)
	case Interval:
		return widesDecoder(parseInterval)
	case UUID:
		return widesDecoder(parseUUID)
	case Array:
		return arrayDecoder(t, opts)
	case Record, Map:
		if t.Kind == Record && !t.Declared {
			return stringsDecoder(parseRecord)
		}
		return stringsDecoder(newContainerScanner(t, opts).parse)
	case JSON:
		return stringsDecoder(jsonChecker())
	case JSONB:
		return stringsDecoder(jsonbParser())
	case Time:
		return intsDecoder(clockParser(t))
	case OID:
		return intsDecoder(objectParser(t, opts))
	case Name:
		return stringsDecoder(parseName)
	case QChar:
		return stringsDecoder(parseQChar)
	case Void:
		return stringsDecoder(parseVoid)
	case Inet:
		return stringsDecoder(t.parseInet)
	case IPv4:
		return intsDecoder(ipParser(t, ParsePaddedIPv4))
	case IPv6:
		return widesDecoder(ipParser(t, ParseIPv6))
	}
	return decodeStrings
}

func decodeEach[T any](dst *Vector, values *[]T, fields []string, parse func(string) (T, error)) (int, error) {
	added := extend(values, dst.Len, len(fields))[:len(fields)]
	for i, field := range fields {
		value, err := parse(field)
		if err != nil {
			dst.Len += i
			*values = (*values)[:dst.Len]
			return i, err
		}
		added[i] = value
	}
	dst.Len += len(fields)
	return 0, nil
}

func intsDecoder(parse func(string) (int64, error)) Decoder {
	return func(dst *Vector, fields []string) (int, error) { return decodeEach(dst, &dst.Ints, fields, parse) }
}

func floatsDecoder(parse func(string) (float64, error)) Decoder {
	return func(dst *Vector, fields []string) (int, error) { return decodeEach(dst, &dst.Floats, fields, parse) }
}

func widesDecoder(parse func(string) (Wide, error)) Decoder {
	return func(dst *Vector, fields []string) (int, error) { return decodeEach(dst, &dst.Wides, fields, parse) }
}

func stringsDecoder(parse func(string) (string, error)) Decoder {
	return func(dst *Vector, fields []string) (int, error) { return decodeEach(dst, &dst.Strings, fields, parse) }
}

func decodeStrings(dst *Vector, fields []string) (int, error) {
	copy(extend(&dst.Strings, dst.Len, len(fields)), fields)
	dst.Len += len(fields)
	return 0, nil
}

// DecodeNullable is dec, except that it appends a NULL for each field that is
// set in nulls, which may be empty, and keeps dst's mask in step.
func DecodeNullable(dec Decoder, dst *Vector, fields []string, nulls []bool) (bad int, err error) {
	start := dst.Len
	if !slices.Contains(nulls, true) {
		nulls = nil
		bad, err = dec(dst, fields)
	}
	for lo, hi := 0, 0; lo < len(nulls) && err == nil; lo = hi {
		for hi < len(nulls) && nulls[hi] == nulls[lo] {
			hi++
		}
		if nulls[lo] {
			dst.appendZeroRows(hi - lo)
		} else if bad, err = dec(dst, fields[lo:hi]); err != nil {
			bad += lo
		}
	}
	if masked := len(dst.Nulls); masked > 0 || nulls != nil {
		clear(extend(&dst.ownNulls, masked, dst.Len-masked))
		copy(dst.ownNulls[start:], nulls)
		dst.Nulls = dst.ownNulls
	}
	return bad, err
}

func (v *Vector) appendZeroRows(n int) {
	switch v.Type.Class() {
	case Ints:
		clear(extend(&v.Ints, v.Len, n))
	case Floats:
		clear(extend(&v.Floats, v.Len, n))
	case Wides:
		clear(extend(&v.Wides, v.Len, n))
	case Strings:
		clear(extend(&v.Strings, v.Len, n))
	}
	v.Len += n
}

// NewVector returns an empty Flat vector with room to decode or append that many rows.
func NewVector(t *Type, room int) *Vector {
	v := &Vector{Type: t}
	switch t.Class() {
	case Ints:
		v.Ints = make([]int64, 0, room)
	case Floats:
		v.Floats = make([]float64, 0, room)
	case Wides:
		v.Wides = make([]Wide, 0, room)
	case Strings:
		v.Strings = make([]string, 0, room)
	}
	return v
}

// ParseConst reads text as a one-row constant.
func ParseConst(t *Type, text string, opts TextOptions) (*Vector, error) {
	v := &Vector{Type: t}
	if _, err := TextDecoder(t, opts)(v, []string{text}); err != nil {
		return nil, err
	}
	v.Shape = Const
	return v, nil
}

// DefaultValue returns, as a one-row constant, what a column with no DEFAULT
// holds when an insert leaves it out.
func DefaultValue(t *Type) *Vector {
	switch {
	case t.Nullable:
		return ConstNull(t)
	case t.Kind == Enum && len(t.Labels) > 0:
		return ConstInt(t, t.Labels[0].Value)
	case t.Kind == UUID, t.Kind == IPv6:
		return ConstWide(t, UUIDOfBytes([16]byte{}))
	case t.Kind == Numeric:
		return ConstString(t, zeroNumeric)
	case t.Kind == FixedString:
		return ConstString(t, strings.Repeat("\x00", t.Length))
	case t.Kind == Record:
		var cells strings.Builder
		for _, field := range t.Fields {
			cells.WriteString(DefaultCell(field.Type))
		}
		return ConstString(t, cells.String())
	}
	v := new(Vector)
	v.MakeZeros(t, 1)
	v.Shape = Const
	return v
}

// CheckText returns an error unless s is valid UTF-8 with no NUL.
func CheckText(s string) error {
	if at := BadTextIndex(s); at >= 0 {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, s[at])
	}
	return nil
}

// BadTextIndex returns the index of the first byte that CheckText refuses, or -1.
func BadTextIndex(s string) int {
	const short = 128 // up to which the calls below cost more than their work
	if s == "" || len(s) <= short && isPlainASCII(s) {
		return -1
	}
	if utf8.ValidString(s) {
		return strings.IndexByte(s, 0)
	}
	for at := 0; ; {
		r, size := utf8.DecodeRuneInString(s[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}

// Excerpt shortens a value to a size fit for an error message, and makes it safe to send.
func Excerpt(s string) string {
	const most = 100 // as in PostgreSQL's COPY errors
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "..."
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// errorName is PostgreSQL's name for the type, unless that would misstate its range.
func (t *Type) errorName() string {
	switch {
	case t.Kind == Int8, t.Kind == Int128, t.Kind == FixedString, t.Kind == IPv4, t.Kind == IPv6, t.IsUnsigned(), t.Narrow, t.Scale > 6 && t.Kind == Instant:
		return t.baseName()
	case t.Kind == Timestamp:
		return "timestamp"
	case t.Kind == Time:
		return "time"
	case t.Length > 0:
		return withArgs(t.PGName(), []string{strconv.Itoa(t.Length)})
	}
	return t.PGName()
}

func syntaxError(t *Type, s string) *sqlerr.Error {
	code := sqlerr.InvalidTextRepresentation
	if t.Kind >= Date && t.Kind <= Interval || t.Kind == Time {
		code = sqlerr.InvalidDatetimeFormat
	}
	return sqlerr.New(code, `invalid input syntax for type %s: "%s"`, t.errorName(), Excerpt(s))
}

func rangeError(t *Type, s string) *sqlerr.Error {
	code := sqlerr.NumericValueOutOfRange
	if t.Kind >= Date && t.Kind <= Interval && !t.Narrow || t.Kind == Time {
		code = sqlerr.DatetimeFieldOverflow
	}
	return sqlerr.New(code, `value "%s" is out of range for type %s`, Excerpt(s), t.errorName())
}
