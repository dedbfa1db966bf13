package agg

import (
	"encoding/binary"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// intSum adds integers and scaled decimals exactly, in 8 bytes a group for as
// long as the bounds of its input prove that enough.
type intSum struct {
	scale int
	// narrow holds twice a part of each sum, plus one if the group has had a row.
	// That bit costs one instruction, where an array of flags would cost a store.
	narrow []int64
	// bound is at least the magnitude of every such part, and below narrowLimit.
	bound uint64
	// wide holds the rest of each sum. It is empty until something does not fit.
	wide      []column.Wide
	flat, low column.Vector
}

const narrowLimit = 1 << 62

func (s *intSum) resize(groups int) {
	if s.narrow = grow(s.narrow, groups); len(s.wide) > 0 {
		s.wide = grow(s.wide, groups)
	}
	if groups == 0 {
		s.bound = 0
	}
}

func magnitude(x int64) uint64 { return uint64(max(x, -x)) }

// termBound returns at least the magnitude of every row of v.
func termBound(v *column.Vector) uint64 {
	if v.Type.Class() == column.Wides {
		return math.MaxUint64
	}
	lo, hi := v.IntBounds()
	if lo < 0 && v.Type.Kind == column.UInt64 {
		return math.MaxUint64
	}
	return max(magnitude(lo), magnitude(hi))
}

// narrowed returns v as Ints if it is of class Wides and every row fits.
func (s *intSum) narrowed(v *column.Vector) *column.Vector {
	if v.Type.Class() == column.Wides && v.Shape == column.Flat && narrowWides(s.low.MakeInts(column.TypeInt64, v.Len), v.Wides) {
		return &s.low
	}
	return v
}

//go:noinline
func narrowWides(dst []int64, wides []column.Wide) (fit bool) {
	var lost int64
	for i, w := range wides[:len(dst)] {
		dst[i] = int64(w.Lo)
		lost |= w.Hi ^ int64(w.Lo)>>63
	}
	return lost == 0
}

func (s *intSum) add(groups []uint32, args []*column.Vector) error {
	v, rows := s.narrowed(args[0]), uint64(len(groups))
	term := termBound(v)
	if term > (narrowLimit-1-s.bound)/rows {
		return s.addWide(groups, v)
	}
	if s.bound += term * rows; v.Shape == column.Packed {
		addCodes(s.narrow, groups, v.Codes, 2*v.Base, 2*v.Step)
	} else {
		addInts(s.narrow, groups, v.Flatten(&s.flat).Ints)
	}
	return nil
}

//go:noinline
func addCodes(narrow []int64, groups, codes []uint32, base, step int64) {
	for i, code := range codes[:len(groups)] {
		sum := &narrow[groups[i]]
		*sum = (*sum | 1) + (base + step*int64(code))
	}
}

//go:noinline
func addInts(narrow []int64, groups []uint32, values []int64) {
	for i, x := range values[:len(groups)] {
		sum := &narrow[groups[i]]
		*sum = (*sum | 1) + 2*x
	}
}

func (s *intSum) addWide(groups []uint32, v *column.Vector) error {
	s.wide = grow(s.wide, len(s.narrow))
	fit := true
	for i, term := range widen(v, &s.flat) {
		g := groups[i]
		sum, ok := s.wide[g].Add(term)
		s.wide[g], fit = sum, fit && ok
		s.narrow[g] |= 1
	}
	if !fit {
		return sumOutOfRange(column.TypeInt128)
	}
	return nil
}

// widen returns the rows of v, of class Ints or Wides, in scratch unless v holds them already.
func widen(v, scratch *column.Vector) []column.Wide {
	flat := v.Flatten(scratch)
	if v.Type.Class() == column.Wides {
		return flat.Wides[:v.Len]
	}
	scratch.Wides = column.Resize(scratch.Wides, v.Len)
	wides, signed := scratch.Wides, ^signFlip(v.Type)>>63
	for i, x := range flat.Ints[:len(wides)] {
		wides[i] = column.Wide{Lo: uint64(x), Hi: x >> 63 & signed}
	}
	return wides
}

func (s *intSum) addRun(group uint32, args []*column.Vector, rows int) error {
	v := s.narrowed(args[0])
	if termBound(v) < narrowLimit/uint64(rows) {
		var sum int64
		if v.Shape == column.Packed {
			sum = v.Base*int64(rows) + v.Step*int64(kernel.Sum32(v.Codes[:rows]))
		} else {
			for _, x := range v.Flatten(&s.flat).Ints[:rows] {
				sum += x
			}
		}
		return s.addTerm(group, column.WideOf(sum))
	}
	var sum column.Wide
	for _, term := range widen(v, &s.flat) {
		var ok bool
		if sum, ok = sum.Add(term); !ok {
			return sumOutOfRange(column.TypeInt128)
		}
	}
	return s.addTerm(group, sum)
}

func (s *intSum) addTerm(group uint32, term column.Wide) error {
	if x, ok := term.Int64(); ok && magnitude(x) < narrowLimit {
		if sum := s.narrow[group]>>1 + x; magnitude(sum) < narrowLimit/2 {
			s.narrow[group], s.bound = 2*sum|1, max(s.bound, magnitude(sum))
			return nil
		}
	}
	s.wide = grow(s.wide, len(s.narrow))
	s.narrow[group] |= 1
	var ok bool
	if s.wide[group], ok = s.wide[group].Add(term); !ok {
		return sumOutOfRange(column.TypeInt128)
	}
	return nil
}

// parts returns two terms that add up to a group's sum.
func (s *intSum) parts(group int) (narrow, wide column.Wide) {
	if len(s.wide) > 0 {
		wide = s.wide[group]
	}
	return column.WideOf(s.narrow[group] >> 1), wide
}

func (s *intSum) total(group int) (column.Wide, bool) {
	narrow, wide := s.parts(group)
	return narrow.Add(wide)
}

func (s *intSum) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*intSum)
	for i, g := range groups {
		f := int(fromGroups[i])
		// The usual case has no call and no branch on the data, so its cache misses overlap.
		x, y := other.narrow[f], s.narrow[g]
		if sum := x>>1 + y>>1; len(other.wide) == 0 && magnitude(sum) < narrowLimit/2 {
			s.narrow[g], s.bound = 2*sum|(x|y)&1, max(s.bound, magnitude(sum))
			continue
		}
		if x == 0 {
			continue
		}
		sum, ok := other.total(f)
		if !ok {
			return sumOutOfRange(column.TypeInt128)
		}
		if err := s.addTerm(g, sum); err != nil {
			return err
		}
	}
	return nil
}

