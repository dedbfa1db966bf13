package planner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
)

// typeMaker builds a type from the arguments after its name.
type typeMaker func(*sql.TypeName) (*column.Type, error)

var clickHouseTypes = map[string]typeMaker{
	"IPv4": plain(column.TypeIPv4), "IPv6": plain(column.TypeIPv6),
	"Bool": plain(column.TypeBool), "UUID": plain(column.TypeUUID), "String": plain(column.TypeString),
	"Int8": plain(column.TypeInt8), "Int16": plain(column.TypeInt16), "Int32": plain(column.TypeInt32),
	"Int64": plain(column.TypeInt64), "Int128": plain(column.TypeInt128),
	"UInt8": plain(column.TypeUInt8), "UInt16": plain(column.TypeUInt16),
	"UInt32": plain(column.TypeUInt32), "UInt64": plain(column.TypeUInt64),
	"Float32": plain(column.TypeFloat32), "Float64": plain(column.TypeFloat64),
	"Date": plain(column.TypeDate16), "Date32": plain(column.TypeDate),
	"DateTime": dateTimeType, "DateTime64": dateTime64Type,
	"Decimal":   decimalOr(column.DecimalType(10, 0)),
	"Decimal32": decimalOf(9), "Decimal64": decimalOf(column.MaxNarrowDigits), "Decimal128": decimalOf(column.MaxDigits),
	"FixedString": sized(column.FixedString, -1),
	"Enum":        enumType, "Enum8": enumType, "Enum16": enumType,
}

// typeAliases are the names, mostly MySQL's, that ClickHouse has for its types and PostgreSQL lacks.
var typeAliases = map[string]string{
	"tinyint": "Int8", "int1": "Int8", "byte": "Int8", "mediumint": "Int32", "signed": "Int64", "unsigned": "UInt64",
	"single": "Float32", "double": "Float64", "inet4": "IPv4", "inet6": "IPv6",
	"tinytext": "String", "mediumtext": "String", "longtext": "String", "clob": "String",
	"tinyblob": "String", "mediumblob": "String", "longblob": "String", "blob": "String",
}

// simpleFunctions are the aggregates whose result is all of their state, so that they can be applied again to it.
var simpleFunctions = []string{
	"any", "anyLast", "min", "max", "sum", "sumWithOverflow", "any_respect_nulls", "anyLast_respect_nulls",
	"groupBitAnd", "groupBitOr", "groupBitXor",
	"groupArrayArray", "groupArrayLastArray", "groupUniqArrayArray", "groupUniqArrayArrayMap",
	"sumMap", "minMap", "maxMap", "sumMappedArrays", "minMappedArrays", "maxMappedArrays",
}

// SimpleFunction returns the proper spelling of an aggregate that SimpleAggregateFunction takes, and else "".
func SimpleFunction(name string) string {
	if i := slices.IndexFunc(simpleFunctions, func(f string) bool { return strings.EqualFold(f, name) }); i >= 0 {
		return simpleFunctions[i]
	}
	return ""
}

// postgresTypes are those of PostgreSQL's types that take arguments.
var postgresTypes = map[string]typeMaker{
	"float": floatType, "numeric": decimalOr(column.TypeNumeric),
	"varchar": sized(column.VarChar, 0), "bpchar": sized(column.Char, 0),
	"char": sized(column.Char, 1), "character": sized(column.Char, 1),
	"time": clockOf(column.Time), "timestamp": clockOf(column.Timestamp), "timestamptz": clockOf(column.Instant),
	"interval": intervalType,
}

// unbuiltTypes exist in PostgreSQL or ClickHouse, but not in column's table of types.
var unbuiltTypes = strings.Fields(`time64 uint128 int256 uint256 decimal256 bfloat16
	variant dynamic nothing line lseg box path polygon circle int4range int8range numrange daterange tsrange tstzrange`)

// ResolveType returns the type that a column declared with name has. It is
// nullable if name is PostgreSQL's or is wrapped in Nullable.
func ResolveType(name *sql.TypeName) (*column.Type, error) {
	t, err := resolveType(name)
	if err == nil && name.Array {
		if t.Kind == column.State || t.Kind == column.Void {
			return nil, errorAt(name, sqlerr.UndefinedObject, "could not find array type for data type %s", name.Name)
		}
		t = column.ArrayOf(t.WithNullable(true)).WithNullable(true)
	}
	return t, at(name, err)
}

