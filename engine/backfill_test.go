package engine

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

var backfillRows = flag.Int("backfill-rows", 600_000, "how many rows TestBackfillBesideInserts starts with")

const (
	createSource = "CREATE TABLE src (n UInt64, k UInt8) ENGINE = MergeTree ORDER BY n;"
	createSums   = "CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY k POPULATE AS SELECT k, count() AS c, sum(n) AS total FROM src GROUP BY k;"
	readSums     = "SELECT sum(c), sum(total) FROM sums"
)

// Four connections insert, each in its own way, while a view is populated and then rebuilt.
func TestBackfillBesideInserts(t *testing.T) {
	c := newTester(t, createSource+fmt.Sprintf("INSERT INTO src SELECT number, number %% 100 FROM numbers(%d)", *backfillRows))
	var stop atomic.Bool
	var writers, started sync.WaitGroup
	for _, text := range []string{
		"INSERT INTO src VALUES (1, 1)",
		"INSERT INTO src SELECT number, 2 FROM numbers(40000)",
		"BEGIN; INSERT INTO src VALUES (3, 3); INSERT INTO src SELECT number, 3 FROM numbers(10); COMMIT",
		"COPY src FROM STDIN",
	} {
		writer := connect(t, c.engine)
		started.Add(1)
		writers.Go(func() {
			first := sync.OnceFunc(started.Done)
			defer first()
			var longest time.Duration
			for ; !stop.Load(); time.Sleep(time.Millisecond) {
				writer.input = strings.NewReader("4\t4\n5\t5\n")
				began := time.Now()
				if err := writer.try(text); err != nil {
					t.Errorf("%s: %v", text, err)
					return
				}
				longest = max(longest, time.Since(began))
				first()
			}
			t.Logf("the longest %q took %v", text, longest)
		})
	}
	defer writers.Wait()
	defer stop.Store(true)
	started.Wait()
	for _, text := range []string{createSums, "REFRESH MATERIALIZED VIEW sums"} {
		c.run(text)
		c.want("SELECT s.c - t.c, s.total - t.total FROM (SELECT count() AS c, sum(n) AS total FROM src) s, (SELECT sum(c) AS c, sum(total) AS total FROM sums) t", "0,0")
	}
}

func TestBackfillFollowsCommitsUntilItsOwn(t *testing.T) {
	c := newTester(t, createSource+"INSERT INTO src VALUES (1, 1)")
	early, late := connect(t, c.engine), connect(t, c.engine)
	early.run("BEGIN; INSERT INTO src VALUES (2, 1)")
	late.run("BEGIN; INSERT INTO src VALUES (4, 1)")
	c.run("BEGIN; INSERT INTO src VALUES (8, 1);" + createSums + "INSERT INTO src VALUES (16, 1)")
	other := connect(t, c.engine)
	other.run("INSERT INTO src VALUES (32, 1); INSERT INTO src SELECT 0, 2 FROM numbers(50000)")
	other.run("UPDATE src SET k = 9 WHERE n = 1")
	other.run("OPTIMIZE TABLE src FINAL")
	c.run("COMMIT")
	c.want(readSums, "50004,57")
	early.run("COMMIT")
	late.run("INSERT INTO src VALUES (64, 1); COMMIT")
	c.want(readSums, "50007,127")

	c.run("BEGIN; SAVEPOINT s; REFRESH MATERIALIZED VIEW sums; ROLLBACK TO s")
	other.run("INSERT INTO src VALUES (128, 1)")
	c.run("COMMIT")
	c.want(readSums, "50008,255")

	c.run("BEGIN; REFRESH MATERIALIZED VIEW sums; REFRESH MATERIALIZED VIEW sums")
	other.run("INSERT INTO src VALUES (256, 1)")
	c.run("COMMIT")
	c.want(readSums, "50009,511")
}

func TestBackfillRefusesWhatItCannotFollow(t *testing.T) {
	c := newTester(t, createSource+"INSERT INTO src VALUES (1, 1)")
	other := connect(t, c.engine)
	c.run("BEGIN;" + createSums)
	other.run("BEGIN; INSERT INTO src VALUES (2, 1); UPDATE src SET k = 2; COMMIT")
	c.fails("COMMIT", sqlerr.SerializationFailure)

	c.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count() FROM src")
	other.run("INSERT INTO src VALUES (4, 1)")
	c.fails(createSums, sqlerr.SerializationFailure)
}

func TestUnfinishedBackfillLeavesNothing(t *testing.T) {
	fs := vfs.NewCrashableMem()
	e := openEngine(t, Options{FS: fs})
	t.Cleanup(func() { e.Close() })
	c := connect(t, e)
	c.run(createSource + "CREATE TABLE copy AS src; INSERT INTO src SELECT number, 1 FROM numbers(100000)")
	const create = "CREATE MATERIALIZED VIEW v TO copy POPULATE AS SELECT n, k FROM src"
	const traces = "SELECT (SELECT count() FROM copy), (SELECT count() FROM system.views)"
	c.fails(create+" WHERE 1 / (99999 - n::bigint) >= 0", sqlerr.DivisionByZero, `materialized view "v"`)
	c.want(traces, "0,0")

	statements, _ := c.Parse(create)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Execute(ctx, statements[0], nil, c, true); err == nil {
		t.Error("a cancelled POPULATE succeeded")
	}
	c.want(traces, "0,0")

	c.run("BEGIN;" + create)
	crashed := openEngine(t, Options{FS: fs.CrashClone(vfs.CrashCloneCfg{})})
	t.Cleanup(func() { crashed.Close() })
	connect(t, crashed).want(traces, "0,0")
	c.run("COMMIT")
	c.want(traces, "100000,1")
}

