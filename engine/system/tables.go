package system

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/table"
)

func init() {
	register("tables", tables)
	register("detached_tables", detachedTables)
}

// named is a relation that has a name of its own.
type named struct {
	// id is 0 for a system table.
	id                              catalog.ID
	database, name, engine, comment string
	detached                        bool
	view                            *catalog.View
	// storage is the table, or a view's own target, or else empty.
	storage *catalog.Table
}

func (s *Source) relations(detached bool) (all []named) {
	none := new(catalog.Table)
	for _, t := range s.tables() {
		if t.Owner == 0 {
			all = append(all, named{t.ID, Database(t.Schema), t.Name, t.EngineName(), t.Comment, t.Detached, nil, t})
		}
	}
	for _, v := range s.views() {
		r := named{v.ID, Database(v.Schema), v.Name, "MaterializedView", v.Comment, v.Detached, v, none}
		if target := s.Names.Catalog.Table(v.Target); target != nil && target.Owner == v.ID {
			r.storage = target
		}
		if v.Dictionary != nil {
			r.engine = "Dictionary"
		} else if v.Kind == catalog.Plain {
			r.engine = "View"
		}
		all = append(all, r)
	}
	for _, name := range names() {
		all = append(all, named{database: Schema, name: name, engine: "System" + strings.ToUpper(name[:1]) + name[1:], storage: none})
	}
	return slices.DeleteFunc(all, func(r named) bool { return r.detached != detached })
}

// tables has a row for each name. A view with a target of its own reports that target's keys and size.
func tables(s *Source) (*planner.Relation, error) {
	cat := s.Names.Catalog
	total := func(name string, of func(table.PartInfo) int64) field[named] {
		return number(name, column.TypeUInt64.WithNullable(true), func(r named) (sum int64) {
			if r.storage.ID == 0 || !holdsRows(r.storage) {
				return -1
			}
			for _, part := range s.Snapshot.Parts(r.storage.ID) {
				sum += of(part)
			}
			return sum
		})
	}
	rows, one := func(p table.PartInfo) int64 { return p.Rows }, func(table.PartInfo) int64 { return 1 }
	dependents := func(name string, spell func(*catalog.View) string) field[named] {
		return texts(name, func(r named) (all []string) {
			for _, v := range cat.Triggers(cmp.Or(r.storage.ID, r.id)) {
				all = append(all, spell(v))
			}
			return all
		})
	}
	definition := func(name string, print func(statement) string) field[named] {
		return text(name, func(r named) string {
			if r.id == 0 {
				return ""
			}
			return print(s.statementOf(r.id))
		})
	}
	name := func(r named) string { return r.name }
	return relation(s.relations(false),
		text("database", func(r named) string { return r.database }),
		text("name", name),
		text("engine", func(r named) string { return r.engine }),
		flag("is_temporary", func(r named) bool { return catalog.IsTemporary(r.database) }),
		dependents("dependencies_database", func(v *catalog.View) string { return Database(v.Schema) }),
		dependents("dependencies_table", func(v *catalog.View) string { return v.Name }),
		definition("create_table_query", func(st statement) string { return st.print(false) }),
		definition("engine_full", func(st statement) string { return strings.Join(st.engine, " ") }),
		text("as_select", func(r named) string {
			if r.view == nil || r.view.Dictionary != nil {
				return ""
			}
			return s.Names.Definition(r.view)
		}),
		text("partition_key", func(r named) string { return strings.Join(r.storage.PartitionBy, ", ") }),
		text("sorting_key", func(r named) string { return strings.Join(r.storage.OrderBy, ", ") }),
		text("primary_key", func(r named) string { return strings.Join(r.storage.IndexedKey(), ", ") }),
		text("sampling_key", func(r named) string { return r.storage.SampleBy }),
		text("storage_policy", func(r named) string {
			if !r.storage.Engine.HasKeys() {
				return ""
			}
			return "default"
		}),
		total("total_marks", marks),
		total("total_rows", rows),
		total("total_bytes", func(p table.PartInfo) int64 { return p.Bytes }),
		total("total_bytes_uncompressed", func(p table.PartInfo) int64 { return p.RawBytes }),
		total("parts", one),
		total("active_parts", one),
		text("comment", func(r named) string { return r.comment }),
		flag("has_own_data", func(r named) bool { return r.storage.ID != 0 && holdsRows(r.storage) }),
		text("table", name),
		total("rows", rows),
	), nil
}

func holdsRows(t *catalog.Table) bool { return t.Engine != catalog.Null && t.Distribution == nil }

func detachedTables(s *Source) (*planner.Relation, error) {
	return relation(s.relations(true),
		text("database", func(r named) string { return r.database }),
		text("table", func(r named) string { return r.name }),
		flag("is_permanently", func(named) bool { return true }),
	), nil
}
