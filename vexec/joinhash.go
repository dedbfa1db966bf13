package vexec

import (
	"sync/atomic"

	"github.com/pgch/pgch/column"
)

// indexWorker is one worker's memory for building a joinTable's index.
type indexWorker struct {
	coder   *keyCoder
	scratch keyScratch
	block   column.Batch
	rows    []uint32
}

// fillIndex indexes the keys of the table's rows, and returns how many distinct ones there are.
func (t *joinTable) fillIndex(r *run, keys *column.Batch) (distinct int, err error) {
	t.indexers.reserve(r)
	words, groupOf := column.NewBatch(wordTypes(t.schema.words)), make([]uint32, keys.Len)
	for _, word := range words.Cols {
		word.MakeInts(word.Type, keys.Len)
	}
	words.Len = keys.Len
	for w := range t.indexers.each {
		w.coder.reset()
	}
	err = r.forBlocks(r.workersFor(keys.Len), keys.Len, func(worker, lo, hi int) error {
		w := t.indexers.of(worker)
		w.block.Borrow(keys, lo, hi)
		encoded, err := w.coder.encode(w.block.Cols, w.block.Len, true)
		if err != nil {
			return err
		}
		for i, word := range w.scratch.flatten(encoded).Cols {
			copy(words.Cols[i].Ints[lo:hi], word.Ints)
		}
		t.dropNullKeys(groupOf[lo:hi], &w.block)
		return nil
	})
	if err != nil {
		return 0, err
	}
	// Where only keys count they tend to repeat, and a table that grows as they come stays small.
	if t.index.staysArray(words) || t.keysOnly {
		err = t.insertInOrder(r, words, groupOf)
		distinct = t.index.len()
	} else {
		distinct, err = t.insertAtOnce(r, words, groupOf)
	}
	if err != nil {
		return 0, err
	}
	t.index.seal(&t.indexers.of(0).scratch)
	if t.unique = countsUp(groupOf); !t.unique && !t.keysOnly {
		for row, group := range groupOf { // rows with a NULL key go in a bucket that no probe finds
			groupOf[row] = min(group, uint32(t.index.len()))
		}
		t.byGroup.fill(groupOf, t.index.len()+1)
	}
	return distinct, nil
}

// dropNullKeys gives noGroup to the rows with a NULL that matches nothing.
func (t *joinTable) dropNullKeys(groups []uint32, keys *column.Batch) {
	for i, key := range keys.Cols {
		if t.schema.keys[i].typ.Nullable {
			continue
		}
		for row, null := range key.Nulls {
			groups[row] |= -flag(null)
		}
	}
}

// insertInOrder numbers groups as they come. It passes over the rows that have noGroup.
func (t *joinTable) insertInOrder(r *run, words *column.Batch, groupOf []uint32) error {
	w, present := t.indexers.of(0), new(column.Batch)
	return r.forBlocks(1, words.Len, func(_, lo, hi int) error {
		w.rows = w.rows[:0]
		for row := lo; row < hi; row++ {
			if groupOf[row] != noGroup {
				w.rows = append(w.rows, uint32(row))
			}
		}
		if len(w.rows) == 0 {
			return nil
		}
		present.Gather(words, w.rows)
		groups, err := t.index.insert(&w.scratch, present)
		for i, group := range groups {
			groupOf[w.rows[i]] = group
		}
		return err
	})
}

// insertAtOnce is insertInOrder on all cores, into one hash table. A key's group is whichever of its rows takes a slot first.
func (t *joinTable) insertAtOnce(r *run, words *column.Batch, groupOf []uint32) (distinct int, err error) {
	if words.Len > maxGroups {
		return 0, tooManyRows(words.Len)
	}
	table := &t.index.table
	table.reserve(nil, t.index.keys, words.Len)
	t.index.keys = words
	slots, mask := table.slots, uint32(len(table.slots)-1)
	var claimed atomic.Int64
	err = r.forBlocks(r.workersFor(words.Len), words.Len, func(worker, lo, hi int) error {
		s, fresh := &t.indexers.of(worker).scratch, 0
		for first := lo; first < hi; first += probeStep {
			s.hashes = hashWords(s.hashes, words, first, min(hi, first+probeStep))
			table.prefetch(s, s.hashes)
			for i, hash := range s.hashes {
				row := uint32(first + i)
				for at := uint32(hash) & mask; groupOf[row] != noGroup; {
					slot := atomic.LoadUint64(&slots[at])
					if slot == 0 {
						if atomic.CompareAndSwapUint64(&slots[at], 0, hash&tagMask|uint64(row+1)) {
							groupOf[row], fresh = row, fresh+1
							break
						}
					} else if (slot^hash)&tagMask == 0 && sameWords(words, uint32(slot)-1, row) {
						groupOf[row] = uint32(slot) - 1
						break
					} else {
						at = (at + 1) & mask
					}
				}
			}
		}
		claimed.Add(int64(fresh))
		return nil
	})
	return int(claimed.Load()), err
}

func sameWords(words *column.Batch, a, b uint32) bool {
	for _, word := range words.Cols {
		if word.Ints[a] != word.Ints[b] {
			return false
		}
	}
	return true
}
