package tests

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgch/pgch/tests/effort"
)

var (
	clusterRounds = flag.Int("cluster.rounds", 0, "how many times the test of a cluster goes through all its faults, with three members of etcd (0 for a few faults)")
	clusterSeed   = flag.Uint64("cluster.seed", 1, "the seed of the test of a cluster")
)

func clusterSchema() (statements []string) {
	for _, statement := range killSchema {
		statements = append(statements, strings.Replace(statement, "ENGINE = ", "ENGINE = Replicated", 1))
	}
	statements = append(statements,
		`CREATE TABLE everywhere AS source ENGINE = Distributed(chaos, default, source, batch)`,
		`CREATE TABLE counter (k UInt8, n UInt64) ENGINE = ReplicatedMergeTree ORDER BY k AS SELECT 1, 0`)
	for i := range statements {
		statements[i] = "ON CLUSTER chaos " + statements[i]
	}
	return statements
}

// A fault returns what undoes it.
type fault struct {
	name string
	do   func(c *testCluster, r *rand.Rand) (undo func())
}

var faults = []fault{
	{"kill a node", func(c *testCluster, r *rand.Rand) func() { return c.nodes[r.IntN(4)].kill() }},
	{"pause a node", func(c *testCluster, r *rand.Rand) func() { return pause(c.nodes[r.IntN(4)].process.Process) }},
	{"cut a node off", func(c *testCluster, r *rand.Rand) func() {
		n := c.clientOfEtcd(r)
		return cutLinks(append(slices.Clone(n.toEtcd), n.fromPeers), r.IntN(2) == 0)
	}},
	{"kill etcd", func(c *testCluster, r *rand.Rand) func() {
		if c.etcd == nil { // two of the three members, and so its quorum
			return both(c.nodes[r.IntN(2)].kill(), c.nodes[2].kill())
		}
		e := c.etcd[r.IntN(len(c.etcd))]
		e.kill()
		return e.start
	}},
	{"pause etcd", func(c *testCluster, r *rand.Rand) (resume func()) {
		if c.etcd == nil {
			return both(pause(c.nodes[r.IntN(2)].process.Process), pause(c.nodes[2].process.Process))
		}
		resume = func() {}
		for _, e := range c.etcd {
			resume = both(resume, pause(e.process.Process))
		}
		return resume
	}},
	{"lose a disk", func(c *testCluster, r *rand.Rand) func() {
		n := c.clientOfEtcd(r)
		c.settle() // with both replicas live from here on, neither has anything alone
		restart := n.kill()
		if err := os.RemoveAll(n.dir); err != nil {
			c.t.Fatal(err)
		}
		return restart
	}},
	{"cut a node off from etcd", func(c *testCluster, r *rand.Rand) func() { return cutLinks(c.clientOfEtcd(r).toEtcd, r.IntN(2) == 0) }},
	{"cut the calls to a node", func(c *testCluster, r *rand.Rand) func() {
		return cutLinks([]*link{c.nodes[r.IntN(4)].fromPeers}, r.IntN(2) == 0)
	}},
	{"kill a shard", func(c *testCluster, r *rand.Rand) func() {
		i := r.IntN(4)
		return both(c.nodes[i].kill(), c.nodes[i^1].kill())
	}},
}

func both(first, second func()) func() {
	return func() {
		first()
		second()
	}
}

func (c *testCluster) clientOfEtcd(r *rand.Rand) *node {
	if c.etcd == nil {
		return c.nodes[3]
	}
	return c.nodes[r.IntN(4)]
}

// settle waits until every node is live, and has all that was committed.
func (c *testCluster) settle() {
	for _, n := range c.nodes {
		n.holds(`SELECT countIf(is_active = 1) = 4 FROM system.clusters`)
		n.holds(`SELECT count() = 0 FROM system.distributed_ddl_queue WHERE status <> 'Finished' AND query_create_time < now() - 1`)
		n.eventually("sync", func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, "SYSTEM SYNC REPLICA source")
			return err
		})
	}
}

