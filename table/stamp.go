package table

import (
	"slices"

	"github.com/pgch/pgch/catalog"
)

// Stamp stands for a table's rows and the files that hold them. What was read
// under one snapshot stays right, and readable, under another with the same Stamp.
type Stamp struct {
	state *tableState
	// logged counts the rows of memory parts, which grow within one state.
	logged int64
	// expired counts the rows that a TTL hides, which only grow in number.
	expired int
}

// Stamp returns false if the table's rows are this snapshot's alone: its
// transaction has changed them, or a TTL changes their values.
func (s *Snapshot) Stamp(id catalog.ID) (Stamp, bool) {
	state, own := s.rowsOf(id)
	if state == nil || own != nil || s.err != nil {
		return Stamp{}, false
	}
	stamp := Stamp{state: state}
	if state.HasTTL() {
		view, err := s.table(id)
		if err != nil || state.Engine.MergesRows() || slices.ContainsFunc(view.parts, view.resetsIn) {
			return Stamp{}, false
		}
		for _, hidden := range view.deleted {
			stamp.expired += hidden.len()
		}
	}
	for _, p := range state.parts {
		if p.memory != nil {
			stamp.logged += p.at(s.sequence).Rows
		}
	}
	return stamp, true
}
