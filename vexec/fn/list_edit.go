package fn

import (
	"math/rand/v2"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(arraysCategory,
		Function{Name: "arrayConcat", Signature: "arrayConcat(array, ...)", Description: "Joins arrays.",
			Example: "arrayConcat([1], [2, 3])", Answer: "{1,2,3}", Bind: bindConcatLists},
		Function{Name: "arrayPushBack", Signature: "arrayPushBack(array, value)", Description: "Adds an element at the end.",
			Example: "arrayPushBack([1], 2)", Answer: "{1,2}", Bind: withFiller(0, true, func(cells []string, _ int, filler string) []string { return append(cells, filler) })},
		Function{Name: "arrayPushFront", Signature: "arrayPushFront(array, value)", Description: "Adds an element at the start.",
			Example: "arrayPushFront([1], 2)", Answer: "{2,1}", Bind: withFiller(0, true, func(cells []string, _ int, filler string) []string { return slices.Insert(cells, 0, filler) })},
		Function{Name: "arrayPopBack", Signature: "arrayPopBack(array)", Description: "Drops the last element, if there is one.",
			Example: "arrayPopBack([1, 2])", Answer: "{1}", Bind: rearranging(0, func(cells []string, _ int) []string { return cells[:max(len(cells)-1, 0)] })},
		Function{Name: "arrayPopFront", Signature: "arrayPopFront(array)", Description: "Drops the first element, if there is one.",
			Example: "arrayPopFront([1, 2])", Answer: "{2}", Bind: rearranging(0, func(cells []string, _ int) []string { return cells[min(len(cells), 1):] })},
		Function{Name: "arrayReverse", Signature: "arrayReverse(array)", Description: "The elements from last to first.",
			Example: "arrayReverse([1, 2])", Answer: "{2,1}", Bind: bindReverseList},
		Function{Name: "arrayRotateLeft", Signature: "arrayRotateLeft(array, n)", Description: "Moves the first n elements to the end.",
			Example: "arrayRotateLeft([1, 2, 3], 1)", Answer: "{2,3,1}", Bind: rearranging(1, rotate)},
		Function{Name: "arrayRotateRight", Signature: "arrayRotateRight(array, n)", Description: "Moves the last n elements to the start.",
			Example: "arrayRotateRight([1, 2, 3], 1)", Answer: "{3,1,2}", Bind: rearranging(1, func(cells []string, n int) []string { return rotate(cells, -(n % max(len(cells), 1))) })},
		Function{Name: "arrayShiftLeft", Signature: "arrayShiftLeft(array, n [, filler])", Description: "Drops the first n elements and fills up the end.",
			Example: "arrayShiftLeft([1, 2, 3], 1)", Answer: "{2,3,0}", Bind: withFiller(1, false, shift)},
		Function{Name: "arrayShiftRight", Signature: "arrayShiftRight(array, n [, filler])", Description: "Drops the last n elements and fills up the start.",
			Example: "arrayShiftRight([1, 2, 3], 1, 9)", Answer: "{9,1,2}", Bind: withFiller(1, false, func(cells []string, n int, filler string) []string { return shift(cells, -max(n, -len(cells)), filler) })},
		Function{Name: "arrayResize", Signature: "arrayResize(array, size [, filler])", Description: "Cuts or fills up the end, or the start if the size is negative.",
			Example: "arrayResize([1], 3)", Answer: "{1,0,0}", Bind: bindResize},
		Function{Name: "arraySlice", Signature: "arraySlice(array, offset [, length])",
			Description: "The elements from an offset. A negative offset counts from the end, and a negative length leaves that many off it.",
			Example:     "arraySlice([1, 2, 3, 4], 2, -1)", Answer: "{2,3}", Bind: bindSliceList},
		Function{Name: "arrayRandomSample", Signature: "arrayRandomSample(array, n)", Description: "At most n elements, picked at random.",
			Example: "arrayRandomSample([7, 7, 7], 2)", Answer: "{7,7}", Bind: bindRandomSample},
		Function{Name: "arrayShuffle", Signature: "arrayShuffle(array [, seed])", Description: "The elements in a random order. A seed gives another order than ClickHouse's.",
			Example: "arraySort(arrayShuffle([1, 2]))", Answer: "{1,2}", Bind: bindShuffle(1)},
		Function{Name: "arrayPartialShuffle", Signature: "arrayPartialShuffle(array [, limit [, seed]])", Description: "Like arrayShuffle, but only the first elements need be random.",
			Example: "arraySort(arrayPartialShuffle([1, 2], 1))", Answer: "{1,2}", Bind: bindShuffle(2)},
		Function{Name: "emptyArrayToSingle", Signature: "emptyArrayToSingle(array)", Description: "Gives an empty array one element, the type's default.",
			Example: "emptyArrayToSingle(emptyArrayInt8())", Answer: "{0}", Bind: bindEmptyToSingle})
	overload("reverse", bindReverseList)
	overload("concat", byDialect(fixed(), bindConcatLists))
}

