package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// wideTable takes the result of a join for one table, so that a summary can be defined
// over it and matched with it like any other. Its feed goes from a scan of that table to
// a copy of the aggregate. The tables' columns are interleaved, so that a position means
// the same in every query over them.
type wideTable struct {
	feed
	// shapes have conditions over the wide table's positions.
	shapes []tableShape
	// joined has, for each column of the scan, its id in the join.
	joined []int
}

// tableShape is the part that a table has in a join.
type tableShape struct {
	from vexec.Stored
	kind joinKind
	on   []expr.Expr
}

func sameShape(a, b tableShape) bool {
	return a.from == b.from && a.kind == b.kind && sameSet(a.on, b.on)
}

func sameSet(a, b []expr.Expr) bool { return hasValues(a, b) && hasValues(b, a) }

func hasValues(list, wanted []expr.Expr) bool {
	return !slices.ContainsFunc(wanted, func(e expr.Expr) bool { return !hasValue(list, e) })
}

func hasValue(list []expr.Expr, e expr.Expr) bool {
	return slices.ContainsFunc(list, func(other expr.Expr) bool { return sameValues(e, other) })
}

// widen restates an aggregate over a join, or returns nil. Of columns that the join
// makes equal it reads only one, of the large table if it can. A table that is left
// joined in like is so in the result, if a filter alone has made it an inner one.
func (b *binder) widen(top *aggregate, f *joinForm, large int, like []tableShape) *wideTable {
	w, n := &wideTable{shapes: make([]tableShape, len(f.tables))}, len(f.tables)
	w.source = &scan{from: vexec.Stored{Table: f.tables[large].stored().Table}}
	for i, t := range f.tables {
		if w.shapes[i] = (tableShape{from: t.stored(), kind: t.kind}); t.kind == innerJoin && like != nil && like[i].kind == leftJoin {
			w.shapes[i].kind = leftJoin
		}
		for j, id := range t.scan.columns {
			field := b.columns[id]
			c := b.newColumn(field.Name, field.Type.WithNullable(field.Type.Nullable || w.shapes[i].kind == leftJoin))
			w.source.columns, w.source.positions = append(w.source.columns, c.Index), append(w.source.positions, t.scan.positions[j]*n+i)
			w.joined = append(w.joined, id)
		}
	}
	where := renamed(f.where, w.joined, w.source.columns)
	equal, where := w.equalColumns(where, large)
	normal := func(e expr.Expr) expr.Expr { return w.oriented(b, equal.replace(e)) }
	where = mapExprs(where, normal)

	for i, t := range f.tables {
		on := mapExprs(renamed(t.on, w.joined, w.source.columns), normal)
		if t.kind != w.shapes[i].kind {
			if on, where = w.takeConditions(where, like[i].on); !slices.ContainsFunc(where, func(e expr.Expr) bool { return nullIfNull(e, w.columnsOf(i)) }) {
				return nil
			}
		}
		w.shapes[i].on = mapExprs(w.withoutCopies(on, where, i), w.source.onTable)
	}
	w.source.filters = slices.Concat(equal.conditions(b, w), where)

	ok := true
	restate := func(e expr.Expr) expr.Expr {
		inlined := inline(e, f.definitions)
		if ok = ok && inlined != nil; !ok {
			return e
		}
		return equal.replace(renamed([]expr.Expr{inlined}, w.joined, w.source.columns)[0])
	}
	over := *top
	over.input, over.keys, over.calls = w.source, slices.Clone(top.keys), slices.Clone(top.calls)
	for i, key := range over.keys {
		over.keys[i].value = restate(key.value)
	}
	for i, call := range over.calls {
		over.calls[i].args = mapExprs(call.args, restate)
	}
	if w.top, w.place = &over, &over.input; !ok || !w.inlineLocals() {
		return nil
	}
	return w
}

func (w *wideTable) position(id int) int {
	return w.source.positions[slices.Index(w.source.columns, id)]
}

// tableAt returns the place among the tables of the one that has a column.
func (w *wideTable) tableAt(id int) int { return w.position(id) % len(w.shapes) }

func (w *wideTable) columnsOf(table int) (set idSet) {
	for _, id := range w.source.columns {
		if w.tableAt(id) == table {
			set.add(id)
		}
	}
	return set
}

