package column

import (
	"bytes"
	"slices"
)

// JSONEncoder returns the encoder of a type's values as to_json writes them.
func JSONEncoder(t *Type, opts TextOptions) Encoder {
	opts.ClickHouse = false
	switch t.Kind {
	case JSON, JSONB, Map:
		return TextEncoder(t, opts)
	case Bool:
		return boolEncoder(TextOptions{ClickHouse: true})
	case Array:
		element := JSONEncoder(t.Elem, opts).OfCells(t.Elem)
		return func(dst []byte, v *Vector, row int) []byte {
			return nesting{'[', ']', "null"}.append(dst, v.Str(row), element)
		}
	case Record:
		return jsonObjectEncoder(t, opts)
	}
	var text []byte
	encode := TextEncoder(t, opts)
	return func(dst []byte, v *Vector, row int) []byte {
		text = encode(text[:0], v, row)
		switch {
		case t.IsNumber() && isDigit(text[len(text)-1]):
			return append(dst, text...)
		case t.Kind == Instant || t.Kind == Timestamp:
			text = isoTimestamp(text)
		}
		return AppendJSONString(dst, text)
	}
}

// isoTimestamp puts a T before the clock of a timestamp's text, and gives minutes to its offset.
func isoTimestamp(text []byte) []byte {
	clock := bytes.IndexByte(text, ' ')
	if clock < 0 {
		return text
	}
	text[clock] = 'T'
	end := len(bytes.TrimSuffix(text, []byte(" BC")))
	if sign := text[end-len("+00")]; sign == '+' || sign == '-' {
		return slices.Insert(text, end, ':', '0', '0')
	}
	return text
}

func jsonObjectEncoder(t *Type, opts TextOptions) Encoder {
	fields, keys := make([]CellEncoder, len(t.Fields)), make([][]byte, len(t.Fields))
	for i, field := range t.Fields {
		if i > 0 {
			keys[i] = []byte{','}
		}
		fields[i], keys[i] = JSONEncoder(field.Type, opts).OfCells(field.Type), append(AppendJSONString(keys[i], field.Name), ':')
	}
	return func(dst []byte, v *Vector, row int) []byte {
		cells := Cells(v.Str(row))
		dst = append(dst, '{')
		for i, encode := range fields {
			dst = append(dst, keys[i]...)
			if cell := cells.Next(); cell == NullCell {
				dst = append(dst, "null"...)
			} else {
				dst = encode(dst, cell)
			}
		}
		return append(dst, '}')
	}
}

func encodeJSON(dst []byte, v *Vector, row int) []byte { return JSONText(v.Str(row)).AppendText(dst) }
