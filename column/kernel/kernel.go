// Package kernel holds the innermost loops: plain functions over slices, with
// AVX2 versions beside the portable ones where that pays. The build tag purego
// leaves the assembly out.
//
// A kernel works on len(dst) elements, or on all of its input if it has no
// dst. It never allocates and keeps no reference to its arguments. dst may be
// the same slice as an input of its type, except in Gather. Flags are 0 or 1.
package kernel

import (
	"bytes"
	"math/bits"
	"unsafe"
)

// Gather sets dst[i] to src[rows[i]]. It has no assembly, because VPGATHERDD
// measures no faster than these loads even without a bounds check.
func Gather[T any](dst, src []T, rows []uint32) {
	rows = rows[:len(dst)]
	i := 0
	for ; i+4 <= len(dst); i += 4 { // fewer instructions a row keep more cache misses in flight
		to, at := (*[4]T)(dst[i:i+4]), (*[4]uint32)(rows[i:i+4])
		to[0] = src[at[0]]
		to[1] = src[at[1]]
		to[2] = src[at[2]]
		to[3] = src[at[3]]
	}
	for ; i < len(dst); i++ {
		dst[i] = src[rows[i]]
	}
}

// Widen sets dst[i] to base + step*codes[i], wrapping.
func Widen(dst []int64, codes []uint32, base, step int64) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		widenAVX2(dst[:n], codes, base, step)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] = base + step*int64(code)
	}
}

// Narrow sets dst[i] to the low 32 bits of values[i] - base.
func Narrow(dst []uint32, values []int64, base int64) {
	values = values[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		narrowAVX2(dst[:n], values, base)
		dst, values = dst[n:], values[n:]
	}
	for i, x := range values {
		dst[i] = uint32(x - base)
	}
}

// NarrowHigh sets dst[i] to the high 32 bits of values[i] - base.
func NarrowHigh(dst []uint32, values []int64, base int64) {
	values = values[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		narrowHighAVX2(dst[:n], values, base)
		dst, values = dst[n:], values[n:]
	}
	for i, x := range values {
		dst[i] = uint32((x - base) >> 32)
	}
}

// Join undoes Narrow and NarrowHigh: it sets dst[i] to base + high[i]<<32 + low[i], wrapping.
func Join(dst []int64, low, high []uint32, base int64) {
	low, high = low[:len(dst)], high[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		joinAVX2(dst[:n], low, high, base)
		dst, low, high = dst[n:], low[n:], high[n:]
	}
	for i := range dst {
		dst[i] = base + int64(high[i])<<32 + int64(low[i])
	}
}

// ToFloat sets dst[i] to (base + step*codes[i]) / divisor. The product and the
// sum must be whole numbers below 2^53, so that only the division rounds.
func ToFloat(dst []float64, codes []uint32, base, step, divisor float64) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		if divisor == 1 {
			toWholeFloatAVX2(dst[:n], codes, base, step, divisor)
		} else {
			toFloatAVX2(dst[:n], codes, base, step, divisor)
		}
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] = (base + step*float64(code)) / divisor
	}
}

// FromBools sets dst[i] to whether bools[i] is wanted.
func FromBools(dst []uint32, bools []bool, wanted bool) {
	bools = bools[:len(dst)]
	flip := flag(!wanted)
	if n := vectorized(len(dst)); n > 0 {
		fromBoolsAVX2(dst[:n], bools, flip)
		dst, bools = dst[n:], bools[n:]
	}
	for i, b := range bools {
		dst[i] = flag(b) ^ flip
	}
}

// ToBools sets dst[i] to whether codes[i] is not zero.
func ToBools(dst []bool, codes []uint32) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		toBoolsAVX2(dst[:n], codes)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] = code != 0
	}
}

// AnyTrue reports whether some element is.
func AnyTrue(bools []bool) bool {
	return bytes.IndexByte(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(bools))), len(bools)), 1) >= 0
}

// InRange sets dst[i] to whether codes[i]-lo <= hi-lo, wrapping. With hi < lo
// the range runs through zero, so InRange(hi+1, lo-1) is the complement.
func InRange(dst, codes []uint32, lo, hi uint32) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		inRangeAVX2(dst[:n], codes, lo, hi-lo)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] = flag(code-lo <= hi-lo)
	}
}

// InRange64 is InRange for 64-bit values, signed or not.
func InRange64(dst []uint32, values []int64, lo, hi int64) {
	values = values[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		inRange64AVX2(dst[:n], values, lo, hi-lo)
		dst, values = dst[n:], values[n:]
	}
	for i, x := range values {
		dst[i] = flag(uint64(x-lo) <= uint64(hi-lo))
	}
}

