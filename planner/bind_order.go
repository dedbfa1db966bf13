package planner

import (
	"slices"
	"strconv"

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
	return o.descending == p.descending && o.nullsFirst == p.nullsFirst && expr.Equal(o.value, p.value)
}

func (b *binder) ordering(syntax sql.OrderItem, value expr.Expr) ordering {
	nullsFirst := syntax.Nulls == sql.NullsFirst || syntax.Nulls == sql.NullsDefault && syntax.Descending && !b.clickHouse()
	return ordering{value: value, descending: syntax.Descending, nullsFirst: nullsFirst, pos: sql.Pos(syntax.Expr.Position()), fill: syntax.Fill}
}

// outputItem returns the item that a key of GROUP BY or ORDER BY names by its
// number or label, or nil if the key is some other expression.
func (k *block) outputItem(e sql.Expr) (*item, error) {
	switch e := e.(type) {
	case *sql.Literal:
		n, err := strconv.Atoi(e.Text)
		switch {
		case e.Kind != sql.Integer && k.clickHouse():
			return nil, nil
		case e.Kind != sql.Integer:
			return nil, errorAt(e, sqlerr.SyntaxError, "non-integer constant in %s", k.clause.name)
		case err != nil || n < 1 || n > len(k.items):
			return nil, errorAt(e, sqlerr.InvalidColumnReference, "%s position %s is not in select list", k.clause.name, e.Text)
		}
		return k.items[n-1], nil
	case *sql.ColumnRef:
		if e.Table == "" {
			return k.labelledItem(e)
		}
	}
	return k.repeatedItem(e), nil
}

func (k *block) labelledItem(ref *sql.ColumnRef) (found *item, err error) {
	for _, match := range matchers {
		_, inputs := find(k.from.columns, columnName, ref.Name, match)
		for _, it := range k.items {
			// ClickHouse would not label a cast of a column with that column's name.
			if !match(it.name, ref.Name) || k.clickHouse() && inputs > 0 && !it.aliased && !it.isName() {
				continue
			}
			if found != nil && !expr.Equal(found.value, it.value) {
				return nil, errorAt(ref, sqlerr.AmbiguousColumn, "%s %q is ambiguous", k.clause.name, ref.Name)
			}
			found = it
		}
		if found != nil || inputs > 0 {
			break
		}
	}
	return found, nil
}

// orderBy binds q's LIMIT BY, and returns its ORDER BY.
func (k *block) orderBy(q *sql.Query) ([]ordering, error) {
	if err := k.bindLimitBy(q.LimitBy); err != nil {
		return nil, err
	}
	return k.resultKeys("ORDER BY", q.OrderBy)
}

// resultKeys binds keys that may name the columns of the result.
func (k *block) resultKeys(clause string, syntax []sql.OrderItem) (order []ordering, err error) {
	if len(syntax) > maxColumns {
		return nil, tooMany(syntax[maxColumns].Expr, clause+" keys")
	}
	k.clause = clauseRules{clause, true, true}
	for _, key := range syntax {
		if star, ok := key.Expr.(*sql.Star); ok && star.Table == "" {
			for _, it := range k.items {
				order = append(order, k.ordering(key, nil))
				order[len(order)-1].item = it
			}
			continue
		}
		if row, ok := key.Expr.(*sql.Row); ok && key.Fill == nil {
			if len(order)+len(row.Items) > maxColumns {
				return nil, tooMany(row, clause+" keys")
			}
			// A row is never NULL, so NULLS FIRST or LAST says nothing about its items.
			for _, item := range row.Items {
				value, err := k.assigned(item, nil)
				if err != nil {
					return nil, err
				}
				order = append(order, k.matchItem(k.ordering(sql.OrderItem{Expr: item, Descending: key.Descending}, value)))
			}
			continue
		}
		o := k.ordering(key, nil)
		if o.item, err = k.outputItem(key.Expr); err != nil {
			return nil, err
		}
		if o.item == nil {
			if o.value, err = k.assigned(key.Expr, nil); err != nil {
				return nil, err
			}
			o = k.matchItem(o)
		}
		order = append(order, o)
	}
	return order, nil
}

// matchItem points a key at the item of the select list that computes it, if any does.
func (k *block) matchItem(o ordering) ordering {
	if i := slices.IndexFunc(k.items, func(it *item) bool { return expr.Equal(it.value, o.value) }); i >= 0 {
		o.item = k.items[i]
	}
	return o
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

// placingNaN restates a key so that NaN sorts beside NULL, where ClickHouse has it.
// NaN is the greatest value, and stays so when negated.
func (b *binder) placingNaN(o ordering) ordering {
	if b.clickHouse() && o.value.Type().IsFloat() && o.descending != o.nullsFirst {
		o.value, o.descending = b.builtIn("negate", o.value), o.nullsFirst
	}
	return o
}

// sortKeys gives each key a column, leaving out constants and repeats.
func (b *binder) sortKeys(definitions *[]definition, order []ordering) []sortKey {
	var keys []sortKey
	for _, o := range order {
		if expr.IsConst(o.value) {
			continue
		}
		o = b.placingNaN(o)
		id := b.store(definitions, "", canonical(o.value)).Index
		if !slices.ContainsFunc(keys, func(key sortKey) bool { return key.Column == id }) {
			keys = append(keys, sortKey{Column: id, Descending: o.descending, NullsFirst: o.nullsFirst})
		}
	}
	return keys
}
