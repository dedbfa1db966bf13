package mv

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// KeyColumns tells for each column whether the sorting or partition key reads it.
func KeyColumns(def *catalog.Table) ([]bool, error) {
	orderBy, partitionBy, err := Keys(def)
	keyed := make([]bool, len(def.Columns))
	for _, key := range slices.Concat(orderBy, partitionBy) {
		for _, position := range expr.Columns(key) {
			keyed[position] = true
		}
	}
	return keyed, err
}

// ruleOf returns the rule that combines two partial values of an output, once
// they have been cast from one type to another, into the value for all their rows.
func ruleOf(output planner.TriggerColumn, from, to *column.Type) catalog.Rule {
	keepsOrder := from.Same(to) || from.IsNumber() && to.IsNumber() || from.Kind == to.Kind && from.Kind != column.Enum
	switch role := output.Role; {
	case role == planner.Key && !output.Constant:
		return catalog.RuleKey
	case role == planner.State:
		return catalog.RuleState
	case (role == planner.Count || role == planner.Sum) && to.IsNumber():
		return catalog.RuleSum
	case role == planner.Min && keepsOrder:
		return catalog.RuleMin
	case role == planner.Max && keepsOrder:
		return catalog.RuleMax
	}
	return catalog.NoRule
}

func isExtreme(rule catalog.Rule) bool { return rule == catalog.RuleMin || rule == catalog.RuleMax }

// neutralValue returns what loses every merge of a min or max column, or nil if its type has nothing that does.
func neutralValue(c *catalog.Column) *column.Vector { return c.Type.Extreme(c.Rule == catalog.RuleMin) }

// extremeOutputs lists the outputs of a view that go to min or max columns. A
// zero for "no row met the condition" could win their merges.
func extremeOutputs(target *catalog.Table, positions []int) (outputs []int) {
	for i, position := range positions {
		if target.Engine.MergesRows() && isExtreme(target.Columns[position].Rule) {
			outputs = append(outputs, i)
		}
	}
	return outputs
}

// withRules returns the target with the rules that a view implies, or the target itself if it has them all.
func withRules(target *catalog.Table, plan *planner.TriggerPlan, positions []int) (*catalog.Table, error) {
	if !target.Engine.MergesRows() {
		return target, nil
	}
	keyed, err := KeyColumns(target)
	if err != nil {
		return nil, err
	}
	changed := *target
	changed.Columns = slices.Clone(target.Columns)
	for i, position := range positions {
		c := &changed.Columns[position]
		rule := ruleOf(plan.Columns[i], plan.Fields[i].Type, c.Type)
		if plan.Columns[i].Role == planner.Mixed && !keyed[position] {
			return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "the branches of the view feed column %q of %q with values that merge in different ways",
				c.Name, target.Name).WithHint("Give each branch a column of its own.")
		}
		if rule == catalog.NoRule || rule == catalog.RuleState || keyed[position] || c.Type.Kind == column.State || c.Rule.IsFunction() {
			continue
		}
		if c.Rule != catalog.NoRule && c.Rule != rule {
			return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "column %q of %q merges as a %s, but the view feeds it with a %s",
				c.Name, target.Name, c.Rule, rule).
				WithDetail("The rule comes from the table's definition or from the first view that fed the column, and stays with the table.").
				WithHint("Feed another column or table.")
		}
		if c.Rule = rule; plan.Columns[i].Conditional && isExtreme(rule) && !c.Type.Nullable && neutralValue(c) == nil {
			return nil, sqlerr.Unsupported("a conditional %s into column %q of type %v", rule, c.Name, c.Type).
				WithDetail("No value of the type can stand for a block in which no row meets the condition.").
				WithHint("Make the column nullable, or store the aggregate's state.")
		}
	}
	if slices.Equal(changed.Columns, target.Columns) {
		return target, nil
	}
	return &changed, nil
}
