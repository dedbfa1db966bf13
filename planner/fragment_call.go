package planner

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// sentAggregate is a call of an aggregate or, if Piece is not 0, that one of its partials, from 1.
type sentAggregate struct {
	ID      int
	Call    catalog.FormulaCall
	Options agg.Options
	// Direct stands for that of Options.
	Direct, Args []catalog.Formula
	Piece        int
}

// sentSet is a call of a set-returning function.
type sentSet struct {
	Call       catalog.FormulaCall
	KeepsEmpty bool
	Args       []catalog.Formula
	Columns    []int
}

const arrayJoinName = "arrayJoin"

func (d *distributor) sendAggregate(call aggregateCall) sentAggregate {
	given, piece := call.function.Given, 0
	if whole := d.wholes[call.function]; whole != nil {
		pieces, _ := partials(whole)
		given, piece = whole.Given, 1+slices.IndexFunc(pieces, call.function.Same)
	}
	s := sentAggregate{
		ID: call.id, Call: d.writeCall(given.Name, given.Meaning, nil, given.Args), Options: given.Options, Args: d.writeAll(call.args), Piece: piece,
	}
	for _, v := range given.Options.Direct {
		s.Direct = append(s.Direct, d.write(&expr.Const{Value: v}))
	}
	s.Call.Params, s.Options.Direct = given.Params, nil
	return s
}

func (s sentAggregate) bind(fs formulas) aggregateCall {
	for _, direct := range s.Direct {
		s.Options.Direct = append(s.Options.Direct, direct.Values[0].Constant(direct.Type))
	}
	f := fs.readAggregate(s.Call, nil, s.Options)
	if s.Piece > 0 {
		pieces, _ := partials(f)
		f = pieces[s.Piece-1]
	}
	return aggregateCall{id: s.ID, function: f, args: fs.readAll(s.Args)}
}

func (d *distributor) sendSet(call setCall) sentSet {
	f := call.function
	return sentSet{d.writeCall(f.Name, f.Meaning, f.Given, f.Args), f.KeepsEmpty, d.writeAll(call.args), call.columns}
}

func (s sentSet) bind(fs formulas) setCall {
	env, given := fs.readCall(s.Call, nil)
	if s.Call.Name == arrayJoinName {
		return setCall{fn.ArrayJoin(typesGiven(given), s.KeepsEmpty), fs.readAll(s.Args), s.Columns}
	}
	return setCall{orRaise(fn.ResolveSet(env, s.Call.Name, given)), fs.readAll(s.Args), s.Columns}
}

// canSend reports whether a shard would compute an expression as this node does.
func (d *distributor) canSend(e expr.Expr) bool {
	return attempt(func() { require(expr.Equal(e, d.read(d.write(e)))) }) == nil
}

// canSendStep is canSend for a node without its inputs.
func (d *distributor) canSendStep(n node) bool {
	return attempt(func() {
		switch n := n.(type) {
		case *aggregate:
			for _, call := range n.calls {
				require(d.sendAggregate(call).bind(d.formulas).function.Same(call.function))
			}
		case *expand:
			for _, call := range n.calls {
				require(len(d.sendSet(call).bind(d.formulas).function.Fields) == len(call.columns))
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
