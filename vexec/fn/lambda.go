package fn

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Lambda is the x -> ... that a higher-order function takes first. It is immutable.
type Lambda interface {
	Type() *column.Type
	Params() int
	// Captures is how many values the body reads besides its parameters.
	Captures() int
	Stability() Stability
	// NewBody is called once by each worker.
	NewBody() Body
}

// Body computes a lambda over a batch of its parameters and then the values that
// it captures. The result is valid until the next call.
type Body func(*column.Batch) (*column.Vector, error)

// higherOrder is a function of a lambda's value for each element of some arrays
// of equal length, or for each entry of a map. The body runs once for a whole
// batch's elements, and a reducer then makes each row's result.
type higherOrder struct {
	// ofMap means that the function takes one map, and its lambda a key and a value.
	ofMap bool
	// optional means that, with no lambda, the elements or keys are the values.
	optional bool
	// limited means that an integer comes before the arrays.
	limited bool
	// folds means that an accumulator follows the arrays, and is the lambda's first parameter.
	folds bool
	// compares means that the reducer is given the values in canonical form.
	compares bool
	// takes returns the type to which the values are cast, or nil if they will not do. It may be nil.
	takes func(value *column.Type) *column.Type
	// reduce is given the types of the first container and of the values.
	reduce func(container, value *column.Type) (result *column.Type, newReducer func() reducer)
}

// reducer makes dst a result for each row.
type reducer func(dst *column.Vector, e *elements) error

// after returns the reducer that first passes the values through a kernel whose results are Flat.
func (reduce reducer) after(change Kernel) reducer {
	var changed column.Vector
	return func(dst *column.Vector, e *elements) error {
		if e.values.Len > 0 {
			if err := change(&changed, []*column.Vector{e.values}, e.values.Len); err != nil {
				return err
			}
			e.values = &changed
		}
		return reduce(dst, e)
	}
}

// elements is a batch of containers, laid end to end.
type elements struct {
	// first has each row's first array or its map, and is NULL if any container is.
	first *column.Vector
	// members has the elements of each array, or a map's keys and values.
	members []*column.Vector
	// ends tells where each row's elements end.
	ends []uint32
	// values is Flat, with a row for each element. The reducer may change it.
	values *column.Vector
	// limits is set for a limited function.
	limits *column.Vector
}

// container returns a row of first, which is empty if it is NULL.
func (e *elements) container(row int) string {
	if e.first.IsNull(row) {
		return ""
	}
	return e.first.Str(row)
}

func (e *elements) span(row int) (lo, hi int) {
	if row > 0 {
		lo = int(e.ends[row-1])
	}
	return lo, int(e.ends[row])
}

// holds reports whether a value that is a condition is true.
func (e *elements) holds(i int) bool { return e.values.Ints[i] != 0 && !e.values.IsNull(i) }

// with returns the entry of a higher-order function.
func (f Function) with(h higherOrder) Function {
	f.higherOrder = &h
	f.Bind = func(env *Env, args []Arg) (*Call, error) {
		params := h.params(args, 0)
		if !h.optional || params == nil || !h.ofMap && len(params) > 1 || h.valueType(params[0]) == nil {
			return nil, nil
		}
		return h.bindPipeline(env, args, 0, func(p *pipeline) slot { return p.cast(p.input(0), h.valueType(params[0])) })
	}
	return f
}

// bindPipeline binds h with a lambda that build makes of its parameters and then the last few of args.
func (h higherOrder) bindPipeline(env *Env, args []Arg, captures int, build func(*pipeline) slot) (*Call, error) {
	own := max(len(args)-captures, 0)
	var inputs []Arg
	for _, param := range h.params(args[:own], 0) {
		inputs = append(inputs, Arg{Type: param})
	}
	if inputs == nil {
		return nil, nil
	}
	p := newPipeline(env, append(inputs, args[own:]...))
	result := build(p)
	call, err := p.call(result)
	if call == nil {
		return nil, err
	}
	return h.bind(callLambda{call, captures, result == p.input(0)}, args), nil
}

// callLambda is a lambda that no statement spells out.
type callLambda struct {
	call     *Call
	captures int
	// identity means that the value is the first parameter.
	identity bool
}

func (l callLambda) Type() *column.Type   { return l.call.Result }
func (l callLambda) Params() int          { return len(l.call.Args) - l.captures }
func (l callLambda) Captures() int        { return l.captures }
func (l callLambda) Stability() Stability { return l.call.Stability }

func (l callLambda) NewBody() Body {
	run, out := l.call.NewKernel(), new(column.Vector)
	return func(b *column.Batch) (*column.Vector, error) { return out, run(out, b.Cols, b.Len) }
}

func (h *higherOrder) valueType(t *column.Type) *column.Type {
	if h.takes == nil {
		return t
	}
	return h.takes(t)
}

