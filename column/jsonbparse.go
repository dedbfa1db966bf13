package column

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// jsonbVersion comes before the text of a jsonb on the wire.
const jsonbVersion = "\x01"

func encodeBinaryJSONB(dst []byte, v *Vector, row int) []byte {
	return encodeJSONB(append(dst, jsonbVersion...), v, row)
}

func binaryJSONBParser() func(string) (string, error) {
	parse := jsonbParser()
	return func(s string) (string, error) {
		text, ok := strings.CutPrefix(s, jsonbVersion)
		if !ok {
			return "", binaryError(TypeJSONB)
		}
		if err := CheckText(text); err != nil {
			return "", err
		}
		return parse(text)
	}
}

// ParseJSONB returns JSON as a value of kind JSONB.
func ParseJSONB(text string) (string, error) { return jsonbParser()(text) }

func jsonbParser() func(string) (string, error) {
	var w JSONBWriter
	var out []byte
	check := jsonChecker()
	return func(s string) (_ string, err error) {
		if _, err = check(s); err == nil {
			out, err = w.Append(out[:0], JSONText(s))
		}
		if err != nil {
			return "", err
		}
		return string(out), nil
	}
}

// JSONBWriter turns JSON into JSONB, and keeps its scratch memory between values.
type JSONBWriter struct {
	rest cursor
	// pairs has the members so far of each object that is open.
	pairs []jsonPair
	moved []byte
}

// jsonPair is where a key and its value lie in the output.
type jsonPair struct{ start, keyEnd, end int }

// Append appends d as a JSONBinary. Of equal keys it keeps the last.
func (w *JSONBWriter) Append(dst []byte, d JSONText) ([]byte, error) {
	w.rest, w.pairs = cursor(d), w.pairs[:0]
	w.rest.skipJSONGap()
	return w.appendValue(dst, 0)
}

func (w *JSONBWriter) appendValue(dst []byte, depth int) ([]byte, error) {
	token := w.rest.jsonToken()
	w.rest.skipJSONGap()
	switch kind := token.Kind(); kind {
	case JSONNull:
		return append(dst, JSONBNull...), nil
	case JSONString:
		s, err := token.Unquote()
		return AppendJSONBString(dst, s), err
	case JSONNumber:
		numeric, err := parseNumeric(string(token))
		return AppendJSONBNumber(dst, numeric), err
	case JSONBool:
		if token == "true" {
			return append(dst, JSONBTrue...), nil
		}
		return append(dst, JSONBFalse...), nil
	default:
		if depth == MaxJSONDepth {
			return dst, ErrJSONTooDeep()
		}
		return w.appendMembers(dst, kind, depth+1)
	}
}

func (w *JSONBWriter) appendMembers(dst []byte, kind JSONKind, depth int) (_ []byte, err error) {
	head, outer, count := len(dst), len(w.pairs), 0
	dst = AppendJSONBHead(dst, kind, 0)
	body := len(dst)
	for ; err == nil && !w.rest.accept(']') && !w.rest.accept('}'); count++ {
		start := len(dst)
		if dst, err = w.appendValue(dst, depth); err == nil && kind == JSONObject {
			keyEnd := len(dst)
			dst, err = w.appendValue(dst, depth)
			w.pairs = append(w.pairs, jsonPair{start, keyEnd, len(dst)})
		}
	}
	if err != nil {
		return dst, err
	}
	if w.rest.skipJSONGap(); kind == JSONObject {
		dst, count = w.sortPairs(dst, w.pairs[outer:])
		w.pairs = w.pairs[:outer]
	}
	var buf [1 + 9]byte
	return slices.Replace(dst, head, body, AppendJSONBHead(buf[:0], kind, count)...), nil
}

// sortPairs orders the pairs that dst ends with, and returns how many are left.
func (w *JSONBWriter) sortPairs(dst []byte, pairs []jsonPair) (_ []byte, count int) {
	if len(pairs) < 2 {
		return dst, len(pairs)
	}
	compare := func(a, b jsonPair) int {
		x, y := dst[a.start:a.keyEnd], dst[b.start:b.keyEnd]
		return cmp.Or(len(x)-len(y), bytes.Compare(x, y))
	}
	body := pairs[0].start
	slices.SortFunc(pairs, func(a, b jsonPair) int { return cmp.Or(compare(a, b), b.start-a.start) })
	pairs = slices.CompactFunc(pairs, func(a, b jsonPair) bool { return compare(a, b) == 0 })
	w.moved = w.moved[:0]
	for _, pair := range pairs {
		w.moved = append(w.moved, dst[pair.start:pair.end]...)
	}
	return append(dst[:body], w.moved...), len(pairs)
}
