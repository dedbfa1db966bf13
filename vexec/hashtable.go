package vexec

import (
	"math/bits"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// hashTable finds a key's group by linear probing, a vector at a time. The
// probe loop trusts 32 bits of hash, and a second pass checks the words
// themselves, one column at a time. So one loop serves keys of any width, and
// the cache misses of both passes overlap.
type hashTable struct {
	slots []uint64 // the hash's high half, then the group plus one
	// filter has two bits set for each key, in a word that its hash picks. It is
	// empty unless seal has built it.
	filter []uint64
}

const (
	tagMask = uint64(noGroup) << 32
	// prefetchSlots is where a table outgrows the L2 cache.
	prefetchSlots = 1 << 17
	// probeStep is how many rows are prefetched and then probed. Their cache
	// lines must still be in L1 when their turn comes.
	probeStep = 256
)

// slotsFor keeps a table at most half full.
func slotsFor(entries int) int { return max(16, 1<<bits.Len(uint(2*entries-1))) }

// hashWords hashes rows lo to hi of Flat words into buf.
func hashWords(buf []uint64, words *column.Batch, lo, hi int) []uint64 {
	hashes := column.Resize(buf, hi-lo)
	cols := words.Cols
	if len(cols)%2 == 1 {
		hashFirst(hashes, cols[0].Ints[lo:hi])
		cols = cols[1:]
	} else {
		clear(hashes)
	}
	for ; len(cols) > 0; cols = cols[2:] {
		hashPair(hashes, cols[0].Ints[lo:hi], cols[1].Ints[lo:hi])
	}
	return hashes
}

func hashWord(hash uint64, word int64) uint64 {
	high, low := bits.Mul64(hash^uint64(word)^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return high ^ low
}

// The loops of this file are not inlined, since their callers would leave them too few registers.

//go:noinline
func hashFirst(hashes []uint64, words []int64) {
	for i, x := range words[:len(hashes)] {
		hashes[i] = hashWord(0, x)
	}
}

//go:noinline
func hashPair(hashes []uint64, a, b []int64) {
	a, b = a[:len(hashes)], b[:len(hashes)]
	for i, hash := range hashes {
		hashes[i] = hashWord(hashWord(hash, a[i]), b[i])
	}
}

// reserve makes room for more keys besides those that it has.
func (t *hashTable) reserve(s *keyScratch, keys *column.Batch, more int) {
	size := slotsFor(keys.Len + more)
	if size <= len(t.slots) {
		return
	}
	t.slots = column.Resize(t.slots, size)
	clear(t.slots)
	slots, mask := t.slots, uint32(size-1)
	for first := 0; first < keys.Len; first += probeStep {
		s.hashes = hashWords(s.hashes, keys, first, min(keys.Len, first+probeStep))
		t.prefetch(s, s.hashes)
		for i, hash := range s.hashes {
			at := uint32(hash) & mask
			for slots[at] != 0 {
				at = (at + 1) & mask
			}
			slots[at] = hash&tagMask | uint64(first+i+1)
		}
	}
}

func (t *hashTable) prefetch(s *keyScratch, hashes []uint64) {
	if len(t.slots) < prefetchSlots {
		return
	}
	s.codes = column.Resize(s.codes, len(hashes))
	for i, hash := range hashes {
		s.codes[i] = uint32(hash) & uint32(len(t.slots)-1)
	}
	kernel.Prefetch(t.slots, s.codes)
}

// insert fills groups for Flat words, and appends new keys to keys.
func (t *hashTable) insert(s *keyScratch, groups []uint32, words, keys *column.Batch) {
	t.reserve(s, keys, words.Len)
	s.hashes = hashWords(s.hashes, words, 0, words.Len)
	var rows [probeStep]uint32
	next := uint32(keys.Len)
	for first := 0; first < words.Len; first += probeStep {
		hashes, before := s.hashes[first:min(words.Len, first+probeStep)], next
		t.prefetch(s, hashes)
		if !s.fewFresh {
			next = claimSlots(t.slots, hashes, groups[first:], next)
		} else {
			for _, row := range findAtHome(t.slots, hashes, groups[first:], &rows) {
				next = claimSlots(t.slots, hashes[row:row+1], groups[first+int(row):], next)
			}
		}
		s.fewFresh = next-before < probeStep/16
	}
	added := int(next) - keys.Len
	if added > 0 {
		s.codes = column.Resize(s.codes, words.Len)
		kernel.InRange(s.codes, groups, freshBit, noGroup)
		kernel.AddAffine(groups[:words.Len], s.codes, freshBit, 0)
		s.fresh = kernel.Select(column.Resize(s.fresh, words.Len), s.codes)
		s.keep(keys, words)
	}
	if added < words.Len && !allEqual(groups[:words.Len], words, keys) {
		t.repair(s, groups, words, keys, true)
	}
}

// freshBit is one that no group has. It marks the row that brings a group.
const freshBit = maxGroups

// claimSlots sets the group of each hash, numbering new ones from next, and returns the number after
// those. Whether a key is new is often a coin toss, so only another key in its slot makes it branch.
//
//go:noinline
func claimSlots(slots, hashes []uint64, groups []uint32, next uint32) uint32 {
	mask := uint64(len(slots) - 1)
	groups = groups[:len(hashes)]
	for i, hash := range hashes {
		at := hash & mask
		slot := slots[at]
		for uint64(uint32(slot))*((slot^hash)>>32) != 0 {
			at = (at + 1) & mask
			slot = slots[at]
		}
		group := uint32(slot) - 1
		free := group / freshBit
		group += (next + 1) & -free
		slots[at], groups[i] = hash>>32<<32|uint64(group+1), group|free*freshBit
		next += free
	}
	return next
}

// findAtHome sets the groups of the hashes that lie in their first slot, and returns the other rows.
func findAtHome(slots, hashes []uint64, groups []uint32, rows *[probeStep]uint32) []uint32 {
	var differences [probeStep]uint32
	readHomes(slots, hashes, groups, differences[:])
	return kernel.Select(rows[:len(hashes)], differences[:len(hashes)])
}

// readHomes sets the group in the first slot of each hash, and a difference that is 0 only if that slot has its tag.
//
//go:noinline
func readHomes(slots, hashes []uint64, groups, differences []uint32) {
	mask := uint64(len(slots) - 1)
	groups, differences = groups[:len(hashes)], differences[:len(hashes)]
	for i, hash := range hashes {
		slot := slots[hash&mask]
		group := uint32(slot) - 1
		groups[i], differences[i] = group, uint32((slot^hash)>>32)|group&freshBit
	}
}

// allEqual reports whether each row has its group's key.
func allEqual(groups []uint32, words, keys *column.Batch) bool {
	for i, word := range words.Cols {
		if differ(groups, word.Ints, keys.Cols[i].Ints) {
			return false
		}
	}
	return true
}

//go:noinline
func differ(groups []uint32, values, stored []int64) bool {
	var differences int64
	for row, x := range values[:len(groups)] {
		differences |= stored[groups[row]] ^ x
	}
	return differences != 0
}

// seal builds the filter, after the last insert.
func (t *hashTable) seal(s *keyScratch, keys *column.Batch) {
	t.filter = column.Resize(t.filter, max(1, slotsFor(keys.Len)/8)) // at least 16 bits a key
	clear(t.filter)
	for first := 0; first < keys.Len; first += column.BlockRows {
		s.hashes = hashWords(s.hashes, keys, first, min(keys.Len, first+column.BlockRows))
		for _, hash := range s.hashes {
			t.filter[hash&uint64(len(t.filter)-1)] |= filterBits(hash)
		}
	}
}

func filterBits(hash uint64) uint64 { return 1<<(hash>>58) | 1<<(hash>>52&63) }

// find fills groups for Flat words, with noGroup for those not among keys. The
// table must be sealed.
func (t *hashTable) find(s *keyScratch, groups []uint32, words, keys *column.Batch) {
	s.hashes = hashWords(s.hashes, words, 0, words.Len)
	candidates := t.candidates(s)
	kernel.Affine(groups, groups, 0, noGroup)

	slots, mask := t.slots, uint32(len(t.slots)-1)
	var hashes [probeStep]uint64
	var found [probeStep]uint32
	for rows := range slices.Chunk(candidates, probeStep) {
		kernel.Gather(hashes[:len(rows)], s.hashes, rows)
		t.prefetch(s, hashes[:len(rows)])
		for i, hash := range hashes[:len(rows)] {
			at := uint32(hash) & mask
			slot := slots[at]
			for slot != 0 && (slot^hash)&tagMask != 0 {
				at = (at + 1) & mask
				slot = slots[at]
			}
			found[i] = uint32(slot) - 1
			groups[rows[i]] = found[i]
		}
		if len(slots) >= prefetchSlots { // the keys arrive while the next rows are probed
			kernel.Prefetch(keys.Cols[0].Ints, found[:len(rows)])
		}
	}
	if len(candidates) > 0 && !allMatch(groups, words, keys) {
		t.repair(s, groups, words, keys, false)
	}
}

// candidates lists the rows of s.hashes that may be in the table. A probe that
// misses ends at a branch that cannot be predicted; the filter turns nearly all
// such rows away without one, and rests while it finds few.
func (t *hashTable) candidates(s *keyScratch) []uint32 {
	if s.filterIdle > 0 {
		s.filterIdle--
		s.fresh = countUp(s.fresh, 0, len(s.hashes))
		return s.fresh
	}
	s.fresh = column.Resize(s.fresh, len(s.hashes))
	rows, passed := s.fresh, 0
	for row, hash := range s.hashes {
		rows[passed] = uint32(row)
		passed += int(flag(filterBits(hash)&^t.filter[hash&uint64(len(t.filter)-1)] == 0))
	}
	if 4*passed > 3*len(rows) {
		s.filterIdle = idleBatches
	}
	return rows[:passed]
}

// allMatch is allEqual for the rows that have a group.
func allMatch(groups []uint32, words, keys *column.Batch) bool {
	var differences int64
	for i, word := range words.Cols {
		stored, values := keys.Cols[i].Ints, word.Ints[:len(groups)]
		for row, group := range groups {
			present := (int64(group)+1)>>32 - 1 // no comparison, whose flag would make each load wait for the last
			differences |= (stored[int64(group)&present] ^ values[row]) & present
		}
	}
	return differences == 0
}

// repair looks every row up again, comparing whole keys. It runs when two keys
// that probe the same slots share a tag, which is rare.
func (t *hashTable) repair(s *keyScratch, groups []uint32, words, keys *column.Batch, insert bool) {
	equal := func(group uint32, row int) bool {
		for i, word := range words.Cols {
			if keys.Cols[i].Ints[group] != word.Ints[row] {
				return false
			}
		}
		return true
	}
	mask := uint32(len(t.slots) - 1)
	for row, hash := range s.hashes {
		at := uint32(hash) & mask
		for t.slots[at] != 0 && ((t.slots[at]^hash)&tagMask != 0 || !equal(uint32(t.slots[at])-1, row)) {
			at = (at + 1) & mask
		}
		if t.slots[at] == 0 && insert {
			s.fresh = append(s.fresh[:0], uint32(row))
			s.keep(keys, words)
			t.slots[at] = hash&tagMask | uint64(keys.Len)
		}
		groups[row] = uint32(t.slots[at]) - 1
	}
}
