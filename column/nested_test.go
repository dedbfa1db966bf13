package column_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/sqlerr"
)

// compareMembers is PostgreSQL's order, in which NULL is last and equals itself.
func compareMembers(v *column.Vector, i, j int) int {
	switch {
	case v.IsNull(i) && v.IsNull(j):
		return 0
	case v.IsNull(i):
		return 1
	case v.IsNull(j):
		return -1
	}
	return column.CompareRows(v, i, v, j)
}

// randomMembers has no -0, whose cell differs from that of 0 until it is made canonical.
func randomMembers(r *rand.Rand, t *column.Type, rows int) *column.Vector {
	v := columntest.Vector(r, t, rows)
	for i, x := range v.Floats {
		v.Floats[i] = column.FloatOfKey(column.FloatKey(x))
	}
	return v
}

func TestArraysOrderAsTheirElements(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 500 {
		elem := columntest.Types[round%len(columntest.Types)]
		var ends []uint32
		var spans [][]int
		total := 0
		for range 20 {
			var span []int
			for range r.IntN(4) {
				span, total = append(span, total), total+1
			}
			spans, ends = append(spans, span), append(ends, uint32(total))
		}
		var arrays, again column.Vector
		elements := randomMembers(r, elem, total)
		column.Implode(&arrays, column.ArrayOf(elem), elements, ends)
		if got := column.Explode(&again, nil, &arrays); !slices.Equal(got, ends) || columntest.Diff(&again, elements) != nil {
			t.Fatalf("round %d: ends %v, want %v; %v", round, got, ends, columntest.Diff(&again, elements))
		}
		for i, a := range arrays.Strings {
			if !column.Valid(arrays.Type, a) {
				t.Fatalf("round %d: %q is not valid", round, a)
			}
			for j, b := range arrays.Strings {
				if want := slices.CompareFunc(spans[i], spans[j], func(x, y int) int { return compareMembers(elements, x, y) }); strings.Compare(a, b) != want {
					t.Fatalf("round %d: %q against %q is not %d", round, a, b, want)
				}
			}
		}
	}
}

func TestRecordsOrderAsTheirFields(t *testing.T) {
	const rows = 20
	r := rand.New(rand.NewPCG(3, 4))
	for round := range 300 {
		var fields []column.Field
		var members, again []*column.Vector
		for range 3 {
			member := randomMembers(r, columntest.Types[r.IntN(len(columntest.Types))], rows)
			fields, members, again = append(fields, column.Field{Type: member.Type}), append(members, member), append(again, new(column.Vector))
		}
		var records column.Vector
		column.ImplodeRecords(&records, column.RecordOf(fields), members, rows)
		column.ExplodeRecords(again, &records)
		for i := range members {
			if err := columntest.Diff(again[i], members[i]); err != nil {
				t.Fatalf("round %d, field %d: %v", round, i, err)
			}
		}
		for i := range rows * rows {
			a, b := i/rows, i%rows
			want := cmp.Or(compareMembers(members[0], a, b), compareMembers(members[1], a, b), compareMembers(members[2], a, b))
			if column.CompareRows(&records, a, &records, b) != want || !column.Valid(records.Type, records.Strings[a]) {
				t.Fatalf("round %d: %q against %q is not %d, or not valid", round, records.Strings[a], records.Strings[b], want)
			}
		}
	}
}

var jsonStrings = []string{"", "a", "b", "aa", "é", "\x01\"\\\n"}

func randomJSON(r *rand.Rand, depth int) any {
	switch r.IntN(4 + 2*min(depth, 1)) {
	case 0:
		return nil
	case 1:
		return jsonStrings[r.IntN(len(jsonStrings))]
	case 2:
		return float64(r.IntN(9)-4) * []float64{1, 0.25, 1000}[r.IntN(3)]
	case 3:
		return r.IntN(2) == 0
	case 4:
		array := []any{}
		for range []int{0, 1, 2, 2, 300 * (1 / depth)}[r.IntN(5)] {
			array = append(array, randomJSON(r, depth-1))
		}
		return array
	}
	object := map[string]any{}
	for range r.IntN(4) {
		object[jsonStrings[r.IntN(len(jsonStrings))]] = randomJSON(r, depth-1)
	}
	return object
}

// outline returns a value's rank among the kinds, its size, and its keys and values in PostgreSQL's order.
func outline(value any) (rank int, size float64, members []any) {
	switch value := value.(type) {
	case string:
		return 1, 0, nil
	case float64:
		return 2, value, nil
	case bool:
		return map[bool]int{false: 3, true: 4}[value], 0, nil
	case []any:
		return 5, float64(len(value)), value
	case map[string]any:
		for _, key := range slices.SortedFunc(maps.Keys(value), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }) {
			members = append(members, key, value[key])
		}
		return 6, float64(len(value)), members
	}
	return 0, 0, nil
}

