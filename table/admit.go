package table

import (
	"cmp"
	"context"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

const (
	// Past slowParts in a partition, a commit that adds parts to its table waits
	// slowStep for each part too many, and at most maxDelay.
	slowParts = 3 * crowdedParts
	slowStep  = 2 * time.Millisecond
	maxDelay  = 5 * time.Second
	// flushPoll is how often a commit that waits for a flush looks again.
	flushPoll = 5 * time.Millisecond
	// measureAge is how long a measure of the disk's free space is trusted.
	measureAge = 5 * time.Millisecond
	// The reserve is at most one part in diskReserveShare of a small disk.
	diskReserveShare = 8
)

// admit holds a commit back while flushes or merges lag behind writers.
func (s *Store) admit(ctx context.Context, r *record) error {
	if len(r.rows) == 0 && len(r.add) == 0 {
		return nil
	}
	if err := cmp.Or(s.checkDisk(0), s.checkParts(len(r.rows)+len(r.add))); err != nil {
		return err
	}
	for len(r.rows) > 0 && s.sequencer.buffered.Load() > s.limits.bufferBytes {
		if failure := s.flusher.failure.Load(); failure != nil {
			return sqlerr.From(*failure).WithWhere("writing out earlier inserts to make room for this one")
		}
		s.flusher.wake.raise()
		if err := sleep(ctx, flushPoll); err != nil {
			return err
		}
	}
	if delay := s.mergeLag(r.add); delay > 0 {
		return sleep(ctx, delay)
	}
	return nil
}

// mergeLag returns how long a commit waits before it adds parts, which come grouped by table.
func (s *Store) mergeLag(added []*part) time.Duration {
	crowding := slowParts
	for i, p := range added {
		if state := s.current.Load().tables[p.Table]; state != nil && len(state.parts) > crowding && (i == 0 || p.Table != added[i-1].Table) {
			crowding = max(crowding, state.crowding())
		}
	}
	return min(time.Duration(crowding-slowParts)*slowStep, maxDelay)
}

// checkDisk refuses to write some more bytes while there is still room to drop old rows.
func (s *Store) checkDisk(bytes int64) error {
	needed := s.limits.reserveBytes + bytes
	if s.dir.freeBytes.Load() >= needed && time.Since(s.dir.opened)-time.Duration(s.dir.measuredAt.Load()) < measureAge {
		return nil
	}
	if s.dir.measure(); s.dir.freeBytes.Load() >= needed {
		return nil
	}
	return sqlerr.New(sqlerr.DiskFull, "the data directory's disk has less than %d MiB free", (needed+1<<20-1)>>20).
		WithHint("Free some space, or drop or truncate a table.")
}

// checkParts refuses some more parts if there is no memory to list them, which a restart would not mend.
func (s *Store) checkParts(more int) error {
	if most := s.limits.maxParts; most > 0 && s.current.Load().countParts()+more > most {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory: the server can keep track of at most %d parts", most).
			WithHint("Each partition that an insert touches gets parts of its own. Use a coarser PARTITION BY, or a larger --memory.")
	}
	return nil
}

// Writable returns why the disk would refuse an insert now, or nil.
func (s *Store) Writable() error { return cmp.Or(s.db.Repair(), s.checkDisk(0)) }
