package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

func init() {
	const over = "(x, ...) -> "
	entry := func(name, lambda, description, example, answer string) Function {
		return Function{Name: name, Signature: name + "(" + lambda + " array, ...)", Description: description, Example: name + "(" + example + ")", Answer: answer}
	}
	const value, condition, optionalCondition = over + "value,", over + "condition,", "[" + over + "condition,]"
	registerFamily(arraysCategory,
		entry("arrayMap", value, "The lambda's value for each element.", "x -> x * 2, [1, 2]", "{2,4}").with(higherOrder{reduce: listValues}),
		entry("arrayFilter", condition, "The elements of the first array for which the lambda is true.", "x -> x > 1, [1, 2]", "{2}").
			with(higherOrder{takes: asCondition, reduce: keepElements}),
		entry("arrayExists", optionalCondition, "1 if the lambda is true for some element, else 0.", "x -> x > 1, [1, 2]", "1").
			with(higherOrder{optional: true, takes: asCondition, reduce: someMatch}),
		entry("arrayAll", optionalCondition, "1 if the lambda is true for every element, else 0.", "x -> x > 1, [1, 2]", "0").
			with(higherOrder{optional: true, takes: asCondition, reduce: allMatch}),
		entry("arrayCount", optionalCondition, "The number of elements for which the lambda is true.", "x -> x > 1, [1, 2, 3]", "2").
			with(higherOrder{optional: true, takes: asCondition, reduce: ofMatches(column.TypeUInt32, func(matches, _ int) int { return matches })}),
		entry("arrayFirst", condition, "The first element for which the lambda is true, or the type's default.", "x -> x > 1, [1, 2, 3]", "2").
			with(higherOrder{takes: asCondition, reduce: matchingElement((*elements).firstMatch, false)}),
		entry("arrayFirstOrNull", condition, "The first element for which the lambda is true, or NULL.", "x -> x > 1, [1, 2, 3]", "2").
			with(higherOrder{takes: asCondition, reduce: matchingElement((*elements).firstMatch, true)}),
		entry("arrayLast", condition, "The last element for which the lambda is true, or the type's default.", "x -> x > 1, [1, 2, 3]", "3").
			with(higherOrder{takes: asCondition, reduce: matchingElement((*elements).lastMatch, false)}),
		entry("arrayLastOrNull", condition, "The last element for which the lambda is true, or NULL.", "x -> x > 1, [1, 2, 3]", "3").
			with(higherOrder{takes: asCondition, reduce: matchingElement((*elements).lastMatch, true)}),
		entry("arrayFirstIndex", condition, "The place of the first element for which the lambda is true, or 0.", "x -> x > 7, [7, 8, 9]", "2").
			with(higherOrder{takes: asCondition, reduce: countingBy(column.TypeUInt32, (*elements).firstMatch)}),
		entry("arrayLastIndex", condition, "The place of the last element for which the lambda is true, or 0.", "x -> x > 7, [7, 8, 9]", "3").
			with(higherOrder{takes: asCondition, reduce: countingBy(column.TypeUInt32, (*elements).lastMatch)}),
		entry("arrayFill", condition, "Replaces each element for which the lambda is false with the one before it.", "x -> x > 0, [1, 0, 2]", "{1,1,2}").
			with(higherOrder{takes: asCondition, reduce: fillGaps(false)}),
		entry("arrayReverseFill", condition, "Replaces each element for which the lambda is false with the one after it.", "x -> x > 0, [1, 0, 2]", "{1,2,2}").
			with(higherOrder{takes: asCondition, reduce: fillGaps(true)}),
		entry("arraySplit", condition, "Cuts the array before each element for which the lambda is true.", "x -> x = 2, [1, 2, 3]", "{{1},{2,3}}").
			with(higherOrder{takes: asCondition, reduce: splitAtMatches(0)}),
		entry("arrayReverseSplit", condition, "Cuts the array after each element for which the lambda is true.", "x -> x = 2, [1, 2, 3]", "{{1,2},{3}}").
			with(higherOrder{takes: asCondition, reduce: splitAtMatches(1)}),
		Function{Name: "arrayFold", Signature: "arrayFold((accumulator, x, ...) -> value, array, ..., accumulator)",
			Description: "Passes an accumulator through the lambda with each element in turn.",
			Example:     "arrayFold((sum, x) -> sum * 10 + x, [1, 2], toInt64(0))", Answer: "12"}.with(higherOrder{folds: true}))

	ofEntries := func(name, result, description, example, answer string) Function {
		return Function{Name: name, Signature: name + "((key, value) -> " + result + ", map)", Description: description,
			Example: name + "((k, v) -> " + example + ", map('a', 1, 'b', 2))", Answer: answer}
	}
	registerFamily(mapsCategory,
		ofEntries("mapFilter", "condition", "The entries for which the lambda is true.", "v > 1", `{"b": 2}`).
			with(higherOrder{ofMap: true, takes: asCondition, reduce: keepEntries}),
		ofEntries("mapExists", "condition", "1 if the lambda is true for some entry, else 0.", "v > 1", "1").
			with(higherOrder{ofMap: true, takes: asCondition, reduce: someMatch}),
		ofEntries("mapAll", "condition", "1 if the lambda is true for every entry, else 0.", "v > 1", "0").
			with(higherOrder{ofMap: true, takes: asCondition, reduce: allMatch}),
		ofEntries("mapApply", "(key, value)", "A map of the pairs that the lambda gives.", "tuple(k, v * 2)", `{"a": 2, "b": 4}`).
			with(higherOrder{ofMap: true, takes: asPair, reduce: mapOfValues}))
}

