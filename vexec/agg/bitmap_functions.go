package agg

import (
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// bitmapFunction is a scalar function of bitmaps.
type bitmapFunction struct {
	// takes has a letter for each argument: b for a bitmap, i for an integer, a for an array of integers.
	takes string
	// gives is such a letter too, or n for a count, or t for a truth value.
	gives byte
	push  func(dst *column.Vector, row *bitmapRow) error
}

// bitmapRow is the arguments of one row. Its bitmaps must not be changed.
type bitmapRow struct {
	member  *column.Type
	args    []*column.Vector
	at      int
	bitmaps [2]*bitmap
}

func init() {
	add := func(name, params, description, example, answer string, f bitmapFunction) {
		example = name + "(" + strings.NewReplacer("A", "bitmapBuild([1, 2, 3])", "B", "bitmapBuild([3, 4])").Replace(example) + ")"
		if f.gives == 'b' {
			example = "bitmapToArray(" + example + ")"
		}
		fn.Register(fn.Function{
			Name: name, Category: "Bitmap", Signature: name + params, Description: description, Example: example, Answer: answer, Bind: f.bind,
		})
	}
	for _, f := range []struct {
		suffix, which, members, count string
		combine                       func(a, b *bitmap) *bitmap
	}{
		{"And", "both bitmaps", "{3}", "1", roaring64.And}, {"Or", "either bitmap", "{1,2,3,4}", "4", roaring64.Or},
		{"Xor", "just one of the bitmaps", "{1,2,4}", "3", roaring64.Xor}, {"Andnot", "the first bitmap and not the second", "{1,2}", "2", roaring64.AndNot},
	} {
		combined := func(r *bitmapRow) *bitmap { return f.combine(r.bitmaps[0], r.bitmaps[1]) }
		add("bitmap"+f.suffix, "(bitmap, bitmap)", "The integers that are in "+f.which+".", "A, B", f.members,
			bitmapFunction{"bb", 'b', func(dst *column.Vector, r *bitmapRow) error { return pushBitmap(dst, combined(r)) }})
		add("bitmap"+f.suffix+"Cardinality", "(bitmap, bitmap)", "How many integers are in "+f.which+".", "A, B", f.count,
			wordOfBitmaps("bb", 'n', func(r *bitmapRow) uint64 { return combined(r).GetCardinality() }))
	}
	add("bitmapBuild", "(array)", "A bitmap of the integers.", "[2, 1, 2]", "{1,2}", bitmapFunction{"a", 'b', buildBitmap})
	add("bitmapToArray", "(bitmap)", "The integers, in ascending order of their bits.", "A", "{1,2,3}", bitmapFunction{"b", 'a', listBitmap})
	add("bitmapCardinality", "(bitmap)", "The number of integers.", "A", "3",
		wordOfBitmaps("b", 'n', func(r *bitmapRow) uint64 { return r.bitmaps[0].GetCardinality() }))
	add("bitmapMin", "(bitmap)", "The least integer, or if there is none the greater of 2^32 - 1 and the type's greatest.", "A", "1", wordOfBitmaps("b", 'i', (*bitmapRow).least))
	add("bitmapMax", "(bitmap)", "The greatest integer, or 0 if there is none.", "A", "3", wordOfBitmaps("b", 'i', (*bitmapRow).greatest))
	add("bitmapContains", "(bitmap, x)", "Whether the bitmap has the integer.", "A, 2", "t",
		wordOfBitmaps("bi", 't', func(r *bitmapRow) uint64 { return uint64(flag(r.contains())) }))
	add("bitmapHasAny", "(bitmap, bitmap)", "Whether the bitmaps share an integer.", "A, B", "t",
		wordOfBitmaps("bb", 't', func(r *bitmapRow) uint64 { return uint64(flag(r.bitmaps[0].Intersects(r.bitmaps[1]))) }))
	add("bitmapHasAll", "(bitmap, bitmap)", "Whether the first has every integer of the second.", "A, B", "f",
		wordOfBitmaps("bb", 't', func(r *bitmapRow) uint64 {
			return uint64(flag(r.bitmaps[0].AndCardinality(r.bitmaps[1]) == r.bitmaps[1].GetCardinality()))
		}))
	add("bitmapSubsetInRange", "(bitmap, start, end)", "The integers from start to below end.", "A, 2, 3", "{2}",
		subsetOfBitmap(func(b *bitmap, start, end uint64) (uint64, uint64) { return countBelow(b, start), countBelow(b, end) }))
	add("bitmapSubsetLimit", "(bitmap, start, max)", "The first max integers from start on.", "A, 2, 5", "{2,3}",
		subsetOfBitmap(func(b *bitmap, start, most uint64) (uint64, uint64) {
			return countBelow(b, start), countBelow(b, start) + min(most, b.GetCardinality())
		}))
	add("subBitmap", "(bitmap, offset, max)", "The max integers after the first offset of them.", "A, 1, 1", "{2}",
		subsetOfBitmap(func(b *bitmap, offset, most uint64) (uint64, uint64) {
			return offset, min(offset, b.GetCardinality()) + min(most, b.GetCardinality())
		}))
	add("bitmapTransform", "(bitmap, from, to)", "The bitmap with each integer of one array replaced, in turn, by that of the other.",
		"A, [2], [9]", "{1,3,9}", bitmapFunction{"baa", 'b', transformBitmap})
}

func (f bitmapFunction) bind(_ *fn.Env, args []fn.Arg) (*fn.Call, error) {
	if len(args) != len(f.takes) {
		return nil, nil
	}
	member := memberType(args[0].Type)
	if f.takes == "a" && args[0].Type.Kind == column.Array && isBitmapMember(args[0].Type.Elem) {
		member = args[0].Type.Elem.WithNullable(false)
	}
	if member == nil {
		return nil, nil
	}
	_, widest := widened(member)
	call := &fn.Call{Result: map[byte]*column.Type{
		'b': {Kind: column.State, Function: "groupBitmap", Args: []*column.Type{member}},
		'a': column.ListOf(member), 'i': widest, 'n': column.TypeUInt64, 't': column.TypeBool,
	}[f.gives]}
	for i, arg := range args {
		switch t, letter := arg.Type, f.takes[i]; {
		case letter == 'a' && (t.Kind == column.Array || t.Kind == column.Unknown):
			call.Args = append(call.Args, column.ListOf(member))
		case letter == 'i' && t.Kind == column.Unknown:
			call.Args = append(call.Args, column.TypeInt64)
		case letter == 'i' && isBitmapMember(t), letter == 'b' && memberType(t) != nil && memberType(t).Same(member):
			call.Args = append(call.Args, t)
		default:
			return nil, nil
		}
	}
	call.NewKernel = func() fn.Kernel { return f.kernel(member, call.Result) }
	return call, nil
}

func (f bitmapFunction) kernel(member, result *column.Type) fn.Kernel {
	row := bitmapRow{member: member}
	var decoded [2]string // a constant is decoded once
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		dst.MakeZeros(result, 0)
		for row.args, row.at = args, 0; row.at < rows; row.at++ {
			for i := range strings.Count(f.takes, "b") {
				if state := args[i].Str(row.at); row.bitmaps[i] == nil || state != decoded[i] {
					b, err := decodeBitmap(state, member)
					if err != nil {
						return err
					}
					row.bitmaps[i], decoded[i] = b, state
				}
			}
			if err := f.push(dst, &row); err != nil {
				return err
			}
		}
		return nil
	}
}

