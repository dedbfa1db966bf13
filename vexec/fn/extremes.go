package fn

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	registerFamily(conditionalCategory,
		Function{Name: "greatest", Signature: "greatest(value, ...)",
			Description: "The greatest argument that is not NULL.",
			Example:     "greatest(2, NULL, 7)", Answer: "7", Bind: bindExtreme(Greater)},
		Function{Name: "least", Signature: "least(value, ...)",
			Description: "The least argument that is not NULL.",
			Example:     "least(2, NULL, 7)", Answer: "2", Bind: bindExtreme(Less)})
}

func bindExtreme(better Relation) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 {
			return nil, nil
		}
		t, err := CommonType(env, args)
		if err != nil || t.Kind == column.State || !Ordered(t) {
			return nil, err
		}
		t = t.WithNullable(all(args, Arg.nullable))
		newKernel := [...]func(*column.Type, Kernel) Kernel{
			column.Ints: extreme[int64], column.Floats: extreme[float64], column.Wides: extreme[column.Wide], column.Strings: extreme[string],
		}[t.Class()]
		compare := comparisonOf(t, t)
		return &Call{Args: slices.Repeat([]*column.Type{t}, len(args)), Result: t, HandlesNulls: true, NewKernel: func() Kernel {
			if t.Class() == column.Ints {
				return extremeInts(t, better, newKernel(t, compare.relate(better)))
			}
			return newKernel(t, compare.relate(better))
		}}, nil
	}
}

// extremeInts takes one pass for each argument, and leaves batches with NULLs to general.
func extremeInts(t *column.Type, better Relation, general Kernel) Kernel {
	var flip int64 // makes the better value the greater one, as a signed number
	if t.Kind == column.UInt64 {
		flip = math.MinInt64
	}
	if better == Less {
		flip = ^flip
	}
	var first, other column.Vector
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		if len(args) == 1 || slices.ContainsFunc(args, (*column.Vector).HasNulls) {
			return general(dst, args, rows)
		}
		out, best := dst.MakeInts(t, rows), values[int64](args[0], &first)
		for _, v := range args[1:] {
			for i, x := range values[int64](v, &other)[:len(out)] {
				out[i] = max(best[i]^flip, x^flip) ^ flip
			}
			best = out
		}
		return nil
	}
}

func extreme[T value](t *column.Type, isBetter Kernel) Kernel {
	var scratch, verdicts, flatVerdicts column.Vector
	pair := make([]*column.Vector, 2)
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		best := makeValues[T](dst, t, rows)
		copy(best, values[T](args[0], &scratch))
		dst.AddNulls(args[0].Nulls)
		for _, v := range args[1:] {
			pair[0], pair[1] = v, dst
			if err := isBetter(&verdicts, pair, rows); err != nil {
				return err
			}
			better := values[int64](&verdicts, &flatVerdicts)
			for i, x := range values[T](v, &scratch) {
				takes := (uint32(better[i]) | flag(dst.IsNull(i))) &^ flag(v.IsNull(i))
				best[i] = [2]T{best[i], x}[takes&1]
			}
			for i, null := range dst.Nulls {
				dst.Nulls[i] = null && v.IsNull(i)
			}
		}
		return nil
	}
}
