package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// block binds the expressions of one SELECT, or of a clause that stands alone.
//
// Expressions are bound in one pass over the columns of FROM. An aggregate or
// window call is set aside and leaves a column in its place.
type block struct {
	*binder
	env   environment
	from  scope
	items []*item
	// hidden are the aliases that no select item has: those inside expressions.
	hidden []*item
	// adopted holds the expressions of WITH clauses, as this block has bound them.
	adopted map[*sql.Aliased]*item
	// locals are the parameters of the lambdas around the expression being bound, innermost last.
	locals []local
	clause clauseRules

	// grouped says that every group has a row, and rollsUp that there are several grouping sets.
	grouped, rollsUp bool
	// keyColumns are those that GROUP BY reads. It is nil until that is bound.
	keyColumns   *idSet
	aggregates   []aggregateCall
	groupings    []groupingCall
	sets         []*pendingSet
	distinctOn   []ordering
	limitBy      []ordering
	limitBySpan  span
	arrayJoins   []*expr.Column
	windows      []*pendingWindow
	namedWindows []sql.NamedWindow
	usedWindows  []string
	// These count the calls met so far, through aliases too.
	aggregateUses, windowUses, setUses int

	deferred map[int]*deferred
	mentions []*mention
	// selfContained says that there is no plan to attach deferred columns to.
	selfContained     bool
	refusesSubqueries bool
	// selects marks the block of a SELECT.
	selects bool
}

// clauseRules says which calls the clause being bound may hold.
type clauseRules struct {
	name                string
	aggregates, windows bool
}

var selectList = clauseRules{"the select list", true, true}

// item is a column of a select list.
type item struct {
	name    string
	aliased bool
	pos     sql.Pos
	syntax  sql.Expr
	value   expr.Expr // nil until bound
	written *sql.Call // see output
	// binding hides an alias from its own expression, as in sum(n) AS n.
	binding                         bool
	hasAggregate, hasWindow, hasSet bool
}

// isName reports whether the item is a bare name, or comes from a star.
func (it *item) isName() bool {
	_, isRef := it.syntax.(*sql.ColumnRef)
	return isRef || it.syntax == nil
}

// renames reports whether the item is a bare name with an alias.
func (it *item) renames() bool { return it.aliased && it.syntax != nil && it.isName() }

// maxCopiedAlias is the size above which an alias is computed once, as a column,
// and not copied into each use. A chain of aliases then grows the plan linearly.
const maxCopiedAlias = 64

func (b *binder) standalone(env environment, clause string) *block {
	return &block{binder: b, env: env, clause: clauseRules{name: clause}, selfContained: true}
}

// within binds e under other rules.
func (k *block) within(rules clauseRules, e sql.Expr) (expr.Expr, error) {
	before := k.clause
	k.clause = rules
	bound, err := k.expr(e)
	k.clause = before
	return bound, err
}

// assigned binds e, as a value for target if that is not nil.
func (k *block) assigned(e sql.Expr, target *column.Field) (expr.Expr, error) {
	bound, err := k.expr(e)
	switch {
	case err != nil:
		return nil, err
	case target == nil:
		return k.settled(bound)
	}
	return k.assign(e, bound, *target)
}

func (k *block) bindItem(it *item) (err error) {
	if it.value != nil {
		return nil
	}
	aggregates, windows, sets := k.aggregateUses, k.windowUses, k.setUses
	locals := k.locals
	it.binding, k.locals = true, nil
	it.value, err = k.within(selectList, it.syntax)
	if it.binding, k.locals = false, locals; err == nil {
		k.seal(it.value)
	}
	it.hasAggregate, it.hasWindow, it.hasSet = k.aggregateUses > aggregates, k.windowUses > windows, k.setUses > sets
	return err
}

// alias resolves a name among the aliases of the block and of its own WITH clause. It returns nil if there is none.
func (k *block) alias(ref *sql.ColumnRef, match matcher) (expr.Expr, error) {
	var found *item
	for _, items := range [...][]*item{k.items, k.hidden} {
		for _, it := range items {
			if !it.aliased || it.binding || !match(it.name, ref.Name) {
				continue
			}
			if it.renames() && slices.ContainsFunc(k.items, func(other *item) bool { return other.binding && other.renames() }) {
				// In "a AS b, b AS a", what a name means depends on which alias is being bound.
				defer func(own expr.Expr) { it.value = own }(it.value)
				it.value = nil
			}
			if err := k.bindItem(it); err != nil {
				return nil, err
			}
			if found != nil && !expr.Equal(found.value, it.value) {
				return nil, ambiguous(ref)
			}
			found = it
		}
	}
	if found == nil {
		return k.withAlias(ref, match, k.depth)
	}
	return k.useItem(ref, found)
}

// useItem returns the value of a bound item for use in the current clause.
func (k *block) useItem(n sql.Node, it *item) (e expr.Expr, err error) {
	if it.hasAggregate {
		if err := k.noteAggregate(n); err != nil {
			return nil, err
		}
	}
	if it.hasWindow {
		if err := k.noteWindow(n); err != nil {
			return nil, err
		}
	}
	if it.hasSet {
		if err := k.noteSet(n); err != nil {
			return nil, err
		}
	}
	if !k.selfContained && sizeOf(it.value) > maxCopiedAlias {
		it.value = k.deferColumn(it.name, it.value.Type(), &deferred{values: []expr.Expr{it.value}})
	}
	it.value, err = k.reusable(it.value, 1)
	return it.value, err
}

func (k *block) noteAggregate(n sql.Node) error {
	k.aggregateUses++
	if !k.clause.aggregates {
		return errorAt(n, sqlerr.GroupingError, "aggregate functions are not allowed in %s", k.clause.name)
	}
	return nil
}

func (k *block) noteWindow(n sql.Node) error {
	k.windowUses++
	switch {
	case k.clause == aggregateArguments:
		return errorAt(n, sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case !k.clause.windows:
		return errorAt(n, sqlerr.WindowingError, "window functions are not allowed in %s", k.clause.name)
	}
	return nil
}

// reusable returns an expression for e's value that may be copied the given
// number of times. All copies of a volatile expression then agree.
func (k *block) reusable(e expr.Expr, copies int) (expr.Expr, error) {
	if copies > 0 && k.volatileCalls > 0 && expr.IsVolatile(e) {
		if k.selfContained {
			return nil, sqlerr.Unsupported("using one result of a volatile function twice in %s", k.clause.name)
		}
		e = k.deferColumn("", e.Type(), &deferred{values: []expr.Expr{e}})
	}
	return e, k.spend(copies * sizeOf(e) * copyCost)
}
