package vexec

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/expr"
)

// Strings that are stored plain seldom repeat, so an interner would copy nearly all of them, and miss the cache for
// each. An aggregate with such a key holds its input back instead, which takes about as much memory, and numbers
// all the strings at once in partitions that fit the cache. If the rows do not fit, they go on as they are.

// maxHeldRows keeps two hashes that a table cannot tell apart rare.
const maxHeldRows = 1 << 28

// maxCodedLead is how far rows with dictionaries may outnumber plain ones before the key counts as not plain after
// all. The first batch may mislead, since rows in a write buffer have no dictionary however much they repeat.
const maxCodedLead = 16 * column.BlockRows

// heldInput is the rows that an aggregate holds back.
type heldInput struct {
	gatherer
	// columns are the plain ones.
	columns   []int
	codedLead atomic.Int64
}

// holdsBack decides by the first batch. It returns nil if no key is plain.
func (op *aggregateOp) holdsBack(r *run, first *column.Batch, consume sink) *heldInput {
	if r.sourceRows < op.minUnited || op.inputOrder != anyOrder || r.account != nil && r.env.Spill.Folder == nil {
		return nil
	}
	var plain []int
	for i, key := range op.Keys {
		c, ok := key.(*expr.Column)
		if !ok || slices.ContainsFunc(op.recoders, func(rec *recoder) bool { return rec.column == i }) {
			continue
		}
		if v := first.Cols[c.Index]; new(closedGroups).findRuns(v) {
			return nil // The groups may be complete block by block.
		} else if v.Shape == column.Flat && v.Type.Class() == column.Strings {
			origins(op.input, c.Index, false, func(scan *scanOp, _ int) {
				if scan.readsParts() && !slices.Contains(plain, c.Index) {
					plain = append(plain, c.Index)
				}
			})
		}
	}
	if plain == nil {
		return nil
	}
	const numberingBytes = 24
	h := &heldInput{columns: plain}
	h.quota, h.stores, h.rowBytes = new(quota), make([]chargedStore, r.workers), numberingBytes*len(plain)
	h.start(r, int64(op.room(r)/2))
	h.overflow = func(worker int, s *rowStore) error {
		for i, b := range s.batches {
			if err := consume(worker, b); err != nil {
				return err
			}
			s.batches[i] = nil
		}
		*s = rowStore{}
		return nil
	}
	return h
}

// add holds a batch. Once the rows have overflowed, it passes on all that the worker has.
func (h *heldInput) add(r *run, worker int, b *column.Batch) error {
	lead := int64(b.Len)
	if slices.ContainsFunc(h.columns, func(col int) bool { return b.Cols[col].Shape == column.Flat }) {
		lead = -lead
	}
	if h.codedLead.Add(lead) > maxCodedLead {
		h.overflowed.Store(true)
	}
	if !h.overflowed.Load() {
		return h.gatherer.add(r, worker, b)
	}
	h.stores[worker].keep(b) // only for the length of this call
	return h.spill(r, worker)
}

// replay passes the rows on, with dictionaries in place of the plain strings if there are enough of them.
func (h *heldInput) replay(r *run, minRows int, consume sink) error {
	var all rowStore
	for i := range h.stores {
		all.absorb(&h.stores[i].rowStore)
	}
	if h.overflowed.Load() || all.rows < minRows || all.rows > maxHeldRows {
		defer h.release(r) // The interner copies the strings, where a dictionary keeps them alive.
	} else {
		for _, col := range h.columns {
			if err := encodeColumn(r, all.batches, col); err != nil {
				return err
			}
		}
	}
	return r.forEach(r.workersFor(all.rows), len(all.batches), func(worker, i int) error { return consume(worker, all.batches[i]) })
}

// columnEncoder gives one column of some batches a dictionary without repeats.
type columnEncoder struct {
	*unitedDictionary
	texts [][]string
	// byPartition has the hashes and places of each batch.
	byPartition []hashedPlaces
	// firsts has, for each place, the first with the same string.
	firsts  []uint32
	workers perWorker[encodeWorker]
}

type hashedPlaces struct {
	hashes []uint64
	buckets
}

type encodeWorker struct {
	numberer
	places, others []uint32
	texts          []string
}

