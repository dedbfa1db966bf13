package engine

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/cluster/clustertest"
	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/sqlerr"
)

// clusterNode is a server of a cluster in this process, with a session.
type clusterNode struct {
	*tester
	start, stop func()
}

// startNodes returns a function that adds a node to a new cluster.
func startNodes(t *testing.T, limits ddl.Limits) func(shard, replica string) *clusterNode {
	c := clustertest.Start(t)
	return func(shard, replica string) *clusterNode {
		n, dir, fs := new(clusterNode), t.TempDir(), vfs.NewMem()
		n.start = func() {
			node := c.Node(t, shard, replica, dir)
			e := openEngine(t, Options{FS: fs, Node: node, LogLimits: limits})
			n.tester = &tester{TB: t}
			var err error
			if n.Session, err = e.NewSession(Administrator, "postgres", nil, func(_ string, e *sqlerr.Error) { n.notices = append(n.notices, e.Message) }); err != nil {
				t.Fatal(err)
			}
			n.stop = sync.OnceFunc(func() {
				n.Close()
				if err := e.Close(); err != nil {
					t.Error(err)
				}
				node.Close()
			})
			t.Cleanup(n.stop)
		}
		n.start()
		return n
	}
}

// comesTo waits until a query gives some rows.
func (n *clusterNode) comesTo(text, rows string) {
	n.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if n.try(text) == nil && strings.Join(n.rows, "|") == rows {
			return
		}
	}
	n.want(text, rows)
}

func (n *clusterNode) awaitLive(count int) {
	n.Helper()
	n.comesTo("SELECT countIf(is_active = 1) FROM system.clusters", fmt.Sprint(count))
}

const failedEntries = "SELECT query, replica_name, exception_text FROM system.distributed_ddl_queue WHERE status <> 'Finished' OR sqlstate <> ''"

func TestOnClusterChangesReplicatedRowsOnceInAShard(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b, c := add("s1", "a"), add("s1", "b"), add("s2", "c")
	a.awaitLive(3)
	b.run(`CREATE TABLE t ON CLUSTER test (k UInt8, n UInt32) ENGINE = ReplicatedMergeTree ORDER BY k AS SELECT number, 0 FROM numbers(3);
		CREATE MATERIALIZED VIEW total ON CLUSTER '{cluster}' ENGINE = ReplicatedSummingMergeTree ORDER BY z POPULATE AS SELECT 0 AS z, count() AS c FROM t GROUP BY z;
		ALTER TABLE t ON CLUSTER test UPDATE n = n + 1 WHERE true;
		ALTER TABLE t ON CLUSTER test ADD COLUMN more UInt8 DEFAULT 7;
		ON CLUSTER test CREATE INDEX by_n ON t (n);
		ON CLUSTER test DROP INDEX by_n;
		OPTIMIZE TABLE t ON CLUSTER test FINAL;
		DELETE FROM t ON CLUSTER test WHERE k = 0`)
	if b.tag != "DELETE 1" {
		t.Errorf("the tag is %q", b.tag)
	}
	for _, n := range []*clusterNode{a, b, c} {
		n.want("SELECT count(), sum(n), sum(more), (SELECT sum(c) FROM total) FROM t", "2,2,14,3")
	}

	// What a replica missed must not undo what came after it.
	b.stop()
	a.awaitLive(2)
	a.run("TRUNCATE t ON CLUSTER test")
	a.noticed("replica b of shard s1 is down")
	a.run("DELETE FROM t ON CLUSTER test WHERE k = 9; INSERT INTO t VALUES (9, 0, 0); ALTER TABLE t ON CLUSTER test UPDATE n = n + 1 WHERE true")
	a.fails("ALTER TABLE t ON CLUSTER test ADD COLUMN more UInt8", sqlerr.DuplicateColumn)
	a.run("ALTER TABLE t DROP COLUMN more; RENAME TABLE t TO renamed ON CLUSTER test")
	b.start()
	for _, n := range []*clusterNode{b, add("s1", "new"), a} {
		n.comesTo("SELECT * FROM renamed", "9,1")
		n.want("SELECT sum(c) FROM total", "4")
	}
}

