package fn

import (
	"iter"
	"slices"

	"github.com/pgch/pgch/column"
)

// memberIndex finds the members of an array, or of a JSON array, that row after
// row reads. Walking to each from the start would take quadratic time.
type memberIndex struct {
	whole   string
	repeats int
	members []string
}

// minIndexedContainer is the size in bytes below which walking is always cheaper.
const minIndexedContainer = 256

// of returns all the members of whole, or nil if it is cheaper to walk to one.
func (x *memberIndex) of(whole string, members func(string) iter.Seq[string]) []string {
	const minRepeats = 4
	if len(whole) < minIndexedContainer {
		return nil
	}
	if whole != x.whole {
		x.whole, x.repeats = whole, 0
	}
	if x.repeats++; x.repeats < minRepeats {
		return nil
	}
	if x.repeats == minRepeats {
		x.members = slices.AppendSeq(x.members[:0], members(whole))
	}
	return x.members
}

// cell returns an array's element at a place that it has, counted from 0.
func (x *memberIndex) cell(array string, place int) string {
	if cells := x.of(array, eachCell); cells != nil {
		return cells[place]
	}
	return column.ArrayCells(array).At(place)
}

func eachCell(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for cells := column.ArrayCells(array); cells != "" && yield(cells.Next()); {
		}
	}
}

// element is d.Element(i).
func (f jsonFamily[D]) element(x *memberIndex, d D, i int) (D, bool) {
	if d.Kind() != column.JSONArray {
		return "", false
	}
	elements := x.of(string(d), f.eachElement)
	if elements == nil {
		return d.Element(i)
	}
	if i < 0 {
		i += len(elements)
	}
	if i < 0 || i >= len(elements) {
		return "", false
	}
	return D(elements[i]), true
}

func (jsonFamily[D]) eachElement(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, element := range D(array).Members() {
			if !yield(string(element)) {
				return
			}
		}
	}
}
