package column

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// mapEncoder writes {'k':v} for ClickHouse, and otherwise a JSON object in the map's own order.
func mapEncoder(t *Type, opts TextOptions) Encoder {
	keyType, valueType := t.Fields[0].Type, t.Fields[1].Type
	key, value := inClickHouse.memberEncoder(keyType, opts), inClickHouse.memberEncoder(valueType, opts)
	comma, colon, null := ",", ":", "NULL"
	if !opts.ClickHouse {
		var text []byte
		plain := TextEncoder(keyType, opts).OfCells(keyType)
		key = func(dst []byte, cell string) []byte {
			text = plain(text[:0], cell)
			return AppendJSONString(dst, text)
		}
		value, comma, colon, null = JSONEncoder(valueType, opts).OfCells(valueType), ", ", ": ", "null"
	}
	member := func(dst []byte, encode CellEncoder, cell string) []byte {
		if cell == NullCell {
			return append(dst, null...)
		}
		return encode(dst, cell)
	}
	return func(dst []byte, v *Vector, row int) []byte {
		dst = append(dst, '{')
		for cells := Cells(v.Str(row)); cells != ""; {
			dst = append(member(dst, key, cells.Next()), colon...)
			if dst = member(dst, value, cells.Next()); cells != "" {
				dst = append(dst, comma...)
			}
		}
		return append(dst, '}')
	}
}

// containerScanner reads a container in ClickHouse's notation or JSON's, and
// what PostgreSQL's notation makes of tuples and arrays of arrays.
type containerScanner struct {
	t        *Type
	members  []*Type
	decoders []Decoder

	rest  cursor
	field [1]string
	value Vector
	cells []byte
}

func newContainerScanner(t *Type, opts TextOptions) *containerScanner {
	s := &containerScanner{t: t, members: t.Members()}
	for _, member := range s.members {
		s.decoders = append(s.decoders, TextDecoder(member, opts))
	}
	return s
}

func (s *containerScanner) accept(b byte) bool {
	s.rest.skip(spaces)
	return s.rest.accept(b)
}

// errMalformed stands for the error that parse words.
var errMalformed = errors.New("column: malformed container")

func (s *containerScanner) parse(text string) (string, error) {
	s.rest, s.cells = cursor(text), s.cells[:0]
	err := s.scan()
	if err == errMalformed || err == nil && trimSpaces(string(s.rest)) != "" {
		err = sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed %s literal: "%s"`, strings.ToLower(kinds[s.t.Kind].name), Excerpt(text))
	}
	if err != nil {
		return "", err
	}
	return string(s.cells), nil
}

func (s *containerScanner) scan() error {
	s.rest.skip(spaces)
	open := strings.IndexByte("([{", s.rest.peek())
	if open < 0 || s.t.Kind == Map && s.rest.peek() != '{' || s.t.Kind == Array && s.rest.peek() == '(' {
		return errMalformed
	}
	s.rest.take(1)
	end := ")]}"[open]
	if s.t.Kind == Record {
		return s.scanFields(end)
	}
	count := 0
	for more := !s.accept(end); more; count++ {
		err := s.scanMember(0, end)
		if err == nil && s.t.Kind == Map {
			if err = errMalformed; s.accept(':') {
				err = s.scanMember(1, end)
			}
		}
		if err != nil {
			return err
		}
		if more = s.accept(','); !more && !s.accept(end) {
			return errMalformed
		}
	}
	if s.t.Kind == Array {
		s.cells = EndList(s.cells, count)
	}
	return nil
}

// scanFields reads a tuple. As a JSON object, it must name its fields in order.
func (s *containerScanner) scanFields(end byte) error {
	for i, field := range s.t.Fields {
		if i > 0 && !s.accept(',') {
			return errMalformed
		}
		if end == '}' {
			s.rest.skip(spaces)
			if name, err := s.scanQuoted(); err != nil || name != field.Name || !s.accept(':') {
				return errMalformed
			}
		}
		if err := s.scanMember(i, end); err != nil {
			return err
		}
	}
	if !s.accept(end) {
		return errMalformed
	}
	return nil
}

func (s *containerScanner) scanMember(i int, end byte) (err error) {
	s.rest.skip(spaces)
	switch first := s.rest.peek(); {
	case first == '\'' || first == '"':
		s.field[0], err = s.scanQuoted()
	case s.members[i].Class() == Strings && !s.members[i].IsText() && strings.IndexByte("([{", first) >= 0:
		s.field[0], err = s.scanBracketed(s.members[i].Kind == Array && first == '{')
	default:
		isKey := s.t.Kind == Map && i == 0
		s.field[0] = trimSpaces(s.rest.while(func(b byte) bool { return b != ',' && b != end && (b != ':' || !isKey) }))
		if s.field[0] == "" && s.t.Kind != Record {
			return errMalformed
		}
		if s.field[0] == "" || strings.EqualFold(s.field[0], "null") {
			s.cells = append(s.cells, NullCell...)
			return nil
		}
	}
	if err != nil {
		return err
	}
	s.value.MakeZeros(s.members[i], 0)
	if _, err := s.decoders[i](&s.value, s.field[:]); err != nil {
		return err
	}
	s.cells = AppendCell(s.cells, &s.value, 0)
	return nil
}

// scanBracketed returns the text up to the bracket that closes the next one. braces
// is for PostgreSQL's arrays, in which apostrophes and other brackets mean nothing.
func (s *containerScanner) scanBracketed(braces bool) (string, error) {
	all := s.rest
	for depth := 0; s.rest != ""; {
		switch b := s.rest.peek(); {
		case b == '"' || b == '\'' && !braces:
			if _, err := s.scanQuoted(); err != nil {
				return "", err
			}
			continue
		case b == '{' || !braces && (b == '[' || b == '('):
			depth++
		case b == '}' || !braces && (b == ']' || b == ')'):
			depth--
		}
		if s.rest.take(1); depth == 0 {
			return string(all[:len(all)-len(s.rest)]), nil
		}
	}
	return "", errMalformed
}

// The characters that ClickHouse writes as a backslash and a letter, and those letters.
const (
	controlCharacters = "\b\f\n\r\t\x00"
	controlLetters    = "bfnrt0"
)

func (s *containerScanner) scanQuoted() (string, error) {
	all, quote := s.rest, s.rest.peek()
	if !s.rest.accept('\'') && !s.rest.accept('"') {
		return "", errMalformed
	}
	var text []byte
	for unicode := false; ; {
		piece := s.rest.while(func(b byte) bool { return b != quote && b != '\\' })
		switch {
		case len(s.rest) >= 2 && s.rest[0] == '\\':
			escaped := s.rest.take(2)[1]
			if at := strings.IndexByte(controlLetters, escaped); at >= 0 {
				escaped = controlCharacters[at]
			}
			text, unicode = append(append(text, piece...), escaped), unicode || escaped == 'u' && quote == '"'
		case !s.rest.accept(quote):
			return "", errMalformed
		case s.rest.accept(quote):
			text = append(append(text, piece...), quote)
		case unicode:
			var decoded string
			if json.Unmarshal([]byte(all[:len(all)-len(s.rest)]), &decoded) != nil {
				return "", errMalformed
			}
			return decoded, nil
		case text == nil:
			return piece, nil
		default:
			return string(slices.Concat(text, []byte(piece))), nil
		}
	}
}