func compareJSON(a, b any) int {
	rankA, sizeA, membersA := outline(a)
	rankB, sizeB, membersB := outline(b)
	textA, _ := a.(string)
	textB, _ := b.(string)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(sizeA, sizeB), strings.Compare(textA, textB), slices.CompareFunc(membersA, membersB, compareJSON))
}

func TestJSONBOrdersAndReadsAsItsValues(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var before any
	beforeStored := string(column.JSONBNull)
	for range 5000 {
		value := randomJSON(r, 3)
		text, _ := json.MarshalIndent(value, "", " ")
		stored, err := column.ParseJSONB(string(text))
		if err != nil || !column.Valid(column.TypeJSONB, stored) || strings.Compare(beforeStored, stored) != compareJSON(before, value) {
			t.Fatalf("%s is not valid, or out of order after %v: %v", text, before, err)
		}
		same := func(text []byte, want any) {
			var got any
			if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("in %v: got %s, want %v", value, text, want)
			}
		}
		same(column.JSONBinary(stored).AppendText(nil), value)
		same(column.JSONBinary(stored).AppendPretty(nil), value)
		object, _ := value.(map[string]any)
		for _, key := range jsonStrings {
			binary, _ := column.JSONBinary(stored).Field(key)
			written, _ := column.JSONText(text).Field(key)
			same(binary.AppendText(nil), object[key])
			same(written.AppendText(nil), object[key])
		}
		before, beforeStored = value, stored
	}
}

func TestJSONDepthIsLimited(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	deepest, err := column.ParseJSONB("[[]," + nested(column.MaxJSONDepth-1) + ",1]")
	if depth := column.JSONBinary(deepest).Depth(); err != nil || depth != column.MaxJSONDepth || !column.Valid(column.TypeJSONB, deepest) {
		t.Errorf("depth %d, error %v", depth, err)
	}
	for typ, depth := range map[*column.Type]int{column.TypeJSONB: column.MaxJSONDepth + 1, column.TypeJSON: 1_000_000} {
		if _, err := column.ParseConst(typ, nested(depth), column.TextOptions{}); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
			t.Errorf("%s: got %v", typ, err)
		}
	}
}

func pointer[T any](x T) *T { return &x }

// samples pair the text of a value with what pgx holds it as.
var samples = []struct {
	t     *column.Type
	text  string
	value any
}{
	{column.ArrayOf(column.TypeInt32), "{1,NULL,-70000}", []*int32{pointer[int32](1), nil, pointer[int32](-70000)}},
	{column.ArrayOf(column.TypeInt64), "{}", pgtype.Array[int64]{Valid: true, Dims: []pgtype.ArrayDimension{}}},
	{column.ArrayOf(column.TypeString), `{{a,""},{"b c","NULL"}}`, [][]string{{"a", ""}, {"b c", "NULL"}}},
	{column.ArrayOf(column.TypeFloat64), "[0:1]={1.5,-2}", pgtype.Array[float64]{Elements: []float64{1.5, -2}, Dims: []pgtype.ArrayDimension{{Length: 2}}, Valid: true}},
	{column.ArrayOf(column.TypeNumeric), "{-1.50}", []pgtype.Numeric{{Int: big.NewInt(-150), Exp: -2, Valid: true}}},
	{column.ArrayOf(column.TypeBytea), `{"\\x000102"}`, [][]byte{{0, 1, 2}}},
	{column.ArrayOf(column.TypeDate), "{2024-02-29}", []time.Time{time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)}},
	{column.ArrayOf(column.TypeInterval), `{"1 mon"}`, []pgtype.Interval{{Months: 1, Valid: true}}},
	{column.ArrayOf(column.TypeJSONB), `{"{\"a\": 1}"}`, []string{`{"a": 1}`}},
	{column.ArrayOf(column.TypeOID), "{4294967295}", []uint32{4294967295}},
	{column.TypeJSON, `{"b":1, "a":[]}`, `{"b":1, "a":[]}`},
	{column.TypeJSONB, `{"a": [1.50, null], "b": "\n"}`, `{"a": [1.50, null], "b": "\n"}`},
	{column.TypeTime, "01:00:00.5", pgtype.Time{Microseconds: 3600_500_000, Valid: true}},
	{column.TypeOID, "4000000000", uint32(4000000000)},
	{column.TypeName, "pg_class", "pg_class"},
	{column.TypeQChar, "r", byte('r')},
	{column.TypeInet, "10.1.2.3/8", netip.MustParsePrefix("10.1.2.3/8")},
	{column.TypeInet, "2001:db8::1", netip.MustParsePrefix("2001:db8::1/128")},
}