func TestClusterSurvivesFaults(t *testing.T) {
	for _, etcd := range []struct {
		name    string
		members int
		few     []fault
	}{
		{"system", 1 + 2*min(*clusterRounds, 1), effort.Choose(faults[3:4], faults[2:6])},
		{"embedded", 0, effort.Choose(faults[:1], faults[:3])},
	} {
		t.Run(etcd.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(*clusterSeed, uint64(etcd.members)))
			plan := slices.Clone(etcd.few)
			if *clusterRounds > 0 {
				plan = slices.Repeat(faults, *clusterRounds)
			}
			r.Shuffle(len(plan), func(i, k int) { plan[i], plan[k] = plan[k], plan[i] })
			c := startCluster(t, etcd.members)
			c.nodes[0].holds(`SELECT count() = 4 FROM system.clusters`)
			execute(t, c.nodes[0].connect(), clusterSchema()...)
			load := startLoad(c, r)
			defer load.stop()
			for _, f := range plan {
				load.awaitProgress()
				t.Logf("%s %s, after %d inserts", time.Now().Format(time.TimeOnly), f.name, load.count.Load())
				undo := f.do(c, r)
				time.Sleep(time.Duration(200+r.IntN(3000)) * time.Millisecond) // some outlast the lease
				if undo(); t.Failed() {
					return
				}
			}
			load.awaitProgress()
			load.stop()
			load.audit()
		})
	}
}

// clusterLoad is clients that go on through any failure, on any node.
type clusterLoad struct {
	*testCluster
	ledger
	stop func()
	// served counts the inserts that each node has acknowledged.
	served [4]atomic.Int64
	// tried and confirmed count the increments of the counter.
	tried, confirmed atomic.Int64
}

func startLoad(c *testCluster, seeds *rand.Rand) *clusterLoad {
	l := &clusterLoad{testCluster: c}
	running, cancel := context.WithCancel(c.t.Context())
	var clients sync.WaitGroup
	l.stop = both(cancel, clients.Wait)
	client := func(rest time.Duration, step func(r *rand.Rand)) {
		r := rand.New(rand.NewPCG(seeds.Uint64(), 0))
		clients.Go(func() {
			for ; running.Err() == nil; time.Sleep(rest) {
				step(r)
			}
		})
	}
	for i := range l.nodes {
		client(20*time.Millisecond, func(r *rand.Rand) {
			l.try(i, func(ctx context.Context, conn *pgx.Conn) (err error) {
				for n := 0; n < 5 && err == nil; n++ {
					if err = l.insert(ctx, conn, r, r.IntN(25) == 0); err == nil {
						l.served[i].Add(1)
					}
				}
				return err
			})
		})
	}
	client(20*time.Millisecond, l.insertEverywhere)
	client(100*time.Millisecond, func(r *rand.Rand) { l.try(r.IntN(4), checkViews) })
	statement := func(text func() string) func(context.Context, *pgx.Conn) error {
		return func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, text())
			return err
		}
	}
	client(time.Second, func(r *rand.Rand) {
		l.try(r.IntN(4), statement(func() string { return "OPTIMIZE TABLE per_batch FINAL" }))
	})
	client(200*time.Millisecond, func(r *rand.Rand) {
		if l.try(r.IntN(4), statement(func() string {
			l.tried.Add(1)
			return "ALTER TABLE counter ON CLUSTER chaos UPDATE n = n + 1 WHERE k = 1"
		})) {
			l.confirmed.Add(1)
		}
		l.try(r.IntN(4), statement(func() string {
			return fmt.Sprintf("CREATE TABLE made_%d ON CLUSTER chaos (a int); CREATE ROLE made_%[1]d ON CLUSTER chaos", l.next.Add(1))
		}))
	})
	return l
}

// excused are the errors that a fault may give: no quorum, no shard, an unknown outcome, a
// conflict, a server that stops or is cancelled, and a table that a new node does not have yet.
var excused = []string{"57P03", "08006", "40003", "40001", "57P01", "57014", "42P01"}

// try reports whether a step succeeded on a node.
func (l *clusterLoad) try(i int, step func(context.Context, *pgx.Conn) error) bool {
	ctx, cancel := context.WithTimeout(l.t.Context(), 20*time.Second)
	defer cancel()
	conn, err := l.nodes[i].dial(ctx)
	if err == nil {
		defer conn.Close(ctx)
		err = step(ctx, conn)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !slices.Contains(excused, refusal.Code) {
		l.t.Errorf("%s: %v: %s", l.nodes[i].name, err, refusal.Detail)
	} else if errors.Is(err, errDisagree) {
		l.t.Errorf("%s: %v", l.nodes[i].name, err)
	}
	return err == nil
}

// insertEverywhere sends a batch to each shard in one insert, and again with its token, through any node, until it is acknowledged.
func (l *clusterLoad) insertEverywhere(r *rand.Rand) {
	batch, size := l.next.Add(2)-1, 1+r.IntN(1000)
	text := fmt.Sprintf("INSERT INTO everywhere SETTINGS insert_deduplication_token = '%d' SELECT %[1]d + number %% 2, %d, intDiv(number, 2), 'split' FROM numbers(%d)",
		batch, size, 2*size)
	for deadline := time.Now().Add(2 * time.Minute); !l.t.Failed(); time.Sleep(50 * time.Millisecond) {
		if l.try(r.IntN(4), func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, text)
			return err
		}) {
			l.acknowledged.Store(batch, size)
			l.acknowledged.Store(batch+1, size)
			return
		}
		if time.Now().After(deadline) {
			l.t.Errorf("no node takes batch %d", batch)
		}
	}
}

