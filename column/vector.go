// Package column holds types, vectors of values and batches of vectors, with
// their text and binary forms.
//
// A Vector has one of four classes, fixed by its type, and one of four shapes,
// which its producer picks for each batch:
//
//	        Flat   Const   Packed   Dict
//	Ints     x       x       x
//	Floats   x       x
//	Wides    x       x
//	Strings  x       x                x
//
// Code that does not care about the shape calls Flatten and reads a slice.
//
// A producer owns its vectors and overwrites them for the next batch, so a
// consumer may not change one and must Clone or Append what it keeps. Strings
// and dictionaries are immutable and may be kept freely. Nothing here is safe
// for concurrent change; concurrent reads are.
package column

import "slices"

// BlockRows is the most rows in a stored block and in a batch between
// operators. At 8192 a few columns of codes stay in the L2 cache, and the cost
// of a call is spread thin enough not to show in a profile.
const BlockRows = 8192

// Shape is how a Vector encodes its rows.
type Shape uint8

const (
	// Flat holds row i at index i of the class's slice.
	Flat Shape = iota
	// Const holds the value of every row at index 0.
	Const
	// Packed holds row i as Base + Step*Codes[i]. Step is positive, no code from
	// 0 to MaxCode overflows an int64, and for UInt64 Base is not negative. So
	// codes order as their values do.
	Packed
	// Dict holds row i as entry Codes[i] of Dict.
	Dict
)

// Vector is a run of values of one type. Only the fields that its class and
// shape name are meaningful; the others are spare capacity.
type Vector struct {
	Type  *Type
	Len   int
	Shape Shape

	Ints    []int64
	Floats  []float64
	Wides   []Wide
	Strings []string

	Codes []uint32
	// MinCode and MaxCode bound Codes. They need not be tight.
	MinCode, MaxCode uint32
	Base, Step       int64
	Dict             Dictionary

	// Nulls is empty, or has an entry for each row whatever the shape. Under a
	// NULL lies an arbitrary value that is safe to decode.
	Nulls []bool

	borrowed bool   // the value slices belong to another vector
	ownNulls []bool // Nulls may be borrowed even when the values are not
}

// Batch is some rows of several columns. Len counts even with no columns.
type Batch struct {
	Cols []*Vector
	Len  int
}

// Resize returns s with length n and arbitrary contents, reusing its memory if it can.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, max(n, min(2*cap(s), BlockRows)))
	}
	return s[:n]
}

func (v *Vector) begin(t *Type, n int, shape Shape) {
	if v.borrowed {
		*v = Vector{ownNulls: v.ownNulls}
	}
	v.Type, v.Len, v.Shape, v.Dict, v.Nulls = t, n, shape, nil, nil
}

// MakeInts makes v a Flat vector of n rows without NULLs, and returns them to be filled.
func (v *Vector) MakeInts(t *Type, n int) []int64 {
	v.begin(t, n, Flat)
	v.Ints = Resize(v.Ints, n)
	return v.Ints
}

// MakeFloats is MakeInts for class Floats.
func (v *Vector) MakeFloats(t *Type, n int) []float64 {
	v.begin(t, n, Flat)
	v.Floats = Resize(v.Floats, n)
	return v.Floats
}

// MakeWides is MakeInts for class Wides.
func (v *Vector) MakeWides(t *Type, n int) []Wide {
	v.begin(t, n, Flat)
	v.Wides = Resize(v.Wides, n)
	return v.Wides
}

// MakeStrings is MakeInts for class Strings.
func (v *Vector) MakeStrings(t *Type, n int) []string {
	v.begin(t, n, Flat)
	v.Strings = Resize(v.Strings, n)
	return v.Strings
}

// MakePacked makes v a Packed vector and returns its codes to be filled.
func (v *Vector) MakePacked(t *Type, n int, base, step int64, maxCode uint32) []uint32 {
	v.begin(t, n, Packed)
	v.Base, v.Step, v.MinCode, v.MaxCode = base, step, 0, maxCode
	v.Codes = Resize(v.Codes, n)
	return v.Codes
}

// MakeBools makes v a vector of booleans and returns its flags, to be filled with 0 or 1.
func (v *Vector) MakeBools(n int) []uint32 { return v.MakePacked(TypeBool, n, 0, 1, 1) }

// MakeDict makes v a Dict vector and returns its codes to be filled. Narrow
// MinCode and MaxCode afterwards if more is known. dict must not be empty.
func (v *Vector) MakeDict(t *Type, n int, dict Dictionary) []uint32 {
	v.begin(t, n, Dict)
	v.Dict, v.MinCode, v.MaxCode = dict, 0, uint32(dict.Len()-1)
	v.Codes = Resize(v.Codes, n)
	return v.Codes
}

