package table

import (
	"slices"

	"github.com/pgch/pgch/catalog"
)

// A routing is a name for the rule by which rows have come to this shard and to no other. The Log
// publishes, for each replicated table, the routing that all of its rows have come by, if there is
// one. Each entry updates that in the step that appends it, so it holds while the shard is down.

// Arrival is what an entry does to a table's published routing.
type Arrival struct {
	// Routing is that of all the rows that the entry adds. If it is empty, none holds any longer.
	Routing string
	// Alone says that the table has no other rows.
	Alone bool
}

// arrivals is keyed by the tables' paths.
type arrivals map[string]Arrival

func (all *arrivals) add(path string, a Arrival) {
	if earlier, ok := (*all)[path]; ok && earlier != a {
		a = Arrival{}
	}
	*all = withEntry(*all, path, a)
}

// blockCount is how many blocks a transaction has added to a replicated table, and how many of those came by one routing.
type blockCount struct {
	all, routed int
	routing     string
}

// Blocks counts the times that the transaction has added rows to a table, if that is replicated.
func (t *Txn) Blocks(id catalog.ID) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.blocks[id].all
}

// Routed vouches that so many of the Blocks came by a routing. Merges and expiry must not change the values that it reads.
func (t *Txn) Routed(id catalog.ID, routing string, blocks int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if count, ok := t.blocks[id]; ok && (count.routed == 0 || count.routing == routing) {
		t.blocks[id] = blockCount{count.all, count.routed + blocks, routing}
	}
}

// noteArrival is for a write to the replicated table at a path.
func (s *sharing) noteArrival(path string, w *write, c *tableChange) {
	if len(c.Add)+len(c.Rows)+len(c.Undetach) == 0 {
		return
	}
	var a Arrival
	if count := s.txn.blocks[w.def.ID]; count.routed == count.all && w.origins == inserted {
		shared := s.layout.shard.at(path)
		a = Arrival{count.routing, w.truncated || shared == nil || len(s.layout.tables[shared.ID].parts) == 0}
	}
	s.change.arrivals.add(path, a)
}

// keepsRouting reports whether any routing that held for a table still does under its next definition.
func keepsRouting(old, next *catalog.Table) bool {
	changes := func(c catalog.Column) bool {
		now := columnByID(next, c.ID)
		return now == nil || now.Name != c.Name || !now.Type.Same(c.Type) || now.Type.Nullable != c.Type.Nullable || now.TTL != c.TTL
	}
	return old == next || old.Schema == next.Schema && old.Name == next.Name && old.Detached == next.Detached &&
		slices.Equal(old.OrderBy, next.OrderBy) && !slices.ContainsFunc(old.Columns, changes) && (old.RollsUp() || !next.RollsUp())
}
