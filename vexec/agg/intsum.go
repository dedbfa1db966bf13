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
	// used is how many of the first groups are known to have had a row.
	used int
	// bound is at least the magnitude of every such part, and below narrowLimit.
	bound uint64
	// wide holds the rest of each sum. It is empty until something does not fit.
	wide      []column.Wide
	flat, low column.Vector
	doubled   []uint32
}

const narrowLimit = 1 << 62

func (s *intSum) resize(groups int) {
	if s.narrow = grow(s.narrow, groups); len(s.wide) > 0 {
		s.wide = grow(s.wide, groups)
	}
	if s.used = min(s.used, groups); groups == 0 {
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
	for s.used < len(s.narrow) && s.narrow[s.used]&1 != 0 {
		s.used++
	}
	return s.addTerms(groups, args[0], s.used < len(s.narrow))
}

// addTerms is twice as fast if it need not mark the groups as having had a row.
func (s *intSum) addTerms(groups []uint32, v *column.Vector, mark bool) error {
	v = s.narrowed(v)
	term, rows := termBound(v), uint64(len(groups))
	if term > (narrowLimit-1-s.bound)/rows {
		return s.addWide(groups, v)
	}
	s.bound += term * rows
	if !mark && v.Shape == column.Packed && v.Base >= 0 && term <= math.MaxInt32 {
		s.doubled = column.Resize(s.doubled, len(groups))
		kernel.Affine(s.doubled, v.Codes, uint32(2*v.Step), uint32(2*v.Base))
		addCodes(s.narrow, groups, s.doubled)
	} else if terms := v.Flatten(&s.flat).Ints; !mark {
		addDoubled(s.narrow, groups, terms)
	} else {
		addAndMark(s.narrow, groups, terms)
	}
	return nil
}

//go:noinline
func addCodes(sums []int64, groups, terms []uint32) {
	i := 0
	for ; i+4 <= len(groups); i += 4 {
		g, x := (*[4]uint32)(groups[i:i+4]), (*[4]uint32)(terms[i:i+4])
		sums[g[0]] += int64(x[0])
		sums[g[1]] += int64(x[1])
		sums[g[2]] += int64(x[2])
		sums[g[3]] += int64(x[3])
	}
	for ; i < len(groups); i++ {
		sums[groups[i]] += int64(terms[i])
	}
}

//go:noinline
func addDoubled(sums []int64, groups []uint32, terms []int64) {
	for i, x := range terms[:len(groups)] {
		sums[groups[i]] += 2 * x
	}
}

//go:noinline
func addAndMark(sums []int64, groups []uint32, terms []int64) {
	for i, x := range terms[:len(groups)] {
		sum := &sums[groups[i]]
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
