package planner

import (
	"slices"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
	"github.com/pgch/pgch/vexec/spill"
)

// A function is sent as the arguments that it was resolved with, so that a shard binds the very
// same call. Nothing is sent that cannot be bound again, which the sender tries first.

// sentExpr is an expression in a fragment. Node is as in a catalog.Formula.
type sentExpr struct {
	Node    string
	Type    *column.Type `json:",omitempty"`
	Column  int          `json:",omitempty"`
	Values  []byte       `json:",omitempty"`
	Literal bool         `json:",omitempty"`
	Args    []sentExpr   `json:",omitempty"`
	Call    *sentCall    `json:",omitempty"`
	// Code and Message are those of a constant that has failed.
	Code    sqlerr.Code `json:",omitzero"`
	Message string      `json:",omitempty"`
}

const failureNode = "failure"

// sentCall is a function, a cast or a set-returning function.
type sentCall struct {
	Name    string
	Meaning sentMeaning
	// Given has a constant, or else a column, for each argument.
	Given      []sentExpr  `json:",omitempty"`
	Mode       fn.CastMode `json:",omitempty"`
	KeepsEmpty bool        `json:",omitempty"`
	Lambda     *sentLambda `json:",omitempty"`
	// Unlisted marks what the planner makes without the registry.
	Unlisted bool `json:",omitempty"`
}

type sentLambda struct {
	Params   []string
	Captures int
	Body     sentExpr
}

type sentMeaning struct {
	ClickHouse              bool   `json:",omitempty"`
	SessionZone, ServerZone string `json:",omitempty"`
}

// sentAggregate is a call of an aggregate or, if Piece is not 0, that one of its partials, from 1.
type sentAggregate struct {
	ID      int
	Name    string
	Meaning sentMeaning
	Params  []column.Param
	Types   []*column.Type
	Options agg.Options
	Direct  []sentExpr
	Piece   int
	Args    []sentExpr
}

var errNotSendable = sqlerr.New(sqlerr.FeatureNotSupported, "a shard cannot bind a function of the query")

func sendMeaning(m fn.Meaning) sentMeaning {
	name := func(zone *time.Location) string {
		if zone == nil || zone == time.UTC {
			return ""
		}
		return zone.String()
	}
	return sentMeaning{m.ClickHouse, name(m.SessionZone), name(m.ServerZone)}
}

