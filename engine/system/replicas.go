package system

import (
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/replication"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
)

func init() {
	register("replicas", replicas)
	register("replication_queue", replicationQueue)
}

type replicaRow struct {
	def *catalog.Table
	replication.Status
}

func (s *Source) replicaRows() (rows []replicaRow) {
	for _, t := range s.tables() {
		if t.Replication == nil || t.Detached {
			continue
		}
		status := replication.Status{Replicas: []cluster.Member{s.Cluster.Self}, Leads: true}
		if s.Cluster.Replica != nil {
			status = s.Cluster.Replica.Status(t)
		}
		rows = append(rows, replicaRow{t, status})
	}
	return rows
}

func (r replicaRow) pending() int64 { return int64(r.Head - r.Position) }

// replicas has ClickHouse's names. All tables of a shard share one log, whose entries all count as inserts.
func replicas(s *Source) (*planner.Relation, error) {
	type row = replicaRow
	none := func(row) int64 { return 0 }
	names := func(r row, all bool) (list []string) {
		for _, m := range r.Replicas {
			if all || m.Live {
				list = append(list, m.Replica)
			}
		}
		return list
	}
	return relation(s.replicaRows(),
		text("database", func(r row) string { return Database(r.def.Schema) }),
		text("table", func(r row) string { return s.Names.Catalog.Name(r.def.ID) }),
		text("engine", func(r row) string { return catalog.ReplicatedPrefix + string(r.def.Engine) }),
		flag("is_leader", func(r row) bool { return r.Leads }),
		flag("can_become_leader", func(r row) bool { return !r.Ended }),
		flag("is_readonly", func(r row) bool { return r.Ended || r.Disconnected != nil }),
		flag("is_session_expired", func(r row) bool { return r.Disconnected != nil }),
		text("zookeeper_path", func(r row) string { return r.def.Replication.Path }),
		text("replica_name", func(row) string { return s.Cluster.Self.Replica }),
		text("replica_path", func(r row) string { return r.def.Replication.Path + "/replicas/" + s.Cluster.Self.Replica }),
		count("future_parts", none),
		count("parts_to_check", none),
		count("queue_size", row.pending),
		count("inserts_in_queue", row.pending),
		count("merges_in_queue", none),
		moment("last_queue_update", func(r row) time.Time { return r.Progressed }),
		count("log_max_index", func(r row) int64 { return int64(r.Head) }),
		count("log_pointer", func(r row) int64 { return int64(r.Position + 1) }),
		count("absolute_delay", func(r row) int64 { return int64(r.Delay.Seconds()) }),
		number("total_replicas", column.TypeUInt32, func(r row) int64 { return int64(len(r.Replicas)) }),
		number("active_replicas", column.TypeUInt32, func(r row) int64 { return int64(len(names(r, false))) }),
		text("last_queue_update_exception", func(r row) string { return messageOf(r.Failure) }),
		text("zookeeper_exception", func(r row) string { return messageOf(r.Disconnected) }),
		texts("replicas", func(r row) []string { return names(r, true) }),
	), nil
}

// replicationQueue has a row for each replicated table while the node has entries to apply.
func replicationQueue(s *Source) (*planner.Relation, error) {
	type row = replicaRow
	blank, none := func(row) string { return "" }, func(row) int64 { return 0 }
	return relation(slices.DeleteFunc(s.replicaRows(), func(r row) bool { return r.pending() == 0 }),
		text("database", func(r row) string { return Database(r.def.Schema) }),
		text("table", func(r row) string { return s.Names.Catalog.Name(r.def.ID) }),
		text("replica_name", func(row) string { return s.Cluster.Self.Replica }),
		count("position", func(r row) int64 { return int64(r.Position + 1) }),
		text("node_name", blank),
		text("type", func(row) string { return "APPLY_LOG" }),
		moment("create_time", func(r row) time.Time { return time.Now().Add(-r.Delay) }),
		text("new_part_name", blank),
		flag("is_currently_executing", func(r row) bool { return r.Failure == nil }),
		count("num_tries", none),
		text("last_exception", func(r row) string { return messageOf(r.Failure) }),
		moment("last_attempt_time", func(row) time.Time { return time.Now() }),
		count("num_postponed", none),
		text("postpone_reason", blank),
	), nil
}
