package planner

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// The values of catalog.Formula.Node.
const (
	columnNode    = "column"
	constantNode  = "constant"
	callNode      = "call"
	aggregateNode = "aggregate"
	andNode       = "and"
	orNode        = "or"
	caseNode      = "case"
	coalesceNode  = "coalesce"
	inNode        = "in"
)

// Recipe returns the summary, which was bound in env's zones, as a table with these
// columns stores it. It returns nil unless SummaryOf would give the same summary back.
func (s *Summary) Recipe(env *fn.Env, columns []catalog.Column) *catalog.Recipe {
	recipe := &catalog.Recipe{Filters: formulas(s.filters, columns), Keys: formulas(s.keys, columns)}
	for _, m := range s.measures {
		recipe.Measures = append(recipe.Measures, catalog.Formula{
			Node: aggregateNode, Name: m.Func.Name, Params: m.Func.Params, Type: m.Func.Result, Args: formulas(m.Args, columns),
		})
	}
	again, err := SummaryOf(env, columns, recipe)
	if err != nil || !slices.EqualFunc(slices.Concat(s.filters, s.keys), slices.Concat(again.filters, again.keys), sameValues) ||
		slices.ContainsFunc(s.measures, func(m vexec.AggregateCall) bool { return again.measure(m) < 0 }) {
		return nil
	}
	return recipe
}

func formulas(exprs []expr.Expr, columns []catalog.Column) (list []catalog.Formula) {
	for _, e := range exprs {
		f := catalog.Formula{Type: e.Type()}
		var args []expr.Expr
		switch e := e.(type) {
		case *expr.Column:
			if !isPlaceholder(e) {
				f.Node, f.Column, f.Type = columnNode, columns[e.Index].ID, columns[e.Index].Type
			}
		case *expr.Const:
			f.Node, f.Values = constantNode, valuesOf(e.Value)
		case *expr.Call:
			f.Node, f.Name, f.ClickHouse, args = callNode, e.Func.Name, e.Func.Meaning.ClickHouse, e.Args
		case *expr.Logic:
			if f.Node, args = andNode, e.Terms; e.Or {
				f.Node = orNode
			}
		case *expr.Case:
			f.Node, args = caseNode, slices.Concat(e.When, e.Then, []expr.Expr{e.Else})
		case *expr.Coalesce:
			f.Node, args = coalesceNode, e.Args
		case *expr.In:
			f.Node, f.Type, f.Values, args = inNode, e.Set.Type, valuesOf(e.Set), []expr.Expr{e.Value}
		}
		f.Args = formulas(args, columns)
		list = append(list, f)
	}
	return list
}

func valuesOf(v *column.Vector) (values []*catalog.Value) {
	for row := range v.Len {
		var one column.Vector
		one.MakeConst(v, row, 1)
		values = append(values, catalog.ValueOf(&one))
	}
	return values
}

// SummaryOf binds a stored summary of a table with these columns, in env's zones.
func SummaryOf(env *fn.Env, columns []catalog.Column, recipe *catalog.Recipe) (s *Summary, err error) {
	defer sqlerr.Recover(&err)
	r := recipeReader{env: env, columns: columns}
	s = &Summary{filters: r.exprs(recipe.Filters), keys: r.exprs(recipe.Keys)}
	for _, f := range recipe.Measures {
		s.measures = append(s.measures, r.measure(f))
	}
	if s.Groups() {
		s.sortBy = firstPositions(len(s.keys))
	}
	return s, r.err
}

// recipeReader binds formulas. Once err is set, its methods return stand-ins.
type recipeReader struct {
	env     *fn.Env
	columns []catalog.Column
	err     error
}

var errStaleRecipe = sqlerr.New(sqlerr.InvalidObjectDefinition, "a summary no longer fits its table")

// check notes that a formula no longer gives what it did, unless ok.
func (r *recipeReader) check(ok bool) bool {
	if !ok {
		r.err = errStaleRecipe
	}
	return r.err == nil
}

func (r *recipeReader) exprs(list []catalog.Formula) (exprs []expr.Expr) {
	for _, f := range list {
		e := r.expr(f, r.exprs(f.Args))
		if !r.check(e != nil) {
			e = nullConst(f.Type)
		}
		exprs = append(exprs, e)
	}
	return exprs
}

// expr returns nil if the formula cannot be bound.
func (r *recipeReader) expr(f catalog.Formula, args []expr.Expr) expr.Expr {
	switch f.Node {
	case columnNode:
		position := catalog.PositionOf(r.columns, f.Column)
		if position >= 0 && r.columns[position].Type.Same(f.Type) && (f.Type.Nullable || !r.columns[position].Type.Nullable) {
			return &expr.Column{Index: position, Of: f.Type}
		}
	case constantNode:
		return &expr.Const{Value: constantFrom(f.Type, f.Values[0])}
	case callNode:
		return r.call(f, args)
	case inNode:
		set := new(column.Vector)
		set.MakeZeros(f.Type, 0)
		for _, value := range f.Values {
			set.Append(constantFrom(f.Type, value))
		}
		return &expr.In{Value: args[0], Set: set}
	}
	return conditional(f.Node, f.Type, args)
}

// conditional builds AND, OR, CASE or COALESCE from its operands, and returns nil for any other node.
func conditional(node string, t *column.Type, args []expr.Expr) expr.Expr {
	switch node {
	case andNode, orNode:
		return &expr.Logic{Or: node == orNode, Terms: args}
	case caseNode:
		n := len(args) / 2
		return &expr.Case{When: args[:n:n], Then: args[n : 2*n : 2*n], Else: args[2*n], Of: t}
	case coalesceNode:
		return &expr.Coalesce{Args: args, Of: t}
	}
	return nil
}

func constantFrom(t *column.Type, value *catalog.Value) *column.Vector {
	if value == nil {
		return column.ConstNull(t)
	}
	return (&catalog.Column{Type: t, Added: value}).AddedValue()
}

func (r *recipeReader) call(f catalog.Formula, args []expr.Expr) expr.Expr {
	env := *r.env
	env.ClickHouse = f.ClickHouse
	var e expr.Expr
	var err error
	switch f.Name {
	case canonicalName:
		e = canonical(args[0])
	case fn.CastName:
		e, err = expr.Cast(&env, args[0], f.Type.WithNullable(false), fn.Explicit)
	default:
		e, err = expr.Apply(&env, f.Name, args...)
	}
	if err != nil || !e.Type().Same(f.Type) {
		return nil
	}
	return e
}

func (r *recipeReader) measure(f catalog.Formula) vexec.AggregateCall {
	m := vexec.AggregateCall{Args: r.exprs(f.Args)}
	types := make([]*column.Type, len(m.Args))
	for i, arg := range m.Args {
		types[i] = arg.Type()
	}
	call, err := agg.Resolve(r.env, f.Name, f.Params, types, agg.Options{})
	if r.check(err == nil && slices.EqualFunc(call.Args, types, (*column.Type).Same) && len(call.Pieces()) == 1) {
		m.Func = call.Pieces()[0]
		r.check(m.Func.Result.Same(f.Type))
	}
	return m
}
