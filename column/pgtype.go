package column

import (
	"cmp"
	"slices"
)

// The OIDs of the PostgreSQL types that the code names.
const (
	oidBool         = 16
	oidBytea        = 17
	oidChar         = 18
	oidName         = 19
	oidInt8         = 20
	oidInt2         = 21
	oidInt2Vector   = 22
	oidInt4         = 23
	oidRegProc      = 24
	oidText         = 25
	oidOID          = 26
	oidXID          = 28
	oidOIDVector    = 30
	oidJSON         = 114
	oidNodeTree     = 194
	oidCIDR         = 650
	oidFloat4       = 700
	oidFloat8       = 701
	oidUnknown      = 705
	oidInet         = 869
	oidTextArray    = 1009
	oidACLItem      = 1033
	oidBpchar       = 1042
	oidVarchar      = 1043
	oidDate         = 1082
	oidTime         = 1083
	oidTimestamp    = 1114
	oidTimestampTZ  = 1184
	oidInterval     = 1186
	oidNumeric      = 1700
	oidRegProcedure = 2202
	oidRegClass     = 2205
	oidRegType      = 2206
	oidRecord       = 2249
	oidVoid         = 2278
	oidUUID         = 2950
	oidJSONB        = 3802
	oidRegNamespace = 4089
	oidRegRole      = 4096
)

// PGType is one of PostgreSQL's built-in types: a row of pg_type. It is immutable.
type PGType struct {
	OID uint32
	// Array is the OID of the type's arrays, and Elem that of an array's elements. Either may be 0.
	Array, Elem uint32
	// Name is typname, as in int4 or _int4. SQLName is what format_type gives, as in integer[].
	Name, SQLName string
	// Size is -1 if it varies.
	Size     int16
	Category byte
	// Routine starts the names of its input and output functions: int4 for int4in, date_ for date_in.
	Routine string
	// Type holds every value of it. It is nil if pgch knows only the name.
	Type *Type
}

