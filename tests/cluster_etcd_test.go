package tests

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
)

// refusesToStart checks the words with which a server exits.
func refusesToStart(t *testing.T, words string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), binary, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), words) {
		t.Errorf("%v: want %q in: %s", args, words, output)
	}
}

func TestClusterLogsInToEtcd(t *testing.T) {
	etcd, addresses := startEtcd(t, 1)
	admin, err := cluster.Dial(cluster.Config{Endpoints: addresses}, "")
	must := func(_ any, err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	must(admin, err)
	defer admin.Close()
	ctx := t.Context()
	for _, user := range []string{"root", "node"} {
		must(admin.UserAdd(ctx, user, password))
		must(admin.RoleAdd(ctx, user))
		must(admin.UserGrantRole(ctx, user, user))
	}
	must(admin.RoleGrantPermission(ctx, "node", "/pgch/", clientv3.GetPrefixRangeEnd("/pgch/"), clientv3.PermissionType(clientv3.PermReadWrite)))
	must(admin.AuthEnable(ctx))

	dir := t.TempDir()
	args := []string{"--data", dir, "--etcd", addresses[0]}
	refusesToStart(t, "PGCH_CLUSTER_SECRET must be set", args...)
	t.Setenv("PGCH_CLUSTER_SECRET", "the secret of a test")
	refusesToStart(t, "etcd refuses this node's login", args...)
	args = append(args, "--etcd-user", "node")
	t.Setenv("PGCH_ETCD_PASSWORD", "wrong")
	refusesToStart(t, "etcd refuses this node's login", args...)
	t.Setenv("PGCH_ETCD_PASSWORD", password)
	s := launch(t, append([]string{"serve"}, args...)...)
	s.await()
	execute(t, s.connect(), "CREATE TABLE t ON CLUSTER default (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a", "INSERT INTO t VALUES (1)")
	etcd[0].kill() // and with it the tokens
	etcd[0].start()
	(&node{server: s}).eventually("insert", func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "INSERT INTO t VALUES (2)")
		return err
	})
	refusesToStart(t, "another pgch server is using it", args...)
	s.stop(syscall.SIGTERM)
	refusesToStart(t, "would diverge", "--data", dir)
}

// The first node is started as a newcomer would, and the others by what it prints.
func TestEmbeddedEtcdGrowsAndShrinks(t *testing.T) {
	t.Parallel()
	var env []string
	start := func(args ...string) *node {
		n := &node{server: launchWith(t, env, append([]string{"serve", "--data", t.TempDir(), "--etcd", "embedded"}, args...)...)}
		n.await()
		return n
	}
	first := start()
	advice := regexp.MustCompile(`join with --etcd (\S+) .*PGCH_CLUSTER_SECRET=\$\(cat (.+)\)`).FindStringSubmatch(first.log.String())
	if advice == nil {
		t.Fatal("it does not say how to join")
	}
	secret, err := os.ReadFile(advice[2])
	if err != nil {
		t.Fatal(err)
	}
	env = []string{"PGCH_CLUSTER_SECRET=" + strings.TrimSpace(string(secret))}
	execute(t, first.connect(), "CREATE TABLE t ON CLUSTER default (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a", "INSERT INTO t VALUES (1)")
	second, third := start("--etcd-join", advice[1]), start("--etcd-join", advice[1])
	third.holds("SELECT count() = 1 FROM t")

	third.stop(syscall.SIGTERM)
	first.eventually("drop", func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SYSTEM DROP REPLICA 'r3'")
		return err
	})
	second.holds("SELECT count() = 2 FROM system.clusters")
	execute(t, second.connect(), "INSERT INTO t VALUES (2)")
	first.holds("SELECT count() = 2 FROM t")
}
