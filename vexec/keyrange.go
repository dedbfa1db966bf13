package vexec

import (
	"math"
	"math/bits"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// keyRange deals the integers from first on into size slots, 1<<shift of them to each.
type keyRange struct {
	first int64
	shift uint
	size  uint32
}

// maxRangeSlots keeps the difference of two slots within an int32.
const maxRangeSlots = 1 << 30

// rangeOf returns the finest range of at most so many slots that holds a vector's integers.
func rangeOf(v *column.Vector, slots int) keyRange {
	lo, hi := v.IntBounds()
	k, span := keyRange{first: lo}, uint64(hi-lo)
	for span>>k.shift >= uint64(min(slots, maxRangeSlots)) {
		k.shift++
	}
	k.size = uint32(span>>k.shift) + 1
	return k
}

// slotsOf sets dst to the slot of each row of v, or to at least size for a row outside the range.
func (k keyRange) slotsOf(dst []uint32, v, scratch *column.Vector) {
	if v.Shape == column.Packed && k.shift == 0 {
		if lo, hi := v.IntBounds(); uint64(lo-k.first+maxRangeSlots)|uint64(hi-k.first+maxRangeSlots) <= math.MaxInt32 {
			kernel.Affine(dst, v.Codes, uint32(v.Step), uint32(v.Base-k.first))
			return
		}
	}
	first, shift, size := k.first, k.shift%64, uint64(k.size)
	for row, x := range v.Flatten(scratch).Ints[:len(dst)] {
		dst[row] = uint32(min(uint64(x-first)>>shift, size))
	}
}

// keyBits has a bit for each slot that holds a key. An integer's slot follows its value,
// so that blocks can be judged by their bounds, and any other's follows its hash.
type keyBits struct {
	keyRange
	words []uint32 // the bit of slot size is there, and clear
	// byDictionary has the *entryBits of each large sorted dictionary that has been tested.
	byDictionary sync.Map
}

// bitsScratch is one worker's memory for calls on one keyBits.
type bitsScratch struct {
	flags []uint32
	flat  column.Vector
	codes column.CodeMap
}

// bitsPerKey lets about one absent key in 32 pass for present.
const bitsPerKey = 32

// exactRange returns the range of integers that are close enough to get a bit each.
func exactRange(v *column.Vector) (keyRange, bool) {
	k := rangeOf(v, max(2*bitsPerKey*v.Len, 1<<19))
	return k, k.shift == 0
}

// newKeyBits takes the keys of v that are not NULL. They are not floats.
func newKeyBits(r *run, v *column.Vector) (*keyBits, error) {
	k, slots := new(keyBits), min(max(bitsPerKey*v.Len, 1<<12), maxRangeSlots)
	if v.Type.Class() != column.Ints {
		k.size = 1 << (bits.Len(uint(slots)) - 1)
	} else if exact, ok := exactRange(v); ok {
		k.keyRange = exact
	} else {
		k.keyRange = rangeOf(v, 2*slots)
	}
	k.words = make([]uint32, k.size/32+1)
	var s bitsScratch
	var block column.Vector
	return k, r.forBlocks(1, v.Len, func(_, lo, hi int) error {
		block.Borrow(v, lo, hi)
		slots, err := k.slots(&s, &block)
		for row, slot := range slots {
			k.words[slot/32] |= flag(!block.IsNull(row)) << (slot % 32)
		}
		return err
	})
}

func (k *keyBits) slots(s *bitsScratch, v *column.Vector) ([]uint32, error) {
	s.flags = column.Resize(s.flags, v.Len)
	switch {
	case v.Type.Class() == column.Ints:
		k.slotsOf(s.flags, v, &s.flat)
	case v.Type.Class() == column.Wides:
		for row, x := range v.Flatten(&s.flat).Wides[:v.Len] {
			const odd = 0x9e3779b97f4a7c15
			s.flags[row] = uint32((x.Lo+uint64(x.Hi)*odd)*odd>>32) & (k.size - 1)
		}
	case v.Shape == column.Dict && !hasLargeDictionary(v):
		s.codes.Focus(v)
		return s.flags, s.codes.Map(s.flags, v, func(slots []uint32, texts []string) error {
			k.hashStrings(slots, texts)
			return nil
		})
	default:
		texts := v.Flatten(&s.flat).Strings[:v.Len]
		if v.Shape == column.Dict {
			column.Touch(texts)
		}
		k.hashStrings(s.flags, texts)
	}
	return s.flags, nil
}

func (k *keyBits) hashStrings(slots []uint32, texts []string) {
	for i, text := range texts {
		slots[i] = uint32(xxh3.HashString(text)) & (k.size - 1)
	}
}

// hasLargeDictionary reports whether v's rows are scattered over a sorted dictionary of many more entries.
func hasLargeDictionary(v *column.Vector) bool {
	return v.Shape == column.Dict && v.MaxCode-v.MinCode > 4*column.BlockRows && v.Dict.Sorted()
}

// test flags the rows of v that may be keys, whether or not they are NULL.
func (k *keyBits) test(s *bitsScratch, v *column.Vector) ([]uint32, error) {
	if v.Type.Class() == column.Ints && v.Shape == column.Flat {
		s.flags = column.Resize(s.flags, v.Len)
		testInts(s.flags, v.Ints, k.words, k.keyRange)
		return s.flags, nil
	}
	if hasLargeDictionary(v) {
		if entries := k.entryBitsOf(s, v); entries != nil {
			s.flags = append(s.flags[:0], v.Codes[:v.Len]...)
			testBits(s.flags, entries, math.MaxUint32)
			return s.flags, nil
		}
	}
	flags, err := k.slots(s, v)
	testBits(flags, k.words, k.size)
	return flags, err
}

//go:noinline
func testBits(slots, words []uint32, last uint32) {
	test := func(slot uint32) uint32 {
		slot = min(slot, last)
		return flag(words[slot/32]&(1<<(slot%32)) != 0)
	}
	for ; len(slots) >= 4; slots = slots[4:] {
		at := (*[4]uint32)(slots)
		at[0], at[1], at[2], at[3] = test(at[0]), test(at[1]), test(at[2]), test(at[3])
	}
	for i, slot := range slots {
		slots[i] = test(slot)
	}
}

// testInts is slotsOf and testBits in one pass, for the wide ids that joins so often have.
func testInts(flags []uint32, values []int64, words []uint32, k keyRange) {
	for i, x := range values[:len(flags)] {
		slot := min(uint64(x-k.first)>>(k.shift%64), uint64(k.size))
		flags[i] = words[slot/32] >> (slot % 32) & 1
	}
}

// anyBetween reports whether some integer key may lie from lo to hi.
func (k *keyBits) anyBetween(lo, hi int64) bool {
	if hi < k.first {
		return false
	}
	from, to := uint64(max(lo, k.first)-k.first)>>k.shift, min(uint64(hi-k.first)>>k.shift, uint64(k.size))
	for at := from; at <= to; at = (at | 31) + 1 {
		if word := k.words[at/32] >> (at % 32); word != 0 {
			return at+uint64(bits.TrailingZeros32(word)) <= to
		}
	}
	return false
}

// directIndex finds the group of one integer key by subtraction, where the keys lie close together.
type directIndex struct {
	keyRange
	// groups has a group or noGroup for each slot, and one more. It is empty if each slot is its own group.
	groups []uint32
}

// fill indexes the rows of v, and reports whether each is its own group. If not, byGroup lists them.
func (x *directIndex) fill(v *column.Vector, k keyRange, byGroup *buckets) (unique bool) {
	slots := make([]uint32, v.Len)
	k.slotsOf(slots, v, new(column.Vector))
	for row, null := range v.Nulls {
		if null {
			slots[row] = k.size
		}
	}
	if x.keyRange, x.groups = k, x.groups[:0]; int(k.size) == v.Len && countsUp(slots) {
		return true
	}
	x.groups = column.Resize(x.groups, int(k.size)+1)
	groups := x.groups
	kernel.Affine(groups, groups, 0, noGroup)
	unique = true
	for row, slot := range slots {
		if groups[slot] != noGroup && slot < k.size {
			unique = false
			break
		}
		groups[slot] = uint32(row)
	}
	if !unique {
		byGroup.fill(slots, len(groups))
		for slot := range groups {
			groups[slot] = uint32(slot) | -flag(byGroup.starts[slot] == byGroup.starts[slot+1])
		}
	}
	groups[k.size] = noGroup
	return unique
}

func countsUp(numbers []uint32) bool {
	for i, number := range numbers {
		if number != uint32(i) {
			return false
		}
	}
	return true
}

// find sets the group of each row of v, whether or not it is NULL.
func (x *directIndex) find(dst []uint32, v, scratch *column.Vector) {
	x.slotsOf(dst, v, scratch)
	groups, size := x.groups, x.size
	if len(groups) > 0 {
		for row, slot := range dst {
			dst[row] = groups[min(slot, size)]
		}
	} else if _, highest := kernel.MinMax32(dst); highest >= size {
		for row, slot := range dst {
			dst[row] = slot | -flag(slot >= size)
		}
	}
}
