package fn

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/jsondoc"
)

// These functions parse nothing but the value after the first "key": in a text, at any depth.

func init() {
	text := column.TypeString
	for _, f := range []struct {
		name, description, key, answer string
		call                           *Call
	}{
		{"Has", "Whether the text has the key, at any depth, right before a colon.", "n", "1", map2(text, text, column.TypeUInt8, func(doc, key string) (int64, error) {
			_, found := afterSimpleKey(doc, key)
			return int64(flag(found)), nil
		})},
		{"ExtractBool", "Whether true follows the first such key.", "n", "0", simpleField(column.TypeUInt8, func(s string) int64 { return int64(flag(strings.HasPrefix(s, "true"))) })},
		{"ExtractInt", "The Int64 that follows the first such key, or 0.", "n", "-1", simpleField(column.TypeInt64, simpleInt)},
		{"ExtractUInt", "The UInt64 that follows the first such key, or 0.", "s", "7", simpleField(column.TypeUInt64, simpleUint)},
		{"ExtractFloat", "The Float64 that follows the first such key, or 0.", "n", "-1.5", simpleField(column.TypeFloat64, simpleFloat)},
		{"ExtractRaw", "The value that follows the first such key, as it is written.", "a", `{"n":-1.5}`, simpleField(text, simpleRaw)},
		{"ExtractString", "The characters of the string that follows the first such key.", "s", "7up", writeText(writeSimpleString, text, text)},
	} {
		name := "simpleJSON" + f.name
		registerFamily(jsonCategory, Function{Name: name, Aliases: []string{"visitParam" + f.name}, Signature: name + "(json, key)", Description: f.description,
			Example: name + `('{"a":{"n":-1.5},"s":"7up"}', '` + f.key + "')", Answer: f.answer, Bind: fixed(f.call)})
	}
}

func afterSimpleKey(doc, key string) (rest string, found bool) {
	for from := 1; from < len(doc); {
		at := strings.Index(doc[from:], key)
		if at < 0 {
			break
		}
		at += from
		if rest, found = strings.CutPrefix(doc[at+len(key):], `":`); found && doc[at-1] == '"' {
			return rest, true
		}
		// The next key can only start after a quote.
		quote := strings.IndexByte(doc[at:], '"')
		if quote < 0 {
			break
		}
		from = at + quote + 1
	}
	return "", false
}

func simpleField[R value](result *column.Type, read func(rest string) R) *Call {
	return map2(column.TypeString, column.TypeString, result, func(doc, key string) (R, error) {
		rest, _ := afterSimpleKey(doc, key)
		return read(rest), nil
	})
}

// simpleNumeral returns the number that s starts with, perhaps inside a quote. It may hold the extra bytes.
func simpleNumeral(s, extra string) string {
	s = strings.TrimPrefix(s, `"`)
	n := int(flag(s != "" && (s[0] == '-' || s[0] == '+')))
	for n < len(s) && (s[n]-'0' <= 9 || strings.IndexByte(extra, s[n]) >= 0) {
		n++
	}
	return s[:n]
}

// orZeroIfFailed makes a number that is out of range count as missing, as JSONExtract does.
func orZeroIfFailed[T int64 | uint64 | float64](x T, err error) T {
	if err != nil {
		return 0
	}
	return x
}

func simpleInt(s string) int64 {
	if s = simpleNumeral(s, ""); s == "" {
		return 0
	}
	return orZeroIfFailed(strconv.ParseInt(s, 10, 64))
}

func simpleUint(s string) int64 {
	if s = strings.TrimPrefix(simpleNumeral(s, ""), "+"); s == "" {
		return 0
	}
	return int64(orZeroIfFailed(strconv.ParseUint(s, 10, 64)))
}

func simpleFloat(s string) float64 {
	if s = strings.TrimRight(simpleNumeral(s, ".eE+-"), "eE+-"); s == "" {
		return 0
	}
	return orZeroIfFailed(strconv.ParseFloat(s, 64))
}

// simpleStringEnd returns the place of the quote that closes the one at s[open], or len(s) or more.
func simpleStringEnd(s string, open int) int {
	at := open + 1
	for at < len(s) && s[at] != '"' {
		at += 1 + int(flag(s[at] == '\\'))
	}
	return at
}

func simpleRaw(s string) string {
	for at, depth := 0, 0; at < len(s); at++ {
		switch c := s[at]; {
		case c == '"':
			at = simpleStringEnd(s, at)
		case c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ']' || c == '}'):
			depth--
		case depth == 0 && (c == ',' || c == '}'):
			return s[:at]
		}
	}
	return s
}

func writeSimpleString(text []byte, args []*column.Vector, row int) ([]byte, error) {
	s, _ := afterSimpleKey(args[0].Strings[row], args[1].Strings[row])
	if !strings.HasPrefix(s, `"`) {
		return text, nil
	}
	if end := simpleStringEnd(s, 0); end < len(s) {
		if written, ok := jsondoc.AppendUnescaped(text, s[1:end]); ok {
			return written, nil
		}
	}
	return text, nil
}
