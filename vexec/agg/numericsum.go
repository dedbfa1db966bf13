package agg

import (
	"math/bits"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

// numericSum adds Numerics exactly. It stays in 128 bits as far as it can.
type numericSum struct {
	sums []scaledSum
	// spilled holds, for the few groups that have any, the terms that did not fit.
	spilled map[uint32]*apd.Decimal
	term    apd.Decimal
	scaled  []column.Scaled
	run     []uint32
}

// scaledSum is the number units / 10^scale.
type scaledSum struct {
	units column.Wide
	scale int32
	used  bool
}

// exact never rounds, and lets Infinity - Infinity be NaN.
var exact = apd.Context{MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent, Traps: apd.DefaultTraps &^ apd.InvalidOperation}

func (s *numericSum) resize(groups int) {
	s.sums = grow(s.sums, groups)
	for g := range s.spilled {
		if int(g) >= groups {
			delete(s.spilled, g)
		}
	}
}

func (s *numericSum) addDecimal(group uint32, term *apd.Decimal) error {
	if s.spilled == nil {
		s.spilled = map[uint32]*apd.Decimal{}
	}
	sum := s.spilled[group]
	if sum == nil {
		sum = new(apd.Decimal)
		s.spilled[group], s.sums[group].used = sum, true
	}
	if _, err := exact.Add(sum, sum, term); err != nil {
		return sumOutOfRange(column.TypeNumeric)
	}
	return nil
}

func (s *numericSum) addScaled(group uint32, units column.Wide, scale int32) error {
	sum := &s.sums[group]
	total, term, fits := sum.units, units, true
	if scale < sum.scale {
		term, fits = units.Rescale(int(sum.scale-scale), true)
	} else if scale > sum.scale {
		total, fits = total.Rescale(int(scale-sum.scale), true)
	}
	if total, added := total.Add(term); fits && added {
		*sum = scaledSum{total, max(scale, sum.scale), true}
		return nil
	}
	column.DecodeNumeric(&s.term, column.NumericOfWide(sum.units, int(sum.scale)))
	*sum = scaledSum{units, scale, true}
	return s.addDecimal(group, &s.term)
}

func (s *numericSum) addNumeric(group uint32, term string) error {
	if units, scale, ok := column.SplitNumeric(term); ok {
		return s.addScaled(group, units, int32(scale))
	}
	column.DecodeNumeric(&s.term, term)
	return s.addDecimal(group, &s.term)
}

func (s *numericSum) add(groups []uint32, args []*column.Vector) (err error) {
	terms := args[0].ScaledRows(&s.scaled)
	for i := 0; i < len(groups) && err == nil; i++ {
		if terms == nil {
			err = s.addNumeric(groups[i], args[0].Str(i))
		} else {
			err = s.addScaled(groups[i], terms[i].Units, int32(terms[i].Scale))
		}
	}
	return err
}

func (s *numericSum) addRun(group uint32, args []*column.Vector, rows int) error {
	if terms := args[0].ScaledRows(&s.scaled); terms != nil && rows >= minSummedByScale {
		if sums, scales, ok := sumByScale(terms[:rows]); ok {
			var err error
			for ; scales != 0 && err == nil; scales &= scales - 1 {
				scale := bits.TrailingZeros64(scales)
				err = s.addScaled(group, sums[scale], int32(scale))
			}
			return err
		}
	}
	s.run = repeat(s.run, group, rows)
	return s.add(s.run, args)
}

const minSummedByScale = 64

// sumByScale spares terms, such as quotients, whose scales differ at random from being rescaled one by one.
// It returns a bit for each scale that occurs, and whether all fit.
func sumByScale(terms []column.Scaled) (sums [64]column.Wide, scales uint64, ok bool) {
	for _, term := range terms {
		if uint(term.Scale) >= uint(len(sums)) {
			return sums, 0, false
		}
		if sums[term.Scale], ok = sums[term.Scale].Add(term.Units); !ok {
			return sums, 0, false
		}
		scales |= 1 << term.Scale
	}
	return sums, scales, true
}

func (s *numericSum) merge(groups []uint32, from folder, fromGroups []uint32) (err error) {
	other := from.(*numericSum)
	for i := 0; i < len(groups) && err == nil; i++ {
		if sum := other.sums[fromGroups[i]]; sum.used {
			err = s.addScaled(groups[i], sum.units, sum.scale)
		}
		if rest := other.spilled[fromGroups[i]]; rest != nil && err == nil {
			err = s.addDecimal(groups[i], rest)
		}
	}
	return err
}

// total returns a group's sum, which is valid until s is next used.
func (s *numericSum) total(group int) *apd.Decimal {
	column.DecodeNumeric(&s.term, column.NumericOfWide(s.sums[group].units, int(s.sums[group].scale)))
	if rest := s.spilled[uint32(group)]; rest != nil {
		_, _ = exact.Add(&s.term, &s.term, rest) // 38 more digits stay within apd's limits
	}
	return &s.term
}

func (s *numericSum) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	dst.MakeZeros(t, hi-lo)
	for i, sum := range s.sums[lo:hi] {
		switch {
		case !sum.used:
			setNull(dst, i)
		case t.IsFloat():
			dst.Floats[i] = floatOfDecimal(s.total(lo + i))
		case s.spilled[uint32(lo+i)] == nil:
			dst.Strings[i] = column.NumericOfWide(sum.units, int(sum.scale))
		default:
			dst.Strings[i] = column.EncodeNumeric(s.total(lo + i))
		}
	}
	return nil
}

func floatOfDecimal(d *apd.Decimal) float64 {
	x, _ := d.Float64() // out of range gives an infinity
	return x
}

func (s *numericSum) appendState(dst []byte, group int) []byte {
	if !s.sums[group].used {
		return dst
	}
	return appendDecimal(dst, s.total(group))
}

func (s *numericSum) mergeState(group uint32, r *stateReader) error {
	return s.addNumeric(group, r.numeric())
}
