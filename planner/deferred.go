package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/expr"
)

// deferred is a column that is computed just below the first step that reads it.
type deferred struct {
	// values holds the column's expression. With a subplan it holds the value of
	// each of its parameters and then, once the column is sealed, its guard.
	values  []expr.Expr
	subplan *subplan
	// joinsArray makes the column each element of its value in turn.
	joinsArray bool
	supplied   bool
}

func (d *deferred) awaitsGuard() bool {
	return d.subplan != nil && len(d.values) == len(d.subplan.parameters)
}

func (k *block) deferColumn(name string, t *column.Type, d *deferred) *expr.Column {
	if k.deferred == nil {
		k.deferred = map[int]*deferred{}
	}
	k.spent += queryCost
	c := k.newColumn(name, t)
	k.deferred[c.Index] = d
	return c
}

// supply adds to input the deferred columns that exprs read and that it lacks.
func (k *block) supply(input node, exprs ...expr.Expr) (_ node, err error) {
	if len(k.deferred) == 0 {
		return input, nil
	}
	k.seal(exprs...)
	for _, e := range exprs {
		for _, id := range expr.Columns(e) {
			d := k.deferred[id]
			if d == nil || d.supplied {
				continue
			}
			d.supplied = true
			if input, err = k.supply(input, d.values...); err != nil {
				return nil, err
			}
			if d.joinsArray {
				input = joinArrays(input, d.values, []int{id}, false)
			} else if d.subplan == nil {
				input = computed(input, []definition{{id, d.values[0]}})
			} else if input, err = k.attach(input, id, d); err != nil {
				return nil, err
			}
		}
	}
	return input, k.spend(0)
}

// filter adds a condition to input. Each of its terms gets its deferred columns
// only after the terms before it, which may be their guards.
func (k *block) filter(input node, condition expr.Expr) (n node, err error) {
	for _, term := range appendConjuncts(nil, condition) {
		if id, ok := k.asSemiJoin(term); ok {
			if input, err = k.supply(input, &expr.Column{Index: id, Of: term.Type()}); err != nil {
				return nil, err
			}
			continue
		}
		if input, err = k.supply(input, term); err != nil {
			return nil, err
		}
		if f, ok := input.(*filter); ok {
			f.conditions = append(f.conditions, term)
		} else {
			input = filtered(input, []expr.Expr{term})
		}
	}
	return input, nil
}

// asSemiJoin makes a subquery that is a whole term of a filter drop the rows
// itself, and returns its column, which then has no value.
func (k *block) asSemiJoin(term expr.Expr) (id int, ok bool) {
	kind := semiJoin
	if call, ok := term.(*expr.Call); ok && call.Func.Name == "not" {
		term, kind = call.Args[0], antiJoin
	}
	c, ok := term.(*expr.Column)
	if !ok {
		return 0, false
	}
	d := k.deferred[c.Index]
	if d == nil || !d.awaitsGuard() || !d.subplan.kind.marks() || kind == antiJoin && k.columns[c.Index].Type.Nullable {
		return 0, false
	}
	d.subplan.kind = kind
	return c.Index, true
}

// where binds a WHERE clause, or an inner join's ON, over input.
func (k *block) where(input node, condition sql.Expr) (n node, err error) {
	var bound expr.Expr
	if and, ok := condition.(*sql.Logic); ok && !and.Or {
		for _, term := range and.Args {
			if input, err = k.where(input, term); err != nil {
				return nil, err
			}
		}
		return input, nil
	} else if in, ok := condition.(*sql.In); ok && in.Query != nil && !in.Not {
		bound, err = k.inSubquery(in, in.Expr, in.Query, true)
	} else {
		bound, err = k.condition(condition, k.clause.name)
	}
	if err != nil {
		return nil, at(condition, err)
	}
	return k.filter(input, bound)
}

// path is the tests that a row passes on its way to a part of an expression.
type path struct {
	parent *path
	depth  int
	// stops returns a condition that is true for a row that goes no further.
	stops func() expr.Expr
}

func (p *path) then(stops func() expr.Expr) *path {
	return &path{parent: p, depth: p.depth + 1, stops: stops}
}

// common returns the longest path that both p and q go on from.
func (p *path) common(q *path) *path {
	for p != q {
		if p.depth < q.depth {
			p, q = q, p
		}
		p = p.parent
	}
	return p
}

// seal gives a guard to each subquery in exprs that has none: a condition that is
// false for rows which CASE, AND, OR or COALESCE keep from it. A join computes the
// subquery ahead of the expression, and must raise no error for those rows.
func (k *block) seal(exprs ...expr.Expr) {
	if len(k.deferred) == 0 {
		return
	}
	s := sealing{k, map[*deferred]*path{}}
	start := new(path)
	for _, e := range exprs {
		s.follow(e, start)
	}
	for d, p := range s.paths {
		guard := boolConst(true)
		if d.subplan.fallible || slices.ContainsFunc(d.values, canFail) {
			guard = p.guard()
			k.spent += sizeOf(guard) * copyCost
		}
		d.values = append(slices.Clip(d.values), guard)
	}
}

type sealing struct {
	block *block
	paths map[*deferred]*path
}

func (s sealing) follow(e expr.Expr, p *path) {
	expr.Walk(e, func(e expr.Expr) bool {
		p := p
		switch e := e.(type) {
		case *expr.Column:
			if d := s.block.deferred[e.Index]; d != nil && d.awaitsGuard() {
				before := s.paths[d]
				if before != nil {
					p = p.common(before)
				}
				if s.paths[d] = p; p != before {
					// A subquery among the parameters is needed wherever this one is.
					for _, value := range d.values {
						s.follow(value, p)
					}
				}
			}
		case *expr.Case:
			for i, when := range e.When {
				s.follow(when, p)
				s.follow(e.Then[i], p.then(func() expr.Expr { return unless(when) }))
				p = p.then(func() expr.Expr { return when })
			}
			s.follow(e.Else, p)
		case *expr.Logic:
			for _, term := range e.Terms {
				s.follow(term, p)
				p = p.then(func() expr.Expr {
					if e.Or {
						return term
					}
					return s.block.builtIn("not", term)
				})
			}
		case *expr.Coalesce:
			for _, arg := range e.Args {
				s.follow(arg, p)
				p = p.then(func() expr.Expr { return s.block.builtIn("isNotNull", arg) })
			}
		default:
			return true
		}
		return false
	})
}

// guard returns whether a row gets to the end of p. It leaves out the tests from
// the first volatile one on, since they may come out otherwise a second time.
func (p *path) guard() expr.Expr {
	var tests []expr.Expr
	for ; p.parent != nil; p = p.parent {
		if tests = append(tests, p.stops()); expr.IsVolatile(tests[len(tests)-1]) {
			tests = nil
		}
	}
	if len(tests) == 0 {
		return boolConst(true)
	}
	slices.Reverse(tests)
	return unless(tests...)
}

// unless is false if one of the conditions, taken in order, is true. Otherwise it is true.
func unless(conditions ...expr.Expr) expr.Expr {
	results := slices.Repeat([]expr.Expr{boolConst(false)}, len(conditions))
	return &expr.Case{When: conditions, Then: results, Else: boolConst(true), Of: column.TypeBool}
}
