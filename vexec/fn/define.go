package fn

import (
	"unsafe"

	"github.com/pgch/pgch/column"
)

// This file holds what lets a function be defined in a few lines. mapSlice
// suits work of a few nanoseconds a row; map1, map2, map3 and test1 add a call
// for each row, which costlier work does not notice.
//
// The builders that hundreds of definitions call are marked noinline. Inlining one
// copies its closures, which makes the package a third larger, and still calls f through a pointer.

// value is the element type of a class.
type value interface {
	int64 | float64 | column.Wide | string
}

// values returns the rows of v, decoding them into scratch unless v is Flat.
func values[T value](v, scratch *column.Vector) []T {
	flat := v.Flatten(scratch)
	var rows []T
	switch rows := any(&rows).(type) {
	case *[]int64:
		*rows = flat.Ints
	case *[]float64:
		*rows = flat.Floats
	case *[]column.Wide:
		*rows = flat.Wides
	case *[]string:
		*rows = flat.Strings
	}
	return rows[:v.Len]
}

// makeValues makes dst a Flat vector and returns its rows to be filled.
func makeValues[T value](dst *column.Vector, t *column.Type, n int) []T {
	var rows []T
	switch rows := any(&rows).(type) {
	case *[]int64:
		*rows = dst.MakeInts(t, n)
	case *[]float64:
		*rows = dst.MakeFloats(t, n)
	case *[]column.Wide:
		*rows = dst.MakeWides(t, n)
	case *[]string:
		*rows = dst.MakeStrings(t, n)
	}
	return rows
}

// newCall returns a call from args to result.
//
//go:noinline
func newCall(result *column.Type, newKernel func() Kernel, args ...*column.Type) *Call {
	return &Call{Args: args, Result: result.WithNullable(false), NewKernel: newKernel}
}

// shared lets all workers use one function, which therefore has no scratch memory.
func shared[F any](f F) func() F { return func() F { return f } }

// constantCall returns a call whose result is v, whatever its arguments hold.
func constantCall(v *column.Vector, args ...*column.Type) *Call {
	return &Call{Args: args, Result: v.Type, HandlesNulls: true,
		NewKernel: shared(func(dst *column.Vector, _ []*column.Vector, rows int) error {
			dst.MakeConst(v, 0, rows)
			return nil
		})}
}

// relabel returns a call that changes the type and leaves the values alone.
func relabel(from, to *column.Type) *Call {
	return newCall(to, shared(func(dst *column.Vector, args []*column.Vector, _ int) error {
		borrowAs(dst, args[0], to)
		return nil
	}), from).monotonic(true)
}

func borrowAs(dst, src *column.Vector, t *column.Type) {
	dst.Borrow(src, 0, src.Len)
	dst.Type = t
}

// mapSlice returns a call that hands f all the rows of its first argument at once.
func mapSlice[A, R value](arg, result *column.Type, f func(dst []R, src []A) error) *Call {
	return newCall(result, func() Kernel {
		var scratch column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			return f(makeValues[R](dst, result, rows), values[A](args[0], &scratch))
		}
	}, arg)
}

// map1 returns a call that applies f to each row. All workers share f.
func map1[A, R value](arg, result *column.Type, f func(A) (R, error)) *Call {
	return mapSlice(arg, result, func(dst []R, src []A) (err error) {
		for i, x := range src {
			if dst[i], err = f(x); err != nil {
				break
			}
		}
		return err
	})
}

// map2 is map1 for two arguments.
func map2[A, B, R value](a, b, result *column.Type, f func(A, B) (R, error)) *Call {
	return newCall(result, func() Kernel {
		var scratch [2]column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			x, y := values[A](args[0], &scratch[0]), values[B](args[1], &scratch[1])
			out := makeValues[R](dst, result, rows)
			for i := 0; i < rows && err == nil; i++ {
				out[i], err = f(x[i], y[i])
			}
			return err
		}
	}, a, b)
}

// map3 is map1 for three arguments.
func map3[A, B, C, R value](a, b, c, result *column.Type, f func(A, B, C) (R, error)) *Call {
	return newCall(result, func() Kernel {
		var scratch [3]column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			x, y, z := values[A](args[0], &scratch[0]), values[B](args[1], &scratch[1]), values[C](args[2], &scratch[2])
			out := makeValues[R](dst, result, rows)
			for i := 0; i < rows && err == nil; i++ {
				out[i], err = f(x[i], y[i], z[i])
			}
			return err
		}
	}, a, b, c)
}

// test1 is map1 for a boolean result.
func test1[A value](arg *column.Type, f func(A) bool) *Call {
	return newCall(column.TypeBool, func() Kernel {
		var scratch column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			flags := dst.MakeBools(rows)
			for i, x := range values[A](args[0], &scratch) {
				flags[i] = flag(f(x))
			}
			return nil
		}
	}, arg)
}

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// makeConstInt makes dst rows copies of x.
func makeConstInt(dst *column.Vector, t *column.Type, x int64, rows int) {
	dst.MakeInts(t, 1)[0] = x
	dst.Shape, dst.Len = column.Const, rows
}

// test2 is test1 for two strings.
func test2(f func(a, b string) bool) *Call {
	return newCall(column.TypeBool, func() Kernel {
		var in flatArgs
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			args = in.of(args)
			flags, a, b := dst.MakeBools(rows), args[0].Strings, args[1].Strings
			for i := range flags {
				flags[i] = flag(f(a[i], b[i]))
			}
			return nil
		}
	}, column.TypeString, column.TypeString)
}

// perWorker lets a call keep scratch memory in its closures, by building it anew for each worker.
func perWorker(build func() *Call) *Call {
	call := build()
	call.NewKernel = func() Kernel { return build().NewKernel() }
	return call
}

// viewOf views bytes as a string, for a function that does not keep it.
func viewOf(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// readOnly views a string as bytes, for a hash function that neither changes nor keeps them.
func readOnly(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
