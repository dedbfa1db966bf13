package cluster

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/namespace"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pgch/pgch/sqlerr"
)

const (
	// EtcdTimeout bounds one request. It outlasts an election, which takes 1 to 2 s.
	EtcdTimeout = 4 * time.Second
	// retryPause keeps a loop that fails at once from spinning.
	retryPause = 250 * time.Millisecond
	// historyKept is how long a watcher may be away and still resume.
	historyKept = 5 * time.Minute
)

var errNoEtcd = sqlerr.New(sqlerr.CannotConnectNow, "this node cannot reach etcd").
	WithHint("Until it can, replicated tables are read-only here and ON CLUSTER is refused.")

// EtcdError explains a failed request to a client. It returns nil for nil.
func EtcdError(err error) error {
	if _, explained := errors.AsType[*sqlerr.Error](err); err == nil || explained || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, rpctypes.ErrNoSpace) {
		return sqlerr.New(sqlerr.DiskFull, "etcd has reached its quota of space").WithHint("Defragment it, and disarm its alarm.")
	}
	return errNoEtcd.WithDetail("%v", err)
}

// Dial returns a client for the keys under a prefix, without waiting for etcd.
func Dial(config Config, prefix string) (*clientv3.Client, error) {
	// gRPC's own backoff grows to two minutes, for which writes would stay refused.
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: EtcdTimeout}
	reconnect.Backoff.BaseDelay, reconnect.Backoff.MaxDelay = 50*time.Millisecond, time.Second
	options := clientv3.Config{
		Endpoints: config.Endpoints, TLS: config.TLS, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: EtcdTimeout, // gRPC pings no more often
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(reconnect), grpc.WithNoProxy()},
	}
	if config.User != "" {
		options.DialOptions = append(options.DialOptions, (&login{user: config.User, password: config.Password}).dialOptions()...)
	}
	client, err := clientv3.New(options)
	if err != nil {
		return nil, err
	}
	client.KV, client.Watcher = namespace.NewKV(client.KV, prefix), namespace.NewWatcher(client.Watcher, prefix)
	client.Lease = namespace.NewLease(client.Lease, prefix)
	return client, nil
}

// probe returns why there is no connection to etcd. Other requests wait for one, and then only say that time is up.
func (n *Node) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, EtcdTimeout)
	defer cancel()
	_, err := etcdserverpb.NewClusterClient(n.etcd.ActiveConnection()).MemberList(ctx, new(etcdserverpb.MemberListRequest), grpc.WaitForReady(false))
	if status.Code(err) == codes.Unavailable || errors.Is(err, context.DeadlineExceeded) {
		return errors.New(status.Convert(err).Message())
	}
	return nil
}

// Txn runs ops together if all the conditions hold, within EtcdTimeout.
func (n *Node) Txn(ctx context.Context, conditions []clientv3.Cmp, ops ...clientv3.Op) (*clientv3.TxnResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, EtcdTimeout)
	defer cancel()
	return n.etcd.Txn(ctx).If(conditions...).Then(ops...).Commit()
}

// Await returns once a key under a prefix has changed since a revision, or may have.
// It gives up on a silent etcd, since a watch that lost its way would wait for ever.
func (n *Node) Await(ctx context.Context, prefix string, revision int64) {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), 3*EtcdTimeout)
	defer cancel()
	if reply, open := <-n.etcd.Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithRev(revision+1)); !open || reply.Err() != nil {
		Pause(ctx)
	}
}

// Pause waits for a moment before something that failed is tried again.
func Pause(ctx context.Context) { Sleep(ctx, retryPause) }

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// compactHistory does what etcd by default does not: without it, trimmed logs would fill its quota.
func (n *Node) compactHistory(ctx context.Context) {
	for old := int64(0); Sleep(ctx, historyKept); {
		now, err := n.Txn(ctx, nil, clientv3.OpGet(idKey))
		if err != nil {
			continue
		}
		if old > 0 {
			limited, cancel := context.WithTimeout(ctx, EtcdTimeout)
			if _, err := n.etcd.Compact(limited, old); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
				n.logger.Warn("cannot compact etcd's history", "error", err)
			}
			cancel()
		}
		old = now.Header.Revision
	}
}
