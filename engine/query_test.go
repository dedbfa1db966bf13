package engine

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestShowTables(t *testing.T) {
	c := newTester(t, `CREATE TABLE b (n Int32); CREATE TABLE "Ab" AS b;
		CREATE MATERIALIZED VIEW a ENGINE = MergeTree ORDER BY n AS SELECT n FROM b`)
	c.want("SHOW TABLES", "Ab|a|b")
	c.want("SHOW TABLES ILIKE 'a%'", "Ab|a")
	c.want("SHOW TABLES NOT LIKE 'a%'", "Ab|b")
	c.want("SHOW TABLES FROM system LIKE 'p%s'", "parts|parts_columns|processes|projections")
	c.fails("SHOW TABLES FROM nowhere", sqlerr.InvalidSchemaName)
	c.fails("INSERT INTO system.one VALUES (1)", sqlerr.InsufficientPrivilege)
}

func TestExplainRunsNothing(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32); INSERT INTO t VALUES (0)")
	if plan := c.run("EXPLAIN SELECT n FROM t WHERE n > (SELECT 1 / n FROM t)"); !strings.Contains(plan, "Scan") {
		t.Errorf("the plan is %s", plan)
	}
}

func TestReadingAViewShowsItsOwnColumns(t *testing.T) {
	c := newTester(t, `CREATE TABLE s (a Int32, b Int32); CREATE TABLE t (c Int32, b Int32, a Int32);
		CREATE MATERIALIZED VIEW v TO t AS SELECT a, b FROM s; INSERT INTO s VALUES (1, 2); INSERT INTO v VALUES (3, 4)`)
	c.want("SELECT * FROM v ORDER BY a", "1,2|3,4")
	c.want("SELECT * FROM t ORDER BY a", "0,2,1|0,4,3")
}
