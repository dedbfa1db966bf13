package mv

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/fn"
)

// Define completes and checks a new view, which a Recorder has
// finished. plan is the query as planned for no source in particular, and target
// may be a table that is not in cat yet. It returns the target with the merge
// rules that the view implies, which is target itself if that changes nothing.
func Define(cat *catalog.Snapshot, env *fn.Env, view *catalog.View, plan *planner.TriggerPlan, target *catalog.Table) (*catalog.Table, error) {
	view.Sources, view.Target = ids(plan.Sources), target.ID
	if err := CheckAcyclic(cat, view); err != nil {
		return nil, err
	}
	positions, err := connect(env, view, plan.Fields, target)
	if err != nil {
		return nil, err
	}
	return withRules(target, plan, positions)
}

// CheckAcyclic makes sure that a trigger view's rows cannot come back to its sources.
func CheckAcyclic(cat *catalog.Snapshot, view *catalog.View) error {
	if path := pathTo(cat, view.Target, view.Sources, make(map[catalog.ID]bool)); path != nil {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "materialized view %q would feed its own source", view.Name).
			WithDetail("Its rows would go round through %q.", path)
	}
	return nil
}

// connect sends each of a view's outputs to the target's column of that name, and returns their positions.
func connect(env *fn.Env, view *catalog.View, outputs []column.Field, target *catalog.Table) (positions []int, _ error) {
	if target.Distribution != nil && view.Kind != catalog.Trigger && !view.Schedule.Append {
		return nil, errReplacesShards(target)
	}
	view.Target, view.Columns = target.ID, nil
	for _, output := range outputs {
		position, err := target.Position(output.Name)
		if err != nil {
			missing := sqlerr.From(err)
			if missing.Hint == "" {
				missing = missing.WithHint("A view fills its target by name: use AS to name each output after a column.")
			}
			return nil, missing
		}
		if slices.Contains(positions, position) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", output.Name)
		}
		positions, view.Columns = append(positions, position), append(view.Columns, target.Columns[position].ID)
	}
	return positions, checkFilling(env, outputs, target, positions)
}

// CheckTrigger makes sure that a view still works, and has the same sources, after a change to what it needs.
func CheckTrigger(snapshot *table.Snapshot, caller *fn.Env, view *catalog.View) error {
	env, query, err := openView(caller, view)
	if err != nil {
		return err
	}
	cat := snapshot.Catalog()
	plan, err := planner.Trigger(&planner.Context{Catalog: Relations{Catalog: cat, Sizes: snapshot}.inside(view), Env: env}, query, 0)
	if err != nil {
		return err
	}
	if !slices.Equal(ids(plan.Sources), view.Sources) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "other tables would feed it")
	}
	return checkFilling(env, plan.Fields, cat.Table(view.Target), cat.Filled(view))
}

// checkFilling makes sure that a query's outputs, at some positions, make whole rows of a table.
func checkFilling(env *fn.Env, outputs []column.Field, target *catalog.Table, positions []int) error {
	for position, c := range target.Columns {
		if c.Postgres && !c.Type.Nullable && c.Default == "" && c.Identity == nil && !slices.Contains(positions, position) {
			return sqlerr.New(sqlerr.NotNullViolation, "the view leaves out column %q of %q, which is NOT NULL and has no default", c.Name, target.Name)
		}
	}
	if err := CheckGenerated(target, positions...); err != nil {
		return err
	}
	_, err := NewFiller(env, target, viewInputs(outputs, positions))
	return err
}

func ids(numbers []uint64) []catalog.ID {
	converted := make([]catalog.ID, len(numbers))
	for i, n := range numbers {
		converted[i] = catalog.ID(n)
	}
	return converted
}

// pathTo names the tables through which rows flow from one table to any of goals, or is nil.
func pathTo(cat *catalog.Snapshot, from catalog.ID, goals []catalog.ID, seen map[catalog.ID]bool) []string {
	if slices.Contains(goals, from) {
		return []string{cat.Name(from)}
	}
	if seen[from] {
		return nil
	}
	seen[from] = true
	if def := cat.Table(from); def != nil && def.Distribution != nil {
		if local, err := LocalTable(cat, def, catalog.Insert); err == nil {
			if rest := pathTo(cat, cat.Storage(local).ID, goals, seen); rest != nil {
				return slices.Insert(rest, 0, def.Name)
			}
		}
	}
	for _, view := range cat.Triggers(from) {
		if rest := pathTo(cat, view.Target, goals, seen); rest != nil {
			return slices.Insert(rest, 0, cat.Name(from))
		}
	}
	return nil
}
