package fn

import (
	"errors"
	"slices"
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the builders of calls that go row by row over Flat arguments, and the
// limits on what they build. pushValues and writeValues pass over rows with a NULL argument.

// flatArgs is scratch memory for reading every argument as Flat.
type flatArgs struct {
	flat    []*column.Vector
	scratch []column.Vector
}

func (f *flatArgs) of(args []*column.Vector) []*column.Vector {
	if f.flat == nil {
		f.flat, f.scratch = make([]*column.Vector, len(args)), make([]column.Vector, len(args))
	}
	for i, arg := range args {
		f.flat[i] = arg.Flatten(&f.scratch[i])
	}
	return f.flat
}

func hasNull(args []*column.Vector, row int) bool {
	return slices.ContainsFunc(args, func(v *column.Vector) bool { return v.IsNull(row) })
}

// mapRows is map1 for any number of arguments, which f reads as Flat.
func mapRows[R value](result *column.Type, f func(args []*column.Vector, row int) (R, error), args ...*column.Type) *Call {
	return newCall(result, func() Kernel {
		var in flatArgs
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			args, out := in.of(args), makeValues[R](dst, result, rows)
			for row := 0; row < rows && err == nil; row++ {
				out[row], err = f(args, row)
			}
			return err
		}
	}, args...).costly()
}

// rowPusher pushes onto dst the result for one row of args, which are Flat.
type rowPusher = func(dst *column.Vector, args []*column.Vector, row int) error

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

// rowWriter appends to text the result for one row of args, which are Flat.
type rowWriter = func(text []byte, args []*column.Vector, row int) ([]byte, error)

// errNullResult is how a rowWriter gives NULL. Its call must be orNull.
var errNullResult = errors.New("the result is NULL")

// buildText returns a call whose results for a batch share one allocation.
// Each worker calls newWriter once.
//
//go:noinline
func buildText(result *column.Type, newWriter func() rowWriter, args ...*column.Type) *Call {
	return newCall(result, func() Kernel {
		var in flatArgs
		var b column.Builder
		write := newWriter()
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			args = in.of(args)
			b.Reset()
			granted := budget.LargeBytes
			for row := range rows {
				switch b.Bytes, err = write(b.Bytes, args, row); {
				case err == nil && len(b.Bytes) <= granted:
					b.End()
				case err == nil:
					if granted, err = checkGrowth(b.Bytes); err != nil {
						return err
					}
					b.End()
				case err == errNullResult:
					b.EndNull()
				default:
					return err
				}
			}
			if b.Finish(dst, result); cap(b.Bytes) > maxKeptBuffer {
				b.Bytes = nil
			}
			return nil
		}
	}, args...)
}

// writeAs is buildText for a writer that all workers can share.
func writeAs(result *column.Type, write rowWriter, args ...*column.Type) *Call {
	return buildText(result, shared(write), args...)
}

// writeText is writeAs for a result of type text.
func writeText(write rowWriter, args ...*column.Type) *Call {
	return writeAs(column.TypeString, write, args...)
}

// rewriteText is writeText for one string.
func rewriteText(arg *column.Type, write func(text []byte, s string) []byte) *Call {
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		return write(text, args[0].Strings[row]), nil
	}, arg)
}

// writeValues is buildText for containers. Its writer is spared the rows with a NULL argument
// unless the call handles them, and gives NULL by returning nil.
//
//go:noinline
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

// maxKeptBuffer is the most scratch memory that a kernel holds between batches.
const maxKeptBuffer = 4 << 20

// checkLength fails if count pieces of a size, after so many bytes, are more than one call may build for one
// batch, and so for one value: 1 GB as in PostgreSQL, or less on a server with little memory.
func checkLength(bytes int, count, size int64) error {
	const most = 1 << 30
	switch {
	case size <= 0 || count <= int64(budget.MaxValue()-bytes)/size:
		return nil
	case count > int64(most-bytes)/size:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the result is longer than 1 GB")
	}
	return budget.Afford(bytes + int(count*size))
}

// checkRoom fails if text has no room for count more pieces of the given size, or the heap has none.
func checkRoom(text []byte, count, size int64) error {
	if err := checkLength(len(text), count, size); err != nil || count <= 0 {
		return err
	}
	if end := len(text) + int(count*size); end/budget.LargeBytes > len(text)/budget.LargeBytes {
		return budget.Afford(end)
	}
	return nil
}

// checkGrowth is for a batch's results that have passed the bytes that were last granted. It grants more.
func checkGrowth(text []byte) (granted int, err error) {
	if err := checkLength(0, int64(len(text)), 1); err != nil {
		return 0, err
	}
	return min(len(text)+budget.LargeBytes, budget.MaxValue()), budget.Afford(len(text))
}

// textArena makes small strings out of shared allocations.
type textArena struct {
	scratch []byte
	chunk   strings.Builder
}

func (a *textArena) keep(text []byte) string {
	const maxChunk = 16 << 10
	if size := a.chunk.Cap(); size-a.chunk.Len() < len(text) {
		a.chunk.Reset()
		a.chunk.Grow(max(min(2*size, maxChunk), len(text)))
	}
	a.chunk.Write(text)
	return a.chunk.String()[a.chunk.Len()-len(text):]
}
