package fn

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the functions of bytea.

func init() {
	text, bytea, integer := column.TypeString, column.TypeBytea, column.TypeInt64
	registerFamily(encodingCategory,
		Function{Name: "encode", Signature: "encode(bytea, format)", Description: "The bytes as text, in the format base64, hex or escape.",
			Example: "encode('abc', 'base64')", Answer: "YWJj", Bind: fixed(recoding(bytea, text, findFormat(encoders)))},
		Function{Name: "decode", Signature: "decode(string, format)", Description: "The inverse of encode.",
			Example: "decode('YWJj', 'base64')", Answer: `\x616263`, Bind: fixed(recoding(text, bytea, findFormat(decoders)))},
		Function{Name: "convert_from", Signature: "convert_from(bytea, encoding)", Description: "The text that the bytes stand for in UTF8 or LATIN1.",
			Example: `convert_from('\xe9', 'LATIN1')`, Answer: "é", Bind: fixed(recoding(bytea, text, findEncoding(appendLatin1AsText)))},
		Function{Name: "convert_to", Signature: "convert_to(string, encoding)", Description: "The inverse of convert_from.",
			Example: "convert_to('é', 'UTF8')", Answer: `\xc3a9`, Bind: fixed(recoding(text, bytea, findEncoding(appendTextAsLatin1)))})
	registerFamily(bitCategory,
		Function{Name: "get_byte", Signature: "get_byte(bytea, n)", Description: "Byte n, from 0.",
			Example: "get_byte('abc', 1)", Answer: "98", Bind: fixed(map2(bytea, integer, column.TypeInt32, bitField(8).get))},
		Function{Name: "get_bit", Signature: "get_bit(bytea, n)", Description: "Bit n, from the lowest of the first byte.",
			Example: "get_bit('abc', 9)", Answer: "1", Bind: fixed(map2(bytea, integer, column.TypeInt32, bitField(1).get))},
		Function{Name: "set_byte", Signature: "set_byte(bytea, n, value)", Description: "The bytes with byte n changed.",
			Example: "set_byte('abc', 1, 0)", Answer: `\x610063`, Bind: fixed(writeAs(bytea, bitField(8).set, bytea, integer, integer))},
		Function{Name: "set_bit", Signature: "set_bit(bytea, n, value)", Description: "The bytes with bit n changed.",
			Example: "set_bit('abc', 9, 0)", Answer: `\x616063`, Bind: fixed(writeAs(bytea, bitField(1).set, bytea, integer, integer))},
		Function{Name: "bit_count", Signature: "bit_count(bytea)", Description: "How many bits are set.",
			Example: "bit_count('abc')", Answer: "10", Bind: fixed(map1(bytea, integer, bitsSet))})
	for _, f := range []struct {
		bits, start string
		newHash     func() hash.Hash
	}{
		{"224", "d14a", sha256.New224}, {"256", "e3b0", sha256.New}, {"384", "38b0", sha512.New384}, {"512", "cf83", sha512.New},
	} {
		name := "sha" + f.bits
		registerFamily(hashCategory, Function{Name: name, Signature: name + "(bytea or string)", Description: "The SHA-" + f.bits + " digest, as a bytea or, of a string, a FixedString.",
			Example: "substring(" + name + "(''), 1, 2)", Answer: `\x` + f.start, Bind: bindSHA(f.newHash)})
	}
}

// recoder appends another form of s.
type recoder func(text []byte, s string) ([]byte, error)

// recoding applies to its first argument the recoder that its second names.
func recoding(from, to *column.Type, find func(name string) (recoder, error)) *Call {
	return buildText(to, func() rowWriter {
		recoders := textCache[recoder]{compile: find}
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			recode, err := recoders.get(args[1].Strings[row])
			if err != nil {
				return text, err
			}
			return recode(text, args[0].Strings[row])
		}
	}, from, column.TypeString)
}

var (
	encoders = map[string]recoder{"base64": appendBase64, "escape": appendEscaped,
		"hex": func(text []byte, s string) ([]byte, error) { return hex.AppendEncode(text, readOnly(s)), nil }}
	decoders = map[string]recoder{"base64": decoding("base64", base64.StdEncoding.AppendDecode), "escape": appendUnescapedBytes,
		"hex": decoding("hexadecimal", hex.AppendDecode)}
)

func findFormat(formats map[string]recoder) func(string) (recoder, error) {
	return func(name string) (recoder, error) {
		if recode := formats[strings.ToLower(name)]; recode != nil {
			return recode, nil
		}
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized encoding: %q", column.Excerpt(name))
	}
}

