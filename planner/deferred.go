package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/expr"
)

// deferred is a column that is computed just below the first step that reads it.
type deferred struct {
	// values holds the column's expression or, with members, the keys to look up.
	values   []expr.Expr
	members  *members
	supplied bool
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
func (k *block) supply(input node, exprs ...expr.Expr) (node, error) {
	if len(k.deferred) == 0 {
		return input, nil
	}
	for _, e := range exprs {
		for _, id := range expr.Columns(e) {
			d := k.deferred[id]
			if d == nil || d.supplied {
				continue
			}
			d.supplied = true
			var err error
			if input, err = k.supply(input, d.values...); err != nil {
				return nil, err
			}
			if d.members == nil {
				input = computed(input, []definition{{id, d.values[0]}})
			} else if input, err = d.members.join(markJoin, input, d.values, id); err != nil {
				return nil, err
			}
		}
	}
	return input, nil
}

// filter adds a condition to input. Each of its terms gets its deferred columns
// only after the terms before it, which may be their guards.
func (k *block) filter(input node, condition expr.Expr) (n node, err error) {
	for _, term := range appendConjuncts(nil, condition) {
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

// where binds a WHERE clause, or an inner join's ON, over input.
func (k *block) where(input node, condition sql.Expr) (n node, err error) {
	switch e := condition.(type) {
	case *sql.Logic:
		if e.Or {
			break
		}
		for _, term := range e.Args {
			if input, err = k.where(input, term); err != nil {
				return nil, err
			}
		}
		return input, nil
	case *sql.In:
		if e.Query != nil && !e.Not {
			return k.semiJoin(input, e)
		}
	}
	bound, err := k.condition(condition, k.clause.name)
	if err != nil {
		return nil, err
	}
	return k.filter(input, bound)
}
