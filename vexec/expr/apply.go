package expr

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// ArgOf describes e to a function that is being bound.
func ArgOf(e Expr) fn.Arg {
	arg := fn.Arg{Type: e.Type()}
	if c, ok := e.(*Const); ok {
		arg.Const, arg.Literal = c.Value, c.Literal
	} else if !Contains(e, varies) {
		// A constant that fails is left to fail when a row reaches it.
		arg.Const, _ = compute(e)
	}
	return arg
}

// Apply binds the named function and casts args to the types that it asks for.
// An Immutable call on constants is computed at once, unless that fails.
func Apply(env *fn.Env, name string, args ...Expr) (Expr, error) {
	described := describe(args)
	bound, err := fn.Resolve(env, name, described)
	if err != nil {
		return nil, err
	}
	return applyBound(env, bound, args, described)
}

func describe(args []Expr) []fn.Arg {
	described := make([]fn.Arg, len(args))
	for i, arg := range args {
		described[i] = ArgOf(arg)
	}
	return described
}

func applyBound(env *fn.Env, bound *fn.Call, args []Expr, described []fn.Arg) (_ Expr, err error) {
	call := &Call{Func: bound, Args: make([]Expr, len(args))}
	for i, arg := range args {
		if call.Args[i], err = Cast(env, arg, bound.Args[i].WithNullable(false), fn.Explicit); err != nil {
			return nil, err
		}
	}
	if bound.Stability == fn.Immutable && AllConst(call.Args) {
		if v, err := compute(call); err == nil {
			return &Const{Value: v, Literal: bound.Name == "negate" && described[0].Literal}, nil
		}
	}
	return call, nil
}

// Cast converts e to a type. A constant is converted at once, so that a bad
// literal fails here, where its position is known.
func Cast(env *fn.Env, e Expr, to *column.Type, mode fn.CastMode) (Expr, error) {
	declares := mode == fn.Explicit && e.Type().Derived && !to.Derived
	if e.Type().Same(to) && !declares {
		if c, ok := e.(*Const); ok && c.Literal && mode == fn.Explicit {
			return &Const{Value: c.Value}, nil // 1::integer no longer gives way
		}
		return e, nil
	}
	if mode == fn.Implicit && to.IsNumber() && e.Type().IsNumber() && !Contains(e, varies) {
		mode = fn.Assignment // CommonType sizes a constant by its value
	}
	bound, err := fn.Cast(env, e.Type(), to, mode)
	if err != nil {
		return nil, err
	}
	if IsNull(e) {
		return &Const{Value: column.ConstNull(to)}, nil
	}
	call := &Call{Func: bound, Args: []Expr{e}}
	if !IsConst(e) {
		return call, nil
	}
	v, err := compute(call)
	if err != nil {
		return nil, err
	}
	return &Const{Value: v}, nil
}

// AllConst reports whether each of es is a constant.
func AllConst(es []Expr) bool {
	return !slices.ContainsFunc(es, func(e Expr) bool { return !IsConst(e) })
}

// compute returns the one row of an expression that reads no column.
func compute(e Expr) (*column.Vector, error) {
	v, err := compiler{}.compile(e).eval(&column.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	if v.IsNull(0) {
		return column.ConstNull(e.Type()), nil
	}
	one := new(column.Vector)
	one.MakeConst(v, 0, 1)
	one.Type = e.Type()
	return one, nil
}

// Fold computes the parts of e that are the same for every row, and drops the
// terms and branches that this decides. A part that fails becomes a Fail.
func Fold(e Expr) Expr { return Rewrite(e, foldNode) }

func foldNode(e Expr) Expr {
	switch e := e.(type) {
	case *Logic:
		return foldLogic(e)
	case *Case:
		return foldCase(e)
	case *Coalesce:
		return foldCoalesce(e)
	case *Call, *In:
		if varies(e) || slices.ContainsFunc(Operands(e), notFolded) {
			break
		}
		v, err := compute(e)
		if err != nil {
			return &Fail{Err: err, Of: e.Type()}
		}
		return &Const{Value: v}
	}
	return e
}

func notFolded(e Expr) bool {
	_, fails := e.(*Fail)
	return !fails && !IsConst(e)
}

// isBool reports whether e is the constant want.
func isBool(e Expr, want bool) bool {
	c, ok := e.(*Const)
	return ok && !c.Value.IsNull(0) && (c.Value.Int(0) != 0) == want
}

func foldLogic(e *Logic) Expr {
	var terms []Expr
	for _, term := range e.Terms {
		switch nested, ok := term.(*Logic); {
		case isBool(term, e.Or):
			return term
		case ok && nested.Or == e.Or:
			terms = append(terms, nested.Terms...)
		case !isBool(term, !e.Or):
			terms = append(terms, term)
		}
	}
	switch {
	case len(terms) == 0:
		return &Const{Value: column.ConstInt(column.TypeBool, int64(flag(!e.Or)))}
	case len(terms) == 1 || AllConst(terms): // the only constant left is NULL
		return terms[0]
	}
	return &Logic{Or: e.Or, Terms: terms}
}

func foldCase(e *Case) Expr {
	folded := &Case{Else: e.Else, Of: e.Of}
	for i, when := range e.When {
		if isBool(when, true) {
			folded.Else = e.Then[i]
			break
		}
		if !IsConst(when) {
			folded.When, folded.Then = append(folded.When, when), append(folded.Then, e.Then[i])
		}
	}
	if len(folded.When) == 0 {
		return folded.Else
	}
	return folded
}

func foldCoalesce(e *Coalesce) Expr {
	args := slices.DeleteFunc(slices.Clone(e.Args), IsNull)
	if decided := slices.IndexFunc(args, IsConst); decided >= 0 {
		args = args[:decided+1]
	}
	switch {
	case len(args) == 0:
		return e.Args[0]
	case len(args) == 1 && (e.Of.Nullable || !args[0].Type().Nullable):
		return args[0]
	}
	return &Coalesce{Args: args, Of: e.Of}
}
