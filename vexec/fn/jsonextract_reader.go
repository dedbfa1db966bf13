package fn

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/jsondoc"
)

// docReader turns JSON values into values of one type, for one worker.
type docReader struct {
	t *column.Type
	// push adds a value to a Flat vector of the type, or reports false. It fails on null.
	push func(dst *column.Vector, v jsondoc.Value) bool
	// build is set for a container. It appends the whole value, or reports false.
	build func(dst []byte, v jsondoc.Value) ([]byte, bool)

	fallback string
	one      column.Vector
	bytes    []byte
	kept     textArena
}

// checkReadableFromDoc fails unless newDocReader takes t.
func checkReadableFromDoc(t *column.Type) error {
	if t.Kind == column.State || t.Kind == column.Map && t.Fields[0].Type.Kind != column.String {
		return sqlerr.Unsupported("extracting %s from JSON", t)
	}
	if t.IsContainer() {
		for _, member := range t.Members() {
			if err := checkReadableFromDoc(member); err != nil {
				return err
			}
		}
	}
	return nil
}

func newDocReader(t *column.Type, options column.TextOptions) *docReader {
	r := &docReader{t: t, fallback: column.DefaultCell(t)}
	switch {
	case t.Kind == column.Array:
		return newDocListReader(t, newDocReader(t.Elem, options))
	case t.Kind == column.Map:
		return newDocMapReader(t, newDocReader(t.Fields[1].Type, options))
	case t.Kind == column.Record:
		return newDocTupleReader(t, options)
	case t.Kind == column.String:
		r.push = func(dst *column.Vector, v jsondoc.Value) bool {
			if v.Kind() > jsondoc.Null {
				dst.PushString(r.text(v))
			}
			return v.Kind() > jsondoc.Null
		}
	case t.IsFloat():
		r.push = r.pushFloat
	case t.Class() == column.Ints && (t.IsInteger() || t.Kind == column.Bool):
		r.push = r.pushInteger
	default:
		r.push = r.byWayOfText(column.TextDecoder(t, options))
	}
	return r
}

// newRawDocReader reads any value as its JSON.
func newRawDocReader() *docReader {
	r := &docReader{t: column.TypeString}
	r.push = func(dst *column.Vector, v jsondoc.Value) bool {
		dst.PushString(r.raw(v))
		return true
	}
	return r
}

func (r *docReader) raw(v jsondoc.Value) string {
	r.bytes = v.Append(r.bytes[:0])
	return r.kept.keep(r.bytes)
}

// text returns a string's characters, or another value's JSON.
func (r *docReader) text(v jsondoc.Value) string {
	switch {
	case v.Kind() != jsondoc.String:
		return r.raw(v)
	case v.Escaped():
		return r.kept.keep(readOnly(v.Text()))
	}
	return v.Source()
}

// docNumeral returns the text of what may be a number: one, a string, or a boolean as 0 or 1.
func docNumeral(v jsondoc.Value) (string, bool) {
	switch v.Kind() {
	case jsondoc.Integer, jsondoc.Float:
		return v.Source(), true
	case jsondoc.Bool:
		return "01"[flag(v.Source() == "true"):][:1], true
	case jsondoc.String:
		// Go also reads hexadecimal, and underscores in it.
		return v.Text(), v.Source() != "" && !strings.ContainsAny(v.Source(), "xX_")
	}
	return "", false
}

func pushIntIf(dst *column.Vector, x int64, ok bool) bool {
	if ok {
		dst.PushInt(x)
	}
	return ok
}

func (r *docReader) pushFloat(dst *column.Vector, v jsondoc.Value) bool {
	numeral, ok := docNumeral(v)
	if !ok {
		return false
	}
	x, err := strconv.ParseFloat(numeral, 8*storedSize(r.t))
	if err == nil {
		dst.PushFloat(x)
	}
	return err == nil
}

// pushInteger drops a fraction.
func (r *docReader) pushInteger(dst *column.Vector, v jsondoc.Value) bool {
	numeral, ok := docNumeral(v)
	if !ok {
		return false
	}
	whole, ok := wholePartOfNumeral(numeral, v.Kind() == jsondoc.Float)
	if r.t.Kind == column.UInt64 {
		return pushIntIf(dst, int64(whole.Lo), ok && whole.Hi == 0)
	}
	x, fits := whole.Int64()
	if r.t.Kind == column.Bool {
		return pushIntIf(dst, min(x, 1), ok && fits && x >= 0 && x <= math.MaxUint8)
	}
	lo, hi := r.t.IntRange()
	return pushIntIf(dst, x, ok && fits && x >= lo && x <= hi)
}

func wholePartOfNumeral(s string, isFloat bool) (column.Wide, bool) {
	if !isFloat {
		if x, err := strconv.Atoi(s); err == nil {
			return column.WideOf(int64(x)), true
		}
		if x, err := strconv.ParseUint(s, 10, 64); err == nil {
			return column.WideOfUint(x), true
		}
	}
	x, err := strconv.ParseFloat(s, 64)
	whole, ok := column.WideOfFloat(math.Trunc(x))
	// An integer just below the least Int64 would round to it.
	return whole, ok && err == nil && x != math.MinInt64
}

