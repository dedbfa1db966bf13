package vexec

import "github.com/pgch/pgch/column"

// SummaryStorage is a Storage that keeps summaries beside some of its parts. Over
// any other Storage, no part has one.
type SummaryStorage interface {
	// SummarySegments returns a summary's rows, for the parts that have them.
	SummarySegments(table, id uint64, columns []int) ([]column.SegmentOpener, error)
	// UncoveredSegments returns the table's own rows, for all other parts.
	UncoveredSegments(table, id uint64, columns []int) ([]column.SegmentOpener, error)
}

// Summarized is the rows of a table's summary. With Uncovered, they stand for the whole table.
type Summarized struct{ Table, Summary uint64 }

// Uncovered is the rows of a table that a summary does not stand for.
type Uncovered Summarized

// Projected is a table read through a summary that holds copies of its rows.
type Projected struct {
	Summarized
	// Positions maps each position in the table that may be read to one in the summary.
	Positions map[int]int
}

// Segments implements Relation.
func (s Summarized) Segments(env *Env, columns []int) ([]column.SegmentOpener, error) {
	if storage, ok := env.Storage.(SummaryStorage); ok {
		return storage.SummarySegments(s.Table, s.Summary, columns)
	}
	return nil, nil
}

// Segments implements Relation.
func (u Uncovered) Segments(env *Env, columns []int) ([]column.SegmentOpener, error) {
	if storage, ok := env.Storage.(SummaryStorage); ok {
		return storage.UncoveredSegments(u.Table, u.Summary, columns)
	}
	return Stored{Table: u.Table}.Segments(env, columns)
}

// Segments implements Relation.
func (p Projected) Segments(env *Env, columns []int) ([]column.SegmentOpener, error) {
	copied := make([]int, len(columns))
	for i, position := range columns {
		copied[i] = p.Positions[position]
	}
	covered, err := p.Summarized.Segments(env, copied)
	if err != nil {
		return nil, err
	}
	rest, err := Uncovered(p.Summarized).Segments(env, columns)
	return append(covered, rest...), err
}
