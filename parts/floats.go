package parts

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

const (
	// maxDigits is the most decimal places to try, and notDecimal stands for none.
	maxDigits  = 15
	notDecimal = 255
	// Below maxScaled, the sums in kernel.ToFloat are exact.
	maxScaled = 1 << 51
)

// scaleFloat returns x*scale, and whether dividing that by scale gives back every bit of x.
func scaleFloat(x, scale float64) (int64, bool) {
	n := int64(math.RoundToEven(x * scale))
	return n, math.Float64bits(float64(n)/scale) == math.Float64bits(x) && uint64(n+maxScaled) < 2*maxScaled
}

// chooseDigits returns the number of decimal places that suits most of the values, or notDecimal.
func chooseDigits(values []float64) int {
	const samples, digitBits, exceptionBits = 32, 3, 80
	var needs [maxDigits + 1]int
	n := 0
	for row, step := 0, stride(len(values), samples); row < len(values); row, n = row+step, n+1 {
		for digits := range needs {
			if _, exact := scaleFloat(values[row], float64(column.Pow10[digits])); exact {
				needs[digits]++
				break
			}
		}
	}
	best, cost, exceptions := notDecimal, math.MaxInt, n
	for digits, count := range needs {
		exceptions -= count
		if c := digits*digitBits*n + exceptions*exceptionBits; c < cost && exceptions <= n/4 {
			best, cost = digits, c
		}
	}
	return best
}

func (e *encoder) appendFloats(dst []byte, values []float64) []byte {
	e.ints = column.Resize(e.ints, len(values))
	digits := chooseDigits(values)
	if digits == notDecimal || !e.scaleFloats(values, float64(column.Pow10[digits])) {
		for i, x := range values {
			e.ints[i] = int64(math.Float64bits(x))
		}
		return e.appendInts(append(dst, notDecimal), e.ints)
	}
	dst = appendCount(e.appendInts(append(dst, byte(digits)), e.ints), len(e.exceptions))
	if len(e.exceptions) == 0 {
		return dst
	}
	for i, row := range e.exceptions {
		e.ints[i] = int64(math.Float64bits(values[row]))
	}
	return e.appendInts(e.appendCodes(dst, e.exceptions), e.ints[:len(e.exceptions)])
}

// scaleFloats fills e.ints and e.exceptions, and reports whether exceptions are few enough.
func (e *encoder) scaleFloats(values []float64, scale float64) bool {
	scaled, exceptions, usual := e.ints[:len(values)], e.exceptions[:0], int64(0)
	for i, x := range values {
		if n, exact := scaleFloat(x, scale); exact {
			scaled[i], usual = n, n
		} else {
			exceptions = append(exceptions, uint32(i))
		}
	}
	for _, row := range exceptions {
		scaled[row] = usual
	}
	e.exceptions = exceptions
	return len(exceptions) <= len(values)/3
}

func (d *decoder) floats(dst *column.Vector, t *column.Type, n int) {
	digits := int(d.byte())
	if digits == notDecimal {
		d.floatBits(dst, t, n)
		return
	}
	scaled := &d.first
	d.ints(scaled, column.TypeInt64, n)
	exceptions := d.count(n)
	if !d.require(digits <= maxDigits) {
		return
	}
	scale := float64(column.Pow10[digits])
	if scaled.Shape == column.Const && exceptions == 0 {
		dst.MakeFloats(t, 1)[0] = float64(scaled.Ints[0]) / scale
		dst.Shape, dst.Len = column.Const, n
		return
	}
	values := dst.MakeFloats(t, n)
	if scaled.Shape == column.Packed {
		kernel.ToFloat(values, scaled.Codes, float64(scaled.Base), float64(scaled.Step), scale)
	} else {
		for i, x := range scaled.Flatten(&d.flat).Ints {
			values[i] = float64(x) / scale
		}
	}
	if exceptions > 0 {
		d.rows = column.Resize(d.rows, exceptions)
		d.codes(d.rows)
		d.floatBits(&d.second, t, exceptions)
		d.require(patch(values, d.rows, d.second.Flatten(&d.flat).Floats))
	}
}

// floatBits makes dst n floats that were stored as the integers of their bits.
func (d *decoder) floatBits(dst *column.Vector, t *column.Type, n int) {
	d.ints(&d.first, column.TypeInt64, n)
	if d.first.Shape == column.Const {
		dst.MakeFloats(t, 1)[0] = math.Float64frombits(uint64(d.first.Ints[0]))
		dst.Shape, dst.Len = column.Const, n
		return
	}
	values := dst.MakeFloats(t, n)
	for i, x := range d.first.Flatten(&d.flat).Ints {
		values[i] = math.Float64frombits(uint64(x))
	}
}
