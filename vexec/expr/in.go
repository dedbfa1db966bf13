package expr

import (
	"math/bits"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

const (
	// maxSearchedMembers is the largest set whose strings are looked up in a
	// sorted dictionary, each of which may load a page of it.
	maxSearchedMembers = 64
	// maxRanges is how many range tests beat one bitmap lookup.
	maxRanges = 4
	// maxBitmapSpan keeps a set's bitmap within 128 KiB.
	maxBitmapSpan = 1 << 20
)

type inNode struct {
	value     node
	empty     bool
	holdsNull bool
	canonical fn.Kernel

	ints    intSet // of integers, of float keys, or of the strings' codes in dict
	wides   map[column.Wide]struct{}
	strings map[string]struct{}
	dict    column.Dictionary

	arg                  [1]*column.Vector
	keys                 []int64
	canonized, flat, out column.Vector
}

func newInNode(value node, set *column.Vector) node {
	n := &inNode{value: value, empty: set.Len == 0, holdsNull: set.HasNulls()}
	if n.empty {
		return n
	}
	if call := fn.Canonical(set.Type); call != nil {
		n.canonical = call.NewKernel()
	}
	canonized, err := n.canonize(set)
	if err != nil {
		return failNode{err}
	}
	switch flat := canonized.Flatten(&n.flat); set.Type.Class() {
	case column.Wides:
		n.wides = setOf(withoutNulls(flat.Wides, set))
	case column.Strings:
		n.strings = setOf(withoutNulls(flat.Strings, set))
	default:
		n.ints = newIntSet(withoutNulls(n.intKeys(flat), set))
	}
	return n
}

func withoutNulls[T any](rows []T, v *column.Vector) []T {
	kept := make([]T, 0, v.Len)
	for i, x := range rows[:v.Len] {
		if !v.IsNull(i) {
			kept = append(kept, x)
		}
	}
	return kept
}

func setOf[T comparable](members []T) map[T]struct{} {
	set := make(map[T]struct{}, len(members))
	for _, x := range members {
		set[x] = struct{}{}
	}
	return set
}

func (n *inNode) canonize(v *column.Vector) (*column.Vector, error) {
	if n.canonical == nil {
		return v, nil
	}
	n.arg[0] = v
	return &n.canonized, n.canonical(&n.canonized, n.arg[:], v.Len)
}

// intKeys returns the rows of a Flat vector of integers or floats as integers.
func (n *inNode) intKeys(flat *column.Vector) []int64 {
	if flat.Type.Class() == column.Ints {
		return flat.Ints[:flat.Len]
	}
	n.keys = column.Resize(n.keys, flat.Len)
	kernel.FloatKeys(n.keys, flat.Floats)
	return n.keys
}

func (n *inNode) eval(b *column.Batch) (*column.Vector, error) {
	v, err := n.value.eval(b)
	if err != nil {
		return nil, err
	}
	flags := n.out.MakeBools(b.Len)
	if n.empty { // not even NULL might be a member
		clear(flags)
		return &n.out, nil
	}
	canonized, err := n.canonize(v)
	if err != nil {
		return nil, err
	}
	n.test(flags, canonized)
	if n.holdsNull {
		nulls := n.out.MakeNulls()
		for i, f := range flags {
			nulls[i] = f == 0
		}
	}
	n.out.AddNulls(v.Nulls)
	return &n.out, nil
}

func (n *inNode) test(flags []uint32, v *column.Vector) {
	if v.Shape == column.Dict && v.Dict.Sorted() && len(n.strings) <= maxSearchedMembers {
		n.search(v.Dict)
		n.keys = column.Resize(n.keys, v.Len)
		kernel.Widen(n.keys, v.Codes, 0, 1)
		n.ints.test(flags, n.keys)
		return
	}
	switch flat := v.Flatten(&n.flat); v.Type.Class() {
	case column.Wides:
		lookUp(flags, flat.Wides, n.wides)
	case column.Strings:
		lookUp(flags, flat.Strings, n.strings)
	default:
		n.ints.test(flags, n.intKeys(flat))
	}
}

func (n *inNode) search(dict column.Dictionary) {
	if n.dict == dict {
		return
	}
	var codes []int64
	for s := range n.strings {
		if code, found := dict.Search(s); found {
			codes = append(codes, int64(code))
		}
	}
	n.ints, n.dict = newIntSet(codes), dict
}

func lookUp[T comparable](flags []uint32, rows []T, set map[T]struct{}) {
	for i := range flags {
		_, found := set[rows[i]]
		flags[i] = flag(found)
	}
}

// intSet is a set of integers in one of three forms: a few ranges, a bitmap, or
// a hash table. The zero value is empty.
type intSet struct {
	ranges [][2]int64
	least  int64
	bitmap []uint64 // bit i is least+i, and the last word is zero
	slots  []int64  // linear probing; least marks a free slot
	shift  int
	flags  []uint32
}

// newIntSet reorders members.
func newIntSet(members []int64) intSet {
	if len(members) == 0 {
		return intSet{}
	}
	least, greatest := kernel.MinMax64(members)
	s := intSet{least: least, ranges: fewRanges(members)}
	switch span := uint64(greatest - least); {
	case s.ranges != nil:
	case span < maxBitmapSpan:
		s.bitmap = make([]uint64, span/64+2)
		for _, x := range members {
			s.bitmap[(x-least)/64] |= 1 << ((x - least) % 64)
		}
	default:
		s.shift = bits.LeadingZeros64(uint64(2 * len(members)))
		s.slots = slices.Repeat([]int64{least}, 1<<(64-s.shift))
		for _, x := range members {
			s.slots[s.find(x)] = x
		}
	}
	return s
}

// fewRanges returns nil if members make more than maxRanges runs, or are too many to sort.
func fewRanges(members []int64) (ranges [][2]int64) {
	if len(members) > column.BlockRows {
		return nil
	}
	slices.Sort(members)
	for _, x := range members {
		switch last := len(ranges) - 1; {
		case last >= 0 && uint64(x-ranges[last][1]) <= 1:
			ranges[last][1] = x
		case len(ranges) == maxRanges:
			return nil
		default:
			ranges = append(ranges, [2]int64{x, x})
		}
	}
	return ranges
}

// find returns the slot that holds x, or else a free one.
func (s *intSet) find(x int64) int {
	const golden = 0x9E3779B97F4A7C15
	at := int(uint64(x^x>>32) * golden >> s.shift)
	for s.slots[at] != x && s.slots[at] != s.least {
		at = (at + 1) & (len(s.slots) - 1)
	}
	return at
}

func (s *intSet) test(flags []uint32, rows []int64) {
	switch {
	case s.bitmap != nil:
		last := uint64(len(s.bitmap)*64 - 1)
		for i, x := range rows {
			bit := min(uint64(x-s.least), last)
			flags[i] = uint32(s.bitmap[bit/64] >> (bit % 64) & 1)
		}
	case s.slots != nil:
		for i, x := range rows {
			flags[i] = flag(s.slots[s.find(x)] == x)
		}
	default:
		clear(flags)
		s.flags = column.Resize(s.flags, len(flags))
		for _, r := range s.ranges {
			kernel.InRange64(s.flags, rows, r[0], r[1])
			kernel.Or(flags, flags, s.flags)
		}
	}
}
