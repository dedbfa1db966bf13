package column

import (
	"math"
	"math/bits"
	"strconv"
)

// WideOfUint widens an unsigned integer.
func WideOfUint(x uint64) Wide { return Wide{Lo: x} }

// WideOfFloat truncates x to an integer and reports whether it fits.
func WideOfFloat(x float64) (Wide, bool) {
	size := math.Abs(x)
	if !(size <= 0x1p127) {
		return Wide{}, false
	}
	hi := math.Floor(size * 0x1p-64)
	return signed(uint64(hi), uint64(size-hi*0x1p64), x < 0)
}

var widePowers = func() (powers [MaxDigits + 1]Wide) {
	powers[0] = WideOf(1)
	for n := 1; n < len(powers); n++ {
		powers[n], _ = powers[n-1].Mul(WideOf(10))
	}
	return powers
}()

// WidePow10 returns 10^n, for n from 0 to MaxDigits.
func WidePow10(n int) Wide { return widePowers[n] }

// Uint64 narrows w and reports whether it fits.
func (w Wide) Uint64() (uint64, bool) { return w.Lo, w.Hi == 0 }

// Sign returns -1, 0 or 1.
func (w Wide) Sign() int { return w.Compare(Wide{}) }

// Neg returns -w and whether it fits.
func (w Wide) Neg() (Wide, bool) { return Wide{}.Sub(w) }

// Abs returns |w| and whether it fits.
func (w Wide) Abs() (Wide, bool) {
	hi, lo := w.magnitude()
	return signed(hi, lo, false)
}

// magnitude returns |w| as an unsigned number, which always fits.
func (w Wide) magnitude() (hi, lo uint64) {
	if w.Hi < 0 {
		w, _ = w.Neg()
	}
	return uint64(w.Hi), w.Lo
}

// signed gives a magnitude its sign and reports whether the result fits.
func signed(hi, lo uint64, negative bool) (Wide, bool) {
	w := Wide{Lo: lo, Hi: int64(hi)}
	if !negative {
		return w, w.Hi >= 0
	}
	w, _ = w.Neg()
	return w, w.Hi < 0 || hi|lo == 0
}

// Mul returns w * x and whether it fits.
func (w Wide) Mul(x Wide) (Wide, bool) {
	aHi, aLo := w.magnitude()
	bHi, bLo := x.magnitude()
	if aHi == 0 {
		aHi, aLo, bHi, bLo = bHi, bLo, aHi, aLo
	}
	hi, lo := bits.Mul64(aLo, bLo)
	spill, cross := bits.Mul64(aHi, bLo)
	hi, carry := bits.Add64(hi, cross, 0)
	product, ok := signed(hi, lo, w.Hi^x.Hi < 0)
	return product, ok && bHi|spill|carry == 0
}

// QuoRem divides as Go's / and % do: x must not be zero, and the least Wide
// divided by -1 is itself.
func (w Wide) QuoRem(x Wide) (quo, rem Wide) {
	aHi, aLo := w.magnitude()
	bHi, bLo := x.magnitude()
	qHi, qLo, rHi, rLo := divide128(aHi, aLo, bHi, bLo)
	quo, _ = signed(qHi, qLo, w.Hi^x.Hi < 0)
	rem, _ = signed(rHi, rLo, w.Hi < 0)
	return quo, rem
}

func divide128(aHi, aLo, bHi, bLo uint64) (qHi, qLo, rHi, rLo uint64) {
	if bHi == 0 {
		if aHi >= bLo {
			qHi, aHi = aHi/bLo, aHi%bLo
		}
		qLo, rLo = bits.Div64(aHi, aLo, bLo)
		return qHi, qLo, 0, rLo
	}
	// Dividing by the divisor's top 64 bits gives the quotient or one more, so
	// one less than that needs at most one correction upwards.
	shift := uint(bits.LeadingZeros64(bHi))
	qLo, _ = bits.Div64(aHi>>1, aHi<<63|aLo>>1, bHi<<shift|bLo>>(64-shift))
	qLo = max(qLo>>(63-shift), 1) - 1
	pHi, pLo := bits.Mul64(qLo, bLo)
	rLo, borrow := bits.Sub64(aLo, pLo, 0)
	rHi = aHi - pHi - qLo*bHi - borrow
	if rHi > bHi || rHi == bHi && rLo >= bLo {
		rLo, borrow = bits.Sub64(rLo, bLo, 0)
		qLo, rHi = qLo+1, rHi-bHi-borrow
	}
	return 0, qLo, rHi, rLo
}

// Rescale returns w * 10^digits and whether it fits. Digits that a negative
// count drops are cut off if truncate is set, and else rounded half away from zero.
func (w Wide) Rescale(digits int, truncate bool) (Wide, bool) {
	switch {
	case digits > MaxDigits:
		return Wide{}, w == Wide{}
	case digits >= 0:
		return w.Mul(widePowers[digits])
	case digits < -MaxDigits:
		return Wide{}, true
	}
	if truncate {
		quo, _ := w.QuoRem(widePowers[-digits])
		return quo, true
	}
	return w.RoundedQuo(widePowers[-digits])
}

// RoundedQuo returns w / x, rounded half away from zero, and whether it fits. x must not be zero.
func (w Wide) RoundedQuo(x Wide) (Wide, bool) {
	aHi, aLo := w.magnitude()
	bHi, bLo := x.magnitude()
	// Half the divisor is added first. Two magnitudes of up to 2^127 leave room for it.
	aLo, carry := bits.Add64(aLo, bHi<<63|bLo>>1, 0)
	qHi, qLo, _, _ := divide128(aHi+bHi>>1+carry, aLo, bHi, bLo)
	return signed(qHi, qLo, w.Hi^x.Hi < 0)
}

// FitsDigits reports whether w has at most n digits, for n up to MaxDigits.
func (w Wide) FitsDigits(n int) bool {
	size, ok := w.Abs()
	return ok && size.Compare(widePowers[n]) < 0
}

// Float64 returns the float nearest to w.
func (w Wide) Float64() float64 {
	if x, ok := w.Int64(); ok {
		return float64(x)
	}
	hi, lo := w.magnitude()
	shift := bits.Len64(hi)
	top := hi<<(64-shift) | lo>>shift
	if lo<<(64-shift) != 0 {
		top |= 1 // the bits shifted out must still break a tie
	}
	return math.Copysign(math.Ldexp(float64(top), shift), float64(w.Hi))
}

// String returns w in decimal.
func (w Wide) String() string {
	if w.Hi < 0 {
		return string(w.appendMagnitude([]byte{'-'}))
	}
	return string(w.appendMagnitude(nil))
}

// appendMagnitude appends the decimal digits of |w|.
func (w Wide) appendMagnitude(dst []byte) []byte {
	hi, lo := w.magnitude()
	if hi == 0 {
		return strconv.AppendUint(dst, lo, 10)
	}
	upper, lower := bits.Div64(hi, lo, 1e19)
	return appendPadded(strconv.AppendUint(dst, upper, 10), lower, 19)
}

// appendPadded appends x with leading zeros up to width digits.
func appendPadded(dst []byte, x uint64, width int) []byte {
	var buf [20]byte
	digits := strconv.AppendUint(buf[:0], x, 10)
	return append(appendZeros(dst, width-len(digits)), digits...)
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}
