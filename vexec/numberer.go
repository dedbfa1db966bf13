package vexec

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// numberer finds the repeats among as many strings as fit in the cache. Unlike an interner
// it copies none, takes no lock, and remembers nothing from one call to the next.
type numberer struct {
	// numbers has one for each string, from zero in order of arrival. firsts has the first string with each.
	numbers, firsts []uint32

	hashes, slots  []uint64
	flags, repeats []uint32
}

func (n *numberer) number(texts []string) {
	// The table trusts 32 bits of a hash. If two strings share those, another seed parts them.
	for !n.try(texts, rand.Uint64()) {
	}
}

func (n *numberer) try(texts []string, seed uint64) bool {
	n.hashes = column.Resize(n.hashes, len(texts))
	for i, text := range texts {
		n.hashes[i] = xxh3.HashStringSeed(text, seed)
	}
	n.numberHashes()
	for _, i := range n.repeats {
		if texts[i] != texts[n.firsts[n.numbers[i]]] {
			return false
		}
	}
	return true
}

// numberHashes also lists in repeats all that are not firsts.
func (n *numberer) numberHashes() {
	count := len(n.hashes)
	n.slots, n.numbers, n.flags = column.Resize(n.slots, slotsFor(max(count, 1))), column.Resize(n.numbers, count), column.Resize(n.flags, count)
	clear(n.slots)
	claimSlots(n.slots, n.hashes, n.numbers, 0)
	kernel.InRange(n.flags, n.numbers, freshBit, noGroup)
	kernel.AddAffine(n.numbers, n.flags, freshBit, 0)
	n.firsts = kernel.Select(column.Resize(n.firsts, count), n.flags)
	kernel.InRange(n.flags, n.flags, 0, 0)
	n.repeats = kernel.Select(column.Resize(n.repeats, count), n.flags)
}
