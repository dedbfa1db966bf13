package fn

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the functions that list an integer's bits, or weave those of several into one.

func init() {
	registerFamily(encodingCategory,
		Function{Name: "bitmaskToArray", Signature: "bitmaskToArray(integer)", Description: "The powers of two that add up to the integer, from the lowest bit.",
			Example: "bitmaskToArray(50)", Answer: "{2,16,32}", Bind: ofIntegerBits(func(t *column.Type) *Call { return listingBits(t, t, valueOfBit) })},
		Function{Name: "bitmaskToList", Signature: "bitmaskToList(integer)", Description: "Like bitmaskToArray, as text with commas.",
			Example: "bitmaskToList(50)", Answer: "2,16,32", Bind: ofIntegerBits(func(t *column.Type) *Call { return writeText(writePowersOfTwo, t) })},
		Function{Name: "bitPositionsToArray", Signature: "bitPositionsToArray(integer)", Description: "The numbers of the bits that are set, from 0.",
			Example: "bitPositionsToArray(50)", Answer: "{1,4,5}", Bind: ofIntegerBits(func(t *column.Type) *Call {
				return listingBits(t, column.TypeUInt64, func(_ *column.Type, bit int) int64 { return int64(bit) })
			})},
		Function{Name: "mortonEncode", Signature: "mortonEncode([ranges,] x, ...)",
			Description: "The place of up to 8 coordinates on the Z-order curve. A tuple of ranges, from 1 to 8, spreads the bits of each that far apart.",
			Example:     "mortonEncode(1, 2, 3)", Answer: "53", Bind: mortonCurve.bindEncode},
		Function{Name: "mortonDecode", Signature: "mortonDecode(count or ranges, code)", Description: "The inverse of mortonEncode, as a tuple.",
			Example: "mortonDecode(3, 53)", Answer: "(1,2,3)", Bind: mortonCurve.bindDecode},
		Function{Name: "hilbertEncode", Signature: "hilbertEncode([shifts,] x [, y])",
			Description: "The place of the coordinates on Hilbert's curve. A tuple of shifts, from 0 to 32, moves the bits of each to the left.",
			Example:     "hilbertEncode(3, 4)", Answer: "31", Bind: hilbertCurve.bindEncode},
		Function{Name: "hilbertDecode", Signature: "hilbertDecode(count or shifts, code)", Description: "The inverse of hilbertEncode, as a tuple.",
			Example: "hilbertDecode(2, 31)", Answer: "(3,4)", Bind: hilbertCurve.bindDecode})
}

func ofIntegerBits(build func(*column.Type) *Call) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 1 || !args[0].Type.IsInteger() || args[0].Type.Class() != column.Ints {
			return nil, nil
		}
		return build(storedType(args[0])), nil
	}
}

// valueOfBit is negative for the sign bit.
func valueOfBit(t *column.Type, bit int) int64 {
	if lowest, _ := t.IntRange(); t.Kind != column.UInt64 && lowest == -1<<bit {
		return lowest
	}
	return 1 << bit
}

func listingBits(t, element *column.Type, show func(t *column.Type, bit int) int64) *Call {
	result := column.ArrayOf(element)
	return newCall(result, func() Kernel {
		var scratch, elements column.Vector
		var ends []uint32
		return func(dst *column.Vector, args []*column.Vector, _ int) error {
			elements.MakeZeros(element, 0)
			ends = ends[:0]
			for _, x := range values[int64](args[0], &scratch) {
				for rest := uint64(x) & wordMask(t); rest != 0; rest &= rest - 1 {
					elements.PushInt(show(t, bits.TrailingZeros64(rest)))
				}
				ends = append(ends, uint32(elements.Len))
			}
			column.Implode(dst, result, &elements, ends)
			return nil
		}
	}, t)
}

func writePowersOfTwo(text []byte, args []*column.Vector, row int) ([]byte, error) {
	t, separator := args[0].Type, ""
	for rest := uint64(args[0].Ints[row]) & wordMask(t); rest != 0; rest &= rest - 1 {
		text, separator = append(text, separator...), ","
		if power := valueOfBit(t, bits.TrailingZeros64(rest)); t.Kind == column.UInt64 {
			text = strconv.AppendUint(text, uint64(power), 10)
		} else {
			text = strconv.AppendInt(text, power, 10)
		}
	}
	return text, nil
}

// fillingCurve numbers the points of a space so that near points tend to have near numbers.
type fillingCurve struct {
	dimensions, leastRange, greatestRange int
	// stretch moves bit i of a coordinate with the given range to i*step+shift.
	stretch func(size int) (step, shift int)
	// fromWoven and toWoven convert between the curve's order and Z order, in two dimensions.
	fromWoven, toWoven func(uint64) uint64
}

