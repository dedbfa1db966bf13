package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

const (
	// minShrunk is the size below which a hash table is built faster than another pass is set up.
	minShrunk = 1 << 16
	// minShrinkage is by how much a table must be expected to shrink.
	minShrinkage = 8
)

// shrinkSubqueries makes the hash table of a large subquery small. Its join cannot
// build on the other side, however few rows that has.
func shrinkSubqueries(b *binder, t *tree) {
	var e *estimator
	transform(t.root, func(n node) node {
		j, ok := n.(*join)
		if !ok || j.kind < singleJoin || len(j.leftKeys) == 0 {
			return n
		}
		if e == nil {
			e = newEstimator(t.root)
		}
		if rows := e.rows(j.right); rows >= minShrunk {
			if e.rows(j.left)*minShrinkage <= rows {
				keepWantedKeys(j)
			}
			b.dropRepeatedKeys(j, e, rows)
		}
		return n
	})
}

// keepWantedKeys drops the right rows whose keys the left side lacks, if that side is cheap to read twice.
func keepWantedKeys(j *join) {
	readsBuffer := func(n node) bool {
		s, ok := n.(*scan)
		if ok {
			_, ok = s.from.(vexec.Buffered)
		}
		return ok
	}
	// A mark join asks whether there is any row or any NULL. A buffer may change with each round of a recursion.
	if j.kind == markJoin || anyNode(j.left, readsBuffer) || slices.ContainsFunc(slices.Concat(j.leftKeys, j.rightKeys), isVolatile) {
		return
	}
	if left := copyOfScan(j.left); left != nil {
		j.right = &join{
			kind: semiJoin, left: j.right, right: left,
			leftKeys: slices.Clone(j.rightKeys), rightKeys: slices.Clone(j.leftKeys), nullsMatch: j.nullsMatch,
		}
	}
}

// dropRepeatedKeys groups the right side by its keys, if only they count and they are known to repeat.
func (b *binder) dropRepeatedKeys(j *join, e *estimator, rows float64) {
	keys := make([]definition, len(j.rightKeys))
	for i, key := range j.rightKeys {
		keys[i].value = key
	}
	if groups, known := e.groups(keys); !known || groups*minShrinkage > rows || j.kind == singleJoin || len(j.conditions) > 0 {
		return
	}
	j.rightKeys = make([]expr.Expr, len(keys))
	for i, key := range keys {
		c := b.newColumn(b.nameOf(key.value), key.value.Type())
		keys[i].id, j.rightKeys[i] = c.Index, c
	}
	j.right = &aggregate{input: j.right, keys: keys}
}

// compareWithExtreme answers an EXISTS whose only link is an inequality from the
// subquery's greatest or least value, where the join would try every pair.
func compareWithExtreme(b *binder, n node) node {
	j, ok := n.(*join)
	if !ok || j.kind < semiJoin || j.kind == markJoin || j.gate || len(j.leftKeys) > 0 || len(j.conditions) != 1 {
		return n
	}
	call, ok := j.conditions[0].(*expr.Call)
	if !ok || !slices.Contains([]string{"<", "<=", ">", ">="}, call.Func.Name) || isVolatile(call) {
		return n
	}
	left, right := outputsOf(j.left), outputsOf(j.right)
	side, relation := 0, call.Func.Relation
	if left.covers(call.Args[0]) {
		side, relation = 1, relation.Swapped()
	}
	value, name := call.Args[side], "min"
	if relation&fn.Greater != 0 {
		name = "max"
	}
	if relation == 0 || !right.covers(value) || !left.covers(call.Args[1-side]) || canFail(value) {
		return n
	}
	env := *b.ctx.Env
	env.ClickHouse = false // so that no rows give NULL
	extreme, err := agg.Resolve(&env, name, nil, []*column.Type{value.Type()}, agg.Options{})
	if err != nil || !extreme.Args[0].Same(value.Type()) || !extreme.Result.Same(value.Type()) {
		return n
	}
	c, args := b.newColumn("", extreme.Result), slices.Clone(call.Args)
	args[side] = c
	condition, err := expr.Apply(b.ctx.Env, call.Func.Name, args...)
	if err != nil {
		return n
	}
	j.conditions = []expr.Expr{condition}
	j.right = &aggregate{input: j.right, calls: []aggregateCall{{id: c.Index, function: extreme, args: []expr.Expr{value}}}}
	return j
}
