package table

import (
	"encoding/json"
	"maps"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// The names in kv.Shard. A table's is its path after tablePrefix.
const (
	factsName     = "facts"
	positionName  = "position"
	appliedName   = "applied"
	preparedName  = "prepared"
	newcomersName = "newcomers"
	tablePrefix   = "table/"
)

// shardFacts is what all replicas agree on, beside their tables. Like tableFacts it is immutable and stored as JSON.
type shardFacts struct {
	// Done is the last number given to Txn.Once.
	Done uint64 `json:",omitempty"`
	// Ended has, by path, the last of the cluster's statements to drop a table.
	Ended map[string]uint64 `json:",omitempty"`
	// Settled has, by replica, its last entry with a localHalf. An image thus tells how that turned out.
	Settled map[string]uint64 `json:",omitempty"`
}

// tableFacts is what all replicas agree on about a table, beside its rows.
type tableFacts struct {
	// Born tells the table from others that have had its path.
	Born uint64
	// MadeBy is the cluster's statement that created it, or 0.
	MadeBy uint64 `json:",omitempty"`
	Shape  *catalog.Table
	// Replicas are those that have created the table, in order.
	Replicas []string
	// Views counts, by target, the views that an insert must fire. ViewsBy is the last
	// of the cluster's statements to change that.
	Views   map[string]int `json:",omitempty"`
	ViewsBy uint64         `json:",omitempty"`
	// Drawn is how many values of each of Shape's sequences have been handed to replicas.
	Drawn map[catalog.ID]uint64 `json:",omitempty"`
	// Refreshes has the last of each view that fills the table, by its name.
	Refreshes map[string]Refresh `json:",omitempty"`
}

// sharedTable is one of the shard's tables on this node.
type sharedTable struct {
	*tableFacts
	ID catalog.ID
	// Hidden says that the table is in the layout but not in the catalog.
	Hidden bool `json:",omitempty"`
}

// shardState is the part of a layout that only a replica has. It may be nil.
type shardState struct {
	shardFacts
	tables map[string]*sharedTable
	// newcomers is the replicated tables from before the store joined, until the shard has them.
	newcomers []catalog.ID

	indexed   sync.Once
	sequences map[catalog.ID]sharedSequence
}

func (s *shardState) at(path string) *sharedTable {
	if s == nil {
		return nil
	}
	return s.tables[path]
}

// of returns nil unless a local table is the one that the shard has at its path.
func (s *shardState) of(table *catalog.Table) *sharedTable {
	if table != nil && table.Replication != nil {
		if shared := s.at(table.Replication.Path); shared != nil && shared.ID == table.ID {
			return shared
		}
	}
	return nil
}

func (s *shardState) facts() shardFacts {
	if s == nil {
		return shardFacts{}
	}
	return s.shardFacts
}

func (s *shardState) all() map[string]*sharedTable {
	if s == nil {
		return nil
	}
	return s.tables
}

// shard returns a state that the draft may change.
func (d *draft) shard() *shardState {
	if d.own(); !d.ownsShard {
		next := &shardState{tables: map[string]*sharedTable{}}
		if before := d.layout.shard; before != nil {
			next.shardFacts, next.tables, next.newcomers = before.shardFacts, maps.Clone(before.tables), before.newcomers
		}
		d.layout.shard, d.ownsShard = next, true
	}
	return d.layout.shard
}

func (d *draft) setShared(path string, shared *sharedTable) {
	d.shard().tables[path] = shared
	d.put(kv.Shard.NamedKey(tablePrefix+path), shared)
}

// endShared takes a table from the shard. One that is not hidden stays, to be read until it is dropped.
func (d *draft) endShared(path string) {
	if shared := d.layout.shard.at(path); shared != nil {
		if shared.Hidden {
			d.dropTable(shared.ID)
		}
		delete(d.shard().tables, path)
		d.batch.Delete(kv.Shard.NamedKey(tablePrefix + path))
	}
}

func (d *draft) setPosition(index uint64) {
	d.position = index
	d.put(kv.Shard.NamedKey(positionName), index)
}

func (d *draft) setApplied(statement uint64) {
	if statement > max(d.applied, d.store.Applied()) {
		d.applied = statement
		d.put(kv.Shard.NamedKey(appliedName), statement)
	}
}

// loadShard defines the hidden tables, which must come before any parts.
func (d *draft) loadShard() error {
	return d.store.db.Scan(kv.Shard, func(key kv.Key, encoded []byte) (err error) {
		switch name := string(key[1:]); name {
		case factsName:
			err = json.Unmarshal(encoded, &d.shard().shardFacts)
		case positionName:
			err = json.Unmarshal(encoded, &d.position)
		case appliedName:
			err = json.Unmarshal(encoded, &d.applied)
		case newcomersName:
			err = json.Unmarshal(encoded, &d.shard().newcomers)
		case preparedName:
			half := new(localHalf)
			if err = json.Unmarshal(encoded, half); err == nil {
				d.store.sequencer.raiseFence(half)
			}
		default:
			var stored struct {
				tableFacts
				ID     catalog.ID
				Hidden bool
			}
			if err = json.Unmarshal(encoded, &stored); err == nil {
				path := name[len(tablePrefix):]
				if d.setShared(path, &sharedTable{&stored.tableFacts, stored.ID, stored.Hidden}); stored.Hidden {
					d.defineTable(hiddenTable(path, stored.ID, stored.Shape))
				}
			}
		}
		if err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the metadata under key %q is damaged: %w", []byte(key), err)
		}
		return nil
	})
}

// lastRefresh returns that of a view which fills the table at a path, or the zero value.
func (s *shardState) lastRefresh(path, view string) Refresh {
	if shared := s.at(path); shared != nil {
		return shared.Refreshes[view]
	}
	return Refresh{}
}

// addRefreshes lets the shard's refreshes stand for those of the views here that fill the same tables.
func (l *layout) addRefreshes(all map[catalog.ID]Refresh) {
	for _, view := range l.catalog.Views() {
		if shared := l.shard.of(RefreshedTogether(l.catalog, view.ID)); shared != nil {
			if last, ok := shared.Refreshes[view.Name]; ok {
				all[view.ID] = last
			}
		}
	}
}

// viewsOn counts the views that an insert into a table fires, by what every replica calls their targets.
func viewsOn(cat *catalog.Snapshot, table catalog.ID) map[string]int {
	counts := map[string]int{}
	for _, view := range cat.Triggers(table) {
		counts[sharedName(cat.Table(view.Target))]++
	}
	return counts
}

func sharedName(table *catalog.Table) string {
	if table.Replication != nil {
		return table.Replication.Path
	}
	return table.Schema + "." + table.Name
}
