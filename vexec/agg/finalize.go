package agg

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	fn.Register(fn.Function{
		Name:        "finalizeAggregation",
		Signature:   "finalizeAggregation(state)",
		Description: "The result of one aggregate state, as -Merge would give it.",
		Example:     "finalizeAggregation(countState())", Answer: "1",
		Bind: bindFinalize,
	})
}

func bindFinalize(env *fn.Env, args []fn.Arg) (*fn.Call, error) {
	if len(args) != 1 || args[0].Type.Kind != column.State {
		return nil, nil
	}
	state := args[0].Type
	merge, err := Resolve(env, state.Function+"Merge", state.Params, []*column.Type{state}, Options{})
	if err != nil {
		return nil, err
	}
	return &fn.Call{
		Args: merge.Args, Result: merge.Result.WithNullable(merge.Result.Nullable || state.Nullable), HandlesNulls: true,
		NewKernel: func() fn.Kernel {
			acc := merge.New()
			var groups []uint32 // one for each row
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				for len(groups) < rows {
					groups = append(groups, uint32(len(groups)))
				}
				acc.Resize(0)
				acc.Resize(rows)
				if err := acc.Add(groups[:rows], args, rows); err != nil {
					return err
				}
				if err := acc.Result(dst, 0, rows); err != nil {
					return err
				}
				dst.AddNulls(args[0].Nulls)
				return nil
			}
		},
	}, nil
}
