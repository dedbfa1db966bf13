package vexec

import (
	"slices"

	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// JoinCache passes the hash tables of Lasting joins from one Program to the next,
// for a query that is planned again and again. It serves one run at a time, and
// its owner discards it once the stored tables change. The zero value is empty.
type JoinCache struct{ joins []cachedJoin }

type cachedJoin struct {
	*Join
	scan  *Scan
	table *joinTable
}

// share returns an earlier table with the same contents as a join's own, or else
// keeps that. It knows only the common build side, a scan of a stored table.
func (c *JoinCache) share(n *Join, own *joinTable) *joinTable {
	scan, ok := n.Build.(*Scan)
	if c == nil || !n.Lasting || !ok || own.built {
		return own
	}
	if _, stored := scan.From.(Stored); !stored || !immutable(scan.Filters) || !immutable(n.BuildKeys) {
		return own
	}
	// One that differs only by its filters, as it may by now(), is of no more use.
	i := slices.IndexFunc(c.joins, func(old cachedJoin) bool {
		return old.scan.From == scan.From && slices.Equal(old.scan.Columns, scan.Columns) && old.scan.Outputs == scan.Outputs && old.buildsAs(n)
	})
	switch {
	case i < 0:
		c.joins = append(c.joins, cachedJoin{n, scan, own})
	case c.joins[i].table.built && slices.EqualFunc(c.joins[i].scan.Filters, scan.Filters, expr.Equal):
		return c.joins[i].table
	default:
		c.joins[i] = cachedJoin{n, scan, own}
	}
	return own
}

// buildsAs reports whether two joins would make the same table of the same rows.
func (n *Join) buildsAs(other *Join) bool {
	return n.Kind == other.Kind && (n.Residual == nil) == (other.Residual == nil) && slices.Equal(n.NullsMatch, other.NullsMatch) &&
		(n.Nearest == other.Nearest || n.Nearest != nil && other.Nearest != nil && *n.Nearest == *other.Nearest) &&
		slices.EqualFunc(n.buildColumns(), other.buildColumns(), expr.Equal)
}

// immutable reports whether expressions that are written alike also give the same values in every statement.
func immutable(exprs []expr.Expr) bool {
	all := true
	for _, e := range exprs {
		expr.Walk(e, func(e expr.Expr) bool {
			if call, ok := e.(*expr.Call); ok && call.Func.Stability != fn.Immutable {
				all = false
			}
			return all
		})
	}
	return all
}