// commonList returns the type that holds all of args, or nil unless they are one or more arrays.
func commonList(env *Env, args []Arg) (*column.Type, error) {
	if len(args) == 0 || !all(args, isArray) {
		return nil, nil
	}
	common, err := CommonType(env, args)
	if err != nil {
		return nil, err
	}
	return column.ListOf(common.Elem), nil
}

func bindConcatLists(env *Env, args []Arg) (*Call, error) {
	t, err := commonList(env, args)
	if t == nil {
		return nil, err
	}
	return writeValues(t, shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		count := 0
		for _, arg := range args {
			dst, count = append(dst, column.ArrayCells(arg.Strings[row])...), count+column.ArrayLen(arg.Strings[row])
		}
		return column.EndList(dst, count), checkCount(count)
	}), slices.Repeat([]*column.Type{t}, len(args))...), nil
}

// editList returns a call on an array and further arguments. edit may change the cells that it is given.
func editList(types []*column.Type, newEdit func() listEdit) *Call {
	return writeValues(column.ListOf(types[0].Elem), func() rowWriter {
		var cells []string
		edit := newEdit()
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			if args[0].IsNull(row) {
				return nil, nil
			}
			cells = column.ArrayCells(args[0].Strings[row]).Split(cells[:0])
			return appendList(dst, edit(cells, args, row))
		}
	}, types...)
}

type listEdit = func(cells []string, args []*column.Vector, row int) []string

// listAndIntegers returns the types of args if they are an array and then from least to most integers, and otherwise nil.
func listAndIntegers(args []Arg, least, most int) []*column.Type {
	if len(args) < 1+least || len(args) > 1+most || !isArray(args[0]) {
		return nil
	}
	integers := slices.Repeat([]*column.Type{column.TypeInt64}, len(args)-1)
	if !accepts(args[1:], integers...) {
		return nil
	}
	return append([]*column.Type{args[0].Type}, integers...)
}

// rearranging returns the Bind of a function of an array and no or one integer.
func rearranging(integers int, edit func(cells []string, n int) []string) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		types := listAndIntegers(args, integers, integers)
		if types == nil {
			return nil, nil
		}
		return editList(types, shared(func(cells []string, args []*column.Vector, row int) []string {
			if integers == 0 {
				return edit(cells, 0)
			}
			return edit(cells, int(args[1].Ints[row]))
		})), nil
	}
}

var bindReverseList = rearranging(0, func(cells []string, _ int) []string {
	slices.Reverse(cells)
	return cells
})

func rotate(cells []string, n int) []string {
	if len(cells) == 0 {
		return cells
	}
	n = (n%len(cells) + len(cells)) % len(cells)
	slices.Reverse(cells[:n])
	slices.Reverse(cells[n:])
	slices.Reverse(cells)
	return cells
}

// filling is what a function of an array, no or one integer, and an element that may be left out is bound to.
type filling struct {
	types    []*column.Type
	integers int
	nullable bool
	fallback string
}

func bindFilling(env *Env, args []Arg, integers int, needed bool) (*filling, error) {
	f := &filling{types: listAndIntegers(args[:min(len(args), 1+integers)], integers, integers), integers: integers}
	given := len(args) == 2+integers
	if f.types == nil || !given && (needed || len(args) != 1+integers) {
		return nil, nil
	}
	f.nullable = slices.ContainsFunc(args[:1+integers], Arg.nullable)
	if given {
		elem, err := commonElement(env, args[0].Type.Elem, args[1+integers])
		if err != nil {
			return nil, err
		}
		f.types = append(f.types, elem)
		f.types[0] = column.ListOf(elem)
	}
	f.fallback = column.DefaultCell(f.types[0].Elem)
	return f, nil
}

// read returns a row's integer and its filler, which lies in *scratch. It returns false if the result is NULL.
func (f *filling) read(scratch *[]byte, args []*column.Vector, row int) (n int, filler string, ok bool) {
	if filler = f.fallback; len(args) > 1+f.integers {
		*scratch = column.AppendCell((*scratch)[:0], args[1+f.integers], row)
		filler = viewOf(*scratch)
	}
	if f.integers > 0 {
		n = int(args[1].Ints[row])
	}
	return n, filler, !hasNull(args[:1+f.integers], row)
}

// call returns the call that write makes the results of.
func (f *filling) call(newWriter func() fillWriter) *Call {
	return writeValues(column.ListOf(f.types[0].Elem).WithNullable(f.nullable), func() rowWriter {
		var scratch []byte
		write := newWriter()
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			if n, filler, ok := f.read(&scratch, args, row); ok {
				return write(dst, args[0].Strings[row], n, filler)
			}
			return nil, nil
		}
	}, f.types...).handlingNulls()
}

