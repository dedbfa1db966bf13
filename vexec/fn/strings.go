package fn

import (
	"math"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the string functions that measure, search or cut, and so copy nothing.

func init() {
	text, integer := column.TypeString, column.TypeInt64
	registerFamily(stringCategory,
		Function{Name: "length", Signature: "length(string)",
			Description: "The length in characters or, in the clickhouse dialect, in bytes.",
			Example:     "length('né')", Answer: "2",
			Bind: byDialect(inCharacters.bindLength(column.TypeInt32), inBytes.bindLength(column.TypeUInt64))},
		Function{Name: "char_length", Aliases: []string{"character_length"}, Signature: "char_length(string)",
			Description: "The length in characters.", Example: "char_length('né')", Answer: "2", Bind: inCharacters.bindLength(column.TypeInt32)},
		Function{Name: "lengthUTF8", Signature: "lengthUTF8(string)",
			Description: "The length in characters, as UInt64.", Example: "lengthUTF8('né')", Answer: "2", Bind: inCharacters.bindLength(column.TypeUInt64)},
		Function{Name: "octet_length", Signature: "octet_length(string)",
			Description: "The length in bytes.", Example: "octet_length('né')", Answer: "3", Bind: bindOctetLength},
		Function{Name: "empty", Signature: "empty(string)", Description: "1 if the string is empty, else 0.",
			Example: "empty('')", Answer: "1", Bind: fixed(test1(text, func(s string) bool { return s == "" }).asUInt8().measures(true))},
		Function{Name: "notEmpty", Signature: "notEmpty(string)", Description: "0 if the string is empty, else 1.",
			Example: "notEmpty('')", Answer: "0", Bind: fixed(test1(text, func(s string) bool { return s != "" }).asUInt8().measures(true))},
		Function{Name: "starts_with", Signature: "starts_with(string, prefix)", Description: "Whether the string starts with the prefix.",
			Example: "starts_with('abc', 'ab')", Answer: "t", Bind: bindStartsWith(test2(strings.HasPrefix))},
		Function{Name: "startsWith", Signature: "startsWith(string, prefix)", Description: "1 if the string starts with the prefix, else 0.",
			Example: "startsWith('abc', 'ab')", Answer: "1", Bind: bindStartsWith(test2(strings.HasPrefix).asUInt8())},
		Function{Name: "endsWith", Signature: "endsWith(string, suffix)", Description: "1 if the string ends with the suffix, else 0.",
			Example: "endsWith('abc', 'ab')", Answer: "0", Bind: fixed(test2(strings.HasSuffix).asUInt8())},
		Function{Name: "substring", Aliases: []string{"substr"}, Signature: "substring(string, start [, length]), or substring(string, pattern [, escape])",
			Description: "Part of a string, from 1. The clickhouse dialect counts bytes, and negative numbers from the end. With a pattern, the first group or else the whole of a match, or NULL. With an escape, the pattern is one of SIMILAR TO.",
			Example:     "substring('abcd', 2, 2)", Answer: "bc", Bind: bindSubstring},
		Function{Name: "left", Signature: "left(string, n)",
			Description: "The first n characters, or all but the last -n. The clickhouse dialect counts bytes.",
			Example:     "left('abc', -1)", Answer: "ab",
			Bind: byDialect(fixed(map2(text, integer, text, inCharacters.left)), fixed(map2(text, integer, text, inBytes.left)))},
		Function{Name: "right", Signature: "right(string, n)",
			Description: "The last n characters, or all but the first -n. The clickhouse dialect counts bytes.",
			Example:     "right('abc', 1)", Answer: "c",
			Bind: byDialect(fixed(map2(text, integer, text, inCharacters.right)), fixed(map2(text, integer, text, inBytes.right)))})
	registerFamily(searchCategory,
		Function{Name: "position", Aliases: []string{"strpos"}, Signature: "position(needle IN string), or position(string, needle [, start])",
			Description: "Where the needle first stands, from 1, or 0. The clickhouse dialect counts bytes.",
			Example:     "strpos('abc', 'c')", Answer: "3",
			Bind: byDialect(searchMode{unit: inCharacters}.bindPosition(column.TypeInt32), searchMode{unit: inBytes}.bindPosition(column.TypeUInt64))})
	registerFamily(splittingCategory,
		Function{Name: "split_part", Signature: "split_part(string, delimiter, n)",
			Description: "The nth field, from the end if n is negative, or ''.",
			Example:     "split_part('a/b/c', '/', -1)", Answer: "c", Bind: fixed(map3(text, text, integer, text, splitPart))})
	registerTrim("btrim", "trimBoth", "both ends", "a", strings.Trim, trimBytes(true, true))
	registerTrim("ltrim", "trimLeft", "the start", "a-", strings.TrimLeft, trimBytes(true, false))
	registerTrim("rtrim", "trimRight", "the end", "-a", strings.TrimRight, trimBytes(false, true))
}

func registerTrim(name, alias, where, answer string, trim func(s, characters string) string, ofBytes func(s, set string) (string, error)) {
	text, bytea := column.TypeString, column.TypeBytea
	registerFamily(stringCategory, Function{Name: name, Aliases: []string{alias}, Signature: name + "(string [, characters])",
		Description: "Removes spaces, or any of the characters, from " + where + ".",
		Example:     name + "('-a-', '-')", Answer: answer,
		Bind: fixed(
			map1(text, text, func(s string) (string, error) { return trim(s, " "), nil }),
			map2(text, text, text, func(s, characters string) (string, error) { return trim(s, characters), nil }),
			map2(bytea, bytea, bytea, ofBytes))})
}

func (m measure) bindLength(result *column.Type) bindFunc {
	return ofRawText(func(t *column.Type) *Call {
		unit := m
		if holdsBytes(t) {
			unit = inBytes
		}
		return mapSlice(t, result, func(dst []int64, src []string) error {
			unit.lengths(dst, src)
			return nil
		}).measures(unit == inBytes)
	})
}

// bindOctetLength counts the padding of a char(n), which no other length does.
func bindOctetLength(env *Env, args []Arg) (*Call, error) {
	call, err := inBytes.bindLength(column.TypeInt32)(env, args)
	if call == nil || args[0].Type.Kind != column.Char {
		return call, err
	}
	return caster{env: env}.toText(args[0].Type).then(call), nil
}

func bindStartsWith(test *Call) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if !accepts(args, test.Args...) {
			return nil, nil
		}
		call := *test
		call.Prefix, _ = knownText(args[1])
		return &call, nil
	}
}

