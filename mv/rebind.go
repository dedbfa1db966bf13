package mv

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// Rebind returns a view that uses some relations' heirs in their place, and the
// heirs' columns of the same names. Replan must follow once the catalog has it.
func Rebind(cat *catalog.Snapshot, old *catalog.View, heirs map[catalog.ID]catalog.ID) (*catalog.View, error) {
	view := old.Clone()
	view.Reads, view.Bindings, view.Columns = slices.Clone(old.Reads), slices.Clone(old.Bindings), slices.Clone(old.Columns)
	// counterpart returns 0 for a column that has none.
	counterpart := func(from catalog.ID, columnID uint32, needed bool) (uint32, error) {
		before, after := cat.Columns(from), cat.Columns(heirs[from])
		position := catalog.PositionOf(before, columnID)
		if position < 0 {
			return 0, nil
		}
		if i := catalog.Match(catalog.Names(after), before[position].Name); i >= 0 {
			return after[i].ID, nil
		} else if needed {
			return 0, sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", before[position].Name)
		}
		return 0, nil
	}
	var err error
	for i, id := range view.Reads {
		view.Reads[i] = cmp.Or(heirs[id], id)
	}
	if old.Schedule != nil {
		view.Schedule = new(*old.Schedule)
		view.Schedule.DependsOn = slices.Clone(old.Schedule.DependsOn)
		for i, id := range old.Schedule.DependsOn {
			if heir := heirs[id]; heir != 0 {
				if v := cat.View(heir); v == nil || v.Schedule == nil {
					return nil, sqlerr.New(sqlerr.WrongObjectType, "it depends on a relation that is not a refreshable view")
				}
				view.Schedule.DependsOn[i] = heir
			}
		}
	}
	for i, b := range old.Bindings {
		if heirs[b.ID] == 0 {
			continue
		}
		moved := &view.Bindings[i]
		moved.ID, moved.Columns = heirs[b.ID], nil
		for _, c := range b.Columns {
			if c.ID, err = counterpart(b.ID, c.ID, c.Used); err != nil {
				return nil, err
			} else if c.ID != 0 {
				moved.Columns = append(moved.Columns, c)
			}
		}
	}
	if heir := heirs[old.Target]; heir != 0 {
		if cat.Table(heir) == nil {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "its target is not a table")
		}
		view.Target = heir
		for i, id := range old.Columns {
			if view.Columns[i], err = counterpart(old.Target, id, true); err != nil {
				return nil, err
			}
		}
	}
	return view, nil
}

// Replan checks a view after a change to what it needs. It returns the change that
// gives the view its present types or sources, and its target the rules that they imply.
func (r Relations) Replan(caller *fn.Env, old *catalog.View) (catalog.Change, error) {
	view := old.Clone()
	change := catalog.Change{Views: []*catalog.View{view}}
	if view.Kind == catalog.Refreshable {
		return change, CheckRefreshable(r, caller, view)
	}
	env, query, err := openView(caller, view)
	if err != nil {
		return change, err
	}
	planning := &planner.Context{Catalog: r.inside(old), Env: env}
	if view.Kind == catalog.Trigger {
		plan, err := planner.Trigger(planning, query, 0)
		if err != nil {
			return change, err
		}
		target := r.Catalog.Table(view.Target)
		for i, position := range r.Catalog.Filled(view) {
			plan.Fields[i].Name = target.Columns[position].Name
		}
		view.Columns = nil
		ruled, err := Define(r.Catalog, env, view, plan, target)
		if ruled != target {
			change.Tables = []*catalog.Table{ruled}
		}
		return change, err
	}
	planning.Describe = true
	plan, err := planner.Query(planning, query)
	if err != nil {
		return change, err
	}
	if view.Dictionary != nil { // its attributes have declared types
		return change, nil
	}
	for i := range view.Outputs {
		if c, t := &view.Outputs[i], plan.Fields[i].Type; t.Kind != column.Unknown {
			c.Type = t.WithNullable(t.Nullable || c.Postgres)
		}
	}
	return change, nil
}