var (
	mortonCurve = fillingCurve{8, 1, 8, func(size int) (int, int) { return size, size - 1 }, nil, nil}

	hilbertCurve = fillingCurve{2, 0, 32, func(size int) (int, int) { return 1, size },
		func(woven uint64) uint64 { return walkHilbert(woven, false) }, func(code uint64) uint64 { return walkHilbert(code, true) }}
)

// walkHilbert converts two bits at a time, and keeps track of how the square at hand is mirrored.
func walkHilbert(in uint64, decodes bool) (out uint64) {
	var swapped, flipped uint64
	for at := 62; at >= 0; at -= 2 {
		mirror := func(pair uint64) uint64 { return pair ^ (pair^pair>>1)&swapped*3 ^ flipped*3 }
		// The quadrants follow one another in Gray's code.
		digit := in >> at & 3
		if decodes {
			out |= mirror(digit^digit>>1) << at
		} else {
			digit = mirror(digit)
			digit ^= digit >> 1
			out |= digit << at
		}
		swapped, flipped = swapped^uint64(flag(digit == 0 || digit == 3)), flipped^uint64(flag(digit == 3))
	}
	return out
}

// wovenAxis says where the bits of a coordinate lie in Z order.
type wovenAxis struct{ first, step int }

func (c fillingCurve) axes(ranges []int) []wovenAxis {
	axes := make([]wovenAxis, len(ranges))
	for i, size := range ranges {
		step, shift := c.stretch(size)
		axes[i] = wovenAxis{shift*len(ranges) + i, step * len(ranges)}
	}
	return axes
}

func (c fillingCurve) rangesIn(tuple Arg) (ranges []int, _ error) {
	if !tuple.known() {
		return nil, notConstant("tuple of ranges")
	}
	cells := tuple.Type.CellsOf(tuple.Const.Str(0))
	for _, field := range tuple.Type.Fields {
		v := new(column.Vector)
		v.MakeZeros(field.Type, 0)
		v.PushCell(cells.Next())
		size, err := constantSize(Arg{Type: field.Type, Const: v}, "range", c.leastRange, c.greatestRange)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, size)
	}
	return ranges, nil
}

func (c fillingCurve) bindEncode(_ *Env, args []Arg) (_ *Call, err error) {
	var types []*column.Type
	ranges := slices.Repeat([]int{c.leastRange}, len(args))
	if len(args) > 0 && isTuple(args[0]) {
		if ranges, err = c.rangesIn(args[0]); err != nil {
			return nil, err
		}
		types, args = append(types, args[0].Type), args[1:]
	}
	if len(args) == 0 || len(args) > c.dimensions || len(args) != len(ranges) || !all(args, isInteger) {
		return nil, nil
	}
	axes, first := c.axes(ranges), len(types)
	return pushValues(column.TypeUInt64, shared(func(dst *column.Vector, args []*column.Vector, row int) error {
		var code uint64
		for i, axis := range axes {
			for rest := uint64(args[first+i].Ints[row]); rest != 0; rest &= rest - 1 {
				bit := axis.first + axis.step*bits.TrailingZeros64(rest)
				if bit >= 64-64%len(axes) {
					return sqlerr.New(sqlerr.NumericValueOutOfRange, "coordinate %d does not fit its share of 64 bits", i+1)
				}
				code |= 1 << bit
			}
		}
		if c.fromWoven != nil && len(axes) == 2 {
			code = c.fromWoven(code)
		}
		dst.PushInt(int64(code))
		return nil
	}), append(types, slices.Repeat([]*column.Type{column.TypeUInt64}, len(args))...)...), nil
}

func (c fillingCurve) bindDecode(_ *Env, args []Arg) (_ *Call, err error) {
	if len(args) != 2 || !args[1].Type.IsInteger() {
		return nil, nil
	}
	var ranges []int
	if isTuple(args[0]) {
		ranges, err = c.rangesIn(args[0])
	} else {
		var count int
		if count, err = constantSize(args[0], "number of coordinates", 1, c.dimensions); err == nil {
			ranges = slices.Repeat([]int{c.leastRange}, count)
		}
	}
	if err != nil || len(ranges) == 0 || len(ranges) > c.dimensions {
		return nil, err
	}
	axes, result := c.axes(ranges), column.TupleOf(slices.Repeat([]*column.Type{column.TypeUInt64}, len(ranges))...)
	return buildText(result, func() rowWriter {
		var coordinate column.Vector
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			code := uint64(args[1].Ints[row])
			if c.toWoven != nil && len(axes) == 2 {
				code = c.toWoven(code)
			}
			for _, axis := range axes {
				var x uint64
				for i, bit := 0, axis.first; bit < 64-64%len(axes); i, bit = i+1, bit+axis.step {
					x |= code >> bit & 1 << i
				}
				coordinate.MakeInts(column.TypeUInt64, 1)[0] = int64(x)
				text = column.AppendCell(text, &coordinate, 0)
			}
			return text, nil
		}
	}, args[0].Type, column.TypeUInt64), nil
}
