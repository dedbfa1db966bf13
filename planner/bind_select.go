package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// selectBody binds a SELECT with the ORDER BY and LIMIT BY of its query.
func (b *binder) selectBody(env environment, s *sql.Select, q *sql.Query) (r result, err error) {
	k := &block{binder: b, env: env, selects: true}
	written, err := k.listSets(s)
	if err != nil {
		return result{}, err
	}
	input, err := k.filteredRows(s, q)
	if err != nil {
		return result{}, err
	}
	later, err := k.bindLaterClauses(s, q, written)
	if err != nil {
		return result{}, err
	}
	if input, err = k.groupsAndWindows(input, s, later); err != nil {
		return result{}, err
	}
	if r, err = k.output(input, s.Distinct, later.order); err != nil {
		return result{}, err
	}
	return k.filled(r, q, later.order)
}

// filteredRows binds FROM, the select list, whose aliases the filters may use, PREWHERE and WHERE.
func (k *block) filteredRows(s *sql.Select, q *sql.Query) (input node, err error) {
	if input = oneRow(); s.From != nil {
		if input, k.from, err = k.binder.from(k.env, s, s.From); err != nil {
			return nil, err
		}
	}
	if err := k.defineWindows(s.Windows); err != nil {
		return nil, err
	}
	if err := k.findInlineAliases(s, q); err != nil {
		return nil, err
	}
	if err := k.selectItems(s); err != nil {
		return nil, err
	}
	if s.Prewhere != nil {
		if input, err = k.prewhere(input, s); err != nil {
			return nil, err
		}
	}
	if s.Where == nil {
		return input, nil
	}
	k.clause = clauseRules{name: "WHERE"}
	return k.where(input, s.Where)
}

// laterClauses are those after WHERE. All are bound before any is applied, since each may add aggregates.
type laterClauses struct {
	sets            groupingSets
	having, qualify expr.Expr
	order           []ordering
}

func (k *block) bindLaterClauses(s *sql.Select, q *sql.Query, written [][]sql.Expr) (c laterClauses, err error) {
	if c.sets, err = k.bindSets(written, s.GroupDistinct); err == nil && s.GroupByAll {
		c.sets, err = k.impliedKeys()
	}
	if err != nil {
		return c, err
	}
	k.keyColumns = new(idSet)
	k.keyColumns.addReads(c.sets.keys...)
	if s.Having != nil {
		k.clause = clauseRules{name: "HAVING", aggregates: true}
		if c.having, err = k.condition(s.Having, "HAVING"); err != nil {
			return c, err
		}
	}
	if c.qualify, err = k.qualify(s.Qualify); err != nil {
		return c, err
	}
	if c.order, err = k.orderBy(q); err != nil {
		return c, err
	}
	if err := k.bindDistinctOn(s.DistinctOn, c.order); err != nil {
		return c, err
	}
	return c, k.bindUnusedWindows()
}

// groupsAndWindows applies GROUP BY, HAVING, the window functions and QUALIFY.
func (k *block) groupsAndWindows(input node, s *sql.Select, c laterClauses) (_ node, err error) {
	// In ClickHouse a HAVING that reads the rows, with nothing to group them, only filters.
	groupsAll := c.having != nil && !(k.clickHouse() && k.readsOtherThan(nil, c.having))
	if len(s.GroupBy)+len(c.sets.keys)+len(k.aggregates)+len(k.groupings) > 0 || groupsAll {
		after := k.resultExpressions(c.order)
		if c.having != nil {
			after = append(after, &c.having)
		}
		if c.qualify != nil {
			after = append(after, &c.qualify)
		}
		if input, err = k.aggregate(input, c.sets, after); err != nil {
			return nil, err
		}
	}
	if c.having != nil {
		if input, err = k.filter(input, c.having); err != nil {
			return nil, err
		}
	}
	for _, w := range k.windows {
		if input, err = k.addWindow(input, w); err != nil {
			return nil, err
		}
	}
	if c.qualify == nil {
		return input, nil
	}
	return k.filter(input, c.qualify)
}

// qualify binds the condition that applies after window functions, which may be nil.
func (k *block) qualify(e sql.Expr) (expr.Expr, error) {
	if e == nil {
		return nil, nil
	}
	sets := k.setUses
	k.clause = clauseRules{"QUALIFY", true, true}
	condition, err := k.condition(e, "QUALIFY")
	if k.setUses > sets {
		return nil, misplacedSet(e, "QUALIFY")
	}
	return condition, err
}

