package planner

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// array binds ARRAY[...] or [...].
func (k *block) array(e *sql.Array) (expr.Expr, error) {
	if len(e.Items) == 0 && !e.Bare {
		return nil, sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Cast it, as in ARRAY[]::integer[].")
	}
	items, err := k.exprs(e.Items)
	if err != nil {
		return nil, err
	}
	if e.Bare {
		return k.apply(e, "arrayOf", items...)
	}
	if items, err = k.unifyValues(items); err != nil {
		return nil, err
	}
	return k.apply(e, "array", items...)
}

// arrayAs binds ARRAY[...] under a cast, which applies to each item by itself.
func (k *block) arrayAs(e *sql.Array, t *column.Type) (array expr.Expr, err error) {
	if len(e.Items) == 0 {
		return k.cast(&expr.Const{Value: column.ConstString(column.TypeUnknown, "{}")}, t, fn.Explicit)
	}
	items := make([]expr.Expr, len(e.Items))
	for i, item := range e.Items {
		if inner, ok := item.(*sql.Array); ok && inner.Query == nil {
			items[i], err = k.arrayAs(inner, t)
		} else {
			items[i], err = k.expr(item)
		}
		if err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(items, func(item expr.Expr) bool { return item.Type().Kind == column.Array }) {
		t = t.Elem
	}
	for i, item := range items {
		if items[i], err = k.cast(item, t, fn.Explicit); err != nil {
			return nil, at(e.Items[i], err)
		}
	}
	return k.apply(e, "array", items...)
}

func (k *block) subscript(e *sql.Subscript) (expr.Expr, error) {
	value, err := k.expr(e.Expr)
	if err != nil {
		return nil, err
	}
	if t := k.refreshed(value).Type(); t.Kind != column.Array && t.Kind != column.JSONB && t.Kind != column.Map {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t.PGName())
	}
	function, args := "subscript", []expr.Expr{value}
	add := func(bound sql.Expr, omitted int64) {
		index := int32Const(omitted)
		if bound != nil && err == nil {
			index, err = k.expr(bound)
		}
		args = append(args, index)
	}
	if slices.ContainsFunc(e.Indexes, func(index sql.Index) bool { return index.Slice }) {
		function = "slice"
	}
	for _, index := range e.Indexes {
		if index.Slice {
			add(index.Low, math.MinInt32)
		} else if function == "slice" {
			add(nil, 1) // beside a slice, [n] means [1:n]
		}
		add(index.High, math.MaxInt32)
	}
	if err != nil {
		return nil, err
	}
	return k.apply(e, function, args...)
}

// quantifiedArray binds op ANY (array) and op ALL (array).
func (k *block) quantifiedArray(e *sql.Quantified) (expr.Expr, error) {
	written, err := k.exprs([]sql.Expr{e.Expr, e.Array})
	if err != nil {
		return nil, err
	}
	call, err := fn.Quantified(k.ctx.Env, e.Op, e.All, expr.ArgOf(k.refreshed(written[0])), expr.ArgOf(k.refreshed(written[1])))
	if err != nil {
		return nil, err
	}
	args, err := k.castAll(written, call.Args)
	if err != nil {
		return nil, blameLiteral([]sql.Expr{e.Expr, e.Array}, written, err)
	}
	if set := k.inArray(e, written, args[1]); set != nil && e.All {
		return k.apply(e, "not", set)
	} else if set != nil {
		return set, nil
	}
	if k.stability = max(k.stability, call.Stability); call.Stability != fn.Immutable {
		k.singleUse = true
	}
	if expr.IsConst(args[0]) && expr.IsConst(args[1]) {
		return foldAt(e, &expr.Call{Func: call, Args: args}), nil
	}
	return &expr.Call{Func: call, Args: args}, nil
}

// inArray returns the IN list that = ANY or, negated, <> ALL of a constant array
// amounts to, which hashes and lets a scan skip blocks. Otherwise it returns nil.
func (k *block) inArray(e *sql.Quantified, written []expr.Expr, typed expr.Expr) expr.Expr {
	array := written[1]
	if array.Type().Kind == column.Unknown {
		array = typed
	}
	c, ok := array.(*expr.Const)
	if isIn := e.Op == "=" && !e.All || e.Op == "<>" && e.All; !isIn || !ok || expr.IsNull(c) {
		return nil
	}
	rows := slices.Collect(slices.Chunk(elementsOf(c), 1))
	if len(rows) == 0 {
		return nil
	}
	return k.inConstants(written[0], rows)
}

func elementsOf(array *expr.Const) []expr.Expr {
	var all column.Vector
	column.Explode(&all, nil, array.Value)
	elements := make([]expr.Expr, all.Len)
	for i := range elements {
		value := new(column.Vector)
		value.MakeConst(&all, i, 1)
		value.Type = array.Type().Elem.WithNullable(all.IsNull(i))
		elements[i] = &expr.Const{Value: value}
	}
	return elements
}
