package engine

import (
	"context"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/clustertest"
	"github.com/pgch/pgch/sqlerr"
)

// shardedNodes is a cluster in this process, with a session on each node.
type shardedNodes struct {
	t     *testing.T
	etcd  *clustertest.Cluster
	nodes []*shardNode
}

type shardNode struct {
	*tester
	// stop takes the node away, as a crash would for the others.
	stop func()
}

// startShards starts a node in each of the named shards. A name that repeats gives its shard another replica.
func startShards(t *testing.T, names ...string) *shardedNodes {
	c := &shardedNodes{t: t, etcd: clustertest.Start(t)}
	for _, name := range names {
		c.add(name)
	}
	return c
}

func (c *shardedNodes) add(shard string) *shardNode {
	node := c.etcd.Node(c.t, shard, fmt.Sprint("r", len(c.nodes)), c.t.TempDir())
	e := openEngine(c.t, Options{Node: node})
	n := new(shardNode)
	n.stop = sync.OnceFunc(func() {
		n.Close()
		e.Close()
		node.Close()
	})
	n.tester = &tester{TB: c.t}
	var err error
	if n.Session, err = e.NewSession(Administrator, "postgres", nil, func(string, *sqlerr.Error) {}); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(n.stop)
	c.nodes = append(c.nodes, n)
	for _, other := range c.nodes {
		eventually(c.t, "the nodes know each other", func() bool {
			return slices.ContainsFunc(other.engine.node.Members(), func(m cluster.Member) bool { return m.Number == node.Self().Number && m.Live })
		})
	}
	return n
}

func (c *shardedNodes) everywhere(text string) {
	c.t.Helper()
	for _, n := range c.nodes {
		n.run(text)
	}
}

// received returns how many bytes other shards sent for a query, and its rows.
func (n *shardNode) received(query string) (int, string) {
	n.Helper()
	rows := n.run(query)
	bytes, _ := strconv.Atoi(n.run("SELECT network_receive_bytes FROM system.query_log WHERE type = 'QueryFinish' ORDER BY event_time_microseconds DESC LIMIT 1"))
	return bytes, rows
}

const keyedTables = `
	CREATE TABLE local (k UInt64, v Int64, s String) ENGINE = MergeTree ORDER BY k;
	CREATE TABLE d AS local ENGINE = Distributed(test, default, local, k)`

// nearlySame allows for floats that were added in another order, or with a tolerance for sketches.
func nearlySame(a, b string, tolerance float64) bool {
	cut := func(r rune) bool { return r == ',' || r == '|' }
	return slices.EqualFunc(strings.FieldsFunc(a, cut), strings.FieldsFunc(b, cut), func(a, b string) bool {
		x, err := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return a == b || err == nil && math.Abs(x-y) <= tolerance*math.Abs(x)
	})
}

var shardedTables = []struct{ name, columns, order, key, rows string }{
	{"events", `ts DateTime, user_id UInt64, session_id UInt64, country LowCardinality(String), event_type LowCardinality(String),
		url String, status UInt16, duration Float64, amount Decimal(18, 2)`, "(event_type, user_id, ts)", "cityHash64(user_id)",
		`SELECT toDateTime('2024-01-01 00:00:00') + number * 311, cityHash64(number, 1) % 700, intDiv(number, 7), 'C' || toString(cityHash64(number, 2) % 12),
		['view', 'cart', 'purchase', 'click'][1 + cityHash64(number, 3) % 4], 'https://' || ['shop', 'www'][1 + number % 2] || '.example.com/' ||
		toString(cityHash64(number, 4) % 900) || '?ref=' || ['s', 't', 'u'][1 + number % 3], [200, 200, 200, 404, 500][1 + cityHash64(number, 5) % 5],
		cityHash64(number, 6) % 100000 / 7.0, toDecimal64(cityHash64(number, 7) % 40000, 2) / 100 FROM numbers(25000)`},
	{"users", "user_id UInt64, plan LowCardinality(String), signup Date, city String, boss Nullable(UInt64)", "user_id", "rand()",
		`SELECT number, ['free', 'pro', 'enterprise'][1 + number % 3], toDate('2023-01-01') + number % 365, 'city' || toString(number % 17),
		nullIf(number % 50, 0) FROM numbers(600)`},
	{"wikistat", "time DateTime, project LowCardinality(String), subproject LowCardinality(String), path String, hits UInt64", "(path, time)", "cityHash64(path)",
		`SELECT toDateTime('2015-05-01 00:00:00') + number * 97, ['en', 'de', 'fr'][1 + number % 3], ['', 'm'][1 + number % 2],
		['Spring', 'Louisville_', '19'][1 + cityHash64(number) % 3] || toString(cityHash64(number, 1) % 500), cityHash64(number, 2) % 90 FROM numbers(12000)`},
}

