package fn

import (
	"slices"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(arraysCategory,
		Function{Name: "array", Signature: "ARRAY[value, ...]", Description: "An array of the values, or of arrays that all have one shape.",
			Example: "ARRAY[1, NULL]", Answer: "{1,NULL}", Bind: bindArray},
		Function{Name: "subscript", Signature: "array[index]..., map[key], or jsonb[key or index]...",
			Description: "An element, or NULL if there is none. In the clickhouse dialect a negative index counts from the end, and a missing element is the type's default.",
			Example:     "subscript(ARRAY[7, 8], 2)", Answer: "8", Bind: bindSubscript},
		Function{Name: "slice", Signature: "array[lower:upper]...", Description: "The elements within the bounds, counted anew from 1.",
			Example: "slice(ARRAY[7, 8, 9], 2, 5)", Answer: "{8,9}", Bind: bindSlice})
	registerMeasure("cardinality", "The number of elements.", "6", func(s *column.ArrayShape) (int, bool) { return s.Count(), true })
	registerMeasure("array_ndims", "The number of dimensions, or NULL for an empty array.", "2", func(s *column.ArrayShape) (int, bool) { return s.Dims, s.Dims > 0 })
	registerBound("array_length", "length", "3", func(b column.Bound) int { return b.Len })
	registerBound("array_lower", "first subscript", "1", func(b column.Bound) int { return b.Lower })
	registerBound("array_upper", "last subscript", "3", column.Bound.Upper)
	registerFamily(arraysCategory,
		Function{Name: "array_dims", Signature: "array_dims(array)", Description: "The bounds as text, or NULL for an empty array.",
			Example: "array_dims(ARRAY[7, 8])", Answer: "[1:2]", Bind: ofArray(func(t *column.Type) *Call {
				return writeValues(column.TypeString.WithNullable(true), shared(writeDims), t)
			})},
		Function{Name: "array_to_string", Signature: "array_to_string(array, separator [, null_text])",
			Description: "Joins the elements as text. NULLs are left out unless they are given a text.",
			Example:     "array_to_string(ARRAY[1, NULL, 2], '-')", Answer: "1-2", Bind: bindArrayToString})
}

func subscriptError(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ArraySubscriptError, format, args...)
}

// firstIsArray reports whether args are an array and then values of the given types.
func firstIsArray(args []Arg, rest ...*column.Type) (bool, error) {
	if len(args) == 0 || !accepts(args[1:], rest...) {
		return false, nil
	}
	if args[0].Type.Kind == column.Unknown {
		return false, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	}
	return args[0].Type.Kind == column.Array, nil
}

// ofArray returns the Bind of a function of any array and values of the given types.
func ofArray(build func(array *column.Type) *Call, rest ...*column.Type) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if ok, err := firstIsArray(args, rest...); !ok {
			return nil, err
		}
		return build(args[0].Type.WithNullable(false)), nil
	}
}

func pushCount(dst *column.Vector, n int, ok bool) error {
	if ok {
		dst.PushInt(int64(n))
	} else {
		dst.PushNull()
	}
	return nil
}

func registerMeasure(name, description, answer string, measure func(*column.ArrayShape) (int, bool)) {
	registerFamily(arraysCategory, Function{Name: name, Signature: name + "(array)", Description: description,
		Example: name + "('{{1,2,3},{4,5,6}}'::int4[])", Answer: answer, Bind: ofArray(func(t *column.Type) *Call {
			return pushValues(column.TypeInt32.WithNullable(true), func() rowPusher {
				var shape column.ArrayShape
				return func(dst *column.Vector, args []*column.Vector, row int) error {
					shape = column.ShapeOf(args[0].Strings[row])
					n, ok := measure(&shape)
					return pushCount(dst, n, ok)
				}
			}, t)
		})})
}

// boundOf returns a dimension of an array, counted from 1.
func boundOf(array string, dimension int64) (column.Bound, bool) {
	if shape := column.ShapeOf(array); dimension >= 1 && dimension <= int64(shape.Dims) {
		return shape.Bounds[dimension-1], true
	}
	return column.Bound{}, false
}

