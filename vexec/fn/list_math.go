package fn

import (
	"math/bits"

	"github.com/pgch/pgch/column"
)

// The functions here pass over NULL elements.

func init() {
	add := func(name, description, example, answer string, takes func(*column.Type) *column.Type, reduce reduction) {
		registerFamily(arraysCategory, Function{Name: name, Signature: name + "([(x, ...) -> number,] array, ...)", Description: description,
			Example: name + "(" + example + ")", Answer: answer}.with(higherOrder{optional: true, takes: takes, reduce: reduce}))
	}
	add("arraySum", "The sum of the elements.", "[1, 2]", "3", asSummand, sumElements)
	add("arrayAvg", "The mean of the elements, or 0 if there is none.", "[1, 2]", "1.5", asFloat,
		foldingFloats(0, func(sum, x float64) float64 { return sum + x }, func(sum float64, n int) float64 { return sum / float64(n) }))
	add("arrayProduct", "The product of the elements, or 0 if there is none.", "[2, 3]", "6", asFloat,
		foldingFloats(1, func(product, x float64) float64 { return product * x }, func(product float64, _ int) float64 { return product + 0 }))
	add("arrayCumSum", "The running sums.", "[1, 2, 3]", "{1,3,6}", asSummand, running{}.reduce)
	add("arrayCumSumNonNegative", "The running sums, which stop at 0 on their way down.", "[1, -4, 3]", "{1,0,3}", asSummand, running{floored: true}.reduce)
	add("arrayDifference", "Each element minus the one before it, and 0 for the first.", "[1, 4, 2]", "{0,3,-2}", asSubtrahend, running{differences: true}.reduce)
}

func asSummand(t *column.Type) *column.Type {
	switch {
	case t.Kind == column.Unknown:
		return column.TypeUInt8
	case t.Kind == column.Numeric:
		return column.TypeFloat64
	case isNumberOrBool(t):
		return t
	}
	return nil
}

func asSubtrahend(t *column.Type) *column.Type {
	if isTemporal(t) {
		return t
	}
	return asSummand(t)
}

func asFloat(t *column.Type) *column.Type {
	if asSummand(t) == nil {
		return nil
	}
	return column.TypeFloat64
}

// sumType returns ClickHouse's type for a sum.
func sumType(t *column.Type) *column.Type {
	switch {
	case t.IsFloat():
		return column.TypeFloat64
	case t.Kind == column.Decimal:
		return column.DecimalType(column.MaxDigits, t.Scale)
	case t.Kind == column.Int128:
		return column.TypeInt128
	case t.IsUnsigned(), t.Kind == column.Bool:
		return column.TypeUInt64
	}
	return column.TypeInt64
}

func differenceType(t *column.Type) *column.Type {
	switch {
	case t.Kind == column.Date:
		return column.TypeInt32
	case isTemporal(t):
		return ticksOf(t)
	case t.IsInteger() && t.Kind != column.Int128:
		return integerType(doubled(sizeOf(t)), true)
	case t.Kind == column.Bool:
		return column.TypeInt16
	}
	return sumType(t)
}

// zeroNulls puts zeros under the NULLs among the values.
func (e *elements) zeroNulls() {
	v := e.values
	for i, null := range v.Nulls {
		switch class := v.Type.Class(); {
		case !null:
		case class == column.Ints:
			v.Ints[i] = 0
		case class == column.Floats:
			v.Floats[i] = 0
		default:
			v.Wides[i] = column.Wide{}
		}
	}
}

func sumElements(_, value *column.Type) (*column.Type, func() reducer) {
	result := sumType(value)
	return result, func() reducer {
		var sums []column.Wide
		return func(dst *column.Vector, e *elements) error {
			e.zeroNulls()
			if value.IsFloat() {
				sumSpans(dst.MakeFloats(result, len(e.ends)), e.values.Floats, e.ends)
				return nil
			}
			if result.Class() == column.Ints && sumsFit(e.values) {
				sumSpans(dst.MakeInts(result, len(e.ends)), e.values.Ints, e.ends)
				return nil
			}
			sums = column.Resize(sums, len(e.ends))
			for row := range sums {
				sums[row] = column.Wide{}
				for i, hi := e.span(row); i < hi; i++ {
					var ok bool
					if sums[row], ok = sums[row].Add(exactAt(e.values, i)); !ok {
						return outOfRange(result)
					}
				}
			}
			return storeWides(dst, result, sums)
		}
	}
}

