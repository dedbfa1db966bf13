package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

const twoMonths = `CREATE TABLE t (k UInt32, d Date) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(d) ORDER BY k;
	INSERT INTO t FORMAT Values (1, '2024-01-01'), (2, '2024-01-05'), (1, '2024-02-01')`

func TestHiddenColumnsSayWhereRowsAre(t *testing.T) {
	c := newTester(t, twoMonths)
	c.want("SELECT _partition_id, count(*) FROM t GROUP BY _partition_id ORDER BY 1", "202401,2|202402,1")
	c.want("SELECT count(*) FROM t u WHERE u._part IN (SELECT name FROM system.parts WHERE max_date = '2024-01-05')", "2")
	c.run("INSERT INTO t SELECT number, '2024-03-01' FROM numbers(40000)")
	if got := c.blocksRead("SELECT k FROM t WHERE _partition_id = '202402'"); got != 1 {
		t.Errorf("read %d blocks, want 1", got)
	}
	c.want("DELETE FROM t WHERE _partition_id <> '202402'; SELECT * FROM t", "1,2024-02-01")
	c.fails("SELECT _part FROM t FINAL", sqlerr.FeatureNotSupported)
}

func TestFinalCanKeepPartitionsApart(t *testing.T) {
	c := newTester(t, twoMonths)
	c.want("SELECT count(*) FROM t FINAL", "2")
	c.want("SELECT count(*) FROM t FINAL SETTINGS do_not_merge_across_partitions_select_final = 1", "3")
	c.want("SELECT count(*) FROM (SELECT * FROM t FINAL WHERE k = 1 SETTINGS do_not_merge_across_partitions_select_final = 1)", "2")
}

func TestAViewsOwnTargetTakesColumnActions(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, v UInt32) ENGINE = Log;
		CREATE MATERIALIZED VIEW m ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(v) AS v FROM t GROUP BY k;
		CREATE VIEW keys AS SELECT k FROM m; INSERT INTO t VALUES (1, 2)`)
	c.run("ALTER TABLE m ADD COLUMN n UInt64, ADD COLUMN p Nested(a UInt8, b String), MODIFY COLUMN k UInt16")
	c.run("ALTER TABLE m MODIFY QUERY SELECT k, sum(v) AS v, count() AS n FROM t GROUP BY k")
	c.run("ALTER TABLE m DROP COLUMN p; INSERT INTO t VALUES (1, 3)")
	c.want("SELECT * FROM m FINAL", "1,5,1")
	c.want("SELECT type FROM system.columns WHERE table = 'keys'", "Nullable(UInt16)")
	c.fails("ALTER TABLE m DROP COLUMN v", sqlerr.DependentObjectsStillExist)
	c.fails("ALTER TABLE m MODIFY COLUMN v ALIAS k", sqlerr.DependentObjectsStillExist)
}
