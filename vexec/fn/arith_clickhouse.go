package fn

import (
	"cmp"
	"math"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

// This file holds the arithmetic that only ClickHouse has.

func init() {
	orNull := func(name, plain string, bind bindFunc, aliases ...string) Function {
		return Function{Name: name, Aliases: aliases, Signature: name + "(number, number)", Description: "Like " + plain + ", but NULL if the divisor is 0.",
			Example: "isNull(" + name + "(7, 0))", Answer: "t", Bind: inClickHouse(nullOnZero(bind))}
	}
	float := column.TypeFloat64
	registerFamily(arithmeticCategory,
		orNull("divideOrNull", "divide", arithmetic{op: opDivide}.bind),
		orNull("intDivOrNull", "intDiv", arithmetic{op: opQuotient}.bind),
		orNull("moduloOrNull", "%", arithmetic{op: opModulo}.bind, "modOrNull"),
		orNull("positiveModuloOrNull", "positiveModulo", bindPositiveModulo, "positive_modulo_or_null", "pmodOrNull"),
		Function{Name: "positiveModulo", Aliases: []string{"positive_modulo", "pmod"}, Signature: "positiveModulo(number, number)",
			Description: "The remainder of a division, from 0 up to the size of the divisor.",
			Example:     "positiveModulo(-17, 5)", Answer: "3", Bind: inClickHouse(bindPositiveModulo)},
		Function{Name: "sqr", Signature: "sqr(number)", Description: "The number times itself.", Example: "sqr(-3)", Answer: "9",
			Bind: inClickHouse(composed(1, func(p *pipeline) slot { return p.apply("multiply", p.input(0), p.input(0)) }))},
		Function{Name: "max2", Signature: "max2(number, number)", Description: "The greater of two numbers, as a Float64.", Example: "max2(1, 2)", Answer: "2",
			Bind: fixed(map2(float, float, float, func(x, y float64) (float64, error) { return [2]float64{y, x}[flag(x > y)], nil }))},
		Function{Name: "min2", Signature: "min2(number, number)", Description: "The lesser of two numbers, as a Float64.", Example: "min2(1, 2)", Answer: "1",
			Bind: fixed(map2(float, float, float, func(x, y float64) (float64, error) { return [2]float64{y, x}[flag(x < y)], nil }))},
		Function{Name: "midpoint", Aliases: []string{"avg2"}, Signature: "midpoint(value, ...)",
			Description: "The mean of the numbers, dates or times that are not NULL, in their common type. Further digits are dropped.",
			Example:     "midpoint(1, NULL, 6)", Answer: "3", Bind: bindMidpoint},
		Function{Name: "ifNotFinite", Signature: "ifNotFinite(number, other)", Description: "The number, or the other if it is infinite, NaN or NULL.",
			Example: "ifNotFinite(divide(1, 0), -1)", Answer: "-1", Bind: bindIfNotFinite},
		Function{Name: "multiplyDecimal", Signature: "multiplyDecimal(decimal, decimal[, scale])",
			Description: "The product, cut to the given scale or else the larger of the two.",
			Example:     "multiplyDecimal(1.25, 3.5)", Answer: "4.37", Bind: bindAtScale(opMultiply)},
		Function{Name: "divideDecimal", Signature: "divideDecimal(decimal, decimal[, scale])",
			Description: "The quotient, cut to the given scale or else the larger of the two.",
			Example:     "divideDecimal(2.0, 3.0, 4)", Answer: "0.6666", Bind: bindAtScale(opDivide)})
}

// nullOnZero makes a division NULL where its divisor is 0.
func nullOnZero(bind bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		call, err := bind(env, args)
		if call == nil || !call.Args[1].IsNumber() {
			return nil, err
		}
		return newCall(call.Result, func() Kernel {
			var verdicts, flat, divisor column.Vector
			var zeros []bool
			test, divide, operands := isNonZero(call.Args[1]).NewKernel(), call.nullAwareKernel(), []*column.Vector{nil, &divisor}
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				if err := test(&verdicts, args[1:], rows); err != nil {
					return err
				}
				zeros = column.Resize(zeros, rows)
				for i, nonZero := range values[int64](&verdicts, &flat) {
					zeros[i] = nonZero == 0
				}
				operands[0] = args[0]
				divisor.Borrow(args[1], 0, rows)
				divisor.AddNulls(zeros)
				return divide(dst, operands, rows)
			}
		}, call.Args...).orNull(), nil
	}
}

// bindOrZero takes the kernel that knows about zeros if it can, which is for integers.
func bindOrZero(op operator) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if call, err := (arithmetic{op: op, orZero: true}).bind(env, args); call != nil || err != nil {
			return call, err
		}
		call, err := nullOnZero(arithmetic{op: op}.bind)(env, args)
		if call == nil {
			return nil, err
		}
		zeroed, err := bindAssumeNotNull(env, []Arg{{Type: call.Result}})
		return call.then(zeroed), err
	}
}

