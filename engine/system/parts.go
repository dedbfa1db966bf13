package system

import (
	"math"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

func init() {
	register("parts", parts)
	register("parts_columns", partsColumns)
	register("detached_parts", detachedParts)
	register("merges", merges)
}

type partRow struct {
	table.PartInfo
	def             *catalog.Table
	database, owner string
	// position is the column that a row of parts_columns describes.
	position int
}

func (s *Source) parts() (rows []partRow) {
	for _, t := range s.readableTables() {
		for _, part := range s.Snapshot.Parts(t.ID) {
			rows = append(rows, partRow{part, t, Database(t.Schema), s.Names.Catalog.Name(t.ID), 0})
		}
	}
	return rows
}

// parts has a row for each part that a query would read, so all are active.
func parts(s *Source) (*planner.Relation, error) { return relation(s.parts(), partFields()...), nil }

func partsColumns(s *Source) (*planner.Relation, error) {
	var rows []partRow
	for _, r := range s.parts() {
		for r.position = range r.def.Columns {
			if r.def.Columns[r.position].Stored() {
				rows = append(rows, r)
			}
		}
	}
	size := func(r partRow) table.ColumnSize {
		size, err := r.ColumnSize(r.position)
		if err != nil {
			sqlerr.Raise(err)
		}
		return size
	}
	bytes := func(r partRow) int64 { return size(r).Bytes }
	return relation(rows, append(partFields(),
		text("column", func(r partRow) string { return r.def.Columns[r.position].Name }),
		text("type", func(r partRow) string { return typeName(&r.def.Columns[r.position]) }),
		count("column_position", func(r partRow) int64 { return int64(r.position + 1) }),
		count("column_bytes_on_disk", bytes),
		count("column_data_compressed_bytes", bytes),
		count("column_data_uncompressed_bytes", func(r partRow) int64 { return size(r).RawBytes }),
	)...), nil
}

// span returns, in days or seconds, the part's bounds on
// the first column of some kind that its partition key reads, or zeros.
func (r partRow) span(kind column.Kind) (least, greatest int64) {
	for position, c := range r.def.Columns {
		if c.Type.Kind != kind || !slices.ContainsFunc(r.def.PartitionBy, func(key string) bool { return catalog.Mentions(key, c.Name) }) {
			continue
		}
		if least, greatest, err := r.Span(position); err != nil {
			sqlerr.Raise(err)
		} else if least <= greatest {
			perUnit := int64(math.Pow10(c.Type.Scale))
			return least / perUnit, greatest / perUnit
		}
	}
	return 0, 0
}

func partFields() []field[partRow] {
	bytes, name := func(r partRow) int64 { return r.Bytes }, func(r partRow) string { return r.Name }
	// The bounds of blocks are a part's only index, and count with their columns.
	none := func(partRow) int64 { return 0 }
	return []field[partRow]{
		text("database", func(r partRow) string { return r.database }),
		text("table", func(r partRow) string { return r.owner }),
		text("engine", func(r partRow) string { return string(r.def.Engine) }),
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
		count("marks", func(r partRow) int64 { return marks(r.PartInfo) }),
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
		number("min_date", column.TypeDate, func(r partRow) int64 { least, _ := r.span(column.Date); return least }),
		number("max_date", column.TypeDate, func(r partRow) int64 { _, greatest := r.span(column.Date); return greatest }),
		moment("min_time", func(r partRow) time.Time { least, _ := r.span(column.Instant); return time.Unix(least, 0) }),
		moment("max_time", func(r partRow) time.Time { _, greatest := r.span(column.Instant); return time.Unix(greatest, 0) }),
		count("data_version", func(r partRow) int64 { return int64(r.MinSequence) }),
		count("marks_bytes", none),
		count("primary_key_bytes_in_memory", none),
		count("primary_key_bytes_in_memory_allocated", none),
		moment("remove_time", func(partRow) time.Time { return time.Time{} }),
	}
}

// marks counts a part's blocks.
func marks(p table.PartInfo) int64 {
	return (p.Rows + p.DeletedRows + column.BlockRows - 1) / column.BlockRows
}

func partType(r partRow) string {
	if r.InMemory {
		return "InMemory"
	}
	return "Compact" // ClickHouse's word for a part with all its columns in one file
}

func merges(s *Source) (*planner.Relation, error) {
	type merge = table.MergeInfo
	cat, now, visible := s.Names.Catalog, time.Now(), s.readableTables()
	rows := slices.DeleteFunc(s.Store.Merges(), func(m merge) bool {
		return !slices.ContainsFunc(visible, func(t *catalog.Table) bool { return t.ID == m.Table })
	})
	return relation(rows,
		text("database", func(m merge) string { return Database(cat.SchemaOf(m.Table)) }),
		text("table", func(m merge) string { return cat.Name(m.Table) }),
		float("elapsed", func(m merge) float64 { return now.Sub(m.Started).Seconds() }),
		float("progress", func(m merge) float64 { return min(1, float64(m.RowsRead)/float64(max(1, m.SourceRows))) }),
		count("num_parts", func(m merge) int64 { return int64(len(m.PartNames)) }),
		texts("source_part_names", func(m merge) []string { return m.PartNames }),
		text("partition_id", func(m merge) string { return m.PartitionID }),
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
