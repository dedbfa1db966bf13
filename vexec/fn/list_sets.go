package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	registerFamily(arraysCategory,
		Function{Name: "arrayDistinct", Signature: "arrayDistinct(array)", Description: "The first of each set of equal elements, without NULL.",
			Example: "arrayDistinct([2, 1, 2])", Answer: "{2,1}", Bind: bindDistinctList},
		Function{Name: "arrayCompact", Signature: "arrayCompact([(x, ...) -> key,] array, ...)", Description: "Drops each element that equals the one before it.",
			Example: "arrayCompact([1, 1, 2, 1])", Answer: "{1,2,1}"}.with(higherOrder{optional: true, takes: asOrdered, compares: true, reduce: compact}),
		Function{Name: "arrayUniq", Signature: "arrayUniq(array, ...)", Description: "The number of different elements, or of different tuples of them.",
			Example: "arrayUniq([1, 2, 1])", Answer: "2", Bind: overZipped(countDifferent)},
		Function{Name: "arrayEnumerateUniq", Signature: "arrayEnumerateUniq(array, ...)", Description: "For each element, how often its value has come so far.",
			Example: "arrayEnumerateUniq([7, 8, 7])", Answer: "{1,1,2}", Bind: overZipped(func(t *column.Type) *Call { return numberElements(t, false, 1, 1) })},
		Function{Name: "arrayEnumerateDense", Signature: "arrayEnumerateDense(array, ...)", Description: "Numbers the different values in the order in which they first come.",
			Example: "arrayEnumerateDense([7, 8, 7])", Answer: "{1,2,1}", Bind: overZipped(func(t *column.Type) *Call { return numberElements(t, true, 1, 1) })},
		Function{Name: "arrayEnumerateUniqRanked", Signature: "arrayEnumerateUniqRanked([clear_depth,] array [, depth])",
			Description: "arrayEnumerateUniq of what lies at a depth in nested arrays, starting anew with each array at clear_depth.",
			Example:     "arrayEnumerateUniqRanked(1, [[7, 8], [7]], 2)", Answer: "{{1,1},{2}}", Bind: bindRanked(false)},
		Function{Name: "arrayEnumerateDenseRanked", Signature: "arrayEnumerateDenseRanked([clear_depth,] array [, depth])",
			Description: "arrayEnumerateDense of what lies at a depth in nested arrays, starting anew with each array at clear_depth.",
			Example:     "arrayEnumerateDenseRanked(2, [[7, 8], [8]], 2)", Answer: "{{1,2},{1}}", Bind: bindRanked(true)},
		Function{Name: "arrayIntersect", Signature: "arrayIntersect(array, ...)", Description: "The different elements that every array has.",
			Example: "arrayIntersect([1, 2], [2, 3])", Answer: "{2}", Bind: combiningSets(func(holders, of int) bool { return holders == of })},
		Function{Name: "arrayUnion", Signature: "arrayUnion(array, ...)", Description: "The different elements that some array has.",
			Example: "arrayUnion([1, 2], [2, 3])", Answer: "{1,2,3}", Bind: combiningSets(func(_, _ int) bool { return true })},
		Function{Name: "arraySymmetricDifference", Signature: "arraySymmetricDifference(array, ...)", Description: "The different elements that some array has and some lacks.",
			Example: "arraySymmetricDifference([1, 2], [2, 3])", Answer: "{1,3}", Bind: combiningSets(func(holders, of int) bool { return holders < of })},
		Function{Name: "arrayExcept", Signature: "arrayExcept(array, array)", Description: "The elements of the first array that the second lacks, repeats included.",
			Example: "arrayExcept([1, 2, 1], [2])", Answer: "{1,1}", Bind: testingLists(exceptList)},
		Function{Name: "arrayJaccardIndex", Signature: "arrayJaccardIndex(array, array)", Description: "The size of the intersection over the size of the union.",
			Example: "arrayJaccardIndex([1, 2], [2, 3, 4])", Answer: "0.25", Bind: composed(2, func(p *pipeline) slot {
				size := func(set string) slot { return p.bind(bindLength, p.apply(set, p.input(0), p.input(1))) }
				return p.apply("divide", size("arrayIntersect"), size("arrayUnion"))
			})})
}

// numbering gives the different cells that it meets the numbers from 0.
type numbering struct {
	cells []string
	index map[string]int // nil while scanning is faster
}

func (n *numbering) reset() { n.cells, n.index = n.cells[:0], nil }

func (n *numbering) of(cell string) (number int, isNew bool) {
	number, known := n.index[cell]
	if n.index == nil {
		number = slices.Index(n.cells, cell)
		known = number >= 0
	}
	if known {
		return number, false
	}
	number, n.cells = len(n.cells), append(n.cells, cell)
	if n.index != nil {
		n.index[cell] = number
	} else if len(n.cells) > 2*maxScannedCells {
		n.index = make(map[string]int, 2*len(n.cells))
		for i, cell := range n.cells {
			n.index[cell] = i
		}
	}
	return number, true
}

func asOrdered(t *column.Type) *column.Type {
	if Ordered(t) {
		return t
	}
	return nil
}

// overZipped returns the Bind of a function that compares the elements of an array, or the tuples of several.
func overZipped(build func(*column.Type) *Call) bindFunc {
	ofOne := ofArray(func(t *column.Type) *Call {
		if !Ordered(t) {
			return nil
		}
		return build(t).withCanonical()
	})
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) < 2 {
			return ofOne(env, args)
		}
		p := newPipeline(env, args)
		return p.call(p.bind(ofOne, p.bind(bindZip(false), p.allInputs()...)))
	}
}