func (s *intSum) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	if len(s.wide) == 0 && narrowResult(dst, t, s.narrow[lo:hi]) {
		return nil
	}
	dst.MakeZeros(t, hi-lo)
	unit := math.Pow10(s.scale)
	for i, narrow := range s.narrow[lo:hi] {
		if narrow == 0 {
			setNull(dst, i)
			continue
		}
		sum, ok := column.WideOf(narrow>>1), true
		if len(s.wide) > 0 {
			if sum, ok = s.total(lo + i); !ok {
				return sumOutOfRange(column.TypeInt128)
			}
		}
		switch t.Kind {
		case column.Int64:
			dst.Ints[i], ok = sum.Int64()
		case column.UInt64:
			dst.Ints[i], ok = int64(sum.Lo), sum.Hi == 0
		case column.Float64:
			dst.Floats[i] = sum.Float64() / unit
		case column.Numeric:
			dst.Strings[i] = column.NumericOfWide(sum, s.scale)
		default:
			dst.Wides[i], ok = sum, len(s.wide) == 0 || t.Kind == column.Int128 || sum.FitsDigits(t.Precision)
		}
		if !ok {
			return sumOutOfRange(t)
		}
	}
	return nil
}

// narrowResult is result for the usual types, and reports whether it could be used: no sum may be NULL or out of range.
func narrowResult(dst *column.Vector, t *column.Type, narrow []int64) bool {
	all, signs := int64(1), int64(0)
	switch {
	case t.Class() == column.Wides:
		sums := dst.MakeWides(t, len(narrow))
		for i, x := range narrow {
			sums[i], all = column.WideOf(x>>1), all&x
		}
	case t.Kind == column.Int64 || t.Kind == column.UInt64:
		sums := dst.MakeInts(t, len(narrow))
		for i, x := range narrow {
			sums[i], all, signs = x>>1, all&x, signs|x
		}
	default:
		return false
	}
	return all == 1 && (signs >= 0 || t.Kind != column.UInt64)
}

// appendState writes the sum and a zero. A sum that has outgrown 128 bits, which
// it has no way to report, is written as two terms and fails when they are read.
func (s *intSum) appendState(dst []byte, group int) []byte {
	if s.narrow[group] == 0 {
		return dst
	}
	if sum, ok := s.total(group); ok {
		return append(appendWide(dst, sum), 0)
	}
	narrow, wide := s.parts(group)
	return binary.AppendVarint(appendWide(dst, wide), int64(narrow.Lo))
}

func (s *intSum) mergeState(group uint32, r *stateReader) error {
	sum, ok := r.wide().Add(column.WideOf(r.varint()))
	if !ok {
		return sumOutOfRange(column.TypeInt128)
	}
	return s.addTerm(group, sum)
}
