package fn

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
)

// This file holds the string functions that write new text.

func init() {
	text := column.TypeString
	registerFamily(stringCategory,
		Function{Name: "||", Signature: "a || b, for values of any type",
			Description: "Joins the values as text. A NULL gives NULL.", Example: "'a' || 1", Answer: "a1", Bind: bindConcatOperator},
		Function{Name: "concat", Signature: "concat(value, ...)",
			Description: "Joins the values as text. A NULL is skipped or, in the clickhouse dialect, gives NULL.",
			Example:     "concat('a', NULL, 1)", Answer: "a1", Bind: bindConcat(false)},
		Function{Name: "concat_ws", Signature: "concat_ws(separator, value, ...)",
			Description: "Like concat, with a separator between the values.",
			Example:     "concat_ws('-', 'a', NULL, 1)", Answer: "a-1", Bind: bindConcat(true)},
		Function{Name: "concatAssumeInjective", Signature: "concatAssumeInjective(value, ...)", Description: "Like concat in the clickhouse dialect.",
			Example: "concatAssumeInjective('a', 1)", Answer: "a1", Bind: inClickHouse(bindConcat(false))},
		Function{Name: "concatWithSeparator", Aliases: []string{"concatWithSeparatorAssumeInjective"}, Signature: "concatWithSeparator(separator, value, ...)",
			Description: "Like concat_ws in the clickhouse dialect.",
			Example:     "concatWithSeparator('-', 'a', 1)", Answer: "a-1", Bind: inClickHouse(bindConcat(true))},
		Function{Name: "repeat", Signature: "repeat(string, n)", Description: "The string n times over.",
			Example: "repeat('ab', 2)", Answer: "abab", Bind: fixed(writeText(writeRepeat, text, column.TypeInt64))},
		Function{Name: "reverse", Signature: "reverse(string)",
			Description: "The characters or, in the clickhouse dialect, the bytes in reverse order.",
			Example:     "reverse('né')", Answer: "én",
			Bind: byDialect(fixed(rewriteText(text, inCharacters.appendReversed)), fixed(rewriteText(text, inBytes.appendReversed)))},
		Function{Name: "lpad", Signature: "lpad(string, length [, fill])",
			Description: "Fills on the left to a length, or cuts to it. The clickhouse dialect counts bytes.",
			Example:     "lpad('7', 3, '0')", Answer: "007", Bind: byDialect(inCharacters.bindPad(true, ""), inBytes.bindPad(true, " "))},
		Function{Name: "rpad", Signature: "rpad(string, length [, fill])", Description: "Like lpad, filling on the right.",
			Example: "rpad('7', 4, 'ab')", Answer: "7aba", Bind: byDialect(inCharacters.bindPad(false, ""), inBytes.bindPad(false, " "))},
		Function{Name: "leftPad", Signature: "leftPad(string, length [, fill])", Description: "Like lpad, in bytes.",
			Example: "leftPad('é', 3, '0')", Answer: "0é", Bind: inBytes.bindPad(true, " ")},
		Function{Name: "rightPad", Signature: "rightPad(string, length [, fill])", Description: "Like rpad, in bytes.",
			Example: "rightPad('é', 3, '0')", Answer: "é0", Bind: inBytes.bindPad(false, " ")})
	registerFamily(replacementCategory,
		Function{Name: "replace", Aliases: []string{"replaceAll"}, Signature: "replace(string, old, new)",
			Description: "Replaces each occurrence of old.", Example: "replace('aba', 'a', 'x')", Answer: "xbx",
			Bind: bindReplaceAll},
		Function{Name: "replaceOne", Signature: "replaceOne(string, old, new)",
			Description: "Replaces the first occurrence of old.", Example: "replaceOne('aba', 'a', 'x')", Answer: "xba",
			Bind: fixed(writeText(replacing(1), text, text, text))})
	registerCase("lower", "lcase", "é", lowerCase)
	registerCase("upper", "ucase", "É", upperCase)
}

