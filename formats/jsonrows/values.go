package jsonrows

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// values collects a piece's values of one column, or of one member of a container, until they are decoded.
type values struct {
	column.Field
	rows int
	// absent marks the rows that are null or missing. It ends at the last such row.
	absent []bool
	// gaps lists the missing ones, if the column is defaulted.
	gaps             []int
	defaulted, exact bool

	texts  []string
	decode column.Decoder
	// verbatim says that the type holds JSON itself.
	verbatim bool

	members []*values
	object  *object                   // of a tuple
	ends    []uint32                  // of an array's or a map's members
	shapes  map[int]column.ArrayShape // of the arrays that have several dimensions
	vectors []*column.Vector
}

func newValues(field column.Field, s formats.Settings) *values {
	t := field.Type
	v := &values{Field: field, exact: s.Exact, verbatim: t.Kind == column.JSON || t.Kind == column.JSONB}
	if t.Kind == column.Date { // a time of day is too much to drop unasked, whoever chose the type
		_, given := s.Value(formats.ExactSetting)
		v.exact = s.Exact || !given
	}
	if !t.IsContainer() {
		v.decode = column.TextDecoder(t, s.Text)
		return v
	}
	for i, member := range t.Members() {
		name := field.Name
		if t.Kind == column.Record {
			name = t.Fields[i].Name
		}
		v.members, v.vectors = append(v.members, newValues(column.Field{Name: name, Type: member}, s)), append(v.vectors, new(column.Vector))
	}
	if t.Kind == column.Record {
		v.object = newObject(t.Fields, v.members)
	}
	return v
}

func (v *values) addAbsent() {
	v.absent = append(append(v.absent, make([]bool, v.rows-len(v.absent))...), true)
	switch {
	case v.decode != nil:
		v.texts = append(v.texts, "")
	case v.object != nil:
		for _, member := range v.members {
			member.addAbsent()
		}
	default:
		v.ends = append(v.ends, uint32(v.members[0].rows))
	}
	v.rows++
}

// value reads the next value into v.
func (p *parser) value(v *values) {
	var text string
	switch c := p.peek(); {
	case c == 'n':
		if p.bare(); !v.Type.Nullable && !v.verbatim {
			p.fail(p.lenient.CheckNull())
		}
		v.addAbsent()
		return
	case v.decode == nil:
		p.container(v, c)
		v.rows++
		return
	case v.verbatim, c == '{', c == '[':
		text = p.raw()
	case c == '"' && v.Type.Kind == column.FixedString:
		text = p.padded()
	case c == '"':
		text = p.str()
	default:
		if text = p.bare(); c == 't' && v.Type.IsNumber() {
			text = "1"
		} else if c == 'f' && v.Type.IsNumber() {
			text = "0"
		}
	}
	v.texts = append(v.texts, text)
	v.rows++
}

