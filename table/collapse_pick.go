package table

import (
	"cmp"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// winners returns the rows that a Replacing or Collapsing engine keeps of each
// run of sorted rows. starts holds each run's first position, and then the end.
func (s *schema) winners(rows *rowSet, sorted, starts []uint32) ([]uint32, error) {
	if len(starts) > len(sorted) {
		return sorted, nil
	}
	if s.Engine == catalog.ReplacingMergeTree {
		if s.version < 0 {
			return lastOfEach(sorted, starts), nil
		}
		versions, err := rows.hold(s.version)
		if err != nil {
			return nil, err
		}
		return latestOfEach(versions, sorted, starts), nil
	}
	v, err := rows.hold(s.sign)
	if err != nil {
		return nil, err
	}
	signs, cancel := v.Flatten(new(column.Vector)).Ints, appendUncancelled
	if s.Engine == catalog.VersionedCollapsingMergeTree {
		cancel = appendUnpaired
	}
	kept := make([]uint32, 0, len(starts))
	for i, start := range starts[:len(starts)-1] {
		kept = cancel(kept, sorted[start:starts[i+1]], signs)
	}
	return kept, nil
}

func lastOfEach(sorted, starts []uint32) []uint32 {
	kept := make([]uint32, len(starts)-1)
	for i, end := range starts[1:] {
		kept[i] = sorted[end-1]
	}
	return kept
}

// latestOfEach returns each run's last row with the highest version.
func latestOfEach(versions *column.Vector, sorted, starts []uint32) []uint32 {
	switch {
	case versions.Shape == column.Packed:
		return greatestOfEach(versions.Codes, sorted, starts)
	case versions.Shape == column.Flat && versions.Type.Class() == column.Ints && versions.Type.Kind != column.UInt64:
		return greatestOfEach(versions.Ints, sorted, starts)
	}
	kept := make([]uint32, len(starts)-1)
	for i := range kept {
		kept[i] = sorted[starts[i]]
		for _, row := range sorted[starts[i]+1 : starts[i+1]] {
			if column.CompareRows(versions, int(row), versions, int(kept[i])) >= 0 {
				kept[i] = row
			}
		}
	}
	return kept
}

func greatestOfEach[T cmp.Ordered](values []T, sorted, starts []uint32) []uint32 {
	kept := make([]uint32, len(starts)-1)
	for i := range kept {
		best := sorted[starts[i]]
		greatest := values[best]
		for _, row := range sorted[starts[i]+1 : starts[i+1]] {
			if value := values[row]; value >= greatest {
				best, greatest = row, value
			}
		}
		kept[i] = best
	}
	return kept
}

// appendUncancelled is CollapsingMergeTree's rule. A surplus of states leaves the
// last, and one of cancellations the first. With neither, a run that ends in a
// state keeps both: the cancellation is for a state in some older part.
func appendUncancelled(kept, run []uint32, signs []int64) []uint32 {
	var balance int64
	firstCancellation, lastState := -1, -1
	for i, row := range run {
		if balance += signs[row]; signs[row] > 0 {
			lastState = i
		} else if firstCancellation < 0 {
			firstCancellation = i
		}
	}
	switch {
	case balance > 0:
		return append(kept, run[lastState])
	case balance < 0:
		return append(kept, run[firstCancellation])
	case lastState == len(run)-1:
		return append(kept, run[firstCancellation], run[lastState])
	}
	return kept
}

// appendUnpaired is VersionedCollapsingMergeTree's rule, for rows of one version:
// each cancels the latest of the other sign that is left.
func appendUnpaired(kept, run []uint32, signs []int64) []uint32 {
	before := len(kept)
	for _, row := range run {
		if last := len(kept) - 1; last >= before && signs[kept[last]] != signs[row] {
			kept = kept[:last]
		} else {
			kept = append(kept, row)
		}
	}
	return kept
}

// marker returns the column by which FINAL hides rows that merges keep, or -1,
// and the value that hides them.
func (s *schema) marker() (col int, hidden int64) {
	if s.Engine == catalog.CollapsingMergeTree {
		return s.sign, -1
	}
	return s.isDeleted, 1
}

// checkMarks refuses a sign other than 1 or -1, and an is_deleted other than 1 or 0.
func (s *schema) checkMarks(block *column.Batch) error {
	col, other := s.sign, int64(-1)
	if col < 0 {
		col, other = s.isDeleted, 0
	}
	if col < 0 {
		return nil
	}
	for _, mark := range block.Cols[col].Flatten(new(column.Vector)).Ints[:block.Len] {
		if mark != 1 && mark != other {
			name := s.Columns[col].Name
			return sqlerr.New(sqlerr.CheckViolation, "column %q of %s %q must be 1 or %d, not %d", name, s.Engine, s.Name, other, mark).
				About(sqlerr.Subject{Schema: s.Schema, Table: s.Name, Column: name})
		}
	}
	return nil
}
