package fn

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

var floatKernels = [...]func(dst, a, b []float64){
	opAdd: kernel.AddFloats, opSubtract: kernel.SubtractFloats, opMultiply: kernel.MultiplyFloats, opDivide: kernel.DivideFloats,
}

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
			floatKernels[op](out, x, y)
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
	scales := op == opMultiply || op == opDivide
	if notFinite, vanished := kernel.OutOfRange(out, x, y); !notFinite && !(vanished && scales) {
		return nil
	}
	for i, r := range out {
		if isFinite(r) && !(scales && r == 0 && x[i] != 0 && y[i] != 0) {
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
