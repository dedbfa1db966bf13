package parts

import (
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// hintShift gives the dictionary a hint for every 256 codes: a sixty-fourth of a
// byte an entry, for finding a page without a search.
const hintShift = 8

// A dictionary is a column.Dictionary over the pages of one or more chunks. If
// it is not sorted it only finds and caches the pages of a plain chunk, by row.
type dictionary struct {
	file   *file
	column place
	cache  *clock
	sorted bool
	size   int
	slots  []slot
	hints  []uint32 // the slot of every code that is a multiple of 1<<hintShift
}

// A slot is a page's place in the cache.
type slot struct {
	page       atomic.Pointer[page] // nil unless cached
	first, end uint32               // the codes on the page
	resident
	loading sync.Mutex
	info    *pageInfo
}

func (s *slot) evict() { s.page.Store(nil) }

// newDictionary joins the pages of indexes. It returns nil if they hold no entries, or too many.
func newDictionary(f *file, column place, cache *clock, indexes []*index) *dictionary {
	var infos []*pageInfo
	size := int64(0)
	for _, ix := range indexes {
		for i := range ix.pages {
			infos, size = append(infos, &ix.pages[i]), size+int64(ix.pages[i].entries)
		}
	}
	if size == 0 || size > maxEntries {
		return nil
	}
	d := &dictionary{file: f, column: column, cache: cache, sorted: indexes[0].sorted, slots: make([]slot, len(infos))}
	for i, info := range infos {
		s := &d.slots[i]
		s.info, s.first, s.end = info, uint32(d.size), uint32(d.size+info.entries)
		for d.size += info.entries; len(d.hints)<<hintShift < d.size; {
			d.hints = append(d.hints, uint32(i))
		}
	}
	return d
}

// maxEntries keeps every code, and the size of a dictionary, within an int32.
const maxEntries = math.MaxInt32

func (d *dictionary) Len() int     { return d.size }
func (d *dictionary) Sorted() bool { return d.sorted }

// Bytes returns about what all the pages take in the cache.
func (d *dictionary) Bytes() (bytes int) {
	for i := range d.slots {
		bytes += d.slots[i].info.textSize
	}
	return bytes + 4*d.size
}

func (d *dictionary) slotOf(code uint32) *slot {
	for i := d.hints[code>>hintShift]; ; i++ {
		if s := &d.slots[i]; code < s.end {
			return s
		}
	}
}

func (d *dictionary) Entry(code uint32) string {
	s := d.slotOf(code)
	return d.load(s).entry(code - s.first)
}

func (d *dictionary) Gather(dst []string, codes []uint32) {
	codes = codes[:len(dst)]
	for i := 0; i < len(codes); {
		if i+scatterStep <= len(codes) && d.gatherScattered((*[scatterStep]string)(dst[i:]), (*[scatterStep]uint32)(codes[i:])) {
			i += scatterStep
			continue
		}
		s := d.slotOf(codes[i])
		p := s.page.Load()
		if p == nil {
			d.gatherByPage(dst[i:], codes[i:])
			return
		}
		s.touch()
		text, first, starts, ends := p.text, s.first, p.bounds, p.bounds[1:]
		for ; i < len(codes); i++ {
			at := codes[i] - first
			if uint(at) >= uint(len(ends)) {
				break
			}
			dst[i] = text[starts[at]:ends[at]]
		}
	}
}

// scatterStep is about how many cache misses can be under way at once.
const scatterStep = 32

// gatherScattered finds all the pages before it reads any, so that those misses overlap.
// It does nothing, and reports so, if the codes lie close together or a page is not cached.
func (d *dictionary) gatherScattered(dst *[scatterStep]string, codes *[scatterStep]uint32) bool {
	if len(d.slots) <= scatterStep || max(codes[0], codes[scatterStep-1])-min(codes[0], codes[scatterStep-1]) < pageEntries {
		return false
	}
	var texts [scatterStep]*string
	var places [scatterStep]*[2]uint32
	for i, code := range codes {
		s := d.slotOf(code)
		p := s.page.Load()
		if p == nil {
			return false
		}
		s.touch()
		texts[i], places[i] = &p.text, (*[2]uint32)(p.bounds[code-s.first:])
	}
	var bounds [scatterStep][2]uint32
	for i, place := range places {
		bounds[i] = *place
	}
	for i, text := range texts {
		dst[i] = (*text)[bounds[i][0]:bounds[i][1]]
	}
	return true
}

// gatherByPage visits the codes in ascending order, so that it loads each page once even if the cache
// cannot hold them all. It copies entries that lie far apart, or a few would keep all those pages in memory.
func (d *dictionary) gatherByPage(dst []string, codes []uint32) {
	const sparseSpan = 4
	least, most := kernel.MinMax32(codes)
	copies := int(most-least) > max(pageEntries, sparseSpan*len(codes))
	var (
		s    *slot
		p    *page
		last uint32
		text string
	)
	entry := func(code uint32) string {
		switch {
		case s == nil || code >= s.end:
			s = d.slotOf(code)
			p = d.load(s)
		case code == last:
			return text
		}
		if last, text = code, p.entry(code-s.first); copies {
			text = strings.Clone(text)
		}
		return text
	}
	if slices.IsSorted(codes) {
		for i, code := range codes {
			dst[i] = entry(code)
		}
		return
	}
	visits := make([]uint64, len(codes))
	for i, code := range codes {
		visits[i] = uint64(code)<<32 | uint64(i)
	}
	slices.Sort(visits)
	for _, visit := range visits {
		dst[uint32(visit)] = entry(uint32(visit >> 32))
	}
}

func (d *dictionary) Search(s string) (code int, found bool) {
	after := sort.Search(len(d.slots), func(i int) bool {
		key := d.slots[i].info.key
		if len(key) == keyBytes && strings.HasPrefix(s, key) { // the key is too short to tell
			key = d.load(&d.slots[i]).entry(0)
		}
		return key > s
	})
	if after == 0 {
		return 0, false
	}
	at, found := d.load(&d.slots[after-1]).search(s)
	return int(d.slots[after-1].first) + at, found
}

// load returns a slot's page, from the cache or the file.
func (d *dictionary) load(s *slot) *page {
	s.touch()
	if p := s.page.Load(); p != nil {
		return p
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	p := s.page.Load()
	if p != nil {
		return p
	}
	err := d.file.parse(d.column, s.info.offset, s.info.size, s.info.maxPayload(), func(dec *decoder) (err error) {
		if d.sorted {
			p, err = dec.page(s.info)
		} else {
			p, err = dec.plainPage(s.info)
		}
		return err
	})
	if err != nil {
		sqlerr.Raise(err)
	}
	const overhead = 160 // the page and its place in the cache
	if cost := int64(len(p.text) + 4*len(p.bounds) + overhead); d.sorted || d.cache.welcomes(cost) {
		s.page.Store(p)
		d.cache.admit(&s.resident, cost, s.evict)
	}
	return p
}

// release gives the dictionary's share of the cache back.
func (d *dictionary) release() {
	for i := range d.slots {
		d.cache.remove(&d.slots[i].resident)
		d.slots[i].evict()
	}
}