func registerBound(name, what, answer string, measure func(column.Bound) int) {
	registerFamily(arraysCategory, Function{Name: name, Signature: name + "(array, dimension)", Description: "The " + what + " of a dimension, or NULL if there is no such dimension.",
		Example: name + "(ARRAY[7, 8, 9], 1)", Answer: answer, Bind: ofArray(func(t *column.Type) *Call {
			return pushValues(column.TypeInt32.WithNullable(true), shared(func(dst *column.Vector, args []*column.Vector, row int) error {
				bound, ok := boundOf(args[0].Strings[row], args[1].Ints[row])
				return pushCount(dst, measure(bound), ok)
			}), t, column.TypeInt64)
		}, column.TypeInt64)})
}

func writeDims(dst []byte, args []*column.Vector, row int) ([]byte, error) {
	if shape := column.ShapeOf(args[0].Strings[row]); shape.Dims > 0 {
		return shape.AppendBounds(dst), nil
	}
	return nil, nil
}

func bindArray(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 {
		return nil, sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")
	}
	member, err := CommonType(env, args)
	if err != nil {
		return nil, err
	}
	if member.Kind == column.Decimal && slices.ContainsFunc(args, func(a Arg) bool { return a.Literal || a.Type.Scale != member.Scale }) {
		member = column.TypeNumeric.WithNullable(member.Nullable)
	}
	write := writeNested
	if member.Kind != column.Array {
		write = func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			dst, err := appendCells(dst, args, row)
			return column.AppendShape(dst, column.ListShape(len(args))), err
		}
	}
	return writeValues(column.ArrayOf(member), shared(write), slices.Repeat([]*column.Type{member}, len(args))...).handlingNulls(), nil
}

// stringAt returns a row of a Flat vector, taking NULL for the empty string or array.
func stringAt(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return ""
	}
	return v.Strings[row]
}

func writeNested(dst []byte, args []*column.Vector, row int) ([]byte, error) {
	inner := column.ShapeOf(stringAt(args[0], row))
	for _, arg := range args {
		if column.ShapeOf(stringAt(arg, row)) != inner {
			return nil, subscriptError("multidimensional arrays must have array expressions with matching dimensions")
		}
		dst = append(dst, column.ArrayCells(stringAt(arg, row))...)
	}
	if inner.Dims == 0 {
		return dst, nil
	}
	shape, err := inner.Repeated(len(args))
	return column.AppendShape(dst, shape), err
}

// subscripted returns the argument types of an array followed by subscripts, per of them for each dimension.
func subscripted(args []Arg, per int) ([]*column.Type, error) {
	switch t := args[0].Type; {
	case t.Kind != column.Array:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t.PGName())
	case len(args)-1 > per*column.MaxDimensions:
		return nil, column.ErrTooManyDimensions()
	case slices.ContainsFunc(args[1:], func(a Arg) bool { return !a.Type.IsNumber() && a.Type.Kind != column.Unknown }):
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "array subscript must have type integer")
	}
	return append([]*column.Type{args[0].Type}, slices.Repeat([]*column.Type{column.TypeInt32}, len(args)-1)...), nil
}

func bindSubscript(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 {
		return nil, nil
	}
	if args[0].Type.Kind == column.JSONB {
		return bindJSONBSubscript(args)
	}
	if t := args[0].Type; t.Kind == column.Map || nestsArrays(args[0]) || t.Kind == column.Array && t.Elem.IsContainer() && len(args) > 2 {
		return bindSubscriptsInTurn(env, args)
	}
	return bindArraySubscript(env, args)
}

// bindSubscriptsInTurn applies the first subscript, and the others to what that gives.
func bindSubscriptsInTurn(env *Env, args []Arg) (*Call, error) {
	p := newPipeline(env, args)
	value := p.input(0)
	for i := 1; i < len(args); i++ {
		if p.typeOf(value).Kind == column.Map {
			value = p.apply("arrayElement", value, p.input(i))
		} else {
			value = p.bind(bindArraySubscript, value, p.input(i))
		}
	}
	return p.call(value)
}

