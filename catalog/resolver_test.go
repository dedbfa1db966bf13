package catalog

import (
	"slices"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func sampleResolver(path ...string) Resolver {
	var change Change
	for i, schema := range []string{DefaultSchema, "ann", "Sales", "pg_temp_1", "pg_temp_2"} {
		change.Schemas = append(change.Schemas, &Schema{ID: ID(i + 1), Name: schema})
		change.Tables = append(change.Tables, &Table{ID: ID(i + 11), Schema: schema, Name: "t"})
	}
	change.Tables = append(change.Tables,
		&Table{ID: 20, Schema: DefaultSchema, Name: "pg_class", Indexes: []Index{{ID: 21, Name: "by_id"}}},
		&Table{ID: 22, Schema: "ann", Name: "U"}, &Table{ID: 23, Schema: DefaultSchema, Name: "u"},
	)
	return Resolver{
		Catalog: new(Snapshot).Apply(change), Path: path, User: "ann", Temporary: "pg_temp_1",
		Virtual: func(schema, name string) bool { return schema == PostgresSchema && name == "pg_class" },
	}
}

func TestSearchOrder(t *testing.T) {
	for _, c := range []struct {
		path               []string
		schema, name, want string
	}{
		{[]string{"public"}, "", "t", "pg_temp_1"},
		{[]string{"missing", "$user", "pg_temp"}, "", "t", "ann"},
		{[]string{"pg_temp_2", "default", "pg_temp"}, "", "t", "public"},
		{[]string{"public"}, "", "pg_class", "pg_catalog"},
		{[]string{"public", "pg_catalog"}, "", "pg_class", "public"},
		{[]string{"ann", "public"}, "", "u", "public"}, // an exact match beats an earlier schema
		{[]string{"ann"}, "", "u", "ann"},
		{nil, "sales", "T", "Sales"},
		{nil, "", "PG_CLASS", "pg_catalog"},
	} {
		if found, err := sampleResolver(c.path...).Resolve(c.schema, c.name); found.Schema != c.want {
			t.Errorf("%+v: found in %q, %v", c, found.Schema, err)
		}
	}
}

func TestOtherSessionsAndIndexes(t *testing.T) {
	r := sampleResolver("missing", "Sales", "public", "default")
	if _, err := r.Resolve("pg_temp_2", "t"); err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
		t.Errorf("another session's table: %v", err)
	}
	if found, _ := r.Find("", "by_id"); found.ID != 20 || found.Index == nil || found.Index.ID != 21 {
		t.Errorf("the index is %+v", found)
	}
	if _, ok := r.Catalog.Lookup(DefaultSchema, "by_id"); ok {
		t.Error("an index passed for a table")
	}
	if got := r.Schemas(true); !slices.Equal(got, []string{"pg_temp_1", "pg_catalog", "Sales", "public"}) || r.Current() != "Sales" {
		t.Errorf("the path is %q, and starts at %q", got, r.Current())
	}
}
