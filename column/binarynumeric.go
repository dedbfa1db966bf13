package column

import (
	"encoding/binary"
	"math/bits"
)

// On the wire a numeric is four 16-bit words and then its digits in base 10000:
//
//	count | weight | sign | scale | digit...
//
// The first digit is worth 10000^weight.
const (
	numericHeaderSize = 8
	numericBase       = 10000
	decimalsPerDigit  = 4
)

var wireSigns = [...]uint16{
	signMinusInfinity: 0xF000, signMinus: 0x4000, signZero: 0, signPlus: 0, signInfinity: 0xD000, signNaN: 0xC000,
}

func binaryNumericEncoder(t *Type) Encoder {
	if t.Kind == Numeric {
		return func(dst []byte, v *Vector, row int) []byte { return decodeNumber(v.Str(row)).appendBinary(dst) }
	}
	if t.Class() == Ints && t.Scale <= maxWordScale {
		signed := t.signMask()
		return func(dst []byte, v *Vector, row int) []byte {
			return appendBinaryScaled(dst, v.Int(row), signed, t.Scale)
		}
	}
	var digits []byte
	return func(dst []byte, v *Vector, row int) []byte {
		w := v.scaled(row)
		digits = w.appendMagnitude(digits[:0])
		return makeNumber(w.Hi < 0, string(digits), len(digits)-t.Scale, t.Scale).appendBinary(dst)
	}
}

// maxWordScale is the most places that still fit a word once they are padded to whole digits.
const maxWordScale = 16

// appendBinaryScaled appends x / 10^scale. signed is as in putInt.
func appendBinaryScaled(dst []byte, x, signed int64, scale int) []byte {
	whole, fraction, sign := uint64(x), uint64(0), signPlus
	if x&signed < 0 {
		whole, sign = -whole, signMinus
	}
	if unit := uint64(Pow10[scale]); scale > 0 {
		whole, fraction = whole/unit, whole%unit*uint64(Pow10[-scale&(decimalsPerDigit-1)])
	}
	var digits [9]uint16 // the last first
	count, last := 0, 0
	for ; count*decimalsPerDigit < scale; count, fraction = count+1, fraction/numericBase {
		digits[count] = uint16(fraction % numericBase)
	}
	point := count
	for ; whole > 0; count, whole = count+1, whole/numericBase {
		digits[count] = uint16(whole % numericBase)
	}
	for count > 0 && digits[count-1] == 0 {
		count--
	}
	for last < count && digits[last] == 0 {
		last++
	}
	weight := count - point - 1
	if count == 0 {
		weight = 0
	}
	dst = appendNumericHeader(dst, count-last, weight, sign, scale)
	for i := count - 1; i >= last; i-- {
		dst = binary.BigEndian.AppendUint16(dst, digits[i])
	}
	return dst
}

func appendNumericHeader(dst []byte, count, weight int, sign numberSign, scale int) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(count)<<48|uint64(uint16(weight))<<32|uint64(wireSigns[sign])<<16|uint64(scale))
}

func (n number) appendBinary(dst []byte) []byte {
	weight, count, first := 0, 0, 0
	if n.digits != "" {
		weight = (n.point - 1) >> 2 // divides by decimalsPerDigit, rounding down
		first = n.point - decimalsPerDigit*(weight+1)
		count = (len(n.digits) - first + decimalsPerDigit - 1) / decimalsPerDigit
	}
	dst = appendNumericHeader(dst, count, weight, n.sign, n.scale)
	for i := first; i < len(n.digits); i += decimalsPerDigit {
		upper, lower := 10*n.digit(i)+n.digit(i+1), 10*n.digit(i+2)+n.digit(i+3)
		dst = binary.BigEndian.AppendUint16(dst, 100*uint16(upper)+uint16(lower))
	}
	return dst
}