func bindPositiveModulo(env *Env, args []Arg) (*Call, error) {
	modulo, err := arithmetic{op: opModulo}.bind(env, args)
	if modulo == nil || !modulo.Result.IsNumber() {
		return nil, err
	}
	x, y := modulo.Args[0], modulo.Args[1]
	switch {
	case x.IsFloat():
		return map2(x, y, modulo.Result, func(x, y float64) (float64, error) {
			rem := math.Mod(x, y)
			if rem < 0 {
				rem += math.Abs(y)
			}
			return rem, nil
		}).costly(), nil
	case !y.IsInteger() || y.Class() != column.Ints || !modulo.Result.IsInteger():
		p := newPipeline(env, args)
		size := p.apply("abs", p.input(1))
		return p.strictCall(p.apply("%", p.apply("plus", p.apply("%", p.input(0), size), size), size))
	case x.IsUnsigned():
		return modulo, nil
	}
	result, signed := integerType(sizeOf(y), false), signMask(y)
	return newCall(result, func() Kernel {
		var remainders column.Vector
		var a, b operand
		run := modulo.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := run(&remainders, args, rows); err != nil {
				return err
			}
			out, divisors := dst.MakeInts(result, rows), b.ints(args[1])
			for i, rem := range a.ints(&remainders) {
				sign := divisors[i] >> 63 & signed
				out[i] = rem + (divisors[i]^sign-sign)&(rem>>63)
			}
			return nil
		}
	}, x, y), nil
}

func bindMidpoint(env *Env, args []Arg) (*Call, error) {
	t, err := CommonType(env, args)
	if err != nil || !t.IsNumber() && !isTemporal(t) {
		return nil, err
	}
	if t.Kind == column.Numeric {
		t = column.TypeFloat64
	}
	return &Call{Args: slices.Repeat([]*column.Type{t}, len(args)), Result: t, HandlesNulls: true, NewKernel: func() Kernel {
		var absent []bool
		var means []column.Wide
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			absent, means = column.Resize(absent, rows), column.Resize(means, rows)
			if t.IsFloat() {
				dst.MakeFloats(t, rows)
			}
			for row := range rows {
				var total column.Wide
				sum, count, fits := 0.0, int64(0), true
				for _, v := range args {
					if v.IsNull(row) {
						continue
					}
					if count++; t.IsFloat() {
						sum += v.Float(row)
					} else if total, fits = total.Add(exactAt(v, row)); !fits || t.IsInfinite(int64(exactAt(v, row).Lo)) {
						return outOfRange(t)
					}
				}
				if absent[row], count = count == 0, max(count, 1); t.IsFloat() {
					dst.Floats[row] = roundedTo(t, sum/float64(count))
				} else {
					means[row], _ = total.QuoRem(column.WideOf(count))
				}
			}
			if !t.IsFloat() {
				err = storeWides(dst, t, means)
			}
			if err == nil && t.Nullable {
				dst.AddNulls(absent)
			}
			return err
		}
	}}, nil
}

// roundedTo gives x the precision of a float type.
func roundedTo(t *column.Type, x float64) float64 {
	if t.Kind == column.Float32 {
		return float64(float32(x))
	}
	return x
}

func bindIfNotFinite(env *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeFloat64, column.TypeFloat64) {
		return nil, nil
	}
	t, err := CommonType(env, args)
	if err != nil {
		return nil, err
	}
	if t.Kind == column.Numeric || !t.IsNumber() {
		t = column.TypeFloat64.WithNullable(t.Nullable)
	}
	p := newPipeline(env, []Arg{{Type: t}, {Type: t}})
	finite := p.add(test1(column.TypeFloat64, isFinite), p.cast(p.input(0), column.TypeFloat64))
	return p.call(p.pickIf(p.apply("assumeNotNull", finite), p.input(0), p.input(1)))
}

// bindAtScale works on Numerics, since the digits that are cut may not fit a Decimal.
func bindAtScale(op operator) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		numeric := column.TypeNumeric
		if len(args) < 2 || len(args) > 3 || !accepts(args[:2], numeric, numeric) {
			return nil, nil
		}
		p, pFits := digitsOf(args[0])
		q, qFits := digitsOf(args[1])
		scale, err := p.union(q).scale, error(nil)
		if len(args) == 3 {
			scale, err = constantSize(args[2], "scale", 0, column.MaxDigits)
		} else if !pFits || !qFits {
			return nil, nil
		}
		cut, castErr := convert(env, numeric, column.DecimalType(column.MaxDigits, scale))
		if err != nil || castErr != nil {
			return nil, cmp.Or(err, castErr)
		}
		if op == opMultiply {
			return numericArithmetic(op).then(cut).ignoring(args[2:]...), nil
		}
		return map2(numeric, numeric, numeric, func(a, b string) (string, error) {
			var x, y decimal
			column.DecodeNumeric(&x, a)
			switch column.DecodeNumeric(&y, b); {
			case y.IsZero():
				return "", divisionByZero()
			case x.Form != apd.Finite || y.Form != apd.Finite:
				return "", numericOverflow()
			}
			setQuotient(&x, &x, &y, scale, towardZero)
			return column.EncodeNumeric(&x), nil
		}).then(cut).ignoring(args[2:]...), nil
	}
}
