package fn

import (
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The functions here round down to one of a few steps.

func init() {
	registerFamily(roundingCategory,
		Function{Name: "roundToExp2", Signature: "roundToExp2(number)", Description: "Rounds down to a power of 2. An integer below 1 gives 0.",
			Example: "roundToExp2(100)", Answer: "64", Bind: bindRoundToExp2},
		Function{Name: "roundDown", Signature: "roundDown(number, steps)", Description: "Rounds down to an element of a constant array, or up to its least.",
			Example: "roundDown(7, [1, 5, 10])", Answer: "5", Bind: bindRoundDown},
		Function{Name: "roundDuration", Signature: "roundDuration(seconds)",
			Description: "Rounds down to 0, 1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, 3600, 7200, 18000 or 36000.",
			Example:     "roundDuration(100)", Answer: "60",
			Bind: fixed(inBands(column.TypeUInt16, 0, 1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, 3600, 7200, 18000, 36000))},
		Function{Name: "roundAge", Signature: "roundAge(years)", Description: "Rounds down to 0, 18, 25, 35, 45 or 55, but gives 17 for ages from 1 to 17.",
			Example: "roundAge(30)", Answer: "25",
			Bind: fixed(inBands(column.TypeUInt8, 0, 1, 18, 25, 35, 45, 55).then(map1(column.TypeUInt8, column.TypeUInt8, func(age int64) (int64, error) {
				return age + 16*int64(flag(age == 1)), nil
			})))})
}

// inBands rounds down to one of some ascending steps, the first of which is 0.
func inBands(result *column.Type, steps ...int64) *Call {
	return mapSlice(column.TypeFloat64, result, func(dst []int64, src []float64) error {
		for i, x := range src {
			band := uint32(0)
			for _, step := range steps[1:] {
				band += flag(!(x < float64(step)))
			}
			dst[i] = steps[band]
		}
		return nil
	})
}

func bindRoundToExp2(_ *Env, args []Arg) (*Call, error) {
	t := soleNumber(args)
	switch {
	case t == nil:
		return nil, nil
	case t.IsInteger():
		t = asWord(t)
		signed := signMask(t)
		return map1(t, t, func(x int64) (int64, error) {
			positive := uint64(x &^ (x >> 63 & signed))
			return int64(1 << bits.Len64(positive>>1) & positive), nil
		}), nil
	case !t.IsFloat():
		t = column.TypeFloat64
	}
	const fraction = 1<<52 - 1
	return mapFloats(t, func(x float64) float64 { return math.Float64frombits(math.Float64bits(x) &^ fraction) }), nil
}

// constantElements returns the elements of a constant array, as type t.
func constantElements(env *Env, array Arg, t *column.Type) (*column.Vector, error) {
	list, err := castConstant(env, array.Const, column.ListOf(t))
	if err != nil {
		return nil, err
	}
	elements := new(column.Vector)
	column.Explode(elements, nil, list)
	return elements.Flatten(new(column.Vector)), nil
}

func bindRoundDown(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 || soleNumber(args[:1]) == nil || !holdsNumbers(args[1]) {
		return nil, nil
	}
	if !args[1].known() {
		return nil, notConstant("list of steps")
	}
	t := commonNumber(env, []Arg{{Type: soleNumber(args[:1])}, {Type: args[1].Type.Elem}}).WithNullable(false)
	if t.Kind == column.Numeric {
		t = column.TypeFloat64
	}
	steps, err := constantElements(env, args[1], t.WithNullable(true))
	if err != nil {
		return nil, err
	}
	if steps.Len == 0 || steps.HasNulls() {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "roundDown needs at least one step, and none may be NULL")
	}
	order := make([]uint32, steps.Len)
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, func(i, j uint32) int { return column.CompareRows(steps, int(i), steps, int(j)) })
	steps.Type, steps.Nulls = t, nil
	return newCall(t, func() Kernel {
		var flat column.Vector
		var picks []uint32
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			v := args[0].Flatten(&flat)
			picks = column.Resize(picks, rows)
			for row := range picks {
				picks[row] = order[sort.Search(len(order)-1, func(i int) bool { return column.CompareRows(v, row, steps, int(order[i+1])) < 0 })]
			}
			dst.Gather(steps, picks)
			return nil
		}
	}, t).ignoring(args[1]), nil
}
