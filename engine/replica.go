package engine

import (
	"context"
	"slices"
	"time"

	"github.com/pgch/pgch/cluster/replication"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// peersWait is how long a change of definitions or stored rows waits for the other live replicas
// to show it, unless a setting asks for more. They seldom need 10 ms.
const peersWait = 2 * time.Second

// askQuorum is for an INSERT or COPY. One that asks for a quorum of its own shares no transaction with others.
func (x *execution) askQuorum() {
	if quorum := x.options.Quorum; quorum != table.TwoIfLive {
		x.openTxn()
		x.txn.Quorum(quorum)
	}
}

func (e *Engine) startReplication() (err error) {
	started := make(chan struct{})
	defer close(started)
	e.replica, err = replication.Start(e.node, e.store, func() {
		<-started // a refresh needs e.replica
		e.scheduler.Reload()
	})
	return err
}

// syncReplica returns once the node has all that its shard had committed.
func (e *Engine) syncReplica(ctx context.Context) error {
	if e.replica == nil {
		return nil
	}
	return e.replica.Sync(ctx)
}

// syncReplicaOf runs SYSTEM SYNC REPLICA. The tables of a shard have one log, so it serves them all.
func (x *execution) syncReplicaOf(name sql.TableName) error {
	cat := x.catalog()
	id, err := x.resolveStored(cat, name)
	if err != nil {
		return err
	}
	if !isReplicated(cat, id) {
		return at(name, sqlerr.New(sqlerr.WrongObjectType, "table %q is not replicated", cat.Name(id)))
	}
	x.close()
	return x.engine.syncReplica(x.ctx)
}

// attemptOnReplica is attempt, between what a statement asks of its shard before and after.
func (x *execution) attemptOnReplica(last bool) (string, error) {
	ctx, replica, changes := x.ctx, x.engine.replica, false
	tree := x.meant(x.statement.tree)
	if x.marks.number == 0 && x.statement.cluster == nil && effectOf(tree) == writes {
		if err := x.engine.ddl.AwaitMissed(ctx); err != nil {
			return "", err
		}
	}
	switch tree.(type) {
	case *sql.Alter, *sql.Optimize: // These name partitions and parts, which another replica may just have made.
		x.engine.isCurrent(ctx)
		changes = true
	case *sql.Delete, *sql.Update, *sql.Truncate:
		changes = true
	case *sql.Query, *sql.Insert, *sql.Copy:
		if x.options.On("select_sequential_consistency") {
			if err := replica.Sync(ctx); err != nil {
				return "", err
			}
		}
	}
	before := replica.Position()
	tag, err := x.attempt(last)
	if err != nil || !changes || replica.Position() == before {
		return tag, err
	}
	if !slices.ContainsFunc([]string{"alter_sync", "mutations_sync", "lightweight_deletes_sync", "replication_alter_partitions_sync"},
		func(name string) bool { return x.options.Get(name) == "2" }) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, peersWait)
		defer cancel()
	}
	replica.AwaitPeers(ctx)
	return tag, nil
}
