package fn

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

func init() {
	registerFamily(arithmeticCategory,
		Function{Name: "+", Aliases: []string{"plus"}, Signature: "number + number, date + days, or time + interval",
			Description: "Adds. An integer counts days beside a date and seconds beside a time.",
			Example:     "1 + 2", Answer: "3", Bind: arithmetic{op: opAdd}.bind},
		Function{Name: "-", Aliases: []string{"minus"}, Signature: "number - number, date - days, time - interval, or time - time",
			Description: "Subtracts. Two dates differ by days, and two times by an interval, or by seconds in the clickhouse dialect.",
			Example:     "1 - 3", Answer: "-2", Bind: arithmetic{op: opSubtract}.bind},
		Function{Name: "*", Aliases: []string{"multiply"}, Signature: "number * number, or interval * number",
			Description: "Multiplies.",
			Example:     "1.5 * 3", Answer: "4.5", Bind: arithmetic{op: opMultiply}.bind},
		Function{Name: "/", Signature: "number / number, or interval / number",
			Description: "Divides. Two signed integers give an integer, except in the clickhouse dialect.",
			Example:     "7 / 2", Answer: "3", Bind: arithmetic{op: opDivide}.bind},
		Function{Name: "divide", Signature: "divide(number, number)",
			Description: "Divides as ClickHouse does, in either dialect: integers give a Float64.",
			Example:     "divide(7, 2)", Answer: "3.5", Bind: inClickHouse(arithmetic{op: opDivide}.bind)},
		Function{Name: "%", Aliases: []string{"mod", "modulo", "moduloLegacy"}, Signature: "number % number",
			Description: "The remainder of a division, with the sign of the dividend.",
			Example:     "-17 % 5", Answer: "-2", Bind: arithmetic{op: opModulo}.bind},
		Function{Name: "intDiv", Signature: "intDiv(number, number)",
			Description: "Divides and drops the fraction.",
			Example:     "intDiv(-17, 5)", Answer: "-3", Bind: arithmetic{op: opQuotient}.bind},
		Function{Name: "intDivOrZero", Signature: "intDivOrZero(number, number)",
			Description: "Like intDiv, but 0 if the divisor is.",
			Example:     "intDivOrZero(7, 0)", Answer: "0", Bind: bindOrZero(opQuotient)},
		Function{Name: "moduloOrZero", Signature: "moduloOrZero(number, number)",
			Description: "Like %, but 0 if the divisor is.",
			Example:     "moduloOrZero(7, 0)", Answer: "0", Bind: bindOrZero(opModulo)},
		Function{Name: "negate", Signature: "-number, or -interval",
			Description: "Changes the sign.",
			Example:     "negate(3)", Answer: "-3", Bind: bindNegate},
		Function{Name: "abs", Signature: "abs(number)",
			Description: "The absolute value.",
			Example:     "abs(-3)", Answer: "3", Bind: bindAbs})
	registerFamily(mathCategory, Function{Name: "sign", Signature: "sign(number)",
		Description: "-1, 0 or 1 as the number is negative, zero or positive.",
		Example:     "sign(-3)", Answer: "-1", Bind: bindSign})
}

// arithmetic types a binary operator.
type arithmetic struct {
	op     operator
	orZero bool
}

func (f arithmetic) bind(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 {
		return nil, nil
	}
	a, b := args[0], args[1]
	if !f.orZero && (a.Type.Kind == column.Time || b.Type.Kind == column.Time) {
		return bindClock(env, f.op, a, b), nil
	}
	if !f.orZero && (isTimeOrInterval(a.Type) || isTimeOrInterval(b.Type)) {
		return bindTemporal(env, f.op, a, b).overInfinity(), nil
	}
	x, y, clickHouse := operandTypes(env, a, b)
	var call *Call
	switch {
	case x.IsInteger() && y.IsInteger() && !(clickHouse && f.op == opDivide):
		call = f.exact(x, y, f.integerResult(x, y, clickHouse))
	case !x.IsNumber() || !y.IsNumber() || f.orZero:
		return nil, nil
	case x.IsFloat() || y.IsFloat() || x.IsInteger() && y.IsInteger():
		return floatArithmetic(f.op, x, y, clickHouse, !env.ClickHouse), nil
	case f.op == opDivide && !env.ClickHouse:
		// Even beside an unsigned operand: at the left scale, 1.0 * n / count() would keep one digit.
		return decimalQuotient(a, b, x, y), nil
	default:
		if call = f.decimal(a, b, x, y, clickHouse); call == nil {
			return numericArithmetic(f.op), nil
		}
	}
	positive := func(arg Arg) bool { return arg.known() && isExact(arg.Type) && exactAt(arg.Const, 0).Sign() > 0 }
	return call.monotonic(f.op == opAdd || f.op == opSubtract && b.known() ||
		f.op != opModulo && positive(b) || f.op == opMultiply && positive(a)), nil
}

