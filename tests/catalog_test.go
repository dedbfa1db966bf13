package tests

import (
	"slices"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	_ "github.com/pgch/pgch/engine/system/pgcatalog" // registers its functions
	"github.com/pgch/pgch/vexec/fn"
)

// catalogExamples is the database that pgcatalog's examples assume.
var catalogExamples = []string{
	"CREATE TABLE t (id serial PRIMARY KEY, n int DEFAULT 7 CONSTRAINT positive CHECK (n > 0))",
	"COMMENT ON TABLE t IS 'a table'",
	"COMMENT ON COLUMN t.n IS 'a column'",
	"CREATE VIEW v AS SELECT 1 AS one",
}

func texts(t *testing.T, conn *pgx.Conn, query string, args ...any) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), query, args...)
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return all
}

func TestEveryCatalogFunctionIsDescribedAndItsExampleHolds(t *testing.T) {
	t.Parallel()
	conn := startServer(t).connect()
	execute(t, conn, catalogExamples...)
	names := texts(t, conn, `SELECT DISTINCT proname FROM pg_proc
		WHERE proname ~ '^(pg_|has_|to_reg|current_schema|currentDatabase|format_type|getdatabase)|_description$' AND NOT proretset AND obj_description(oid) <> 'I/O'`)
	if len(names) < 60 {
		t.Fatalf("pg_proc lists only %q", names)
	}
	for _, name := range names {
		f, _ := fn.Lookup(name)
		if f.Signature == "" || f.Description == "" {
			t.Errorf("%s is not described", name)
		}
		r := record{words: []string{"query"}, sql: "SELECT " + f.Example, rows: []string{f.Answer}}
		if err := r.check(r.run(t.Context(), conn.PgConn(), false), "none"); err != nil && f.Answer != "" {
			t.Errorf("%s: %v", f.Example, err)
		}
	}
}

func TestEveryCatalogHasTheColumnsThatItLists(t *testing.T) {
	t.Parallel()
	conn := startServer(t).connect()
	execute(t, conn, catalogExamples...)
	execute(t, conn, "CREATE INDEX ON t (abs(n)) WHERE n > 1", "CREATE MATERIALIZED VIEW m ENGINE = SummingMergeTree ORDER BY n AS SELECT n, count() AS c FROM t GROUP BY n")
	for _, name := range texts(t, conn, "SELECT oid::regclass::text FROM pg_class WHERE oid < 16384") {
		rows, _ := conn.Query(t.Context(), "SELECT * FROM "+name)
		var got []string
		for _, field := range rows.FieldDescriptions() {
			got = append(got, field.Name)
		}
		for rows.Next() {
			if _, err := rows.Values(); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if rows.Err() != nil {
			t.Errorf("%s: %v", name, rows.Err())
		}
		if want := texts(t, conn, "SELECT attname FROM pg_attribute WHERE attrelid = $1::text::regclass ORDER BY attnum", name); !slices.Equal(got, want) {
			t.Errorf("%s has the columns %q, and lists %q", name, got, want)
		}
		if slices.Contains(got, "oid") {
			if repeated := texts(t, conn, "SELECT oid::text FROM "+name+" GROUP BY oid HAVING count(*) > 1"); len(repeated) > 0 {
				t.Errorf("%s repeats the OIDs %v", name, repeated)
			}
		}
	}
}

func TestOIDsOutliveRenamesAndRestarts(t *testing.T) {
	t.Parallel()
	const all = `SELECT oid::text FROM pg_class UNION ALL SELECT oid::text FROM pg_type UNION ALL SELECT oid::text FROM pg_namespace
		UNION ALL SELECT oid::text FROM pg_constraint UNION ALL SELECT oid::text FROM pg_attrdef UNION ALL SELECT oid::text FROM pg_proc ORDER BY 1`
	s := startServer(t)
	conn := s.connect()
	execute(t, conn, catalogExamples...)
	before := texts(t, conn, all)
	execute(t, conn, "ALTER TABLE t RENAME n TO m", "ALTER TABLE t RENAME TO u", "ALTER SCHEMA public RENAME TO other")
	s.stop(syscall.SIGTERM)
	s.start()
	if after := texts(t, s.connect(), all); !slices.Equal(before, after) {
		t.Errorf("the OIDs were %v, and are %v", before, after)
	}
}

func TestSessionsSeeEachOtherButNotEachOthersTemporaryTables(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	one, other := s.connect(), s.connect()
	execute(t, other, "SET application_name = 'other'", "CREATE TEMPORARY TABLE secret (a int)", "BEGIN", "CREATE TABLE pending (a int)")
	for query, want := range map[string][]string{
		"SELECT state || ': ' || query FROM pg_stat_activity WHERE application_name = 'other'":                       {"idle in transaction: CREATE TABLE pending (a int)"},
		"SELECT table_name FROM information_schema.columns WHERE column_name = 'a'":                                  nil,
		"SELECT relname FROM pg_class WHERE oid > 16383 AND pg_is_other_temp_schema(relnamespace) AND relkind = 'r'": {"secret"},
		"SELECT relname FROM pg_class WHERE oid > 16383 AND pg_table_is_visible(oid)":                                nil,
	} {
		if got := texts(t, one, query); !slices.Equal(got, want) {
			t.Errorf("%s gave %q, want %q", query, got, want)
		}
	}
}
