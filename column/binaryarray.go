package column

import (
	"encoding/binary"
	"strings"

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
	elem := t.innermost().Elem
	element, oid := BinaryEncoder(elem).OfCells(elem), int(elem.PG().OID)
	return func(dst []byte, v *Vector, row int) []byte {
		array, err := unnest(t, v.Str(row))
		if err != nil {
			sqlerr.Raise(err)
		}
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
	r := &arrayReader{t: t.innermost(), element: BinaryDecoder(t.innermost().Elem)}
	return stringsDecoder(func(s string) (string, error) {
		array, err := r.parseBinary(s)
		if err != nil {
			return "", err
		}
		return nestAs(t, array)
	})
}

// nestAs is Nest for every level of t.
func nestAs(t *Type, array string) (_ string, err error) {
	if t.Elem.Kind != Array {
		return array, nil
	}
	if array, err = Nest(array); err != nil {
		return "", err
	}
	var nested []byte
	for cells := ArrayCells(array); cells != ""; {
		member, err := nestAs(t.Elem, StringOfCell(cells.Next()))
		if err != nil {
			return "", err
		}
		nested = AppendStringCell(nested, member)
	}
	return string(EndList(nested, ArrayLen(array))), nil
}

func binaryMapDecoder(t *Type) Decoder {
	scanner := newContainerScanner(t, TextOptions{})
	return stringsDecoder(func(s string) (string, error) {
		text, ok := strings.CutPrefix(s, jsonbVersion)
		if !ok || CheckText(text) != nil {
			return "", binaryError(t)
		}
		return scanner.parse(text)
	})
}

func binaryTupleDecoder(t *Type) Decoder {
	decoders := make([]Decoder, len(t.Fields))
	for i, field := range t.Fields {
		decoders[i] = BinaryDecoder(field.Type)
	}
	var value Vector
	return stringsDecoder(func(s string) (string, error) {
		rest := cursor(s)
		if len(rest) < wordSize || int(bigEndian(rest.take(wordSize))) != len(t.Fields) {
			return "", binaryError(t)
		}
		var cells []byte
		for i, field := range t.Fields {
			if len(rest) < 2*wordSize || uint32(bigEndian(rest.take(wordSize))) != field.Type.PG().OID {
				return "", binaryError(t)
			}
			size := int(bigEndian(rest.take(wordSize)))
			if size < -1 || size > len(rest) {
				return "", binaryError(t)
			}
			value.MakeZeros(field.Type, 0)
			if _, err := DecodeNullable(decoders[i], &value, []string{rest.take(max(size, 0))}, []bool{size < 0}); err != nil {
				return "", err
			}
			cells = AppendCell(cells, &value, 0)
		}
		if rest != "" {
			return "", binaryError(t)
		}
		return string(cells), nil
	})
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