// operandTypes returns the types that two operands count as, and whether
// ClickHouse's rules type the result.
func operandTypes(env *Env, a, b Arg) (x, y *column.Type, clickHouse bool) {
	x, y = asNumber(a.Type), asNumber(b.Type)
	clickHouse = typedByClickHouse(env, x) || typedByClickHouse(env, y)
	if clickHouse {
		x, y = clickHouseOperand(a), clickHouseOperand(b)
	}
	return settleOperand(x, y), settleOperand(y, x), clickHouse
}

func typedByClickHouse(env *Env, t *column.Type) bool {
	return env.ClickHouse || t.IsUnsigned() || t.Kind == column.Int128
}

// asNumber counts a boolean as 0 or 1, and an IPv4 address as its 32 bits.
func asNumber(t *column.Type) *column.Type {
	switch t.Kind {
	case column.Bool:
		return column.TypeUInt8
	case column.IPv4:
		return column.TypeUInt32
	}
	return t.WithNullable(false)
}

// clickHouseOperand gives a literal the type that it has in ClickHouse.
func clickHouseOperand(arg Arg) *column.Type {
	switch t := asNumber(arg.Type); {
	case !arg.Literal || !arg.known():
		return t
	case t.IsInteger():
		x := exactAt(arg.Const, 0)
		return smallestInteger(span{x, x})
	}
	return column.TypeFloat64
}

// settleOperand gives a quoted literal or a parameter the type of its neighbour,
// without the limits of a declared size.
func settleOperand(t, other *column.Type) *column.Type {
	switch {
	case t.Kind != column.Unknown:
		return t
	case other.Kind == column.Unknown:
		return column.TypeInt32
	case other.Kind == column.Decimal:
		return column.TypeNumeric
	case other.IsUnsigned() && other.Kind != column.UInt64:
		return integerType(2*sizeOf(other), true)
	}
	return other
}

// sizeOf returns the bytes in an integer type.
func sizeOf(t *column.Type) int {
	switch {
	case t.Kind == column.Int128:
		return 16
	case t.IsUnsigned():
		return 1 << (t.Kind - column.UInt8)
	}
	return 1 << (t.Kind - column.Int8)
}

func integerType(size int, signed bool) *column.Type {
	pick := func(s, u *column.Type) *column.Type {
		if signed {
			return s
		}
		return u
	}
	switch size {
	case 1:
		return pick(column.TypeInt8, column.TypeUInt8)
	case 2:
		return pick(column.TypeInt16, column.TypeUInt16)
	case 4:
		return pick(column.TypeInt32, column.TypeUInt32)
	case 8:
		return pick(column.TypeInt64, column.TypeUInt64)
	}
	return column.TypeInt128
}

// smallestInteger returns the narrowest type that holds s, unsigned if it can be.
func smallestInteger(s span) *column.Type {
	size, signed := 1, s.lo.Sign() < 0
	for !typeSpan(integerType(size, signed)).covers(s) {
		size *= 2
	}
	return integerType(size, signed)
}

// doubled is the size to which ClickHouse widens an integer.
func doubled(size int) int { return max(size, min(2*size, 8)) }

