package fn

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"hash/crc64"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds ClickHouse's ways to write bytes as digits, and their checksums.

func init() {
	text, integer := column.TypeString, column.TypeInt64
	registerFamily(encodingCategory,
		Function{Name: "hex", Signature: "hex(value)",
			Description: "Two hexadecimal digits for each byte of a string, or of an integer without its leading zero bytes.",
			Example:     "hex(256)", Answer: "0100", Bind: bindDigitsOfBytes(appendHex[string])},
		Function{Name: "bin", Signature: "bin(value)", Description: "Like hex, with eight binary digits for each byte.",
			Example: "bin(5)", Answer: "00000101", Bind: bindDigitsOfBytes(appendBinaryDigits)},
		Function{Name: "unhex", Signature: "unhex(digits)", Description: "The bytes that hexadecimal digits stand for. An odd first digit is a byte by itself.",
			Example: "unhex('6162')", Answer: "ab", Bind: fixed(decodingText("hexadecimal", decodeHexDigits, false))},
		Function{Name: "unbin", Signature: "unbin(digits)", Description: "Like unhex, for binary digits.",
			Example: "unbin('1100001')", Answer: "a", Bind: fixed(decodingText("binary", decodeBinaryDigits, false))},
		Function{Name: "char", Signature: "char(byte, ...)", Description: "The string of those bytes, each from -128 to 255.",
			Example: "char(195, 169)", Answer: "é", Bind: bindCharOfBytes})
	for _, c := range []struct {
		name, format, sample string
		encode               recoder
		decode               digitDecoder
		aliases              [2][]string
	}{
		{name: "32", format: "base32", sample: "ME======", encode: encodingWith(base32.StdEncoding.AppendEncode), decode: decodeBase32},
		{name: "58", format: "base58", sample: "2g", encode: encodeBase58, decode: decodeBase58},
		{name: "64", format: "base64", sample: "YQ==", encode: encodingWith(base64.StdEncoding.AppendEncode), decode: decodeBase64,
			aliases: [2][]string{{"to_base64"}, {"from_base64"}}},
		{name: "64URL", format: "base64url", sample: "YQ", encode: encodingWith(base64.RawURLEncoding.AppendEncode), decode: decodeBase64URL},
	} {
		encode, decode, try := "base"+c.name+"Encode", "base"+c.name+"Decode", "tryBase"+c.name+"Decode"
		registerFamily(stringCategory,
			Function{Name: encode, Aliases: c.aliases[0], Signature: encode + "(string)", Description: "The bytes written in " + c.format + ".",
				Example: encode + "('a')", Answer: c.sample, Bind: ofRawText(func(t *column.Type) *Call {
					return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
						return c.encode(text, args[0].Strings[row])
					}, t)
				})},
			Function{Name: decode, Aliases: c.aliases[1], Signature: decode + "(string)", Description: "The inverse of " + encode + ".",
				Example: decode + "('" + c.sample + "')", Answer: "a", Bind: fixed(decodingText(c.format, c.decode, false))},
			Function{Name: try, Signature: try + "(string)", Description: "Like " + decode + ", but '' where that fails.",
				Example: try + "('*') = ''", Answer: "t", Bind: fixed(decodingText(c.format, c.decode, true))})
	}
	registerFamily(stringCategory,
		Function{Name: "conv", Signature: "conv(number, from_base, to_base)",
			Description: "The digits that the number starts with, in another base from 2 to 36. A negative number is taken modulo 2^64.",
			Example:     "conv('ff', 16, 2)", Answer: "11111111", Bind: func(_ *Env, args []Arg) (*Call, error) {
				if len(args) != 3 || !accepts(args[1:], integer, integer) || !args[0].Type.IsNumber() && !accepts(args[:1], text) {
					return nil, nil
				}
				return writeText(writeInOtherBase, text, integer, integer), nil
			}},
		Function{Name: "CRC32", Signature: "CRC32(string)", Description: "The checksum that zlib computes.", Example: "CRC32('a')", Answer: "3904355907",
			Bind: bindChecksum(column.TypeUInt32, func(data []byte) uint64 { return uint64(crc32.ChecksumIEEE(data)) })},
		Function{Name: "CRC32IEEE", Signature: "CRC32IEEE(string)", Description: "Like CRC32, with no bits inverted before or after.", Example: "CRC32IEEE('a')", Answer: "984961486",
			Bind: bindChecksum(column.TypeUInt32, func(data []byte) uint64 { return uint64(^crc32.Update(math.MaxUint32, crc32.IEEETable, data)) })},
		Function{Name: "CRC64", Signature: "CRC64(string)", Description: "Like CRC32IEEE, with ECMA's polynomial of 64 bits.", Example: "CRC64('a')", Answer: "3219832958944941148",
			Bind: bindChecksum(column.TypeUInt64, func(data []byte) uint64 { return ^crc64.Update(math.MaxUint64, crc64.MakeTable(crc64.ECMA), data) })})
}