func wordOfBitmaps(takes string, gives byte, word func(r *bitmapRow) uint64) bitmapFunction {
	return bitmapFunction{takes, gives, func(dst *column.Vector, r *bitmapRow) error {
		dst.PushInt(int64(word(r)))
		return nil
	}}
}

func pushBitmap(dst *column.Vector, b *bitmap) error {
	dst.PushString(string(appendBitmap([]byte{stateVersion}, b)))
	return nil
}

func (r *bitmapRow) isNegative(arg int) bool {
	return r.args[arg].Int(r.at) < 0 && !r.args[arg].Type.IsUnsigned()
}

func (r *bitmapRow) contains() bool {
	x := r.args[1].Int(r.at)
	return r.bitmaps[0].Contains(uint64(x)) && (x >= 0 || r.isNegative(1) != r.member.IsUnsigned())
}

// naturals is how many members are not negative. The others follow them.
func (r *bitmapRow) naturals() uint64 {
	if r.member.IsUnsigned() {
		return r.bitmaps[0].GetCardinality()
	}
	return countBelow(r.bitmaps[0], 1<<63)
}

func (r *bitmapRow) least() uint64 {
	if r.bitmaps[0].IsEmpty() {
		_, greatest := r.member.IntRange()
		return uint64(max(greatest, math.MaxUint32) | signFlip(r.member))
	}
	if x, err := r.bitmaps[0].Select(r.naturals()); err == nil {
		return x
	}
	return r.bitmaps[0].Minimum()
}

