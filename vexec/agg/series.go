package agg

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// These aggregates keep all of a group's rows, and go through them in order.

func init() {
	register(Function{
		Name: "groupArrayMovingSum", maxParams: 1,
		Signature: "groupArrayMovingSum[(window)](number)", Description: "An array with, for each row, the sum of the window of rows that ends at it.",
		Example: "groupArrayMovingSum(2)(x)", Answer: "{1,3,4,9}",
		bind: func(r *request) (*binding, error) { return bindMoving(r, false) },
	})
	register(Function{
		Name: "groupArrayMovingAvg", maxParams: 1,
		Signature: "groupArrayMovingAvg[(window)](number)", Description: "groupArrayMovingSum divided by the window, which is all the rows by default.",
		Example: "groupArrayMovingAvg(2)(x)", Answer: "{0.5,1.5,2,4.5}",
		bind: func(r *request) (*binding, error) { return bindMoving(r, true) },
	})
	register(Function{
		Name: "deltaSum", Signature: "deltaSum(number)", Description: "The sum of the rises from each row to the next.",
		Example: "deltaSum(x % 4)", Answer: "2",
		bind: func(r *request) (*binding, error) { return bindDeltaSum(r, false) },
	})
	register(Function{
		Name: "deltaSumTimestamp", Signature: "deltaSumTimestamp(number, time)", Description: "deltaSum of the rows in order of time.",
		Example: "deltaSumTimestamp(-x, -x)", Answer: "6",
		bind: func(r *request) (*binding, error) { return bindDeltaSum(r, true) },
	})
	register(Function{
		Name: "groupConcat", Aliases: []string{"group_concat"}, maxParams: 2, textParams: true,
		Signature: "groupConcat[('separator'[, max])](x[, separator])", Description: "The texts of the values, or of the first max of them, joined by a separator.",
		Example: "groupConcat('-', 3)(x)", Answer: "1-2-2", bind: bindGroupConcat,
	})
	register(Function{
		Name: "groupArrayInsertAt", maxParams: 2, textParams: true,
		Signature:   "groupArrayInsertAt[(default[, size])](x, position)",
		Description: "An array with each value at its position, counted from 0, and the default elsewhere.",
		Example:     "groupArrayInsertAt(9, 4)(x, x)", Answer: "{9,1,2,9}", bind: bindInsertAt,
	})
	register(Function{
		Name: "groupArrayIntersect", Signature: "groupArrayIntersect(array)", Description: "The distinct elements that all the arrays have.",
		Example: "groupArrayIntersect([x, 0])", Answer: "{0}",
		bind: func(r *request) (*binding, error) {
			if len(r.args) != 1 || r.args[0].Kind != column.Array {
				return nil, nil
			}
			return &binding{args: r.args, result: r.args[0], neverNull: true, anyOrder: true, finish: groupByGroup(intersect)}, nil
		},
	})
}

// groupByGroup makes a finisher of a function that pushes the result of one group's rows, of which there may be none.
func groupByGroup(push func(dst *column.Vector, rows []*column.Vector) error) finisher {
	return func(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
		dst.MakeZeros(t, 0)
		var group column.Batch
		lo := 0
		for _, end := range ends {
			group.Borrow(&column.Batch{Cols: rows}, lo, int(end))
			if err := push(dst, group.Cols); err != nil {
				return err
			}
			lo = int(end)
		}
		return nil
	}
}

// widened returns the type in which sums of a number are worked out, and that of their results.
func widened(t *column.Type) (working, result *column.Type) {
	switch {
	case t.Kind == column.Decimal:
		working = column.DecimalType(column.MaxDigits, t.Scale)
		result = working
	case t.IsFloat() || t.Kind == column.Numeric:
		working, result = column.TypeFloat64, column.TypeFloat64
	case t.Kind == column.Int128:
		working, result = t, column.TypeInt128
	case t.IsUnsigned() || t.Kind == column.Bool:
		working, result = column.TypeInt128, column.TypeUInt64
	default:
		working, result = column.TypeInt128, column.TypeInt64
	}
	return working.WithNullable(t.Nullable), result
}

// runningSum adds and subtracts rows of a widened type.
type runningSum struct {
	*column.Vector
	float      float64
	wide       column.Wide
	overflowed bool
}

func (s *runningSum) move(added, removed int) {
	if s.Type.IsFloat() {
		if removed >= 0 {
			s.float -= s.Floats[removed]
		}
		s.float += s.Floats[added]
		return
	}
	change, fits := s.Wides[added], true
	if removed >= 0 {
		change, fits = change.Sub(s.Wides[removed])
	}
	sum, ok := s.wide.Add(change)
	s.wide, s.overflowed = sum, s.overflowed || !fits || !ok || s.Type.Kind == column.Decimal && !sum.FitsDigits(column.MaxDigits)
}

func (s *runningSum) pushTo(dst *column.Vector) error {
	if s.overflowed {
		return sumOutOfRange(s.Type)
	}
	if s.Type.IsFloat() {
		dst.PushFloat(s.float)
	} else {
		dst.Append(&column.Vector{Type: s.Type, Len: 1, Wides: []column.Wide{s.wide}})
	}
	return nil
}

