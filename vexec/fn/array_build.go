package fn

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(arraysCategory,
		Function{Name: "array_append", Signature: "array_append(array, value), or array || value", Description: "Adds an element at the end.",
			Example: "array_append(ARRAY[1], 2)", Answer: "{1,2}", Bind: polymorphic(extendArray(0), anyArray, anyElement)},
		Function{Name: "array_prepend", Signature: "array_prepend(value, array), or value || array", Description: "Adds an element at the start.",
			Example: "array_prepend(0, ARRAY[1])", Answer: "{0,1}", Bind: polymorphic(extendArray(1), anyElement, anyArray)},
		Function{Name: "array_cat", Signature: "array_cat(array, array), or array || array", Description: "Joins two arrays. One that is NULL is left out.",
			Example: "array_cat(ARRAY[1], ARRAY[2, 3])", Answer: "{1,2,3}", Bind: polymorphic(concatArrays, anyArray, anyArray)})
	overload("||", bindArrayConcat)
	registerFamily(arraysCategory,
		Function{Name: "array_fill", Signature: "array_fill(value, lengths [, lower_bounds])", Description: "An array of copies of the value.",
			Example: "array_fill(7, ARRAY[2, 1])", Answer: "{{7},{7}}", Bind: bindArrayFill},
		Function{Name: "trim_array", Signature: "trim_array(array, n)", Description: "The array without its last n elements.",
			Example: "trim_array(ARRAY[1, 2, 3], 1)", Answer: "{1,2}", Bind: ofArray(func(t *column.Type) *Call {
				return writeValues(column.ArrayOf(t), shared(writeTrimmedArray), t, column.TypeInt64)
			}, column.TypeInt64)})
}

// role is the part that an argument plays in a function that takes arrays of any type.
type role bool

const (
	anyArray   role = true
	anyElement role = false
)

// polymorphic returns the Bind of a function whose arguments are brought to one element type.
func polymorphic(build func(types ...*column.Type) *Call, roles ...role) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != len(roles) {
			return nil, nil
		}
		elem, quoted := column.TypeUnknown, false
		for i, arg := range args {
			t := arg.Type
			if t.Kind == column.Unknown {
				quoted = true
				continue
			}
			if isArray := t.Kind == column.Array; role(isArray) != roles[i] && !(isArray && slices.ContainsFunc(args, nestsArrays)) {
				return nil, nil
			}
			if roles[i] == anyArray {
				t = t.Elem
			}
			if elem.Kind == column.Unknown {
				elem = t
			} else if elem = commonMember(elem, t); elem == nil {
				return nil, nil
			}
		}
		if quoted {
			elem = unlimited(elem).WithNullable(true)
		}
		elem = settled(elem)
		types := slices.Repeat([]*column.Type{elem}, len(roles))
		for i, r := range roles {
			if r == anyArray {
				types[i] = column.ListOf(elem)
			}
		}
		return build(types...), nil
	}
}

func nestsArrays(arg Arg) bool {
	return arg.Type.Kind == column.Array && arg.Type.Elem.Kind == column.Array
}

func bindArrayConcat(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 {
		return nil, nil
	}
	a, b := args[0].Type.Kind, args[1].Type.Kind
	name := "array_cat"
	switch {
	case a != column.Array && b != column.Array:
		return nil, nil
	case b != column.Array && b != column.Unknown:
		name = "array_append"
	case a != column.Array && a != column.Unknown:
		name = "array_prepend"
	}
	f, _ := Lookup(name)
	call, err := f.Bind(env, args)
	if call == nil {
		return nil, cmp.Or[error](err, undefined("||", args))
	}
	call.Result = call.Result.WithNullable(call.Result.Nullable && all(args, Arg.nullable))
	return call, nil
}

