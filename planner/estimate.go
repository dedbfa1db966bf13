package planner

import (
	"math"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// estimator guesses how many rows a node has and how many values a column has.
// It remembers its answers, so it serves one rewrite.
type estimator struct {
	known   map[node]float64
	spreads map[int]spread
	buffers map[int]*buffer
}

// spread says where a column's values come from.
type spread struct {
	// rows counts the rows of that table, before any filter.
	rows     float64
	distinct func(position int) int64
	position int
}

// unknownShare is the share of rows taken to pass a condition of which nothing is known.
const unknownShare = 1.0 / 3

func newEstimator(root node) *estimator {
	e := &estimator{known: map[node]float64{}, spreads: map[int]spread{}, buffers: map[int]*buffer{}}
	transform(root, func(n node) node {
		switch n := n.(type) {
		case *share:
			e.buffers[n.id] = &n.buffer
		case *recursion:
			e.buffers[n.id] = &n.buffer
		}
		return n
	})
	return e
}

// rows also notes the spread of n's columns.
func (e *estimator) rows(n node) float64 {
	rows, ok := e.known[n]
	if !ok {
		// The bounds keep products of many tables finite, and those of many filters apart.
		rows = min(max(e.count(n), 1), 1e100)
		e.known[n] = rows
	}
	return rows
}

func (e *estimator) count(n node) float64 {
	switch n := n.(type) {
	case *scan:
		return e.scanned(n) * e.share(n.filters)
	case *values:
		return float64(n.rows.Len)
	case *join:
		return e.joined(n)
	case *share:
		return e.rows(n.body)
	case *union:
		rows := 0.0
		for _, b := range n.branches {
			rows += e.rows(b.input)
		}
		e.note(n.columns, rows)
		return rows
	}
	rows := e.rows(*n.inputs()[0])
	switch n := n.(type) {
	case *filter:
		return rows * e.share(n.conditions)
	case *compute:
		e.define(n.definitions, rows)
	case *aggregate:
		groups, known := e.groups(n.keys)
		if !known {
			groups = rows / 10
		}
		rows = min(rows, groups)
		e.define(n.keys, rows)
	case *limit:
		if n.count != vexec.NoLimit {
			return min(rows, float64(n.count))
		}
	case *expand, *recursion:
		return rows * 10
	}
	return rows
}

func (e *estimator) scanned(n *scan) float64 {
	if from, ok := n.from.(vexec.Buffered); ok && e.buffers[from.ID] != nil {
		f := e.buffers[from.ID]
		rows := e.rows(f.input)
		for i, id := range n.columns {
			e.spreads[id] = e.spreads[f.columns[n.positions[i]]]
		}
		return rows
	}
	for i, id := range n.columns {
		e.spreads[id] = spread{n.rows, n.distinct, n.positions[i]}
	}
	return n.rows
}

func (e *estimator) note(ids []int, rows float64) {
	for _, id := range ids {
		e.spreads[id] = spread{rows: rows}
	}
}

func (e *estimator) define(definitions []definition, rows float64) {
	for _, d := range definitions {
		s := e.spreadOf(d.value)
		if s.rows == 0 {
			s.rows = rows
		}
		e.spreads[d.id] = s
	}
}

// spreadOf takes a function of one column to have that column's values.
func (e *estimator) spreadOf(value expr.Expr) spread {
	if columns := expr.Columns(value); len(columns) == 1 {
		return e.spreads[columns[0]]
	}
	return spread{}
}

// values returns 0 if their number is unknown.
func (s spread) values() float64 {
	if s.distinct == nil {
		return 0
	}
	return float64(s.distinct(s.position))
}

// groups returns the most combinations that keys can have.
func (e *estimator) groups(keys []definition) (groups float64, known bool) {
	groups = 1
	for _, key := range keys {
		if readsColumns(key.value) {
			groups *= e.spreadOf(key.value).values()
		}
	}
	return groups, groups > 0
}

func (e *estimator) joined(n *join) float64 {
	left, right := e.rows(n.left), e.rows(n.right)
	switch n.kind {
	case semiJoin, antiJoin:
		return left / 2
	case singleJoin, markJoin, existsJoin:
		return left
	}
	var keys keyValues
	for i := range n.leftKeys {
		keys.add(e.spreadOf(n.leftKeys[i]), e.spreadOf(n.rightKeys[i]))
	}
	rows := e.pairs(left, right, keys, n.conditions)
	if n.kind.keepsLeft() {
		rows = max(rows, left)
	}
	if n.kind.keepsRight() {
		rows = max(rows, right)
	}
	return rows
}

// pairs returns how many pairs of rows have equal keys and pass conditions.
func (e *estimator) pairs(left, right float64, keys keyValues, conditions []expr.Expr) float64 {
	rows := left * right
	for _, condition := range conditions {
		if l, r, _, ok := equated(condition); ok && readsColumns(l) && readsColumns(r) {
			keys.add(e.spreadOf(l), e.spreadOf(r))
		} else {
			rows *= e.shareOf(condition)
		}
	}
	if keys.count > 0 && keys.values == 0 {
		keys.values = min(left, right)
	}
	return rows / max(keys.values, 1)
}

// keyValues counts a join's keys and, if that is known, their combinations of values.
type keyValues struct {
	count  int
	values float64
}

// add takes a key with no statistics, and several keys together, to be unique in
// the smaller table, as a foreign key's target is.
func (k *keyValues) add(l, r spread) {
	smaller := min(l.rows, r.rows)
	if smaller == 0 {
		smaller = max(l.rows, r.rows)
	}
	values := max(l.values(), r.values())
	if l.values() == 0 || r.values() == 0 {
		values = max(values, smaller)
	}
	k.count++
	k.values = max(k.values, values, min(k.values*values, smaller))
}

// share returns the share of rows that pass all the conditions.
func (e *estimator) share(conditions []expr.Expr) float64 {
	share := 1.0
	for _, condition := range conditions {
		share *= e.shareOf(condition)
	}
	return share
}

func (e *estimator) shareOf(condition expr.Expr) float64 {
	switch c := condition.(type) {
	case *expr.In:
		return min(float64(c.Set.Len)*e.shareOfValue(c.Value), 1)
	case *expr.Logic:
		if !c.Or {
			return e.share(c.Terms)
		}
		fails := 1.0
		for _, term := range c.Terms {
			fails *= 1 - e.shareOf(term)
		}
		return 1 - fails
	case *expr.Call:
		switch c.Func.Name {
		case "<>", "isNotNull":
			return 0.9
		case "not":
			return max(1-e.shareOf(c.Args[0]), unknownShare)
		}
	}
	if l, r, _, ok := equated(condition); ok && readsColumns(l) != readsColumns(r) {
		if readsColumns(r) {
			l = r
		}
		return e.shareOfValue(l)
	}
	return unknownShare
}

// shareOfValue returns the share of rows in which an expression has any one value.
func (e *estimator) shareOfValue(value expr.Expr) float64 {
	s := e.spreadOf(value)
	if _, plain := value.(*expr.Column); plain && s.values() > 0 {
		return 1 / s.values()
	}
	return min(1/math.Sqrt(min(s.rows, 1e4)), unknownShare)
}
