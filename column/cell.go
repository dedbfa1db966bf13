package column

import (
	"encoding/binary"
	"math"
	"strings"
)

// A cell is one value, or NULL, inside an array or a record. Cells of one type
// order as their values do, with NULL last, and no cell is a prefix of another.
// The first byte tells the length, so they can be passed over without a type:
//
//	0x01       a string, with 0x00 as 01 01 and 0x01 as 01 02, then 0x00
//	0x02       a float, in 8 bytes
//	0x03       a 128-bit integer, in 16 bytes
//	0x04-0x0B  a negative integer, in 8 to 1 bytes
//	0x0C-0xF6  an integer from 0 to 234
//	0xF7-0xFE  a greater integer, in 1 to 8 bytes
//	0xFF       NULL
const (
	cellString = 0x01
	cellFloat  = 0x02
	cellWide   = 0x03
	cellZero   = 0x0C
	cellSmall  = 0xF6
	cellNull   = 0xFF
	cellEscape = 0x01

	// NullCell is the cell of a NULL of any type.
	NullCell = "\xff"
)

// AppendCell appends the cell of a row of any shape, which may be NULL.
func AppendCell(dst []byte, v *Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, cellNull)
	}
	switch v.Type.Class() {
	case Ints:
		return appendIntCells(dst, v.Type.signMask(), v.Int(row))
	case Floats:
		x := v.Float(row)
		key := FloatKey(x)
		if x == 0 && math.Signbit(x) {
			key = -1 // which FloatKey leaves free, and FloatOfKey reads as -0
		}
		return binary.BigEndian.AppendUint64(append(dst, cellFloat), uint64(key^math.MinInt64))
	case Wides:
		return appendUUIDBytes(append(dst, cellWide), v, row)
	}
	return AppendStringCell(dst, v.Str(row))
}

// AppendCells appends the cells of rows lo to hi.
func AppendCells(dst []byte, v *Vector, lo, hi int) []byte {
	if v.Shape != Flat || len(v.Nulls) > 0 || v.Type.Class() != Ints {
		for row := lo; row < hi; row++ {
			dst = AppendCell(dst, v, row)
		}
		return dst
	}
	return appendIntCells(dst, v.Type.signMask(), v.Ints[lo:hi]...)
}

// AppendIntCell appends the cell of a value of class Ints other than a UInt64.
func AppendIntCell(dst []byte, x int64) []byte { return appendIntCells(dst, -1, x) }

// AppendStringCell appends the cell of a value of class Strings.
func AppendStringCell(dst []byte, s string) []byte {
	dst = append(dst, cellString)
	for n := plainPrefix(s); n < len(s); n = plainPrefix(s) {
		dst, s = append(append(dst, s[:n]...), cellEscape, s[n]+1), s[n+1:]
	}
	return append(append(dst, s...), 0)
}

// cellSizes gives the length of a cell by its first byte, or 0 for a string.
var cellSizes = func() (sizes [256]uint8) {
	sizes[cellFloat], sizes[cellWide], sizes[cellNull] = 1+8, 1+16, 1
	for tag := cellWide + 1; tag < cellNull; tag++ {
		sizes[tag] = uint8(1 + max(0, cellZero-tag, tag-cellSmall))
	}
	return sizes
}()

// cellSize returns the length of the cell that s starts with.
func cellSize(s string) int {
	if size := cellSizes[s[0]]; size > 0 {
		return int(size)
	}
	return 1 + strings.IndexByte(s, 0)
}

// Cells is a run of cells: the elements of an array, or a whole record.
type Cells string

// Next takes the first cell off c. Past the end it gives NULLs.
func (c *Cells) Next() string {
	if *c == "" {
		return NullCell
	}
	size := cellSize(string(*c))
	cell := (*c)[:size]
	*c = (*c)[size:]
	return string(cell)
}

// Skip returns what follows the first n cells, or as many as there are.
func (c Cells) Skip(n int) Cells {
	at := 0
	for ; n > 0 && at < len(c); n-- {
		size := int(cellSizes[c[at]])
		if size == 0 {
			size = cellSize(string(c[at:]))
		}
		at += size
	}
	return c[at:]
}

// Take takes the first n cells off c, or as many as there are.
func (c *Cells) Take(n int) Cells {
	all := *c
	*c = all.Skip(n)
	return all[:len(all)-len(*c)]
}

// Index returns the place, counted from 0, of the first cell that is the one sought, or -1.
func (c Cells) Index(sought string) int {
	// Most searches fail, and a search of the bytes shows that sooner than a walk.
	if !strings.Contains(string(c), sought) {
		return -1
	}
	for place, at := 0, 0; at < len(c); place++ {
		size := cellSize(string(c[at:]))
		if size == len(sought) && c[at] == sought[0] && string(c[at:at+size]) == sought {
			return place
		}
		at += size
	}
	return -1
}

