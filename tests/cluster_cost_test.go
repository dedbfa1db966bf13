package tests

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

var clusterCost = flag.Bool("cluster.cost", false, "measure what replication adds to loads and small inserts")

// TestCostOfReplication gives the figures of docs/replication.md, each the median of three runs.
func TestCostOfReplication(t *testing.T) {
	if !*clusterCost {
		t.Skip("-cluster.cost runs it")
	}
	t.Setenv("PGCH_CLUSTER_SECRET", "the secret of a test")
	_, etcd := startEtcd(t, 1)
	var replicas [2]*server
	for i := range replicas {
		replicas[i] = launch(t, "serve", "--data", t.TempDir(), "--etcd", etcd[0])
		replicas[i].await()
	}
	const loaded, inserted = 5_000_000, 1600
	var csv []byte
	for i := range loaded {
		csv = fmt.Appendf(csv, "%d,%d,country %d\n", 1_700_000_000+i/10, i*7919%100_003, i%200)
	}
	conn := replicas[0].connect()
	load := func() {
		if _, err := conn.PgConn().CopyFrom(t.Context(), bytes.NewReader(csv), "COPY t FROM STDIN (FORMAT csv)"); err != nil {
			t.Fatal(err)
		}
	}
	insertBy := func(clients int) func() {
		var steps []func()
		for range clients {
			conn := replicas[0].connect()
			steps = append(steps, func() {
				for i := range inserted / clients {
					if _, err := conn.Exec(t.Context(), "INSERT INTO t VALUES ($1, $1, 'NO')", i); err != nil {
						t.Error(err)
					}
				}
			})
		}
		return func() {
			var running sync.WaitGroup
			for _, step := range steps {
				running.Go(step)
			}
			running.Wait()
		}
	}
	for _, work := range []struct {
		name string
		rows int
		run  func()
	}{{"COPY", loaded, load}, {"single rows, 1 client", inserted, insertBy(1)}, {"single rows, 32 clients", inserted, insertBy(32)}} {
		for _, engine := range []string{"MergeTree", "ReplicatedMergeTree"} {
			var took [3]time.Duration
			for i := range took {
				execute(t, conn, "CREATE TABLE t ON CLUSTER default (at Int64, who Int64, country String) ENGINE = "+engine+" ORDER BY (country, at)")
				began := time.Now()
				work.run()
				took[i] = time.Since(began)
				var rows int
				if err := conn.QueryRow(t.Context(), "SELECT count() FROM t").Scan(&rows); err != nil || rows != work.rows {
					t.Fatalf("%d rows of %d: %v", rows, work.rows, err)
				}
				execute(t, conn, "DROP TABLE t ON CLUSTER default")
			}
			slices.Sort(took[:])
			t.Logf("%s, %s: %.0f rows a second", work.name, engine, float64(work.rows)/took[1].Seconds())
		}
	}
}
