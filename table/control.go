package table

import (
	"math"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
)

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
			names[i] = j.def.partName(new(p.at(math.MaxUint64)))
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