// parseBinaryNumber reads a numeric, dropping any digits past its own scale as PostgreSQL does.
func parseBinaryNumber(s string) (number, error) {
	word := func(at int) int { return int(s[at])<<8 | int(s[at+1]) }
	if len(s) < numericHeaderSize || len(s) != numericHeaderSize+2*word(0) || word(6) > MaxNumericScale {
		return number{}, binaryError(TypeNumeric)
	}
	point, sign, scale := decimalsPerDigit*(int(int16(word(2)))+1), uint16(word(4)), word(6)
	if sign != wireSigns[signPlus] && sign != wireSigns[signMinus] {
		for _, special := range [...]numberSign{signNaN, signInfinity, signMinusInfinity} {
			if sign == wireSigns[special] {
				return number{sign: special}, nil
			}
		}
		return number{}, binaryError(TypeNumeric)
	}
	digits := make([]byte, 0, MaxDigits+2*decimalsPerDigit)
	for at := numericHeaderSize; at < len(s); at += 2 {
		digit := uint32(word(at))
		if digit >= numericBase {
			return number{}, binaryError(TypeNumeric)
		}
		digits = appendFourDigits(digits, digit)
	}
	digits = digits[:min(len(digits), max(point+scale, 0))]
	return makeNumber(sign == wireSigns[signMinus], string(digits), point, scale), nil
}

// parseBinaryScaled returns the size of a numeric times 10^scale. It is not ok
// if that does not fit, or if parseBinaryNumber would refuse it or drop a digit.
func parseBinaryScaled(s string, scale int) (size uint64, negative, ok bool) {
	if len(s) < numericHeaderSize {
		return 0, false, false
	}
	header := bits.ReverseBytes64(load8(s))
	count, weight, sign, places := int(header>>48), int(int16(header>>32)), uint16(header>>16), int(uint16(header))
	if len(s) != numericHeaderSize+2*count || sign&^wireSigns[signMinus] != 0 || places > MaxNumericScale {
		return 0, false, false
	}
	var bad uint64
	for s = s[numericHeaderSize:]; len(s) >= 2; s = s[2:] {
		digit := uint64(s[0])<<8 | uint64(s[1])
		spill, shifted := bits.Mul64(size, numericBase)
		sum, carry := bits.Add64(shifted, digit, 0)
		size, bad = sum, bad|spill|carry|digit/numericBase
	}
	exponent := decimalsPerDigit * (weight + 1 - count)
	if zeros := -exponent - min(places, scale); zeros > 0 {
		if zeros > MaxNarrowDigits {
			return 0, false, false
		}
		unit := uint64(Pow10[zeros])
		size, bad, exponent = size/unit, bad|size%unit, exponent+zeros
	}
	if exponent+scale > MaxNarrowDigits {
		return 0, false, false
	}
	spill, size := bits.Mul64(size, uint64(Pow10[exponent+scale]))
	return size, sign != 0, bad|spill == 0
}

func binaryNumericDecoder(t *Type) Decoder {
	if t.Kind == Numeric {
		return stringsDecoder(func(s string) (string, error) {
			n, err := parseBinaryNumber(s)
			if err != nil {
				return "", err
			}
			return n.encodeChecked()
		})
	}
	parse := func(s string) (Wide, error) {
		n, err := parseBinaryNumber(s)
		switch {
		case err != nil:
			return Wide{}, err
		case t.Kind == Decimal:
			return t.fitDecimal(n, false)
		case n.leastScale() > 0:
			// Rounding would let WHERE id = $1 match a row that it must not.
			return Wide{}, syntaxError(t, string(n.appendText(nil)))
		}
		w, ok := n.wide(0, false)
		if !ok || t.Kind == UInt64 && !t.holdsInteger(w) {
			return Wide{}, rangeError(t, string(n.appendText(nil)))
		}
		return w, nil
	}
	if t.Class() == Wides {
		return widesDecoder(parse)
	}
	return intsDecoder(func(s string) (int64, error) {
		switch size, negative, ok := parseBinaryScaled(s, t.Scale); {
		case !ok, t.Kind == Decimal && size >= uint64(Pow10[t.Precision]):
		case !negative:
			return int64(size), nil
		case t.Kind == Decimal:
			return -int64(size), nil
		}
		w, err := parse(s)
		return int64(w.Lo), err
	})
}
