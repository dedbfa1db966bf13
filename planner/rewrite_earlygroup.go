package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

const (
	// minCostlyGroups is from how many groups a key of text, or of several columns, is much slower than an integer.
	minCostlyGroups = 1 << 14
	// minEarlyShrinkage is how many rows must go into each early group, on average.
	minEarlyShrinkage = 4
)

// groupBeforeJoin finds an aggregate whose keys describe the rows of a large dimension, and has it group
// by the dimension's join key first. The dimension is then joined to those groups. A semi-join stays in its
// place, so that no argument is computed for a row that the join would have dropped.
func groupBeforeJoin(b *binder, t *tree) {
	var e *estimator
	transform(t.root, func(n node) node {
		top, ok := n.(*aggregate)
		if !ok || len(top.keys) == 0 || b.inserted != 0 {
			return n
		}
		if _, ok := top.input.(*join); !ok || anyNode(top.input, readsOtherThanTables) || anyExpression(top, expr.IsVolatile) || slices.ContainsFunc(top.calls, needsAllRows) {
			return n
		}
		if e == nil {
			e = newEstimator(t.root)
		}
		var read idSet
		for _, call := range top.calls {
			read.addReads(call.args...)
		}
		b.groupEarly(top, top.input, read, e)
		return n
	})
}

func readsOtherThanTables(n node) bool {
	s, ok := n.(*scan)
	if !ok {
		return false
	}
	_, stored := s.from.(vexec.Stored)
	return !stored
}

func needsAllRows(call aggregateCall) bool {
	f := call.function
	return !f.HasPlainPieces() || f.Distinct || f.State || f.Merges || call.showsKey || f.Pieces() == nil
}

// groupEarly looks for such a dimension among the joins of n. What lies above n reads some columns.
func (b *binder) groupEarly(top *aggregate, n node, read idSet, e *estimator) (done bool) {
	j, ok := n.(*join)
	if !ok || j.gate || j.kind != innerJoin && j.kind != semiJoin && j.kind != antiJoin {
		return false
	}
	if j.kind == innerJoin && len(j.leftKeys) > 0 && len(j.conditions) == 0 {
		swapped := *j
		swapped.left, swapped.right, swapped.leftKeys, swapped.rightKeys = j.right, j.left, j.rightKeys, j.leftKeys
		for _, sides := range []join{*j, swapped} {
			if dimension := copyOfJoins(sides.right); dimension != nil && paysToGroupEarly(top, &sides, read, e) {
				*j = sides
				b.joinAfterGrouping(top, j, dimension)
				return true
			}
		}
	}
	read = read.clone()
	read.addReads(slices.Concat(j.leftKeys, j.rightKeys, j.conditions)...)
	return b.groupEarly(top, j.left, read, e) || j.kind == innerJoin && b.groupEarly(top, j.right, read, e)
}

// paysToGroupEarly judges the right side of j as the dimension.
func paysToGroupEarly(top *aggregate, j *join, read idSet, e *estimator) bool {
	columns := outputsOf(j.right)
	if slices.ContainsFunc(columns.ids(), read.has) || slices.ContainsFunc(j.leftKeys, canFail) {
		return false
	}
	var own, others []definition
	for _, key := range top.keys {
		switch {
		case !slices.ContainsFunc(expr.Columns(key.value), columns.has):
			others = append(others, key)
		case columns.covers(key.value):
			own = append(own, key)
		default:
			return false
		}
	}
	// The estimates come last, since the first of a column samples it.
	if len(own) == 0 || len(own) == 1 && own[0].value.Type().Class() != column.Strings || e.rows(j.right) < minCostlyGroups {
		return false
	}
	if ownGroups, _ := e.groups(own); ownGroups < minCostlyGroups {
		return false
	}
	rows := e.rows(top.input)
	otherGroups, known := e.groups(others)
	return known && otherGroups*e.rows(j.right)*minEarlyShrinkage <= rows
}

// joinAfterGrouping makes j a semi-join, and has top combine early groups, joined to a copy of j's right side.
func (b *binder) joinAfterGrouping(top *aggregate, j *join, dimension node) {
	early, columns := &aggregate{input: top.input}, outputsOf(dimension)
	groupBy := func(value expr.Expr) expr.Expr {
		i := slices.IndexFunc(early.keys, func(key definition) bool { return expr.Equal(key.value, value) })
		if i < 0 {
			i, early.keys = len(early.keys), append(early.keys, definition{b.newColumn(b.nameOf(value), value.Type()).Index, value})
		}
		return &expr.Column{Index: early.keys[i].id, Of: early.keys[i].value.Type()}
	}
	top.input = &join{
		left: early, right: dimension,
		leftKeys: mapExprs(j.leftKeys, groupBy), rightKeys: slices.Clone(j.rightKeys), nullsMatch: j.nullsMatch,
	}
	j.kind = semiJoin
	for i, key := range top.keys {
		if !columns.covers(key.value) {
			top.keys[i].value = groupBy(key.value)
		}
	}
	for i, call := range top.calls {
		top.calls[i].function, top.calls[i].args = call.function.FromPieces(), nil
		for _, piece := range call.function.Pieces() {
			c := b.newColumn("", piece.Result)
			early.calls = append(early.calls, aggregateCall{id: c.Index, function: piece, args: slices.Clone(call.args)})
			top.calls[i].args = append(top.calls[i].args, c)
		}
	}
}

// copyOfJoins is copyOfScan for inner joins of such plans too.
func copyOfJoins(n node) node {
	j, ok := n.(*join)
	if !ok {
		return copyOfScan(n)
	}
	copied := &join{
		left: copyOfJoins(j.left), right: copyOfJoins(j.right), leftKeys: slices.Clone(j.leftKeys), rightKeys: slices.Clone(j.rightKeys),
		nullsMatch: j.nullsMatch, conditions: slices.Clone(j.conditions),
	}
	if j.kind != innerJoin || j.gate || copied.left == nil || copied.right == nil {
		return nil
	}
	return copied
}
