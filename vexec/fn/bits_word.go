package fn

import (
	"math/bits"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The functions here see an integer as a word of its type's width.

func init() {
	registerFamily(bitCategory,
		Function{Name: "bitCount", Signature: "bitCount(number or string)", Description: "How many bits are set.",
			Example: "bitCount(7)", Answer: "3", Bind: bindBitCount},
		Function{Name: "bitHammingDistance", Signature: "bitHammingDistance(a, b)", Description: "How many bits differ between two integers, or two strings.",
			Example: "bitHammingDistance(7, 9)", Answer: "3", Bind: bindBitDistance},
		Function{Name: "bitRotateLeft", Signature: "bitRotateLeft(integer, bits)", Description: "Shifts left. The bits that leave the type come in on the right.",
			Example: "bitRotateLeft(toUInt8(129), 1)", Answer: "3", Bind: inClickHouse(bindBitRotation(1))},
		Function{Name: "bitRotateRight", Signature: "bitRotateRight(integer, bits)", Description: "Shifts right. The bits that leave the type come in on the left.",
			Example: "bitRotateRight(toUInt8(3), 1)", Answer: "129", Bind: inClickHouse(bindBitRotation(-1))},
		Function{Name: "bitTest", Signature: "bitTest(integer, place)", Description: "The bit at a place, counted from 0 on the right.",
			Example: "bitTest(4, 2)", Answer: "1", Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) != 2 {
					return nil, nil
				}
				return bindBitTest(true)(env, args)
			}},
		Function{Name: "bitTestAll", Signature: "bitTestAll(integer, place, ...)", Description: "1 if the bits at all the places are set, else 0.",
			Example: "bitTestAll(5, 0, 1)", Answer: "0", Bind: bindBitTest(true)},
		Function{Name: "bitTestAny", Signature: "bitTestAny(integer, place, ...)", Description: "1 if the bit at any of the places is set, else 0.",
			Example: "bitTestAny(5, 0, 1)", Answer: "1", Bind: bindBitTest(false)},
		Function{Name: "bitSlice", Signature: "bitSlice(string, offset[, length])",
			Description: "Like substring, but in bits. The last byte is filled with zeros.",
			Example:     "bitSlice('Hello', 9, 16)", Answer: "el", Bind: fixed(
				writeText(writeBitSlice, column.TypeString, column.TypeInt64), writeText(writeBitSlice, column.TypeString, column.TypeInt64, column.TypeInt64))})
	registerFamily(arithmeticCategory, Function{Name: "byteSwap", Signature: "byteSwap(integer)", Description: "Reverses the order of the bytes.",
		Example: "byteSwap(toUInt16(1))", Answer: "256", Bind: bindByteSwap})
}

// wordType returns the integer type of up to 64 bits that an argument counts as, or nil.
func wordType(arg Arg) *column.Type {
	if t := asWord(settleOperand(asNumber(arg.Type), column.TypeInt64)); t.IsInteger() {
		return t
	}
	return nil
}

func isWord(arg Arg) bool { return wordType(arg) != nil }

func wordMask(t *column.Type) uint64 { return ^uint64(0) >> (64 - 8*sizeOf(t)) }

func bindBitCount(_ *Env, args []Arg) (*Call, error) {
	switch {
	case len(args) != 1:
		return nil, nil
	case accepts(args, column.TypeString):
		return map1(rawText(args[0]), column.TypeUInt64, bitsSet), nil
	case args[0].Type.IsFloat():
		t := args[0].Type
		return map1(t, column.TypeUInt8, func(x float64) (int64, error) { return int64(bits.OnesCount64(floatBits(t, x))), nil }), nil
	case !isWord(args[0]):
		return nil, nil
	}
	t := wordType(args[0])
	return newCall(column.TypeUInt8, func() Kernel {
		var in operand
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			counts, mask := dst.MakePacked(column.TypeUInt8, rows, 0, 1, 64), wordMask(t)
			for i, x := range in.ints(args[0]) {
				counts[i] = uint32(bits.OnesCount64(uint64(x) & mask))
			}
			return nil
		}
	}, t), nil
}

