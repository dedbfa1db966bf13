package fn

import (
	"math"
	"math/bits"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// comparer is the kernel of a comparison.
type comparer struct {
	relation Relation
	a, b     operand

	// Searching a stored dictionary may load a page, so the last answer is kept.
	dict   column.Dictionary
	sought string
	place  point
}

func (k *comparer) run(dst *column.Vector, args []*column.Vector, rows int) error {
	a, b, r := args[0], args[1], k.relation
	if a.Shape == column.Const {
		a, b, r = b, a, r.Swapped()
	}
	switch class := a.Type.Class(); {
	case class == column.Floats:
		k.floats(dst, a, b, r)
	case class == column.Strings:
		k.strings(dst, a, b, r)
	case b.Shape == column.Const:
		k.exactToConstant(dst, a, r, exactAt(b, 0))
	default:
		k.exact(dst, a, b, r)
	}
	return nil
}

func compareInts[T int64 | uint32](flags []uint32, x, y []T, r Relation) {
	x, y = x[:len(flags)], y[:len(flags)]
	for i := range flags {
		flags[i] = r.test(x[i] > y[i], x[i] >= y[i])
	}
}

func (k *comparer) exact(dst, a, b *column.Vector, r Relation) {
	if a.Shape == column.Packed && b.Shape == column.Packed {
		differences, _ := opSubtract.span(vectorSpan(a), vectorSpan(b))
		if lo, hi, ok := differences.packable(); ok {
			difference := &k.a.flat
			opSubtract.onCodes(difference.MakePacked(column.TypeInt64, a.Len, lo, 1, uint32(hi-lo)), a, b, uint32(-lo))
			k.exactToConstant(dst, difference, r, column.Wide{})
			return
		}
	}
	flags := dst.MakeBools(a.Len)
	isInt64 := func(v *column.Vector) bool {
		if v.Type.Kind == column.UInt64 {
			lo, _ := v.IntBounds()
			return lo >= 0
		}
		return v.Type.Class() == column.Ints
	}
	if isInt64(a) && isInt64(b) {
		compareInts(flags, k.a.ints(a), k.b.ints(b), r)
		return
	}
	y := k.b.wides(b)
	for i, x := range k.a.wides(a) {
		flags[i] = r.testOrder(x.Compare(y[i]))
	}
}

func (k *comparer) exactToConstant(dst, v *column.Vector, r Relation, c column.Wide) {
	if v.Type.Class() == column.Wides {
		compareWides(dst.MakeBools(v.Len), k.a.wides(v), c, r)
		return
	}
	s := spanOf(math.MinInt64, math.MaxInt64)
	if v.Shape != column.Flat {
		s = vectorSpan(v)
	} else if v.Type.Kind == column.UInt64 {
		s = typeSpan(v.Type)
	}
	switch {
	case !s.holds(c) || s.lo == s.hi:
		makeConstInt(dst, column.TypeBool, int64(r.testOrder(s.lo.Compare(c))), v.Len)
	case v.Shape == column.Packed:
		offset := c.Lo - uint64(v.Base)
		code := point{exact: offset%uint64(v.Step) == 0}
		codesToConstant(dst, v, code.toFloor(r), int64(offset/uint64(v.Step)))
	default:
		if lo, hi, ok := r.rangeAround(dst, v.Len, int64(s.lo.Lo), int64(c.Lo), int64(s.hi.Lo)); ok {
			kernel.InRange64(dst.MakeBools(v.Len), v.Ints, lo, hi)
		}
	}
}

// compareWides has no branch. With its sign flipped, a number borrows from a greater one.
func compareWides(flags []uint32, values []column.Wide, c column.Wide, r Relation) {
	const sign = 1 << 63
	for i, x := range values[:len(flags)] {
		low, borrow := bits.Sub64(x.Lo, c.Lo, 0)
		high, less := bits.Sub64(uint64(x.Hi)^sign, uint64(c.Hi)^sign, borrow)
		flags[i] = uint32(r) >> ((1 + flag(low|high != 0) - 2*uint32(less)) % 4) & 1
	}
}

// rangeAround returns the values from least to greatest that are in the relation
// to c, which is among them, as a range that may wrap. If that is all or none it
// makes dst the answer instead.
func (r Relation) rangeAround(dst *column.Vector, rows int, least, c, greatest int64) (lo, hi int64, ok bool) {
	possible := Equal | Less*Relation(flag(c != least)) | Greater*Relation(flag(c != greatest))
	if r &= possible; r == 0 || r == possible {
		makeConstInt(dst, column.TypeBool, int64(flag(r != 0)), rows)
		return 0, 0, false
	}
	gap := int64(flag(r&Equal == 0))
	switch r &^ Equal {
	case Less:
		return least, c - gap, true
	case Greater:
		return c + gap, greatest, true
	}
	return c + gap, c - gap, true
}

func codesToConstant(dst, v *column.Vector, r Relation, code int64) {
	least, greatest := int64(v.MinCode), int64(v.MaxCode)
	if code < least || code > greatest {
		makeConstInt(dst, column.TypeBool, int64(r.test(least > code, least > code)), v.Len)
	} else if lo, hi, ok := r.rangeAround(dst, v.Len, least, code, greatest); ok {
		kernel.InRange(dst.MakeBools(v.Len), v.Codes, uint32(lo), uint32(hi))
	}
}

func (k *comparer) floats(dst, a, b *column.Vector, r Relation) {
	if b.Shape != column.Const {
		compareInts(dst.MakeBools(a.Len), k.a.floatKeys(a), k.b.floatKeys(b), r)
	} else if lo, hi, ok := r.rangeAround(dst, a.Len, math.MinInt64, column.FloatKey(b.Floats[0]), math.MaxInt64); ok {
		kernel.InRange64(dst.MakeBools(a.Len), k.a.floatKeys(a), lo, hi)
	}
}

func (o *operand) floatKeys(v *column.Vector) []int64 {
	keys := o.widened.MakeInts(column.TypeInt64, v.Len)
	kernel.FloatKeys(keys, values[float64](v, &o.flat))
	return keys
}

func (k *comparer) strings(dst, a, b *column.Vector, r Relation) {
	sorted := a.Shape == column.Dict && a.Dict.Sorted()
	switch {
	case sorted && b.Shape == column.Const:
		if k.dict != a.Dict || k.sought != b.Strings[0] {
			code, found := a.Dict.Search(b.Strings[0])
			k.dict, k.sought = a.Dict, b.Strings[0]
			k.place = point{column.WideOf(int64(code) - int64(flag(!found))), found}
		}
		codesToConstant(dst, a, k.place.toFloor(r), int64(k.place.floor.Lo))
	case sorted && b.Shape == column.Dict && a.Dict == b.Dict:
		compareInts(dst.MakeBools(a.Len), a.Codes, b.Codes, r)
	case b.Shape == column.Const:
		flags := dst.MakeBools(a.Len)
		for i, x := range values[string](a, &k.a.flat) {
			flags[i] = r.testStrings(x, b.Strings[0])
		}
	default:
		flags, y := dst.MakeBools(a.Len), values[string](b, &k.b.flat)
		for i, x := range values[string](a, &k.a.flat) {
			flags[i] = r.testStrings(x, y[i])
		}
	}
}
