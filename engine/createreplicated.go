package engine

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

const (
	defaultPath    = "/clickhouse/tables/{shard}/{database}/{table}"
	defaultReplica = "{replica}"
	// maxPathBytes keeps the entries that name a table small.
	maxPathBytes = 1024
)

// defineReplication reads the path and the replica's name from the arguments of
// a Replicated engine, and returns the call of the engine that it is a variant of.
func (x *execution) defineReplication(def *catalog.Table, call *sql.Call) (*sql.Call, error) {
	if def.Replication == nil {
		return call, nil
	}
	if catalog.IsTemporary(def.Schema) {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "a temporary table cannot be replicated")
	}
	if !x.rights().Superuser() { // or else naming its path would open any table that this replica has not created
		x.txn.ForbidJoining()
	}
	var texts []string
	for i := 0; call != nil && i < min(2, len(call.Args)); i++ {
		if literal, ok := call.Args[i].(*sql.Literal); ok && literal.Kind == sql.String && len(texts) == i {
			texts = append(texts, literal.Text)
		}
	}
	switch len(texts) {
	case 0:
		texts = []string{defaultPath, defaultReplica}
	case 1:
		return nil, at(call, sqlerr.New(sqlerr.InvalidTableDefinition, "the engine %s needs a replica's name after its path", def.EngineName()).
			WithHint("Write %s('%s', '%s'), or leave both out.", def.EngineName(), defaultPath, defaultReplica))
	default:
		call = &sql.Call{Pos: call.Pos, Name: call.Name, Args: call.Args[2:]}
	}
	def.Replication = &catalog.Replication{Declared: texts[0], Replica: texts[1]}
	err := x.placeReplica(def)
	if call != nil {
		err = at(call, err)
	}
	return call, err
}

// placeReplica gives a table, if it is replicated, the path that its declaration has on this node.
func (x *execution) placeReplica(def *catalog.Table) error {
	if def.Replication == nil {
		return nil
	}
	// A path that was made up may be that of a table since renamed, and is then numbered.
	r, madeUp := *def.Replication, def.Replication.Declared == defaultPath || strings.Contains(def.Replication.Declared, "{uuid}")
	for n, suffix := 2, ""; ; n, suffix = n+1, fmt.Sprint("-", n) {
		database, name := url.PathEscape(system.Database(def.Schema)), url.PathEscape(def.Name)+suffix
		names := strings.NewReplacer("{database}", database, "{table}", name, "{uuid}", database+"."+name)
		r.Declared, r.Replica = names.Replace(def.Replication.Declared), names.Replace(def.Replication.Replica)
		if err := x.engine.expandPath(&r); err != nil {
			return err
		}
		tables := x.definitions().Tables()
		holder := slices.IndexFunc(tables, func(t *catalog.Table) bool {
			return t.ID != def.ID && t.Replication != nil && t.Replication.Path == r.Path
		})
		if holder < 0 {
			def.Replication = &r
			return nil
		}
		if !madeUp {
			return sqlerr.New(sqlerr.DuplicateObject, "table %q already has the path %q on this node", tables[holder].Name, r.Path).
				WithHint("A node is one replica. Give the table a path of its own, or leave the engine's path and replica out.")
		}
	}
}

func (e *Engine) expandPath(r *catalog.Replication) error {
	name := e.name
	path, err := name.Expand(r.Declared)
	if _, unknown := name.Expand(r.Replica); err != nil || unknown != nil {
		return cmp.Or(err, unknown)
	}
	switch r.Path = "/" + strings.Trim(path, "/"); {
	case r.Path == "/" || r.Replica == "":
		return sqlerr.New(sqlerr.InvalidTableDefinition, "neither the path nor the replica's name can be empty")
	case len(r.Path) > maxPathBytes:
		return sqlerr.New(sqlerr.NameTooLong, "a table's path can have at most %d bytes", maxPathBytes)
	case e.node != nil && len(e.node.Shards()) > 1 && !strings.Contains(r.Path, name.Shard):
		return sqlerr.Unsupported("a path that is the same on every shard").WithHint("Rows are replicated only within a shard: put {shard} in the path.")
	}
	return nil
}

// checkReplicatedViews refuses a trigger view that would hold, on each replica, only the inserts that came to that one.
func (x *execution) checkReplicatedViews(view *catalog.View) error {
	if x.engine.node == nil || view.Kind != catalog.Trigger {
		return nil
	}
	cat := x.definitions()
	source, target := replicatedSource(cat, view), localTarget(cat, view)
	if source == nil || target == nil {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidObjectDefinition, "a view on the replicated table %q needs a replicated target", source.Name).
		WithDetail("A view runs on the replica that takes an insert, so %q would differ from one replica to the next.", target.Name).
		WithHint("Use the engine %s%s.", catalog.ReplicatedPrefix, cmp.Or(keyedEngine(target), catalog.MergeTree))
}

func keyedEngine(t *catalog.Table) catalog.Engine {
	if t.Engine.HasKeys() {
		return t.Engine
	}
	return ""
}

// replicatedSource returns a replicated table that feeds a view, directly or through Null tables, or nil.
func replicatedSource(cat *catalog.Snapshot, view *catalog.View) *catalog.Table {
	for _, id := range view.Sources {
		source := cat.Table(id)
		if source.Replication != nil {
			return source
		}
		for _, feeder := range cat.Dependents(id) {
			if source.Engine == catalog.Null && feeder.Kind == catalog.Trigger && feeder.Target == id && !feeder.Detached {
				if found := replicatedSource(cat, feeder); found != nil {
					return found
				}
			}
		}
	}
	return nil
}

// localTarget returns a table of this node alone that a view fills, directly or through Null tables, or nil.
func localTarget(cat *catalog.Snapshot, view *catalog.View) *catalog.Table {
	switch target := cat.Table(view.Target); {
	case target.Replication != nil || target.Distribution != nil:
		return nil
	case target.Engine != catalog.Null:
		return target
	}
	for _, next := range cat.Triggers(view.Target) {
		if found := localTarget(cat, next); found != nil {
			return found
		}
	}
	return nil
}
