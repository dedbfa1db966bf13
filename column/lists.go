package column

import (
	"sync"

	"github.com/pgch/pgch/column/kernel"
)

// Explode makes dst a Flat vector of the elements of all the arrays, which may
// be more than BlockRows. It returns, in the memory of ends, where each row's
// elements end. A NULL array has none.
func Explode(dst *Vector, ends []uint32, arrays *Vector) []uint32 {
	elem := arrays.Type.Elem
	dst.MakeZeros(elem, 0)
	if elements, own := arrays.Lists(); elements != nil && !arrays.HasNulls() {
		dst.Append(elements)
		return append(ends[:0], own...)
	}
	ends = Resize(ends, arrays.Len)
	rows, count := arrays.Flatten(new(Vector)).Strings[:len(ends)], 0
	for row, array := range rows {
		if len(arrays.Nulls) == 0 || !arrays.Nulls[row] {
			count += ArrayLen(array)
		}
		ends[row] = uint32(count)
	}
	switch elem.Class() {
	case Ints:
		decodeIntArrays(dst, dst.MakeInts(elem, count), rows, ends)
	case Floats:
		decodeArrays(dst, dst.MakeFloats(elem, count), rows, ends, decodeFloats)
	case Strings:
		decodeArrays(dst, dst.MakeStrings(elem, count), rows, ends, decodeStringCells)
	default:
		for row, array := range rows {
			if !arrays.IsNull(row) {
				dst.PushCells(ArrayCells(array))
			}
		}
	}
	return ends
}

// decodeArrays fills values, which are the rows of dst, and marks its NULLs.
func decodeArrays[T any](dst *Vector, values []T, arrays []string, ends []uint32, decode func([]T, string) bool) {
	start := uint32(0)
	for row, end := range ends {
		if decode(values[start:end], arrays[row]) {
			markNulls(dst, arrays[row], start, end)
		}
		start = end
	}
}

// decodeIntArrays is decodeArrays, two arrays at a time.
func decodeIntArrays(dst *Vector, values []int64, arrays []string, ends []uint32) {
	start := uint32(0)
	for row := 0; row < len(ends); row += 2 {
		next := min(row+1, len(ends)-1) // a last array by itself is paired with no elements
		middle, end := ends[row], ends[next]
		if decodeTwoInts(values[start:middle], values[middle:end], arrays[row], arrays[next]) {
			markNulls(dst, arrays[row], start, middle)
			markNulls(dst, arrays[next], middle, end)
		}
		start = end
	}
}

// markNulls notes which of an array's elements, which are rows start to end of dst, are NULL.
func markNulls(dst *Vector, array string, start, end uint32) {
	if len(dst.Nulls) == 0 {
		dst.MakeNulls()
	}
	for i, cells := start, Cells(array); i < end; i++ {
		dst.Nulls[i] = cells.Next() == NullCell
	}
}

// Implode is the inverse of Explode, for arrays of type t that have one
// dimension. They count from 1, or from 0 if t is int2vector or oidvector.
func Implode(dst *Vector, t *Type, elements *Vector, ends []uint32) {
	const usualCell = 4
	b, start := Builder{Bytes: make([]byte, 0, usualCell*elements.Len+shortListEnd*len(ends)), ends: make([]int, 0, len(ends))}, 0
	for _, end := range ends {
		if b.Bytes = AppendCells(b.Bytes, elements, start, int(end)); t.Flavor == 0 {
			b.Bytes = EndList(b.Bytes, int(end)-start)
		} else {
			b.Bytes = AppendShape(b.Bytes, t.listShape(int(end)-start))
		}
		b.End()
		start = int(end)
	}
	b.Finish(dst, t)
}

// explodedList is a Dictionary of arrays that encodes them only when one is asked
// for. So a chain of array functions passes the elements along.
type explodedList struct {
	of       *Type
	elements Vector
	ends     []uint32

	once    sync.Once
	encoded Vector
}

func (l *explodedList) entries() []string {
	l.once.Do(func() { Implode(&l.encoded, l.of, &l.elements, l.ends) })
	return l.encoded.Strings
}

func (l *explodedList) Len() int                            { return len(l.ends) }
func (l *explodedList) Sorted() bool                        { return false }
func (l *explodedList) Search(string) (int, bool)           { return 0, false }
func (l *explodedList) Entry(code uint32) string            { return l.entries()[code] }
func (l *explodedList) Gather(dst []string, codes []uint32) { kernel.Gather(dst, l.entries(), codes) }

// MakeLists is Implode for at least one array, put off until their bytes are
// needed. It takes over the memory of elements, which is Flat, and of ends.
func (v *Vector) MakeLists(t *Type, elements *Vector, ends []uint32) {
	if elements.Type.Class() == Floats {
		for i, x := range elements.Floats[:elements.Len] {
			if x != x { // Cells have only one NaN, and a hash could tell.
				elements.Floats[i] = FloatOfKey(FloatKey(x))
			}
		}
	}
	codes := v.MakeDict(t, len(ends), &explodedList{of: t, elements: *elements, ends: ends})
	for i := range codes {
		codes[i] = uint32(i)
	}
}

// Lists returns what MakeLists was given, which must not be changed, or nil unless v still has just those rows.
func (v *Vector) Lists() (elements *Vector, ends []uint32) {
	list, ok := v.Dict.(*explodedList)
	// A cast may have given arrays of untyped NULLs another class of element.
	if !ok || v.Shape != Dict || v.Len != len(list.ends) || v.Type.Kind != Array ||
		v.Type.Elem.Class() != list.elements.Type.Class() || !isIdentity(v.Codes[:v.Len]) {
		return nil, nil
	}
	return &list.elements, list.ends
}
