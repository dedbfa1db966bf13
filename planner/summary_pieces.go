package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// final returns a call as it is made over the union.
func (m *match) final(call aggregateCall) aggregateCall {
	f := call.function
	pieces := m.storedPieces(f, call.args)
	if pieces == nil && ignoresRepeats(f) {
		trial := *m
		if args := mapExprs(call.args, trial.overGroups); !trial.failed {
			*m, call.args = trial, args
			return call
		}
	}
	if pieces == nil {
		pieces = m.conditionalPieces(call)
	}
	if m.failed = m.failed || pieces == nil; !m.failed {
		call.function, call.args = f.FromPieces(), pieces
	}
	return call
}

// storedPieces returns the union's columns for the pieces of a call, or nil unless all are measures.
func (m *match) storedPieces(f *agg.Call, args []expr.Expr) (columns []expr.Expr) {
	if !m.aggregatesEarly(f, args) {
		return nil
	}
	for _, piece := range m.piecesOf(f, args) {
		i := m.summary.measure(vexec.AggregateCall{Func: piece.Func, Args: mapExprs(piece.Args, m.source.onTable)})
		if i < 0 {
			return nil
		}
		columns = append(columns, m.piece(i, piece.Args))
	}
	return columns
}

func (m *match) piece(measure int, args []expr.Expr) expr.Expr {
	f := m.summary.measures[measure].Func
	i := slices.IndexFunc(m.pieces, func(p groupPiece) bool { return p.measure == measure })
	if i < 0 {
		i, m.pieces = len(m.pieces), append(m.pieces, groupPiece{m.newColumn(f.Name, f.Result).Index, measure, args})
	}
	return &expr.Column{Index: m.pieces[i].id, Of: f.Result.WithNullable(f.Result.Nullable || m.padded)}
}

// conditionalPieces returns the pieces of a call whose conditions hold for whole groups.
func (m *match) conditionalPieces(call aggregateCall) []expr.Expr {
	f, split := call.function, len(call.args)-call.function.Conditions
	if f = m.unconditional(f, split); f == nil {
		return nil
	}
	pieces := m.anyPieces(f, call.args[:split])
	m.unguarded = m.unguarded || split < len(call.args)
	for _, condition := range call.args[split:] {
		if condition.Type().Kind != column.Bool {
			condition = m.builtIn("<>", condition, int64Const(0))
		}
		condition = m.overGroups(condition)
		for i, piece := range pieces {
			if pieces[i] = guarded(piece, condition); f.HasPlainPieces() {
				pieces[i] = onlyIf(condition, piece)
			}
		}
	}
	return pieces
}

// anyPieces returns the pieces of a call without conditions, however they can be had, or nil.
func (m *match) anyPieces(f *agg.Call, args []expr.Expr) []expr.Expr {
	if pieces := m.storedPieces(f, args); pieces != nil {
		return pieces
	}
	trial := *m
	if pieces := trial.weightedPieces(f, args); pieces != nil && !trial.failed {
		*m = trial
		return pieces
	}
	if len(args) == 1 && f.HasPlainPieces() {
		if choice, ok := args[0].(*expr.Case); ok {
			return m.chosenPieces(f, choice)
		}
	}
	return nil
}

// chosenPieces serves a call such as sum(CASE WHEN key = 1 THEN x END), where all of a group's rows take one branch.
func (m *match) chosenPieces(f *agg.Call, choice *expr.Case) (pieces []expr.Expr) {
	m.unguarded = true
	conditions := mapExprs(choice.When, m.overGroups)
	var branches [][]expr.Expr
	for _, value := range append(slices.Clip(choice.Then), choice.Else) {
		var branch []expr.Expr
		if !expr.IsNull(value) {
			if branch = m.anyPieces(f, []expr.Expr{value}); branch == nil {
				return nil
			}
		}
		branches = append(branches, branch)
	}
	for i, piece := range f.Pieces() {
		t := piece.Result.WithNullable(true)
		var values []expr.Expr
		for _, branch := range branches {
			var value expr.Expr = nullConst(t)
			if branch != nil {
				var err error
				if value, err = expr.Cast(m.ctx.Env, branch[i], t, fn.Explicit); err != nil {
					return nil
				}
			}
			values = append(values, value)
		}
		last := len(values) - 1
		pieces = append(pieces, &expr.Case{When: conditions, Then: values[:last], Else: values[last], Of: t})
	}
	return pieces
}

// unconditional returns a call with the pieces that f would have without its conditions, or nil.
func (b *binder) unconditional(f *agg.Call, values int) *agg.Call {
	if f.Conditions == 0 || f.Pieces() == nil {
		return f
	}
	bare, err := agg.Resolve(b.ctx.Env, f.Unadorned(), f.Params, f.Args[:values], agg.Options{})
	if err != nil {
		return nil
	}
	return bare
}

func onlyIf(condition, e expr.Expr) expr.Expr {
	return &expr.Case{When: []expr.Expr{condition}, Then: []expr.Expr{e}, Else: nullConst(e.Type()), Of: e.Type().WithNullable(true)}
}

// weightedPieces makes the counts and sums of a value that all of a group's rows share from the group's size.
func (m *match) weightedPieces(f *agg.Call, args []expr.Expr) (pieces []expr.Expr) {
	if !isWeighable(f, args) {
		return nil
	}
	size := m.piece(0, nil)
	if m.padded {
		size = &expr.Coalesce{Args: []expr.Expr{size, int64Const(1)}, Of: column.TypeInt64}
	}
	args = mapExprs(args, m.overGroups)
	for _, piece := range f.Pieces() {
		switch {
		case len(args) == 0:
			pieces = append(pieces, size)
		case piece.Base == "count":
			pieces = append(pieces, onlyIf(m.builtIn("isNotNull", args[0]), size))
		default:
			term, err := expr.Cast(m.ctx.Env, args[0], piece.Result.WithNullable(false), fn.Explicit)
			if err == nil {
				term, err = expr.Apply(m.ctx.Env, "*", term, size)
			}
			if err != nil || term.Type().Class() != piece.Result.Class() || term.Type().Scale != piece.Result.Scale {
				return nil
			}
			pieces = append(pieces, term)
		}
	}
	return pieces
}

// isWeighable reports whether a call over equal rows can be had from one of them and their number.
func isWeighable(f *agg.Call, values []expr.Expr) bool {
	if !f.HasPlainPieces() || ignoresRepeats(f) || len(f.OrderBy) > 0 || len(values) > 1 {
		return false
	}
	return f.Base == "count" || values[0].Type().IsNumber()
}
