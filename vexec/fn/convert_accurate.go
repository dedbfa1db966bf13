package fn

import (
	"math"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// AccurateCast is ClickHouse's cast, except that an integer or float must keep its value exactly.
// With orNull, a value that does not convert gives NULL and not an error.
func AccurateCast(env *Env, arg Arg, to *column.Type, orNull bool) (*Call, error) {
	env, to = env.clickHouse(), to.WithNullable(false)
	source := soleType([]Arg{arg})
	if arg.Literal && to.IsInteger() { // 1.5 is a float to ClickHouse, which would cut a Decimal
		source = clickHouseOperand(arg)
	}
	cast, err := convert(env, source, to)
	if err != nil {
		return nil, err
	}
	call, survives := *cast, survivalOf(source, to)
	switch {
	case orNull && source.Kind == column.String && to.IsNumber():
		call.NewKernel = lenientCall(env, to.WithNullable(true)).NewKernel
	case survives != nil:
		call.NewKernel = func() Kernel { return screenedKernel(cast, survives, orNull) }
	case orNull:
		call.NewKernel = func() Kernel { return forgivingKernel(cast) }
	}
	call.Name, call.Result, call.Monotonic = "accurateCast", to.WithNullable(arg.nullable()), false
	if orNull {
		call.Name, call.Result = "accurateCastOrNull", to.WithNullable(true)
	}
	return &call, nil
}

// survivalOf returns the test of whether a row keeps its value in a cast among integers and floats. For other casts it is nil.
func survivalOf(from, to *column.Type) func(v *column.Vector, row int) bool {
	switch {
	case from.IsInteger() && to.IsInteger():
		limits := typeSpan(to)
		return func(v *column.Vector, row int) bool { return limits.holds(exactAt(v, row)) }
	case from.IsFloat() && to.IsInteger():
		limits := typeSpan(to)
		return func(v *column.Vector, row int) bool {
			x := v.Float(row)
			whole, fits := column.WideOfFloat(x)
			return fits && x == math.Trunc(x) && limits.holds(whole)
		}
	case from.IsInteger() && to.IsFloat():
		return func(v *column.Vector, row int) bool {
			back, fits := column.WideOfFloat(roundedTo(to, exactAt(v, row).Float64()))
			return fits && back == exactAt(v, row)
		}
	case from.IsFloat() && to.IsFloat():
		return func(v *column.Vector, row int) bool { x := v.Float(row); return roundedTo(to, x) == x || math.IsNaN(x) }
	}
	return nil
}

func screenedKernel(cast *Call, survives func(*column.Vector, int) bool, orNull bool) Kernel {
	var lost []bool
	run, screened := cast.nullAwareKernel(), []*column.Vector{{}}
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		lost = column.Resize(lost, rows)
		for row := range lost {
			if lost[row] = !survives(args[0], row); lost[row] && !orNull {
				return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s cannot hold the value exactly", cast.Result)
			}
		}
		if screened[0].Borrow(args[0], 0, rows); orNull {
			screened[0].AddNulls(lost)
		}
		return run(dst, screened, rows)
	}
}

// forgivingKernel goes row by row through a batch that fails, and gives NULL for each row at fault.
func forgivingKernel(cast *Call) Kernel {
	var one column.Vector
	run, arg := cast.NewKernel(), []*column.Vector{{}}
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		if run(dst, args, rows) == nil {
			return nil
		}
		dst.MakeZeros(cast.Result.WithNullable(true), 0)
		for row := range rows {
			arg[0].Borrow(args[0], row, row+1)
			switch err := run(&one, arg, 1); {
			case err == nil:
				dst.Append(one.Clone())
			case strings.HasPrefix(string(sqlerr.From(err).Code), "2"): // bad data, or a broken constraint
				dst.PushNull()
			default:
				return err
			}
		}
		return nil
	}
}
