package fn

import (
	"strings"

	"github.com/pgch/pgch/column"
)

func init() {
	for _, t := range []*column.Type{
		column.TypeInt8, column.TypeInt16, column.TypeInt32, column.TypeInt64, column.TypeInt128,
		column.TypeUInt8, column.TypeUInt16, column.TypeUInt32, column.TypeUInt64, column.TypeFloat32, column.TypeFloat64,
	} {
		registerLenient(t, "0")
	}
	registerLenient(column.TypeDate16, "1970-01-01")
	registerLenient(column.TypeDateTime, "1970-01-01 00:00:00+00")
}

func registerLenient(t *column.Type, zero string) {
	name, what := "to"+t.String(), "Reads text as "+t.String()+", giving "
	Register(Function{Name: name + "OrZero", Signature: name + "OrZero(string)", Description: what + zero + " if it is not one.",
		Example: name + "OrZero('x')", Answer: zero, Bind: inClickHouse(bindLenient(t))})
	Register(Function{Name: name + "OrNull", Signature: name + "OrNull(string)", Description: what + "NULL if it is not one.",
		Example: "isNull(" + name + "OrNull('x'))", Answer: "t", Bind: inClickHouse(bindLenient(t.WithNullable(true)))})
}

// bindLenient gives the type's default, which is NULL if it is nullable, for text that does not parse.
func bindLenient(to *column.Type) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if !accepts(args, column.TypeString) {
			return nil, nil
		}
		options := caster{env: env}.textOptions()
		call := newCall(to, func() Kernel { return lenientKernel(to, options) }, column.TypeString)
		call.Result = to
		return call, nil
	}
}

func lenientKernel(to *column.Type, options column.TextOptions) Kernel {
	var scratch column.Vector
	var failed []bool
	decode, zero := column.TextDecoder(to, options), column.DefaultValue(to.WithNullable(false))
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		dst.MakeZeros(to, 0)
		failed = column.Resize(failed, rows)
		texts := values[string](args[0], &scratch)
		for i, s := range texts {
			// The decoder allows spaces around a value, as PostgreSQL does and ClickHouse does not.
			if failed[i] = s == "" || strings.TrimSpace(s) != s; !failed[i] {
				_, err := decode(dst, texts[i:i+1])
				failed[i] = err != nil
			}
			if failed[i] {
				dst.Append(zero)
			}
		}
		if to.Nullable {
			dst.AddNulls(failed)
		}
		return nil
	}
}
