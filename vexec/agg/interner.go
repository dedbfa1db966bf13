package agg

import (
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// interner numbers distinct strings from zero, and keeps a copy of each where
// the collector need not look.
type interner struct {
	slots   []uint64 // the top half of a hash above its string's number plus one, or zero
	entries []interned
	pages   [][]byte // never written twice, so strings may point into them
	hashes  []uint32
	warmed  uint64 // keeps the loads that warm the cache alive
}

type interned struct{ page, offset, length uint32 }

const (
	maxInterned   = 1 << 31
	maxInternPage = 1 << 20
)

func (in *interner) reset() {
	in.slots, in.entries, in.pages = in.slots[:0], in.entries[:0], nil
}

func (in *interner) text(number uint32) string {
	e := in.entries[number]
	return unsafe.String(unsafe.SliceData(in.pages[e.page][e.offset:]), e.length)
}

// number sets numbers[i] to that of texts[i].
func (in *interner) number(numbers []uint32, texts []string) error {
	if len(in.entries)+len(texts) > maxInterned {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "more than %d distinct values", maxInterned)
	}
	in.reserve(len(in.entries) + len(texts))
	mask := uint32(len(in.slots) - 1)
	for len(texts) > 0 {
		in.hashes = column.Resize(in.hashes, min(len(texts), warmRows))
		for i := range in.hashes {
			in.hashes[i] = uint32(xxh3.HashString(texts[i]) >> 32)
		}
		for _, hash := range in.hashes {
			in.warmed += in.slots[hash&mask]
		}
		for i, hash := range in.hashes {
			numbers[i] = in.find(texts[i], hash)
		}
		numbers, texts = numbers[len(in.hashes):], texts[len(in.hashes):]
	}
	return nil
}

func (in *interner) find(text string, hash uint32) uint32 {
	mask := uint32(len(in.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := in.slots[i]
		if slot == 0 {
			in.keep(text)
			in.slots[i] = uint64(hash)<<32 | uint64(len(in.entries))
			return uint32(len(in.entries) - 1)
		}
		if uint32(slot>>32) == hash && in.text(uint32(slot)-1) == text {
			return uint32(slot) - 1
		}
	}
}

func (in *interner) keep(text string) {
	last := len(in.pages) - 1
	if last < 0 || cap(in.pages[last])-len(in.pages[last]) < len(text) {
		last++
		in.pages = append(in.pages, make([]byte, 0, max(len(text), min(64<<min(last, 20), maxInternPage))))
	}
	in.entries = grow(in.entries, len(in.entries)+1)
	in.entries[len(in.entries)-1] = interned{uint32(last), uint32(len(in.pages[last])), uint32(len(text))}
	in.pages[last] = append(in.pages[last], text...)
}

func (in *interner) reserve(entries int) {
	if entries <= capacity(len(in.slots)) {
		return
	}
	size := max(len(in.slots), 8)
	for capacity(size) < entries {
		size *= 2
	}
	if len(in.slots) == 0 {
		in.slots = grow(in.slots, size)
		return
	}
	old, mask := in.slots, uint32(size-1)
	in.slots = make([]uint64, size)
	for _, slot := range old {
		if slot != 0 {
			i := uint32(slot>>32) & mask
			for in.slots[i] != 0 {
				i = (i + 1) & mask
			}
			in.slots[i] = slot
		}
	}
}
