package fn

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	RegisterSet(SetFunction{Name: "generate_series", Signature: "generate_series(first, last [, step]) for numbers, or generate_series(first, last, interval)",
		Description: "The values from first to last, a step apart.", Bind: bindGenerateSeries})
}

// seriesWriter writes the set of one row of args, of which none is NULL.
type seriesWriter = func(out *setWriter, args []*column.Vector, row int) error

// seriesCall returns the call of a set of plain values that may be too many to hold.
func seriesCall(t *column.Type, newWriter func() seriesWriter, args ...*column.Type) *SetCall {
	fields := []column.Field{{Type: t}}
	return &SetCall{Args: args, Fields: fields, NewKernel: func() SetKernel {
		out, write := newSetWriter(fields), newWriter()
		return func(args []*column.Vector, rows int, emit func([]uint32, *column.Batch) error) error {
			out.begin(emit)
			for row := range rows {
				if hasNull(args, row) {
					continue
				}
				if err := write(out, args, row); err != nil {
					return err
				}
			}
			return out.flush()
		}
	}}
}

func errZeroStep() error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
}

func bindGenerateSeries(env *Env, args []Arg) (*SetCall, error) {
	if len(args) != 2 && len(args) != 3 {
		return nil, nil
	}
	all := func(t *column.Type) []*column.Type { return slices.Repeat([]*column.Type{t}, len(args)) }
	if !slices.ContainsFunc(args, func(a Arg) bool { return a.Type.Kind != column.Unknown }) {
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, "function generate_series is not unique").WithHint("You might need to add explicit type casts.")
	}
	for _, t := range []*column.Type{column.TypeInt32, column.TypeInt64} {
		if accepts(args, all(t)...) {
			return integerSeries(t, func(args []*column.Vector, row int) (first, last, step int64) {
				if step = 1; len(args) > 2 {
					step = args[2].Int(row)
				}
				return args[0].Int(row), args[1].Int(row), step
			}, all(t)...), nil
		}
	}
	if accepts(args, all(column.TypeNumeric)...) {
		return seriesCall(column.TypeNumeric, shared(writeNumericSeries), all(column.TypeNumeric)...), nil
	}
	t := column.TypeTimestampTZ
	if hasKind(args, column.Timestamp) && !hasKind(args, column.Instant) {
		t = column.TypeTimestamp
	}
	if !accepts(args, t, t, column.TypeInterval) {
		return nil, nil
	}
	add, err := Resolve(env, "+", []Arg{{Type: t}, {Type: column.TypeInterval}})
	if err != nil {
		return nil, err
	}
	return seriesCall(t, func() seriesWriter { return timeSeriesWriter(t, add.NewKernel()) }, t, t, column.TypeInterval), nil
}

func integerSeries(t *column.Type, limits func(args []*column.Vector, row int) (first, last, step int64), args ...*column.Type) *SetCall {
	write := func(out *setWriter, args []*column.Vector, row int) error {
		next, last, step := limits(args, row)
		distance, stride := uint64(last-next), uint64(step)
		switch {
		case step == 0:
			return errZeroStep()
		case step > 0 && next > last, step < 0 && next < last:
			return nil
		case step < 0:
			distance, stride = -distance, -stride
		}
		// The steps are counted, since the values may be one more than 64 bits can count.
		for steps, col := distance/stride, out.Cols[0]; ; {
			n := int(min(steps, uint64(column.BlockRows-col.Len-1))) + 1
			ints, source := col.Ints[:col.Len], out.source
			for range n {
				ints, source = append(ints, next), append(source, uint32(row))
				next += step
			}
			if col.Ints, col.Len, out.source = ints, len(ints), source; col.Len == column.BlockRows {
				if err := out.flush(); err != nil {
					return err
				}
			}
			if steps < uint64(n) {
				return nil
			}
			steps -= uint64(n)
		}
	}
	return seriesCall(t, shared(write), args...)
}

func writeNumericSeries(out *setWriter, args []*column.Vector, row int) error {
	var numbers [3]decimal
	next, last, step := &numbers[0], &numbers[1], numbers[2].SetInt64(1)
	for i, arg := range args {
		if column.DecodeNumeric(&numbers[i], arg.Str(row)); numbers[i].Form != apd.Finite {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the start, stop and step of a series must be finite")
		}
	}
	if step.IsZero() {
		return errZeroStep()
	}
	for sum := new(decimal); next.Cmp(last) != step.Sign(); next, sum = sum, next {
		out.Cols[0].PushString(column.EncodeNumeric(next))
		if err := out.endRow(row); err != nil {
			return err
		}
		if err := opAdd.applyNumeric(sum, next, step); err != nil {
			return err
		}
	}
	return nil
}

// timeSeriesWriter adds the step to each value in turn, so a series of months that meets a short one stays at its day.
func timeSeriesWriter(t *column.Type, add Kernel) seriesWriter {
	var sum column.Vector
	operands := []*column.Vector{column.ConstInt(t, 0), {}}
	return func(out *setWriter, args []*column.Vector, row int) error {
		months, days, micros := column.SplitInterval(args[2].Wide(row))
		direction := totalMicros(int64(months)*daysPerMonth+int64(days), micros).Compare(column.Wide{})
		if direction == 0 {
			return errZeroStep()
		}
		operands[1].MakeConst(args[2], row, 1)
		for next, last := args[0].Int(row), args[1].Int(row); cmp.Compare(next, last) != direction; next = sum.Int(0) {
			out.Cols[0].PushInt(next)
			if err := out.endRow(row); err != nil {
				return err
			}
			operands[0].Ints[0] = next
			if err := add(&sum, operands, 1); err != nil {
				return err
			}
		}
		return nil
	}
}
