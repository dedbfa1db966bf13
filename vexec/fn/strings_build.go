package fn

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
)

// This file holds the string functions that write new text.

func init() {
	text := column.TypeString
	registerCase("lower", "lcase", "lowerUTF8", "é", lowerCase)
	registerCase("upper", "ucase", "upperUTF8", "É", upperCase)
	Register(Function{Name: "||", Signature: "a || b, for values of any type",
		Description: "Joins the values as text. A NULL gives NULL.", Example: "'a' || 1", Answer: "a1", Bind: bindConcatOperator})
	Register(Function{Name: "concat", Signature: "concat(value, ...)",
		Description: "Joins the values as text. A NULL is skipped or, in the clickhouse dialect, gives NULL.",
		Example:     "concat('a', NULL, 1)", Answer: "a1", Bind: bindConcat(false)})
	Register(Function{Name: "concat_ws", Signature: "concat_ws(separator, value, ...)",
		Description: "Like concat, with a separator between the values.",
		Example:     "concat_ws('-', 'a', NULL, 1)", Answer: "a-1", Bind: bindConcat(true)})
	Register(Function{Name: "replace", Aliases: []string{"replaceAll"}, Signature: "replace(string, old, new)",
		Description: "Replaces each occurrence of old.", Example: "replace('aba', 'a', 'x')", Answer: "xbx",
		Bind: fixed(writeText(replacing(math.MaxInt), text, text, text))})
	Register(Function{Name: "replaceOne", Signature: "replaceOne(string, old, new)",
		Description: "Replaces the first occurrence of old.", Example: "replaceOne('aba', 'a', 'x')", Answer: "xba",
		Bind: fixed(writeText(replacing(1), text, text, text))})
	Register(Function{Name: "repeat", Signature: "repeat(string, n)", Description: "The string n times over.",
		Example: "repeat('ab', 2)", Answer: "abab", Bind: overloads(writeText(writeRepeat, text, column.TypeInt64))})
	Register(Function{Name: "reverse", Signature: "reverse(string)",
		Description: "The characters or, in the clickhouse dialect, the bytes in reverse order.",
		Example:     "reverse('né')", Answer: "én",
		Bind: byDialect(fixed(rewriteText(text, inCharacters.appendReversed)), fixed(rewriteText(text, inBytes.appendReversed)))})
	Register(Function{Name: "lpad", Aliases: []string{"leftPad"}, Signature: "lpad(string, length [, fill])",
		Description: "Fills on the left to a length, or cuts to it. The clickhouse dialect counts bytes.",
		Example:     "lpad('7', 3, '0')", Answer: "007", Bind: byDialect(inCharacters.bindPad(true), inBytes.bindPad(true))})
	Register(Function{Name: "rpad", Aliases: []string{"rightPad"}, Signature: "rpad(string, length [, fill])", Description: "Like lpad, filling on the right.",
		Example: "rpad('7', 4, 'ab')", Answer: "7aba", Bind: byDialect(inCharacters.bindPad(false), inBytes.bindPad(false))})
	Register(Function{Name: "hex", Signature: "hex(value)",
		Description: "Two hexadecimal digits for each byte of a string, or of an integer without its leading zero bytes.",
		Example:     "hex(256)", Answer: "0100", Bind: bindHex})
}

func registerCase(name, alias, nameUTF8, answer string, c letterCase) {
	changing := func(m measure) bindFunc {
		return fixed(rewriteText(column.TypeString, func(text []byte, s string) []byte { return c.append(text, s, m) }))
	}
	Register(Function{Name: name, Aliases: []string{alias}, Signature: name + "(string)",
		Description: "The string in " + name + " case. The clickhouse dialect changes only ASCII letters.",
		Example:     name + "('é')", Answer: answer, Bind: byDialect(changing(inCharacters), changing(inBytes))})
	Register(Function{Name: nameUTF8, Signature: nameUTF8 + "(string)", Description: "The string in " + name + " case, in either dialect.",
		Example: nameUTF8 + "('é')", Answer: answer, Bind: changing(inCharacters)})
}

// letterCase is upper or lower case.
type letterCase struct {
	// from is the first ASCII letter of the other case.
	from   byte
	change func(rune) rune
}

var (
	lowerCase = letterCase{'A', unicode.ToLower}
	upperCase = letterCase{'a', unicode.ToUpper}
)

// append changes ASCII eight bytes at a time, and starts again by characters if there is more to s.
func (c letterCase) append(text []byte, s string, m measure) []byte {
	const each, tops = 0x0101010101010101, 0x8080808080808080
	start, end, seen := len(text), len(text)+len(s), uint64(0)
	text = binary.LittleEndian.AppendUint64(append(text, s...), 0)
	for at := start; at < end; at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		// Adding 128-n to a seven-bit byte sets its top bit if it is at least n.
		low := word &^ tops
		letters := (low + each*uint64(128-c.from)) &^ (low + each*uint64(128-c.from-26)) &^ word & tops
		binary.LittleEndian.PutUint64(text[at:], word^letters>>2)
		seen |= word
	}
	if seen&tops == 0 || m == inBytes {
		return text[:end]
	}
	text = text[:start]
	for _, r := range s {
		text = utf8.AppendRune(text, c.change(r))
	}
	return text
}

