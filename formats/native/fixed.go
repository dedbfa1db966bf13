package native

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// fixedValues makes dst the values in data, unchecked.
func (d *decoder) fixedValues(dst *column.Vector, data []byte) {
	n, le := len(data)/d.width, binary.LittleEndian
	switch t := d.t; t.Class() {
	case column.Ints:
		lo, _ := t.IntRange()
		widen(dst.MakeInts(d.own, n), data, d.width, lo < 0)
	case column.Floats:
		values := dst.MakeFloats(d.own, n)
		for i := range values {
			if d.width == 4 {
				values[i] = float64(math.Float32frombits(le.Uint32(data[4*i:])))
			} else {
				values[i] = math.Float64frombits(le.Uint64(data[8*i:]))
			}
		}
	case column.Wides:
		values := dst.MakeWides(d.own, n)
		for i := range values {
			b := data[16*i:][:16]
			switch t.Kind {
			case column.IPv6:
				values[i] = column.UUIDOfBytes([16]byte(b))
			case column.UUID:
				values[i] = column.Wide{Hi: int64(le.Uint64(b)) ^ math.MinInt64, Lo: le.Uint64(b[8:])}
			default:
				values[i] = column.Wide{Lo: le.Uint64(b), Hi: int64(le.Uint64(b[8:]))}
			}
		}
	case column.Strings:
		values := dst.MakeStrings(d.own, n)
		for i := range values {
			values[i] = unsafe.String(&data[i*d.width], d.width)
		}
	}
}

// appendFixed is the inverse of fixedValues, for a Flat vector.
func appendFixed(dst []byte, v *column.Vector, width int) []byte {
	le := binary.LittleEndian
	dst = slices.Grow(dst, v.Len*width+8)
	switch t := v.Type; t.Class() {
	case column.Ints:
		for _, x := range v.Ints[:v.Len] {
			dst = le.AppendUint64(dst, uint64(x))[:len(dst)+width]
		}
	case column.Floats:
		for _, x := range v.Floats[:v.Len] {
			if width == 4 {
				dst = le.AppendUint32(dst, math.Float32bits(float32(x)))
			} else {
				dst = le.AppendUint64(dst, math.Float64bits(x))
			}
		}
	case column.Wides:
		for _, w := range v.Wides[:v.Len] {
			switch t.Kind {
			case column.IPv6:
				b := column.BytesOfUUID(w)
				dst = append(dst, b[:]...)
			case column.UUID:
				dst = le.AppendUint64(le.AppendUint64(dst, uint64(w.Hi^math.MinInt64)), w.Lo)
			default:
				dst = le.AppendUint64(le.AppendUint64(dst, w.Lo), uint64(w.Hi))
			}
		}
	case column.Strings:
		for _, s := range v.Strings[:v.Len] {
			s = s[:min(len(s), width)] // anything may lie under a NULL
			dst = append(append(dst, s...), make([]byte, width-len(s))...)
		}
	}
	return dst
}

// widen fills dst with the integers that data starts with.
func widen(dst []int64, data []byte, width int, signed bool) {
	le, kept := binary.LittleEndian, int64(-1)
	if !signed {
		kept = 1<<(8*width) - 1
	}
	switch width {
	case 1:
		for i := range dst {
			dst[i] = int64(int8(data[i])) & kept
		}
	case 2:
		for i := range dst {
			dst[i] = int64(int16(le.Uint16(data[2*i:]))) & kept
		}
	case 4:
		for i := range dst {
			dst[i] = int64(int32(le.Uint32(data[4*i:]))) & kept
		}
	default:
		for i := range dst {
			dst[i] = int64(le.Uint64(data[8*i:]))
		}
	}
}

// checkValues refuses the bits that are no value of the vector's type, and
// puts the type's default under each NULL, where a file may hold anything.
func checkValues(v *column.Vector) error {
	t := v.Type
	var lo, hi int64
	switch {
	case t.Kind == column.Decimal && t.Class() == column.Wides:
		for row, w := range v.Wides[:v.Len] {
			if v.IsNull(row) {
				v.Wides[row] = column.Wide{}
			} else if !w.FitsDigits(t.Precision) {
				return outOfRange(w, t)
			}
		}
		return nil
	case t.Kind == column.Bool, t.Kind == column.Enum, t.Kind == column.Decimal:
		lo, hi = t.IntRange()
	case t.Infinity() == 0:
		return nil
	case t.Kind == column.Date:
		lo, hi = column.MinDate, column.MaxDate
	default:
		lo, hi = column.MinDate*column.SecondsPerDay*column.Pow10[t.Scale], (math.MaxInt64-1)/column.Pow10[6-t.Scale]
	}
	labels, filler := t.Labels, column.DefaultValue(t.WithNullable(false)).Int(0)
	if n := len(labels); n > 0 {
		if lo, hi = labels[0].Value, labels[n-1].Value; hi-lo == int64(n-1) {
			labels = nil
		}
	}
	for row, x := range v.Ints[:v.Len] {
		if v.IsNull(row) {
			v.Ints[row] = filler
		} else if (x < lo || x > hi) && !t.IsInfinite(x) || labels != nil && !hasLabel(labels, x) {
			return outOfRange(x, t)
		}
	}
	return nil
}

func hasLabel(labels []column.EnumLabel, x int64) bool {
	_, found := slices.BinarySearchFunc(labels, x, func(l column.EnumLabel, x int64) int { return cmp.Compare(l.Value, x) })
	return found
}

func outOfRange(x any, t *column.Type) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "the stored number %v is no value of type %s", x, column.Excerpt(t.String()))
}