// byWayOfText reads the types that JSON has no kind for.
func (r *docReader) byWayOfText(decode column.Decoder) func(*column.Vector, jsondoc.Value) bool {
	t, field := r.t, make([]string, 1)
	return func(dst *column.Vector, v jsondoc.Value) bool {
		switch kind := v.Kind(); {
		case kind <= jsondoc.Null:
			return false
		case isJSON(t):
			field[0] = r.raw(v)
		case kind == jsondoc.Integer && (t.Kind == column.Instant || t.Kind == column.Enum):
			x, err := strconv.ParseInt(v.Source(), 10, 64)
			lo, hi := t.IntRange()
			labelled := t.Kind != column.Enum || slices.ContainsFunc(t.Labels, func(l column.EnumLabel) bool { return l.Value == x })
			return pushIntIf(dst, x, err == nil && x >= lo && x <= hi && labelled && math.Abs(float64(x/column.Pow10[t.Scale])) <= latestDocSecond)
		case kind == jsondoc.Float && t.Kind == column.Instant && !t.Narrow:
			ticks, err := column.ParseConst(column.DecimalType(column.MaxDigits, t.Scale), v.Source(), column.TextOptions{ClickHouse: true})
			if err != nil {
				return false
			}
			x, fits := ticks.Wide(0).Int64()
			return pushIntIf(dst, x, fits && math.Abs(float64(x/column.Pow10[t.Scale])) <= latestDocSecond)
		case kind == jsondoc.String && t.Kind == column.Enum:
			at := slices.IndexFunc(t.Labels, func(l column.EnumLabel) bool { return l.Name == v.Text() })
			return at >= 0 && pushIntIf(dst, t.Labels[at].Value, true)
		case kind == jsondoc.String, t.IsText(), t.IsNumber() && (kind == jsondoc.Integer || kind == jsondoc.Float):
			if field[0] = r.text(v); !t.IsText() && strings.TrimSpace(field[0]) != field[0] {
				return false
			}
		default:
			return false
		}
		_, err := column.DecodeNullable(decode, dst, field, nil)
		return err == nil
	}
}

// latestDocSecond is the end of the year 2299, where DateTime64 ends.
const latestDocSecond = 10413791999

// appendCell appends a value's cell, or else the type's default and reports false. A nullable type can hold null.
func (r *docReader) appendCell(dst []byte, v jsondoc.Value) (_ []byte, ok bool) {
	// A default, such as a long FixedString's, can be far larger than the JSON that it stands for.
	if err := checkRoom(dst, 1, int64(len(r.fallback))); err != nil {
		sqlerr.Raise(err)
	}
	if r.build != nil {
		if r.bytes, ok = r.build(r.bytes[:0], v); ok {
			return column.AppendStringCell(dst, viewOf(r.bytes)), true
		}
	} else if r.one.MakeZeros(r.t, 0); r.push(&r.one, v) {
		return column.AppendCell(dst, &r.one, 0), true
	}
	return append(dst, r.fallback...), r.t.Nullable && v.Kind() == jsondoc.Null
}

func newDocContainerReader(t *column.Type, build func([]byte, jsondoc.Value) ([]byte, bool)) *docReader {
	r := &docReader{t: t, build: build, fallback: column.DefaultCell(t)}
	r.push = func(dst *column.Vector, v jsondoc.Value) (ok bool) {
		if r.bytes, ok = build(r.bytes[:0], v); ok {
			dst.PushString(r.kept.keep(r.bytes))
		}
		return ok
	}
	return r
}

// newDocListReader fails on an array of which no element fits.
func newDocListReader(t *column.Type, element *docReader) *docReader {
	return newDocContainerReader(t, func(dst []byte, v jsondoc.Value) (_ []byte, some bool) {
		if v.Kind() != jsondoc.Array {
			return dst, false
		}
		count, ok := 0, false
		for _, value := range v.Members() {
			dst, ok = element.appendCell(dst, value)
			count, some = count+1, some || ok
		}
		return column.EndList(dst, count), some || count == 0
	})
}

func newDocMapReader(t *column.Type, values *docReader) *docReader {
	return newDocContainerReader(t, func(dst []byte, v jsondoc.Value) ([]byte, bool) {
		if v.Kind() != jsondoc.Object {
			return dst, false
		}
		for key, value := range v.Members() {
			dst, _ = values.appendCell(column.AppendStringCell(dst, key.Text()), value)
		}
		return dst, true
	})
}

// newDocTupleReader matches an object's members by name if the tuple has names, and otherwise by place.
func newDocTupleReader(t *column.Type, options column.TextOptions) *docReader {
	named, fields := t.HasFieldNames(), make([]*docReader, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = newDocReader(field.Type, options)
	}
	return newDocContainerReader(t, func(dst []byte, v jsondoc.Value) (_ []byte, some bool) {
		for i, field := range fields {
			var value jsondoc.Value
			if named && v.Kind() == jsondoc.Object {
				_, value = v.Field(t.Fields[i].Name, false)
			} else {
				_, value = v.Member(int64(i + 1))
			}
			var ok bool
			dst, ok = field.appendCell(dst, value)
			some = some || ok
		}
		return dst, some
	})
}

func docPairsOf(value *column.Type) *column.Type {
	return column.ListOf(column.TupleOf(column.TypeString, value))
}

// newDocPairsReader reads an object as an array of pairs, leaving out the values that do not fit.
func newDocPairsReader(values *docReader) *docReader {
	var pair []byte
	return newDocContainerReader(docPairsOf(values.t), func(dst []byte, v jsondoc.Value) ([]byte, bool) {
		if v.Kind() != jsondoc.Object {
			return dst, false
		}
		count, ok := 0, false
		for key, value := range v.Members() {
			if pair, ok = values.appendCell(column.AppendStringCell(pair[:0], key.Text()), value); ok {
				dst, count = column.AppendStringCell(dst, viewOf(pair)), count+1
			}
		}
		return column.EndList(dst, count), true
	})
}

func appendDocKeys(dst []byte, v jsondoc.Value) ([]byte, bool) {
	if v.Kind() != jsondoc.Object {
		return dst, false
	}
	for key := range v.Members() {
		dst = column.AppendStringCell(dst, key.Text())
	}
	return column.EndList(dst, v.Len()), true
}
