package column

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// kindInfo is a Kind's name in ClickHouse and its type on the wire.
type kindInfo struct {
	name string
	oid  uint32
}

var kinds = [...]kindInfo{
	Unknown:     {"Nothing", oidText},
	Bool:        {"Bool", oidBool},
	Int8:        {"Int8", oidInt2},
	Int16:       {"Int16", oidInt2},
	Int32:       {"Int32", oidInt4},
	Int64:       {"Int64", oidInt8},
	UInt8:       {"UInt8", oidInt2},
	UInt16:      {"UInt16", oidInt4},
	UInt32:      {"UInt32", oidInt8},
	UInt64:      {"UInt64", oidNumeric},
	Int128:      {"Int128", oidNumeric},
	Float32:     {"Float32", oidFloat4},
	Float64:     {"Float64", oidFloat8},
	Decimal:     {"Decimal", oidNumeric},
	Numeric:     {"numeric", oidNumeric},
	String:      {"String", oidText},
	VarChar:     {"varchar", oidVarchar},
	Char:        {"char", oidBpchar},
	FixedString: {"FixedString", oidText},
	Bytea:       {"bytea", oidBytea},
	Enum:        {"Enum16", oidText},
	Date:        {"Date32", oidDate},
	Instant:     {"DateTime64", oidTimestampTZ},
	Timestamp:   {"timestamp", oidTimestamp},
	Interval:    {"interval", oidInterval},
	UUID:        {"UUID", oidUUID},
	State:       {"AggregateFunction", oidBytea},
	Record:      {"Tuple", oidRecord},
	JSON:        {"json", oidJSON},
	JSONB:       {"jsonb", oidJSONB},
	Time:        {"time", oidTime},
	OID:         {"oid", oidOID},
	Name:        {"name", oidName},
	Inet:        {"inet", oidInet},
	Void:        {"void", oidVoid},
	QChar:       {`"char"`, oidChar},
	Map:         {"Map", oidJSONB},
	IPv4:        {"IPv4", oidInet},
	IPv6:        {"IPv6", oidInet},
	Array:       {name: "Array"},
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
	if t.Flavor != 0 {
		return t.PGName()
	}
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
	case Array:
		args = []string{t.Elem.String()}
	case Record, Map:
		named := t.Kind == Record && t.HasFieldNames()
		for _, field := range t.Fields {
			if named {
				args = append(args, quoteName(field.Name)+" "+field.Type.String())
			} else {
				args = append(args, field.Type.String())
			}
		}
	case Timestamp, Time:
		if t.Scale != TypeTimestamp.Scale {
			args = []string{strconv.Itoa(t.Scale)}
		}
	case State:
		var params []string
		for _, param := range t.Params {
			params = append(params, formatParam(param))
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

func quoteName(s string) string {
	rest := cursor(s)
	if rest.while(func(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' }) != "" && rest == "" && !isDigit(s[0]) {
		return s
	}
	return "`" + strings.ReplaceAll(s, "`", "``") + "`"
}

func quoteLiteral(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// PGName returns the name of the type on the wire, as pg_typeof spells it.
func (t *Type) PGName() string {
	if t.Kind == Unknown {
		return "unknown"
	}
	return t.PG().SQLName
}

// PG returns the type on the wire.
func (t *Type) PG() *PGType {
	switch {
	case t.Flavor != 0:
		return pgTypesByOID[t.Flavor]
	case t.Kind == Array:
		return pgTypesByOID[cmp.Or(t.innermost().Elem.PG().Array, oidTextArray)]
	}
	return pgTypesByOID[kinds[t.Kind].oid]
}

// OID describes the type as a RowDescription does. A size or modifier of -1 means none.
func (t *Type) OID() (oid uint32, size int16, modifier int32) {
	const header = 4 // PostgreSQL adds the size of a length word to these modifiers
	modifier = -1
	switch {
	case t.Kind == Array:
		_, _, modifier = t.Elem.OID()
	case t.Kind == Decimal && !t.Derived:
		modifier = int32(t.Precision<<16|t.Scale) + header
	case (t.Kind == VarChar || t.Kind == Char) && t.Length > 0:
		modifier = int32(t.Length) + header
	case (t.Kind == Instant || t.Kind == Timestamp || t.Kind == Time) && t.Scale < TypeTimestamp.Scale:
		modifier = int32(t.Scale)
	}
	pg := t.PG()
	return pg.OID, pg.Size, modifier
}
