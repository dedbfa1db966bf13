package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

var aggregateArguments = clauseRules{name: "the arguments of an aggregate function"}

// aggregateCall sets a call aside, unless an equal one is there, and returns its column.
func (k *block) aggregateCall(e *sql.Call) (expr.Expr, error) {
	if owner := k.aggregateOwner(e); owner != nil {
		return owner.aggregateIn(e)
	}
	if err := k.noteAggregate(e); err != nil {
		return nil, err
	}
	function, args, err := k.resolveAggregate(e, aggregateArguments, k.grouped)
	if err != nil {
		return nil, err
	}
	for _, call := range k.aggregates {
		if call.function.Same(function) && slices.EqualFunc(call.args, args, expr.Equal) {
			return &expr.Column{Index: call.id, Of: function.Result}, nil
		}
	}
	if len(k.aggregates) == maxColumns {
		return nil, tooMany(e, "aggregates")
	}
	c := k.newColumn("", function.Result)
	k.aggregates = append(k.aggregates, aggregateCall{id: c.Index, function: function, args: args})
	return c, nil
}

// resolveAggregate binds a call's arguments under rules. neverEmpty promises that
// each result is over at least one row.
func (k *block) resolveAggregate(e *sql.Call, rules clauseRules, neverEmpty bool) (*agg.Call, []expr.Expr, error) {
	defer func(before clauseRules) { k.clause = before }(k.clause)
	k.clause = rules

	if e.Nulls == sql.RespectNulls {
		return nil, nil, sqlerr.Unsupported("RESPECT NULLS in %s", e.Name)
	}
	params := make([]column.Param, len(e.Params))
	for i, param := range e.Params {
		var err error
		if params[i], err = k.aggregateParam(param); err != nil {
			return nil, nil, err
		}
	}
	options := agg.Options{Star: e.Star, Distinct: e.Distinct, Filter: e.Filter != nil, Grouped: neverEmpty, WithinGroup: e.WithinGroup}
	args, err := k.exprs(e.Args)
	if err == nil && e.WithinGroup {
		options.Direct, err = k.directArguments(e, args)
		args = nil
	}
	if err != nil {
		return nil, nil, err
	}
	for i, item := range e.OrderBy {
		key, err := k.assigned(item.Expr, nil)
		if err != nil {
			return nil, nil, err
		}
		if e.Distinct && !slices.ContainsFunc(args[:len(args)-i], func(arg expr.Expr) bool { return expr.Equal(arg, key) }) {
			return nil, nil, errorAt(item.Expr, sqlerr.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		o := k.ordering(item, key)
		args, options.OrderBy = append(args, key), append(options.OrderBy, agg.SortKey{Descending: o.descending, NullsFirst: o.nullsFirst})
	}
	keys := args[len(args)-len(e.OrderBy):]
	if e.Distinct {
		keys = args
	}
	if err := checkKeys(keys...); err != nil {
		return nil, nil, err
	}
	if e.Filter != nil {
		filter, err := k.condition(e.Filter, "FILTER")
		if err != nil {
			return nil, nil, err
		}
		args = append(args, filter)
	}
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		types[i] = k.refreshed(arg).Type()
	}
	function, err := agg.Resolve(k.ctx.Env, e.Name, params, types, options)
	if err != nil {
		return nil, nil, err
	}
	if args, err = k.castAll(args, function.Args); err == nil && e.Filter != nil {
		err = k.guardByLast(args)
	}
	return function, args, err
}

func (k *block) aggregateParam(e sql.Expr) (column.Param, error) {
	const what = "a parameter of an aggregate function"
	if literal, ok := e.(*sql.Literal); ok && literal.Kind == sql.String {
		return literal.Text, nil
	}
	bound, err := k.expr(e)
	if err != nil {
		return nil, err
	}
	t := k.refreshed(bound).Type()
	isNumber := t.IsNumber() || t.Kind == column.Unknown
	if isNumber {
		if bound, err = k.cast(bound, column.TypeFloat64, fn.Explicit); err != nil {
			return nil, at(e, err)
		}
	}
	value, err := k.constant(e, bound, what)
	switch {
	case err != nil:
		return nil, err
	case value.IsNull(0) && k.ctx.Describe:
		return 1.0, nil // which is both a level and a count
	case value.IsNull(0):
		return nil, errorAt(e, sqlerr.NullValueNotAllowed, "%s must not be null", what)
	case isNumber:
		return value.Float(0), nil
	}
	return string(column.TextEncoder(t, column.TextOptions{})(nil, value, 0)), nil
}

// directArguments computes those that stand before WITHIN GROUP.
func (k *block) directArguments(e *sql.Call, args []expr.Expr) (values []*column.Vector, err error) {
	values = make([]*column.Vector, len(args))
	for i, arg := range args {
		if readsColumns(arg) {
			return nil, sqlerr.Unsupported("a direct argument of %s that is not constant", e.Name).At(e.Args[i].Position())
		}
		if values[i], err = k.constant(e.Args[i], k.infer(arg, column.TypeFloat64), "a direct argument"); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// guardByLast keeps the arguments of an aggregate from failing on the rows that
// its last argument, the FILTER, leaves out.
func (k *block) guardByLast(args []expr.Expr) (err error) {
	last := len(args) - 1
	for i, arg := range args[:last] {
		if !canFail(arg) && !k.readsSubquery(arg) {
			continue
		}
		if args[last], err = k.reusable(args[last], 1); err != nil {
			return err
		}
		args[i] = guarded(arg, args[last])
	}
	return nil
}

// withoutRows replaces each row value among keys with its items, as in GROUP BY (a, b).
func withoutRows(keys []sql.Expr) []sql.Expr {
	flat := make([]sql.Expr, 0, len(keys))
	for _, key := range keys {
		if row, ok := key.(*sql.Row); ok && len(row.Items) > 0 {
			flat = append(flat, row.Items...)
		} else {
			flat = append(flat, key)
		}
	}
	return flat
}

func (k *block) groupKey(e sql.Expr) (key expr.Expr, err error) {
	// In PostgreSQL's dialect a name is a column of FROM before it is one of the result.
	isInput := false
	if ref, ok := e.(*sql.ColumnRef); ok && !k.clickHouse() {
		_, count := findBest(k.from.columns, columnName, ref.Name)
		isInput = count > 0
	}
	if !isInput {
		it, err := k.outputItem(e)
		if err != nil {
			return nil, err
		}
		if it != nil {
			if it.value, err = k.settled(it.value); err != nil {
				return nil, err
			}
			if it.hasAggregate || it.hasWindow {
				return k.useItem(e, it)
			}
			return it.value, nil
		}
	}
	if key, err = k.expr(e); err != nil {
		return nil, err
	}
	return k.settled(key)
}

// groupBy returns an aggregate with no calls of the query's own, and the columns
// that show the keys above it.
func (b *binder) groupBy(input node, keys []expr.Expr) (*aggregate, []expr.Expr, error) {
	if err := checkKeys(keys...); err != nil {
		return nil, nil, err
	}
	n := new(aggregate)
	var written []definition
	shown := make([]expr.Expr, len(keys))
	for i, key := range keys {
		c := b.newColumn(b.nameOf(key), key.Type())
		shown[i] = c
		if canonical(key) == key {
			n.keys = append(n.keys, definition{c.Index, key})
			continue
		}
		// 1.0 and 1.00 are one group, which is shown as one of its rows wrote it.
		some, err := agg.Resolve(b.ctx.Env, "any", nil, []*column.Type{key.Type()}, agg.Options{Grouped: true})
		if err != nil {
			return nil, nil, err
		}
		key = b.store(&written, "", key)
		n.keys = append(n.keys, definition{b.newColumn("", key.Type()).Index, canonical(key)})
		n.calls = append(n.calls, aggregateCall{id: c.Index, function: some, args: []expr.Expr{key}, showsKey: true})
	}
	n.input = computed(input, written)
	return n, shown, nil
}

// aggregate adds the block's aggregation to input, and restates over its output
// the expressions that are computed afterwards.
func (k *block) aggregate(input node, sets groupingSets, after []*expr.Expr) (node, error) {
	input, err := k.expandSets(input, k.setsUnder(sets.keys...))
	if err != nil {
		return nil, err
	}
	if input, err = k.supply(input, sets.keys...); err != nil {
		return nil, err
	}
	g := grouping{block: k}
	for _, call := range k.groupings {
		g.available.add(call.id)
	}
	for _, set := range k.sets {
		if !set.expanded {
			g.available.add(set.columns...)
			for i := range set.args {
				after = append(after, &set.args[i])
			}
		}
	}
	for _, call := range k.aggregates {
		g.available.add(call.id)
		if input, err = k.supply(input, call.args...); err != nil {
			return nil, err
		}
	}
	for _, w := range k.windows {
		for _, call := range w.calls {
			g.available.add(call.id)
		}
	}
	sets = k.withDependents(sets, after)
	g.keys = sets.keys
	var n node
	if n, g.shown, err = k.groupBySets(input, sets); err != nil {
		return nil, err
	}
	for _, e := range after {
		if i := indexOfExpr(g.keys, *e); i >= 0 {
			*e = g.shown[i]
		} else {
			*e = g.restate(*e)
		}
	}
	return n, g.err
}

// grouping restates expressions over the output of an aggregate.
type grouping struct {
	block       *block
	keys, shown []expr.Expr
	// available are the columns of calls that are computed by the aggregate or after it.
	available idSet
	// restated maps a deferred column to the one computed after grouping.
	restated map[int]expr.Expr
	err      error
}

func (g *grouping) restate(e expr.Expr) expr.Expr {
	return expr.Replace(e, func(e expr.Expr) expr.Expr {
		if expr.IsConst(e) || g.err != nil {
			return e
		}
		if i := indexOfExpr(g.keys, e); i >= 0 {
			return g.shown[i]
		}
		if c, ok := e.(*expr.Column); ok {
			return g.restateColumn(c)
		}
		return nil
	})
}

func (g *grouping) restateColumn(c *expr.Column) expr.Expr {
	if isPlaceholder(c) || g.available.has(c.Index) {
		return c
	}
	if d := g.block.deferred[c.Index]; d != nil {
		if g.restated == nil {
			g.restated = map[int]expr.Expr{}
		}
		if g.restated[c.Index] == nil {
			g.restated[c.Index] = g.block.deferColumn(g.block.nameOf(c), c.Of, &deferred{values: mapExprs(d.values, g.restate), subplan: d.subplan, joinsArray: d.joinsArray})
		}
		return g.restated[c.Index]
	}
	name, pos := g.block.nameOf(c), sql.Pos(0)
	if i := slices.IndexFunc(g.block.mentions, func(m *mention) bool { return &m.Column == c }); i >= 0 {
		name, pos = g.block.mentions[i].name, g.block.mentions[i].pos
	}
	g.err = errorAt(pos, sqlerr.GroupingError, "column %q must appear in the GROUP BY clause or be used in an aggregate function", name).
		WithHint("If any of a group's values will do, write any(%s).", sql.QuoteName(name))
	return c
}
