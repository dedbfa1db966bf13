package agg

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/pgch/pgch/column"
)

// bitmap is a set of the bits of integers. A value of one is a state of groupBitmap.
type bitmap = roaring64.Bitmap

func init() {
	register(Function{
		Name: "groupBitmap", Signature: "groupBitmap(integer)", Description: "The number of distinct integers. Its state is a bitmap.",
		Example: "groupBitmap(x)", Answer: "3",
		bind: func(r *request) (*binding, error) {
			if len(r.args) != 1 || !isBitmapMember(r.args[0]) {
				return nil, nil
			}
			return bindBitmaps(r, r.args[0], (*bitmap).Or), nil
		},
	})
	for _, f := range []struct {
		suffix, which, answer string
		combine               func(a, b *bitmap)
	}{{"And", "every bitmap", "1", (*bitmap).And}, {"Or", "any bitmap", "4", (*bitmap).Or}, {"Xor", "an odd number of the bitmaps", "2", (*bitmap).Xor}} {
		name := "groupBitmap" + f.suffix
		register(Function{
			Name: name, Signature: name + "(bitmap)", Description: "The number of integers that are in " + f.which + ". Its state is a bitmap of them.",
			Example: name + "(bitmapBuild([x, 0]))", Answer: f.answer,
			bind: func(r *request) (*binding, error) {
				if len(r.args) != 1 || memberType(r.args[0]) == nil {
					return nil, nil
				}
				return bindBitmaps(r, memberType(r.args[0]), f.combine), nil
			},
		})
	}
}

func isBitmapMember(t *column.Type) bool { return t.IsInteger() && t.Class() == column.Ints }

// memberType returns the type of a bitmap's integers, or nil if t is no bitmap.
func memberType(t *column.Type) *column.Type {
	switch {
	case t.Kind != column.State:
		return nil
	case t.Function == "groupBitmap":
		return t.Args[0].WithNullable(false)
	case slices.Contains([]string{"groupBitmapAnd", "groupBitmapOr", "groupBitmapXor"}, t.Function):
		return memberType(t.Args[0])
	}
	return nil
}

func bindBitmaps(r *request, member *column.Type, combine func(a, b *bitmap)) *binding {
	return &binding{args: r.args, result: column.TypeUInt64, neverNull: true, newFolder: func() folder { return &bitmapFolder{member: member, combine: combine} }}
}

// bitmapFolder has one for each group with rows. Its state is Roaring's portable form.
type bitmapFolder struct {
	member  *column.Type
	combine func(a, b *bitmap)
	groups  []*bitmap
	flat    column.Vector
}

func (f *bitmapFolder) resize(groups int) {
	clear(f.groups[min(groups, len(f.groups)):])
	f.groups = grow(f.groups, groups)
}

func (f *bitmapFolder) absorb(group uint32, b *bitmap) {
	if f.groups[group] == nil {
		f.groups[group] = b
	} else {
		f.combine(f.groups[group], b)
	}
}

func (f *bitmapFolder) add(groups []uint32, args []*column.Vector) error {
	v := args[0].Flatten(&f.flat)
	for row, g := range groups {
		if v.Type.Kind == column.State {
			b, err := decodeBitmap(v.Strings[row], f.member)
			if err != nil {
				return err
			}
			f.absorb(g, b)
			continue
		}
		if f.groups[g] == nil {
			f.groups[g] = new(bitmap)
		}
		f.groups[g].Add(uint64(v.Ints[row]))
	}
	return nil
}

func (f *bitmapFolder) merge(groups []uint32, from folder, fromGroups []uint32) error {
	for i, g := range groups {
		if b := from.(*bitmapFolder).groups[fromGroups[i]]; b != nil {
			f.absorb(g, b.Clone()) // combining may share its parts
		}
	}
	return nil
}

func (f *bitmapFolder) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	dst.MakeZeros(t, hi-lo)
	for i, b := range f.groups[lo:hi] {
		if b != nil {
			dst.Ints[i] = int64(b.GetCardinality())
		}
	}
	return nil
}

func (f *bitmapFolder) appendState(dst []byte, group int) []byte {
	if f.groups[group] == nil {
		return dst
	}
	return appendBitmap(dst, f.groups[group])
}

func (f *bitmapFolder) mergeState(group uint32, r *stateReader) error {
	if b := r.bitmap(f.member); !r.failed {
		f.absorb(group, b)
	}
	return nil
}

func appendBitmap(dst []byte, b *bitmap) []byte {
	b.RunOptimize()
	portable, _ := b.ToBytes() // writing to memory cannot fail
	return append(dst, portable...)
}

// bitmap reads the rest of a state, whose members must be of the given type.
func (r *stateReader) bitmap(member *column.Type) *bitmap {
	b, portable := new(bitmap), r.take(len(r.rest))
	// The library allocates for the count that it starts with before it reads on.
	if !r.require(len(portable) >= 8 && binary.LittleEndian.Uint64([]byte(portable[:8])) <= uint64(len(portable)/8)) {
		return b
	}
	input := strings.NewReader(portable)
	_, err := b.ReadFrom(input)
	if r.require(err == nil && input.Len() == 0 && b.Validate() == nil) && member.Kind != column.UInt64 {
		lo, hi := member.IntRange()
		r.require(b.Rank(uint64(hi)) == b.Rank(uint64(lo)-1))
	}
	return b
}

// decodeBitmap reads a whole stored state.
func decodeBitmap(state string, member *column.Type) (*bitmap, error) {
	if state == "" {
		return new(bitmap), nil
	}
	r := stateReader{rest: state[1:]}
	if b := r.bitmap(member); r.require(state[0] == stateVersion) {
		return b, nil
	}
	return nil, malformedState("groupBitmap")
}
