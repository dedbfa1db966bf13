package fn

import (
	"slices"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// ClickHouse's array functions take an array as a list: its elements in order,
// counted from 1, whatever its shape. This file holds what they share.

func init() {
	registerFamily(arraysCategory,
		Function{Name: "arrayOf", Signature: "[value, ...], or array(value, ...)", Description: "An array of the values. Inner arrays may differ in length.",
			Example: "arrayOf(arrayOf(1, 2), arrayOf(3))", Answer: "{{1,2},{3}}", Bind: bindArrayOf},
		Function{Name: "arrayElement", Signature: "arrayElement(array, index), or arrayElement(map, key)",
			Description: "An element, counted from 1 or backward from -1, or the value of a key. If there is none, the type's default.",
			Example:     "arrayElement(ARRAY[7, 8], -1)", Answer: "8", Bind: bindElement(false)},
		Function{Name: "arrayElementOrNull", Signature: "arrayElementOrNull(array, index), or arrayElementOrNull(map, key)",
			Description: "Like arrayElement, but NULL if there is no such element.",
			Example:     "arrayElementOrNull(ARRAY[7, 8], 3) IS NULL", Answer: "t", Bind: bindElement(true)})
	overload("length", bindLength)
	overload("empty", ofSize(column.TypeUInt8, func(n int) int { return 1 - min(n, 1) }))
	overload("notEmpty", ofSize(column.TypeUInt8, func(n int) int { return min(n, 1) }))
}

func errTooManyElements() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", column.MaxElements)
}

func checkCount(elements int) error {
	if elements > column.MaxElements {
		return errTooManyElements()
	}
	return nil
}

// memberType returns the type that a value has inside a container: text for a quoted literal, and none for NULL.
func memberType(arg Arg) *column.Type {
	if arg.Const != nil && !arg.known() {
		return arg.Type
	}
	return settled(arg.Type)
}

// commonMemberType returns the type of a container's members that hold all of args.
func commonMemberType(env *Env, args []Arg) (*column.Type, error) {
	if all(args, func(arg Arg) bool { return memberType(arg).Kind == column.Unknown }) {
		return column.TypeUnknown.WithNullable(len(args) > 0), nil
	}
	return CommonType(env, args)
}

func bindArrayOf(env *Env, args []Arg) (*Call, error) {
	member, err := commonMemberType(env, args)
	if err != nil {
		return nil, err
	}
	return writeValues(column.ListOf(member), shared(writeList), slices.Repeat([]*column.Type{member}, len(args))...).handlingNulls(), nil
}

func writeList(dst []byte, args []*column.Vector, row int) ([]byte, error) {
	dst, err := appendCells(dst, args, row)
	return column.EndList(dst, len(args)), err
}

// appendList appends the array of some cells.
func appendList(dst []byte, cells []string) ([]byte, error) {
	for _, cell := range cells {
		if dst = append(dst, cell...); len(dst) > budget.MaxValue() {
			return nil, checkRoom(dst, 1, 1)
		}
	}
	return column.EndList(dst, len(cells)), checkCount(len(cells))
}

var bindLength = ofSize(column.TypeUInt64, nil)

// ofSize returns the Bind of a function of the number of an array's elements or a map's entries.
// If f is nil, the result is that number.
func ofSize(result *column.Type, f func(n int) int) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 1 || !isArray(args[0]) && !isMap(args[0]) {
			return nil, nil
		}
		return newCall(result, func() Kernel {
			var scratch column.Vector
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				sizes := dst.MakeInts(result, rows)
				countMembers(sizes, args[0], &scratch)
				for i := 0; f != nil && i < rows; i++ {
					sizes[i] = int64(f(int(sizes[i])))
				}
				return nil
			}
		}, args[0].Type), nil
	}
}

func countMembers(sizes []int64, containers, scratch *column.Vector) {
	switch elements, ends := containers.Lists(); {
	case elements != nil:
		start := uint32(0)
		for row, end := range ends {
			sizes[row], start = int64(end-start), end
		}
	case containers.Type.Kind == column.Map:
		for row, m := range values[string](containers, scratch) {
			sizes[row] = int64(column.Cells(m).Len() / 2)
		}
	default:
		for row, array := range values[string](containers, scratch) {
			sizes[row] = int64(column.ArrayLen(array))
		}
	}
}

func bindElement(orNull bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 2 && isMap(args[0]) {
			return bindMapElement(env, args, orNull)
		}
		if len(args) != 2 || !isArray(args[0]) || !accepts(args[1:], column.TypeInt64) {
			return nil, nil
		}
		elem := args[0].Type.Elem
		elem = elem.WithNullable(elem.Nullable || orNull || elem.Kind == column.Unknown)
		return elementPicker{result: elem, fromEnd: true, asList: true}.call(args[0].Type, column.TypeInt64), nil
	}
}

// commonElement returns the type that holds the members of a container and a value.
func commonElement(env *Env, member *column.Type, value Arg) (*column.Type, error) {
	if member.Kind == column.Unknown {
		return memberType(value).WithNullable(member.Nullable || value.nullable()), nil
	}
	return CommonType(env.clickHouse(), []Arg{{Type: member}, value})
}

// soughtType returns the type as which to compare the members of a container with a value, or nil.
func soughtType(env *Env, member *column.Type, value Arg) *column.Type {
	common, err := commonElement(env, member, value)
	if err != nil || !Ordered(common) {
		return nil
	}
	return common
}
