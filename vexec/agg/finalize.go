package agg

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	fn.Register(fn.Function{
		Name: "finalizeAggregation", Category: "Other",
		Signature:   "finalizeAggregation(state)",
		Description: "The result of one aggregate state, as -Merge would give it.",
		Example:     "finalizeAggregation(countState())", Answer: "1",
		Bind: bindFinalize,
	})
	fn.Register(fn.Function{
		Name: "initializeAggregation", Category: "Other",
		Signature:   "initializeAggregation('aggregate', x, ...)",
		Description: "An aggregate, named with any combinators and parameters, of one row.",
		Example:     "finalizeAggregation(initializeAggregation('uniqState', 7))", Answer: "1",
		Bind: bindInitialize,
	})
}

func bindFinalize(env *fn.Env, args []fn.Arg) (*fn.Call, error) {
	if len(args) != 1 || args[0].Type.Kind != column.State {
		return nil, nil
	}
	state := args[0].Type
	merge, err := Resolve(env, state.Function+"Merge", state.Params, []*column.Type{state}, Options{})
	if err != nil {
		return nil, err
	}
	return &fn.Call{
		Args: merge.Args, Result: merge.Result.WithNullable(merge.Result.Nullable || state.Nullable), HandlesNulls: true,
		NewKernel: func() fn.Kernel {
			kernel := rowByRow(merge)
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				err := kernel(dst, args, rows)
				if err == nil {
					dst.AddNulls(args[0].Nulls)
				}
				return err
			}
		},
	}, nil
}

func bindInitialize(env *fn.Env, args []fn.Arg) (*fn.Call, error) {
	if len(args) < 2 {
		return nil, nil
	}
	call, err := resolveNamed(env, args[0], typesOf(args[1:]))
	if err != nil {
		return nil, err
	}
	return &fn.Call{Args: append(typesOf(args[:1]), call.Args...), Result: call.Result, HandlesNulls: true, NewKernel: func() fn.Kernel {
		kernel := rowByRow(call)
		return func(dst *column.Vector, args []*column.Vector, rows int) error { return kernel(dst, args[1:], rows) }
	}}, nil
}

// rowByRow returns a kernel that makes a group of each row.
func rowByRow(call *Call) fn.Kernel {
	acc := call.New()
	var groups []uint32
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		groups = ascending(groups, rows)
		acc.Resize(0)
		acc.Resize(rows)
		if err := acc.Add(groups, args, rows); err != nil {
			return err
		}
		return acc.Result(dst, 0, rows)
	}
}

func typesOf(args []fn.Arg) []*column.Type {
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type
	}
	return types
}

// nextParam matches a string or a number, and what ends it.
var nextParam = regexp.MustCompile(`^\s*(?:'((?:[^']|'')*)'|([^\s,)']+))\s*(,|\)$)`)

// resolveNamed binds the aggregate that a constant spells, as in 'quantile(0.9)', with ClickHouse's meaning.
func resolveNamed(env *fn.Env, name fn.Arg, args []*column.Type) (*Call, error) {
	if name.Const == nil || name.Const.IsNull(0) || !name.Type.IsText() && name.Type.Kind != column.Unknown {
		return nil, sqlerr.Unsupported("an aggregate's name that is not a constant string")
	}
	r := &request{env: env}
	function, list, more := strings.Cut(strings.TrimSpace(name.Const.Str(0)), "(")
	for more = more && list != ")"; more; {
		parts := nextParam.FindStringSubmatch(list)
		var param column.Param
		if parts != nil && parts[2] == "" {
			param = strings.ReplaceAll(parts[1], "''", "'")
		} else if parts != nil {
			if number, err := strconv.ParseFloat(parts[2], 64); err == nil {
				param = number
			}
		}
		if param == nil {
			return nil, sqlerr.New(sqlerr.SyntaxError, "the parameters in %q must be numbers or strings in parentheses", column.Excerpt(name.Const.Str(0)))
		}
		r.params, list, more = append(r.params, param), list[len(parts[0]):], parts[3] == ","
	}
	return r.inner(strings.TrimSpace(function), args)
}