func bindMoving(r *request, averages bool) (*binding, error) {
	t := r.number()
	window, err := r.count(0, "window", math.MaxInt32, math.MaxInt32)
	if t == nil || err != nil {
		return nil, err
	}
	if averages {
		t = column.TypeFloat64.WithNullable(t.Nullable)
	}
	working, result := widened(t)
	b := &binding{args: []*column.Type{working}, result: column.ListOf(working.WithNullable(false)), neverNull: true}
	b.finish = groupByGroup(func(dst *column.Vector, rows []*column.Vector) error {
		sum, sums, divisor := runningSum{Vector: rows[0]}, &column.Vector{Type: working}, window
		for row := range rows[0].Len {
			sum.move(row, row-window)
			if err := sum.pushTo(sums); err != nil {
				return err
			}
		}
		if len(r.params) == 0 {
			divisor = sums.Len
		}
		for i := 0; averages && i < sums.Len; i++ {
			sums.Floats[i] /= float64(divisor)
		}
		pushVector(dst, sums)
		return checkElements(sums.Len)
	})
	return castResult(r, b, column.ListOf(result))
}

func bindDeltaSum(r *request, timed bool) (*binding, error) {
	if len(r.args) != 1+int(flag(timed)) || !r.args[0].IsNumber() || timed && !fitsWord(r.args[1]) {
		return nil, nil
	}
	working, result := widened(r.args[0])
	b := &binding{args: slices.Concat([]*column.Type{working}, r.args[1:]), result: working.WithNullable(false), anyOrder: timed}
	b.finish = groupByGroup(func(dst *column.Vector, rows []*column.Vector) error {
		sum := runningSum{Vector: rows[0]}
		if sum.Len == 0 {
			dst.PushNull()
			return nil
		}
		if timed {
			sum.Vector = new(column.Vector)
			sum.Gather(rows[0], order.Sort([]order.Key{{Vector: rows[1]}, {Vector: rows[0]}}, rows[0].Len))
		}
		for row := 1; row < sum.Len; row++ {
			if column.CompareRows(sum.Vector, row, sum.Vector, row-1) > 0 {
				sum.move(row, row-1)
			}
		}
		return sum.pushTo(dst)
	})
	return castResult(r, b, result)
}

func bindGroupConcat(r *request) (*binding, error) {
	most, err := r.count(0, "most values to join", math.MaxInt32, math.MaxInt32)
	separators := append(paramsOf[string](r.params), "")
	if len(r.args) < 1 || len(r.args) > 2 || len(separators) > 2 || hasStates(r.args) || err != nil {
		return nil, err
	}
	b := &binding{args: r.values(), result: column.TypeString}
	b.finish = func(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
		options := column.TextOptions{Zone: r.env.ServerZone, ClickHouse: true}
		value, separator := column.TextEncoder(rows[0].Type, options), column.TextEncoder(rows[len(rows)-1].Type, options)
		joined := 0
		return joinGroups(dst, t, ends, "", "", func(text []byte, row int, first bool) []byte {
			switch joined++; {
			case first:
				joined = 1
			case joined > most:
				return text
			case len(rows) > 1:
				text = separator(text, rows[1], row)
			default:
				text = append(text, separators[0]...)
			}
			return value(text, rows[0], row)
		})
	}
	return b, nil
}

// maxPosition is ClickHouse's limit on groupArrayInsertAt.
const maxPosition = 1<<24 - 1

func bindInsertAt(r *request) (*binding, error) {
	args := r.values()
	if len(args) != 2 || !isCondition(args[1]) {
		return nil, nil
	}
	filler := column.DefaultCell(args[0].WithNullable(false))
	if len(r.params) > 0 {
		v, err := column.ParseConst(args[0], column.ParamText(r.params[0]), column.TextOptions{Zone: r.env.ServerZone})
		if err != nil {
			return nil, err
		}
		filler = string(column.AppendCell(nil, v, 0))
	}
	size, err := (&request{params: r.params[min(1, len(r.params)):]}).count(0, "size", 0, maxPosition)
	return listing(&binding{args: args, finish: groupByGroup(func(dst *column.Vector, rows []*column.Vector) error {
		rowAt := make([]int, size) // plus one
		for row, at := range rows[1].Ints[:rows[1].Len] {
			if size > 0 && at >= int64(size) {
				continue
			}
			if uint64(at) >= maxPosition {
				return sqlerr.New(sqlerr.ArraySubscriptError, "a position must be from 0 to %d", maxPosition-1)
			}
			if rowAt = grow(rowAt, max(len(rowAt), int(at)+1)); rowAt[at] == 0 {
				rowAt[at] = row + 1
			}
		}
		var cells []byte
		for _, row := range rowAt {
			if row == 0 {
				cells = append(cells, filler...)
			} else {
				cells = column.AppendCell(cells, rows[0], row-1)
			}
		}
		pushList(dst, cells, len(rowAt))
		return nil
	})}, nil), err
}

func intersect(dst *column.Vector, rows []*column.Vector) error {
	arrays, runs := rows[0].Strings[:rows[0].Len], map[string]int{} // how many of the first arrays have an element
	var common []entry
	for i, array := range arrays {
		for cells := column.ArrayCells(array); cells != ""; {
			if cell := cells.Next(); runs[cell] == i {
				if runs[cell]++; i == len(arrays)-1 {
					common = append(common, entry{cell: cell})
				}
			}
		}
	}
	sortByCell(common)
	pushList(dst, joinCells(common), len(common))
	return nil
}
