package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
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