// And sets dst[i] to a[i] & b[i].
func And(dst, a, b []uint32) {
	a, b = a[:len(dst)], b[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		andAVX2(dst[:n], a, b)
		dst, a, b = dst[n:], a[n:], b[n:]
	}
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}

// Or sets dst[i] to a[i] | b[i].
func Or(dst, a, b []uint32) {
	a, b = a[:len(dst)], b[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		orAVX2(dst[:n], a, b)
		dst, a, b = dst[n:], a[n:], b[n:]
	}
	for i := range dst {
		dst[i] = a[i] | b[i]
	}
}

// Select returns the positions of the flags that are not zero, in order, in
// buf, which is at least as long as flags and does not overlap it.
func Select(buf, flags []uint32) []uint32 {
	buf = buf[:len(flags)]
	done, n := vectorized(len(flags)), 0
	if done > 0 {
		n = selectAVX2(flags[:done], buf, setBits)
	}
	for i, f := range flags[done:] {
		buf[n] = uint32(done + i)
		n += int(flag(f != 0))
	}
	return buf[:n]
}

// Affine sets dst[i] to codes[i]*mul + add, wrapping.
func Affine(dst, codes []uint32, mul, add uint32) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		affineAVX2(dst[:n], codes, mul, add)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] = code*mul + add
	}
}

// AddAffine adds codes[i]*mul + add to dst[i], wrapping.
func AddAffine(dst, codes []uint32, mul, add uint32) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		addAffineAVX2(dst[:n], codes, mul, add)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] += code*mul + add
	}
}

// MulAffine sets dst[i] to dst[i]*(codes[i]*mul + add) + offset, wrapping.
func MulAffine(dst, codes []uint32, mul, add, offset uint32) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		mulAffineAVX2(dst[:n], codes, mul, add, offset)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] = dst[i]*(code*mul+add) + offset
	}
}

// AbsAffine sets dst[i] to the magnitude of codes[i]*mul + add, wrapping, read as an int32.
func AbsAffine(dst, codes []uint32, mul, add uint32) {
	codes = codes[:len(dst)]
	if n := vectorized(len(dst)); n > 0 {
		absAffineAVX2(dst[:n], codes, mul, add)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		x := int32(code*mul + add)
		dst[i] = uint32(max(x, -x))
	}
}

// Divide sets dst[i] to (codes[i]*mul + add) / divisor. The dividend must be below 2^31.
func Divide(dst, codes []uint32, mul, add, divisor uint32) {
	codes = codes[:len(dst)]
	// Rounded up at this precision, the reciprocal is off by too little to change a quotient.
	shift := uint32(31+bits.Len32(divisor-1)) % 64
	reciprocal := (uint64(1)<<shift-1)/uint64(divisor) + 1
	if n := vectorized(len(dst)); n > 0 {
		divideAVX2(dst[:n], codes, mul, add, uint32(reciprocal), shift)
		dst, codes = dst[n:], codes[n:]
	}
	for i, code := range codes {
		dst[i] = uint32(uint64(code*mul+add) * reciprocal >> shift)
	}
}

// Sum32 returns the sum of codes.
func Sum32(codes []uint32) (sum uint64) {
	if n := vectorized(len(codes)); n > 0 {
		var sums [4]uint64
		sum32AVX2(codes[:n], &sums)
		sum, codes = sums[0]+sums[1]+sums[2]+sums[3], codes[n:]
	}
	for _, code := range codes {
		sum += uint64(code)
	}
	return sum
}

// MinMax32 returns the least and greatest of codes, which is not empty.
func MinMax32(codes []uint32) (lo, hi uint32) {
	lo, hi = codes[0], codes[0]
	if n := vectorized(len(codes)); n > 0 {
		var extremes [16]uint32
		minMax32AVX2(codes[:n], &extremes)
		lo, hi = minMax(extremes[:], lo, hi)
		codes = codes[n:]
	}
	return minMax(codes, lo, hi)
}

// MinMax64 returns the least and greatest of values, which is not empty.
func MinMax64(values []int64) (lo, hi int64) {
	lo, hi = values[0], values[0]
	if n := vectorized(len(values)); n > 0 {
		var extremes [8]int64
		minMax64AVX2(values[:n], &extremes)
		lo, hi = minMax(extremes[:], lo, hi)
		values = values[n:]
	}
	return minMax(values, lo, hi)
}

func minMax[T uint32 | int64](values []T, lo, hi T) (T, T) {
	for _, x := range values {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Prefetch asks the processor to start loading table[at[i]] for every i. An
// index that is out of range does no harm.
func Prefetch[T int64 | uint64](table []T, at []uint32) {
	if useAVX2 && len(at) > 0 {
		prefetchAVX2(at, unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(table))), len(table)))
	}
}

// GCD returns the greatest common divisor of a and b. Everything divides zero.
func GCD(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