// padded is str for a FixedString, whose padding ClickHouse writes out.
func (p *parser) padded() string {
	const pad = `\u0000`
	inner, escaped := p.quoted()
	if !escaped {
		return inner
	}
	for strings.HasSuffix(inner, pad) {
		before := inner[:len(inner)-len(pad)]
		if (len(before)-len(strings.TrimRight(before, `\`)))%2 == 1 {
			break
		}
		inner = before
	}
	return p.unescape(inner)
}

func (p *parser) container(v *values, opener byte) {
	switch kind := v.Type.Kind; {
	case kind == column.Array && opener == '[':
		p.array(v)
	case kind == column.Map && opener == '{':
		keys := v.members[0]
		for more := p.enter('}'); more; more = p.more('}') {
			keys.texts, keys.rows = append(keys.texts, p.key()), keys.rows+1
			p.value(v.members[1])
		}
		if v.ends = append(v.ends, uint32(keys.rows)); keys.decode == nil {
			p.fail(sqlerr.Unsupported("a Map with keys of type %s in JSON", keys.Type))
		}
	case kind == column.Record && opener == '{':
		p.object(v.object, v.rows)
	case kind == column.Record && opener == '[':
		more := p.enter(']')
		for _, member := range v.members {
			if !more {
				p.fail(sqlerr.New(sqlerr.InvalidTextRepresentation, "an array is too short for type %s", v.Type))
			}
			p.value(member)
			more = p.more(']')
		}
		if more {
			p.fail(sqlerr.New(sqlerr.InvalidTextRepresentation, "an array is too long for type %s", v.Type))
		}
	default:
		start := p.at
		if text := p.raw(); p.err == nil {
			p.at = start
			p.fail(sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s: %s", v.Type, column.Excerpt(text)))
		}
	}
}

func (p *parser) array(v *values) {
	elements := v.members[0]
	var shape column.ArrayShape
	// PostgreSQL's arrays have as many dimensions as each value has.
	if !v.Type.Declared && elements.decode != nil && !elements.verbatim {
		for ahead := (scanner{text: p.text, at: p.at}); shape.Dims < column.MaxDimensions && ahead.accept('['); {
			shape.Dims++
		}
	}
	if shape.Dims > 1 {
		p.dimension(elements, &shape, 0)
		if v.shapes == nil {
			v.shapes = map[int]column.ArrayShape{}
		}
		v.shapes[v.rows] = shape
	} else {
		for more := p.enter(']'); more; more = p.more(']') {
			p.value(elements)
		}
	}
	v.ends = append(v.ends, uint32(elements.rows))
}

// dimension reads an array that lies inside depth others, and notes or checks its length in shape.
func (p *parser) dimension(elements *values, shape *column.ArrayShape, depth int) {
	if p.peek() != '[' {
		p.expected("an array")
		return
	}
	bound := column.Bound{Lower: 1}
	for more := p.enter(']'); more; more = p.more(']') {
		if bound.Len++; depth+1 < shape.Dims {
			p.dimension(elements, shape, depth+1)
		} else {
			p.value(elements)
		}
	}
	if before := shape.Bounds[depth]; before.Lower != 0 && before != bound {
		p.fail(sqlerr.New(sqlerr.InvalidTextRepresentation, "multidimensional arrays must have sub-arrays with matching dimensions"))
	}
	shape.Bounds[depth] = bound
}

// finish moves the values into dst. On an error it tells the row at fault.
func (v *values) finish(dst *column.Vector) (bad int, err error) {
	if len(v.absent) > 0 {
		v.absent = append(v.absent, make([]bool, v.rows-len(v.absent))...)
	}
	if v.decode == nil {
		bad, err = v.finishContainers(dst)
	} else if bad, err = v.checkExact(); err == nil {
		bad, err = v.finishScalars(dst)
	}
	if err != nil {
		return bad, err
	}
	if !v.Type.Nullable {
		formats.DefaultNulls(dst)
	}
	v.rows, v.absent, v.texts, v.ends, v.shapes = 0, v.absent[:0], v.texts[:0], v.ends[:0], nil
	return 0, nil
}

func (v *values) checkExact() (bad int, err error) {
	if !v.exact {
		return 0, nil
	}
	return formats.CheckExact(v.Type, v.texts, v.absent)
}

func (v *values) finishScalars(dst *column.Vector) (bad int, err error) {
	dst.MakeZeros(v.Type, 0)
	if bad, err = column.DecodeNullable(v.decode, dst, v.texts, v.absent); err == nil || !v.Type.IsInteger() {
		return bad, err
	}
	for i, text := range v.texts {
		v.texts[i] = formats.TrimZeroFraction(text)
	}
	dst.MakeZeros(v.Type, 0)
	return column.DecodeNullable(v.decode, dst, v.texts, v.absent)
}

func (v *values) finishContainers(dst *column.Vector) (bad int, err error) {
	for i, member := range v.members {
		if bad, err := member.finish(v.vectors[i]); err != nil {
			if v.object == nil {
				bad, _ = slices.BinarySearch(v.ends, uint32(bad+1))
			}
			return bad, err
		}
	}
	switch v.Type.Kind {
	case column.Record:
		column.ImplodeRecords(dst, v.Type, v.vectors, v.rows)
	case column.Array:
		column.Implode(dst, v.Type, v.vectors[0], v.ends)
		for row, shape := range v.shapes {
			dst.Strings[row] = string(column.AppendShape([]byte(column.ArrayCells(dst.Strings[row])), shape))
		}
	default:
		var b column.Builder
		entry := 0
		for _, end := range v.ends {
			for ; entry < int(end); entry++ {
				b.Bytes = column.AppendCell(column.AppendCell(b.Bytes, v.vectors[0], entry), v.vectors[1], entry)
			}
			b.End()
		}
		b.Finish(dst, v.Type)
	}
	if len(v.absent) > 0 {
		copy(dst.MakeNulls(), v.absent)
	}
	return 0, nil
}
