package fn

import (
	"cmp"
	"errors"

	"github.com/pgch/pgch/column"
)

// pipeline defines a function in terms of others. After a failure its methods do
// nothing, and call reports that failure.
type pipeline struct {
	env    *Env
	inputs int
	// values describes the inputs and then the result of each step.
	values []Arg
	steps  []step
	err    error
}

// slot is a place in a pipeline's values.
type slot int

type step struct {
	call *Call
	args []slot
}

// errMisfit is the failure of a step that does not take its arguments.
var errMisfit = errors.New("fn: no such call")

// composed returns the Bind of a function of count arguments whose result build makes.
func composed(count int, build func(*pipeline) slot) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != count {
			return nil, nil
		}
		p := newPipeline(env, args)
		return p.call(build(p))
	}
}

func newPipeline(env *Env, args []Arg) *pipeline {
	return &pipeline{env: env, inputs: len(args), values: args[:len(args):len(args)]}
}

func (p *pipeline) input(i int) slot           { return slot(i) }
func (p *pipeline) typeOf(s slot) *column.Type { return p.values[s].Type }

func (p *pipeline) allInputs() []slot {
	inputs := make([]slot, p.inputs)
	for i := range inputs {
		inputs[i] = p.input(i)
	}
	return inputs
}

func (p *pipeline) add(call *Call, args ...slot) slot {
	result := call.Result
	for _, arg := range args {
		result = result.WithNullable(result.Nullable || !call.HandlesNulls && p.typeOf(arg).Nullable)
	}
	p.steps, p.values = append(p.steps, step{call, args}), append(p.values, Arg{Type: result})
	return slot(len(p.values) - 1)
}

// apply adds a call of the named function.
func (p *pipeline) apply(name string, args ...slot) slot {
	return p.bind(func(env *Env, args []Arg) (*Call, error) { return Resolve(env, name, args) }, args...)
}

// bind adds the call that bind gives, with the casts that it asks for.
func (p *pipeline) bind(bind bindFunc, args ...slot) slot {
	if p.err != nil {
		return 0
	}
	described := make([]Arg, len(args))
	for i, arg := range args {
		described[i] = p.values[arg]
	}
	var call *Call
	if call, p.err = bind(p.env, described); call == nil {
		p.err = cmp.Or(p.err, errMisfit)
		return 0
	}
	cast := make([]slot, len(args))
	for i, arg := range args {
		cast[i] = p.cast(arg, call.Args[i])
	}
	return p.add(call, cast...)
}

func (p *pipeline) cast(s slot, to *column.Type) slot {
	if p.err != nil || p.typeOf(s).Same(to) {
		return s
	}
	var call *Call
	if call, p.err = Cast(p.env, p.typeOf(s), to.WithNullable(false), Explicit); p.err != nil {
		return 0
	}
	return p.add(call, s)
}

// field adds the reading of a record's field, counted from 0.
func (p *pipeline) field(record slot, i int) slot { return p.add(fieldAt(p.typeOf(record), i), record) }

// call returns the call that runs the steps and gives result.
func (p *pipeline) call(result slot) (*Call, error) {
	if p.err == errMisfit {
		return nil, nil
	}
	if p.err != nil {
		return nil, p.err
	}
	call := &Call{Result: p.typeOf(result), HandlesNulls: true}
	for _, input := range p.values[:p.inputs] {
		call.Args = append(call.Args, input.Type)
	}
	for _, s := range p.steps {
		call.Stability = max(call.Stability, s.call.Stability)
	}
	call.NewKernel = func() Kernel {
		var operands []*column.Vector
		values, kernels := make([]*column.Vector, len(p.values)), make([]Kernel, len(p.steps))
		for i, s := range p.steps {
			values[p.inputs+i], kernels[i] = new(column.Vector), s.call.nullAwareKernel()
		}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			copy(values, args[:p.inputs])
			for i, s := range p.steps {
				operands = operands[:0]
				for _, arg := range s.args {
					operands = append(operands, values[arg])
				}
				if err := kernels[i](values[p.inputs+i], operands, rows); err != nil {
					return err
				}
				values[p.inputs+i].Type = s.call.Result
			}
			dst.Borrow(values[result], 0, rows)
			return nil
		}
	}
	return call, nil
}

// strictCall is call for a result that must be NULL if an input is, although its steps do not see to that.
func (p *pipeline) strictCall(result slot) (*Call, error) {
	call, err := p.call(result)
	if call != nil {
		call.HandlesNulls = false
	}
	return call, err
}

// literalOf adds a constant.
func (p *pipeline) literalOf(v *column.Vector) slot {
	s := p.add(constantCall(v))
	p.values[s].Const = v
	return s
}

func (p *pipeline) fields(record slot) []slot {
	fields := make([]slot, len(p.typeOf(record).Fields))
	for i := range fields {
		fields[i] = p.field(record, i)
	}
	return fields
}
