package planner

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// maxOrdering bounds tables times conditions, which is the work of ordering joins.
const maxOrdering = 1 << 18

// orderJoins rebuilds each tree of three or more inner joins' inputs greedily: of
// the pairs that a condition ties, the one with the fewest rows is joined next.
func orderJoins(_ *binder, t *tree) {
	var e *estimator
	var visit func(place *node)
	visit = func(place *node) {
		var g joinGraph
		if j, ok := (*place).(*join); ok && isReorderable(j) {
			g.gather(place, visit)
		} else {
			for _, input := range (*place).inputs() {
				visit(input)
			}
		}
		if len(g.parts) > 2 && len(g.parts)*(len(g.parts)+len(g.conditions)) <= maxOrdering {
			if e == nil {
				e = newEstimator(t.root)
			}
			*place = g.joinAll(e)
		}
	}
	visit(&t.root)
}

func isReorderable(j *join) bool { return j.kind == innerJoin && len(j.leftKeys) == 0 && !j.gate }

// joinGraph is inputs of inner joins, with the conditions on them in the order that they guard one another.
type joinGraph struct {
	// parts holds each input at first. A join takes the place of its left side, and leaves nil for its right.
	parts      []node
	conditions []*joinCondition
}

type joinCondition struct {
	expr.Expr
	// parts are those that it reads, and sides those that each side of an equality reads.
	parts   []int
	sides   [2][]int
	movable bool
}

func (g *joinGraph) gather(place *node, visit func(*node)) {
	j, ok := (*place).(*join)
	if !ok || !isReorderable(j) {
		visit(place)
		g.parts = append(g.parts, *place)
		return
	}
	g.gather(&j.left, visit)
	g.gather(&j.right, visit)
	for _, condition := range j.conditions {
		g.conditions = append(g.conditions, &joinCondition{Expr: condition, movable: movable(condition)})
	}
}

func (g *joinGraph) joinAll(e *estimator) node {
	owner := map[int]int{}
	for i, part := range g.parts {
		e.rows(part)
		for _, id := range outputsOf(part).ids() {
			owner[id] = i
		}
	}
	partsOf := func(value expr.Expr) (parts []int) {
		eachColumn(value, func(id int) { parts = appendNew(parts, owner[id]) })
		return parts
	}
	for _, c := range g.conditions {
		if c.parts = partsOf(c.Expr); expr.IsVolatile(c.Expr) {
			c.parts = firstPositions(len(g.parts)) // it runs once for each row of the result
		} else if l, r, _, ok := equated(c.Expr); ok {
			c.sides = [2][]int{partsOf(l), partsOf(r)}
		}
	}
	for range len(g.parts) - 1 {
		g.join(g.bestPair(e))
	}
	return g.parts[0]
}

// tie is how conditions connect two parts. The first kinds are preferred.
type tie uint8

const (
	byKey tie = iota
	// byGuardedKey is an equality that can fail, and that would overtake a condition before it.
	byGuardedKey
	byComparison
	untied
)

func (c *joinCondition) tie(first bool) tie {
	switch {
	case len(c.sides[0]) != 1 || len(c.sides[1]) != 1:
		return byComparison
	case c.movable || first:
		return byKey
	}
	return byGuardedKey
}

func (g *joinGraph) bestPair(e *estimator) (pair [2]int, how tie) {
	type edge struct {
		tie
		conditions []expr.Expr
	}
	var pairs [][2]int
	edges := map[[2]int]edge{}
	for i, c := range g.conditions {
		if len(c.parts) == 2 {
			p := [2]int{slices.Min(c.parts), slices.Max(c.parts)}
			known, ok := edges[p]
			if !ok {
				pairs, known.tie = append(pairs, p), untied
			}
			edges[p] = edge{min(known.tie, c.tie(i == 0)), append(known.conditions, c.Expr)}
		}
	}
	how = untied
	var fewest float64
	for _, p := range pairs {
		rows := e.pairs(e.rows(g.parts[p[0]]), e.rows(g.parts[p[1]]), keyValues{}, edges[p].conditions)
		if t := edges[p].tie; t < how || t == how && rows < fewest {
			pair, how, fewest = p, t, rows
		}
	}
	if how == untied {
		pair = g.smallestPair(e)
	}
	return pair, how
}

// smallestPair picks two parts to pair up whole: from those of the first condition, if there is one.
func (g *joinGraph) smallestPair(e *estimator) [2]int {
	candidates := slices.DeleteFunc(firstPositions(len(g.parts)), func(i int) bool { return g.parts[i] == nil })
	if i := slices.IndexFunc(g.conditions, func(c *joinCondition) bool { return len(c.parts) > 2 }); i >= 0 {
		candidates = slices.Sorted(slices.Values(g.conditions[i].parts))
	} else if len(g.conditions) == 0 {
		return [2]int(candidates) // every order gives as many rows, so keep the written one
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(e.rows(g.parts[a]), e.rows(g.parts[b])) })
	return [2]int{min(candidates[0], candidates[1]), max(candidates[0], candidates[1])}
}

// join joins two parts, on every condition that has become possible.
func (g *joinGraph) join(pair [2]int, how tie) {
	left, right := pair[0], pair[1]
	j := &join{left: g.parts[left], right: g.parts[right]}
	g.parts[left], g.parts[right] = j, nil
	merged := func(parts []int) (result []int) {
		for _, part := range parts {
			if part == right {
				part = left
			}
			result = appendNew(result, part)
		}
		return result
	}
	var waiting []*joinCondition
	for _, c := range g.conditions {
		isKey := how == byGuardedKey && len(c.parts) == 2 && c.tie(false) == byGuardedKey
		c.parts, c.sides = merged(c.parts), [2][]int{merged(c.sides[0]), merged(c.sides[1])}
		possible := len(c.parts) == 0 || len(c.parts) == 1 && c.parts[0] == left
		if possible && (c.movable || len(waiting) == 0 || isKey) {
			j.conditions = append(j.conditions, c.Expr)
		} else {
			waiting = append(waiting, c)
		}
	}
	g.conditions = waiting
}

// chooseBuildSides hashes the smaller input of each join. In a recursive step it
// hashes the one that stays the same from round to round.
func chooseBuildSides(_ *binder, t *tree) {
	var e *estimator
	working := map[int]bool{}
	var visit func(n node) (changes bool)
	visit = func(n node) (changes bool) {
		switch n := n.(type) {
		case *scan:
			from, ok := n.from.(vexec.Buffered)
			return ok && working[from.ID]
		case *recursion:
			working[n.id] = true
			defer delete(working, n.id)
			visit(n.step.input)
			return visit(n.input)
		case *share:
			working[n.id] = visit(n.input)
			return visit(n.body)
		case *join:
			left, right := visit(n.left), visit(n.right)
			if e == nil {
				e = newEstimator(t.root)
			}
			// In a near tie, keep the order in which the left side's rows come.
			n.buildLeft = n.kind <= fullJoin && !n.gate && (right && !left || left == right && 1.5*e.rows(n.left) < e.rows(n.right))
			return left || right
		}
		for _, input := range n.inputs() {
			changes = visit(*input) || changes
		}
		return changes
	}
	visit(t.root)
}
