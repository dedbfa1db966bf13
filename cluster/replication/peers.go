package replication

import (
	"context"
	"sync"

	"github.com/pgch/pgch/cluster"
)

// awaitCall takes an index, and answers once the replica has applied that entry.
const awaitCall = "replication/await"

func (r *Replica) serveAwait() {
	cluster.Answer(r.node, awaitCall, func(ctx context.Context, index uint64) (any, error) { return nil, r.await(ctx, index) })
}

// Position returns the index of the last entry applied.
func (r *Replica) Position() uint64 { return r.shard.Position() }

// AwaitPeers returns once each live replica has applied all that this one has, or is stuck, or ctx has ended.
func (r *Replica) AwaitPeers(ctx context.Context) {
	var calls sync.WaitGroup
	for _, m := range r.peers(r.node.Replicas()) {
		if m.Live {
			calls.Go(func() { _ = r.node.Ask(ctx, m, awaitCall, r.Position(), nil) })
		}
	}
	calls.Wait()
}