// Len returns the number of cells.
func (c Cells) Len() (n int) {
	for at := 0; at < len(c); n++ {
		at += cellSize(string(c[at:]))
	}
	return n
}

// Split appends each cell to dst.
func (c Cells) Split(dst []string) []string {
	for c != "" {
		dst = append(dst, c.Next())
	}
	return dst
}

// HasNull reports whether any cell is a NULL.
func (c Cells) HasNull() bool { return c.Index(NullCell) >= 0 }

// At returns cell i, counting from 0, or a NULL if there is none.
func (c Cells) At(i int) string {
	c = c.Skip(i)
	return c.Next()
}

func intOfCell(cell string) (x int64) {
	if len(cell) == 1 {
		return int64(cell[0]) - cellZero
	}
	if cell[0] < cellZero {
		x = -1
	}
	for i := 1; i < len(cell); i++ {
		x = x<<8 | int64(cell[i])
	}
	return x
}

// StringOfCell returns the value in a cell of class Strings that is not NULL.
func StringOfCell(cell string) string {
	s := cell[1 : len(cell)-1]
	if strings.IndexByte(s, cellEscape) < 0 {
		return s
	}
	var plain strings.Builder
	plain.Grow(len(s))
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b == cellEscape && i+1 < len(s) {
			i++
			b = s[i] - 1
		}
		plain.WriteByte(b)
	}
	return plain.String()
}

// The Push methods add one row to a vector that is Flat and owns its rows.

// PushCell adds the value in a cell of v's type.
func (v *Vector) PushCell(cell string) {
	switch cell[0] {
	case cellNull:
		v.PushNull()
	case cellString:
		v.PushString(StringOfCell(cell))
	case cellFloat:
		v.PushFloat(FloatOfKey(bigEndian(cell[1:]) ^ math.MinInt64))
	case cellWide:
		v.Wides = append(v.Wides[:v.Len], UUIDOfBytes([16]byte([]byte(cell[1:]))))
		v.pushed()
	default:
		v.PushInt(intOfCell(cell))
	}
}

// PushCells adds the value in each cell.
func (v *Vector) PushCells(cells Cells) {
	if len(v.Nulls) == 0 && v.Type.Class() == Ints {
		ints, at := v.Ints[:v.Len], 0
		for at < len(cells) && cells[at] != cellNull {
			ints, at = append(ints, leadingInt(string(cells[at:]))), at+int(cellSizes[cells[at]])
		}
		v.Ints, v.Len, cells = ints, len(ints), cells[at:]
	}
	for cells != "" {
		v.PushCell(cells.Next())
	}
}

// PushInt adds a row of class Ints.
func (v *Vector) PushInt(x int64) {
	v.Ints = append(v.Ints[:v.Len], x)
	v.pushed()
}

// PushFloat adds a row of class Floats.
func (v *Vector) PushFloat(x float64) {
	v.Floats = append(v.Floats[:v.Len], x)
	v.pushed()
}

// PushString adds a row of class Strings.
func (v *Vector) PushString(s string) {
	v.Strings = append(v.Strings[:v.Len], s)
	v.pushed()
}

// PushNull adds a NULL.
func (v *Vector) PushNull() {
	if len(v.Nulls) == 0 {
		v.MakeNulls()
	}
	v.ownNulls = append(v.ownNulls[:v.Len], true)
	v.Nulls = v.ownNulls
	v.appendZeroRows(1)
}

func (v *Vector) pushed() {
	if len(v.Nulls) > 0 {
		v.ownNulls = append(v.ownNulls[:v.Len], false)
		v.Nulls = v.ownNulls
	}
	v.Len++
}

// Builder makes the strings of a vector in one allocation. Append a row's bytes
// to Bytes and call End, for each row, and then call Finish. It can be reused.
type Builder struct {
	Bytes []byte
	ends  []int
	nulls []bool
}

// Reset drops what has been built since the last Finish.
func (b *Builder) Reset() { b.Bytes, b.ends, b.nulls = b.Bytes[:0], b.ends[:0], b.nulls[:0] }

// End ends a row.
func (b *Builder) End() { b.ends = append(b.ends, len(b.Bytes)) }

// EndNull ends a row, to which nothing has been appended, as NULL.
func (b *Builder) EndNull() {
	for len(b.nulls) < len(b.ends) {
		b.nulls = append(b.nulls, false)
	}
	b.nulls = append(b.nulls, true)
	b.End()
}

// Finish makes dst a Flat vector of the rows, and resets b.
func (b *Builder) Finish(dst *Vector, t *Type) {
	all, start, out := string(b.Bytes), 0, dst.MakeStrings(t, len(b.ends))
	for i, end := range b.ends {
		out[i], start = all[start:end], end
	}
	if len(b.nulls) > 0 {
		copy(dst.MakeNulls(), b.nulls)
	}
	b.Reset()
}