func TestPopulateIsOneRunOfTheQuery(t *testing.T) {
	c := newTester(t, createSource+`INSERT INTO src SELECT number, number % 2 FROM numbers(300000);
		CREATE MATERIALIZED VIEW groups ENGINE = MergeTree ORDER BY k POPULATE AS SELECT k, count() AS c FROM src GROUP BY k HAVING count() > 140000;
		CREATE MATERIALIZED VIEW latest ENGINE = ReplacingMergeTree ORDER BY k POPULATE AS SELECT k, n FROM src`)
	c.want("SELECT * FROM groups ORDER BY k", "0,150000|1,150000")
	c.want("SELECT * FROM latest FINAL ORDER BY k LIMIT 3", "0,299998|1,299999")
}

func TestRebuildGoesDownTheChain(t *testing.T) {
	c := newTester(t, createSource+createSums+`
		CREATE TABLE grand (total UInt64) ENGINE = MergeTree ORDER BY ();
		CREATE MATERIALIZED VIEW below TO grand AS SELECT sum(total) AS total FROM sums;
		INSERT INTO src VALUES (1, 1), (2, 2); DELETE FROM src WHERE n = 1;
		REFRESH MATERIALIZED VIEW sums`)
	c.want("SELECT sum(total) FROM grand", "2")
	c.run("CREATE TABLE hole AS src ENGINE = Null; CREATE MATERIALIZED VIEW beside TO grand AS SELECT n AS total FROM hole")
	c.fails("REFRESH MATERIALIZED VIEW sums", sqlerr.ObjectNotInPrerequisiteState, `"beside" also fills`)
	c.fails("REFRESH MATERIALIZED VIEW beside", sqlerr.ObjectNotInPrerequisiteState, "Null")
	c.want("SELECT sum(total) FROM grand", "2")
}

const createJoin = `CREATE TABLE users (id UInt64, name String) ENGINE = MergeTree ORDER BY id;
	CREATE TABLE named (n UInt64, name String) ENGINE = MergeTree ORDER BY n;
	CREATE MATERIALIZED VIEW v TO named AS SELECT n, name FROM src JOIN users ON id = src.n;`

func TestJoinInViewFollowsItsTable(t *testing.T) {
	t.Run("planned once", func(t *testing.T) { testJoinInView(newTester(t, createSource+createJoin)) })
	t.Run("planned each time", func(t *testing.T) {
		testJoinInView(newTester(t, createSource+strings.Replace(createJoin, "SELECT n,", "SELECT toUnixTimestamp(now()) AS n,", 1)))
	})
}

func testJoinInView(c *tester) {
	for _, step := range [][2]string{
		{"SELECT 1", ""},
		{"INSERT INTO users VALUES (1, 'a')", "a"},
		{"INSERT INTO users VALUES (1, 'b')", "a|b"},
		{"OPTIMIZE TABLE users FINAL", "a|b"},
		{"UPDATE users SET name = 'c' WHERE name = 'a'", "b|c"},
		{"BEGIN; DELETE FROM users WHERE name = 'b'", "c"},
		{"ROLLBACK", "b|c"},
		{"TRUNCATE users", ""},
	} {
		c.run(step[0])
		for range 2 {
			c.run("DELETE FROM named")
			c.run("INSERT INTO src VALUES (1, 1)")
			c.want("SELECT name FROM named ORDER BY name", step[1])
		}
	}
}

func BenchmarkInsertThroughJoin(b *testing.B) {
	for name, query := range map[string]string{
		"plain":    "SELECT n, 'x' AS name FROM src",
		"join":     "SELECT n, name FROM src JOIN users ON id = n",
		"in":       "SELECT n, 'x' AS name FROM src WHERE n IN (SELECT id FROM users)",
		"in_now":   "SELECT n, toString(now()) AS name FROM src WHERE n IN (SELECT id + 0 FROM users)",
		"scalar":   "SELECT n, (SELECT max(name) FROM users) AS name FROM src",
		"join_now": "SELECT n, name || toString(now()) AS name FROM src JOIN users ON id = n",
	} {
		b.Run(name, func(b *testing.B) {
			c := newTester(b, createSource+createJoin+"INSERT INTO users SELECT number, 'user ' || number FROM numbers(1000000); ALTER TABLE v MODIFY QUERY "+query)
			c.run("OPTIMIZE TABLE users FINAL")
			c.run("INSERT INTO src VALUES (1, 1)")
			for i := 0; b.Loop(); i++ {
				c.run(fmt.Sprintf("INSERT INTO src VALUES (%d, 1)", i*7919%1000000))
			}
		})
	}
}
