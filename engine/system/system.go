// Package system holds the virtual tables of the schema system, which describe
// a snapshot and the server in ClickHouse's terms. The planner reads them as it
// does any table.
package system

import (
	"maps"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/mv/schedule"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

const (
	// Schema is the name of the schema, and its value in a column "database".
	Schema = catalog.SystemSchema
	// DefaultDatabase is what these tables call catalog.DefaultSchema.
	DefaultDatabase = "default"
)

// Source is what a statement's system tables describe.
type Source struct {
	Writer    *mv.Writer
	Scheduler *schedule.Scheduler
	Snapshot  *table.Snapshot
	// Rights are the reader's, and ShowsUser says whose statements it may see.
	Rights    catalog.Rights
	ShowsUser func(name string) bool
	// Names resolves as the session does, in the snapshot's catalog.
	Names      catalog.Resolver
	Store      *table.Store
	Zone       *time.Location // the server's
	Cluster    Cluster
	Sessions   int
	Queries    *Queries
	Backups    *Backups
	Dictionary func(*catalog.View) *DictionaryState
	Settings   func() []Setting
}

// registry is filled by the init function of each table's file.
var registry = map[string]func(*Source) (*planner.Relation, error){}

func register(name string, read func(*Source) (*planner.Relation, error)) { registry[name] = read }

func names() []string { return slices.Sorted(maps.Keys(registry)) }

// Has reports whether there is a system table of exactly that name.
func Has(name string) bool { return registry[name] != nil }

// Database returns what these tables call a schema.
func Database(schema string) string {
	if catalog.IsDefaultSchema(schema) {
		return DefaultDatabase
	}
	return schema
}

// Relation returns a system table.
func (s *Source) Relation(name string) (*planner.Relation, error) {
	if read := registry[name]; read != nil {
		if err := s.checkOpen(name); err != nil {
			return nil, err
		}
		return read(s)
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", Schema+"."+name).Suggest(name, names())
}

// tables returns those that the session may see.
func (s *Source) tables() []*catalog.Table {
	return slices.DeleteFunc(slices.Clone(s.Names.Catalog.Tables()), func(t *catalog.Table) bool { return !s.sees(t.ID) })
}

// views returns those that the session may see.
func (s *Source) views() []*catalog.View {
	return slices.DeleteFunc(slices.Clone(s.Names.Catalog.Views()), func(v *catalog.View) bool { return !s.sees(v.ID) })
}
