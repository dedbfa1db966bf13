package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds what a Bind is made of: ways to look at arguments, and to choose among calls.

type bindFunc = func(env *Env, args []Arg) (*Call, error)

// fixed returns the Bind of a function with one call for each list of argument
// types. The first call that accepts the arguments wins.
//
//go:noinline
func fixed(calls ...*Call) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		for _, call := range calls {
			if accepts(args, call.Args...) {
				return call, nil
			}
		}
		return nil, nil
	}
}

// optional binds a function that takes at least the first required of types.
func optional(required int, build func(types ...*column.Type) *Call, types ...*column.Type) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if given := min(max(len(args), required), len(types)); accepts(args, types[:given]...) {
			return build(types[:given:given]...), nil
		}
		return nil, nil
	}
}

// byDialect binds with one of two meanings.
func byDialect(postgres, clickHouse bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if env.ClickHouse {
			return clickHouse(env, args)
		}
		return postgres(env, args)
	}
}

// inClickHouse binds with ClickHouse's meaning, whatever the session's dialect and zone.
func inClickHouse(bind bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) { return bind(env.clickHouse(), args) }
}

// accepts reports whether there is an argument for each of types that casts to it
// implicitly. Int64 takes any integer, and fails on a row that does not fit.
func accepts(args []Arg, types ...*column.Type) bool {
	if len(args) != len(types) {
		return false
	}
	for i, arg := range args {
		mode, ok := leastMode(arg.Type, types[i])
		if (!ok || mode != Implicit) && !(arg.Type.IsInteger() && types[i].Kind == column.Int64) {
			return false
		}
	}
	return true
}

func all(args []Arg, test func(Arg) bool) bool {
	return !slices.ContainsFunc(args, func(arg Arg) bool { return !test(arg) })
}

func hasKind(args []Arg, kind column.Kind) bool {
	return slices.ContainsFunc(args, func(a Arg) bool { return a.Type.Kind == kind })
}

func (a Arg) nullable() bool { return a.Type.Nullable }

// known reports whether the argument is a constant other than NULL.
func (a Arg) known() bool { return a.Const != nil && !a.Const.IsNull(0) }

func isInteger(arg Arg) bool { return arg.Type.IsInteger() }
func isArray(arg Arg) bool   { return arg.Type.Kind == column.Array }

func isMap(arg Arg) bool   { return arg.Type.Kind == column.Map }
func isTuple(arg Arg) bool { return arg.Type.Kind == column.Record }

func typesOf(args []Arg) []*column.Type {
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type
	}
	return types
}

// settled returns text for the type of a quoted literal, and any other type as it is.
func settled(t *column.Type) *column.Type {
	if t.Kind == column.Unknown {
		return column.TypeString.WithNullable(t.Nullable)
	}
	return t
}

// soleType returns the type of a function's only argument, or nil.
func soleType(args []Arg) *column.Type {
	switch {
	case len(args) != 1:
		return nil
	case args[0].Type.Kind == column.Unknown:
		return column.TypeString
	}
	return args[0].Type.WithNullable(false)
}

// soleNumber returns the type of a function's only argument, or nil if it is no number.
func soleNumber(args []Arg) *column.Type {
	if len(args) != 1 {
		return nil
	}
	if t := settleOperand(asNumber(args[0].Type), column.TypeFloat64); t.IsNumber() {
		return t
	}
	return nil
}

// knownText returns the text of a string argument that is the same for every row.
func knownText(arg Arg) (string, bool) {
	if t := settled(arg.Type); !arg.known() || !t.IsText() || t.Kind == column.FixedString {
		return "", false
	}
	return arg.Const.Str(0), true
}

// constantText returns an argument that decides what a call does, and so must be a constant.
func constantText(arg Arg, what string) (string, error) {
	text, ok := knownText(arg)
	if !ok {
		return "", notConstant(what)
	}
	return text, nil
}

// constantSize returns an argument that sizes a type, and so must be a constant from lo to hi.
func constantSize(arg Arg, what string, lo, hi int) (int, error) {
	if !arg.known() || !arg.Type.IsInteger() || !spanOf(int64(lo), int64(hi)).holds(exactAt(arg.Const, 0)) {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the %s must be a constant integer from %d to %d", what, lo, hi)
	}
	return int(exactAt(arg.Const, 0).Lo), nil
}

func notConstant(what string) error {
	return sqlerr.Unsupported("a %s that is NULL or not a constant", what)
}
