package column

import "encoding/binary"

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
	var digits []byte
	return func(dst []byte, v *Vector, row int) []byte {
		w := v.scaled(row)
		digits = w.appendMagnitude(digits[:0])
		return makeNumber(w.Hi < 0, string(digits), len(digits)-t.Scale, t.Scale).appendBinary(dst)
	}
}

func (n number) appendBinary(dst []byte) []byte {
	weight, count, first := 0, 0, 0
	if n.digits != "" {
		weight = (n.point - 1) >> 2 // divides by decimalsPerDigit, rounding down
		first = n.point - decimalsPerDigit*(weight+1)
		count = (len(n.digits) - first + decimalsPerDigit - 1) / decimalsPerDigit
	}
	for _, word := range [...]uint16{uint16(count), uint16(weight), wireSigns[n.sign], uint16(n.scale)} {
		dst = binary.BigEndian.AppendUint16(dst, word)
	}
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
		w, err := parse(s)
		return int64(w.Lo), err
	})
}
