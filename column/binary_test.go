package column

import (
	"bytes"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgch/pgch/sqlerr"
)

func pgxBinary(t *testing.T, typ *Type, value any) []byte {
	t.Helper()
	oid, _, _ := typ.OID()
	form, err := pgtype.NewMap().Encode(oid, pgtype.BinaryFormatCode, value, nil)
	if err != nil {
		t.Fatal(err)
	}
	return form
}

func pgxNumeric(t *testing.T, text string) (n pgtype.Numeric) {
	t.Helper()
	if err := n.Scan(text); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestBinaryFormsMatchPgx(t *testing.T) {
	at := time.Date(1987, 6, 5, 4, 3, 2, 120000000, time.UTC)
	for _, c := range []struct {
		t     *Type
		text  string
		value any
	}{
		{TypeBool, "t", true}, {TypeInt8, "-128", -128}, {TypeUInt8, "255", 255}, {TypeUInt16, "65535", 65535},
		{TypeInt64, "-5000000000", -5000000000}, {TypeFloat32, "0.1", float32(0.1)}, {TypeFloat64, "-1e+300", -1e300},
		{TypeUInt64, "18446744073709551615", uint64(1<<64 - 1)}, {DecimalType(9, 3), "-12345.678", pgxNumeric(t, "-12345.678")},
		{TypeNumeric, "0.01234", pgxNumeric(t, "0.01234")}, {TypeNumeric, "NaN", pgxNumeric(t, "NaN")},
		{&Type{Kind: Char, Length: 3}, "é  ", "é  "}, {&Type{Kind: Enum, Labels: []EnumLabel{{"on", 7}}}, "on", "on"},
		{TypeBytea, `\x00ff`, []byte{0, 255}}, {TypeDate16, "1987-06-05", at}, {TypeTimestamp, "1987-06-05 04:03:02.12", at},
		{TypeDateTime, "1987-06-05 04:03:02+00", at.Truncate(time.Second)},
		{&Type{Kind: Instant, Scale: 9}, "1987-06-05 04:03:02.12+00", at},
		{TypeInterval, "-1 mons +2 days -00:00:00.000003", pgtype.Interval{Months: -1, Days: 2, Microseconds: -3, Valid: true}},
		{TypeUUID, "ff000000-0000-0000-0000-000000000001", [16]byte{0: 255, 15: 1}},
	} {
		form, v := pgxBinary(t, c.t, c.value), NewVector(c.t, 0)
		if _, err := BinaryDecoder(c.t)(v, []string{string(form)}); err != nil {
			t.Fatalf("%v %s: %v", c.t, c.text, err)
		}
		if text, back := TextEncoder(c.t, TextOptions{})(nil, v, 0), BinaryEncoder(c.t)(nil, v, 0); string(text) != c.text || !bytes.Equal(back, form) {
			t.Errorf("%v %x is %s and %x, want %s", c.t, form, text, back, c.text)
		}
	}
}

func TestBinaryInputIsChecked(t *testing.T) {
	for _, c := range []struct {
		t    *Type
		form []byte
		want sqlerr.Code
	}{
		{TypeInt32, pgxBinary(t, TypeInt64, 1), sqlerr.InvalidBinaryRepresentation},
		{TypeUInt8, pgxBinary(t, TypeInt16, 256), sqlerr.NumericValueOutOfRange},
		{TypeUInt64, pgxBinary(t, TypeNumeric, -1), sqlerr.NumericValueOutOfRange},
		{TypeUInt64, pgxBinary(t, TypeNumeric, 1.5), sqlerr.InvalidTextRepresentation},
		{DecimalType(3, 1), pgxBinary(t, TypeNumeric, 99.95), sqlerr.NumericValueOutOfRange},
		{TypeNumeric, []byte{0, 1, 0, 0, 0, 0, 0, 0, 0x27, 0x10}, sqlerr.InvalidBinaryRepresentation},
		{TypeString, []byte{0xFF}, sqlerr.CharacterNotInRepertoire},
		{&Type{Kind: VarChar, Length: 1}, []byte("ab"), sqlerr.StringDataRightTruncation},
		{TypeDate16, pgxBinary(t, TypeDate, time.Unix(-SecondsPerDay, 0).UTC()), sqlerr.NumericValueOutOfRange},
		{TypeDateTime, pgxBinary(t, TypeDateTime, time.Unix(1<<32, 0)), sqlerr.NumericValueOutOfRange},
		{TypeDate16, []byte{0x7F, 0xFF, 0xFF, 0xFF}, sqlerr.NumericValueOutOfRange},
	} {
		if _, err := BinaryDecoder(c.t)(NewVector(c.t, 0), []string{string(c.form)}); err == nil || sqlerr.From(err).Code != c.want {
			t.Errorf("%v %x: got %v, want %s", c.t, c.form, err, c.want)
		}
	}
}
