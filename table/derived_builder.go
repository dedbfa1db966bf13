package table

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// buildInterval is how often the builder looks at sides that have only rested.
	buildInterval = time.Second
	// A side is left alone for rebuildShare times as long as it took to make, so
	// that a stream of deletes cannot keep a core busy with one part.
	rebuildShare = 10
)

// builder is the state of the loop that makes the sides which parts lack.
type builder struct {
	wake signal
	// turn is held while some sides are made and committed, so that none is made twice.
	turn chan struct{}
}

func (s *Store) runBuilder(ctx context.Context) {
	for s.builder.wake.wait(ctx, buildInterval) {
		for id, state := range s.current.Load().tables {
			for _, derived := range state.derivedIDs() {
				built, err := s.buildSome(ctx, id, derived, func(p *part) bool { return !p.file.sides.resting(sideSlot{p.Group, derived}) })
				if err != nil && ctx.Err() == nil {
					s.logger.Warn("cannot build an index or summary", "table", state.Name, "id", derived, "error", err)
				} else if built {
					s.builder.wake.raise()
				}
			}
		}
	}
}

// Materialize builds an index or summary for all the rows committed so far. A
// part for which that fails does not stop the others.
func (s *Store) Materialize(ctx context.Context, table, id catalog.ID) (failure error) {
	position, err := s.flush(ctx, table)
	if err != nil {
		return err
	}
	for _, j := range s.merger.begunWithout(table, id) {
		select {
		case <-j.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	tried := map[*part]bool{} // or a stream of deletes would never let this end
	for {
		before := len(tried)
		_, err := s.buildSome(ctx, table, id, func(p *part) bool {
			if p.MinSequence > position || tried[p] {
				return false
			}
			tried[p] = true
			return true
		})
		if failure = cmp.Or(failure, err); len(tried) == before {
			return failure
		}
	}
}

// begunWithout lists a table's running merges that are older than an index or
// summary. Each would replace parts that have it by one that does not.
func (m *merger) begunWithout(table, id catalog.ID) (jobs []*job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for j := range m.running {
		if j.def.ID == table && !slices.Contains(j.def.derivedIDs(), id) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// Materialize has a Commit that succeeds build an index or summary before it returns.
func (t *Txn) Materialize(table, id catalog.ID) {
	t.materialize = append(t.materialize, derivedID{table, id})
}

type derivedID struct{ table, id catalog.ID }

// materializeAll cannot fail the commit that came before it. What it leaves is the builder's.
func (s *Store) materializeAll(ctx context.Context, list []derivedID) {
	for _, d := range list {
		if err := s.Materialize(ctx, d.table, d.id); err != nil && ctx.Err() == nil {
			s.logger.Warn("cannot build an index or summary", "table", d.table, "id", d.id, "error", err)
		}
	}
}

// buildSome makes and commits the sides of one large part, or of many small
// ones, among those that lack theirs and that choose accepts.
func (s *Store) buildSome(ctx context.Context, table, id catalog.ID, choose func(*part) bool) (built bool, err error) {
	defer sqlerr.Recover(&err)
	select {
	case s.builder.turn <- struct{}{}:
		defer func() { <-s.builder.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	snapshot := s.Snapshot()
	defer snapshot.Release()
	state := snapshot.layout.tables[table]
	if state == nil {
		return false, nil
	}
	w := &sideWriter{derivation: findDerivation(state.derivations(), id), store: s}
	if w.derivation == nil {
		return false, nil
	}
	defer w.release()
	var rows int64
	for _, p := range state.parts {
		if rows >= int64(s.limits.partRows) {
			break
		}
		current := p.side(w.derivation, state.deleted[p])
		if releaseSides(current); current != nil || p.file == nil || !choose(p) {
			continue
		}
		if full := s.checkDisk(0); full != nil {
			return false, full
		}
		started := time.Now()
		failure := w.fromPart(ctx, state.definition, p, state.deleted[p])
		if failure == nil {
			p.file.sides.rest(sideSlot{p.Group, id}, rebuildShare*time.Since(started))
		}
		err, rows = cmp.Or(err, failure), rows+p.Rows
	}
	if err = cmp.Or(err, w.close()); len(w.done) == 0 {
		return false, err
	}
	if err := s.dir.sync(); err != nil {
		return false, err
	}
	return true, cmp.Or(s.commit(&request{record: record{sides: w.done}}), err)
}
