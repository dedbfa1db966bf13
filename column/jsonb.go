package column

import (
	"cmp"
	"iter"
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// JSONBinary is a value of kind JSONB. Its first byte is its JSONKind, and then:
//
//	null     nothing
//	string   its bytes | 0x00
//	number   its NumericKey | the zeros that pad it, as an integer's cell
//	boolean  0 or 1
//	array    the count, as an integer's cell | elements
//	object   the count | (key | value)..., each key a string, the shortest first
//
// So values without padding order as PostgreSQL's do, and every member is a
// JSONBinary too, which can be taken without copying. The empty string is null.
type JSONBinary string

// MaxJSONDepth is how deep a JSONB may nest. It bounds recursion, and how many
// times a byte is moved while the objects around it are sorted.
const MaxJSONDepth = 1000

// The JSONB values that hold nothing.
const (
	JSONBNull  = JSONBinary(rune(JSONNull))
	JSONBFalse = JSONBinary(rune(JSONBool)) + "\x00"
	JSONBTrue  = JSONBinary(rune(JSONBool)) + "\x01"
)

// ErrJSONTooDeep returns the error for a value that nests past MaxJSONDepth.
func ErrJSONTooDeep() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxJSONDepth)
}

// Kind tells what the value is.
func (d JSONBinary) Kind() JSONKind {
	if d == "" {
		return JSONNull
	}
	return JSONKind(d[0])
}

// Trimmed returns d in a form that can be a member of another value.
func (d JSONBinary) Trimmed() JSONBinary { return cmp.Or(d, JSONBNull) }

// head returns the size of the scalar or of the kind and count that d starts
// with, and how many keys and values belong to it.
func (d JSONBinary) head() (size, members int) {
	switch kind := JSONKind(d[0]); kind {
	case JSONNull:
		return 1, 0
	case JSONString:
		return 1 + strings.IndexByte(string(d), 0), 0
	case JSONNumber:
		size = 1 + len(NumericKey(string(d[1:])))
		return size + cellSize(string(d[size:])), 0
	case JSONBool:
		return 2, 0
	default:
		size = 1 + cellSize(string(d[1:]))
		return size, int(intOfCell(string(d[1:size]))) << (kind - JSONArray)
	}
}

// next takes a whole value off a run of them.
func (d *JSONBinary) next() JSONBinary {
	end := 0
	for pending := 1; pending > 0; pending-- {
		size, members := (*d)[end:].head()
		end, pending = end+size, pending+members
	}
	value := (*d)[:end]
	*d = (*d)[end:]
	return value
}

// body returns the run of an array's elements, or of an object's keys and values.
func (d JSONBinary) body() JSONBinary {
	if d.Kind().IsScalar() {
		return ""
	}
	return d[1+cellSize(string(d[1:])):]
}

// Len returns the number of members.
func (d JSONBinary) Len() int {
	if d.Kind().IsScalar() {
		return 0
	}
	return int(intOfCell(string(d[1 : len(d)-len(d.body())])))
}

// Members yields an object's keys and values, or an array's elements with empty keys.
func (d JSONBinary) Members() iter.Seq2[JSONBinary, JSONBinary] {
	return func(yield func(key, value JSONBinary) bool) {
		for rest := d.body(); rest != ""; {
			var key JSONBinary
			if d.Kind() == JSONObject {
				key = rest.next()
			}
			if !yield(key, rest.next()) {
				return
			}
		}
	}
}

// Field returns the value under a key of an object. It stops at the first longer key.
func (d JSONBinary) Field(name string) (JSONBinary, bool) {
	if d.Kind() != JSONObject {
		return "", false
	}
	for rest := d.body(); rest != ""; rest.next() {
		end := strings.IndexByte(string(rest), 0)
		key := string(rest[1:end])
		if rest = rest[end+1:]; key == name {
			return rest.next(), true
		}
		if len(key) > len(name) {
			break
		}
	}
	return "", false
}

// Element returns an element of an array, counting from 0 or back from -1.
func (d JSONBinary) Element(i int) (JSONBinary, bool) {
	if i < 0 {
		i += d.Len()
	}
	if d.Kind() != JSONArray || i < 0 || i >= d.Len() {
		return "", false
	}
	rest := d.body()
	for range i {
		rest.next()
	}
	return rest.next(), true
}

// Str returns the characters of a string.
func (d JSONBinary) Str() string { return string(d[1 : len(d)-1]) }

// Unquote is Str, as JSONText has it.
func (d JSONBinary) Unquote() (string, error) { return d.Str(), nil }

