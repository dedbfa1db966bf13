package column_test

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func declared(t *column.Type) *column.Type {
	t.Declared = true
	return t
}

// randomContainer returns a type that nests up to depth containers.
func randomContainer(r *rand.Rand, depth int) *column.Type {
	scalar := func() *column.Type {
		return []*column.Type{column.TypeString, column.TypeString, column.TypeInt64, column.TypeDate, column.TypeBool}[r.IntN(5)]
	}
	member := func() *column.Type {
		if depth > 1 && r.IntN(2) == 0 {
			return randomContainer(r, depth-1)
		}
		return scalar().WithNullable(r.IntN(2) == 0)
	}
	switch r.IntN(3) {
	case 0:
		return declared(column.ListOf(member()))
	case 1:
		return declared(column.TupleOf(member(), member()))
	}
	return column.MapOf(scalar(), member())
}

// randomCell favours the text that each notation must quote.
func randomCell(r *rand.Rand, t *column.Type) []byte {
	switch {
	case t.Nullable && r.IntN(4) == 0:
		return []byte(column.NullCell)
	case t.Kind == column.Bool:
		return column.AppendIntCell(nil, r.Int64N(2))
	case t.Class() == column.Ints:
		return column.AppendIntCell(nil, r.Int64N(2000)-1000)
	case t.IsText():
		pieces := []string{"", "a", "NULL", "'", `"`, `\`, ",", ":", " ", "{", "}", "[", "]", "(", ")", "\n", "\x01", "é", "u", "n"}
		return column.AppendStringCell(nil, pieces[r.IntN(len(pieces))]+pieces[r.IntN(len(pieces))])
	}
	var cells []byte
	count := r.IntN(4)
	if t.Kind == column.Record {
		count = 1
	}
	for range count {
		for _, member := range t.Members() {
			cells = append(cells, randomCell(r, member)...)
		}
	}
	if t.Kind == column.Array {
		cells = column.EndList(cells, count)
	}
	return column.AppendStringCell(nil, string(cells))
}

// readsBack returns what decode makes of v's form, and the form.
func readsBack(v *column.Vector, encode column.Encoder, decode column.Decoder) (value, form string, err error) {
	defer sqlerr.Recover(&err)
	form = string(encode(nil, v, 0))
	back := column.NewVector(v.Type, 1)
	if _, err := decode(back, []string{form}); err != nil {
		return "", form, err
	}
	return back.Str(0), form, nil
}

func TestContainersSurviveEveryForm(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		typ := randomContainer(r, 3)
		want := column.StringOfCell(string(randomCell(r, typ)))
		if !column.Valid(typ, want) || typ.BreaksNotNull(want) {
			t.Fatalf("%s: %q is taken for unsound", typ, want)
		}
		v := column.ConstString(typ, want)
		for _, opts := range []column.TextOptions{{}, {ClickHouse: true}} {
			if got, form, err := readsBack(v, column.TextEncoder(typ, opts), column.TextDecoder(typ, opts)); err != nil || got != want {
				t.Fatalf("%s: %s reads as %q (%v), want %q", typ, form, got, err, want)
			}
		}
		got, form, err := readsBack(v, column.BinaryEncoder(typ), column.BinaryDecoder(typ))
		if ragged := err != nil && sqlerr.From(err).Code == sqlerr.FeatureNotSupported; !ragged && (err != nil || got != want) {
			t.Fatalf("%s: the binary form %q reads as %q (%v), want %q", typ, form, got, err, want)
		}
	}
}

func FuzzContainerForms(f *testing.F) {
	for seed, text := range []string{"[[1,2],[]]", "{{a},{}}", `(1,"a""b")`, "('a',[1])", `{"a": "\u00e9"}`, "{'a':(1,'b')}", "\x00\x00\x00\x02"} {
		for i := range 30 {
			f.Add(uint64(30*seed+i), text)
		}
	}
	f.Fuzz(func(t *testing.T, seed uint64, input string) {
		typ := randomContainer(rand.New(rand.NewPCG(seed, 0)), 3)
		decoders := []column.Decoder{column.BinaryDecoder(typ)}
		if column.CheckText(input) == nil {
			decoders = append(decoders, column.TextDecoder(typ, column.TextOptions{}))
		}
		for _, decode := range decoders {
			v := column.NewVector(typ, 1)
			if _, err := decode(v, []string{input}); err == nil && !column.Valid(typ, v.Str(0)) {
				t.Errorf("%s: %q reads as the unsound %q", typ, input, v.Str(0))
			}
		}
	})
}
