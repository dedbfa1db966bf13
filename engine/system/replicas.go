package system

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/replication"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
)

func init() { register("replicas", replicas) }

// replicas has ClickHouse's names where they mean something here. All tables of a shard share one log.
func replicas(s *Source) (*planner.Relation, error) {
	type row struct {
		*catalog.Table
		replication.Status
	}
	var rows []row
	for _, t := range s.tables() {
		if t.Replication == nil || t.Detached {
			continue
		}
		status := replication.Status{Replicas: []cluster.Member{s.Cluster.Self}, Leads: true}
		if s.Cluster.Replica != nil {
			status = s.Cluster.Replica.Status(t)
		}
		rows = append(rows, row{t, status})
	}
	names := func(r row, all bool) (list []string) {
		for _, m := range r.Replicas {
			if all || m.Live {
				list = append(list, m.Replica)
			}
		}
		return list
	}
	message := func(err error) string {
		if err == nil {
			return ""
		}
		return err.Error()
	}
	return relation(rows,
		text("database", func(r row) string { return Database(r.Schema) }),
		text("table", func(r row) string { return s.Names.Catalog.Name(r.ID) }),
		text("engine", func(r row) string { return catalog.ReplicatedPrefix + string(r.Engine) }),
		flag("is_leader", func(r row) bool { return r.Leads }),
		flag("can_become_leader", func(r row) bool { return !r.Ended }),
		flag("is_readonly", func(r row) bool { return r.Ended || r.Disconnected != nil }),
		flag("is_session_expired", func(r row) bool { return r.Disconnected != nil }),
		text("zookeeper_path", func(r row) string { return r.Replication.Path }),
		text("replica_name", func(row) string { return s.Cluster.Self.Replica }),
		text("replica_path", func(r row) string { return r.Replication.Path + "/replicas/" + s.Cluster.Self.Replica }),
		count("queue_size", func(r row) int64 { return int64(r.Head - r.Status.Position) }),
		count("log_max_index", func(r row) int64 { return int64(r.Head) }),
		count("log_pointer", func(r row) int64 { return int64(r.Status.Position + 1) }),
		count("absolute_delay", func(r row) int64 { return int64(r.Delay.Seconds()) }),
		number("total_replicas", column.TypeUInt32, func(r row) int64 { return int64(len(r.Replicas)) }),
		number("active_replicas", column.TypeUInt32, func(r row) int64 { return int64(len(names(r, false))) }),
		text("last_queue_update_exception", func(r row) string { return message(r.Failure) }),
		text("zookeeper_exception", func(r row) string { return message(r.Disconnected) }),
		texts("replicas", func(r row) []string { return names(r, true) }),
	), nil
}
