package table

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
)

// flushInterval is how often buffers' ages and the disk's free space are looked at.
const flushInterval = time.Second

// fewBuffers is how many small buffers are worth flushing early, so that a busy
// table's log can be trimmed before Pebble writes it a second time.
const fewBuffers = 16

// flusher is the state of the loop that writes memory parts out.
type flusher struct {
	wake signal
	// turn is held for the length of a flush, so that a table's position only advances.
	turn chan struct{}
	// failure is why the last flush failed, or nil if it did not.
	failure atomic.Pointer[error]
}

func (s *Store) runFlusher(ctx context.Context) {
	failing := map[catalog.ID]backoff{}
	for s.flusher.wake.wait(ctx, flushInterval) {
		s.db.Tend()
		s.dir.removeDoomed()
		s.dir.measure()
		var failure *error
		still := map[catalog.ID]backoff{}
		for _, id := range s.dueForFlush() {
			retry := failing[id]
			if !retry.over(time.Now()) {
				still[id], failure = retry, s.flusher.failure.Load()
			} else if _, err := s.flush(ctx, id); err != nil && ctx.Err() == nil {
				retry.fail()
				still[id], failure = retry, &err
				s.logger.Error("a flush failed; its rows are safe in the log", "table", id, "error", err, "retry", retry.delay)
			} else {
				s.flusher.wake.raise() // it may be due again already
			}
		}
		failing = still
		s.flusher.failure.Store(failure)
	}
}

func (s *Store) dueForFlush() (due []catalog.ID) {
	q := &s.sequencer
	q.applying.Lock()
	defer q.applying.Unlock()
	large := s.limits.flushBytes
	if total := q.buffered.Load(); total > s.limits.bufferBytes/2 {
		large = min(large, total/int64(len(q.buffers)))
	}
	for id, b := range q.buffers {
		oldest := b.parts[0]
		holdsLog := len(q.buffers) <= fewBuffers && q.logged-oldest.memory.loggedBefore >= s.limits.flushBytes
		if (b.bytes >= large || holdsLog || time.Since(oldest.Modified) >= s.limits.flushAge) && s.flushes(id) {
			due = append(due, id)
		}
	}
	return due
}

// flush writes out a table's memory parts. It returns a sequence number up to
// which all the table's rows are then in files.
func (s *Store) flush(ctx context.Context, id catalog.ID) (uint64, error) {
	select {
	case s.flusher.turn <- struct{}{}:
		defer func() { <-s.flusher.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for {
		// Another replica may flush some of the rows first.
		if position, stale, err := s.flushOnce(ctx, id); !stale {
			return position, err
		}
	}
}

func (s *Store) flushOnce(ctx context.Context, id catalog.ID) (position uint64, stale bool, err error) {
	q := &s.sequencer
	q.applying.Lock()
	state, position, b := s.current.Load().tables[id], s.sequence, q.buffers[id]
	if b != nil {
		clear(b.open)
	}
	refusal := q.refusal
	q.applying.Unlock()
	if b == nil || refusal != nil {
		return position, false, refusal
	}

	j := &job{def: state.definition, flushed: position, workers: 1}
	for _, partition := range state.partitions() {
		for _, neighbours := range appendNeighbours(nil, partition, func(p *part) bool { return p.memory != nil }) {
			j.merges = slices.AppendSeq(j.merges, slices.Chunk(neighbours, maxTrailRuns))
		}
	}
	err = s.rewrite(ctx, j)
	return position, j.stale, err
}
