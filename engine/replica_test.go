package engine

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/clustertest"
	"github.com/pgch/pgch/sqlerr"
)

// testReplica is a node of a one-shard cluster in this process, which can stop and start again.
type testReplica struct {
	*tester
	etcd         *clustertest.Cluster
	name, folder string
	fs           *vfs.MemFS
	stop         func()
}

func startReplicas(t *testing.T, names ...string) (replicas []*testReplica) {
	t.Parallel()
	etcd := clustertest.Start(t)
	for _, name := range names {
		replicas = append(replicas, newReplica(t, etcd, name))
	}
	for _, r := range replicas {
		r.sees(len(names))
	}
	return replicas
}

func newReplica(t testing.TB, etcd *clustertest.Cluster, name string) *testReplica {
	r := &testReplica{tester: &tester{TB: t}, etcd: etcd, name: name, folder: t.TempDir(), fs: vfs.NewCrashableMem()}
	r.start()
	return r
}

func (r *testReplica) start() {
	node := r.etcd.Node(r.TB, "s", r.name, r.folder)
	e := openEngine(r.TB, Options{Node: node, FS: r.fs})
	s, err := e.NewSession(Administrator, "postgres", nil, func(string, *sqlerr.Error) {})
	if err != nil {
		r.Fatal(err)
	}
	r.Session, r.stop = s, sync.OnceFunc(func() {
		s.Close()
		e.Close()
		node.Close()
	})
	r.Cleanup(r.stop)
}

// sees waits until the replica knows of exactly so many live ones.
func (r *testReplica) sees(live int) {
	eventually(r.TB, "the replicas know each other", func() bool {
		return len(slices.DeleteFunc(slices.Clone(r.engine.node.Replicas()), func(m cluster.Member) bool { return !m.Live })) == live
	})
}

// has is want, once the replica has caught up.
func (r *testReplica) has(query, rows string) {
	r.Helper()
	if err := r.engine.syncReplica(r.Context()); err != nil {
		r.Fatal(err)
	}
	r.want(query, rows)
}

