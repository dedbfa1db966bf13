package expr

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

type caseNode struct {
	of   *column.Type
	when []guard
	then []guard // with Else last

	// When every branch is a constant string or small integer, the result is coded
	// like this vector, and branch i has codes[i].
	coded *column.Vector
	codes []uint32
	// sole is the only branch that is not NULL, or -1.
	sole int

	truth       truth
	open, taken []uint32
	scratch     []uint32
	// listed is the dictionary of a result whose branches so far have had few strings each.
	listed    *column.StringList
	picked    column.Vector
	flat, out column.Vector
	subset
}

func (c compiler) newCaseNode(e *Case) *caseNode {
	branches := append(slices.Clip(e.Then), e.Else)
	n := &caseNode{of: e.Of, when: c.guards(e.When...), then: c.guards(branches...), sole: -1}
	valued := slices.DeleteFunc(slices.Clone(branches), IsNull)
	switch {
	case len(valued) > 0 && AllConst(valued):
		n.encode(branches, valued)
	case len(valued) == 1:
		n.sole = slices.Index(branches, valued[0])
	}
	return n
}

// encode sets coded and codes, if the constants allow it.
func (n *caseNode) encode(branches, valued []Expr) {
	constants := &column.Vector{Type: n.of}
	for _, e := range valued {
		constants.Append(e.(*Const).Value)
	}
	var codeOf func(v *column.Vector) int
	switch n.of.Class() {
	case column.Strings:
		slices.Sort(constants.Strings)
		dict := &column.StringList{Entries: slices.Compact(constants.Strings), Ascending: true}
		n.coded = &column.Vector{Dict: dict}
		codeOf = func(v *column.Vector) int { code, _ := dict.Search(v.Str(0)); return code }
	case column.Ints:
		lo, hi := constants.IntBounds()
		if uint64(hi-lo) > math.MaxInt32 || lo < 0 && n.of.Kind == column.UInt64 {
			return
		}
		n.coded = &column.Vector{Base: lo, MaxCode: uint32(hi - lo)}
		codeOf = func(v *column.Vector) int { return int(v.Int(0) - lo) }
	default:
		return
	}
	n.codes = make([]uint32, len(branches))
	for i, e := range branches {
		if !IsNull(e) {
			n.codes[i] = uint32(codeOf(e.(*Const).Value))
		}
	}
}

func (n *caseNode) eval(b *column.Batch) (*column.Vector, error) {
	n.open, n.taken = filled(n.open, b.Len, 1), column.Resize(n.taken, b.Len)
	for i, left := 0, b.Len; left > 0; i++ {
		taken, count := n.open, left
		if i < len(n.when) {
			condition, err := n.when[i].evalFor(b, n.open, left)
			if err != nil {
				return nil, err
			}
			taken = n.taken
			kernel.And(taken, n.open, n.truth.of(condition, false))
			if count = int(kernel.Sum32(taken)); count == 0 {
				continue
			}
			kernel.AddAffine(n.open, taken, math.MaxUint32, 0) // subtracts
		}
		v, err := n.then[i].evalFor(b, taken, count)
		if err != nil {
			return nil, err
		}
		if count == b.Len && n.coded == nil || i == n.sole {
			return n.only(v, taken, count), nil
		}
		if n.sole < 0 {
			if left == b.Len {
				n.begin(v)
			}
			n.merge(i, v, taken, count)
		} else if count == left { // the sole value has not come up
			return v, nil
		}
		left -= count
	}
	return &n.out, nil
}

// only returns v with the rows that did not take it made NULL.
func (n *caseNode) only(v *column.Vector, taken []uint32, count int) *column.Vector {
	n.out.Borrow(v, 0, v.Len)
	n.out.Type = n.of
	if count < v.Len {
		n.scratch = column.Resize(n.scratch, v.Len)
		invert(n.scratch, taken)
		kernel.ToBools(n.out.MakeNulls(), n.scratch)
		n.out.AddNulls(v.Nulls)
	}
	return &n.out
}

