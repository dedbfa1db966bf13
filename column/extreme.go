package column

import "math"

// Extreme returns, as a constant, the greatest or the least value of a type, or
// nil if there is none or the type's order is not that of its representation.
func (t *Type) Extreme(greatest bool) *Vector {
	pick := func(lo, hi int64) *Vector {
		if greatest {
			return ConstInt(t, hi)
		}
		return ConstInt(t, lo)
	}
	switch {
	case t.Kind == UInt64:
		return pick(0, -1)
	case t.Kind == Enum:
		return pick(int64(t.Labels[0].Value), int64(t.Labels[len(t.Labels)-1].Value))
	case t.Infinity() != 0:
		return pick(^t.Infinity(), t.Infinity())
	case t.Kind == Date || t.Kind == Instant || t.Kind == Timestamp:
		return pick(t.timeRange())
	case t.Class() == Ints:
		return pick(t.IntRange())
	case t.IsFloat() && greatest:
		return ConstFloat(t, math.NaN())
	case t.IsFloat():
		return ConstFloat(t, math.Inf(-1))
	case t.Kind == Decimal:
		w, _ := WidePow10(int(t.Precision)).Sub(WideOf(1))
		if !greatest {
			w, _ = w.Neg()
		}
		return ConstWide(t, w)
	case (t.Kind == Int128 || t.Kind == UUID || t.Kind == IPv6) && greatest:
		return ConstWide(t, Wide{Lo: math.MaxUint64, Hi: math.MaxInt64})
	case t.Kind == Int128 || t.Kind == UUID || t.Kind == IPv6:
		return ConstWide(t, Wide{Hi: math.MinInt64})
	case (t.IsText() || t.Kind == Bytea) && !greatest:
		return DefaultValue(t.WithNullable(false))
	}
	return nil
}
