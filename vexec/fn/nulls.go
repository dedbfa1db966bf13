package fn

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(logicalCategory,
		Function{Name: "not", Signature: "NOT condition",
			Description: "The opposite of a condition. A number is true unless it is zero.",
			Example:     "NOT 1 = 2", Answer: "t", Bind: conditions(1, func() Kernel {
				return comparisonOf(column.TypeBool, column.TypeBool).call(Equal).with(column.ConstInt(column.TypeBool, 0)).NewKernel()
			})},
		Function{Name: "xor", Signature: "xor(condition, condition, ...)",
			Description: "Whether an odd number of conditions are true.",
			Example:     "xor(true, false)", Answer: "t", Bind: bindXor})
	registerFamily(nullCategory,
		Function{Name: "isNull", Signature: "value IS NULL",
			Description: "Whether the value is NULL.",
			Example:     "isNull(NULL)", Answer: "t", Bind: bindNullTest(true)},
		Function{Name: "isNotNull", Signature: "value IS NOT NULL",
			Description: "Whether the value is not NULL.",
			Example:     "isNotNull(NULL)", Answer: "f", Bind: bindNullTest(false)})
	registerFamily(comparisonCategory,
		Function{Name: "isDistinctFrom", Signature: "a IS DISTINCT FROM b",
			Description: "Like <>, but NULL is a value that equals only itself.",
			Example:     "1 IS DISTINCT FROM NULL", Answer: "t", Bind: bindDistinct(Less | Greater)},
		Function{Name: "isNotDistinctFrom", Signature: "a IS NOT DISTINCT FROM b",
			Description: "Like =, but NULL is a value that equals only itself.",
			Example:     "1 IS NOT DISTINCT FROM NULL", Answer: "f", Bind: bindDistinct(Equal)})
	registerFamily(nullCategory,
		Function{Name: "assumeNotNull", Signature: "assumeNotNull(value)",
			Description: "The value, in a type that is not nullable. NULL becomes the type's default.",
			Example:     "assumeNotNull(NULL::integer)", Answer: "0", Bind: bindAssumeNotNull},
		Function{Name: "toNullable", Signature: "toNullable(value)",
			Description: "The value, in a nullable type.",
			Example:     "toTypeName(toNullable(1))", Answer: "Nullable(Int32)", Bind: bindToNullable})
	registerFamily(otherCategory, Function{Name: "throwIf", Signature: "throwIf(condition[, message])",
		Description: "Fails the statement, with SQLSTATE P0001, if the condition is true for any row. Otherwise it is 0.",
		Example:     "throwIf(1 = 2, 'impossible')", Answer: "0", Bind: bindThrowIf})
	registerFamily(nullCategory,
		Function{Name: "num_nulls", Signature: "num_nulls(value, ...)", Description: "How many of the values are NULL.",
			Example: "num_nulls(1, NULL, 2)", Answer: "1", Bind: countingNulls(true)},
		Function{Name: "num_nonnulls", Signature: "num_nonnulls(value, ...)", Description: "How many of the values are not NULL.",
			Example: "num_nonnulls(1, NULL, 2)", Answer: "2", Bind: countingNulls(false)})
}

func isCondition(arg Arg) bool { return isNumberOrBool(arg.Type) || arg.Type.Kind == column.Unknown }

func conditions(count int, newKernel func() Kernel) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != count {
			return nil, nil
		}
		call := newCall(column.TypeBool, newKernel)
		for _, arg := range args {
			if !isCondition(arg) {
				return nil, sqlerr.New(sqlerr.DatatypeMismatch, "a condition must be type boolean, not type %s", arg.Type.PGName())
			}
			call.Args = append(call.Args, column.TypeBool)
		}
		return call, nil
	}
}

func bindXor(env *Env, args []Arg) (*Call, error) {
	pair := conditions(2, func() Kernel { return comparisonOf(column.TypeBool, column.TypeBool).relate(Less | Greater) })
	if len(args) <= 2 {
		return pair(env, args)
	}
	p := newPipeline(env, args)
	odd := p.input(0)
	for _, next := range p.allInputs()[1:] {
		odd = p.bind(pair, odd, next)
	}
	return p.call(odd)
}

