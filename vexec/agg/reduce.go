package agg

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	fn.Register(fn.Function{Name: "arrayReduce", Category: "Arrays", Signature: "arrayReduce('aggregate', array, ...)",
		Description: "An aggregate, named with any combinators and parameters, of the elements of arrays of equal length.",
		Example:     "arrayReduce('max', [1, 3, 2])", Answer: "3", Bind: bindReduce})
	fn.Register(fn.Function{Name: "arrayReduceInRanges", Category: "Arrays", Signature: "arrayReduceInRanges('aggregate', [(offset, length), ...], array, ...)",
		Description: "An array with arrayReduce of each range of the elements.",
		Example:     "arrayReduceInRanges('sum', [(1, 2), (2, 2)], [1, 2, 4])", Answer: "{3,6}", Bind: bindReduceInRanges})
}

// resolveOverArrays binds the aggregate that name spells to the elements of arrays.
func resolveOverArrays(env *fn.Env, name fn.Arg, arrays []fn.Arg) (*Call, error) {
	elements := elementTypes(typesOf(arrays))
	if elements == nil {
		return nil, nil
	}
	return resolveNamed(env, name, elements)
}

// arrayFolder feeds the elements of arrays to an accumulator.
type arrayFolder struct {
	elements
	acc            Accumulator
	places, groups []uint32
}

func (f *arrayFolder) start(arrays []*column.Vector) error {
	f.acc.Resize(0)
	f.places, f.groups = f.places[:0], f.groups[:0]
	return f.explode(arrays)
}

// add queues elements lo to hi for a group.
func (f *arrayFolder) add(group, lo, hi int) error {
	for ; lo < hi; lo++ {
		f.places, f.groups = append(f.places, uint32(lo)), append(f.groups, uint32(group))
		if len(f.places) == column.BlockRows {
			if err := f.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *arrayFolder) flush() (err error) {
	if len(f.places) > 0 {
		f.part.Gather(&f.all, f.places)
		err = f.acc.Add(f.groups, f.part.Cols, len(f.places))
	}
	f.places, f.groups = f.places[:0], f.groups[:0]
	return err
}

func (f *arrayFolder) result(dst *column.Vector, groups int) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.acc.Result(dst, 0, groups)
}

func bindReduce(env *fn.Env, args []fn.Arg) (*fn.Call, error) {
	if len(args) < 2 {
		return nil, nil
	}
	call, err := resolveOverArrays(env, args[0], args[1:])
	if call == nil {
		return nil, err
	}
	return &fn.Call{Args: listsOf([]*column.Type{args[0].Type}, call), Result: call.Result, NewKernel: func() fn.Kernel {
		f := arrayFolder{acc: call.New()}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			err := f.start(args[1:])
			f.acc.Resize(rows)
			for row := 0; row < rows && err == nil; row++ {
				lo, hi := f.span(row)
				err = f.add(row, lo, hi)
			}
			if err != nil {
				return err
			}
			return f.result(dst, rows)
		}
	}}, nil
}

func bindReduceInRanges(env *fn.Env, args []fn.Arg) (*fn.Call, error) {
	if len(args) < 3 || args[1].Type.Kind != column.Array {
		return nil, nil
	}
	call, err := resolveOverArrays(env, args[0], args[2:])
	if call == nil {
		return nil, err
	}
	ranges, result := column.ListOf(column.TupleOf(column.TypeInt64, column.TypeInt64)), column.ListOf(call.Result)
	return &fn.Call{Args: listsOf([]*column.Type{args[0].Type, ranges}, call), Result: result, NewKernel: func() fn.Kernel {
		var pairs, offsets, lengths, values column.Vector
		var ends []uint32
		f := arrayFolder{acc: call.New()}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			err := f.start(args[2:])
			ends = column.Explode(&pairs, ends, args[1])
			column.ExplodeRecords([]*column.Vector{&offsets, &lengths}, &pairs)
			f.acc.Resize(pairs.Len)
			for row, group := 0, 0; row < rows && err == nil; row++ {
				for start, end := f.span(row); group < int(ends[row]) && err == nil; group++ {
					lo, hi := fn.SliceBounds(end-start, offsets.Ints[group], lengths.Ints[group])
					err = f.add(group, start+lo, start+hi)
				}
			}
			if err == nil && pairs.Len > 0 {
				err = f.result(&values, pairs.Len)
			}
			if err != nil {
				return err
			}
			values.Type = call.Result
			column.Implode(dst, result, &values, ends)
			return nil
		}
	}}, nil
}
