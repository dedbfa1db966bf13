package column

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// reprint reads text and prints it again, or gives the SQLSTATE after an exclamation mark.
func reprint(t *Type, text string, opts TextOptions) string {
	v, err := ParseConst(t, text, opts)
	if err != nil {
		return "!" + string(sqlerr.From(err).Code)
	}
	return string(TextEncoder(t, opts)(nil, v, 0))
}

// checkTexts checks what reprint gives for each input.
func checkTexts(t *testing.T, typ *Type, opts TextOptions, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got := reprint(typ, text, opts); got != want {
			t.Errorf("%q as %v is %q, want %q", text, typ, got, want)
		}
	}
}

var typeOfEveryKind = []*Type{
	TypeUnknown, TypeBool, TypeInt8, TypeInt16, TypeInt32, TypeInt64, TypeUInt8, TypeUInt16, TypeUInt32, TypeUInt64,
	TypeInt128, TypeFloat32, TypeFloat64, DecimalType(9, 2), DecimalType(38, 10), TypeNumeric, TypeString,
	{Kind: VarChar, Length: 3}, {Kind: Char, Length: 3}, {Kind: FixedString, Length: 3}, TypeBytea,
	{Kind: Enum, Labels: []EnumLabel{{"off", -1}, {"on", 1}}}, TypeDate, TypeDate16, TypeDateTime, TypeTimestampTZ,
	{Kind: Instant, Scale: 3, Zone: "Europe/Berlin"}, {Kind: Instant, Scale: 9}, TypeTimestamp, TypeInterval, TypeUUID,
	{Kind: State, Function: "count"},
}

// checkRoundTrip checks that a value comes back from its text and binary forms.
func checkRoundTrip(t *testing.T, v *Vector) {
	typ := v.Type
	text := string(TextEncoder(typ, TextOptions{})(nil, v, 0))
	if back, err := ParseConst(typ, text, TextOptions{}); err != nil || CompareRows(v, 0, back, 0) != 0 {
		t.Errorf("%v does not come back from the text %q: %v", typ, text, err)
	}
	if typ.Kind == Instant && typ.Scale > microScale {
		return
	}
	form, back := string(BinaryEncoder(typ)(nil, v, 0)), NewVector(typ, 0)
	if _, err := BinaryDecoder(typ)(back, []string{form}); err != nil || CompareRows(v, 0, back, 0) != 0 {
		t.Errorf("%v %q does not come back from the bytes %x: %v", typ, text, form, err)
	}
}

func TestDefaultValuesRoundTrip(t *testing.T) {
	for _, typ := range typeOfEveryKind {
		checkRoundTrip(t, DefaultValue(typ))
		if !DefaultValue(typ.WithNullable(true)).IsNull(0) {
			t.Errorf("the default of a nullable %v is not NULL", typ)
		}
	}
}

// FuzzDecoders checks that any input is either refused as bad data or read as a value that round-trips.
func FuzzDecoders(f *testing.F) {
	for _, seed := range []string{
		"", "on", "-12", "1.5e3", "NaN", "2024-03-05T07:08:09.123+02:00", "5 Mar 44 BC 7:08 pm Europe/Berlin", "1700000000.5",
		"-1 year 2.5 days 03:04:05 ago", "P1Y2MT3S", `\x00ff`, `a\\\001`, "{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}",
		"\x00\x07", "\x00\x00\x01\x00", "\x00\x02\x00\x00\x40\x00\x00\x02\x00\x0c\x0d\x48", "\x00\x01\x02\x03\x04\x05\x06\x07",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, field string) {
		for _, typ := range typeOfEveryKind {
			for _, dec := range []Decoder{BinaryDecoder(typ), checkingText(TextDecoder(typ, TextOptions{}))} {
				v := NewVector(typ, 0)
				if _, err := dec(v, []string{field}); err == nil {
					checkRoundTrip(t, v)
				} else if e := sqlerr.From(err); !strings.HasPrefix(string(e.Code), "22") && e.Code != sqlerr.FeatureNotSupported ||
					CheckText(e.Message) != nil || v.Len != 0 {
					t.Errorf("%q as %v: %s %q", field, typ, e.Code, e.Message)
				}
			}
		}
	})
}

func TestDecodeNullableKeepsTheMaskInStep(t *testing.T) {
	dec, v := TextDecoder(TypeInt32, TextOptions{}), NewVector(TypeInt32, 0)
	for _, nulls := range [][]bool{nil, {true, false}, {false, false}} {
		if _, err := DecodeNullable(dec, v, []string{"1", "2"}, nulls); err != nil {
			t.Fatal(err)
		}
	}
	bad, err := DecodeNullable(dec, v, []string{"x", "3", "y", "z"}, []bool{true, false, false, true})
	if bad != 2 || err == nil || !slices.Equal(v.Ints, []int64{1, 2, 0, 2, 1, 2, 0, 3}) ||
		!slices.Equal(v.Nulls, []bool{false, false, true, false, false, false, true, false}) {
		t.Errorf("field %d: %v; rows %v, NULLs %v", bad, err, v.Ints, v.Nulls)
	}
}

func TestCommonValuesDoNotAllocate(t *testing.T) {
	for typ, text := range map[*Type]string{
		TypeInt32: "-17", TypeUInt64: "18446744073709551615", TypeFloat32: "324.714", DecimalType(12, 2): "267.04",
		TypeString: "text", TypeDate: "2024-03-05", TypeTimestampTZ: "2024-03-05T07:08:09.5+02:00",
		TypeUUID: "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
	} {
		dec, v, fields, buf := TextDecoder(typ, TextOptions{}), NewVector(typ, 1), []string{text}, make([]byte, 0, 100)
		encodeText, encodeBinary := TextEncoder(typ, TextOptions{}), BinaryEncoder(typ)
		if allocs := testing.AllocsPerRun(10, func() {
			v.MakeZeros(typ, 0)
			if _, err := dec(v, fields); err != nil {
				t.Fatal(err)
			}
			encodeBinary(encodeText(buf, v, 0), v, 0)
		}); allocs > 0 {
			t.Errorf("%v allocates %v times a value", typ, allocs)
		}
	}
}

func TestBadTextIndex(t *testing.T) {
	for text, want := range map[string]int{"": -1, "é\uFFFD": -1, "a\x00": 1, "é\xff": 2, "a\x00\xff": 1, "\xe6\x9d": 0} {
		if got := BadTextIndex(text); got != want {
			t.Errorf("BadTextIndex(%q) = %d, want %d", text, got, want)
		}
	}
}
