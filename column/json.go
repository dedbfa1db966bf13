package column

import (
	"encoding/json"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// JSONKind is what a JSON value is. The kinds are in jsonb's order.
type JSONKind byte

const (
	JSONNull JSONKind = iota + 1
	JSONString
	JSONNumber
	JSONBool
	JSONArray
	JSONObject
)

// String returns the name that json_typeof gives.
func (k JSONKind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k-JSONNull]
}

// IsScalar reports whether the kind is neither array nor object.
func (k JSONKind) IsScalar() bool { return k < JSONArray }

// JSONText is a value of kind JSON. Its methods rely on its being valid, and
// return parts of it as they were written. The empty string is null.
type JSONText string

const jsonSpaces = " \t\n\r"

// jsonChecker returns a function that fails unless its argument is JSON.
func jsonChecker() func(string) (string, error) {
	var text []byte
	return func(s string) (string, error) {
		if text = append(text[:0], s...); json.Valid(text) {
			return s, nil
		}
		reason := json.Unmarshal(text, new(json.RawMessage)).Error()
		if strings.HasSuffix(reason, "exceeded max depth") {
			return "", ErrJSONTooDeep()
		}
		return "", sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").
			WithDetail("Found %s, in: %s", strings.ToValidUTF8(reason, "?"), Excerpt(s))
	}
}

// skipJSONGap passes over spaces and the commas and colons that valid JSON has between its values.
func (c *cursor) skipJSONGap() {
	c.while(func(b byte) bool { return b <= ' ' || b == ',' || b == ':' })
}

// jsonToken takes the scalar or bracket that c starts with.
func (c *cursor) jsonToken() JSONText {
	switch s := string(*c); c.peek() {
	case '[', ']', '{', '}':
		return JSONText(c.take(1))
	case '"':
		for end := 1; ; end++ {
			end += strings.IndexByte(s[end:], '"')
			escapes := 0
			for s[end-1-escapes] == '\\' {
				escapes++
			}
			if escapes%2 == 0 {
				return JSONText(c.take(end + 1))
			}
		}
	}
	return JSONText(c.while(func(b byte) bool { return b > ' ' && b != ',' && b != ']' && b != '}' }))
}

// jsonValue takes the whole value that c starts with, and the gap after it.
func (c *cursor) jsonValue() JSONText {
	start := *c
	for depth := 0; ; {
		switch c.peek() {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		c.jsonToken()
		value := start[:len(start)-len(*c)]
		if c.skipJSONGap(); depth == 0 {
			return JSONText(value)
		}
	}
}

// Trimmed returns the value without the spaces around it.
func (d JSONText) Trimmed() JSONText { return JSONText(strings.Trim(string(d), jsonSpaces)) }

// Kind tells what the value is.
func (d JSONText) Kind() JSONKind {
	c := cursor(d)
	switch c.skipJSONGap(); c.peek() {
	case 0, 'n':
		return JSONNull
	case '"':
		return JSONString
	case 't', 'f':
		return JSONBool
	case '[':
		return JSONArray
	case '{':
		return JSONObject
	}
	return JSONNumber
}

// Members yields an object's keys and values, or an array's elements with empty keys.
func (d JSONText) Members() iter.Seq2[JSONText, JSONText] {
	return func(yield func(key, value JSONText) bool) {
		c := cursor(d)
		c.skipJSONGap()
		keyed := c.accept('{')
		if !keyed && !c.accept('[') {
			return
		}
		for c.skipJSONGap(); c.peek() != ']' && c.peek() != '}'; {
			var key JSONText
			if keyed {
				key = c.jsonValue()
			}
			if !yield(key, c.jsonValue()) {
				return
			}
		}
	}
}

// Len returns the number of members.
func (d JSONText) Len() (n int) {
	for range d.Members() {
		n++
	}
	return n
}

// Field returns the last value under a key of an object.
func (d JSONText) Field(name string) (found JSONText, ok bool) {
	if d.Kind() != JSONObject {
		return "", false
	}
	for key, value := range d.Members() {
		if key, err := key.Unquote(); key == name && err == nil {
			found, ok = value, true
		}
	}
	return found, ok
}

// Element returns an element of an array, counting from 0 or back from -1.
func (d JSONText) Element(i int) (JSONText, bool) {
	if d.Kind() != JSONArray {
		return "", false
	}
	if i < 0 {
		i += d.Len()
	}
	for _, value := range d.Members() {
		if i--; i == -1 {
			return value, true
		}
	}
	return "", false
}

// AppendText appends the value as JSON.
func (d JSONText) AppendText(dst []byte) []byte {
	if d == "" {
		d = "null"
	}
	return append(dst, d...)
}

// AppendWithoutNulls appends the value with no spaces, leaving out the fields that are null.
func (d JSONText) AppendWithoutNulls(dst []byte) []byte {
	c, first := cursor(d), true
	for c.skipJSONGap(); c != ""; c.skipJSONGap() {
		token := c.jsonToken()
		c.skip(jsonSpaces)
		isKey := c.accept(':')
		if c.skipJSONGap(); isKey && c.peek() == 'n' {
			c.jsonToken()
			continue
		}
		if !first && token != "]" && token != "}" {
			dst = append(dst, ',')
		}
		if dst, first = append(dst, token...), isKey || token == "[" || token == "{"; isKey {
			dst = append(dst, ':')
		}
	}
	return dst
}

// The characters that JSON escapes with a letter, and those letters.
const jsonEscaped, jsonEscapes = "\"\\\b\f\n\r\t/", `"\bfnrt/`

// Unquote returns the characters of a string. It fails on an escape that text cannot hold.
func (d JSONText) Unquote() (string, error) {
	d = d.Trimmed()
	rest := string(d[1 : len(d)-1])
	if !strings.Contains(rest, `\`) {
		return rest, nil
	}
	code := func() rune {
		x, _ := strconv.ParseUint(rest[1:5], 16, 16)
		rest = rest[5:]
		return rune(x)
	}
	out := make([]byte, 0, len(rest))
	for {
		plain, after, escaped := strings.Cut(rest, `\`)
		if out, rest = append(out, plain...), after; !escaped {
			return string(out), nil
		}
		if rest[0] != 'u' {
			out, rest = append(out, jsonEscaped[strings.IndexByte(jsonEscapes, rest[0])]), rest[1:]
			continue
		}
		r := code()
		if utf16.IsSurrogate(r) {
			var low rune
			if strings.HasPrefix(rest, `\u`) {
				rest = rest[1:]
				low = code()
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return "", sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").
					WithDetail("A Unicode high surrogate must be followed by a low one.")
			}
		}
		if r == 0 {
			return "", errJSONZero()
		}
		out = utf8.AppendRune(out, r)
	}
}

func errJSONZero() error {
	return sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`)
}

// AppendJSONString appends s as a JSON string.
func AppendJSONString[S string | []byte](dst []byte, s S) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		b := s[i]
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		dst, start = append(dst, s[start:i]...), i+1
		if at := strings.IndexByte(jsonEscaped, b); at >= 0 {
			dst = append(dst, '\\', jsonEscapes[at])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	return append(append(dst, s[start:]...), '"')
}
