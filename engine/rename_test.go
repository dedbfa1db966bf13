package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

const inboxWithViews = `CREATE TABLE inbox (k UInt8, n UInt8) ENGINE = MergeTree ORDER BY k; CREATE TABLE sums (k UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY k;
	CREATE MATERIALIZED VIEW feed TO sums AS SELECT k, sum(n) AS n FROM inbox GROUP BY k;
	CREATE MATERIALIZED VIEW exact AS SELECT k, sum(n) AS n FROM inbox GROUP BY k; INSERT INTO inbox VALUES (1, 1)`

func TestViewsStayWithAnExchangedName(t *testing.T) {
	c := newTester(t, inboxWithViews)
	c.run("CREATE TABLE next (extra String, n UInt32, k UInt8) ENGINE = MergeTree ORDER BY k; INSERT INTO next VALUES ('', 10, 1); EXCHANGE TABLES inbox AND next")
	c.run("INSERT INTO inbox VALUES ('', 100, 1); INSERT INTO next VALUES (1, 2)")
	c.want("SELECT * FROM sums FINAL", "1,101")
	c.want("SELECT * FROM exact", "1,110")
	c.run("DROP TABLE next")
	c.fails("EXCHANGE TABLES inbox AND feed", sqlerr.DependentObjectsStillExist)
}

func TestViewsStayWithAReplacedName(t *testing.T) {
	c := newTester(t, inboxWithViews)
	c.fails("CREATE OR REPLACE TABLE inbox (k UInt8) ENGINE = Memory", sqlerr.DependentObjectsStillExist)
	c.run("CREATE OR REPLACE TABLE inbox ENGINE = Memory AS SELECT n + 4 AS n, k FROM inbox")
	c.want("SELECT * FROM exact", "1,5")
	c.want("SELECT * FROM sums", "1,1")
	c.run("CREATE OR REPLACE TABLE sums (n UInt64, k UInt8) ENGINE = AggregatingMergeTree ORDER BY k; INSERT INTO inbox VALUES (2, 1); INSERT INTO inbox VALUES (3, 1)")
	c.want("SELECT * FROM sums FINAL", "5,1")
}

func TestRenameIsAllOrNothing(t *testing.T) {
	c := newTester(t, inboxWithViews)
	c.fails("RENAME TABLE inbox TO old, sums TO old", sqlerr.DuplicateTable)
	c.run("RENAME TABLE inbox TO old; INSERT INTO old VALUES (1, 2)")
	c.want("SELECT * FROM sums FINAL", "1,3")
}

func TestDetachedTableKeepsItsNameAndRows(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (k UInt8) ENGINE = MergeTree ORDER BY k; INSERT INTO t VALUES (1); DETACH TABLE t; DETACH TABLE IF EXISTS t")
	c.fails("SELECT * FROM t", sqlerr.UndefinedTable)
	c.want("SHOW TABLES", "")
	c.fails("CREATE TABLE t (k UInt8)", sqlerr.DuplicateTable)
	c.fails("CREATE OR REPLACE TABLE t (k UInt8)", sqlerr.DuplicateTable)
	c.want("ATTACH TABLE t; ATTACH TABLE IF NOT EXISTS t; SELECT * FROM t", "1")
	c.run(inboxWithViews)
	c.fails("DETACH TABLE sums", sqlerr.DependentObjectsStillExist, "feed")
}

func TestCloneTakesDefinitionAndRows(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (gone UInt8, k UInt8, ver UInt8, m UInt8 MATERIALIZED ver) ENGINE = ReplacingMergeTree(ver) ORDER BY k;
		INSERT INTO t VALUES (0, 1, 5); ALTER TABLE t DROP COLUMN gone, MODIFY COLUMN m MATERIALIZED 0; CREATE TABLE copy CLONE AS t; INSERT INTO copy VALUES (1, 4), (2, 1)`)
	c.want("SELECT *, m FROM copy FINAL ORDER BY k", "1,5,5|2,1,0")
	c.want("SELECT * FROM t", "1,5")
	c.fails("ALTER TABLE copy DROP COLUMN ver", sqlerr.InvalidTableDefinition)
	c.fails("ALTER TABLE copy MODIFY COLUMN ver String", sqlerr.DatatypeMismatch)
	c.fails("UPDATE copy SET ver = 9", sqlerr.InvalidColumnReference)
}