func bindChecksum(result *column.Type, sum func([]byte) uint64) bindFunc {
	return numberOfRawText(result, func(s string) (int64, error) { return int64(sum(readOnly(s))), nil })
}

// hexPairs holds the two digits of each byte, the first in the low half.
var hexPairs = func() (pairs [256]uint16) {
	const digits = "0123456789ABCDEF"
	for c := range pairs {
		pairs[c] = uint16(digits[c>>4]) | uint16(digits[c&15])<<8
	}
	return pairs
}()

func appendHex[T string | []byte](text []byte, data T) []byte {
	start := len(text)
	text = slices.Grow(text, 2*len(data))[:start+2*len(data)]
	digits := text[start:]
	for ; len(data) >= 4 && len(digits) >= 8; data, digits = data[4:], digits[8:] {
		binary.LittleEndian.PutUint64(digits, uint64(hexPairs[data[0]])|uint64(hexPairs[data[1]])<<16|uint64(hexPairs[data[2]])<<32|uint64(hexPairs[data[3]])<<48)
	}
	for i := range len(data) {
		binary.LittleEndian.PutUint16(digits[2*i:], hexPairs[data[i]])
	}
	return text
}

func appendBinaryDigits(text []byte, s string) []byte {
	for _, c := range readOnly(s) {
		// The product has a copy of c every nine bits, which leaves one bit of it at the top of each byte.
		text = binary.LittleEndian.AppendUint64(text, uint64(c)*0x8040201008040201&topBits>>7+'0'*eachByte)
	}
	return text
}

// bindDigitsOfBytes writes a value's bytes as ClickHouse stores them, but an integer's from its highest that is not zero.
func bindDigitsOfBytes(write func(text []byte, s string) []byte) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 1 {
			return nil, nil
		}
		t := storedType(args[0])
		switch {
		case t == nil || t.IsContainer():
			return nil, nil
		case t.Class() == column.Strings:
			return rewriteText(t, write), nil
		}
		isWhole := isStoredAsInteger(t) && !t.IsFloat() || t.Kind == column.Int128
		return buildText(column.TypeString, func() rowWriter {
			var data []byte
			return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
				switch data = appendStored(data[:0], args[0], row); {
				case t.Kind == column.UUID:
					slices.Reverse(data[:8])
					slices.Reverse(data[8:])
				case isWhole:
					for len(data) > 1 && data[len(data)-1] == 0 {
						data = data[:len(data)-1]
					}
					slices.Reverse(data)
				}
				return write(text, viewOf(data)), nil
			}
		}, t), nil
	}
}

func bindCharOfBytes(_ *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || slices.ContainsFunc(args, func(a Arg) bool { return !a.Type.IsNumber() && a.Type.Kind != column.Unknown }) {
		return nil, nil
	}
	types := slices.Repeat([]*column.Type{column.TypeInt64}, len(args))
	for i, arg := range args {
		if !arg.Type.IsInteger() {
			types[i] = column.TypeFloat64
		}
	}
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		for i, arg := range args {
			var code float64
			if types[i].IsFloat() {
				code = math.Trunc(arg.Floats[row])
			} else {
				code = float64(arg.Ints[row])
			}
			if !(code >= math.MinInt8 && code <= math.MaxUint8) {
				return text, sqlerr.New(sqlerr.NumericValueOutOfRange, "%v is out of range for a byte", code)
			}
			text = append(text, byte(int(code)))
		}
		return text, nil
	}, types...), nil
}

func encodingWith(encode func(dst, src []byte) []byte) recoder {
	return func(text []byte, s string) ([]byte, error) { return encode(text, readOnly(s)), nil }
}

// digitDecoder appends the bytes that s stands for, if it is well formed. scratch is its own.
type digitDecoder func(text []byte, s string, scratch *[]byte) (_ []byte, ok bool)

func decodingText(format string, decode digitDecoder, orEmpty bool) *Call {
	return buildText(column.TypeString, func() rowWriter {
		var scratch []byte
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			s := args[0].Strings[row]
			switch decoded, ok := decode(text, s, &scratch); {
			case ok:
				return decoded, nil
			case orEmpty:
				return text, nil
			}
			return text, sqlerr.New(sqlerr.InvalidParameterValue, "invalid %s data: %q", format, column.Excerpt(s))
		}
	}, column.TypeString)
}

func decodeHexDigits(text []byte, s string, scratch *[]byte) ([]byte, bool) {
	digits := readOnly(s)
	if len(s)%2 == 1 {
		*scratch = append(append((*scratch)[:0], '0'), s...)
		digits = *scratch
	}
	text, err := hex.AppendDecode(text, digits)
	return text, err == nil
}

func decodeBinaryDigits(text []byte, s string, _ *[]byte) ([]byte, bool) {
	var c byte
	for i := range len(s) {
		if s[i]-'0' > 1 {
			return text, false
		}
		// Zeros before the first whole byte make none.
		if c = c<<1 | s[i]&1; (len(s)-i)%8 == 1 && (c != 0 || i >= 7 || len(s) < 8) {
			text = append(text, c)
		}
	}
	return text, true
}

