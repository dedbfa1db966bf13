package vexec

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// noGroup is the group of a key that is not in an index.
const noGroup = math.MaxUint32

// maxGroups keeps a hash table's slots addressable by 32 bits.
const maxGroups = 1 << 31

// keyIndex numbers distinct keys, given as words, from zero in order of arrival.
// It is a plain array for as long as the keys' bounds allow, and a hash table
// after that. One goroutine may insert, or many may find.
type keyIndex struct {
	// keys holds each group's words, Flat.
	keys *column.Batch
	// arrayLimit is the most slots worth giving to the array; 0 once hashing.
	arrayLimit int
	array      arrayIndex
	table      hashTable
}

// keyScratch is one worker's memory for calls on any keyIndex.
type keyScratch struct {
	groups, fresh, positions, codes, halves []uint32
	hashes                                  []uint64

	flat         column.Batch
	flatOwn      []column.Vector
	picked       column.Batch
	heads, first column.Batch
	runOf        []uint32
	headGroups   []uint32
	// These count down the batches for which a shortcut is not tried.
	runsIdle, filterIdle int
	// fewFresh means that nearly all the last keys to be hashed were there already.
	fewFresh bool
}

// idleBatches is how long a shortcut rests after a batch on which it did not pay.
const idleBatches = 15

func wordTypes(words int) []*column.Type {
	types := make([]*column.Type, words)
	for i := range types {
		types[i] = column.TypeInt64
	}
	return types
}

func (x *keyIndex) reset(words, arrayLimit int) {
	if x.keys == nil {
		x.keys = column.NewBatch(wordTypes(words))
	}
	x.keys.Reset()
	x.arrayLimit = min(arrayLimit, maxArraySlots)
	x.array.reset()
	x.table.slots = x.table.slots[:0]
}

func (x *keyIndex) len() int { return x.keys.Len }

// staysArray reports whether the array can hold these keys too, and gives it up if not.
func (x *keyIndex) staysArray(words *column.Batch) bool {
	if x.arrayLimit > 0 && !x.array.cover(words, x.keys, x.arrayLimit) {
		x.leaveArray()
	}
	return x.arrayLimit > 0
}

func (x *keyIndex) leaveArray() {
	if x.arrayLimit = 0; len(x.array.slots) > column.BlockRows {
		x.array.slots = nil
	}
}

// insert returns the group of each row, adding those that are new. The result
// is valid until s is next used.
func (x *keyIndex) insert(s *keyScratch, words *column.Batch) ([]uint32, error) {
	if x.len()+words.Len > maxGroups {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "more than %d distinct keys", maxGroups)
	}
	rows := words.Len
	s.groups = column.Resize(s.groups, rows)
	if rows >= minRunRows && isOneKey(words) {
		s.first.Borrow(words, 0, 1)
		words = &s.first
	}
	if x.arrayLimit > 0 {
		words = x.array.keepUnits(words)
	}
	if x.staysArray(words) {
		x.array.insert(s, words, x.keys)
	} else {
		s.perRun(words, func(groups []uint32, words *column.Batch) { x.table.insert(s, groups, words, x.keys) })
	}
	if words.Len < rows {
		kernel.Affine(s.groups, s.groups, 0, s.groups[0])
	}
	return s.groups, nil
}

// minRunRows is the fewest rows among which equal keys are looked for.
const minRunRows = 64

// isOneKey reports whether the words' bounds show that all rows are of one group.
func isOneKey(words *column.Batch) bool {
	return !slices.ContainsFunc(words.Cols, func(word *column.Vector) bool {
		return word.Shape == column.Flat || word.Shape == column.Packed && word.MinCode != word.MaxCode
	})
}

// seal readies the index for find, after the last insert.
func (x *keyIndex) seal(s *keyScratch) {
	if x.arrayLimit == 0 && x.len() > 0 {
		x.table.seal(s, x.keys)
	}
}

// find is insert, but for giving noGroup to keys that are not there.
func (x *keyIndex) find(s *keyScratch, words *column.Batch) []uint32 {
	s.groups = column.Resize(s.groups, words.Len)
	switch {
	case x.len() == 0:
		kernel.Affine(s.groups, s.groups, 0, noGroup)
	case x.arrayLimit > 0:
		x.array.find(s.groups, s.flatten(words))
	default:
		s.perRun(words, func(groups []uint32, words *column.Batch) { x.table.find(s, groups, words, x.keys) })
	}
	return s.groups
}

// keep appends the fresh rows of words to keys.
func (s *keyScratch) keep(keys, words *column.Batch) {
	if len(s.fresh) < words.Len {
		s.picked.Gather(words, s.fresh)
		words = &s.picked
	}
	keys.Append(words)
}

func (s *keyScratch) flatten(words *column.Batch) *column.Batch {
	if len(s.flatOwn) != len(words.Cols) {
		s.flatOwn, s.flat.Cols = make([]column.Vector, len(words.Cols)), make([]*column.Vector, len(words.Cols))
	}
	for i, word := range words.Cols {
		s.flat.Cols[i] = word.Flatten(&s.flatOwn[i])
	}
	s.flat.Len = words.Len
	return &s.flat
}

// perRun fills s.groups by calling lookup, with Flat words, for just the first
// row of each run of equal keys. Keys near the front of a table's sort key come
// in long runs.
func (s *keyScratch) perRun(words *column.Batch, lookup func(groups []uint32, words *column.Batch)) {
	heads := s.runHeads(words)
	if heads.Len == words.Len {
		lookup(s.groups, heads)
		return
	}
	s.headGroups = column.Resize(s.headGroups, heads.Len)
	lookup(s.headGroups, heads)
	kernel.PrefixSum(s.runOf, noGroup, 0)
	kernel.Gather(s.groups, s.headGroups, s.runOf)
}

// runHeads returns Flat words without the rows that repeat the one before, or
// with all rows if that would save little. It flags the rows kept in s.runOf.
func (s *keyScratch) runHeads(words *column.Batch) *column.Batch {
	if words.Len < minRunRows {
		return s.flatten(words)
	}
	if s.runsIdle > 0 {
		s.runsIdle--
		return s.flatten(words)
	}
	s.runOf = column.Resize(s.runOf, words.Len)
	starts := s.runOf
	clear(starts)
	starts[0] = 1
	for _, word := range words.Cols {
		switch word.Shape {
		case column.Packed:
			s.flagChanges(word.Codes)
		case column.Flat:
			s.halves = column.Resize(s.halves, len(starts))
			kernel.Narrow(s.halves, word.Ints, 0)
			s.flagChanges(s.halves)
			kernel.NarrowHigh(s.halves, word.Ints, 0)
			s.flagChanges(s.halves)
		}
	}
	kernel.InRange(starts, starts, 1, math.MaxUint32)
	s.positions = column.Resize(s.positions, words.Len)
	heads := kernel.Select(s.positions, starts)
	if 4*len(heads) > 3*words.Len {
		s.runsIdle = idleBatches
		return s.flatten(words)
	}
	s.heads.Gather(words, heads)
	return s.flatten(&s.heads)
}

// flagChanges sets some bit of s.runOf in each row whose code differs from the one before.
func (s *keyScratch) flagChanges(codes []uint32) {
	later := s.runOf[1:]
	s.codes = column.Resize(s.codes, len(later))
	kernel.Deltas(s.codes, codes, 0)
	kernel.Or(later, later, s.codes)
}
