package tests

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgch/pgch/cluster"
)

// freeAddress returns a port of loopback that a process can keep through restarts.
func freeAddress(t *testing.T) string {
	listener, err := cluster.ListenLasting("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// link forwards connections. While it is cut, what is sent waits in it.
type link struct {
	address string
	// flowing is held by a cut.
	flowing sync.RWMutex
	conns   sync.Map
}

func newLink(t *testing.T, to string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &link{address: listener.Addr().String()}
	t.Cleanup(func() {
		listener.Close()
		l.reset()
	})
	go func() {
		for {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			onward, err := net.Dial("tcp", to)
			if err != nil {
				from.Close()
				continue
			}
			go l.carry(from, onward)
			go l.carry(onward, from)
		}
	}()
	return l
}

func (l *link) carry(from, to net.Conn) {
	l.conns.Store(from, nil)
	defer l.conns.Delete(from)
	defer to.Close()
	io.Copy(to, gatedReader{from, &l.flowing})
}

type gatedReader struct {
	io.Reader
	gate *sync.RWMutex
}

func (r gatedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.gate.RLock()
	defer r.gate.RUnlock()
	return n, err
}

func (l *link) reset() {
	for conn := range l.conns.Range {
		conn.(net.Conn).Close()
	}
}

// cutLinks returns what mends them. What was on its way then arrives late, or never.
func cutLinks(links []*link, lose bool) (mend func()) {
	for _, l := range links {
		l.flowing.Lock()
	}
	return func() {
		for _, l := range links {
			if lose {
				l.reset()
			}
			l.flowing.Unlock()
		}
	}
}

// etcdProcess is a member of the system's own etcd.
type etcdProcess struct {
	t       *testing.T
	args    []string
	process *exec.Cmd
}

func (e *etcdProcess) start() {
	if e.process = exec.Command("etcd", e.args...); e.process.Start() != nil {
		e.t.Fatal("cannot start etcd")
	}
}

func (e *etcdProcess) kill() {
	e.process.Process.Kill()
	e.process.Wait()
}

// startEtcd returns the members, and the addresses of their clients' ports.
func startEtcd(t *testing.T, size int) (members []*etcdProcess, addresses []string) {
	if _, err := exec.LookPath("etcd"); err != nil {
		t.Skip("etcd is not installed (Debian's package is etcd-server)")
	}
	var peers, initial []string
	for i := range size {
		addresses, peers = append(addresses, freeAddress(t)), append(peers, "http://"+freeAddress(t))
		initial = append(initial, fmt.Sprintf("e%d=%s", i, peers[i]))
	}
	for i := range size {
		e := &etcdProcess{t: t, args: []string{
			"--name", fmt.Sprint("e", i), "--data-dir", t.TempDir(), "--initial-cluster", strings.Join(initial, ","),
			"--listen-client-urls", "http://" + addresses[i], "--advertise-client-urls", "http://" + addresses[i],
			"--listen-peer-urls", peers[i], "--initial-advertise-peer-urls", peers[i],
		}}
		e.start()
		t.Cleanup(e.kill)
		members = append(members, e)
	}
	return members, addresses
}

// node is a server of a cluster, behind links that a test can cut.
type node struct {
	*server
	name, dir string
	// toEtcd is empty if the node embeds etcd.
	toEtcd    []*link
	fromPeers *link
	// mu guards the server's address, which a restart changes.
	mu sync.Mutex
}

// testCluster is two shards of two replicas. Nodes i and i^1 are replicas of each other.
type testCluster struct {
	t     *testing.T
	nodes []*node
	// etcd is empty if the first three nodes embed it.
	etcd []*etcdProcess
}

// startCluster embeds etcd if etcdMembers is 0.
func startCluster(t *testing.T, etcdMembers int) *testCluster {
	t.Setenv("PGCH_CLUSTER_SECRET", "the secret of a test")
	c, scheme := &testCluster{t: t}, "https://"
	var etcd []string
	if etcdMembers > 0 {
		c.etcd, etcd = startEtcd(t, etcdMembers)
		scheme = "http://"
	}
	for i := range 4 {
		shard, replica, peer := fmt.Sprint("s", i/2+1), fmt.Sprint("r", i%2+1), freeAddress(t)
		n := &node{name: shard + replica, dir: t.TempDir(), fromPeers: newLink(t, peer)}
		args := []string{"serve", "--data", n.dir, "--cluster", "chaos", "--shard", shard, "--replica", replica, "--lease", "2s", "--drain", "1s",
			"--peer-listen", peer, "--peer-advertise", n.fromPeers.address}
		if etcdMembers == 0 && i < 3 {
			if etcd = append(etcd, freeAddress(t)); i > 0 {
				args = append(args, "--etcd-join", etcd[0])
			}
			args = append(args, "--etcd", "embedded", "--etcd-listen", etcd[i])
		} else {
			for _, address := range etcd {
				l := newLink(t, address)
				n.toEtcd, args = append(n.toEtcd, l), append(args, "--etcd", scheme+l.address)
			}
		}
		n.server = launch(t, args...)
		c.nodes = append(c.nodes, n)
	}
	for _, n := range c.nodes {
		n.await()
	}
	return c
}

func (n *node) dial(ctx context.Context) (*pgx.Conn, error) {
	n.mu.Lock()
	url := n.url()
	n.mu.Unlock()
	return pgx.Connect(ctx, url)
}

// kill returns what starts the node again.
func (n *node) kill() (restart func()) {
	n.stop(syscall.SIGKILL)
	return func() {
		n.mu.Lock()
		n.spawn()
		n.mu.Unlock()
		n.await()
	}
}

func pause(p *os.Process) (resume func()) {
	p.Signal(syscall.SIGSTOP)
	return func() { p.Signal(syscall.SIGCONT) }
}

// eventually repeats a step on a connection of its own until it succeeds.
func (n *node) eventually(what string, step func(context.Context, *pgx.Conn) error) {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(n.t.Context(), 90*time.Second)
	defer cancel()
	for last := error(nil); ; time.Sleep(50 * time.Millisecond) {
		conn, err := n.dial(ctx)
		if err == nil {
			err = step(ctx, conn)
			conn.Close(ctx)
		}
		if err == nil {
			return
		}
		if ctx.Err() != nil {
			n.t.Fatalf("%s on %s: %v (before that: %v)", what, n.name, err, last)
		}
		last = err
	}
}

// holds waits until a query answers true.
func (n *node) holds(query string) {
	n.t.Helper()
	n.eventually(query, func(ctx context.Context, conn *pgx.Conn) error {
		var holds bool
		if err := conn.QueryRow(ctx, query).Scan(&holds); err != nil || holds {
			return err
		}
		return fmt.Errorf("it is false")
	})
}
