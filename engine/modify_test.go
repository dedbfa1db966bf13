package engine

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestUpdateAndDeleteFireNoView(t *testing.T) {
	c := newTester(t, `CREATE TABLE s (k Int64, n Int64) ENGINE = MergeTree ORDER BY k PARTITION BY k % 2;
		CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(n) AS n FROM s GROUP BY k;
		INSERT INTO s VALUES (1, 1), (2, 2), (3, 3)`)
	c.want("UPDATE s SET k = k + 1, n = 0 WHERE k = 1 RETURNING *", "2,0")
	c.noticed("UPDATE does not change the materialized views")
	c.run("DELETE FROM s WHERE k = 3")
	c.noticed("DELETE does not change the materialized views")
	c.want("SELECT * FROM s ORDER BY n", "2,0|2,2")
	c.want("SELECT * FROM v FINAL ORDER BY k", "1,1|2,2|3,3")

	c.run("INSERT INTO s VALUES (1, 10), (2, 20)")
	c.want("DELETE FROM v WHERE k = 1; SELECT * FROM v FINAL ORDER BY k", "2,22|3,3")
	c.want("UPDATE v SET k = 2 WHERE k = 3; SELECT * FROM v FINAL", "2,25")
}

func TestRacingUpdatesAllCount(t *testing.T) {
	const sessions, rounds = 4, 40
	c := newTester(t, "CREATE TABLE counter (n integer); INSERT INTO counter VALUES (0)")
	var running sync.WaitGroup
	for i := range sessions {
		other := connect(t, c.engine)
		running.Go(func() {
			for range rounds {
				if err := other.try("UPDATE counter SET n = n + 1" + strings.Repeat(" RETURNING n", i%2)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	c.want("SELECT n FROM counter", "160")
}

func TestSecondCommitOfOneRowFails(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (k integer, n integer); INSERT INTO t VALUES (1, 0), (2, 0)")
	other := connect(t, c.engine)
	c.run("BEGIN; UPDATE t SET n = 1 WHERE k = 1")
	other.run("UPDATE t SET n = 2 WHERE k = 2")
	other.run("OPTIMIZE TABLE t")
	c.want("COMMIT; SELECT * FROM t ORDER BY k", "1,1|2,2")

	c.run("BEGIN; UPDATE t SET n = 3 WHERE k = 1")
	other.run("OPTIMIZE TABLE t")
	other.run("DELETE FROM t WHERE k = 1")
	c.fails("COMMIT", sqlerr.SerializationFailure, "concurrent update")
	c.want("SELECT * FROM t", "2,2")
}

func TestOvertakenStatementRunsAgainInItsBlock(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n integer); INSERT INTO t VALUES (0)")
	other := connect(t, c.engine)
	var running sync.WaitGroup
	running.Go(func() {
		for range 60 {
			if err := other.try("UPDATE t SET n = n + 1"); err != nil {
				t.Error(err)
			}
		}
	})
	for range 60 {
		c.run("BEGIN; UPDATE t SET n = -1")
		c.run("ROLLBACK")
	}
	running.Wait()
	c.want("SELECT n FROM t", "60")
}

func TestConstraintsHoldOnEveryWayIn(t *testing.T) {
	c := newTester(t, `CREATE TABLE s (id bigint GENERATED ALWAYS AS IDENTITY, n integer CHECK (n <> 13));
		CREATE TABLE log (line serial, half integer CONSTRAINT small CHECK (half < 50));
		CREATE MATERIALIZED VIEW v TO log AS SELECT n / 2 AS half FROM s`)
	c.input = strings.NewReader("2\n4\n")
	c.run("COPY s (n) FROM STDIN")
	c.input = strings.NewReader("77\t6\n")
	c.run("COPY s FROM STDIN")
	c.input = strings.NewReader("1\n13\n")
	c.fails("COPY s (n) FROM STDIN", sqlerr.CheckViolation, "s_n_check", "COPY s, row 2")
	c.fails("INSERT INTO s (n) VALUES (100)", sqlerr.CheckViolation, `"small"`, `materialized view "v"`)
	c.want("SELECT * FROM s ORDER BY n", "1,2|2,4|77,6")
	c.want("SELECT * FROM log ORDER BY half", "1,1|2,2|3,3")
	c.fails("CREATE TABLE u (id bigint); CREATE MATERIALIZED VIEW w TO s AS SELECT id FROM u", sqlerr.GeneratedAlways)
}

func TestChangedResultIsRefusedBeforeWriting(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n integer)")
	st, _ := c.prepare("INSERT INTO t (n) VALUES (1) RETURNING *")
	c.run("ALTER TABLE t ADD COLUMN s text")
	if _, err := c.Execute(t.Context(), st, nil, c, true); err != ErrResultChanged {
		t.Errorf("got %v", err)
	}
	c.want("SELECT count(*) FROM t", "0")
}

func TestConditionalMinimumNeedsANeutralValue(t *testing.T) {
	c := newTester(t, `CREATE TABLE s (n Int64, tag String) ENGINE = Null;
		CREATE TABLE t (first String) ENGINE = AggregatingMergeTree ORDER BY ()`)
	c.fails("CREATE MATERIALIZED VIEW v TO t AS SELECT minIf(tag, n > 0) AS first FROM s", sqlerr.FeatureNotSupported, "first")
}

// Each of these statements lasts through many of the other session's commits, and conflicts with every one.
func TestSlowStatementsAreNotStarved(t *testing.T) {
	const slowly = " WHERE pg_sleep(0.005) IS NOT NULL"
	c := newTester(t, "CREATE TABLE t (slow integer, quick integer); INSERT INTO t VALUES (0, 0)")
	other := connect(t, c.engine)
	stop, commits := make(chan struct{}), make(chan int)
	go func() {
		for n := 0; ; n++ {
			select {
			case <-stop:
				commits <- n
				return
			default:
			}
			if err := other.try("UPDATE t SET quick = quick + 1"); err != nil {
				t.Error(err)
			}
		}
	}()
	for _, text := range []string{
		"UPDATE t SET slow = slow + 1" + slowly,
		"BEGIN; UPDATE t SET slow = slow + 1" + slowly + "; ROLLBACK",
		"SET default_transaction_isolation = serializable",
		"UPDATE t SET slow = slow + 1" + slowly + " RETURNING slow",
		"ALTER TABLE t ALTER slow TYPE bigint",
	} {
		if err := c.try(text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	close(stop)
	c.want("SELECT * FROM t", fmt.Sprint("2,", <-commits))
}
