package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// feed is the way from a table's scan up to an aggregate, through steps that treat
// each row by itself. Rows that those steps cannot tell apart may therefore be
// grouped before them.
type feed struct {
	top    *aggregate
	source *scan
	// place is where the plan holds the scan.
	place *node
	// steps lie between, the lowest first.
	steps []node
	// thinned says that a step may drop rows, and padded that one may add rows of NULLs.
	thinned, padded bool

	own idSet
	// locals are the steps' definitions that read only the scan, stated over it.
	locals []definition
	// sites are the expressions of all other definitions, of conditions and of the
	// aggregate's keys, and calls are the aggregate's. Locals are inlined in both.
	sites []site
	calls []aggregateCall
}

// site is a value for a place in a plan.
type site struct {
	place *expr.Expr
	value expr.Expr
}

// tableOf returns the table that a scan reads plainly, or 0.
func tableOf(n *scan) uint64 {
	from, ok := n.from.(vexec.Stored)
	if !ok || from.Final || slices.ContainsFunc(n.positions, func(position int) bool { return position < 0 }) {
		return 0
	}
	return from.Table
}

// onTable returns e with the scan's columns numbered by their positions in the table.
func (n *scan) onTable(e expr.Expr) expr.Expr {
	return replaceColumns(e, func(c *expr.Column) expr.Expr {
		if i := slices.Index(n.columns, c.Index); i >= 0 {
			return &expr.Column{Index: n.positions[i], Of: c.Of}
		}
		return nil
	})
}

// feedsOf returns the feeds of an aggregate from the tables that are wanted, left-most first.
func feedsOf(top *aggregate, wanted func(table uint64) bool) (feeds []*feed) {
	var descend func(f feed, place *node)
	descend = func(f feed, place *node) {
		if n, ok := (*place).(*scan); ok {
			if f.source, f.place = n, place; tableOf(n) != 0 && wanted(tableOf(n)) && f.inlineLocals() {
				feeds = append(feeds, &f)
			}
			return
		}
		f.steps = append([]node{*place}, f.steps...)
		switch n := (*place).(type) {
		case *compute:
			descend(f, &n.input)
		case *filter, *expand:
			f.thinned = true
			descend(f, n.inputs()[0])
		case *join:
			if !n.pairsRowsAlone() {
				return
			}
			left, right := f, f
			left.thinned, left.padded = true, f.padded || n.kind.keepsRight()
			right.thinned, right.padded = true, f.padded || n.kind.keepsLeft()
			if descend(left, &n.left); n.kind <= fullJoin {
				descend(right, &n.right)
			}
		}
	}
	descend(feed{top: top}, &top.input)
	return feeds
}

// pairsRowsAlone reports whether what the join makes of a left row depends on no
// other left row, and only on the join's expressions.
func (j *join) pairsRowsAlone() bool { return j.guard == nil && j.nearest == nil && !j.gate }

// inlineLocals fills in the rest of f. It returns false if rows cannot be grouped after all.
func (f *feed) inlineLocals() (ok bool) {
	f.own.add(f.source.columns...)
	ok = !slices.ContainsFunc(f.source.filters, expr.IsVolatile)
	inlined := func(e expr.Expr) expr.Expr {
		if value := inline(e, f.locals); value != nil && !expr.IsVolatile(value) {
			return value
		}
		ok = false
		return e
	}
	for _, step := range f.steps {
		n, computes := step.(*compute)
		for i, place := range expressionsOf(step) {
			if value := inlined(*place); computes && readsColumns(value) && f.hoistable(value) {
				f.locals = append(f.locals, definition{n.definitions[i].id, value})
			} else {
				f.sites = append(f.sites, site{place, value})
			}
		}
	}
	for i, key := range f.top.keys {
		f.sites = append(f.sites, site{&f.top.keys[i].value, inlined(key.value)})
	}
	for _, call := range f.top.calls {
		call.args = mapExprs(call.args, inlined)
		f.calls = append(f.calls, call)
	}
	return ok
}

// early reports whether e can be computed for each row of the scan, ahead of the steps.
func (f *feed) early(e expr.Expr) bool {
	return f.own.covers(e) && isTimeless(e)
}

// hoistable is early, for a value that must also be right in a row of NULLs. One that
// a join may guard is left above it, since its columns serve as keys just as well.
func (f *feed) hoistable(e expr.Expr) bool {
	return f.early(e) && (!f.padded || nullIfNull(e, f.own)) && !(f.thinned && slices.ContainsFunc(callsIn(e), mayNeedGuard))
}

// isTimeless reports whether e depends on its row alone.
func isTimeless(e expr.Expr) bool {
	return !expr.Contains(e, func(e expr.Expr) bool {
		call, isCall := e.(*expr.Call)
		_, fails := e.(*expr.Fail)
		return fails || isCall && call.Func.Stability != fn.Immutable
	})
}

// mayNeedGuard reports whether a call can fail other than by overflow, so that a
// query may count on a join to keep some rows from it.
func mayNeedGuard(call *expr.Call) bool {
	_, hasGrain := grainOf(call)
	return !hasGrain && !neverFails(call) && !slices.Contains([]string{"+", "-", "*", "negate", canonicalName}, call.Func.Name)
}

// hoist replaces the largest parts of e that can be computed at the scan.
func (f *feed) hoist(e expr.Expr, replacement func(expr.Expr) expr.Expr) expr.Expr {
	return expr.Replace(e, func(e expr.Expr) expr.Expr {
		if readsColumns(e) && f.hoistable(e) {
			return replacement(e)
		}
		return nil
	})
}

// aggregatesEarly reports whether a call's pieces can be computed at the scan.
func (f *feed) aggregatesEarly(function *agg.Call, args []expr.Expr) bool {
	if slices.ContainsFunc(args, func(e expr.Expr) bool { return !f.early(e) }) {
		return false
	}
	skipsPadding := slices.ContainsFunc(args, func(e expr.Expr) bool { return nullIfNull(e, f.own) })
	return !f.padded || function.HasPlainPieces() && skipsPadding
}

// ignoresRepeats reports whether a call gives the same result if rows come more than once.
func ignoresRepeats(f *agg.Call) bool {
	return f.Distinct && !f.KeepsOrder || slices.Contains([]string{
		"min", "max", "any", "anyLast", "argMin", "argMax", "bool_and", "bool_or", "bit_and", "bit_or", "uniq", "uniqExact",
	}, f.Base)
}
