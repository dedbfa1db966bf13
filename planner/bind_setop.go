package planner

import (
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

var setOperators = [...]string{sql.UnionOp: "UNION", sql.IntersectOp: "INTERSECT", sql.ExceptOp: "EXCEPT"}

// setOperation binds UNION, INTERSECT or EXCEPT.
func (b *binder) setOperation(env environment, u *sql.Union) (r result, err error) {
	results := make([]result, len(u.Branches))
	for i, q := range u.Branches {
		if results[i], err = b.query(env, q, nil); err != nil {
			return result{}, err
		}
		if len(results[i].columns) != len(results[0].columns) {
			return result{}, errorAt(q, sqlerr.SyntaxError, "each %s query must have the same number of columns", setOperators[u.Op])
		}
	}
	if err := b.unifyColumns(results); err != nil {
		return result{}, err
	}
	if u.Op == sql.UnionOp {
		r = b.concatenate(results)
	} else {
		r = results[0]
		for _, other := range results[1:] {
			if r, err = b.matchRows(u, r, other); err != nil {
				return result{}, err
			}
		}
	}
	if u.All {
		return r, nil
	}
	return b.distinct(r)
}

// matchRows keeps the left rows that the right has, or under EXCEPT lacks. Under
// ALL, equal rows are numbered on each side, so that each matches only one.
func (b *binder) matchRows(u *sql.Union, left, right result) (result, error) {
	j := &join{kind: semiJoin}
	if u.Op == sql.ExceptOp {
		j.kind = antiJoin
	}
	var keys [2][]*expr.Column
	for side, r := range []result{left, right} {
		root, columns := b.stored(r)
		var definitions []definition
		for i, c := range columns {
			if !fn.Ordered(c.Of) {
				return result{}, errorAt(r.columns[i].pos, sqlerr.UndefinedFunction, "could not identify an equality operator for type %s", c.Of.PGName())
			}
			r.columns[i].value, keys[side] = c, append(keys[side], b.store(&definitions, "", canonical(c)))
		}
		if root = computed(root, definitions); u.All {
			var number *expr.Column
			root, number = b.numbered(root, idsOf(keys[side]), nil)
			keys[side] = append(keys[side], number)
		}
		*j.inputs()[side] = root
	}
	j.matchIdentical(keys[0], keys[1])
	return result{j, left.columns}, b.spend(joinCost)
}

// unifyColumns gives each column one type in all of the results.
func (b *binder) unifyColumns(results []result) error {
	for i := range results[0].columns {
		unified, err := b.unifyValues(valuesAt(results, i))
		if err != nil {
			return at(results[len(results)-1].columns[i].pos, err)
		}
		for j, value := range unified {
			results[j].columns[i].value = value
		}
	}
	return nil
}

func valuesAt(results []result, i int) []expr.Expr {
	exprs := make([]expr.Expr, len(results))
	for j, r := range results {
		exprs[j] = r.columns[i].value
	}
	return exprs
}

// sharedColumns returns new columns that can hold the rows of all the results.
func (b *binder) sharedColumns(results []result) (columns []output, ids []int) {
	for i, c := range results[0].columns {
		shared := b.newColumn(c.name, typeOfAny(valuesAt(results, i)))
		columns, ids = append(columns, output{c.name, shared, c.pos, c.written}), append(ids, shared.Index)
	}
	return columns, ids
}

func (b *binder) concatenate(results []result) result {
	columns, ids := b.sharedColumns(results)
	n := &union{columns: ids}
	for _, r := range results {
		n.branches = append(n.branches, b.branchOf(r))
	}
	return result{n, columns}
}

func (b *binder) branchOf(r result) branch {
	t := b.treeOf(r)
	return branch{t.root, t.outputs}
}
