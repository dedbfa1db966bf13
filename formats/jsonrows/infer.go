package jsonrows

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

const (
	inferDates  = "input_format_try_infer_dates"
	inferTimes  = "input_format_try_infer_datetimes"
	inferTuples = "input_format_json_try_infer_named_tuples_from_objects"
	sampleRows  = "input_format_max_rows_to_read_for_schema_inference"

	// The sample is as large as ClickHouse's.
	defaultSampleRows, sampleBytes = 25000, 32 << 20
	// maxColumns is the most that a table has.
	maxColumns = 1600
	// An object with more than maxTupleFields keys is a map, and a value deeper than maxInferredDepth is text.
	maxTupleFields, maxInferredDepth = 256, 16
)

// seen is a set of the sorts of values.
type seen uint16

const (
	null seen = 1 << iota
	boolean
	negative
	inexact  // a number that a float may not hold
	unsigned // an integer that takes UInt64
	huge     // an integer of more than 64 bits
	integer
	float
	date
	clock
	fraction // of a second
	distant  // a date that Date and DateTime may not hold
	remote   // a date that nanoseconds do not reach
	text
	array
	record

	numbers = negative | inexact | unsigned | huge | integer | float
	moments = date | clock | fraction | distant | remote
)

// shape sums up the values in one place of the rows.
type shape struct {
	seen     seen
	elements *shape
	names    []string
	members  map[string]*shape
	// crowded says that there were more keys than are kept.
	crowded bool
}

// sampler works out shapes.
type sampler struct {
	scanner
	dates, times, tuples bool
	// extends lets the sample grow while some place has had no value.
	extends   bool
	parseTime column.Decoder
	scratch   column.Vector
}

func newSampler(settings formats.Settings) (s *sampler, rows int, err error) {
	s = &sampler{dates: true, times: true, tuples: true, parseTime: column.TextDecoder(column.TypeTimestampTZ, settings.Text)}
	value, given := settings.Value(sampleRows)
	if s.extends = !settings.NamesOnly && !given; !given {
		rows = defaultSampleRows
	} else if rows, err = strconv.Atoi(value); err != nil || rows < 1 {
		return nil, 0, formats.ErrSetting(sampleRows, value, "a positive integer")
	}
	return s, rows, settings.Switches(map[string]*bool{inferDates: &s.dates, inferTimes: &s.times, inferTuples: &s.tuples})
}

func infer(ctx context.Context, in formats.Input, settings formats.Settings) ([]column.Field, error) {
	s, rows, err := newSampler(settings)
	if err != nil {
		return nil, err
	}
	src, err := formats.OpenText(ctx, in, settings)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	var row shape
	// A user who asks for more rows gets them, whatever their size.
	unbounded := rows > defaultSampleRows
	for c, bytes := (cutter{src: src, maxObjects: maxPieceValues}), 0; rows > 0 && (bytes < sampleBytes || unbounded); {
		piece, err := c.next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		piece.scan(&s.scanner, func() {
			s.object(&row, 0, maxColumns)
			if rows--; rows == 0 && s.extends && row.hasBlank() {
				rows = defaultSampleRows
			} else if rows == 0 {
				s.at = len(s.text)
			}
		})
		if bytes += len(piece.text); s.err != nil {
			return nil, locate(s.err, piece.lineAt(s.errAt), "")
		}
	}
	switch {
	case row.crowded:
		return nil, sqlerr.New(sqlerr.TooManyColumns, "the rows have more than %d keys", maxColumns).WithHint("Give the structure.")
	case len(row.names) == 0:
		return nil, sqlerr.New(sqlerr.BadCopyFileFormat, "cannot tell the columns of a file with no keys").WithHint("Give the structure.")
	}
	return row.fields(), nil
}

func (s *sampler) object(into *shape, depth, maxKeys int) {
	for more := s.enter('}'); more; more = s.more('}') {
		name := s.key()
		member := into.members[name]
		if member == nil {
			if member = new(shape); len(into.names) == maxKeys {
				into.crowded = true
			} else {
				if name = strings.Clone(name); into.members == nil {
					into.members = map[string]*shape{}
				}
				into.names, into.members[name] = append(into.names, name), member
			}
		}
		s.value(member, depth+1)
	}
}

func (s *sampler) value(into *shape, depth int) {
	switch c := s.peek(); {
	case c == '"':
		inner, _ := s.quoted()
		into.seen |= s.sortOfString(inner)
	case c != '{' && c != '[':
		into.seen |= sortOfBare(s.bare())
	case depth > maxInferredDepth || c == '{' && !s.tuples:
		into.seen |= text
		s.skip(depth)
	case c == '{':
		into.seen |= record
		s.object(into, depth, maxTupleFields)
	default:
		into.seen, into.elements = into.seen|array, cmp.Or(into.elements, new(shape))
		for more := s.enter(']'); more; more = s.more(']') {
			s.value(into.elements, depth+1)
		}
	}
}