// reduction is the type of higherOrder.reduce.
type reduction = func(container, value *column.Type) (*column.Type, func() reducer)

func asCondition(t *column.Type) *column.Type {
	if t.Class() == column.Ints && isNumberOrBool(t) {
		return t
	}
	if t.Kind == column.Unknown || t.IsNumber() {
		return column.TypeBool
	}
	return nil
}

func asPair(t *column.Type) *column.Type {
	if isPair(t) {
		return t
	}
	return nil
}

// writing returns a reducer whose results write appends, given a row and the range of its elements.
func writing(result *column.Type, newWriter func() elementsWriter) (*column.Type, func() reducer) {
	return result, func() reducer {
		var b column.Builder
		write := newWriter()
		return func(dst *column.Vector, e *elements) (err error) {
			b.Reset()
			for row := range e.ends {
				lo, hi := e.span(row)
				if b.Bytes, err = write(b.Bytes, e, row, lo, hi); err != nil {
					return err
				}
				b.End()
			}
			b.Finish(dst, result)
			return nil
		}
	}
}

type elementsWriter = func(dst []byte, e *elements, row, lo, hi int) ([]byte, error)

func listValues(_, value *column.Type) (*column.Type, func() reducer) {
	result := column.ListOf(value)
	return result, func() reducer {
		return func(dst *column.Vector, e *elements) error {
			dst.MakeLists(result, e.values.Clone(), slices.Clone(e.ends))
			return nil
		}
	}
}

func mapOfValues(_, pair *column.Type) (*column.Type, func() reducer) {
	return writing(mapOfPairs(pair), shared(func(dst []byte, e *elements, _, lo, hi int) ([]byte, error) {
		for i := lo; i < hi; i++ {
			if column.Cells(stringAt(e.values, i)).At(0) == column.NullCell {
				return nil, errNullKey()
			}
			dst = append(dst, e.values.Strings[i]...)
		}
		return dst, nil
	}))
}

// plainContainer returns the type of some members of a container: no int2vector.
func plainContainer(t *column.Type) *column.Type {
	if t.Kind == column.Array {
		return column.ListOf(t.Elem)
	}
	return t.WithNullable(false)
}

func keepElements(container, _ *column.Type) (*column.Type, func() reducer) {
	result := plainContainer(container)
	return result, func() reducer {
		var picks, before []uint32
		return func(dst *column.Vector, e *elements) error {
			e.zeroNulls()
			conditions, count := e.values.Ints[:e.values.Len], uint32(0)
			picks, before = column.Resize(picks, len(conditions)), column.Resize(before, len(conditions)+1)
			for i, holds := range conditions {
				picks[count], before[i] = uint32(i), count
				count += flag(holds != 0)
			}
			before[len(conditions)] = count
			kept, ends := new(column.Vector), make([]uint32, len(e.ends))
			kept.Gather(e.members[0], picks[:count])
			kernel.Gather(ends, before, e.ends)
			dst.MakeLists(result, kept, ends)
			return nil
		}
	}
}

