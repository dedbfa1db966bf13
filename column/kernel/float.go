package kernel

import "math"

// Rounding says to which whole number a float goes. The values are those of the processor's instruction.
type Rounding uint8

const (
	ToEven Rounding = iota
	Down
	Up
	ToZero
)

// Whole rounds one float.
func (r Rounding) Whole(x float64) float64 {
	switch r {
	case Down:
		return math.Floor(x)
	case Up:
		return math.Ceil(x)
	case ToZero:
		return math.Trunc(x)
	}
	return math.RoundToEven(x)
}

// RoundFloats rounds values[i] to a multiple of 1/unit. One too large to have such a fraction stays as it is.
func RoundFloats(dst, values []float64, unit float64, r Rounding) {
	values = values[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		switch r {
		case Down:
			roundDownAVX2(dst[:n], values, unit)
		case Up:
			roundUpAVX2(dst[:n], values, unit)
		case ToZero:
			roundToZeroAVX2(dst[:n], values, unit)
		default:
			roundToEvenAVX2(dst[:n], values, unit)
		}
		dst, values = dst[n:], values[n:]
	}
	for i, x := range values {
		if dst[i] = x; math.Abs(x*unit) < 1<<53 {
			dst[i] = r.Whole(x*unit) / unit
		}
	}
}

// AddFloats sets dst[i] to a[i] + b[i].
func AddFloats(dst, a, b []float64) {
	for i := inAssembly(addFloatsAVX2, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] + b[i]
	}
}

// SubtractFloats sets dst[i] to a[i] - b[i].
func SubtractFloats(dst, a, b []float64) {
	for i := inAssembly(subtractFloatsAVX2, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] - b[i]
	}
}

// MultiplyFloats sets dst[i] to a[i] * b[i].
func MultiplyFloats(dst, a, b []float64) {
	for i := inAssembly(multiplyFloatsAVX2, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] * b[i]
	}
}

// DivideFloats sets dst[i] to a[i] / b[i].
func DivideFloats(dst, a, b []float64) {
	for i := inAssembly(divideFloatsAVX2, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] / b[i]
	}
}

// inAssembly runs an operator on as many elements as suit it, and returns their number.
func inAssembly(operator func(dst, a, b []float64), dst, a, b []float64) int {
	n := vectorized(len(dst))
	if n > 0 {
		operator(dst[:n], a[:n], b[:n])
	}
	return n
}

// Sqrt sets dst[i] to the square root of values[i].
func Sqrt(dst, values []float64) {
	values = values[:len(dst)]
	n := vectorized(len(dst))
	if n > 0 {
		sqrtAVX2(dst[:n], values)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = math.Sqrt(values[i])
	}
}

// OutOfRange reports whether some of the results of a[i] and b[i] is not finite, and whether one is zero though neither of those is.
func OutOfRange(results, a, b []float64) (notFinite, vanished bool) {
	a, b = a[:len(results)], b[:len(results)]
	n := vectorized(len(results))
	if n > 0 {
		found := outOfRangeAVX2(results[:n], a, b)
		notFinite, vanished = found&0xf != 0, found>>4 != 0
	}
	for i := n; i < len(results); i++ {
		notFinite = notFinite || !(math.Abs(results[i]) <= math.MaxFloat64)
		vanished = vanished || results[i] == 0 && a[i] != 0 && b[i] != 0
	}
	return notFinite, vanished
}

// FloatKey is column.FloatKey.
func FloatKey(x float64) int64 {
	if x != x {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(x + 0)) // adding zero turns -0 into 0
	return bits ^ int64(uint64(bits>>63)>>1)
}

// FloatKeys sets dst[i] to FloatKey(values[i]).
func FloatKeys(dst []int64, values []float64) {
	values = values[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		floatKeysAVX2(dst[:n], values)
		dst, values = dst[n:], values[n:]
	}
	for i, x := range values {
		dst[i] = FloatKey(x)
	}
}
