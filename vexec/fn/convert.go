package fn

import (
	"fmt"

	"github.com/pgch/pgch/column"
)

func init() {
	for _, t := range []*column.Type{
		column.TypeInt8, column.TypeInt16, column.TypeInt32, column.TypeInt64, column.TypeInt128,
		column.TypeUInt8, column.TypeUInt16, column.TypeUInt32, column.TypeUInt64,
	} {
		registerConversion(t, "Converts to "+t.String()+", dropping any fraction. A value that does not fit is an error.", "42.9", "42")
	}
	registerConversion(column.TypeFloat32, "Converts to Float32.", "'1.5'", "1.5")
	registerConversion(column.TypeFloat64, "Converts to Float64.", "'1.5'", "1.5")
	registerConversion(column.TypeBool, "Converts to Bool: a number is true unless it is zero.", "2", "t")
	registerConversion(column.TypeUUID, "Reads a UUID.", "'5f0c1d2e00004000800000000000abcd'", "5f0c1d2e-0000-4000-8000-00000000abcd")
	for _, size := range decimalSizes {
		size.register()
	}
	registerFamily(conversionCategory,
		Function{Name: "toString", Signature: "toString(value) or toString(time, zone)",
			Description: "The value as ClickHouse prints it. A time is shown in the given zone, else its own, else the server's.",
			Example:     "toString(42)", Answer: "42", Bind: rebinding(1, "UTC", bindToString)},
		Function{Name: "toFixedString", Signature: "toFixedString(string, length)",
			Description: "Pads with zero bytes to a constant length. A longer string is an error.",
			Example:     "toFixedString('ab', 2)", Answer: "ab", Bind: bindToFixedString})
	registerFamily(otherCategory,
		Function{Name: "toTypeName", Signature: "toTypeName(value)",
			Description: "ClickHouse's name for the value's type.",
			Example:     "toTypeName(toUInt8(1))", Answer: "UInt8", Bind: ofType(func(arg Arg) *column.Vector { return column.ConstString(column.TypeString, clickHouseTypeName(arg)) })},
		Function{Name: "pg_typeof", Signature: "pg_typeof(value)",
			Description: "PostgreSQL's name for the value's type.",
			Example:     "pg_typeof(1.5)", Answer: "numeric", Bind: ofType(regType)})
}

// convert is a cast as ClickHouse makes it, whatever the session's dialect and zone.
func convert(env *Env, from, to *column.Type) (*Call, error) {
	if from.Kind == column.Unknown {
		from = column.TypeString
	}
	return Cast(env.clickHouse(), from.WithNullable(false), to, Explicit)
}

func registerConversion(t *column.Type, description, example, answer string) {
	name := "to" + t.String()
	registerFamily(conversionCategory, Function{Name: name, Signature: name + "(value)", Description: description, Example: name + "(" + example + ")", Answer: answer,
		Bind: func(env *Env, args []Arg) (*Call, error) {
			if len(args) != 1 {
				return nil, nil
			}
			return convert(env, args[0].Type, t)
		}})
}

// convertWith converts the first argument to a type that the others have described.
func convertWith(env *Env, args []Arg, to *column.Type) (*Call, error) {
	call, err := convert(env, args[0].Type, to)
	if err != nil {
		return nil, err
	}
	return call.ignoring(args[1:]...), nil
}

// decimalSize is one of ClickHouse's widths of Decimal, and the function that converts to it.
type decimalSize struct {
	name      string
	precision int
}

var decimalSizes = []decimalSize{{"toDecimal32", 9}, {"toDecimal64", column.MaxNarrowDigits}, {"toDecimal128", column.MaxDigits}}

func (d decimalSize) register() {
	registerFamily(conversionCategory, Function{Name: d.name, Signature: d.name + "(value, scale)",
		Description: fmt.Sprintf("Converts to Decimal(%d, scale), dropping any further digits.", d.precision),
		Example:     d.name + "('1.239', 2)", Answer: "1.23",
		Bind: d.withScale(func(to *column.Type) bindFunc {
			return func(env *Env, args []Arg) (*Call, error) {
				if len(args) != 2 {
					return nil, nil
				}
				return convertWith(env, args, to)
			}
		})})
}

// withScale binds for the type whose scale is the second argument.
func (d decimalSize) withScale(bindFor func(*column.Type) bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) < 2 {
			return nil, nil
		}
		scale, err := constantSize(args[1], "scale", 0, d.precision)
		if err != nil {
			return nil, err
		}
		return bindFor(column.DecimalType(d.precision, scale))(env.clickHouse(), args)
	}
}

const maxFixedString = 1<<24 - 1 // as in ClickHouse

func bindToFixedString(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 || !accepts(args[:1], column.TypeString) {
		return nil, nil
	}
	length, err := constantSize(args[1], "length", 1, maxFixedString)
	if err != nil {
		return nil, err
	}
	return convertWith(env, args, &column.Type{Kind: column.FixedString, Length: length})
}

func bindToString(env *Env, args []Arg) (*Call, error) {
	if len(args) == 1 {
		return convert(env, args[0].Type, column.TypeString)
	}
	if len(args) != 2 || args[0].Type.Kind != column.Instant {
		return nil, nil
	}
	z, err := zoningOf(env, args[0].Type, args[1:])
	if z.zone == nil {
		return nil, err
	}
	zoned := *args[0].Type
	zoned.Zone = z.name
	return convertWith(env, []Arg{{Type: &zoned}, args[1]}, column.TypeString)
}

func clickHouseTypeName(arg Arg) string {
	if arg.Type.Kind == column.Unknown && arg.known() {
		return column.TypeString.String()
	}
	return arg.Type.String()
}

func regType(arg Arg) *column.Vector {
	return column.ConstInt(column.TypeRegType, int64(column.PGTypeNamed(arg.Type.PGName()).OID))
}

func ofType(describe func(Arg) *column.Vector) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 1 {
			return nil, nil
		}
		return constantCall(describe(args[0]), args[0].Type), nil
	}
}