func (r *testReplica) logEntries() int64 {
	reply, err := r.engine.node.Etcd().Get(r.Context(), "shards/s/log/", clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err != nil {
		r.Fatal(err)
	}
	return reply.Count
}

const (
	replicatedEvents = "CREATE TABLE events (k UInt32, v Int64) ENGINE = ReplicatedMergeTree PARTITION BY k % 2 ORDER BY k"
	replicatedTotals = "CREATE MATERIALIZED VIEW totals ENGINE = ReplicatedSummingMergeTree ORDER BY k POPULATE AS SELECT k, sum(v) AS v FROM events GROUP BY k"
	eventsAndTotals  = "SELECT count(), sum(v), (SELECT sum(v) FROM totals) FROM events"
)

func TestReplicasShareInsertsAndChanges(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	a, b := replicas[0], replicas[1]
	a.run(replicatedEvents + "; INSERT INTO events VALUES (1, 10), (2, 20)")
	b.fails("CREATE TABLE events (k UInt32) ENGINE = ReplicatedMergeTree ORDER BY k", sqlerr.InvalidTableDefinition, "columns")
	b.run(replicatedEvents)
	b.want("SELECT sum(v) FROM events", "30")
	a.run(replicatedTotals)
	b.run(replicatedTotals)
	b.run("INSERT INTO events SELECT number % 100, 1 FROM numbers(50000)")
	a.run("INSERT INTO events VALUES (3, 5)")
	for _, r := range replicas {
		r.has(eventsAndTotals, "50003,50035,50035")
	}

	a.run("INSERT INTO events SETTINGS insert_deduplication_token = 'once' VALUES (4, 100)")
	b.run("INSERT INTO events SETTINGS insert_deduplication_token = 'once' VALUES (4, 100)")
	b.run("DELETE FROM events WHERE v = 1 AND k >= 10")
	a.run("UPDATE events SET v = v + 1 WHERE v = 100")
	b.run("ALTER TABLE events ADD COLUMN note String DEFAULT 'old', ADD COLUMN twice Int64 DEFAULT v * 2, ADD INDEX by_v v TYPE minmax")
	a.run("ALTER TABLE events MODIFY COLUMN note LowCardinality(String), MODIFY COLUMN twice Float64")
	b.run("ALTER TABLE events RENAME COLUMN note TO remark")
	b.run("OPTIMIZE TABLE events FINAL")
	for _, r := range replicas {
		r.has("SELECT count(), sum(v), sum(twice), min(remark) FROM events", "5004,5136,10272,old")
		r.want("SELECT count() FROM system.parts WHERE table = 'events'", "2")
		r.want("SELECT name FROM system.data_skipping_indices", "by_v")
		r.want("SELECT replica_name, is_readonly, absolute_delay, active_replicas FROM system.replicas WHERE table = 'events'", r.name+",0,0,2")
	}
	a.run("ALTER TABLE events DETACH PARTITION 1")
	b.has("SELECT count() FROM events", "2502")
	b.run("ALTER TABLE events ATTACH PARTITION 1; ALTER TABLE events DROP PARTITION 0")
	a.has("SELECT count() FROM events", "2502")
	a.run("ALTER TABLE events MODIFY TTL toDateTime(v) + INTERVAL 1 DAY")
	b.has("SELECT count() FROM events", "0")
}

func TestAReplicaThatLacksAViewTakesNoInsertsThatMissIt(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	a, b := replicas[0], replicas[1]
	for _, r := range replicas {
		r.run(replicatedEvents)
	}
	a.run(replicatedTotals)
	waiting := connect(t, b.engine)
	var insert sync.WaitGroup
	insert.Go(func() {
		if err := waiting.try("INSERT INTO events VALUES (1, 7)"); err != nil {
			t.Error(err)
		}
	})
	b.run("SELECT sleep(0.05)")
	b.run(replicatedTotals)
	insert.Wait()
	a.has(eventsAndTotals, "1,7,7")
}

func TestWritersOnAllReplicasMeetRewritesAndBackfills(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	a := replicas[0]
	a.run("CREATE TABLE events ON CLUSTER test (id bigserial, k UInt32, v Int32) ENGINE = ReplicatedMergeTree ORDER BY k")
	var writers sync.WaitGroup
	var inserted atomic.Int64
	var stop atomic.Bool
	for i := range 4 {
		c := connect(t, replicas[i%2].engine)
		writers.Go(func() {
			for n := 0; !stop.Load(); n++ {
				if err := c.try(fmt.Sprintf("INSERT INTO events (k, v) VALUES (%d, 1)", n%7)); err != nil {
					t.Error(err)
					return
				}
				inserted.Add(1)
			}
		})
	}
	for _, statement := range []string{
		"ALTER TABLE events MODIFY COLUMN v Int64", strings.Replace(replicatedTotals, "totals", "totals ON CLUSTER test", 1),
		"OPTIMIZE TABLE events FINAL", "UPDATE events SET v = 1 WHERE k = 3",
	} {
		before := inserted.Load()
		eventually(t, "more is inserted", func() bool { return inserted.Load() > before+20 || t.Failed() })
		if err := a.try(statement); err != nil {
			t.Errorf("%s: %v", statement, err)
		}
	}
	stop.Store(true)
	writers.Wait()
	for _, r := range replicas {
		r.has("SELECT count(), uniqExact(id), (SELECT sum(v) FROM totals) FROM events", fmt.Sprintf("%d,%[1]d,%[1]d", inserted.Load()))
	}
}

func TestALaggingOrNewReplicaCatchesUp(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	a, b := replicas[0], replicas[1]
	a.run(strings.Replace(replicatedEvents, "events", "events ON CLUSTER test", 1))
	b.stop()
	a.sees(1)
	a.fails("INSERT INTO events SETTINGS insert_quorum = 2 VALUES (1, 1)", sqlerr.CannotConnectNow, "1 that are live")
	a.fails("INSERT INTO events SETTINGS insert_quorum = 'auto' VALUES (1, 1)", sqlerr.CannotConnectNow)
	a.run("INSERT INTO events SELECT number, 1 FROM numbers(40000)")
	a.run("INSERT INTO events VALUES (1, 5), (2, 6)")
	a.run("DELETE FROM events WHERE k = 2")
	b.start()
	b.run("SYSTEM SYNC REPLICA events")
	b.want("SELECT count(), sum(v) FROM events", "40000,40004")

	eventually(t, "the log is trimmed", func() bool { return a.logEntries() == 0 })
	c := newReplica(t, a.etcd, "c")
	eventually(t, "the new replica has the table", func() bool { return c.try("SYSTEM SYNC REPLICA events") == nil })
	c.sees(3)
	c.run("INSERT INTO events SETTINGS insert_quorum = 3 VALUES (3, 100)")
	for _, r := range []*testReplica{a, b, c} {
		r.has("SELECT count(), sum(v) FROM events", "40001,40104")
	}
}

func TestDroppingAReplicaGivesUpWhatOnlyItHad(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	a, b := replicas[0], replicas[1]
	for _, r := range replicas {
		r.run(replicatedEvents + "; INSERT INTO events VALUES (1, 1)")
	}
	b.stop()
	a.sees(1)
	a.run("INSERT INTO events VALUES (2, 10)")
	a.stop()
	b.start()
	eventually(t, "the replica knows that it is stuck", func() bool {
		return b.run("SELECT last_queue_update_exception FROM system.replicas") != ""
	})
	b.want("SELECT queue_size, last_queue_update_exception FROM system.replicas", `1,replica "a", which may have the data, is not live`)
	b.run("SYSTEM DROP REPLICA 'a'")
	b.run("INSERT INTO events VALUES (3, 100)")
	a.start()
	for _, r := range replicas {
		r.has("SELECT sum(v) FROM events", "102")
	}
}

func TestADamagedReplicaIsMended(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	a, b := replicas[0], replicas[1]
	for _, r := range replicas {
		r.run(replicatedEvents)
	}
	a.run("INSERT INTO events SELECT number, cityHash64(number) % 1000 FROM numbers(40000)")
	sum := a.run("SELECT sum(v), sum(k) FROM events")
	b.has("SELECT count() FROM events", "40000")
	b.stop()
	names, _ := b.fs.List("data/parts")
	for i, name := range names {
		if path := "data/parts/" + name; i == 0 {
			b.fs.Remove(path)
		} else if f, err := b.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified); err == nil {
			io.Copy(io.NewOffsetWriter(f, 100), strings.NewReader(strings.Repeat("damage", 100)))
			f.Close()
		}
	}
	b.start()
	b.fails("SELECT sum(v), sum(k) FROM events", sqlerr.DataCorrupted)
	eventually(t, "the files are replaced", func() bool { return b.try("SELECT sum(v), sum(k) FROM events") == nil })
	b.want("SELECT sum(v), sum(k) FROM events", sum)
}

