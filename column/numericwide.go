package column

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// This file converts between a Numeric and a scaled Wide, eight digits at a
// time and without allocating. Nearly every Numeric that a query computes fits.

// NumericOfWide returns w / 10^scale as a Numeric of that scale.
func NumericOfWide(w Wide, scale int) string {
	var buf [64]byte
	return string(AppendNumeric(buf[:0], w, scale))
}

// AppendNumeric appends what NumericOfWide returns.
func AppendNumeric(dst []byte, w Wide, scale int) []byte {
	if w == (Wide{}) {
		return appendPadding(append(dst, byte(signZero)), scale)
	}
	var groups [5]uint64 // of eight digits, the lowest first
	count := 0
	hi, lo := w.magnitude()
	if hi != 0 {
		var low uint64
		hi, low = hi/1e16, hi%1e16
		lo, low = bits.Div64(low, lo, 1e16)
		groups[0], groups[1] = low%1e8, low/1e8
		if count = 2; hi != 0 {
			lo, groups[2] = bits.Div64(hi, lo, 1e8)
			count = 3
		}
	}
	for ; lo != 0; count++ {
		lo, groups[count] = lo/1e8, lo%1e8
	}
	lowest := 0
	for groups[lowest] == 0 {
		lowest++
	}
	sign, flip := signPlus, uint64(0)
	if w.Hi < 0 {
		sign, flip = signMinus, ^flip
	}
	word := spreadDigits(groups[count-1])
	leading := bits.TrailingZeros64(word) / 8
	length := 8*count - leading
	dst = binary.BigEndian.AppendUint32(append(dst, byte(sign)), uint32(length-scale)^1<<31^uint32(flip))
	dst = binary.LittleEndian.AppendUint64(dst, (word+eachZero)>>(8*leading)^flip)
	dst = dst[:len(dst)-leading]
	for i := count - 2; i >= lowest; i-- {
		word = spreadDigits(groups[i])
		dst = binary.LittleEndian.AppendUint64(dst, (word+eachZero)^flip)
	}
	trailing := bits.LeadingZeros64(word) / 8
	return appendPadding(append(dst[:len(dst)-trailing], byte(flip)), min(8*lowest+trailing, scale))
}

func appendPadding(dst []byte, zeros int) []byte {
	if zeros <= 0 {
		return dst
	}
	return binary.BigEndian.AppendUint16(dst, uint16(min(zeros, MaxNumericScale)))
}

// spreadDigits returns the eight digits of x, one to a byte, the first in the lowest.
func spreadDigits(x uint64) uint64 {
	halves := x/10000 | x%10000<<32
	hundreds := halves * 10486 >> 20 & 0x0000007F0000007F
	pairs := hundreds | (halves-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000F000F000F000F
	return tens | (pairs-10*tens)<<8
}

// SplitNumeric is the inverse of NumericOfWide. It reports whether the Numeric
// is finite and, with the zeros that it shows, has at most MaxDigits digits.
func SplitNumeric(s string) (w Wide, scale int, ok bool) {
	if s == "" {
		return w, 0, true
	}
	flip := uint64(0)
	switch numberSign(s[0]) {
	case signZero:
		return w, paddingOf(s[1:]), true
	case signMinus:
		flip = ^flip
	case signPlus:
	default:
		return w, 0, false
	}
	point := int(int32(bits.ReverseBytes32(uint32(load4(s[1:])^flip)) ^ 1<<31))
	length := strings.IndexByte(s[numericDigitsStart:], byte(flip))
	scale = max(length-point, 0) + paddingOf(s[numericDigitsStart+length+1:])
	if point+scale > MaxDigits {
		return w, 0, false
	}
	digits, head := s[numericDigitsStart:numericDigitsStart+length], (length-1)&7+1
	// The bytes that pad a short word are not complemented.
	hi, lo := uint64(0), digitsValue(loadShort(digits[:head])^flip<<((64-8*head)&63))
	for digits = digits[head:]; len(digits) >= 8; digits = digits[8:] {
		spill, shifted := bits.Mul64(lo, 1e8)
		var carry uint64
		lo, carry = bits.Add64(shifted, digitsValue(load8(digits)^flip), 0)
		hi = hi*1e8 + spill + carry
	}
	if zeros := point + scale - length; zeros > 0 {
		unit := widePowers[zeros]
		spill, shifted := bits.Mul64(lo, unit.Lo)
		hi, lo = hi*unit.Lo+lo*uint64(unit.Hi)+spill, shifted
	}
	w, _ = signed(hi, lo, flip != 0)
	return w, scale, true
}

func paddingOf(tail string) int {
	if len(tail) < 2 {
		return 0
	}
	return int(tail[0])<<8 | int(tail[1])
}

// WideOfNumeric returns a Numeric times 10^scale, rounded half away from zero
// unless truncate is set, and whether it is finite and fits.
func WideOfNumeric(s string, scale int, truncate bool) (Wide, bool) {
	if w, own, ok := SplitNumeric(s); ok {
		return w.Rescale(scale-own, truncate)
	}
	return decodeNumber(s).wide(scale, truncate)
}
