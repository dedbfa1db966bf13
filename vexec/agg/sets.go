package agg

import (
	"iter"
	"math/bits"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// mix is SplitMix64: a one-to-one hash, on which stored states of uniq depend.
func mix(word int64) int64 {
	x := uint64(word) + 0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return int64(x ^ x>>31)
}

// unmix is the inverse of mix.
func unmix(hash int64) int64 {
	x := uint64(hash)
	x = (x ^ x>>31 ^ x>>62) * 0x319642B2D24D8EC3
	x = (x ^ x>>27 ^ x>>54) * 0x96DE1B173F119089
	return int64(x ^ x>>30 ^ x>>60 - 0x9E3779B97F4A7C15)
}

// hashSets holds a set of hashes for each group. Each is an open-addressing
// table in one pool, so a slot needs no group number, and a group can be read
// without passing over the others.
type hashSets struct {
	sets    []hashSet
	pool    pool
	members int   // in all sets
	warmed  int64 // keeps the loads of warm alive
}

type hashSet struct {
	slots   block
	filled  uint32
	hasZero bool // zero marks a free slot, so it is kept apart
}

func (s *hashSet) len() int { return int(s.filled + flag(s.hasZero)) }

// capacity is how many hashes fit in so many slots. Probes stay short up to 5/8
// full, and the smallest tables keep just one slot free to end them.
func capacity(slots int) int { return (5*slots + 4) / 8 }

func (h *hashSets) resize(groups int) {
	if h.sets = grow(h.sets, groups); groups == 0 {
		h.pool.reset()
		h.members = 0
	}
}

// reserve makes room for n more hashes. It must come before adding those of
// another set: they arrive in slot order, and would pile up in a smaller table.
func (h *hashSets) reserve(group uint32, n int) {
	s := &h.sets[group]
	need := int(s.filled) + n
	if need <= capacity(s.slots.size()) {
		return
	}
	log := uint8(bits.Len(uint(need)))
	if capacity(1<<log) < need {
		log++
	}
	old := s.slots
	s.slots = h.pool.allocate(log)
	slots := h.pool.words(s.slots)
	for _, hash := range h.pool.words(old) {
		if hash != 0 {
			*probe(slots, hash) = hash
		}
	}
	h.pool.release(old)
}

// probe returns the slot that holds hash, or else the free one where it belongs.
func probe(slots []int64, hash int64) *int64 {
	mask := len(slots) - 1
	i := int(hash) & mask
	for slots[i] != hash && slots[i] != 0 {
		i = (i + 1) & mask
	}
	return &slots[i]
}

func (h *hashSets) insert(group uint32, hash int64) {
	s := &h.sets[group]
	if hash == 0 {
		s.hasZero = true
		return
	}
	if s.slots.log == 0 {
		h.reserve(group, 1)
	}
	slot := probe(h.pool.words(s.slots), hash)
	if *slot != 0 {
		return
	}
	if int(s.filled) == capacity(s.slots.size()) {
		h.reserve(group, 1)
		slot = probe(h.pool.words(s.slots), hash)
	}
	*slot = hash
	s.filled++
	h.members++
}

const (
	// cachedMembers is about how many hashes fit in the L2 cache.
	cachedMembers = 1 << 15
	// warmRows cache misses are started at a time: enough to keep memory busy, and
	// few enough to be still in the L1 cache when they are used.
	warmRows = 128
)

// insertAll adds hashes[i] to set groups[i].
func (h *hashSets) insertAll(groups []uint32, hashes []int64) {
	for len(groups) > 0 {
		n := min(len(groups), warmRows)
		if h.members > cachedMembers {
			h.warm(groups[:n], hashes)
		}
		for i, g := range groups[:n] {
			h.insert(g, hashes[i])
		}
		groups, hashes = groups[n:], hashes[n:]
	}
}

// warm loads the slots that probes will start at. With no branch on what it
// loads, its cache misses overlap, where those of probes would queue up.
func (h *hashSets) warm(groups []uint32, hashes []int64) {
	var sum int64
	for i, g := range groups {
		if slots := h.pool.words(h.sets[g].slots); len(slots) > 0 {
			sum += slots[int(hashes[i])&(len(slots)-1)]
		}
	}
	h.warmed = sum
}

func (h *hashSets) all(group uint32) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		s := h.sets[group]
		if s.hasZero && !yield(0) {
			return
		}
		for _, hash := range h.pool.words(s.slots) {
			if hash != 0 && !yield(hash) {
				return
			}
		}
	}
}

func (h *hashSets) drop(group uint32) {
	h.members -= int(h.sets[group].filled)
	h.pool.release(h.sets[group].slots)
	h.sets[group] = hashSet{}
}

// repeats drops rows that equal the row before them, which is most rows of a
// column that the table is sorted by, before anything is spent on hashing them.
type repeats struct {
	flags, kept []uint32
	subset      subset
}

func (r *repeats) drop(groups []uint32, args []*column.Vector) ([]uint32, []*column.Vector) {
	const sample = 64
	n, v := len(groups), args[0]
	coded := v.Shape == column.Packed || v.Shape == column.Dict
	if n < 4*sample || len(args) > 1 || !coded && (v.Shape != column.Flat || v.Type.Class() != column.Ints) {
		return groups, args
	}
	r.flags, r.kept = column.Resize(r.flags, n), column.Resize(r.kept, n)
	changed := func(rows int) []uint32 {
		if coded {
			flagChanges(r.flags[:rows], groups, v.Codes)
		} else {
			flagChanges(r.flags[:rows], groups, v.Ints)
		}
		return kernel.Select(r.kept, r.flags[:rows])
	}
	if len(changed(sample)) > sample*2/3 {
		return groups, args
	}
	return r.subset.gather(groups, args, changed(n))
}

func flagChanges[T uint32 | int64](flags, groups []uint32, values []T) {
	groups, values = groups[:len(flags)], values[:len(flags)]
	flags[0] = 1
	for i := 1; i < len(flags); i++ {
		flags[i] = flag(T(groups[i]^groups[i-1])|(values[i]^values[i-1]) != 0)
	}
}
