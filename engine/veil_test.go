package engine

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// Only the row of secrets whose k is 1 may be seen, and only its s is a number.
const veiledDefinitions = `
	CREATE USER reader; CREATE USER middle; CREATE SCHEMA own AUTHORIZATION reader; CREATE SCHEMA mid AUTHORIZATION middle;
	CREATE TABLE secrets (k int, s text, at timestamptz NOT NULL);
	INSERT INTO secrets VALUES (1, '1', '2024-06-01'), (2, 'hidden', '2020-01-01');
	CREATE TABLE allowed (k int); INSERT INTO allowed SELECT 1 + 2 * number FROM numbers(5000);
	CREATE TABLE one (x int); INSERT INTO one VALUES (1);
	CREATE MATERIALIZED VIEW daily AS SELECT toStartOfDay(at) AS day, s, count(*) AS n FROM secrets GROUP BY 1, 2;
	CREATE VIEW filtered AS SELECT k, s FROM secrets WHERE k = 1;
	CREATE VIEW recent AS SELECT 1 AS k, s FROM secrets WHERE at >= '2024-01-01' GROUP BY s;
	CREATE VIEW joined WITH (security_barrier) AS SELECT secrets.k, s FROM secrets JOIN allowed ON secrets.k = allowed.k;
	CREATE VIEW listed AS SELECT secrets.k, s FROM secrets, allowed WHERE secrets.k = allowed.k;
	CREATE VIEW semi WITH (security_barrier = true) AS SELECT k, s FROM secrets WHERE k IN (SELECT k FROM allowed);
	CREATE VIEW correlated AS SELECT k, s FROM secrets WHERE EXISTS (SELECT FROM allowed WHERE allowed.k = secrets.k);
	CREATE VIEW crossed AS SELECT k, s FROM secrets, (SELECT FROM allowed WHERE k % 2 = 0) AS even UNION ALL SELECT k, s FROM filtered;
	CREATE VIEW ranged AS SELECT k, s FROM secrets JOIN one ON k <= x;
	CREATE VIEW grouped AS SELECT k, s FROM joined GROUP BY k, s;
	CREATE VIEW computed AS SELECT k, s::int::text AS s FROM joined;
	GRANT SELECT ON filtered, recent, joined, listed, semi, correlated, crossed, ranged, grouped, computed, daily, one TO reader;
	GRANT SELECT ON secrets, one TO middle;
	SET ROLE middle;
	CREATE VIEW mid.below AS SELECT k, s FROM secrets JOIN one ON k <= x;
	CREATE VIEW mid.above AS SELECT * FROM mid.below;
	GRANT USAGE ON SCHEMA mid TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA mid TO reader;
	RESET ROLE`

func TestNoErrorQuotesARowThatAViewHides(t *testing.T) {
	reader := logIn(t, newTester(t, veiledDefinitions).engine, "reader")
	for view := range strings.FieldsSeq("filtered recent joined listed semi correlated crossed ranged grouped computed mid.above") {
		for _, query := range []string{
			"SELECT count(*) FROM $ WHERE s::int = 1",
			"SELECT count(*) FROM $ WHERE s = '1' OR s::int = 1",
			"SELECT count(*) FROM $ WHERE s <> '' AND k > 0",
			"SELECT count(*) FROM $ JOIN one ON s::int = x",
			"SELECT count(*) FROM one, $ WHERE s::int = x",
			"SELECT count(*) FROM one LEFT JOIN $ ON s::int = 1",
			"SELECT count(*) FROM one WHERE EXISTS (SELECT FROM $ WHERE s::int = x)",
			"SELECT count(*) FROM one, LATERAL (SELECT s FROM $ WHERE s::int = x LIMIT 1) AS l",
			"SELECT count(*) FROM $ WHERE s::int IN (SELECT x FROM one)",
			"SELECT sum(s::int) FROM $",
		} {
			reader.want(strings.ReplaceAll(query, "$", view), "1")
		}
	}
	reader.run(`CREATE TABLE own.fed (x int); CREATE MATERIALIZED VIEW own.follows ENGINE = Memory AS SELECT x FROM own.fed JOIN joined ON s::int = x;
		INSERT INTO own.fed VALUES (1)`)
	reader.want("SELECT * FROM own.follows", "1")
}

