package system

import (
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
)

func init() { register("tables", tables) }

type tableRow struct {
	database, name, engine, query, comment string
	orderBy, partitionBy                   []string
	// These are -1 for a relation that stores nothing itself.
	rows, bytes, parts int64
}

// tables has a row for each name. A view with a target of its own reports that target's keys and size.
func tables(s *Source) (*planner.Relation, error) {
	snapshot, session := s.Snapshot, s.Names
	cat := snapshot.Catalog()
	var rows []tableRow
	add := func(row tableRow, storage *catalog.Table) {
		if session.IsPrivate(row.database) {
			return
		}
		row.rows, row.bytes, row.parts = -1, -1, -1
		if storage != nil && storage.Engine != catalog.Null {
			parts := snapshot.Parts(storage.ID)
			row.orderBy, row.partitionBy = storage.OrderBy, storage.PartitionBy
			row.rows, row.bytes, row.parts = 0, 0, int64(len(parts))
			for _, part := range parts {
				row.rows, row.bytes = row.rows+part.Rows, row.bytes+part.Bytes
			}
		}
		rows = append(rows, row)
	}
	for _, t := range cat.Tables() {
		if t.Owner == 0 {
			add(tableRow{database: Database(t.Schema), name: t.Name, engine: string(t.Engine), comment: t.Comment}, t)
		}
	}
	for _, v := range cat.Views() {
		storage := cat.Table(v.Target)
		if storage != nil && storage.Owner != v.ID {
			storage = nil
		}
		engine := "MaterializedView"
		if v.Kind == catalog.Plain {
			engine = "View"
		}
		add(tableRow{database: Database(v.Schema), name: v.Name, engine: engine, query: session.Definition(v), comment: v.Comment}, storage)
	}
	for _, name := range names() {
		add(tableRow{database: Schema, name: name, engine: "System" + strings.ToUpper(name[:1]) + name[1:]}, nil)
	}

	count := column.TypeUInt64.WithNullable(true)
	sortingKey := func(r tableRow) string { return strings.Join(r.orderBy, ", ") }
	return relation(rows,
		text("database", func(r tableRow) string { return r.database }),
		text("name", func(r tableRow) string { return r.name }),
		text("engine", func(r tableRow) string { return r.engine }),
		flag("is_temporary", func(r tableRow) bool { return catalog.IsTemporary(r.database) }),
		text("as_select", func(r tableRow) string { return r.query }),
		text("partition_key", func(r tableRow) string { return strings.Join(r.partitionBy, ", ") }),
		text("sorting_key", sortingKey),
		text("primary_key", sortingKey),
		number("total_rows", count, func(r tableRow) int64 { return r.rows }),
		number("total_bytes", count, func(r tableRow) int64 { return r.bytes }),
		number("parts", count, func(r tableRow) int64 { return r.parts }),
		number("active_parts", count, func(r tableRow) int64 { return r.parts }),
		text("comment", func(r tableRow) string { return r.comment }),
	), nil
}
