package fn

import (
	"slices"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(arraysCategory,
		Function{Name: "range", Signature: "range([start,] end [, step])", Description: "The integers from start, or 0, up to but without end.",
			Example: "range(1, 8, 3)", Answer: "{1,4,7}", Bind: bindRange},
		Function{Name: "arrayWithConstant", Signature: "arrayWithConstant(length, value)", Description: "An array of copies of the value.",
			Example: "arrayWithConstant(2, 'a')", Answer: "{a,a}", Bind: bindWithConstant},
		Function{Name: "replicate", Signature: "replicate(value, array)", Description: "A copy of the value for each element.",
			Example: "replicate(1, ['a', 'b'])", Answer: "{1,1}", Bind: composed(2, func(p *pipeline) slot {
				return p.apply("arrayWithConstant", p.bind(bindLength, p.input(1)), p.input(0))
			})},
		Function{Name: "arrayEnumerate", Signature: "arrayEnumerate(array)", Description: "The numbers from 1 to the array's length.",
			Example: "arrayEnumerate(['a', 'b'])", Answer: "{1,2}", Bind: ofArray(enumerate)},
		Function{Name: "arrayFlatten", Aliases: []string{"flatten"}, Signature: "arrayFlatten(array)", Description: "The elements of the innermost arrays, in one array.",
			Example: "arrayFlatten([[1, 2], [3]])", Answer: "{1,2,3}", Bind: ofArray(flatten)},
		Function{Name: "arrayZip", Signature: "arrayZip(array, ...)", Description: "A tuple for each place in arrays of equal length.",
			Example: "arrayZip([1], ['a'])", Answer: `{"(1,a)"}`, Bind: bindZip(false)},
		Function{Name: "arrayZipUnaligned", Signature: "arrayZipUnaligned(array, ...)", Description: "Like arrayZip, but fills up the shorter arrays with NULLs.",
			Example: "arrayZipUnaligned([1], ['a', 'b'])", Answer: `{"(1,a)","(,b)"}`, Bind: bindZip(true)},
		Function{Name: "arrayShingles", Signature: "arrayShingles(array, length)", Description: "Every run of that many neighbouring elements.",
			Example: "arrayShingles([1, 2, 3], 2)", Answer: "{{1,2},{2,3}}", Bind: ofArray(shingles, column.TypeInt64)},
		Function{Name: "arrayTranspose", Signature: "arrayTranspose(array)", Description: "Exchanges the rows and columns of an array of arrays of equal length.",
			Example: "arrayTranspose([[1, 2], [3, 4]])", Answer: "{{1,3},{2,4}}", Bind: ofArray(transpose)})
	for _, t := range []*column.Type{column.TypeInt8, column.TypeInt16, column.TypeInt32, column.TypeInt64, column.TypeUInt8, column.TypeUInt16,
		column.TypeUInt32, column.TypeUInt64, column.TypeFloat32, column.TypeFloat64, column.TypeString, column.TypeDate16, column.TypeDateTime} {
		name := "emptyArray" + t.String()
		registerFamily(arraysCategory, Function{Name: name, Signature: name + "()", Description: "An empty Array(" + t.String() + ").",
			Example: name + "()", Answer: "{}", Bind: fixed(constantCall(column.ConstString(column.ListOf(t), "")))})
	}
	registerFamily(splittingCategory, Function{Name: "arrayStringConcat", Signature: "arrayStringConcat(array [, separator])",
		Description: "Joins the elements as text, leaving out NULLs.", Example: "arrayStringConcat([1, 2], '+')", Answer: "1+2", Bind: bindStringConcat})
}

func bindStringConcat(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || len(args) > 2 {
		return nil, nil
	}
	p := newPipeline(env.clickHouse(), args)
	separator := p.input(1)
	if len(args) == 1 {
		separator = p.add(constantCall(column.ConstString(column.TypeString, "")))
	}
	call, err := p.call(p.bind(bindArrayToString, p.input(0), separator))
	if call != nil {
		call.Result = call.Result.WithNullable(slices.ContainsFunc(args, Arg.nullable))
	}
	return call, err
}

func bindRange(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || len(args) > 3 || !all(args, isInteger) {
		return nil, nil
	}
	elem := commonInteger(env, args)
	if elem.Class() != column.Ints { // as for a UInt64 beside a negative step
		elem = column.TypeInt64
	}
	return writeValues(column.ListOf(elem), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		start, end, step := int64(0), args[0].Ints[row], int64(1)
		if len(args) > 1 {
			start, end = end, args[1].Ints[row]
		}
		if len(args) > 2 {
			step = args[2].Ints[row]
		}
		var count uint64
		switch {
		case step == 0 && start != end:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the step of a range cannot be zero")
		case step > 0 && start < end:
			count = (uint64(end-start)-1)/uint64(step) + 1
		case step < 0 && start > end:
			count = (uint64(start-end)-1)/uint64(-step) + 1
		}
		if count > column.MaxElements {
			return nil, errTooManyElements()
		}
		const leastCell = 3 // of all but a few integers
		if err := checkRoom(dst, int64(count), leastCell); err != nil {
			return nil, err
		}
		return appendSeries(dst, start, step, int(count)), nil
	}), slices.Repeat([]*column.Type{column.TypeInt64}, len(args))...), nil
}