// selectItems expands stars and binds the select list.
func (k *block) selectItems(s *sql.Select) error {
	k.items = make([]*item, 0, len(s.Items))
	for _, syntax := range s.Items {
		if err := k.addItems(syntax, s.From != nil); err != nil {
			return err
		}
		if len(k.items) > maxColumns {
			return tooMany(syntax.Expr, "columns")
		}
	}
	for _, it := range k.items {
		if err := k.bindItem(it); err != nil {
			return err
		}
		// A column is labelled as it was declared, whatever case found it.
		if it.syntax != nil && it.isName() && !it.aliased && len(k.mentions) > 0 {
			if last := k.mentions[len(k.mentions)-1]; it.value == &last.Column {
				it.name, it.written = last.name, last.written
			}
		}
	}
	return k.spend(len(k.items) * columnCost)
}

func (b *binder) newItem(syntax sql.SelectItem) *item {
	if inner, ok := syntax.Expr.(*sql.Aliased); ok && syntax.Alias == "" {
		return &item{name: inner.Name, syntax: inner, pos: inner.Pos}
	}
	it := &item{name: syntax.Alias, aliased: syntax.Alias != "", syntax: syntax.Expr, pos: sql.Pos(syntax.Expr.Position())}
	if !it.aliased {
		it.name = b.label(syntax.Expr)
		it.written, _ = syntax.Expr.(*sql.Call)
	}
	return it
}

// resultExpressions returns where the block holds what it computes after HAVING.
func (k *block) resultExpressions(order []ordering) []*expr.Expr {
	places := make([]*expr.Expr, 0, len(k.items)+len(order)+1)
	for _, it := range k.items {
		places = append(places, &it.value)
	}
	for _, keys := range [...][]ordering{order, k.distinctOn, k.limitBy} {
		for i := range keys {
			if keys[i].item == nil {
				places = append(places, &keys[i].value)
			}
		}
	}
	for _, w := range k.windows {
		places = append(places, w.expressions()...)
	}
	return places
}

// output computes the select list over input, then applies DISTINCT and ORDER BY.
func (k *block) output(input node, distinct bool, order []ordering) (r result, err error) {
	// Sorting first has fewer rows to sort, and keeps each set in its own order.
	sortsFirst := !distinct && len(order) > 0 && k.limitBy == nil && len(k.arrayJoins) == 0 && k.setsFollowSort(order)
	if sortsFirst {
		if input, err = k.sorted(input, order); err != nil {
			return result{}, err
		}
	}
	if input, err = k.expandSets(input, k.sets); err != nil {
		return result{}, err
	}
	var definitions []definition
	r.columns = make([]output, len(k.items))
	for i, it := range k.items {
		if input, err = k.supply(input, it.value); err != nil {
			return result{}, err
		}
		if k.depth == 1 && !k.ctx.Describe {
			if err := certainFailure(it.value); err != nil {
				return result{}, err
			}
		}
		if !expr.IsConst(it.value) && !isUnsettled(k.refreshed(it.value)) {
			it.value = k.store(&definitions, it.name, k.refreshed(it.value))
		}
		r.columns[i] = output{it.name, it.value, it.pos, it.written}
	}
	r.root = computed(input, definitions)

	unselected := func(o ordering) bool { return o.item == nil }
	keys := slices.Concat(order, k.limitBy)
	if distinct && k.clickHouse() && slices.ContainsFunc(keys, unselected) {
		// ClickHouse sorts by any expression, taking it from one of the equal rows.
		for _, it := range k.items {
			k.distinctOn = append(k.distinctOn, ordering{item: it, pos: it.pos})
		}
	} else if distinct {
		if r, err = k.distinct(r); err != nil {
			return result{}, err
		}
		for i, it := range k.items {
			it.value = r.columns[i].value
		}
		if i := slices.IndexFunc(keys, unselected); i >= 0 {
			return result{}, errorAt(keys[i].pos, sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	if !sortsFirst {
		r.root, err = k.sorted(r.root, order)
	}
	return r, err
}

// certainFailure returns the error of a constant that computing e cannot avoid.
func certainFailure(e expr.Expr) (err error) {
	expr.Walk(e, func(e expr.Expr) bool {
		if fail, ok := e.(*expr.Fail); ok && err == nil {
			if _, lazy := fail.Err.(subqueryFailure); !lazy {
				err = fail.Err
			}
		}
		_, computesOperands := e.(*expr.Call)
		return computesOperands
	})
	return err
}
