package table

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/pgch/pgch/catalog"
)

const (
	// mergeInterval is how often the selector looks at parts that have only aged.
	mergeInterval = 5 * time.Second
	// coresPerMerge leaves most cores to queries and inserts.
	coresPerMerge = 4
	// quickMergeBytes bounds the one extra merge that may run for a crowded
	// partition, so that new parts do not pile up behind a long one.
	quickMergeBytes = 256 << 20
	// A part is rewritten by itself once one row in purgeShare is deleted, so at
	// most three rows are written for each that goes.
	purgeShare = 4
)

// merger decides which parts are being merged. Its mutex also guards the parts'
// merging and retry fields.
type merger struct {
	wake    signal
	mu      sync.Mutex
	running map[*job]bool
	// wanted counts the OPTIMIZEs that wait for a table's merges to end.
	wanted map[catalog.ID]int
	paused map[pause]bool
}

func (s *Store) runMerger(ctx context.Context) {
	for s.merger.wake.wait(ctx, mergeInterval) {
		for s.startMerge(ctx) {
		}
	}
}

// startMerge starts the cheapest merge that is due, if a slot is free, and reports whether it did.
func (s *Store) startMerge(ctx context.Context) bool {
	m := &s.merger
	m.mu.Lock()
	defer m.mu.Unlock()
	snapshot := s.Snapshot()
	defer snapshot.Release()

	for j := range m.running {
		if j.cancel != nil && j.staleIn(snapshot.layout) {
			j.cancel() // or a dropped table's files would last until its merge ends
		}
	}
	slots := max(1, runtime.GOMAXPROCS(0)/coresPerMerge) - len(m.running)
	maxBytes, minCrowd := min(maxMergeBytes, (s.dir.freeBytes.Load()-s.limits.reserveBytes)/2), 2
	if slots == 0 {
		maxBytes, minCrowd = min(maxBytes, quickMergeBytes), 2*roomyParts
	}
	if slots < 0 || ctx.Err() != nil {
		return false
	}
	var best *job
	bestCost := math.Inf(1)
	for id, state := range snapshot.layout.tables {
		if (len(state.parts) >= minCrowd || len(state.deleted) > 0) && m.wanted[id] == 0 && !m.paused[pause{table: id}] && s.maintains(id) {
			if j, cost := s.selectJob(state, minCrowd, maxBytes); cost < bestCost {
				best, bestCost = j, cost
			}
		}
	}
	if best == nil {
		return false
	}
	ctx, best.cancel = context.WithCancel(ctx)
	m.claim(best)
	s.background.Go(func() {
		defer best.cancel()
		err := s.rewrite(ctx, best)
		failed := err != nil && ctx.Err() == nil
		if failed {
			s.logger.Error("a merge failed and will be retried", "table", best.def.Name, "error", err)
		}
		m.finish(best, failed)
	})
	return true
}

// selectJob returns a table's cheapest merge and its cost. If that is small, the
// job takes the table's other small merges too, to share a file and a commit.
func (s *Store) selectJob(state *tableState, minCrowd int, maxBytes int64) (*job, float64) {
	now := time.Now()
	var best []*part
	var small [][]*part
	var candidates []candidate
	bestCost := math.Inf(1)
	free := func(p *part) bool { return p.memory == nil && !p.merging && p.retry.over(now) && !p.damaged() }
	for p, deleted := range state.deleted {
		if !free(p) || int64(deleted.len())*purgeShare < p.Rows {
			continue
		}
		left := int64(float64(p.Bytes) * (1 - float64(deleted.len())/float64(p.Rows)))
		if cost := float64(left + partOverhead); left <= maxBytes && cost < bestCost {
			best, bestCost = []*part{p}, cost
		}
		if p.Rows < int64(s.limits.sharedRows) && len(small) < maxSharedParts {
			small = append(small, []*part{p})
		}
	}
	purged := setOf(slices.Concat(small...))
	for _, partition := range state.partitions() {
		if len(partition) < minCrowd {
			continue
		}
		for _, neighbours := range appendNeighbours(nil, partition, func(p *part) bool { return free(p) && !purged[p] }) {
			candidates = candidates[:0]
			for _, p := range neighbours {
				candidates = append(candidates, candidate{p.Bytes, now.Sub(p.Modified), s.limits.weight(state.definition, p)})
			}
			chosen := selectMerge(candidates, len(partition), maxBytes)
			inputs := neighbours[chosen.lo:chosen.hi]
			if chosen.cost() < bestCost {
				best, bestCost = inputs, chosen.cost()
			}
			if len(inputs) > 0 && countRows(inputs) < int64(s.limits.sharedRows) && len(small) < maxSharedParts {
				small = append(small, inputs)
			}
		}
	}
	j := &job{def: state.definition, merges: [][]*part{best}, workers: 1}
	if len(small) > 0 && countRows(best) < int64(s.limits.sharedRows) {
		j.merges = small
	}
	return j, bestCost
}

