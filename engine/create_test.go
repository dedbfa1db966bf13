package engine

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestCreateTableIsCheckedUpFront(t *testing.T) {
	c := newTester(t, "")
	for definition, code := range map[string]sqlerr.Code{
		"(a Int32, a String)":                                        sqlerr.DuplicateColumn,
		"(a Nullable(Int32) NOT NULL)":                               sqlerr.SyntaxError,
		"(a Int32 CODEC(Brotli))":                                    sqlerr.UndefinedObject,
		"(a Int32 CODEC(ZSTD(99)))":                                  sqlerr.InvalidParameterValue,
		"(a Int32 CODEC(LZ4(1)))":                                    sqlerr.InvalidParameterValue,
		"(a Int32 DEFAULT 'x')":                                      sqlerr.InvalidTextRepresentation,
		"(a Int32 DEFAULT b)":                                        sqlerr.UndefinedColumn,
		"(a Int32 DEFAULT b, b Int32 DEFAULT a)":                     sqlerr.InvalidObjectDefinition,
		"(a Int32 DEFAULT (SELECT 1))":                               sqlerr.FeatureNotSupported,
		"(a Int32) ENGINE = GraphiteMergeTree ORDER BY a":            sqlerr.FeatureNotSupported,
		"(a Int32) ENGINE = MergeTree(a) ORDER BY a":                 sqlerr.InvalidTableDefinition,
		"(a Int32) ENGINE = SummingMergeTree(a) ORDER BY a":          sqlerr.InvalidTableDefinition,
		"(a Int32) ENGINE = SummingMergeTree(b) ORDER BY a":          sqlerr.UndefinedColumn,
		"(a Int32) ENGINE = Null ORDER BY a":                         sqlerr.InvalidTableDefinition,
		"(a Int32) ENGINE = MergeTree ORDER BY b":                    sqlerr.UndefinedColumn,
		"(a Int32) ENGINE = MergeTree ORDER BY sum(a)":               sqlerr.GroupingError,
		"(a Int32) ENGINE = MergeTree PARTITION BY now() ORDER BY a": sqlerr.InvalidObjectDefinition,
		"(a AggregateFunction(count)) ORDER BY a":                    sqlerr.InvalidObjectDefinition,
		"(a Int32, b Int32) ORDER BY (a, b) PRIMARY KEY b":           sqlerr.InvalidTableDefinition,
		"(a Int32) ORDER BY a SETTINGS storage_policy = 'cold'":      sqlerr.FeatureNotSupported,
		"AS missing":                           sqlerr.UndefinedTable,
		"AS SELECT 1 AS a, 2 AS a":             sqlerr.DuplicateColumn,
		"AS SELECT 1 % number FROM numbers(1)": sqlerr.DivisionByZero,
	} {
		c.fails("CREATE TABLE t "+definition, code)
	}
	c.fails("CREATE TABLE elsewhere.t (a Int32)", sqlerr.InvalidSchemaName)
	c.want("SHOW TABLES", "")
}

func TestPrimaryKeySortsOnly(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (id integer PRIMARY KEY, s text)")
	c.noticed("does not enforce uniqueness")
	c.want("INSERT INTO t VALUES (1), (1); SELECT count(*) FROM t", "2")
	c.fails("INSERT INTO t (s) VALUES ('x')", sqlerr.NotNullViolation)
	c.fails("CREATE TABLE t (a Int32)", sqlerr.DuplicateTable)
	c.run("CREATE TABLE IF NOT EXISTS t (a Int32)")
	c.noticed("skipping")
}

