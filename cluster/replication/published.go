package replication

import (
	"context"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/table"
)

// maxOps keeps a transaction under etcd's default limit of 128 operations.
const maxOps = 100

// arrive returns what an entry with a payload, which may be nil, does to the routings.
func (k keys) arrive(payload *table.Payload) (ops []clientv3.Op) {
	if payload == nil {
		return nil
	}
	if len(payload.Arrivals) > maxOps {
		return []clientv3.Op{k.forgetRoutings()}
	}
	for path, a := range payload.Arrivals {
		key := k.routings + path
		switch op := clientv3.OpDelete(key); {
		case a.Routing == "":
			ops = append(ops, op)
		case a.Alone:
			ops = append(ops, clientv3.OpPut(key, a.Routing))
		default:
			ops = append(ops, clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.Value(key), "=", a.Routing)}, nil, []clientv3.Op{op}))
		}
	}
	return ops
}

func (k keys) forgetRoutings() clientv3.Op {
	return clientv3.OpDelete(k.routings, clientv3.WithPrefix())
}

// Published is what etcd knows of a shard, whether or not that is up.
type Published struct {
	// Head is the index of its last entry.
	Head uint64
	// Routings has one for each table whose rows have all come by the same. See table.Arrival.
	Routings []string
}

// Look reads what some shards have published.
func Look(ctx context.Context, node *cluster.Node, shards ...string) (all []Published, err error) {
	if _, err := node.Lease(); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(shards, maxOps/2) {
		var gets []clientv3.Op
		for _, shard := range some {
			k := keysOf(shard)
			gets = append(gets, clientv3.OpGet(k.head), clientv3.OpGet(k.routings, clientv3.WithPrefix()))
		}
		reply, err := node.Txn(ctx, nil, gets...)
		if err != nil {
			return nil, cluster.EtcdError(err)
		}
		for pair := range slices.Chunk(reply.Responses, 2) {
			var p Published
			for _, head := range pair[0].GetResponseRange().Kvs {
				p.Head = number(string(head.Value))
			}
			for _, routing := range pair[1].GetResponseRange().Kvs {
				p.Routings = append(p.Routings, string(routing.Value))
			}
			all = append(all, p)
		}
	}
	return all, nil
}