var pgTypes = withArrayTypes([]*PGType{
	{oidBool, 1000, 0, "bool", "boolean", 1, 'B', "bool", TypeBool},
	{oidBytea, 1001, 0, "bytea", "bytea", -1, 'U', "bytea", TypeBytea},
	{oidChar, 1002, 0, "char", `"char"`, 1, 'Z', "char", TypeQChar},
	{oidName, 1003, oidChar, "name", "name", MaxNameLength + 1, 'S', "name", TypeName},
	{oidInt8, 1016, 0, "int8", "bigint", 8, 'N', "int8", TypeInt64},
	{oidInt2, 1005, 0, "int2", "smallint", 2, 'N', "int2", TypeInt16},
	{oidInt2Vector, 1006, oidInt2, "int2vector", "int2vector", -1, 'A', "int2vector", TypeInt2Vector},
	{oidInt4, 1007, 0, "int4", "integer", 4, 'N', "int4", TypeInt32},
	{oidRegProc, 1008, 0, "regproc", "regproc", 4, 'N', "regproc", TypeRegProc},
	{oidText, oidTextArray, 0, "text", "text", -1, 'S', "text", TypeString},
	{oidOID, 1028, 0, "oid", "oid", 4, 'N', "oid", TypeOID},
	{27, 1010, 0, "tid", "tid", 6, 'U', "tid", nil},
	{oidXID, 1011, 0, "xid", "xid", 4, 'U', "xid", TypeXID},
	{29, 1012, 0, "cid", "cid", 4, 'U', "cid", nil},
	{oidOIDVector, 1013, oidOID, "oidvector", "oidvector", -1, 'A', "oidvector", TypeOIDVector},
	{oidJSON, 199, 0, "json", "json", -1, 'U', "json_", TypeJSON},
	{142, 143, 0, "xml", "xml", -1, 'U', "xml_", nil},
	{oidNodeTree, 0, 0, "pg_node_tree", "pg_node_tree", -1, 'Z', "pg_node_tree_", TypeNodeTree},
	{600, 1017, oidFloat8, "point", "point", 16, 'G', "point_", nil},
	{oidCIDR, 651, 0, "cidr", "cidr", -1, 'I', "cidr_", TypeCIDR},
	{oidFloat4, 1021, 0, "float4", "real", 4, 'N', "float4", TypeFloat32},
	{oidFloat8, 1022, 0, "float8", "double precision", 8, 'N', "float8", TypeFloat64},
	{oidUnknown, 0, 0, "unknown", "unknown", -2, 'X', "unknown", TypeUnknown},
	{790, 791, 0, "money", "money", 8, 'N', "cash_", nil},
	{829, 1040, 0, "macaddr", "macaddr", 6, 'U', "macaddr_", nil},
	{oidInet, 1041, 0, "inet", "inet", -1, 'I', "inet_", TypeInet},
	{oidACLItem, 1034, 0, "aclitem", "aclitem", 12, 'U', "aclitem", TypeACLItem},
	{oidBpchar, 1014, 0, "bpchar", "character", -1, 'S', "bpchar", &Type{Kind: Char}},
	{oidVarchar, 1015, 0, "varchar", "character varying", -1, 'S', "varchar", &Type{Kind: VarChar}},
	{oidDate, 1182, 0, "date", "date", 4, 'D', "date_", TypeDate},
	{oidTime, 1183, 0, "time", "time without time zone", 8, 'D', "time_", TypeTime},
	{oidTimestamp, 1115, 0, "timestamp", "timestamp without time zone", 8, 'D', "timestamp_", TypeTimestamp},
	{oidTimestampTZ, 1185, 0, "timestamptz", "timestamp with time zone", 8, 'D', "timestamptz_", TypeTimestampTZ},
	{oidInterval, 1187, 0, "interval", "interval", 16, 'T', "interval_", TypeInterval},
	{1266, 1270, 0, "timetz", "time with time zone", 12, 'D', "timetz_", nil},
	{1560, 1561, 0, "bit", "bit", -1, 'V', "bit_", nil},
	{1562, 1563, 0, "varbit", "bit varying", -1, 'V', "varbit_", nil},
	{oidNumeric, 1231, 0, "numeric", "numeric", -1, 'N', "numeric_", TypeNumeric},
	{oidRegProcedure, 2207, 0, "regprocedure", "regprocedure", 4, 'N', "regprocedure", TypeRegProcedure},
	{oidRegClass, 2210, 0, "regclass", "regclass", 4, 'N', "regclass", TypeRegClass},
	{oidRegType, 2211, 0, "regtype", "regtype", 4, 'N', "regtype", TypeRegType},
	{oidRecord, 2287, 0, "record", "record", -1, 'P', "record_", RecordOf(nil)},
	{2275, 1263, 0, "cstring", "cstring", -2, 'P', "cstring_", nil},
	{2276, 0, 0, "any", `"any"`, 4, 'P', "any_", nil},
	{2277, 0, 0, "anyarray", "anyarray", -1, 'P', "anyarray_", nil},
	{oidVoid, 0, 0, "void", "void", 4, 'P', "void_", TypeVoid},
	{2279, 0, 0, "trigger", "trigger", 4, 'P', "trigger_", nil},
	{2281, 0, 0, "internal", "internal", 8, 'P', "internal_", nil},
	{2283, 0, 0, "anyelement", "anyelement", 4, 'P', "anyelement_", nil},
	{oidUUID, 2951, 0, "uuid", "uuid", 16, 'U', "uuid_", TypeUUID},
	{3220, 3221, 0, "pg_lsn", "pg_lsn", 8, 'U', "pg_lsn_", nil},
	{3614, 3643, 0, "tsvector", "tsvector", -1, 'U', "tsvector", nil},
	{3615, 3645, 0, "tsquery", "tsquery", -1, 'U', "tsquery", nil},
	{oidJSONB, 3807, 0, "jsonb", "jsonb", -1, 'U', "jsonb_", TypeJSONB},
	{4072, 4073, 0, "jsonpath", "jsonpath", -1, 'U', "jsonpath_", nil},
	{oidRegNamespace, 4090, 0, "regnamespace", "regnamespace", 4, 'N', "regnamespace", TypeRegNamespace},
	{oidRegRole, 4097, 0, "regrole", "regrole", 4, 'N', "regrole", TypeRegRole},
})

var pgTypesByOID, pgTypesByName = indexTypes(pgTypes)

func withArrayTypes(types []*PGType) []*PGType {
	for _, elem := range types {
		if elem.Array == 0 {
			continue
		}
		array := &PGType{OID: elem.Array, Elem: elem.OID, Name: "_" + elem.Name, SQLName: elem.SQLName + "[]", Size: -1, Category: 'A', Routine: "array_"}
		if elem.Type != nil && elem.Type.Kind != Array {
			array.Type = ArrayOf(elem.Type.WithNullable(true))
		}
		types = append(types, array)
	}
	slices.SortFunc(types, func(a, b *PGType) int { return cmp.Compare(a.OID, b.OID) })
	return types
}

func indexTypes(types []*PGType) (map[uint32]*PGType, map[string]*PGType) {
	byOID, byName := map[uint32]*PGType{}, map[string]*PGType{}
	for _, t := range types {
		byOID[t.OID], byName[t.Name], byName[t.SQLName] = t, t, t
	}
	return byOID, byName
}

// PGTypes returns the built-in types, array types included, in order of OID.
func PGTypes() []*PGType { return slices.Clone(pgTypes) }

// PGTypeOfOID returns nil if no built-in type has the OID.
func PGTypeOfOID(oid uint32) *PGType { return pgTypesByOID[oid] }

// PGTypeNamed returns the built-in type with that Name or SQLName, or nil.
func PGTypeNamed(name string) *PGType { return pgTypesByName[name] }

// TypeOfOID returns the type that holds every value of a PostgreSQL type.
func TypeOfOID(oid uint32) (*Type, bool) {
	if pg := pgTypesByOID[oid]; pg != nil && pg.Type != nil {
		return pg.Type, true
	}
	return nil, false
}
