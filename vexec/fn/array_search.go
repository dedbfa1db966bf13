package fn

import (
	"math"
	"slices"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The functions here compare the cells of canonical arrays, and so never decode an element.

func init() {
	registerFamily(arraysCategory,
		Function{Name: "array_position", Signature: "array_position(array, value [, start])",
			Description: "The subscript of the first element equal to the value, or NULL. It finds NULLs too.",
			Example:     "array_position(ARRAY[7, 8], 8)", Answer: "2", Bind: bindArrayPosition},
		Function{Name: "array_positions", Signature: "array_positions(array, value)", Description: "The subscripts of all elements equal to the value.",
			Example: "array_positions(ARRAY[7, 8, 7], 7)", Answer: "{1,3}", Bind: comparingCells(arrayPositions, anyArray, anyElement)},
		Function{Name: "array_remove", Signature: "array_remove(array, value)", Description: "The array without the elements equal to the value.",
			Example: "array_remove(ARRAY[7, NULL], NULL)", Answer: "{7}", Bind: comparingCells(replaceElements, anyArray, anyElement)},
		Function{Name: "array_replace", Signature: "array_replace(array, old, new)", Description: "Replaces each element equal to old.",
			Example: "array_replace(ARRAY[7, 8], 8, 9)", Answer: "{7,9}", Bind: comparingCells(replaceElements, anyArray, anyElement, anyElement)},
		Function{Name: "@>", Signature: "array @> array, or jsonb @> jsonb", Description: "Whether the left side contains all of the right.",
			Example: "ARRAY[1, 2] @> ARRAY[2]", Answer: "t", Bind: bindContains},
		Function{Name: "<@", Signature: "array <@ array, or jsonb <@ jsonb", Description: "Whether the right side contains all of the left.",
			Example: "ARRAY[1, 2] <@ ARRAY[2]", Answer: "f", Bind: func(env *Env, args []Arg) (*Call, error) {
				call, err := bindContains(env, reversed(args))
				return call.swapped(), err
			}},
		Function{Name: "&&", Signature: "array && array, or inet && inet", Description: "Whether the two have an element or an address in common.",
			Example: "ARRAY[1, 2] && ARRAY[2, 3]", Answer: "t", Bind: comparingCells(testElements(true, false), anyArray, anyArray)})
}

func reversed(args []Arg) []Arg {
	args = slices.Clone(args)
	slices.Reverse(args)
	return args
}

// comparingCells is polymorphic for a kernel that is also given its arguments in canonical form.
func comparingCells(build func(...*column.Type) *Call, roles ...role) bindFunc {
	return polymorphic(func(types ...*column.Type) *Call {
		if !Ordered(types[0]) {
			return nil
		}
		return build(types...).withCanonical()
	}, roles...)
}

// matcher walks an array, which is the first argument, looking for the second.
type matcher struct {
	shape       column.ArrayShape
	cells, keys column.Cells
	sought      []byte
}

func (m *matcher) start(args []*column.Vector, row int) {
	canonical := args[len(args)/2:]
	m.shape, m.cells = column.ShapeOf(args[0].Strings[row]), column.ArrayCells(args[0].Strings[row])
	m.keys, m.sought = column.ArrayCells(canonical[0].Strings[row]), column.AppendCell(m.sought[:0], canonical[1], row)
}

// matches passes over the next of keys, and reports whether it is the one sought.
func (m *matcher) matches() bool { return m.keys.Next() == string(m.sought) }

func errSearchingDimensions() error {
	return sqlerr.Unsupported("searching for or removing elements of a multidimensional array")
}

func bindArrayPosition(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 || len(args) > 2 && !accepts(args[2:], column.TypeInt64) {
		return nil, nil
	}
	hasStart := len(args) > 2
	return comparingCells(func(types ...*column.Type) *Call {
		if hasStart {
			types = append(types, column.TypeInt64)
		}
		return pushValues(column.TypeInt32.WithNullable(true), func() rowPusher {
			var m matcher
			return func(dst *column.Vector, args []*column.Vector, row int) error {
				start := math.MinInt32
				switch m.start(args, row); {
				case args[0].IsNull(row):
					return pushCount(dst, 0, false)
				case m.shape.Dims > 1:
					return errSearchingDimensions()
				case hasStart && args[2].IsNull(row):
					return sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
				case hasStart:
					start = int(args[2].Ints[row])
				}
				for at := m.shape.Bounds[0].Lower; m.keys != ""; at++ {
					if m.matches() && at >= start {
						return pushCount(dst, at, true)
					}
				}
				return pushCount(dst, 0, false)
			}
		}, types...).handlingNulls()
	}, anyArray, anyElement)(env, args[:2])
}

func arrayPositions(types ...*column.Type) *Call {
	return writeValues(column.ArrayOf(column.TypeInt32).WithNullable(true), func() rowWriter {
		var m matcher
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			if m.start(args, row); args[0].IsNull(row) {
				return nil, nil
			}
			if m.shape.Dims > 1 {
				return nil, errSearchingDimensions()
			}
			found := 0
			for at := m.shape.Bounds[0].Lower; m.keys != ""; at++ {
				if m.matches() {
					dst, found = column.AppendIntCell(dst, int64(at)), found+1
				}
			}
			return column.AppendShape(dst, column.ListShape(found)), nil
		}
	}, types...).handlingNulls()
}

