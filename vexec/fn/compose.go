package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// This file holds what makes one call of another. The methods that only set a field change
// their receiver, so they are for a call that is still being built.

func (c *Call) monotonic(holds bool) *Call {
	c.Monotonic = holds
	return c
}

func (c *Call) costly() *Call {
	c.Costly = true
	return c
}

func (c *Call) measures(holds bool) *Call {
	c.Measures = holds
	return c
}

func (c *Call) handlingNulls() *Call {
	c.HandlesNulls = true
	return c
}

func (c *Call) asVolatile() *Call {
	c.Stability = Volatile
	return c
}

// orNull marks a call that may give NULL though no argument is.
func (c *Call) orNull() *Call {
	c.Result = c.Result.WithNullable(true)
	return c
}

// ignoring adds arguments that the kernel does not read, such as constants that Bind has.
func (c *Call) ignoring(args ...Arg) *Call {
	c.Args = slices.Concat(c.Args, typesOf(args))
	return c
}

// wrapped returns a call that gives c's results by way of other kernels and arguments.
func (c *Call) wrapped(newKernel func() Kernel, args ...*column.Type) *Call {
	return &Call{Args: args, Result: c.Result, NewKernel: newKernel, Stability: c.Stability, Costly: c.Costly}
}

// then returns the call that applies next, which takes one argument, to c's result.
//
//go:noinline
func (c *Call) then(next *Call) *Call {
	both := newCall(next.Result, func() Kernel {
		first, second, between := c.NewKernel(), next.NewKernel(), []*column.Vector{{}}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := first(between[0], args, rows); err != nil {
				return err
			}
			return second(dst, between, rows)
		}
	}, c.Args...)
	if both.Costly = c.Costly || next.Costly; c.Stability == Volatile || next.Stability == Volatile {
		both.Stability = Volatile
	}
	return both.monotonic(c.Monotonic && next.Monotonic)
}

// thenKeepingNulls is then for a call that may give NULL.
func (c *Call) thenKeepingNulls(next *Call) *Call {
	both := c.then(&Call{Result: next.Result, NewKernel: next.nullAwareKernel})
	both.Result = next.Result.WithNullable(c.Result.Nullable)
	return both
}

// asUInt8 gives a test the type that ClickHouse's own tests have.
func (c *Call) asUInt8() *Call {
	number := c.then(relabel(column.TypeBool, column.TypeUInt8))
	number.Prefix = c.Prefix
	return number
}

// after returns the call that first passes each argument of c through its own call.
func (c *Call) after(each ...*Call) *Call {
	types := make([]*column.Type, len(each))
	for i, call := range each {
		types[i] = call.Args[0]
	}
	return c.wrapped(func() Kernel {
		last, kernels, between := c.NewKernel(), make([]Kernel, len(each)), make([]*column.Vector, len(each))
		for i, call := range each {
			kernels[i], between[i] = call.NewKernel(), new(column.Vector)
		}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			for i, run := range kernels {
				if err := run(between[i], args[i:i+1], rows); err != nil {
					return err
				}
			}
			return last(dst, between, rows)
		}
	}, types...)
}

// ofOneArgument is after for calls that all read the same argument.
func (c *Call) ofOneArgument(each ...*Call) *Call {
	all := c.after(each...)
	return c.wrapped(func() Kernel {
		run, repeated := all.NewKernel(), make([]*column.Vector, len(each))
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			for i := range repeated {
				repeated[i] = args[0]
			}
			return run(dst, repeated, rows)
		}
	}, all.Args[0])
}

// skipping puts an argument that the kernel does not read, such as a unit that Bind has, before the others.
func (c *Call) skipping(arg Arg) *Call {
	return c.wrapped(func() Kernel {
		run := c.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error { return run(dst, args[1:], rows) }
	}, append([]*column.Type{arg.Type}, c.Args...)...).monotonic(c.Monotonic)
}

// with returns the call with its second argument fixed.
func (c *Call) with(second *column.Vector) *Call {
	return c.wrapped(func() Kernel {
		run, both, repeated := c.NewKernel(), make([]*column.Vector, 2), *second
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			repeated.Len = rows
			both[0], both[1] = args[0], &repeated
			return run(dst, both, rows)
		}
	}, c.Args[0])
}

// swapped returns the call with its two arguments exchanged.
func (c *Call) swapped() *Call {
	if c == nil {
		return nil
	}
	return c.wrapped(func() Kernel { return exchanging(c.NewKernel()) }, c.Args[1], c.Args[0]).monotonic(c.Monotonic)
}

func exchanging(run Kernel) Kernel {
	exchanged := make([]*column.Vector, 2)
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		exchanged[0], exchanged[1] = args[1], args[0]
		return run(dst, exchanged, rows)
	}
}

// nullIf makes NULL the rows that are marker, in a call whose result is Flat and of class Ints.
func (c *Call) nullIf(marker int64) *Call {
	masked := *c
	masked.Result = c.Result.WithNullable(true)
	masked.NewKernel = func() Kernel {
		run := c.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := run(dst, args, rows); err != nil || !slices.Contains(dst.Ints, marker) {
				return err
			}
			nulls := dst.MakeNulls()
			for i, x := range dst.Ints {
				if x == marker {
					nulls[i], dst.Ints[i] = true, 0
				}
			}
			return nil
		}
	}
	return &masked
}

// nullWithFirst makes a call that handles NULLs give NULL where its first argument is.
func (c *Call) nullWithFirst() *Call {
	masked := *c
	masked.Result = c.Result.WithNullable(true)
	masked.NewKernel = func() Kernel {
		run := c.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := run(dst, args, rows); err != nil {
				return err
			}
			dst.AddNulls(args[0].Nulls)
			return nil
		}
	}
	return &masked
}

// nullAwareKernel returns a kernel that does for itself what package expr does about NULL arguments.
func (c *Call) nullAwareKernel() Kernel {
	run := c.NewKernel()
	if c.HandlesNulls {
		return run
	}
	var present column.Batch
	var partial column.Vector
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		err := run(dst, args, rows)
		if err != nil {
			// The value at fault may lie under a NULL. Such a row takes the result of one that counts.
			var kept []uint32
			source := make([]uint32, rows)
			for row := range source {
				if !hasNull(args, row) {
					source[row], kept = uint32(len(kept)), append(kept, uint32(row))
				}
			}
			if len(kept) == rows {
				return err
			}
			if dst.MakeZeros(c.Result, rows); len(kept) > 0 {
				present.Gather(&column.Batch{Cols: args}, kept)
				if err := run(&partial, present.Cols, len(kept)); err != nil {
					return err
				}
				dst.Gather(&partial, source)
			}
		}
		for _, arg := range args {
			dst.AddNulls(arg.Nulls)
		}
		return nil
	}
}
