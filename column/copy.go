package column

import (
	"slices"

	"github.com/pgch/pgch/column/kernel"
)

// Flatten returns v if it is Flat, and otherwise decodes it into scratch.
func (v *Vector) Flatten(scratch *Vector) *Vector {
	if v.Shape == Flat {
		return v
	}
	scratch.begin(v.Type, 0, Flat)
	scratch.appendValues(v)
	scratch.Nulls = v.Nulls
	return scratch
}

// Append adds the rows of src to v, which is Flat and owns its rows. It leaves
// the rows already there untouched, so views of them stay valid.
func (v *Vector) Append(src *Vector) {
	if len(v.Nulls) > 0 || src.HasNulls() {
		if len(v.Nulls) == 0 {
			v.MakeNulls()
		}
		v.ownNulls = append(v.ownNulls[:v.Len], make([]bool, src.Len)...)
		copy(v.ownNulls[v.Len:], src.Nulls)
		v.Nulls = v.ownNulls
	}
	v.appendValues(src)
}

func (v *Vector) appendValues(src *Vector) {
	switch v.Type.Class() {
	case Ints:
		if added := extend(&v.Ints, v.Len, src.Len); src.Shape == Packed {
			kernel.Widen(added, src.Codes, src.Base, src.Step)
		} else {
			spread(added, src.Ints, src.Shape)
		}
	case Floats:
		spread(extend(&v.Floats, v.Len, src.Len), src.Floats, src.Shape)
	case Wides:
		spread(extend(&v.Wides, v.Len, src.Len), src.Wides, src.Shape)
	case Strings:
		if added := extend(&v.Strings, v.Len, src.Len); src.Shape == Dict {
			src.Dict.Gather(added, src.Codes[:src.Len])
		} else {
			spread(added, src.Strings, src.Shape)
		}
	}
	v.Len += src.Len
}

// extend makes room for n values after the first kept of *s, and returns that
// room. It doubles, because append's gentler growth copies a large vector five
// times over.
func extend[T any](s *[]T, kept, n int) []T {
	if cap(*s) < kept+n {
		*s = slices.Grow((*s)[:kept:kept], max(n, kept))
	}
	*s = (*s)[:kept+n]
	return (*s)[kept:]
}

func spread[T any](dst, src []T, shape Shape) {
	if shape == Const {
		fill(dst, src[0])
	} else {
		copy(dst, src)
	}
}

// Gather makes v the given rows of src, which must be another vector. It keeps
// the shape, so no string is decoded.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	n := len(rows)
	switch class := src.Type.Class(); {
	case src.Shape == Const:
		v.begin(src.Type, 0, Flat)
		var one Vector
		one.Borrow(src, 0, 0)
		one.Len = 1
		v.appendValues(&one)
		v.Shape, v.Len = Const, n
	case src.Shape != Flat:
		v.begin(src.Type, n, src.Shape)
		v.MinCode, v.MaxCode, v.Base, v.Step, v.Dict = src.MinCode, src.MaxCode, src.Base, src.Step, src.Dict
		v.Codes = Resize(v.Codes, n)
		kernel.Gather(v.Codes, src.Codes, rows)
	case class == Ints:
		kernel.Gather(v.MakeInts(src.Type, n), src.Ints, rows)
	case class == Floats:
		kernel.Gather(v.MakeFloats(src.Type, n), src.Floats, rows)
	case class == Wides:
		kernel.Gather(v.MakeWides(src.Type, n), src.Wides, rows)
	default:
		kernel.Gather(v.MakeStrings(src.Type, n), src.Strings, rows)
	}
	if len(src.Nulls) > 0 {
		kernel.Gather(v.MakeNulls(), src.Nulls, rows)
	}
}

// Append adds the rows of src to b, which came from NewBatch.
func (b *Batch) Append(src *Batch) {
	for i, v := range b.Cols {
		v.Append(src.Cols[i])
	}
	b.Len += src.Len
}

// Reset empties a batch that came from NewBatch, keeping its memory.
func (b *Batch) Reset() {
	for _, v := range b.Cols {
		v.MakeZeros(v.Type, 0)
	}
	b.Len = 0
}

// Gather makes b the given rows of src. b must be new or used only by Gather and Borrow.
func (b *Batch) Gather(src *Batch, rows []uint32) {
	b.widen(len(src.Cols))
	for i, v := range src.Cols {
		b.Cols[i].Gather(v, rows)
	}
	b.Len = len(rows)
}

// Borrow makes b a view of rows lo to hi of src. b must be new or used only by Gather and Borrow.
func (b *Batch) Borrow(src *Batch, lo, hi int) {
	b.widen(len(src.Cols))
	for i, v := range src.Cols {
		b.Cols[i].Borrow(v, lo, hi)
	}
	b.Len = hi - lo
}

func (b *Batch) widen(columns int) {
	for len(b.Cols) < columns {
		b.Cols = append(b.Cols, new(Vector))
	}
	b.Cols = b.Cols[:columns]
}
