package table

import (
	"context"
	"errors"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// A server that has been a cluster of one brings its replicated tables to the shard that it joins.

// listNewcomers notes the replicated tables of a store that has applied no entry yet. Later
// they could not be told from those that the shard has ended.
func (s *Store) listNewcomers() error {
	l := s.current.Load()
	var ids []catalog.ID
	for _, table := range l.catalog.Tables() {
		if table.Replication != nil {
			ids = append(ids, table.ID)
		}
	}
	if ids == nil || l.shard != nil {
		return nil
	}
	return s.commit(&request{run: func(d *draft) error {
		d.setNewcomers(ids)
		return nil
	}})
}

func (d *draft) setNewcomers(ids []catalog.ID) {
	d.shard().newcomers = ids
	d.put(kv.Shard.NamedKey(newcomersName), ids)
}

// adoptNewcomers gives the shard those that it can take. The others stay read-only.
func (h *Shard) adoptNewcomers(ctx context.Context) (err error) {
	state := h.store.current.Load().shard
	for i := 0; state != nil && i < len(state.newcomers); i++ {
		err = errors.Join(err, h.adopt(ctx, state.newcomers[i]))
	}
	return err
}

// adopt commits a table's parts anew, as if the transaction had created and filled it.
func (h *Shard) adopt(ctx context.Context, id catalog.ID) (err error) {
	defer sqlerr.Recover(&err)
	t := h.store.Begin()
	defer t.Rollback()
	snapshot := t.Snapshot()
	defer snapshot.Release()
	if t.adopted = snapshot.catalog.Table(id); t.adopted == nil {
		return nil
	}
	view, err := snapshot.storedTable(id)
	if err != nil {
		return err
	}
	if err := checkAdoptable(snapshot.layout, t.adopted); err != nil {
		return err
	}
	if err := t.Alter(catalog.Change{Tables: []*catalog.Table{t.adopted}}); err != nil {
		return err
	}
	if len(view.parts) > 0 {
		if err := errors.Join(t.Truncate(id), t.copyView(ctx, snapshot, view, id, Selection{})); err != nil {
			return err
		}
	}
	return t.Commit(ctx)
}

func checkAdoptable(l *layout, table *catalog.Table) error {
	var why string
	switch state := l.tables[table.ID]; {
	case len(state.detached) > 0:
		why = "it has detached parts"
	case len(state.parts) > 0 && l.shard.at(table.Replication.Path) != nil:
		why = "it has rows, and the shard has a table at its path"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %q cannot join its shard, and is read-only: %s", table.Name, why)
}

// noteBound takes a table that the shard now has off the list of newcomers.
func (d *draft) noteBound(id catalog.ID) {
	if ids := d.shard().newcomers; slices.Contains(ids, id) {
		d.setNewcomers(slices.DeleteFunc(slices.Clone(ids), func(other catalog.ID) bool { return other == id }))
	}
}
