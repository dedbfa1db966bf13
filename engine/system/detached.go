package system

import "github.com/pgch/pgch/planner"

func init() { register("detached_parts", detachedParts) }

func detachedParts(s *Source) (*planner.Relation, error) {
	cat := s.Snapshot.Catalog()
	var rows []partRow
	for _, t := range s.readableTables() {
		for _, part := range s.Snapshot.DetachedParts(t.ID) {
			rows = append(rows, partRow{PartInfo: part, database: Database(t.Schema), owner: cat.Name(t.ID)})
		}
	}
	return relation(rows,
		text("database", func(r partRow) string { return r.database }),
		text("table", func(r partRow) string { return r.owner }),
		text("partition", func(r partRow) string { return r.Partition }),
		text("partition_id", func(r partRow) string { return r.PartitionID }),
		text("name", func(r partRow) string { return r.Name }),
		count("rows", func(r partRow) int64 { return r.Rows }),
		count("bytes_on_disk", func(r partRow) int64 { return r.Bytes }),
		text("reason", func(partRow) string { return "" }), // a part is detached only on request
	), nil
}