func TestReplayLeavesANewTableOfTheSameNameAlone(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b := add("s", "a"), add("s", "b")
	create := func(column string) {
		a.run(`CREATE TABLE t ON CLUSTER test (` + column + ` UInt8) ENGINE = ReplicatedMergeTree ORDER BY tuple();
			CREATE MATERIALIZED VIEW v ON CLUSTER test ENGINE = ReplicatedMergeTree ORDER BY tuple() AS SELECT ` + column + ` AS x FROM t`)
	}
	create("first")
	a.run("INSERT INTO t VALUES (1)")
	b.stop()
	for i, column := range []string{"second", "third"} {
		a.run("DROP VIEW v ON CLUSTER test; DROP TABLE t ON CLUSTER test SYNC")
		create(column)
		a.run(fmt.Sprintf("INSERT INTO t VALUES (%d)", i+2))
	}
	b.start()
	for i, n := range []*clusterNode{b, add("s", "new"), a} {
		n.comesTo(failedEntries, "")
		n.run("INSERT INTO t VALUES (10); SYSTEM SYNC REPLICA t")
		n.want("SELECT sum(third), (SELECT sum(x) FROM v) FROM t", fmt.Sprintf("%d,%[1]d", 13+10*i))
	}
}

func TestNewReplicaGetsAViewWhoseColumnsHaveChanged(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a := add("s", "a")
	a.run(`CREATE TABLE t ON CLUSTER test (k UInt8, old UInt8) ENGINE = ReplicatedMergeTree ORDER BY k;
		CREATE MATERIALIZED VIEW v ON CLUSTER test ENGINE = ReplicatedMergeTree ORDER BY x AS SELECT old AS x FROM t;
		ALTER TABLE t ON CLUSTER test RENAME COLUMN old TO newer; INSERT INTO t VALUES (1, 1)`)
	b := add("s", "b")
	b.comesTo(failedEntries, "")
	b.run("INSERT INTO t VALUES (2, 2)")
	b.want("SELECT x FROM v ORDER BY x", "1|2")
}

func TestOnClusterHasTheIssuersRightsAndSettings(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b := add("s1", "a"), add("s2", "b")
	a.run(`CREATE USER ann ON CLUSTER test IDENTIFIED BY 'hunter2'; CREATE DATABASE hers ON CLUSTER test; GRANT ON CLUSTER test ALL ON SCHEMA hers TO ann;
		CREATE TABLE theirs ON CLUSTER test (a int); CREATE USER only_here`)
	b.want("SELECT count() FROM system.distributed_ddl_queue WHERE query LIKE '%hunter2%' OR query LIKE '%SCRAM-SHA-256$%'", "0")
	if mine, theirs := a.engine.store.Catalog().Role("ann"), b.engine.store.Catalog().Role("ann"); mine.Verifier == "" || mine.Verifier != theirs.Verifier {
		t.Errorf("the verifiers are %q and %q", mine.Verifier, theirs.Verifier)
	}
	a.run(`SET ROLE ann; SET search_path = hers; SET TIME ZONE 'Asia/Tokyo'; SET statement_timeout = '1min';
		CREATE TABLE t ON CLUSTER test AS SELECT timestamptz '2020-01-01 09:00' AS at`)
	b.want("SELECT at, (SELECT tableowner FROM pg_tables WHERE tablename = 't') FROM hers.t", "2020-01-01 00:00:00+00,ann")
	a.fails("DROP TABLE public.theirs ON CLUSTER test", sqlerr.InsufficientPrivilege)
	a.fails("CREATE ROLE boss ON CLUSTER test SUPERUSER", sqlerr.InsufficientPrivilege)
	a.fails("SYSTEM STOP MERGES ON CLUSTER test", sqlerr.InsufficientPrivilege)
	b.want("SELECT count() FROM theirs", "0")

	b.run("CREATE TABLE clash (a int)")
	a.run("RESET ROLE; RESET search_path")
	if e := sqlerr.From(a.try("CREATE TABLE clash ON CLUSTER test (a int)")); e.Code != sqlerr.DuplicateTable ||
		e.Detail != "On replica a of shard s1: done.\nOn replica b of shard s2: relation \"clash\" already exists." {
		t.Errorf("a failure on one node: %+v", e)
	}
	a.run("CREATE TABLE IF NOT EXISTS clash ON CLUSTER test (a int)")
	a.noticed("already exists, skipping")
	a.run("SYSTEM STOP MERGES ON CLUSTER test; KILL QUERY ON CLUSTER test WHERE query_id = 'none'")
}

