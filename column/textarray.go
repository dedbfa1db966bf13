package column

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// CellEncoder appends the form of the value in a cell that is not NULL. It is for one goroutine.
type CellEncoder func(dst []byte, cell string) []byte

// OfCells adapts the encoder of type t to cells.
func (encode Encoder) OfCells(t *Type) CellEncoder {
	one := NewVector(t, 1)
	return func(dst []byte, cell string) []byte {
		one.Len = 0
		one.PushCell(cell)
		return encode(dst, one, 0)
	}
}

// nesting is the punctuation of an array in some notation.
type nesting struct {
	open, close byte
	null        string
}

func (n nesting) append(dst []byte, array string, element CellEncoder) []byte {
	shape, cells := ShapeOf(array), ArrayCells(array)
	return n.appendLevel(dst, shape.Bounds[:max(shape.Dims, 1)], &cells, element)
}

func (n nesting) appendLevel(dst []byte, bounds []Bound, cells *Cells, element CellEncoder) []byte {
	dst = append(dst, n.open)
	for i := range bounds[0].Len {
		if i > 0 {
			dst = append(dst, ',')
		}
		if len(bounds) > 1 {
			dst = n.appendLevel(dst, bounds[1:], cells, element)
		} else if cell := cells.Next(); cell == NullCell {
			dst = append(dst, n.null...)
		} else {
			dst = element(dst, cell)
		}
	}
	return append(dst, n.close)
}

// AppendBounds appends a shape as in [1:2][0:5].
func (s *ArrayShape) AppendBounds(dst []byte) []byte {
	for _, bound := range s.Bounds[:s.Dims] {
		dst = strconv.AppendInt(append(dst, '['), int64(bound.Lower), 10)
		dst = append(strconv.AppendInt(append(dst, ':'), int64(bound.Upper()), 10), ']')
	}
	return dst
}

// quoting is how a member's text is set off inside an array or a record.
type quoting struct {
	// needed is nil if every member is quoted.
	needed func(text []byte) bool
	quote  byte
	// doubles escapes a quote or a backslash with another, instead of with a backslash.
	doubles bool
}

