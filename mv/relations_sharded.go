package mv

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// sharded describes a Distributed table, by way of this node's local table.
func (r Relations) sharded(relation *planner.Relation, def *catalog.Table) (*planner.Relation, error) {
	if r.Shards == nil {
		return nil, sqlerr.Unsupported("reading Distributed table %q in a view that inserts feed, or on behalf of another", def.Name).
			WithHint("Use its local table, %q.", def.Distribution.Table)
	}
	id, err := LocalTable(r.Catalog, def, catalog.Select)
	if err != nil {
		return nil, err
	}
	from := &planner.Sharded{Fields: def.Fields()}
	if from.Shards, err = r.Shards(def, id); err != nil {
		return nil, err
	}
	if from.Local, err = r.Local(id); err != nil {
		return nil, err
	}
	if def.Distribution.Key != "" {
		if key, err := bindKey(new(fn.Env), def, def.Distribution.Key); err == nil && key.Stability == fn.Immutable {
			from.Key = key.Expr
		}
	}
	local := r.Catalog.Storage(id)
	relation.From, relation.Rows, relation.CanFinal = from, from.Local.Rows*int64(from.Shards.Count()), from.Local.CanFinal
	if relation.Distinct = nil; local == nil {
		relation.Rows = unknownRows
		return relation, nil
	}
	relation.SortKey = local.OrderBy
	relation.Distinct = func(position int) int64 {
		if position < 0 || from.Local.Distinct == nil {
			return 0
		}
		if own, err := local.Position(def.Columns[position].Name); err == nil {
			return from.Local.Distinct(own)
		}
		return 0
	}
	if local.SampleBy != "" {
		sampled := *def
		sampled.Settings = local.Settings
		relation.SampleKey = func(env *fn.Env) (planner.Scalar, error) { return bindKey(env, &sampled, local.SampleBy) }
	}
	return relation, nil
}

// unknownRows is the estimate for a Distributed table over a view: too many to send to each shard.
const unknownRows = 1 << 24

// Local describes what a Distributed table stands for, which must not lead to the shards again.
func (r Relations) Local(id catalog.ID) (*planner.Relation, error) {
	r.Shards = nil
	relation, err := r.Of(id)
	if err == nil && relation.View != nil {
		relation.View.Veils = true // a shard has the rights of the Distributed table's owner, and knows nothing of its reader's
	}
	return relation, err
}
