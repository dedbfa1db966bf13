package mv

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
)

// A view is a trigger per statement, and a group shows it several statements as
// one block. This file decides when nobody can tell: when every table below ends
// up as it would have after a merge, but for the last digits of float sums.

// partials describes rows that a view has aggregated, so that a group yields
// fewer of them than its statements would. It holds, for each column, the rule by
// which the statements' rows add up to the group's. It is nil for rows that are
// the same either way.
type partials []catalog.Rule

// canGroup reports whether a group's rows may stand in for its statements' in
// this table and all below it.
func (s *stage) canGroup(rows partials) bool {
	if s.def.Distribution != nil {
		return false
	}
	if rows != nil && (len(s.def.Checks) > 0 || hasIdentity(s.def) || !mergesBy(s.def, rows)) {
		return false
	}
	return !slices.ContainsFunc(s.triggers, func(t *trigger) bool { return !t.reusable() || !t.canGroup(rows, s.def) })
}

// canGroup is the same for one view of a table.
func (t *trigger) canGroup(rows partials, source *catalog.Table) bool {
	switch {
	case t.plan.Shape == planner.PerBlock:
		return false
	case rows == nil && t.plan.Shape == planner.PerRow:
		return t.target.canGroup(nil)
	}
	output := t.partials(rows, source)
	return output != nil && t.target.canGroup(output)
}

// mergesBy reports whether the table's merges combine rows as they were combined already.
func mergesBy(def *catalog.Table, rows partials) bool {
	if def.Engine == catalog.Null {
		return true
	}
	keyed, err := KeyColumns(def)
	if err != nil || !def.Engine.MergesRows() {
		return false
	}
	for i, c := range def.Columns {
		rule := def.Engine.RuleFor(c)
		if keyed[i] {
			rule = catalog.RuleKey
		}
		if rule == catalog.NoRule || rule.IsFunction() || rows[i] != rule && rows[i] != ruleBlank {
			return false
		}
	}
	return true
}

// ruleBlank marks a column that holds its type's default, which every rule leaves alone.
const ruleBlank catalog.Rule = "blank"

// partials describes the view's output for the given input, or is nil if the
// output does not add up by any rule.
func (t *trigger) partials(input partials, source *catalog.Table) partials {
	if !input.keys(t.plan.Steers, -1) {
		return nil
	}
	target := t.target.def
	output := make(partials, len(target.Columns))
	for i, c := range target.Columns {
		if c.Default == "" {
			output[i] = ruleBlank
		}
	}
	for i, given := range t.inputs {
		to := target.Columns[given.Position].Type
		rule := input.through(t.plan.Columns[i], source, given.Type, to)
		if rule == catalog.RuleSum && !keepsSums(given.Type, to) {
			return nil
		}
		output[given.Position] = rule
	}
	if slices.Contains(output, catalog.NoRule) {
		return nil
	}
	return output
}

// through returns the rule of one output of a view that reads these rows of source.
func (rows partials) through(output planner.TriggerColumn, source *catalog.Table, from, to *column.Type) catalog.Rule {
	if output.Role == planner.Plain || output.Role == planner.Key {
		switch {
		case rows.keys(output.Reads, -1):
			return catalog.RuleKey
		case output.Role == planner.Plain && output.Copies >= 0 && from.Same(to):
			return rows[output.Copies]
		}
		return catalog.NoRule
	}
	rule := ruleOf(output, from, to)
	if rows == nil {
		return rule
	}
	// Over partial rows only the same aggregate again gives the same answer.
	if output.Role == planner.Count || output.Copies < 0 || rows[output.Copies] != rule || !rows.keys(output.Reads, output.Copies) ||
		rule == catalog.RuleState && !source.Columns[output.Copies].Type.Same(from) {
		return catalog.NoRule
	}
	return rule
}

// keys reports whether all the columns, but for one, have values that grouping does not change.
func (rows partials) keys(columns []int, except int) bool {
	return rows == nil || !slices.ContainsFunc(columns, func(i int) bool {
		return i != except && rows[i] != catalog.RuleKey && rows[i] != ruleBlank
	})
}

// keepsSums reports whether a cast rounds nothing, so that it may come before or after an addition.
func keepsSums(from, to *column.Type) bool {
	switch {
	case from.IsInteger() || to.IsFloat() || to.Kind == column.Numeric:
		return true
	case from.Kind == column.Decimal:
		return from.Scale <= to.Scale
	}
	return false
}
