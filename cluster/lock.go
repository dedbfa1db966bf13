package cluster

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Lock waits until no other node of the shard holds a name. The lock goes with
// the node's lease, of which its holder may learn late: it spares work, and makes nothing safe.
func (n *Node) Lock(ctx context.Context, name string) (unlock func(), err error) {
	key := "locks/" + n.Self().Shard + "/" + name
	ours := []clientv3.Cmp{clientv3.Compare(clientv3.Value(key), "=", n.run)}
	unlock = func() {
		// Until it is gone it holds up the others, so this ends only with the lease.
		for lease, err := n.Lease(); err == nil; Pause(context.Background()) {
			if _, err := n.Txn(context.Background(), ours, clientv3.OpDelete(key)); err == nil {
				return
			}
			if now, _ := n.Lease(); now != lease {
				return
			}
		}
	}
	for ctx.Err() == nil {
		lease, err := n.Lease()
		var reply *clientv3.TxnResponse
		if err == nil {
			free := []clientv3.Cmp{clientv3.Compare(clientv3.Version(key), "=", 0)}
			reply, err = n.Txn(ctx, nil, clientv3.OpTxn(free, []clientv3.Op{clientv3.OpPut(key, n.run, clientv3.WithLease(lease))}, nil), clientv3.OpGet(key))
		}
		switch {
		case err != nil:
			Pause(ctx)
		case string(firstValue(reply, 1)) == n.run:
			return unlock, nil
		default:
			n.Await(ctx, key, reply.Header.Revision)
		}
	}
	unlock() // the last request may have taken it
	return nil, ctx.Err()
}
