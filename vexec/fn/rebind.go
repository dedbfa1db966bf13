package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// rebinding lets a string argument that bind needs as a constant, such as a unit
// or a zone, be a column or a parameter. The sample value settles the types, and
// each run of rows with one value goes through the call that bind gives for it.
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

// knownText returns the text of a string argument that is the same for every row.
func knownText(arg Arg) (string, bool) {
	if t := settled(arg.Type); !arg.known() || !t.IsText() || t.Kind == column.FixedString {
		return "", false
	}
	return arg.Const.Str(0), true
}

// constantText returns an argument that decides what a call does, and so must be a constant.
func constantText(arg Arg, what string) (string, error) {
	text, ok := knownText(arg)
	if !ok {
		return "", notConstant(what)
	}
	return text, nil
}

func notConstant(what string) error {
	return sqlerr.Unsupported("a %s that is NULL or not a constant", what)
}

// textCache keeps what one worker has compiled from a pattern, unit or zone. Most calls have just one.
type textCache[T any] struct {
	compile func(text string) (T, error)
	known   map[string]T
	latest  string
	result  T
}

// maxCachedTexts bounds the memory that a column of patterns takes.
const maxCachedTexts = 64

func (c *textCache[T]) get(text string) (T, error) {
	if c.known != nil && text == c.latest {
		return c.result, nil
	}
	result, ok := c.known[text]
	if !ok {
		var err error
		if result, err = c.compile(text); err != nil {
			return result, err
		}
		if c.known == nil || len(c.known) == maxCachedTexts {
			c.known = map[string]T{}
		}
		c.known[text] = result
	}
	c.latest, c.result = text, result
	return result, nil
}