var shardedQueries = []string{
	"SELECT count(), sum(amount), min(url), avg(status), any(status) > 0 FROM events WHERE status = 1",
	"SELECT user_id, count(*) AS n, uniqExact(url) FROM events GROUP BY user_id HAVING count(*) > 30 ORDER BY n DESC, user_id LIMIT 7 OFFSET 2",
	"SELECT count(*), sum(duration) FROM events WHERE user_id = 17",
	"SELECT user_id, count(*) FROM events WHERE user_id IN (3, 6, 9) OR user_id = 12 GROUP BY 1 ORDER BY 1",
	"SELECT DISTINCT country, status FROM events ORDER BY 1, 2",
	"SELECT country, status, count(*) FROM events GROUP BY ROLLUP (country, status) ORDER BY 1, 2",
	"SELECT country, string_agg(url, ' ' ORDER BY ts), sum(DISTINCT status), percentile_cont(0.3) WITHIN GROUP (ORDER BY duration) FROM events WHERE ts < '2024-01-02' GROUP BY 1 ORDER BY 1",
	"SELECT argMax(url, ts), length(groupArray(status)), stddev(amount), count(*) FILTER (WHERE status = 404), sumMap([status], [1]) FROM events",
	"SELECT part, count(*) FROM events ARRAY JOIN arrayMap(x -> upper(x) || country, splitByChar('/', url)) AS part GROUP BY part ORDER BY 2 DESC, 1 LIMIT 5",
	"SELECT u.plan, count(*), count(u.user_id) FROM events e LEFT JOIN users u USING (user_id) GROUP BY 1 ORDER BY 1",
	"SELECT count(*), count(e.ts), count(u.plan) FROM events e FULL JOIN users u ON u.user_id = e.user_id + 300",
	"SELECT count(*), count(e.ts) FROM users u LEFT JOIN events e ON u.user_id = e.user_id + 300",
	"SELECT count(*) FROM events e GLOBAL JOIN users u ON u.user_id = e.user_id JOIN users b ON b.user_id = u.boss WHERE b.plan = 'pro'",
	"SELECT count(*) FROM events WHERE user_id GLOBAL IN (SELECT boss FROM users)",
	"SELECT count(*) FROM events WHERE user_id NOT IN (SELECT boss FROM users)",
	"SELECT count(*) FROM events e WHERE NOT EXISTS (SELECT FROM users u WHERE u.user_id = e.user_id AND u.signup > e.ts - interval '300 days')",
	"SELECT user_id, (SELECT max(amount) FROM events e WHERE e.user_id = u.user_id) FROM users u ORDER BY 1 LIMIT 5",
	"WITH big AS (SELECT * FROM events WHERE amount > (SELECT avg(amount) FROM events)) SELECT count(*) FROM big a JOIN big b USING (session_id)",
	"SELECT user_id, count(*), count(b.ts) FROM events a LEFT JOIN (SELECT * FROM events WHERE status = 500 AND amount < 9) b USING (user_id) GROUP BY 1 ORDER BY 1",
	"SELECT count(*) FROM (SELECT * FROM events LIMIT 9000) AS t",
	"SELECT count(*) FROM events WHERE has_table_privilege(CASE WHEN status > 0 THEN 'users' END, 'SELECT') AND status = 404",
	"SET timezone = 'Asia/Tokyo'; SELECT date_trunc('day', ts), count(*) FROM events WHERE ts < now() GROUP BY 1 ORDER BY 1 LIMIT 3",
}