func sortOfBare(word string) seen {
	switch {
	case word == "null":
		return null
	case word == "true" || word == "false":
		return boolean
	case strings.Contains(word, ".") && formats.ExceedsFloat(word):
		return float | inexact
	case strings.ContainsAny(word, ".eENI"):
		return float
	}
	digits, minus := strings.CutPrefix(word, "-")
	sort := integer
	if minus {
		sort |= negative
	}
	switch size, err := strconv.ParseUint(digits, 10, 64); {
	case err != nil || minus && size > 1<<63:
		return sort | inexact | huge
	case !minus && size >= 1<<63:
		return sort | inexact | unsigned
	case size > 1<<53:
		return sort | inexact
	}
	return sort
}

const datePattern, clockPattern = "0000-00-00", "0000-00-00 00:00:00"

// matches reports whether s starts as a pattern does, in which 0 is any digit and a space may be T.
func matches(s, pattern string) bool {
	for i := range len(pattern) {
		if want := pattern[i]; i == len(s) || s[i] != want && !(want == '0' && s[i]-'0' <= 9) && !(want == ' ' && s[i] == 'T') {
			return false
		}
	}
	return true
}

func (s *sampler) sortOfString(value string) (sort seen) {
	switch {
	case s.dates && len(value) == len(datePattern) && matches(value, datePattern):
		sort = date
	case s.times && matches(value, clockPattern) && strings.Trim(value[len(clockPattern):], "0123456789.:+-Z") == "":
		if sort = clock; strings.Contains(value, ".") {
			sort |= fraction
		}
	default:
		return text
	}
	s.scratch.MakeZeros(column.TypeTimestampTZ, 0)
	switch _, err := s.parseTime(&s.scratch, []string{value}); {
	case err != nil:
		return text
	case value < "1678" || value >= "2262":
		return sort | distant | remote
	case value < "1970" || value < "1970-01-02" && sort != date || value >= "2106":
		return sort | distant
	}
	return sort
}

// hasBlank reports whether some place within has had nothing but nulls and empty arrays.
func (s *shape) hasBlank() bool {
	isBlank := func(inner *shape) bool { return inner.seen&^null == 0 || inner.hasBlank() }
	return s.elements != nil && isBlank(s.elements) || slices.ContainsFunc(s.names, func(name string) bool { return isBlank(s.members[name]) })
}

func (s *shape) fields() []column.Field {
	fields := make([]column.Field, len(s.names))
	for i, name := range s.names {
		fields[i] = column.Field{Name: name, Type: s.members[name].columnType()}
	}
	return fields
}

// columnType returns a type that holds all that was seen. A sample cannot rule NULL out, so
// scalars allow it. ClickHouse's containers never do, so ours do only if one was seen.
func (s *shape) columnType() *column.Type {
	var t *column.Type
	switch sorts := s.seen &^ null; {
	case sorts == array:
		t = column.ListOf(s.elements.columnType())
	case sorts == record && s.crowded:
		t = column.MapOf(column.TypeString, column.TypeString.WithNullable(true))
	case sorts == record && len(s.names) > 0:
		t = column.RecordOf(s.fields())
	default:
		return sorts.scalarType().WithNullable(true)
	}
	t.Declared, t.Nullable = true, s.seen&null != 0
	return t
}

func (s seen) scalarType() *column.Type {
	has := func(sorts seen) bool { return s&sorts == sorts }
	isNumber, isMoment := s != 0 && s&^(numbers|boolean) == 0, s != 0 && s&^moments == 0
	switch {
	case s == boolean:
		return column.TypeBool
	case isNumber && (has(huge) || has(float|inexact)):
		return column.TypeNumeric
	case isNumber && has(float):
		return column.TypeFloat64
	case isNumber && has(unsigned|negative):
		return column.TypeInt128
	case isNumber && has(unsigned):
		return column.TypeUInt64
	case isNumber:
		return column.TypeInt64
	case !isMoment:
		return column.TypeString
	case s == date:
		return column.TypeDate16
	case !has(clock):
		return column.TypeDate
	case has(remote):
		return &column.Type{Kind: column.Instant, Scale: 6}
	case has(fraction) || has(distant):
		return &column.Type{Kind: column.Instant, Scale: 9}
	}
	return column.TypeDateTime
}
