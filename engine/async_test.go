package engine

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const queueForAnHour = "SET async_insert = 1, wait_for_async_insert = 0, async_insert_busy_timeout_ms = 3600000"

func TestQueuedInsertsSurviveABadOneAndAnAlter(t *testing.T) {
	c := newTester(t, partitionedPair+"; CREATE MATERIALIZED VIEW v TO b AS SELECT p, intDiv(6, n) AS n FROM a")
	c.run(queueForAnHour)
	for _, row := range []string{"(1, 1)", "(2, 0)", "(3, 3)"} {
		c.run("INSERT INTO a VALUES " + row)
	}
	c.want("SELECT count(*) FROM a", "0")
	c.run("ALTER TABLE a ADD COLUMN later Int32 DEFAULT 5")
	c.run("SYSTEM FLUSH ASYNC INSERT QUEUE")
	c.want("SELECT * FROM a ORDER BY p", "1,1,5|3,3,5")
	c.want("SELECT * FROM b ORDER BY p", "1,6|3,2")
	c.want("SELECT sum(written_rows) FROM system.query_log WHERE query_kind = 'AsyncInsertFlush'", "2")
}

func TestClosingWritesQueuedInserts(t *testing.T) {
	fs := vfs.NewMem()
	for _, want := range []string{"0", "1"} {
		e := openEngine(t, Options{FS: fs})
		c := connect(t, e)
		c.run("CREATE TABLE IF NOT EXISTS t (n int); " + queueForAnHour)
		c.run("INSERT INTO t VALUES (1)")
		c.want("SELECT count(*) FROM t", want)
		c.Close()
		if err := e.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
