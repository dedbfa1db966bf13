package table

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

// PartIdentity stands for the same rows for as long as the store is open. It is zero for rows in memory.
type PartIdentity struct {
	file  uint64
	group int
}

// WholePart is a part with all that it stores, deleted and expired rows too.
type WholePart struct {
	Identity PartIdentity
	Segments []column.SegmentOpener
}

// WholeParts returns some columns of a table's parts, for finding out what stays true of a part whatever is deleted.
func (s *Snapshot) WholeParts(id catalog.ID, columns []int) ([]WholePart, error) {
	view, err := s.storedTable(id)
	if err != nil {
		return nil, err
	}
	view.deleted = nil
	segments, err := s.segmentsOf(view, columns)
	if err != nil {
		return nil, err
	}
	whole := make([]WholePart, len(view.parts))
	for _, segment := range segments {
		w := &whole[segment.Part-1]
		if p := view.parts[segment.Part-1]; p.memory == nil {
			w.Identity = PartIdentity{p.File, p.Group + 1}
		}
		w.Segments = append(w.Segments, segment)
	}
	return whole, nil
}
