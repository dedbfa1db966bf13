package system

import (
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/table"
)

func init() {
	register("parts", parts)
	register("merges", merges)
}

type partRow struct {
	table.PartInfo
	database, owner, engine string
}

// parts has a row for each part that a query would read, so all are active.
func parts(s *Source) (*planner.Relation, error) {
	var rows []partRow
	for _, t := range s.tables() {
		for _, part := range s.Snapshot.Parts(t.ID) {
			rows = append(rows, partRow{part, Database(t.Schema), s.Names.Catalog.Name(t.ID), string(t.Engine)})
		}
	}
	bytes, name := func(r partRow) int64 { return r.Bytes }, func(r partRow) string { return r.Name }
	return relation(rows,
		text("database", func(r partRow) string { return r.database }),
		text("table", func(r partRow) string { return r.owner }),
		text("engine", func(r partRow) string { return r.engine }),
		text("partition", func(r partRow) string { return r.Partition }),
		text("partition_id", func(r partRow) string { return r.PartitionID }),
		text("name", name),
		text("part_name", name),
		text("part_type", partType),
		text("disk_name", func(partRow) string { return "default" }),
		flag("active", func(partRow) bool { return true }),
		count("rows", func(r partRow) int64 { return r.Rows }),
		count("deleted_rows", func(r partRow) int64 { return r.DeletedRows }),
		flag("has_lightweight_delete", func(r partRow) bool { return r.DeletedRows > 0 }),
		count("marks", func(r partRow) int64 { return (r.Rows + r.DeletedRows + column.BlockRows - 1) / column.BlockRows }),
		count("bytes_on_disk", bytes),
		count("bytes", bytes),
		count("data_compressed_bytes", bytes),
		count("data_uncompressed_bytes", func(r partRow) int64 { return r.RawBytes }),
		number("level", column.TypeUInt32, func(r partRow) int64 { return int64(r.Level) }),
		number("min_block_number", column.TypeInt64, func(r partRow) int64 { return int64(r.MinSequence) }),
		number("max_block_number", column.TypeInt64, func(r partRow) int64 { return int64(r.MaxSequence) }),
		moment("modification_time", func(r partRow) time.Time { return r.Modified }),
		moment("delete_ttl_info_min", func(r partRow) time.Time { return r.MinExpiry }),
		moment("delete_ttl_info_max", func(r partRow) time.Time { return r.MaxExpiry }),
	), nil
}

func partType(r partRow) string {
	if r.InMemory {
		return "InMemory"
	}
	return "Compact" // ClickHouse's word for a part with all its columns in one file
}

func merges(s *Source) (*planner.Relation, error) {
	type merge = table.MergeInfo
	cat, now, visible := s.Names.Catalog, time.Now(), s.tables()
	rows := slices.DeleteFunc(s.Store.Merges(), func(m merge) bool {
		return !slices.ContainsFunc(visible, func(t *catalog.Table) bool { return t.ID == m.Table })
	})
	return relation(rows,
		text("database", func(m merge) string { return Database(cat.SchemaOf(m.Table)) }),
		text("table", func(m merge) string { return cat.Name(m.Table) }),
		float("elapsed", func(m merge) float64 { return now.Sub(m.Started).Seconds() }),
		float("progress", func(m merge) float64 { return min(1, float64(m.RowsRead)/float64(max(1, m.SourceRows))) }),
		count("num_parts", func(m merge) int64 { return int64(m.Parts) }),
		text("partition", func(m merge) string { return m.Partition }),
		flag("is_mutation", func(merge) bool { return false }),
		count("total_size_bytes_compressed", func(m merge) int64 { return m.SourceBytes }),
		count("rows_read", func(m merge) int64 { return m.RowsRead }),
		count("rows_written", func(m merge) int64 { return m.RowsWritten }),
		text("merge_type", func(m merge) string {
			if m.ForTTL {
				return "TTLDelete"
			}
			return "Regular"
		}),
	), nil
}
