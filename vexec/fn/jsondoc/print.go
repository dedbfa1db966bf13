package jsondoc

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
)

// AppendQuoted appends s as ClickHouse writes a JSON string, with its slashes escaped or not.
func AppendQuoted(dst []byte, s string, slashes bool) []byte {
	const hexDigits, lineSeparator, paragraphSeparator = "0123456789ABCDEF", "\u2028", "\u2029"
	dst = append(dst, '"')
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == lineSeparator[0] && (strings.HasPrefix(s[i:], lineSeparator) || strings.HasPrefix(s[i:], paragraphSeparator)):
			i += len(lineSeparator) - 1
			dst = append(append(dst, `\u202`...), hexDigits[s[i]&15])
		case c >= ' ' && c != '"' && c != '\\' && (c != '/' || !slashes):
			dst = append(dst, c)
		case strings.IndexByte(escapedCharacters, c) >= 0:
			dst = append(dst, '\\', escapeLetters[strings.IndexByte(escapedCharacters, c)])
		default:
			dst = append(append(dst, `\u00`...), hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(dst, '"')
}

// Append appends the value without spaces, each number and string in its shortest spelling.
func (v Value) Append(dst []byte) []byte { return layout{}.append(dst, v, 0) }

// AppendIndented is Append with a line for each member. It gives up once dst is longer than limit.
func (v Value) AppendIndented(dst []byte, indent, limit int) []byte {
	return layout{points: true, lines: true, indent: indent, limit: limit}.append(dst, v, 0)
}

type layout struct {
	// points keeps a whole Float from reading as an Integer.
	points, lines bool
	indent, limit int
}

func (l layout) append(dst []byte, v Value, depth int) []byte {
	switch v.Kind() {
	case Missing:
		return dst
	case String:
		return AppendQuoted(dst, v.Text(), false)
	case Float:
		start := len(dst)
		if dst = v.p.appendFloat(dst, v.Source()); l.points && !bytes.ContainsAny(dst[start:], ".eE") {
			dst = append(dst, ".0"...)
		}
		return dst
	case Array, Object:
		return l.appendMembers(dst, v, depth)
	}
	if v.Source() == "-0" {
		return append(dst, '0')
	}
	return append(dst, v.Source()...)
}

func (l layout) appendMembers(dst []byte, v Value, depth int) []byte {
	source, empty := v.Source(), true
	dst = append(dst, source[0])
	for key, value := range v.Members() {
		if l.lines && len(dst) > l.limit {
			return dst
		}
		if !empty {
			dst = append(dst, ',')
		}
		if dst, empty = l.breakLine(dst, depth+1), false; key.Kind() != Missing {
			if dst = append(key.Append(dst), ':'); l.lines {
				dst = append(dst, ' ')
			}
		}
		dst = l.append(dst, value, depth+1)
	}
	if !empty {
		dst = l.breakLine(dst, depth)
	}
	return append(dst, source[len(source)-1])
}

func (l layout) breakLine(dst []byte, depth int) []byte {
	if l.lines {
		dst = append(dst, '\n')
		for range depth * l.indent {
			dst = append(dst, ' ')
		}
	}
	return dst
}

func (p *Parser) appendFloat(dst []byte, source string) []byte {
	x, err := strconv.ParseFloat(source, 64)
	if err != nil {
		return append(dst, source...)
	}
	if p.encodeFloat == nil {
		p.encodeFloat = column.TextEncoder(column.TypeFloat64, column.TextOptions{ClickHouse: true})
	}
	p.float.MakeFloats(column.TypeFloat64, 1)[0] = x
	return p.encodeFloat(dst, &p.float, 0)
}

// AppendMerged appends the last of some values, merged key by key with the objects right before it if it is one.
func AppendMerged(dst []byte, values []Value) []byte {
	first := len(values)
	for first > 0 && values[first-1].Kind() == Object {
		first--
	}
	if first >= len(values)-1 {
		return layout{points: true}.append(dst, values[len(values)-1], 0)
	}
	var keys []string
	versions := map[string][]Value{}
	for _, object := range values[first:] {
		for key, value := range object.Members() {
			name := strings.Clone(key.Text())
			if versions[name] == nil {
				keys = append(keys, name)
			}
			versions[name] = append(versions[name], value)
		}
	}
	dst = append(dst, '{')
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendMerged(append(AppendQuoted(dst, key, false), ':'), versions[key])
	}
	return append(dst, '}')
}