// appendBase64 ends every full line of 76 characters, as MIME does.
func appendBase64(text []byte, s string) ([]byte, error) {
	const bytesPerLine = 57
	for ; len(s) >= bytesPerLine; s = s[bytesPerLine:] {
		text = append(base64.StdEncoding.AppendEncode(text, readOnly(s[:bytesPerLine])), '\n')
	}
	return base64.StdEncoding.AppendEncode(text, readOnly(s)), nil
}

// decoding lets white space stand between the digits that decode reads.
func decoding(format string, decode func(dst, src []byte) ([]byte, error)) recoder {
	return func(text []byte, s string) ([]byte, error) {
		if strings.ContainsAny(s, " \t\n\r") {
			s = strings.Join(strings.Fields(s), "")
		}
		text, err := decode(text, readOnly(s))
		if err != nil {
			return text, sqlerr.New(sqlerr.InvalidParameterValue, "invalid %s data: %q", format, column.Excerpt(s))
		}
		return text, nil
	}
}

func appendEscaped(text []byte, s string) ([]byte, error) {
	for _, c := range readOnly(s) {
		switch {
		case c == 0 || c >= utf8.RuneSelf:
			text = append(text, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		case c == '\\':
			text = append(text, c, c)
		default:
			text = append(text, c)
		}
	}
	return text, nil
}

func appendUnescapedBytes(text []byte, s string) ([]byte, error) {
	for {
		plain, rest, found := strings.Cut(s, `\`)
		if text = append(text, plain...); !found {
			return text, nil
		}
		if s, found = strings.CutPrefix(rest, `\`); found {
			text = append(text, '\\')
			continue
		}
		code, err := strconv.ParseUint(rest[:min(len(rest), 3)], 8, 8)
		if err != nil || len(rest) < 3 {
			return text, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		text, s = append(text, byte(code)), rest[3:]
	}
}

func findEncoding(latin1 recoder) func(string) (recoder, error) {
	return func(name string) (recoder, error) {
		switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
		case "utf8", "unicode", "sqlascii":
			return appendValidText, nil
		case "latin1", "iso88591":
			return latin1, nil
		}
		return nil, sqlerr.Unsupported("the encoding %q", column.Excerpt(name))
	}
}

var errInvalidBytes = sqlerr.New(sqlerr.CharacterNotInRepertoire, "invalid byte sequence for the encoding")

func appendValidText(text []byte, s string) ([]byte, error) {
	if !utf8.ValidString(s) || strings.Contains(s, "\x00") {
		return text, errInvalidBytes
	}
	return append(text, s...), nil
}

func appendLatin1AsText(text []byte, s string) ([]byte, error) {
	for _, c := range readOnly(s) {
		if c == 0 {
			return text, errInvalidBytes
		}
		text = utf8.AppendRune(text, rune(c))
	}
	return text, nil
}

func appendTextAsLatin1(text []byte, s string) ([]byte, error) {
	for _, r := range s {
		if r > 0xFF {
			return text, sqlerr.New(sqlerr.UntranslatableCharacter, "character %q has no equivalent in encoding \"LATIN1\"", r)
		}
		text = append(text, byte(r))
	}
	return text, nil
}

// bitField is the width of the parts into which a bytea is cut: 1 or 8 bits.
type bitField int64

func (width bitField) locate(s string, n int64) (at, shift int64, mask byte, err error) {
	if count := 8 * int64(len(s)) / int64(width); n < 0 || n >= count {
		return 0, 0, 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", n, count-1)
	}
	bit := n * int64(width)
	return bit / 8, bit % 8, 1<<width - 1, nil
}

func (width bitField) get(s string, n int64) (int64, error) {
	at, shift, mask, err := width.locate(s, n)
	if err != nil {
		return 0, err
	}
	return int64(s[at] >> shift & mask), nil
}

func (width bitField) set(text []byte, args []*column.Vector, row int) ([]byte, error) {
	s, to := args[0].Strings[row], args[2].Ints[row]
	at, shift, mask, err := width.locate(s, args[1].Ints[row])
	switch {
	case err != nil:
		return text, err
	case width == 1 && to>>1 != 0:
		return text, sqlerr.New(sqlerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	return append(append(append(text, s[:at]...), s[at]&^(mask<<shift)|byte(to)<<shift), s[at+1:]...), nil
}

// trimBytes removes any of the given bytes from the ends that are asked for.
func trimBytes(start, end bool) func(s, set string) (string, error) {
	return func(s, set string) (string, error) {
		for start && s != "" && strings.IndexByte(set, s[0]) >= 0 {
			s = s[1:]
		}
		for end && s != "" && strings.IndexByte(set, s[len(s)-1]) >= 0 {
			s = s[:len(s)-1]
		}
		return s, nil
	}
}