func TestOnlySuperusersJoinAPathByThemselves(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b := add("s", "a"), add("s", "b")
	const engine = " (k UInt8) ENGINE = ReplicatedMergeTree('/private', '{replica}') ORDER BY k"
	a.run("CREATE USER ann ON CLUSTER test; GRANT ON CLUSTER test CREATE ON SCHEMA public TO ann; CREATE TABLE private" + engine)
	b.run("SET ROLE ann; CREATE TABLE hers ON CLUSTER test (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k")
	b.fails("CREATE TABLE peek"+engine, sqlerr.InsufficientPrivilege)
	b.fails("CREATE TABLE peek ON CLUSTER test"+engine, sqlerr.DuplicateObject)
	b.fails("SELECT * FROM peek", sqlerr.UndefinedTable)
}

func TestClusterRefusesWhatWouldDiverge(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b := add("s1", "a"), add("s2", "b")
	a.awaitLive(2)
	a.run(`CREATE TABLE t ON CLUSTER test (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k; CREATE TABLE d ON CLUSTER test AS t ENGINE = Distributed(test, default, t, k);
		CREATE TABLE relay AS t ENGINE = Null; CREATE MATERIALIZED VIEW to_relay TO relay AS SELECT k FROM t`)
	for text, code := range map[string]sqlerr.Code{
		"CREATE TABLE u ON CLUSTER other (k UInt8)":                                       sqlerr.UndefinedObject,
		"CREATE TABLE u AS t ENGINE = Distributed(other, default, t)":                     sqlerr.UndefinedObject,
		"CREATE TABLE u AS t ENGINE = ReplicatedMergeTree('/tables/u', '{replica}')":      sqlerr.FeatureNotSupported,
		"CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY k AS SELECT k FROM t":     sqlerr.InvalidObjectDefinition,
		"CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY k AS SELECT k FROM relay": sqlerr.InvalidObjectDefinition,
		"CREATE TEMPORARY TABLE u ON CLUSTER test (k UInt8)":                              sqlerr.InvalidTableDefinition,
		"ON CLUSTER test INSERT INTO t VALUES (1)":                                        sqlerr.FeatureNotSupported,
		"TRUNCATE d, t ON CLUSTER test":                                                   sqlerr.FeatureNotSupported,
		"BEGIN; DROP TABLE d ON CLUSTER test":                                             sqlerr.ActiveTransaction,
		"SYSTEM DROP REPLICA 'b'":                                                         sqlerr.ObjectInUse,
	} {
		a.fails(text, code)
		a.run("ROLLBACK")
	}
	b.want("SELECT count() FROM system.distributed_ddl_queue", "4")
}

func TestLogOfStatementsIsBounded(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{Kept: 2, Pending: 3})
	a, b := add("s1", "a"), add("s1", "b")
	a.run(`CREATE DATABASE db ON CLUSTER test; CREATE TABLE db.t ON CLUSTER test (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k;
		CREATE MATERIALIZED VIEW v ON CLUSTER test ENGINE = ReplicatedMergeTree ORDER BY k AS SELECT k FROM db.t;
		CREATE ROLE reader ON CLUSTER test; GRANT ON CLUSTER test SELECT ON v TO reader; INSERT INTO db.t VALUES (1)`)
	a.want("SELECT uniqExact(entry) FROM system.distributed_ddl_queue", "2")
	b.stop()
	a.awaitLive(1)
	a.run("CREATE ROLE r1 ON CLUSTER test; CREATE ROLE r2 ON CLUSTER test; CREATE ROLE r3 ON CLUSTER test")
	a.fails("CREATE ROLE r4 ON CLUSTER test", sqlerr.ProgramLimitExceeded, "replica b of shard s1")
	a.run("SYSTEM DROP REPLICA 'b'; CREATE ROLE r4 ON CLUSTER test")

	// The log no longer starts at the start, so new nodes copy the definitions.
	for rows, n := range map[string]*clusterNode{"1|2": add("s1", "c"), "2": add("s2", "d")} {
		n.comesTo("SELECT has_table_privilege('reader', 'v', 'SELECT')", "t")
		n.run("INSERT INTO db.t VALUES (2)")
		n.want("SELECT k FROM v ORDER BY k", rows)
	}
	a.run("CREATE ROLE r5 ON CLUSTER test; CREATE TABLE later ON CLUSTER test (a int); DROP VIEW v ON CLUSTER test")
}