func countDifferent(t *column.Type) *Call {
	return pushValues(column.TypeUInt32, func() rowPusher {
		var seen numbering
		return func(dst *column.Vector, args []*column.Vector, row int) error {
			seen.reset()
			for keys := column.ArrayCells(args[1].Strings[row]); keys != ""; {
				seen.of(keys.Next())
			}
			return pushCount(dst, len(seen.cells), true)
		}
	}, t)
}

// enumerator numbers what lies at a depth in nested arrays, the outermost being at depth 1.
type enumerator struct {
	dense             bool
	clearDepth, depth int
	seen              numbering
	counts            []int
}

func (e *enumerator) append(dst []byte, array string, level int) []byte {
	if level == e.clearDepth {
		e.seen.reset()
		e.counts = e.counts[:0]
	}
	for cells := column.ArrayCells(array); cells != ""; {
		if level < e.depth {
			dst = column.AppendStringCell(dst, viewOf(e.append(nil, innerOf(cells.Next()), level+1)))
			continue
		}
		number, isNew := e.seen.of(cells.Next())
		if isNew {
			e.counts = append(e.counts, 0)
		}
		if e.counts[number]++; e.dense {
			dst = column.AppendIntCell(dst, int64(number+1))
		} else {
			dst = column.AppendIntCell(dst, int64(e.counts[number]))
		}
	}
	return column.EndList(dst, column.ArrayLen(array))
}

func numberElements(t *column.Type, dense bool, clearDepth, depth int) *Call {
	result := column.TypeUInt32
	for range depth {
		result = column.ListOf(result)
	}
	return writeValues(result, func() rowWriter {
		e := enumerator{dense: dense, clearDepth: clearDepth, depth: depth}
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			return e.append(dst, args[1].Strings[row], 1), nil
		}
	}, t)
}

func bindRanked(dense bool) bindFunc {
	return func(env *Env, args []Arg) (_ *Call, err error) {
		at := slices.IndexFunc(args, isArray)
		if at < 0 || at > 1 || len(args) > at+2 || !Ordered(args[at].Type) {
			return nil, nil
		}
		clearDepth, depth := 1, 0
		for t := args[at].Type; t.Kind == column.Array; t = t.Elem {
			depth++
		}
		if len(args) > at+1 {
			depth, err = constantSize(args[at+1], "depth", 1, depth)
		}
		if at > 0 && err == nil {
			clearDepth, err = constantSize(args[0], "clear_depth", 1, depth)
		}
		if err != nil {
			return nil, err
		}
		p := newPipeline(env, args)
		return p.call(p.add(numberElements(args[at].Type, dense, clearDepth, depth).withCanonical(), p.input(at)))
	}
}

// pickDifferent returns the call that keeps the first of each set of equal
// elements in its arguments, if keep accepts the number of arrays that hold one.
func pickDifferent(t, result *column.Type, arrays int, keep func(holders, of int) bool) *Call {
	type element struct {
		cell            string
		holders, latest int
	}
	return writeValues(column.ListOf(result), func() rowWriter {
		var seen numbering
		var found []element
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			seen.reset()
			found = found[:0]
			for i := range arrays {
				for cells, keys := column.ArrayCells(args[i].Strings[row]), column.ArrayCells(args[arrays+i].Strings[row]); cells != ""; {
					cell := cells.Next()
					if number, isNew := seen.of(keys.Next()); isNew {
						found = append(found, element{cell, 1, i})
					} else if e := &found[number]; e.latest != i {
						e.holders, e.latest = e.holders+1, i
					}
				}
			}
			count := 0
			for _, e := range found {
				if keep(e.holders, arrays) && (result.Nullable || e.cell != column.NullCell) {
					dst, count = append(dst, e.cell...), count+1
				}
			}
			return column.EndList(dst, count), checkCount(count)
		}
	}, slices.Repeat([]*column.Type{t}, arrays)...).withCanonical()
}

var bindDistinctList = ofArray(func(t *column.Type) *Call {
	if !Ordered(t) {
		return nil
	}
	return pickDifferent(t, t.Elem.WithNullable(false), 1, func(_, _ int) bool { return true })
})

func combiningSets(keep func(holders, of int) bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		t, err := commonList(env, args)
		if t == nil || !Ordered(t) {
			return nil, err
		}
		return pickDifferent(t, t.Elem, len(args), keep), nil
	}
}

func exceptList(types ...*column.Type) *Call {
	return writeValues(types[0], func() rowWriter {
		var unwanted cellSet
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			unwanted.load(args[3].Strings[row])
			count := 0
			for cells, keys := column.ArrayCells(args[0].Strings[row]), column.ArrayCells(args[2].Strings[row]); cells != ""; {
				if cell := cells.Next(); !unwanted.has(keys.Next()) {
					dst, count = append(dst, cell...), count+1
				}
			}
			return column.EndList(dst, count), nil
		}
	}, types...)
}

func compact(container, _ *column.Type) (*column.Type, func() reducer) {
	return writing(plainContainer(container), shared(func(dst []byte, e *elements, row, lo, hi int) ([]byte, error) {
		count, cells, v := 0, column.ArrayCells(e.container(row)), e.values
		for i := lo; i < hi; i++ {
			if cell := cells.Next(); i == lo || v.IsNull(i) != v.IsNull(i-1) || !v.IsNull(i) && column.CompareRows(v, i, v, i-1) != 0 {
				dst, count = append(dst, cell...), count+1
			}
		}
		return column.EndList(dst, count), nil
	}))
}