func encodeColumn(r *run, batches []*column.Batch, col int) error {
	e := &columnEncoder{byPartition: make([]hashedPlaces, len(batches))}
	var sources []column.Dictionary
	for _, b := range batches {
		texts := b.Cols[col].Flatten(new(column.Vector)).Strings[:b.Len]
		e.texts, sources = append(e.texts, texts), append(sources, &column.StringList{Entries: texts})
	}
	e.unitedDictionary = newUnitedDictionary(sources)
	e.firsts = make([]uint32, len(e.codes))
	e.workers.reserve(r)
	for done := false; !done; {
		var err error
		if done, err = e.try(r, rand.Uint64()); err != nil {
			return err
		}
	}
	for i, b := range batches {
		v := b.Cols[col]
		b.Cols[col] = &column.Vector{Type: v.Type, Len: v.Len, Shape: column.Dict, Dict: e.unitedDictionary, Codes: e.codesOf(i), MaxCode: uint32(e.Len() - 1), Nulls: v.Nulls}
	}
	return nil
}

// try fails if two different strings have been taken for one.
func (e *columnEncoder) try(r *run, seed uint64) (ok bool, _ error) {
	var size atomic.Uint32
	var collided atomic.Bool
	for _, step := range []struct {
		tasks int
		do    func(w *encodeWorker, task int)
	}{
		{len(e.texts), func(w *encodeWorker, batch int) { e.hash(w, batch, seed) }},
		{partitionCount, e.findFirsts},
		{len(e.texts), func(w *encodeWorker, batch int) { e.codeFirsts(w, batch, &size) }},
		{len(e.texts), func(w *encodeWorker, batch int) {
			if !e.codeRepeats(w, batch) {
				collided.Store(true)
			}
		}},
	} {
		err := r.forEach(r.workers, step.tasks, func(worker, task int) error {
			step.do(e.workers.of(worker), task)
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	if collided.Load() {
		return false, nil
	}
	e.places = e.places[:size.Load()]
	return true, nil
}

func (e *columnEncoder) hash(w *encodeWorker, batch int, seed uint64) {
	texts, out := e.texts[batch], &e.byPartition[batch]
	w.hashes, w.others = column.Resize(w.hashes, len(texts)), column.Resize(w.others, len(texts))
	for row, text := range texts {
		// A table goes by the high half and the lowest bits.
		w.hashes[row] = xxh3.HashStringSeed(text, seed)
		w.others[row] = uint32(w.hashes[row]) >> (32 - partitionBits)
	}
	out.fill(w.others, partitionCount)
	out.hashes = column.Resize(out.hashes, len(texts))
	kernel.Gather(out.hashes, w.hashes, out.rows)
	kernel.Affine(out.rows, out.rows, 1, e.starts[batch])
	countUp(e.firsts[e.starts[batch]:], int(e.starts[batch]), len(texts))
}

func (e *columnEncoder) findFirsts(w *encodeWorker, partition int) {
	w.hashes, w.places = w.hashes[:0], w.places[:0]
	for i := range e.byPartition {
		from := &e.byPartition[i]
		w.hashes, w.places = append(w.hashes, from.hashes[from.starts[partition]:from.starts[partition+1]]...), append(w.places, from.of(partition)...)
	}
	w.numberHashes()
	for _, i := range w.repeats {
		e.firsts[w.places[i]] = w.places[w.firsts[w.numbers[i]]]
	}
}

// list returns the rows of a batch that are repeats, or those that are not.
func (e *columnEncoder) list(w *encodeWorker, batch int, repeats bool) []uint32 {
	start := e.starts[batch]
	w.flags = column.Resize(w.flags, len(e.texts[batch]))
	for row, first := range e.firsts[start:e.starts[batch+1]] {
		w.flags[row] = flag((first != start+uint32(row)) == repeats)
	}
	w.places = kernel.Select(column.Resize(w.places, len(w.flags)), w.flags)
	return w.places
}

// codeFirsts gives codes in the order of the rows, so that what follows meets them in order too.
func (e *columnEncoder) codeFirsts(w *encodeWorker, batch int, size *atomic.Uint32) {
	rows, codes := e.list(w, batch, false), e.codesOf(batch)
	first := size.Add(uint32(len(rows))) - uint32(len(rows))
	for i, row := range rows {
		codes[row] = first + uint32(i)
	}
	kernel.Affine(e.places[first:][:len(rows)], rows, 1, e.starts[batch])
}

// codeRepeats reports whether they all equal their firsts.
func (e *columnEncoder) codeRepeats(w *encodeWorker, batch int) bool {
	rows, codes := e.list(w, batch, true), e.codesOf(batch)
	w.others, w.texts = column.Resize(w.others, len(rows)), column.Resize(w.texts, len(rows))
	kernel.Gather(w.others, e.firsts[e.starts[batch]:], rows)
	for i, first := range w.others {
		source := e.sourceOf(first)
		codes[rows[i]], w.texts[i] = e.codes[first], e.texts[source][first-e.starts[source]]
	}
	column.Touch(w.texts)
	for i, row := range rows {
		if e.texts[batch][row] != w.texts[i] {
			return false
		}
	}
	return true
}
