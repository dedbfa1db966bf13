package agg

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/column"
)

// These aggregates look at intervals, each from a start up to an end.

func init() {
	for _, f := range []struct {
		name, description, answer string
		result                    func(bound *column.Type) *column.Type
		push                      func(dst *column.Vector, bound *column.Type, edges []edge)
	}{
		{"intervalLengthSum", "The length of the union of the intervals.", "5", lengthType, pushCovered},
		{"maxIntersections", "The most intervals that overlap at one point.", "3", func(*column.Type) *column.Type { return column.TypeUInt64 },
			func(dst *column.Vector, _ *column.Type, edges []edge) { dst.PushInt(deepest(edges).change) }},
		{"maxIntersectionsPosition", "The first point at which the most intervals overlap.", "2", func(t *column.Type) *column.Type { return t },
			pushDeepestPoint},
	} {
		register(Function{
			Name: f.name, Signature: f.name + "(start, end)", Description: f.description, Example: f.name + "(x, x + 2)", Answer: f.answer,
			bind: func(r *request) (*binding, error) {
				t := boundType(r.args)
				if t == nil {
					return nil, nil
				}
				b := &binding{args: []*column.Type{t.WithNullable(r.args[0].Nullable), t.WithNullable(r.args[1].Nullable)}, result: f.result(t), anyOrder: true}
				b.finish = groupByGroup(func(dst *column.Vector, rows []*column.Vector) error {
					if rows[0].Len == 0 {
						dst.PushNull()
					} else {
						f.push(dst, t, edgesOf(rows))
					}
					return nil
				})
				return b, nil
			},
		})
	}
}

// boundType returns the type that holds both bounds, or nil.
func boundType(args []*column.Type) *column.Type {
	switch {
	case len(args) != 2:
		return nil
	case args[0].Same(args[1]) && (isCondition(args[0]) || isMoment(args[0]) || args[0].IsFloat()):
		return args[0].WithNullable(false)
	case isCondition(args[0]) && isCondition(args[1]):
		return column.TypeInt64
	case args[0].IsNumber() && args[1].IsNumber():
		return column.TypeFloat64
	}
	return nil
}

// lengthType counts the fractions of seconds, if the bounds have them.
func lengthType(bound *column.Type) *column.Type {
	if bound.IsFloat() || bound.Scale > 0 {
		return column.TypeFloat64
	}
	return column.TypeUInt64
}

// edge is the word at which an interval starts, with a change of 1, or ends, with -1.
type edge struct{ at, change int64 }

// edgesOf sorts ends before starts. An interval that is written backwards is turned round.
func edgesOf(rows []*column.Vector) []edge {
	starts, ends, flip := words(rows[0], new(column.Vector)), words(rows[1], new(column.Vector)), signFlip(rows[0].Type)
	edges := make([]edge, 0, 2*len(starts))
	for i, start := range starts {
		change := int64(cmp.Compare(ends[i]^flip, start^flip))
		edges = append(edges, edge{start, change}, edge{ends[i], -change})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at^flip, b.at^flip), cmp.Compare(a.change, b.change)) })
	return edges
}

// deepest returns the first point of the greatest depth, and that depth as its change.
func deepest(edges []edge) (best edge) {
	var depth int64
	for _, e := range edges {
		if depth += e.change; depth > best.change {
			best = edge{e.at, depth}
		}
	}
	return best
}

func pushDeepestPoint(dst *column.Vector, bound *column.Type, edges []edge) {
	if at := deepest(edges).at; bound.IsFloat() {
		dst.PushFloat(column.FloatOfKey(at))
	} else {
		dst.PushInt(at)
	}
}

func pushCovered(dst *column.Vector, bound *column.Type, edges []edge) {
	var depth, start, whole int64 // whole may reach the top bit, as a UInt64 does
	var float float64
	for _, e := range edges {
		if depth == 0 {
			start = e.at
		}
		if depth += e.change; depth == 0 && e.change != 0 {
			whole, float = whole+e.at-start, float+(column.FloatOfKey(e.at)-column.FloatOfKey(start))
		}
	}
	switch {
	case bound.IsFloat():
		dst.PushFloat(float)
	case bound.Scale > 0:
		dst.PushFloat(float64(uint64(whole)) / float64(column.Pow10[bound.Scale]))
	default:
		dst.PushInt(whole)
	}
}
