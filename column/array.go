package column

import (
	"math"

	"github.com/pgch/pgch/sqlerr"
)

// An empty array is the empty string. Any other is
//
//	cells | 0x00 | dimensions (1) | lengths | lower bounds | size of all after the cells (1)
//
// with the cells in row-major order, and each length and bound an integer's
// cell. So arrays order as PostgreSQL's do: by their elements, then by shape.

const (
	// MaxDimensions is PostgreSQL's limit.
	MaxDimensions = 6
	// MaxElements is PostgreSQL's limit on the elements of one array.
	MaxElements = 1<<27 - 1
)

// Bound is one dimension of an array.
type Bound struct{ Lower, Len int }

// Upper returns the last subscript.
func (b Bound) Upper() int { return b.Lower + b.Len - 1 }

// ArrayShape is the first Dims of Bounds, outermost first; the others are zero.
// An empty array has no dimensions.
type ArrayShape struct {
	Dims   int
	Bounds [MaxDimensions]Bound
}

// ListShape returns the shape of n elements in one dimension, counted from 1.
func ListShape(n int) ArrayShape { return ArrayShape{1, [MaxDimensions]Bound{{1, n}}} }

// Count returns the number of elements, or some number above MaxElements.
func (s *ArrayShape) Count() int {
	count := min(s.Dims, 1)
	for _, bound := range s.Bounds[:s.Dims] {
		count = min(count*bound.Len, MaxElements+1)
	}
	return count
}

// Check returns an error if the shape is past PostgreSQL's limits.
func (s *ArrayShape) Check() error {
	if s.Count() > MaxElements {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxElements)
	}
	for _, bound := range s.Bounds[:s.Dims] {
		if bound.Lower < math.MinInt32 || bound.Upper() >= math.MaxInt32 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "array lower bound is too large: %d", bound.Lower)
		}
	}
	return nil
}

// Repeated returns the shape of an array whose members are n arrays of shape s.
func (s *ArrayShape) Repeated(n int) (ArrayShape, error) {
	if s.Dims == MaxDimensions {
		return ArrayShape{}, ErrTooManyDimensions()
	}
	outer := ListShape(n)
	outer.Dims += copy(outer.Bounds[1:], s.Bounds[:s.Dims])
	return outer, outer.Check()
}

// ErrTooManyDimensions returns the error for an array of more than MaxDimensions.
func ErrTooManyDimensions() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxDimensions)
}

// AppendShape ends an array whose cells dst ends with.
func AppendShape(dst []byte, s ArrayShape) []byte {
	if s.Count() == 0 {
		return dst
	}
	start := len(dst)
	dst = append(dst, 0, byte(s.Dims))
	for _, bound := range s.Bounds[:s.Dims] {
		dst = AppendIntCell(dst, int64(bound.Len))
	}
	for _, bound := range s.Bounds[:s.Dims] {
		dst = AppendIntCell(dst, int64(bound.Lower))
	}
	return append(dst, byte(len(dst)+1-start))
}

// EndList is AppendShape for n elements in one dimension, counted from 1.
func EndList(dst []byte, n int) []byte {
	if n == 0 || n > cellSmall-cellZero {
		return AppendShape(dst, ListShape(n))
	}
	return append(dst, 0, 1, byte(cellZero+n), cellZero+1, shortListEnd)
}

// shortListEnd is the size of the shape of one dimension whose length and lower bound take a byte each.
const shortListEnd = 5

// IsShortList reports whether an array has one dimension of a few elements, counted from 1.
func IsShortList(array string) bool {
	return len(array) >= shortListEnd && array[len(array)-1] == shortListEnd && array[len(array)-2] == cellZero+1
}

// ArrayLen returns the number of an array's elements, without reading them.
func ArrayLen(array string) int {
	if n := len(array); n > 0 && array[n-1] == shortListEnd {
		return int(array[n-3] - cellZero)
	}
	return countByShape(array)
}

func countByShape(array string) int {
	if array == "" {
		return 0
	}
	shape := ShapeOf(array)
	return shape.Count()
}

// ArrayCells returns an array's elements.
func ArrayCells(array string) Cells {
	if array == "" {
		return ""
	}
	return Cells(array[:len(array)-int(array[len(array)-1])])
}

// ShapeOf returns an array's shape, without reading its elements.
func ShapeOf(array string) (s ArrayShape) {
	if array == "" {
		return s
	}
	tail := array[len(ArrayCells(array))+1:]
	s.Dims = int(tail[0])
	numbers := Cells(tail[1:])
	for i := range s.Dims {
		s.Bounds[i].Len = int(intOfCell(numbers.Next()))
	}
	for i := range s.Dims {
		s.Bounds[i].Lower = int(intOfCell(numbers.Next()))
	}
	return s
}

func (t *Type) listShape(n int) ArrayShape {
	shape := ListShape(n)
	if t.Flavor != 0 {
		shape.Bounds[0].Lower = 0
	}
	return shape
}

// ExplodeRecords makes each of dst a Flat vector of one field. Every field of a NULL record is NULL.
func ExplodeRecords(dst []*Vector, records *Vector) {
	for i, field := range records.Type.Fields {
		dst[i].MakeZeros(field.Type, 0)
	}
	for row := range records.Len {
		var cells Cells
		if !records.IsNull(row) {
			cells = Cells(records.Str(row))
		}
		for _, field := range dst {
			field.PushCell(cells.Next())
		}
	}
}

// ImplodeRecords makes dst that many records of type t, from a vector for each field.
func ImplodeRecords(dst *Vector, t *Type, fields []*Vector, rows int) {
	var b Builder
	for row := range rows {
		for _, field := range fields {
			b.Bytes = AppendCell(b.Bytes, field, row)
		}
		b.End()
	}
	b.Finish(dst, t)
}
