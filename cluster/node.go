// Package cluster makes a server a node of a cluster: it keeps the list of
// members in etcd, and carries calls between nodes.
//
// etcd is the only source of agreement. A lease says who is worth waiting for,
// and nothing is safe because of one: every write that matters is a transaction
// on a revision. A cluster's keys lie under /pgch/NAME/:
//
//	id                           random, so that a data folder knows its cluster
//	authority                    the public key that the secret gives
//	numbers                      the last number given to a node
//	nodes/known/SHARD/REPLICA    a member, until it is dropped
//	nodes/live/NUMBER            there while the member holds its lease
//	locks/SHARD/NAME             see Node.Lock
//	ddl/                         see package ddl
//	shards/SHARD/                see package replication
//
// A Node is safe for concurrent use.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// DefaultLease outlasts an election in etcd, and bounds how long a dead replica holds up inserts.
const DefaultLease = 5 * time.Second

// Config says how a node joins its cluster.
type Config struct {
	// Name's empty parts are those that the data folder had, or else the defaults.
	Name
	// Dir is the data folder.
	Dir string
	// Authority comes from the cluster's secret.
	Authority *Authority

	Endpoints []string
	// TLS is used for the endpoints whose scheme is https.
	TLS            *tls.Config
	User, Password string
	// EtcdMember is the ID of the member of etcd that the node embeds, or 0.
	EtcdMember uint64

	// Address is where clients reach the node.
	Address string
	// Listener takes calls from other nodes, which dial Peer. The Node closes it.
	Listener net.Listener
	Peer     string
	// Lease is DefaultLease if 0.
	Lease  time.Duration
	Logger *slog.Logger
}

// Node is this server as a member of its cluster.
type Node struct {
	config Config
	logger *slog.Logger
	etcd   *clientv3.Client
	// run tells this process from any other that has had the same data folder.
	run string

	server    *http.Server
	transport *http.Transport
	handlers  handlers

	// folder's Self and ClusterID are fixed once Join returns.
	folder folder

	mu      sync.Mutex
	members []Member
	changed chan struct{}
	// leases has a context for each live member, which ends with its lease.
	leases map[uint32]cancelable
	lease  clientv3.LeaseID
	// outOfTouch is why the node has no lease.
	outOfTouch error

	// held ends when the latest lease is lost. Only whoever registers uses it.
	held cancelable

	// running ends with Close.
	running cancelable
	workers sync.WaitGroup
	closed  sync.Once
}

type cancelable struct {
	context.Context
	cancel context.CancelFunc
}

// Join registers a node. Only the first start in a data folder needs etcd:
// later ones go on without it, and register when it answers.
func Join(ctx context.Context, config Config) (_ *Node, err error) {
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	n := &Node{
		config: config, logger: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), run: rand.Text(),
		changed: make(chan struct{}), leases: map[uint32]cancelable{}, outOfTouch: errNoEtcd,
	}
	n.running.Context, n.running.cancel = context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			n.Close()
		}
	}()
	if err := n.openFolder(); err != nil {
		return nil, err
	}
	n.members = n.folder.Members
	if err := n.startTransport(); err != nil {
		return nil, err
	}
	if n.etcd, err = Dial(config, "/pgch/"+n.folder.Self.Cluster+"/"); err != nil {
		return nil, err
	}
	if err := n.registerFirst(ctx); err != nil {
		return nil, err
	}
	n.workers.Go(func() { n.stayRegistered(n.running) })
	n.workers.Go(func() { n.watchMembers(n.running) })
	n.workers.Go(func() { n.compactHistory(n.running) })
	return n, nil
}

func (n *Node) registerFirst(ctx context.Context) error {
	isNew := n.folder.Self.Number == 0
	for began, complaint := time.Now(), ""; ; {
		err := n.probe(ctx)
		if err == nil {
			err = n.register(ctx)
		}
		if err == nil {
			_, err = n.loadMembers(ctx)
		}
		_, refused := errors.AsType[refusal](err)
		switch {
		case err == nil || refused || ctx.Err() != nil:
			return err
		case !isNew:
			n.logger.Warn("starting without etcd: replicated tables are read-only until it answers", "error", err)
			return nil
		case time.Since(began) > firstContactLimit:
			return fmt.Errorf("a new node needs etcd to join, and %v does not answer: %w", n.config.Endpoints, err)
		case err.Error() != complaint:
			complaint = err.Error()
			n.logger.Info("waiting for etcd", "endpoints", n.config.Endpoints, "error", err)
		}
		Pause(ctx)
	}
}

// firstContactLimit lets a script start etcd and its nodes at the same time.
const firstContactLimit = 20 * time.Second

// Close gives up the lease, so that nobody waits for the node, and ends all calls.
func (n *Node) Close() {
	n.closed.Do(func() {
		n.running.cancel()
		n.workers.Wait()
		n.disconnect()
	})
}

func (n *Node) disconnect() {
	if lease, err := n.Lease(); err == nil {
		n.revoke(lease)
	}
	if n.server != nil {
		n.StopServing()
		n.server.Close()
		n.transport.CloseIdleConnections()
	}
	if n.config.Listener.Close(); n.etcd != nil {
		n.etcd.Close()
	}
}

// Self returns this node.
func (n *Node) Self() Member { return n.folder.Self }

// clusterID tells the cluster from any other of its name.
func (n *Node) clusterID() string { return n.folder.ClusterID }

// Etcd returns a client that sees only the cluster's keys. Its history is compacted, so a watch may fail with ErrCompacted.
func (n *Node) Etcd() *clientv3.Client { return n.etcd }

// Logger returns the server's log.
func (n *Node) Logger() *slog.Logger { return n.logger }
