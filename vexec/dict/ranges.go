package dict

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/pgch/pgch/column"
)

// ranges finds, among the rows of a key, the one whose span has a point. Rows are sorted by key, start and end.
type ranges struct {
	// The rows of key k are first[k] to first[k+1].
	first []uint32
	spans []span
	// reach has, for each row, the greatest end of its key's spans up to it.
	reach  []int64
	latest bool
}

// span includes both ends.
type span struct{ start, end int64 }

// ordinal returns a row as a number that orders as it does, or ifNull.
func ordinal(v *column.Vector, row int, ifNull int64) int64 {
	switch {
	case v.IsNull(row):
		return ifNull
	case v.Type.Kind == column.UInt64:
		return v.Int(row) ^ math.MinInt64
	}
	return v.Int(row)
}

// newRanges sorts the kept rows, which have the given numbers of keys, and returns their new order.
func newRanges(def *Definition, rows *column.Batch, kept, numbers []uint32, keys int) (*ranges, []uint32) {
	type entry struct {
		span
		key, row uint32
	}
	starts, ends, entries := rows.Cols[def.Range[0]], rows.Cols[def.Range[1]], make([]entry, len(kept))
	for i, row := range kept {
		entries[i] = entry{span{ordinal(starts, int(row), math.MinInt64), ordinal(ends, int(row), math.MaxInt64)}, numbers[i], row}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), cmp.Compare(a.row, b.row))
	})
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return a.key == b.key && a.span == b.span })
	r, sorted := &ranges{first: make([]uint32, keys+1), latest: def.LatestRange}, make([]uint32, len(entries))
	for i, e := range entries {
		reach := e.end
		if i > 0 && entries[i-1].key == e.key {
			reach = max(reach, r.reach[i-1])
		}
		r.spans, r.reach, r.first[e.key+1], sorted[i] = append(r.spans, e.span), append(r.reach, reach), uint32(i+1), e.row
	}
	return r, sorted
}

// find returns the row that holds at a point for a key, or the number of rows.
func (r *ranges) find(key uint32, point int64) uint32 {
	if int(key)+1 < len(r.first) {
		lo, hi := int(r.first[key]), int(r.first[key+1])
		hi = lo + sort.Search(hi-lo, func(i int) bool { return r.spans[lo+i].start > point })
		lo += sort.Search(hi-lo, func(i int) bool { return r.reach[lo+i] >= point })
		if lo < hi && !r.latest {
			return uint32(lo)
		}
		for row := hi - 1; row >= lo; row-- {
			if r.spans[row].end >= point {
				return uint32(row)
			}
		}
	}
	return uint32(len(r.spans))
}
