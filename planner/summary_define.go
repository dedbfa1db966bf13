package planner

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// errNotPrecomputed is as lazy as a subquery's failure, so that the rest of a query that has it is still bound.
var errNotPrecomputed = subqueryFailure{sqlerr.New(sqlerr.InvalidObjectDefinition, "a stored summary cannot depend on the time or the session")}

// bindForSummaries binds a query, with a Fail for each value that another statement
// may find different, and rewrites it to the point at which summaries are matched.
func bindForSummaries(ctx Context, q *sql.Query) (*binder, *tree, error) {
	ctx.Run, ctx.Disabled, ctx.timeless = nil, nil, true
	b := &binder{ctx: &ctx}
	r, err := b.outermost(q, nil)
	if err != nil {
		return nil, nil, err
	}
	t := b.treeOf(r)
	for _, t := range append(b.earlyPlans, t) {
		b.applyRewrites(t, rewrites[:placeOf(readSummariesName)])
		pruneColumns(b, t)
	}
	return b, t, nil
}

// Summarize calls found with a summary for each aggregate and each filter of a view's
// query that reads one table, unless ctx has one that serves. An aggregate over a
// join gets one on its largest table. served reports whether any needed none.
func Summarize(ctx *Context, q *sql.Query, found func(table uint64, s *Summary)) (served bool, err error) {
	b, t, err := bindForSummaries(*ctx, q)
	if err != nil {
		return false, err
	}
	for _, t := range append(b.earlyPlans, t) {
		served = b.summarize(t, found) || served
	}
	return served, nil
}

func (b *binder) summarize(t *tree, found func(table uint64, s *Summary)) (served bool) {
	grouped := map[*scan]bool{}
	transform(t.root, func(n node) node {
		if top, ok := n.(*aggregate); ok {
			if f, s := b.bestSummaryFor(top); f != nil {
				grouped[f.source] = true
				if slices.ContainsFunc(b.summariesOf(f.source), func(s *Summary) bool { return b.matchSummary(f, s) != nil }) {
					served = true
				} else {
					found(tableOf(f.source), s)
				}
			}
		}
		return n
	})
	transform(t.root, func(n node) node {
		if n, ok := n.(*scan); ok && tableOf(n) != 0 && !grouped[n] {
			if slices.ContainsFunc(b.summariesOf(n), func(s *Summary) bool { _, ok := b.projected(n, s); return ok }) {
				served = true
			} else if s := b.copyOfRows(n); len(s.filters) > 0 {
				found(tableOf(n), s)
			}
		}
		return n
	})
	return served
}

// bestSummaryFor picks the feed whose table is, or looks set to become, the largest. It may find none.
func (b *binder) bestSummaryFor(top *aggregate) (best *feed, summary *Summary) {
	const measuredBias = 10 // the table whose columns are aggregated is usually the one that grows
	var largest float64
	for _, f := range feedsOf(top, func(uint64) bool { return true }) {
		s, size := b.summaryFor(f), f.source.rows
		if s == nil {
			continue
		}
		if size == 0 {
			size = math.MaxInt64
		}
		if len(s.measures) > 1 {
			size *= measuredBias
		}
		if size > largest {
			best, summary, largest = f, s, size
		}
	}
	return best, summary
}

// summaryFor returns the smallest summary that covers a feed, or nil if none can.
func (b *binder) summaryFor(f *feed) *Summary {
	count, err := agg.Resolve(b.ctx.Env, "count", nil, nil, agg.Options{})
	if err != nil {
		return nil
	}
	s := &Summary{measures: b.piecesOf(count, nil)}
	addKeys := func(exprs ...expr.Expr) {
		for _, e := range exprs {
			f.hoist(e, func(e expr.Expr) expr.Expr { s.addKey(f.source.onTable(e)); return e })
		}
	}
	for _, at := range f.sites {
		addKeys(at.value)
	}
	for _, call := range f.calls {
		function, split := call.function, len(call.args)-call.function.Conditions
		args := call.args
		if !f.aggregatesEarly(function, args) {
			addKeys(args[split:]...)
			function, args = b.unconditional(function, split), args[:split]
		}
		switch {
		case function == nil:
			return nil
		case f.aggregatesEarly(function, args) && function.Pieces() != nil:
			for _, piece := range b.piecesOf(function, args) {
				if piece.Args = mapExprs(piece.Args, f.source.onTable); s.measure(piece) < 0 {
					s.measures = append(s.measures, piece)
				}
			}
		case ignoresRepeats(function) || isWeighable(function, args):
			addKeys(args...)
		default:
			return nil
		}
	}
	for _, condition := range f.source.filters {
		if isTimeless(condition) {
			s.filters = append(s.filters, f.source.onTable(condition))
		} else if time := boundedTime(condition); time != nil {
			b.addGrain(s, f.source.onTable(time).(*expr.Column))
		} else {
			addKeys(condition)
		}
	}
	s.sortBy = firstPositions(len(s.keys))
	return s
}

