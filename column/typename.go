package column

import (
	"fmt"
	"strconv"
	"strings"
)

// PostgreSQL's OIDs for the types that pgch sends or accepts.
const (
	oidBool        = 16
	oidBytea       = 17
	oidName        = 19
	oidInt8        = 20
	oidInt2        = 21
	oidInt4        = 23
	oidText        = 25
	oidFloat4      = 700
	oidFloat8      = 701
	oidUnknown     = 705
	oidBpchar      = 1042
	oidVarchar     = 1043
	oidDate        = 1082
	oidTimestamp   = 1114
	oidTimestampTZ = 1184
	oidInterval    = 1186
	oidNumeric     = 1700
	oidUUID        = 2950
)

// kindInfo is a Kind's name in ClickHouse and its type on the wire.
type kindInfo struct {
	name, pgName string
	oid          uint32
	size         int16 // -1 if it varies
}

var kinds = [...]kindInfo{
	Unknown:     {"Nothing", "unknown", oidText, -1},
	Bool:        {"Bool", "boolean", oidBool, 1},
	Int8:        {"Int8", "smallint", oidInt2, 2},
	Int16:       {"Int16", "smallint", oidInt2, 2},
	Int32:       {"Int32", "integer", oidInt4, 4},
	Int64:       {"Int64", "bigint", oidInt8, 8},
	UInt8:       {"UInt8", "smallint", oidInt2, 2},
	UInt16:      {"UInt16", "integer", oidInt4, 4},
	UInt32:      {"UInt32", "bigint", oidInt8, 8},
	UInt64:      {"UInt64", "numeric", oidNumeric, -1},
	Int128:      {"Int128", "numeric", oidNumeric, -1},
	Float32:     {"Float32", "real", oidFloat4, 4},
	Float64:     {"Float64", "double precision", oidFloat8, 8},
	Decimal:     {"Decimal", "numeric", oidNumeric, -1},
	Numeric:     {"numeric", "numeric", oidNumeric, -1},
	String:      {"String", "text", oidText, -1},
	VarChar:     {"varchar", "character varying", oidVarchar, -1},
	Char:        {"char", "character", oidBpchar, -1},
	FixedString: {"FixedString", "text", oidText, -1},
	Bytea:       {"bytea", "bytea", oidBytea, -1},
	Enum:        {"Enum16", "text", oidText, -1},
	Date:        {"Date32", "date", oidDate, 4},
	Instant:     {"DateTime64", "timestamp with time zone", oidTimestampTZ, 8},
	Timestamp:   {"timestamp", "timestamp without time zone", oidTimestamp, 8},
	Interval:    {"interval", "interval", oidInterval, 16},
	UUID:        {"UUID", "uuid", oidUUID, 16},
	State:       {"AggregateFunction", "bytea", oidBytea, -1},
}

// String returns the type in ClickHouse's spelling, or in PostgreSQL's where
// ClickHouse has no such type.
func (t *Type) String() string {
	if t.Nullable {
		return "Nullable(" + t.baseName() + ")"
	}
	return t.baseName()
}

func (t *Type) baseName() string {
	name := kinds[t.Kind].name
	var args []string
	switch t.Kind {
	case Decimal:
		args = []string{strconv.Itoa(t.Precision), strconv.Itoa(t.Scale)}
	case VarChar, Char, FixedString:
		if t.Length > 0 {
			args = []string{strconv.Itoa(t.Length)}
		} else if t.Kind == Char {
			name = "bpchar" // a bare char has length 1
		}
	case Enum:
		if t.Narrow {
			name = "Enum8"
		}
		for _, label := range t.Labels {
			args = append(args, fmt.Sprintf("%s = %d", quoteLiteral(label.Name), label.Value))
		}
	case Date:
		if t.Narrow {
			name = "Date"
		}
	case Instant:
		if t.Narrow {
			name = "DateTime"
		} else {
			args = []string{strconv.Itoa(t.Scale)}
		}
		if t.Zone != "" {
			args = append(args, quoteLiteral(t.Zone))
		}
	case Timestamp:
		if t.Scale != TypeTimestamp.Scale {
			args = []string{strconv.Itoa(t.Scale)}
		}
	case State:
		var params []string
		for _, param := range t.Params {
			params = append(params, strconv.FormatFloat(param, 'f', -1, 64))
		}
		args = []string{withArgs(t.Function, params)}
		for _, arg := range t.Args {
			args = append(args, arg.String())
		}
	}
	return withArgs(name, args)
}

func withArgs(name string, args []string) string {
	if len(args) == 0 {
		return name
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func quoteLiteral(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// PGName returns the name of the type on the wire, as pg_typeof spells it.
func (t *Type) PGName() string { return kinds[t.Kind].pgName }

// OID describes the type as a RowDescription does. A size or modifier of -1 means none.
func (t *Type) OID() (oid uint32, size int16, modifier int32) {
	const header = 4 // PostgreSQL adds the size of a length word to these modifiers
	modifier = -1
	switch {
	case t.Kind == Decimal:
		modifier = int32(t.Precision<<16|t.Scale) + header
	case (t.Kind == VarChar || t.Kind == Char) && t.Length > 0:
		modifier = int32(t.Length) + header
	case (t.Kind == Instant || t.Kind == Timestamp) && t.Scale < TypeTimestamp.Scale:
		modifier = int32(t.Scale)
	}
	return kinds[t.Kind].oid, kinds[t.Kind].size, modifier
}

var typesByOID = map[uint32]*Type{
	oidBool: TypeBool, oidInt2: TypeInt16, oidInt4: TypeInt32, oidInt8: TypeInt64,
	oidFloat4: TypeFloat32, oidFloat8: TypeFloat64, oidNumeric: TypeNumeric,
	oidText: TypeString, oidName: TypeString, oidVarchar: {Kind: VarChar}, oidBpchar: {Kind: Char},
	oidUnknown: TypeUnknown, oidBytea: TypeBytea, oidUUID: TypeUUID,
	oidDate: TypeDate, oidTimestamp: TypeTimestamp, oidTimestampTZ: TypeTimestampTZ, oidInterval: TypeInterval,
}

// TypeOfOID returns the type that holds every value of a PostgreSQL type.
func TypeOfOID(oid uint32) (*Type, bool) {
	t, ok := typesByOID[oid]
	return t, ok
}