func sendValues(v *column.Vector) []byte {
	return new(spill.Packer).Append(nil, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
}

func sendExprs(exprs []expr.Expr) (sent []sentExpr) {
	for _, e := range exprs {
		sent = append(sent, sendExpr(e))
	}
	return sent
}

func sendExpr(e expr.Expr) sentExpr {
	s := sentExpr{Type: e.Type()}
	var args []expr.Expr
	switch e := e.(type) {
	case *expr.Column:
		s.Node, s.Column = columnNode, e.Index
	case *expr.Const:
		s.Node, s.Values, s.Literal = constantNode, sendValues(e.Value), e.Literal
	case *expr.Call:
		s.Node, s.Call, args = callNode, sendCall(e.Func), e.Args
	case *expr.Logic:
		if s.Node, args = andNode, e.Terms; e.Or {
			s.Node = orNode
		}
	case *expr.Case:
		s.Node, args = caseNode, slices.Concat(e.When, e.Then, []expr.Expr{e.Else})
	case *expr.Coalesce:
		s.Node, args = coalesceNode, e.Args
	case *expr.In:
		s.Node, s.Type, s.Values, args = inNode, e.Set.Type, sendValues(e.Set), []expr.Expr{e.Value}
	case *expr.Fail:
		failure := sqlerr.From(e.Err)
		s.Node, s.Code, s.Message = failureNode, failure.Code, failure.Message
	}
	s.Args = sendExprs(args)
	return s
}

func sendCall(f *fn.Call) *sentCall {
	s := &sentCall{Name: f.Name, Meaning: sendMeaning(f.Meaning), Mode: f.Mode, Unlisted: f.Given == nil}
	if s.Given = sendGiven(f.Given, f.Args); f.Lambda != nil {
		params, body := expr.LambdaParts(f.Lambda)
		s.Lambda = &sentLambda{params, f.Lambda.Captures(), sendExpr(body)}
	}
	return s
}

func sendSetCall(f *fn.SetCall) *sentCall {
	return &sentCall{Name: f.Name, Meaning: sendMeaning(f.Meaning), Given: sendGiven(f.Given, f.Args), KeepsEmpty: f.KeepsEmpty, Unlisted: f.Given == nil}
}

// sendGiven falls back on the types that a call takes.
func sendGiven(given []fn.Arg, takes []*column.Type) (sent []sentExpr) {
	for i := 0; given == nil && i < len(takes); i++ {
		sent = append(sent, sentExpr{Type: takes[i]})
	}
	for _, arg := range given {
		s := sentExpr{Type: arg.Type, Literal: arg.Literal}
		if arg.Const != nil {
			s.Values = sendValues(arg.Const)
		}
		sent = append(sent, s)
	}
	return sent
}

// sendAggregate takes the call of which the given one is a piece, or nil.
func sendAggregate(call aggregateCall, whole *agg.Call) sentAggregate {
	given, piece := call.function.Given, 0
	if whole != nil {
		pieces, _ := partials(whole)
		given, piece = whole.Given, 1+slices.IndexFunc(pieces, call.function.Same)
	}
	s := sentAggregate{
		ID: call.id, Name: given.Name, Meaning: sendMeaning(given.Meaning), Params: given.Params, Types: given.Args, Options: given.Options,
		Piece: piece, Args: sendExprs(call.args),
	}
	for _, v := range given.Options.Direct {
		s.Direct = append(s.Direct, sendExpr(&expr.Const{Value: v}))
	}
	s.Options.Direct = nil
	return s
}

// receiver binds what was sent. Its methods panic with the error, and its users recover that.
type receiver struct{ now time.Time }

// unbindable carries an error out of a receiver.
type unbindable struct{ error }

func orFail[T any](value T, err error) T {
	if err != nil {
		panic(unbindable{err})
	}
	return value
}

func require(ok bool) {
	if !ok {
		panic(unbindable{errNotSendable})
	}
}

// received runs a function that uses a receiver.
func received(bind func()) (err error) {
	defer sqlerr.Recover(&err)
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case unbindable:
			err = failure.error
		default:
			panic(failure)
		}
	}()
	bind()
	return nil
}

// env has no session, so a function that needs one cannot be bound.
func (r receiver) env(m sentMeaning) *fn.Env {
	zone := func(name string) *time.Location {
		if name == "" {
			return time.UTC
		}
		return orFail(column.LoadZone(name))
	}
	return &fn.Env{ClickHouse: m.ClickHouse, SessionZone: zone(m.SessionZone), ServerZone: zone(m.ServerZone), Now: r.now, TypeNamed: TypeNamed}
}

func (receiver) values(s sentExpr) *column.Vector {
	b := column.NewBatch([]*column.Type{s.Type})
	return orFail(b.Cols[0], new(spill.Packer).Unpack(b, s.Values))
}

func (r receiver) constant(s sentExpr) *column.Vector {
	one := new(column.Vector)
	one.MakeConst(r.values(s), 0, 1)
	return one
}

func (r receiver) exprs(sent []sentExpr) (exprs []expr.Expr) {
	for _, s := range sent {
		exprs = append(exprs, r.expr(s))
	}
	return exprs
}

func (r receiver) expr(s sentExpr) expr.Expr {
	args := r.exprs(s.Args)
	switch s.Node {
	case columnNode:
		return &expr.Column{Index: s.Column, Of: s.Type}
	case constantNode:
		return &expr.Const{Value: r.constant(s), Literal: s.Literal}
	case callNode:
		return &expr.Call{Func: r.call(s.Call, s.Type), Args: args}
	case inNode:
		set := column.NewVector(s.Type, 0)
		set.Append(r.values(s))
		return &expr.In{Value: args[0], Set: set}
	case failureNode:
		return &expr.Fail{Err: sqlerr.New(s.Code, "%s", s.Message), Of: s.Type}
	}
	e := conditional(s.Node, s.Type, args)
	require(e != nil)
	return e
}

