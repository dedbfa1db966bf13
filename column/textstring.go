package column

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

func encodeString(dst []byte, v *Vector, row int) []byte { return append(dst, v.Str(row)...) }

// encodeFixedString leaves out the padding, since PostgreSQL's text has no NUL.
func encodeFixedString(dst []byte, v *Vector, row int) []byte {
	return append(dst, strings.TrimRight(v.Str(row), "\x00")...)
}

func charEncoder(t *Type) Encoder {
	return func(dst []byte, v *Vector, row int) []byte {
		s := v.Str(row)
		dst = append(dst, s...)
		for range t.Length - utf8.RuneCountInString(s) {
			dst = append(dst, ' ')
		}
		return dst
	}
}

// fitString returns s as a text type stores it. Only spaces may be cut off to make it fit.
func (t *Type) fitString(s string) (string, error) {
	if t.Kind == Char {
		s = strings.TrimRight(s, " ")
	}
	switch {
	case t.Kind == FixedString && len(s) < t.Length:
		return s + strings.Repeat("\x00", t.Length-len(s)), nil
	case t.Length == 0 || len(s) <= t.Length:
		return s, nil
	case t.Kind != FixedString:
		if kept := len(s) - max(utf8.RuneCountInString(s)-t.Length, 0); strings.TrimRight(s[kept:], " ") == "" {
			return s[:kept], nil
		}
	}
	return "", sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t.errorName())
}

func boolEncoder(opts TextOptions) Encoder {
	words := [2]string{"f", "t"}
	if opts.ClickHouse {
		words = [2]string{"false", "true"}
	}
	return func(dst []byte, v *Vector, row int) []byte { return append(dst, words[v.Int(row)&1]...) }
}

func parseBool(s string) (int64, error) {
	switch s {
	case "1", "t", "tr", "tru", "true", "y", "ye", "yes", "on":
		return 1, nil
	case "0", "f", "fa", "fal", "fals", "false", "n", "no", "of", "off":
		return 0, nil
	}
	if plain := strings.ToLower(trimSpaces(s)); plain != s {
		if value, err := parseBool(plain); err == nil {
			return value, nil
		}
	}
	return 0, syntaxError(TypeBool, s)
}

func (t *Type) findLabel(value int64) (int, bool) {
	return slices.BinarySearchFunc(t.Labels, value, func(l EnumLabel, value int64) int { return cmp.Compare(l.Value, value) })
}

func enumEncoder(t *Type) Encoder {
	return func(dst []byte, v *Vector, row int) []byte {
		if i, ok := t.findLabel(v.Int(row)); ok {
			return append(dst, t.Labels[i].Name...)
		}
		return encodeInt(dst, v, row)
	}
}

// enumParser reads a label, or else a label's number.
func enumParser(t *Type) func(string) (int64, error) {
	values := make(map[string]int64, len(t.Labels))
	for _, label := range t.Labels {
		values[label.Name] = label.Value
	}
	return func(s string) (int64, error) {
		if value, ok := values[s]; ok {
			return value, nil
		}
		if value, err := strconv.ParseInt(s, 10, 64); err == nil {
			if _, ok := t.findLabel(value); ok {
				return value, nil
			}
		}
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input value for enum: "%s"`, Excerpt(s)).
			WithDetail("The type is %s.", Excerpt(t.baseName()))
	}
}

func encodeBytea(dst []byte, v *Vector, row int) []byte {
	return hex.AppendEncode(append(dst, `\x`...), []byte(v.Str(row)))
}

func parseBytea(s string) (string, error) {
	if digits, ok := strings.CutPrefix(s, `\x`); ok {
		return parseHexBytea(digits)
	}
	if !strings.Contains(s, `\`) {
		return s, nil
	}
	out := make([]byte, 0, len(s))
	for c := cursor(s); c != ""; {
		if !c.accept('\\') || c.peek() == '\\' {
			out = append(out, c.take(1)...)
			continue
		}
		octal := c.take(min(3, len(c)))
		value, err := strconv.ParseUint(octal, 8, 8)
		if err != nil || len(octal) < 3 {
			return "", syntaxError(TypeBytea, s)
		}
		out = append(out, byte(value))
	}
	return string(out), nil
}

func parseHexBytea(digits string) (string, error) {
	out := make([]byte, 0, len(digits)/2)
	for run := range strings.FieldsFuncSeq(digits, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\r' }) {
		var err error
		if out, err = hex.AppendDecode(out, []byte(run)); err != nil {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal data: "%s"`, Excerpt(run))
		}
	}
	return string(out), nil
}

// UUIDOfBytes returns the value of a UUID.
func UUIDOfBytes(b [16]byte) Wide {
	return Wide{Hi: int64(binary.BigEndian.Uint64(b[:])) ^ math.MinInt64, Lo: binary.BigEndian.Uint64(b[8:])}
}

// BytesOfUUID is the inverse of UUIDOfBytes.
func BytesOfUUID(w Wide) (b [16]byte) {
	binary.BigEndian.PutUint64(b[:], uint64(w.Hi^math.MinInt64))
	binary.BigEndian.PutUint64(b[8:], w.Lo)
	return b
}

func appendUUIDBytes(dst []byte, v *Vector, row int) []byte {
	b := BytesOfUUID(v.Wide(row))
	return append(dst, b[:]...)
}

func encodeUUID(dst []byte, v *Vector, row int) []byte {
	b := BytesOfUUID(v.Wide(row))
	dst = hex.AppendEncode(dst, b[:4])
	for at := 4; at < 10; at += 2 {
		dst = hex.AppendEncode(append(dst, '-'), b[at:at+2])
	}
	return hex.AppendEncode(append(dst, '-'), b[10:])
}

// parseUUID reads 32 hex digits, perhaps in braces, with a hyphen allowed after any four.
func parseUUID(s string) (Wide, error) {
	var digits [32]byte
	c := cursor(s)
	braced := c.accept('{')
	for at := 0; at < len(digits); at += 4 {
		if at > 0 {
			c.accept('-')
		}
		copy(digits[at:], c.take(min(4, len(c))))
	}
	var b [16]byte
	if _, err := hex.Decode(b[:], digits[:]); err != nil || braced && !c.accept('}') || c != "" {
		return Wide{}, syntaxError(TypeUUID, s)
	}
	return UUIDOfBytes(b), nil
}