func TestDistributedAnswersAsOneNode(t *testing.T) {
	c, single := startShards(t, "a", "b", "c"), newTester(t, "SELECT 1")
	for _, def := range shardedTables {
		single.run(fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = MergeTree ORDER BY %s; INSERT INTO %[1]s %[4]s", def.name, def.columns, def.order, def.rows))
		c.everywhere(fmt.Sprintf(`CREATE TABLE %s_local (%s) ENGINE = MergeTree ORDER BY %s;
			CREATE TABLE %[1]s AS %[1]s_local ENGINE = Distributed(test, default, %[1]s_local, %[4]s)`, def.name, def.columns, def.order, def.key))
		c.nodes[0].run("INSERT INTO " + def.name + " " + def.rows)
	}
	tolerances, queries := map[string]float64{}, shardedQueries
	for _, name := range []string{"events", "wikistat"} {
		text, err := os.ReadFile("../bench/workloads/" + name + ".sql")
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)^-- query .*?(~?)\n(.+)`).FindAllStringSubmatch(string(text), -1) {
			queries, tolerances[match[2]] = append(queries, match[2]), 0.05*float64(len(match[1]))
		}
	}
	compare := func(state string) {
		for i, query := range queries {
			want, got := single.run(query), c.nodes[i%len(c.nodes)].run(query)
			if !nearlySame(want, got, max(tolerances[query], 1e-9)) {
				t.Errorf("%s: %s\n got: %.300s\nwant: %.300s", state, query, got, want)
			}
			single.run("RESET timezone")
			c.everywhere("RESET timezone")
		}
	}
	compare("placed")

	const strays = "SELECT toDateTime('2024-01-05 00:00:07') + number, number, 0, 'C1', 'cart', 'https://a.example.com', 500, 1, 2 FROM numbers(100)"
	single.run("INSERT INTO events " + strays)
	c.nodes[1].run("INSERT INTO events_local " + strays)
	compare("misplaced")

	c.everywhere("SET disabled_rewrites = 'push_to_shards, prune_columns'")
	compare("not pushed")
}

func TestShardsSendLittle(t *testing.T) {
	c := startShards(t, "a", "b")
	c.everywhere(keyedTables + "; CREATE TABLE names (v Int64, name String) ENGINE = Memory")
	n := c.nodes[0]
	n.run("INSERT INTO d SELECT number, number % 10, toString(cityHash64(number)) FROM numbers(100000); INSERT INTO names VALUES (1, 'one'), (3, 'three')")
	c.nodes[1].want("SELECT count(), min(k % 2) FROM local", "50000,1")
	if bytes, _ := n.received("SELECT s FROM d"); bytes < 900_000 {
		t.Errorf("all rows took only %d bytes", bytes)
	}
	for query, want := range map[string]string{
		"SELECT v, count(), avg(k), uniq(v), max(length(s)) FROM d GROUP BY v ORDER BY v LIMIT 1":  "0,10000,49995,1,20",
		"SELECT k FROM d ORDER BY k DESC LIMIT 2 OFFSET 1":                                         "99998|99997",
		"SELECT k, count(s) AS n FROM d GROUP BY k ORDER BY n, k LIMIT 2":                          "0,1|1,1",
		"SELECT count(DISTINCT k) FROM d":                                                          "100000",
		"SELECT name, count(s) FROM d JOIN names USING (v) GROUP BY name ORDER BY name":            "one,10000|three,10000",
		"SELECT count(s) FROM d WHERE v IN (SELECT v FROM names)":                                  "20000",
		"SELECT count(), max(a.v + b.v) FROM d a JOIN d b USING (k) WHERE a.s = b.s":               "100000,18",
		"SELECT count(s) FROM d WHERE k IN (SELECT k FROM d WHERE v < 5)":                          "50000",
		"SELECT _shard_num, count() FROM d GROUP BY 1 ORDER BY 1":                                  "1,50000|2,50000",
		"SELECT getMacro('shard'), getMacro('replica'), count() FROM d GROUP BY 1, 2 ORDER BY 1":   "a,r0,50000|b,r1,50000",
		"SELECT count() FROM d WHERE arrayExists(x -> x = v, [1, 2]) AND lower(s) NOT LIKE '%a%' ": "20000",
	} {
		if bytes, got := n.received(query); got != want || bytes == 0 || bytes > 1000 {
			t.Errorf("%s: %d bytes for %s, want %s", query, bytes, got, want)
		}
	}
	if bytes, got := n.received("SELECT v FROM d WHERE k = 14"); bytes != 0 || got != "4" {
		t.Errorf("a shard that is ruled out sent %d bytes, for %s", bytes, got)
	}
	if plan := n.run("EXPLAIN SELECT v FROM d WHERE k = 15"); !strings.Contains(plan, "Gather from shards 2 of 2") {
		t.Error(plan)
	}
}

func TestNewShardLeavesAnswersRight(t *testing.T) {
	c := startShards(t, "a", "c")
	c.everywhere(keyedTables)
	const insert, check = "INSERT INTO d SELECT number % 100, 1, '' FROM numbers(70000)", "SELECT count(), min(n), max(n) FROM (SELECT k, sum(v) AS n FROM d GROUP BY k)"
	n := c.nodes[0]
	n.run(insert)
	n.want(check, "100,700,700")
	c.add("b").run(keyedTables)
	n.run(insert)
	n.want(check, "100,1400,1400")
	n.want("SELECT count() FROM d WHERE k = 4", "1400")
}

func TestDistributedInsertIsWholeUntilItCommits(t *testing.T) {
	c := startShards(t, "a", "b")
	c.everywhere(keyedTables + "; ALTER TABLE local ADD CONSTRAINT small CHECK (v < 100)")
	n, other := c.nodes[0], c.nodes[1]
	n.fails("INSERT INTO d VALUES (0, 1, ''), (1, 100, '')", sqlerr.CheckViolation, `shard "b"`)
	n.fails("INSERT INTO d VALUES (0, 100, ''), (1, 1, '')", sqlerr.CheckViolation)
	n.run("BEGIN; INSERT INTO d VALUES (0, 1, ''), (1, 1, ''); ROLLBACK")
	n.run("BEGIN; INSERT INTO d VALUES (2, 1, ''), (3, 1, ''); INSERT INTO d VALUES (5, 1, '')")
	other.want("SELECT count() FROM d", "0")
	n.run("COMMIT")
	n.input = strings.NewReader("6\t1\tx\n7\t1\ty\n")
	n.run("COPY d FROM STDIN")
	other.want("SELECT k, _shard_num FROM d ORDER BY k", "2,1|3,2|5,2|6,1|7,2")

	n.fails("INSERT INTO d VALUES (1, 1, ''); SELECT * FROM d", sqlerr.FeatureNotSupported)
	n.fails("BEGIN; SAVEPOINT s; INSERT INTO d VALUES (1, 1, '')", sqlerr.FeatureNotSupported)
	n.run("ROLLBACK")

	// The other shard's commit fails, since its table has gone meanwhile.
	const insert = "INSERT INTO d SETTINGS insert_deduplication_token = 'once' VALUES (10, 1, ''), (11, 1, ''), (13, 1, '')"
	n.run("BEGIN; " + insert)
	other.run("CREATE TABLE copy AS local; INSERT INTO copy SELECT * FROM local")
	other.run("DROP TABLE local")
	n.fails("COMMIT", sqlerr.CompletionUnknown, "atomic per shard", `shard "b"`)
	other.run("RENAME TABLE copy TO local")
	n.want("SELECT k FROM d WHERE k >= 10", "10")
	for _, want := range []string{"INSERT 0 2", "INSERT 0 0"} {
		if other.run(insert); other.tag != want {
			t.Errorf("a retry gave %s, want %s", other.tag, want)
		}
	}
	n.want("SELECT k FROM d WHERE k >= 10 ORDER BY k", "10|11|13")
}

func TestDistributedKeepsOrderAndTokens(t *testing.T) {
	c := startShards(t, "a", "b")
	c.everywhere(`CREATE TABLE local (k UInt64, v UInt64) ENGINE = ReplacingMergeTree ORDER BY k;
		CREATE TABLE d AS local ENGINE = Distributed(test, default, local, k);
		CREATE TABLE anywhere AS local ENGINE = Distributed(test, default, local, rand());
		CREATE TABLE source (k UInt64) ENGINE = MergeTree ORDER BY k;
		CREATE MATERIALIZED VIEW feed TO d AS SELECT k, 7 AS v FROM source`)
	n := c.nodes[0]
	n.run("INSERT INTO d SELECT number % 4, number FROM numbers(1200000)")
	n.want("SELECT * FROM d FINAL ORDER BY k", "0,1199996|1,1199997|2,1199998|3,1199999")

	c.everywhere("TRUNCATE local")
	c.everywhere("INSERT INTO anywhere SETTINGS insert_deduplication_token = 't' SELECT number, 0 FROM numbers(500)")
	n.want("SELECT count(), uniqExact(k) FROM d", "500,500")

	c.everywhere("TRUNCATE local")
	n.run("INSERT INTO source VALUES (1), (2)")
	for range 2 {
		n.run("INSERT INTO source SETTINGS insert_deduplication_token = 't' VALUES (3), (4)")
	}
	n.run("CREATE MATERIALIZED VIEW again REFRESH EVERY 1 YEAR APPEND TO d AS SELECT number + 5 AS k, 7 AS v FROM numbers(2); SYSTEM WAIT VIEW again")
	n.want("SELECT k, _shard_num FROM d ORDER BY k", "1,2|2,1|3,2|4,1|5,2|6,1")
}

func TestShardsFailOver(t *testing.T) {
	c := startShards(t, "a", "b", "b")
	c.everywhere(strings.Replace(keyedTables, "MergeTree", "ReplicatedMergeTree", 1))
	n := c.nodes[0]
	for i := range 5 {
		c.nodes[1+i%2].run(fmt.Sprintf("INSERT INTO d VALUES (%d, 1, '')", 2*i+1))
		c.everywhere(fmt.Sprintf("SELECT throwIf(count() <> %d) FROM d", i+1))
	}
	c.everywhere("CREATE TABLE plain (k UInt64) ENGINE = Memory; CREATE TABLE unsafe AS plain ENGINE = Distributed(test, default, plain, k)")
	n.fails("SELECT * FROM unsafe", sqlerr.ObjectNotInPrerequisiteState, "not replicated")

	// The first node's favourite replica goes while it holds an open insert, and the other takes that over.
	n.run("BEGIN; INSERT INTO d VALUES (20, 1, ''), (21, 1, '')")
	c.nodes[2].stop()
	n.run("INSERT INTO d VALUES (23, 1, ''); COMMIT")
	n.want("SELECT count() FROM d", "8")

	c.nodes[1].stop()
	n.fails("SELECT count() FROM d", sqlerr.ConnectionFailure, `shard "b" has no live replica`)
	n.fails("INSERT INTO d VALUES (30, 1, ''), (31, 1, '')", sqlerr.ConnectionFailure, `shard "b" has no live replica`)
	n.fails("DELETE FROM d WHERE true", sqlerr.ConnectionFailure, `shard "b" has no live replica`)
	n.run("INSERT INTO d VALUES (32, 1, '')")
	n.want("SELECT k FROM d WHERE k IN (20, 30, 32) ORDER BY k", "20|32")
}

func TestADeadShardIsSkippedOnlyIfAllItsRowsCameByTheKey(t *testing.T) {
	t.Parallel()
	c := startShards(t, "a", "b")
	n, other := c.nodes[0], c.nodes[1]
	const stray = "INSERT INTO local VALUES (2, 1)"
	cases := []struct {
		engine, onOther string
		skipped         bool
	}{
		{"MergeTree ORDER BY k", "INSERT INTO d SELECT number + 10, 1 FROM numbers(70000); COMMIT; OPTIMIZE TABLE local FINAL", true},
		{"MergeTree ORDER BY k", "DELETE FROM local WHERE k = 1; ALTER TABLE local ADD COLUMN w Int8", true},
		{"MergeTree ORDER BY k", stray + "; COMMIT; TRUNCATE local; COMMIT; INSERT INTO d VALUES (5, 1)", true},
		{"SummingMergeTree ORDER BY k", "INSERT INTO d VALUES (1, 1)", true},
		{"SummingMergeTree ORDER BY v", "INSERT INTO d VALUES (1, 1)", false},
		{"MergeTree ORDER BY k", stray + "; COMMIT; INSERT INTO d VALUES (5, 1)", false},
		{"MergeTree ORDER BY k", "TRUNCATE local; INSERT INTO d VALUES (5, 1); " + stray, false},
		{"MergeTree ORDER BY v", "UPDATE local SET k = 2", false},
		{"MergeTree ORDER BY v", "ALTER TABLE local DROP COLUMN k, ADD COLUMN k UInt64 DEFAULT 2", false},
		{"MergeTree ORDER BY k", "CREATE TABLE by_v AS local ENGINE = Distributed(test, currentDatabase(), local, v); INSERT INTO by_v VALUES (2, 1)", false},
		{"MergeTree ORDER BY k", "CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT toUInt64(2) AS k, toInt64(1) AS v; COMMIT; ALTER TABLE local ATTACH PARTITION ALL FROM t", false},
		{"MergeTree ORDER BY k", "CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT 2 AS k, 1 AS v; EXCHANGE TABLES t AND local", false},
	}
	for i, test := range cases {
		c.everywhere(fmt.Sprintf(`CREATE DATABASE s%d; USE s%[1]d; CREATE TABLE local (k UInt64, v Int64) ENGINE = Replicated%s;
			CREATE TABLE d AS local ENGINE = Distributed(test, currentDatabase(), local, k)`, i, test.engine))
		n.run("INSERT INTO d VALUES (1, 1), (2, 7), (3, 1)")
		other.run(test.onOther)
	}
	other.stop()
	for i, test := range cases {
		lookup := fmt.Sprintf("SELECT v FROM s%d.d WHERE k = 2", i)
		if err := n.try(lookup); (err == nil) != test.skipped {
			t.Errorf("after %s: %v", test.onOther, err)
		}
		n.want(lookup+" SETTINGS optimize_skip_unused_shards = 1", "7")
	}
}

func TestChangesOfADistributedTableReachEveryShardOnce(t *testing.T) {
	t.Parallel()
	c := startShards(t, "a", "b", "b")
	c.everywhere(strings.Replace(keyedTables, "MergeTree", "ReplicatedMergeTree PARTITION BY s", 1) + "; CREATE USER ann; GRANT ALL ON d TO ann")
	n := c.nodes[0]
	n.run("INSERT INTO d SELECT number, 0, toString(intDiv(number, 10)) FROM numbers(30)")
	for _, step := range [][3]string{
		{"UPDATE d SET v = v + 1 WHERE d.k < 10", "UPDATE 10", "30,10"},
		{"ALTER TABLE d ON CLUSTER test UPDATE v = v + 1 WHERE k < 10", "ALTER TABLE", "30,20"},
		{"DELETE FROM d AS gone WHERE gone.k < 4", "DELETE 4", "26,12"},
		{"ALTER TABLE d DROP PARTITION '2'", "ALTER TABLE", "16,12"},
		{"OPTIMIZE TABLE d FINAL", "OPTIMIZE", "16,12"},
	} {
		if n.run(step[0]); n.tag != step[1] {
			t.Errorf("%s gave %s", step[0], n.tag)
		}
		c.nodes[2].want("SELECT count(), sum(v) FROM d", step[2])
	}
	n.run("PREPARE remove AS DELETE FROM d WHERE k = ANY($1) AND s = $2; EXECUTE remove('{4,5,10}', '0')")
	n.want("SELECT count() FROM d", "14")
	n.fails("UPDATE d SET k = 1", sqlerr.FeatureNotSupported, "sharding key")
	n.fails("DELETE FROM d WHERE k IN (SELECT max(k) FROM d)", sqlerr.FeatureNotSupported, "subquery")
	n.fails("ALTER TABLE d DELETE WHERE k IN local", sqlerr.FeatureNotSupported, "subquery")
	n.fails("UPDATE d SET v = intDiv(5, k % 2) WHERE k < 8", sqlerr.CompletionUnknown, "atomic per shard")
	n.fails("BEGIN; TRUNCATE d", sqlerr.ActiveTransaction)
	n.run("ROLLBACK; SET ROLE ann")
	n.fails("TRUNCATE d", sqlerr.InsufficientPrivilege)
	n.want("SELECT count() FROM d", "14")
	n.run("RESET ROLE; TRUNCATE d")
	n.want("SELECT count() FROM d", "0")
}

func TestCancelReachesShards(t *testing.T) {
	c := startShards(t, "a", "b")
	c.everywhere(`CREATE VIEW endless AS SELECT number FROM system.numbers;
		CREATE TABLE d (number UInt64) ENGINE = Distributed(test, default, endless)`)
	n, other := c.nodes[0], c.nodes[1]
	statements, err := n.Parse("SELECT max(number) FROM d")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := n.Execute(ctx, statements[0], nil, n.tester, true)
		done <- err
	}()
	const running = "SELECT count() FROM system.processes WHERE query LIKE 'SELECT max%'"
	eventually(t, "the shard runs the query", func() bool { return other.run(running) == "1" })
	cancel()
	if err := <-done; sqlerr.From(err).Code != sqlerr.QueryCanceled {
		t.Error(err)
	}
	eventually(t, "the shard stops", func() bool { return other.run(running) == "0" })
}

func TestShardsUseOwnersRightsAndSummaries(t *testing.T) {
	c := startShards(t, "a", "b")
	c.everywhere(keyedTables + `; CREATE USER ann; GRANT ALL ON SCHEMA public TO ann;
		CREATE MATERIALIZED VIEW totals AS SELECT v, count(*) AS n, avg(k) AS mean, uniq(s) AS kinds FROM local GROUP BY v`)
	n := c.nodes[0]
	n.run("INSERT INTO d SELECT number, number % 3, toString(number % 5) FROM numbers(90000)")
	n.want("SELECT v, count(*), avg(k), uniq(s) FROM d GROUP BY v ORDER BY v LIMIT 1", "0,30000,44998.5,5")
	n.want("SELECT read_rows FROM system.query_log WHERE type = 'QueryFinish' ORDER BY event_time_microseconds DESC LIMIT 1", "6")

	n.run("SET ROLE ann; CREATE TABLE mine (k UInt64) ENGINE = Distributed(test, default, local, k)")
	n.fails("SELECT * FROM d", sqlerr.InsufficientPrivilege)
	n.fails("SELECT * FROM mine", sqlerr.InsufficientPrivilege)
	n.fails("INSERT INTO mine VALUES (1)", sqlerr.InsufficientPrivilege)
	n.run("RESET ROLE; GRANT SELECT ON d TO ann; GRANT SELECT, INSERT ON local TO ann; SET ROLE ann")
	n.want("SELECT count() FROM d", "90000")
	n.fails("SELECT * FROM mine", sqlerr.InsufficientPrivilege, `shard "b"`)
	n.fails("INSERT INTO mine VALUES (1)", sqlerr.InsufficientPrivilege, `shard "b"`)
}