// boundedTime returns the column of a condition such as t > now() - interval '1 day', or nil.
func boundedTime(condition expr.Expr) expr.Expr {
	value, _, relation := comparedWithConstant(condition)
	c, ok := value.(*expr.Column)
	if ok && (c.Of.Kind == column.Instant || c.Of.Kind == column.Timestamp) && relation&fn.Less != 0 != (relation&fn.Greater != 0) {
		return c
	}
	return nil
}

// addGrain makes sure that a summary can answer for a range of a time column.
func (b *binder) addGrain(s *Summary, time *expr.Column) {
	if indexOfExpr(s.keys, time) < 0 && len(s.startsOf(time)) == 0 {
		hour := b.builtIn("date_trunc", textConst("hour"), time)
		s.keys = slices.Insert(s.keys, 0, hour)
	}
}

// copyOfRows returns a summary of the columns that a scan reads, in the rows that may pass it.
func (b *binder) copyOfRows(n *scan) *Summary {
	s := new(Summary)
	for i, id := range n.columns {
		s.keys = append(s.keys, &expr.Column{Index: n.positions[i], Of: b.columns[id].Type})
	}
	for _, condition := range n.filters {
		if isTimeless(condition) {
			s.filters = append(s.filters, n.onTable(condition))
		}
	}
	return s
}

// Projection binds the query of a projection, which has no FROM, over a table.
func Projection(env *fn.Env, table *Relation, q *sql.Query) (*Summary, error) {
	invalid := func(what string) error {
		return errorAt(q, sqlerr.InvalidObjectDefinition, "a projection %s", what).
			WithHint("Write SELECT columns [WHERE ...] ORDER BY keys, or SELECT keys, aggregates [WHERE ...] [GROUP BY keys].")
	}
	body, ok := q.Body.(*sql.Select)
	if !ok || body.From != nil || body.Distinct || body.Having != nil || q.Limit != nil || q.Offset != nil || len(q.Settings) > 0 {
		return nil, invalid("cannot have FROM, DISTINCT, HAVING, LIMIT, SETTINGS or a set operation")
	}
	whole, selection := *q, *body
	whole.Body, selection.From, whole.OrderBy = &selection, &sql.TableRef{TableName: sql.TableName{Name: table.Name}}, nil
	for _, item := range q.OrderBy {
		keys := []sql.Expr{item.Expr}
		if call, ok := item.Expr.(*sql.Call); ok && call.Name == "tuple" {
			keys = call.Args
		}
		for _, item.Expr = range withoutRows(keys) {
			whole.OrderBy = append(whole.OrderBy, item)
		}
	}
	b, t, err := bindForSummaries(Context{Catalog: soleRelation{table}, Env: env}, &whole)
	if err != nil {
		return nil, err
	}
	if len(b.scans) != 1 || anyExpression(t.root, func(e expr.Expr) bool { return !isTimeless(e) }) {
		return nil, invalid("must depend on its table's rows alone")
	}
	switch top := belowComputes(t.root).(type) {
	case *aggregate:
		if _, s := b.bestSummaryFor(top); s != nil {
			return s, nil
		}
		return nil, invalid("cannot have an aggregate that depends on the order of rows")
	case *sort:
		if n, ok := belowComputes(top.input).(*scan); ok && tableOf(n) != 0 {
			return b.sortedCopy(n, top), nil
		}
	}
	return nil, invalid("must either sort or aggregate the rows of its table")
}

// sortedCopy returns a summary of a scan's rows in the order of the sort above it.
func (b *binder) sortedCopy(n *scan, order *sort) *Summary {
	s := b.copyOfRows(n)
	for _, key := range order.keys {
		var value expr.Expr = b.columnOf(key.Column)
		for step, ok := order.input.(*compute); ok && value != nil; step, ok = step.input.(*compute) {
			value = inline(value, step.definitions)
		}
		if value != nil {
			s.sortBy = append(s.sortBy, s.addKey(n.onTable(value)))
		}
	}
	return s
}

// soleRelation is a catalog of one table.
type soleRelation struct{ table *Relation }

func (c soleRelation) Relation(schema, name string) (*Relation, error) {
	if schema != "" || name != c.table.Name {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "a projection must depend on its table's rows alone")
	}
	return c.table, nil
}
