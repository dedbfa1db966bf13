package planner

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// joinForm is a tree of joins in a form that does not depend on how it was written:
// the product of the inner tables, to which each other table is attached by its own
// conditions, filtered by where. Its expressions read only the scans' columns.
type joinForm struct {
	// tables are in the order of their ids.
	tables      []joinedTable
	where       []expr.Expr
	definitions []definition
}

type joinedTable struct {
	scan *scan
	// kind is innerJoin, leftJoin, semiJoin or antiJoin.
	kind joinKind
	on   []expr.Expr
}

// maxJoinedTables bounds the work of comparing two forms.
const maxJoinedTables = 16

// joinFormOf returns nil unless n joins tables, and has such a form.
func (b *binder) joinFormOf(n node) *joinForm {
	f := new(joinForm)
	if !b.flatten(f, n) || len(f.tables) < 2 || anyExpression(n, expr.IsVolatile) {
		return nil
	}
	slices.SortStableFunc(f.tables, func(a, b joinedTable) int { return cmp.Compare(a.stored().Table, b.stored().Table) })
	return f
}

func (t joinedTable) stored() vexec.Stored { return t.scan.from.(vexec.Stored) }

func (t joinedTable) columns() idSet { return idSetOf(t.scan.columns...) }

// flatten adds n to f. Conditions stay behind those that may guard them.
func (b *binder) flatten(f *joinForm, n node) bool {
	switch n := n.(type) {
	case *scan:
		_, isStored := n.from.(vexec.Stored)
		f.tables, f.where = append(f.tables, joinedTable{scan: n}), append(f.where, n.filters...)
		return isStored && len(f.tables) <= maxJoinedTables && !slices.ContainsFunc(n.positions, func(position int) bool { return position < 0 })
	case *filter:
		return b.flatten(f, n.input) && f.inlineInto(&f.where, n.conditions...)
	case *compute:
		ok := b.flatten(f, n.input)
		for _, d := range n.definitions {
			var value []expr.Expr
			if ok = ok && f.inlineInto(&value, d.value); ok {
				f.definitions = append(f.definitions, definition{d.id, value[0]})
			}
		}
		return ok
	case *join:
		return b.flattenJoin(f, n)
	}
	return false
}

func (b *binder) flattenJoin(f *joinForm, n *join) bool {
	kind, left, right := n.kind, n.left, n.right
	if kind == rightJoin {
		kind, left, right = leftJoin, right, left
	}
	if !n.pairsRowsAlone() || n.dependent() || slices.Contains(n.nullsMatch, true) || !b.flatten(f, left) {
		return false
	}
	var conditions []expr.Expr
	for i, key := range n.leftKeys {
		equal, err := expr.Apply(b.ctx.Env, "=", key, n.rightKeys[i])
		if err != nil {
			return false
		}
		conditions = append(conditions, equal)
	}
	if conditions = append(conditions, n.conditions...); kind == innerJoin {
		return b.flatten(f, right) && f.inlineInto(&f.where, conditions...)
	}

	var side joinForm
	if kind != leftJoin && kind != semiJoin && kind != antiJoin || !b.flatten(&side, right) || len(side.tables) > 1 {
		return false
	}
	attached := joinedTable{scan: side.tables[0].scan, kind: kind, on: side.where}
	if kind == leftJoin && slices.ContainsFunc(side.definitions, func(d definition) bool { return !nullIfNull(d.value, attached.columns()) }) {
		return false // computed after the join, it would not be NULL in a row with no match
	}
	f.definitions = append(f.definitions, side.definitions...)
	ok := f.inlineInto(&attached.on, conditions...)
	f.tables = append(f.tables, attached)
	return ok && len(f.tables) <= maxJoinedTables
}

// inlineInto appends expressions, as they are over the scans. It fails if one grows too large.
func (f *joinForm) inlineInto(dst *[]expr.Expr, exprs ...expr.Expr) bool {
	for _, e := range exprs {
		if e = inline(e, f.definitions); e == nil {
			return false
		}
		*dst = append(*dst, e)
	}
	return true
}

// copyJoin copies a plan that has a joinForm, with another scan in place of one.
func copyJoin(n node, old *scan, replacement scan) node {
	switch original := n.(type) {
	case *scan:
		c := *original
		if original == old {
			c = replacement
		}
		c.filters, n = slices.Clone(c.filters), &c
	case *filter:
		n = &filter{input: original.input, conditions: slices.Clone(original.conditions)}
	case *compute:
		n = &compute{input: original.input, definitions: slices.Clone(original.definitions)}
	case *join:
		c := *original
		c.leftKeys, c.rightKeys, c.nullsMatch = slices.Clone(c.leftKeys), slices.Clone(c.rightKeys), slices.Clone(c.nullsMatch)
		c.conditions, n = slices.Clone(c.conditions), &c
	}
	for _, input := range n.inputs() {
		*input = copyJoin(*input, old, replacement)
	}
	return n
}
