package system

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/cluster/replication"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
)

func init() {
	register("clusters", clusters)
	register("macros", macros)
	register("distributed_ddl_queue", ddlQueue)
}

// Cluster is what a server knows of its cluster.
type Cluster struct {
	Self   cluster.Member
	Shards [][]cluster.Member
	// Replica is nil in a cluster of one.
	Replica *replication.Replica
	// Log reads the statements ON CLUSTER. It is nil in a cluster of one.
	Log func() ([]*ddl.Entry, *ddl.Progress, error)
}

func hostOf(m cluster.Member) string {
	host, _, _ := net.SplitHostPort(m.Address)
	return host
}

func portOf(m cluster.Member) int64 {
	_, port, _ := net.SplitHostPort(m.Address)
	number, _ := strconv.ParseInt(port, 10, 64)
	return number
}

func clusters(s *Source) (*planner.Relation, error) {
	type row struct {
		cluster.Member
		shard, replica int
	}
	var rows []row
	for i, shard := range s.Cluster.Shards {
		for k, m := range shard {
			rows = append(rows, row{m, i + 1, k + 1})
		}
	}
	host := func(r row) string { return hostOf(r.Member) }
	return relation(rows,
		text("cluster", func(r row) string { return r.Cluster }),
		number("shard_num", column.TypeUInt32, func(r row) int64 { return int64(r.shard) }),
		text("shard_name", func(r row) string { return r.Shard }),
		number("shard_weight", column.TypeUInt32, func(row) int64 { return 1 }),
		flag("internal_replication", func(row) bool { return true }),
		number("replica_num", column.TypeUInt32, func(r row) int64 { return int64(r.replica) }),
		text("replica_name", func(r row) string { return r.Replica }),
		text("host_name", host),
		text("host_address", host),
		number("port", column.TypeUInt16, func(r row) int64 { return portOf(r.Member) }),
		flag("is_local", func(r row) bool { return r.Number == s.Cluster.Self.Number }),
		flag("is_active", func(r row) bool { return r.Live }),
		text("user", func(row) string { return "" }),
		number("errors_count", column.TypeUInt32, func(row) int64 { return 0 }),
		text("peer_address", func(r row) string { return r.Peer }),
		text("name", func(r row) string { return r.Cluster }),
	), nil
}

func macros(s *Source) (*planner.Relation, error) {
	return relation(s.Cluster.Self.Macros(),
		text("macro", func(m cluster.Macro) string { return m.Name }),
		text("substitution", func(m cluster.Macro) string { return m.Value }),
	), nil
}

// ddlQueue has a row for each entry of the log and each node.
func ddlQueue(s *Source) (*planner.Relation, error) {
	type row struct {
		*ddl.Entry
		node    cluster.Member
		status  string
		failure ddl.Failure
	}
	var rows []row
	if s.Cluster.Log != nil {
		entries, progress, err := s.Cluster.Log()
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			for _, m := range progress.Members {
				r := row{Entry: e, node: m, status: "Inactive"}
				if at := progress.At[m.Number]; at >= e.Number {
					r.status = "Finished"
				} else if m.Live && at == e.Number-1 {
					r.status = "Active"
				}
				if failure := progress.Failures[e.Number][m.Number]; failure != nil {
					r.failure = *failure
				}
				rows = append(rows, r)
			}
		}
	}
	return relation(rows,
		text("entry", func(r row) string { return fmt.Sprintf("query-%010d", r.Number) }),
		text("initiator_host", func(r row) string { return hostOf(r.Issuer) }),
		number("initiator_port", column.TypeUInt16, func(r row) int64 { return portOf(r.Issuer) }),
		text("cluster", func(r row) string { return r.node.Cluster }),
		text("user", func(r row) string { return r.User }),
		text("query", func(r row) string { return sql.HideSecrets(r.Text, sql.Postgres) }),
		moment("query_create_time", func(r row) time.Time { return r.Issued }),
		text("host", func(r row) string { return hostOf(r.node) }),
		number("port", column.TypeUInt16, func(r row) int64 { return portOf(r.node) }),
		text("shard_name", func(r row) string { return r.node.Shard }),
		text("replica_name", func(r row) string { return r.node.Replica }),
		text("status", func(r row) string { return r.status }),
		text("sqlstate", func(r row) string { return string(r.failure.Code) }),
		text("exception_text", func(r row) string { return r.failure.Message }),
	), nil
}
