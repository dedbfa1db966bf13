package engine

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

func TestManualRefreshIsPartOfItsTransaction(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE MATERIALIZED VIEW m REFRESH MANUAL AS SELECT sum(10 / n) AS total FROM t")
	reader := connect(t, c.engine)
	c.run("BEGIN; INSERT INTO t VALUES (2); REFRESH MATERIALIZED VIEW CONCURRENTLY m")
	c.want("TABLE m", "15")
	reader.want("TABLE m", "10")
	c.run("ROLLBACK")
	c.want("TABLE m", "10")

	c.run("INSERT INTO t VALUES (0)")
	c.fails("REFRESH MATERIALIZED VIEW m", sqlerr.DivisionByZero)
	c.want("TABLE m", "10")
	c.want("SELECT kind, sources, errors, last_error FROM system.views", "refreshable,{default.t},1,division by zero")
	c.want("SELECT status, exception, next_refresh_time FROM system.view_refreshes", "Scheduled,division by zero,NULL")

	c.run("DELETE FROM t WHERE n = 0")
	c.run("BEGIN; REFRESH MATERIALIZED VIEW m")
	reader.run("ALTER TABLE m MODIFY QUERY SELECT count(*) AS total FROM t")
	c.fails("COMMIT", sqlerr.SerializationFailure)
}

func TestAppendFeedsViewsAndIsNotRepeatedAfterCrash(t *testing.T) {
	fs := vfs.NewCrashableMem()
	e := openEngine(t, Options{FS: fs})
	t.Cleanup(func() { e.Close() })
	c := connect(t, e)
	c.run(`CREATE TABLE log (n int); CREATE TABLE echo (n int); CREATE MATERIALIZED VIEW relay TO echo AS SELECT n FROM log;
		CREATE MATERIALIZED VIEW m REFRESH AFTER 1 YEAR APPEND TO log AS SELECT 7 AS n`)
	c.run("SYSTEM WAIT VIEW m")
	crashed := openEngine(t, Options{FS: fs.CrashClone(vfs.CrashCloneCfg{})})
	t.Cleanup(func() { crashed.Close() })
	c = connect(t, crashed)
	c.run("SYSTEM WAIT VIEW m")
	c.want("TABLE log UNION ALL TABLE echo", "7|7")
}

func TestBadSchedules(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (n int); CREATE MATERIALIZED VIEW a REFRESH MANUAL AS TABLE t;
		CREATE MATERIALIZED VIEW b REFRESH EVERY 1 DAY DEPENDS ON a EMPTY AS SELECT 1 AS n`)
	for schedule, code := range map[string]sqlerr.Code{
		"EVERY 1 DAY DEPENDS ON b":                     sqlerr.InvalidObjectDefinition,
		"EVERY 1 DAY DEPENDS ON t":                     sqlerr.WrongObjectType,
		"EVERY 1 DAY OFFSET 24 HOUR":                   sqlerr.InvalidParameterValue,
		"EVERY 1 MONTH 1 DAY":                          sqlerr.InvalidParameterValue,
		"AFTER 1 DAY SETTINGS refresh_retrys = 1":      sqlerr.InvalidParameterValue,
		"AFTER 1 DAY SETTINGS refresh_retries = 'few'": sqlerr.InvalidParameterValue,
	} {
		c.fails("ALTER TABLE a MODIFY REFRESH "+schedule, code)
	}
	c.fails("DROP MATERIALIZED VIEW a", sqlerr.DependentObjectsStillExist, "view b")
	c.fails("ALTER TABLE t DROP COLUMN n", sqlerr.DependentObjectsStillExist)
}

func TestReplacedViewKeepsItsReaders(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (n int); CREATE MATERIALIZED VIEW m ENGINE = MergeTree ORDER BY () AS SELECT n FROM t;
		CREATE TABLE echo (n int); CREATE MATERIALIZED VIEW relay TO echo AS SELECT n FROM m; CREATE VIEW reader AS SELECT n FROM m;
		INSERT INTO t VALUES (1)`)
	c.run("CREATE OR REPLACE MATERIALIZED VIEW m ENGINE = MergeTree ORDER BY () AS SELECT n * 10 AS n FROM t; INSERT INTO t VALUES (2)")
	c.want("TABLE reader", "20")
	c.want("SELECT n FROM echo ORDER BY n", "1|20")
	c.want("SELECT name, target, rows_in, rows_out FROM system.views WHERE kind = 'trigger' ORDER BY name", "m,default.m,1,1|relay,default.echo,2,2")
	c.fails("CREATE OR REPLACE MATERIALIZED VIEW m ENGINE = MergeTree ORDER BY () AS SELECT n AS other FROM t", sqlerr.DependentObjectsStillExist)
	c.fails("CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT n FROM m", sqlerr.InvalidObjectDefinition)
	c.fails("CREATE OR REPLACE MATERIALIZED VIEW t AS SELECT 1", sqlerr.WrongObjectType)

	c.run("DETACH VIEW relay; CREATE MATERIALIZED VIEW back TO t AS SELECT n FROM echo")
	c.fails("ATTACH TABLE relay", sqlerr.InvalidObjectDefinition, "its own source")
}

