package table

import "github.com/pgch/pgch/catalog"

// Stamp stands for a table's rows and the files that hold them. What was read
// under one snapshot stays right, and readable, under another with the same Stamp.
type Stamp struct {
	state *tableState
	// logged counts the rows of memory parts, which grow within one state.
	logged int64
}

// Stamp returns false if the table's rows are this snapshot's alone: its
// transaction has changed them, or they expire.
func (s *Snapshot) Stamp(id catalog.ID) (Stamp, bool) {
	state, own := s.rowsOf(id)
	if state == nil || own != nil || s.err != nil || state.HasTTL() {
		return Stamp{}, false
	}
	stamp := Stamp{state: state}
	for _, p := range state.parts {
		if p.memory != nil {
			stamp.logged += p.at(s.sequence).Rows
		}
	}
	return stamp, true
}