func decodeBase32(text []byte, s string, scratch *[]byte) ([]byte, bool) {
	*scratch = upperCase.append((*scratch)[:0], s, inBytes)
	text, err := base32.StdEncoding.AppendDecode(text, *scratch)
	return text, err == nil && len(s)%8 == 0
}

// decodeBase64 passes over white space, but tries first without looking for any.
func decodeBase64(text []byte, s string, scratch *[]byte) ([]byte, bool) {
	decoded, err := base64.StdEncoding.AppendDecode(text, readOnly(s))
	if err != nil {
		*scratch = appendWithout((*scratch)[:0], s, func(r rune) bool { return r == ' ' || r == '\t' || r == '\f' })
		decoded, err = base64.StdEncoding.AppendDecode(text, *scratch)
	}
	return decoded, err == nil
}

// decodeBase64URL also takes padding, and the digits of plain base64.
func decodeBase64URL(text []byte, s string, scratch *[]byte) ([]byte, bool) {
	if decoded, err := base64.RawURLEncoding.AppendDecode(text, readOnly(s)); err == nil {
		return decoded, true
	}
	s = strings.ReplaceAll(strings.ReplaceAll(s, "-", "+"), "_", "/")
	if !strings.HasSuffix(s, "=") {
		s += "==="[:-len(s)&3]
	}
	return decodeBase64(text, s, scratch)
}

const (
	base58Digits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	// maxBase58Bytes bounds work that is quadratic. The digits for that many bytes are fewer than half as many again.
	maxBase58Bytes = 10_000
)

func encodeBase58(text []byte, s string) ([]byte, error) {
	if len(s) > maxBase58Bytes {
		return text, sqlerr.New(sqlerr.ProgramLimitExceeded, "base58 takes at most %d bytes", maxBase58Bytes)
	}
	start := len(text)
	text = appendRebased(text, readOnly(s), 256, 58)
	for i, digit := range text[start:] {
		text[start+i] = base58Digits[digit]
	}
	return text, nil
}

func decodeBase58(text []byte, s string, scratch *[]byte) ([]byte, bool) {
	if len(s) > maxBase58Bytes*3/2 {
		return text, false
	}
	*scratch = append((*scratch)[:0], s...)
	for i, c := range *scratch {
		digit := strings.IndexByte(base58Digits, c)
		if digit < 0 {
			return text, false
		}
		(*scratch)[i] = byte(digit)
	}
	return appendRebased(text, *scratch, 58, 256), true
}

// appendRebased appends a number's digits in another base of at most 256, with as many leading zeros.
func appendRebased(text, digits []byte, from, to uint64) []byte {
	// Digits go in and come out seven at a time, which fit a word.
	const group = 7
	for ; len(digits) > 0 && digits[0] == 0; digits = digits[1:] {
		text = append(text, 0)
	}
	limbs, limbBase := make([]uint64, 0, 32), to*to*to*to*to*to*to
	for chunk := range slices.Chunk(digits, group) {
		carry, scale := uint64(0), uint64(1)
		for _, digit := range chunk {
			carry, scale = carry*from+uint64(digit), scale*from
		}
		for i, limb := range limbs {
			hi, lo := bits.Mul64(limb, scale)
			lo, overflow := bits.Add64(lo, carry, 0)
			carry, limbs[i] = bits.Div64(hi+overflow, lo, limbBase)
		}
		for ; carry > 0; carry /= limbBase {
			limbs = append(limbs, carry%limbBase)
		}
	}
	start := len(text)
	for i, limb := range limbs {
		for n := 0; n < group && (limb > 0 || i < len(limbs)-1); n++ {
			text, limb = append(text, byte(limb%to)), limb/to
		}
	}
	slices.Reverse(text[start:])
	return text
}

func writeInOtherBase(text []byte, args []*column.Vector, row int) ([]byte, error) {
	s, from, to := strings.TrimLeft(args[0].Strings[row], " \t\n\r"), args[1].Ints[row], args[2].Ints[row]
	if min(from, to) < 2 || max(from, to) > 36 || s == "" {
		return text, sqlerr.New(sqlerr.InvalidParameterValue, "conv() takes a number, and bases from 2 to 36")
	}
	s, negative := strings.CutPrefix(s, "-")
	end := 0
	for end < len(s) && (isDigit(s[end]) && int64(s[end]-'0') < from || isASCIILetter(s[end]) && int64(s[end]|0x20-'a')+10 < from) {
		end++
	}
	x, err := strconv.ParseUint(s[:end], int(from), 64)
	if err != nil && end > 0 || negative && x > 1<<63 {
		return text, outOfRange(column.TypeUInt64)
	}
	if negative {
		x = -x
	}
	var digits [64]byte
	return upperCase.append(text, viewOf(strconv.AppendUint(digits[:0], x, int(to))), inBytes), nil
}