func TestRefreshableViewRunsOnOneReplicaAtATime(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b := add("s", "a"), add("s", "b")
	a.run(`CREATE MATERIALIZED VIEW ticks ON CLUSTER test REFRESH EVERY 1 SECOND APPEND ENGINE = ReplicatedMergeTree ORDER BY at AS SELECT now64(3) AS at;
		CREATE MATERIALIZED VIEW once ON CLUSTER test REFRESH EVERY 1 YEAR APPEND ENGINE = ReplicatedMergeTree ORDER BY at AS SELECT now() AS at`)
	a.comesTo("SELECT count() >= 3 FROM ticks", "t")
	a.stop()
	b.comesTo("SELECT count() >= 5 FROM ticks", "t")
	b.want("SELECT count() FROM once", "1")
	// A slow run may slip into the second after its own, but two replicas would double every one.
	b.want("SELECT count() - uniqExact(toUnixTimestamp(at)) <= 1 FROM ticks", "t")
}

func TestAnInsertComesAfterTheStatementsThatItsShardMissed(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b := add("s1", "a"), add("s2", "b")
	a.awaitLive(2)
	a.run(`CREATE TABLE t ON CLUSTER test (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k;
		CREATE TABLE d ON CLUSTER test AS t ENGINE = Distributed(test, default, t, k)`)
	b.stop()
	a.awaitLive(1)
	a.run("CREATE TABLE slow ON CLUSTER test ENGINE = Memory AS SELECT sleep(0.3) AS s; TRUNCATE t ON CLUSTER test")
	var returning sync.WaitGroup
	returning.Go(b.start)
	eventually(t, "the shard takes an insert", func() bool { return a.try("INSERT INTO d VALUES (1)") == nil })
	returning.Wait()
	b.want("SELECT count() FROM t", "1")
}

func TestAReplicaThatLacksCommitsGivesNoPartialAnswer(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b, c := add("s1", "a"), add("s2", "b"), add("s2", "c")
	a.awaitLive(3)
	a.run(`CREATE TABLE t ON CLUSTER test (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k;
		CREATE TABLE d ON CLUSTER test AS t ENGINE = Distributed(test, default, t, k)`)
	b.stop()
	c.awaitLive(2)
	c.run("INSERT INTO d VALUES (1)")
	c.stop()
	a.awaitLive(1)
	b.start()
	a.awaitLive(2)
	a.fails(fmt.Sprintf("SELECT count() FROM d SETTINGS max_execution_time = %v", catchUpTime.Seconds()+0.5), sqlerr.QueryCanceled)
	c.start()
	a.comesTo("SELECT count() FROM d", "1")
}

func TestOneReplicaRefreshesAViewIntoADistributedTable(t *testing.T) {
	t.Parallel()
	add := startNodes(t, ddl.Limits{})
	a, b := add("s1", "a"), add("s1", "b")
	a.awaitLive(2)
	a.run(`CREATE TABLE t ON CLUSTER test (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k;
		CREATE TABLE d ON CLUSTER test AS t ENGINE = Distributed(test, default, t, k);
		CREATE MATERIALIZED VIEW yearly ON CLUSTER test REFRESH EVERY 1 YEAR APPEND TO d AS SELECT 1 AS k`)
	for _, n := range []*clusterNode{a, b} {
		n.comesTo("SELECT last_success_time IS NOT NULL, status FROM system.view_refreshes", "t,Scheduled")
	}
	b.want("SELECT count() FROM d", "1")
}