// replaceElements removes them if there is no third argument.
func replaceElements(types ...*column.Type) *Call {
	removes := len(types) == 2
	return writeValues(types[0].WithNullable(true), func() rowWriter {
		var m matcher
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			if m.start(args, row); args[0].IsNull(row) {
				return nil, nil
			}
			if removes && m.shape.Dims > 1 {
				return nil, errSearchingDimensions()
			}
			for m.cells != "" && len(dst) <= budget.MaxValue() {
				switch cell := m.cells.Next(); {
				case !m.matches():
					dst = append(dst, cell...)
				case removes:
					m.shape.Bounds[0].Len--
				default:
					dst = column.AppendCell(dst, args[2], row)
				}
			}
			return column.AppendShape(dst, m.shape), nil
		}
	}, types...).handlingNulls()
}

func bindContains(env *Env, args []Arg) (*Call, error) {
	if takesJSONB(args, column.TypeJSONB) {
		return containsJSONB(), nil
	}
	return comparingCells(testElements(false, false), anyArray, anyArray)(env, args)
}

// cellSet tells whether an array has a cell.
type cellSet struct {
	array string
	cells []string
}

// maxScannedCells is the size up to which scanning a cellSet beats sorting it.
const maxScannedCells = 16

func (s *cellSet) load(array string) {
	if array == s.array {
		return
	}
	s.array, s.cells = array, s.cells[:0]
	for cells := column.ArrayCells(array); cells != ""; {
		s.cells = append(s.cells, cells.Next())
	}
	if len(s.cells) > maxScannedCells {
		slices.Sort(s.cells)
	}
}

func (s *cellSet) has(cell string) bool {
	if len(s.cells) <= maxScannedCells {
		return slices.Contains(s.cells, cell)
	}
	_, found := slices.BinarySearch(s.cells, cell)
	return found
}

// testElements builds the call that asks whether the first array has some
// element of the second, or else every one.
func testElements(some, nullsMatch bool) func(...*column.Type) *Call {
	return func(types ...*column.Type) *Call {
		return newCall(column.TypeBool, func() Kernel {
			var in flatArgs
			var set cellSet
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				a, b := 0, 1
				if some && args[1].Shape == column.Const {
					a, b = b, a
				}
				canonical, flags := in.of(args[2:]), dst.MakeBools(rows)
				for row := range flags {
					set.load(canonical[a].Strings[row])
					answer := !some
					for cells := column.ArrayCells(canonical[b].Strings[row]); cells != "" && answer != some; {
						cell := cells.Next()
						answer = (nullsMatch || cell != column.NullCell) && set.has(cell)
					}
					flags[row] = flag(answer)
				}
				return nil
			}
		}, types...)
	}
}
