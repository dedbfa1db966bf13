package engine

import (
	"context"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster/shards"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
)

// catchUpTime bounds how long a replica tries to reach the end of its shard's log before a distributed read.
const catchUpTime = 3 * time.Second

// shardsOf returns the shards as the statement reads a Distributed table from them.
func (x *execution) shardsOf(def *catalog.Table, local catalog.ID) (planner.Shards, error) {
	layout, held := shards.LayoutOf(x.engine.node), x.snapshot()
	cat := held.Catalog()
	stored := cat.Storage(local)
	if err := checkReplicas(layout, def, stored); err != nil {
		return nil, err
	}
	if layout.Count() > 1 && !x.planning.Describe {
		switch {
		case x.outbox.Load().Holds():
			return nil, sqlerr.Unsupported("reading a Distributed table in a transaction that has inserted into other shards").WithHint("Commit first.")
		case x.RepeatsReads():
			return nil, sqlerr.Unsupported("reading several shards at an isolation level above READ COMMITTED")
		}
	}
	sticks := x.txn != nil && (stored == nil || x.txn.RepeatsReads() || x.txn.HasWritten(stored.ID) || cat != x.engine.store.Catalog())
	own := ownShard{engine: x.engine, held: held, catchesUp: x.engine.node != nil && !sticks && (stored == nil || stored.Replication != nil)}
	if own.catchesUp {
		own.position = x.engine.replica.Position()
	}
	q := shards.Query{Target: x.targetOf(cat, def), Text: x.process.Text, Settings: x.shardSettings()}
	if q.Owner != q.User && !cat.OwnersRights(def.ID).Superuser() { // the shards log it as the owner's
		q.Text = "SELECT FROM " + sql.QuoteName(def.Name)
	}
	return &shards.Reader{
		Layout: layout, Query: q, Table: def, Local: stored,
		TrustsKey: x.options.On("optimize_skip_unused_shards"), StaysLocal: sticks, OpenOwn: own.open, Received: &x.process.Received,
	}, nil
}

// checkReplicas refuses a local table of which a shard's nodes would each hold other rows. local is nil for a view.
func checkReplicas(layout *shards.Layout, def, local *catalog.Table) error {
	if local == nil || local.Replication != nil || local.Engine == catalog.Null {
		return nil
	}
	for _, replicas := range layout.Replicas {
		if len(replicas) > 1 {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q, for which Distributed table %q stands, is not replicated, but shard %q has %d replicas",
				def.Distribution.Table, def.Name, replicas[0].Shard, len(replicas)).WithHint("Give it a Replicated engine.")
		}
	}
	return nil
}

func (x *execution) targetOf(cat *catalog.Snapshot, def *catalog.Table) shards.Target {
	to := shards.Target{Schema: def.Distribution.Schema, Table: def.Distribution.Table, User: x.env.User, OnCluster: x.marks.number != 0}
	if owner := cat.RightsOf(cat.Access(def.ID).Owner).Role; owner != nil {
		to.Owner = owner.Name
	}
	return to
}

// shardSettings returns those that the statement has changed, and that bear on a shard's part in it.
func (x *execution) shardSettings() map[string]string {
	changed := x.options.Differing(x.engine.defaults, func(p *settings.Parameter) bool {
		return p.PerStatement && p.Key != "insert_deduplication_token" && p.Key != settings.ReadOnly
	})
	changed["timezone"] = x.options.Get("timezone")
	return changed
}

// ownShard is this node's part in reading a Distributed table.
type ownShard struct {
	engine *Engine
	held   *table.Snapshot
	// catchesUp says to read what the shard has committed by now, and not the statement's snapshot.
	catchesUp bool
	// position is the replica's as the statement was planned.
	position uint64
}

func (o ownShard) open(ctx context.Context, env *vexec.Env, q *shards.Query, piece *planner.Piece, inputs []*column.Batch) (vexec.Source, shards.Verdict, error) {
	rows, snapshot := &ownRows{ctx: ctx, env: *env, plan: piece.Plan(o.engine.site(q), inputs)}, o.held
	if o.catchesUp {
		if ready, err := o.engine.catchUpFor(ctx, q); !ready {
			return nil, shards.Lagging, err
		}
		if later := o.engine.store.Snapshot(); later.Catalog() == o.held.Catalog() {
			snapshot, rows.later, rows.env.Storage = later, later, later
		} else if later.Release(); !q.MayLag { // the plan may not fit it
			return nil, shards.Lagging, nil
		} else if o.position < q.Through {
			return nil, shards.Lagging, sqlerr.New(sqlerr.SerializationFailure, "definitions changed while this replica caught up with its shard")
		}
	}
	verdict, err := o.engine.placements.Judge(ctx, env, snapshot, q, piece)
	if err != nil || verdict != shards.Accepted {
		rows.Close()
		return nil, verdict, err
	}
	return rows, verdict, nil
}

func (e *Engine) site(q *shards.Query) planner.Site {
	return planner.Site{Shard: q.Shard, ShardName: e.name.Shard, ReplicaName: e.name.Replica}
}

// catchUpFor reports whether the node now has what a query must see. It leaves the query to
// other replicas if that takes long, and waits for as long as it makes progress if they have all done so.
func (e *Engine) catchUpFor(ctx context.Context, q *shards.Query) (ready bool, err error) {
	if !q.MayLag {
		ctx, cancel := context.WithTimeout(ctx, catchUpTime)
		defer cancel()
		return e.awaitMissed(ctx, q.Target) == nil && e.isCurrent(ctx), nil
	}
	err = e.replica.Reach(ctx, q.Through)
	return err == nil, err
}

func (e *Engine) awaitMissed(ctx context.Context, to shards.Target) error {
	if to.OnCluster {
		return nil
	}
	return e.ddl.AwaitMissed(ctx)
}

// isCurrent reports whether the node now has all that its shard had committed.
func (e *Engine) isCurrent(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	_, err := e.node.Lease()
	return err == nil && e.syncReplica(ctx) == nil
}

// ownRows is a vexec.Source that runs in this process.
type ownRows struct {
	ctx  context.Context
	env  vexec.Env
	plan vexec.Node
	// later is nil if the statement's own snapshot is read.
	later *table.Snapshot
}

func (r *ownRows) Read(emit func(*column.Batch) error) error {
	return vexec.Compile(r.plan).Run(r.ctx, &r.env, emit)
}

func (r *ownRows) Close() {
	if r.later != nil {
		r.later.Release()
	}
}

// refuseDistributed refuses what cannot be passed on to the shards of a Distributed table.
func refuseDistributed(def *catalog.Table) error {
	if def == nil || def.Distribution == nil {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "Distributed table %q has no rows of its own", def.Name).
		WithHint("Use its local table, %q, with ON CLUSTER.", def.Distribution.Table)
}

// onlyAdds reports whether the statement does nothing to the rows that a table has already.
func (x *execution) onlyAdds() bool {
	switch x.statement.tree.(type) {
	case *sql.Update, *sql.Delete, *sql.Alter, *sql.Optimize:
		return false
	}
	return true
}
