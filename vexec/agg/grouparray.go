package agg

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
)

// keeping says which of a group's values an array holds, if it has a limit.
type keeping uint8

const (
	keepFirst keeping = iota
	keepLast
	keepLeast
	// keepRandom keeps the least of the tuples of a random number and the value.
	keepRandom
)

func init() {
	for _, f := range []struct {
		name, params, description, example, answer string
		keeping
	}{
		{"groupArray", "[(max)]", "The values that are not NULL as an array, or the first max of them.", "groupArray(x)", "{1,2,2,7}", keepFirst},
		{"groupArrayLast", "(max)", "The last max values as an array, turned as in a ring: value i, from 0, stands at i modulo max.", "groupArrayLast(2)(x)", "{2,7}", keepLast},
		{"groupArraySorted", "(max)", "The least max values as a sorted array.", "groupArraySorted(2)(-x)", "{-7,-2}", keepLeast},
		{"groupArraySample", "(max[, seed])", "A uniform sample of max values as an array.", "length(groupArraySample(2)(x))", "2", keepRandom},
	} {
		register(Function{
			Name: f.name, Signature: f.name + f.params + "(x)", Description: f.description, Example: f.example, Answer: f.answer,
			maxParams: 1 + int(flag(f.keeping == keepRandom)), bind: func(r *request) (*binding, error) { return f.keeping.bind(r, false) },
		})
	}
	register(Function{
		Name: "groupArrayArray", Aliases: []string{"array_concat_agg"}, maxParams: 1,
		Signature: "groupArrayArray[(max)](array)", Description: "The elements of all the arrays but NULLs, or the first max of them.",
		Example: "groupArrayArray(3)([x, 0])", Answer: "{1,0,2}",
		bind: func(r *request) (*binding, error) { return keepFirst.bind(r, true) },
	})
	register(Function{
		Name: "groupArrayLastArray", maxParams: 1,
		Signature: "groupArrayLastArray(max)(array)", Description: "The last max elements of all the arrays, oldest first, so that it can be applied to its results.",
		Example: "groupArrayLastArray(3)([x, 0])", Answer: "{0,7,0}",
		bind: func(r *request) (*binding, error) { return keepLast.bind(r, true) },
	})
}

func (k keeping) bind(r *request, ofArrays bool) (*binding, error) {
	args, params := r.values(), paramsOf[float64](r.params)
	if ofArrays {
		args = elementTypes(args)
	}
	if len(args) != 1 || k != keepFirst && len(params) == 0 {
		return nil, nil
	}
	most, err := r.count(0, "most elements to keep", column.MaxElements+1, column.MaxElements)
	b := &binding{args: args, keepsOrder: k == keepFirst || k == keepLast || len(params) == 2}
	b.newFolder = func() folder {
		l := &cellLists{keeping: k, ofArrays: ofArrays, most: most, stored: column.ListOf(args[0])}
		if k == keepRandom {
			seed := rand.Uint64()
			if len(params) == 2 {
				seed = uint64(params[1])
			}
			l.stored, l.random = column.ListOf(column.TupleOf(column.TypeInt64, args[0])), rand.NewPCG(seed, 0)
		}
		return l
	}
	if listing(b, nil); ofArrays {
		b.args = r.args
	}
	return b, err
}

// cellLists builds each group's array as its rows arrive. Its state is that array and,
// for the last values, how many came before them.
type cellLists struct {
	keeping
	ofArrays bool
	most     int
	stored   *column.Type
	random   *rand.PCG
	lists    []cellList

	flat  column.Vector
	tuple []byte
}

type cellList struct {
	cells []byte
	len   int
	// dropped counts the values before the last ones, modulo the limit.
	dropped int
	// bar is the greatest cell of a list that was cut to its least, or empty.
	bar string
}

// view is valid until the list changes.
func (l *cellList) view() column.Cells {
	return column.Cells(unsafe.String(unsafe.SliceData(l.cells), len(l.cells)))
}

func (c *cellLists) resize(groups int) {
	clear(c.lists[min(groups, len(c.lists)):])
	c.lists = grow(c.lists, groups)
}