func (r receiver) given(s *sentCall) (args []fn.Arg, types []*column.Type) {
	args = []fn.Arg{}
	for _, g := range s.Given {
		arg := fn.Arg{Type: g.Type, Literal: g.Literal}
		if g.Values != nil {
			arg.Const = r.constant(g)
		}
		args, types = append(args, arg), append(types, g.Type)
	}
	return args, types
}

func (r receiver) call(s *sentCall, result *column.Type) *fn.Call {
	env := r.env(s.Meaning)
	args, types := r.given(s)
	var f *fn.Call
	switch l := s.Lambda; {
	case l != nil:
		f = orFail(fn.ResolveLambda(env, s.Name, expr.NewLambda(l.Params, l.Captures, r.expr(l.Body), stabilityOf(r.expr(l.Body))), args))
	case !s.Unlisted:
		f = orFail(fn.Resolve(env, s.Name, args))
	case s.Name == fn.CastName:
		f = orFail(fn.Cast(env, types[0], result, s.Mode))
	case s.Name == canonicalName:
		f = fn.Canonical(types[0])
	case s.Name == "row":
		f = fn.Row(result.Fields)
	}
	require(f != nil && f.Result.Same(result) && !env.Configures && (f.Stability == fn.Immutable || isRandom(s.Name)))
	typed := *f
	typed.Result = result
	return &typed
}

func stabilityOf(e expr.Expr) fn.Stability {
	if isVolatile(e) {
		return fn.Volatile
	}
	return fn.Immutable
}

// isRandom reports whether a function draws numbers, which any node does as well as another.
func isRandom(name string) bool {
	return name == "rand" || name == "rand64" || name == "random" || name == "randCanonical"
}

func (r receiver) setCall(s *sentCall) *fn.SetCall {
	args, types := r.given(s)
	if s.Unlisted {
		require(s.Name == "arrayJoin")
		return fn.ArrayJoin(types, s.KeepsEmpty)
	}
	return orFail(fn.ResolveSet(r.env(s.Meaning), s.Name, args))
}

func (r receiver) aggregate(s sentAggregate) aggregateCall {
	for _, direct := range s.Direct {
		s.Options.Direct = append(s.Options.Direct, r.constant(direct))
	}
	f := orFail(agg.Resolve(r.env(s.Meaning), s.Name, s.Params, s.Types, s.Options))
	if s.Piece > 0 {
		pieces, _ := partials(f)
		f = pieces[s.Piece-1]
	}
	return aggregateCall{id: s.ID, function: f, args: r.exprs(s.Args)}
}

// canSend reports whether a shard would compute an expression as this node does.
func (d *distributor) canSend(e expr.Expr) bool {
	sessional := func(e expr.Expr) bool {
		call, ok := e.(*expr.Call)
		return ok && call.Func.Stability != fn.Immutable && !isRandom(call.Func.Name)
	}
	return !contains(e, sessional) && received(func() { require(sameExpr(e, receiver{d.ctx.Env.Now}.expr(sendExpr(e)))) }) == nil
}

// canSendStep is canSend for a node without its inputs.
func (d *distributor) canSendStep(n node) bool {
	r := receiver{d.ctx.Env.Now}
	return received(func() {
		switch n := n.(type) {
		case *aggregate:
			for _, call := range n.calls {
				require(r.aggregate(sendAggregate(call, d.wholes[call.function])).function.Same(call.function))
			}
		case *expand:
			for _, call := range n.calls {
				require(len(r.setCall(sendSetCall(call.function)).Fields) == len(call.columns))
			}
		case *filter, *compute, *sort, *limit, *join:
		default:
			require(false)
		}
		for _, place := range expressionsOf(n) {
			require(d.canSend(*place))
		}
	}) == nil
}
