package expr

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// overlayNode is a case that chooses between one string column and constants. Where that has a large
// dictionary, the result has it too, after the constants. So no string is decoded.
type overlayNode struct {
	plain  node
	source *Column
	of     *column.Type
	// choice is the case with the code of each constant in its place, and 0 for the column. It is compiled when first needed.
	choice    func() node
	chooser   node
	constants []string

	dict         *overlaid
	flags, nulls []uint32
	out          column.Vector
}

// withOverlay returns plain unless e is such a case.
func (c compiler) withOverlay(e *Case, plain node) node {
	if e.Of.Class() != column.Strings {
		return plain
	}
	n := &overlayNode{plain: plain, of: e.Of, constants: []string{""}}
	var codes []Expr
	for _, branch := range append(slices.Clip(e.Then), e.Else) {
		code := column.ConstInt(column.TypeInt32, 0)
		constant, isConst := branch.(*Const)
		source, isColumn := branch.(*Column)
		switch {
		case IsNull(branch):
			code = column.ConstNull(column.TypeInt32)
		case isConst:
			code, n.constants = column.ConstInt(column.TypeInt32, int64(len(n.constants))), append(n.constants, constant.Value.Str(0))
		case isColumn && (n.source == nil || n.source.Index == source.Index):
			n.source = source
		default:
			return plain
		}
		codes = append(codes, &Const{Value: code})
	}
	if n.source == nil || len(n.constants) == 1 {
		return plain
	}
	n.choice = func() node {
		last := len(e.When)
		return c.newCaseNode(&Case{When: e.When, Then: codes[:last], Else: codes[last], Of: column.TypeInt32.WithNullable(true)})
	}
	return n
}

func (n *overlayNode) eval(b *column.Batch) (*column.Vector, error) {
	v := b.Cols[n.source.Index]
	if v.Shape != column.Dict || !v.Dict.Sorted() || v.Dict.Len() < b.Len/4 {
		return n.plain.eval(b)
	}
	if n.chooser == nil {
		n.chooser = n.choice()
	}
	choice, err := n.chooser.eval(b)
	if err != nil {
		return nil, err
	}
	if n.dict == nil || n.dict.base != v.Dict {
		n.dict = &overlaid{n.constants, v.Dict}
	}
	// A case of small constants is Packed, with the least of them as its base, and that is 0.
	n.flags = column.Resize(n.flags, b.Len)
	invert(n.flags, choice.Codes)
	codes := n.out.MakeDict(n.of, b.Len, n.dict)
	copy(codes, n.flags)
	kernel.MulAffine(codes, v.Codes, 1, uint32(len(n.constants)), 0)
	kernel.Or(codes, codes, choice.Codes)
	if len(v.Nulls) > 0 && n.of.Nullable {
		n.nulls = column.Resize(n.nulls, b.Len)
		kernel.FromBools(n.nulls, v.Nulls, true)
		kernel.And(n.nulls, n.nulls, n.flags)
		kernel.ToBools(n.out.MakeNulls(), n.nulls)
	}
	n.out.AddNulls(choice.Nulls)
	return &n.out, nil
}

// overlaid is a dictionary of some strings, and then of another's.
type overlaid struct {
	first []string
	base  column.Dictionary
}

func (d *overlaid) Len() int                  { return len(d.first) + d.base.Len() }
func (d *overlaid) Sorted() bool              { return false }
func (d *overlaid) Search(string) (int, bool) { panic("search of an unsorted dictionary") }

func (d *overlaid) Entry(code uint32) string {
	if int(code) < len(d.first) {
		return d.first[code]
	}
	return d.base.Entry(code - uint32(len(d.first)))
}

func (d *overlaid) Gather(dst []string, codes []uint32) {
	shifted, n := make([]uint32, len(dst)), uint32(len(d.first))
	for i, code := range codes[:len(dst)] {
		shifted[i] = max(code, n) - n
	}
	d.base.Gather(dst, shifted)
	for i, code := range codes[:len(dst)] {
		if code < n {
			dst[i] = d.first[code]
		}
	}
}
