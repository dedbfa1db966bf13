package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The kernels for dates and times know only finite values. A bound call is
// wrapped once, and a batch whose bounds reach no infinity goes straight through.

var errInfiniteTime = sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot compute this from an infinite date or timestamp")

// overInfinity gives the infinity of the first infinite argument, or fails if the result's type has none.
func (c *Call) overInfinity() *Call { return c.overInfinityOr(errInfiniteTime) }

func (c *Call) overInfinityOr(failure error) *Call {
	if c == nil || !slices.ContainsFunc(c.Args, func(t *column.Type) bool { return t.Infinity() != 0 }) {
		return c
	}
	guarded := *c
	guarded.NewKernel = func() Kernel {
		run := c.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			for i, t := range c.Args {
				if limit := t.Infinity(); limit != 0 {
					if lo, hi := args[i].IntBounds(); lo <= ^limit || hi >= limit {
						return c.runAroundInfinities(run, dst, args, rows, failure)
					}
				}
			}
			return run(dst, args, rows)
		}
	}
	return &guarded
}

// runAroundInfinities computes with 1970 in place of each infinity, and then mends those rows.
func (c *Call) runAroundInfinities(run Kernel, dst *column.Vector, args []*column.Vector, rows int, failure error) error {
	limit, mended := c.Result.Infinity(), make([]int64, rows)
	args = slices.Clone(args)
	for i, t := range c.Args {
		if t.Infinity() == 0 {
			continue
		}
		v := args[i]
		args[i] = new(column.Vector)
		finite := args[i].MakeInts(v.Type, rows)
		for row := range finite {
			switch x := v.Int(row); {
			case !t.IsInfinite(x):
				finite[row] = x
			case limit == 0:
				return failure
			case mended[row] == 0:
				mended[row] = limit ^ x>>63
			}
		}
	}
	if err := run(dst, args, rows); err != nil || limit == 0 {
		return err
	}
	for row, x := range mended {
		if x == 0 {
			mended[row] = dst.Int(row)
		}
	}
	copy(dst.MakeInts(c.Result, rows), mended)
	return nil
}

// bindIsFinite gives PostgreSQL's boolean for a date, time or interval, and leaves the rest to ofNumbers.
func bindIsFinite(ofNumbers bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		switch t := soleType(args); {
		case t == nil || !isTimeOrInterval(t):
			return ofNumbers(env, args)
		case t.Kind == column.Interval:
			return test1(t, func(column.Wide) bool { return true }), nil
		default:
			return test1(t, func(x int64) bool { return !t.IsInfinite(x) }), nil
		}
	}
}
