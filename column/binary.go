package column

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/pgch/pgch/sqlerr"
)

const postgresEpochMicros = postgresEpoch * MicrosPerDay

// BinaryEncoder returns the encoder of PostgreSQL's binary form of the type's
// OID. An instant finer than a microsecond loses its last digits.
func BinaryEncoder(t *Type) Encoder {
	switch t.Kind {
	case Array:
		return binaryArrayEncoder(t)
	case Record:
		return binaryRecordEncoder(t)
	case IPv4, IPv6:
		return encodeBinaryIP
	case Map:
		encode := mapEncoder(t, TextOptions{})
		return func(dst []byte, v *Vector, row int) []byte { return encode(append(dst, jsonbVersion...), v, row) }
	}
	switch size := int(t.PG().Size); kinds[t.Kind].oid {
	case oidBool, oidInt2, oidInt4, oidInt8, oidOID, oidTime:
		return func(dst []byte, v *Vector, row int) []byte { return appendBigEndian(dst, v.Int(row), size) }
	case oidFloat4:
		return func(dst []byte, v *Vector, row int) []byte {
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float(row))))
		}
	case oidFloat8:
		return func(dst []byte, v *Vector, row int) []byte {
			return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Float(row)))
		}
	case oidNumeric:
		return binaryNumericEncoder(t)
	case oidBytea:
		return encodeString
	case oidDate:
		return func(dst []byte, v *Vector, row int) []byte {
			if days := v.Int(row); !t.IsInfinite(days) {
				return appendBigEndian(dst, days-postgresEpoch, 4)
			}
			return appendBigEndian(dst, v.Int(row), 4)
		}
	case oidTimestamp, oidTimestampTZ:
		return func(dst []byte, v *Vector, row int) []byte {
			micros := v.Int(row)
			if t.IsInfinite(micros) {
				return appendBigEndian(dst, micros, 8)
			}
			if t.Scale <= microScale {
				micros *= Pow10[microScale-t.Scale]
			} else {
				micros, _ = FloorDiv(micros, Pow10[t.Scale-microScale])
			}
			return appendBigEndian(dst, micros-postgresEpochMicros, 8)
		}
	case oidInterval:
		return func(dst []byte, v *Vector, row int) []byte {
			months, days, micros := SplitInterval(v.Wide(row))
			return appendBigEndian(appendBigEndian(appendBigEndian(dst, micros, 8), int64(days), 4), int64(months), 4)
		}
	case oidUUID:
		return appendUUIDBytes
	case oidJSONB:
		return encodeBinaryJSONB
	case oidChar:
		return encodeBinaryQChar
	case oidInet:
		return binaryInetEncoder(t)
	}
	return TextEncoder(t, TextOptions{})
}

