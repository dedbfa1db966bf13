package fn

import (
	"slices"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
)

// This file holds what functions of arrays, records and JSON are defined with.
// Their results may be NULL although no argument is.

func hasNull(args []*column.Vector, row int) bool {
	return slices.ContainsFunc(args, func(v *column.Vector) bool { return v.IsNull(row) })
}

// handlingNulls sets the call's HandlesNulls and returns the call.
func (c *Call) handlingNulls() *Call {
	c.HandlesNulls = true
	return c
}

// rowPusher pushes onto dst the result for one row of args, which are Flat.
type rowPusher func(dst *column.Vector, args []*column.Vector, row int) error

// pushValues returns a call for results that need no new memory, such as parts
// of an argument. Each worker calls newPusher once.
func pushValues(result *column.Type, newPusher func() rowPusher, args ...*column.Type) *Call {
	call := &Call{Args: args, Result: result}
	call.NewKernel = func() Kernel {
		var in flatArgs
		push := newPusher()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			args = in.of(args)
			dst.MakeZeros(result, 0)
			for row := range rows {
				if !call.HandlesNulls && hasNull(args, row) {
					dst.PushNull()
				} else if err := push(dst, args, row); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return call
}

// writeValues is buildText for a writer that returns nil for NULL.
func writeValues(result *column.Type, newWriter func() rowWriter, args ...*column.Type) *Call {
	call := &Call{Args: args, Result: result}
	call.NewKernel = func() Kernel {
		var in flatArgs
		var b column.Builder
		write := newWriter()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if b.Reset(); b.Bytes == nil || cap(b.Bytes) > maxKeptBuffer {
				b.Bytes = []byte{}
			}
			args = in.of(args)
			granted := budget.LargeBytes
			for row := range rows {
				if !call.HandlesNulls && hasNull(args, row) {
					b.EndNull()
					continue
				}
				switch written, err := write(b.Bytes, args, row); {
				case err != nil:
					return err
				case written == nil:
					b.EndNull()
				case len(written) > granted:
					if granted, err = checkGrowth(written); err != nil {
						return err
					}
					fallthrough
				default:
					b.Bytes = written
					b.End()
				}
			}
			b.Finish(dst, result)
			return nil
		}
	}
	return call
}

// sharedWriter and sharedPusher let all workers use a function that has no scratch memory.
func sharedWriter(write rowWriter) func() rowWriter { return func() rowWriter { return write } }
func sharedPusher(push rowPusher) func() rowPusher  { return func() rowPusher { return push } }

// withCanonical gives the call's kernel its arguments and then the Canonical form of each.
func (c *Call) withCanonical() *Call {
	outer := *c
	outer.NewKernel = func() Kernel {
		n := len(c.Args)
		run, kernels, forms, all := c.NewKernel(), make([]Kernel, n), make([]column.Vector, n), make([]*column.Vector, 2*n)
		for i, t := range c.Args {
			if call := Canonical(t); call != nil {
				kernels[i] = call.NewKernel()
			} else if t.IsFloat() {
				kernels[i] = positiveZero(t).NewKernel()
			}
		}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			for i, arg := range args {
				if all[i], all[n+i] = arg, arg; kernels[i] == nil {
					continue
				}
				if err := kernels[i](&forms[i], args[i:i+1], rows); err != nil {
					return err
				}
				forms[i].AddNulls(arg.Nulls)
				all[n+i] = &forms[i]
			}
			return run(dst, all, rows)
		}
	}
	return &outer
}

func positiveZero(t *column.Type) *Call {
	return map1(t, t, func(x float64) (float64, error) { return x + 0, nil })
}

// mapMembers returns the call that applies calls[i] to the cells of a container
// that have the i-th of its member types. NULL members are left alone.
func mapMembers(from, to *column.Type, calls ...*Call) *Call {
	type member struct {
		run       Kernel
		in, out   column.Vector
		delivered int
	}
	cellsOf := from.CellsOf
	return newCall(to, func() Kernel {
		var scratch column.Vector
		var b column.Builder
		members, arg := make([]member, len(calls)), make([]*column.Vector, 1)
		for i, call := range calls {
			members[i].run = call.NewKernel()
		}
		return func(dst *column.Vector, args []*column.Vector, _ int) error {
			for i := range members {
				members[i].in.MakeZeros(calls[i].Args[0], 0)
				members[i].delivered = 0
			}
			b.Reset()
			wholes := values[string](args[0], &scratch)
			for _, whole := range wholes {
				for i, cells := 0, cellsOf(whole); cells != ""; i++ {
					if cell := cells.Next(); cell != column.NullCell {
						members[i%len(members)].in.PushCell(cell)
					}
				}
			}
			for i := range members {
				if arg[0] = &members[i].in; arg[0].Len > 0 {
					if err := members[i].run(&members[i].out, arg, arg[0].Len); err != nil {
						return err
					}
				}
			}
			for _, whole := range wholes {
				for i, cells := 0, cellsOf(whole); cells != ""; i++ {
					if m := &members[i%len(members)]; cells.Next() == column.NullCell {
						b.Bytes = append(b.Bytes, column.NullCell...)
					} else {
						b.Bytes = column.AppendCell(b.Bytes, &m.out, m.delivered)
						m.delivered++
					}
				}
				b.Bytes = append(b.Bytes, whole[len(cellsOf(whole)):]...)
				b.End()
			}
			b.Finish(dst, to)
			return nil
		}
	}, from)
}
