package pgcatalog

import (
	"slices"
	"testing"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func sampleCatalog() *catalog.Snapshot {
	columns := []catalog.Column{{ID: 1, Name: "n", Type: column.TypeInt32}}
	return new(catalog.Snapshot).Apply(catalog.Change{
		Schemas: []*catalog.Schema{{ID: firstID, Name: catalog.DefaultSchema}, {ID: 3, Name: "Odd one"}},
		Tables: []*catalog.Table{
			{ID: 4, Schema: catalog.DefaultSchema, Name: "t", Columns: columns},
			{ID: 5, Schema: "Odd one", Name: `a"b.c`, Columns: columns},
			{ID: 6, Schema: catalog.DefaultSchema, Name: "pg_class", Columns: columns},
		},
	})
}

func readerOf(server *Server, cat *catalog.Snapshot) *Reader {
	return &Reader{Server: server, Names: catalog.Resolver{Catalog: cat, Path: []string{catalog.DefaultSchema}}, Database: "postgres"}
}

// read scans one column of pg_class. Its Reader has no Snapshot, so computing a size would panic.
func read(r *Reader, name string) *column.Vector {
	rel, _ := r.Relation(catalog.PostgresSchema, "pg_class")
	return rel.From.(scan).columns[slices.IndexFunc(rel.Fields, func(f column.Field) bool { return f.Name == name })](r)
}

func TestColumnsAreKeptUntilTheDefinitionsChange(t *testing.T) {
	server, cat := new(Server), sampleCatalog()
	first := read(readerOf(server, cat), "relname")
	if read(readerOf(server, cat), "relname") != first {
		t.Error("the column was computed twice")
	}
	after := read(readerOf(server, cat.Apply(catalog.Change{Drop: []catalog.ID{4}})), "relname")
	if !slices.Contains(first.Strings, "t") || slices.Contains(after.Strings, "t") {
		t.Errorf("the names were %q, and are %q", first.Strings, after.Strings)
	}
}

func TestEveryBuiltInTypeHasItsFacts(t *testing.T) {
	for _, pg := range column.PGTypes() {
		if facts := factsOf(pg); facts.align == "" || findProcedure(facts.routines[0]) == nil {
			t.Errorf("%s has %+v", pg.Name, facts)
		}
	}
}
