package system

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/table"
)

func init() { register("parts", parts) }

type partRow struct {
	table.PartInfo
	database, owner, engine string
}

// parts has a row for each part that a query would read, so all are active.
func parts(s *Source) (*planner.Relation, error) {
	snapshot, session := s.Snapshot, s.Names
	cat := snapshot.Catalog()
	var rows []partRow
	for _, t := range cat.Tables() {
		if session.IsPrivate(t.Schema) {
			continue
		}
		for _, part := range snapshot.Parts(t.ID) {
			rows = append(rows, partRow{part, Database(t.Schema), cat.Name(t.ID), string(t.Engine)})
		}
	}
	bytes := func(r partRow) int64 { return r.Bytes }
	return relation(rows,
		text("database", func(r partRow) string { return r.database }),
		text("table", func(r partRow) string { return r.owner }),
		text("engine", func(r partRow) string { return r.engine }),
		text("partition", func(r partRow) string { return r.Partition }),
		text("name", func(r partRow) string { return r.Name }),
		text("part_type", partType),
		flag("active", func(partRow) bool { return true }),
		number("rows", column.TypeUInt64, func(r partRow) int64 { return r.Rows }),
		number("bytes_on_disk", column.TypeUInt64, bytes),
		number("bytes", column.TypeUInt64, bytes),
		number("data_compressed_bytes", column.TypeUInt64, bytes),
		number("data_uncompressed_bytes", column.TypeUInt64, func(r partRow) int64 { return r.RawBytes }),
		number("level", column.TypeUInt32, func(r partRow) int64 { return int64(r.Level) }),
		number("min_block_number", column.TypeInt64, func(r partRow) int64 { return int64(r.MinSequence) }),
		number("max_block_number", column.TypeInt64, func(r partRow) int64 { return int64(r.MaxSequence) }),
		number("modification_time", column.TypeDateTime, func(r partRow) int64 { return max(r.Modified.Unix(), 0) }),
	), nil
}

func partType(r partRow) string {
	if r.InMemory {
		return "InMemory"
	}
	return "Compact" // ClickHouse's word for a part with all its columns in one file
}
