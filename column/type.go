package column

import (
	"math"
	"slices"
)

// Kind is what a value means. The numbers are stored in the catalog: add new
// kinds at the end.
type Kind uint8

const (
	// Unknown is the type of NULL, a quoted literal or a parameter before the
	// binder has settled it. Its values are strings.
	Unknown Kind = iota
	Bool         // 0 or 1
	Int8
	Int16
	Int32
	Int64
	UInt8
	UInt16
	UInt32
	UInt64 // the bits of the value, so order and arithmetic must treat it apart
	Int128
	Float32 // a float64 that a float32 can hold exactly
	Float64
	Decimal     // the value times 10^Scale
	Numeric     // PostgreSQL's plain numeric, each value with a scale of its own
	String      // text and String
	VarChar     // at most Length characters, or any number if Length is 0
	Char        // stored without the padding to Length characters
	FixedString // exactly Length bytes
	Bytea
	Enum      // the number of the label
	Date      // days since 1970-01-01
	Instant   // ticks of 10^-Scale seconds since 1970 UTC: DateTime, DateTime64 and timestamptz
	Timestamp // like Instant, but a wall-clock reading in no zone
	Interval  // months<<32 | uint32(days) in Hi, microseconds in Lo
	UUID      // big-endian with the top bit flipped, so that signed order is byte order
	State     // AggregateFunction: a serialized aggregate state
	Array     // cells and then a shape: see array.go
	Record    // a cell for each field
	JSON      // valid JSON, as it was written
	JSONB     // see jsonb.go
	Time      // microseconds since midnight, up to 24:00, rounded to Scale digits
	OID       // an unsigned 32-bit number; its Flavor may say what it names
	Name      // text of at most MaxNameLength bytes
	QChar     // "char": text of at most one character
	Void      // the empty string
	Inet      // see inet.go; cidr is a Flavor
	Map       // see nested.go
	IPv4      // the address as an unsigned 32-bit number
	IPv6      // held as a UUID is
)

// Class is how a value is held: which slice of a Vector it lives in.
type Class uint8

const (
	Ints Class = iota
	Floats
	Wides
	Strings
)

// MaxNarrowDigits and MaxDigits are the most decimal digits that always fit in
// 64 and 128 bits.
const (
	MaxNarrowDigits = 18
	MaxDigits       = 38
)

// Type describes a column or an expression. It is immutable once shared.
type Type struct {
	Kind Kind
	// Nullable is the binder's knowledge, used to declare columns. Operators
	// look at Vector.Nulls instead.
	Nullable bool `json:",omitempty"`
	// Narrow marks ClickHouse's Date (16 bits), DateTime (32 bits) and Enum8.
	Narrow bool `json:",omitempty"`
	// Rounds tells timestamptz from DateTime64, which cuts off the digits that it
	// cannot hold. The two have the same values, so Same ignores it.
	Rounds    bool        `json:",omitempty"`
	Precision int         `json:",omitempty"` // Decimal
	Scale     int         `json:",omitempty"` // Decimal, Instant, Timestamp, Time
	Length    int         `json:",omitempty"` // VarChar, Char, FixedString
	Zone      string      `json:",omitempty"` // Instant; empty for the server's
	Labels    []EnumLabel `json:",omitempty"` // Enum, ascending by Value
	Function  string      `json:",omitempty"` // State: the aggregate's name
	Params    []Param     `json:",omitempty"` // State: as in quantile(0.95)
	Args      []*Type     `json:",omitempty"` // State: the aggregate's argument types
	Elem      *Type       `json:",omitempty"` // Array
	Fields    []Field     `json:",omitempty"` // Record; Map: keys and values
	// Declared marks an Array or a Tuple named in ClickHouse's way, whose text may be in its notation. Same ignores it.
	Declared bool `json:",omitempty"`
	// Derived marks a Decimal whose digits were worked out and not declared. To
	// PostgreSQL it is a plain numeric. The values are the same, so Same ignores it.
	Derived bool `json:",omitempty"`
	// Flavor is the OID of a PostgreSQL type that has the kind's values under
	// another name: regclass for an OID, int2vector for an Array. It is mostly 0.
	Flavor uint32 `json:",omitempty"`
}