func (r *bitmapRow) greatest() uint64 {
	if r.bitmaps[0].IsEmpty() {
		return 0
	}
	if x, err := r.bitmaps[0].Select(r.naturals() - 1); err == nil {
		return x
	}
	return r.bitmaps[0].Maximum()
}

func (r *bitmapRow) integers(arg int) ([]int64, error) {
	v := &column.Vector{Type: r.member}
	if v.PushCells(column.ArrayCells(r.args[arg].Str(r.at))); v.HasNulls() {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "a bitmap cannot hold a NULL")
	}
	return v.Ints, nil
}

func buildBitmap(dst *column.Vector, r *bitmapRow) error {
	members, err := r.integers(0)
	if err != nil {
		return err
	}
	slices.Sort(members)
	b := new(bitmap)
	for _, x := range members {
		b.Add(uint64(x))
	}
	return pushBitmap(dst, b)
}

func listBitmap(dst *column.Vector, r *bitmapRow) error {
	if err := checkElements(int(min(r.bitmaps[0].GetCardinality(), 1<<31))); err != nil {
		return err
	}
	members := &column.Vector{Type: r.member}
	for rest := r.bitmaps[0].Iterator(); rest.HasNext(); {
		members.PushInt(int64(rest.Next()))
	}
	pushVector(dst, members)
	return nil
}

func countBelow(b *bitmap, x uint64) uint64 { return b.Rank(x) - uint64(flag(b.Contains(x))) }

// subsetOfBitmap keeps the members whose ranks are from lo to below hi.
func subsetOfBitmap(ranks func(b *bitmap, x, y uint64) (lo, hi uint64)) bitmapFunction {
	return bitmapFunction{"bii", 'b', func(dst *column.Vector, r *bitmapRow) error {
		if r.isNegative(1) || r.isNegative(2) {
			return badParam("the bounds of a part of a bitmap must not be negative")
		}
		whole, part := r.bitmaps[0], new(bitmap)
		lo, hi := ranks(whole, uint64(r.args[1].Int(r.at)), uint64(r.args[2].Int(r.at)))
		if first, err := whole.Select(lo); err == nil {
			rest := whole.Iterator()
			for rest.AdvanceIfNeeded(first); lo < hi && rest.HasNext(); lo++ {
				part.Add(rest.Next())
			}
		}
		return pushBitmap(dst, part)
	}}
}

func transformBitmap(dst *column.Vector, r *bitmapRow) error {
	from, err := r.integers(1)
	if err != nil {
		return err
	}
	to, err := r.integers(2)
	if err != nil {
		return err
	}
	if len(from) != len(to) {
		return errLengths
	}
	b := r.bitmaps[0].Clone()
	for i, x := range from {
		if b.CheckedRemove(uint64(x)) {
			b.Add(uint64(to[i]))
		}
	}
	return pushBitmap(dst, b)
}
