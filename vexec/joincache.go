package vexec

import (
	"slices"

	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// JoinCache passes the hash tables of Lasting joins from one Program to the next,
// for a query that is planned again and again. It serves one run at a time, and
// its owner discards it once the stored tables change. The zero value is empty.
type JoinCache struct {
	// earlier are those of the last Program that used any, and latest those of this one.
	earlier, latest []cachedJoin
}

type cachedJoin struct {
	*Join
	table *joinTable
}

// Replanned comes before the first run of a new Program. Tables that the last one did not use are dropped.
func (c *JoinCache) Replanned() {
	if len(c.latest) > 0 {
		c.earlier, c.latest = c.latest, nil
	}
}

// Bytes estimates the memory of the tables that the cache keeps, leaving out those of a few rows.
func (c *JoinCache) Bytes() (bytes int) {
	for _, joins := range [][]cachedJoin{c.earlier, c.latest} {
		for _, j := range joins {
			if rows := j.table.rows; rows != nil && rows.Len >= minMeasuredRows {
				bytes += order.Size(rows) + rows.Len*j.table.rowBytes()
			}
		}
	}
	return bytes
}

// share returns an earlier table with the same contents as a join's own, or else keeps that.
func (c *JoinCache) share(n *Join, own *joinTable) *joinTable {
	if c == nil || !n.Lasting || slices.ContainsFunc(c.latest, func(j cachedJoin) bool { return j.Join == n }) {
		return own
	}
	if i := slices.IndexFunc(c.earlier, func(old cachedJoin) bool { return old.table.built && old.buildsAs(n) }); i >= 0 {
		own = c.earlier[i].table
		c.earlier = slices.Delete(c.earlier, i, i+1)
	}
	c.latest = append(c.latest, cachedJoin{n, own})
	return own
}

// buildsAs reports whether two joins would make the same table.
func (n *Join) buildsAs(other *Join) bool {
	return n.Kind == other.Kind && (n.Residual == nil) == (other.Residual == nil) && slices.Equal(n.NullsMatch, other.NullsMatch) &&
		(n.Nearest == other.Nearest || n.Nearest != nil && other.Nearest != nil && *n.Nearest == *other.Nearest) &&
		slices.EqualFunc(n.bands(), other.bands(), band.buildsAs) &&
		alwaysEqual(n.buildColumns(), other.buildColumns()) && sameRows(n.Build, other.Build)
}

// sameRows reports whether two plans give the same rows of the same stored tables. It knows only the common operators.
func sameRows(a, b Node) bool {
	switch a := a.(type) {
	case *Scan:
		b, ok := b.(*Scan)
		_, stored := a.From.(Stored)
		return ok && stored && a.From == b.From && slices.Equal(a.Columns, b.Columns) && a.Outputs == b.Outputs && alwaysEqual(a.Filters, b.Filters)
	case *Filter:
		b, ok := b.(*Filter)
		return ok && alwaysEqual(a.Conditions, b.Conditions) && sameRows(a.Input, b.Input)
	case *Project:
		b, ok := b.(*Project)
		return ok && alwaysEqual(a.Exprs, b.Exprs) && sameRows(a.Input, b.Input)
	case *Aggregate:
		b, ok := b.(*Aggregate)
		return ok && a.SkipEmpty == b.SkipEmpty && alwaysEqual(a.Keys, b.Keys) && slices.EqualFunc(a.Calls, b.Calls, sameCall) && sameRows(a.Input, b.Input)
	}
	return false
}

func sameCall(a, b AggregateCall) bool {
	f, g := a.Func, b.Func
	return f.Name == g.Name && f.Distinct == g.Distinct && f.Conditions == g.Conditions && f.Result.Same(g.Result) &&
		slices.Equal(f.Params, g.Params) && slices.Equal(f.OrderBy, g.OrderBy) && alwaysEqual(a.Args, b.Args)
}

// alwaysEqual reports whether expressions are written alike, and give the same values in every statement.
func alwaysEqual(a, b []expr.Expr) bool {
	equal := slices.EqualFunc(a, b, expr.Equal)
	for _, e := range a {
		expr.Walk(e, func(e expr.Expr) bool {
			if call, ok := e.(*expr.Call); ok && call.Func.Stability != fn.Immutable {
				equal = false
			}
			return equal
		})
	}
	return equal
}
