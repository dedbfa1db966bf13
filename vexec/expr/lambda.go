package expr

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// Param stands for a parameter while a lambda's body is bound. ApplyLambda removes it.
type Param struct {
	Name string
	Of   *column.Type
}

func (e *Param) Type() *column.Type { return e.Of }

// LambdaParams returns the parameters of the lambda that a function takes before args.
func LambdaParams(function string, names []string, args []Expr) ([]*Param, error) {
	types, err := fn.LambdaParams(function, len(names), describe(args))
	if err != nil {
		return nil, err
	}
	params := make([]*Param, len(names))
	for i, name := range names {
		params[i] = &Param{Name: name, Of: types[i]}
	}
	return params, nil
}

// ApplyLambda is Apply with a lambda before args. Whatever the body reads besides
// its parameters becomes a further argument of the call, so the call is like any
// other to those who walk or rewrite it.
func ApplyLambda(env *fn.Env, function string, params []*Param, body Expr, args ...Expr) (Expr, error) {
	to, err := fn.LambdaResult(function, ArgOf(body), describe(args))
	if err == nil {
		body, err = Cast(env, body, to, fn.Explicit)
	}
	if err != nil {
		return nil, err
	}
	c := closure{params: params}
	body = c.close(Fold(body), false)
	names := make([]string, len(params))
	for i, param := range params {
		names[i] = param.Name
	}
	all := slices.Concat(args, c.captured)
	described := describe(all)
	bound, err := fn.ResolveLambda(env, function, NewLambda(names, len(c.captured), body), described)
	if err != nil {
		return nil, err
	}
	return applyBound(env, bound, all, described)
}

// closure gathers what a lambda's body takes from outside.
type closure struct {
	params   []*Param
	captured []Expr
}

func (c *closure) paramIndex(e Expr) int {
	param, _ := e.(*Param)
	return slices.Index(c.params, param)
}

// close returns e over a batch of the parameters and the captured values. A part that no
// parameter affects is captured whole, and so computed once for a row, unless a condition guards it.
func (c *closure) close(e Expr, guarded bool) Expr {
	if index := c.paramIndex(e); index >= 0 {
		return &Column{Index: index, Of: e.Type()}
	}
	if !Contains(e, varies) {
		return e
	}
	_, isCall := e.(*Call)
	operands := slices.Clone(Operands(e))
	if (isCall || len(operands) > 0) && (guarded || Contains(e, c.differsByElement)) {
		_, isIn := e.(*In)
		for i, operand := range operands {
			operands[i] = c.close(operand, guarded || !isCall && !isIn)
		}
		return withOperands(e, operands)
	}
	index := slices.IndexFunc(c.captured, func(other Expr) bool { return Equal(other, e) })
	if index < 0 {
		index, c.captured = len(c.captured), append(c.captured, e)
	}
	return &Column{Index: len(c.params) + index, Of: e.Type()}
}

func (c *closure) differsByElement(e Expr) bool {
	_, isCall := e.(*Call)
	return c.paramIndex(e) >= 0 || isCall && varies(e)
}

// lambda is a body over a batch of the parameters and then the captured values.
type lambda struct {
	names     []string
	captures  int
	body      Expr
	stability fn.Stability
}

// LambdaParts takes a call's lambda apart.
func LambdaParts(of fn.Lambda) (params []string, body Expr) {
	return of.(*lambda).names, of.(*lambda).body
}

// NewLambda puts a lambda together.
func NewLambda(params []string, captures int, body Expr) fn.Lambda {
	l := &lambda{names: params, captures: captures, body: body}
	Walk(body, func(e Expr) bool {
		if call, ok := e.(*Call); ok {
			l.stability = max(l.stability, call.Func.Stability)
		}
		return true
	})
	return l
}

func (l *lambda) Type() *column.Type      { return l.body.Type() }
func (l *lambda) Params() int             { return len(l.names) }
func (l *lambda) Captures() int           { return l.captures }
func (l *lambda) Stability() fn.Stability { return l.stability }
func (l *lambda) NewBody() fn.Body        { return NewEvaluator(l.body).Eval }

func sameLambda(a, b fn.Lambda) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Params() == b.Params() && Equal(a.(*lambda).body, b.(*lambda).body)
}

func (p *printer) higherOrder(e *Call) {
	l := e.Func.Lambda.(*lambda)
	own := len(e.Args) - l.captures
	p.WriteString(e.Func.Name + "((" + strings.Join(l.names, ", ") + ") -> ")
	p.WriteString(Format(l.body, func(col int) string {
		if col < len(l.names) {
			return l.names[col]
		}
		return Format(e.Args[own+col-len(l.names)], p.name)
	}))
	p.WriteString(", ")
	p.list(e.Args[:own], ", ", p.expr)
	p.WriteByte(')')
}
