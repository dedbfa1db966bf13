package engine

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestAlterThatChangesNoValueKeepsTheParts(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt32, s String) ENGINE = MergeTree ORDER BY k; INSERT INTO t SELECT number, 'x' FROM numbers(40000)`)
	const parts = "SELECT name FROM system.parts WHERE table = 't'"
	before := c.run(parts)
	c.run(`ALTER TABLE t ADD COLUMN n UInt8 DEFAULT 7 FIRST, ADD COLUMN a UInt64 ALIAS k + n AFTER k, RENAME COLUMN k TO id,
		MODIFY COLUMN s Nullable(String) DEFAULT 'y' CODEC(ZSTD) AFTER n, COMMENT COLUMN s 'text', MODIFY SETTING index_granularity = 1024`)
	c.want(parts, before)
	c.want("SELECT *, a FROM t WHERE id = 3", "7,x,3,10")
}

func TestModifyColumnConvertsOrChangesNothing(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, s Nullable(String), f Float64) ENGINE = MergeTree ORDER BY k; INSERT INTO t VALUES (1, '300', 2.9), (2, NULL, -2.9)`)
	c.fails("ALTER TABLE t MODIFY COLUMN s String", sqlerr.NotNullViolation)
	c.fails("ALTER TABLE t MODIFY COLUMN f Int8, MODIFY COLUMN s Nullable(UInt8)", sqlerr.NumericValueOutOfRange)
	c.want("SELECT * FROM t ORDER BY k", "1,300,2.9|2,NULL,-2.9")
	c.want("ALTER TABLE t MODIFY COLUMN f Int8, MODIFY COLUMN s UInt16 DEFAULT 5; SELECT * FROM t ORDER BY k", "1,300,2|2,5,-2")
	c.want("ALTER TABLE t MODIFY COLUMN f ALIAS k * 3; SELECT f FROM t ORDER BY k", "3|6")
	c.want("ALTER TABLE t MODIFY COLUMN f MATERIALIZED k * 4; SELECT f FROM t ORDER BY k", "4|8")
	c.fails("ALTER TABLE t MODIFY COLUMN f REMOVE ALIAS", sqlerr.UndefinedObject)
	c.want("ALTER TABLE t MODIFY COLUMN f REMOVE MATERIALIZED; SELECT * FROM t ORDER BY k", "1,300,4|2,5,8")
}

func TestViewsSurviveAWiderColumn(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, n UInt8) ENGINE = MergeTree ORDER BY k; CREATE VIEW plain AS SELECT * FROM t;
		CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(n) AS n FROM t GROUP BY k; INSERT INTO t VALUES (1, 1)`)
	c.run("ALTER TABLE t MODIFY COLUMN n UInt32 FIRST; INSERT INTO t VALUES (70000, 1)")
	c.want("SELECT * FROM sums FINAL", "1,70001")
	c.want("SELECT * FROM plain ORDER BY n", "1,1|1,70000")
	c.want("SELECT data_type FROM information_schema.columns WHERE table_name = 'plain' AND column_name = 'n'", "bigint")
	c.fails("ALTER TABLE t MODIFY COLUMN n String", sqlerr.DependentObjectsStillExist, "sums")
}

func TestModifyOrderByTakesOnlyNewColumns(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY k; INSERT INTO t VALUES (1, 1)`)
	c.fails("ALTER TABLE t MODIFY ORDER BY (k, n)", sqlerr.InvalidTableDefinition, "cannot be added")
	c.fails("ALTER TABLE t ADD COLUMN g UInt8, MODIFY ORDER BY (g, k)", sqlerr.InvalidTableDefinition, "prefix")
	c.run("ALTER TABLE t ADD COLUMN g UInt8, MODIFY ORDER BY (k, g); INSERT INTO t VALUES (1, 2, 0), (1, 4, 1), (1, 8, 1)")
	c.want("SELECT * FROM t FINAL ORDER BY g", "1,3,0|1,12,1")
}

func TestAlterBesideInsertsAndQueries(t *testing.T) {
	const inserts = 150
	c := newTester(t, `CREATE TABLE t (k UInt32, n Int32, twice Int64 MATERIALIZED n * 2) ENGINE = ReplacingMergeTree ORDER BY k`)
	writer, reader := connect(t, c.engine), connect(t, c.engine)
	var running sync.WaitGroup
	var done atomic.Bool
	running.Go(func() {
		defer done.Store(true)
		for k := range inserts {
			if err := writer.try(fmt.Sprintf("INSERT INTO t (k, n) VALUES (%d, 1)", k)); err != nil {
				t.Error(err)
			}
		}
	})
	running.Go(func() {
		for !done.Load() {
			if err := reader.try("SELECT k FROM t FINAL WHERE n <> 1 OR twice <> 2"); err != nil || len(reader.rows) > 0 {
				t.Error(err, reader.rows)
				return
			}
		}
	})
	defer running.Wait()
	for !done.Load() {
		for _, action := range []string{"MODIFY COLUMN n Int64 FIRST", "ADD COLUMN x UInt32 DEFAULT k", "UPDATE n = 1 WHERE k % 2 = 0", "MODIFY COLUMN n Int32 AFTER k", "DROP COLUMN x"} {
			c.run("ALTER TABLE t " + action)
		}
		c.run("OPTIMIZE TABLE t")
	}
	c.want("SELECT count(), sum(twice) FROM t", fmt.Sprint(inserts, ",", 2*inserts))
}

func TestProjectionsAndViewsFollowMovedColumns(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt32, a UInt32, b UInt32, PROJECTION p (SELECT * ORDER BY b)) ENGINE = MergeTree ORDER BY k;
		CREATE MATERIALIZED VIEW sums AS SELECT b % 2 AS odd, sum(a) AS a FROM t GROUP BY odd;
		INSERT INTO t SELECT number, 1, 100000 - number FROM numbers(100000)`)
	for _, action := range []string{"MODIFY COLUMN a FIRST", "MODIFY COLUMN b AFTER a", "ADD COLUMN c UInt32 FIRST", "MODIFY COLUMN a Int64"} {
		c.want("ALTER TABLE t "+action+"; SELECT k, a, b FROM t WHERE b = 7", "99993,1,7")
		c.want("SELECT * FROM sums ORDER BY odd", "0,50000|1,50000")
	}
}
