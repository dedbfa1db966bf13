package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/cluster/replication"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/mv/schedule"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// catchUpLimit is how long a start waits for the statements ON CLUSTER that it missed, before it lets clients in.
const catchUpLimit = 5 * time.Second

// clusterState is an Engine's part in its cluster. In a cluster of one it has only a name and an address.
type clusterState struct {
	name    cluster.Name
	address string
	// macro is name.Macro, kept so that no statement allocates it.
	macro   func(string) (string, error)
	node    *cluster.Node
	replica *replication.Replica
	ddl     *ddl.Log
	runner  *entryRunner
}

func newClusterState(options Options) clusterState {
	m := clusterState{name: options.Name.Or(cluster.Alone), address: options.Address, node: options.Node}
	if m.node != nil {
		m.name = m.node.Self().Name
	}
	m.macro = m.name.Macro
	return m
}

// joinCluster starts all that a node does for others. The engine is otherwise ready.
func (e *Engine) joinCluster(limits ddl.Limits) error {
	if e.node == nil {
		return nil
	}
	e.runner = &entryRunner{engine: e}
	e.ddl = ddl.NewLog(e.node, e.runner, limits)
	if err := e.startReplication(); err != nil {
		return err
	}
	e.serveShards()
	cluster.Answer(e.node, commandCall, e.runCommand)
	cluster.Answer(e.node, definitionsCall, e.runner.definitions)
	cluster.Answer(e.node, viewCall, e.runner.viewAsNow)
	e.ddl.Follow()
	if _, err := e.node.Lease(); err == nil {
		select {
		case <-e.ddl.Current():
		case <-time.After(catchUpLimit):
		}
	}
	return nil
}

// stopServing ends the work that comes from other nodes.
func (e *Engine) stopServing() {
	if e.node != nil {
		e.ddl.Close()
		e.node.StopServing()
	}
}

// checkCluster makes sure that a statement names this cluster. A cluster of one goes by any name.
func (e *Engine) checkCluster(written string) error {
	name, err := e.name.Expand(written)
	if err != nil || e.node == nil || strings.EqualFold(name, e.name.Cluster) {
		return err
	}
	return sqlerr.New(sqlerr.UndefinedObject, "cluster %q does not exist", name).WithHint("This node belongs to cluster %q.", e.name.Cluster)
}

func (x *execution) systemCluster() system.Cluster {
	e := x.engine
	if e.node == nil {
		self := cluster.Member{Name: e.name, Address: e.address, Live: true}
		return system.Cluster{Self: self, Shards: [][]cluster.Member{{self}}}
	}
	return system.Cluster{Self: e.node.Self(), Shards: e.node.Shards(), Replica: e.replica, Log: func() ([]*ddl.Entry, *ddl.Progress, error) { return e.ddl.Entries(x.ctx) }}
}

// dropReplica gives up a node that is down. It holds all of its shard's
// replicated tables or none, so naming a table or a database only chooses this node's shard.
func (x *execution) dropReplica(st *sql.System) error {
	e, shard := x.engine, st.Shard
	if st.Name != nil {
		if shard = e.name.Shard; st.Name.Name != "" {
			if _, err := x.resolve(x.catalog(), *st.Name); err != nil {
				return err
			}
		}
	}
	var named []cluster.Member
	for _, m := range slices.Concat(x.systemCluster().Shards...) {
		if m.Replica == st.Replica && (shard == "" || m.Shard == shard) {
			named = append(named, m)
		}
	}
	// As in ClickHouse, a name is first looked for among this node's own replicas.
	if i := slices.IndexFunc(named, func(m cluster.Member) bool { return m.Shard == e.name.Shard }); i >= 0 {
		named = named[i : i+1]
	}
	switch {
	case len(named) == 0:
		return sqlerr.New(sqlerr.UndefinedObject, "replica %q does not exist", st.Replica).WithHint("See system.clusters.")
	case len(named) > 1:
		return sqlerr.New(sqlerr.InvalidParameterValue, "several shards have a replica %q", st.Replica).WithHint("Add FROM SHARD 'name'.")
	case named[0].Name == e.name:
		return sqlerr.New(sqlerr.ObjectInUse, "a node cannot drop itself").WithHint("Stop it, and drop it from another. FROM SHARD names a replica of another shard.")
	}
	return e.node.Forget(x.ctx, named[0])
}

// takeTurn waits until no other replica is refreshing a view's target, and reports whether the run is then still needed.
func (e *Engine) takeTurn(ctx context.Context, run *schedule.Run) (needed bool, end func(), err error) {
	if e.node == nil {
		return true, func() {}, nil
	}
	if err := e.ddl.AwaitMissed(ctx); err != nil {
		return false, nil, err
	}
	cat := e.store.Catalog()
	shared := table.RefreshedTogether(cat, run.View)
	if shared == nil {
		return true, func() {}, nil
	}
	if end, err = e.node.Lock(ctx, "refresh"+shared.Replication.Path+"/"+cat.Name(run.View)); err != nil {
		return false, nil, err
	}
	if err = e.syncReplica(ctx); err == nil {
		refreshes, failure := e.store.Refreshes()
		needed, err = !run.IsServedBy(refreshes[run.View]), failure
	}
	if err != nil || !needed {
		end()
		return false, nil, err
	}
	return true, end, nil
}

// isReplicated reports whether a table, or a view's target, is.
func isReplicated(cat *catalog.Snapshot, id catalog.ID) bool {
	t := cat.Storage(id)
	return t != nil && t.Replication != nil
}

// leaveCluster follows the last commit.
func (e *Engine) leaveCluster() {
	if e.replica != nil {
		e.replica.Close()
	}
}
