package order

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// An arena holds strings in words of 8 bytes, which is how it is addressed. Each
// has a word with its number and size, and then its bytes padded with zeros to
// at least one word. Copied here, strings that were strewn over a large input
// are close together for probing and sorting.
type arena []byte

func (a arena) word(at uint32) uint64   { return binary.LittleEndian.Uint64(a[8*int(at):]) }
func (a arena) number(at uint32) uint32 { return uint32(a.word(at) >> 32) }
func (a arena) text(m member) []byte    { return a[8*int(m.at)+8:][:m.size] }

func (a arena) add(number uint32, s string) (_ arena, at uint32) {
	start, end := len(a), len(a)+8+max(len(s)+7, 8)&^7
	if int64(end)/8 >= math.MaxUint32 || int64(len(s)) > math.MaxUint32 {
		sqlerr.Raise(sqlerr.New(sqlerr.ProgramLimitExceeded, "cannot sort more than 32 GiB of distinct strings at once"))
	}
	if end > cap(a) {
		a = slices.Grow(a, end)
	}
	a = a[:end]
	binary.LittleEndian.PutUint64(a[start:], uint64(number)<<32|uint64(len(s)))
	binary.LittleEndian.PutUint64(a[end-8:], 0)
	copy(a[start+8:], s)
	return a, uint32(start / 8)
}

// A member is a string in an arena. key is its hash until it is sorted, and then
// the word that it is being sorted by.
type member struct {
	key      uint64
	at, size uint32
}

// A stringSet numbers distinct strings and sorts them. It holds no pointers into its input.
type stringSet struct {
	arena         arena
	members, temp []member
	textSize      int
	// slots is an open hash table of hash<<32 | at+1, indexed by the hash's top bits.
	slots []uint64
	seed  uint64
	ranks []uint32
	// touched is written so that loads made only to warm the cache are not optimized away.
	touched byte
}

func newStringSet() *stringSet { return &stringSet{seed: rand.Uint64()} }

var stringSets = sync.Pool{New: func() any { return newStringSet() }}

const (
	// A batch of hashBatch rows goes through each step together, so that their
	// cache misses overlap.
	hashBatch = 64
	// A table of up to cachedSlots, with its strings, stays in the cache.
	cachedSlots = 1 << 13
)

func (s *stringSet) reset() {
	s.arena, s.members, s.slots, s.textSize = s.arena[:0], s.members[:0], s.slots[:0], 0
}

// fill adds values, and sets numbers[i] to the number of values[i]. The set expects so many rows in all.
func (s *stringSet) fill(numbers []uint32, values []string, rows int) {
	var heads [hashBatch]uint64
	var hashes, homes [hashBatch]uint32
	for start := 0; start < len(values); start += hashBatch {
		batch := values[start:min(start+hashBatch, len(values))]
		if need := 2 * (len(s.members) + len(batch)); need > len(s.slots) {
			s.grow(max(need, min(2*need, 2*rows)))
		}
		column.Touch(batch)
		shift := uint(33-bits.Len(uint(len(s.slots)))) % 32
		for i, value := range batch {
			if heads[i] = firstWord(value); len(value) <= 8 {
				hi, lo := bits.Mul64(heads[i]^s.seed, 0x9e3779b97f4a7c15+uint64(2*len(value)))
				hashes[i] = uint32((hi ^ lo) >> 32)
			} else {
				hashes[i] = uint32(xxh3.HashStringSeed(value, s.seed))
			}
			homes[i] = hashes[i] >> shift
		}
		if len(s.slots) > cachedSlots {
			s.touchMembers(homes[:len(batch)])
		}
		s.probe(numbers[start:], batch, &heads, &hashes, &homes)
	}
}

func (s *stringSet) touchMembers(homes []uint32) {
	kernel.Prefetch(s.slots, homes)
	var touched byte
	for _, home := range homes {
		touched += s.arena[8*int(uint32(s.slots[home]))]
	}
	s.touched = touched
}

func (s *stringSet) probe(numbers []uint32, batch []string, heads *[hashBatch]uint64, hashes, homes *[hashBatch]uint32) {
	slots, mask := s.slots, uint32(len(s.slots)-1)
	for i, value := range batch {
		for home := homes[i]; ; home = (home + 1) & mask {
			slot := slots[home]
			if slot == 0 {
				numbers[i], slots[home] = uint32(len(s.members)), s.add(value, hashes[i])
				break
			}
			if uint32(slot>>32) != hashes[i] {
				continue
			}
			stored := s.arena[8*int(uint32(slot)-1):]
			header, head := binary.LittleEndian.Uint64(stored), binary.LittleEndian.Uint64(stored[8:])
			if int(uint32(header)) == len(value) && head == heads[i] && (len(value) <= 8 || string(stored[8:][:len(value)]) == value) {
				numbers[i] = uint32(header >> 32)
				break
			}
		}
	}
}

// add makes a new member and returns its slot.
func (s *stringSet) add(value string, hash uint32) uint64 {
	m := member{key: uint64(hash), size: uint32(len(value))}
	s.arena, m.at = s.arena.add(uint32(len(s.members)), value)
	s.members, s.textSize = append(s.members, m), s.textSize+len(value)
	return m.slot()
}

func (m member) slot() uint64 { return m.key<<32 | uint64(m.at+1) }

// grow rebuilds the table with at least size slots.
func (s *stringSet) grow(size int) {
	width := bits.Len(uint(size - 1))
	s.slots = column.Resize(s.slots, 1<<width)
	clear(s.slots)
	mask := uint64(len(s.slots) - 1)
	for _, m := range s.members {
		home := m.key >> (32 - width)
		for s.slots[home] != 0 {
			home = (home + 1) & mask
		}
		s.slots[home] = m.slot()
	}
}

// firstWord returns the first word that s would have in an arena. Loads that
// overlap cover all lengths with few branches.
func firstWord(s string) uint64 {
	switch n := uint(min(len(s), 8)); {
	case n >= 4:
		return halfWord(s) | halfWord(s[n-4:])<<(8*(n-4)%64)
	case n > 0:
		return uint64(s[0]) | uint64(s[n/2])<<(n/2*8) | uint64(s[n-1])<<(8*(n-1)%64)
	}
	return 0
}

// halfWord compiles to one load.
func halfWord(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}
