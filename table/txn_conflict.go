package table

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// ErrCatalogChanged is in the serialization failure of a transaction that relied
// on a definition that another commit changed. Nothing was stored.
var ErrCatalogChanged = errors.New("concurrent change of the catalog")

func conflict(format string, args ...any) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to %w", ErrCatalogChanged).
		WithDetail(format, args...).WithHint("The transaction might succeed if retried.")
}

// alteration is a catalog change and the committed catalog that it was decided on.
type alteration struct {
	catalog.Change
	base *catalog.Snapshot
}

// check is checkAlone for a commit that is certain if it passes, so it gives the inserts to others' tails.
func (t *Txn) check(l *layout, r *record) error {
	if err := t.checkAlone(l, r); err != nil {
		return err
	}
	for _, w := range t.writes {
		t.store.sequencer.feedTails(t, w)
	}
	return nil
}

// checkAlone tells whether the transaction can commit right after l, and gives r its masks over l's parts.
func (t *Txn) checkAlone(l *layout, r *record) error {
	if err := cmp.Or(t.checkUnreserved(), t.checkUnfenced()); err != nil {
		return err
	}
	if t.applies != 0 && t.applies <= t.store.Applied() {
		return ErrDone
	}
	for _, w := range t.writes {
		if err := checkWrite(w.def.Table, w.base, l.catalog); err != nil {
			return err
		}
		state := l.tables[w.def.ID]
		if err := cmp.Or(w.checkDropped(state), w.checkUndetached(state), t.store.sequencer.checkTokens(w)); err != nil {
			return err
		}
		if w.deleted == nil && w.relied == nil {
			continue
		}
		moved, ok := w.deleted.movedTo(state)
		if !ok || w.relied != nil && state != nil && state.changedSince(*w.relied) {
			return rowsChanged(w.def.Table)
		}
		r.delete = r.delete.clone()
		maps.Copy(r.delete, moved)
	}
	for _, a := range t.changes {
		if err := a.check(l.catalog); err != nil {
			return err
		}
	}
	if err := t.checkRefreshes(l.catalog, r); err != nil {
		return err
	}
	return t.checkTails(l)
}

// checkWrite makes sure that rows written under base still have their table, suit
// it, and went through exactly the views that it has now.
func checkWrite(table *catalog.Table, base, latest *catalog.Snapshot) error {
	if base == latest {
		return nil
	}
	if base.Table(table.ID) != nil && latest.Table(table.ID) == nil {
		return conflict("Table %q was dropped.", table.Name)
	}
	if tightens(base.Table(table.ID), latest.Table(table.ID)) {
		return conflict("Table %q was altered.", table.Name)
	}
	if !slices.Equal(base.Triggers(table.ID), latest.Triggers(table.ID)) {
		return conflict("A materialized view on %q was created or dropped.", table.Name)
	}
	return nil
}

func (a alteration) check(latest *catalog.Snapshot) error {
	if a.base == latest {
		return nil
	}
	if err := a.checkSchemas(latest); err != nil {
		return err
	}
	replaced := slices.Clone(a.Drop)
	for _, table := range a.Tables {
		if err := a.checkNames(latest, table.Schema, table.Names()); err != nil {
			return err
		}
		replaced = append(replaced, table.ID)
	}
	for _, view := range a.Views {
		if err := a.checkNames(latest, view.Schema, view.Names()); err != nil {
			return err
		}
		for _, id := range slices.Concat(view.Sources, view.Reads, []catalog.ID{view.Target}) {
			if a.redefined(latest, id) {
				return conflict("Relation %q, which view %q needs, was changed or dropped.", a.nameOf(id), view.Name)
			}
		}
		// Two new views that are sound apart could form a cycle together.
		if a.chainChanged(latest, view.Target, map[catalog.ID]bool{}) {
			return conflict("A materialized view fed by %q was created or dropped.", view.Name)
		}
		replaced = append(replaced, view.ID)
	}
	for _, id := range replaced {
		if a.redefined(latest, id) {
			return conflict("Relation %q was changed or dropped.", a.nameOf(id))
		}
		for _, view := range latest.Dependents(id) {
			if a.base.View(view.ID) != view {
				return conflict("View %q came to depend on %q.", view.Name, a.nameOf(id))
			}
		}
	}
	if how := a.AccessConflict(a.base, latest); how != "" {
		return conflict("%s", how)
	}
	return nil
}

// checkSchemas makes sure that a schema which is renamed or dropped leaves nothing behind.
func (a alteration) checkSchemas(latest *catalog.Snapshot) error {
	changed := slices.Clone(a.Drop)
	for _, schema := range a.Schemas {
		if now := latest.Schema(schema.Name); now != nil && now != a.base.Schema(schema.Name) {
			return conflict("Another schema %q was created.", schema.Name)
		}
		changed = append(changed, schema.ID)
	}
	for _, id := range changed {
		schema := a.base.SchemaByID(id)
		if schema == nil {
			continue
		}
		if latest.SchemaByID(id) != schema {
			return conflict("Schema %q was changed or dropped.", schema.Name)
		}
		for _, member := range latest.Members(schema.Name) {
			if a.base.SchemaOf(member) != schema.Name {
				return conflict("Relation %q was created in schema %q.", latest.Name(member), schema.Name)
			}
		}
	}
	return nil
}

// checkNames makes sure that a relation's schema is still there, and its names free in it.
func (a alteration) checkNames(latest *catalog.Snapshot, schema string, names []string) error {
	if before, now := a.base.Schema(schema), latest.Schema(schema); before != nil && (now == nil || now.ID != before.ID) {
		return conflict("Schema %q was renamed or dropped.", schema)
	}
	for _, name := range names {
		if now := latest.Holder(schema, name); now != 0 && now != a.base.Holder(schema, name) {
			return conflict("Another relation %q was created.", name)
		}
	}
	return nil
}

func (a alteration) redefined(latest *catalog.Snapshot, id catalog.ID) bool {
	return a.base.Table(id) != latest.Table(id) || a.base.View(id) != latest.View(id)
}

// chainChanged reports whether rows inserted into a table would now reach other views.
func (a alteration) chainChanged(latest *catalog.Snapshot, id catalog.ID, seen map[catalog.ID]bool) bool {
	if seen[id] {
		return false
	}
	seen[id] = true
	triggers := latest.Triggers(id)
	return !slices.Equal(a.base.Triggers(id), triggers) ||
		slices.ContainsFunc(triggers, func(v *catalog.View) bool { return a.chainChanged(latest, v.Target, seen) })
}

func (a alteration) nameOf(id catalog.ID) string {
	if view := a.base.View(id); view != nil {
		return view.Name
	}
	if table := a.base.Table(id); table != nil {
		return table.Name
	}
	return ""
}

// ErrRowsChanged is in the serialization failure of a transaction that changed,
// or relied on, rows that another commit changed first. Nothing was stored.
var ErrRowsChanged = errors.New("concurrent update")

// contested is ErrRowsChanged for one table.
type contested struct {
	error
	table catalog.ID
}

func (c contested) Unwrap() error { return c.error }

// Contested returns the table whose rows err says another commit changed, if it says that.
func Contested(err error) (catalog.ID, bool) {
	c, ok := errors.AsType[contested](err)
	return c.table, ok
}

func rowsChanged(table *catalog.Table) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to %w", contested{ErrRowsChanged, table.ID}).
		WithDetail("Another transaction changed rows of %q.", table.Name).WithHint("The transaction might succeed if retried.")
}
