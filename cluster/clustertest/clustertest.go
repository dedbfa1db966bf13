// Package clustertest gives tests a cluster inside their own process.
package clustertest

import (
	"net"
	"sync"
	"testing"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/embedded"
)

// Name is the name of every cluster here.
const Name = "test"

var authority = sync.OnceValues(func() (*cluster.Authority, error) { return cluster.NewAuthority("the secret of tests") })

// Cluster is an embedded etcd that lasts as long as a test.
type Cluster struct{ config cluster.Config }

// Start starts a cluster with no nodes.
func Start(t testing.TB) *Cluster {
	t.Helper()
	a, err := authority()
	must(t, err)
	server, err := embedded.Start(t.Context(), embedded.Config{Dir: t.TempDir(), Authority: a, Clients: "127.0.0.1:0", Peers: "127.0.0.1:0", Host: "127.0.0.1"})
	must(t, err)
	t.Cleanup(server.Close)
	secure, err := a.EtcdTLS()
	must(t, err)
	return &Cluster{cluster.Config{Authority: a, Endpoints: []string{server.URL}, TLS: secure}}
}

// Config returns what a node with a data folder joins by.
func (c *Cluster) Config(t testing.TB, shard, replica, dir string) cluster.Config {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	config := c.config
	config.Name, config.Dir = cluster.Name{Cluster: Name, Shard: shard, Replica: replica}, dir
	config.Listener, config.Peer, config.Address = listener, listener.Addr().String(), "127.0.0.1:5433"
	return config
}

// Node joins the cluster, and leaves at the end of the test unless it is closed before.
func (c *Cluster) Node(t testing.TB, shard, replica, dir string) *cluster.Node {
	t.Helper()
	n, err := cluster.Join(t.Context(), c.Config(t, shard, replica, dir))
	must(t, err)
	t.Cleanup(n.Close)
	return n
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
