package agg

import (
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// Options is what a call says besides its name and arguments.
type Options struct {
	// Star marks count(*), which is bigint where count() is UInt64.
	Star     bool
	Distinct bool
	// Filter means that the last argument is the condition of a FILTER clause.
	Filter bool
	// Grouped promises that every group whose result is used gets a row, which
	// keeps the result of arguments that are never NULL from being nullable.
	Grouped bool
	// OrderBy has a key for each argument that follows the values, before any condition.
	OrderBy []SortKey
	// WithinGroup means that the call has no values but those of OrderBy. Direct
	// then holds the constants written as its arguments, one row each.
	WithinGroup bool
	Direct      []*column.Vector
}

// Resolve binds an aggregate, named with any combinators, to argument types.
func Resolve(env *fn.Env, name string, params []column.Param, args []*column.Type, opts Options) (*Call, error) {
	s, ok := parseName(name)
	if !ok {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "aggregate function %s does not exist", name).Suggest(name, Names())
	}
	if opts.Distinct && s.merge {
		return nil, sqlerr.Unsupported("DISTINCT over aggregate states")
	}
	s.distinct = s.distinct || opts.Distinct
	conditions := s.conditions
	if opts.Filter {
		conditions++
	}
	if len(args) < conditions+len(opts.OrderBy) {
		return nil, wrongArguments(name, args, s)
	}
	values, keyTypes, err := splitKeys(name, s, args[:len(args)-conditions], opts)
	if err != nil {
		return nil, err
	}
	if opts.Star && s.function.Name != "count" || s.distinct && len(values) == 0 {
		return nil, wrongArguments(name, args, s)
	}

	r := &request{env: env, args: values, direct: opts.Direct, clickHouse: env.ClickHouse || !s.postgres || len(values) == 0 && !opts.Star}
	if s.merge {
		if len(values) != 1 || !s.merges(values[0]) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%s takes one state of %s, not (%s)", name, s.stateName(), typeNames(values)).
				WithHint("States come from %sState(...), and are stored in AggregateFunction(%[1]s, ...) columns.", s.stateName())
		}
		if r.args = values[0].Args; len(params) == 0 && s.function.defaults == nil && values[0].Function == s.stateName() {
			params = values[0].Params
		}
	}
	if r.params, err = settleParams(s.function, params); err != nil {
		return nil, err
	}
	b, err := s.function.bind(r)
	if err != nil {
		return nil, err
	}
	if b == nil {
		return nil, wrongArguments(name, args, s)
	}
	if s.merge && b.fixedParams && !slices.Equal(r.params, values[0].Params) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%s must have the parameters of its argument, %s", name, values[0])
	}
	collects := b.finish != nil || len(opts.OrderBy) > 0
	if collects {
		b = bindCollector(b, keyTypes, opts.OrderBy, s.distinct)
	} else if s.distinct && !b.ignoresRepeats {
		b = bindDistinct(b)
		b.keepsNulls = 0
	}

	call := &Call{
		Name: s.String(), Base: s.function.Name, Params: r.params, Args: slices.Clone(b.args), Conditions: conditions,
		State: s.state, Merges: s.merge, Distinct: s.distinct, Chainable: b.chainable,
	}
	call.Given = Given{env.Meaning(), name, params, args, opts}
	call.OrderBy, call.direct, call.fixedParams = opts.OrderBy, opts.Direct, b.fixedParams
	call.KeepsOrder = (b.keepsOrder || collects && !b.anyOrder) && len(opts.OrderBy) == 0 && !s.distinct
	if s.merge {
		b.keepsNulls = 0
		call.Args = slices.Clone(values)
	}
	for _, t := range args[len(args)-conditions:] {
		if t.Kind == column.Unknown {
			t = column.TypeBool.WithNullable(t.Nullable)
		} else if !isCondition(t) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the condition of %s must be type boolean, not type %s", name, t.PGName())
		}
		call.Args = append(call.Args, t)
	}

	nullable := slices.ContainsFunc(r.args, func(t *column.Type) bool { return t.Nullable })
	var ifEmpty *column.Vector
	switch {
	case s.state:
		call.Result = stateType(s, r, b)
	case b.ownsNulls:
		call.Result = b.result
	case b.neverNull:
		call.Result = b.result.WithNullable(false)
	case r.clickHouse && !nullable:
		call.Result = b.result.WithNullable(false)
		if ifEmpty = b.ifEmpty; ifEmpty == nil {
			ifEmpty = column.DefaultValue(call.Result)
		}
	default:
		call.Result = b.result.AsDerived().WithNullable(nullable || !opts.Grouped || conditions > 0 || b.sometimesNull)
	}
	call.New = func() Accumulator {
		return &accumulator{call: call, folder: b.newFolder(), ifEmpty: ifEmpty, keepsNulls: b.keepsNulls, ignoresValues: b.ignoresValues && !s.merge}
	}
	return call, nil
}

// splitKeys parts a call's values from the sort keys that follow them.
func splitKeys(name string, s spelling, args []*column.Type, opts Options) (values, keys []*column.Type, err error) {
	switch {
	case s.function.withinGroup && !opts.WithinGroup:
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case opts.WithinGroup && !s.function.withinGroup:
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case len(opts.OrderBy) > 0 && (s.state || s.merge):
		return nil, nil, sqlerr.Unsupported("ORDER BY with aggregate states")
	case opts.WithinGroup:
		return args, nil, nil
	}
	split := len(args) - len(opts.OrderBy)
	return args[:split], (&request{args: args[split:]}).values(), nil
}

// StateType returns AggregateFunction(name(params), args) in its canonical
// form, which is the type of nameState(params)(args).
func StateType(name string, params []column.Param, args []*column.Type) (*column.Type, error) {
	s, ok := parseName(name)
	if !ok || s.state || s.merge {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "aggregate function %s does not exist", name).Suggest(name, Names())
	}
	call, err := Resolve(stateEnv(), name+"State", params, args, Options{})
	if err != nil {
		return nil, err
	}
	return call.Result, nil
}

// OfState returns the aggregate whose states have type t.
func OfState(t *column.Type) (*Call, error) {
	if t.Kind != column.State {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "type %s is not an aggregate state", t)
	}
	return Resolve(stateEnv(), t.Function, t.Params, t.Args, Options{})
}

// stateEnv serves where only states matter, which are the same in every session.
func stateEnv() *fn.Env {
	return &fn.Env{ClickHouse: true, SessionZone: time.UTC, ServerZone: time.UTC}
}

// stateType leaves out what does not change a state, so that as many states as
// possible fit the same column.
func stateType(s spelling, r *request, b *binding) *column.Type {
	t := &column.Type{Kind: column.State, Function: s.stateName(), Params: r.params}
	if b.ignoresValues {
		return t
	}
	for i, arg := range r.args {
		if arg.Kind == column.Unknown || arg.Kind == column.VarChar {
			arg = b.args[i].WithNullable(arg.Nullable)
		}
		t.Args = append(t.Args, arg)
	}
	return t
}

func wrongArguments(name string, args []*column.Type, s spelling) error {
	hint := s.function.Signature
	if s.conditions > 0 {
		hint += ", and give -If a condition as the last argument"
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, typeNames(args)).WithHint("Call it as %s.", hint)
}

func typeNames(types []*column.Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.PGName()
	}
	return strings.Join(names, ", ")
}
