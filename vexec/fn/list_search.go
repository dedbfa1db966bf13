package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// The functions here compare cells, and so never decode an element. To them NULL equals NULL.

func init() {
	registerFamily(arraysCategory,
		Function{Name: "has", Signature: "has(array, value), or has(map, key)", Description: "1 if the array has the value, or the map the key, else 0.",
			Example: "has([1, 2], 2)", Answer: "1", Bind: bindHas},
		Function{Name: "indexOf", Signature: "indexOf(array, value)", Description: "The place of the first element equal to the value, or 0.",
			Example: "indexOf([7, 8], 8)", Answer: "2", Bind: bindIndexOf},
		Function{Name: "indexOfAssumeSorted", Signature: "indexOfAssumeSorted(array, value)", Description: "indexOf for an ascending array.",
			Example: "indexOfAssumeSorted([7, 8], 8)", Answer: "2", Bind: bindIndexOf},
		Function{Name: "countEqual", Signature: "countEqual(array, value)", Description: "The number of elements equal to the value.",
			Example: "countEqual([7, 8, 7], 7)", Answer: "2", Bind: searchingList(column.TypeUInt64, countCells)},
		Function{Name: "arrayRemove", Signature: "arrayRemove(array, value)", Description: "The array without the elements equal to the value.",
			Example: "arrayRemove([7, 8, 7], 7)", Answer: "{8}", Bind: composed(2, func(p *pipeline) slot {
				return p.apply("arrayExcept", p.input(0), p.apply("arrayOf", p.input(1)))
			})},
		Function{Name: "hasAny", Signature: "hasAny(array, array)", Description: "1 if the arrays have an element in common, else 0.",
			Example: "hasAny([1, 2], [2, 3])", Answer: "1", Bind: testingLists(func(types ...*column.Type) *Call { return testElements(true, true)(types...).asUInt8() })},
		Function{Name: "hasAll", Signature: "hasAll(array, array)", Description: "1 if the first array has every element of the second, else 0.",
			Example: "hasAll([1, 2], [2, 3])", Answer: "0", Bind: testingLists(func(types ...*column.Type) *Call { return testElements(false, true)(types...).asUInt8() })},
		Function{Name: "hasSubstr", Signature: "hasSubstr(array, array)", Description: "1 if the second array is a run of the first's elements, else 0.",
			Example: "hasSubstr([1, 2, 3], [2, 3])", Answer: "1", Bind: testingLists(hasRun)})
	registerFamily(mapsCategory,
		Function{Name: "mapContainsKey", Aliases: []string{"mapContains"}, Signature: "mapContains(map, key)", Description: "1 if the map has the key, else 0.",
			Example: "mapContains(map('a', 1), 'a')", Answer: "1", Bind: searchingMap(0)},
		Function{Name: "mapContainsValue", Signature: "mapContainsValue(map, value)", Description: "1 if the map has the value, else 0.",
			Example: "mapContainsValue(map('a', 1), 2)", Answer: "0", Bind: searchingMap(1)})
}

// search returns the call that gives what find makes of each container of type t and the cell of a value.
func search(result *column.Type, t, value *column.Type, nullable bool, newFind func() cellFinder) *Call {
	return (&Call{Args: []*column.Type{t, value}, Result: result.WithNullable(nullable), HandlesNulls: true, NewKernel: func() Kernel {
		var scratch column.Vector
		var sought []byte
		find := newFind()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			containers, keys, out := values[string](args[2], &scratch), args[3], dst.MakeInts(result, rows)
			varies := keys.Shape != column.Const || len(keys.Nulls) > 0
			for row, container := range containers {
				if row == 0 || varies {
					sought = column.AppendCell(sought[:0], keys, row)
				}
				out[row] = int64(find(container, viewOf(sought)))
			}
			dst.AddNulls(args[0].Nulls)
			return nil
		}
	}}).withCanonical()
}

type cellFinder func(container, sought string) int

func searchingList(result *column.Type, newFind func() cellFinder) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || !isArray(args[0]) {
			return nil, nil
		}
		elem := soughtType(env, args[0].Type.Elem, args[1])
		if elem == nil {
			return nil, nil
		}
		return search(result, column.ListOf(elem), elem, args[0].nullable(), newFind), nil
	}
}

// placeFinder returns a finder of the place, counted from 1 but at most limit, of a cell in an array.
// It indexes a long array that row after row searches, such as a constant.
func placeFinder(limit int) func() cellFinder {
	const minIndexedBytes, minRepeats = 64, 8
	return func() cellFinder {
		var latest string
		var repeats int
		var places map[string]int
		return func(array, sought string) int {
			if len(array) >= minIndexedBytes {
				if array != latest {
					latest, repeats, places = array, 0, nil
				}
				if repeats++; repeats == minRepeats {
					places = map[string]int{}
					for i, cell := range slices.Backward(column.ArrayCells(array).Split(nil)) {
						places[cell] = i + 1
					}
				}
				if places != nil {
					return min(places[sought], limit)
				}
			}
			return min(column.ArrayCells(array).Index(sought)+1, limit)
		}
	}
}

var bindIndexOf = searchingList(column.TypeUInt64, placeFinder(column.MaxElements))

func bindHas(env *Env, args []Arg) (*Call, error) {
	if len(args) == 2 && isMap(args[0]) {
		return searchingMap(0)(env, args)
	}
	return searchingList(column.TypeUInt8, placeFinder(1))(env, args)
}

func countCells() cellFinder {
	return func(array, sought string) (count int) {
		for cells := column.ArrayCells(array); cells != ""; {
			count += int(flag(cells.Next() == sought))
		}
		return count
	}
}

// searchingMap returns the Bind that looks among the keys for side 0, and among the values for side 1.
func searchingMap(side int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || !isMap(args[0]) {
			return nil, nil
		}
		members := args[0].Type.Members()
		if members[side] = soughtType(env, members[side], args[1]); members[side] == nil {
			return nil, nil
		}
		return search(column.TypeUInt8, column.MapOf(members[0], members[1]), members[side], args[0].nullable(), func() cellFinder {
			return func(m, sought string) int {
				for cells := column.Cells(m); cells != ""; {
					if [2]string{cells.Next(), cells.Next()}[side] == sought {
						return 1
					}
				}
				return 0
			}
		}), nil
	}
}

// testingLists returns the Bind of a test of two arrays, whose kernel is also given them in canonical form.
func testingLists(build func(...*column.Type) *Call) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		t, err := commonList(env, args)
		if t == nil || len(args) != 2 || !Ordered(t) {
			return nil, err
		}
		return build(t, t).withCanonical(), nil
	}
}

func hasRun(types ...*column.Type) *Call {
	return pushValues(column.TypeUInt8, shared(func(dst *column.Vector, args []*column.Vector, row int) error {
		cells, run := column.ArrayCells(args[2].Strings[row]), column.ArrayCells(args[3].Strings[row])
		for len(cells) >= len(run) && cells[:len(run)] != run {
			cells.Next()
		}
		dst.PushInt(int64(flag(len(cells) >= len(run))))
		return nil
	}), types...)
}
