package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// distinct keeps one of each set of equal rows.
func (b *binder) distinct(r result) (result, error) {
	if err := b.settleAll(r); err != nil {
		return result{}, err
	}
	keys := make([]expr.Expr, len(r.columns))
	for i, c := range r.columns {
		keys[i] = c.value
	}
	if len(keys) == 0 {
		keys = append(keys, defaultConst(column.TypeBool))
	}
	n, shown, err := b.groupBy(r.root, keys)
	if err != nil {
		return result{}, err
	}
	n.distinct = true
	for i := range r.columns {
		r.columns[i].value = shown[i]
	}
	return result{root: n, columns: r.columns}, nil
}

// bindDistinctOn binds the keys of DISTINCT ON, which in PostgreSQL must lead those of ORDER BY.
func (k *block) bindDistinctOn(syntax []sql.Expr, order []ordering) (err error) {
	if len(syntax) == 0 {
		return nil
	}
	if k.distinctOn, err = k.resultKeys("DISTINCT ON", ascendingBy(syntax)); err != nil || k.clickHouse() {
		return err
	}
	holds := func(keys []ordering, o ordering) bool {
		return slices.ContainsFunc(keys, func(key ordering) bool { return expr.Equal(key.key(), o.key()) })
	}
	leading := slices.IndexFunc(order, func(o ordering) bool { return !holds(k.distinctOn, o) })
	for _, key := range k.distinctOn {
		if leading >= 0 && !holds(order[:leading], key) {
			return errorAt(key.pos, sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
	return nil
}

func ascendingBy(keys []sql.Expr) []sql.OrderItem {
	items := make([]sql.OrderItem, len(keys))
	for i, e := range keys {
		items[i].Expr = e
	}
	return items
}

func (k *block) bindLimitBy(by *sql.LimitBy) (err error) {
	if by == nil {
		return nil
	}
	count, offset, err := k.rowCounts(k.env, by.Limit, by.Offset)
	if err != nil {
		return err
	}
	if !expr.IsConst(count) || !expr.IsConst(offset) {
		return sqlerr.Unsupported("a column of an enclosing query in LIMIT BY").At(by.Limit.Position())
	}
	k.limitBySpan = spanOf(count, offset)
	if by.Keys == nil {
		k.limitBy = []ordering{}
		for _, it := range k.items {
			if !it.hasAggregate {
				k.limitBy = append(k.limitBy, ordering{item: it, pos: it.pos})
			}
		}
		return nil
	}
	k.limitBy, err = k.resultKeys("LIMIT BY", ascendingBy(by.Keys))
	return err
}

// someOfEach keeps, of the rows with equal keys, a span in the given order.
func (b *binder) someOfEach(input node, keys, order []sortKey, rows span) node {
	var partitionBy []int
	for _, key := range keys {
		partitionBy = append(partitionBy, key.Column)
	}
	if len(order) == 0 {
		order = orderOf(input)
	}
	order = slices.DeleteFunc(slices.Clone(order), func(key sortKey) bool { return slices.Contains(partitionBy, key.Column) })
	return b.spanOfEach(input, partitionBy, order, rows)
}