func decodeOne(t *column.Type, decode column.Decoder, form string) (*column.Vector, error) {
	v := column.NewVector(t, 1)
	_, err := decode(v, []string{form})
	return v, err
}

func textOf(v *column.Vector) string {
	return string(column.TextEncoder(v.Type, column.TextOptions{})(nil, v, 0))
}

func TestBinaryFormsAgreeWithPgx(t *testing.T) {
	for _, c := range samples {
		want, err := pgtype.NewMap().Encode(c.t.PG().OID, pgtype.BinaryFormatCode, c.value, nil)
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		v, err := column.ParseConst(c.t, c.text, column.TextOptions{})
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		if got := column.BinaryEncoder(c.t)(nil, v, 0); !slices.Equal(got, want) {
			t.Errorf("%s is sent as %x, want %x", c.text, got, want)
		}
		if v, err := decodeOne(c.t, column.BinaryDecoder(c.t), string(want)); err != nil || textOf(v) != c.text {
			t.Errorf("%x is not read as %s: %v", want, c.text, err)
		}
	}
}

func TestPgxReadsRecords(t *testing.T) {
	fields := []*column.Vector{column.ConstInt(column.TypeInt32, 7), column.ConstNull(column.TypeDate), column.ConstString(column.TypeString, `a"b`)}
	var record column.Vector
	column.ImplodeRecords(&record, column.RecordOf([]column.Field{{Type: fields[0].Type}, {Type: fields[1].Type}, {Type: fields[2].Type}}), fields, 1)
	got, err := pgtype.RecordCodec{}.DecodeValue(pgtype.NewMap(), pgtype.RecordOID, pgtype.BinaryFormatCode, column.BinaryEncoder(record.Type)(nil, &record, 0))
	if err != nil || !reflect.DeepEqual(got, []any{int32(7), nil, `a"b`}) || textOf(&record) != `(7,,"a""b")` {
		t.Errorf("got %v and %s, error %v", got, textOf(&record), err)
	}
}

func TestEveryTypeIsFoundByItsOID(t *testing.T) {
	for _, pg := range column.PGTypes() {
		if pg.Type == nil || pg.Type.Kind == column.Unknown || pg.Type.Kind == column.String && pg.Type.Flavor == 0 {
			continue
		}
		if pg.Type.PG() != pg || column.PGTypeNamed(pg.Name) != pg {
			t.Errorf("%s comes back as %s", pg.Name, pg.Type.PGName())
		}
		// The zero value lies under NULLs.
		var zero column.Vector
		zero.MakeZeros(pg.Type, 1)
		if column.BinaryEncoder(pg.Type)(nil, &zero, 0); !json.Valid(column.JSONEncoder(pg.Type, column.TextOptions{})(nil, &zero, 0)) {
			t.Errorf("the zero %s is not JSON", pg.Name)
		}
	}
}

// FuzzNestedForms takes input as text, as a binary form and as a stored value.
// Whatever is accepted must be valid and survive both forms.
func FuzzNestedForms(f *testing.F) {
	for i, c := range samples {
		v, _ := column.ParseConst(c.t, c.text, column.TextOptions{})
		f.Add(uint8(i), c.text)
		f.Add(uint8(i), string(column.BinaryEncoder(c.t)(nil, v, 0)))
		if c.t.Class() == column.Strings {
			f.Add(uint8(i), v.Str(0))
		}
	}
	f.Fuzz(func(t *testing.T, pick uint8, input string) {
		typ := samples[int(pick)%len(samples)].t
		isString := typ.Class() == column.Strings
		text, binary := column.TextDecoder(typ, column.TextOptions{}), column.BinaryDecoder(typ)
		if isString && column.Valid(typ, input) {
			v := column.ConstString(typ, input)
			column.BinaryEncoder(typ)(column.JSONEncoder(typ, column.TextOptions{})([]byte(textOf(v)), v, 0), v, 0)
		}
		decoders := []column.Decoder{binary}
		if column.CheckText(input) == nil {
			decoders = append(decoders, text)
		}
		for _, decode := range decoders {
			v, err := decodeOne(typ, decode, input)
			if err != nil {
				continue
			}
			if isString && !column.Valid(typ, v.Str(0)) {
				t.Fatalf("%q is not a valid %s", v.Str(0), typ)
			}
			if again, err := decodeOne(typ, binary, string(column.BinaryEncoder(typ)(nil, v, 0))); err != nil || columntest.Diff(again, v) != nil {
				t.Fatalf("%s does not survive its binary form: %v", textOf(v), err)
			}
			if again, err := decodeOne(typ, text, textOf(v)); err != nil || columntest.Diff(again, v) != nil {
				t.Fatalf("%s does not survive its text: %v", textOf(v), err)
			}
		}
	})
}
