package table

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// Refresh is a view's last successful refresh. It commits with the rows, so that
// a restart neither repeats a refresh nor skips one.
type Refresh struct {
	Started, Ended time.Time
	// Due is when it was meant to start, if that was later than Started.
	Due time.Time `json:",omitzero"`
}

// refresh is a Refresh on its way to a commit.
type refresh struct {
	Refresh
	view catalog.ID
	base *catalog.Snapshot
}

// RefreshedTogether returns the replicated table that a view fills, directly or through a Distributed
// one, or nil. The replicas of a shard keep the view's last refresh with it, and so share one schedule.
func RefreshedTogether(cat *catalog.Snapshot, view catalog.ID) *catalog.Table {
	target := cat.Storage(view)
	if target != nil && target.Distribution != nil {
		target = cat.Storage(cat.Holder(target.Distribution.Schema, target.Distribution.Table))
	}
	if target == nil || target.Replication == nil {
		return nil
	}
	return target
}

// Refreshed notes that the transaction has refreshed a view's target. The commit
// then fails if another has changed the view, or which views fill the target.
func (t *Txn) Refreshed(view *catalog.View, r Refresh) error {
	id := view.Target
	if shared := RefreshedTogether(t.catalog, view.ID); shared != nil {
		id = shared.ID
	}
	w, err := t.writeByID(id)
	if err == nil {
		w.refreshes = append(slices.Clip(w.refreshes), refresh{r, view.ID, t.base})
	}
	return err
}

// checkRefreshes gives a record the transaction's refreshes, if they are still those of its views.
func (t *Txn) checkRefreshes(latest *catalog.Snapshot, r *record) error {
	r.refreshes = nil
	for _, w := range t.writes {
		for _, done := range w.refreshes {
			if done.base.View(done.view) != latest.View(done.view) || slices.ContainsFunc(latest.Dependents(w.def.ID), func(v *catalog.View) bool {
				return v.Target == w.def.ID && done.base.View(v.ID) == nil
			}) {
				return conflict("A materialized view that fills %q was changed.", w.def.Name)
			}
			if t.catalog.View(done.view) != nil {
				r.refreshes = append(r.refreshes, done)
			}
		}
	}
	return nil
}

func (d *draft) putRefreshes(list []refresh) {
	for _, done := range list {
		d.put(kv.Refreshes.Key(uint64(done.view)), done.Refresh)
	}
}

// Refreshes returns the last committed refresh of each view that has had one.
func (s *Store) Refreshes() (map[catalog.ID]Refresh, error) {
	all := map[catalog.ID]Refresh{}
	defer s.current.Load().addRefreshes(all)
	return all, s.db.Scan(kv.Refreshes, func(key kv.Key, value []byte) error {
		var r Refresh
		if err := json.Unmarshal(value, &r); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "cannot read the last refresh of view %d: %w", key.Number(), err)
		}
		all[catalog.ID(key.Number())] = r
		return nil
	})
}
