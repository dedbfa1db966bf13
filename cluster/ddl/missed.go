package ddl

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/sqlerr"
)

// A statement returns without waiting for a node that has no lease. Until that node has run it, a
// later insert there could be lost to an earlier TRUNCATE, or miss a view that was created before it.

const (
	missedPatience = 10 * time.Second
	missedPoll     = 5 * time.Millisecond
)

// debt is the last entry that the log had when it was first read under a lease.
type debt struct {
	lease clientv3.LeaseID
	last  uint64
}

// missed returns the last entry that may have returned without this node, or 0 if there is no telling.
func (l *Log) missed(ctx context.Context) uint64 {
	lease, err := l.node.Lease()
	if err != nil {
		return 0
	}
	known := l.owed.Load()
	if known != nil && known.lease == lease {
		return known.last
	}
	p, _, err := l.read(ctx, failuresKey(0))
	if err != nil {
		return 0
	}
	l.owed.CompareAndSwap(known, &debt{lease, p.Last})
	return p.Last
}

// AwaitMissed returns once the node has run the statements that were issued while it was away.
func (l *Log) AwaitMissed(ctx context.Context) error {
	last := l.missed(ctx)
	for waited := time.Duration(0); l.runner.Applied() < last; waited += missedPoll {
		if waited >= missedPatience {
			return sqlerr.New(sqlerr.CannotConnectNow, "this node has yet to run statements ON CLUSTER that it missed").
				WithHint("Use another node meanwhile, and see system.distributed_ddl_queue.")
		}
		select {
		case <-time.After(missedPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
