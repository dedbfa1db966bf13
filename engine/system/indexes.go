package system

import (
	"cmp"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/table"
)

func init() { register("data_skipping_indices", skipIndexes) }

type indexRow struct {
	catalog.SkipIndex
	table.Coverage
	database, owner string
}

// skipIndexes includes those that CREATE INDEX made, whose type is auto unless it was given.
func skipIndexes(s *Source) (*planner.Relation, error) {
	var rows []indexRow
	for _, t := range s.tables() {
		for _, index := range t.AllSkipIndexes() {
			index.Type = cmp.Or(index.Type, "auto")
			rows = append(rows, indexRow{index, s.Snapshot.Coverage(t.ID, index.ID), Database(t.Schema), s.Names.Catalog.Name(t.ID)})
		}
	}
	return relation(rows,
		text("database", func(r indexRow) string { return r.database }),
		text("table", func(r indexRow) string { return r.owner }),
		text("name", func(r indexRow) string { return r.Name }),
		text("type", func(r indexRow) string { return r.Type }),
		text("type_full", func(r indexRow) string { return indexType(r.SkipIndex) }),
		text("expr", func(r indexRow) string { return strings.Join(r.Exprs, ", ") }),
		count("granularity", func(r indexRow) int64 { return int64(max(r.Granularity, 1)) }),
		count("data_compressed_bytes", func(r indexRow) int64 { return r.Bytes }),
		count("parts", func(r indexRow) int64 { return int64(r.Parts) }),
		count("covered_parts", func(r indexRow) int64 { return int64(r.CoveredParts) }),
	), nil
}
