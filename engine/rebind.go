package engine

import (
	"maps"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sqlerr"
)

// passNames makes a change by which some relations' names have gone to their
// heirs, and has the views that used those names use the heirs.
func (x *execution) passNames(heirs map[catalog.ID]catalog.ID, change catalog.Change) error {
	cat := x.definitions()
	if err := x.inheritAccess(heirs, &change); err != nil {
		return err
	}
	next := cat.Apply(change)
	rebound := make(map[catalog.ID]bool)
	for _, id := range slices.Sorted(maps.Keys(heirs)) {
		for _, view := range cat.Dependents(id) {
			if view = next.View(view.ID); view == nil || rebound[view.ID] {
				continue
			}
			moved, err := mv.Rebind(cat, view, heirs)
			if err != nil {
				return errBreaksView(cat.Name(id), view, err)
			}
			rebound[view.ID], change.Views = true, append(change.Views, moved)
		}
	}
	if err := x.apply(change); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Values(heirs)) {
		if err := x.replanDependents(id); err != nil {
			return err
		}
	}
	return nil
}

func errBreaksView(relation string, view *catalog.View, cause error) error {
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "this change to %q would break view %s", relation, view.Name).
		WithDetail("The view would fail with: %s.", cause).WithHint("Drop the view first.")
}

// replanDependents brings up to date what the views over a relation know of their
// queries, and refuses the change just made if one of them no longer works.
func (x *execution) replanDependents(id catalog.ID) error {
	cat := x.definitions()
	for _, above := range viewsAbove(cat, id) {
		view := x.definitions().View(above.ID)
		if view == nil {
			continue
		}
		change, err := x.unreadRelations().Replan(&x.env, view)
		if err != nil {
			return errBreaksView(cat.Name(id), view, err)
		}
		if view.Kind == catalog.Exact {
			err = x.summarizeAgain(change.Views[0])
		} else {
			err = x.apply(change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// summarizeAgain stores an exact view, with new summaries in place of those that it had.
func (x *execution) summarizeAgain(view *catalog.View) error {
	change := catalog.Change{Drop: []catalog.ID{view.ID}}
	dropSummaries(x.definitions(), &change)
	if err := x.apply(catalog.Change{Tables: change.Tables}); err != nil {
		return err
	}
	return x.createExact(view)
}
