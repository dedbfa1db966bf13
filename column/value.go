package column

import (
	"cmp"
	"strings"

	"github.com/pgch/pgch/column/kernel"
)

// The accessors in this file read one row of any shape. They suit constants
// and results; a loop over many rows flattens first.

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] }

// HasNulls reports whether any row is NULL.
func (v *Vector) HasNulls() bool { return len(v.Nulls) > 0 && kernel.AnyTrue(v.Nulls) }

// HasOrderedCodes reports whether v has codes that compare as its values do.
func (v *Vector) HasOrderedCodes() bool {
	return v.Shape == Packed || v.Shape == Dict && v.Dict.Sorted()
}

func (v *Vector) index(row int) int {
	if v.Shape == Const {
		return 0
	}
	return row
}

// Int returns a row of class Ints.
func (v *Vector) Int(row int) int64 {
	if v.Shape == Packed {
		return v.Base + v.Step*int64(v.Codes[row])
	}
	return v.Ints[v.index(row)]
}

// Float returns a row of class Floats.
func (v *Vector) Float(row int) float64 { return v.Floats[v.index(row)] }

// Wide returns a row of class Wides.
func (v *Vector) Wide(row int) Wide { return v.Wides[v.index(row)] }

// Str returns a row of class Strings.
func (v *Vector) Str(row int) string {
	if v.Shape == Dict {
		return v.Dict.Entry(v.Codes[row])
	}
	return v.Strings[v.index(row)]
}

// Touch starts to bring strings into the cache, so that their misses overlap. Its result
// means nothing: the loads would be optimized away without it, or if it were inlined.
//
//go:noinline
func Touch(values []string) (sum byte) {
	for _, value := range values {
		if value != "" {
			sum += value[0] + value[len(value)-1]
		}
	}
	return sum
}

// TouchRows is how many rows have about as many cache misses as can be in flight.
const TouchRows = 64

// TouchRowsFrom touches the strings of the next TouchRows rows.
func TouchRowsFrom(vectors []*Vector, row int) {
	for _, v := range vectors {
		if v.Shape == Flat && v.Type.Class() == Strings {
			Touch(v.Strings[row:min(row+TouchRows, v.Len)])
		}
	}
}

// IntBounds returns bounds, not always tight, on the int64s of a non-empty
// vector of class Ints, those under NULLs included. A UInt64 vector with
// lo < 0 has values in its upper half.
func (v *Vector) IntBounds() (lo, hi int64) {
	switch v.Shape {
	case Const:
		return v.Ints[0], v.Ints[0]
	case Packed:
		return v.Base + v.Step*int64(v.MinCode), v.Base + v.Step*int64(v.MaxCode)
	}
	return kernel.MinMax64(v.Ints[:v.Len])
}

// CompareRows orders row i of a against row j of b, which have the same type,
// ignoring NULL masks.
func CompareRows(a *Vector, i int, b *Vector, j int) int {
	switch a.Type.Class() {
	case Ints:
		if a.Type.Kind == UInt64 {
			return cmp.Compare(uint64(a.Int(i)), uint64(b.Int(j)))
		}
		return cmp.Compare(a.Int(i), b.Int(j))
	case Floats:
		return cmp.Compare(FloatKey(a.Float(i)), FloatKey(b.Float(j)))
	case Wides:
		return a.Wide(i).Compare(b.Wide(j))
	}
	if a.Shape == Dict && b.Shape == Dict && a.Dict == b.Dict && a.Dict.Sorted() {
		return cmp.Compare(a.Codes[i], b.Codes[j])
	}
	return strings.Compare(a.Str(i), b.Str(j))
}

// ConstInt returns a one-row constant of class Ints.
func ConstInt(t *Type, x int64) *Vector {
	return &Vector{Type: t, Len: 1, Shape: Const, Ints: []int64{x}}
}

// ConstFloat returns a one-row constant of class Floats.
func ConstFloat(t *Type, x float64) *Vector {
	return &Vector{Type: t, Len: 1, Shape: Const, Floats: []float64{x}}
}

// ConstWide returns a one-row constant of class Wides.
func ConstWide(t *Type, x Wide) *Vector {
	return &Vector{Type: t, Len: 1, Shape: Const, Wides: []Wide{x}}
}

// ConstString returns a one-row constant of class Strings.
func ConstString(t *Type, x string) *Vector {
	return &Vector{Type: t, Len: 1, Shape: Const, Strings: []string{x}}
}

// ConstNull returns a one-row NULL.
func ConstNull(t *Type) *Vector {
	v := new(Vector)
	v.MakeZeros(t.WithNullable(true), 1)
	v.Shape = Const
	v.MakeNulls()[0] = true
	return v
}