// TypeNamed returns the type that a string names in ClickHouse's spelling.
func TypeNamed(text string) (t *column.Type, err error) {
	name, err := sql.ParseType(text, sql.ClickHouse)
	if err == nil {
		t, err = ResolveType(name)
	}
	if err != nil { // whose position is within the string, and so is dropped
		return nil, sqlerr.New(sqlerr.From(err).Code, "%s", sqlerr.From(err).Message)
	}
	return t, nil
}

// castTarget is ResolveType, and also takes a table's name for the type of its rows.
func (b *binder) castTarget(name *sql.TypeName) (*column.Type, error) {
	t, err := ResolveType(name)
	if err == nil || sqlerr.From(err).Code != sqlerr.UndefinedObject || b.ctx.Catalog == nil || name.Args != nil {
		return t, err
	}
	relation, missing := b.ctx.Catalog.Relation(name.Schema, name.Name)
	if missing != nil {
		return nil, err
	}
	ref := &sql.TableRef{TableName: sql.TableName{Pos: name.Pos, Schema: name.Schema, Name: name.Name}}
	var fields []column.Field
	for _, c := range b.named(ref, relation, b.scopeOf("", name.Name, relation.Fields)).columns {
		if !c.notInStar {
			fields = append(fields, column.Field{Name: c.name, Type: c.Type().WithNullable(true)})
		}
	}
	if t = column.RecordOf(fields); name.Array {
		t = column.ArrayOf(t.WithNullable(true))
	}
	return t.WithNullable(true), nil
}

func resolveType(name *sql.TypeName) (*column.Type, error) {
	if name.Schema != "" {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name.Schema+"."+name.Name)
	}
	if build, ok := clickHouseTypes[name.Name]; ok {
		return build(name)
	}
	lower := strings.ToLower(name.Name)
	build, ok := postgresTypes[lower]
	if !ok {
		build, ok = postgresTypes[internalTypeNames[lower]]
	}
	builtIn := column.PGTypeNamed(cmp.Or(internalTypeNames[lower], lower))
	if !ok && builtIn != nil && builtIn.Type != nil {
		build, ok = plain(builtIn.Type), true
	}
	if ok {
		t, err := build(name)
		if err != nil {
			return nil, err
		}
		return t.WithNullable(true), nil
	}
	if alias, ok := typeAliases[lower]; ok {
		return clickHouseTypes[alias](name)
	}
	for spelling, build := range clickHouseTypes {
		if strings.EqualFold(spelling, lower) {
			return build(name)
		}
	}

	switch lower {
	case "nullable", "lowcardinality":
		if len(name.Args) != 1 || name.Args[0].Type == nil {
			return nil, badType(name, "one type")
		}
		t, err := ResolveType(name.Args[0].Type)
		if err != nil {
			return nil, err
		}
		if lower == "nullable" && t.Kind == column.State {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "an AggregateFunction cannot be Nullable")
		}
		return t.WithNullable(t.Nullable || lower == "nullable"), nil
	case "array":
		return arrayType(name)
	case "tuple":
		return tupleType(name)
	case "nested":
		entry, err := tupleType(name)
		if err != nil || !entry.HasFieldNames() {
			return nil, cmp.Or(err, badType(name, "names and types"))
		}
		return &column.Type{Kind: column.Array, Elem: entry, Declared: true}, nil
	case "map":
		return mapType(name)
	case "aggregatefunction":
		return stateType(name)
	case "simpleaggregatefunction":
		if len(name.Args) != 2 || name.Args[0].Type == nil || name.Args[1].Type == nil {
			return nil, badType(name, "a function and a type")
		}
		if SimpleFunction(name.Args[0].Type.Name) == "" {
			return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "SimpleAggregateFunction does not take this function").
				WithHint("It takes %s. Use AggregateFunction for any other.", strings.Join(simpleFunctions, ", "))
		}
		return ResolveType(name.Args[1].Type)
	}
	if builtIn != nil || slices.Contains(unbuiltTypes, lower) {
		return nil, sqlerr.Unsupported("type %s", name.Name)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(clickHouseTypes)), slices.Sorted(maps.Keys(internalTypeNames)),
		slices.Sorted(maps.Keys(postgresTypes)), []string{"Nullable", "LowCardinality", "Array", "Tuple", "Map", "AggregateFunction"})
	for _, t := range column.PGTypes() {
		if t.Type != nil && t.Type.Kind != column.Array {
			known = append(known, t.Name)
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name.Name).Suggest(name.Name, known)
}