func (c *cellLists) add(groups []uint32, args []*column.Vector) error {
	v := args[0].Flatten(&c.flat)
	for row, g := range groups {
		l := &c.lists[g]
		if c.keeping == keepFirst && l.len >= c.most {
			continue
		}
		if c.ofArrays {
			c.addElements(g, column.ArrayCells(v.Strings[row]))
			continue
		}
		start := len(l.cells)
		if c.keeping == keepRandom {
			c.tuple = column.AppendCell(column.AppendIntCell(c.tuple[:0], int64(c.random.Uint64()>>1)), v, row)
			l.cells = column.AppendStringCell(l.cells, unsafe.String(&c.tuple[0], len(c.tuple)))
		} else {
			l.cells = column.AppendCell(l.cells, v, row)
		}
		if l.bar != "" && string(l.view()[start:]) >= l.bar {
			l.cells = l.cells[:start]
		} else if l.len++; l.len > 2*c.most {
			*l = c.kept(*l)
		}
	}
	// A list that grows is copied, so one that takes most rows could double the statement's memory.
	if n := len(groups); n > 0 && len(c.lists[groups[n-1]].cells) > budget.MaxValue() {
		return budget.Afford(len(c.lists[groups[n-1]].cells))
	}
	return nil
}

func (c *cellLists) addElements(group uint32, cells column.Cells) {
	if !cells.HasNull() {
		c.extend(group, cells, cells.Len(), 0)
		return
	}
	for cells != "" {
		if cell := cells.Next(); cell != column.NullCell {
			c.extend(group, column.Cells(cell), 1, 0)
		}
	}
}

// kept returns the part of a list that belongs in the result. It leaves l's cells as they are.
func (c *cellLists) kept(l cellList) cellList {
	cells, n := l.view(), min(l.len, c.most)
	switch {
	case c.keeping >= keepLeast && n > 0:
		sorted := cells.Split(make([]string, 0, l.len))
		slices.Sort(sorted)
		least := cellList{cells: make([]byte, 0, len(cells)), len: n}
		for _, cell := range sorted[:n] {
			least.cells = append(least.cells, cell...)
		}
		if n == c.most {
			least.bar = string(least.cells[len(least.cells)-len(sorted[n-1]):])
		}
		return least
	case n == l.len:
		return l
	case c.keeping == keepLast:
		return cellList{cells: l.cells[len(cells.Take(l.len-n)):], len: n, dropped: (l.dropped + l.len - n) % c.most}
	}
	return cellList{cells: l.cells[:len(cells.Take(n))], len: n}
}

func (c *cellLists) extend(group uint32, cells column.Cells, n, dropped int) {
	l := &c.lists[group]
	l.dropped = (l.dropped + dropped) % c.most
	if l.cells, l.len = append(l.cells, cells...), l.len+n; l.len > 2*c.most {
		*l = c.kept(*l)
	}
}

func (c *cellLists) merge(groups []uint32, from folder, fromGroups []uint32) error {
	for i, g := range groups {
		other := &from.(*cellLists).lists[fromGroups[i]]
		c.extend(g, other.view(), other.len, other.dropped)
	}
	return nil
}

func (c *cellLists) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	var arrays column.Builder
	for _, l := range c.lists[lo:hi] {
		l = c.kept(l)
		if err := checkElements(l.len); err != nil {
			return err
		}
		switch cells := l.view(); {
		case c.keeping == keepRandom:
			for cells != "" {
				arrays.Bytes = append(arrays.Bytes, column.Cells(column.StringOfCell(cells.Next())).At(1)...)
			}
		case l.dropped > 0 && !c.ofArrays:
			older := cells.Take(l.len - l.dropped)
			arrays.Bytes = append(append(arrays.Bytes, cells...), older...)
		default:
			arrays.Bytes = append(arrays.Bytes, cells...)
		}
		arrays.Bytes = column.EndList(arrays.Bytes, l.len)
		arrays.End()
	}
	arrays.Finish(dst, t)
	return nil
}

func (c *cellLists) appendState(dst []byte, group int) []byte {
	if l := c.kept(c.lists[group]); l.len > 0 {
		if dst = appendCells(dst, l.cells, l.len); c.keeping == keepLast {
			dst = binary.AppendUvarint(dst, uint64(l.dropped))
		}
	}
	return dst
}

func (c *cellLists) mergeState(group uint32, r *stateReader) error {
	cells := r.cells(c.stored)
	var dropped uint64
	if c.keeping == keepLast {
		dropped = r.uvarint()
	}
	c.extend(group, cells, cells.Len(), int(dropped%uint64(c.most)))
	return nil
}
