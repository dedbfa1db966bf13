package fn

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	add := func(name, description, example, answer string, s sorting) {
		category, signature := arraysCategory, "([(x, ...) -> key,] array, ...)"
		if s.limited {
			signature = "([(x, ...) -> key,] n, array, ...)"
		}
		if s.ofMap {
			category, signature = mapsCategory, "([(key, value) -> order,] map)"
		}
		if s.ofMap && s.limited {
			signature = "([(key, value) -> order,] n, map)"
		}
		registerFamily(category, Function{Name: name, Signature: name + signature, Description: description, Example: name + "(" + example + ")", Answer: answer}.
			with(higherOrder{ofMap: s.ofMap, optional: true, limited: s.limited, compares: true, takes: asOrdered, reduce: s.reduce}))
	}
	const list, entries = "[2, 3, 1]", "map('b', 1, 'a', 2)"
	add("arraySort", "The elements in ascending order, then NaNs and NULLs.", list, "{1,2,3}", sorting{})
	add("arrayReverseSort", "The elements in descending order, then NaNs and NULLs.", list, "{3,2,1}", sorting{descending: true})
	add("arrayPartialSort", "Like arraySort, but only the first n elements need be in order.", "1, "+list, "{1,2,3}", sorting{limited: true})
	add("arrayPartialReverseSort", "Like arrayReverseSort, but only the first n elements need be in order.", "1, "+list, "{3,2,1}", sorting{limited: true, descending: true})
	add("arrayTopK", "The n greatest elements that are not NULL, descending.", "2, "+list, "{3,2}", sorting{limited: true, cuts: true, descending: true})
	add("arrayBottomK", "The n least elements that are not NULL, ascending.", "2, "+list, "{1,2}", sorting{limited: true, cuts: true})
	add("mapSort", "The entries in ascending order of their keys.", entries, `{"a": 2, "b": 1}`, sorting{ofMap: true})
	add("mapReverseSort", "The entries in descending order of their keys.", entries, `{"b": 1, "a": 2}`, sorting{ofMap: true, descending: true})
	add("mapPartialSort", "Like mapSort, but only the first n entries need be in order.", "1, "+entries, `{"a": 2, "b": 1}`, sorting{ofMap: true, limited: true})
	add("mapPartialReverseSort", "Like mapReverseSort, but only the first n entries need be in order.", "1, "+entries, `{"b": 1, "a": 2}`,
		sorting{ofMap: true, limited: true, descending: true})

	registerFamily(arraysCategory,
		Function{Name: "arrayMin", Signature: "arrayMin([(x, ...) -> value,] array, ...)", Description: "The least element, or the type's default if there is none.",
			Example: "arrayMin([2, 1])", Answer: "1"}.with(higherOrder{optional: true, takes: asOrdered, reduce: sorting{}.first}),
		Function{Name: "arrayMax", Signature: "arrayMax([(x, ...) -> value,] array, ...)", Description: "The greatest element, or the type's default if there is none.",
			Example: "arrayMax([2, 1])", Answer: "2"}.with(higherOrder{optional: true, takes: asOrdered, reduce: sorting{descending: true}.first}))
}

// sorting is a stable sort of each container by the values of its elements.
type sorting struct {
	descending, ofMap, limited bool
	// cuts drops the NULLs and the elements past the limit.
	cuts bool
}

// order returns the comparison of two rows of v, which is Flat. NaNs and then NULLs come last in either direction.
func (s sorting) order(v *column.Vector) func(i, j int) int {
	sign := 1 - 2*int(flag(s.descending))
	if len(v.Nulls) == 0 && v.Type.Class() == column.Ints && v.Type.Kind != column.UInt64 {
		return func(i, j int) int { return sign * cmp.Compare(v.Ints[i], v.Ints[j]) }
	}
	rank := func(i int) int {
		if v.IsNull(i) {
			return 2
		}
		return int(flag(v.Type.IsFloat() && math.IsNaN(v.Floats[i])))
	}
	return func(i, j int) int {
		if a, b := rank(i), rank(j); a+b > 0 {
			return a - b
		}
		return sign * column.CompareRows(v, i, v, j)
	}
}

func (s sorting) reduce(container, _ *column.Type) (*column.Type, func() reducer) {
	result := plainContainer(container)
	if s.cuts {
		result = column.ListOf(container.Elem.WithNullable(false))
	}
	return writing(result, func() elementsWriter {
		var places []int
		var members []string
		var order func(i, j int) int
		return func(dst []byte, e *elements, row, lo, hi int) ([]byte, error) {
			if row == 0 {
				order = s.order(e.values)
			}
			places, members = places[:0], members[:0]
			for i, cells := lo, container.CellsOf(e.container(row)); i < hi; i++ {
				members = append(members, string(cells.Take(1+int(flag(s.ofMap)))))
				if !s.cuts || members[i-lo] != column.NullCell && !e.values.IsNull(i) {
					places = append(places, i)
				}
			}
			if len(places) <= maxScannedCells {
				slices.SortStableFunc(places, order)
			} else {
				slices.SortFunc(places, func(i, j int) int { return cmp.Or(order(i, j), i-j) })
			}
			if s.cuts {
				places = places[:max(min(int(e.limits.Int(row)), len(places)), 0)]
			}
			for _, i := range places {
				dst = append(dst, members[i-lo]...)
			}
			if s.ofMap {
				return dst, nil
			}
			return column.EndList(dst, len(places)), nil
		}
	})
}

// first is the reduction to the value that sorts first.
func (s sorting) first(_, value *column.Type) (*column.Type, func() reducer) {
	missing := column.DefaultCell(value)
	return value, func() reducer {
		var picked []uint32
		return func(dst *column.Vector, e *elements) error {
			none := e.values.Len
			e.values.PushCell(missing)
			order := s.order(e.values)
			picked = column.Resize(picked, len(e.ends))
			for row := range picked {
				best, hi := e.span(row)
				if best == hi {
					best = none
				}
				for i := best + 1; i < hi; i++ {
					if order(i, best) < 0 {
						best = i
					}
				}
				picked[row] = uint32(best)
			}
			dst.Gather(e.values, picked)
			return nil
		}
	}
}