func (f arithmetic) integerResult(x, y *column.Type, clickHouse bool) *column.Type {
	size, signed := max(sizeOf(x), sizeOf(y)), !x.IsUnsigned() || !y.IsUnsigned()
	switch {
	case !clickHouse:
		return integerType(size, true)
	case f.op == opModulo && x.IsUnsigned():
		return integerType(min(sizeOf(y), 8), false)
	case f.op == opModulo:
		return integerType(doubled(sizeOf(y)), true)
	case f.op == opQuotient && x.IsUnsigned() && signed:
		return integerType(doubled(sizeOf(x)), true)
	case f.op == opQuotient:
		return x
	}
	return integerType(doubled(size), signed || f.op == opSubtract)
}

func (f arithmetic) exact(x, y, result *column.Type) *Call {
	switch f.op {
	case opModulo:
		return division{rounding: remainder, orZero: f.orZero}.call(x, y, result)
	case opDivide, opQuotient:
		return division{rounding: towardZero, orZero: f.orZero}.call(x, y, result)
	}
	return exactCall(f.op, x, y, result)
}

func bindNegate(_ *Env, args []Arg) (*Call, error) {
	switch t := soleNumber(args); {
	case len(args) == 1 && asInterval(args[0]).Type.Kind == column.Interval:
		t = asInterval(args[0]).Type
		return map1(t, t, func(x column.Wide) (column.Wide, error) {
			return combineIntervals(opSubtract, column.Wide{}, x)
		}), nil
	case t == nil:
		return nil, nil
	case t.IsFloat():
		return mapFloats(t, func(x float64) float64 { return -x }), nil
	case t.Kind == column.Numeric:
		return mapNumeric(fixedPoint.negated, func(d *decimal) { d.Neg(d) }), nil
	case t.IsUnsigned():
		return times(t, integerType(doubled(sizeOf(t)), true), column.WideOf(-1)), nil
	default:
		return times(t, t, column.WideOf(-1)), nil
	}
}

func bindAbs(env *Env, args []Arg) (*Call, error) {
	switch t := soleNumber(args); {
	case t == nil:
		return nil, nil
	case t.IsFloat():
		return mapFloats(t, math.Abs), nil
	case t.Kind == column.Numeric:
		return mapNumeric(fixedPoint.size, func(d *decimal) { d.Abs(d) }), nil
	case t.IsUnsigned():
		return relabel(t, t), nil
	case t.Class() == column.Wides:
		return toExact(t, t, column.Wide.Abs), nil
	case env.ClickHouse && t.IsInteger():
		return absOfInts(t, integerType(sizeOf(t), false)), nil
	default:
		return absOfInts(t, t), nil
	}
}

func absOfInts(from, to *column.Type) *Call {
	limits := typeSpan(to)
	return newCall(to, func() Kernel {
		var in operand
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			v := args[0]
			lo, hi := v.IntBounds()
			greatest := max(uint64(-min(lo, 0)), uint64(max(hi, 0)))
			fits := limits.holds(column.WideOfUint(greatest))
			if fits && v.Shape == column.Packed && greatest <= math.MaxInt32 {
				kernel.AbsAffine(dst.MakePacked(to, rows, 0, 1, uint32(greatest)), v.Codes, uint32(v.Step), uint32(v.Base))
				return nil
			}
			out := dst.MakeInts(to, rows)
			for i, x := range in.ints(v) {
				out[i] = max(x, -x)
			}
			// The one value with no opposite stays negative.
			if !fits && !(span{hi: limits.hi}).covers(vectorSpan(dst)) {
				return outOfRange(to)
			}
			return nil
		}
	}, from)
}

func bindSign(env *Env, args []Arg) (*Call, error) {
	t := soleNumber(args)
	if t == nil {
		return nil, nil
	}
	sign := mapFloats(column.TypeFloat64, func(x float64) float64 { return float64(flag(x > 0)) - float64(flag(x < 0)) })
	switch {
	case typedByClickHouse(env, t):
		return sign.then(floatToExact(column.TypeFloat64, column.TypeInt8, true)), nil
	case t.Kind == column.Decimal:
		return fromExact(t, column.DecimalType(1, 0), func(x column.Wide) int64 { return int64(x.Sign()) }), nil
	case t.Kind == column.Numeric:
		return mapNumeric(fixedPoint.sign, func(d *decimal) {
			if !isNaNumeric(d) {
				d.SetInt64(int64(d.Sign()))
			}
		}), nil
	}
	return sign, nil
}
