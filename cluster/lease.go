package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/sqlerr"
)

// renewals is how often a lease is renewed in its lifetime.
const renewals = 5

// keepAlive renews a lease, and returns a context that ends when that is lost. Renewals
// overlap, so that neither a slow etcd nor one member that hangs costs the lease.
func (n *Node) keepAlive(lease clientv3.LeaseID) cancelable {
	held, lose := context.WithCancel(n.running)
	expiry := time.AfterFunc(n.config.Lease, lose)
	renew := func() {
		ctx, cancel := context.WithTimeout(held, n.config.Lease)
		defer cancel()
		if _, err := n.etcd.KeepAliveOnce(ctx, lease); err == nil {
			expiry.Reset(n.config.Lease)
		} else if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			lose()
		}
	}
	n.workers.Go(func() {
		defer expiry.Stop()
		for Sleep(held, n.config.Lease/renewals) {
			n.workers.Go(renew)
		}
	})
	return cancelable{held, lose}
}

// stayRegistered registers again whenever the lease is lost.
func (n *Node) stayRegistered(ctx context.Context) {
	for {
		if _, err := n.Lease(); err == nil {
			if <-n.held.Done(); ctx.Err() == nil {
				n.setLease(0, errNoEtcd)
			}
		}
		if ctx.Err() != nil {
			return
		}
		err := n.register(ctx)
		if _, refused := errors.AsType[refusal](err); refused {
			n.setLease(0, sqlerr.New(sqlerr.CannotConnectNow, "this node is out of its cluster: %v", err))
			Sleep(ctx, n.config.Lease)
		} else if err != nil {
			Pause(ctx)
		}
	}
}

// revoke ends a lease early if it can. Otherwise it runs out by itself.
func (n *Node) revoke(lease clientv3.LeaseID) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := n.etcd.Revoke(ctx, lease); err != nil {
		n.logger.Debug("cannot revoke a lease", "error", err)
	}
}

func (n *Node) setLease(lease clientv3.LeaseID, outOfTouch error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if lease == n.lease && fmt.Sprint(outOfTouch) == fmt.Sprint(n.outOfTouch) {
		return
	}
	if n.lease, n.outOfTouch = lease, outOfTouch; outOfTouch != nil {
		n.logger.Error("replicated tables are read-only", "error", outOfTouch)
	} else {
		n.logger.Info("registered in etcd", "cluster", n.Self().Cluster, "shard", n.Self().Shard, "replica", n.Self().Replica)
	}
	n.announce()
}

// Lease returns the lease under which the node is live, or why it has none.
func (n *Node) Lease() (clientv3.LeaseID, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lease, n.outOfTouch
}