func TestScriptSeesItsOwnRefreshes(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (d int, k int, n int); INSERT INTO t VALUES (1, 1, 5), (1, 2, 6);
		CREATE MATERIALIZED VIEW a REFRESH AFTER 1 YEAR ENGINE = SummingMergeTree ORDER BY d AS SELECT d, k, sum(n) AS n FROM t GROUP BY d, k;
		CREATE MATERIALIZED VIEW b REFRESH AFTER 1 YEAR DEPENDS ON a APPEND AS SELECT sum(n) AS n FROM a;
		SYSTEM WAIT VIEW b`)
	c.want("SYSTEM WAIT VIEW b; TABLE b", "11")
	c.want("INSERT INTO t VALUES (1, 1, 10); SYSTEM REFRESH VIEW a; SYSTEM WAIT VIEW a; SELECT k, n FROM a FINAL ORDER BY k", "1,15|2,6")
}

func TestRefreshableViewWithNoData(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (n int); INSERT INTO t VALUES (1);
		CREATE MATERIALIZED VIEW m (total) REFRESH MANUAL AS SELECT sum(n) FROM t WITH NO DATA;
		CREATE MATERIALIZED VIEW blank REFRESH MANUAL EMPTY AS SELECT n FROM t; CREATE VIEW reader AS TABLE m`)
	c.want("TABLE blank", "")
	for _, refresh := range []string{"REFRESH MATERIALIZED VIEW m", "SYSTEM REFRESH VIEW m"} {
		c.fails("TABLE reader", sqlerr.ObjectNotInPrerequisiteState, "not been populated")
		c.want("SELECT ispopulated FROM pg_matviews WHERE matviewname = 'm'", "f")
		c.run(refresh)
		c.run("SYSTEM WAIT VIEW m")
		c.want("SELECT total FROM reader", "1")
		c.run("REFRESH MATERIALIZED VIEW m WITH NO DATA")
	}
}

func TestScheduledRefreshNeedsNoClientsPlace(t *testing.T) {
	e := openEngine(t, Options{MaxConnections: 1})
	t.Cleanup(func() { e.Close() })
	c := connect(t, e)
	c.run("ALTER ROLE postgres SET default_transaction_read_only = on")
	c.run("CREATE MATERIALIZED VIEW a REFRESH AFTER 1 YEAR AS SELECT 1 AS n; CREATE MATERIALIZED VIEW b REFRESH DEPENDS ON a APPEND AS TABLE a")
	for _, command := range []string{"WAIT VIEW b", "REFRESH VIEW a", "WAIT VIEW b", "PAUSE VIEW b", "REFRESH VIEW a", "WAIT VIEW a", "WAIT VIEW b"} {
		c.run("SYSTEM " + command)
	}
	c.want("TABLE b", "1|1")
	c.fails("CREATE MATERIALIZED VIEW rival REFRESH EVERY 1 DAY TO a AS SELECT 2 AS n", sqlerr.InvalidObjectDefinition, "already replaces")
}