func registerCase(name, alias, answer string, c letterCase) {
	registerFamily(stringCategory, Function{Name: name, Aliases: []string{alias}, Signature: name + "(string)",
		Description: "The string in " + name + " case. The clickhouse dialect changes only ASCII letters.",
		Example:     name + "('é')", Answer: answer, Bind: byDialect(fixed(c.call(c.appendCharacters)), fixed(c.call(nil)))})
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

// changeASCII works in place on whole words, and reports whether all their bytes are ASCII.
func (c letterCase) changeASCII(words []byte) bool {
	var seen uint64
	for ; len(words) >= 8; words = words[8:] {
		word := binary.LittleEndian.Uint64(words)
		// Adding 128-n to a seven-bit byte sets its top bit if it is at least n.
		low := word &^ topBits
		letters := (low + eachByte*uint64(128-c.from)) &^ (low + eachByte*uint64(128-c.from-26)) &^ word & topBits
		binary.LittleEndian.PutUint64(words, word^letters>>2)
		seen |= word
	}
	return seen&topBits == 0
}

// append changes ASCII, and starts again by characters if there is more to s.
func (c letterCase) append(text []byte, s string, m measure) []byte {
	start := len(text)
	text = binary.LittleEndian.AppendUint64(append(text, s...), 0)
	if c.changeASCII(text[start:]) || m == inBytes {
		return text[:start+len(s)]
	}
	return c.appendCharacters(text[:start], s)
}

// call changes the ASCII of a whole batch in one pass. Unless it is nil, beyondASCII then writes the other rows again.
func (c letterCase) call(beyondASCII func(text []byte, s string) []byte) *Call {
	return mapSlice(column.TypeString, column.TypeString, func(dst, src []string) error {
		all, ascii, err := flipRows(dst, src, c.from, c.from+25, 'a'-'A')
		if err != nil || ascii || beyondASCII == nil {
			return err
		}
		// Rows keep their place if their length stays, as it nearly always does.
		var text []byte
		for i, s := range src {
			place := all[:len(s)]
			if all = all[len(s):]; isAllASCII(s) {
				continue
			}
			if text = beyondASCII(text[:0], s); len(text) == len(s) {
				copy(place, text)
			} else {
				dst[i] = string(text)
			}
		}
		return nil
	})
}

// appendCharacters keeps the bytes that are not UTF-8.
func (c letterCase) appendCharacters(text []byte, s string) []byte {
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if size == 1 {
			text = append(text, s[0]^byte(flag(s[0]-c.from < 26))<<5)
		} else {
			text = utf8.AppendRune(text, c.change(r))
		}
		s = s[size:]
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
	return writeAs(t, writeJoined, t, t), nil
}

func writeJoined(text []byte, args []*column.Vector, row int) ([]byte, error) {
	for i := 0; i < len(args) && len(text) <= budget.MaxValue(); i++ {
		text = append(text, args[i].Strings[row]...)
	}
	return text, nil
}

// bindConcat prints each value straight into the result, with no string in between.
func bindConcat(separated bool) bindFunc {
	first := int(flag(separated))
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) <= first || separated && !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		types, options := make([]*column.Type, len(args)), env.textOptions()
		for i := range args {
			if types[i] = soleType(args[i : i+1]); i < first {
				types[i] = column.TypeString
			}
		}
		call := buildText(column.TypeString, func() rowWriter { return concatWriter(types, first, options) }, types...)
		if !separated && !slices.ContainsFunc(args, func(a Arg) bool { return a.nullable() || a.Type.Kind != column.String && a.Type.Kind != column.Unknown }) {
			call = writeText(writeJoined, types...)
		}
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
		for i := first; i < len(args) && len(text) <= budget.MaxValue(); i++ {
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

// bindReplaceAll changes a whole batch in one pass if one byte is to become another.
func bindReplaceAll(_ *Env, args []Arg) (*Call, error) {
	text := column.TypeString
	if !accepts(args, text, text, text) {
		return nil, nil
	}
	old, _ := knownText(args[1])
	replacement, _ := knownText(args[2])
	if len(old) != 1 || len(replacement) != 1 {
		return replacingWhereFound(), nil
	}
	return mapSlice(text, text, func(dst, src []string) error {
		_, _, err := flipRows(dst, src, old[0], old[0], old[0]^replacement[0])
		return err
	}).ignoring(Arg{Type: text}, Arg{Type: text}), nil
}

// replacingWhereFound is replace. It writes only the rows that contain a constant needle.
func replacingWhereFound() *Call {
	text := column.TypeString
	byRow := writeText(replacing(math.MaxInt), text, text, text)
	return newCall(text, func() Kernel {
		var scratch, written column.Vector
		var found []uint32
		general, some := byRow.NewKernel(), []*column.Vector{{}, {}, {}}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if args[1].Shape != column.Const || args[1].Str(0) == "" {
				return general(dst, args, rows)
			}
			subjects, search := values[string](args[0], &scratch), newFinder(args[1].Str(0))
			found = found[:0]
			search.eachOccurrence(subjects, func(row, _ int) { found = append(found, uint32(row)) })
			out := dst.MakeStrings(text, rows)
			if copy(out, subjects); len(found) == 0 {
				return nil
			}
			for i, arg := range args {
				some[i].Gather(arg, found)
			}
			if err := general(&written, some, len(found)); err != nil {
				return err
			}
			for i, row := range found {
				out[row] = written.Strings[i]
			}
			return nil
		}
	}, byRow.Args...)
}

func replacing(limit int) rowWriter {
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		s, old, replacement := args[0].Strings[row], args[1].Strings[row], args[2].Strings[row]
		for n, most := 0, budget.MaxValue(); n < limit && old != "" && len(text) <= most; n++ {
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
	if m == inBytes || isAllASCII(s) {
		for ; len(s) >= 8; s = s[:len(s)-8] {
			text = binary.BigEndian.AppendUint64(text, wordOf(s[len(s)-8:]))
		}
		for i := len(s) - 1; i >= 0; i-- {
			text = append(text, s[i])
		}
		return text
	}
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		text, s = append(text, s[len(s)-size:]...), s[:len(s)-size]
	}
	return text
}

// bindPad fills with forEmpty where the fill is empty.
func (m measure) bindPad(onLeft bool, forEmpty string) bindFunc {
	write := func(text []byte, args []*column.Vector, row int) (_ []byte, err error) {
		s, length, fill := args[0].Strings[row], max(args[1].Ints[row], 0), " "
		if len(args) > 2 {
			fill = cmp.Or(args[2].Strings[row], forEmpty)
		}
		missing, size := length-m.length(s), m.length(fill)
		if missing <= 0 || size == 0 {
			return append(text, s[:m.offset(s, length)]...), nil
		}
		if !onLeft {
			text, s = append(text, s...), ""
		}
		text, err = appendRepeated(text, fill, missing/size)
		return append(append(text, fill[:m.offset(fill, missing%size)]...), s...), err
	}
	text, integer := column.TypeString, column.TypeInt64
	return fixed(writeText(write, text, integer), writeText(write, text, integer, text))
}
