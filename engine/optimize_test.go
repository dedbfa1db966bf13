package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestOptimizeDeduplicates(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (p UInt8, k UInt8, s String) ENGINE = MergeTree PARTITION BY p ORDER BY k;
		INSERT INTO t VALUES (1, 1, 'a'), (1, 1, 'b'), (1, 1, 'a'), (2, 1, 'a'), (2, 1, 'a')`)
	c.run("OPTIMIZE TABLE t PARTITION 1 DEDUPLICATE")
	c.want("SELECT * FROM t ORDER BY p, s", "1,1,a|1,1,b|2,1,a|2,1,a")
	c.fails("OPTIMIZE TABLE t DEDUPLICATE BY k", sqlerr.InvalidColumnReference, `"p"`)
	c.run("OPTIMIZE TABLE t DEDUPLICATE BY * EXCEPT (s)")
	c.want("SELECT * FROM t ORDER BY p", "1,1,a|2,1,a")
	c.fails("OPTIMIZE TABLE t FINAL CLEANUP", sqlerr.WrongObjectType)
}

func TestCleanupBringsNoVersionBack(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, v UInt8, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) PARTITION BY v ORDER BY k;
		INSERT INTO t VALUES (1, 1, 0), (1, 2, 1), (2, 2, 1), (3, 2, 0)`)
	c.run("OPTIMIZE TABLE t PARTITION 2 FINAL CLEANUP")
	c.want("SELECT k, v FROM t ORDER BY k, v", "1,1|1,2|3,2")
	c.run("OPTIMIZE TABLE t FINAL CLEANUP")
	c.want("SELECT k, v FROM t", "3,2")
}

func TestUpdatedRowsKeepTheirPlace(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt32, s String) ENGINE = ReplacingMergeTree ORDER BY k;
		CREATE TABLE signs (k UInt8, s String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY k`)
	c.run("SYSTEM STOP MERGES")
	c.run("INSERT INTO t SELECT number, 'old' FROM numbers(40000)")
	c.run("INSERT INTO t SELECT number * 2, 'new' FROM numbers(40000)")
	c.run("INSERT INTO t VALUES (30000, 'newest')")
	c.run("UPDATE t SET s = 'changed' WHERE s = 'old' AND k BETWEEN 29998 AND 30000")
	c.want("SELECT s FROM t FINAL WHERE k BETWEEN 29998 AND 30000 ORDER BY k", "new|changed|newest")
	c.want("SELECT count(*) FROM t", "80001")

	c.run("INSERT INTO signs SETTINGS optimize_on_insert = 0 VALUES (1, 'a', 1), (1, 'a', -1)")
	c.want("UPDATE signs SET s = 'b' WHERE sign = 1 RETURNING k", "1")
	c.want("SELECT count(*) FROM signs FINAL", "0")
}
