package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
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
	failureNode   = "failure"
)

// castModes are the values of catalog.Formula.Mode.
var castModes = []string{fn.Implicit: "implicit", fn.Assignment: "assignment", fn.Explicit: ""}

// formulas writes bound expressions as formulas, and binds those again where there is no session: in a
// stored summary, or on a shard. Not every expression survives that, so a writer first tries to read
// its own formula. The methods fail by sqlerr.Raise, and are called under attempt.
type formulas struct {
	now time.Time
	// sessionZone and serverZone are those of a call that names none. nil is UTC.
	sessionZone, serverZone *time.Location
}

var errNoFormula = sqlerr.New(sqlerr.FeatureNotSupported, "a function of the query cannot be bound outside its session")

// attempt returns what do raises.
func attempt(do func()) (err error) {
	defer sqlerr.Recover(&err)
	do()
	return nil
}

func orRaise[T any](value T, err error) T {
	if err != nil {
		sqlerr.Raise(err)
	}
	return value
}

func require(ok bool) {
	if !ok {
		sqlerr.Raise(errNoFormula)
	}
}

func (fs formulas) writeAll(exprs []expr.Expr) (list []catalog.Formula) {
	for _, e := range exprs {
		list = append(list, fs.write(e))
	}
	return list
}

func (fs formulas) write(e expr.Expr) catalog.Formula {
	f := catalog.Formula{Type: e.Type(), Args: fs.writeAll(expr.Operands(e))}
	switch e := e.(type) {
	case *expr.Column:
		f.Node, f.Column = columnNode, uint32(e.Index)
	case *expr.Const:
		f.Node, f.Values, f.Literal = constantNode, catalog.ValuesOf(e.Value), e.Literal
	case *expr.Call:
		f.Node, f.FormulaCall = callNode, fs.writeFunction(e.Func)
	case *expr.Logic:
		if f.Node = andNode; e.Or {
			f.Node = orNode
		}
	case *expr.Case:
		f.Node = caseNode
	case *expr.Coalesce:
		f.Node = coalesceNode
	case *expr.In:
		f.Node, f.Type, f.Values = inNode, e.Set.Type, catalog.ValuesOf(e.Set)
	case *expr.Fail:
		f.Node, f.Failure = failureNode, sqlerr.From(e.Err)
	}
	return f
}

func (fs formulas) writeFunction(f *fn.Call) catalog.FormulaCall {
	// Of the calls that come from no registry, and so were given nothing, readFunction knows only these.
	require(needsNoSession(f) && (f.Given != nil || f.Name == fn.CastName || f.Name == canonicalName || f.Name == rowName))
	call := fs.writeCall(f.Name, f.Meaning, f.Given, f.Args)
	if f.Name == fn.CastName {
		call.Mode = castModes[f.Mode]
	}
	if f.Lambda != nil {
		params, body := expr.LambdaParts(f.Lambda)
		call.Lambda = &catalog.Lambda{Params: params, Captures: f.Lambda.Captures(), Body: fs.write(body)}
	}
	return call
}

// needsNoSession also holds for the functions that draw numbers, which any node does as well as another.
func needsNoSession(f *fn.Call) bool {
	return f.Stability == fn.Immutable || slices.Contains([]string{"rand", "rand64", "random", "randCanonical"}, f.Name)
}

// writeCall falls back on the types that a call takes, if it was given nothing.
func (fs formulas) writeCall(name string, meaning fn.Meaning, given []fn.Arg, takes []*column.Type) catalog.FormulaCall {
	unless := func(usual, zone *time.Location) string {
		if zone.String() == usual.String() {
			return ""
		}
		return zone.String()
	}
	call := catalog.FormulaCall{
		Name: name, ClickHouse: meaning.ClickHouse,
		SessionZone: unless(fs.sessionZone, meaning.SessionZone), ServerZone: unless(fs.serverZone, meaning.ServerZone),
	}
	for i := 0; given == nil && i < len(takes); i++ {
		call.Given = append(call.Given, catalog.Formula{Type: takes[i]})
	}
	for _, arg := range given {
		f := catalog.Formula{Type: arg.Type, Literal: arg.Literal}
		if arg.Const != nil {
			f.Values = catalog.ValuesOf(arg.Const)
		}
		call.Given = append(call.Given, f)
	}
	return call
}

