package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// prewhere filters as WHERE does. ClickHouse filters the first table before it merges
// or joins the rows, so the cases in which that gives another answer are refused.
func (k *block) prewhere(input node, s *sql.Select) (node, error) {
	condition := s.Prewhere
	k.clause = clauseRules{name: "PREWHERE"}
	for j, ok := s.From.(*sql.Join); ok; j, ok = j.Left.(*sql.Join) {
		if j.Kind == sql.RightJoin || j.Kind == sql.FullJoin {
			return nil, sqlerr.Unsupported("PREWHERE with a RIGHT or FULL join").At(condition.Position()).
				WithHint("Filter the table in a subquery, or the joined rows with WHERE.")
		}
	}
	if len(k.from.tables) == 0 || k.from.tables[0].mergedBy == nil {
		return k.where(input, condition)
	}
	bound, err := k.condition(condition, "PREWHERE")
	if err != nil {
		return nil, err
	}
	if k.readsOtherThan(*k.from.tables[0].mergedBy, bound) {
		return nil, sqlerr.Unsupported("PREWHERE with FINAL on a column outside the sorting key").At(condition.Position()).
			WithHint("It would bring back rows that later ones replace. WHERE filters the merged rows.")
	}
	return k.filter(input, bound)
}

// readsOtherThan reports whether e reads a column that is not among ids, also by way of a subquery.
func (k *block) readsOtherThan(ids idSet, e expr.Expr) bool {
	seen := ids.clone()
	var other func(expr.Expr) bool
	other = func(e expr.Expr) (found bool) {
		eachColumn(e, func(id int) {
			if !found && !seen.has(id) {
				seen.add(id)
				found = k.deferred[id] == nil || slices.ContainsFunc(k.deferred[id].values, other)
			}
		})
		return found
	}
	return other(e)
}

// keyColumns returns the ids of the columns that are, by themselves, parts of a table's sorting key.
func keyColumns(relation *Relation, n *scan) *idSet {
	ids := new(idSet)
	for _, key := range relation.SortKey {
		for i, field := range relation.Fields {
			if key == sql.QuoteName(field.Name) {
				ids.add(n.columns[i])
			}
		}
	}
	return ids
}
