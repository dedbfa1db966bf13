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
		rows := e.rows(j.right)
		if read := e.rows(belowGrouping(j.right)); read >= minShrunk {
			keepWantedKeys(j, e, read)
		}
		if rows >= minShrunk {
			b.dropRepeatedKeys(j, e, rows)
		}
		return n
	})
}

// belowGrouping returns the input of the aggregate that n's rows come from, or else n.
func belowGrouping(n node) node {
	switch top := n.(type) {
	case *aggregate:
		return top.input
	case *filter, *compute:
		if input := *top.inputs()[0]; belowGrouping(input) != input {
			return belowGrouping(input)
		}
	}
	return n
}

// keepWantedKeys drops the right rows, made from so many that are read, whose keys the left side
// lacks. It learns those from the smallest part of that side which is cheap to read twice.
func keepWantedKeys(j *join, e *estimator, read float64) {
	// A mark join asks whether there is any row or any NULL.
	if j.kind == markJoin || slices.ContainsFunc(slices.Concat(j.leftKeys, j.rightKeys), expr.IsVolatile) {
		return
	}
	e.rows(j.left)
	fewest := read / minShrinkage
	if values := e.spreadOf(j.rightKeys[0]).values(); len(j.rightKeys) == 1 && values > 0 {
		fewest = min(fewest, values/2)
	}
	var wanted *join
	eachSourceOfKeys(j.left, j.leftKeys, !slices.Contains(j.nullsMatch, true), func(source node, keys []expr.Expr) {
		// A buffer may change with each round of a recursion.
		if rows := e.rows(source); rows <= fewest && !anyNode(source, readsBuffer) {
			fewest, wanted = rows, &join{
				kind: semiJoin, left: j.right, right: source,
				leftKeys: slices.Clone(j.rightKeys), rightKeys: slices.Clone(keys), nullsMatch: j.nullsMatch,
			}
		}
	})
	if wanted != nil {
		j.right = wanted
	}
}

func readsBuffer(n node) bool {
	s, ok := n.(*scan)
	if ok {
		_, ok = s.from.(vexec.Buffered)
	}
	return ok
}

// eachSourceOfKeys visits copies of scans in n, each with keys that take all the values that the
// given ones take in n. With deep it looks below joins, and then that need not hold for NULL.
func eachSourceOfKeys(n node, keys []expr.Expr, deep bool, visit func(source node, keys []expr.Expr)) {
	outputs := outputsOf(n)
	if slices.ContainsFunc(keys, func(key expr.Expr) bool { return !outputs.covers(key) }) {
		return
	}
	if source := copyOfScan(n); source != nil {
		visit(source, keys)
		return
	}
	// Any other key could fail on a row that does not get this far, or make a value of an outer join's NULL.
	if !deep || slices.ContainsFunc(keys, func(key expr.Expr) bool { return !isWidenedColumn(key) }) {
		return
	}
	switch n := n.(type) {
	case *filter, *compute:
		eachSourceOfKeys(*n.inputs()[0], keys, deep, visit)
	case *join:
		if n.gate {
			return
		}
		sides := [2][]expr.Expr{keys, keys}
		if n.kind == innerJoin && !slices.Contains(n.nullsMatch, true) {
			for _, pair := range equalColumns(n, outputsOf(n.left), outputsOf(n.right)) {
				for side := range sides {
					sides[side] = replaceColumnsIn(sides[side], func(c *expr.Column) expr.Expr {
						if c.Index == pair[1-side].Index {
							return pair[side]
						}
						return nil
					})
				}
			}
		}
		if eachSourceOfKeys(n.left, sides[0], deep, visit); n.kind <= fullJoin {
			eachSourceOfKeys(n.right, sides[1], deep, visit)
		}
	}
}

func isWidenedColumn(e expr.Expr) bool {
	if cast, ok := e.(*expr.Call); ok && cast.Func.Name == fn.CastName && !canFail(cast) {
		e = cast.Args[0]
	}
	_, ok := e.(*expr.Column)
	return ok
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
	if !ok || inequalities[call.Func.Name] == 0 || expr.IsVolatile(call) {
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