func (m measure) left(s string, n int64) (string, error) { return s[:m.split(s, n)], nil }

func (m measure) right(s string, n int64) (string, error) {
	if n == 0 {
		return "", nil
	}
	return s[m.split(s, -max(n, -math.MaxInt64)):], nil
}

func bindSubstring(env *Env, args []Arg) (*Call, error) {
	if accepts(args, column.TypeString, column.TypeString) {
		return bindFirstMatch(args, true)
	}
	if text := column.TypeString; accepts(args, text, text, text) {
		return similarSubstring()
	}
	t, cut := column.TypeString, inCharacters.substring
	if len(args) > 0 && args[0].Type.Kind == column.Bytea {
		t, cut = column.TypeBytea, inBytes.substring
	}
	if env.ClickHouse {
		cut = inBytes.substringFromEitherEnd
	}
	return bindCut(t, cut)(env, args)
}

// bindCut binds a function of a string, a start and perhaps a length.
func bindCut(t *column.Type, cut func(s string, start, length int64) (string, error)) bindFunc {
	toEnd := func(s string, start int64) (string, error) { return cut(s, start, math.MaxInt64) }
	return fixed(map2(t, column.TypeInt64, t, toEnd), map3(t, column.TypeInt64, column.TypeInt64, t, cut))
}

// substring lets the positions before 1 use up some of the length.
func (m measure) substring(s string, start, length int64) (string, error) {
	if length < 0 {
		return "", sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	}
	if start < 1 {
		start, length = 1, max(length+start, 1)-1
	}
	s = s[m.offset(s, start-1):]
	return s[:m.offset(s, length)], nil
}

func (m measure) substringFromEitherEnd(s string, start, length int64) (string, error) {
	switch {
	case start == 0:
		return "", nil
	case start < 0:
		// Only in bytes does what lies before the string use up some of the length.
		if start += m.length(s) + 1; m == inCharacters {
			start = max(start, 1)
		}
	}
	if length < 0 {
		s, length = s[:m.split(s, length)], math.MaxInt64
	}
	return m.substring(s, start, length)
}

func splitPart(s, delimiter string, n int64) (string, error) {
	switch {
	case n == 0:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case n < 0:
		n += int64(strings.Count(s, delimiter)) + 2
	}
	for more := true; more && n > 0; n-- {
		var field string
		if field, s, more = strings.Cut(s, delimiter); n == 1 {
			return field, nil
		}
	}
	return "", nil
}
