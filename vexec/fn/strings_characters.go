package fn

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	text, integer := column.TypeString, column.TypeInt64
	registerFamily(stringCategory,
		Function{Name: "bit_length", Signature: "bit_length(string)", Description: "The length in bits.",
			Example: "bit_length('né')", Answer: "24", Bind: bindBitLength},
		Function{Name: "ascii", Signature: "ascii(string)",
			Description: "The code of the first character or, in the clickhouse dialect, byte. 0 for ''.",
			Example:     "ascii('é')", Answer: "233",
			Bind: byDialect(fixed(map1(text, column.TypeInt32, inCharacters.firstCode)), fixed(map1(text, column.TypeInt32, inBytes.firstCode)))},
		Function{Name: "chr", Signature: "chr(integer)", Description: "The character with that code.",
			Example: "chr(233)", Answer: "é", Bind: fixed(writeText(writeCharacter, integer))},
		Function{Name: "initcap", Signature: "initcap(string)",
			Description: "Each word with a capital and then small letters. The clickhouse dialect knows only ASCII letters.",
			Example:     "initcap('hi THERE')", Answer: "Hi There",
			Bind: byDialect(fixed(rewriteText(text, inCharacters.appendCapitalized)), fixed(rewriteText(text, inBytes.appendCapitalized)))},
		Function{Name: "unistr", Signature: "unistr(string)", Description: `Reads the escapes \XXXX, \+XXXXXX, \uXXXX and \UXXXXXXXX.`,
			Example: `unistr('d\0061t\u0061')`, Answer: "data", Bind: fixed(writeText(writeUnescaped, text))},
		Function{Name: "normalize", Signature: "normalize(string [, form])", Description: "The string in Unicode's form NFC, or in NFD, NFKC or NFKD.",
			Example: "normalize('ﬁ', NFKC)", Answer: "fi", Bind: withNormalForm(func(form norm.Form) *Call {
				return rewriteText(text, appendNormalized(form))
			})},
		Function{Name: "is_normalized", Signature: "string IS [form] NORMALIZED", Description: "Whether normalize would leave the string as it is.",
			Example: "is_normalized('é', 'NFD')", Answer: "f", Bind: withNormalForm(func(form norm.Form) *Call {
				return test1(text, form.IsNormalString)
			})})
	registerFamily(replacementCategory,
		Function{Name: "translate", Signature: "translate(string, from, to)",
			Description: "Replaces each character of from by the one at its place in to, or by nothing.",
			Example:     "translate('12345', '143', 'ax')", Answer: "a2x5", Bind: fixed(buildText(text, newTranslator, text, text, text))},
		Function{Name: "overlay", Signature: "overlay(string PLACING new FROM start [FOR length])",
			Description: "Replaces part of a string or bytea. The clickhouse dialect counts bytes.",
			Example:     "overlay('abcde', 'XY', 2, 3)", Answer: "aXYe", Bind: bindOverlay})
	registerFamily(encodingCategory,
		Function{Name: "to_hex", Signature: "to_hex(integer)", Description: "The integer's bits in hexadecimal.",
			Example: "to_hex(-2)", Answer: "fffffffe", Bind: fixed(toHex(column.TypeInt32), toHex(integer))})
}

func bindBitLength(env *Env, args []Arg) (*Call, error) {
	call, err := inBytes.bindLength(column.TypeInt32)(env, args)
	if call == nil {
		return nil, err
	}
	return call.then(affine(column.TypeInt32, column.TypeInt32, 8, 0)), nil
}

func (m measure) firstCode(s string) (int64, error) {
	if s == "" {
		return 0, nil
	}
	r, _ := m.first(s)
	return int64(r), nil
}

func writeCharacter(text []byte, args []*column.Vector, row int) ([]byte, error) {
	switch code := args[0].Ints[row]; {
	case code < 0:
		return text, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return text, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case code > unicode.MaxRune || !utf8.ValidRune(rune(code)):
		return text, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	default:
		return utf8.AppendRune(text, rune(code)), nil
	}
}

