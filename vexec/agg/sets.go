package agg

import (
	"iter"
	"math/bits"
	"slices"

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
	sets []hashSet
	pool pool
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
	// Whether a slot is in use is a coin toss, so those that are get packed first, without a branch.
	hashes, used := h.pool.words(old), uint32(0)
	for _, hash := range hashes {
		hashes[used] = hash
		used += flag(hash != 0)
	}
	for _, hash := range hashes[:used] {
		*probe(slots, hash) = hash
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
}

// warmRows cache misses are started at a time: enough to keep memory busy, and
// few enough to be still in the L1 cache when they are used.
const warmRows = 128

// insertAll adds hashes[i] to set groups[i].
func (h *hashSets) insertAll(groups []uint32, hashes []int64) {
	var rows [warmRows]uint8
	for len(groups) > 0 {
		n := min(len(groups), warmRows)
		for _, row := range h.notAtHome(&rows, groups[:n], hashes) {
			h.insert(groups[row], hashes[row])
		}
		groups, hashes = groups[n:], hashes[n:]
	}
}

// insertSet adds a set of other to one that has room for it.
func (h *hashSets) insertSet(group uint32, other *hashSets, from uint32) {
	s := &h.sets[group]
	s.hasZero = s.hasZero || other.sets[from].hasZero
	slots := h.pool.words(s.slots)
	var packed [warmRows]int64
	for hashes := range slices.Chunk(other.pool.words(other.sets[from].slots), warmRows) {
		n := uint32(0)
		for _, hash := range hashes {
			packed[n%warmRows] = hash
			n += flag(hash != 0)
		}
		for _, hash := range packed[:n] {
			slot := probe(slots, hash)
			s.filled += flag(*slot == 0)
			*slot = hash
		}
	}
}

// notAtHome lists the rows, of at most warmRows, whose hashes are not in the first slot that they probe.
// With no branch on what it loads, its cache misses overlap, where those of probes would queue up.
func (h *hashSets) notAtHome(rows *[warmRows]uint8, groups []uint32, hashes []int64) []uint8 {
	var homes [warmRows]*int64
	var free int64
	sets, pages := h.sets, h.pool.pages
	hashes = hashes[:len(groups)]
	for i, g := range groups {
		if homes[i] = &free; sets[g].slots.log > 0 {
			b := sets[g].slots
			homes[i] = &pages[b.page][int(b.offset)+int(hashes[i])&(1<<(b.log&63)-1)]
		}
	}
	var found [warmRows]int64
	for i, home := range homes[:len(groups)] {
		found[i] = *home
	}
	n := uint32(0)
	for i, hash := range hashes {
		rows[n%warmRows] = uint8(i)
		n += flag(found[i] != hash) | flag(hash == 0)
	}
	return rows[:n]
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
	h.pool.release(h.sets[group].slots)
	h.sets[group] = hashSet{}
}

// repeats drops rows that equal the row before them, which is most rows of a
// column that the table is sorted by, before anything is spent on hashing them.
type repeats struct {
	flags, kept, halves []uint32
	subset              subset
}

func (r *repeats) drop(groups []uint32, args []*column.Vector) ([]uint32, []*column.Vector) {
	const sample = 64
	n, v := len(groups), args[0]
	coded := v.Shape == column.Packed || v.Shape == column.Dict
	if n < 4*sample || len(args) > 1 || !coded && (v.Shape != column.Flat || v.Type.Class() != column.Ints) {
		return groups, args
	}
	r.flags, r.kept, r.halves = column.Resize(r.flags, n), column.Resize(r.kept, n), column.Resize(r.halves, n)
	changed := func(rows int) []uint32 {
		r.flags[0] = 1
		if kernel.Deltas(r.flags[1:rows], groups, 0); coded {
			r.flagChanges(rows, v.Codes)
		} else {
			kernel.Narrow(r.halves[:rows], v.Ints, 0)
			r.flagChanges(rows, r.halves)
			kernel.NarrowHigh(r.halves[:rows], v.Ints, 0)
			r.flagChanges(rows, r.halves)
		}
		return kernel.Select(r.kept, r.flags[:rows])
	}
	if len(changed(sample)) > sample*2/3 {
		return groups, args
	}
	return r.subset.gather(groups, args, changed(n))
}

// flagChanges sets some bit of the flag of each row whose code differs from the one before.
func (r *repeats) flagChanges(rows int, codes []uint32) {
	later, steps := r.flags[1:rows], r.kept[:rows-1]
	kernel.Deltas(steps, codes, 0)
	kernel.Or(later, later, steps)
}
