package planner

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

var errStaleRecipe = sqlerr.New(sqlerr.InvalidObjectDefinition, "a summary no longer fits its table")

func formulasIn(env *fn.Env) formulas {
	return formulas{sessionZone: env.SessionZone, serverZone: env.ServerZone}
}

// Recipe returns the summary, which was bound in env's zones, as a table with these
// columns stores it. It returns nil unless SummaryOf would give the same summary back.
func (s *Summary) Recipe(env *fn.Env, columns []catalog.Column) *catalog.Recipe {
	write := func(exprs []expr.Expr) []catalog.Formula {
		return formulasIn(env).writeAll(replaceColumnsIn(exprs, func(c *expr.Column) expr.Expr {
			require(!isPlaceholder(c))
			return &expr.Column{Index: int(columns[c.Index].ID), Of: columns[c.Index].Type}
		}))
	}
	recipe := new(catalog.Recipe)
	if attempt(func() {
		recipe.Filters, recipe.Keys = write(s.filters), write(s.keys)
		for _, m := range s.measures {
			piece := catalog.FormulaCall{Name: m.Func.Name, Params: m.Func.Params, ClickHouse: env.ClickHouse}
			recipe.Measures = append(recipe.Measures, catalog.Formula{Node: aggregateNode, FormulaCall: piece, Type: m.Func.Result, Args: write(m.Args)})
		}
	}) != nil {
		return nil
	}
	again, err := SummaryOf(env, columns, recipe)
	if err != nil || !slices.EqualFunc(slices.Concat(s.filters, s.keys), slices.Concat(again.filters, again.keys), sameValues) ||
		slices.ContainsFunc(s.measures, func(m vexec.AggregateCall) bool { return again.measure(m) < 0 }) {
		return nil
	}
	return recipe
}

// SummaryOf binds a stored summary of a table with these columns, in env's zones.
func SummaryOf(env *fn.Env, columns []catalog.Column, recipe *catalog.Recipe) (*Summary, error) {
	read := func(list []catalog.Formula) []expr.Expr {
		return replaceColumnsIn(formulasIn(env).readAll(list), func(c *expr.Column) expr.Expr {
			position := catalog.PositionOf(columns, uint32(c.Index))
			require(position >= 0 && columns[position].Type.Same(c.Of) && (c.Of.Nullable || !columns[position].Type.Nullable))
			return &expr.Column{Index: position, Of: c.Of}
		})
	}
	s := new(Summary)
	if attempt(func() {
		s.filters, s.keys = read(recipe.Filters), read(recipe.Keys)
		for _, f := range recipe.Measures {
			args := read(f.Args)
			call := formulasIn(env).readAggregate(f.FormulaCall, args, agg.Options{})
			pieces := call.Pieces()
			require(slices.EqualFunc(call.Args, typesOf(args), (*column.Type).Same) && len(pieces) == 1 && pieces[0].Result.Same(f.Type))
			s.measures = append(s.measures, vexec.AggregateCall{Func: pieces[0], Args: args})
		}
	}) != nil {
		return nil, errStaleRecipe
	}
	if s.Groups() {
		s.sortBy = firstPositions(len(s.keys))
	}
	return s, nil
}
