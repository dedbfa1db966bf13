package table

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

// sums returns each group's sum, leaving out NULLs, and marks as unfit the
// groups whose sum t cannot hold. It may change what lies under v's NULLs.
func sums(t *column.Type, v *column.Vector, g *groups) *column.Vector {
	result := new(column.Vector)
	if v.Shape == column.Packed && !v.HasNulls() && sumCodes(result, t, v, g) {
		return result
	}
	v = v.Flatten(new(column.Vector))
	switch t.Class() {
	case column.Ints:
		sumInts(result.MakeInts(t, g.len()), zeroNulls(v.Ints, v.Nulls), t, g)
	case column.Floats:
		sumFloats(result.MakeFloats(t, g.len()), zeroNulls(v.Floats, v.Nulls), t, g)
	case column.Wides:
		sumWides(result.MakeWides(t, g.len()), zeroNulls(v.Wides, v.Nulls), t, g)
	case column.Strings:
		sumNumerics(result.MakeStrings(t, g.len()), zeroNulls(v.Strings, v.Nulls), g)
	}
	if v.HasNulls() {
		nulls := result.MakeNulls()
		for group := range nulls {
			lo, hi := g.bounds(group)
			nulls[group] = !slices.Contains(v.Nulls[lo:hi], false)
		}
	}
	return result
}

// sumCodes adds up a Packed vector without widening it. It reports false, having
// done nothing, if a sum of all the rows could overflow an int64.
func sumCodes(result *column.Vector, t *column.Type, v *column.Vector, g *groups) bool {
	least, most := v.IntBounds()
	if limit := math.MaxInt64 / int64(v.Len); least < -limit || most > limit {
		return false
	}
	lowest, highest := t.IntRange()
	if t.Kind == column.UInt64 {
		highest = math.MaxInt64
	}
	dst, starts := result.MakeInts(t, g.len()), g.starts
	for group := range dst {
		codes := v.Codes[starts[group]:starts[group+1]]
		var total int64
		for _, code := range codes {
			total += int64(code)
		}
		// Any wrap on the way cancels, since the result fits.
		sum := v.Base*int64(len(codes)) + v.Step*total
		if dst[group] = sum; sum < lowest || sum > highest {
			g.unfit[group] = true
		}
	}
	return true
}

func zeroNulls[T any](values []T, nulls []bool) []T {
	var zero T
	for row, null := range nulls {
		if null {
			values[row] = zero
		}
	}
	return values
}

func sumInts(dst, values []int64, t *column.Type, g *groups) {
	least, most := t.IntRange()
	lowest, highest, signMask := column.WideOf(least), column.WideOf(most), int64(-1)
	if t.Kind == column.UInt64 {
		highest, signMask = column.WideOfUint(math.MaxUint64), 0
	}
	for group := range dst {
		lo, hi := g.bounds(group)
		var sum column.Wide
		for _, x := range values[lo:hi] {
			var carry uint64
			sum.Lo, carry = bits.Add64(sum.Lo, uint64(x), 0)
			sum.Hi += x>>63&signMask + int64(carry)
		}
		if dst[group] = int64(sum.Lo); sum.Compare(lowest) < 0 || sum.Compare(highest) > 0 {
			g.unfit[group] = true
		}
	}
}

func sumFloats(dst, values []float64, t *column.Type, g *groups) {
	for group := range dst {
		lo, hi := g.bounds(group)
		sum := values[lo]
		for _, x := range values[lo+1 : hi] {
			sum += x
		}
		if t.Kind == column.Float32 {
			sum = float64(float32(sum))
		}
		if dst[group] = sum; !isFinite(sum) && !slices.ContainsFunc(values[lo:hi], func(x float64) bool { return !isFinite(x) }) {
			g.unfit[group] = true
		}
	}
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func sumWides(dst, values []column.Wide, t *column.Type, g *groups) {
	for group := range dst {
		lo, hi := g.bounds(group)
		sum, fits := values[lo], true
		for row := lo + 1; row < hi && fits; row++ {
			sum, fits = sum.Add(values[row])
		}
		if dst[group] = sum; !fits || t.Kind == column.Decimal && !sum.FitsDigits(t.Precision) {
			g.unfit[group] = true
		}
	}
}

func sumNumerics(dst, values []string, g *groups) {
	var sum, x apd.Decimal
	for group := range dst {
		lo, hi := g.bounds(group)
		if hi-lo == 1 {
			dst[group] = values[lo]
			continue
		}
		column.DecodeNumeric(&sum, values[lo])
		for _, value := range values[lo+1 : hi] {
			column.DecodeNumeric(&x, value)
			if _, err := apd.BaseContext.Add(&sum, &sum, &x); err != nil {
				g.unfit[group] = true
				break
			}
		}
		if !g.unfit[group] {
			dst[group] = column.EncodeNumeric(&sum)
		}
	}
}