// The writer's disk is lost outright, so the other must have synced each commit by the time that it is acknowledged.
func TestAnAcknowledgedCommitOutlastsPowerLoss(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	writer, other := replicas[0], replicas[1]
	writer.run(strings.Replace(replicatedEvents, "events", "events ON CLUSTER test", 1))
	writer.run(strings.Replace(replicatedTotals, "totals", "totals ON CLUSTER test", 1))
	total := 0
	for round, rows := range []int{1, 70000, 3, 70000} {
		writer.run(fmt.Sprintf("INSERT INTO events SETTINGS insert_quorum = 2 SELECT number %% 100, 1 FROM numbers(%d)", rows))
		left := other.fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: round / 2 * 50, RNG: rand.New(rand.NewPCG(uint64(round), 1))})
		other.stop()
		writer.stop()
		other.fs, total = left, total+rows
		other.start()
		writer = newReplica(t, writer.etcd, writer.name)
		other.sees(2)
		for _, r := range []*testReplica{other, writer} {
			eventually(t, "the replica has the view", func() bool { return r.try("SYSTEM SYNC REPLICA totals") == nil })
			r.want(eventsAndTotals, fmt.Sprintf("%d,%[1]d,%[1]d", total))
		}
		writer.sees(2)
		writer, other = other, writer
	}
}

func TestSendsToAStuckReplicaDoNotPileUp(t *testing.T) {
	replicas := startReplicas(t, "a", "b")
	a, b := replicas[0], replicas[1]
	a.run(strings.Replace(replicatedEvents, "events", "events ON CLUSTER test", 1))
	var waiting atomic.Int64
	b.engine.node.Handle("replication/store", func(ctx context.Context, _ io.Reader, _ io.Writer) error {
		waiting.Add(1)
		<-ctx.Done()
		return ctx.Err()
	})
	const inserts = 100
	for range inserts {
		a.run("INSERT INTO events SETTINGS insert_quorum = 1 VALUES (1, 1)")
	}
	if b.has("SELECT count() FROM events", fmt.Sprint(inserts)); waiting.Load() > inserts*3/4 {
		t.Errorf("%d payloads are held", waiting.Load())
	}
}