func TestCreateTableAs(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k Int32, n Int32 DEFAULT 5) ENGINE = SummingMergeTree ORDER BY k;
		CREATE TABLE same AS t; CREATE TABLE plain AS t ENGINE = MergeTree; CREATE TABLE sink AS t ENGINE = Null`)
	for table, want := range map[string]string{"same": "10", "plain": "5|5", "sink": ""} {
		c.run("INSERT INTO " + table + " (k) VALUES (1), (1)")
		c.run("OPTIMIZE TABLE " + table + " FINAL")
		c.want("SELECT n FROM "+table, want)
	}
	c.want("CREATE TABLE loose AS SELECT k, 'x' AS s FROM same; INSERT INTO loose VALUES (NULL, NULL); SELECT * FROM loose ORDER BY k", "1,x|NULL,NULL")
	c.want("CREATE TABLE typed (d Date, n UInt8) ORDER BY d AS SELECT '2024-01-01', 1; SELECT * FROM typed", "2024-01-01,1")
}

func TestMergeRules(t *testing.T) {
	c := newTester(t, `
		CREATE TABLE listed (k Int32, till Int32, cents Int32) ENGINE = SummingMergeTree(cents) ORDER BY k;
		CREATE TABLE simple (k Int32, top SimpleAggregateFunction(max, Int32)) ENGINE = AggregatingMergeTree ORDER BY k;
		INSERT INTO listed VALUES (1, 1, 1), (1, 2, 2), (1, 1, 4); INSERT INTO simple VALUES (1, 3), (1, 4)`)
	c.want("SELECT * FROM listed FINAL ORDER BY till", "1,1,5|1,2,2")
	c.want("SELECT * FROM simple FINAL", "1,4")

	// Each of two views fills one sum and gives the other a zero.
	c.run(`CREATE TABLE s (k Int32, status Int32, ms Int32);
		CREATE TABLE t (k Int32, status Int32, n UInt64, total Int64, top Int32) ENGINE = SummingMergeTree ORDER BY k;
		CREATE MATERIALIZED VIEW a TO t AS SELECT k, status, count() AS n, 0 AS total, max(ms) AS top FROM s GROUP BY k, status;
		CREATE MATERIALIZED VIEW b TO t AS SELECT k, status, 0 AS n, sum(ms) AS total FROM s GROUP BY k, status;
		INSERT INTO s VALUES (1, 200, 5), (1, 404, 1); INSERT INTO s VALUES (1, 200, 3)`)
	c.want("SELECT * FROM t FINAL ORDER BY status", "1,200,2,8,5|1,404,1,1,1")
	c.fails("CREATE MATERIALIZED VIEW c TO t AS SELECT k, min(ms) AS top FROM s GROUP BY k", sqlerr.InvalidObjectDefinition, "top")
}

func TestCreateViewIsCheckedUpFront(t *testing.T) {
	c := newTester(t, `CREATE TABLE s (a Int32); CREATE TABLE t AS s; CREATE TABLE u AS s; CREATE TABLE strict (a integer, b integer NOT NULL);
		CREATE MATERIALIZED VIEW st TO t AS SELECT a FROM s; CREATE MATERIALIZED VIEW tu TO u AS SELECT a FROM t`)
	for definition, code := range map[string]sqlerr.Code{
		"TO s AS SELECT a FROM s":                          sqlerr.InvalidObjectDefinition,
		"TO s AS SELECT a FROM tu":                         sqlerr.InvalidObjectDefinition,
		"TO t AS SELECT a + 1 FROM s":                      sqlerr.UndefinedColumn,
		"TO t AS SELECT a, a FROM s":                       sqlerr.DuplicateColumn,
		"TO t AS SELECT now() AS a FROM s":                 sqlerr.DatatypeMismatch,
		"TO t (a String) AS SELECT a FROM s":               sqlerr.FeatureNotSupported,
		"TO strict AS SELECT a FROM s":                     sqlerr.NotNullViolation,
		"TO missing AS SELECT a FROM s":                    sqlerr.UndefinedTable,
		"TO t AS SELECT dummy AS a FROM system.one":        sqlerr.FeatureNotSupported,
		"ENGINE = MergeTree ORDER BY b AS SELECT a FROM s": sqlerr.UndefinedColumn,
	} {
		c.fails("CREATE MATERIALIZED VIEW v "+definition, code)
	}
}

func TestDefinitionsKeepTheirMeaning(t *testing.T) {
	fs := vfs.NewMem()
	e := openEngine(t, Options{FS: fs})
	c := connect(t, e)
	c.run("SET dialect = 'clickhouse'; SET TIME ZONE 9")
	c.run(`CREATE TABLE Events (n Int32, at DateTime, half Float64 DEFAULT n / 2);
		CREATE MATERIALIZED VIEW v AS SELECT n / 2 AS half, at::date AS local, toHour(at) AS hour FROM events`)
	c.run("CREATE TABLE events (other String)")
	e.Close()

	zone, _ := column.LoadZone("America/Lima")
	e = openEngine(t, Options{FS: fs, Zone: zone})
	defer e.Close()
	c = connect(t, e)
	c.run(`INSERT INTO "Events" (n, at) VALUES (7, '2024-01-01 20:00:00+00')`)
	c.want(`SELECT e.half, v.* FROM "Events" e, v`, "3.5,3.5,2024-01-02,20")
}