// sumsFit reports whether no sum of a vector's integers can overflow.
func sumsFit(v *column.Vector) bool {
	if v.Len == 0 {
		return true
	}
	lo, hi := v.IntBounds()
	return (lo >= 0 || v.Type.Kind != column.UInt64) && bits.Len64(uint64(max(hi, ^lo)))+bits.Len(uint(v.Len)) < 63
}

func sumSpans[T int64 | float64](sums, values []T, ends []uint32) {
	start := uint32(0)
	for row, end := range ends {
		var sum T
		for _, x := range values[start:end] {
			sum += x
		}
		sums[row], start = sum, end
	}
}

func foldingFloats(start float64, step func(total, x float64) float64, finish func(total float64, n int) float64) reduction {
	return func(_, _ *column.Type) (*column.Type, func() reducer) {
		return column.TypeFloat64, func() reducer {
			return func(dst *column.Vector, e *elements) error {
				out := dst.MakeFloats(column.TypeFloat64, len(e.ends))
				for row := range out {
					total, n := start, 0
					for i, hi := e.span(row); i < hi; i++ {
						if !e.values.IsNull(i) {
							total, n = step(total, e.values.Floats[i]), n+1
						}
					}
					if out[row] = 0; n > 0 {
						out[row] = finish(total, n)
					}
				}
				return nil
			}
		}
	}
}

// running replaces each element with the sum so far, or with its difference from the one before.
type running struct{ floored, differences bool }

func (r running) reduce(_, value *column.Type) (*column.Type, func() reducer) {
	elem := sumType(value)
	if r.differences {
		elem = differenceType(value).WithNullable(value.Nullable)
	}
	result := column.ListOf(elem)
	return result, func() reducer {
		var out column.Vector
		var exact []column.Wide
		return func(dst *column.Vector, e *elements) error {
			e.zeroNulls()
			if value.IsFloat() {
				r.ofFloats(out.MakeFloats(elem, e.values.Len), e)
			} else if exact = column.Resize(exact, e.values.Len); !r.ofExact(exact, e) {
				return outOfRange(elem)
			} else if err := storeWides(&out, elem, exact); err != nil {
				return err
			}
			if r.differences && e.values.HasNulls() {
				nulls := out.MakeNulls()
				for row := range e.ends {
					for i, hi := e.span(row); i+1 < hi; i++ {
						nulls[i+1] = e.values.Nulls[i] || e.values.Nulls[i+1]
					}
				}
			}
			column.Implode(dst, result, &out, e.ends)
			return nil
		}
	}
}

func (r running) ofFloats(out []float64, e *elements) {
	for row := range e.ends {
		lo, hi := e.span(row)
		for i, x := lo, 0.0; i < hi; i++ {
			if !r.differences {
				x += e.values.Floats[i]
			} else if i > lo {
				x = e.values.Floats[i] - e.values.Floats[i-1]
			}
			if r.floored && x < 0 {
				x = 0
			}
			out[i] = x
		}
	}
}

// ofExact returns false on an overflow.
func (r running) ofExact(out []column.Wide, e *elements) bool {
	for row := range e.ends {
		lo, hi := e.span(row)
		for i, x, ok := lo, (column.Wide{}), true; i < hi; i++ {
			if !r.differences {
				x, ok = x.Add(exactAt(e.values, i))
			} else if i > lo {
				x, ok = exactAt(e.values, i).Sub(exactAt(e.values, i-1))
			}
			if !ok {
				return false
			}
			if r.floored && x.Sign() < 0 {
				x = column.Wide{}
			}
			out[i] = x
		}
	}
	return true
}