// Numeric returns a number as a value of kind Numeric.
func (d JSONBinary) Numeric() string {
	key := NumericKey(string(d[1:]))
	if padding := intOfCell(string(d[1+len(key):])); padding > 0 {
		return string(appendPadding([]byte(key), int(padding)))
	}
	return key
}

// AppendJSONBNumber appends a finite Numeric as a JSONBinary.
func AppendJSONBNumber(dst []byte, numeric string) []byte {
	key := NumericKey(numeric)
	return AppendIntCell(append(append(dst, byte(JSONNumber)), key...), int64(paddingOf(numeric[min(len(key), len(numeric)):])))
}

// AppendJSONBString appends text with no NUL as a JSONBinary.
func AppendJSONBString(dst []byte, s string) []byte {
	return append(append(append(dst, byte(JSONString)), s...), 0)
}

// AppendJSONBHead starts an array or an object, whose members must follow in order.
func AppendJSONBHead(dst []byte, kind JSONKind, count int) []byte {
	return AppendIntCell(append(dst, byte(kind)), int64(count))
}

// CompareJSONKeys orders keys as an object stores them.
func CompareJSONKeys(a, b JSONBinary) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

// Depth returns how deep arrays and objects nest.
func (d JSONBinary) Depth() (deepest int) {
	var pending []int // the members left at each level
	for d != "" {
		size, members := d.head()
		if !d.Kind().IsScalar() {
			pending = append(pending, members+1)
		}
		d, deepest = d[size:], max(deepest, len(pending))
		for last := len(pending) - 1; last >= 0; last-- {
			if pending[last]--; pending[last] > 0 {
				break
			}
			pending = pending[:last]
		}
	}
	return deepest
}

// Canonical drops the zeros that pad numbers, so that equal values give equal strings.
func (d JSONBinary) Canonical() JSONBinary {
	var out []byte
	copied := 0
	for at := 0; at < len(d); {
		size, _ := d[at:].head()
		if JSONKind(d[at]) == JSONNumber {
			if padding := at + 1 + len(NumericKey(string(d[at+1:]))); d[padding] != cellZero {
				out, copied = append(append(out, d[copied:padding]...), cellZero), at+size
			}
		}
		at += size
	}
	if out == nil {
		return d
	}
	return JSONBinary(append(out, d[copied:]...))
}

// SortKey is Canonical for a whole value. PostgreSQL puts an empty array before
// even null there, so its key is the empty string.
func (d JSONBinary) SortKey() string {
	if d.Kind() == JSONArray && d.body() == "" {
		return ""
	}
	return string(d.Canonical())
}

// AppendText appends the value as JSON on one line.
func (d JSONBinary) AppendText(dst []byte) []byte {
	d = d.Trimmed()
	return d.appendNext(dst, -1)
}

// AppendPretty appends the value as JSON with a line for each member.
func (d JSONBinary) AppendPretty(dst []byte) []byte {
	d = d.Trimmed()
	return d.appendNext(dst, 0)
}

// appendNext prints the first of a run of values and takes it off. A negative indent keeps to one line.
func (d *JSONBinary) appendNext(dst []byte, indent int) []byte {
	size, members := d.head()
	value := (*d)[:size]
	*d = (*d)[size:]
	switch value.Kind() {
	case JSONNull:
		return append(dst, "null"...)
	case JSONString:
		return AppendJSONString(dst, value.Str())
	case JSONNumber:
		return decodeNumber(value.Numeric()).appendText(dst)
	case JSONBool:
		return strconv.AppendBool(dst, value == JSONBTrue)
	}
	brackets, inner := "[]", indent
	if value.Kind() == JSONObject {
		brackets, members = "{}", members/2
	}
	if indent >= 0 {
		inner++
	}
	dst = append(dst, brackets[0])
	for i := range members {
		if i > 0 {
			if dst = append(dst, ','); indent < 0 {
				dst = append(dst, ' ')
			}
		}
		if dst = appendIndent(dst, inner); value.Kind() == JSONObject {
			dst = append(d.appendNext(dst, inner), ": "...)
		}
		dst = d.appendNext(dst, inner)
	}
	return append(appendIndent(dst, indent), brackets[1])
}

func appendIndent(dst []byte, indent int) []byte {
	if indent >= 0 {
		dst = append(dst, '\n')
	}
	for range indent {
		dst = append(dst, "    "...)
	}
	return dst
}

func encodeJSONB(dst []byte, v *Vector, row int) []byte {
	return JSONBinary(v.Str(row)).AppendText(dst)
}