func bindArraySubscript(env *Env, args []Arg) (*Call, error) {
	types, err := subscripted(args, 1)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(types) && env.ClickHouse; i++ {
		types[i] = column.TypeInt64
	}
	result := args[0].Type.Elem.WithNullable(args[0].Type.Elem.Nullable || !env.ClickHouse)
	return elementPicker{result: result, fromEnd: env.ClickHouse}.call(types...), nil
}

func bindSlice(_ *Env, args []Arg) (*Call, error) {
	if len(args) < 3 || len(args)%2 == 0 {
		return nil, nil
	}
	if args[0].Type.Kind == column.JSONB {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "jsonb subscript does not support slices")
	}
	types, err := subscripted(args, 2)
	if err != nil {
		return nil, err
	}
	return writeValues(column.ArrayOf(args[0].Type), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		var ranges [column.MaxDimensions][2]int
		for i, arg := range args[1:] {
			ranges[i/2][i%2] = int(arg.Ints[row])
		}
		return appendSlice(dst, args[0].Strings[row], ranges[:len(args)/2]...), nil
	}), types...), nil
}

// appendSlice takes all of each dimension that has no range.
func appendSlice(dst []byte, array string, ranges ...[2]int) []byte {
	shape := column.ShapeOf(array)
	if len(ranges) > shape.Dims {
		return dst
	}
	kept := shape
	for i, bound := range shape.Bounds[:len(ranges)] {
		lower, upper := max(ranges[i][0], bound.Lower), min(ranges[i][1], bound.Upper())
		if lower > upper {
			return dst
		}
		kept.Bounds[i] = column.Bound{Lower: lower, Len: upper - lower + 1}
	}
	dst = appendWithin(dst, column.ArrayCells(array), shape.Count(), shape.Bounds[:len(ranges)], kept.Bounds[:len(ranges)])
	for i := range kept.Dims {
		kept.Bounds[i].Lower = 1
	}
	return column.AppendShape(dst, kept)
}

// appendWithin appends those of count cells, laid out by bounds, that lie inside kept.
func appendWithin(dst []byte, cells column.Cells, count int, bounds, kept []column.Bound) []byte {
	if len(bounds) == 0 {
		return append(dst, cells...)
	}
	stride := count / bounds[0].Len
	cells.Take(stride * (kept[0].Lower - bounds[0].Lower))
	for range kept[0].Len {
		dst = appendWithin(dst, cells.Take(stride), stride, bounds[1:], kept[1:])
	}
	return dst
}

func bindArrayToString(env *Env, args []Arg) (*Call, error) {
	texts := slices.Repeat([]*column.Type{column.TypeString}, 1+int(flag(len(args) > 2)))
	if ok, err := firstIsArray(args, texts...); !ok {
		return nil, err
	}
	t, options := args[0].Type, env.textOptions()
	result := column.TypeString.WithNullable(true)
	return &Call{Args: append([]*column.Type{t}, texts...), Result: result, HandlesNulls: true, NewKernel: func() Kernel {
		var exploded column.Vector
		var e elements
		var ends []uint32
		encode := column.TextEncoder(t.Elem, options)
		join := writeValues(result, shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			if args[0].IsNull(row) {
				return nil, nil
			}
			separator, showsNulls := "", len(args) > 1 && !args[1].IsNull(row)
			for i, hi := e.span(row); i < hi && len(dst) <= budget.MaxValue(); i++ {
				switch {
				case !e.values.IsNull(i):
					dst = encode(append(dst, separator...), e.values, i)
				case showsNulls:
					dst = append(append(dst, separator...), args[1].Strings[row]...)
				default:
					continue
				}
				separator = args[0].Strings[row]
			}
			return dst, nil
		})).handlingNulls().NewKernel()
		return inPieces(0, result, func(dst *column.Vector, args []*column.Vector, rows int) error {
			if e.values, e.ends = args[0].Lists(); e.values == nil {
				ends = column.Explode(&exploded, ends, args[0])
				e.values, e.ends = &exploded, ends
			}
			if err := join(dst, args[1:], rows); err != nil {
				return err
			}
			dst.AddNulls(args[0].Nulls)
			return nil
		})
	}}, nil
}
