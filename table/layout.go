package table

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
)

// layout is which tables there are and which parts they have. It is immutable
// once published, and shares the states of unchanged tables with the one before.
// A layout holds a reference to each state and a state to its files, so taking a
// snapshot touches one counter.
type layout struct {
	catalog *catalog.Snapshot
	// tables also has the replicated tables that are hidden on this node.
	tables map[catalog.ID]*tableState
	shard  *shardState
	refs   atomic.Int64
	// parts is 0 until countParts.
	parts atomic.Int64
}

// countParts is for a published layout.
func (l *layout) countParts() (parts int) {
	if parts = int(l.parts.Load()); parts == 0 {
		for _, state := range l.tables {
			parts += len(state.parts)
		}
		l.parts.Store(int64(parts))
	}
	return parts
}

func (l *layout) release() {
	if l.refs.Add(-1) > 0 {
		return
	}
	for _, state := range l.tables {
		if state.refs.Add(-1) == 0 {
			state.files.release()
			releaseFiles(partsOf(state.detached))
		}
	}
}

// holding keeps the files of a state's parts. One that only adds parts to the
// state before refers to that one's holding, so its cost is that of what it adds.
type holding struct {
	parts   []*part
	earlier *holding
	refs    atomic.Int64
}

// with returns a holding, for the caller to release, of some parts and those of h, which may be nil.
func (h *holding) with(added []*part) *holding {
	if h != nil {
		if h.refs.Add(1); len(added) == 0 {
			return h
		}
	}
	next := &holding{parts: slices.Clone(added), earlier: h}
	retainFiles(added)
	next.refs.Store(1)
	return next
}

func (h *holding) release() {
	for ; h != nil && h.refs.Add(-1) == 0; h = h.earlier {
		releaseFiles(h.parts)
	}
}

// tableState is one table within a layout.
type tableState struct {
	*definition
	// parts is by MinSequence. The next state may append to it in place.
	parts []*part
	// In a draft, the first inherited parts are the published state's, and files is that state's too.
	inherited int
	files     *holding
	deleted   masks
	detached  []*detachedPart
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

// disinherit lets a draft change all of the state's parts.
func (t *tableState) disinherit() {
	if t.inherited > 0 {
		t.parts = slices.Clone(t.parts)
	}
	t.inherited, t.files = 0, nil
}

// seal puts a draft's parts in order, and keeps their files.
func (t *tableState) seal() {
	inOrder := func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.MinSequence, b.MinSequence), bytes.Compare(a.Partition, b.Partition))
	}
	if n := t.inherited; n > 0 && slices.ContainsFunc(t.parts[n:], func(p *part) bool { return inOrder(p, t.parts[n-1]) < 0 }) {
		t.disinherit()
	}
	slices.SortFunc(t.parts[t.inherited:], inOrder)
	t.files = t.files.with(t.parts[t.inherited:])
	retainFiles(partsOf(t.detached))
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
		slices.ContainsFunc(t.parts, func(p *part) bool { return p.at(lastSequence).MaxSequence > sequence })
}
