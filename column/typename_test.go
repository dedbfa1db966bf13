package column

import "testing"

func TestTypeNames(t *testing.T) {
	for _, c := range []struct {
		t            *Type
		name, pgName string
		modifier     int32
	}{
		{TypeUInt32.WithNullable(true), "Nullable(UInt32)", "bigint", -1},
		{DecimalType(12, 2), "Decimal(12, 2)", "numeric", 786438},
		{&Type{Kind: VarChar, Length: 5}, "varchar(5)", "character varying", 9},
		{TypeDate16, "Date", "date", -1},
		{TypeDateTime, "DateTime", "timestamp with time zone", 0},
		{&Type{Kind: Instant, Scale: 9, Zone: "UTC"}, "DateTime64(9, 'UTC')", "timestamp with time zone", -1},
		{&Type{Kind: Enum, Narrow: true, Labels: []EnumLabel{{"it's", -1}, {"b", 2}}}, "Enum8('it''s' = -1, 'b' = 2)", "text", -1},
		{
			&Type{Kind: State, Function: "quantile", Params: []Param{0.95}, Args: []*Type{TypeFloat32}},
			"AggregateFunction(quantile(0.95), Float32)", "bytea", -1,
		},
	} {
		oid, _, modifier := c.t.OID()
		onWire, _ := TypeOfOID(oid)
		if c.t.String() != c.name || c.t.PGName() != c.pgName || onWire.PGName() != c.pgName || modifier != c.modifier {
			t.Errorf("got %v, %s (OID %d), modifier %d; want %v", c.t, c.t.PGName(), oid, modifier, c)
		}
	}
}