func TestABarrierCostsOnlyWhatItMust(t *testing.T) {
	admin := newTester(t, veiledDefinitions)
	reader := logIn(t, admin.engine, "reader")
	for _, c := range []struct {
		who         *tester
		query, step string
	}{
		{reader, "SELECT * FROM filtered WHERE s::int = 1", "where k = ?, s::"},
		{reader, "SELECT * FROM joined WHERE s = '1'", "where s = ?"},
		{reader, "SELECT * FROM daily", "daily"},
		{admin, "SELECT * FROM crossed WHERE s::int = 1", "Scan secrets: k, s where s::"},
	} {
		if plan := c.who.run("EXPLAIN " + c.query); !strings.Contains(plan, c.step) || strings.Contains(plan, "Take") {
			t.Errorf("the plan of %s should have %q: %s", c.query, c.step, plan)
		}
	}
}

func TestExplainTellsNothingThatAViewHides(t *testing.T) {
	admin := newTester(t, veiledDefinitions+`;
		CREATE DICTIONARY names (k UInt64, s String) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE 'secrets')) LAYOUT(HASHED()) LIFETIME(0);
		CREATE VIEW scalar AS SELECT k FROM secrets WHERE s <> (SELECT max(s) FROM secrets);
		CREATE VIEW looked_up AS SELECT x FROM one WHERE x::text NOT IN (dictGet('names', 's', 2), 'b') AND arrayExists(y -> y <> dictGet('names', 's', 2), [x::text]);
		GRANT SELECT ON scalar, looked_up TO reader`)
	reader := logIn(t, admin.engine, "reader")
	for _, view := range []string{"scalar", "looked_up"} {
		explain := "EXPLAIN ANALYZE SELECT * FROM " + view
		if plan := admin.run(explain); !strings.Contains(plan, "hidden") || !strings.Contains(plan, "rows") {
			t.Errorf("the owner sees %s", plan)
		}
		if plan := reader.run(explain); strings.Contains(plan, "hidden") || strings.Contains(plan, "rows") {
			t.Errorf("the reader sees %s", plan)
		}
		reader.fails("EXPLAIN ESTIMATE SELECT * FROM "+view, sqlerr.InsufficientPrivilege)
	}
}

func TestRevokeReachesATransactionThatHasChangedDefinitions(t *testing.T) {
	for _, change := range []string{"CREATE TABLE own.t (x int)", "ALTER ROLE reader PASSWORD 'new'"} {
		admin := newTester(t, `CREATE ROLE team; CREATE USER reader IN ROLE team; CREATE SCHEMA own AUTHORIZATION reader;
			CREATE TABLE t (x int); GRANT SELECT ON t TO team`)
		reader := logIn(t, admin.engine, "reader")
		reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
		reader.run("SELECT * FROM t")
		reader.run(change)
		reader.run("SAVEPOINT changed")
		admin.run("REVOKE team FROM reader")
		for _, statement := range []string{"SELECT * FROM t", "SET ROLE team"} {
			reader.fails(statement, sqlerr.InsufficientPrivilege)
			reader.run("ROLLBACK TO changed")
		}
	}
}

func TestChangingATableIsNoWayToReadIt(t *testing.T) {
	admin := newTester(t, `CREATE USER writer; CREATE TABLE t (k int, s text) ENGINE = MergeTree PARTITION BY k ORDER BY k;
		INSERT INTO t VALUES (1, 'hidden'); GRANT ALTER, UPDATE, DELETE ON t TO writer`)
	writer := logIn(t, admin.engine, "writer")
	for _, statement := range []string{
		"ALTER TABLE t MODIFY TTL s::timestamp", "ALTER TABLE t ADD INDEX i s::int TYPE minmax", "CREATE INDEX ON t (s)",
		"ALTER TABLE t ADD PROJECTION p (SELECT s, count() GROUP BY s)", "ALTER TABLE t MODIFY COLUMN s int",
		"DELETE FROM t WHERE _partition_id = '1'", "UPDATE t SET s = _part",
	} {
		writer.fails(statement, sqlerr.InsufficientPrivilege)
	}
	writer.run("ALTER TABLE t ADD COLUMN more int; UPDATE t SET more = 1; DELETE FROM t")
}

func TestOnlyAViewsOwnerSeesItsLastError(t *testing.T) {
	admin := newTester(t, `CREATE USER reader; CREATE TABLE t (s text); CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT s::int AS n FROM t;
		GRANT SELECT ON v TO reader`)
	admin.fails("INSERT INTO t VALUES ('hidden')", sqlerr.InvalidTextRepresentation)
	const query = "SELECT errors, last_error LIKE '%hidden%' FROM system.views"
	admin.want(query, "1,t")
	logIn(t, admin.engine, "reader").want(query, "1,f")
}
