package table

import (
	"context"
	"runtime"
	"slices"

	"github.com/pgch/pgch/catalog"
)

const (
	// maxOptimizeParts is the most that OPTIMIZE merges in one pass. It is above
	// maxMergeParts because a second pass costs more than a wide first one.
	maxOptimizeParts = maxTrailRuns
	// maxOptimizeWorkers bounds memory, of which each worker needs a range's worth.
	maxOptimizeWorkers = 8
)

// Optimize merges all the rows committed so far into one part for each partition.
// Without final, it leaves out parts too large for a background merge. It
// collapses no rows while a transaction is deleting from the table. An unknown
// table has nothing to merge.
func (s *Store) Optimize(ctx context.Context, id catalog.ID, final bool) error {
	position, err := s.flush(ctx, id)
	if err != nil {
		return err
	}
	eligible := func(p *part) bool {
		return p.memory == nil && p.MinSequence <= position && (final || p.Bytes < maxMergeBytes/2)
	}
	for passes, apart := 0, false; ; passes++ {
		j, err := s.claimTable(ctx, id, eligible, passes == 0, apart)
		if j == nil {
			return err
		}
		err = s.rewrite(ctx, j)
		s.merger.finish(j, false)
		if err != nil {
			return err
		}
		apart = j.apart
	}
}

// claimTable cancels a table's background merges, waits for any other OPTIMIZE
// of it, and claims the next pass. It returns no job if there is nothing to do.
// Only the first pass rewrites a part for its mask alone, or a stream of deletes
// would never let OPTIMIZE end.
func (s *Store) claimTable(ctx context.Context, id catalog.ID, eligible func(*part) bool, first, apart bool) (*job, error) {
	m := &s.merger
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wanted[id]++
	defer func() {
		if m.wanted[id]--; m.wanted[id] == 0 {
			delete(m.wanted, id)
		}
	}()
	for other := m.cancelMerges(id); other != nil; other = m.cancelMerges(id) {
		m.mu.Unlock()
		select {
		case <-other.done:
		case <-ctx.Done():
		}
		if m.mu.Lock(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}

	snapshot := s.Snapshot()
	defer snapshot.Release()
	state := snapshot.layout.tables[id]
	if state == nil {
		return nil, nil
	}
	schema, err := state.schema()
	if err != nil {
		return nil, err
	}
	j := &job{def: state.definition, workers: min(runtime.GOMAXPROCS(0), maxOptimizeWorkers)}
	if j.apart = apart || s.editors.any(id); j.apart {
		schema = schema.apart()
	}
	for _, partition := range state.partitions() {
		for _, neighbours := range appendNeighbours(nil, partition, eligible) {
			for inputs := range slices.Chunk(neighbours, maxOptimizeParts) {
				if len(inputs) > 1 || !schema.settled(inputs[0]) || first && state.deleted[inputs[0]] != nil {
					j.merges = append(j.merges, inputs)
				}
			}
		}
	}
	if len(j.merges) == 0 {
		return nil, nil
	}
	var bytes int64
	for _, p := range j.inputs() {
		bytes += p.Bytes
	}
	if err := s.checkDisk(bytes); err != nil { // the inputs stay until all of the pass is written
		return nil, err
	}
	m.claim(j)
	return j, nil
}

// cancelMerges stops a table's background merges, and returns one of its jobs
// that is still running, if any is. The caller holds the mutex.
func (m *merger) cancelMerges(id catalog.ID) (running *job) {
	for j := range m.running {
		if j.def.ID == id {
			if running = j; j.cancel != nil {
				j.cancel()
			}
		}
	}
	return running
}
