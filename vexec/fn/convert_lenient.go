package fn

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
)

// This file holds the conversions that give NULL, zero or a default for what does not convert.

func init() {
	for _, t := range []*column.Type{
		column.TypeInt8, column.TypeInt16, column.TypeInt32, column.TypeInt64, column.TypeInt128,
		column.TypeUInt8, column.TypeUInt16, column.TypeUInt32, column.TypeUInt64, column.TypeFloat32, column.TypeFloat64,
	} {
		registerLenient(t, "0")
		name := "to" + t.String() + "OrDefault"
		registerFamily(conversionCategory, Function{Name: name, Signature: name + "(value[, default])",
			Description: "Converts to " + t.String() + " if that loses nothing, and otherwise gives the default, or 0.",
			Example:     name + "('x', 7)", Answer: "7", Bind: inClickHouse(bindCastOrDefault(t, 1))})
	}
	for _, size := range decimalSizes {
		what := fmt.Sprintf(" Decimal(%d, scale), giving ", size.precision)
		registerFamily(conversionCategory,
			Function{Name: size.name + "OrZero", Signature: size.name + "OrZero(string, scale)", Description: "Reads text as" + what + "0 if it is not one.",
				Example: size.name + "OrZero('x', 1)", Answer: "0.0", Bind: size.withScale(bindLenientDecimal)},
			Function{Name: size.name + "OrNull", Signature: size.name + "OrNull(string, scale)", Description: "Reads text as" + what + "NULL if it is not one.",
				Example: size.name + "OrNull('1.25', 1)", Answer: "1.2", Bind: size.withScale(func(t *column.Type) bindFunc { return bindLenientDecimal(t.WithNullable(true)) })},
			Function{Name: size.name + "OrDefault", Signature: size.name + "OrDefault(value, scale[, default])", Description: "Converts to" + what + "the default, or 0, if that fails.",
				Example: size.name + "OrDefault('x', 1, 7)", Answer: "7.0", Bind: size.withScale(func(t *column.Type) bindFunc { return bindCastOrDefault(t, 2) })})
	}
}

func registerLenient(t *column.Type, zero string) {
	name, what := "to"+t.String(), "Reads text as "+t.String()+", giving "
	registerFamily(conversionCategory,
		Function{Name: name + "OrZero", Signature: name + "OrZero(string)", Description: what + zero + " if it is not one.",
			Example: name + "OrZero('x')", Answer: zero, Bind: inClickHouse(bindLenient(t))},
		Function{Name: name + "OrNull", Signature: name + "OrNull(string)", Description: what + "NULL if it is not one.",
			Example: "isNull(" + name + "OrNull('x'))", Answer: "t", Bind: inClickHouse(bindLenient(t.WithNullable(true)))})
}

// bindLenient gives the type's default, which is NULL if it is nullable, for text that does not parse.
func bindLenient(to *column.Type) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if !accepts(args, column.TypeString) {
			return nil, nil
		}
		return lenientCall(env, to), nil
	}
}

func bindLenientDecimal(to *column.Type) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		return lenientCall(env, to).ignoring(args[1]), nil
	}
}

// bindCastOrDefault finds the default, if there is one, at the given place among the arguments.
func bindCastOrDefault(to *column.Type, place int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != place && len(args) != place+1 {
			return nil, nil
		}
		attempt, err := AccurateCast(env, args[0], to, true)
		if err != nil {
			return nil, err
		}
		p := newPipeline(env, args)
		tried := p.add(attempt, p.cast(p.input(0), attempt.Args[0]))
		if len(args) == place {
			return p.call(p.apply("assumeNotNull", tried))
		}
		return p.withFallback(tried, p.input(place))
	}
}

func lenientCall(env *Env, to *column.Type) *Call {
	options := env.textOptions()
	return &Call{Args: []*column.Type{column.TypeString}, Result: to, NewKernel: func() Kernel {
		var scratch column.Vector
		var failed []bool
		read := lenientReader(to, options)
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			failed = column.Resize(failed, rows)
			if read(dst, values[string](args[0], &scratch), failed); to.Nullable {
				dst.AddNulls(failed)
			}
			return nil
		}
	}}
}

// lenientReader makes dst the texts as values, with the type's zero for those that it marks as failed.
// Making an error costs ten times as much as reading a number, so numbers avoid the decoder's.
func lenientReader(to *column.Type, options column.TextOptions) func(dst *column.Vector, texts []string, failed []bool) {
	switch {
	case to.IsInteger() && to.Class() == column.Ints:
		limits := typeSpan(to)
		return func(dst *column.Vector, texts []string, failed []bool) {
			out := dst.MakeInts(to, len(texts))
			for i, s := range texts {
				out[i], failed[i] = readIntegerWithin(s, -limits.lo.Lo, limits.hi.Lo)
			}
		}
	case to.IsFloat():
		return func(dst *column.Vector, texts []string, failed []bool) {
			out := dst.MakeFloats(to, len(texts))
			for i, s := range texts {
				if out[i], failed[i] = 0, !isNumeral(s) && !namesFloat(s); !failed[i] {
					out[i], _ = strconv.ParseFloat(s, 8*storedSize(to)) // too large a number is infinite, as in ClickHouse
				}
			}
		}
	}
	decode, zero := column.TextDecoder(to, options), column.DefaultValue(to.WithNullable(false))
	return func(dst *column.Vector, texts []string, failed []bool) {
		dst.MakeZeros(to, 0)
		for i, s := range texts {
			// The decoder allows spaces around a value, as PostgreSQL does and ClickHouse does not.
			if failed[i] = s == "" || strings.TrimSpace(s) != s || to.IsNumber() && !isNumeral(s); !failed[i] {
				_, err := decode(dst, texts[i:i+1])
				failed[i] = err != nil
			}
			if failed[i] {
				dst.Append(zero)
			}
		}
	}
}

func withoutSign(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

// readIntegerWithin reads an integer from -below to above.
func readIntegerWithin(s string, below, above uint64) (x int64, failed bool) {
	digits, size := withoutSign(s), uint64(0)
	for i := range len(digits) {
		digit := uint64(digits[i] - '0')
		overflow, tens := bits.Mul64(size, 10)
		if size = tens + digit; digit > 9 || overflow != 0 || size < tens {
			return 0, true
		}
	}
	switch {
	case digits == "":
	case s[0] != '-' && size <= above:
		return int64(size), false
	case s[0] == '-' && size <= below && below > 0:
		return -int64(size), false
	}
	return 0, true
}

// isNumeral reports whether s is decimal digits, perhaps with a sign, a point and an exponent.
func isNumeral(s string) bool {
	s = withoutSign(s)
	skipDigits := func() (count int) {
		for count < len(s) && s[count]-'0' <= 9 {
			count++
		}
		s = s[count:]
		return count
	}
	count := skipDigits()
	if s != "" && s[0] == '.' {
		s = s[1:]
		count += skipDigits()
	}
	if count > 0 && s != "" && s[0]|0x20 == 'e' {
		s = withoutSign(s[1:])
		count = skipDigits()
	}
	return count > 0 && s == ""
}

func namesFloat(s string) bool {
	return strings.EqualFold(withoutSign(s), "inf") || strings.EqualFold(withoutSign(s), "infinity") || strings.EqualFold(s, "nan")
}
