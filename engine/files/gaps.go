package files

import (
	"slices"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
)

// A file that fills a table may lack a column, or a key in some rows. Where the table would put
// something else there than the type's default, the scan has one more column, which marks those gaps.

// GapFields returns the columns of marks for the fields at some positions.
func GapFields(defaulted []int) (fields []column.Field) {
	for _, col := range defaulted {
		fields = append(fields, column.Field{Name: "gaps of column " + strconv.Itoa(col+1), Type: column.TypeBool})
	}
	return fields
}

// gapReader reads a piece's gaps in one column as a Bool.
type gapReader struct {
	formats.Gap
	segment column.Segment
}

func newGapReader(segment column.Segment, col int) gapReader {
	r := gapReader{segment: segment}
	if sparse, ok := segment.(formats.Sparse); ok {
		r.Gap = sparse.Gaps[col]
	}
	return r
}

func (r gapReader) Close() {}

func (r gapReader) Read(dst *column.Vector, block int) error {
	rows := r.segment.Rows(block)
	switch {
	case r.All:
		dst.MakeConst(column.ConstInt(column.TypeBool, 1), 0, rows)
	case r.Rows == nil:
		dst.MakeConst(column.ConstInt(column.TypeBool, 0), 0, rows)
	default:
		start := 0
		for earlier := range block {
			start += r.segment.Rows(earlier)
		}
		marks := dst.MakeInts(column.TypeBool, rows)
		clear(marks)
		first, _ := slices.BinarySearch(r.Rows, start)
		end, _ := slices.BinarySearch(r.Rows, start+rows)
		for _, row := range r.Rows[first:end] {
			marks[row-start] = 1
		}
	}
	return nil
}
