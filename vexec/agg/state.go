package agg

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

// maxCount bounds the counts in stored and merged states, which leaves room to
// add two of them, or any number of real rows, without overflow.
const maxCount = 1<<62 - 1

// stateReader takes a stored state apart. After a failure it returns zeros, so
// a caller need check only before it does something that relies on what it read.
type stateReader struct {
	rest   string
	failed bool
}

// require fails the reader unless ok, and reports whether it is still sound.
func (r *stateReader) require(ok bool) bool {
	if !ok {
		r.rest, r.failed = "", true
	}
	return !r.failed
}

func (r *stateReader) take(n int) string {
	if !r.require(n <= len(r.rest)) {
		return ""
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *stateReader) uvarint() uint64 {
	x, n := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if !r.require(n > 0) {
		return 0
	}
	r.rest = r.rest[n:]
	return x
}

func (r *stateReader) varint() int64 {
	x := r.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

func (r *stateReader) uint64() uint64 {
	if s := r.take(8); len(s) == 8 {
		return binary.LittleEndian.Uint64([]byte(s))
	}
	return 0
}

func (r *stateReader) float() float64 { return math.Float64frombits(r.uint64()) }

// count reads a number of rows, which is never zero in a state that is not empty.
func (r *stateReader) count() int64 {
	if n := r.uvarint(); r.require(n > 0 && n <= maxCount) {
		return int64(n)
	}
	return 0
}

// length reads how many items follow, each of at least itemBytes.
func (r *stateReader) length(itemBytes int) int {
	if n := r.uvarint(); r.require(n <= uint64(len(r.rest)/itemBytes)) {
		return int(n)
	}
	return 0
}

func (r *stateReader) text() string { return r.take(r.length(1)) }

func appendFloat(dst []byte, x float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
}

func appendText(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// appendWide takes two bytes for a small number of either sign.
func appendWide(dst []byte, w column.Wide) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, int64(w.Lo)), w.Hi^int64(w.Lo)>>63)
}

func (r *stateReader) wide() column.Wide {
	lo := r.varint()
	return column.Wide{Lo: uint64(lo), Hi: r.varint() ^ lo>>63}
}

// appendDecimal writes text, which unlike a Numeric's own bytes can be checked by parsing it.
func appendDecimal(dst []byte, d *apd.Decimal) []byte { return appendText(dst, d.Text('f')) }

// numeric reads what appendDecimal wrote, as a Numeric.
func (r *stateReader) numeric() string {
	v, err := column.ParseConst(column.TypeNumeric, r.text(), column.TextOptions{})
	if !r.require(err == nil) {
		return ""
	}
	return v.Str(0)
}

// appendValue writes a row of any type.
func appendValue(dst []byte, v *column.Vector, row int) []byte {
	switch v.Type.Class() {
	case column.Ints:
		return binary.AppendVarint(dst, v.Int(row))
	case column.Floats:
		return appendFloat(dst, v.Float(row))
	case column.Wides:
		return appendWide(dst, v.Wide(row))
	}
	if v.Type.Kind != column.Numeric {
		return appendText(dst, v.Str(row))
	}
	var d apd.Decimal
	column.DecodeNumeric(&d, v.Str(row))
	return appendDecimal(dst, &d)
}

// value sets a row of the Flat vector dst, and fails unless dst's type allows
// the value. A string is a part of the state, not a copy.
func (r *stateReader) value(dst *column.Vector, row int) {
	switch t := dst.Type; {
	case t.Class() == column.Ints:
		dst.Ints[row] = r.varint()
		r.require(validWord(t, dst.Ints[row]))
	case t.Class() == column.Floats:
		dst.Floats[row] = r.float()
		r.require(validWord(t, column.FloatKey(dst.Floats[row])))
	case t.Class() == column.Wides:
		dst.Wides[row] = r.wide()
		r.require(t.Kind != column.Decimal || dst.Wides[row].FitsDigits(t.Precision))
	case t.Kind == column.Numeric:
		dst.Strings[row] = r.numeric()
	default:
		dst.Strings[row] = r.text()
		r.require(validString(t, dst.Strings[row]))
	}
}

func validWord(t *column.Type, word int64) bool {
	switch t.Kind {
	case column.UInt64:
		return true
	case column.Float32, column.Float64:
		x := column.FloatOfKey(word)
		if t.Kind == column.Float32 {
			x = float64(float32(x))
		}
		return column.FloatKey(x) == word
	case column.Enum:
		return slices.ContainsFunc(t.Labels, func(l column.EnumLabel) bool { return l.Value == word })
	}
	lo, hi := t.IntRange()
	return lo <= word && word <= hi
}

// validString does not ask for UTF-8, since ClickHouse's functions can put any
// bytes in a String.
func validString(t *column.Type, s string) bool {
	switch t.Kind {
	case column.FixedString:
		return len(s) == t.Length
	case column.Array, column.Record, column.Map, column.JSON, column.JSONB, column.Inet:
		return column.Valid(t, s)
	}
	return t.Length == 0 || utf8.RuneCountInString(s) <= t.Length
}

// nullableCells reads an array of type list that has one dimension.
func (r *stateReader) nullableCells(list *column.Type) column.Cells {
	array := r.text()
	if !r.require(column.Valid(list, array) && column.ShapeOf(array).Dims == 1) {
		return ""
	}
	return column.ArrayCells(array)
}

// cells is nullableCells for an array without NULLs.
func (r *stateReader) cells(list *column.Type) column.Cells {
	if cells := r.nullableCells(list); r.require(!cells.HasNull()) {
		return cells
	}
	return ""
}

// appendCells writes what stateReader.cells reads.
func appendCells(dst, cells []byte, n int) []byte {
	var room [16]byte
	shape := column.EndList(room[:0], n)
	return append(append(binary.AppendUvarint(dst, uint64(len(cells)+len(shape))), cells...), shape...)
}

// appendWords sorts words, and writes their number and the gaps between them.
func appendWords(dst []byte, words []int64) []byte {
	slices.Sort(words)
	dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(len(words))), words[0])
	for i, word := range words[1:] {
		dst = binary.AppendUvarint(dst, uint64(word-words[i]))
	}
	return dst
}

// words reads what appendWords wrote of type t, into buf's memory. It returns none on failure.
func (r *stateReader) words(buf []int64, t *column.Type) []int64 {
	buf = column.Resize(buf, r.length(1))
	for i := range buf {
		if i == 0 {
			buf[i] = r.varint()
		} else {
			buf[i] = buf[i-1] + int64(r.uvarint())
		}
		if !r.require(validWord(t, buf[i])) {
			return buf[:0]
		}
	}
	r.require(len(buf) > 0)
	return buf
}