func badType(name *sql.TypeName, takes string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "type %s takes %s", name.Name, takes)
}

// integerArgs returns the arguments if they are all integers, and from least to most in number.
func integerArgs(args []sql.TypeArg, least, most int) (numbers []int, ok bool) {
	for _, arg := range args {
		if arg.Value == nil || arg.Value.Kind != sql.Integer || arg.Number != nil {
			return nil, false
		}
		n, err := strconv.Atoi(arg.Value.Text)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, n)
	}
	return numbers, len(args) >= least && len(args) <= most
}

func plain(t *column.Type) typeMaker {
	return func(name *sql.TypeName) (*column.Type, error) {
		if len(name.Args) > 0 {
			return nil, sqlerr.New(sqlerr.SyntaxError, "type modifier is not allowed for type %q", name.Name)
		}
		return t, nil
	}
}

// sized makes a string type whose length is implied, unless that is negative.
func sized(kind column.Kind, implied int) typeMaker {
	const maxLength = 10 << 20 // PostgreSQL's
	return func(name *sql.TypeName) (*column.Type, error) {
		if len(name.Args) == 0 && implied >= 0 {
			return &column.Type{Kind: kind, Length: implied}, nil
		}
		n, ok := integerArgs(name.Args, 1, 1)
		if !ok || n[0] < 1 || n[0] > maxLength {
			return nil, badType(name, "a length from 1 to "+strconv.Itoa(maxLength))
		}
		return &column.Type{Kind: kind, Length: n[0]}, nil
	}
}

func floatType(name *sql.TypeName) (*column.Type, error) {
	switch bits, ok := integerArgs(name.Args, 0, 1); {
	case !ok || len(bits) == 1 && (bits[0] < 1 || bits[0] > 53):
		return nil, badType(name, "a precision from 1 to 53 bits")
	case len(bits) == 1 && bits[0] <= 24:
		return column.TypeFloat32, nil
	}
	return column.TypeFloat64, nil
}

// decimalOr makes a decimal, or bare if there are no arguments.
func decimalOr(bare *column.Type) typeMaker {
	return func(name *sql.TypeName) (*column.Type, error) {
		if len(name.Args) == 0 {
			return bare, nil
		}
		n, ok := integerArgs(name.Args, 1, 2)
		if !ok || n[0] < 1 || n[0] > 1000 {
			return nil, badType(name, "a precision of at least 1, and a scale")
		}
		precision, scale := n[0], append(n, 0)[1]
		if precision > column.MaxDigits {
			return nil, sqlerr.Unsupported("a precision above %d", column.MaxDigits).WithHint("Plain numeric holds any number of digits.")
		}
		if scale < 0 || scale > precision {
			return nil, sqlerr.Unsupported("a scale that is negative or above the precision")
		}
		return column.DecimalType(precision, scale), nil
	}
}

func decimalOf(precision int) typeMaker {
	return func(name *sql.TypeName) (*column.Type, error) {
		scale, ok := integerArgs(name.Args, 1, 1)
		if !ok || scale[0] < 0 || scale[0] > precision {
			return nil, badType(name, "a scale from 0 to "+strconv.Itoa(precision))
		}
		return column.DecimalType(precision, scale[0]), nil
	}
}

// intervalType takes only the restrictions that leave every value as it is.
func intervalType(name *sql.TypeName) (*column.Type, error) {
	scale, ok := integerArgs(name.Args, 0, 1)
	if scale = append(scale, 6); !ok || scale[0] < 0 {
		return nil, badType(name, "a precision from 0 to 6")
	}
	if scale[0] < 6 || name.Fields != "" && !strings.HasSuffix(name.Fields, "second") {
		return nil, sqlerr.Unsupported("an interval type with fewer fields or digits").WithHint("Use plain interval, and date_trunc to drop fields.")
	}
	return column.TypeInterval, nil
}

