package parquet

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// A raw vector holds physical values, with no NULLs: booleans and integers as Ints, floats as Floats,
// and all else as the Strings of their bytes.

func rawType(physical physicalType) *column.Type {
	switch physical {
	case boolean, int32Type, int64Type:
		return column.TypeInt64
	case float32Type, float64Type:
		return column.TypeFloat64
	}
	return column.TypeBytea
}

func addInts(raw *column.Vector, n int) (added []int64) {
	raw.Ints, added = extend(raw.Ints[:raw.Len], n)
	raw.Len += n
	return added
}

func addFloats(raw *column.Vector, n int) (added []float64) {
	raw.Floats, added = extend(raw.Floats[:raw.Len], n)
	raw.Len += n
	return added
}

func addStrings(raw *column.Vector, n int) (added []string) {
	raw.Strings, added = extend(raw.Strings[:raw.Len], n)
	raw.Len += n
	return added
}

// asString shares bytes that will never change.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// valueDecoder appends the next n values of a page to a raw vector. Strings share the page's memory.
type valueDecoder func(raw *column.Vector, n int) error

func errFewValues() error { return damaged("a page has too few values") }

func newValueDecoder(e *schemaElement, how encoding, data []byte) (valueDecoder, error) {
	switch physical := *e.Physical; {
	case how == plain:
		return plainValues(e, data), nil
	case how == runLength && physical == boolean:
		in := cursor{data: data}
		return booleans(newHybridDecoder(in.prefixed(), 1)), nil
	case how == deltaPacked && (physical == int32Type || physical == int64Type):
		return deltaInts(data, physical), nil
	case how == deltaLengths && physical == byteArray:
		return lengthsThenBytes(data), nil
	case how == deltaPrefixes && (physical == byteArray || physical == fixedBytes):
		return prefixesThenSuffixes(data, e.width()), nil
	case how == byteStreamSplit && e.width() > 0:
		if len(data)%e.width() != 0 {
			return nil, errFewValues()
		}
		return plainValues(e, interleave(data, e.width())), nil
	}
	return nil, sqlerr.Unsupported("Parquet encoding %d for physical type %d", how, *e.Physical)
}

func plainValues(e *schemaElement, data []byte) valueDecoder {
	switch *e.Physical {
	case boolean:
		return booleans(hybridDecoder{width: 1, packed: data, left: 8 * len(data)})
	case byteArray:
		return prefixedValues(data)
	}
	width := e.width()
	return func(raw *column.Vector, n int) error {
		if n > len(data)/width {
			return errFewValues()
		}
		decodeFixed(raw, *e.Physical, data[:n*width], width)
		data = data[n*width:]
		return nil
	}
}

func decodeFixed(raw *column.Vector, physical physicalType, data []byte, width int) {
	switch n := len(data) / width; physical {
	case int32Type:
		out := addInts(raw, n)
		for i := range out {
			out[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case int64Type:
		out := addInts(raw, n)
		for i := range out {
			out[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
		}
	case float32Type:
		out := addFloats(raw, n)
		for i := range out {
			out[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case float64Type:
		out := addFloats(raw, n)
		for i := range out {
			out[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
	default:
		out, text := addStrings(raw, n), asString(data)
		for i := range out {
			out[i] = text[i*width:][:width]
		}
	}
}

func prefixedValues(data []byte) valueDecoder {
	return func(raw *column.Vector, n int) error {
		if n > len(data)/4 {
			return errFewValues()
		}
		out, rest := addStrings(raw, n), data
		for i := range out {
			if len(rest) < 4 {
				return errFewValues()
			}
			end := 4 + int(binary.LittleEndian.Uint32(rest))
			if end > len(rest) {
				return errFewValues()
			}
			out[i], rest = asString(rest[4:end]), rest[end:]
		}
		data = rest
		return nil
	}
}

func booleans(d hybridDecoder) valueDecoder {
	var flags []uint32
	return func(raw *column.Vector, n int) (err error) {
		if flags, err = d.read(flags[:0], n); err != nil {
			return errFewValues()
		}
		out := addInts(raw, n)
		for i, flag := range flags {
			out[i] = int64(flag & 1)
		}
		return nil
	}
}

// interleave turns BYTE_STREAM_SPLIT, which has every value's first byte and then every second, into the plain encoding.
func interleave(data []byte, width int) []byte {
	out, count := make([]byte, len(data)), len(data)/width
	for stream := range min(width, len(data)) {
		for i, b := range data[stream*count:][:count] {
			out[i*width+stream] = b
		}
	}
	return out
}

// appendPlain appends a Flat raw vector in the plain encoding. Booleans, which do not end on a byte, are left to the caller.
func appendPlain(dst []byte, physical physicalType, raw *column.Vector) []byte {
	switch physical {
	case int32Type:
		for _, x := range raw.Ints[:raw.Len] {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(x))
		}
	case int64Type:
		for _, x := range raw.Ints[:raw.Len] {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(x))
		}
	case float32Type:
		for _, x := range raw.Floats[:raw.Len] {
			dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(x)))
		}
	case float64Type:
		for _, x := range raw.Floats[:raw.Len] {
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
		}
	case byteArray:
		for _, s := range raw.Strings[:raw.Len] {
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(s))), s...)
		}
	case fixedBytes:
		for _, s := range raw.Strings[:raw.Len] {
			dst = append(dst, s...)
		}
	}
	return dst
}