// begin readies the result for its first branch.
func (n *caseNode) begin(first *column.Vector) {
	rows := first.Len
	n.listed = nil
	switch {
	case n.coded == nil && n.of.Class() == column.Strings && fn.SurelyRepeats(first):
		n.listed = &column.StringList{Entries: []string{""}}
		clear(n.out.MakeDict(n.of, rows, n.listed))
	case n.coded == nil:
		n.out.MakeZeros(n.of, rows)
	case n.coded.Dict != nil:
		clear(n.out.MakeDict(n.of, rows, n.coded.Dict))
	default:
		clear(n.out.MakePacked(n.of, rows, n.coded.Base, 1, n.coded.MaxCode))
	}
}

// merge copies the count rows of v that took the branch to the result.
func (n *caseNode) merge(branch int, v *column.Vector, taken []uint32, count int) {
	if len(v.Nulls) > 0 {
		n.mergeNulls(v.Nulls, taken)
	}
	switch {
	case n.coded != nil:
		kernel.AddAffine(n.out.Codes, taken, n.codes[branch], 0)
		return
	case n.listed != nil && fn.SurelyRepeats(v):
		n.mergeEntries(v, taken)
		return
	case n.listed != nil: // v has too many strings to list, so the result goes on as Flat
		flat := n.out.Flatten(&n.flat)
		copy(n.picked.MakeStrings(n.of, v.Len), flat.Strings)
		n.picked.AddNulls(flat.Nulls)
		n.out, n.picked, n.listed = n.picked, n.out, nil
	case n.of.Class() == column.Ints && 4*count > v.Len:
		blend(n.out.Ints, v.Flatten(&n.flat).Ints, taken)
		return
	}
	rows := n.pick(taken)
	n.picked.Gather(v, rows)
	switch flat := n.picked.Flatten(&n.flat); n.of.Class() {
	case column.Ints:
		scatter(n.out.Ints, flat.Ints, rows)
	case column.Floats:
		scatter(n.out.Floats, flat.Floats, rows)
	case column.Wides:
		scatter(n.out.Wides, flat.Wides, rows)
	case column.Strings:
		scatter(n.out.Strings, flat.Strings, rows)
	}
}

// mergeNulls makes the result NULL in the taken rows that are set in nulls.
func (n *caseNode) mergeNulls(nulls []bool, taken []uint32) {
	n.scratch = column.Resize(n.scratch, 2*len(taken))
	added, before := n.scratch[:len(taken)], n.scratch[len(taken):]
	kernel.FromBools(added, nulls, true)
	kernel.And(added, added, taken)
	if len(n.out.Nulls) == 0 {
		n.out.MakeNulls()
	}
	kernel.FromBools(before, n.out.Nulls, true)
	kernel.Or(added, added, before)
	kernel.ToBools(n.out.Nulls, added)
}

// mergeEntries adds all the strings that v may have to the result's dictionary, and gives the taken rows their codes.
func (n *caseNode) mergeEntries(v *column.Vector, taken []uint32) {
	first := uint32(len(n.listed.Entries))
	if v.Shape == column.Const {
		n.listed.Entries = append(n.listed.Entries, v.Strings[0])
		kernel.AddAffine(n.out.Codes, taken, first, 0)
	} else {
		for code := v.MinCode; code <= v.MaxCode; code++ {
			n.listed.Entries = append(n.listed.Entries, v.Dict.Entry(code))
		}
		n.scratch = append(n.scratch[:0], taken...)
		kernel.MulAffine(n.scratch, v.Codes, 1, first-v.MinCode, 0)
		kernel.Or(n.out.Codes, n.out.Codes, n.scratch)
	}
	n.out.MaxCode = uint32(len(n.listed.Entries) - 1)
}

// blend copies the taken rows without a branch.
func blend(dst, src []int64, taken []uint32) {
	dst, src = dst[:len(taken)], src[:len(taken)]
	for i, f := range taken {
		dst[i] ^= (dst[i] ^ src[i]) & -int64(f)
	}
}

func scatter[T any](dst, src []T, rows []uint32) {
	for i, row := range rows {
		dst[row] = src[i]
	}
}
