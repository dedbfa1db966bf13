package system

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

func init() { register("columns", columns) }

type columnRow struct {
	*catalog.Column
	of       named
	position int
}

// columns describes the columns of every table and view, but not those of the system tables.
func columns(s *Source) (*planner.Relation, error) {
	var rows []columnRow
	for _, r := range s.relations(false) {
		all := s.Names.Catalog.Columns(r.id)
		for i := range all {
			rows = append(rows, columnRow{&all[i], r, i})
		}
	}
	inKey := func(name string, key func(*catalog.Table) []string) field[columnRow] {
		return flag(name, func(r columnRow) bool {
			return slices.ContainsFunc(key(r.of.storage), func(text string) bool { return catalog.Mentions(text, r.Name) })
		})
	}
	sizes := map[catalog.ID][]table.ColumnSize{}
	size := func(r columnRow) table.ColumnSize {
		id := r.of.storage.ID
		if id != 0 && sizes[id] == nil {
			var err error
			if sizes[id], err = s.Snapshot.ColumnSizes(id); err != nil {
				sqlerr.Raise(err)
			}
		}
		if r.position >= len(sizes[id]) {
			return table.ColumnSize{}
		}
		return sizes[id][r.position]
	}
	name := func(r columnRow) string { return r.Name }
	return relation(rows,
		text("database", func(r columnRow) string { return r.of.database }),
		text("table", func(r columnRow) string { return r.of.name }),
		text("name", name),
		text("type", func(r columnRow) string { return typeName(r.Column) }),
		count("position", func(r columnRow) int64 { return int64(r.position + 1) }),
		text("default_kind", func(r columnRow) string { return defaultKind(r.Column) }),
		text("default_expression", func(r columnRow) string { return r.Default }),
		count("data_compressed_bytes", func(r columnRow) int64 { return size(r).Bytes }),
		count("data_uncompressed_bytes", func(r columnRow) int64 { return size(r).RawBytes }),
		text("comment", func(r columnRow) string { return r.Comment }),
		inKey("is_in_partition_key", func(t *catalog.Table) []string { return t.PartitionBy }),
		inKey("is_in_sorting_key", func(t *catalog.Table) []string { return t.OrderBy }),
		inKey("is_in_primary_key", (*catalog.Table).IndexedKey),
		inKey("is_in_sampling_key", func(t *catalog.Table) []string { return []string{t.SampleBy} }),
		text("compression_codec", func(r columnRow) string { return codec(r.Column) }),
		text("column", name),
	), nil
}

// Describe returns the result of DESCRIBE for some columns.
func Describe(columns []catalog.Column) *planner.Relation {
	type row = catalog.Column
	return relation(columns,
		text("name", func(c row) string { return c.Name }),
		text("type", func(c row) string { return typeName(&c) }),
		text("default_type", func(c row) string { return defaultKind(&c) }),
		text("default_expression", func(c row) string { return c.Default }),
		text("comment", func(c row) string { return c.Comment }),
		text("codec_expression", func(c row) string { return c.Codec.Text }),
		text("ttl_expression", func(c row) string { return c.TTL }),
	)
}
