package vexec

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// internShard is a hash table over records: a string's id and length, and then its bytes.
// So a lookup misses the cache twice at most, and the collector has no pointers to follow.
type internShard struct {
	mu    sync.Mutex
	slots []uint64 // the hash's low half, then the record's place
	// chunks hold the records. Strings point into them, so their bytes are never written twice.
	chunks [][]byte
	places []place // of all records, in order of arrival
	// spans give the ids of those places, a run at a time.
	spans []idSpan
	_     [64]byte // keeps neighbours' locks off this cache line
}

// place is the number of a chunk, from 1, above a record's offset in it. Zero is no place.
type place uint32

type idSpan struct{ first, count uint32 }

const (
	recordHeader, recordAlign    = 8, 8
	offsetBits                   = 15
	minChunkBytes, maxChunkBytes = 256, recordAlign << offsetBits
	maxChunks                    = 1<<(32-offsetBits) - 1
	// warmRecords is where a shard outgrows its share of the cache.
	warmRecords = 1024
)

// record returns the bytes from a record to the end of its chunk.
func (p place) record(chunks [][]byte) []byte {
	return chunks[p>>offsetBits-1][p%(1<<offsetBits)*recordAlign:]
}

func recordText(record []byte) string {
	text := record[recordHeader:][:binary.LittleEndian.Uint32(record[4:])]
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// reset empties the shard. It goes on filling its last chunk.
func (shard *internShard) reset(keepSlots bool) {
	if last := len(shard.chunks) - 1; last > 0 {
		shard.chunks = [][]byte{shard.chunks[last]}
	}
	if shard.places, shard.spans = shard.places[:0], shard.spans[:0]; keepSlots {
		clear(shard.slots)
	} else {
		shard.slots = shard.slots[:0]
	}
}

// lookUp sets the ids of up to probeStep rows of texts, whose hashes are in s. If next is not nil, it adds
// those that are new, with ids from next, and returns their bytes.
func (shard *internShard) lookUp(s *internScratch, ids []uint32, texts []string, rows []uint32, next *atomic.Int64) (bytes int) {
	shard.mu.Lock()
	defer shard.mu.Unlock()
	known := len(shard.places)
	if next != nil {
		shard.reserve(known + len(rows))
	} else if known == 0 {
		return 0
	}
	places := shard.guess(s, texts, rows)
	for i, row := range rows {
		if text := texts[row]; places[i] == 0 || recordText(places[i].record(shard.chunks)) != text {
			hash := uint32(s.hashes[row])
			slot := shard.find(hash, text)
			if *slot == 0 && next != nil {
				shard.add(slot, hash, text)
				bytes += internedBytes + len(text)
			}
			places[i] = place(*slot)
		}
	}
	// Ids are drawn together, since all workers contend for the counter.
	if added := len(shard.places) - known; added > 0 {
		first := uint32(next.Add(int64(added))) - uint32(added)
		shard.spans = append(shard.spans, idSpan{first, uint32(added)})
		for i, p := range shard.places[known:] {
			binary.LittleEndian.PutUint32(p.record(shard.chunks), first+uint32(i))
		}
	}
	for i, p := range places {
		if p != 0 {
			ids[rows[i]] = binary.LittleEndian.Uint32(p.record(shard.chunks))
		}
	}
	return bytes
}

// addKnown adds some rows of texts, which are not in the shard and have their ids already.
func (shard *internShard) addKnown(s *internScratch, ids []uint32, texts []string, rows []uint32) {
	shard.mu.Lock()
	defer shard.mu.Unlock()
	shard.reserve(len(shard.places) + len(rows))
	shard.prefetch(s, rows)
	for _, row := range rows {
		hash := uint32(s.hashes[row])
		binary.LittleEndian.PutUint32(shard.add(shard.find(hash, texts[row]), hash, texts[row]), ids[row])
	}
	shard.spans = append(shard.spans, idSpan{absentID, uint32(len(rows))})
}

func (shard *internShard) prefetch(s *internScratch, rows []uint32) {
	if len(shard.places) >= warmRecords {
		s.positions = column.Resize(s.positions, len(rows))
		for i, row := range rows {
			s.positions[i] = uint32(s.hashes[row]) & uint32(len(shard.slots)-1)
		}
		kernel.Prefetch(shard.slots, s.positions)
	}
}

// guess returns the record that each row is likely to equal, if any, and pulls those into the cache.
// A lookup alone would wait for its misses in turn; in passes without a branch, those of all rows overlap.
func (shard *internShard) guess(s *internScratch, texts []string, rows []uint32) []place {
	shard.prefetch(s, rows)
	s.places, s.positions = column.Resize(s.places, len(rows)), column.Resize(s.positions, len(rows))
	slots, mask, places, guessed, n := shard.slots, uint32(len(shard.slots)-1), s.places, s.positions, uint32(0)
	for i, row := range rows {
		hash := uint32(s.hashes[row])
		first, second := slots[hash&mask], slots[(hash+1)&mask]
		p := max(uint32(first)&-flag(uint32(first>>32) == hash), uint32(second)&-flag(uint32(second>>32) == hash))
		places[i], guessed[n] = place(p), uint32(i)
		n += flag(p != 0)
	}
	if len(shard.places) >= warmRecords {
		var ends [probeStep][2]*byte
		for j, i := range guessed[:n] {
			record := places[i].record(shard.chunks)
			ends[j] = [2]*byte{&record[0], &record[min(len(record), recordHeader+len(texts[rows[i]]))-1]}
		}
		var touched byte
		for _, end := range ends[:n] { // the shorter the loop, the more misses are under way
			touched += *end[0] + *end[1]
		}
		s.touched = touched
	}
	return places
}

func (shard *internShard) reserve(records int) {
	size := slotsFor(records)
	if size <= len(shard.slots) {
		return
	}
	if len(shard.places) == 0 {
		shard.slots = column.Resize(shard.slots, size)
		clear(shard.slots)
		return
	}
	// Whether a slot is in use is a coin toss, so those that are get packed first, without a branch.
	old, used := shard.slots, uint32(0)
	for _, slot := range old {
		old[used] = slot
		used += flag(slot != 0)
	}
	grown, mask := make([]uint64, size), uint32(size-1)
	for _, slot := range old[:used] {
		at := uint32(slot>>32) & mask
		for grown[at] != 0 {
			at = (at + 1) & mask
		}
		grown[at] = slot
	}
	shard.slots, shard.places = grown, append(make([]place, 0, size/2), shard.places...)
}

// find returns the slot of a string, or else the free one where it belongs.
func (shard *internShard) find(hash uint32, text string) *uint64 {
	slots, mask := shard.slots, uint32(len(shard.slots)-1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if slot := slots[at]; slot == 0 || uint32(slot>>32) == hash && recordText(place(slot).record(shard.chunks)) == text {
			return &slots[at]
		}
	}
}

// add copies a string, so as not to pin the page that it lies in, and returns its record, which has no id yet.
func (shard *internShard) add(slot *uint64, hash uint32, text string) []byte {
	size, last := (recordHeader+len(text)+recordAlign-1)&^(recordAlign-1), len(shard.chunks)-1
	if last < 0 || cap(shard.chunks[last])-len(shard.chunks[last]) < size {
		shard.addChunk(size)
		last++
	}
	chunk := &shard.chunks[last]
	offset := len(*chunk)
	*chunk = (*chunk)[:offset+size]
	record, p := (*chunk)[offset:], place((last+1)<<offsetBits|offset/recordAlign)
	binary.LittleEndian.PutUint32(record[4:], uint32(len(text)))
	copy(record[recordHeader:], text)
	*slot, shard.places = uint64(hash)<<32|uint64(p), append(shard.places, p)
	return record
}

func (shard *internShard) addChunk(needed int) {
	size := minChunkBytes
	if n := len(shard.chunks); n == maxChunks {
		sqlerr.Raise(sqlerr.New(sqlerr.ProgramLimitExceeded, "the distinct strings of a key are too large"))
	} else if n > 0 {
		size = min(2*cap(shard.chunks[n-1]), maxChunkBytes)
	}
	shard.chunks = append(shard.chunks, make([]byte, 0, max(size, needed)))
}

// internedDictionary is an adopted dictionary, which may be nil, and then an interner's records.
type internedDictionary struct {
	adopted column.Dictionary
	first   uint32
	chunks  [][]byte
	// places has, for each id from first on, where its shard's chunks start and then its place.
	places []uint64
}

// include adds a shard's records, but for those of the adopted dictionary.
func (d *internedDictionary) include(shard *internShard) {
	chunks, places := uint64(len(d.chunks))<<32, shard.places
	d.chunks = append(d.chunks, shard.chunks...)
	for _, span := range shard.spans {
		if span.first != absentID {
			for i, p := range places[:span.count] {
				d.places[span.first-d.first+uint32(i)] = chunks | uint64(p)
			}
		}
		places = places[span.count:]
	}
}

func (d *internedDictionary) Len() int     { return int(d.first) + len(d.places) }
func (d *internedDictionary) Sorted() bool { return false }

func (d *internedDictionary) Search(string) (int, bool) { panic("search of an unsorted dictionary") }

func (d *internedDictionary) Entry(code uint32) string {
	if code < d.first {
		return d.adopted.Entry(code)
	}
	p := d.places[code-d.first]
	return recordText(place(p).record(d.chunks[p>>32:]))
}

func (d *internedDictionary) Gather(dst []string, codes []uint32) {
	for i := 0; i < len(dst); {
		start := i
		for i < len(dst) && codes[i] < d.first {
			i++
		}
		if i > start {
			d.adopted.Gather(dst[start:i], codes[start:i])
		}
		for ; i < len(dst) && codes[i] >= d.first; i++ {
			dst[i] = d.Entry(codes[i])
		}
	}
}