// overJoin returns expressions over the wide table's scan as they are over the join.
func (w *wideTable) overJoin(exprs ...expr.Expr) []expr.Expr {
	return renamed(exprs, w.source.columns, w.joined)
}

// oriented puts the sides of an equality in the order of their columns.
func (w *wideTable) oriented(b *binder, condition expr.Expr) expr.Expr {
	call, ok := condition.(*expr.Call)
	if !ok || call.Func.Name != "=" {
		return condition
	}
	last := func(e expr.Expr) int {
		position := -1
		eachColumn(e, func(id int) { position = max(position, w.position(id)) })
		return position
	}
	if l, r := call.Args[0], call.Args[1]; readsColumns(l) && last(l) < last(r) {
		if swapped, err := expr.Apply(b.ctx.Env, "=", r, l); err == nil {
			return swapped
		}
	}
	return condition
}

// takeConditions divides conditions into those that are wanted, which are over positions, and the rest.
func (w *wideTable) takeConditions(conditions, wanted []expr.Expr) (taken, rest []expr.Expr) {
	for _, condition := range conditions {
		if hasValue(wanted, w.source.onTable(condition)) {
			taken = append(taken, condition)
		} else {
			rest = append(rest, condition)
		}
	}
	return taken, rest
}

// withoutCopies drops the conditions on an attached table that only repeat a filter on the other side of its key.
func (w *wideTable) withoutCopies(on, where []expr.Expr, table int) []expr.Expr {
	across := equalities{}
	for _, condition := range on {
		l, r, ok := identical(condition)
		if ok && w.tableAt(r.Index) == table {
			l, r = r, l
		}
		if ok && w.tableAt(l.Index) == table && w.tableAt(r.Index) != table {
			across[l.Index] = r.Index
		}
	}
	return slices.DeleteFunc(on, func(condition expr.Expr) bool {
		_, _, isKey := identical(condition)
		return !isKey && hasValue(where, across.replace(condition))
	})
}

// identical returns the two columns of a condition that holds only where they have the very same value.
func identical(condition expr.Expr) (a, b *expr.Column, ok bool) {
	l, r, nullsMatch, _ := equated(condition)
	a, _ = l.(*expr.Column)
	b, _ = r.(*expr.Column)
	return a, b, !nullsMatch && a != nil && b != nil && interchangeable(a, b)
}

// interchangeable reports whether equal values of two columns cannot be told apart.
func interchangeable(a, b *expr.Column) bool {
	return a.Of.Same(b.Of) && !a.Of.IsFloat() && canonical(a) == expr.Expr(a)
}

// equalities maps the id of a column to that of one which can stand for it.
type equalities map[int]int

func (q equalities) of(id int) int {
	for next, ok := q[id]; ok; next, ok = q[id] {
		id = next
	}
	return id
}

func (q equalities) replace(e expr.Expr) expr.Expr {
	return replaceColumns(e, func(c *expr.Column) expr.Expr { return &expr.Column{Index: q.of(c.Index), Of: c.Of} })
}

// conditions states the equalities in a way that does not depend on which of them were written.
func (q equalities) conditions(b *binder, w *wideTable) (conditions []expr.Expr) {
	for _, id := range w.source.columns {
		if first := q.of(id); first != id {
			conditions = append(conditions, b.builtIn("=", b.columnOf(first), b.columnOf(id)))
		}
	}
	return conditions
}

// equalColumns takes out of where the equalities between columns of inner tables.
func (w *wideTable) equalColumns(where []expr.Expr, large int) (equal equalities, rest []expr.Expr) {
	equal = equalities{}
	isInner := func(c *expr.Column) bool { return w.shapes[w.tableAt(c.Index)].kind == innerJoin }
	for _, condition := range where {
		l, r, ok := identical(condition)
		if !ok || !isInner(l) || !isInner(r) || l.Index == r.Index {
			rest = append(rest, condition)
			continue
		}
		first, second := equal.of(l.Index), equal.of(r.Index)
		if a, b := w.tableAt(first) == large, w.tableAt(second) == large; b && !a || a == b && w.position(second) < w.position(first) {
			first, second = second, first
		}
		if first != second {
			equal[second] = first
		}
	}
	return equal, rest
}
