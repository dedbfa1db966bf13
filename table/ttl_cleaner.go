package table

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// cleanInterval is how often the cleaner looks for parts that are due.
	cleanInterval = time.Second
	// A part with only a few expired rows waits a second for each cleanRate bytes,
	// from when it was written, within these bounds. That bounds the rewriting.
	cleanRate                = 100 << 10
	minPatience, maxPatience = 10 * time.Second, 4 * time.Hour
)

// runCleaner frees the space of expired rows, and rolls up those that are to be.
func (s *Store) runCleaner(ctx context.Context) {
	failing := map[catalog.ID]backoff{}
	for idle := newSignal(); idle.wait(ctx, cleanInterval); {
		still := map[catalog.ID]backoff{}
		due, err := s.dueParts(s.clock.now())
		if err != nil {
			s.logger.Error("cannot list the parts that have expired", "error", err)
		}
		for id, filed := range due {
			if retry := failing[id]; !retry.over(time.Now()) {
				still[id] = retry
			} else if err := s.clean(ctx, id, filed); err != nil && ctx.Err() == nil {
				retry.fail()
				still[id] = retry
				s.logger.Error("removing expired rows failed and will be retried", "table", id, "error", err)
			}
		}
		failing = still
	}
}

// clean drops the parts of a table that have expired whole, or else rewrites some
// that are due. filed is what dueParts says of the table.
func (s *Store) clean(ctx context.Context, id catalog.ID, filed map[partID]bool) (err error) {
	defer sqlerr.Recover(&err)
	if s.editors.any(id) || s.merger.isPaused(id, true) || !s.maintains(id) {
		return nil
	}
	due, late, err := s.dueForCleaning(id, filed)
	if err != nil || len(due) == 0 {
		return err
	}
	j := &job{workers: 1, forTTL: true}
	if late {
		if j.swept, err = s.sweepExpired(ctx, id); err != nil {
			return err
		}
	}
	ctx, j.cancel = context.WithCancel(ctx)
	defer j.cancel()
	if !s.claimParts(j, id, due) {
		return nil
	}
	err = s.rewrite(ctx, j)
	if s.merger.finish(j, false); ctx.Err() != nil {
		return nil
	}
	return err
}

// dueForCleaning reads no part, unless the TTL has changed since it was written.
func (s *Store) dueForCleaning(id catalog.ID, filed map[partID]bool) (due map[*part]bool, late bool, err error) {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	state, now := snapshot.layout.tables[id], snapshot.now
	if state == nil || !state.HasTTL() {
		return nil, false, nil
	}
	schema, err := state.schema()
	if err != nil {
		return nil, false, err
	}
	whole, partly := map[*part]bool{}, map[*part]bool{}
	budget := min(quickMergeBytes, (s.dir.freeBytes.Load()-s.limits.reserveBytes)/2)
	surveys := record{surveyed: map[*part]*expiry{}, surveyedTable: id}
	for _, p := range state.parts {
		unsurveyed, isDue := filed[p.id()]
		if !isDue || p.damaged() && (unsurveyed || p.lastExpiry() == nil || p.lastExpiry().Last > now) {
			continue
		}
		known, err := schema.expiryOf(p, snapshot.sequence)
		if err != nil {
			return nil, false, err
		}
		if unsurveyed {
			surveys.surveyed[p] = known.expiry
		}
		patience := min(max(time.Duration(p.Bytes/cleanRate)*time.Second, minPatience), maxPatience)
		switch e := known.expiry; {
		case e.Due > now:
		case e.Last <= now:
			whole[p] = true
		case budget > 0 && (e.Ripe <= now || time.Since(p.Modified) > patience) && s.checkDisk(p.Bytes) == nil:
			partly[p], budget = true, budget-p.Bytes
		}
	}
	if len(surveys.surveyed) > 0 {
		if err := s.commit(&request{record: surveys}); err != nil {
			return nil, false, err
		}
	}
	if len(whole) > 0 && !schema.ttl.late {
		return whole, false, nil
	}
	maps.Copy(partly, whole)
	return partly, schema.ttl.late, nil
}

// swept says that all that a late TTL had deleted by a time, among the rows up to a sequence number, is masked.
type swept struct {
	at       instant
	sequence uint64
	version  string
}

func (s *Store) sweepExpired(ctx context.Context, id catalog.ID) (done swept, err error) {
	err = s.edit(ctx, id, func(e *Edit, schema *schema) error {
		if schema.ttl == nil || !schema.ttl.late {
			return nil
		}
		done = swept{e.view.now, e.view.sequence, schema.ttl.Version}
		return e.deleteExpired(ctx, schema)
	})
	return done, err
}

// sweptUntil returns expiry.Swept for a merge of some parts.
func (j *job) sweptUntil(view *tableView, inputs []*part) instant {
	until := never
	for _, p := range inputs {
		e := view.expiries[p]
		at := e.Swept
		if j.swept.version == e.Version && p.at(view.sequence).MaxSequence <= j.swept.sequence {
			at = max(at, j.swept.at)
		}
		until = min(until, at)
	}
	return until
}

// claimParts gives a job those of some parts that are still there and free, each to be rewritten by itself.
func (s *Store) claimParts(j *job, id catalog.ID, wanted map[*part]bool) bool {
	m := &s.merger
	m.mu.Lock()
	defer m.mu.Unlock()
	snapshot := s.Snapshot()
	defer snapshot.Release()
	state := snapshot.layout.tables[id]
	if state == nil || m.wanted[id] > 0 {
		return false
	}
	j.def = state.definition
	for inputs := range slices.Chunk(state.parts, 1) {
		if wanted[inputs[0]] && !inputs[0].merging {
			j.merges = append(j.merges, inputs)
		}
	}
	if len(j.merges) > 0 {
		m.claim(j)
	}
	return len(j.merges) > 0
}
