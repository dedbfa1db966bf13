package column

import (
	"encoding/binary"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// A Numeric is a string whose bytes order as the numbers do:
//
//	sign (1) | point (4) | digits | 0x00 | padding (2)
//
// Its value is 0.digits * 10^point. The digits are ASCII with no zero at either
// end, and point is big-endian with its top bit flipped. A negative number has
// those three middle parts complemented; zero, the infinities and NaN lack
// them. Padding counts the zeros shown after the last digit that is needed, and
// is left out when there are none.

// The most digits that a Numeric may have on each side of its decimal point.
const (
	MaxNumericWhole = 131072
	MaxNumericScale = 16383
)

// numberSign is the first byte of a Numeric.
type numberSign byte

const (
	signMinusInfinity numberSign = iota + 1
	signMinus
	signZero
	signPlus
	signInfinity
	signNaN
)

const (
	zeroNumeric        = string(rune(signZero))
	numericDigitsStart = 5
)

// number is a decimal number of any size taken apart: the meeting point of the
// text, binary, apd and stored forms.
type number struct {
	sign   numberSign
	digits string // no zero at either end
	point  int    // the value is 0.digits * 10^point
	scale  int    // how many digits to show after the decimal point
}

// makeNumber returns the number 0.digits * 10^point, where digits may have zeros at its ends.
func makeNumber(negative bool, digits string, point, scale int) number {
	trimmed := strings.TrimLeft(digits, "0")
	n := number{signPlus, strings.TrimRight(trimmed, "0"), point - len(digits) + len(trimmed), scale}
	if n.digits == "" {
		n.sign, n.point = signZero, 0
	} else if negative {
		n.sign = signMinus
	}
	return n
}

func (n number) finite() bool    { return n.sign >= signMinus && n.sign <= signPlus }
func (n number) leastScale() int { return max(len(n.digits)-n.point, 0) }

// digit returns digit i, counting the zeros that lie on either side of n.digits.
func (n number) digit(i int) byte {
	if i < 0 || i >= len(n.digits) {
		return 0
	}
	return n.digits[i] - '0'
}

// wide returns n * 10^scale as an integer, and whether that is finite and fits.
func (n number) wide(scale int, truncate bool) (Wide, bool) {
	if n.digits == "" {
		return Wide{}, n.finite()
	}
	unit := int64(1)
	if n.sign == signMinus {
		unit = -1
	}
	var w Wide
	var shifted, added bool
	for i := range n.point + scale {
		w, shifted = w.Mul(WideOf(10))
		if w, added = w.Add(WideOf(unit * int64(n.digit(i)))); !shifted || !added {
			return Wide{}, false
		}
	}
	if !truncate && n.digit(n.point+scale) >= 5 {
		return w.Add(WideOf(unit))
	}
	return w, true
}

func (n number) encode() string {
	var buf [64]byte
	b := append(buf[:0], byte(n.sign))
	if n.digits != "" {
		b = binary.BigEndian.AppendUint32(b, uint32(n.point)^1<<31)
		b = append(append(b, n.digits...), 0)
		if n.sign == signMinus {
			complement(b[1:])
		}
	}
	return string(appendPadding(b, n.scale-n.leastScale()))
}

func decodeNumber(s string) number {
	key := NumericKey(s)
	n := number{sign: numberSign(key[0])}
	if body := key[1:]; body != "" {
		if n.sign == signMinus {
			body = string(complement([]byte(body)))
		}
		n.point = int(int32(binary.BigEndian.Uint32([]byte(body[:4])) ^ 1<<31))
		n.digits = body[4 : len(body)-1]
	}
	n.scale = n.leastScale() + paddingOf(s[min(len(key), len(s)):])
	return n
}

func complement(b []byte) []byte {
	for i := range b {
		b[i] = ^b[i]
	}
	return b
}

// NumericKey drops a Numeric's trailing zeros, so that equal numbers give equal strings.
func NumericKey(s string) string {
	if s == "" {
		return zeroNumeric
	}
	switch numberSign(s[0]) {
	case signPlus:
		return s[:numericDigitsStart+strings.IndexByte(s[numericDigitsStart:], 0)+1]
	case signMinus:
		return s[:numericDigitsStart+strings.IndexByte(s[numericDigitsStart:], 0xFF)+1]
	}
	return s[:1]
}

// EncodeNumeric returns d as a Numeric that shows -d.Exponent digits after the point.
func EncodeNumeric(d *apd.Decimal) string {
	switch {
	case d.Form == apd.Finite:
		var buf [48]byte
		digits, exponent := d.Coeff.Append(buf[:0], 10), int(d.Exponent)
		return makeNumber(d.Negative, string(digits), len(digits)+exponent, max(-exponent, 0)).encode()
	case d.Form != apd.Infinite:
		return number{sign: signNaN}.encode()
	case d.Negative:
		return number{sign: signMinusInfinity}.encode()
	}
	return number{sign: signInfinity}.encode()
}

// DecodeNumeric sets dst to a Numeric, with minus its scale as the exponent.
// The empty string is zero.
func DecodeNumeric(dst *apd.Decimal, s string) {
	if w, scale, ok := SplitNumeric(s); ok {
		if narrow, fits := w.Int64(); fits {
			dst.SetFinite(narrow, int32(-scale))
			return
		}
	}
	n := decodeNumber(s)
	dst.SetFinite(0, int32(-n.scale))
	dst.Negative = n.sign < signZero
	switch {
	case n.sign == signNaN:
		dst.Form = apd.NaN
	case !n.finite():
		dst.Form = apd.Infinite
	case n.digits != "":
		dst.Coeff.SetString(n.digits+strings.Repeat("0", n.point+n.scale-len(n.digits)), 10)
	}
}
