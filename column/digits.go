package column

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// digitQuads has the four digits of each number below 10,000, the first in the lowest byte.
var digitQuads = func() (quads [1e4]uint32) {
	for x := range quads {
		quads[x] = uint32((spreadDigits(uint64(x)) + eachZero) >> 32)
	}
	return quads
}()

func eightDigits(x uint32) uint64 { return uint64(digitQuads[x/1e4]) | uint64(digitQuads[x%1e4])<<32 }

// decimalRoom is what putDecimal may write.
const decimalRoom = 3 * 8

// putDecimal writes x in base 10, eight digits at a time, and returns how many there are.
func putDecimal(text *[decimalRoom]byte, x uint64) int {
	switch {
	case x < 1e8:
		return putLeading(text, eightDigits(uint32(x)))
	case x < 1e16:
		size := putLeading(text, eightDigits(uint32(x/1e8)))
		binary.LittleEndian.PutUint64(text[size:], eightDigits(uint32(x%1e8)))
		return size + 8
	}
	size, low := putLeading(text, uint64(digitQuads[x/1e16])<<32|eachZero>>32), x%1e16
	binary.LittleEndian.PutUint64(text[size:], eightDigits(uint32(low/1e8)))
	binary.LittleEndian.PutUint64(text[size+8:], eightDigits(uint32(low%1e8)))
	return size + 16
}

// putLeading writes a word of digits without the zeros that lead it.
func putLeading(text *[decimalRoom]byte, word uint64) (size int) {
	zeros := bits.TrailingZeros64(word^eachZero|1<<56) >> 3 & 7
	binary.LittleEndian.PutUint64(text[:], word>>(8*zeros))
	return 8 - zeros
}

// putInt is putDecimal with a sign, for which text has one more byte. signed is -1, or 0 for a UInt64.
func putInt(text []byte, x, signed int64) (size int) {
	// Signs are as random as the data, so the minus is always written, and then kept or not.
	minus := x >> 63 & signed
	text[0] = '-'
	return putDecimal((*[decimalRoom]byte)(text[-minus:]), uint64(x^minus-minus)) - int(minus)
}

func appendInt(dst []byte, x, signed int64) []byte {
	dst = slices.Grow(dst, 1+decimalRoom)
	return dst[:len(dst)+putInt(dst[len(dst):cap(dst)], x, signed)]
}

// signMask is -1 if the top bit of the type's int64 is a sign, and otherwise 0.
func (t *Type) signMask() int64 {
	if t.Kind == UInt64 {
		return 0
	}
	return -1
}

// FormatInts sets dst to the text of each row of v, a Flat vector of integers of class Ints, in one allocation.
func FormatInts(dst []string, v *Vector) {
	var longest [1 + decimalRoom]byte
	signed := v.Type.signMask()
	lo, hi := v.IntBounds()
	width := max(putInt(longest[:], lo, signed), putInt(longest[:], hi, signed))
	if lo < 0 && signed == 0 {
		width = len("18446744073709551615")
	}
	text := make([]byte, width*len(dst)+len(longest))
	for i, x := range v.Ints[:len(dst)] {
		size := putInt(text, x, signed)
		dst[i], text = unsafe.String(&text[0], size), text[size:]
	}
}

// octetTexts has the digits of each byte and a dot, first character lowest, and in the high half how many they are.
var octetTexts = func() (texts [256]uint64) {
	for octet := range texts {
		text := append(appendInt(nil, int64(octet), 0), '.')
		var word [4]byte
		size := copy(word[:], text)
		texts[octet] = uint64(size)<<32 | uint64(binary.LittleEndian.Uint32(word[:]))
	}
	return texts
}()

// AppendIPv4 appends a value of kind IPv4 in dotted form.
func AppendIPv4(dst []byte, address int64) []byte {
	const room = 4 * 4
	start, size := len(dst), 0
	dst = slices.Grow(dst, room)
	text := dst[start : start+room]
	for range 4 {
		octet := octetTexts[byte(address>>24)]
		binary.LittleEndian.PutUint32(text[size:], uint32(octet))
		size, address = size+int(octet>>32), address<<8
	}
	return dst[:start+size-1]
}
