// Package kernel holds the innermost loops: plain functions over slices, with
// AVX2 versions beside the portable ones where that pays.
//
// A kernel works on len(dst) elements, or on all of its input if it has no
// dst. It never allocates and keeps no reference to its arguments. dst may be
// the same slice as an input of its type, except in Gather. Flags are 0 or 1.
package kernel

// Gather sets dst[i] to src[rows[i]].
func Gather[T any](dst, src []T, rows []uint32) {
	rows = rows[:len(dst)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Widen sets dst[i] to base + step*codes[i], wrapping.
func Widen(dst []int64, codes []uint32, base, step int64) {
	for i, code := range codes[:len(dst)] {
		dst[i] = base + step*int64(code)
	}
}

// Narrow sets dst[i] to the low 32 bits of values[i] - base.
func Narrow(dst []uint32, values []int64, base int64) {
	for i, x := range values[:len(dst)] {
		dst[i] = uint32(x - base)
	}
}

// ToFloat sets dst[i] to (base + step*codes[i]) / divisor. The product and the
// sum must be whole numbers below 2^53, so that only the division rounds.
func ToFloat(dst []float64, codes []uint32, base, step, divisor float64) {
	for i, code := range codes[:len(dst)] {
		dst[i] = (base + step*float64(code)) / divisor
	}
}

// InRange sets dst[i] to whether codes[i]-lo <= hi-lo, wrapping. With hi < lo
// the range runs through zero, so InRange(hi+1, lo-1) is the complement.
func InRange(dst, codes []uint32, lo, hi uint32) {
	for i, code := range codes[:len(dst)] {
		dst[i] = flag(code-lo <= hi-lo)
	}
}

// InRange64 is InRange for 64-bit values, signed or not.
func InRange64(dst []uint32, values []int64, lo, hi int64) {
	for i, x := range values[:len(dst)] {
		dst[i] = flag(uint64(x-lo) <= uint64(hi-lo))
	}
}

// And sets dst[i] to a[i] & b[i].
func And(dst, a, b []uint32) {
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}

// Or sets dst[i] to a[i] | b[i].
func Or(dst, a, b []uint32) {
	for i := range dst {
		dst[i] = a[i] | b[i]
	}
}

// Select returns the positions of the flags that are not zero, in order, in
// buf, which is at least as long as flags and does not overlap it.
func Select(buf, flags []uint32) []uint32 {
	n := 0
	for i, f := range flags {
		buf[n] = uint32(i)
		n += int(flag(f != 0))
	}
	return buf[:n]
}

// Affine sets dst[i] to codes[i]*mul + add, wrapping.
func Affine(dst, codes []uint32, mul, add uint32) {
	for i, code := range codes[:len(dst)] {
		dst[i] = code*mul + add
	}
}

// AddAffine adds codes[i]*mul + add to dst[i], wrapping.
func AddAffine(dst, codes []uint32, mul, add uint32) {
	for i, code := range codes[:len(dst)] {
		dst[i] += code*mul + add
	}
}

// Divide sets dst[i] to (codes[i]*mul + add) / divisor. The dividend must be below 2^31.
func Divide(dst, codes []uint32, mul, add, divisor uint32) {
	for i, code := range codes[:len(dst)] {
		dst[i] = (code*mul + add) / divisor
	}
}

// Sum32 returns the sum of codes.
func Sum32(codes []uint32) (sum uint64) {
	for _, code := range codes {
		sum += uint64(code)
	}
	return sum
}

// MinMax32 returns the least and greatest of codes, which is not empty.
func MinMax32(codes []uint32) (lo, hi uint32) { return minMax(codes) }

// MinMax64 returns the least and greatest of values, which is not empty.
func MinMax64(values []int64) (lo, hi int64) { return minMax(values) }

func minMax[T uint32 | int64](values []T) (lo, hi T) {
	lo, hi = values[0], values[0]
	for _, x := range values {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Prefetch asks the processor to start loading table[at[i]] for every i.
func Prefetch(table []uint64, at []uint32) {}

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// GCD returns the greatest common divisor of a and b. Everything divides zero.
func GCD(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