func (m measure) appendCapitalized(text []byte, s string) []byte {
	for inWord := false; s != ""; {
		if c := s[0]; c < utf8.RuneSelf {
			if isASCIILetter(c) {
				c = c&^0x20 | byte(flag(inWord))<<5
			}
			text, s, inWord = append(text, c), s[1:], tokenBytes[c]
			continue
		}
		r, size := m.first(s)
		switch s = s[size:]; {
		case m == inBytes:
			text, inWord = append(text, byte(r)), false
			continue
		case inWord:
			r = unicode.ToLower(r)
		default:
			r = unicode.ToUpper(r)
		}
		text, inWord = utf8.AppendRune(text, r), unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return text
}

// newTranslator builds its table again whenever the characters change.
func newTranslator() rowWriter {
	const dropped = -1
	var from, to string
	var ascii [utf8.RuneSelf]rune // 0 for no change
	var table [256]byte
	var bytewise bool // whether only ASCII changes, and into ASCII, as table says
	others := map[rune]rune{}
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		if args[1].Strings[row] != from || args[2].Strings[row] != to {
			from, to = args[1].Strings[row], args[2].Strings[row]
			clear(ascii[:])
			clear(others)
			rest := to
			for _, r := range from {
				replacement, size := utf8.DecodeRuneInString(rest)
				if rest = rest[size:]; size == 0 {
					replacement = dropped
				}
				if r < utf8.RuneSelf {
					ascii[r] = cmp.Or(ascii[r], replacement)
				} else {
					others[r] = cmp.Or(others[r], replacement)
				}
			}
			if bytewise = len(to) >= len(from) && isAllASCII(from) && isAllASCII(to); bytewise {
				for c := range table {
					table[c] = byte(c)
				}
				for i := len(from) - 1; i >= 0; i-- {
					table[from[i]] = to[i]
				}
			}
		}
		if start := len(text); bytewise {
			text = append(text, args[0].Strings[row]...)
			for i, c := range text[start:] {
				text[start+i] = table[c]
			}
			return text, nil
		}
		for _, r := range args[0].Strings[row] {
			if r < utf8.RuneSelf {
				r = cmp.Or(ascii[r], r)
			} else {
				r = cmp.Or(others[r], r)
			}
			if r != dropped {
				text = utf8.AppendRune(text, r)
			}
		}
		return text, nil
	}
}

// textOrBytes returns the type and measure for a function that takes either text or bytea.
func textOrBytes(args []Arg) (*column.Type, measure) {
	if hasKind(args, column.Bytea) {
		return column.TypeBytea, inBytes
	}
	return column.TypeString, inCharacters
}

func bindOverlay(env *Env, args []Arg) (*Call, error) {
	t, m := textOrBytes(args)
	if env.ClickHouse {
		m = inBytes
	}
	return m.bindOverlay(t, env.ClickHouse)(env, args)
}

// bindOverlay takes ClickHouse's meaning of negative numbers if fromEnd is set.
func (m measure) bindOverlay(t *column.Type, fromEnd bool) bindFunc {
	write := func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		s, replacement, start := args[0].Strings[row], args[1].Strings[row], args[2].Ints[row]
		length := m.length(replacement)
		if len(args) > 3 && (args[3].Ints[row] >= 0 || !fromEnd) {
			length = args[3].Ints[row]
		}
		if start <= 0 && !fromEnd {
			return text, sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
		}
		if start <= 0 {
			start = max(start+m.length(s), 0) + 1
		}
		end, fits := column.WideOf(start - 1).Add(column.WideOf(length))
		resume, small := end.Int64()
		if !fits || !small {
			return text, outOfRange(column.TypeInt32)
		}
		return append(append(append(text, s[:m.offset(s, start-1)]...), replacement...), s[m.offset(s, resume):]...), nil
	}
	integer := column.TypeInt64
	return fixed(writeAs(t, write, t, t, integer), writeAs(t, write, t, t, integer, integer))
}

func toHex(t *column.Type) *Call {
	mask := wordMask(t)
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		return strconv.AppendUint(text, uint64(args[0].Ints[row])&mask, 16), nil
	}, t)
}

func writeUnescaped(text []byte, args []*column.Vector, row int) (_ []byte, err error) {
	for s := args[0].Strings[row]; ; {
		plain, rest, found := strings.Cut(s, `\`)
		if text = append(text, plain...); !found {
			return text, nil
		}
		var r rune
		if r, s, err = cutUnicodeEscape(rest); err != nil {
			return text, err
		}
		if utf16.IsSurrogate(r) {
			var second rune
			if rest, found = strings.CutPrefix(s, `\`); found {
				second, s, _ = cutUnicodeEscape(rest) // A bad one makes no pair.
			}
			if r = utf16.DecodeRune(r, second); r == utf8.RuneError {
				return text, sqlerr.New(sqlerr.SyntaxError, "invalid Unicode surrogate pair")
			}
		}
		text = utf8.AppendRune(text, r)
	}
}

// cutUnicodeEscape reads what follows a backslash.
func cutUnicodeEscape(s string) (r rune, rest string, err error) {
	digits := 4
	switch s[:min(len(s), 1)] {
	case `\`:
		return '\\', s[1:], nil
	case "u":
		s = s[1:]
	case "+":
		s, digits = s[1:], 6
	case "U":
		s, digits = s[1:], 8
	}
	code, err := strconv.ParseUint(s[:min(len(s), digits)], 16, 32)
	switch {
	case err != nil || len(s) < digits:
		return 0, "", sqlerr.New(sqlerr.SyntaxError, "invalid Unicode escape")
	case code == 0 || code > unicode.MaxRune:
		return 0, "", sqlerr.New(sqlerr.InvalidParameterValue, "invalid Unicode code point: %04X", code)
	}
	return rune(code), s[digits:], nil
}

func withNormalForm(build func(norm.Form) *Call) bindFunc {
	return rebinding(1, "NFC", func(env *Env, args []Arg) (*Call, error) {
		if !accepts(args, column.TypeString, column.TypeString) {
			return fixed(build(norm.NFC))(env, args)
		}
		name, _ := knownText(args[1])
		form, known := normalForms[strings.ToUpper(name)]
		if !known {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid normalization form: %s", column.Excerpt(name))
		}
		return build(form).ignoring(args[1]), nil
	})
}