var (
	inArray = quoting{quote: '"', needed: func(text []byte) bool {
		return emptyOrHas(text, `{}",\`+spaces) || spellsNull(text)
	}}
	inRecord = quoting{quote: '"', doubles: true, needed: func(text []byte) bool { return emptyOrHas(text, `()",\`+spaces) }}
	// A Tuple's text is read in ClickHouse's notation too, so it quotes what would have a meaning there.
	inTuple = quoting{quote: '"', doubles: true, needed: func(text []byte) bool {
		return inRecord.needed(text) || text[0] == '\'' || spellsNull(text)
	}}
	inClickHouse = quoting{quote: '\''}
)

func spellsNull(text []byte) bool {
	return len(text) == len("null") && strings.EqualFold(string(text), "null")
}

func emptyOrHas(text []byte, special string) bool {
	return len(text) == 0 || bytes.ContainsAny(text, special)
}

// memberEncoder returns the encoder of a value of type t inside another.
func (q quoting) memberEncoder(t *Type, opts TextOptions) CellEncoder {
	encode := TextEncoder(t, opts).OfCells(t)
	if t.IsNumber() || t.Kind == Bool || opts.ClickHouse && t.IsContainer() {
		return encode
	}
	if opts.ClickHouse {
		q = inClickHouse
	}
	var text []byte
	return func(dst []byte, cell string) []byte {
		if text = encode(text[:0], cell); q.needed != nil && !q.needed(text) {
			return append(dst, text...)
		}
		dst = append(dst, q.quote)
		for _, b := range text {
			switch {
			case b < ' ' && opts.ClickHouse:
				if at := strings.IndexByte(controlCharacters, b); at >= 0 {
					dst, b = append(dst, '\\'), controlLetters[at]
				}
			case b != q.quote && b != '\\':
			case q.doubles:
				dst = append(dst, b)
			default:
				dst = append(dst, '\\')
			}
			dst = append(dst, b)
		}
		return append(dst, q.quote)
	}
}

func arrayEncoder(t *Type, opts TextOptions) Encoder {
	var element CellEncoder
	if t.Elem.Kind == Array {
		element = arrayEncoder(t.Elem, opts).OfCells(t.Elem)
	} else {
		element = inArray.memberEncoder(t.Elem, opts)
	}
	return func(dst []byte, v *Vector, row int) []byte {
		array := v.Str(row)
		switch shape := ShapeOf(array); {
		case t.Flavor != 0:
			for cells := ArrayCells(array); cells != ""; {
				if dst = element(dst, cells.Next()); cells != "" {
					dst = append(dst, ' ')
				}
			}
			return dst
		case opts.ClickHouse:
			return nesting{'[', ']', "NULL"}.append(dst, array, element)
		case slices.ContainsFunc(shape.Bounds[:shape.Dims], func(b Bound) bool { return b.Lower != 1 }):
			dst = append(shape.AppendBounds(dst), '=')
		}
		return nesting{'{', '}', "NULL"}.append(dst, array, element)
	}
}

func recordEncoder(t *Type, opts TextOptions) Encoder {
	fields, quotes := make([]CellEncoder, len(t.Fields)), inRecord
	if t.Declared {
		quotes = inTuple
	}
	for i, field := range t.Fields {
		fields[i] = quotes.memberEncoder(field.Type, opts)
	}
	return func(dst []byte, v *Vector, row int) []byte {
		cells := Cells(v.Str(row))
		dst = append(dst, '(')
		for i, encode := range fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			if cell := cells.Next(); cell != NullCell {
				dst = encode(dst, cell)
			} else if opts.ClickHouse {
				dst = append(dst, "NULL"...)
			}
		}
		return append(dst, ')')
	}
}

func parseRecord(string) (string, error) {
	return "", sqlerr.Unsupported("input of anonymous composite types")
}

// arrayReader gathers the forms of one array's elements, and makes the array of them.
type arrayReader struct {
	t       *Type
	element Decoder

	shape  ArrayShape
	fields []string
	nulls  []bool

	values Vector
	array  []byte
}

func (r *arrayReader) reset() { r.shape, r.fields, r.nulls = ArrayShape{}, r.fields[:0], r.nulls[:0] }

func (r *arrayReader) add(field string, null bool) {
	r.fields, r.nulls = append(r.fields, field), append(r.nulls, null)
}

func (r *arrayReader) finish() (string, error) {
	if err := r.shape.Check(); err != nil {
		return "", err
	}
	r.values.MakeZeros(r.t.Elem, 0)
	if _, err := DecodeNullable(r.element, &r.values, r.fields, r.nulls); err != nil {
		return "", err
	}
	r.array = r.array[:0]
	for i := range r.fields {
		r.array = AppendCell(r.array, &r.values, i)
	}
	r.array = AppendShape(r.array, r.shape)
	return string(r.array), nil
}

// parseVector reads an int2vector or an oidvector.
func (r *arrayReader) parseVector(s string) (string, error) {
	r.reset()
	for field := range strings.FieldsSeq(s) {
		r.add(field, false)
	}
	r.shape = r.t.listShape(len(r.fields))
	return r.finish()
}

// arrayScanner reads the text of an array.
type arrayScanner struct {
	arrayReader
	text string
	rest cursor
}

func arrayDecoder(t *Type, opts TextOptions) Decoder {
	bracketed := newContainerScanner(t, opts)
	s := &arrayScanner{arrayReader: arrayReader{t: t, element: bracketed.decoders[0]}}
	if t.Flavor != 0 {
		return stringsDecoder(s.parseVector)
	}
	takesBrackets := opts.ClickHouse || t.Declared
	return stringsDecoder(func(text string) (string, error) {
		if t.Elem.Kind == Array || takesBrackets && strings.HasPrefix(text, "[") && !strings.HasSuffix(text, "}") {
			return bracketed.parse(text)
		}
		return s.parse(text)
	})
}

func (s *arrayScanner) malformed(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, Excerpt(s.text)).WithDetail("%s", detail)
}

func (s *arrayScanner) unexpected() error {
	if s.rest == "" {
		return s.malformed("Unexpected end of input.")
	}
	next, _ := utf8.DecodeRuneInString(string(s.rest))
	return s.malformed(`Unexpected "` + string(next) + `" character.`)
}

// accept passes over spaces, and then over the next byte if it is b.
func (s *arrayScanner) accept(b byte) bool {
	if s.rest.peek() <= ' ' {
		s.rest.skip(spaces)
	}
	return s.rest.accept(b)
}

func (s *arrayScanner) parse(text string) (string, error) {
	s.reset()
	s.text, s.rest = text, cursor(text)
	declared, err := s.scanBounds()
	if err != nil {
		return "", err
	}
	if !s.accept('{') {
		return "", s.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := s.scanLevel(0); err != nil {
		return "", err
	}
	if trimSpaces(string(s.rest)) != "" {
		return "", s.malformed("Junk after closing right brace.")
	}
	if declared.Dims > 0 {
		for i, bound := range declared.Bounds {
			s.shape.Bounds[i].Lower = bound.Lower
		}
		if s.shape != declared {
			return "", s.malformed("Specified array dimensions do not match array contents.")
		}
	}
	return s.finish()
}

func (s *arrayScanner) scanBounds() (shape ArrayShape, err error) {
	number := func() (int, error) {
		n, err := strconv.ParseInt(s.rest.while(func(b byte) bool { return isDigit(b) || b == '-' || b == '+' }), 10, 32)
		return int(n), err
	}
	for ; s.accept('['); shape.Dims++ {
		if shape.Dims == MaxDimensions {
			return shape, ErrTooManyDimensions()
		}
		lower := 1
		upper, err := number()
		if err == nil && s.rest.accept(':') {
			lower = upper
			upper, err = number()
		}
		if err != nil || !s.rest.accept(']') {
			return shape, s.malformed(`"[" must introduce explicitly-specified array dimensions.`)
		}
		if upper < lower {
			return shape, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		shape.Bounds[shape.Dims] = Bound{lower, upper - lower + 1}
	}
	if shape.Dims > 0 && !s.accept('=') {
		return shape, s.malformed(`Missing "=" after array dimensions.`)
	}
	return shape, nil
}

// scanLevel reads what follows an opening brace that lies inside depth others.
func (s *arrayScanner) scanLevel(depth int) error {
	if depth == MaxDimensions {
		return ErrTooManyDimensions()
	}
	count, even := 0, true
	for more := !s.accept('}'); more; count++ {
		var err error
		if s.accept('{') {
			err = s.scanLevel(depth + 1)
		} else if even = s.shape.Dims == 0 || s.shape.Dims == depth+1; even {
			s.shape.Dims, err = depth+1, s.scanElement()
		} else {
			break
		}
		if err != nil {
			return err
		}
		if more = s.accept(','); !more && !s.accept('}') {
			return s.unexpected()
		}
	}
	if count == 0 && depth == 0 {
		return nil
	}
	bound := &s.shape.Bounds[depth]
	if !even || depth >= s.shape.Dims || bound.Lower == 1 && bound.Len != count {
		return s.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
	}
	*bound = Bound{1, count}
	return nil
}

func (s *arrayScanner) scanElement() error {
	quoted := s.rest.accept('"')
	var unescaped []byte
	var last string
	for {
		last = s.rest.while(func(b byte) bool { return b != '"' && b != '\\' && (quoted || b != ',' && b != '{' && b != '}') })
		if len(s.rest) < 2 || !s.rest.accept('\\') {
			break
		}
		unescaped = append(append(unescaped, last...), s.rest.take(1)...)
	}
	if !quoted {
		last = strings.TrimRight(last, spaces)
	}
	switch {
	case quoted && !s.rest.accept('"'), !quoted && last == "" && unescaped == nil:
		return s.unexpected()
	case unescaped != nil:
		s.add(string(unescaped)+last, false)
	default:
		s.add(last, !quoted && strings.EqualFold(last, "null"))
	}
	return nil
}
