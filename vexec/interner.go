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
	"github.com/pgch/pgch/vexec/agg"
)

// interner gives each distinct string a small dense id, the same for all
// workers, so that grouping and joining deal in integers only.
//
// It adopts the first dictionary without repeats that it meets: those codes are the ids,
// and a key that lies in a single dictionary is never hashed at all.
type interner struct {
	// mu is held for writing to adopt a dictionary or to mark it as indexed.
	mu      sync.RWMutex
	adopted column.Dictionary
	indexed bool // adopted's entries are in the shards
	// Workers index it together. These count the entries that they have begun and finished.
	begun, finished atomic.Int64
	searches        atomic.Int64
	next            atomic.Int64
	shards          []internShard
	// bytes is about the memory that it takes. Past room, unless that is 0, it takes no string that no row has.
	bytes, room atomic.Int64
	// steady means that each run has about as many strings as the last, so reset keeps the slots.
	steady bool
}

// internedBytes is what a string takes besides its text: a header, slots, and a place in the dictionary.
const internedBytes = 64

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

// internScratch belongs to one worker.
type internScratch struct {
	hashes    []uint64
	shardOf   []uint32
	positions []uint32
	walked    []string
	byShard   buckets
	places    []place
	touched   byte // keeps the reads that warm the cache from being optimized away
}

func (in *interner) reset(workers int) {
	in.adopted, in.indexed = nil, false
	in.begun.Store(0)
	in.finished.Store(0)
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
		in.shards[i].reset(in.steady)
	}
}

// adopts reports whether the codes of dict are ids, and makes them so if it may.
func (in *interner) adopts(dict column.Dictionary, insert bool) bool {
	if insert && in.next.Load() == 0 && agg.HasNoRepeats(dict) {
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

// maxTwinEntries is the largest dictionary that is worth comparing with the adopted one.
const maxTwinEntries = 4096

// isTwin reports whether dict has just the entries of the adopted dictionary, as
// those of a column with few values mostly have. Its codes are then ids too.
func (in *interner) isTwin(s *internScratch, dict column.Dictionary) bool {
	in.mu.RLock()
	defer in.mu.RUnlock()
	n := dict.Len()
	if in.adopted == nil || in.adopted.Len() != n || n > maxTwinEntries || !dict.Sorted() {
		return false
	}
	s.positions, s.walked = countUp(s.positions, 0, n), column.Resize(s.walked, 2*n)
	in.adopted.Gather(s.walked[:n], s.positions)
	dict.Gather(s.walked[n:], s.positions)
	return slices.Equal(s.walked[:n], s.walked[n:])
}

// intern sets ids[i] to the id of texts[i]. Without insert a new string gets absentID.
func (in *interner) intern(s *internScratch, ids []uint32, texts []string, insert bool) error {
	if in.next.Load()+int64(len(texts)) >= absentID {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a key has more than %d distinct strings", uint32(absentID))
	}
	kernel.Affine(ids, ids, 0, absentID)
	if in.tryIntern(s, ids, texts, insert) {
		return nil
	}
	in.indexAdopted(s)
	in.mu.Lock() // waits for the other workers' shares
	in.indexed = in.finished.Load() == int64(in.adopted.Len())
	in.mu.Unlock()
	if !in.tryIntern(s, ids, texts, insert) {
		return sqlerr.New(sqlerr.DataCorrupted, "a page of a key's dictionary could not be read")
	}
	return nil
}

// tryIntern reports false if the adopted dictionary is to be indexed first.
func (in *interner) tryIntern(s *internScratch, ids []uint32, texts []string, insert bool) bool {
	in.mu.RLock()
	defer in.mu.RUnlock()
	if in.adopted != nil && !in.indexed && !in.findAdopted(s, ids, texts) {
		return false
	}
	var next *atomic.Int64
	if insert {
		next = &in.next
	}
	bytes := 0
	in.inShards(s, texts, ids, func(shard *internShard, rows []uint32) { bytes += shard.lookUp(s, ids, texts, rows, next) })
	in.bytes.Add(int64(bytes))
	return true
}

// findAdopted sets the ids of the texts that the adopted dictionary has, or
// reports that hashing that dictionary has become the cheaper way.
func (in *interner) findAdopted(s *internScratch, ids []uint32, texts []string) bool {
	if !in.adopted.Sorted() {
		return false
	}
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

// indexAdopted hashes as much of the adopted dictionary as no other worker has begun.
func (in *interner) indexAdopted(s *internScratch) {
	const step = 2048
	in.mu.RLock()
	defer in.mu.RUnlock()
	var codes []uint32
	var texts []string
	for {
		first := int(in.begun.Add(step) - step)
		if first >= in.adopted.Len() {
			return
		}
		codes = countUp(codes, first, min(step, in.adopted.Len()-first))
		texts = column.Resize(texts, len(codes))
		in.adopted.Gather(texts, codes)
		in.bytes.Add(int64(len(texts) * (internedBytes + len(texts[0]))))
		in.inShards(s, texts, nil, func(shard *internShard, rows []uint32) { shard.addKnown(s, codes, texts, rows) })
		in.finished.Add(int64(len(codes)))
	}
}

// inShards hashes the texts that have no id, which without ids is all, and visits each shard that some belong to.
func (in *interner) inShards(s *internScratch, texts []string, ids []uint32, visit func(shard *internShard, rows []uint32)) {
	s.hashes, s.shardOf = column.Resize(s.hashes, len(texts)), column.Resize(s.shardOf, len(texts))
	shards := uint32(len(in.shards))
	for i, text := range texts {
		if s.shardOf[i] = shards; ids == nil || ids[i] == absentID {
			s.hashes[i] = xxh3.HashString(text)
			s.shardOf[i] = uint32(s.hashes[i]>>32) & (shards - 1)
		}
	}
	s.byShard.fill(s.shardOf, len(in.shards)+1)
	// Workers start at different shards so as not to queue behind one another.
	for turn := range shards {
		i := (turn + s.shardOf[0]) & (shards - 1)
		// What a few hundred rows pull into the cache is still there when their turn comes.
		for rows := range slices.Chunk(s.byShard.of(int(i)), probeStep) {
			visit(&in.shards[i], rows)
		}
	}
}

// dictionary returns the strings by id. Nothing may be interned meanwhile.
func (in *interner) dictionary() column.Dictionary {
	count, first := int(in.next.Load()), 0
	if in.adopted != nil {
		if first = in.adopted.Len(); first == count {
			return in.adopted
		}
	}
	d := &internedDictionary{adopted: in.adopted, first: uint32(first), places: make([]uint64, count-first)}
	for i := range in.shards {
		if len(in.shards[i].places) > 0 {
			d.include(&in.shards[i])
		}
	}
	return d
}
