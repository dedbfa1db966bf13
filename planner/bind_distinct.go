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

// bindDistinctOn binds the keys of DISTINCT ON, which must lead those of ORDER BY.
func (k *block) bindDistinctOn(syntax []sql.Expr, order []ordering) (err error) {
	if len(syntax) == 0 {
		return nil
	}
	items := make([]sql.OrderItem, len(syntax))
	for i, e := range syntax {
		items[i].Expr = e
	}
	if k.distinctOn, err = k.resultKeys("DISTINCT ON", items); err != nil {
		return err
	}
	holds := func(keys []ordering, o ordering) bool {
		return slices.ContainsFunc(keys, func(key ordering) bool { return sameExpr(key.key(), o.key()) })
	}
	leading := slices.IndexFunc(order, func(o ordering) bool { return !holds(k.distinctOn, o) })
	for _, key := range k.distinctOn {
		if leading >= 0 && !holds(order[:leading], key) {
			return errorAt(key.pos, sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
	return nil
}

// firstOfEach keeps, of the rows with equal keys, the first in the given order.
func (b *binder) firstOfEach(input node, keys, order []sortKey) node {
	var partitionBy []int
	for _, key := range keys {
		partitionBy = append(partitionBy, key.Column)
	}
	order = slices.DeleteFunc(slices.Clone(order), func(key sortKey) bool { return slices.Contains(partitionBy, key.Column) })
	return b.spanOfEach(input, partitionBy, order, span{count: 1})
}
