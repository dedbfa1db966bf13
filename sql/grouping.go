package sql

import (
	"slices"

	"github.com/pgch/pgch/sqlerr"
)

// maxGroupingSets is PostgreSQL's limit.
const maxGroupingSets = 4096

// GroupingSets multiplies out GroupBy, and returns nil if it holds no
// *GroupingSet. Keys and sets may repeat, even under GroupDistinct: only a
// binder can tell which are equal.
func (s *Select) GroupingSets() ([][]Expr, error) {
	if !s.hasGroupingSet() {
		return nil, nil
	}
	count := 1
	for _, item := range s.GroupBy {
		if count *= countSets(item); count > maxGroupingSets {
			return nil, sqlerr.New(sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets).At(item.Position())
		}
	}
	product := [][]Expr{nil}
	for _, item := range s.GroupBy {
		sets := appendSets(nil, item)
		next := make([][]Expr, 0, len(product)*len(sets))
		for _, left := range product {
			for _, right := range sets {
				next = append(next, slices.Concat(left, right))
			}
		}
		product = next
	}
	return product, nil
}

func (s *Select) hasGroupingSet() bool {
	return slices.ContainsFunc(s.GroupBy, func(e Expr) bool { _, ok := e.(*GroupingSet); return ok })
}

// countSets is exact up to maxGroupingSets, and cannot overflow.
func countSets(item Expr) int {
	g, ok := item.(*GroupingSet)
	switch {
	case !ok:
		return 1
	case g.Kind == Rollup:
		return len(g.Items) + 1
	case g.Kind == Cube:
		return 1 << min(len(g.Items), 16)
	}
	count := 0
	for _, inner := range g.Items {
		count += countSets(inner)
	}
	return count
}

func appendSets(sets [][]Expr, item Expr) [][]Expr {
	g, ok := item.(*GroupingSet)
	switch {
	case !ok:
		return append(sets, appendKeys(nil, item))
	case g.Kind == Rollup:
		for n := len(g.Items); n >= 0; n-- {
			sets = append(sets, appendKeys(nil, g.Items[:n]...))
		}
	case g.Kind == Cube:
		for chosen := 1<<len(g.Items) - 1; chosen >= 0; chosen-- {
			var keys []Expr
			for i, inner := range g.Items {
				if chosen>>(len(g.Items)-1-i)&1 == 1 {
					keys = appendKeys(keys, inner)
				}
			}
			sets = append(sets, keys)
		}
	default:
		for _, inner := range g.Items {
			sets = appendSets(sets, inner)
		}
	}
	return sets
}

func appendKeys(keys []Expr, items ...Expr) []Expr {
	for _, item := range items {
		if row, ok := item.(*Row); ok {
			keys = appendKeys(keys, row.Items...)
		} else {
			keys = append(keys, item)
		}
	}
	return keys
}
