package vexec

import (
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// interner gives each distinct string a small dense id, the same for all
// workers, so that grouping and joining deal in integers only.
//
// It adopts the first sorted dictionary that it meets: those codes are the ids,
// and a key that lies in a single dictionary is never hashed at all.
type interner struct {
	// mu is held for writing to adopt a dictionary or to index it.
	mu       sync.RWMutex
	adopted  column.Dictionary
	indexed  bool // adopted's entries are in the shards
	searches atomic.Int64
	next     atomic.Int64
	shards   []internShard
	// bytes is about the memory that it takes. Past room, unless that is 0, it takes no string that no row has.
	bytes, room atomic.Int64
	// steady means that each run has about as many strings as the last, so reset keeps the slots.
	steady bool
}

// internedBytes is what a string takes besides its text: an entry, slots, and a place in the dictionary.
const internedBytes = 80

// hasRoom reports whether so many more strings may be interned for the sake of speed alone.
func (in *interner) hasRoom(texts int) bool {
	room := in.room.Load()
	return room == 0 || in.bytes.Load()+int64(texts)*internedBytes <= room
}

// internShards lets workers intern at once with little waiting.
const internShards = 16

// absentID is the id of a string that is looked up and not there.
const absentID = math.MaxUint32 - 2

// searchCost is about how many entries can be indexed in the time of one
// search of a stored dictionary, with a margin for indexing it in the end anyway.
const searchCost = 64

type internShard struct {
	mu      sync.Mutex
	slots   []uint64 // the hash's low half, then the entry's position plus one
	entries []internEntry
	arena   strings.Builder
	_       [64]byte // keeps neighbours' locks off this cache line
}

type internEntry struct {
	text string
	id   uint32
}

// internScratch belongs to one worker.
type internScratch struct {
	hashes    []uint64
	shardOf   []uint32
	positions []uint32
	walked    []string
	byShard   buckets
	likely    []internEntry
	touched   byte // keeps the reads in warm from being optimized away
}

func (in *interner) reset(workers int) {
	in.adopted, in.indexed = nil, false
	in.searches.Store(0)
	in.next.Store(0)
	in.bytes.Store(0)
	shards := 1
	if workers > 1 {
		shards = internShards
	}
	if len(in.shards) != shards {
		in.shards = make([]internShard, shards)
	}
	for i := range in.shards {
		shard := &in.shards[i]
		clear(shard.entries)
		if shard.entries = shard.entries[:0]; in.steady {
			clear(shard.slots)
		} else {
			shard.slots = shard.slots[:0]
		}
	}
}

// adopts reports whether the codes of dict are ids, and makes them so if it may.
func (in *interner) adopts(dict column.Dictionary, insert bool) bool {
	if insert && in.next.Load() == 0 && dict.Sorted() {
		in.mu.Lock()
		if in.next.Load() == 0 {
			in.adopted = dict
			in.next.Store(int64(dict.Len()))
		}
		in.mu.Unlock()
	}
	in.mu.RLock()
	defer in.mu.RUnlock()
	return in.adopted == dict
}

// intern sets ids[i] to the id of texts[i]. Without insert a new string gets absentID.
func (in *interner) intern(s *internScratch, ids []uint32, texts []string, insert bool) error {
	if in.next.Load()+int64(len(texts)) >= absentID {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a key has more than %d distinct strings", uint32(absentID))
	}
	kernel.Affine(ids, ids, 0, absentID)
	in.mu.RLock()
	if in.adopted != nil && !in.indexed && !in.findAdopted(s, ids, texts) {
		in.mu.RUnlock()
		in.indexAdopted(s)
		in.mu.RLock()
	}
	defer in.mu.RUnlock()
	bytes := 0
	in.inShards(s, texts, func(shard *internShard, rows []uint32) {
		for _, row := range rows {
			if ids[row] != absentID {
				continue
			}
			slot, id := shard.find(s.hashes[row], texts[row])
			if id == absentID && insert {
				id = uint32(in.next.Add(1) - 1)
				shard.add(slot, s.hashes[row], shard.copyOf(texts[row]), id)
				bytes += internedBytes + len(texts[row])
			}
			ids[row] = id
		}
	})
	in.bytes.Add(int64(bytes))
	return nil
}

// findAdopted sets the ids of the texts that the adopted dictionary has, or
// reports that hashing that dictionary has become the cheaper way.
func (in *interner) findAdopted(s *internScratch, ids []uint32, texts []string) bool {
	// The entries of another sorted dictionary, in order, can be walked beside its own.
	const minWalked, maxEntriesPerText = 16, 8
	if len(texts) >= minWalked && slices.IsSorted(texts) {
		lo, _ := in.adopted.Search(texts[0])
		hi, found := in.adopted.Search(texts[len(texts)-1])
		if hi += int(flag(found)); hi-lo <= maxEntriesPerText*len(texts) {
			s.positions, s.walked = countUp(s.positions, lo, hi-lo), column.Resize(s.walked, hi-lo)
			in.adopted.Gather(s.walked, s.positions)
			for i, at := 0, 0; i < len(texts) && at < len(s.walked); {
				order := strings.Compare(s.walked[at], texts[i])
				if order == 0 {
					ids[i] = uint32(lo + at)
				}
				i, at = i+int(flag(order >= 0)), at+int(flag(order < 0))
			}
			return true
		}
	}
	if in.searches.Add(int64(len(texts)))*searchCost > int64(in.adopted.Len()) && in.hasRoom(2*in.adopted.Len()) {
		return false
	}
	for i, text := range texts {
		if code, found := in.adopted.Search(text); found {
			ids[i] = uint32(code)
		}
	}
	return true
}

// indexAdopted hashes the adopted dictionary, once searching it costs more.
func (in *interner) indexAdopted(s *internScratch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var codes []uint32
	var texts []string
	for first := 0; first < in.adopted.Len() && !in.indexed; first += column.BlockRows {
		codes = countUp(codes, first, min(column.BlockRows, in.adopted.Len()-first))
		texts = column.Resize(texts, len(codes))
		in.adopted.Gather(texts, codes)
		in.bytes.Add(int64(len(texts) * (internedBytes + len(texts[0]))))
		in.inShards(s, texts, func(shard *internShard, rows []uint32) {
			for _, row := range rows {
				slot, _ := shard.find(s.hashes[row], texts[row])
				shard.add(slot, s.hashes[row], texts[row], codes[row])
			}
		})
	}
	in.indexed = true
}

// inShards hashes texts and visits each shard that some belong to, locked and
// with room for them all.
func (in *interner) inShards(s *internScratch, texts []string, visit func(shard *internShard, rows []uint32)) {
	s.hashes, s.shardOf = column.Resize(s.hashes, len(texts)), column.Resize(s.shardOf, len(texts))
	for i, text := range texts {
		s.hashes[i] = xxh3.HashString(text)
		s.shardOf[i] = uint32(s.hashes[i]>>32) & uint32(len(in.shards)-1)
	}
	s.byShard.fill(s.shardOf, len(in.shards))
	// Workers start at different shards so as not to queue behind one another.
	for turn := range in.shards {
		i := (turn + int(s.shardOf[0])) % len(in.shards)
		if rows := s.byShard.of(i); len(rows) > 0 {
			in.shards[i].visit(s, rows, visit)
		}
	}
}

func (shard *internShard) visit(s *internScratch, rows []uint32, visit func(*internShard, []uint32)) {
	shard.mu.Lock()
	defer shard.mu.Unlock()
	shard.reserve(len(shard.entries) + len(rows))
	if len(shard.entries) >= warmEntries {
		shard.warm(s, rows)
	}
	visit(shard, rows)
}

// warmEntries is where a shard, with its strings, outgrows its share of the cache.
const warmEntries = 1024

// warm pulls into the cache the slot, entry and bytes that each row is likely to
// be compared with. Each depends on the one before, so a lookup alone would wait
// for three misses in turn; a pass for each lets the misses of all rows overlap.
func (shard *internShard) warm(s *internScratch, rows []uint32) {
	mask := uint32(len(shard.slots) - 1)
	s.positions = column.Resize(s.positions, len(rows))
	for i, row := range rows {
		s.positions[i] = uint32(s.hashes[row]) & mask
	}
	kernel.Prefetch(shard.slots, s.positions)
	likely := uint32(0)
	for _, row := range rows {
		hash := uint32(s.hashes[row])
		first, second := shard.slots[hash&mask], shard.slots[(hash+1)&mask]
		if uint32(first>>32) != hash {
			first = second
		}
		s.positions[likely] = uint32(first) - 1
		likely += flag(uint32(first>>32) == hash) & flag(first != 0)
	}
	s.likely = column.Resize(s.likely, int(likely))
	kernel.Gather(s.likely, shard.entries, s.positions)
	for _, entry := range s.likely {
		if text := entry.text; len(text) > 0 {
			s.touched += text[0] + text[len(text)-1]
		}
	}
}

func (shard *internShard) reserve(entries int) {
	size := slotsFor(entries)
	if size <= len(shard.slots) {
		return
	}
	if len(shard.entries) == 0 {
		shard.slots = column.Resize(shard.slots, size)
		clear(shard.slots)
		return
	}
	grown, mask := make([]uint64, size), uint32(size-1)
	for _, slot := range shard.slots {
		if slot != 0 {
			at := uint32(slot>>32) & mask
			for grown[at] != 0 {
				at = (at + 1) & mask
			}
			grown[at] = slot
		}
	}
	shard.slots = grown
	shard.entries = append(make([]internEntry, 0, size/2), shard.entries...)
}

// find returns a string's id, or absentID and the slot where it would go.
func (shard *internShard) find(hash uint64, text string) (slot, id uint32) {
	mask := uint32(len(shard.slots) - 1)
	for at := uint32(hash) & mask; ; at = (at + 1) & mask {
		found := shard.slots[at]
		if found == 0 {
			return at, absentID
		}
		if uint32(found>>32) == uint32(hash) {
			if entry := &shard.entries[uint32(found)-1]; entry.text == text {
				return at, entry.id
			}
		}
	}
}

func (shard *internShard) add(slot uint32, hash uint64, text string, id uint32) {
	shard.entries = append(shard.entries, internEntry{text, id})
	shard.slots[slot] = hash<<32 | uint64(len(shard.entries))
}

// copyOf keeps a string without pinning the page or buffer that it lies in.
func (shard *internShard) copyOf(text string) string {
	const minChunk, maxChunk = 256, 256 << 10
	if shard.arena.Cap()-shard.arena.Len() < len(text) {
		size := min(max(2*shard.arena.Cap(), minChunk), maxChunk)
		shard.arena.Reset()
		shard.arena.Grow(max(size, len(text)))
	}
	start := shard.arena.Len()
	shard.arena.WriteString(text)
	return shard.arena.String()[start:]
}

// dictionary returns the strings by id. Nothing may be interned meanwhile.
func (in *interner) dictionary() column.Dictionary {
	count, first := int(in.next.Load()), 0
	if in.adopted != nil && in.adopted.Len() == count {
		return in.adopted
	}
	if in.adopted != nil && !in.indexed {
		first = in.adopted.Len()
	}
	added := &column.StringList{Entries: make([]string, count-first)}
	for i := range in.shards {
		for _, entry := range in.shards[i].entries {
			added.Entries[int(entry.id)-first] = entry.text
		}
	}
	if first == 0 {
		return added
	}
	return &extendedDictionary{Dictionary: in.adopted, first: uint32(first), added: added.Entries}
}

// extendedDictionary is a dictionary with more entries after its own.
type extendedDictionary struct {
	column.Dictionary
	first uint32
	added []string
}

func (d *extendedDictionary) Len() int     { return int(d.first) + len(d.added) }
func (d *extendedDictionary) Sorted() bool { return false }

func (d *extendedDictionary) Entry(code uint32) string {
	if code < d.first {
		return d.Dictionary.Entry(code)
	}
	return d.added[code-d.first]
}

func (d *extendedDictionary) Gather(dst []string, codes []uint32) {
	for i := range dst {
		dst[i] = d.Entry(codes[i])
	}
}