// MakeZeros makes v a Flat vector of n zeros or empty strings. With n = 0 it
// readies v for Append.
func (v *Vector) MakeZeros(t *Type, n int) {
	switch t.Class() {
	case Ints:
		clear(v.MakeInts(t, n))
	case Floats:
		clear(v.MakeFloats(t, n))
	case Wides:
		clear(v.MakeWides(t, n))
	case Strings:
		clear(v.MakeStrings(t, n))
	}
}

// MakeConst makes v n copies of a row of src, which must be another vector.
func (v *Vector) MakeConst(src *Vector, row, n int) {
	switch src.Type.Class() {
	case Ints:
		v.MakeInts(src.Type, 1)[0] = src.Int(row)
	case Floats:
		v.MakeFloats(src.Type, 1)[0] = src.Float(row)
	case Wides:
		v.MakeWides(src.Type, 1)[0] = src.Wide(row)
	case Strings:
		v.MakeStrings(src.Type, 1)[0] = src.Str(row)
	}
	v.Shape, v.Len = Const, n
	if src.IsNull(row) {
		fill(v.MakeNulls(), true)
	}
}

// MakeNulls gives v a mask of its own with no row NULL, and returns it to be filled.
func (v *Vector) MakeNulls() []bool {
	v.ownNulls = Resize(v.ownNulls, v.Len)
	clear(v.ownNulls)
	v.Nulls = v.ownNulls
	return v.Nulls
}

// AddNulls makes NULL every row that is set in nulls, which may be empty.
func (v *Vector) AddNulls(nulls []bool) {
	if len(nulls) == 0 {
		return
	}
	before := v.Nulls
	v.ownNulls = Resize(v.ownNulls, v.Len)
	v.Nulls = v.ownNulls
	if len(before) == 0 {
		copy(v.Nulls, nulls)
		return
	}
	for i := range v.Nulls {
		v.Nulls[i] = before[i] || nulls[i]
	}
}

// Borrow makes v a view of rows lo to hi of src, valid for as long as src is.
// The caller may then change v's Type, Base and Step, or add NULLs.
func (v *Vector) Borrow(src *Vector, lo, hi int) {
	view := Vector{
		Type: src.Type, Len: hi - lo, Shape: src.Shape,
		MinCode: src.MinCode, MaxCode: src.MaxCode, Base: src.Base, Step: src.Step, Dict: src.Dict,
		borrowed: true, ownNulls: v.ownNulls,
	}
	if len(src.Nulls) > 0 {
		view.Nulls = src.Nulls[lo:hi:hi]
	}
	if src.Shape == Const {
		lo, hi = 0, 1
	}
	switch class := src.Type.Class(); {
	case src.Shape == Packed || src.Shape == Dict:
		view.Codes = src.Codes[lo:hi:hi]
	case class == Ints:
		view.Ints = src.Ints[lo:hi:hi]
	case class == Floats:
		view.Floats = src.Floats[lo:hi:hi]
	case class == Wides:
		view.Wides = src.Wides[lo:hi:hi]
	default:
		view.Strings = src.Strings[lo:hi:hi]
	}
	*v = view
}

// Slice returns a new view of rows lo to hi, valid for as long as v is.
func (v *Vector) Slice(lo, hi int) *Vector {
	view := new(Vector)
	view.Borrow(v, lo, hi)
	return view
}

// Clone returns a copy of the same shape that outlives v.
func (v *Vector) Clone() *Vector {
	c := v.Slice(0, v.Len)
	c.Ints, c.Floats, c.Wides = slices.Clone(c.Ints), slices.Clone(c.Floats), slices.Clone(c.Wides)
	c.Strings, c.Codes = slices.Clone(c.Strings), slices.Clone(c.Codes)
	c.ownNulls = slices.Clone(c.Nulls)
	c.Nulls, c.borrowed = c.ownNulls, false
	return c
}

// Clone returns a copy that outlives b.
func (b *Batch) Clone() *Batch {
	c := &Batch{Cols: make([]*Vector, len(b.Cols)), Len: b.Len}
	for i, v := range b.Cols {
		c.Cols[i] = v.Clone()
	}
	return c
}

// NewBatch returns a batch of empty vectors, ready for Append.
func NewBatch(types []*Type) *Batch {
	b := &Batch{Cols: make([]*Vector, len(types))}
	vectors := make([]Vector, len(types))
	for i, t := range types {
		vectors[i].Type = t
		b.Cols[i] = &vectors[i]
	}
	return b
}

func fill[T any](s []T, value T) {
	const byHand = 16 // after which copying is faster
	for i := range s[:min(len(s), byHand)] {
		s[i] = value
	}
	for n := byHand; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}
