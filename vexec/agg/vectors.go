package agg

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

// grow returns s with length n, doubling its memory if need be. What it adds is zero.
func grow[T any](s []T, n int) []T {
	if n > cap(s) {
		grown := make([]T, n, max(n, 2*cap(s)))
		copy(grown, s)
		return grown
	}
	if n > len(s) {
		clear(s[len(s):n])
	}
	return s[:n]
}

// repeat returns n copies of x, in s's memory if they fit.
func repeat(s []uint32, x uint32, n int) []uint32 {
	s = column.Resize(s, n)
	kernel.Affine(s, s, 0, x)
	return s
}

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// setNull makes a row NULL in a vector that the caller has just made.
func setNull(v *column.Vector, row int) {
	if len(v.Nulls) == 0 {
		v.MakeNulls()
	}
	v.Nulls[row] = true
}

// copyCell sets row i of the Flat vector dst to row j of src.
func copyCell(dst *column.Vector, i int, src *column.Vector, j int) {
	switch src.Type.Class() {
	case column.Ints:
		dst.Ints[i] = src.Int(j)
	case column.Floats:
		dst.Floats[i] = src.Float(j)
	case column.Wides:
		dst.Wides[i] = src.Wide(j)
	case column.Strings:
		dst.Strings[i] = src.Str(j)
	}
}

// resizeCells is grow for a Flat vector without NULLs.
func resizeCells(v *column.Vector, n int) {
	switch v.Len = n; v.Type.Class() {
	case column.Ints:
		v.Ints = grow(v.Ints, n)
	case column.Floats:
		v.Floats = grow(v.Floats, n)
	case column.Wides:
		v.Wides = grow(v.Wides, n)
	case column.Strings:
		clear(v.Strings[min(n, len(v.Strings)):])
		v.Strings = grow(v.Strings, n)
	}
}

// A word is a value of class Ints or Floats as an int64: the integer itself, or
// the float's column.FloatKey. Equal values have equal words, and after an
// exclusive or with signFlip, words order as their values do.

func fitsWord(t *column.Type) bool { return t.Class() == column.Ints || t.Class() == column.Floats }

func signFlip(t *column.Type) int64 {
	if t.Kind == column.UInt64 {
		return math.MinInt64
	}
	return 0
}

// words returns the rows of v as words, in scratch unless v holds them already.
func words(v, scratch *column.Vector) []int64 {
	flat := v.Flatten(scratch)
	if v.Type.Class() == column.Ints {
		return flat.Ints[:v.Len]
	}
	scratch.Ints = column.Resize(scratch.Ints, v.Len)
	kernel.FloatKeys(scratch.Ints, flat.Floats)
	return scratch.Ints
}

// setWord sets a row of the Flat vector dst.
func setWord(dst *column.Vector, row int, word int64) {
	if dst.Type.IsFloat() {
		dst.Floats[row] = column.FloatOfKey(word)
	} else {
		dst.Ints[row] = word
	}
}

// canonicalForm turns vectors into a form in which equal values are identical.
type canonicalForm struct {
	kernel fn.Kernel // nil if they are already
	arg    [1]*column.Vector
	result column.Vector
}

func newCanonicalForm(t *column.Type) (c canonicalForm) {
	if call := fn.Canonical(t); call != nil {
		c.kernel = call.NewKernel()
	}
	return c
}

// of returns a vector that is valid until the next call.
func (c *canonicalForm) of(v *column.Vector) (*column.Vector, error) {
	if c.kernel == nil {
		return v, nil
	}
	c.arg[0] = v
	err := c.kernel(&c.result, c.arg[:], v.Len)
	return &c.result, err
}

func canonicalType(t *column.Type) *column.Type {
	if call := fn.Canonical(t); call != nil {
		return call.Result
	}
	return t
}

// ascending lengthens s, which counts from zero, to at least n, and returns its first n.
func ascending(s []uint32, n int) []uint32 {
	for len(s) < n {
		s = append(s, uint32(len(s)))
	}
	return s[:n]
}

// reuse lengthens list by the element that lay past its end, or else by a new one.
func reuse[T any](list *[]*T) *T {
	n := len(*list)
	if n < cap(*list) && (*list)[:n+1][n] != nil {
		*list = (*list)[:n+1]
	} else {
		*list = append(*list, new(T))
	}
	return (*list)[n]
}

// applyCall computes a call over whole vectors. The result is Flat and has the arguments' NULLs.
func applyCall(call *fn.Call, args ...*column.Vector) (*column.Vector, error) {
	result := &column.Vector{Type: call.Result}
	if args[0].Len == 0 {
		return result, nil
	}
	var computed column.Vector
	if err := call.NewKernel()(&computed, args, args[0].Len); err != nil {
		return nil, err
	}
	result.Append(&computed)
	if !call.HandlesNulls {
		for _, arg := range args {
			result.AddNulls(arg.Nulls)
		}
	}
	return result, nil
}
