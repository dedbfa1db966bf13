package system

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// openTables are those that every role may read, since they show nothing of other roles' tables or
// statements. The rest, and any new one until it is listed, are for members of pg_monitor.
var openTables = []string{
	"backups", "clusters", "columns", "current_roles", "data_skipping_indices", "databases", "detached_parts", "detached_tables", "dictionaries", "disks",
	"events", "functions", "grants", "macros", "merges", "metrics", "mutations", "numbers", "numbers_mt", "one", "parts", "parts_columns", "processes",
	"projections", "query_log", "replicas", "role_grants", "roles", "settings", "summaries", "table_engines", "tables", "users", "view_refreshes", "views",
}

func (s *Source) checkOpen(name string) error {
	if s.Rights.Has(catalog.ReadAllStats) || slices.Contains(openTables, name) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for table %s", name).WithHint("It is for superusers and members of pg_monitor.")
}

// sees reports whether the reader may know of a relation.
func (s *Source) sees(id catalog.ID) bool {
	return !s.Names.IsPrivate(s.Names.Catalog.SchemaOf(id)) && (s.Rights.Has(catalog.ReadAllStats) || s.Rights.May(catalog.Show, id))
}

// failure hides why a view has failed from all but its owner and monitors, since an error may quote a row.
func (s *Source) failure(view *catalog.View, message string) string {
	if message == "" || s.Rights.Has(catalog.ReadAllStats) || s.Rights.May(catalog.Own, view.ID) {
		return message
	}
	return "an error that only the owner may see"
}

// schemas returns those in which the reader may see or create something, and the default one.
func (s *Source) schemas() []*catalog.Schema {
	used := map[string]bool{catalog.DefaultSchema: true}
	for _, r := range s.relations(false) {
		used[s.Names.Catalog.SchemaOf(r.id)] = true
	}
	return slices.DeleteFunc(s.Names.Catalog.Schemas(), func(schema *catalog.Schema) bool {
		held, _ := s.Rights.On(schema.ID)
		return !used[schema.Name] && held&^(catalog.Usage|catalog.Connect) == 0 && !s.Rights.Has(catalog.ReadAllStats)
	})
}

// readableTables leaves out those whose rows the reader may not see, since the names and bounds of parts tell of them.
func (s *Source) readableTables() []*catalog.Table {
	return slices.DeleteFunc(s.tables(), func(t *catalog.Table) bool {
		return !s.Rights.Has(catalog.ReadAllStats) && !s.Rights.May(catalog.Select, t.ID)
	})
}

// shown leaves out the statements of other users.
func (s *Source) shown(queries []*Query) []*Query {
	return slices.DeleteFunc(queries, func(q *Query) bool { return !s.ShowsUser(q.User) })
}