func (fs formulas) readAll(list []catalog.Formula) (exprs []expr.Expr) {
	for _, f := range list {
		exprs = append(exprs, fs.read(f))
	}
	return exprs
}

func (fs formulas) read(f catalog.Formula) (e expr.Expr) {
	switch args := fs.readAll(f.Args); f.Node {
	case columnNode:
		e = &expr.Column{Index: int(f.Column), Of: f.Type}
	case constantNode:
		e = &expr.Const{Value: f.Values[0].Constant(f.Type), Literal: f.Literal}
	case callNode:
		e = &expr.Call{Func: fs.readFunction(f, args), Args: args}
	case andNode, orNode:
		e = &expr.Logic{Or: f.Node == orNode, Terms: args}
	case caseNode:
		n := len(args) / 2
		e = &expr.Case{When: args[:n:n], Then: args[n : 2*n : 2*n], Else: args[2*n], Of: f.Type}
	case coalesceNode:
		e = &expr.Coalesce{Args: args, Of: f.Type}
	case inNode:
		e = &expr.In{Value: args[0], Set: catalog.VectorOf(f.Type, f.Values)}
	case failureNode:
		e = &expr.Fail{Err: new(*f.Failure), Of: f.Type}
	}
	require(e != nil)
	return e
}

func (fs formulas) readFunction(f catalog.Formula, args []expr.Expr) *fn.Call {
	env, given := fs.readCall(f.FormulaCall, args)
	var bound *fn.Call
	switch l := f.Lambda; {
	case l != nil:
		bound = orRaise(fn.ResolveLambda(env, f.Name, expr.NewLambda(l.Params, l.Captures, fs.read(l.Body)), given))
	case f.Name == fn.CastName:
		bound = orRaise(fn.Cast(env, given[0].Type, f.Type, fn.CastMode(slices.Index(castModes, f.Mode))))
	case f.Name == canonicalName:
		bound = fn.Canonical(given[0].Type)
	case f.Name == rowName:
		bound = fn.Row(f.Type.Fields)
		bound.Meaning = env.Meaning()
	default:
		bound = orRaise(fn.Resolve(env, f.Name, given))
	}
	require(bound != nil && bound.Result.Same(f.Type) && needsNoSession(bound) && !env.Configures)
	typed := *bound
	typed.Result = f.Type
	return &typed
}

func (fs formulas) readAggregate(call catalog.FormulaCall, args []expr.Expr, options agg.Options) *agg.Call {
	env, given := fs.readCall(call, args)
	return orRaise(agg.Resolve(env, call.Name, call.Params, typesGiven(given), options))
}

// readCall returns what a call was resolved with.
func (fs formulas) readCall(call catalog.FormulaCall, args []expr.Expr) (*fn.Env, []fn.Arg) {
	zone := func(usual *time.Location, name string) *time.Location {
		if name == "" {
			return cmp.Or(usual, time.UTC)
		}
		return orRaise(column.LoadZone(name))
	}
	given := make([]fn.Arg, 0, len(args))
	for i := 0; call.Given == nil && i < len(args); i++ {
		given = append(given, expr.ArgOf(args[i]))
	}
	for _, f := range call.Given {
		arg := fn.Arg{Type: f.Type, Literal: f.Literal}
		if f.Values != nil {
			arg.Const = f.Values[0].Constant(f.Type)
		}
		given = append(given, arg)
	}
	return &fn.Env{
		ClickHouse: call.ClickHouse, SessionZone: zone(fs.sessionZone, call.SessionZone), ServerZone: zone(fs.serverZone, call.ServerZone),
		Now: fs.now, TypeNamed: TypeNamed,
	}, given
}

func typesGiven(given []fn.Arg) []*column.Type {
	types := make([]*column.Type, len(given))
	for i, arg := range given {
		types[i] = arg.Type
	}
	return types
}
