package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// pendingSet is a set-returning call in an expression, which leaves its columns
// in its place. Calls of one level are expanded side by side.
type pendingSet struct {
	setCall
	// level is how deep other such calls nest in the arguments.
	level    int
	expanded bool
}

// resolveSet binds a set-returning function, and gives each of its fields a new
// column. columns is the call's column definition list, if it has one.
func (b *binder) resolveSet(n sql.Node, name string, args []expr.Expr, columns ...column.Field) (call setCall, err error) {
	described := make([]fn.Arg, len(args))
	for i, arg := range args {
		described[i] = expr.ArgOf(b.refreshed(arg))
	}
	if call.function, err = fn.ResolveSet(b.ctx.Env, name, described, columns...); err != nil {
		return call, at(n, err)
	}
	if call.args, err = b.castAll(args, call.function.Args); err != nil {
		return call, at(n, err)
	}
	for _, field := range call.function.Fields {
		// A shorter set beside a longer one is padded with NULLs.
		call.columns = append(call.columns, b.newColumn(field.Name, field.Type.WithNullable(true)).Index)
	}
	return call, b.spend(queryCost)
}

func (k *block) noteSet(n sql.Node) error {
	if k.setUses++; !k.selfContained && (k.clause.windows || k.clause == groupByClause) {
		return nil
	}
	return misplacedSet(n, k.clause.name)
}

func misplacedSet(n sql.Node, construct string) error {
	return errorAt(n, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).
		WithHint("Move the function to FROM, where it may read the tables before it.")
}

// setValue sets a call aside, unless an equal one is there, and returns its value.
func (k *block) setValue(e *sql.Call) (expr.Expr, error) {
	if err := k.noteSet(e); err != nil {
		return nil, err
	}
	args, err := k.callArguments(e)
	if err != nil {
		return nil, err
	}
	call, err := k.resolveSet(e, e.Name, args)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(k.sets, func(s *pendingSet) bool {
		return s.function.Name == call.function.Name && slices.EqualFunc(s.args, call.args, expr.Equal)
	}); i >= 0 && !slices.ContainsFunc(args, expr.IsVolatile) {
		call = k.sets[i].setCall
	} else if len(k.sets) == maxColumns {
		return nil, tooMany(e, "set-returning calls")
	} else {
		set := &pendingSet{setCall: call}
		for _, inner := range k.setsUnder(args...) {
			set.level = max(set.level, inner.level+1)
		}
		k.sets = append(k.sets, set)
	}

	names, fields := make([]string, len(call.columns)), make([]expr.Expr, len(call.columns))
	for i, id := range call.columns {
		names[i], fields[i] = call.function.Fields[i].Name, k.columnOf(id)
	}
	if len(fields) == 1 && !strings.Contains(call.function.Name, "_populate_") {
		return fields[0], nil
	}
	return k.record(e, names, fields)
}

// setsUnder returns the sets that must be expanded before exprs can be computed.
func (k *block) setsUnder(exprs ...expr.Expr) []*pendingSet {
	if len(k.sets) == 0 {
		return nil
	}
	var read idSet
	var follow func(id int)
	follow = func(id int) {
		if read.has(id) {
			return
		}
		read.add(id)
		var inputs []expr.Expr
		if d := k.deferred[id]; d != nil {
			inputs = d.values
		} else if i := slices.IndexFunc(k.sets, func(s *pendingSet) bool { return slices.Contains(s.columns, id) }); i >= 0 {
			inputs = k.sets[i].args
		}
		for _, e := range inputs {
			eachColumn(e, follow)
		}
	}
	for _, e := range exprs {
		eachColumn(e, follow)
	}
	return slices.DeleteFunc(slices.Clone(k.sets), func(s *pendingSet) bool { return !slices.ContainsFunc(s.columns, read.has) })
}

// setsFollowSort reports whether there are sets to expand, none of which the keys read.
func (k *block) setsFollowSort(order []ordering) bool {
	isPending := func(s *pendingSet) bool { return !s.expanded }
	return slices.ContainsFunc(k.sets, isPending) && !slices.ContainsFunc(slices.Concat(order, k.distinctOn), func(o ordering) bool {
		return expr.IsVolatile(o.key()) || slices.ContainsFunc(k.setsUnder(o.key()), isPending)
	})
}

// expandSets adds to input the sets that it lacks, innermost first.
func (k *block) expandSets(input node, sets []*pendingSet) (n node, err error) {
	for level := range len(sets) {
		var calls []setCall
		for _, set := range sets {
			if set.expanded || set.level != level {
				continue
			}
			if input, err = k.supply(input, set.args...); err != nil {
				return nil, err
			}
			calls, set.expanded = append(calls, set.setCall), true
		}
		if len(calls) > 0 {
			input = &expand{input: input, calls: calls}
		}
	}
	return input, nil
}
