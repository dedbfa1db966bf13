package fn

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// floatArithmetic is strict if overflow and division by zero are errors.
func floatArithmetic(op operator, x, y *column.Type, clickHouse, strict bool) *Call {
	t := column.TypeFloat64
	if x.Kind == column.Float32 && y.Kind == column.Float32 && !clickHouse {
		t = column.TypeFloat32
	}
	switch op {
	case opModulo:
		return map2(t, t, t, func(x, y float64) (float64, error) {
			if y == 0 && strict {
				return 0, divisionByZero()
			}
			return math.Mod(x, y), nil
		}).costly()
	case opQuotient:
		return floatArithmetic(opDivide, x, y, true, true).then(floatToExact(column.TypeFloat64, column.TypeInt64, true))
	}
	return newCall(t, func() Kernel {
		var scratch [2]column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			x, y, out := values[float64](args[0], &scratch[0]), values[float64](args[1], &scratch[1]), dst.MakeFloats(t, rows)
			combine(op, out, x, y)
			if t.Kind == column.Float32 {
				for i, r := range out {
					out[i] = float64(float32(r))
				}
			}
			if strict {
				return checkFloats(op, out, x, y)
			}
			return nil
		}
	}, t, t)
}

// checkFloats finds the results that PostgreSQL refuses.
func checkFloats(op operator, out, x, y []float64) error {
	scales := flag(op == opMultiply || op == opDivide)
	var nonFinite, zero uint64 // in the top bit
	for _, r := range out {
		size := math.Float64bits(r) &^ (1 << 63)
		nonFinite, zero = nonFinite|(size+1<<52), zero|(size-1)
	}
	if nonFinite>>63|zero>>63&uint64(scales) == 0 {
		return nil
	}
	x, y = x[:len(out)], y[:len(out)]
	for i, r := range out {
		// Zeros are common and come at random, so they must not cost a branch.
		if flag(!(math.Abs(r) <= math.MaxFloat64))|scales&flag(r == 0)&flag(x[i] != 0)&flag(y[i] != 0) == 0 {
			continue
		}
		switch {
		case op == opDivide && y[i] == 0 && !math.IsNaN(x[i]):
			return divisionByZero()
		case !isFinite(x[i]) || !isFinite(y[i]):
		default:
			return floatOutOfRange(r)
		}
	}
	return nil
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func floatOutOfRange(result float64) error {
	if result == 0 {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
	}
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
}

// mapFloats applies a function that cannot fail and keeps a Float32 exact.
func mapFloats(t *column.Type, f func(float64) float64) *Call {
	return mapSlice(t, t, func(dst, src []float64) error {
		for i, x := range src {
			dst[i] = f(x)
		}
		return nil
	})
}
