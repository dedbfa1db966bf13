package system

import (
	"math"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec"
)

func init() {
	register("one", func(*Source) (*planner.Relation, error) {
		return relation([]bool{false}, flag("dummy", func(b bool) bool { return b })), nil
	})
	register("numbers", numbers)
	register("numbers_mt", numbers)
	register("databases", databases)
	register("settings", settings)
	register("table_engines", tableEngines)
	register("disks", disks)
}

func numbers(*Source) (*planner.Relation, error) {
	const endless = math.MaxInt64 / 4 // so that estimates can add it up
	return &planner.Relation{Fields: []column.Field{{Name: "number", Type: column.TypeUInt64}}, From: vexec.Numbers{Count: endless}, Rows: endless}, nil
}

func databases(s *Source) (*planner.Relation, error) {
	rows := []*catalog.Schema{{Name: catalog.InformationSchema}, {Name: catalog.PostgresSchema}, {Name: Schema}}
	rows = append(rows, s.schemas()...)
	return relation(slices.DeleteFunc(rows, func(r *catalog.Schema) bool { return catalog.IsTemporary(r.Name) }),
		text("name", func(r *catalog.Schema) string { return Database(r.Name) }),
		text("engine", func(*catalog.Schema) string { return "Atomic" }),
		text("comment", func(r *catalog.Schema) string { return r.Comment }),
	), nil
}

// Setting is a row of system.settings.
type Setting struct {
	Name, Value, Default, Type, Description string
	ReadOnly                                bool
}

func settings(s *Source) (*planner.Relation, error) {
	return relation(s.Settings(),
		text("name", func(r Setting) string { return r.Name }),
		text("value", func(r Setting) string { return r.Value }),
		flag("changed", func(r Setting) bool { return r.Value != r.Default }),
		text("description", func(r Setting) string { return r.Description }),
		flag("readonly", func(r Setting) bool { return r.ReadOnly }),
		text("type", func(r Setting) string { return r.Type }),
		text("default", func(r Setting) string { return r.Default }),
	), nil
}

func tableEngines(*Source) (*planner.Relation, error) {
	return relation(catalog.EngineNames(), text("name", func(name string) string { return name })), nil
}

func disks(s *Source) (*planner.Relation, error) {
	path, usage, err := s.Store.Disk()
	return relation([]string{path},
		text("name", func(string) string { return "default" }),
		text("path", func(path string) string { return path }),
		count("free_space", func(string) int64 { return int64(usage.AvailBytes) }),
		count("total_space", func(string) int64 { return int64(usage.TotalBytes) }),
	), err
}