// awaitProgress returns once every node has taken inserts again.
func (l *clusterLoad) awaitProgress() {
	deadline := time.Now().Add(90 * time.Second)
	var enough [4]int64
	for i := range enough {
		enough[i] = l.served[i].Load() + 10
	}
	for i, n := range l.nodes {
		for ; l.served[i].Load() < enough[i]; time.Sleep(10 * time.Millisecond) {
			if l.t.Failed() || time.Now().After(deadline) {
				_, err := n.connect().Exec(l.t.Context(), "INSERT INTO source VALUES (0, 1, 0, '')")
				l.t.Fatalf("%s takes no inserts: %v", n.name, err)
			}
		}
	}
}

// contents is the same on the replicas of a shard, and its last three parts on every node.
const contents = `SELECT
	(SELECT concat(count(), ' ', sum(cityHash64(batch, n, tag) % 1000003)) FROM source),
	(SELECT concat(count(), ' ', sum(batch * total)) FROM per_batch FINAL),
	(SELECT count() FROM (SELECT batch, count() AS total FROM source GROUP BY batch EXCEPT SELECT batch, total FROM per_batch FINAL) AS missing),
	(SELECT sum(n) FROM counter),
	(SELECT count() FROM system.tables WHERE name LIKE 'made%'),
	(SELECT count() FROM pg_roles WHERE rolname LIKE 'made%')`

func (l *clusterLoad) audit() {
	t := l.t
	l.nodes[0].holds(`SELECT count() = 0 FROM system.distributed_ddl_queue WHERE status <> 'Finished'`)
	l.settle()
	type summary struct {
		rows, view                       string
		unviewed, counter, tables, roles int64
	}
	var found [4]summary
	for i, n := range l.nodes {
		conn, s := n.connect(), &found[i]
		if err := errors.Join(checkViews(t.Context(), conn),
			conn.QueryRow(t.Context(), contents).Scan(&s.rows, &s.view, &s.unviewed, &s.counter, &s.tables, &s.roles)); err != nil {
			t.Fatalf("%s: %v", n.name, err)
		}
		if first := found[0]; *s != found[i&^1] || s.unviewed != 0 || s.counter != first.counter || s.tables != first.tables || s.roles != first.roles {
			t.Errorf("%s differs: %+v", n.name, found[:i+1])
		}
		l.auditBatches(conn)
	}
	if n := found[0].counter; n < l.confirmed.Load() || n > l.tried.Load() {
		t.Errorf("the counter is %d after %d increments, of which %d were confirmed", n, l.tried.Load(), l.confirmed.Load())
	}
	t.Logf("%d inserts and %d increments were acknowledged; the nodes hold %+v", l.count.Load(), l.confirmed.Load(), found)
}

// auditBatches checks that every batch in the cluster is whole and there once, and that none acknowledged is missing.
func (l *clusterLoad) auditBatches(conn *pgx.Conn) {
	stored := map[uint64]int{}
	var batch uint64
	var size, rows, distinct int
	result, _ := conn.Query(l.t.Context(), `SELECT batch, max(size), count(), uniqExact(n) FROM everywhere GROUP BY batch`)
	if _, err := pgx.ForEachRow(result, []any{&batch, &size, &rows, &distinct}, func() error {
		if stored[batch] = size; rows != size || distinct != size {
			l.t.Errorf("batch %d of %d rows has %d, %d of them distinct", batch, size, rows, distinct)
		}
		return nil
	}); err != nil {
		l.t.Fatal(err)
	}
	for batch, size := range l.acknowledged.Range {
		if stored[batch.(uint64)] != size {
			l.t.Errorf("acknowledged batch %d of %d rows is lost", batch, size)
		}
	}
}