// BinaryDecoder returns the decoder of PostgreSQL's binary form of the type's
// OID. Unlike a TextDecoder, it calls CheckText itself.
func BinaryDecoder(t *Type) Decoder {
	switch {
	case t.Kind == Array:
		return binaryArrayDecoder(t)
	case t.Kind == Map:
		return binaryMapDecoder(t)
	case t.Kind == IPv4, t.Kind == IPv6:
		return binaryIPDecoder(t)
	case t.Kind == Record && t.Declared:
		return binaryTupleDecoder(t)
	}
	switch kinds[t.Kind].oid {
	case oidBool:
		return intsDecoder(sized(t, func(s string) (int64, error) { return int64(min(s[0], 1)), nil }))
	case oidInt2, oidInt4, oidInt8:
		lo, hi := t.IntRange()
		return intsDecoder(sized(t, func(s string) (int64, error) { return t.inRange(bigEndian(s), lo, hi) }))
	case oidFloat4:
		return floatsDecoder(sized(t, func(s string) (float64, error) {
			return float64(math.Float32frombits(uint32(bigEndian(s)))), nil
		}))
	case oidFloat8:
		return floatsDecoder(sized(t, func(s string) (float64, error) { return math.Float64frombits(uint64(bigEndian(s))), nil }))
	case oidNumeric:
		return binaryNumericDecoder(t)
	case oidBytea:
		return decodeStrings
	case oidDate:
		return intsDecoder(sized(t, binaryDateParser(t)))
	case oidTimestamp, oidTimestampTZ:
		return intsDecoder(sized(t, binaryTimeParser(t)))
	case oidInterval:
		return widesDecoder(sized(t, func(s string) (Wide, error) {
			return MakeInterval(int32(bigEndian(s[12:])), int32(bigEndian(s[8:12])), bigEndian(s[:8])), nil
		}))
	case oidUUID:
		return widesDecoder(sized(t, func(s string) (Wide, error) { return UUIDOfBytes([16]byte([]byte(s))), nil }))
	case oidOID:
		return intsDecoder(sized(t, func(s string) (int64, error) { return int64(uint32(bigEndian(s))), nil }))
	case oidTime:
		return intsDecoder(sized(t, func(s string) (int64, error) {
			micros, err := t.inRange(bigEndian(s), 0, MicrosPerDay)
			return t.RoundClock(micros), err
		}))
	case oidJSONB:
		return stringsDecoder(binaryJSONBParser())
	case oidChar:
		return stringsDecoder(sized(t, parseBinaryQChar))
	case oidInet:
		return stringsDecoder(t.parseBinaryInet)
	case oidRecord:
		return stringsDecoder(parseRecord)
	}
	return checkingText(TextDecoder(t, TextOptions{}))
}

// appendBigEndian appends the low size bytes of x.
func appendBigEndian(dst []byte, x int64, size int) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(x)<<(64-8*size))[:len(dst)+size]
}

// bigEndian reads a signed integer of 2, 4 or 8 bytes.
func bigEndian(s string) int64 {
	switch len(s) {
	case 2:
		return int64(int16(binary.BigEndian.Uint16([]byte(s))))
	case 4:
		return int64(int32(binary.BigEndian.Uint32([]byte(s))))
	}
	return int64(binary.BigEndian.Uint64([]byte(s)))
}

func binaryError(t *Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t.PGName())
}

// sized hands parse only fields of the type's size on the wire.
func sized[T any](t *Type, parse func(string) (T, error)) func(string) (T, error) {
	size := int(t.PG().Size)
	return func(s string) (value T, err error) {
		if len(s) != size {
			return value, binaryError(t).WithDetail("The value has %d bytes, not %d.", len(s), size)
		}
		return parse(s)
	}
}

func checkingText(dec Decoder) Decoder {
	return func(dst *Vector, fields []string) (int, error) {
		for i, field := range fields {
			if textErr := CheckText(field); textErr != nil {
				if bad, err := dec(dst, fields[:i]); err != nil {
					return bad, err
				}
				return i, textErr
			}
		}
		return dec(dst, fields)
	}
}

func (t *Type) inRange(x, lo, hi int64) (int64, error) {
	if x < lo || x > hi {
		return 0, rangeError(t, strconv.FormatInt(x, 10))
	}
	return x, nil
}

func binaryDateParser(t *Type) func(string) (int64, error) {
	lo, hi := t.timeRange()
	return func(s string) (int64, error) {
		switch days := bigEndian(s) + postgresEpoch; {
		case days >= lo && days <= hi:
			return days, nil
		case t.IsInfinite(days - postgresEpoch):
			return days - postgresEpoch, nil
		default:
			return 0, rangeError(t, string(encodeDate(nil, ConstInt(t, days), 0)))
		}
	}
}

func binaryTimeParser(t *Type) func(string) (int64, error) {
	p := newTimeParser(t, TextOptions{})
	return func(s string) (int64, error) {
		micros := bigEndian(s)
		if t.IsInfinite(micros) {
			return micros, nil
		}
		unix, fraction := FloorDiv(micros, MicrosPerSecond)
		unix += postgresEpoch * SecondsPerDay
		ticks, ok := p.ticks(unix, fraction*1000)
		if !ok {
			return 0, rangeError(t, string(timeEncoder(TypeDateTime, TextOptions{})(nil, ConstInt(TypeDateTime, unix), 0)))
		}
		return ticks, nil
	}
}
