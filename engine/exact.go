package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
)

// createExact stores an exact view, and gives the tables that it reads their
// summaries. The commit builds those for the rows that are there.
func (x *execution) createExact(view *catalog.View) error {
	if err := x.apply(draft{view: view}.change()); err != nil {
		return err
	}
	relation, err := x.unreadRelations().Of(view.ID)
	if err != nil {
		return err
	}
	cat, env := x.definitions(), x.env
	env.ClickHouse = relation.View.ClickHouse
	var change catalog.Change
	var tables, summaries []catalog.ID
	inherited := inheritedSummaries{usableSummaries{x}, view}
	planning := &planner.Context{Catalog: relation.View.Catalog, Env: &env, Summaries: inherited}
	served, err := planner.Summarize(planning, relation.View.Query, func(table uint64, s *planner.Summary) {
		id := catalog.ID(table)
		if recipe := s.Recipe(&env, cat.Table(id).Columns); recipe != nil {
			def := changedTable(cat, &change, id)
			summary := catalog.Summary{ID: x.engine.store.NewID(), View: view.ID, Recipe: recipe, Settings: view.Settings}
			def.Summaries = append(def.Summaries, summary)
			tables, summaries = append(tables, id), append(summaries, summary.ID)
		}
	})
	// A query may need a value that only a run has, such as a subquery's in a LIMIT.
	if err != nil || len(summaries) == 0 {
		if !served {
			x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "nothing in materialized view %q can be precomputed, so each read runs its query", view.Name).
				WithHint("Only an aggregate or a filter over a table without FINAL is kept current. Add REFRESH to store any other result."))
		}
		return nil
	}
	if err := x.apply(change); err != nil {
		return err
	}
	for i, id := range summaries {
		x.txn.Materialize(tables[i], id)
	}
	x.summarized = append(x.summarized, view.ID)
	return nil
}

// inheritedSummaries are those of the views that a view reads, which last as long as it does.
type inheritedSummaries struct {
	usableSummaries
	view *catalog.View
}

// Of implements planner.Summaries.
func (i inheritedSummaries) Of(table uint64) []*planner.Summary {
	return i.those(table, func(s *catalog.Summary) bool { return readsView(i.x.definitions(), i.view, s.View) })
}

// readsView reports whether a view reads another, directly or not.
func readsView(cat *catalog.Snapshot, view *catalog.View, id catalog.ID) bool {
	pending := slices.Clone(view.Reads)
	for i := 0; i < len(pending); i++ {
		if read := cat.View(pending[i]); read != nil {
			for _, next := range read.Reads {
				if !slices.Contains(pending, next) {
					pending = append(pending, next)
				}
			}
		}
	}
	return slices.Contains(pending, id)
}

// changedTable returns the change's own copy of a table, which it adds if there is none.
func changedTable(cat *catalog.Snapshot, change *catalog.Change, id catalog.ID) *catalog.Table {
	i := slices.IndexFunc(change.Tables, func(def *catalog.Table) bool { return def.ID == id })
	if i < 0 {
		i, change.Tables = len(change.Tables), append(change.Tables, cat.Table(id).Clone())
	}
	return change.Tables[i]
}

// dropSummaries adds to a change the removal of the summaries whose views it drops.
func dropSummaries(cat *catalog.Snapshot, change *catalog.Change) {
	if !slices.ContainsFunc(change.Drop, func(id catalog.ID) bool { return cat.View(id) != nil }) {
		return
	}
	orphaned := func(s catalog.Summary) bool { return slices.Contains(change.Drop, s.View) }
	for _, def := range cat.Tables() {
		if !slices.Contains(change.Drop, def.ID) && slices.ContainsFunc(def.Summaries, orphaned) {
			def = changedTable(cat, change, def.ID)
			def.Summaries = slices.DeleteFunc(def.Summaries, orphaned)
		}
	}
}
