package table

import (
	"weak"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

// SummaryPart is the rows that a summary has for one part. They can be read while their snapshot lasts.
type SummaryPart struct {
	side       *side
	derivation *derivation
}

// SummaryPartID is the same in all snapshots that have the same rows for the same part. It keeps nothing alive.
type SummaryPartID struct{ side weak.Pointer[side] }

// SummaryParts divides what SummarySegments returns. It leaves out parts for which the summary has no rows.
func (s *Snapshot) SummaryParts(table, id catalog.ID) (parts []SummaryPart, err error) {
	c, err := s.coverage(table, id)
	if err != nil {
		return nil, err
	}
	for _, side := range c.sides {
		if side.Rows > 0 {
			parts = append(parts, SummaryPart{side, c.derivation})
		}
	}
	return parts, nil
}

// ID identifies the rows.
func (p SummaryPart) ID() SummaryPartID { return SummaryPartID{weak.Make(p.side)} }

// Rows counts them.
func (p SummaryPart) Rows() int64 { return p.side.Rows }

// Segments returns some of their columns.
func (p SummaryPart) Segments(columns []int) ([]column.SegmentOpener, error) {
	return p.side.segments(p.derivation, columns)
}