func bindNullTest(wanted bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		t := soleType(args)
		if t == nil {
			return nil, nil
		}
		call := newCall(column.TypeBool, shared(func(dst *column.Vector, args []*column.Vector, rows int) error {
			if len(args[0].Nulls) == 0 {
				makeConstInt(dst, column.TypeBool, int64(flag(!wanted)), rows)
				return nil
			}
			kernel.FromBools(dst.MakeBools(rows), args[0].Nulls, wanted)
			return nil
		}), t)
		return call.handlingNulls(), nil
	}
}

func bindDistinct(r Relation) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 {
			return nil, nil
		}
		compare, err := bindComparison(env, args[0], args[1])
		if compare == nil {
			return nil, err
		}
		call := newCall(column.TypeBool, func() Kernel {
			var verdicts, scratch column.Vector
			run := compare.relate(r)
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				if err := run(&verdicts, args, rows); err != nil {
					return err
				}
				flags := dst.MakeBools(rows)
				for i, verdict := range values[int64](&verdicts, &scratch) {
					flags[i] = uint32(verdict)
					if a, b := args[0].IsNull(i), args[1].IsNull(i); a || b {
						flags[i] = r.test(false, a == b)
					}
				}
				return nil
			}
		}, compare.left, compare.right)
		return call.handlingNulls(), nil
	}
}

func bindAssumeNotNull(_ *Env, args []Arg) (*Call, error) {
	t := soleType(args)
	if t == nil {
		return nil, nil
	}
	fallback := column.DefaultValue(t)
	call := newCall(t, func() Kernel {
		var pool column.Vector
		var picks []uint32
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			v := args[0]
			if v.HasNulls() {
				pool.MakeZeros(t, 0)
				pool.Append(v)
				pool.Append(fallback)
				picks = column.Resize(picks, rows)
				for i, null := range v.Nulls {
					picks[i] = max(uint32(i), uint32(rows)*flag(null))
				}
				dst.Gather(&pool, picks)
			} else {
				borrowAs(dst, v, t)
			}
			dst.Nulls = nil
			return nil
		}
	}, t)
	return call.handlingNulls(), nil
}

func bindToNullable(_ *Env, args []Arg) (*Call, error) {
	t := soleType(args)
	if t == nil {
		return nil, nil
	}
	call := relabel(t, t)
	call.Result = t.WithNullable(true)
	return call, nil
}

func bindThrowIf(_ *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || !isCondition(args[0]) || len(args) > 1 && !accepts(args[1:], column.TypeString) {
		return nil, nil
	}
	call := newCall(column.TypeUInt8, func() Kernel {
		var scratch column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			for i, holds := range values[int64](args[0], &scratch) {
				switch {
				case holds == 0:
				case len(args) > 1:
					return sqlerr.New(sqlerr.RaiseException, "%s", args[1].Str(i))
				default:
					return sqlerr.New(sqlerr.RaiseException, "the condition of throwIf is true")
				}
			}
			makeConstInt(dst, column.TypeUInt8, 0, rows)
			return nil
		}
	}, column.TypeBool, column.TypeString)
	call.Args = call.Args[:len(args)]
	return call, nil
}

func countingNulls(wanted bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) == 0 {
			return nil, nil
		}
		call := newCall(column.TypeInt32, shared(func(dst *column.Vector, args []*column.Vector, rows int) error {
			counts := dst.MakePacked(column.TypeInt32, rows, 0, 1, uint32(len(args)))
			clear(counts)
			for _, arg := range args {
				for row := range counts {
					counts[row] += flag(arg.IsNull(row) == wanted)
				}
			}
			return nil
		}))
		for i := range args {
			call.Args = append(call.Args, soleType(args[i:i+1]))
		}
		return call.handlingNulls(), nil
	}
}
