package fn

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds ClickHouse's small functions that take part of a string, add to it, or make a key of it.

func init() {
	text, integer := column.TypeString, column.TypeInt64
	registerFamily(stringCategory,
		Function{Name: "byteSlice", Aliases: []string{"mid"}, Signature: "byteSlice(string, start [, length])", Description: "Part of a string, in bytes from 1. Negative numbers count from the end.",
			Example: "byteSlice('abcd', -3, 2)", Answer: "bc", Bind: bindCut(text, inBytes.substringFromEitherEnd)},
		Function{Name: "substringIndex", Aliases: []string{"substring_index", "substringIndexUTF8"}, Signature: "substringIndex(string, delimiter, n)",
			Description: "What comes before the nth delimiter or, if n is negative, after the -nth from the end.",
			Example:     "substringIndex('a.b.c', '.', 2)", Answer: "a.b", Bind: fixed(map3(text, text, integer, text, substringIndex))},
		Function{Name: "basename", Signature: "basename(path)", Description: "What follows the last slash or backslash.",
			Example: "basename('/var/a.log')", Answer: "a.log",
			Bind: fixed(map1(text, text, func(s string) (string, error) { return s[strings.LastIndexAny(s, `/\`)+1:], nil }))},
		Function{Name: "firstLine", Signature: "firstLine(string)", Description: "What comes before the first line feed or carriage return.",
			Example: "firstLine(concat('a', chr(10), 'b'))", Answer: "a", Bind: fixed(map1(text, text, firstLine))},
		Function{Name: "compareSubstrings", Signature: "compareSubstrings(a, b, offset_a, offset_b, length)",
			Description: "-1, 0 or 1 as the bytes of a sort before, with or after those of b. The offsets count from 0.",
			Example:     "compareSubstrings('abc', 'xbd', 1, 1, 2)", Answer: "-1",
			Bind: fixed(pushValues(column.TypeInt8, shared(compareSubstrings), text, text, integer, integer, integer))},
		Function{Name: "space", Signature: "space(n)", Description: "That many spaces.", Example: "concat('a', space(2), 'b')", Answer: "a  b",
			Bind: fixed(writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
				return appendRepeated(text, " ", args[0].Ints[row])
			}, integer))},
		Function{Name: "appendTrailingCharIfAbsent", Signature: "appendTrailingCharIfAbsent(string, byte)", Description: "Adds the byte unless the string is empty or ends with it.",
			Example: "appendTrailingCharIfAbsent('a', '/')", Answer: "a/", Bind: fixed(writeText(writeTerminated, text, text))},
		Function{Name: "soundex", Signature: "soundex(string)", Description: "A letter and three digits for how an English name sounds.",
			Example: "soundex('Robert')", Answer: "R163", Bind: fixed(rewriteText(text, appendSoundex))},
		Function{Name: "naturalSortKey", Aliases: []string{"natural_sort_key"}, Signature: "naturalSortKey(string)", Description: "A key under which runs of digits sort as numbers.",
			Example: "naturalSortKey('v9') < naturalSortKey('v10')", Answer: "t", Bind: fixed(rewriteText(text, appendNaturalKey))})
}

func substringIndex(s, delimiter string, n int64) (string, error) {
	if delimiter == "" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "the delimiter must not be empty")
	}
	if n == 0 {
		return "", nil
	}
	for end := 0; n > 0; end += len(delimiter) {
		at := strings.Index(s[end:], delimiter)
		if at < 0 {
			return s, nil
		}
		if end, n = end+at, n-1; n == 0 {
			return s[:end], nil
		}
	}
	start := len(s)
	for ; n < 0; n++ {
		if start = strings.LastIndex(s[:start], delimiter); start < 0 {
			return s, nil
		}
	}
	return s[start+len(delimiter):], nil
}

func firstLine(s string) (string, error) {
	s, _, _ = strings.Cut(s, "\n")
	s, _, _ = strings.Cut(s, "\r")
	return s, nil
}

func compareSubstrings(dst *column.Vector, args []*column.Vector, row int) error {
	var parts [2]string
	for i := range parts {
		s, offset, length := args[i].Strings[row], args[2+i].Ints[row], args[4].Ints[row]
		if offset < 0 || length < 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "offsets and lengths must not be negative")
		}
		s = s[inBytes.offset(s, offset):]
		parts[i] = s[:inBytes.offset(s, length)]
	}
	dst.PushInt(int64(strings.Compare(parts[0], parts[1])))
	return nil
}

func writeTerminated(text []byte, args []*column.Vector, row int) ([]byte, error) {
	s, last := args[0].Strings[row], args[1].Strings[row]
	if len(last) != 1 {
		return text, sqlerr.New(sqlerr.InvalidParameterValue, "what is appended must be one byte")
	}
	if text = append(text, s...); s != "" && s[len(s)-1] != last[0] {
		text = append(text, last[0])
	}
	return text, nil
}

// appendSoundex lets H and W part two like consonants, as ClickHouse does.
func appendSoundex(text []byte, s string) []byte {
	const codes, size = "01230120022455012623010202", 4
	start, previous := len(text), byte(0)
	for i := 0; i < len(s) && len(text) < start+size; i++ {
		if !isASCIILetter(s[i]) {
			continue
		}
		capital := s[i] &^ 0x20
		code := codes[capital-'A']
		if len(text) == start {
			text = append(text, capital)
		} else if code != '0' && code != previous {
			text = append(text, code)
		}
		previous = code
	}
	return append(text, "0000"[len(text)-start:]...)
}

// appendNaturalKey drops the leading zeros of each number, and puts its length before it.
func appendNaturalKey(text []byte, s string) []byte {
	for s != "" {
		_, rest := cutNumber(s)
		if len(rest) == len(s) {
			text, s = append(text, s[0]), s[1:]
			continue
		}
		digits := s[:len(s)-len(rest)]
		for len(digits) > 1 && digits[0] == '0' {
			digits = digits[1:]
		}
		text, s = append(appendLengthKey(text, len(digits)), digits...), rest
	}
	return text
}

// appendLengthKey writes digits that sort as n does. They are ClickHouse's up to 27, beyond which its own do not sort.
func appendLengthKey(text []byte, n int) []byte {
	switch {
	case n < 9:
		return append(text, '0'+byte(n-1))
	case n < 19:
		return append(text, '8', '0'+byte(n-9))
	case n < 28:
		return append(text, '9', '0'+byte(n-19))
	}
	return appendNaturalKey(append(text, "99"...), strconv.Itoa(n))
}