// extendArray builds the call that adds an element to the argument at a position.
func extendArray(position int) func(...*column.Type) *Call {
	return func(types ...*column.Type) *Call {
		return writeValues(types[position], shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			array := stringAt(args[position], row)
			shape := column.ShapeOf(array)
			switch shape.Dims {
			case 0:
				shape = column.ListShape(1)
			case 1:
				shape.Bounds[0].Len++
			default:
				return nil, sqlerr.New(sqlerr.DataException, "argument must be empty or one-dimensional array")
			}
			for i, arg := range args {
				if i == position {
					dst = append(dst, column.ArrayCells(array)...)
				} else {
					dst = column.AppendCell(dst, arg, row)
				}
			}
			return column.AppendShape(dst, shape), shape.Check()
		}), types...).handlingNulls()
	}
}

func concatArrays(types ...*column.Type) *Call {
	return writeValues(types[0].WithNullable(true), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		if args[0].IsNull(row) && args[1].IsNull(row) {
			return nil, nil
		}
		a, b := stringAt(args[0], row), stringAt(args[1], row)
		if a == "" || b == "" {
			return append(append(dst, a...), b...), nil
		}
		shape, other := column.ShapeOf(a), column.ShapeOf(b)
		if other.Dims > shape.Dims {
			shape, other = other, shape
		}
		members, added := other.Bounds[:other.Dims], 1
		if other.Dims == shape.Dims {
			members, added = members[1:], members[0].Len
		}
		if !slices.Equal(shape.Bounds[1:shape.Dims], members) {
			return nil, subscriptError("cannot concatenate incompatible arrays")
		}
		shape.Bounds[0].Len += added
		return column.AppendShape(append(append(dst, column.ArrayCells(a)...), column.ArrayCells(b)...), shape), shape.Check()
	}), types...).handlingNulls()
}

func bindArrayFill(_ *Env, args []Arg) (*Call, error) {
	lists := slices.Repeat([]*column.Type{column.ArrayOf(column.TypeInt32)}, 1+int(flag(len(args) > 2)))
	if len(args) == 0 || !accepts(args[1:], lists...) || args[0].Type.Kind == column.Array {
		return nil, nil
	}
	elem := args[0].Type
	if elem.Kind == column.Unknown {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	}
	return writeValues(column.ArrayOf(elem), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		shape, err := filledShape(args[1:], row)
		if err != nil {
			return nil, err
		}
		cell := column.AppendCell(nil, args[0], row)
		if err := checkRoom(dst, int64(shape.Count()), int64(len(cell))); err != nil {
			return nil, err
		}
		dst = slices.Grow(dst, shape.Count()*len(cell))
		for range shape.Count() {
			dst = append(dst, cell...)
		}
		return column.AppendShape(dst, shape), nil
	}), append([]*column.Type{elem}, lists...)...).handlingNulls(), nil
}

// filledShape reads an array of lengths, and perhaps one of lower bounds.
func filledShape(lists []*column.Vector, row int) (shape column.ArrayShape, err error) {
	var numbers column.Vector
	for i, list := range lists {
		column.Explode(&numbers, nil, list.Slice(row, row+1))
		switch {
		case list.IsNull(row) || numbers.HasNulls():
			return shape, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
		case column.ShapeOf(list.Strings[row]).Dims > 1 || i > 0 && numbers.Len != shape.Dims:
			return shape, subscriptError("wrong number of array subscripts")
		case numbers.Len > column.MaxDimensions:
			return shape, column.ErrTooManyDimensions()
		}
		shape.Dims = numbers.Len
		for d, n := range numbers.Ints {
			if i > 0 {
				shape.Bounds[d].Lower = int(n)
			} else if shape.Bounds[d] = (column.Bound{Lower: 1, Len: int(n)}); n < 0 {
				return shape, sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", column.MaxElements)
			}
		}
	}
	return shape, shape.Check()
}

func writeTrimmedArray(dst []byte, args []*column.Vector, row int) ([]byte, error) {
	array, n := args[0].Strings[row], int(args[1].Ints[row])
	first, _ := boundOf(array, 1)
	if n < 0 || n > first.Len {
		return nil, subscriptError("number of elements to trim must be between 0 and %d", first.Len)
	}
	return appendSlice(dst, array, [2]int{math.MinInt32, first.Upper() - n}), nil
}
