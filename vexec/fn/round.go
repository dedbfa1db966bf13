package fn

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

func init() {
	registerFamily(roundingCategory,
		Function{Name: "round", Signature: "round(number[, digits])",
			Description: "Rounds to so many digits after the point. A half goes to the even neighbour in a float, and otherwise away from zero.",
			Example:     "round(12.345, 2)", Answer: "12.35", Bind: halfAway.bind},
		Function{Name: "roundBankers", Signature: "roundBankers(number[, digits])",
			Description: "Like round, but a half always goes to the even neighbour.",
			Example:     "roundBankers(2.5)", Answer: "2", Bind: inClickHouse(halfEven.bind)},
		Function{Name: "floor", Signature: "floor(number[, digits])",
			Description: "Rounds down.",
			Example:     "floor(-12.3)", Answer: "-13", Bind: downward.bind},
		Function{Name: "ceil", Aliases: []string{"ceiling"}, Signature: "ceil(number[, digits])",
			Description: "Rounds up.",
			Example:     "ceil(12.3)", Answer: "13", Bind: upward.bind},
		Function{Name: "trunc", Aliases: []string{"truncate"}, Signature: "trunc(number[, digits])",
			Description: "Rounds toward zero.",
			Example:     "trunc(-12.38, 1)", Answer: "-12.3", Bind: towardZero.bind})
}

// maxRoundingDigits is as far from the point as PostgreSQL rounds.
const maxRoundingDigits = 2000

func (r rounding) bind(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || len(args) > 1 && !accepts(args[1:], column.TypeInt64) {
		return nil, nil
	}
	t := soleNumber(args[:1])
	if t == nil {
		return nil, nil
	}
	clickHouse := typedByClickHouse(env, t)
	switch {
	case len(args) == 1 && t.IsInteger() && !clickHouse:
		return relabel(column.TypeFloat64, column.TypeFloat64), nil
	case len(args) == 2 && args[0].Type.Kind == column.Unknown:
		t = column.TypeNumeric
	case t.Kind == column.Float32 && len(args) == 1 && !clickHouse:
		t = column.TypeFloat64
	}
	places, constant := int64(0), len(args) == 1
	if len(args) == 2 && args[1].known() && args[1].Type.IsInteger() {
		places, constant = exactAt(args[1].Const, 0).Int64()
	}
	var call *Call
	switch {
	case t.IsFloat() && constant:
		call = r.floats(t, places)
	case t.IsFloat():
		return map2(t, column.TypeInt64, t, func(x float64, places int64) (float64, error) {
			return r.float(t, x, places), nil
		}), nil
	case t.Kind != column.Numeric && constant:
		call = r.exact(t, int(max(min(places, maxRoundingDigits), -maxRoundingDigits)), clickHouse)
	}
	if call != nil {
		return call.ignoring(args[1:]...), nil
	}
	types := []*column.Type{column.TypeNumeric, column.TypeInt64}[:len(args)]
	return mapRows(column.TypeNumeric, r.numeric, types...).tryingFirst(onFixedPoints(r.fixedPoints)), nil
}

// placesAt returns the digits that a row is to be rounded to.
func placesAt(args []*column.Vector, row int) int {
	if len(args) == 1 {
		return 0
	}
	return int(max(min(args[1].Int(row), maxRoundingDigits), -maxRoundingDigits))
}

func (r rounding) numeric(args []*column.Vector, row int) (string, error) {
	var d decimal
	column.DecodeNumeric(&d, args[0].Strings[row])
	roundNumeric(&d, placesAt(args, row), r)
	return column.EncodeNumeric(&d), nil
}

func (r rounding) fixedPoints(dst *column.Vector, src []column.Scaled, args []*column.Vector) error {
	out := dst.MakeScaled(column.TypeNumeric, len(src))
	for i, x := range src {
		z, fits := fixedPoint(x).rounded(placesAt(args, i), r)
		if out[i] = column.Scaled(z); !fits {
			return errUnfit
		}
	}
	return nil
}

// exact rounds an integer or Decimal, or returns nil if that takes a Numeric.
// ClickHouse keeps the type, and PostgreSQL gives the result the scale asked for.
func (r rounding) exact(t *column.Type, places int, clickHouse bool) *Call {
	size := typeDigits(t)
	dropped := size.scale - places
	result := digits{size.whole + int(flag(dropped > 0)), max(places, 0)}
	to := t
	switch {
	case dropped > column.MaxDigits || !clickHouse && dropped < 0 && !result.fits():
		return nil
	case !clickHouse:
		to = result.decimalType()
	case t.Kind == column.Decimal && t.Precision < column.MaxNarrowDigits:
		to = column.DecimalType(t.Precision+1, t.Scale) // 9.99 may become 10.00
	}
	if dropped <= 0 {
		return rescale(t, to, to.Scale-size.scale, r)
	}
	units := column.TypeInt64
	if t.Class() == column.Wides {
		units = column.TypeInt128
	}
	return rescale(t, units, -dropped, r).then(rescale(units, to, to.Scale-places, r))
}

func (r rounding) ofFloats() kernel.Rounding {
	switch r {
	case downward:
		return kernel.Down
	case upward:
		return kernel.Up
	case towardZero:
		return kernel.ToZero
	}
	return kernel.ToEven
}

func (r rounding) whole(x float64) float64 { return r.ofFloats().Whole(x) }

func (r rounding) floats(t *column.Type, places int64) *Call {
	return mapSlice(t, t, func(dst, src []float64) error {
		if places == 0 || places > 0 && places <= maxExactPower && t.Kind == column.Float64 {
			kernel.RoundFloats(dst, src, math.Pow10(int(places)), r.ofFloats())
			return nil
		}
		for i, x := range src {
			dst[i] = r.float(t, x, places)
		}
		return nil
	})
}

func (r rounding) float(t *column.Type, x float64, places int64) float64 {
	const maxExponent = 308
	unit := math.Pow10(int(min(max(places, -max(places, -maxExponent)), maxExponent)))
	if places < 0 {
		x = r.whole(x/unit) * unit
	} else if scaled := x * unit; math.Abs(scaled) < 1<<53 { // a larger one has no fraction to lose
		x = r.whole(roundedTo(t, scaled)) / unit
	}
	return roundedTo(t, x)
}
