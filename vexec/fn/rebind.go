package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// rebinding lets a string argument that bind needs as a constant, such as a unit
// or a zone, be a column or a parameter. The sample value settles the types, and
// each run of rows with one value goes through the call that bind gives for it.
//
//go:noinline
func rebinding(index int, sample string, bind bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if index >= len(args) || !accepts(args[index:index+1], column.TypeString) {
			return bind(env, args)
		}
		if _, known := knownText(args[index]); known {
			return bind(env, args)
		}
		frozen := *env
		bindTo := func(value string) (*Call, error) {
			settled := slices.Clone(args)
			settled[index] = Arg{Type: column.TypeString, Const: column.ConstString(column.TypeString, value)}
			return bind(&frozen, settled)
		}
		model, err := bindTo(sample)
		if model == nil {
			return nil, err
		}
		kernelFor := func(value string) (Kernel, error) {
			call, err := bindTo(value)
			if err != nil {
				return nil, err
			}
			if call == nil || !call.Result.Same(model.Result) {
				return nil, sqlerr.Unsupported("%q as an argument that is not a constant", column.Excerpt(value))
			}
			return call.NewKernel(), nil
		}
		return model.wrapped(func() Kernel { return byRuns(index, model.Result, kernelFor) }, model.Args...).costly(), nil
	}
}

func byRuns(index int, result *column.Type, kernelFor func(string) (Kernel, error)) Kernel {
	var scratch, part column.Vector
	var run column.Batch
	kernels := textCache[Kernel]{compile: kernelFor}
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		dst.MakeZeros(result, 0)
		keys := values[string](args[index], &scratch)
		for lo, hi := 0, 0; lo < rows; lo = hi {
			for hi < rows && keys[hi] == keys[lo] {
				hi++
			}
			compute, err := kernels.get(keys[lo])
			if err != nil {
				return err
			}
			run.Borrow(&column.Batch{Cols: args}, lo, hi)
			if err := compute(&part, run.Cols, hi-lo); err != nil {
				return err
			}
			dst.Append(&part)
		}
		return nil
	}
}