// EnumLabel is one value of an Enum.
type EnumLabel struct {
	Name  string
	Value int64
}

// The types that take no parameters, none of them nullable.
var (
	TypeUnknown     = &Type{Kind: Unknown}
	TypeBool        = &Type{Kind: Bool}
	TypeInt8        = &Type{Kind: Int8}
	TypeInt16       = &Type{Kind: Int16}
	TypeInt32       = &Type{Kind: Int32}
	TypeInt64       = &Type{Kind: Int64}
	TypeUInt8       = &Type{Kind: UInt8}
	TypeUInt16      = &Type{Kind: UInt16}
	TypeUInt32      = &Type{Kind: UInt32}
	TypeUInt64      = &Type{Kind: UInt64}
	TypeInt128      = &Type{Kind: Int128}
	TypeFloat32     = &Type{Kind: Float32}
	TypeFloat64     = &Type{Kind: Float64}
	TypeNumeric     = &Type{Kind: Numeric}
	TypeString      = &Type{Kind: String}
	TypeBytea       = &Type{Kind: Bytea}
	TypeDate        = &Type{Kind: Date}
	TypeDate16      = &Type{Kind: Date, Narrow: true}
	TypeDateTime    = &Type{Kind: Instant, Narrow: true}
	TypeTimestampTZ = &Type{Kind: Instant, Scale: 6, Rounds: true}
	TypeTimestamp   = &Type{Kind: Timestamp, Scale: 6}
	TypeInterval    = &Type{Kind: Interval}
	TypeUUID        = &Type{Kind: UUID}
	TypeJSON        = &Type{Kind: JSON}
	TypeJSONB       = &Type{Kind: JSONB}
	TypeTime        = &Type{Kind: Time, Scale: 6}
	TypeVoid        = &Type{Kind: Void}
	TypeInet        = &Type{Kind: Inet}
	TypeIPv4        = &Type{Kind: IPv4}
	TypeIPv6        = &Type{Kind: IPv6}
	TypeCIDR        = &Type{Kind: Inet, Flavor: oidCIDR}
)

// The types of PostgreSQL's catalogs.
var (
	TypeName         = &Type{Kind: Name}
	TypeQChar        = &Type{Kind: QChar}
	TypeOID          = &Type{Kind: OID}
	TypeXID          = &Type{Kind: OID, Flavor: oidXID}
	TypeRegClass     = &Type{Kind: OID, Flavor: oidRegClass}
	TypeRegType      = &Type{Kind: OID, Flavor: oidRegType}
	TypeRegNamespace = &Type{Kind: OID, Flavor: oidRegNamespace}
	TypeRegProc      = &Type{Kind: OID, Flavor: oidRegProc}
	TypeRegProcedure = &Type{Kind: OID, Flavor: oidRegProcedure}
	TypeRegRole      = &Type{Kind: OID, Flavor: oidRegRole}
	TypeNodeTree     = &Type{Kind: String, Flavor: oidNodeTree}
	TypeACLItem      = &Type{Kind: String, Flavor: oidACLItem}
	TypeInt2Vector   = &Type{Kind: Array, Elem: TypeInt16, Flavor: oidInt2Vector}
	TypeOIDVector    = &Type{Kind: Array, Elem: TypeOID, Flavor: oidOIDVector}
)

// MaxNameLength is the most bytes in a Name.
const MaxNameLength = 63

// ArrayOf returns the type of arrays of t. The number of dimensions belongs to
// a value, so an array of arrays has the type of its members.
func ArrayOf(t *Type) *Type {
	switch t.Kind {
	case Array:
		t = t.Elem
	case Unknown:
		t = TypeString.WithNullable(t.Nullable)
	}
	return &Type{Kind: Array, Elem: t}
}

// RecordOf returns the type of records with the given fields.
func RecordOf(fields []Field) *Type { return &Type{Kind: Record, Fields: fields} }