func appendSeries(dst []byte, start, step int64, count int) []byte {
	for i, most := int64(0), budget.MaxValue(); i < int64(count) && len(dst) <= most; i++ {
		dst = column.AppendIntCell(dst, start+i*step)
	}
	return column.EndList(dst, count)
}

func enumerate(t *column.Type) *Call {
	return writeValues(column.ListOf(column.TypeUInt32), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		return appendSeries(dst, 1, 1, column.ArrayLen(args[0].Strings[row])), nil
	}), t)
}

func bindWithConstant(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 2 || !isInteger(args[0]) {
		return nil, nil
	}
	elem := memberType(args[1])
	return writeValues(column.ListOf(elem).WithNullable(args[0].nullable()), func() rowWriter {
		var cell []byte
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			if args[0].IsNull(row) {
				return nil, nil
			}
			if args[0].Ints[row] < 0 {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "an array's length cannot be negative")
			}
			cell = column.AppendCell(cell[:0], args[1], row)
			return writeResized(dst, "", int(args[0].Ints[row]), viewOf(cell))
		}
	}, column.TypeInt64, elem).handlingNulls(), nil
}

func flatten(t *column.Type) *Call {
	depth, innermost := 0, t
	for ; innermost.Elem.Kind == column.Array; depth++ {
		innermost = innermost.Elem
	}
	return writeValues(column.ListOf(innermost.Elem), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		dst, count := appendInnermost(dst, args[0].Strings[row], depth)
		return column.EndList(dst, count), checkCount(count)
	}), t)
}

// appendInnermost appends and counts the cells of the arrays that lie depth levels inside one.
func appendInnermost(dst []byte, array string, depth int) (_ []byte, count int) {
	if depth == 0 {
		return append(dst, column.ArrayCells(array)...), column.ArrayLen(array)
	}
	for cells := column.ArrayCells(array); cells != ""; {
		var added int
		dst, added = appendInnermost(dst, innerOf(cells.Next()), depth-1)
		count += added
	}
	return dst, count
}

// innerOf returns the container in a cell, taking NULL for an empty one.
func innerOf(cell string) string {
	if cell == column.NullCell {
		return ""
	}
	return column.StringOfCell(cell)
}

// zipper turns arrays into an array of containers, each with the elements that share a place.
type zipper struct {
	arrays []string
	rests  []column.Cells
	member []byte
}

func (z *zipper) append(dst []byte, kind column.Kind, unaligned bool) ([]byte, error) {
	count := 0
	z.rests = z.rests[:0]
	for i, array := range z.arrays {
		if i > 0 && !unaligned && column.ArrayLen(array) != count {
			return nil, errUnequalLengths()
		}
		count, z.rests = max(count, column.ArrayLen(array)), append(z.rests, column.ArrayCells(array))
	}
	for range count {
		z.member = z.member[:0]
		for i := range z.rests {
			z.member = append(z.member, z.rests[i].Next()...)
		}
		if kind == column.Array {
			z.member = column.EndList(z.member, len(z.rests))
		}
		dst = column.AppendStringCell(dst, viewOf(z.member))
	}
	return column.EndList(dst, count), nil
}

func bindZip(unaligned bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if !all(args, isArray) {
			return nil, nil
		}
		fields := make([]*column.Type, len(args))
		for i, arg := range args {
			fields[i] = arg.Type.Elem.WithNullable(arg.Type.Elem.Nullable || unaligned)
		}
		return writeValues(column.ListOf(column.TupleOf(fields...)), func() rowWriter {
			z := zipper{arrays: make([]string, len(fields))}
			return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
				for i, arg := range args {
					z.arrays[i] = arg.Strings[row]
				}
				return z.append(dst, column.Record, unaligned)
			}
		}, typesOf(args)...), nil
	}
}

func transpose(t *column.Type) *Call {
	if t.Elem.Kind != column.Array {
		return nil
	}
	return writeValues(t, func() rowWriter {
		var z zipper
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			z.arrays = column.ArrayCells(args[0].Strings[row]).Split(z.arrays[:0])
			for i, cell := range z.arrays {
				z.arrays[i] = innerOf(cell)
			}
			return z.append(dst, column.Array, false)
		}
	}, t)
}

func shingles(t *column.Type) *Call {
	return writeValues(column.ListOf(column.ListOf(t.Elem)), func() rowWriter {
		var cells []string
		var run []byte
		return func(dst []byte, args []*column.Vector, row int) (_ []byte, err error) {
			cells = column.ArrayCells(args[0].Strings[row]).Split(cells[:0])
			length := int(args[1].Ints[row])
			if length < 1 || length > len(cells) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a shingle's length must be from 1 to the array's, which is %d", len(cells))
			}
			count := len(cells) - length + 1
			if err := checkRoom(dst, int64(count), int64(length)); err != nil {
				return nil, err
			}
			for start := 0; start < count && len(dst) <= budget.MaxValue(); start++ {
				if run, err = appendList(run[:0], cells[start:start+length]); err != nil {
					return nil, err
				}
				dst = column.AppendStringCell(dst, viewOf(run))
			}
			return column.EndList(dst, count), nil
		}
	}, t, column.TypeInt64)
}
