package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/sqlerr"
)

// smallEngine has two places for heavy statements, which may hold 20 MiB in all.
func smallEngine(t *testing.T) *Engine {
	e := openEngine(t, Options{Memory: 32 << 20})
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

func (c *tester) wantNothingHeld() {
	c.Helper()
	if usage := c.engine.pool.Usage(); usage.Held != 0 || usage.Heavy != 0 {
		c.Errorf("the pool is left with %+v", usage)
	}
}

func TestWhatCannotSpillFailsAndLeavesNothing(t *testing.T) {
	c := connect(t, smallEngine(t))
	c.run("CREATE TABLE t (n Int64, s String) ENGINE = MergeTree ORDER BY n")
	for _, text := range []string{
		"SELECT length(groupArray(toString(number))) FROM numbers(10000000)",
		"WITH c AS MATERIALIZED (SELECT toString(number) s FROM numbers(10000000)) SELECT max(s) FROM c UNION ALL SELECT min(s) FROM c",
		"WITH RECURSIVE r AS (SELECT 1::int8 n UNION SELECT 2 * n + b FROM r, generate_series(0, 1) b WHERE n < 1e8) SELECT count(*) FROM r",
		"SELECT count(*) FROM (SELECT generate_series(1, 100000000), generate_series(1, 2)) s",
		"INSERT INTO t SELECT number, toString(number) FROM numbers(2000000) RETURNING *",
		"INSERT INTO t VALUES (0, '')" + strings.Repeat(", (1, 'a')", 200000),
	} {
		c.fails(text, sqlerr.OutOfMemory)
		c.wantNothingHeld()
	}
	c.want("SELECT count(*) FROM t", "0")
}

func TestPartsAreBoundedByMemory(t *testing.T) {
	c := connect(t, smallEngine(t))
	c.run("CREATE TABLE t (n Int64) ENGINE = MergeTree PARTITION BY n ORDER BY n")
	c.fails("INSERT INTO t SELECT number FROM numbers(100000)", sqlerr.OutOfMemory, "8192 parts")
	c.run("INSERT INTO t SELECT number FROM numbers(5000)")
	c.fails("INSERT INTO t SELECT -number FROM numbers(5000)", sqlerr.OutOfMemory, "8192 parts")
	c.run("TRUNCATE t")
	c.run("INSERT INTO t SELECT -number FROM numbers(5000)")
}

func TestASortPaysForItsCopiesOfStrings(t *testing.T) {
	c := connect(t, smallEngine(t))
	c.want("SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY s) n FROM (SELECT repeat('x', 100) || number s FROM numbers(10000)))", "10000")
	c.want("SELECT memory_usage > 4e6 FROM system.query_log WHERE query LIKE 'SELECT max(n)%' AND memory_usage > 0", "t")
}

func TestLoadsFitTheirBlocksToMemory(t *testing.T) {
	c := connect(t, smallEngine(t))
	c.run(`CREATE TABLE t (n Int64, s String) ENGINE = MergeTree ORDER BY n;
		CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT n % 10 AS k, count() AS c FROM t GROUP BY k;
		INSERT INTO t SELECT number, repeat('x', 200) || number FROM numbers(150000)`)
	c.input = strings.NewReader(strings.Repeat("1\t"+strings.Repeat("y", 200)+"\n", 150000))
	c.run("COPY t FROM STDIN")
	c.want("SELECT (SELECT count(*) FROM t), (SELECT sum(c) FROM v)", "300000,300000")
	c.want("SELECT count(*) FROM system.query_log WHERE query_kind = 'Insert' AND memory_usage BETWEEN 1e6 AND 21e6", "2")
	c.wantNothingHeld()
}

func TestCursorsPayForTheRowsThatTheyKeep(t *testing.T) {
	t.Parallel()
	c := connect(t, smallEngine(t))
	c.run("BEGIN; DECLARE plain CURSOR FOR SELECT number FROM numbers(3000000); MOVE ALL plain")
	c.run("DECLARE scrolls SCROLL CURSOR FOR SELECT number FROM numbers(3000000)")
	c.fails("MOVE ALL scrolls", sqlerr.OutOfMemory)
	c.run("ROLLBACK")
	c.wantNothingHeld()
}

func TestDictionariesPayForAsLongAsTheyLast(t *testing.T) {
	t.Parallel()
	c := connect(t, smallEngine(t))
	c.run(`CREATE TABLE source ENGINE = MergeTree ORDER BY k AS SELECT number AS k, number AS v FROM numbers(100000);
		CREATE DICTIONARY d (k UInt64, v UInt64) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE 'source')) LAYOUT(HASHED()) LIFETIME(0)`)
	c.want("SELECT dictGet('d', 'v', 7)", "7")
	if held := c.engine.pool.Usage().Held; held < 1600000 {
		t.Errorf("%d bytes are set aside", held)
	}
	for range 10 { // more copies than fit at once
		c.run("SYSTEM RELOAD DICTIONARY d")
	}
	c.run("INSERT INTO source SELECT number, 0 FROM numbers(100000, 1000000)")
	c.fails("SYSTEM RELOAD DICTIONARY d", sqlerr.OutOfMemory)
	c.want("SELECT dictGet('d', 'v', 7)", "7")
}

func TestQueuedStatementsShowAndCanBeKilled(t *testing.T) {
	e := smallEngine(t)
	var running [2]budget.Account
	for i := range running {
		running[i].Open(e.pool)
		defer running[i].Close()
		if err := running[i].Grow(t.Context(), 4<<20); err != nil {
			t.Fatal(err)
		}
	}
	const heavy = "SELECT length(groupArray(number)) FROM numbers(200000)"
	c, other, ended := connect(t, e), connect(t, e), make(chan error)
	queue := func() {
		go func() { ended <- other.try(heavy) }()
		for c.run("SELECT count(*) FROM system.processes WHERE is_queued = 1") != "1" {
			_, _ = running[0].Proceed(), running[1].Proceed()
			select {
			case err := <-ended:
				t.Fatalf("did not queue: %v", err)
			case <-time.After(time.Millisecond):
			}
		}
	}
	queue()
	c.run("KILL QUERY WHERE query = '" + heavy + "'")
	if err := <-ended; err == nil || sqlerr.From(err).Code != sqlerr.QueryCanceled {
		t.Errorf("killed: %v", err)
	}
	queue()
	c.want("SELECT query FROM pg_stat_activity WHERE wait_event = 'MemoryQueue'", heavy)
	if running[0].Close(); <-ended != nil || other.rows[0] != "200000" {
		t.Errorf("admitted: %v", other.rows)
	}
}