func keepEntries(container, _ *column.Type) (*column.Type, func() reducer) {
	return writing(plainContainer(container), shared(func(dst []byte, e *elements, row, lo, hi int) ([]byte, error) {
		for i, cells := lo, column.Cells(e.container(row)); i < hi; i++ {
			if entry := cells.Take(2); e.holds(i) {
				dst = append(dst, entry...)
			}
		}
		return dst, nil
	}))
}

// countingBy returns the reduction to what count makes of each row's range of elements.
func countingBy(result *column.Type, count func(e *elements, lo, hi int) int) reduction {
	return func(_, _ *column.Type) (*column.Type, func() reducer) {
		return result, func() reducer {
			return func(dst *column.Vector, e *elements) error {
				out := dst.MakeInts(result, len(e.ends))
				for row := range out {
					lo, hi := e.span(row)
					out[row] = int64(count(e, lo, hi))
				}
				return nil
			}
		}
	}
}

func ofMatches(result *column.Type, f func(matches, of int) int) reduction {
	return countingBy(result, func(e *elements, lo, hi int) int {
		matches := 0
		for i := lo; i < hi; i++ {
			matches += int(flag(e.holds(i)))
		}
		return f(matches, hi-lo)
	})
}

var (
	someMatch = ofMatches(column.TypeUInt8, func(matches, _ int) int { return min(matches, 1) })
	allMatch  = ofMatches(column.TypeUInt8, func(matches, of int) int { return int(flag(matches == of)) })
)

// firstMatch and lastMatch return a place counted from 1, or 0.
func (e *elements) firstMatch(lo, hi int) int {
	for i := lo; i < hi; i++ {
		if e.holds(i) {
			return i - lo + 1
		}
	}
	return 0
}

func (e *elements) lastMatch(lo, hi int) int {
	for hi > lo && !e.holds(hi-1) {
		hi--
	}
	return hi - lo
}

func matchingElement(find func(e *elements, lo, hi int) int, orNull bool) reduction {
	return func(container, _ *column.Type) (*column.Type, func() reducer) {
		result := container.Elem.WithNullable(container.Elem.Nullable || orNull)
		missing := column.DefaultCell(result)
		return result, func() reducer {
			return func(dst *column.Vector, e *elements) error {
				dst.MakeZeros(result, 0)
				for row := range e.ends {
					lo, hi := e.span(row)
					if place := find(e, lo, hi); place > 0 {
						dst.PushCell(column.ArrayCells(e.container(row)).At(place - 1))
					} else {
						dst.PushCell(missing)
					}
				}
				return nil
			}
		}
	}
}

func fillGaps(backward bool) reduction {
	return func(container, _ *column.Type) (*column.Type, func() reducer) {
		return writing(plainContainer(container), func() elementsWriter {
			var cells []string
			return func(dst []byte, e *elements, row, lo, _ int) ([]byte, error) {
				cells = column.ArrayCells(e.container(row)).Split(cells[:0])
				for n := 1; n < len(cells); n++ {
					gap, source := n, n-1
					if backward {
						gap, source = len(cells)-1-n, len(cells)-n
					}
					if !e.holds(lo + gap) {
						cells[gap] = cells[source]
					}
				}
				return appendList(dst, cells)
			}
		})
	}
}

// splitAtMatches cuts before an element if the one that lies back places before it matches.
func splitAtMatches(back int) reduction {
	return func(container, _ *column.Type) (*column.Type, func() reducer) {
		return writing(column.ListOf(plainContainer(container)), func() elementsWriter {
			var piece []byte
			return func(dst []byte, e *elements, row, lo, hi int) ([]byte, error) {
				pieces, cells := 0, column.ArrayCells(e.container(row))
				for start, i := lo, lo+1; i <= hi; i++ {
					if i == hi || e.holds(i-back) {
						piece = column.EndList(append(piece[:0], cells.Take(i-start)...), i-start)
						dst, pieces, start = column.AppendStringCell(dst, viewOf(piece)), pieces+1, i
					}
				}
				return column.EndList(dst, pieces), nil
			}
		})
	}
}
