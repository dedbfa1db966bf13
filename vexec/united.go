package vexec

import (
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// unitedDictionary has each entry of some others once, in no order, and copies none.
type unitedDictionary struct {
	sources []column.Dictionary
	// A place counts the entries of the sources end to end. starts has the first of each, and then the end.
	starts []uint32
	// codes has the code of each place, and places a place for each code.
	codes, places []uint32
}

const (
	// unitedEntryBytes is the memory that an entry of a source takes.
	unitedEntryBytes = 8
	// A range has about rangeEntries, and at least stretchEntries for each source, to pay for searching that.
	rangeEntries, stretchEntries = 4096, 256
	samplesPerRange              = 2
)

type rangeWorker struct {
	numberer
	codes, places []uint32
	texts         []string
	stretches     [][]uint32
}

// newUnitedDictionary leaves the codes and places to be filled.
func newUnitedDictionary(sources []column.Dictionary) *unitedDictionary {
	d := &unitedDictionary{sources: sources, starts: make([]uint32, len(sources)+1)}
	for i, source := range sources {
		d.starts[i+1] = d.starts[i] + uint32(source.Len())
	}
	entries := int(d.starts[len(sources)])
	d.codes, d.places = make([]uint32, entries), make([]uint32, entries)
	return d
}

// unite takes sorted dictionaries. To intern their entries would miss the cache twice for each. But equal entries lie in the same
// range of values, which is one stretch of each. So the values are cut into ranges that fit the cache, and all cores number those.
func unite(r *run, sources []column.Dictionary) (*unitedDictionary, error) {
	d := newUnitedDictionary(sources)
	cuts, err := d.cuts(r, max(rangeEntries, stretchEntries*len(sources)))
	if err != nil {
		return nil, err
	}
	var workers perWorker[rangeWorker]
	workers.reserve(r)
	var size atomic.Uint32
	err = r.forEach(r.workers, len(cuts[0])-1, func(worker, i int) error {
		d.numberRange(workers.of(worker), cuts, i, &size)
		return nil
	})
	d.places = d.places[:size.Load()]
	return d, err
}

// cuts returns, for each source, the code at which each range starts, and then its size.
func (d *unitedDictionary) cuts(r *run, entriesEach int) ([][]int, error) {
	step := entriesEach / samplesPerRange
	sample := make([]string, len(d.codes)/step)
	err := r.forEach(r.workers, len(sample), func(_, i int) error {
		sample[i] = d.entryAt(uint32(i * step))
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(sample)
	cuts := make([][]int, len(d.sources))
	return cuts, r.forEach(r.workers, len(cuts), func(_, source int) error {
		codes := []int{0}
		for i := samplesPerRange; i < len(sample); i += samplesPerRange {
			code, _ := d.sources[source].Search(sample[i])
			codes = append(codes, code)
		}
		cuts[source] = append(codes, d.sources[source].Len())
		return nil
	})
}

// numberRange gives codes to the entries of one range, from size on.
func (d *unitedDictionary) numberRange(w *rangeWorker, cuts [][]int, i int, size *atomic.Uint32) {
	entries := 0
	for _, codes := range cuts {
		entries += codes[i+1] - codes[i]
	}
	w.texts, w.places, w.stretches = column.Resize(w.texts, entries), column.Resize(w.places, entries), w.stretches[:0]
	at := 0
	for source, codes := range cuts {
		if lo, n := codes[i], codes[i+1]-codes[i]; n > 0 {
			w.codes = countUp(w.codes, lo, n)
			d.sources[source].Gather(w.texts[at:at+n], w.codes)
			kernel.Affine(w.places[at:at+n], w.codes, 1, d.starts[source])
			w.stretches, at = append(w.stretches, d.codes[w.places[at]:][:n]), at+n
		}
	}
	if len(w.stretches) > 1 {
		w.number(w.texts)
	} else {
		w.numbers, w.firsts = countUp(w.numbers, 0, entries), countUp(w.firsts, 0, entries)
	}
	numbers, firsts := w.numbers, w.firsts
	first := size.Add(uint32(len(firsts))) - uint32(len(firsts))
	kernel.Gather(d.places[first:][:len(firsts)], w.places, firsts)
	for _, codes := range w.stretches {
		kernel.Affine(codes, numbers, 1, first)
		numbers = numbers[len(codes):]
	}
}

func (d *unitedDictionary) sourceOf(place uint32) int {
	source := uint32(0)
	for n := uint32(len(d.sources)); n > 1; n -= n / 2 {
		// No source is empty. The sign of a difference spares the search a branch.
		source += n / 2 &^ uint32(int32(place-d.starts[source+n/2])>>31)
	}
	return int(source)
}

func (d *unitedDictionary) entryAt(place uint32) string {
	source := d.sourceOf(place)
	return d.sources[source].Entry(place - d.starts[source])
}

// codesOf returns the code for each of a source's.
func (d *unitedDictionary) codesOf(source int) []uint32 {
	return d.codes[d.starts[source]:d.starts[source+1]]
}

func (d *unitedDictionary) Len() int                  { return len(d.places) }
func (d *unitedDictionary) Sorted() bool              { return false }
func (d *unitedDictionary) HasNoRepeats()             {}
func (d *unitedDictionary) Entry(code uint32) string  { return d.entryAt(d.places[code]) }
func (d *unitedDictionary) Search(string) (int, bool) { panic("search of an unsorted dictionary") }

// Gather asks each source once, since a stored one may have pages to load.
func (d *unitedDictionary) Gather(dst []string, codes []uint32) {
	places, sources, texts := make([]uint32, len(dst)), make([]uint32, len(dst)), make([]string, len(dst))
	kernel.Gather(places, d.places, codes)
	for i, place := range places {
		sources[i] = uint32(d.sourceOf(place))
	}
	var bySource buckets
	bySource.fill(sources, len(d.sources))
	for i, source := range d.sources {
		rows := bySource.of(i)
		if len(rows) == 0 {
			continue
		}
		own := sources[:len(rows)]
		kernel.Gather(own, places, rows)
		kernel.Affine(own, own, 1, -d.starts[i])
		source.Gather(texts[:len(rows)], own)
		for j, row := range rows {
			dst[row] = texts[j]
		}
	}
}