type fillWriter = func(dst []byte, array string, n int, filler string) ([]byte, error)

func withFiller(integers int, needed bool, edit func(cells []string, n int, filler string) []string) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		f, err := bindFilling(env, args, integers, needed)
		if f == nil {
			return nil, err
		}
		return f.call(func() fillWriter {
			var cells []string
			return func(dst []byte, array string, n int, filler string) ([]byte, error) {
				cells = edit(column.ArrayCells(array).Split(cells[:0]), n, filler)
				return appendList(dst, cells)
			}
		}), nil
	}
}

func bindEmptyToSingle(env *Env, args []Arg) (*Call, error) {
	if len(args) != 1 {
		return nil, nil
	}
	return withFiller(0, false, func(cells []string, _ int, filler string) []string { return append(cells, filler)[:max(len(cells), 1)] })(env, args)
}

func shift(cells []string, n int, filler string) []string {
	n = max(min(n, len(cells)), -len(cells))
	vacated := cells[:max(-n, 0)]
	if n > 0 {
		vacated = cells[len(cells)-n:]
	}
	rotate(cells, n)
	for i := range vacated {
		vacated[i] = filler
	}
	return cells
}

func bindResize(env *Env, args []Arg) (*Call, error) {
	f, err := bindFilling(env, args, 1, false)
	if f == nil {
		return nil, err
	}
	return f.call(shared(writeResized)), nil
}

func writeResized(dst []byte, array string, n int, filler string) (_ []byte, err error) {
	cells, count, size := column.ArrayCells(array), column.ArrayLen(array), max(n, -max(n, -column.MaxElements-1))
	if err := checkCount(size); err != nil {
		return nil, err
	}
	if n >= 0 {
		dst = append(dst, cells.Take(size)...)
	}
	if dst, err = appendRepeated(dst, filler, int64(max(size-count, 0))); err != nil {
		return nil, err
	}
	if n < 0 {
		cells.Take(count - size)
		dst = append(dst, cells...)
	}
	return column.EndList(dst, size), nil
}

func bindSliceList(_ *Env, args []Arg) (*Call, error) {
	types := listAndIntegers(args, 1, 2)
	if types == nil {
		return nil, nil
	}
	return writeValues(column.ListOf(types[0].Elem).WithNullable(args[0].nullable()), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		if args[0].IsNull(row) {
			return nil, nil
		}
		offset, length := int64(1), int64(column.MaxElements)
		if !args[1].IsNull(row) {
			offset = args[1].Ints[row]
		}
		if len(args) > 2 && !args[2].IsNull(row) {
			length = args[2].Ints[row]
		}
		cells := column.ArrayCells(args[0].Strings[row])
		lo, hi := SliceBounds(column.ArrayLen(args[0].Strings[row]), offset, length)
		cells.Take(lo)
		return column.EndList(append(dst, cells.Take(hi-lo)...), hi-lo), nil
	}), types...).handlingNulls(), nil
}

// SliceBounds returns the range of count elements that arraySlice keeps.
func SliceBounds(count int, offset, length int64) (lo, hi int) {
	const most = column.MaxElements
	if offset == 0 {
		return 0, 0
	}
	if lo = int(max(min(offset, most+1), -most)); lo > 0 {
		lo--
	} else {
		lo += count
	}
	if hi = int(max(min(length, 2*most), -most)); hi >= 0 {
		hi += lo
	} else {
		hi += count
	}
	lo = min(max(lo, 0), count)
	return lo, min(max(hi, lo), count)
}

func bindRandomSample(_ *Env, args []Arg) (*Call, error) {
	types := listAndIntegers(args, 1, 1)
	if types == nil {
		return nil, nil
	}
	if args[1].known() && isInteger(args[1]) && exactAt(args[1].Const, 0).Sign() < 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the size of a sample cannot be negative")
	}
	call := editList(types, shared(func(cells []string, args []*column.Vector, row int) []string {
		rand.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
		return cells[:max(min(int(args[1].Ints[row]), len(cells)), 0)]
	}))
	return call.asVolatile(), nil
}

// bindShuffle returns the Bind of a function whose seed is at a place among its arguments.
func bindShuffle(seedAt int) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		types := listAndIntegers(args, 0, seedAt)
		if types == nil {
			return nil, nil
		}
		call := editList(types, func() listEdit {
			var random *rand.Rand
			return func(cells []string, args []*column.Vector, row int) []string {
				if random == nil {
					seed := rand.Uint64()
					if len(args) > seedAt {
						seed = uint64(args[seedAt].Ints[row])
					}
					random = rand.New(rand.NewPCG(seed, 0))
				}
				random.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
				return cells
			}
		})
		return call.asVolatile(), nil
	}
}
