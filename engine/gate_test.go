package engine

import (
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// shutting reports whether some change to views has come to the gate.
func (g *insertGate) shutting() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.closers) > 0
}

func TestChangeToViewsWaitsForInsertsThatCannotBeRepeated(t *testing.T) {
	for change, want := range map[string]string{
		"DROP VIEW below": "1",
		"ALTER TABLE below MODIFY QUERY SELECT n * 10 AS n FROM hole":             "1|20",
		"CREATE MATERIALIZED VIEW beside TO sink AS SELECT n * 10 AS n FROM hole": "1|2|20",
	} {
		c := newTester(t, `CREATE TABLE t (n int); CREATE TABLE hole (n int) ENGINE = Null; CREATE TABLE sink (n int);
			CREATE MATERIALIZED VIEW above TO hole AS SELECT n FROM t; CREATE MATERIALIZED VIEW below TO sink AS SELECT n FROM hole`)
		loader, changer := connect(t, c.engine), connect(t, c.engine)
		input, rows := io.Pipe()
		loader.input = input
		ended := make(chan error, 2)
		go func() { ended <- loader.try("COPY t FROM STDIN") }()
		io.Copy(rows, strings.NewReader("1\n"))
		go func() { ended <- changer.try(change) }()
		for !c.engine.sessions.gate.shutting() {
			runtime.Gosched()
		}
		rows.Close()
		for range 2 {
			if err := <-ended; err != nil {
				t.Errorf("%s: %v", change, err)
			}
		}
		c.run("INSERT INTO t VALUES (2) RETURNING n")
		c.want("SELECT n FROM sink ORDER BY n", want)
	}
}

func TestLockTimeoutEndsAWaitForAnotherTransaction(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n int); CREATE MATERIALIZED VIEW v ENGINE = Memory AS TABLE t; SET lock_timeout = '1ms'")
	loader, ended := connect(t, c.engine), make(chan error, 1)
	input, rows := io.Pipe()
	loader.input = input
	go func() { ended <- loader.try("COPY t FROM STDIN") }()
	io.Copy(rows, strings.NewReader("1\n"))
	c.fails("DROP VIEW v", sqlerr.LockNotAvailable)
	if rows.Close(); <-ended != nil {
		t.Error("the change that gave up failed the load")
	}

	holder := c.engine.store.Begin()
	for _, def := range holder.Catalog().Tables() {
		if def.Name == "t" {
			holder.Reserve(t.Context(), def.ID)
		}
	}
	c.fails("INSERT INTO t VALUES (2)", sqlerr.LockNotAvailable)
	holder.Rollback()
	c.run("INSERT INTO t VALUES (3)")
	c.want("SELECT n FROM v ORDER BY n", "1|3")
}

func TestSlowInsertOutlastsEndlessChangesToViews(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n int); CREATE TABLE sink (n int); CREATE MATERIALIZED VIEW v TO sink AS TABLE t")
	inserter, ended := connect(t, c.engine), make(chan error, 1)
	go func() { ended <- inserter.try("INSERT INTO t SELECT 1 + sleep(0.02)") }()
	for len(ended) == 0 {
		c.run("CREATE OR REPLACE MATERIALIZED VIEW v TO sink AS TABLE t")
	}
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	c.want("SELECT * FROM t, sink", "1,1")
}

func TestChangeToViewsDoesNotWaitForBlocks(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n int); CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT n FROM t")
	c.run("INSERT INTO t VALUES (1); BEGIN")
	connect(t, c.engine).run("INSERT INTO t VALUES (2); DROP VIEW v")
	c.run("ROLLBACK")
	c.want("TABLE t", "2")
}

func TestInsertsOfEveryKindBesideChangesToViews(t *testing.T) {
	const (
		summing = "CREATE OR REPLACE MATERIALIZED VIEW s ENGINE = SummingMergeTree ORDER BY k POPULATE AS SELECT k, sum(n) AS n FROM t GROUP BY k"
		exact   = "CREATE OR REPLACE MATERIALIZED VIEW e AS SELECT k, sum(n) AS n FROM t GROUP BY k"
		below   = "CREATE OR REPLACE MATERIALIZED VIEW below TO sink AS TABLE hole"
		agree   = `SELECT count(DISTINCT coalesce(n, 0)) FROM (SELECT sum(n) AS n FROM t WHERE n + k > 0 UNION ALL SELECT sum(n) FROM sink
			UNION ALL SELECT sum(n) FROM s UNION ALL SELECT sum(n) FROM e) sums`
	)
	c := newTester(t, `CREATE TABLE t (k int NOT NULL, n int NOT NULL); CREATE TABLE hole AS t ENGINE = Null; CREATE TABLE sink AS t;
		CREATE MATERIALIZED VIEW above TO hole AS TABLE t;`+below+";"+summing+";"+exact)
	var ended atomic.Bool
	var writers sync.WaitGroup
	for _, insert := range []string{
		"INSERT INTO t VALUES (1, 1)", "INSERT INTO t VALUES (2, 1) RETURNING k", "INSERT INTO t VALUES (3, 1); INSERT INTO t VALUES (4, 1)",
		"COPY t FROM STDIN", "INSERT INTO t SELECT 6, 1 FROM numbers(200)",
	} {
		writer := connect(t, c.engine)
		writers.Go(func() {
			for !ended.Load() && !t.Failed() {
				writer.input = strings.NewReader("5\t1\n")
				if err := writer.try(insert); err != nil {
					t.Errorf("%s: %v", insert, err)
				}
			}
		})
	}
	defer writers.Wait()
	defer ended.Store(true)
	for range 3 {
		for _, change := range []string{
			"ALTER TABLE below MODIFY QUERY SELECT k, n + 0 AS n FROM hole", below, summing, exact, "REFRESH MATERIALIZED VIEW s",
			"CREATE MATERIALIZED VIEW x ENGINE = Memory AS TABLE hole", "DETACH TABLE x", "ATTACH TABLE x", "RENAME TABLE x TO y", "DROP VIEW y",
		} {
			c.run(change)
			c.want(agree, "1")
		}
	}
}
