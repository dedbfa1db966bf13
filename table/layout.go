package table

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
)

// layout is which tables there are and which parts they have. It is immutable
// once published, and shares the states of unchanged tables with the one before.
// A layout holds a reference to each state and a state to each file, so taking a
// snapshot touches one counter.
type layout struct {
	catalog *catalog.Snapshot
	tables  map[catalog.ID]*tableState
	refs    atomic.Int64
}

func (l *layout) release() {
	if l.refs.Add(-1) > 0 {
		return
	}
	for _, state := range l.tables {
		if state.refs.Add(-1) == 0 {
			releaseFiles(state.parts)
		}
	}
}

// tableState is one table within a layout.
type tableState struct {
	*definition
	parts   []*part // by MinSequence
	deleted masks
	// editedAt is the sequence number of the last commit to delete rows since startup.
	editedAt uint64
	// partitions divides the parts. Only a published state may be asked.
	partitions func() [][]*part
	refs       atomic.Int64
}

func newTableState(def *definition, list []*part) *tableState {
	state := &tableState{definition: def, parts: list}
	state.partitions = sync.OnceValue(func() [][]*part { return byPartition(state.parts) })
	return state
}

// crowding returns the most parts that any one partition has.
func (t *tableState) crowding() (most int) {
	for _, partition := range t.partitions() {
		most = max(most, len(partition))
	}
	return most
}

// changedSince reports whether a commit after a sequence number added or deleted rows.
func (t *tableState) changedSince(sequence uint64) bool {
	return t.editedAt > sequence ||
		slices.ContainsFunc(t.parts, func(p *part) bool { return p.at(math.MaxUint64).MaxSequence > sequence })
}