func bitsSet(s string) (int64, error) { return differingBits(s, "") }

// differingBits fills the shorter string with zeros.
func differingBits(a, b string) (count int64, _ error) {
	if len(a) < len(b) {
		a, b = b, a
	}
	for i := range len(a) {
		c := a[i]
		if i < len(b) {
			c ^= b[i]
		}
		count += int64(bits.OnesCount8(c))
	}
	return count, nil
}

func bindBitDistance(_ *Env, args []Arg) (*Call, error) {
	switch {
	case accepts(args, column.TypeString, column.TypeString):
		return map2(rawText(args[0]), rawText(args[1]), column.TypeUInt64, differingBits), nil
	case len(args) != 2 || !all(args, isWord):
		return nil, nil
	}
	return map2(wordType(args[0]), wordType(args[1]), column.TypeUInt8, func(x, y int64) (int64, error) { return int64(bits.OnesCount64(uint64(x ^ y))), nil }), nil
}

// bindBitRotation rotates left if direction is 1, and right if it is -1.
func bindBitRotation(direction int64) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		typed, err := bitOr.bind(env, args)
		if typed == nil {
			return nil, err
		}
		t := typed.Result
		width, mask := uint64(8*sizeOf(t)), wordMask(t)
		return newCall(t, func() Kernel {
			var a, b operand
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				out, counts := dst.MakeInts(t, rows), b.ints(args[1])
				for i, x := range a.ints(args[0]) {
					word, left := uint64(x)&mask, uint64(counts[i]*direction)&(width-1)
					out[i] = int64(word<<left | word>>(width-left))
				}
				wrap(out, t)
				return nil
			}
		}, typed.Args...), nil
	}
}

func bindBitTest(every bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) < 2 || !all(args, isWord) {
			return nil, nil
		}
		width := uint64(8 * sizeOf(wordType(args[0])))
		call := newCall(column.TypeUInt8, func() Kernel {
			var a, b operand
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				words, counts := a.ints(args[0]), dst.MakePacked(column.TypeUInt8, rows, 0, 1, 1)
				clear(counts)
				for _, places := range args[1:] {
					for i, place := range b.ints(places) {
						if uint64(place) >= width {
							return sqlerr.New(sqlerr.InvalidParameterValue, "the place of a bit must be from 0 to %d", width-1)
						}
						counts[i] += uint32(words[i]>>place) & 1
					}
				}
				needed := max(1, uint32(len(args)-1)*flag(every))
				for i, count := range counts {
					counts[i] = flag(count >= needed)
				}
				return nil
			}
		})
		for _, arg := range args {
			call.Args = append(call.Args, wordType(arg))
		}
		return call, nil
	}
}

func writeBitSlice(text []byte, args []*column.Vector, row int) ([]byte, error) {
	const far = 1 << 40 // past any string, and safe to add
	s, offset := args[0].Strings[row], max(min(args[1].Ints[row], far), -far)
	size := 8 * int64(len(s))
	start, end := offset-1, size
	if offset <= 0 {
		start = size + offset
	}
	if len(args) == 3 {
		if length := max(min(args[2].Ints[row], far), -far); length < 0 {
			end += length
		} else {
			end = min(end, start+length)
		}
	}
	for at := max(start, 0); at < end; at += 8 {
		pair := uint(s[at/8]) << 8
		if at/8+1 < int64(len(s)) {
			pair |= uint(s[at/8+1])
		}
		text = append(text, byte(pair>>(8-at%8))&^(0xFF>>min(end-at, 8)))
	}
	return text, nil
}

func bindByteSwap(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 1 || !isWord(args[0]) {
		return nil, nil
	}
	t := wordType(args[0])
	unused := 64 - 8*sizeOf(t)
	return mapSlice(t, t, func(dst, src []int64) error {
		for i, x := range src {
			dst[i] = int64(bits.ReverseBytes64(uint64(x)) >> unused)
		}
		wrap(dst, t)
		return nil
	}), nil
}
