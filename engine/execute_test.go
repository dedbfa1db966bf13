package engine

import (
	"fmt"
	"sync"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestCommandTags(t *testing.T) {
	c := newTester(t, "")
	for _, step := range [][2]string{
		{"CREATE TABLE t (n Int32)", "CREATE TABLE"},
		{"CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n AS SELECT n FROM t", "CREATE MATERIALIZED VIEW"},
		{"INSERT INTO t VALUES (1), (2)", "INSERT 0 2"},
		{"INSERT INTO t SELECT * FROM t", "INSERT 0 2"},
		{"CREATE TABLE u AS SELECT * FROM t", "SELECT 4"},
		{"SELECT * FROM t", "SELECT 4"},
		{"COPY t TO STDOUT", "COPY 4"},
		{"TRUNCATE t", "TRUNCATE TABLE"},
		{"START TRANSACTION", "START TRANSACTION"},
		{"END", "COMMIT"},
		{"DEALLOCATE ALL", "DEALLOCATE ALL"},
		{"DROP MATERIALIZED VIEW v", "DROP MATERIALIZED VIEW"},
	} {
		if c.run(step[0]); c.tag != step[1] {
			t.Errorf("%s answered %q, want %q", step[0], c.tag, step[1])
		}
	}
}

func TestStatementTimeout(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n UInt64); SET statement_timeout = '5ms'")
	c.fails("SELECT max(cityHash64(number)) FROM numbers(1000000000000)", sqlerr.QueryCanceled, "statement timeout")
	c.fails("INSERT INTO t SELECT number FROM numbers(1000000000000)", sqlerr.QueryCanceled, "statement timeout")
	c.run("RESET statement_timeout")
	c.want("SELECT count() FROM t", "0")
}

// While views come and go, no insert fails, and none that starts after a view exists misses it.
func TestInsertsRaceWithViews(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (n Int32);
		CREATE MATERIALIZED VIEW total ENGINE = SummingMergeTree ORDER BY k AS SELECT 0 AS k, count() AS n FROM t`)
	const writers, each = 4, 150
	var running sync.WaitGroup
	for w := range writers {
		writer := connect(t, c.engine)
		running.Go(func() {
			for i := range each {
				form := "INSERT INTO t VALUES (%d)"
				if w == 0 {
					form = "INSERT INTO t SELECT %d"
				}
				if err := writer.try(fmt.Sprintf(form, i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 20 {
		c.run("CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n AS SELECT n FROM t")
		const missed = "SELECT (SELECT count() FROM t) - (SELECT count() FROM v)"
		before := c.run(missed)
		c.run("INSERT INTO t VALUES (0)")
		c.want(missed, before)
		c.run("DROP VIEW v")
	}
	running.Wait()
	c.want("SELECT (SELECT count() FROM t), (SELECT sum(n) FROM total)", fmt.Sprintf("%d,%[1]d", writers*each+20))
}
