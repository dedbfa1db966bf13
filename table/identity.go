package table

import (
	"strconv"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
)

// A sequence stores a count some way ahead of the values drawn, so that it seldom
// syncs. The distance grows with the sequence, and is the most that a crash skips.
const (
	minReserve = 32
	maxReserve = 1 << 20
	// reserveShare keeps what a crash skips to this fraction of the values used.
	reserveShare = 8
)

// sequences counts the values that each identity column has been given.
type sequences struct {
	mu     sync.Mutex
	counts map[catalog.ID]*sequenceCount // nil once closed
}

type sequenceCount struct{ drawn, stored uint64 }

// Draw takes n values of a sequence, and returns how many were taken before.
// No rollback or crash gives them out again. A new id starts a new sequence.
func (s *Store) Draw(sequence catalog.ID, n int) (before uint64, err error) {
	if before, shared, err := s.drawShared(sequence, n); shared {
		return before, err
	}
	q := &s.sequences
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.counts == nil {
		return 0, errClosed
	}
	count := q.counts[sequence]
	if count == nil {
		count = new(sequenceCount)
		q.counts[sequence] = count
	}
	before, after := count.drawn, count.drawn+uint64(n)
	if after > count.stored {
		ahead := reserveAfter(after)
		batch := s.db.NewBatch()
		putCount(batch, sequence, ahead)
		if err := batch.Commit(); err != nil {
			return 0, err
		}
		count.stored = ahead
	}
	count.drawn = after
	return before, nil
}

// reserveAfter returns the count to store once so many values have been drawn.
func reserveAfter(drawn uint64) uint64 {
	return drawn + min(max(drawn/reserveShare, minReserve), maxReserve)
}

func putCount(batch *kv.Batch, sequence catalog.ID, count uint64) {
	batch.Set(kv.Drawn.Key(uint64(sequence)), strconv.AppendUint(nil, count, 10))
}

// loadSequences reads the counts, and deletes those that no column uses.
func (s *Store) loadSequences() error {
	counts := map[catalog.ID]*sequenceCount{}
	for _, table := range s.Catalog().Tables() {
		for _, c := range table.Columns {
			if c.Identity != nil {
				counts[c.Identity.Sequence] = new(sequenceCount)
			}
		}
	}
	var unused []kv.Key
	err := scanJSON(s.db, kv.Drawn, func(key kv.Key, stored *uint64) {
		if count := counts[catalog.ID(key.Number())]; count != nil {
			count.drawn, count.stored = *stored, *stored
		} else {
			unused = append(unused, kv.Drawn.Key(key.Number()))
		}
	})
	if s.sequences.counts = counts; err != nil || len(unused) == 0 || !s.db.Sound() {
		return err
	}
	batch := s.db.NewBatch()
	for _, key := range unused {
		batch.Delete(key)
	}
	return batch.Commit()
}

// closeSequences stores the exact counts, so that a clean restart leaves no gap.
func (s *Store) closeSequences() error {
	q := &s.sequences
	q.mu.Lock()
	defer q.mu.Unlock()
	batch, ahead := s.db.NewBatch(), false
	for sequence, count := range q.counts {
		if count.drawn < count.stored {
			putCount(batch, sequence, count.drawn)
			ahead = true
		}
	}
	if q.counts = nil; !ahead {
		batch.Discard()
		return nil
	}
	return batch.Commit()
}
