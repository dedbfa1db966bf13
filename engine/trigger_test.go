package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestOwnTargetShowsItsDeclaredColumns(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k text); CREATE MATERIALIZED VIEW v (k text, c int, note text DEFAULT 'x') ENGINE = Memory
		AS SELECT count(*) AS c, k FROM t GROUP BY k; INSERT INTO t VALUES ('a'); INSERT INTO v VALUES ('b', 2, 'y')`)
	c.want("SELECT * FROM v ORDER BY k", "a,1,x|b,2,y")
}

func TestWithDataPopulates(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT n FROM t WITH DATA")
	c.want("TABLE v", "1")
}

func TestSubqueryOfTheSourceSeesEachBlock(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY n;
		CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT count() AS rows, (SELECT count() FROM t) AS seen FROM t;
		INSERT INTO t SELECT number FROM numbers(600000) SETTINGS max_threads = 1`)
	c.want("SELECT count(*) > 1, bool_and(rows = seen), sum(seen) FROM v", "t,t,600000")
}

func TestViewKeepsLookupsUntilTheyChangeOrExpire(t *testing.T) {
	for _, query := range []string{
		"SELECT n FROM src JOIN allowed ON id = n",
		"SELECT n FROM src WHERE n IN (SELECT id FROM allowed)",
		"SELECT n FROM src WHERE n IN (SELECT id + 0 FROM allowed GROUP BY 1) AND now() > '2000-01-01'",
		"SELECT n FROM src WHERE n <= (SELECT max(id) FROM allowed)",
	} {
		c := newAgingTester(t, `CREATE TABLE src (n int); CREATE TABLE allowed (id int, until Date) ENGINE = MergeTree ORDER BY id TTL until;
			INSERT INTO allowed VALUES (1, '2030-01-09'), (2, '2030-01-03'); CREATE MATERIALIZED VIEW v ENGINE = Memory AS `+query)
		passes := func(want string) {
			t.Helper()
			for range 2 {
				c.run("DELETE FROM v")
				c.run("INSERT INTO src VALUES (1), (2), (3)")
				c.want("SELECT n FROM v ORDER BY n", want)
			}
		}
		passes("1|2")
		c.day.Store(4)
		passes("1")
		c.run("INSERT INTO allowed VALUES (2, '2030-01-09'), (3, '2030-01-05')")
		passes("1|2|3")
		c.day.Store(6)
		passes("1|2")
	}
}

func TestDefinitionsKeepTheirDictionaries(t *testing.T) {
	setup := "CREATE SCHEMA a; CREATE SCHEMA b;"
	for _, schema := range []string{"a", "b"} {
		setup += "CREATE DICTIONARY " + schema + ".d (id UInt64, name String) PRIMARY KEY id SOURCE(CLICKHOUSE(QUERY 'SELECT 1, ''" + schema + "''')) LAYOUT(FLAT()) LIFETIME(0);"
	}
	c := newTester(t, setup+`SET search_path = public, a;
		CREATE TABLE t (id UInt64, name String DEFAULT dictGet('d', 'name', id));
		CREATE MATERIALIZED VIEW fed ENGINE = Memory AS SELECT dictGet(d, 'name', id) AS name FROM t;
		CREATE VIEW plain AS SELECT dictGet('d', 'name', id) AS name FROM t;
		CREATE MATERIALIZED VIEW timed REFRESH AFTER 1 YEAR EMPTY AS SELECT dictGet('d', 'name', 1) AS name;
		SET search_path = public, b`)
	c.run("INSERT INTO t (id) VALUES (1)")
	c.run("INSERT INTO t (id) SETTINGS async_insert = 1, wait_for_async_insert = 0 VALUES (1)")
	for _, command := range []string{"FLUSH ASYNC INSERT QUEUE", "REFRESH VIEW timed", "WAIT VIEW timed"} {
		c.run("SYSTEM " + command)
	}
	c.want("SELECT name FROM t UNION ALL TABLE fed UNION ALL TABLE plain UNION ALL TABLE timed", "a|a|a|a|a|a|a")
	c.fails("DROP DICTIONARY a.d", sqlerr.DependentObjectsStillExist)
	c.fails("ALTER SCHEMA a RENAME TO z", sqlerr.DependentObjectsStillExist)
	c.run("DROP DICTIONARY b.d")
}

func TestPopulateDividesTooManyGroups(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt32, few UInt8) ENGINE = MergeTree ORDER BY (); INSERT INTO t SELECT number % 3000000, number % 2 FROM numbers(3100000);
		CREATE MATERIALIZED VIEW many ENGINE = MergeTree ORDER BY () POPULATE AS SELECT k, count() AS c FROM t GROUP BY k;
		CREATE MATERIALIZED VIEW few ENGINE = MergeTree ORDER BY () POPULATE AS SELECT few, count() AS c FROM t GROUP BY few`)
	c.want("SELECT count(*) > 3000000, sum(c) FROM many", "t,3100000")
	c.want("SELECT count(*), sum(c) FROM few", "2,3100000")
}