// claim reserves a job's parts. The caller holds the mutex, and a snapshot that has them.
func (m *merger) claim(j *job) {
	inputs := j.inputs()
	retainFiles(inputs)
	for _, p := range inputs {
		p.merging = true
	}
	j.done, j.started, m.running[j] = make(chan struct{}), time.Now(), true
}

// finish gives back what claim took. Only the parts of a failed merge wait to be
// tried again, so a damaged one does not stop newer ones from merging.
func (m *merger) finish(j *job, failed bool) {
	inputs := j.inputs()
	releaseFiles(inputs)
	m.mu.Lock()
	for _, p := range inputs {
		if p.merging = false; failed {
			p.retry.fail()
		}
	}
	delete(m.running, j)
	m.mu.Unlock()
	close(j.done)
	m.wake.raise()
}

// pause names background work that is stopped: a table's merges or, with ttl, only its cleaning.
type pause struct {
	table catalog.ID
	ttl   bool
}

// PauseMerges stops or resumes a table's background merges, or with ttlOnly just
// those that remove expired rows, until the store closes. OPTIMIZE still runs.
func (s *Store) PauseMerges(id catalog.ID, ttlOnly, paused bool) {
	m := &s.merger
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wake.raise(); !paused {
		delete(m.paused, pause{id, ttlOnly})
		return
	}
	if m.paused == nil {
		m.paused = map[pause]bool{}
	}
	if m.paused[pause{id, ttlOnly}] = true; !ttlOnly {
		m.cancelMerges(id)
	}
}

func (m *merger) isPaused(id catalog.ID, ttl bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.paused[pause{id, false}] || m.paused[pause{id, ttl}]
}

// MergeInfo describes a merge that is running.
type MergeInfo struct {
	Table catalog.ID
	// PartNames are the inputs'.
	PartNames []string
	// Partition and PartitionID are as in PartInfo. A merge may serve several, and this is the first.
	Partition, PartitionID  string
	Started                 time.Time
	SourceRows, SourceBytes int64
	RowsRead, RowsWritten   int64
	ForTTL                  bool
}

// Merges describes the running merges, oldest first.
func (s *Store) Merges() (infos []MergeInfo) {
	s.merger.mu.Lock()
	defer s.merger.mu.Unlock()
	for j := range s.merger.running {
		inputs := j.inputs()
		names := make([]string, len(inputs))
		for i, p := range inputs {
			names[i] = j.def.partName(new(p.at(lastSequence)))
		}
		infos = append(infos, MergeInfo{
			Table: j.def.ID, Partition: j.def.partitionLabel(inputs[0].Partition), Started: j.started,
			PartitionID: j.def.partitionID(inputs[0].Partition), PartNames: names,
			SourceRows: countRows(inputs), SourceBytes: countBytes(inputs),
			RowsRead: j.progress.read.Load(), RowsWritten: j.progress.written.Load(), ForTTL: j.forTTL,
		})
	}
	slices.SortFunc(infos, func(a, b MergeInfo) int { return a.Started.Compare(b.Started) })
	return infos
}