// containers returns the range of the arguments that are arrays or the map.
func (h *higherOrder) containers(args int) (lo, hi int) {
	return int(flag(h.limited)), args - int(flag(h.folds))
}

// params returns the types of the lambda's parameters, or nil if args will not do. If
// count asks for more than one over a sole array of tuples, the fields are the parameters.
func (h *higherOrder) params(args []Arg, count int) (params []*column.Type) {
	lo, hi := h.containers(len(args))
	if lo >= hi || h.limited && !args[0].Type.IsInteger() {
		return nil
	}
	if h.ofMap {
		if hi-lo > 1 || args[lo].Type.Kind != column.Map {
			return nil
		}
		return args[lo].Type.Members()
	}
	if h.folds {
		params = append(params, settled(args[hi].Type))
	}
	for _, arg := range args[lo:hi] {
		if arg.Type.Kind != column.Array {
			return nil
		}
		params = append(params, arg.Type.Elem)
	}
	if len(params) == 1 && count > 1 && len(params[0].Fields) == count && params[0].Kind == column.Record {
		return params[0].Members()
	}
	return params
}

func lookupHigherOrder(name string) (*Function, error) {
	f, ok := Lookup(name)
	if !ok {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", name).Suggest(name, Names())
	}
	if f.higherOrder == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not take a lambda", name).WithHint("It is used as %s.", f.Signature)
	}
	return f, nil
}

// LambdaParams returns the types of the count parameters of the lambda that comes before args.
func LambdaParams(name string, count int, args []Arg) ([]*column.Type, error) {
	f, err := lookupHigherOrder(name)
	if err != nil {
		return nil, err
	}
	params := f.higherOrder.params(args, count)
	if params == nil {
		err = f.errMisused(name, args)
	} else if len(params) != count {
		err = sqlerr.New(sqlerr.UndefinedFunction, "the lambda of %s must have %d parameters here, not %d", name, len(params), count)
	}
	return params, err
}

// LambdaResult returns the type to which the body must be cast, once LambdaParams has accepted args.
func LambdaResult(name string, body Arg, args []Arg) (*column.Type, error) {
	f, _ := Lookup(name)
	if f.higherOrder.folds {
		accumulator := settled(args[len(args)-1].Type)
		if mode, ok := leastMode(body.Type, accumulator); ok && mode == Implicit || body.Type.IsInteger() && accumulator.IsInteger() {
			return accumulator, nil
		}
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the lambda of %s returns type %s, and its accumulator has type %s", name, body.Type, accumulator).
			WithHint("Cast the first value of the accumulator.")
	}
	if t := f.higherOrder.valueType(memberType(body)); t != nil {
		return t, nil
	}
	return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the lambda of %s cannot return type %s", name, memberType(body)).WithHint("It is used as %s.", f.Signature)
}

// ResolveLambda is Resolve for a lambda that LambdaResult has accepted. args end with the values that it captures.
func ResolveLambda(env *Env, name string, lambda Lambda, args []Arg) (*Call, error) {
	f, _ := Lookup(name)
	call := f.higherOrder.bind(lambda, args)
	call.Lambda, call.Stability = lambda, lambda.Stability()
	return f.finish(env, call, name, args)
}

func (h *higherOrder) bind(lambda Lambda, args []Arg) *Call {
	own := len(args) - lambda.Captures()
	lo, hi := h.containers(own)
	call, nullable := &Call{HandlesNulls: true}, false
	for i, arg := range args {
		call.Args, nullable = append(call.Args, arg.Type), nullable || i < hi && arg.nullable()
	}
	if h.limited {
		call.Args[0] = column.TypeInt64
	}
	if h.folds {
		call.Args[hi] = settled(args[hi].Type)
		call.Result = call.Args[hi].WithNullable(nullable || args[hi].nullable() || lambda.Type().Nullable)
		call.NewKernel = func() Kernel { return inPieces(lo, call.Result, newFolder(lambda, call.Result, hi).run) }
		return call
	}
	result, newReducer := h.reduce(args[lo].Type.WithNullable(false), lambda.Type())
	call.Result = result.WithNullable(result.Nullable || nullable)
	call.NewKernel = func() Kernel {
		x, reduce := &exploder{lambda: lambda, body: lambda.NewBody()}, newReducer()
		if canonical := Canonical(lambda.Type()); h.compares && canonical != nil {
			reduce = reduce.after(canonical.nullAwareKernel())
		}
		return inPieces(lo, call.Result, func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := x.explode(args[lo:hi], rows); err != nil {
				return err
			}
			if err := x.evaluate(args[own:]); err != nil {
				return err
			}
			if h.limited {
				x.limits = args[0]
			}
			if err := reduce(dst, &x.elements); err != nil {
				return err
			}
			for _, arg := range args[:hi] {
				dst.AddNulls(arg.Nulls)
			}
			return nil
		})
	}
	return call
}