// DecimalType returns Decimal(precision, scale).
func DecimalType(precision, scale int) *Type {
	return &Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// Class tells which slice of a Vector holds the type's values.
func (t *Type) Class() Class {
	switch t.Kind {
	case Float32, Float64:
		return Floats
	case Int128, Interval, UUID, IPv6:
		return Wides
	case Unknown, Numeric, String, VarChar, Char, FixedString, Bytea, State, Array, Record, JSON, JSONB, Name, QChar, Void, Inet, Map:
		return Strings
	case Decimal:
		if t.Precision > MaxNarrowDigits {
			return Wides
		}
	}
	return Ints
}

// IsInteger reports whether the type is a signed or unsigned integer.
func (t *Type) IsInteger() bool { return t.Kind >= Int8 && t.Kind <= Int128 }

// IsUnsigned reports whether the type is an unsigned integer.
func (t *Type) IsUnsigned() bool { return t.Kind >= UInt8 && t.Kind <= UInt64 }

// IsFloat reports whether the type is Float32 or Float64.
func (t *Type) IsFloat() bool { return t.Kind == Float32 || t.Kind == Float64 }

// IsNumber reports whether the type is an integer, a float or a decimal.
func (t *Type) IsNumber() bool { return t.Kind >= Int8 && t.Kind <= Numeric }

// IsText reports whether the type holds character strings.
func (t *Type) IsText() bool {
	return t.Kind >= String && t.Kind <= FixedString || t.Kind == Name || t.Kind == QChar
}

// NamesObjects reports whether the type is one of the reg* types, whose text is an object's name.
func (t *Type) NamesObjects() bool { return t.Kind == OID && t.Flavor != 0 && t.Flavor != oidXID }

// IntRange returns the least and greatest value of a type of class Ints. For
// UInt64, whose upper half reads as negative, it returns the lower half.
func (t *Type) IntRange() (lo, hi int64) {
	switch t.Kind {
	case Bool:
		return 0, 1
	case Int8:
		return math.MinInt8, math.MaxInt8
	case Int16, Enum:
		return math.MinInt16, math.MaxInt16
	case Int32:
		return math.MinInt32, math.MaxInt32
	case UInt8:
		return 0, math.MaxUint8
	case UInt16:
		return 0, math.MaxUint16
	case UInt32, OID, IPv4:
		return 0, math.MaxUint32
	case Time:
		return 0, MicrosPerDay
	case UInt64:
		return 0, math.MaxInt64
	case Decimal:
		return 1 - Pow10[t.Precision], Pow10[t.Precision] - 1
	case Date:
		if t.Narrow {
			return 0, math.MaxUint16
		}
		return math.MinInt32, math.MaxInt32
	case Instant:
		if t.Narrow {
			return 0, math.MaxUint32
		}
	}
	return math.MinInt64, math.MaxInt64
}

// Pow10 holds the powers of ten that fit in an int64.
var Pow10 = [MaxNarrowDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// WithNullable returns the type with its Nullable flag set as given.
func (t *Type) WithNullable(nullable bool) *Type {
	if t.Nullable == nullable {
		return t
	}
	changed := *t
	changed.Nullable = nullable
	return &changed
}

// AsDerived returns the type of a computed value: t, marked if it is a Decimal.
func (t *Type) AsDerived() *Type {
	if t.Kind != Decimal || t.Derived {
		return t
	}
	changed := *t
	changed.Derived = true
	return &changed
}

// Same reports whether two types are equal but for Nullable, Rounds, Declared and Derived.
func (t *Type) Same(u *Type) bool {
	return t == u || t.Kind == u.Kind && t.Narrow == u.Narrow && t.Precision == u.Precision && t.Scale == u.Scale &&
		t.Length == u.Length && t.Zone == u.Zone && t.Function == u.Function && slices.Equal(t.Labels, u.Labels) &&
		slices.Equal(t.Params, u.Params) && slices.EqualFunc(t.Args, u.Args, (*Type).Same) &&
		t.Flavor == u.Flavor && (t.Elem == nil || t.Elem.Same(u.Elem)) &&
		slices.EqualFunc(t.Fields, u.Fields, func(f, g Field) bool { return f.Name == g.Name && f.Type.Same(g.Type) })
}

// Field is a named column of a table or a result, or a field of a record.
type Field struct {
	Name string
	Type *Type
}

// FieldTypes returns the type of each field.
func FieldTypes(fields []Field) []*Type {
	types := make([]*Type, len(fields))
	for i, field := range fields {
		types[i] = field.Type
	}
	return types
}
