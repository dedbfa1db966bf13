package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// subplan is a subquery of an expression, as a join that still lacks its left side.
// Outer values stand for that side's in its keys, conditions and value.
type subplan struct {
	join
	// value, for a single join, is the result, over the right side's columns.
	value      expr.Expr
	parameters []*outerValue
	// bound holds the parameters that the right side reads.
	bound map[*outerValue]bool
	// fallible says that some left row may make it raise an error.
	fallible, attached bool
}

// subqueryFailure is an error that counts only if a row needs the subquery's value.
type subqueryFailure struct{ error }

func (f subqueryFailure) Unwrap() error { return f.error }

func (b *binder) runsSubqueries() bool { return !b.ctx.Describe && !b.checking && b.ctx.Run != nil }

// valueOf returns the result, of type t, of a subplan whose query saw the block as o.
func (k *block) valueOf(n sql.Node, o *enclosing, s *subplan, t *column.Type) (expr.Expr, error) {
	s.bound = needsOf(s.right).values
	own := slices.Concat(s.leftKeys, s.rightKeys, s.conditions)
	if s.value != nil {
		own = append(own, s.value)
	}
	needed := needsOf(s.right)
	needed.addValues(own...)
	d := &deferred{subplan: s}
	for _, v := range o.values {
		if needed.values[v] {
			s.parameters, d.values = append(s.parameters, v), append(d.values, v.value)
		}
	}
	s.fallible = slices.ContainsFunc(own, canFail) || mayFail(s.right) || s.kind == singleJoin && !hasOneRowAtMost(s.right)

	switch {
	case needed.none() && (k.selfContained || len(s.leftKeys) == 0):
		return k.runNow(n, d, t)
	case k.selfContained:
		return nil, sqlerr.Unsupported("a subquery that depends on the query around it in %s", k.clause.name).At(n.Position())
	}
	return k.deferColumn("", t, d), k.spend(joinCost)
}

// readsSubquery reports whether e reads the result of a subquery.
func (k *block) readsSubquery(e expr.Expr) bool {
	return slices.ContainsFunc(expr.Columns(e), func(id int) bool { return k.deferred[id] != nil && k.deferred[id].subplan != nil })
}

func mayFail(root node) bool {
	return anyExpression(root, canFail) || anyNode(root, func(n node) bool {
		switch n := n.(type) {
		case *join:
			return n.kind == singleJoin
		case *expand, *recursion:
			return true
		}
		return false
	})
}

func hasOneRowAtMost(n node) bool {
	switch n := n.(type) {
	case *aggregate:
		return len(n.keys) == 0
	case *values:
		return n.rows.Len <= 1
	case *limit:
		return n.count == 0 || n.count == 1
	case *compute, *filter, *sort:
		return hasOneRowAtMost(*n.inputs()[0])
	}
	return false
}

// runNow makes a constant of a subquery that is the same for every row. A filter
// on it can then skip blocks.
func (b *binder) runNow(n sql.Node, d *deferred, t *column.Type) (expr.Expr, error) {
	b.singleUse, b.earlyInputs = true, append(b.earlyInputs, b.readInserted(d.subplan.right)...)
	notRun := sqlerr.New(sqlerr.InternalError, "the subquery was not run")
	var err error = notRun
	value := new(column.Vector)
	if b.runsSubqueries() || b.ctx.timeless && !b.checking {
		d.values = []expr.Expr{boolConst(true)}
		id := b.newColumn("", t).Index
		plan := &tree{outputs: []int{id}}
		if plan.root, err = b.attach(oneRow(), id, d); err != nil {
			return nil, err
		}
		if b.ctx.timeless {
			b.earlyPlans = append(b.earlyPlans, plan)
			return &expr.Fail{Err: errNotPrecomputed, Of: t}, nil
		}
		b.rewrite(plan)
		err = b.ctx.Run(lower(plan, b.columns), func(batch *column.Batch) error {
			value.MakeConst(batch.Cols[0], 0, 1)
			value.Type = t
			return nil
		})
	}
	switch {
	case err == nil:
		return &expr.Const{Value: value}, nil
	case sqlerr.From(err).Code == sqlerr.QueryCanceled:
		return nil, err
	}
	fail := &expr.Fail{Err: subqueryFailure{at(n, err)}, Of: t}
	if err == error(notRun) {
		fail.Label = "(subquery)"
	}
	return fail, nil
}

// attach joins a sealed subplan to input, and gives its result the column id.
func (b *binder) attach(input node, id int, d *deferred) (node, error) {
	s := d.subplan
	if s.attached {
		return nil, sqlerr.Unsupported("using the alias of a subquery both before and after grouping")
	}
	s.attached = true
	j := &s.join
	j.mark = id

	protected := func(e expr.Expr) expr.Expr { return e }
	if condition := expr.Fold(d.values[len(s.parameters)]); !isTrue(condition) {
		var definitions []definition
		guard := b.store(&definitions, "", condition)
		input = computed(input, definitions)
		protected = func(e expr.Expr) expr.Expr {
			if !canFail(e) {
				return e
			}
			return guarded(e, guard)
		}
		if s.fallible {
			if j.guard = guard; j.kind != markJoin {
				j.conditions = slices.Concat([]expr.Expr{guard}, j.conditions)
			}
		}
	}
	var definitions []definition
	columns := make([]*expr.Column, len(s.parameters))
	for i, v := range s.parameters {
		if columns[i] = b.store(&definitions, "", protected(d.values[i])); s.bound[v] {
			j.bindings, b.correlates = append(j.bindings, binding{v, columns[i]}), true
		}
	}
	j.left = computed(input, definitions)
	overLeft := func(e expr.Expr) expr.Expr {
		return substitute(e, func(v *outerValue) expr.Expr {
			if i := slices.Index(s.parameters, v); i >= 0 {
				return columns[i]
			}
			return nil
		})
	}
	for _, place := range expressionsOf(j) {
		*place = overLeft(*place)
	}

	if !j.dependent() && len(j.leftKeys) == 0 && (len(j.conditions) == 0 || j.guard != nil && len(j.conditions) == 1) {
		// One row shows that there is any, and two that there are too many.
		j.right = &limit{input: j.right, span: span{count: 1 + bit(j.kind == singleJoin)}}
	}
	if j.guard != nil && mayFail(j.right) {
		j.lazy, b.correlates = true, true
	}
	if j.kind == singleJoin {
		return computed(j, []definition{{id, protected(overLeft(s.value))}}), nil
	}
	return j, nil
}