func bindConcatOperator(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 {
		return nil, nil
	}
	t := column.TypeString
	if (args[0].Type.Kind == column.Bytea || args[1].Type.Kind == column.Bytea) && accepts(args, column.TypeBytea, column.TypeBytea) {
		t = column.TypeBytea
	}
	return buildText(t, func() rowWriter {
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			return append(append(text, args[0].Strings[row]...), args[1].Strings[row]...), nil
		}
	}, t, t), nil
}

// bindConcat prints each value straight into the result, with no string in between.
func bindConcat(separated bool) bindFunc {
	first := int(flag(separated))
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) <= first || separated && !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		types, options := make([]*column.Type, len(args)), caster{env: env}.textOptions()
		for i := range args {
			if types[i] = soleType(args[i : i+1]); i < first {
				types[i] = column.TypeString
			}
		}
		call := buildText(column.TypeString, func() rowWriter { return concatWriter(types, first, options) }, types...)
		if env.ClickHouse {
			return call, nil
		}
		call.HandlesNulls = true
		if separated && args[0].nullable() {
			return call.nullWithFirst(), nil
		}
		return call, nil
	}
}

// concatWriter joins the values from index first on, with any before that as their separator.
func concatWriter(types []*column.Type, first int, options column.TextOptions) rowWriter {
	encoders := make([]column.Encoder, len(types))
	for i, t := range types {
		encoders[i] = column.TextEncoder(t, options)
	}
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		separator := ""
		for i := first; i < len(args) && len(text) <= maxTextBytes; i++ {
			if args[i].IsNull(row) {
				continue
			}
			text = encoders[i](append(text, separator...), args[i], row)
			if first > 0 {
				separator = args[0].Strings[row]
			}
		}
		return text, nil
	}
}

// nullWithFirst makes a call that handles NULLs give NULL where its first argument is.
func (c *Call) nullWithFirst() *Call {
	masked := *c
	masked.Result = c.Result.WithNullable(true)
	masked.NewKernel = func() Kernel {
		run := c.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := run(dst, args, rows); err != nil {
				return err
			}
			dst.AddNulls(args[0].Nulls)
			return nil
		}
	}
	return &masked
}

func replacing(limit int) rowWriter {
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		s, old, replacement := args[0].Strings[row], args[1].Strings[row], args[2].Strings[row]
		for n := 0; n < limit && old != "" && len(text) <= maxTextBytes; n++ {
			before, after, found := strings.Cut(s, old)
			if !found {
				break
			}
			text, s = append(append(text, before...), replacement...), after
		}
		return append(text, s...), nil
	}
}

func writeRepeat(text []byte, args []*column.Vector, row int) ([]byte, error) {
	return appendRepeated(text, args[0].Strings[row], args[1].Ints[row])
}

func appendRepeated(text []byte, s string, count int64) ([]byte, error) {
	if err := checkRoom(text, count, int64(len(s))); err != nil || s == "" || count <= 0 {
		return text, err
	}
	start, end := len(text), len(text)+int(count)*len(s)
	text = append(slices.Grow(text, end-start), s...)
	for len(text) < end {
		text = append(text, text[start:min(len(text), start+end-len(text))]...)
	}
	return text, nil
}

func (m measure) appendReversed(text []byte, s string) []byte {
	for s != "" {
		size := 1
		if m == inCharacters {
			_, size = utf8.DecodeLastRuneInString(s)
		}
		text, s = append(text, s[len(s)-size:]...), s[:len(s)-size]
	}
	return text
}

func (m measure) bindPad(onLeft bool) bindFunc {
	write := func(text []byte, args []*column.Vector, row int) (_ []byte, err error) {
		s, length, fill := args[0].Strings[row], max(args[1].Ints[row], 0), " "
		if len(args) > 2 && (args[2].Strings[row] != "" || m == inCharacters) { // ClickHouse takes '' for a space.
			fill = args[2].Strings[row]
		}
		missing := length - m.length(s)
		if missing <= 0 || fill == "" {
			return append(text, s[:m.offset(s, length)]...), nil
		}
		if !onLeft {
			text, s = append(text, s...), ""
		}
		size := m.length(fill)
		text, err = appendRepeated(text, fill, missing/size)
		return append(append(text, fill[:m.offset(fill, missing%size)]...), s...), err
	}
	text, integer := column.TypeString, column.TypeInt64
	return overloads(writeText(write, text, integer), writeText(write, text, integer, text))
}

func appendHex[T string | []byte](text []byte, data T) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(data) {
		text = append(text, digits[data[i]>>4], digits[data[i]&15])
	}
	return text
}

func bindHex(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 1 {
		return nil, nil
	}
	t := storedType(args[0])
	switch {
	case t == nil:
		return nil, nil
	case t.Class() == column.Strings:
		return rewriteText(t, appendHex[string]), nil
	}
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		var buf [16]byte
		data := appendStored(buf[:0], args[0], row)
		switch {
		case t.Kind == column.UUID:
			slices.Reverse(data[:8])
			slices.Reverse(data[8:])
		case isStoredAsInteger(t) && !t.IsFloat() || t.Kind == column.Int128:
			for len(data) > 1 && data[len(data)-1] == 0 {
				data = data[:len(data)-1]
			}
			slices.Reverse(data)
		}
		return appendHex(text, data), nil
	}, t), nil
}
