package table

import (
	"context"
	"runtime"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// maxOptimizeParts is the most that OPTIMIZE merges in one pass. It is above
	// maxMergeParts because a second pass costs more than a wide first one.
	maxOptimizeParts = maxTrailRuns
	// maxOptimizeWorkers bounds memory, of which each worker needs a range's worth.
	maxOptimizeWorkers = 8
)

// Optimization is what an OPTIMIZE is to do.
type Optimization struct {
	// Selection is the parts to work on.
	Selection
	// Final takes in the parts that are too large for a background merge.
	Final bool
	// Separately merges no two parts, and only rewrites those with deleted or expired rows.
	Separately bool
	// Cleanup drops the keys whose latest version is marked is_deleted.
	Cleanup bool
	// Deduplicate, if not nil, keeps one of the rows that agree in the sorting key and these columns.
	Deduplicate []int
}

// Optimize merges all the rows committed so far into one part for each partition.
// Without final, it leaves out parts too large for a background merge. It
// collapses no rows while a transaction is deleting from the table. An unknown
// table has nothing to merge.
func (s *Store) Optimize(ctx context.Context, id catalog.ID, final bool) error {
	return s.OptimizeWith(ctx, id, Optimization{Final: final})
}

// OptimizeWith is Optimize with all its options.
func (s *Store) OptimizeWith(ctx context.Context, id catalog.ID, o Optimization) (err error) {
	def := s.Catalog().Table(id)
	if def == nil {
		return nil
	}
	var done swept
	if def.HasTTL() && def.Engine.HasFinal() {
		if done, err = s.sweepExpired(ctx, id); err != nil {
			return err
		}
	}
	if o.Cleanup {
		if err := s.edit(ctx, id, func(e *Edit, s *schema) error { return e.deleteTombstones(ctx, s, o.has) }); err != nil {
			return err
		}
	}
	if o.Deduplicate != nil {
		if def.Engine.HasFinal() { // rows that add up or cancel are not duplicates
			if err := s.mergeAll(ctx, id, o, done); err != nil {
				return err
			}
		}
		err := s.edit(ctx, id, func(e *Edit, s *schema) error {
			if s.signature != signatureOf(def.Columns) {
				return sqlerr.New(sqlerr.SerializationFailure, "table %q was altered while it was deduplicated", def.Name)
			}
			return e.deleteDuplicates(ctx, s, o.has, o.Deduplicate)
		})
		if err != nil {
			return err
		}
	}
	return s.mergeAll(ctx, id, o, done)
}

func (s *Store) mergeAll(ctx context.Context, id catalog.ID, o Optimization, done swept) error {
	position, err := s.flush(ctx, id)
	if err != nil {
		return err
	}
	next := pass{first: true, width: maxOptimizeParts, eligible: func(p *part) bool {
		return p.memory == nil && p.MinSequence <= position && (o.Final || p.Bytes < maxMergeBytes/2) && o.has(p)
	}}
	if o.Separately {
		next.width = 1
	}
	for {
		j, err := s.claimTable(ctx, id, next)
		if j == nil {
			return err
		}
		j.swept = done
		err = s.rewrite(ctx, j)
		s.merger.finish(j, false)
		if err != nil {
			return err
		}
		next.first, next.apart = false, j.apart
	}
}

// pass is one job of an OPTIMIZE.
type pass struct {
	eligible func(*part) bool
	width    int // the most parts in one merge
	// Only the first pass rewrites a part for its deleted or expired rows alone, or
	// a stream of them would never let OPTIMIZE end.
	first bool
	apart bool
}

// claimTable cancels a table's background merges, waits for any other OPTIMIZE
// of it, and claims the next pass. It returns no job if there is nothing to do.
func (s *Store) claimTable(ctx context.Context, id catalog.ID, next pass) (*job, error) {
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
	if j.apart = next.apart || s.editors.any(id); j.apart {
		schema = schema.apart()
	}
	for _, partition := range state.partitions() {
		for _, neighbours := range appendNeighbours(nil, partition, next.eligible) {
			for len(neighbours) > 0 {
				inputs := slices.Clip(s.limits.oneMerge(state.definition, neighbours[:min(len(neighbours), next.width)]))
				neighbours = neighbours[len(inputs):]
				if len(inputs) > 1 || !schema.settled(inputs[0]) || next.first && (state.deleted[inputs[0]] != nil || schema.mayBeDue(inputs[0], snapshot.now)) {
					j.merges = append(j.merges, inputs)
				}
			}
		}
	}
	if len(j.merges) == 0 {
		return nil, nil
	}
	if err := s.checkDisk(countBytes(j.inputs())); err != nil { // the inputs stay until all of the pass is written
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
