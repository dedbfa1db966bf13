package table

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// rivals divides parts into the sets whose rows FINAL collapses together, each in
// the order of precedence. Where one key can lie in several partitions, the
// greatest comes last: unlike the order of commits, no merge can blur that.
func (s *schema) rivals(parts []*part) ([][]*part, error) {
	partitions := byPartition(parts)
	if !s.spansPartitions || len(partitions) < 2 {
		return partitions, nil
	}
	keys := column.NewBatch(s.partitionKey.types())
	for _, partition := range partitions {
		values, err := s.partitionValues(partition[0].Partition)
		if err != nil {
			return nil, err
		}
		keys.Append(values)
	}
	var all []*part
	for _, i := range sortRows(keys.Cols, keys.Len) {
		all = append(all, partitions[i]...)
	}
	return [][]*part{all}, nil
}

// overlapping is rivals, divided further where parts have no range of keys in common.
// With apart, no set spans partitions.
func (s *Snapshot) overlapping(view *tableView, schema *schema, apart bool) (sets [][]*part, err error) {
	var rivals [][]*part
	if apart {
		rivals = byPartition(view.parts)
	} else if rivals, err = schema.rivals(view.parts); err != nil {
		return nil, err
	}
	reader := view.reader(schema.all, nil)
	for _, parts := range rivals {
		if len(parts) == 1 || countRows(parts) < int64(len(parts)*s.store.limits.sharedRows) {
			sets = append(sets, parts) // merging these costs less than finding their ends
			continue
		}
		ends := column.NewBatch(schema.orderKey.types())
		for _, p := range parts {
			if err := schema.appendEnds(ends, p, reader); err != nil {
				return nil, err
			}
		}
		sets = appendOverlapping(sets, parts, ends)
	}
	return sets, nil
}

// appendEnds adds two rows: a part's least and greatest sorting keys.
func (s *schema) appendEnds(dst *column.Batch, p *part, reader *partReader) error {
	segments, err := reader.appendSegments(nil, p, 0)
	if err != nil {
		return err
	}
	whole, rows := run{segments: segments}, int(p.at(reader.sequence).Rows)
	var spans []span
	if p.memory != nil {
		spans, err = whole.appendSpans(nil, 0, rows)
	} else if spans, err = whole.appendSpans(nil, 0, 1); err == nil {
		spans, err = whole.appendSpans(spans, rows-1, rows)
	}
	if err != nil {
		return err
	}
	some := rowsOf(s.types, spans)
	keys, err := some.key(s.orderKey)
	if err != nil {
		return err
	}
	sorted := sortRows(keys, some.Len)
	var ends column.Batch
	ends.Gather(&column.Batch{Cols: keys, Len: some.Len}, []uint32{sorted[0], sorted[some.Len-1]})
	dst.Append(&ends)
	return nil
}

// appendOverlapping adds the sets of parts that overlap, directly or through
// others, keeping their order. Rows 2i and 2i+1 of ends bound part i.
func appendOverlapping(sets [][]*part, parts []*part, ends *column.Batch) [][]*part {
	byStart := positionsUpTo(len(parts))
	slices.SortFunc(byStart, func(a, b int) int { return compareKeys(ends.Cols, 2*a, ends.Cols, 2*b) })
	for len(byStart) > 0 {
		n, reach := 1, 2*byStart[0]+1
		for ; n < len(byStart) && compareKeys(ends.Cols, 2*byStart[n], ends.Cols, reach) <= 0; n++ {
			if end := 2*byStart[n] + 1; compareKeys(ends.Cols, end, ends.Cols, reach) > 0 {
				reach = end
			}
		}
		slices.Sort(byStart[:n])
		sets, byStart = append(sets, pick(parts, byStart[:n])), byStart[n:]
	}
	return sets
}
