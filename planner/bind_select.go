package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// ordering is a key of ORDER BY. If it names an item, that has its value.
type ordering struct {
	value                  expr.Expr
	item                   *item
	descending, nullsFirst bool
	pos                    sql.Pos
	fill                   *sql.Fill
}

// key returns the current value of o.
func (o ordering) key() expr.Expr {
	if o.item != nil {
		return o.item.value
	}
	return o.value
}

func (o ordering) same(p ordering) bool {
	return o.descending == p.descending && o.nullsFirst == p.nullsFirst && sameExpr(o.value, p.value)
}

func (b *binder) ordering(syntax sql.OrderItem, value expr.Expr) ordering {
	nullsFirst := syntax.Nulls == sql.NullsFirst || syntax.Nulls == sql.NullsDefault && syntax.Descending && !b.clickHouse()
	return ordering{value: value, descending: syntax.Descending, nullsFirst: nullsFirst, pos: sql.Pos(syntax.Expr.Position()), fill: syntax.Fill}
}

// selectBody binds a SELECT with the ORDER BY and LIMIT BY of its query.
func (b *binder) selectBody(env environment, s *sql.Select, q *sql.Query) (r result, err error) {
	k := &block{binder: b, env: env, selects: true}
	written, err := k.listSets(s)
	if err != nil {
		return result{}, err
	}
	input := oneRow()
	if s.From != nil {
		if input, k.from, err = b.from(env, s, s.From); err != nil {
			return result{}, err
		}
	}
	if err := k.defineWindows(s.Windows); err != nil {
		return result{}, err
	}
	if err := k.findInlineAliases(s, q); err != nil {
		return result{}, err
	}
	if err := k.selectItems(s); err != nil {
		return result{}, err
	}
	if s.Prewhere != nil {
		if input, err = k.prewhere(input, s); err != nil {
			return result{}, err
		}
	}
	if s.Where != nil {
		k.clause = clauseRules{name: "WHERE"}
		if input, err = k.where(input, s.Where); err != nil {
			return result{}, err
		}
	}
	sets, err := k.bindSets(written, s.GroupDistinct)
	if err != nil {
		return result{}, err
	}
	if s.GroupByAll {
		if sets, err = k.impliedKeys(); err != nil {
			return result{}, err
		}
	}
	k.keyColumns = new(idSet)
	k.keyColumns.addReads(sets.keys...)
	var having expr.Expr
	if s.Having != nil {
		k.clause = clauseRules{name: "HAVING", aggregates: true}
		if having, err = k.condition(s.Having, "HAVING"); err != nil {
			return result{}, err
		}
	}
	qualify, err := k.qualify(s.Qualify)
	if err != nil {
		return result{}, err
	}
	order, err := k.orderBy(q)
	if err != nil {
		return result{}, err
	}
	if err := k.bindDistinctOn(s.DistinctOn, order); err != nil {
		return result{}, err
	}
	if err := k.bindUnusedWindows(); err != nil {
		return result{}, err
	}

	// In ClickHouse a HAVING that reads the rows, with nothing to group them, only filters.
	groupsAll := having != nil && !(k.clickHouse() && k.readsOtherThan(nil, having))
	if len(s.GroupBy)+len(sets.keys)+len(k.aggregates)+len(k.groupings) > 0 || groupsAll {
		after := k.resultExpressions(order)
		if having != nil {
			after = append(after, &having)
		}
		if qualify != nil {
			after = append(after, &qualify)
		}
		if input, err = k.aggregate(input, sets, after); err != nil {
			return result{}, err
		}
	}
	if having != nil {
		if input, err = k.filter(input, having); err != nil {
			return result{}, err
		}
	}
	for _, w := range k.windows {
		if input, err = k.addWindow(input, w); err != nil {
			return result{}, err
		}
	}
	if qualify != nil {
		if input, err = k.filter(input, qualify); err != nil {
			return result{}, err
		}
	}
	if r, err = k.output(input, s.Distinct, order); err != nil {
		return result{}, err
	}
	return k.filled(r, q, order)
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
				it.name = last.name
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
		if !isConst(it.value) && !isUnsettled(k.refreshed(it.value)) {
			it.value = k.store(&definitions, it.name, k.refreshed(it.value))
		}
		r.columns[i] = output{it.name, it.value, it.pos}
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

// sorted applies DISTINCT ON, ORDER BY and LIMIT BY to input.
func (k *block) sorted(input node, order []ordering) (n node, err error) {
	var hidden []definition
	var keys [3][]sortKey
	for i, clause := range [...][]ordering{k.distinctOn, order, k.limitBy} {
		for j := range clause {
			clause[j].value = clause[j].key()
			if err := checkKeys(clause[j].value); err != nil {
				return nil, at(clause[j].pos, err)
			}
			if input, err = k.supply(input, clause[j].value); err != nil {
				return nil, err
			}
		}
		keys[i] = k.sortKeys(&hidden, clause)
	}
	distinctKeys, orderKeys := keys[0], keys[1]
	if input = computed(input, hidden); len(k.distinctOn) > 0 {
		input = k.someOfEach(input, distinctKeys, orderKeys, span{count: 1})
		if len(order) == 0 {
			orderKeys = distinctKeys
		}
	}
	if k.limitBy != nil {
		if len(order)+len(k.distinctOn) == 0 {
			orderKeys = orderOf(input)
		}
		input = k.someOfEach(input, keys[2], orderKeys, k.limitBySpan)
	}
	if len(orderKeys) == 0 && len(order) > 0 && orderOf(input) != nil {
		// All rows tie under constant keys, and WITH TIES must not see the input's order instead.
		var tie []definition
		orderKeys = []sortKey{{Column: k.store(&tie, "", boolConst(true)).Index}}
		input = computed(input, tie)
	}
	if len(orderKeys) == 0 {
		return input, nil
	}
	return &sort{input: input, keys: orderKeys, span: allRows}, nil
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

// checkKeys fails unless rows can be sorted and grouped by each of keys.
func checkKeys(keys ...expr.Expr) error {
	for _, key := range keys {
		if !fn.Ordered(key.Type()) {
			return sqlerr.New(sqlerr.UndefinedFunction, "could not identify an equality or ordering operator for type %s", key.Type().PGName()).
				WithHint("Cast the value to a type that has them, such as jsonb or text.")
		}
	}
	return nil
}

// sortKeys gives each key a column, leaving out constants and repeats.
func (b *binder) sortKeys(definitions *[]definition, order []ordering) []sortKey {
	var keys []sortKey
	for _, o := range order {
		if isConst(o.value) {
			continue
		}
		id := b.store(definitions, "", canonical(o.value)).Index
		if !slices.ContainsFunc(keys, func(key sortKey) bool { return key.Column == id }) {
			keys = append(keys, sortKey{Column: id, Descending: o.descending, NullsFirst: o.nullsFirst})
		}
	}
	return keys
}