func clockOf(kind column.Kind) typeMaker {
	return func(name *sql.TypeName) (*column.Type, error) {
		scale, ok := integerArgs(name.Args, 0, 1)
		if scale = append(scale, 6); !ok || scale[0] < 0 {
			return nil, badType(name, "a precision from 0 to 6")
		}
		return &column.Type{Kind: kind, Scale: min(scale[0], 6), Rounds: kind == column.Instant}, nil
	}
}

// cutZone takes a time zone, if there is one, off the end of a type's arguments.
func cutZone(args []sql.TypeArg) (rest []sql.TypeArg, zone string, err error) {
	if len(args) == 0 {
		return nil, "", nil
	}
	last := args[len(args)-1]
	if last.Value == nil || last.Value.Kind != sql.String || last.Number != nil {
		return args, "", nil
	}
	_, err = column.LoadZone(last.Value.Text)
	return args[:len(args)-1], last.Value.Text, at(last.Value, err)
}

func dateTimeType(name *sql.TypeName) (*column.Type, error) {
	rest, zone, err := cutZone(name.Args)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return dateTime64Type(name)
	}
	return &column.Type{Kind: column.Instant, Narrow: true, Zone: zone}, nil
}

func dateTime64Type(name *sql.TypeName) (*column.Type, error) {
	rest, zone, err := cutZone(name.Args)
	if err != nil {
		return nil, err
	}
	scale, ok := integerArgs(rest, 0, 1)
	if scale = append(scale, 3); !ok || scale[0] < 0 || scale[0] > 9 {
		return nil, badType(name, "a precision from 0 to 9, and a time zone")
	}
	return &column.Type{Kind: column.Instant, Scale: scale[0], Zone: zone}, nil
}

// enumType numbers a label that has no number one above the label before it.
func enumType(name *sql.TypeName) (*column.Type, error) {
	t := &column.Type{Kind: column.Enum, Narrow: !strings.HasSuffix(name.Name, "16")}
	names, numbers, next := map[string]bool{}, map[int64]bool{}, int64(1)
	for _, arg := range name.Args {
		if arg.Value == nil || arg.Value.Kind != sql.String {
			return nil, badType(name, "labels in quotes")
		}
		if arg.Number != nil {
			var err error
			if next, err = strconv.ParseInt(arg.Number.Text, 10, 64); err != nil {
				return nil, badType(name, "whole numbers")
			}
		}
		if next < math.MinInt8 || next > math.MaxInt8 {
			if strings.HasSuffix(name.Name, "8") || next < math.MinInt16 || next > math.MaxInt16 {
				return nil, errorAt(arg.Value, sqlerr.NumericValueOutOfRange, "%d is out of range for type %s", next, name.Name)
			}
			t.Narrow = false
		}
		if names[arg.Value.Text] || numbers[next] {
			return nil, at(arg.Value, badType(name, "each label and each number once"))
		}
		names[arg.Value.Text], numbers[next] = true, true
		t.Labels = append(t.Labels, column.EnumLabel{Name: arg.Value.Text, Value: next})
		next++
	}
	if len(t.Labels) == 0 {
		return nil, badType(name, "at least one label")
	}
	slices.SortFunc(t.Labels, func(a, b column.EnumLabel) int { return cmp.Compare(a.Value, b.Value) })
	return t, nil
}

func stateType(name *sql.TypeName) (*column.Type, error) {
	if len(name.Args) == 0 || slices.ContainsFunc(name.Args, func(arg sql.TypeArg) bool { return arg.Type == nil }) {
		return nil, badType(name, "a function and the types of its arguments")
	}
	function := name.Args[0].Type
	var params []column.Param
	for _, arg := range function.Args {
		if arg.Value == nil {
			return nil, badType(name, "numbers or strings as the function's parameters")
		}
		if arg.Value.Kind == sql.String {
			params = append(params, arg.Value.Text)
			continue
		}
		param, err := strconv.ParseFloat(arg.Value.Text, 64)
		if err != nil {
			return nil, badType(name, "numbers or strings as the function's parameters")
		}
		params = append(params, param)
	}
	var args []*column.Type
	for _, arg := range name.Args[1:] {
		t, err := ResolveType(arg.Type)
		if err != nil {
			return nil, err
		}
		args = append(args, t)
	}
	t, err := agg.StateType(function.Name, params, args)
	return t, at(function, err)
}
