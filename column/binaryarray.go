package column

import (
	"encoding/binary"

	"github.com/pgch/pgch/sqlerr"
)

// On the wire an array and a record are 32-bit words around their members:
//
//	dimensions | has NULLs | element OID | (length | lower bound)... | (size | value)...
//	fields | (OID | size | value)...
//
// A NULL has the size -1.
const wordSize = 4

func appendWord(dst []byte, x int) []byte { return binary.BigEndian.AppendUint32(dst, uint32(x)) }

func appendSized(dst []byte, cell string, encode CellEncoder) []byte {
	at := len(dst)
	if dst = appendWord(dst, -1); cell != NullCell {
		dst = encode(dst, cell)
		binary.BigEndian.PutUint32(dst[at:], uint32(len(dst)-at-wordSize))
	}
	return dst
}

func binaryArrayEncoder(t *Type) Encoder {
	element, oid := BinaryEncoder(t.Elem).OfCells(t.Elem), int(t.Elem.PG().OID)
	return func(dst []byte, v *Vector, row int) []byte {
		array := v.Str(row)
		shape := ShapeOf(array)
		dst = appendWord(appendWord(dst, shape.Dims), 0)
		hasNulls := len(dst) - 1
		dst = appendWord(dst, oid)
		for _, bound := range shape.Bounds[:shape.Dims] {
			dst = appendWord(appendWord(dst, bound.Len), bound.Lower)
		}
		for cells := ArrayCells(array); cells != ""; {
			cell := cells.Next()
			if dst = appendSized(dst, cell, element); cell == NullCell {
				dst[hasNulls] = 1
			}
		}
		return dst
	}
}

func binaryRecordEncoder(t *Type) Encoder {
	fields, oids := make([]CellEncoder, len(t.Fields)), make([]int, len(t.Fields))
	for i, field := range t.Fields {
		fields[i], oids[i] = BinaryEncoder(field.Type).OfCells(field.Type), int(field.Type.PG().OID)
	}
	return func(dst []byte, v *Vector, row int) []byte {
		cells := Cells(v.Str(row))
		dst = appendWord(dst, len(fields))
		for i, encode := range fields {
			dst = appendSized(appendWord(dst, oids[i]), cells.Next(), encode)
		}
		return dst
	}
}

func binaryArrayDecoder(t *Type) Decoder {
	r := &arrayReader{t: t, element: BinaryDecoder(t.Elem)}
	return stringsDecoder(r.parseBinary)
}

func (r *arrayReader) parseBinary(s string) (string, error) {
	r.reset()
	rest, sound := cursor(s), true
	word := func() int {
		if sound = sound && len(rest) >= wordSize; !sound {
			return 0
		}
		return int(bigEndian(rest.take(wordSize)))
	}
	dims, flags, oid := word(), word(), uint32(word())
	switch elem := r.t.Elem.PG(); {
	case !sound || dims < 0 || flags&^1 != 0:
		return "", binaryError(r.t)
	case dims > MaxDimensions:
		return "", ErrTooManyDimensions()
	case oid != elem.OID:
		return "", sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)", oid, elem.OID, elem.SQLName)
	}
	for ; r.shape.Dims < dims; r.shape.Dims++ {
		length, lower := word(), word()
		r.shape.Bounds[r.shape.Dims], sound = Bound{Len: max(length, 0), Lower: lower}, sound && length >= 0
	}
	for count := r.shape.Count(); sound && count > 0; count-- {
		size := word()
		if sound = sound && size <= len(rest) && (size >= 0 || size == -1 && r.t.Flavor == 0); sound {
			r.add(rest.take(max(size, 0)), size < 0)
		}
	}
	if !sound || rest != "" || r.t.Flavor != 0 && dims > 0 && r.shape != r.t.listShape(len(r.fields)) {
		return "", binaryError(r.t)
	}
	return r.finish()
}
