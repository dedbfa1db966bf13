package vexec

import (
	"sync/atomic"

	"github.com/pgch/pgch/column"
)

// entryBits tells which entries of a large dictionary a keyBits passes. Workers fill it together,
// so that none hashes an entry again, and it is small enough to be read at random.
type entryBits struct {
	// rows counts those that have been tested without it. begun and finished count its entries.
	rows, begun, finished atomic.Int64
	words                 []uint32
}

const (
	// entriesPerScatteredRow can be hashed in order in the time that one met at random takes.
	entriesPerScatteredRow = 16
	// entryStep is how many entries a worker takes at a time: a whole number of words.
	entryStep = 2048
)

// entryBitsOf returns nil until enough rows of v's dictionary have come to pay for its bits, and those are filled.
func (k *keyBits) entryBitsOf(s *bitsScratch, v *column.Vector) []uint32 {
	entries := int64(v.Dict.Len())
	found, ok := k.byDictionary.Load(v.Dict)
	if !ok {
		found, _ = k.byDictionary.LoadOrStore(v.Dict, &entryBits{words: make([]uint32, entries/32+1)})
	}
	e := found.(*entryBits)
	if e.rows.Add(int64(v.Len))*entriesPerScatteredRow < entries {
		return nil
	}
	for e.begun.Load() < entries {
		first := e.begun.Add(entryStep) - entryStep
		n := int(max(0, min(entryStep, entries-first)))
		s.flags = countUp(s.flags, int(first), n)
		texts := s.flat.MakeStrings(v.Type, n)
		v.Dict.Gather(texts, s.flags)
		k.hashStrings(s.flags, texts)
		testBits(s.flags, k.words, k.size)
		for i, passed := range s.flags {
			e.words[(int(first)+i)/32] |= passed << (i % 32)
		}
		e.finished.Add(int64(n))
	}
	if e.finished.Load() < entries {
		return nil
	}
	return e.words
}
